"""Hands the environment that `auto` has checked on to the run that follows, which then need not do so again."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from hrl_rollout.config.env_settings import EnvSettings
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.checkup import Checkup


class _Checked(NamedTuple):
    recipe: tuple[Any, ...]
    env: GymEnv
    checkup: Checkup


_kept: ContextVar[list[_Checked] | None] = ContextVar("kept", default=None)


@contextmanager
def handing_on() -> Iterator[None]:
    """Within this block, what is left can be taken. If it is not, it is closed."""
    kept: list[_Checked] = []
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)
        for each in kept:
            calls.close(each.env)


def leave(settings: EnvSettings, env: GymEnv, checkup: Checkup) -> None:
    """In place of closing `env`."""
    if (kept := _kept.get()) is None:
        calls.close(env)
    else:
        kept.append(_Checked(settings.recipe, env, checkup))


def take(settings: EnvSettings) -> tuple[GymEnv, Checkup] | None:
    """The instance that was left, if these settings make the same. Another is closed, as it may allow no second."""
    if not (kept := _kept.get()):
        return None
    recipe, env, checkup = kept.pop()
    if recipe == settings.recipe:
        return env, checkup
    calls.close(env)
    return None
