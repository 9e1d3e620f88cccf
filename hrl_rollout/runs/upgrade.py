"""Every migration of a stored run, and the only code that knows an old format.

Format 1 is that of versions 0.1.0 and 0.2.0. What is read is upgraded in memory, and a resumed run writes the present
format. Each file states its own, except `config.yaml`, which goes by `meta.json`. A resume that is killed between those
two leaves a new config under an old number, so upgrading settings a second time must change nothing.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hrl_rollout.config.models import Config
from hrl_rollout.config.yaml_text import read_yaml
from hrl_rollout.core.environment import Reward
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array, State
from hrl_rollout.runs.edits import Edit

FORMAT = 2

# The keys that a config of format 1 may lack, with the values that do what it did. Its other keys are written out.
_ADDED = {
    "env": {
        "goal": "auto",
        "checks": "stop",
        "effector": None,
        "reward": "own",
        "history": 0,
        "wrappers": [],
        "privileged": [],
    },
    "curriculum": {"rates_from": "probes"},
    "minimise": "time",
    "patience": None,
    "budgets": {},
    "experience": None,
    "dataset": {"path": None, "updates": 0, "share": 0.25, "cloning": 1.0},
    "workers": "auto",
    "overlap": False,
    "distributed": {"batch_scale": 1},
}
_ADDED_TO_LEVELS: dict[str, Any] = {
    "exploration": None,
    "goal": {"gaps": [], "gap_tolerance": None, "encoder": None},
    "replay": {
        "full_goal_share": 0.0,
        "other_mask_share": 0.0,
        "partial_credit": 0.0,
        "progress_bonus": 0.0,
        "tilt_cost": 0.0,
        "absorbing_goal": False,
        "count_steps": False,
        "terms": [],
    },
}
_ADDED_TO_OPTIONS = {  # by a key that marks the kind of policy or curriculum, since a user's may build on it
    "see_goal": {"body_frame": None, "close_up": None, "features": []},
    "front_end": {"critic": "mlp"},
    "recent_candidates": {"within_bounds": False},
}
_DDPG_ONLY = ("action_l2", "preactivation_l2", "imitation")
_FLAT = {"eta", "forward_hidden", "critics", *_DDPG_ONLY}
_WITHOUT_CRITICS_KEY = ("dqn", "gcbc", "gciql", "hiql", "hiql-parent")


def check_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, and this version reads up to {FORMAT}. Upgrade hrl_rollout.")


def settings(stored: dict[str, Any], meta: Mapping[str, Any]) -> dict[str, Any]:
    """A run's `config.yaml`, or the copy in its `meta`. What an edit has spoilt is left for validation to name."""
    if meta.get("format") != 1:
        return stored
    new: dict[str, Any] = _filled(json.loads(json.dumps(stored)), _ADDED)  # an unquoted `no` was plain text
    new["curriculum"] = _curriculum(_with_options(new["curriculum"]), new.get("rollout_batch_size"))
    match stored.get("env"):
        case {"id": str(name), "goal": "auto"} if "parking-" in name:  # which always learned from its test
            new["env"]["reward"] = stored["env"].get("reward", "success")
    match new, meta.get("ranks", 1) == 1:
        case {"distributed": {"mode": "pipeline"} as distributed}, True:  # one process ignored it
            new["distributed"] = distributed | {"mode": "weights"}
        case {"overlap": True}, False:  # and ranks ignored this
            new["overlap"] = False
    match new:
        case {"multiagent": {"policies": dict(levels)} as multiagent}:
            new["multiagent"] = multiagent | {"policies": {name: _level(level) for name, level in levels.items()}}
        case {"levels": list(levels)}:
            new["levels"] = [_level(level) for level in levels]
    return new


def source(given: str | Path | Mapping[str, Any]) -> str | Path | Mapping[str, Any]:
    """What a new run is to be made from: as given, unless it is a stored run's `config.yaml`."""
    if not isinstance(given, Mapping) and Path(given).name == "config.yaml":
        with suppress(OSError, ValueError, TypeError):
            meta = dict(json.loads(Path(given).with_name("meta.json").read_bytes()))
            return settings(read_yaml(Path(given)), meta)
    return given


def checkpoint(state: State) -> None:
    """Upgrade the tasks and policies of a state file or of `best.npz`, in place."""
    for task in state.get("tasks", {}).values():
        task.pop("conformed", None)
    students = state["rounds"]["students"].values() if "rounds" in state else ()
    for policy in [*state.get("policies", {}).values(), *(student["policy"] for student in students)]:
        if {"nodes", "visits", "edges"} <= policy.keys() and "prices" not in policy:
            _graph(policy)


def progress(state: State, config: Config) -> None:
    """Upgrade what only a resumed run reads of a state file, in place."""
    if state["format"] == 1:
        state.setdefault("tests_since_better", 0)
        state.setdefault("successes", [])
        rounds = state["rounds"] = {"offline_updates": 0, "source": {}, "arrival": None} | state["rounds"]
        if config.dataset.path:  # some layouts were misread, and then have another fingerprint
            rounds["source"]["may_be_misread"] = True
        for name, level in config.policies.items():
            student = rounds["students"][name]
            by_rows = student["trained"] // level.learner.batch_size if level.learner and name in state["replay"] else 0
            student.setdefault("updates", by_rows)


def replay_columns(segment: State, reward: Reward | None) -> dict[str, Array]:
    """In format 1, `info` held every number of a step's `info`, even those of a picture."""
    columns: dict[str, Array] = segment["columns"]
    if segment["format"] == 1 and reward and "info" in columns and columns["info"].shape[1] == len(reward.encoded):
        return columns | {"info": columns["info"][:, reward.encoded]}
    return columns


def check_unedited(run: Path, meta: Mapping[str, Any], config: Config, saved: State) -> None:
    """Version 0.1.0 kept no copy of the config. Refuse what its checkpoint contradicts, and warn of other signs.

    `saved` has the keys of `best.npz`, and from a state file also `rounds`.
    """
    if "config" in meta:
        return
    file = run / "config.yaml"
    if found := [edit for edit in _shown_by(saved, config) if edit.trained != edit.now]:
        raise UserError(f"{file} was edited: {found[0]}. Put it back.")
    written = [run / "meta.json", *run.glob("progress.csv"), *run.glob("checkpoints/best.npz")]
    if file.stat().st_mtime > max(path.stat().st_mtime for path in written) + 1:
        warn(
            "config.yaml is newer than the rest of the run, which holds no copy to compare it with. "
            "If its environment or levels were edited, the results are not those of the trained agent."
        )


def _shown_by(saved: State, config: Config) -> list[Edit]:
    shown = [
        Edit("the list of policies", sorted(saved["policies"]), sorted(config.policies)),
        Edit("whether obs_noise_coeff is set", bool(saved["noise"]), bool(config.obs_noise_coeff)),
    ]
    if config.levels:
        task = Task.parse(next(iter(saved["tasks"].values())))
        shown.append(Edit("env.action_repeat", task.action_repeat, config.env.action_repeat))
        shown.append(Edit("env.success", task.success, config.env.success or task.success))
    if rounds := saved.get("rounds"):
        masks = bool(config.curriculum.name) or config.curriculum_sampling != "none"
        shown.append(Edit("whether there is a curriculum", rounds["curriculum"] is not None, masks))
        for name in rounds["students"].keys() & config.policies.keys():
            level, learned = config.policies[name], rounds["students"][name]["learner"] is not None
            shown.append(Edit(f"whether {name} learns", learned, bool(level.learner) and not level.frozen))
    return shown


def _filled(stored: Any, added: Any) -> Any:
    if not (isinstance(stored, dict) and isinstance(added, dict)):
        return stored
    return stored | {key: _filled(stored.get(key, value), value) for key, value in added.items()}


def _with_options(stored: Any) -> Any:
    match stored:
        case {"options": dict(options)}:
            for marker in options.keys() & _ADDED_TO_OPTIONS.keys():
                stored = _filled(stored, {"options": _ADDED_TO_OPTIONS[marker]})
    return stored


def _curriculum(stored: Any, episodes: Any) -> Any:
    """Those that choose goals have a bandwidth. `hgg` matched four trajectories for each of a round's `episodes`."""
    match stored:
        case {"options": {"bandwidth": _, "lipschitz": _, "start_weight": _}} if isinstance(episodes, int):
            kept = {"normalise": False, "trajectories": min(4 * episodes, 10_000), "least_move": 0.0}
            return _filled(stored, {"options": {"roaming": 0.0, **kept}})
        case {"options": {"bandwidth": _}}:
            return _filled(stored, {"options": {"roaming": 0.0}})
    return stored


def _level(stored: Any) -> Any:
    level = _with_options(_filled(stored, _ADDED_TO_LEVELS))
    match level:
        case {"learner": {"name": str(), "options": dict()} as learner, "options": dict(options)}:
            level["learner"] = _learner(learner, samples_actions=bool(options.get("stochastic")))
    return level


def _learner(stored: dict[str, Any], samples_actions: bool) -> dict[str, Any]:
    name, options = stored["name"], dict(stored["options"])
    is_own = ":" in name
    twins = stored.get("twin_critic") if is_own else options.pop("twin_critic", stored.get("twin_critic"))
    is_like_sac = is_own and samples_actions  # which class it builds on cannot be seen without importing it
    critics = stored.get("critics") or (2 if twins or is_like_sac else 1)
    if name == "hiro":
        options.setdefault("compared_steps", 4)
    new = {"imitation": 0.0} | stored | {"options": options, "critics": critics}
    gone = {"twin_critic", "bfloat16", *(options.keys() & _FLAT)}  # of two spellings, `options` won
    # What a learner never read need not be kept, and would draw a warning once it is not the default.
    if name in ("sac", *_WITHOUT_CRITICS_KEY):
        gone |= {*_DDPG_ONLY}
    if name in _WITHOUT_CRITICS_KEY or (name == "sac" and not stored.get("critics")):  # SAC has twins by definition
        gone.add("critics")
    return {key: value for key, value in new.items() if key not in gone}


def _graph(state: State) -> None:
    edges = state["edges"]
    if edges.shape[1] == 4:  # each led both ways, and crossings were not counted
        state["edges"] = np.pad(np.concatenate([edges, edges[:, [1, 0, 2, 3]]]), [(0, 0), (0, 1)], constant_values=1)
    state.setdefault("jumps", np.zeros((0, 3), int))
    state.setdefault("lengths", None)
    state |= {"paid": {"cost": state["paid"]} if "paid" in state else {}, "prices": {}}
