"""A trained network policy's state, for a policy that sees further observations."""

import re

import numpy as np

from hrl_rollout.core.types import Array, State
from hrl_rollout.policies.network_policy import NetworkPolicy
from hrl_rollout.policies.networks import Mlp

_FURTHER_CRITIC = re.compile(r"^(twin|critic_\d+)")


def widened(source: NetworkPolicy, policy: NetworkPolicy, kept: Array) -> State:
    """`kept` is where each observation that `source` saw lies among those that `policy` sees.

    The further ones get weights of 0, so it acts as it did until it learns to use them. Observations come first among
    a network's inputs. What only a learner adds, other than critics, starts afresh.
    """
    state, added = source.get_state(), len(policy.observed) - len(kept)

    def places(before: int, after: int) -> Array:
        """Where each entry of an axis goes."""
        return np.arange(before) if before == after else np.append(kept, np.arange(len(kept), before) + added)

    def spread(values: Array, into: Array) -> Array:
        into[np.ix_(*map(places, values.shape, into.shape))] = values
        return into

    def network(weights: Array, old: Mlp, new: Mlp) -> Array:
        layers = zip(old.parts, old.shapes, new.shapes, strict=True)
        parts = [spread(weights[part].reshape(before), np.zeros(after)) for part, before, after in layers]
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32)

    for kind in ("weights", "targets"):
        shaped_like = {name: _FURTHER_CRITIC.sub("critic", name) for name in state[kind]}
        state[kind] = {
            name: network(state[kind][name], source.networks[like], policy.networks[like])
            for name, like in shaped_like.items()
            if like in source.networks
        }
    moments = spread(state["normaliser"]["moments"], policy.normaliser.get_state()["moments"].copy())
    return state | {"normaliser": state["normaliser"] | {"moments": moments}}
