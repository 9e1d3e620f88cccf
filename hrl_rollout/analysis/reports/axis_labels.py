"""What a column of the log is called on an axis."""

import re

X_AXES = {"env_steps": "Simulator steps", "updates": "Updates", "wall_s": "Wall time (s)"}
_PHASES = {"test": "Test", "train": "Training"}
_WORDS = {
    "masked_success_rate": "success rate, masked",
    "length": "decisions per episode",
    "q_loss": "critic loss",
    "pi_loss": "actor loss",
    "preproc_loss": "front end loss",
    "fw_loss": "forward model loss",
    "fw_bonus": "curiosity reward",
    "min_q": "lowest Q",
    "max_q": "highest Q",
    "alpha": "temperature",
    "subgoal_succ": "share of the plan done",
    "rep_correct": "predicate accuracy",
}
_BUDGETED = {"spent": "{} per episode", "price": "price of {}"}
_COLUMN = re.compile(r"(train|test)(?:_(\d+))?/(.+)")
_SHARES = re.compile(r"success|unit_drawn|subgoal_succ|rep_correct|_share$")


def level_of(column: str) -> int | None:
    """None for a column that belongs to no level."""
    return int(match[2] or 0) if (match := _COLUMN.fullmatch(column)) else None


def in_words(column: str) -> str:
    """`train_1/q_loss` is "Training critic loss, level 1". A user's own name only loses its underscores."""
    if column.startswith("time/"):
        return f"Time {column.removeprefix('time/')} (s)"
    if not (match := _COLUMN.fullmatch(column)):
        return X_AXES.get(column, column.replace("_", " "))
    phase, h_level, name = match.groups()
    kind, _, key = name.partition("/")
    if kind in _BUDGETED and key:
        name = _BUDGETED[kind].format(key)
    words = " ".join(_WORDS.get(part, part.replace("_", " ")) for part in name.removeprefix("custom/").split("/"))
    return f"{_PHASES[phase]} {words}{f', level {h_level}' if h_level else ''}"


def is_share(column: str) -> bool:
    return not re.search("/(custom|spent|price)/", column) and bool(_SHARES.search(column))
