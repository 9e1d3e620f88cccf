"""`presets`."""

from typing import Annotated

import typer

from hrl_rollout.core.errors import UserError, suggest


def presets(
    name: Annotated[str | None, typer.Argument(help="Print this one, to start from.")] = None,
) -> None:
    """List the presets, or print one."""
    from hrl_rollout.config import reading

    texts = {known: path.read_text(encoding="utf-8") for known, path in reading.presets().items()}
    if name is None:
        width = max(map(len, texts))
        for known, text in texts.items():
            print(f"{known:{width}}  {text.splitlines()[0].removeprefix('# ')}")
    elif name in texts:
        print(texts[name], end="")
    else:
        raise UserError(f"There is no preset '{name}'. {suggest(name, texts)}")
