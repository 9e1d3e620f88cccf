"""The choices that `auto`'s rules add up to."""

from typing import Any, Literal, NamedTuple

DatasetUse = Literal["only", "too"] | None
"""Whether a run learns from a dataset alone, or from the simulator too."""


class Choice(NamedTuple):
    settings: dict[str, Any]
    """By dotted key."""
    reason: str


class Plan:
    """Rules write `top.` and `actor.` for the highest and the lowest level, so that none needs to know the depth.

    A later choice replaces earlier ones of its key, or of keys under it.
    """

    def __init__(self, repeat: int | None, dataset: DatasetUse) -> None:
        self.dataset = dataset
        self.levels: list[dict[str, Any]] = []
        self._users_repeat = repeat
        self._why_levels = ""
        self._choices: list[Choice] = []

    @property
    def nested(self) -> bool:
        return len(self.levels) > 1

    @property
    def routed(self) -> bool:
        """Whether landmarks lead the actor, so that its goals are near, and in plain sight."""
        return bool(self.levels[0]["policy"].endswith("landmarks"))

    @property
    def repeat(self) -> int:
        """The action repeat as it stands. The user's own wins, and the other choices then follow it."""
        return self._users_repeat or int(self.latest("env.action_repeat", 1))

    def latest(self, key: str, default: Any) -> Any:
        """What the rules so far have chosen."""
        return next((each.settings[key] for each in reversed(self._choices) if key in each.settings), default)

    def add_level(self, level: dict[str, Any], reason: str) -> None:
        """On top of those that there are."""
        self.levels, self._why_levels = [level, *self.levels], reason

    def choose(self, settings: dict[str, Any], reason: str) -> None:
        self._choices.append(Choice(settings, reason))

    def choose_under(self, section: str, reason: str, **settings: Any) -> None:
        self.choose({f"{section}.{key}": value for key, value in settings.items()}, reason)

    def choices(self) -> list[Choice]:
        """With the levels numbered, and without what was replaced."""
        numbered = [{self._numbered(key): value for key, value in each.settings.items()} for each in self._choices]
        kept = [Choice({"levels": self.levels}, self._why_levels)]
        for index, (settings, choice) in enumerate(zip(numbered, self._choices, strict=True)):
            later = tuple(f"{key}." for others in numbered[index + 1 :] for key in others)
            standing = {key: value for key, value in settings.items() if not f"{key}.".startswith(later)}
            kept.append(Choice(standing, choice.reason))
        return kept

    def _numbered(self, key: str) -> str:
        role, _, rest = key.partition(".")
        h_level = {"top": 0, "actor": len(self.levels) - 1}.get(role)
        return key if h_level is None else f"levels.{h_level}.{rest}"
