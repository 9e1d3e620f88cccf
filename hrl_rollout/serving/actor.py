"""Acting with the latest published weights, on the server or inside a client."""

from functools import cache
from itertools import count
from typing import Any, NamedTuple

from hrl_rollout.config.models import Config
from hrl_rollout.config.policies import build_policies
from hrl_rollout.core.batch import Batch, Experience
from hrl_rollout.core.environment import Ending
from hrl_rollout.core.episode import Stream, episode_seed
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.task import SUCCESS_KEYS, Task, reported_success
from hrl_rollout.core.types import DEFAULT_AGENT, DEFAULT_POLICY, Array, State
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.rollout.agent import Agent
from hrl_rollout.rollout.outside import OutsideEnv
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.serving.layout import part_ends
from hrl_rollout.training.assembly import build_worker


class Snapshot(NamedTuple):
    """All that acting depends on, copied so that the learner can move on."""

    version: int
    training: bool
    """Whether new episodes are wanted."""
    policies: dict[str, State]
    curriculum: State | None = None


class TrainingEpisode:
    """A worker's episode in the caller's simulator."""

    def __init__(self, worker: RolloutWorker, env: OutsideEnv, probe: bool) -> None:
        self.env = env
        self._worker = worker
        self._probe = probe
        self._steps = 0
        self._taken: dict[int, Array] = {}  # by step, the actions that the caller chose itself
        env.drive(worker.play(1, probe))

    def take_instead(self, action: Array) -> None:
        """Record this in place of the worker's action."""
        if not self.env.over:
            self._taken[self._steps] = action
            self.env.take_instead(action)

    def tell(self, outcome: Outcome) -> None:
        """What came of the last action. It is ignored once the worker's own episode is over."""
        if self.env.over:
            return
        task = self.env.task
        if task.goal_space.size and reported_success(outcome.info) is None:  # there is no compute_reward to ask
            state, goal = task.split(outcome.observation)
            met = bool(task.goal_space.met(task.goal_space.project(state), goal))
            outcome = outcome._replace(info=outcome.info | {SUCCESS_KEYS[0]: met})
        self._steps += 1
        self.env.tell(outcome)

    def experience(self) -> Experience:
        """Once the episode is over. Imagined rows are left out."""
        levels = []
        for rollout in self._worker.drain():
            batch = rollout.policy_batches[DEFAULT_POLICY]
            levels.append(Batch(batch.take(batch["eps_id"] >= 0), summaries=rollout.summaries))
        for step, action in self._taken.items():
            levels[-1]["actions"][step] = action
        for parent in levels[:-1] if self._taken else ():
            # A child that did not choose its own actions has shown nothing about what it cannot reach.
            parent["child_ending"][parent["child_ending"] == Ending.EXHAUSTED] = Ending.INTERRUPTED
        return Experience(levels, self._probe)


class Actor:
    """Starts episodes from `snapshot`, which any thread may replace. An episode keeps the one that it began with."""

    def __init__(self, config: Config, task: Task, snapshot: Snapshot, client: int = 0) -> None:
        self.config = config
        self.task = task
        self.snapshot = snapshot
        self.part_ends = cache(lambda: part_ends(config, task))  # makes a simulator, so only when asked
        self._seed = [config.seed, Stream.TRAIN, client, snapshot.version]
        self._numbers = count(client)  # so that clients do not all probe at once
        self._built: tuple[Snapshot, dict[str, Policy]] | None = None

    def agent(self) -> Agent:
        """For an episode without exploration, of which nothing is kept."""
        return Agent(self._policies(self.snapshot)[DEFAULT_POLICY])

    def training_episode(self, first_observation: Any) -> TrainingEpisode:
        snapshot, number, env = self.snapshot, next(self._numbers), OutsideEnv(self.task, first_observation)
        worker = build_worker(self.config, env, self._policies(snapshot), [episode_seed(self._seed, number)], False)
        probe = self.config.curriculum.probes(worker.curriculum, number)
        if worker.curriculum and snapshot.curriculum:
            worker.curriculum.set_state(snapshot.curriculum)
        return TrainingEpisode(worker, env, probe)

    def _policies(self, snapshot: Snapshot) -> dict[str, Policy]:
        if self._built is None or self._built[0] is not snapshot:
            policies = build_policies(self.config, {DEFAULT_AGENT: self.task})
            for name, policy in policies.items():
                policy.set_state(snapshot.policies[name])
            self._built = snapshot, policies
        return self._built[1]
