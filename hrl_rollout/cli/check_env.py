"""`check-env`."""

import textwrap
from typing import Annotated

import typer

from hrl_rollout.core.errors import RunError, UserError


def check_env(
    env_id: Annotated[str, typer.Argument(metavar="ID", help="A Gymnasium id, or module:Id for your own.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[env.kwargs.NAME=VALUE]...", help="Passed to the environment.")
    ] = None,
) -> None:
    """Check an environment against the goal contract, and print a config to start from."""
    from hrl_rollout.config import reading
    from hrl_rollout.config.yaml_text import dump_yaml, read_yaml

    changes = reading.parse_overrides(overrides or [])
    if others := [key for key in changes if key.split(".")[:2] != ["env", "kwargs"]]:
        raise UserError(f"check-env takes only env.kwargs.NAME=VALUE, not {others[0]}. Give that to `train`.")
    config = reading.load_config("her", changes)
    reading.warn_of_doubts(config)
    kwargs = config.env.kwargs

    from hrl_rollout.envs.adapter import has_goals, success_test
    from hrl_rollout.envs.calls import close, no_exit
    from hrl_rollout.envs.checker import check
    from hrl_rollout.envs.checker_advice import advise
    from hrl_rollout.envs.finding import Finding
    from hrl_rollout.envs.instances import make_instances
    from hrl_rollout.envs.making import make_env
    from hrl_rollout.training.simulators import failure_in

    try:
        with no_exit():
            if not has_goals((env := make_env(env_id, kwargs)).observation_space):
                raise UserError(
                    "This environment has no goals: its observation space must be a Dict of observation, achieved_goal "
                    "and desired_goal. As it is, an agent can train on its reward, without hindsight."
                )
            checkup = check(env)
            assert checkup.reward is not None
            tolerance_is_measured = success_test(env, checkup.reward) is not None
            envs, why_one = make_instances(env, lambda: make_env(env_id, kwargs), 2)
    except (UserError, RunError):
        raise
    except Exception as error:
        raise UserError(f"{env_id} {failure_in(error)} Fix that first.") from None
    for env in envs:
        close(env)
    checkup.findings.append(Finding("note", why_one) if why_one else Finding("ok", "Instances are independent."))

    # All but the config is a comment, so that the whole output can be saved and trained from.
    _comment(f"{env_id}, checked on {len(checkup.trials)} random episodes")
    for grade, text in checkup.findings:
        _comment(text, f"{grade:9}")
    if problems := checkup.problems:
        raise UserError(f"{env_id} breaks the goal contract. {problems[0]}")
    advice = advise(checkup, tolerance_is_measured)
    print("#")
    for remark in advice.remarks:
        _comment(remark)
    fitted = read_yaml(reading.presets()["her"])
    fitted["env"] = {"id": env_id, **({"kwargs": kwargs} if kwargs else {}), "success": checkup.task.success}
    fitted["levels"][0] |= advice.level
    _comment("Save this output as my-task.yaml, then run: hrl-rollout train my-task.yaml")
    print(f"\n{dump_yaml(fitted)}", end="")


def _comment(text: str, label: str = "") -> None:
    print(textwrap.fill(text, 110, initial_indent=f"# {label}", subsequent_indent=f"# {' ' * len(label)}"))
