"""`check-env`."""

import textwrap
import traceback
from typing import Annotated

import typer

from hrl_rollout.core.errors import UserError


def check_env(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="A Gymnasium id, or module:Id for your own.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[env.kwargs.NAME=VALUE]...", help="Passed to the environment.")
    ] = None,
) -> None:
    """Check an environment against the goal contract, and print a config to start from."""
    from hrl_rollout.training import config_file
    from hrl_rollout.training.yaml_text import dump_yaml, read_yaml

    changes = config_file.parse_overrides(overrides or [])
    if others := [key for key in changes if key.split(".")[:2] != ["env", "kwargs"]]:
        raise UserError(f"check-env takes only env.kwargs.NAME=VALUE, not {others[0]}. Give that to `train`.")
    kwargs = config_file.load_config("her", changes).env.kwargs

    from hrl_rollout.envs.adapter import success_test
    from hrl_rollout.envs.checker import check
    from hrl_rollout.envs.checker_advice import advise
    from hrl_rollout.envs.making import make_env

    try:
        with make_env(env_id, kwargs) as env:
            checkup = check(env)
            tolerance_is_probed = success_test(env, checkup.reward) is not None
    except UserError:
        raise
    except Exception as error:  # the environment's own code can fail in any way
        frames = traceback.extract_tb(error.__traceback__)
        place = f"{frames[-1].name} ({frames[-1].filename}, line {frames[-1].lineno})"
        raise UserError(f"{env_id} failed under random actions, in {place}: {error!r}. Fix that first.") from None

    # All but the config is a comment, so that the whole output can be saved and trained from.
    _comment(f"{env_id}, checked on {len(checkup.trials)} random episodes")
    for grade, text in checkup.findings:
        _comment(text, f"{grade:9}")
    if problems := [text for grade, text in checkup.findings if grade == "problem"]:
        raise UserError(f"{env_id} breaks the goal contract. {problems[0]}")
    advice = advise(checkup, tolerance_is_probed)
    print("#")
    for remark in advice.remarks:
        _comment(remark)
    config = read_yaml(config_file.presets()["her"])
    config["env"] = {"id": env_id, **({"kwargs": kwargs} if kwargs else {}), "success": checkup.task.success}
    config["levels"][0] |= advice.level
    _comment("Save this output as my-task.yaml, then run: hrl-rollout train my-task.yaml")
    print(f"\n{dump_yaml(config)}", end="")


def _comment(text: str, label: str = "") -> None:
    print(textwrap.fill(text, 110, initial_indent=f"# {label}", subsequent_indent=f"# {' ' * len(label)}"))
