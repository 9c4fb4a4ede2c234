import os
import shutil
import tempfile

import jax
import pytest

from heistjax import headroom

# Compiling is most of the suite's time. One cache for the run lets its workers and the commands
# that it starts share programs, and keeps the tests out of the user's own cache.
_OWNS_CACHE = "JAX_COMPILATION_CACHE_DIR" not in os.environ
if _OWNS_CACHE:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="heistjax-tests-")
jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_num_cpu_devices", 1)  # or the first command to run would decide

# Ids that run much the same code as others of their game.
_VARIANTS = (
    "lighthouse-spring-tide-v0",
    "lighthouse-large-v0",
    "heist32-timelock-v0",
    "heist-medium-v0",
    "heist-large-v0",
    "heist-v0",
)


def pytest_unconfigure():
    if _OWNS_CACHE:
        shutil.rmtree(os.environ["JAX_COMPILATION_CACHE_DIR"], ignore_errors=True)


def pytest_collection_modifyitems(items):
    for item in items:
        if any(mark.args[0] in _VARIANTS for mark in item.iter_markers("xdist_group")):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _compile_quickly(request):
    """Unoptimised code compiles in half the time, and most tests play too little to notice."""
    quickly = request.node.get_closest_marker("optimised") is None
    jax.config.update("jax_disable_most_optimizations", quickly)


@pytest.fixture(autouse=True)
def _make_room():
    """Sooner than the package would, so that no test loses its programs halfway."""
    headroom.make_room(share=0.4)
