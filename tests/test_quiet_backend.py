"""TensorFlow is loaded without a word, unless the user asks otherwise."""

import os
import subprocess
import sys

# Stands in for TensorFlow, and tells what the real one would read as it loads.
SPY = """
import os
print(os.environ["TF_ENABLE_ONEDNN_OPTS"], os.environ["TF_CPP_MIN_LOG_LEVEL"])
"""


def test_the_notices_are_off_before_tensorflow_loads_and_a_users_setting_wins(tmp_path):
    (tmp_path / "tensorflow.py").write_text(SPY)
    unset = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}

    def seen(**own):
        command = [sys.executable, "-c", "import hrl_rollout.learners.backend"]
        return subprocess.check_output(command, cwd=tmp_path, env=unset | own, text=True).split()

    assert seen() == ["0", "3"]
    assert seen(TF_ENABLE_ONEDNN_OPTS="1", TF_CPP_MIN_LOG_LEVEL="0") == ["1", "0"]
