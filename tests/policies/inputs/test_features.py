"""What the networks see under each option, against numbers worked out by hand."""

import numpy as np
import pytest

from hrl_rollout import ActorCriticPolicy, Feature, GoalGroup, GoalSpace, QNetworkPolicy
from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.task import Task

OBSERVATION, ACHIEVED, GOAL, OFFSET = [7, 8, 9], [1, 2], [4, 6], [3, 4]
HALF = 0.5**0.5


@pytest.fixture(params=[ActorCriticPolicy, QNetworkPolicy])
def seen(request):
    def features(observation=OBSERVATION, achieved=ACHIEVED, goal=GOAL, second="euclidean", **options):
        size = len(observation)
        groups = [GoalGroup(dims=[0], tolerance=0.1), GoalGroup(dims=[1], tolerance=0.1, metric=second)]
        space = GoalSpace(dims=[size, size + 1], low=[-2, 0], high=[2, 16], groups=groups)
        actions = ActionSpace(choices=2) if request.param is QNetworkPolicy else ActionSpace(low=[-1], high=[1])
        policy = request.param(**options)
        policy.bind(Task(observation_size=size, actions=actions, goal_space=space), np.random.default_rng(0))
        # Learners pass (updates, batch, ...), and their rows must come back untouched.
        state, goals = (np.tile(np.float32(row), (2, 3, 1)) for row in ([*observation, *achieved], goal))
        state.flags.writeable = goals.flags.writeable = False
        rows = policy.features(state, goals)
        assert (rows.shape, rows.dtype) == ((2, 3, policy.input_size), np.float32)
        np.testing.assert_allclose(policy.features(state[0, :1], goals[0, :1]), rows[1, 2:], atol=1e-6)
        return pytest.approx(rows[1, 2].tolist(), abs=1e-5)

    return features


def test_by_default_they_see_the_observation_the_offset_and_the_goal(seen):
    assert seen() == [7, 8, 9, 3, 4, 4, 6]


@pytest.mark.parametrize(("span", "kept"), [((1, 3), [8, 9]), ((0, 1), [7]), ((2, 2), [])])
def test_observation_range_leaves_out_its_end(seen, span, kept):
    assert seen(observation_range=span) == [*kept, *OFFSET, *GOAL]


@pytest.mark.parametrize("span", [(0, 4), (2, 1)])
def test_a_range_beyond_the_observation_is_refused(seen, span):
    with pytest.raises(ValueError, match="within the 3 observations"):
        seen(observation_range=span)


def test_without_see_goal_the_offset_stays(seen):
    assert seen(see_goal=False) == [*OBSERVATION, *OFFSET]


@pytest.mark.parametrize(("longest", "offset"), [(2, [1.2, 1.6]), (5, [3, 4]), (10, [3, 4])])
def test_max_offset_shortens_and_keeps_the_direction(seen, longest, offset):
    assert seen(max_offset=longest) == [*OBSERVATION, *offset, *GOAL]


def test_close_up_follows_the_offset(seen):
    assert seen(close_up=4) == [*OBSERVATION, *OFFSET, 0.635149, 0.761594, *GOAL]  # tanh 0.75 and tanh 1


def test_close_up_magnifies_the_shortened_offset(seen):
    assert seen(close_up=1.6, max_offset=2, see_goal=False) == [*OBSERVATION, 1.2, 1.6, 0.635149, 0.761594]


def test_octaves_are_waves_over_the_goal_space(seen):
    # The spans are 4 and 16, so achieved and goal lie 1/4, 1/8, 1 and 3/8 of a turn along the first octave.
    first = [1, HALF, 0, HALF] + [0, HALF, 1, -HALF]  # noqa: RUF005
    second = [0, 1, 0, -1] + [-1, 0, 1, 0]  # noqa: RUF005
    assert seen(octaves=2) == [*OBSERVATION, *OFFSET, *GOAL, *first, *second]


def test_an_angle_is_offset_the_short_way_and_seen_as_sine_and_cosine(seen):
    turned = seen(achieved=[1, 0.75 * np.pi], goal=[4, -0.75 * np.pi], second="angle")
    assert turned == [*OBSERVATION, 3, np.pi / 2, 4, -0.75 * np.pi, -HALF, -HALF]


def test_body_frame_turns_the_offset_and_vectors_but_not_the_goal(seen):
    facing_y, velocity = [HALF, 0, 0, HALF], [0, 5]
    turned = seen([*facing_y, *velocity], body_frame={"orientation": 0, "vectors": [4]})
    assert turned == [1, 0, 0, 0, 5, 0, 4, -3, *GOAL]


class Distance(Feature):
    class Options(Feature.Options):
        unit: float = 1.0

    def columns(self, scene):
        return np.linalg.norm(scene.offset, axis=-1, keepdims=True) / self.options.unit


def test_a_users_features_come_last_and_see_the_whole_offset(seen):
    features = [f"{__name__}:Distance", {"name": f"{__name__}:Distance", "options": {"unit": 10}}]
    assert seen(features=features, max_offset=2) == [*OBSERVATION, 1.2, 1.6, *GOAL, 5, 0.5]


class WithoutWidth(Feature):
    def columns(self, scene):
        return scene.state[..., 0]


class ForTablesOnly(Feature):
    def columns(self, scene):
        return scene.state[:, :3]


class Overwriting(Feature):
    def columns(self, scene):
        return np.negative(scene.offset, out=scene.offset)


@pytest.mark.parametrize(
    ("name", "message"),
    [("WithoutWidth", "WithoutWidth.columns must"), ("ForTablesOnly", r"\(2, 3, 5\)"), ("Overwriting", "read-only")],
)
def test_a_feature_that_would_fail_later_is_refused_at_once(seen, name, message):
    with pytest.raises(ValueError, match=message):
        seen(features=[f"{__name__}:{name}"])
