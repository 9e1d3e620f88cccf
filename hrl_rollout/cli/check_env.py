"""`check-env`."""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hrl_rollout.core.errors import UserError

if TYPE_CHECKING:
    from hrl_rollout.config.env_settings import EnvSettings
    from hrl_rollout.envs.contract.checker.checkup import Checkup


def check_env(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="A Gymnasium id, module:Id, or env.factory=module:f.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[env.KEY=VALUE]...", help="Such as env.kwargs.size=5.")
    ] = None,
) -> None:
    """Check an environment against the goal contract, and print the config that `auto` chooses for it."""
    from hrl_rollout.config import reading
    from hrl_rollout.config.env_settings import EnvSettings
    from hrl_rollout.config.yaml_text import dump_yaml

    changes = reading.parse_overrides([env_id] if "=" in env_id else {"env.id": env_id})
    changes |= reading.parse_overrides(overrides or [])
    if others := [key for key in changes if not key.startswith("env.")]:
        raise UserError(f"check-env takes only env.kwargs.NAME=VALUE and other env keys. Give {others[0]} to `train`.")
    data: dict[str, Any] = {}
    for key, value in changes.items():
        reading.set_key(data, key, value)
    settings = EnvSettings.parse(data["env"], "env")
    name, checkup = settings.id or settings.factory, _check(settings)

    # All but the config is a comment, so that the whole output can be saved and trained from.
    _comment(f"{name}, checked on {len(checkup.trials)} random episodes")
    for grade, text, _ in checkup.findings:
        _comment(text, f"{grade:9}")
    if problems := checkup.problems:
        raise UserError(f"{name} breaks the goal contract. {problems[0]}")
    print("#")
    for line in reading.choose_levels(data, {}):
        _comment(line.strip(), "  " * line.startswith(" "))
    reading.load_config(data)  # so that what is printed can be trained
    _comment("Save this output as my-task.yaml, then run: hrl-rollout train my-task.yaml")
    print(f"\n{dump_yaml(data)}", end="")


def _check(settings: "EnvSettings") -> "Checkup":
    from hrl_rollout.envs.contract.calls import close, no_exit
    from hrl_rollout.envs.contract.checker.checkup import blaming, check
    from hrl_rollout.envs.contract.checker.finding import Finding
    from hrl_rollout.envs.pools.copies import as_single
    from hrl_rollout.envs.pools.instances import make_instances
    from hrl_rollout.envs.pools.opening import has_agents

    with blaming(settings.id or settings.factory), no_exit():
        if has_agents(env := as_single(settings.make())):
            raise UserError("check-env takes a Gymnasium environment, not a multi-agent one.")
        checkup = check(env, wants_goals=settings.goal is not None)
        envs, why_one = make_instances(env, lambda: as_single(settings.as_found(env).make()), 2)
    for env in envs:
        close(env)
    checkup.findings.append(Finding("note", why_one) if why_one else Finding("ok", "Instances are independent."))
    return checkup


def _comment(text: str, label: str = "") -> None:
    print(textwrap.fill(text, 110, initial_indent=f"# {label}", subsequent_indent=f"# {' ' * len(label)}"))
