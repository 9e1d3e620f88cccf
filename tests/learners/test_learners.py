import numpy as np
import pytest
from scipy.stats import norm
from toys import plane

from hrl_rollout import ActorCriticPolicy, RolloutWorker, Transitions
from hrl_rollout.core.learner import LearnerContext, LearnerSettings
from hrl_rollout.learners.backend import forward, tf
from hrl_rollout.learners.curiosity import Curiosity, curiosity_reward
from hrl_rollout.learners.ddpg import DdpgLearner
from hrl_rollout.learners.descent import Descent
from hrl_rollout.learners.sac import SacLearner, squashed_sample
from hrl_rollout.policies.networks import Mlp

CONTEXT = LearnerContext(gamma=0.9, value_range=(-10, 0))


def learner_for(kind=DdpgLearner, options=None, **settings):
    policy = ActorCriticPolicy(hidden=(32,), **options or {})
    RolloutWorker(plane(), policy)
    return kind(policy, LearnerSettings(**settings), CONTEXT, np.random.default_rng(0))


def bandit(rng, updates=50, batch=64):
    """One-step episodes whose best action is (0.5, 0.5)."""
    state, action = rng.uniform(-1, 1, (2, updates, batch, 4)).astype(np.float32)
    action, goal = action[..., :2], state[..., :2]
    reward = -np.square(action - 0.5).sum(-1)
    return Transitions(state, goal, action, reward, 0 * reward, state, goal)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_numpy_and_tensorflow_forward_passes_are_equal(layer_norm):
    rng, network = np.random.default_rng(0), Mlp((5, 16, 8, 3), layer_norm)
    weights = rng.normal(size=network.initial(rng).shape).astype(np.float32)
    x = rng.normal(size=(7, 5)).astype(np.float32)
    np.testing.assert_allclose(network(weights, x), forward(network, weights, tf.constant(x)), rtol=1e-4, atol=1e-4)


def test_adam_and_the_target_update_match_values_worked_out_by_hand():
    weights, targets = {"w": np.float32([1, 1])}, {"w": np.float32([1, 1])}

    def loss(weights, targets, batch):
        return tf.reduce_sum(weights["w"] * batch["slope"]), {"first": weights["w"][0]}

    descent = Descent(loss, weights, targets, ["w"], LearnerSettings(learning_rate=0.1, tau=0.5), CONTEXT)
    reports = descent.run({"slope": np.float32([[3, -7], [3, -7]])})
    # Under a constant gradient, Adam moves by the learning rate.
    np.testing.assert_allclose(reports["first"], [1, 0.9], atol=1e-4)
    np.testing.assert_allclose(weights["w"], [0.8, 1.2], atol=1e-4)
    np.testing.assert_allclose(targets["w"], [0.875, 1.125], atol=1e-4)


def test_targets_are_per_row_and_the_clip_keeps_a_full_penalty():
    batch = {"reward": tf.constant([-1.0, -10, -1, 0]), "discount": tf.constant([0.9, 0, 0.9, 0.9])}
    _, report = learner_for().critic_loss([tf.zeros(4)], batch, tf.constant([-2.0, -5, -50, 3]))
    np.testing.assert_allclose(report["td_error"], [2.8, 10, 10, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "options", "settings"),
    [
        (DdpgLearner, {"front_end": "gate", "layer_norm": True}, {"twin_critic": True}),
        (SacLearner, {"stochastic": True}, {}),
    ],
)
def test_the_actor_finds_the_best_action_without_retracing(kind, options, settings):
    learner, rng = learner_for(kind, options, action_l2=0, learning_rate=3e-3, **settings), np.random.default_rng(0)
    for _ in range(25):
        stats = learner.update(bandit(rng), rng)
    actions = RolloutWorker(plane(1, start=[0, 0], goal=[0, 0]), learner.policy, exploit=True).sample()["actions"]
    np.testing.assert_allclose(actions, 0.5, atol=0.15)
    assert stats["td_error"].shape == (64,)
    assert learner.descent.traces == 1


def test_twin_critics_bootstrap_from_the_lower():
    learner = learner_for(twin_critic=True)
    targets = {name: 0 * weights for name, weights in learner.policy.targets.items()}
    targets["critic"][-1], targets["twin"][-1] = -2, -3  # the output biases
    assert learner.next_value(None, targets, tf.zeros((1, learner.policy.input_size)), {}) == -3


def test_the_front_end_descends_preproc_loss_and_the_actor_leaves_the_critic_alone(monkeypatch):
    learner, rng = learner_for(options={"front_end": "linear"}), np.random.default_rng(0)
    x = tf.constant(rng.normal(size=(8, learner.policy.input_size)), tf.float32)
    batch = {"input": x, "next_input": x, "action": x[:, :2], "reward": -tf.ones(8), "discount": tf.zeros(8)}
    weights = {name: tf.constant(value) for name, value in learner.policy.weights.items()}

    def gradient(name, of=None):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            total, report = learner.loss(weights, weights, batch)
        return tape.gradient(report.get(of, total), weights[name])

    front, critic = gradient("front"), gradient("critic")
    monkeypatch.setattr(learner, "_weigh", lambda x, share: x)
    np.testing.assert_allclose(front, gradient("front", "preproc_loss"), atol=1e-6)
    np.testing.assert_allclose(critic, gradient("critic", "q_loss"), atol=1e-6)


def test_the_squashed_density_is_the_change_of_variables():
    action, log_p = squashed_sample(tf.constant([[0.3, np.log(0.5)]], tf.float32), tf.constant([[1.0]]))
    assert float(action[0, 0]) == pytest.approx(np.tanh(0.8))
    assert float(log_p[0]) == pytest.approx(norm.logpdf(0.8, 0.3, 0.5) - np.log(1 - np.tanh(0.8) ** 2), abs=1e-5)


def test_curiosity_reward_by_hand():
    np.testing.assert_allclose(curiosity_reward(np.array([1.0, 2, 5]), 1, 5), [-1, -0.75, 0])


def test_curiosity_favours_the_unpredictable_and_warms_up_only_once():
    def make():
        return Curiosity(1, 1, LearnerSettings(eta=0.75, forward_hidden=(16,)), CONTEXT, np.random.default_rng(0))

    state, action, noise = np.random.default_rng(0).normal(size=(3, 100, 64, 1)).astype(np.float32)
    rows = state, action, state + 3 * noise * (action > 0), -np.ones((100, 64), np.float32)
    first, resumed = make(), make()
    assert (first.reward(*rows)[0] == -1).all()
    resumed.set_state(first.get_state())
    reward, stats = resumed.reward(*rows)
    assert (reward.min(), reward.max()) == (-1, -0.75)
    assert reward[action[..., 0] > 0].mean() > reward[action[..., 0] < 0].mean() + 0.01
    assert set(stats) == {"fw_loss", "fw_bonus"}


def test_imitation_pulls_the_actor_to_actions_that_met_their_goal_and_to_no_others():
    learner, rng = learner_for(action_l2=0, imitation=1000, learning_rate=3e-3), np.random.default_rng(0)
    for _ in range(10):
        rows = bandit(rng)
        met = rows.action[..., 0] > 0.6  # so the mean of these is (0.8, 0), and of all (0, 0)
        learner.update(rows._replace(reward=met - np.float32(1)), rng)
    policy = learner.policy
    x = policy.normaliser(policy.features(rows.state[0], rows.goal[0]))
    actions = np.tanh(policy.networks["actor"](policy.weights["actor"], x))
    np.testing.assert_allclose(actions.mean(0), [0.8, 0], atol=0.07)
