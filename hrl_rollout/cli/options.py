"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")]
NewFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder; a new one under runs/.")]
Overrides = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as total_steps=1e6.")]
Episodes = Annotated[int, typer.Option(min=1, max=10**7, metavar="N")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Chooses the episodes.")]
Last = Annotated[bool, typer.Option("--last", help="Use the last checkpoint instead of the best.")]
