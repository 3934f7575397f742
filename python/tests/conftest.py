import os

import pytest
from hypothesis import HealthCheck, settings
from libraries import NAMES, open_library

# JAX would take most of the GPU from PyTorch and CuPy.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ARGREDUCE_CASES", 25)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=NAMES)
def library(request):
    """Each array library on each of its devices. One that is absent skips the test."""
    return open_library(request.param)
