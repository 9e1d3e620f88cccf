import numpy as np
import pytest
from toys import plane

from hrl_rollout import ActorCriticPolicy, DdpgLearner, RolloutWorker
from hrl_rollout.core.learner import LearnerContext, LearnerSettings
from hrl_rollout.learners import gradient
from hrl_rollout.learners.backend import forward, tf
from hrl_rollout.learners.compiled import Compiled
from hrl_rollout.policies.networks import Mlp


def test_outputs_and_gradients_are_those_of_float32_but_for_rounding():
    rng, network = np.random.default_rng(0), Mlp((5, 16, 8, 3))

    def both(weights, x):
        results = []
        for bfloat16 in (False, True):
            with tf.GradientTape() as tape:
                tape.watch([weights, x])
                output = forward(network, weights, x, bfloat16)
                loss = tf.reduce_sum(tf.square(output))
            by_weights, by_x = tape.gradient(loss, [weights, x])
            results.append([output, by_x, *tf.split(by_weights, [np.prod(shape) for shape in network.shapes])])
        return results

    weights = network.initial(rng) + np.float32(0.1)
    for exact, rounded in zip(*Compiled(both)(weights, rng.standard_normal((4, 8, 5), np.float32)), strict=True):
        assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


@pytest.mark.parametrize("feature", ["avx512_bf16", "avx2"])
def test_a_cpu_without_the_instructions_warns_and_keeps_to_float32(feature, monkeypatch):
    warnings, policy = [], ActorCriticPolicy()
    monkeypatch.setattr(gradient, "cpu_features", lambda: [feature])
    monkeypatch.setattr(gradient, "warn", warnings.append)
    RolloutWorker(plane(), policy)
    learner = DdpgLearner(policy, LearnerSettings(bfloat16=True), LearnerContext(0.9), np.random.default_rng(0))
    x = np.ones((2, policy.input_size), np.float32)
    exact = np.array_equal(
        learner.network(policy.weights, "actor", x), forward(policy.networks["actor"], policy.weights["actor"], x)
    )
    assert exact == bool(warnings) == (feature == "avx2")
