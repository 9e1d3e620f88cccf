import gymnasium
import numpy as np
import pytest
from scipy.stats import norm
from toys import plane

from hrl_rollout import ActorCriticPolicy, GradientLearner, QNetworkPolicy, RolloutWorker, Transitions
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import LearnerContext, LearnerSettings
from hrl_rollout.learners.backend import forward, tf
from hrl_rollout.learners.curiosity import Curiosity, curiosity_reward
from hrl_rollout.learners.ddpg import DdpgLearner
from hrl_rollout.learners.dqn import DqnLearner
from hrl_rollout.learners.optimizer import Optimizer
from hrl_rollout.learners.sac import SacLearner, squashed_sample
from hrl_rollout.policies.network_policy import Inputs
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

    optimizer = Optimizer(loss, weights, targets, ["w"], LearnerSettings(learning_rate=0.1, tau=0.5), CONTEXT)
    reports = optimizer.run({"slope": np.float32([[3, -7], [3, -7]])})
    # Under a constant gradient, Adam moves by the learning rate.
    np.testing.assert_allclose(reports["first"], [1, 0.9], atol=1e-4)
    np.testing.assert_allclose(weights["w"], [0.8, 1.2], atol=1e-4)
    np.testing.assert_allclose(targets["w"], [0.875, 1.125], atol=1e-4)


def test_targets_are_per_row_and_the_clip_keeps_a_full_penalty():
    batch = {"reward": tf.constant([-1.0, -10, -1, 0]), "discount": tf.constant([0.9, 0, 0.9, 0.9])}
    learner = learner_for()
    learner.next_value = lambda *_: tf.constant([-2.0, -5, -50, 3])
    _, report = learner.critic_loss([tf.zeros(4)], learner.target({}, {}, batch | {"next_seen": None}))
    np.testing.assert_allclose(report["td_error"], [2.8, 10, 10, 0], rtol=1e-6)


def test_dqn_chooses_by_the_online_network_and_values_by_the_target():
    policy = QNetworkPolicy(hidden=())
    RolloutWorker(lambda: gymnasium.make("CartPole-v1"), policy)
    learner = DqnLearner(policy, LearnerSettings(), CONTEXT, np.random.default_rng(0))
    # A 4×2 matrix, then two biases: online Q is (−2 + x, −2 − x), and the target's is (−5, −3) everywhere.
    weights, targets = ({"critic": tf.constant(w)} for w in ([1.0, -1] + [0] * 6 + [-2, -2], [0.0] * 8 + [-5, -3]))
    seen, next_seen = (Inputs(None, None, np.float32(np.outer(x, [1, 0, 0, 0]))) for x in ([1, 1, 0], [1, -1, 1]))
    batch = {"seen": seen, "next_seen": next_seen, "action": policy.to_unit(np.array([0, 1, 1]), None)}
    batch |= {"reward": tf.constant([-1.0, -1, 0]), "discount": tf.constant([0.9, 0.9, 0])}
    loss, report = learner.loss(weights, targets, batch)
    np.testing.assert_allclose(report["q"], [-1, -3, -2])
    # The targets are −1 + 0.9·(−5), where a plain maximum would take the −3; −1 + 0.9·(−3); and 0.
    np.testing.assert_allclose(report["td_error"], [4.5, 0.7, -2], rtol=1e-5)
    assert float(loss) == pytest.approx((4.5**2 + 0.7**2 + 4) / 3)


@pytest.mark.parametrize(
    ("kind", "options", "settings"),
    [
        (DdpgLearner, {"front_end": "gate", "layer_norm": True}, {"critics": 2}),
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
    assert learner.optimizer.traces == 1


@pytest.mark.parametrize(("settings", "lowest"), [({}, -2), ({"critics": 2}, -3), ({"critics": 3}, -4)])
def test_critics_bootstrap_from_the_lowest(settings, lowest):
    learner = learner_for(**settings)
    targets = {name: 0 * weights for name, weights in learner.policy.targets.items()}
    for name, bias in zip(learner.policy.critics, (-2, -3, -4), strict=False):
        targets[name][-1] = bias
    assert learner.next_value(None, targets, Inputs(None, None, tf.zeros((1, learner.policy.input_size))), {}) == lowest


def test_a_critic_sees_state_and_goal_apart():
    policy = learner_for().policy
    state, other_state, goal, other_goal = (np.full((1, size), value) for size in (4, 2) for value in (0.1, 0.2))
    seen, moved, aimed = (policy.inputs(*p) for p in ((state, goal), (other_state, goal), (state, other_goal)))
    assert (seen.goal == moved.goal).all() and (seen.state != moved.state).all()
    assert (seen.state == aimed.state).all() and (seen.goal != aimed.goal).all()


class Cloning(GradientLearner):
    def loss(self, weights, targets, batch):
        action = tf.tanh(self.network(weights, "actor", batch["seen"].joint))
        return tf.reduce_mean(tf.square(action - batch["action"])), {}


def test_a_critic_that_is_not_trained_is_never_logged():
    rng = np.random.default_rng(0)
    with pytest.raises(UserError, match="does not train critic"):
        learner_for(Cloning).update(bandit(rng), rng)
    assert "q" not in RolloutWorker(plane(), learner_for(Cloning, {"critic": None}).policy, compute_Q=True).sample()
    with pytest.raises(UserError, match="needs a critic"):
        learner_for(options={"critic": None})


def test_the_front_end_descends_preproc_loss_and_the_actor_leaves_the_critic_alone(monkeypatch):
    learner, rng = learner_for(options={"front_end": "linear"}), np.random.default_rng(0)
    x = tf.constant(rng.normal(size=(8, learner.policy.input_size)), tf.float32)
    seen = Inputs(None, None, x)
    batch = {"seen": seen, "next_seen": seen, "action": x[:, :2], "reward": -tf.ones(8), "discount": tf.zeros(8)}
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
        learner.update(rows._replace(reward=met - np.float32(1), met=met), rng)
    policy = learner.policy
    x = policy.normaliser(policy.features(rows.state[0], rows.goal[0]))
    actions = np.tanh(policy.networks["actor"](policy.weights["actor"], x))
    np.testing.assert_allclose(actions.mean(0), [0.8, 0], atol=0.07)
