"""Places that the agent has been, and the moves between them. Built from experience alone."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from hrl_rollout.core.types import Array, State

_PRIOR_TRIES = 2  # so that one failure does not condemn an edge
_JUMP_MOVES, _JUMP_SPACINGS = 10, 3  # a move that is longer than so many of both was not the agent's own doing
_TRAP_COST = 1000  # spacings


class LandmarkGraph:
    """Nodes lie at least `spacing` apart, and every point visited is within `spacing` of one."""

    nodes: Array
    visits: Array
    traps: Array
    """Whether the agent was ever thrown far from each node, as by a teleporter. Routes keep off those if they can."""
    _edges: dict[tuple[int, int], list[int]]  # to [tries, failures]
    _costs: csr_array | None

    def __init__(self, size: int, spacing: float, max_nodes: int, failure_cost: float) -> None:
        self.spacing = spacing
        self._max_nodes = max_nodes
        self._failure_cost = failure_cost
        self.set_state({"nodes": np.zeros((0, size)), "visits": np.zeros(0, int), "edges": np.zeros((0, 4), int)})

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """(distances, nodes). Distances are infinite while the graph is empty."""
        distances, nodes = self._tree.query(points)
        return distances, nodes

    def add_moves(self, before: Array, after: Array) -> None:
        """Cover the points with nodes, and join two nodes wherever a move led from one to the other."""
        points = np.concatenate([after, before])
        uncovered = points[self.nearest(points)[0] > self.spacing]
        added: list[Array] = []
        while len(uncovered) and len(self.nodes) + len(added) < self._max_nodes:
            added.append(uncovered[0])
            uncovered = uncovered[np.linalg.norm(uncovered - uncovered[0], axis=1) > self.spacing]
        if added:
            self.nodes = np.concatenate([self.nodes, added])
            self.visits = np.pad(self.visits, (0, len(added)))
            self.traps = np.pad(self.traps, (0, len(added)))
            self._tree = KDTree(self.nodes)

        sources, targets = self.nearest(before)[1], self.nearest(after)[1]
        self.visits = self.visits + np.bincount(targets, minlength=len(self.nodes))
        lengths = np.linalg.norm(after - before, axis=1)
        jumped = (lengths * len(lengths) > _JUMP_MOVES * lengths.sum()) & (lengths > _JUMP_SPACINGS * self.spacing)
        self.traps = self.traps | np.isin(np.arange(len(self.nodes)), sources[jumped])
        crossed = (sources != targets) & ~jumped
        for edge in zip(sources[crossed].tolist(), targets[crossed].tolist(), strict=True):
            self._edges.setdefault(_undirected(*edge), [0, 0])
        self._forget_routes()

    def add_tries(self, edges: Array, failed: Array) -> None:
        """Count attempts that set out along these (source, target) edges."""
        for edge, failure in zip(edges.tolist(), failed.tolist(), strict=True):
            if record := self._edges.get(_undirected(*edge)):
                record[0] += 1
                record[1] += failure
        self._forget_routes()

    @property
    def costs(self) -> csr_array:
        """Of each edge, by its two nodes."""
        if self._costs is None:
            sources, targets, tries, failures = self.edges.T
            lengths = np.linalg.norm(self.nodes[sources] - self.nodes[targets], axis=1)
            costs = lengths * (1 + self._failure_cost * failures / (tries + _PRIOR_TRIES))
            costs += _TRAP_COST * self.spacing * (self.traps[sources] | self.traps[targets])
            self._costs = csr_array((costs, (sources, targets)), shape=(len(self.nodes),) * 2)
        return self._costs

    def next_hops(self, target: int) -> Array:
        """For each node, the next one on the cheapest way to `target`; negative where there is none."""
        if target not in self._routes:
            self._routes[target] = dijkstra(self.costs, directed=False, indices=target, return_predecessors=True)[1]
        return self._routes[target]

    def joins(self, source: int, target: int) -> bool:
        return bool(source == target or self.next_hops(int(target))[source] >= 0)

    @property
    def edges(self) -> Array:
        """(edges, 4): source, target, tries and failures."""
        return np.array([(*edge, *record) for edge, record in self._edges.items()], int).reshape(-1, 4)

    def get_state(self) -> State:
        return {"nodes": self.nodes, "visits": self.visits, "traps": self.traps, "edges": self.edges}

    def set_state(self, state: State) -> None:
        self.nodes, self.visits = state["nodes"], state["visits"]
        self.traps = state.get("traps", np.zeros(len(self.nodes), bool))  # version 0.1.0 knew of none
        self._edges = {(source, target): record for source, target, *record in state["edges"].tolist()}
        self._tree = KDTree(self.nodes)
        self._forget_routes()

    def _forget_routes(self) -> None:
        self._costs = None
        self._routes: dict[int, Array] = {}


def _undirected(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)
