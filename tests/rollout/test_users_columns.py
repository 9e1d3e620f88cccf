"""What a user's policy or curriculum hands over cannot corrupt what is recorded."""

import numpy as np
import pytest
from toys import Straight, plane, plane_config

from hrl_rollout import Batch, Curriculum, RolloutWorker, Trainer, load_config
from hrl_rollout.core.errors import UserError


@pytest.mark.parametrize("name", ["goal", "mask", "obs", "rewards", "terminateds", "slot"])
def test_an_extra_with_a_recorded_name_is_kept_beside_it(name, caplog):
    class Noting(Straight):
        def act(self, situation):
            return super().act(situation)._replace(extras={name: np.full(len(situation.slots), 7)})

    (plain,), (noted,) = (RolloutWorker(plane(), policy).generate_rollouts() for policy in (Straight(), Noting()))
    np.testing.assert_equal(dict(noted), {**plain, f"extras/{name}": np.full(plain.rows, 7)})
    assert len(caplog.messages) == 1


def masks(drawn):
    class Fixed(Curriculum):
        def draw(self, rng):
            return drawn

    return RolloutWorker(plane(1), Straight(), curriculum=Fixed()).generate_rollouts()[0]["mask"].tolist()


@pytest.mark.parametrize("drawn", [[0.0, 1.0], [0, 1], np.array([False, True])])
def test_a_mask_may_be_zeros_and_ones(drawn):
    assert masks(drawn) == [[False, True]]


@pytest.mark.parametrize("drawn", [[0.2, 0.9], [1, 2], [np.nan, 1], ["no", "yes"], [0.0, 0.0]])
def test_any_other_mask_is_refused(drawn):
    with pytest.raises(UserError, match="must return 2 booleans"):
        masks(drawn)


class Dreaming(Straight):
    def act(self, situation):
        situation.episodes[0].add_extra_batch(Batch({"actions": np.zeros((9, 2), np.float32)}))
        return super().act(situation)


def test_imagined_rows_leave_the_noise_scale_alone():
    scales = []
    for policy in ("toys:Straight", f"{__name__}:Dreaming"):
        with Trainer(load_config(plane_config({"policy": policy}, obs_noise_coeff=0.1))) as trainer:
            trainer.train()
            scales.append(trainer.loop.noise.sigma)
    assert scales[0].all()
    np.testing.assert_equal(*scales)
