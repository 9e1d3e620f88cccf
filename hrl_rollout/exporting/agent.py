"""A whole agent as files: a model for each network level, and a description of how the levels nest."""

import json
from collections.abc import Sequence
from pathlib import Path

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_encoder import EncodedSpace
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import State
from hrl_rollout.exporting.networks import as_onnx, state_as_onnx
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.landmarks import LandmarkPolicy
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.policies.q_network import QNetworkPolicy
from hrl_rollout.policies.registry import POLICIES
from hrl_rollout.runs.folder import write_atomically, writing

FORMAT = "hrl_rollout export 1"
_EXPORTABLE = (ActorCriticPolicy, QNetworkPolicy, LandmarkPolicy)
_ONLY_FOR_LEARNING = {
    "Options",
    "observe",
    "observe_dataset",
    "metrics",
    "add_critics",
    "critic_value",
    "to_unit",
    "values",
}


def export(top: Policy, out: Path) -> list[Path]:
    """`out` is the lowest level's model, and the other files lie beside it. Returns them all."""
    if out.suffix != ".onnx" or out.is_dir():
        raise UserError(f"--out names the model to write, such as policy.onnx, and not {out}.")
    if (described := out.with_suffix(".json")).exists() and not _is_ours(described):
        raise UserError(f"The export would overwrite {described}, which no export wrote. Choose another --out.")
    levels, files, entries = top.levels(), dict[Path, bytes](), []
    _refuse_the_rest(levels)
    for h_level, level in enumerate(levels):
        entry: State = {"horizon": level.horizon, "ends_on_arrival": level.stops_at_goal(h_level)}
        entry["goal_space"] = level.goal_space.plain.model_dump(mode="json", exclude={"origins"})
        if isinstance(level, NetworkPolicy):
            path = out.with_stem(f"{out.stem}-level{h_level}") if level.child_policy else out
            files[path], entry["model"] = as_onnx(level, is_top=not h_level), path.name
        elif isinstance(level, LandmarkPolicy):
            entry["landmarks"] = _landmarks(level)
        entries.append(entry)
    task = top.task.model_dump(mode="json", include={"action_repeat", "goal_view"})
    description = {"format": FORMAT, **task, "state": top.task.keys[:-1] or ["observation"], "levels": entries}
    description["action_parts"] = [part.path for part in top.task.actions.parts] or [[]]
    if top.child_policy and (top.task.layout.depth or top.task.layout.privileged):
        path = out.with_stem(f"{out.stem}-state")
        files[path], description["state"] = state_as_onnx(top), path.name
    files[described] = json.dumps(description, indent=1).encode()
    with writing(out, "Choose another --out."):
        for path, content in files.items():
            write_atomically(path, content)
    return list(files)


def _refuse_the_rest(levels: Sequence[Policy]) -> None:
    """A subclass that only learns in its own way acts as its base does. Any other would be exported wrongly."""
    short = {path: name for name, path in POLICIES.items()}
    for h_level, level in enumerate(levels):
        kind = type(level)
        path = f"{kind.__module__}:{kind.__name__}"
        refusal = f"Cannot export level {h_level}, whose policy is {short.get(path, path)}"
        advice = "To run it outside Python, use `hrl-rollout serve`."
        if isinstance(level.goal_space, EncodedSpace):
            raise UserError(f"Cannot export level {h_level}, whose goal space has an encoder. {advice}")
        base = next((base for base in _EXPORTABLE if isinstance(level, base)), None)
        if base is None:
            raise UserError(f"{refusal}: only actor-critic, q-network and landmarks can be. {advice}")
        for name in sorted(set(dir(base)) - _ONLY_FOR_LEARNING):
            if callable(own := getattr(kind, name)) and not name.startswith("__") and own != getattr(base, name):
                raise UserError(f"{refusal}: it has its own `{name}`, which is Python. {advice}")


def _landmarks(policy: LandmarkPolicy) -> State:
    graph, edges = policy.graph, []
    if len(graph.nodes):
        edges = [[int(source), int(target), float(cost)] for (source, target), cost in graph.costs.todok().items()]
    return {
        "lookahead": policy.options.lookahead * graph.spacing,
        "stalled_within": policy.stalled_within,
        "stays_at_goal": not (policy.task.success == "arrival" and policy.ends_on_arrival),
        "nodes": graph.nodes.tolist(),
        "edges": edges,
        "jumps": list(graph.jumps),
    }


def _is_ours(description: Path) -> bool:
    try:
        return bool(json.loads(description.read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False
