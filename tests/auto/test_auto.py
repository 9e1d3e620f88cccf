"""`auto` chooses by what it measures, and the user's word wins."""

import gymnasium
import numpy as np
import pytest
from habits import Sound, plane
from processes import forked
from tiny_runs import finish, progress

from hrl_rollout import Trainer, load_config
from hrl_rollout.analysis.sweeps.planning import plan
from hrl_rollout.auto.body import Body
from hrl_rollout.auto.rules import choose
from hrl_rollout.auto.survey import Survey
from hrl_rollout.cli.check_env import check_env
from hrl_rollout.config.reading import explained_config
from hrl_rollout.core.errors import UserError
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.training.evaluation import evaluate


class Yard(Sound):
    """The cart in other units, perhaps slow, behind a fence, or with a crate as the thing to be moved."""

    def __init__(self, unit=1.0, pace=0.2, fence=False, crate=False, bounds=(-1, 1)):
        self.unit, self.pace, self.fence, self.has_crate = unit, pace, fence, crate
        box = plane(bound=unit)
        self.observation_space = gymnasium.spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = gymnasium.spaces.Box(*bounds, (2,), np.float32)

    def compute_reward(self, achieved, desired, info):
        return super().compute_reward(achieved / self.unit, desired / self.unit, info)

    def reset(self, *, seed=None, options=None):
        self.crate = np.array([0.9, 0.9])
        return super().reset(seed=seed)

    def step(self, action):
        low, high = self.action_space.low, self.action_space.high
        moved = (self.cart + self.pace * (2 * action - low - high) / (high - low)).clip(-1, 1)
        if self.fence and moved[0] * self.cart[0] <= 0 and moved[1] < 0.8:
            moved[0] = self.cart[0]
        self.crate = self.crate + (moved - self.cart) * self.near(self.cart, self.crate)
        self.cart = moved
        seen = self.seen()
        return seen, float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})), False, False, {}

    def seen(self):
        seen = super().seen() | ({"achieved_goal": self.crate} if self.has_crate else {})
        return {key: self.unit * value for key, value in seen.items()}


gymnasium.register("Yard-v0", Yard, max_episode_steps=100)


def chosen(*overrides, **kwargs):
    return load_config("auto", {"env.id": "Yard-v0", "env.kwargs": kwargs} | dict(overrides))


def test_an_open_yard_gets_a_flat_agent_and_a_fenced_one_landmarks():
    assert [level.policy for level in chosen(pace=0.03).levels] == ["actor-critic"]
    assert [level.policy for level in chosen(pace=0.03, fence=True).levels] == ["landmarks", "actor-critic"]


def test_an_object_behind_a_wall_gets_landmarks_and_gaps_in_place_of_the_relay():
    config = load_config("walled:WalledMagnet-v0")
    assert (config.levels[0].policy, config.curriculum.name) == ("object-landmarks", None)
    assert (config.env.effector, config.levels[1].goal.gaps) == ((0, 1), ((0, 1),))


def test_a_velocity_in_a_mazes_goal_is_kept_out_of_the_graph():
    top, child = load_config("walled:Rink-v0").levels
    assert (top.policy, top.options["position"], child.replay.full_goal_share) == ("position-landmarks", [0, 1], 0.5)


class Jointed(Sound):
    """The cart is the tip of an arm of three links, and actions turn the joints."""

    action_space = gymnasium.spaces.Box(-1, 1, (3,), np.float32)

    def __init__(self, pace):
        super().__init__()
        self.pace = pace

    def near(self, achieved, desired):
        return np.linalg.norm(achieved - desired, axis=-1) < 0.05

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints = self.np_random.uniform(-2, 2, 3)
        return self.step(np.zeros(3))[0], {}

    def step(self, action):
        self.joints = self.joints + self.pace * action
        self.cart = 0.33 * np.array([np.cos(self.joints.cumsum()).sum(), np.sin(self.joints.cumsum()).sum()])
        return super().step(np.zeros(2))


@pytest.mark.parametrize(("pace", "steps"), [(0.1, 150), (0.1, 40), (0.02, 100)])
def test_a_jointed_arm_is_not_taken_for_a_maze(pace, steps):
    own = {"env.id": "Jointed-v0", "env.kwargs": {"pace": pace, "max_episode_steps": steps}}
    config = load_config("auto", own)
    assert (len(config.levels), config.curriculum.name) == (1, None)
    assert not config.levels[0].options["octaves"]  # which are for obstacles


class Steered(Yard):
    """The cart is a car, whose actions are its speed and its turn."""

    def reset(self, *, seed=None, options=None):
        self.heading = seed
        return super().reset(seed=seed)

    def step(self, action):
        self.heading += 0.3 * action[1]
        return super().step(action[0] * np.array([np.cos(self.heading), np.sin(self.heading)]))


gymnasium.register("Jointed-v0", Jointed, max_episode_steps=150)
gymnasium.register("Steered-v0", Steered, max_episode_steps=100)


def test_a_car_behind_a_fence_is_not_taken_for_an_arm():
    assert chosen(("env.id", "Steered-v0"), pace=0.03, fence=True).levels[0].policy == "landmarks"


def test_slow_steps_are_repeated_and_the_discount_counts_decisions():
    quick, slow = chosen(), chosen(pace=0.015)
    assert (quick.env.action_repeat, slow.env.action_repeat) == (1, 4)
    assert (quick.levels[0].learner.gamma, slow.levels[0].learner.gamma) == (0.98, 0.92)  # of 100 and 25 decisions


def test_contact_is_sought_only_where_actions_seldom_move_the_goal():
    direct, passive = (chosen(crate=crate).levels[0].replay for crate in (False, True))
    assert (direct.motion_bonus, direct.moved_share) == (0, 0)
    assert (passive.motion_bonus, passive.moved_share, passive.other_mask_share) == (0, 0.5, 0.5)


@pytest.mark.parametrize("kind", [{}, {"crate": True}, {"fence": True, "pace": 0.03}], ids=str)
def test_units_change_only_the_settings_that_are_lengths(kind):
    metres, millimetres = chosen(**kind), chosen(unit=1000, bounds=(0, 100), **kind)
    lengths = {"env": {"kwargs"}, "levels": {"__all__": {"goal": True, "options": {"close_up"}}}}
    assert metres.model_dump(exclude=lengths) == millimetres.model_dump(exclude=lengths)
    assert millimetres.levels[0].goal.tolerance == 1000 * metres.levels[0].goal.tolerance == 120


@pytest.mark.parametrize(("env_id", "learner"), [("BitFlip-v0", "dqn"), ("CartPole-v1", "dqn"), ("Pendulum-v1", "sac")])
def test_an_id_in_place_of_a_preset_gets_a_learner_for_its_spaces(env_id, learner):
    config = load_config(env_id)
    assert config == load_config("auto", [f"env.id={env_id}"])
    assert (config.levels[0].learner.name, config.levels[0].replay.motion_bonus) == (learner, 0)


def test_a_walkers_body_is_found_in_its_observations():
    options = load_config("AntMaze_UMaze-v5").levels[1].options
    assert (options["body_frame"], options["observation_range"]) == ({"orientation": 1, "vectors": [13]}, [0, 27])


def test_creeping_along_a_wall_until_time_is_up_counts_as_stuck():
    assert load_config("ThinMaze-v0", ["env.kwargs.layout_seed=25"]).curriculum.name == "omega"


def test_a_curriculum_is_chosen_where_goals_are_never_met_unless_the_user_names_another():
    assert chosen(fence=True).curriculum.name is None
    maze = load_config("ThinMaze-v0")
    assert (maze.curriculum.name, maze.levels[0].replay.absorbing_goal) == ("omega", True)
    assert "cutoff" not in load_config("ThinMaze-v0", ["curriculum.name=skew-fit"]).curriculum.options


@pytest.mark.parametrize(
    ("fence", "steps", "learner", "updates"),
    [(True, 0, "gcbc", 4000), (False, 0, "gciql", 20_000), (False, 9, "ddpg", 0)],
)
def test_a_dataset_is_used_offline_or_as_demonstrations(fence, steps, learner, updates):
    config = chosen(("dataset.path", "walks.npz"), ("total_steps", steps), pace=0.03, fence=fence)
    assert (config.levels[-1].learner.name, config.dataset.updates) == (learner, updates)


def test_overrides_win_and_other_choices_follow_them():
    own = {"env.id": "Yard-v0", "env.action_repeat": 5, "levels.0.learner.tau": 0.5, "evaluation.episodes": 0}
    config, lines = explained_config("auto", own | {"total_steps": 7})
    assert (config.env.action_repeat, config.total_steps, config.stop_at_success) == (5, 7, None)
    assert (config.levels[0].learner.tau, config.levels[0].learner.gamma) == (0.5, 0.9)
    assert not [line for line in lines if "action_repeat" in line or "total_steps" in line]


def test_a_misspelt_preset_is_told_its_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'fetch-push'"):
        load_config("fetch-psuh")


def test_check_env_and_a_study_get_the_same_config(tmp_path, capsys):
    factory = f"env.factory={__name__}:make_yard"
    check_env(factory)
    (tmp_path / "task.yaml").write_text(capsys.readouterr().out)
    (tmp_path / "study.yaml").write_text(f"base: auto\nset: {{{factory.replace('=', ': ')}}}\n")
    assert (
        load_config(tmp_path / "task.yaml") == load_config("auto", [factory]) == plan(tmp_path / "study.yaml")[0].config
    )


def make_yard():
    return gymnasium.make("Yard-v0", disable_env_checker=True)


def test_it_explains_itself_learns_and_is_repeated_by_its_saved_config(tmp_path):
    status, output = forked(["train", "habits:CartSound-v0", "total_steps=2000"], tmp_path)
    run = tmp_path / "runs/CartSound-v0"
    assert (status, "Warning" in output) == (0, False), output
    assert "steps, which are not learned from" in output
    assert "steering straight at the goal seldom got stuck" in output
    assert evaluate(run)["success_rate"] >= 0.9
    finish(Trainer(load_config(run / "config.yaml"), tmp_path / "again"))
    assert progress(tmp_path / "again") == progress(run)


@pytest.mark.parametrize(("repeat", "horizon"), [(None, 14), (1, 28), (4, 7)])
def test_a_walker_has_as_long_for_a_subgoal_whatever_its_action_repeat(repeat, horizon):
    task, _ = describe(make_env("toys:Plane-v0"))
    found = Survey(task, 0, 700, speed=0.1, distance=20, blocked=1.0, body=Body(1, None, (0, 2), 1.0))
    chosen = {key: value for choice in choose(found, repeat) for key, value in choice.settings.items()}
    assert chosen["levels.1.horizon"] == horizon


def test_a_walker_keeps_its_whole_strength_beside_a_dataset():
    task, _ = describe(make_env("toys:Plane-v0"))
    found = Survey(task, 0, 700, speed=0.1, distance=20, blocked=1.0, body=Body(1, None, (0, 2), 0.4))
    scaled = [any("env.action_scale" in each.settings for each in choose(found, None, use)) for use in (None, "too")]
    assert scaled == [True, False]
