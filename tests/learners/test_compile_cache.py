import os
import subprocess
import sys

import pytest

from hrl_rollout.learners import compile_cache
from hrl_rollout.learners.compile_cache import private_folder, use_compile_cache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("TF_XLA_FLAGS", "--other")
    monkeypatch.setattr(compile_cache, "_LEAST_FREE_BYTES", 0)


def test_xla_is_given_the_folder_unless_the_user_has_turned_the_cache_off(monkeypatch):
    use_compile_cache()
    assert os.environ["TF_XLA_FLAGS"].startswith(f'--other --tf_xla_persistent_cache_directory="{private_folder()}"')
    monkeypatch.setenv("TF_XLA_FLAGS", "--tf_xla_persistent_cache_directory=")
    use_compile_cache()
    assert os.environ["TF_XLA_FLAGS"] == "--tf_xla_persistent_cache_directory="


def test_another_cpu_gets_another_folder(monkeypatch):
    first = private_folder()
    monkeypatch.setattr(compile_cache, "cpu_features", lambda: ["sse2"])
    assert private_folder() not in (first, None)


def test_an_inherited_flag_gives_way_to_this_cpus_folder(monkeypatch):
    with monkeypatch.context() as parent:
        parent.setattr(compile_cache, "cpu_features", lambda: ["sse2"])
        theirs = private_folder()
        use_compile_cache()
    inherited = os.environ["TF_XLA_FLAGS"]
    use_compile_cache()
    assert private_folder() in set(theirs.parent.iterdir()) - {theirs}
    assert os.environ["TF_XLA_FLAGS"] == inherited.replace(str(theirs), str(private_folder()))


def test_a_folder_of_the_users_is_divided_by_cpu_too(monkeypatch, tmp_path):
    name = private_folder().name
    monkeypatch.setenv("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory='{tmp_path}/my cache' --other")
    use_compile_cache()
    folder = tmp_path / "my cache/hrl_rollout" / name
    assert os.environ["TF_XLA_FLAGS"].startswith(f'--other --tf_xla_persistent_cache_directory="{folder}"')


def test_a_folder_that_is_open_to_others_or_cannot_be_made_is_not_used(tmp_path, monkeypatch):
    private_folder().parent.chmod(0o777)
    assert private_folder() is None
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    use_compile_cache()
    assert os.environ["TF_XLA_FLAGS"] == "--other"


def test_only_the_newest_entries_are_kept(monkeypatch):
    monkeypatch.setattr(compile_cache, "MAX_ENTRIES", 2)
    folder = private_folder()
    for written, name in enumerate("cab"):
        (folder / name).touch()
        os.utime(folder / name, (written, written))
    assert sorted(entry.name for entry in private_folder().iterdir()) == ["a", "b"]


def test_xla_writes_an_entry_and_a_damaged_one_is_replaced(monkeypatch):
    monkeypatch.delenv("TF_XLA_FLAGS")
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")  # as the backend does; the folder depends on it
    script = """
import sys
import numpy as np
from hrl_rollout.learners import compile_cache
compile_cache._LEAST_FREE_BYTES = 0
from hrl_rollout.learners.compiled import Compiled
print(Compiled(lambda x: 2 * x)(np.float32(21)), "keras" in sys.modules)
"""
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["42.0", "False"]
        (entry,) = private_folder().iterdir()
        assert entry.stat().st_size > 100
        entry.write_bytes(entry.read_bytes()[:100])
