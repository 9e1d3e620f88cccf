import gc
import os
from pathlib import Path

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Commands that tests start can name the modules in this folder, such as toys:Plane-v0.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all that TensorFlow and the other imports have made
