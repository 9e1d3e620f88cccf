import numpy as np
import pytest
from toys import Plane

from hrl_rollout import RandomPolicy, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS
from hrl_rollout.rollout.agent import Agent


@pytest.mark.parametrize("sizes", [(3, 2, 2), (2, 2, 3), (4, 1, 1)])
def test_an_observation_of_another_task_is_refused_even_if_its_sizes_add_up(sizes):
    agent = Agent(RolloutWorker(Plane, RandomPolicy()).policy)
    assert agent.act(dict.fromkeys(GOAL_KEYS, np.zeros(2))).shape == (2,)
    with pytest.raises(UserError, match="one observation of 2 values, and goals of 2"):
        agent.act(dict(zip(GOAL_KEYS, map(np.zeros, sizes), strict=True)))
