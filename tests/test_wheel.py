"""What is shipped: a wheel that works outside the checkout, in folders of a readable size."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_trains_the_maze_quietly(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    shutil.copytree(ROOT, source, ignore=lambda folder, names: unwanted(folder, names) if Path(folder) == ROOT else [])
    install = ["install", "--quiet", "--no-deps", "--no-compile", "--target", site, source]  # which builds the wheel
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def shipped(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts}

    presets = {"configs" / path for path in shipped(ROOT / "configs")}
    assert shipped(site / "hrl_rollout") == shipped(ROOT / "hrl_rollout") | presets

    shutil.rmtree(source)
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "capture_output": True, "text": True}
    where = subprocess.run([sys.executable, "-c", "import hrl_rollout; print(hrl_rollout.__file__)"], **installed)
    assert where.stdout.startswith(str(site))
    short = "total_steps=800 rollout_batch_size=1 evaluation.episodes=1".split()
    run = subprocess.run([site / "bin/hrl-rollout", "train", "point-maze-large", *short], **installed)
    assert (run.returncode, run.stderr) == (0, "")
    assert (tmp_path / "runs/point-maze-large/checkpoints/best.npz").exists()


def test_no_folder_of_the_package_has_over_twenty_files():
    files = [path for path in (ROOT / "hrl_rollout").rglob("*.*") if "__pycache__" not in path.parts]
    [(folder, count)] = Counter(path.parent for path in files).most_common(1)
    assert count <= 20, f"Split {folder}."
