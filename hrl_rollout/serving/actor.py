"""Acting with the latest published weights, on the server or inside a client."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from hrl_rollout.config.models import Config
from hrl_rollout.config.policies import build_policies
from hrl_rollout.core.environment import Environment
from hrl_rollout.core.episode import Stream, episode_seed
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_AGENT, DEFAULT_POLICY, State
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.serving.layout import part_ends
from hrl_rollout.serving.outside import DrivenEpisode
from hrl_rollout.training.assembly import build_curriculum, build_worker


class Snapshot(NamedTuple):
    """All that acting depends on, copied so that the learner can move on."""

    version: int
    training: bool
    """Whether new episodes are wanted."""
    policies: dict[str, State]
    curriculum: State | None = None


class Actor:
    """Starts episodes from `snapshot`, which any thread may replace. An episode keeps the one that it began with."""

    def __init__(self, config: Config, task: Task, snapshot: Snapshot, client: int = 0) -> None:
        self.config = config
        self.task = task
        self.snapshot = snapshot
        self.part_ends = cache(lambda: part_ends(config, task))  # makes a simulator, so only when asked
        self._seed: Sequence[int] = [config.seed, Stream.TRAIN, client, snapshot.version]
        self._numbers = count(client)  # so that clients do not all probe at once
        self._built: tuple[Snapshot, dict[str, Policy]] | None = None

    def agent(self) -> Agent:
        """For an episode without exploration, of which nothing is kept."""
        return Agent(self._policies(self.snapshot)[DEFAULT_POLICY])

    def drive(self, observation: Any) -> DrivenEpisode:
        """A training episode, from its first observation."""
        snapshot, number = self.snapshot, next(self._numbers)

        def make_worker(env: Environment) -> RolloutWorker:
            worker = build_worker(self.config, env, self._policies(snapshot), [episode_seed(self._seed, number)], False)
            if worker.curriculum and snapshot.curriculum:
                worker.curriculum.set_state(snapshot.curriculum)
            return worker

        probe = self.config.curriculum.probes(build_curriculum(self.config), number)
        return DrivenEpisode(make_worker, self.task, observation, probe)

    def _policies(self, snapshot: Snapshot) -> dict[str, Policy]:
        if self._built is None or self._built[0] is not snapshot:
            policies = build_policies(self.config, {DEFAULT_AGENT: self.task})
            for name, policy in policies.items():
                policy.set_state(snapshot.policies[name])
            self._built = snapshot, policies
        return self._built[1]
