"""Places that the agent has been, and the moves between them. Built from experience alone."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra
from scipy.spatial import KDTree

from hrl_rollout.core.types import Array, State

# Successes that an edge starts with, so that one failure condemns only a way that nobody has gone.
_TRUST_IF_CROSSED, _TRUST_IF_ASSUMED = 2, 0.02
_JUMP_MOVES, _JUMP_SPACINGS = 10, 3  # a move that is longer than so many of both was not the agent's own doing
_DEAR = 1.2  # times the usual price of a step
_ASTRAY = 1000  # spacings that it costs to be thrown where the route does not lead


class LandmarkGraph:
    """Nodes lie at least `spacing` apart, and every point visited is within `spacing` of one.

    An edge leads one way. The way back is assumed, until the child fails at it. A jump, as by a teleporter, has none.
    """

    nodes: Array
    visits: Array
    paid: dict[str, Array]
    """By kind of cost and by node, the sum over its visits of what a step there cost."""
    _prices: dict[str, float]  # of one unit, for the kinds whose price is not 1
    jumps: Counter[tuple[int, int]]
    _edges: dict[tuple[int, int], list[int]]  # to [tries, failures, crossings]
    _lengths: Array | None

    def __init__(self, size: int, spacing: float, max_nodes: int, failure_cost: float) -> None:
        self.spacing = spacing
        self.max_nodes = max_nodes
        self._failure_cost = failure_cost
        self.nodes, self.visits, self.paid, self._prices = np.zeros((0, size)), np.zeros(0, int), {}, {}
        self._edges, self.jumps = {}, Counter()
        self._tree = KDTree(self.nodes)
        self.measure(None)

    def nearest(self, points: Array, count: int = 1) -> tuple[Array, Array]:
        """(distances, nodes), with a further axis if `count` is above 1. Distances to missing nodes are infinite."""
        distances, nodes = self._tree.query(points, count)
        return distances, nodes

    def add_moves(self, before: Array, after: Array) -> None:
        """Cover the points with nodes, and join two nodes wherever a move led from one to the other."""
        self.cover(np.concatenate([after, before]))
        lengths = np.linalg.norm(after - before, axis=1)
        jumped = (lengths * len(lengths) > _JUMP_MOVES * lengths.sum()) & (lengths > _JUMP_SPACINGS * self.spacing)
        sources, targets = self.nearest(before)[1], self.nearest(after)[1]
        self.jumps.update(zip(sources[jumped].tolist(), targets[jumped].tolist(), strict=True))
        self.connect(np.where(jumped, targets, sources), targets)

    def cover(self, points: Array) -> list[int]:
        """Returns which of the points became nodes."""
        left, added = np.flatnonzero(self.nearest(points)[0] > self.spacing), list[int]()
        while len(left) and len(self.nodes) + len(added) < self.max_nodes:
            added.append(left[0])
            left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) > self.spacing]
        if added:
            self.nodes = np.concatenate([self.nodes, points[added]])
            self.visits = np.pad(self.visits, (0, len(added)))
            self.paid = {kind: np.pad(paid, (0, len(added))) for kind, paid in self.paid.items()}
            self._tree = KDTree(self.nodes)
        return added

    def connect(self, sources: Array, targets: Array) -> None:
        """Count moves between these nodes."""
        self.visits = self.visits + np.bincount(targets, minlength=len(self.nodes))
        for source, target in np.column_stack([sources, targets])[sources != targets].tolist():
            self._edges.setdefault((source, target), [0, 0, 0])[2] += 1
            self._edges.setdefault((target, source), [0, 0, 0])
        self.measure(None)

    def add_costs(self, points: Array, kind: str, costs: Array) -> None:
        """What the steps that ended at these points cost."""
        added = np.bincount(self.nearest(points)[1], costs.clip(min=0), len(self.nodes))
        self.paid = self.paid | {kind: self.paid.get(kind, 0) + added}
        self._forget_routes()

    def reprice(self, prices: Mapping[str, float]) -> None:
        """What one unit of each kind costs from now on, where any step costs 1 anyway."""
        self._prices = dict(prices)
        self._forget_routes()

    @property
    def tolls(self) -> Array:
        """By node, what a step there costs on average, at today's prices."""
        total = sum(self._prices.get(kind, 1) * paid for kind, paid in sorted(self.paid.items()))
        return np.asarray(total / np.maximum(self.visits, 1))

    def is_dear(self, source: int, target: int) -> bool:
        """Whether the cheapest way leads through a place that costs clearly more than most."""
        if not (self.paid and (tolls := self.tolls).any()):
            return False
        hops, route = self.next_hops(target), [source]
        while hops[route[-1]] >= 0:
            route.append(hops[route[-1]])
        return bool(1 + tolls[route].max() > _DEAR * (1 + np.median(tolls)))

    def add_tries(self, edges: Array, failed: Array) -> None:
        """Count attempts that set out along these (source, target) edges."""
        for (source, target), failure in zip(edges.tolist(), failed.tolist(), strict=True):
            if record := self._edges.get((source, target)):
                record[0] += 1
                record[1] += failure
        self._forget_routes()

    def measure(self, lengths: Array | None) -> None:
        """Give each of `edges` a length, until there are new ones. With None they are straight lines."""
        self._lengths = lengths
        self._forget_routes()

    @cached_property
    def edges(self) -> Array:
        """(edges, 5): source, target, tries, failures and crossings."""
        return np.array([(*edge, *record) for edge, record in self._edges.items()], int).reshape(-1, 5)

    @property
    def costs(self) -> csr_array:
        """Of each edge and jump, by source and target."""
        return self._weighed[0]

    def next_hops(self, target: int) -> Array:
        """For each node, the next one on the cheapest way to `target`; negative where there is none."""
        if target not in self._routes:
            self._routes[target] = dijkstra(self.costs.T, indices=target, return_predecessors=True)[1]
        return self._routes[target]

    def joins(self, source: int, target: int) -> bool:
        """Whether there is a way that neither counts on luck, nor takes an assumed edge that has failed."""
        if target not in self._joined:
            self._joined[target] = breadth_first_order(self._weighed[1].T, target, return_predecessors=False)
        return source in self._joined[target]

    def get_state(self) -> State:
        jumps = np.array([(*jump, count) for jump, count in self.jumps.items()], int).reshape(-1, 3)
        return {
            "nodes": self.nodes,
            "visits": self.visits,
            "paid": self.paid,
            "prices": self._prices,
            "edges": self.edges,
            "jumps": jumps,
            "lengths": self._lengths,
        }

    def set_state(self, state: State) -> None:
        self.nodes, self.visits, self.paid, self._prices = (state[key] for key in ("nodes", "visits", "paid", "prices"))
        self._edges = {(source, target): record for source, target, *record in state["edges"].tolist()}
        self.jumps = Counter({(source, target): count for source, target, count in state["jumps"].tolist()})
        self._tree = KDTree(self.nodes)
        self.measure(state["lengths"])

    @cached_property
    def _weighed(self) -> tuple[csr_array, csr_array]:
        """The costs of all edges and jumps, and of those alone that can be relied on."""
        sources, targets, tries, failures, crossings = self.edges.T
        straight = np.linalg.norm(self.nodes[sources] - self.nodes[targets], axis=1)
        odds = failures / (tries - failures + np.where(crossings, _TRUST_IF_CROSSED, _TRUST_IF_ASSUMED))
        costs = (straight if self._lengths is None else self._lengths) * (1 + self._failure_cost * odds)
        costs *= 1 + self.tolls[targets]
        starts, ends, counts = self.get_state()["jumps"].T
        thrown, walked = (np.bincount(*each, len(self.nodes)) for each in ((starts, counts), (sources, crossings)))
        astray = np.append((thrown / np.maximum(thrown + walked, 1))[sources], self._elsewhere(starts, ends, counts))
        costs = np.append(costs, np.full(len(counts), self.spacing)) + _ASTRAY * self.spacing * astray
        sure = np.append(crossings + (failures == 0), counts).astype(bool) & (astray < 0.1)
        pairs, shape = np.array([np.append(sources, starts), np.append(targets, ends)]), (len(self.nodes),) * 2
        return csr_array((costs, pairs), shape=shape), csr_array((costs[sure], pairs[:, sure]), shape=shape)

    def _elsewhere(self, starts: Array, ends: Array, counts: Array) -> Array:
        """For each jump, the share of those from about the same place that ended somewhere else."""
        from_there, to_there = (
            tree.sparse_distance_matrix(tree, _JUMP_SPACINGS * self.spacing, output_type="ndarray")[["i", "j"]]
            for tree in (KDTree(self.nodes[starts]), KDTree(self.nodes[ends]))
        )
        every, alike = (
            np.bincount(pairs["i"], counts[pairs["j"]], len(counts))
            for pairs in (from_there, np.intersect1d(from_there, to_there))
        )
        return np.asarray(1 - alike / every)

    def _forget_routes(self) -> None:
        for name in ("edges", "_weighed"):
            vars(self).pop(name, None)
        self._routes: dict[int, Array] = {}
        self._joined: dict[int, Array] = {}
