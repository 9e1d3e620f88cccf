"""Each rule for choosing goals, against values worked out by hand. Goals lie on a line."""

import numpy as np
import pytest
from toys import Straight, plane

from hrl_rollout import ActorCriticPolicy, Batch, Exploration, GoalCurriculum, GoalGroup, GoalSpace, RolloutWorker
from hrl_rollout.core.errors import UserError
from hrl_rollout.curricula.density import coverage, log_density
from hrl_rollout.curricula.frontier import Intermediate, Mega, Omega, SkewFit
from hrl_rollout.curricula.memory import KEPT, Memory
from hrl_rollout.curricula.toward_task import HindsightGoals, ValueDisagreement

CROWDED = [0] * 6 + [10] * 3 + [20]  # their σ is 6.7, so the kernels do not overlap
SPACE = GoalSpace(dims=[0, 1], low=[0, 0], high=[10, 10], groups=[GoalGroup(dims=[0, 1], tolerance=1)])


def episodes(paths, goals=0, met=False, task_goals=0):
    """Each path is its start, and then where each step ended."""
    states = np.float32(paths)[..., None].repeat(2, 2)
    count, steps = len(states), states.shape[1] - 1
    columns = {"obs": states[:, :-1].reshape(-1, 2), "new_obs": states[:, 1:].reshape(-1, 2)}
    goal, task_goal, met = (np.broadcast_to(each, count).repeat(steps) for each in (goals, task_goals, met))
    columns |= {"goal": np.float32(goal)[:, None], "task_goal": np.float32(task_goal)[:, None], "reached": met}
    return Batch(columns | {"t": np.tile(np.arange(steps), count), "steps": np.ones(count * steps, int)})


def shown(curriculum, batch=None, value=lambda goal: [0 * goal]):
    RolloutWorker(plane(size=1), ActorCriticPolicy(hidden=(4,)), curriculum=curriculum)
    curriculum.values = lambda states, goals: np.array(value(goals[..., 0]))
    curriculum.take_in(batch or episodes([[0, *CROWDED]]), probe=False)
    return curriculum


def choices(curriculum, task_goals=(99,) * 3000, starts=0):
    states = np.zeros((len(task_goals), 2), np.float32) + np.float32(starts)[..., None]
    return curriculum.draw_goals(states, np.float32(task_goals)[:, None], np.random.default_rng(0))[:, 0]


def shares(chosen, *goals):
    return [(chosen == goal).mean() for goal in goals]


def test_density_and_coverage():
    points, width = np.float32([[0, 0], [2, 0]]), np.array([1, 2])
    expected = [np.log((1 + np.exp(-2)) / 2), -0.5 - 0.5, -(98**2) / 2 - np.log(2)] - np.log(2 * np.pi * 2)
    np.testing.assert_allclose(log_density(np.float32([[0, 0], [1, 2], [100, 0]]), points, width), expected, 1e-5)
    assert coverage(np.array([[0.1, 0.1], [0.9, 0.9], [5, 5], [10, 10], [99, 99]]), SPACE) == 0.03


def test_entropy_and_distance_are_logged():
    curriculum = shown(GoalCurriculum())
    spread = np.log(0.1 * np.std(CROWDED) * np.sqrt(2 * np.pi))
    assert curriculum.metrics()["goal_entropy"] == pytest.approx(spread + 0.898, abs=1e-3)  # −Σ p log p of 6:3:1
    logs = curriculum.take_in(episodes([[0, 1]] * 2, goals=[2, 5], task_goals=5), probe=False)
    assert logs == [{"goal_distance": 3, "task_goal_share": 0}, {"goal_distance": 0, "task_goal_share": 1}]


def test_memory_stays_small_and_even():
    memory = Memory(SPACE, 0.1)
    for number in range(100):
        goals = np.full((1000, 2), number, np.float32)
        memory.add_achieved(goals)
        memory.add_episodes(goals, goals[:100], steps=10)
    assert (len(memory.achieved), len(memory.task_goals), len(memory.trail)) == (KEPT, 1000, 1250)
    np.testing.assert_allclose(np.bincount(memory.achieved[:, 0].astype(int) // 25) / KEPT, 0.25, atol=0.02)
    assert memory.trail[:, 0].tolist() == (np.arange(0, 10_000, 8) // 100 * 10).tolist()


@pytest.mark.parametrize(
    ("slope", "cutoff", "goal"), [(0.1, -3, 20), (0.2, -3, 10), (1, -3, 0), (1, None, 20), (1, 5, 0)]
)
def test_mega_takes_the_rarest_that_passes_the_cutoff_or_else_the_most_valued(slope, cutoff, goal):
    assert set(choices(shown(Mega(cutoff=cutoff), value=lambda goal: [-slope * goal]), [99] * 20)) == {goal}


def test_recent_candidates_bring_in_what_the_even_sample_lacks():
    for recent, goal in ((0, 20), (10, 50)):
        curriculum = shown(Mega(recent_candidates=recent))
        curriculum.observe(episodes([[0, 50]]))
        assert set(choices(curriculum, [99] * 20)) == {goal}


def test_within_bounds_passes_over_a_rarer_goal_that_lies_beyond_them():
    for within, goal in ((False, 50), (True, 0.5)):
        curriculum = shown(Mega(within_bounds=within, bandwidth=0.01), episodes([[0] * 7 + [0.5] * 3 + [50]]))
        assert set(choices(curriculum, [99] * 20)) == {goal}


def test_the_cutoff_follows_every_ten_episodes_within_its_bounds():
    curriculum, cutoffs = shown(Mega()), []
    curriculum.met = []
    for met in (2, 7, 10, 10, 6, 3, 2, 0, 0):
        curriculum.observe(episodes([[0] * 6] * 10, met=np.arange(10) < met))
        cutoffs.append(curriculum.cutoff)
    assert cutoffs == [-3, -4, -5, -5, -5, -5, -4, -3, -3]  # five steps cannot cost more than 5


def test_omega_gives_way_to_the_tasks_goals():
    # All achieved goals are at 0 with σ = 0.1 tolerances, so the divergence at a distance of 4σ is 4²/2 = 8.
    curriculum = shown(Omega(), episodes([[0, 0]], task_goals=0.2))
    width = 0.1 * curriculum.goal_space.tolerance
    assert curriculum.task_share() == pytest.approx(1 / ((0.2 / width) ** 2 / 2 - 3))
    assert shares(choices(curriculum), 99, 0) == pytest.approx([0.2, 0.8], abs=0.03)
    assert set(choices(shown(Omega(), episodes([[0, 0]])))) == {99}
    assert set(choices(shown(Omega(), episodes([[0, 0]]), value=lambda goal: [-goal]))) == {0}  # beyond the cutoff


def test_skew_fit_evens_out_what_was_achieved():
    assert shares(choices(shown(SkewFit())), 0, 10, 20) == pytest.approx([1 / 3] * 3, abs=0.03)


def test_intermediate_takes_the_goal_that_is_met_half_of_the_time():
    curriculum = shown(Intermediate(history_len=9))
    curriculum.observe(
        episodes([[0, 0]] * 9, [0, 0, 10, 10, 10, 20, 20, 20, 20], np.bool_([1, 1, 1, 1, 0, 1, 0, 0, 0]))
    )
    np.testing.assert_allclose(curriculum.predicted(np.float32([[0], [10], [20]])), [1, 2 / 3, 1 / 4], atol=1e-3)
    assert set(choices(curriculum, [99] * 20)) == {10}


def test_vds_draws_the_tasks_goals_by_disagreement():
    batch = episodes([[0, 0]] * 3, task_goals=[0, 1, 3])
    curriculum = shown(ValueDisagreement(), batch, value=lambda goal: [-goal, 0 * goal, goal])
    assert shares(choices(curriculum), 0, 1, 3) == pytest.approx([0, 0.25, 0.75], abs=0.03)


def test_hgg_matches_episodes_to_distinct_trajectories():
    batch = episodes([[0, 1, 5, 9], [0, 1, 2, 3], [2, 8, 9, 10]])
    # The third start costs 3·2. Toward 10 and 4, the first path costs 1 and 1, and the second 7 and 1.
    assert choices(shown(HindsightGoals(), batch), [10, 4]).tolist() == [9, 3]
    assert choices(shown(HindsightGoals(), batch), [10], starts=2).tolist() == [10]
    # A value of −25 adds 5 to the cost of the state 9, which is then 6 against the 5 of the state 5.
    plain = HindsightGoals(normalise=False)
    assert choices(shown(plain, batch, lambda goal: [-25.0 * (goal > 8)]), [10]).tolist() == [5]


@pytest.mark.parametrize(("value", "goal"), [(-19, 9), (-21, 5)])
def test_hgg_scales_values_by_the_diameter_and_the_discount(value, goal):
    # With d = 10, γ = 0.9 and L = 5, a value is worth 10 · 0.1 / 5 = 0.2. The state 9 is nearer by 4, which −20 undoes.
    curriculum = shown(HindsightGoals(), episodes([[0, 5, 9]]), lambda goal: [value * (goal > 8)])
    curriculum.goal_space = GoalSpace(dims=[1], low=[-3], high=[7], groups=[GoalGroup(dims=[0], tolerance=1)])
    curriculum._policy.gamma = 0.9
    assert choices(curriculum, [10]).tolist() == [goal]


def test_hgg_keeps_the_last_thousand_trajectories_that_moved():
    curriculum = shown(HindsightGoals(), episodes([[0, 0, end] for end in range(1, 1101)]))
    least = 0.2 * curriculum.goal_space.tolerance
    curriculum.observe(episodes([[0, 9, 0.9 * least], [0, 0, 1.1 * least], [7, 7, 7]]))
    assert curriculum.paths[:, -1, 0].tolist() == pytest.approx([*range(102, 1101), 1.1 * least])


@pytest.mark.parametrize("kind", [Mega, Omega, SkewFit, Intermediate, ValueDisagreement, HindsightGoals])
@pytest.mark.parametrize(("options", "moved"), [({}, [0, 0.1, 0.2, 0.3]), ({"roaming": 0}, [0] * 4)])
def test_each_roams_once_its_goal_is_met(kind, options, moved):
    curriculum, still = kind(**options), ActorCriticPolicy(hidden=(), exploration=Exploration(0, 0))
    curriculum.choose_goals = lambda states, task_goals, rng: 0 * task_goals
    worker = RolloutWorker(plane(4, start=[0, 0], goal=[9, 9]), still, rollout_batch_size=40, curriculum=curriculum)
    still.weights["actor"] *= 0
    curriculum.take_in(worker.generate_rollouts()[0], probe=False)
    (batch,) = worker.generate_rollouts(200)
    np.testing.assert_allclose(batch["actions"].any(1).reshape(200, 4).mean(0), moved, atol=0.08)


@pytest.mark.parametrize("front_end", [None, "gate"])
def test_values_are_those_that_the_policy_acts_by(front_end):
    policy = ActorCriticPolicy(hidden=(8,), front_end=front_end)
    worker = RolloutWorker(plane(2), policy, curriculum=ValueDisagreement(), compute_Q=True)
    if front_end:
        policy.weights["front"] += 0.3
    (batch,) = worker.generate_rollouts()
    values = worker.curriculum.values(batch["obs"], batch["goal"][:, None])[..., 0]
    np.testing.assert_allclose(values[0], batch["q"], rtol=1e-4)
    assert len(set(values[:, 0])) == 3


def test_a_level_without_critics_or_a_state_without_the_memory_is_refused():
    with pytest.raises(UserError, match="needs 3 critic"):
        RolloutWorker(plane(), Straight(), curriculum=ValueDisagreement())
    forgetful = type("Forgetful", (GoalCurriculum,), {"get_state": lambda self: {}})
    with pytest.raises(UserError, match=r"super\(\).get_state"):
        RolloutWorker(plane(), Straight(), curriculum=forgetful())
