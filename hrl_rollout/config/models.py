"""Every setting of a run, described where it is declared."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hrl_rollout.config.dataset_settings import DatasetSettings
from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.config.goal_settings import GoalSettings
from hrl_rollout.core.errors import warn
from hrl_rollout.core.init_from import InitFrom
from hrl_rollout.core.learner import Learner, LearnerSettings
from hrl_rollout.core.policy import Exploration, Policy
from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.core.settings import Count, Index, NonNegative, Settings, Share
from hrl_rollout.core.types import DEFAULT_POLICY
from hrl_rollout.curricula.choosing import GoalCurriculum
from hrl_rollout.curricula.curriculum import Curriculum, Units
from hrl_rollout.curricula.samplers import CURRICULA, as_curriculum
from hrl_rollout.learners.registry import find_learner
from hrl_rollout.policies.registry import POLICIES
from hrl_rollout.policies.skills import SkillsPolicy
from hrl_rollout.replay.settings import ReplaySettings
from hrl_rollout.rollout.policy_map import NO_MULTI_AGENT_HIERARCHY

MAX_LEVELS = 16
MAX_WORKERS = 256
MAX_EPISODES = 10**7
_NEVER_REACHED = 10**9
_MAX_COUNT = 2**63 - 1  # for counts that cost nothing until they are reached


class LevelSettings(Settings):
    policy: str = "actor-critic"
    """A built-in policy's name, or your own `module:Class`."""
    horizon: Count | None = Field(default=None, le=_MAX_COUNT)
    """The most steps in one attempt. Lower levels need one; the top's default is the episode's end."""
    options: dict[str, Any] = {}
    """Settings of that policy."""
    goal: GoalSettings = GoalSettings()
    """This level's goal space. The top's is the task's, and the default of those below."""
    ends_on_arrival: bool = True
    """Whether a lower level's attempt ends as soon as it meets its subgoal."""
    noise_eps: NonNegative = 0.2
    """Standard deviation of exploration noise, for actions scaled to [−1, 1]."""
    random_eps: Share = 0.3
    """The chance of a uniform action when exploring."""
    exploration: str | None = None
    """A `module:Class` that subclasses `Exploration`, in place of that noise."""
    learner: LearnerSettings | None = None
    """How the level learns. Network policies get their usual learner by default."""
    replay: ReplaySettings = ReplaySettings()
    """What the learner learns from."""
    init_from: InitFrom | None = None
    """Start from the best policy of another run's level."""
    frozen: bool = False
    """Neither learn nor explore."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        """Write out every default, so that a saved config means the same in later versions."""
        if not isinstance(data, dict) or not isinstance(policy := data.get("policy", "actor-critic"), str):
            return data
        kind = find_class(policy, Policy, POLICIES)
        declared, usual = kind.Options, kind.usual_learner
        learner, options = data.get("learner", {} if usual else None), data.get("options", {})
        if isinstance(learner, str):
            learner = {"name": learner}
        if isinstance(learner, dict):
            learner = {"name": usual or LearnerSettings().name} | learner
            needed = find_learner(str(learner["name"])).policy_options
            if isinstance(options, dict):
                options = options | {key: needed[key] for key in needed if key in declared.model_fields}
        return data | {"learner": learner, "options": declared.parse(options, "options").model_dump(mode="json")}

    @field_validator("exploration")
    @classmethod
    def _exploration_exists(cls, name: str | None) -> str | None:
        if name is not None:
            find_class(name, Exploration)
        return name

    @field_validator("learner")
    @classmethod
    def _options_typed(cls, learner: LearnerSettings | None) -> LearnerSettings | None:
        return learner and learner.typed(find_learner(learner.name).Options)[0]

    @property
    def reused(self) -> list[InitFrom]:
        """The saved policies that it starts from: its own, or else those among its skills."""
        if self.init_from:
            return [self.init_from]
        kind = find_class(self.policy, Policy, POLICIES)
        skills = kind.Options.parse(self.options).skills if issubclass(kind, SkillsPolicy) else ()
        return [skill.child for skill in skills if skill.child]

    @property
    def trained_by(self) -> type[Learner] | None:
        """The learner's class, if the level learns."""
        return find_learner(self.learner.name) if self.learner and not self.frozen else None


class CurriculumSettings(Settings):
    name: str | None = None
    """To choose goals: `mega`, `omega`, `skew-fit`, `intermediate`, `vds` or `hgg`. To mask them, instead of
    `curriculum_sampling`: `relay`, `stochastic3` or `learning-progress`. Or your own `module:Class`."""
    options: dict[str, Any] = {}
    """Settings of that curriculum."""
    units: Units = "dimensions"
    """What is masked as one: each goal dimension, or each group of the goal space."""
    probe_every: Count = Field(default=10, ge=2)
    """Under masks, every nth round of training episodes runs unmasked and without noise, to measure each unit."""
    rates_from: Literal["probes", "training"] = "probes"
    """With `training` there are no probes: each unit is measured in the training episodes in which it counts."""

    def probes(self, curriculum: Curriculum | None, number: int) -> bool:
        """Whether the nth round is a probe."""
        wanted = curriculum is not None and curriculum.draws_masks and self.rates_from == "probes"
        return wanted and number % self.probe_every == 0

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(name := data.get("name"), str):
            return data
        options = find_class(name, Curriculum, CURRICULA).Options.parse(data.get("options", {}), "options")
        return data | {"options": options.model_dump(mode="json")}

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.options and not self.name:
            raise ValueError("options need a curriculum.name to belong to.")
        return self


class EvaluationSettings(Settings):
    episodes: Index = Field(default=20, le=MAX_EPISODES)
    """Test episodes, without exploration or mask; at most ten million. Before `stop_at_success` ends a run, they are
    made up to 100."""
    every: Count = 1
    """Iterations between evaluations. The last iteration is always evaluated."""


class MultiAgentSettings(Settings):
    policies: dict[str, LevelSettings] = Field(min_length=1)
    """Each policy by its id, written like a level. They take the place of `levels`."""
    policy_mapping_fn: dict[str, str] | str
    """Each agent's policy, as a table or as a `module:function` of the agent's id."""


class DistributedSettings(Settings):
    mode: Literal["weights", "gradients", "levels", "pipeline", "roles"] = "weights"
    """Who collects and who learns; `docs/mpi.md` compares them. To one process, `pipeline` means `overlap`."""
    replay_ranks: Count = 1
    """Under `roles`: the ranks that share the replay. Rank 0 learns, and the rest collect."""
    batch_scale: Count = 1
    """For many ranks: learn from replay in batches this many times larger and rarer, with a longer step and `tau`."""


class Config(Settings):
    env: EnvSettings
    """The task."""
    levels: tuple[LevelSettings, ...] = ()
    """The hierarchy, top first. One level is a flat agent. `auto` chooses them, and whatever else is left open."""
    minimise: Literal["time", "steps"] = "time"
    """What `auto` chooses for: the least time, or for a slow simulator or a real robot, the fewest steps."""
    total_steps: Index = 100_000
    """Budget of simulator steps for training, summed over ranks. No episode starts once it is spent."""
    stop_at_success: Share | None = None
    """End early at this test success rate."""
    budgets: dict[str, NonNegative] = {}
    """By entry of `info`, the most that its sum over an episode may be on average; see `docs/budgets.md`."""
    patience: Count | None = None
    """With `stop_at_success`: also end once the run has levelled off above 50%, so that its latest tests are no better
    than as many before them. They are this many, or a quarter of all if that is more."""
    steps_per_iteration: Count = 5000
    """Simulator steps between rows of the log, and between checkpoints. Before the first step, `dataset.updates`."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """How the test metrics are measured. This never changes what is learned."""
    seed: Index = Field(default=0, lt=2**32)
    """All randomness derives from it."""
    rollout_batch_size: Count = Field(default=4, le=4096)
    """Simulators per rank. Each round of training runs one episode in each, then learns."""
    history_len: Count = Field(default=100, le=_MAX_COUNT)
    """Recent episodes, or learner calls, that the training metrics are taken over."""
    test_subgoal_perc: Share = 0.3
    """The share of a learning parent's subgoals that lower levels pursue without noise."""
    obs_noise_coeff: NonNegative = 0.0
    """Observation noise, in interquartile ranges of each dimension."""
    curriculum_sampling: str = "none"
    """`none`, or `stochastic3_a_b_c_d`: target success %, full goals %, sharpness, history length."""
    curriculum: CurriculumSettings = CurriculumSettings()
    """A curriculum that chooses goals, and more on masks."""
    use_target_net: bool = False
    """Act with the target networks."""
    compute_Q: bool = True
    """Evaluate the critic while acting, for `mean_Q`."""
    callbacks: str | None = None
    """A `module:Class` that subclasses `Callbacks`."""
    experience: str | None = None
    """A `module:Class` that subclasses `ExperienceSource`, to learn from other episodes than the worker's alone."""
    dataset: DatasetSettings = DatasetSettings()
    """Stored episodes to learn from, alone or beside the agent's own; see `docs/datasets.md`."""
    multiagent: MultiAgentSettings | None = None
    """Policies for a PettingZoo environment."""
    workers: Count | Literal["auto"] = "auto"
    """Processes that step each rank's simulators; 1 is the run's own. Results do not depend on it (`docs/speed.md`)."""
    overlap: bool = False
    """Learn while the next round is collected, which then acts with weights one round older. `pipeline` implies it."""
    threads: Count = 1
    """Threads per process for arithmetic, capped to the cores that each rank has."""
    distributed: DistributedSettings = DistributedSettings()
    """How MPI ranks share the work."""

    @field_validator("levels", mode="before")
    @classmethod
    def _not_too_deep(cls, levels: Any) -> Any:
        if isinstance(levels, list | tuple) and len(levels) > MAX_LEVELS:
            raise ValueError(f"a hierarchy has at most {MAX_LEVELS} levels, not {len(levels)}.")
        return levels

    @field_validator("workers", mode="before")
    @classmethod
    def _auto_or_count(cls, workers: Any) -> Any:
        if workers != "auto" and (type(workers) not in (int, float) or workers % 1 or not 1 <= workers <= MAX_WORKERS):
            raise ValueError(f"give auto, or a whole number from 1 to {MAX_WORKERS}, not {workers!r:.80}.")
        return workers

    @field_validator("curriculum_sampling", mode="before")
    @classmethod
    def _readable(cls, text: Any) -> Any:
        text = "none" if text in (None, "None") else text
        as_curriculum(str(text))
        return text

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.multiagent and self.levels:
            raise ValueError(f"multiagent.policies takes the place of `levels`. {NO_MULTI_AGENT_HIERARCHY}")
        if not (self.multiagent or self.levels):
            raise ValueError("levels: list at least one, such as `levels: [{policy: actor-critic}]`.")
        for h_level, level in enumerate(self.levels):
            if h_level and level.horizon is None:
                raise ValueError(f"levels.{h_level}.horizon: a lower level needs one, such as 20.")
            if not h_level and (
                level.goal.achieved_dims is not None or level.goal.observation_dims or level.goal.encoder
            ):
                raise ValueError("levels.0.goal: the top level's goal is the task's, so its dimensions are fixed.")
        if self.levels and not self.levels[0].ends_on_arrival:
            raise ValueError("levels.0.ends_on_arrival is for lower levels. For the top, set env.success=final_step.")
        if self.multiagent and (self.curriculum.name or self.curriculum_sampling != "none"):
            raise ValueError("A curriculum needs goals, which work for a single agent only. Turn it off.")
        if self.multiagent and any(level.goal != GoalSettings() for level in self.policies.values()):
            raise ValueError("multiagent.policies: `goal` works for a single agent only. Remove it.")
        if self.curriculum.name and self.curriculum_sampling != "none":
            kind = find_class(self.curriculum.name, Curriculum, CURRICULA)
            if not issubclass(kind, GoalCurriculum) or kind.draw is not GoalCurriculum.draw:
                raise ValueError("curriculum_sampling and curriculum.name both choose the masks. Keep one.")
        if not self.budget:
            raise ValueError("total_steps: give at least 1, or learn from a dataset alone, with dataset.updates.")
        if self.dataset.path and (self.multiagent or self.experience):
            raise ValueError("dataset.path works neither with `multiagent` nor with `experience`. Set one to null.")
        if self.budgets and not self.total_steps:
            raise ValueError("budgets need the agent's own episodes, to find each cost's price. Give some total_steps.")
        if self.stop_at_success is not None and not self.evaluation.episodes:
            raise ValueError("stop_at_success needs evaluation.episodes. Set it to null, or evaluate.")
        return self

    @property
    def budget(self) -> int:
        """What a run's progress counts up to: first updates from the dataset alone, then simulator steps."""
        return self.dataset.updates + self.total_steps

    @property
    def policies(self) -> dict[str, LevelSettings]:
        """Every policy's settings, under the id that workers and results know it by."""
        if self.multiagent:
            return self.multiagent.policies
        return {f"level_{h}" if h else DEFAULT_POLICY: level for h, level in enumerate(self.levels)}


def warn_of_huge_counts(config: Config) -> None:
    """These train, but are likelier a slip than a wish."""
    counts = {"history_len": config.history_len, "threads": config.threads}
    counts |= {f"The horizon of {name}": level.horizon or 0 for name, level in config.policies.items()}
    for name, count in counts.items():
        if count > _NEVER_REACHED:
            warn(f"{name} is {count:,}, which no run reaches. Check that number.")
