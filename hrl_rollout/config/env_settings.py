"""What a config says about the task, and the environment that it names."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hrl_rollout.config.stated_spaces import StatedSpaces
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.runtime.imports import find
from hrl_rollout.core.settings import Count, Index, Positive, Settings
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract.adapter import has_goals, task_facts
from hrl_rollout.envs.contract.calls import no_exit
from hrl_rollout.envs.families.conforming import conformed
from hrl_rollout.envs.families.making import make_env
from hrl_rollout.envs.families.success_reward import SuccessAsReward


class NamedWrapper(Settings):
    """Its class is looked for only when an environment is made, so that a run loads without it."""

    name: str
    """The class, as `module:Class`. Without options, the entry may be this alone."""
    options: dict[str, Any] = {}
    """Its keyword arguments, beside the environment."""

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    def around(self, env: Any) -> Any:
        kind = find(self.name, "wrapper")
        try:
            wrapped = kind(env, **deepcopy(self.options))
        except UserError:
            raise
        except (TypeError, ValueError, AssertionError) as error:  # Gymnasium's own use all three
            raise UserError(f"env.wrappers: {self.name} does not take this environment and options: {error}") from None
        if not hasattr(wrapped, "step"):
            raise UserError(f"env.wrappers: {self.name} must give an environment, and gave {wrapped!r:.80}.")
        return wrapped


class EnvSettings(Settings):
    id: str | None = None
    """Passed to `gymnasium.make`. `module:Id` imports your module first, also from the working directory."""
    factory: str | None = None
    """Instead of `id`: a `module:function` that returns a Gymnasium, vector or PettingZoo environment."""
    kwargs: dict[str, Any] = {}
    """Passed to either."""
    wrappers: tuple[NamedWrapper, ...] = ()
    """Put around the environment, the first innermost. `env.goal` and all other settings apply to the result."""
    spaces: StatedSpaces | None = None
    """For `serve`, which then makes no environment: the spaces of the outside simulator."""
    goal: Literal["auto"] | GoalView | None = "auto"
    """Where the goals are, if observations do not name them. `auto` looks in `info`; null leaves the task as it is."""
    reward: Literal["own", "success"] = "own"
    """With `success`, the reward is 1 where the environment's `_is_success(achieved, desired)` holds, and else 0."""
    success: Literal["arrival", "final_step"] | None = None
    """Whether reaching the goal ends the episode, or counts only at its last step. Measured by default."""
    checks: Literal["stop", "warn"] = "stop"
    """What a new run does if its first checks show that it would learn another task than the environment's."""
    effector: tuple[Index, ...] | None = None
    """The entries of the observation that are the position of what moves the goal's objects, such as a gripper."""
    privileged: tuple[str, ...] = ()
    """Entries of the observation, such as `achieved_goal`, that training may use and the final actor never sees."""
    action_repeat: Count = Field(default=1, le=10**6)
    """Simulator steps that each action of the lowest level lasts, at most a million."""
    history: Index = Field(default=0, le=100)
    """How many past decisions policies see: each one's action, and how it changed the observation."""
    action_scale: Positive = Field(default=1.0, le=1)
    """The share of the action range, about its centre, that the agent uses."""

    @field_validator("goal", mode="wrap")
    @classmethod
    def _one_complaint(cls, value: Any, handler: Any) -> Any:
        """A union would first complain that a faulty view is not the word auto."""
        return handler(GoalView.model_validate(value) if isinstance(value, Mapping) else value)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.id is None) == (self.factory is None) and (self.id or not self.spaces):
            raise ValueError("give either env.id or env.factory, and set the other to null.")
        return self

    @property
    def recipe(self) -> tuple[Any, ...]:
        """All that `make` depends on."""
        return self.id, self.factory, self.kwargs, self.wrappers, self.goal, self.reward

    @no_exit()
    def make(self, **more_kwargs: Any) -> Any:
        """One instance."""
        kwargs = self.kwargs | more_kwargs
        if not (self.id or self.factory):
            raise UserError("This config has env.spaces but no environment. Set env.id, or use `hrl-rollout serve`.")
        env = make_env(self.id, kwargs) if self.id else find(str(self.factory), "function")(**kwargs)
        for wrapper in self.wrappers:
            env = wrapper.around(env)
        env = conformed(env, self.goal)
        return SuccessAsReward(env) if self.reward == "success" else env

    def as_found(self, env: Any) -> Self:
        """For more instances like `env`, which then need not search for its goal again."""
        view = task_facts(env).get("goal_view")
        if self.goal != "auto" or (has_goals(env.observation_space) and not view):
            return self
        return self.model_copy(update={"goal": view})

    def as_trained(self, task: Task) -> Self:
        """For a run that has stored its `task`, which keeps the goals that it had then, or its lack of them."""
        if self.goal != "auto" or (task.goal_space.size and not task.goal_view):
            return self
        return self.model_copy(update={"goal": task.goal_view})
