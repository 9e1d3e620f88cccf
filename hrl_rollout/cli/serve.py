"""`serve`."""

import os
import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hrl_rollout.cli.options import NewFolder, Overrides
from hrl_rollout.cli.signals import catch_signals
from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.errors import UserError

if TYPE_CHECKING:
    from hrl_rollout.serving.trainer import ServedTrainer


def serve(
    source: Annotated[str, typer.Argument(metavar="DIR|PRESET|FILE", help="A run to act from, or a config to train.")],
    overrides: Overrides = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 9900,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token in HRL_ROLLOUT_TOKEN.")
    ] = "127.0.0.1",
    out: NewFolder = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on training the run in DIR.")] = False,
    limit: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as open_episodes=256.")] = None,
) -> None:
    """Give actions to outside simulators over HTTP, from a saved run or while training on what they send."""
    from hrl_rollout.api.training import load_config
    from hrl_rollout.config.reading import parse_overrides, presets
    from hrl_rollout.serving.protocol import TOKEN_VARIABLE, Limits

    saved = resume or (Path(source).is_dir() and (source not in presets() or Path(source, "config.yaml").exists()))
    if saved and out:
        raise UserError("--out is for a new run from a preset or file. A saved run stays in its folder.")
    if saved and overrides and not resume:
        raise UserError("A saved run acts as it was trained, and takes no overrides. To train it on, add --resume.")
    config = None if saved else load_config(source, overrides or [])
    limits, token = Limits.parse(parse_overrides(limit or []), "--limit"), os.environ.get(TOKEN_VARIABLE)

    from hrl_rollout.serving.server import listen, serving
    from hrl_rollout.serving.service import Service

    signalled = catch_signals()
    with listen(host, port, token) as listener:  # first, so that a taken port leaves no run folder behind
        if saved and not resume:
            with serving(Service.from_run(source, limits), listener, token) as url:
                print(f"Serving at {url} from {source}. Stop with Ctrl-C.", flush=True)
                _wait_for(signalled)
            return

        from hrl_rollout.runs.folder import folder_for
        from hrl_rollout.serving.trainer import ServedTrainer

        with (
            folder_for(source if resume else out, Path(source).stem, Alone()) as folder,
            ServedTrainer(config, folder) if config else ServedTrainer.resume(folder, overrides or []) as trainer,
            serving(Service(trainer.clients.actor, trainer.clients.inbox, limits), listener, token) as url,
        ):
            print(f"Serving at {url} and training in {folder}. Ctrl-C saves and stops.", flush=True)
            _train(trainer, folder, signalled)


def _train(trainer: "ServedTrainer", folder: Path, signalled: list[float]) -> None:
    from hrl_rollout.api.view import View

    view = View(trainer.config, trainer.loop.env_steps)

    def should_stop() -> bool:
        view.advance(trainer.loop.env_steps)
        return bool(signalled)

    with view.shown():
        trainer.run(lambda result: view.add_row(result["metrics"]), should_stop)
    steps = f"{trainer.loop.env_steps:,} steps"
    if trainer.done:
        print(f"Done after {steps}, and saved. Serving the last policy until Ctrl-C.", flush=True)
        _wait_for(signalled)
    else:
        print(f"Saved at {steps}. Continue with: hrl-rollout serve {shlex.quote(str(folder))} --resume", flush=True)


def _wait_for(signalled: list[float]) -> None:
    while not signalled:
        time.sleep(0.1)
