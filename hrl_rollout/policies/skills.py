"""A parent that learns its choice among a finite set of skills."""

from copy import deepcopy
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import learning_encoder
from hrl_rollout.core.init_from import InitFrom
from hrl_rollout.core.policy import Decision, Policy, Situation
from hrl_rollout.core.settings import Index, Real, Settings
from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.policies.q_network import QNetworkPolicy


class Skill(Settings):
    """One attempt of the level below. Without `subgoal` or `offset`, it pursues the parent's own goal."""

    subgoal: tuple[Real, ...] | None = None
    """A fixed subgoal."""
    offset: tuple[Real, ...] | None = None
    """A subgoal this far from where the child stands."""
    mask: tuple[Index, ...] | None = Field(default=None, min_length=1)
    """The dimensions of the child's goal that count. By default all but its gaps, which come last."""
    child: InitFrom | None = None
    """A saved policy that makes the attempt in place of the level below, which must be the lowest, and frozen."""

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.subgoal is not None and self.offset is not None:
            raise ValueError("a skill has a subgoal or an offset. Keep one.")
        return self


class SkillsPolicy(QNetworkPolicy):
    """Its action is a skill's number, so it learns as any q-network does."""

    sets_countdowns = False

    class Options(QNetworkPolicy.Options):
        skills: tuple[Skill, ...] = Field(min_length=1, max_length=1024)
        """What it chooses among; see `docs/skills.md`."""

    def setup(self, rng: np.random.Generator) -> None:
        if self.child_policy is None:
            raise UserError("The skills policy needs a level below it, which carries them out.")
        child, skills = self.child_policy, self.options.skills
        self._space = space = child.goal_space
        for number, skill in enumerate(skills):
            self._check(skill, child, f"options.skills.{number}")
        self._masks = np.array([np.isin(range(space.size), s.mask) if s.mask else space.task_mask for s in skills])
        self.performers = [_twin_of(child) if skill.child else child for skill in skills]
        """The policy that carries out each skill."""
        self.action_space = ActionSpace(choices=len(skills))
        super().setup(rng)

    def act(self, situation: Situation) -> Decision:
        decision = super().act(situation)
        chosen, places = decision.actions.tolist(), self._space.plain.project(situation.state)
        subgoals = [self._subgoal(*row) for row in zip(chosen, places, situation.goal, strict=True)]
        performers = [self.performers[number] for number in chosen] if self.saved_children else None
        return decision._replace(
            subgoals=np.array(subgoals, np.float32), masks=self._masks[chosen], performers=performers
        )

    @property
    def saved_children(self) -> list[tuple[InitFrom, Policy]]:
        pairs = zip(self.options.skills, self.performers, strict=True)
        return [(skill.child, performer) for skill, performer in pairs if skill.child]

    def get_state(self) -> State:
        return super().get_state() | {"children": [child.get_state() for _, child in self.saved_children]}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        for (_, child), saved in zip(self.saved_children, state["children"], strict=True):
            child.set_state(saved)

    def _subgoal(self, number: int, place: Array, goal: Array) -> Array:
        skill = self.options.skills[number]
        if skill.offset is not None:
            return np.asarray(place + skill.offset)
        if skill.subgoal is not None:
            return np.array(skill.subgoal)
        return goal[[self.goal_space.dims.index(dim) for dim in self._space.plain.dims]]

    def _check(self, skill: Skill, child: Policy, where: str) -> None:
        plain, aim = self._space.plain, skill.subgoal if skill.offset is None else skill.offset
        if aim is None and not (plain.dims and set(plain.dims) <= set(self.goal_space.plain.dims)):
            raise UserError(f"{where}: the child's goal is no part of this level's. Give a subgoal or an offset.")
        if aim is not None and len(aim) != plain.size:
            raise UserError(f"{where}: the child's goals have {plain.size} dimensions, not {len(aim)}.")
        if skill.mask and max(skill.mask) >= self._space.size:
            raise UserError(f"{where}.mask: the child's goal has {self._space.size} dimensions, counted from 0.")
        if skill.child and not (isinstance(child, NetworkPolicy) and child.frozen and not child.child_policy):
            raise UserError(f"{where}.child: the level below must be the lowest, a network, and `frozen: true`.")
        if skill.child and (self.task.layout.privileged or learning_encoder(self._space)):
            raise UserError(f"{where}.child: saved children cannot share env.privileged or a learned goal.encoder.")


def _twin_of(child: Policy) -> Policy:
    return deepcopy(child, {id(child.task): child.task})
