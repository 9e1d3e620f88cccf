from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist
from toys import Straight, plane

from hrl_rollout import LandmarkPolicy, RolloutWorker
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
    for _ in range(20):
        walk(policy.graph, (-8, 0), (6, 0))
    walk(policy.graph, (6, 0), (8, 0))
    assert worker.generate_rollouts()[0]["new_obs"][:, 0].mean() > 4
