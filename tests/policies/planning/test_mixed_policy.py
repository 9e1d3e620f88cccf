import numpy as np
import pytest

from hrl_rollout import MixedPolicy, RolloutWorker
from hrl_rollout.core.runtime.packing import pack, unpack
from hrl_rollout.policies.planning.mixed import Handover


def test_the_threshold_is_set_once_success_levels_off():
    handover = Handover(history_len=10, record_len=40, sharpness=48)
    handover.add([False] * 60)
    assert handover.threshold == 1  # level, but at nothing
    handover.add([True, False] * 5)
    assert handover.threshold == 1  # rising
    assert handover.chance == pytest.approx(1 / (1 + np.exp(48 * 0.5)))
    handover.add([True, False] * 10)
    assert (handover.threshold, handover.chance) == (0.5, 0.5)

    restored = Handover(history_len=10, record_len=40, sharpness=48)
    restored.set_state(unpack(pack(handover.get_state())))
    restored.add([True] * 60)
    assert restored.threshold == 0.5
    assert restored.chance > 0.999


@pytest.mark.parametrize(("threshold", "low", "high"), [(1.0, 0, 0), (0.0, 0.35, 0.65), (-1.0, 1, 1)])
def test_each_ones_share_is_logged(locked_room, remembered_plans, threshold, low, high):
    policy = MixedPolicy(locked_room.Beeline(horizon=20), domain="locked_room:LockedRoomDomain")
    worker = RolloutWorker(locked_room.make_env, policy, rollout_batch_size=16, exploit=True)
    policy.handover.threshold = threshold
    rollouts = worker.generate_rollouts()
    policy.observe(rollouts)
    batch, metrics = rollouts[0], policy.metrics()
    assert low <= metrics["learned_share"] <= high
    assert metrics["learned_share"] == batch["learned"].mean() == pytest.approx(1 - metrics["planner_share"])
    # The planner sends its child to a room's centre, the key or the goal, and an untrained actor to none of them.
    places = np.stack([batch["obs"][:, 2:4], batch["goal"], np.floor(batch["actions"]) + 0.5])
    np.testing.assert_array_equal((places == batch["actions"]).all(-1).any(0), ~batch["learned"])
    assert policy.handover.success == sum(worker.success_history) / 100
