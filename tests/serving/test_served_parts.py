"""Actions with parts, over HTTP and in local inference."""

import pytest
from robot_features import config, users_env
from served import training_server

from hrl_rollout import PolicyClient
from hrl_rollout.core.errors import UserError

OWN = {"keys": [[1], [-2]], "switches": (5, [0, 1]), "velocity": [0.5, -1]}


@pytest.mark.parametrize("mode", ["remote", "local"])
def test_a_client_gets_and_logs_elements_of_the_action_space(mode):
    env = users_env("action parts")
    observation, _ = env.reset(seed=0)
    with training_server(config("action parts", "flat", rollout_batch_size=1), learning=False) as server:
        with PolicyClient(server.url, mode) as client:
            episode = client.start_episode()
            action = client.get_action(episode, observation)
            assert action in env.action_space and isinstance(action["switches"], tuple)
            for wrong, cause in (((5,), "switches.1 is missing"), ((3, [0, 1]), "switches.0 must be a whole number")):
                with pytest.raises(UserError, match=cause):
                    client.log_action(episode, observation, OWN | {"switches": wrong})
            client.log_action(episode, observation, OWN)
            client.end_episode(episode, observation)
        (experience,) = server.trainer.clients.inbox.take()
    assert experience.levels[0]["actions"][1].tolist() == [-1, -1, 1, 1, -1, -1, -1, -1, 1, -1, 1, 0.5, -1]
