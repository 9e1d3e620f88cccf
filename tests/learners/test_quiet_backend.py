"""TensorFlow is loaded without a word and with exact arithmetic, unless the user asks otherwise."""

import os
import subprocess
import sys

import pytest

# Stands in for TensorFlow, and tells what the real one would read as it loads.
SPY = """
import os
from unittest.mock import Mock
print(os.environ["TF_ENABLE_ONEDNN_OPTS"], os.environ["TF_CPP_MIN_LOG_LEVEL"], os.getenv("XLA_FLAGS"))
config = Mock(**{"experimental.enable_tensor_float_32_execution": lambda enabled: print(f"TF32={enabled}")})
"""


@pytest.fixture
def seen(tmp_path):
    (tmp_path / "tensorflow.py").write_text(SPY)
    unset = {name: value for name, value in os.environ.items() if not name.startswith(("TF_", "XLA_"))}
    command = [sys.executable, "-c", "from hrl_rollout import tf"]
    return lambda **own: subprocess.check_output(command, cwd=tmp_path, env=unset | own, text=True).split()


def test_the_notices_are_off_before_tensorflow_loads_and_a_gpu_is_told_to_be_exact(seen):
    assert seen(XLA_FLAGS="--other") == ["0", "3", "--other", "--xla_gpu_deterministic_ops=true", "TF32=False"]


def test_a_users_setting_wins(seen):
    own = {"TF_ENABLE_ONEDNN_OPTS": "1", "TF_CPP_MIN_LOG_LEVEL": "0", "XLA_FLAGS": "--xla_gpu_deterministic_ops=false"}
    assert seen(**own)[:-1] == list(own.values())
