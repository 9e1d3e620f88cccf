from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist
from toys import Straight, plane

from hrl_rollout import Decision, GoalGroup, GoalSpace, LandmarkPolicy, RolloutWorker
from hrl_rollout.policies.graph import LandmarkGraph


def walk(graph, *corners):
    points = np.concatenate([np.linspace(a, b, 60) for a, b in pairwise(corners)])
    graph.add_moves(points[:-1], points[1:])


def route(graph, start, end):
    node, target = graph.nearest(np.array([start, end]))[1]
    nodes = [node]
    while (node := graph.next_hops(target)[node]) >= 0:
        nodes.append(node)
    return np.array(nodes)


@given(arrays(float, (30, 3), elements=st.floats(-3, 3)))
def test_landmarks_are_spaced_and_cover_what_was_visited(points):
    graph = LandmarkGraph(3, 1.0, 1000, 4)
    graph.add_moves(points[:10], points[10:20])
    graph.add_moves(points[10:20], points[20:])
    assert (pdist(graph.nodes) > 1 - 1e-9).all()
    assert graph.nearest(points)[0].max() <= 1 + 1e-9


def ring_with_teleporter(*exits):
    """Walking from (0, 0) to (2, 0) throws the agent to each of the exits in turn."""
    graph = LandmarkGraph(2, 0.5, 1000, 4)
    walk(graph, (0, 0), (4, 0), (4, 2), (0, 2), (0, 0))
    for end in exits:
        thrown = np.concatenate([np.linspace((0, 0), (2, 0), 60), [end]])
        graph.add_moves(thrown[:-1], thrown[1:])
    graph.set_state(graph.get_state())
    return graph


def joins(graph, start, end):
    return graph.joins(*graph.nearest(np.array([start, end]))[1])


def test_routes_go_round_a_teleporter_that_leads_elsewhere():
    for graph, height in ((ring_with_teleporter(), 0), (ring_with_teleporter((9, 9)), 2)):
        assert graph.nodes[route(graph, (0, 0), (4, 0)), 1].max() == height


def test_a_teleporter_with_one_exit_is_a_way_there_but_not_back():
    graph = ring_with_teleporter((9, 9))
    assert joins(graph, (0, 0), (9, 9))
    assert not joins(graph, (9, 9), (0, 0))
    assert np.linalg.norm(graph.nodes[route(graph, (0, 0), (9, 9))[-2]] - (2, 0)) <= 0.5


def test_a_teleporter_with_two_exits_is_the_last_resort():
    graph = ring_with_teleporter((9, 9), (-9, 9))
    assert not joins(graph, (0, 0), (9, 9))
    assert (graph.nodes[route(graph, (0, 0), (9, 9))[-1]] == (9, 9)).all()
    walk(graph, (0, 2), (0, 9), (9, 9))
    assert np.linalg.norm(np.diff(graph.nodes[route(graph, (0, 0), (9, 9))], axis=0), axis=1).max() < 2


def test_a_door_that_fails_one_way_is_still_taken_the_other():
    graph = LandmarkGraph(2, 0.5, 1000, 4)
    walk(graph, (0, 0), (4, 0), (4, 2), (0, 2), (0, 0))
    back = route(graph, (4, 0), (0, 0))
    assert graph.nodes[back, 1].max() == 0
    graph.add_tries(back[None, 2:4], np.ones(1, bool))
    assert graph.nodes[route(graph, (4, 0), (0, 0)), 1].max() == 2
    assert graph.nodes[route(graph, (0, 0), (4, 0)), 1].max() == 0


def test_an_edge_that_keeps_failing_is_avoided():
    graph = LandmarkGraph(2, 0.5, 1000, failure_cost=20)
    walk(graph, (0, 0), (4, 0), (4, 2), (0, 2), (0, 0))
    direct = route(graph, (0, 0), (4, 0))
    assert graph.nodes[direct, 1].max() < 1
    graph.add_tries(np.tile(direct[2:4], (10, 1)), np.ones(10, bool))
    assert graph.nodes[route(graph, (0, 0), (4, 0)), 1].max() == 2


def test_subgoals_follow_the_moves_made_and_not_the_straight_line():
    policy = LandmarkPolicy(Straight(horizon=3))
    worker = RolloutWorker(plane(60, start=[0, 0], goal=[0, 4], terminates=True), policy, exploit=True)
    walk(policy.graph, (0, 0), (6, 0), (6, 4), (0, 4))
    top, bottom = worker.generate_rollouts()
    assert bottom["new_obs"][:, 0].max() > 5
    assert top["success"][-1]


def test_training_heads_for_rarely_visited_landmarks_while_the_goal_is_unknown():
    policy = LandmarkPolicy(Straight(horizon=3))
    worker = RolloutWorker(plane(30, start=[0, 0], goal=[0, 99]), policy, rollout_batch_size=8)
    for _ in range(200):  # enough visits to outweigh being near
        walk(policy.graph, (-8, 0), (6, 0))
    walk(policy.graph, (6, 0), (8, 0))
    top = worker.generate_rollouts()[0]
    assert len(np.unique(top["eps_id"][top["new_obs"][:, 0] > 5])) >= 7


class Content(Straight):
    """Like a trained child, it moves in small steps, and not at all once its goal is met."""

    def act(self, situation):
        unmet = ~self.goal_space.met(situation.achieved, situation.goal)
        offset = situation.goal - situation.achieved
        return Decision(0.2 * unmet[:, None] * offset / np.linalg.norm(offset, axis=1, keepdims=True).clip(0.2))


def within(tolerance):
    return GoalSpace(dims=[2, 3], low=[-9, -9], high=[9, 9], groups=[GoalGroup(dims=[0, 1], tolerance=tolerance)])


def content_child(tolerance):
    return Content(horizon=30, goal_space=within(tolerance))


def on_a_path(nodes, start, goal, tolerance=0.5, exploit=True, **options):
    """A worker whose stored graph is one path through `nodes`. The plane's own tolerance, and the spacing, are 0.5."""
    policy = LandmarkPolicy(content_child(tolerance), **options)
    worker = RolloutWorker(plane(200, start=start, goal=goal, terminates=True), policy, exploit=exploit)
    hops = [hop for a, b in pairwise(range(len(nodes))) for hop in ((a, b), (b, a))]
    edges = np.array([(*hop, 0, 0, 1) for hop in hops], int).reshape(-1, 5)
    visits = np.array([10**6] * (len(nodes) - 1) + [0])  # exploring heads for the far end
    graph = {"nodes": np.array(nodes, float), "visits": visits, "paid": {}, "prices": {}, "edges": edges}
    policy.set_state(policy.get_state() | graph)
    return worker


LINE = [(0.6 * x, 0) for x in range(12)]
# The third landmark is further than the look-ahead along the route, but within a tolerance of the start.
ZIGZAG = [(0, 0), (0.3, 0.7), (0.6, 0), *LINE[2:]]
# The child meets the fourth landmark where the first is the nearest, whose route leads back to the third.
DETOUR = [(1.1, 0), (0.5, 0.9), (-0.6, 0), (1.7, 0), *LINE[4:]]
TRAPS = {
    "a route that doubles back": (ZIGZAG, [0.25, 0], {}),
    "two landmarks that lead to each other": (DETOUR, [1.1, 0], {}),
    "a look-ahead within the tolerance": (LINE, [0.25, 0], {"lookahead": 0.5}),
    "a child that is easily pleased": (LINE, [0, 0], {"tolerance": 2}),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_the_child_is_led_on_to_the_goal_by_subgoals_that_it_does_not_meet_yet(trap):
    nodes, start, settings = TRAPS[trap]
    worker = on_a_path(nodes, start, nodes[-1], **settings)
    top = worker.generate_rollouts()[0]
    assert top["success"][-1]
    assert not worker.policy.child_policy.goal_space.met(top["obs"][:, 2:], top["actions"]).any()


@pytest.mark.parametrize("trap", TRAPS)
def test_exploring_gets_past_the_same_traps(trap):
    nodes, start, settings = TRAPS[trap]
    top = on_a_path(nodes, start, [0, 99], exploit=False, **settings).generate_rollouts()[0]
    assert top["new_obs"][:, 0].max() > 5


def test_roaming_moves_a_child_that_meets_every_point_within_reach():
    top = on_a_path([(0, 0)], [0, 0], [0, 99], tolerance=3, exploit=False).generate_rollouts()[0]
    assert np.linalg.norm(top["new_obs"][:, :2], axis=1).max() > 1


def test_training_explores_while_no_route_leads_to_a_visited_goal():
    worker = on_a_path(LINE, [0, 0], [-6, 0], exploit=False)
    for _ in range(100):
        walk(worker.policy.graph, (-6, 0), (-6, 0.1))
    assert worker.generate_rollouts()[0]["new_obs"][:, 0].max() > 5


def test_roaming_goes_on_for_as_long_as_it_finds_new_ground():
    top = on_a_path([(0, 0)], [0, 0], [0, 99], exploit=False).generate_rollouts()[0]
    assert np.abs(top["new_obs"]).max() > 2.5  # around the only landmark it reaches 1.5


@pytest.mark.parametrize(("start", "goal"), [(8, [0, 99]), (0, [8, 1])], ids=["the child", "the goal"])
def test_among_equally_rare_landmarks_exploring_favours_those_near(start, goal):
    policy = LandmarkPolicy(content_child(0.5), horizon=1)
    worker = RolloutWorker(plane(start=[start, 0], goal=goal), policy)
    nodes, visits = np.array([[-8.0, 0], [0, 0], [8, 0]]), np.array([0, 10**6, 0])
    policy.set_state(policy.get_state() | {"nodes": nodes, "visits": visits})
    assert (worker.generate_rollouts(20)[0]["actions"][:, 0] > 0).mean() > 0.85


def test_a_goal_that_looks_met_is_pursued_until_the_task_agrees():
    policy = LandmarkPolicy(content_child(2), goal_space=within(2))
    worker = RolloutWorker(plane(start=[0, 0], goal=[1.5, 0], terminates=True), policy, exploit=True)
    assert worker.generate_rollouts()[0]["success"][-1]


def test_a_goal_that_counts_at_the_last_step_is_held():
    worker = RolloutWorker(plane(start=[0, 0], goal=[1, 0]), LandmarkPolicy(content_child(0.5)), exploit=True)
    top = worker.generate_rollouts()[0]
    assert (top["actions"] == [1, 0]).all()
    assert top["success"].all()


class Snagged(Straight):
    """Cannot leave a spot that lies on the route, except sideways."""

    def act(self, situation):
        move = super().act(situation).actions
        caught = (abs(situation.achieved - [3, 0]).max(1) < 0.6) & (abs(move[:, 1]) < 0.3)
        return Decision(move * ~caught[:, None])


def test_a_child_that_is_stuck_on_the_route_is_led_around():
    policy = LandmarkPolicy(Snagged(horizon=3, stride=0.5))
    worker = RolloutWorker(plane(80, start=[0, 0], goal=[7, 0], terminates=True), policy, exploit=True)
    walk(policy.graph, (0, 0), (7, 0))
    top, bottom = worker.generate_rollouts()
    assert (bottom["obs"] == bottom["new_obs"]).all(1).any()
    assert top["success"][-1]
