"""The commands, and the exit status: 0 done, 2 the user's mistake, 1 anything else.

Each command imports what it needs when it runs, so that `--help` and config errors answer at once.
"""

import atexit
import errno
import gc
import logging

import typer

from hrl_rollout.cli.check_env import check_env
from hrl_rollout.cli.evaluate import evaluate
from hrl_rollout.cli.outputs import collect, export, report
from hrl_rollout.cli.presets import presets
from hrl_rollout.cli.serve import serve
from hrl_rollout.cli.sweep import sweep
from hrl_rollout.cli.train import resume, train
from hrl_rollout.core.errors import Listener, RunError, UserError, listening
from hrl_rollout.parallel.launcher import launched
from hrl_rollout.parallel.world import fail

app = typer.Typer(
    help="Hierarchical goal-conditioned reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (train, resume, evaluate, collect, presets, check_env, sweep, report, export, serve):
    app.command()(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    atexit.register(gc.freeze)  # or Python would search all of TensorFlow for garbage, several times, as it exits
    try:
        launch = launched()
        with listening(Listener(quiet=bool(launch and launch.rank))):
            app(prog_name="hrl-rollout")
    except UserError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(f"{error} The last checkpoint is whole.", 1)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) and error.filename:
            _fail(f"Cannot use {error.filename}: {error.strerror}. Change its permissions, or work elsewhere.", 2)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _fail(f"The disk is full ({error.strerror}). The last checkpoint is whole: free some space, then resume.", 1)


def _fail(message: str, status: int) -> None:
    fail(f"Error: {message}", status)  # and under MPI, end the other ranks
