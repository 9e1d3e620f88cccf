"""The exam: trains every claim of `claims.yaml`, scores it, and writes `docs/results.md`."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
