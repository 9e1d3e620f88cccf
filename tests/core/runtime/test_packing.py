import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from hrl_rollout.core.runtime.packing import pack, unpack

leaves = st.none() | st.integers() | st.floats() | st.text() | arrays(st.sampled_from("?ifd"), array_shapes(min_side=0))
trees = st.recursive(leaves, lambda below: st.lists(below) | st.dictionaries(st.text(max_size=5), below), max_leaves=8)


@given(trees)
def test_state_survives_packing(state):
    np.testing.assert_equal(unpack(pack(state)), state)


@pytest.mark.parametrize("value", [object(), np.array([object()])])
def test_nothing_is_pickled(value):
    with pytest.raises((TypeError, ValueError)):
        pack({"value": value})
