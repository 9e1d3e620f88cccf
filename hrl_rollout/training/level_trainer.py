"""One policy with its learner and replay."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np

from hrl_rollout.config.dataset_settings import DatasetSettings
from hrl_rollout.config.idle_settings import warn_of_idle_settings
from hrl_rollout.config.models import LevelSettings
from hrl_rollout.core.batch import Batch
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.environment import Reward
from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.core.goal_encoder import learning_encoder
from hrl_rollout.core.learner import Averaging, Learner, LearnerContext, Stats
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.runtime.memory import memory_limit
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.datasets.dataset import Dataset
from hrl_rollout.datasets.mixing import MixedView
from hrl_rollout.datasets.rows import LevelRows
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.replay.replay import Replay
from hrl_rollout.replay.scoring import Rules
from hrl_rollout.training.clock import Clock
from hrl_rollout.training.policy_copy import PolicyCopy
from hrl_rollout.training.rules import level_rules


class LevelTrainer:
    """Takes in a policy's episodes, and makes the updates that they pay for."""

    def __init__(
        self,
        name: str,
        h_level: int,
        level: LevelSettings,
        policy: Policy,
        reward: Reward | None,
        batch_scale: int = 1,
        budgeted: bool = False,
    ) -> None:
        self.name = name
        self.h_level = h_level
        self.policy = policy
        self.settings = None if level.frozen else level.learner
        self.learner: Learner | None = None
        self.copy: PolicyCopy | None = None
        self.replay: Replay | None = None
        self.owed = 0.0
        self.rows_trained = self.updates = 0
        self._kind = level.trained_by or Learner
        self.samples_for_itself = self._kind.sample_replay is not Learner.sample_replay
        if policy.task.layout.privileged and not policy.child_policy:
            _check_estimator(name, policy, self._kind)
        if self.settings:
            self.rules = level_rules(policy, h_level, self.settings, level.replay, reward, budgeted)
            if self._kind.uses_replay:
                _check_replay(name, level, policy, self.rules, self._kind.replay_columns)
                self.settings = self.settings.scaled(batch_scale)
                pictures = policy.task.layout.pictures if policy.task.layout.depth else None
                self.replay = Replay(level.replay, self.rules, self._kind.replay_columns, pictures)
        if not level.frozen:  # freezing a level should not mean having to strip it of its settings
            where = f"levels.{h_level}" if h_level or name == DEFAULT_POLICY else f"multiagent.policies.{name}"
            warn_of_idle_settings(where, level, policy, self.rules if self.replay else None)

    def mix_in(self, dataset: Dataset, settings: DatasetSettings) -> None:
        """Learn from a dataset's rows too."""
        if self.replay:
            self.replay.view = MixedView(self.replay, LevelRows(dataset, self.policy, self.h_level), settings)

    def start_learner(
        self, communicator: Communicator, averaging: Averaging, seed: list[int], on_copy: bool = False
    ) -> None:
        """Separate from construction, because it may load TensorFlow, and not every rank learns."""
        if settings := self.settings:
            if settings.batch_size < communicator.size:
                raise UserError(f"{self.name}: batch_size is shared by {communicator.size} ranks. Make it larger.")
            context = LearnerContext(self.rules.gamma, self.rules.value_range, communicator, averaging)

            def make(policy: Policy) -> Learner:
                return self._kind(policy, settings, context, np.random.default_rng(seed))

            self.copy = PolicyCopy(self.policy) if on_copy and self.replay else None
            self.learner = self.copy.set_up(make) if self.copy else make(self.policy)

    def ignoring_costs(self) -> str | None:
        """The name of the policy or learner here that would act the same at any price."""
        kinds: list[type[Policy | Learner]] = [type(self.policy), self._kind]
        return next((kind.__name__ for kind in kinds if not kind.honours_costs), None)

    def reprice(self, prices: dict[str, float]) -> None:
        """Today's prices of the budgeted costs, which hold for old rows too."""
        if self.settings:
            self.rules.prices = prices
        if not self.policy.frozen:
            self.policy.reprice(prices)

    def obstacle_to_overlap(self) -> str | None:
        return PolicyCopy.obstacle(self.policy, self._kind) if self.replay else None

    @property
    def reads_episodes(self) -> bool:
        """Whether anything but replay learns from them."""
        return type(self.policy).observe is not Policy.observe or self._kind.observe is not Learner.observe

    def observe(self, batches: Sequence[Batch], env_steps: int, rng: np.random.Generator) -> list[Stats]:
        """`batches` are this policy's new episodes, then those of the levels below."""
        if batches[0].rows and not self.policy.frozen:
            self.policy.observe(batches)
            if self.replay:
                self.replay.add(*batches[:2])
        if self.settings and self.replay and self.replay.ready:
            self.owed += env_steps * self.settings.updates_per_step
        if not (self.learner and batches[0].rows and (stats := self.learner.observe(self._charged(batches[0]), rng))):
            return []
        self.rows_trained += batches[0].rows
        self.updates += 1
        return [self._finite(stats)]

    def learn_goal_space(self, rng: np.random.Generator) -> list[Stats]:
        """Every rank does this alike, between rounds, so that all collect and store under one encoder."""
        encoder = learning_encoder(self.policy.goal_space)
        if not (encoder and self.replay and len(self.replay.buffer)):
            return []
        return [self._finite(encoder.learn(self.replay.view, rng))]

    def learn(self, rng: np.random.Generator, clock: Clock, least: float = np.inf) -> list[Stats]:
        """Make the updates owed, in whole calls so that nothing is compiled twice, unless `least` is fewer."""
        with self.copy.training() if self.copy else nullcontext():
            return self._learn(rng, clock, least)

    def _learn(self, rng: np.random.Generator, clock: Clock, least: float) -> list[Stats]:
        stats: list[Stats] = []
        learner, replay = self.learner, self.replay
        while learner and replay and self.owed >= min(whole := learner.settings.updates_per_call, least):
            updates = min(whole, int(self.owed))
            ranks = learner.context.communicator.size
            share = learner.settings.batch_size // ranks
            with clock.part("sampling"):
                sample = partial(learner.sample_replay, replay.view) if self.samples_for_itself else replay.sample
                transitions = sample(updates, share, rng)
            stats.append(self._finite(learner.update(transitions, rng)))
            self.owed -= updates
            self.updates += updates
            self.rows_trained += updates * share * ranks
        return stats

    def get_state(self) -> State:
        learner = self.learner.get_state() if self.learner else None
        counts = {"owed": self.owed, "trained": self.rows_trained, "updates": self.updates}
        return {"policy": self.policy.get_state(), "learner": learner} | counts

    def set_state(self, state: State) -> None:
        self.policy.set_state(state["policy"])
        if self.learner:
            self.learner.set_state(state["learner"])
        self.owed, self.rows_trained, self.updates = state["owed"], state["trained"], state["updates"]

    def _charged(self, batch: Batch) -> Batch:
        """For a learner that takes its rewards from new episodes."""
        if not (charges := [price * batch[name] for name, price in self.rules.prices.items() if name in batch]):
            return batch
        return Batch({**batch, "rewards": batch["rewards"] - sum(charges)}, batch.count, batch.summaries)

    def _finite(self, stats: Stats) -> Stats:
        if bad := [name for name, value in stats.items() if not np.isfinite(value).all()]:
            raise RunError(
                f"NaN or infinity in {', '.join(bad)} of level {self.h_level} ({self.name}), after training on "
                f"{self.rows_trained:,} rows. Check the environment's rewards, or lower the learning rate."
            )
        return stats


def _check_estimator(name: str, policy: Policy, learner: type[Learner]) -> None:
    if not (isinstance(policy, NetworkPolicy) and (policy.frozen or learner.trains_estimator)):
        raise UserError(
            f"{name}: the lowest level learns to estimate env.privileged, so it needs a network and a learner by "
            "gradients, such as actor-critic with ddpg."
        )


def _check_replay(name: str, level: LevelSettings, policy: Policy, rules: Rules, columns: tuple[str, ...]) -> None:
    replay = level.replay
    if not rules.space.size and any(replay.relabel.model_dump(exclude={"real"}).values()):
        raise UserError(
            "Hindsight needs goals, and this environment has none: its observations must be a Dict of "
            "observation, achieved_goal and desired_goal. Pick a goal environment, or learn without hindsight "
            "by setting the level's replay.relabel={real: 1}."
        )
    if (replay.subgoal_penalty or 0) > -rules.value_range[0]:
        raise UserError(
            f"{name}: a subgoal_penalty above the value bound of {rules.value_bound:g} would be clipped away."
        )
    if max(replay.moved_dims or (), default=-1) >= rules.space.size:
        raise UserError(f"{name}: replay.moved_dims count from 0, and the goal has {rules.space.size} dimensions.")
    if replay.subgoal_penalty and not rules.subgoal_space:
        raise UserError(f"{name}: it learns no subgoals to test. Remove its replay.subgoal_penalty.")
    task, pixels = policy.task, policy.task.observation_size - policy.task.vector_size
    row_bytes = pixels + 4 * (2 * (task.state_size - pixels) + policy.action_space.size) + 5 * rules.space.size + 41
    row_bytes += 4 * task.state_size * (rules.child_horizon or 0) * ("child/obs" in columns)
    row_bytes += 4 * task.state_size * len(rules.learned_spaces)
    needed, memory = replay.capacity * row_bytes, memory_limit()
    if needed > memory:
        raise UserError(
            f"{name}: a replay of {replay.capacity:,} rows needs {needed / 1e9:,.1f} GB, and this run may use "
            f"{memory / 1e9:.1f}. Lower replay.capacity to under {memory // row_bytes:,}."
        )
