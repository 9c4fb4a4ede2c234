import importlib.util
import os
import shutil
import tempfile

import jax
import pytest

from heistjax.registry import GAMES
from heistjax.runtime import fusing, jit_cache

# Compiling is most of the suite's time. One cache for the run lets its workers and the commands
# that it starts share programs, and keeps the tests out of the user's own cache.
_OWNS_CACHE = "JAX_COMPILATION_CACHE_DIR" not in os.environ
if _OWNS_CACHE:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="heistjax-tests-")
    os.environ["XDG_CACHE_HOME"] = os.environ["JAX_COMPILATION_CACHE_DIR"]  # for journals
jax.config.update("jax_compilation_cache_dir", os.environ["JAX_COMPILATION_CACHE_DIR"])
jax.config.update("jax_disable_most_optimizations", True)
jax.config.update("jax_num_cpu_devices", 1)  # or the first command to run would decide

# JaxMARL has an environment of its own, so that it holds back no version that the rest run on.
_HAS_JAXMARL = importlib.util.find_spec("jaxmarl") is not None
collect_ignore = [] if _HAS_JAXMARL else ["adapters/test_jaxmarl.py"]

# A group runs on one worker, which compiles its programs once. These folders and files play
# Lighthouse throughout; other tests name their group themselves.
_ON_LIGHTHOUSE = (
    "replay/",
    "games/lighthouse/",
    "cli/test_parity",
    "cli/test_verify",
    "cli/test_watch",
)

# `make test` compiles one id of each game. The tests that compile another are marked as below.
_TIERS = {
    "lighthouse-v0": None,
    "heist32-v0": None,
    "heist-small-v0": None,
    "rendezvous-v0": None,
    "heist-tiny-v0": "medium",
    "heist32-static-v0": "medium",
    "heist-alarm-medium-v0": "medium",
}


def pytest_unconfigure():
    if _OWNS_CACHE:
        shutil.rmtree(os.environ["JAX_COMPILATION_CACHE_DIR"], ignore_errors=True)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("jaxmarl") and not _HAS_JAXMARL:
            item.add_marker(pytest.mark.skip("needs JaxMARL: run make test-jaxmarl"))
        group = item.get_closest_marker("xdist_group")
        if not group and item.nodeid.removeprefix("tests/").startswith(_ON_LIGHTHOUSE):
            item.add_marker(pytest.mark.xdist_group("lighthouse-v0"))
        if group and group.args[0] in GAMES and (tier := _TIERS.get(group.args[0], "slow")):
            item.add_marker(tier)


@pytest.fixture(autouse=True)
def _compile_quickly(request):
    """Unoptimised code compiles in half the time, and most tests play too little to notice."""
    quickly = request.node.get_closest_marker("optimised") is None
    jax.config.update("jax_disable_most_optimizations", quickly)
    yield
    # Or the next test's shared fixtures, which are set up before this one, would round otherwise.
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(autouse=True)
def _make_room():
    """Sooner than the package would, so that no test loses its programs halfway."""
    jit_cache.evict_if_full(share=0.4)


@pytest.fixture(params=["fused", "xla"])
def each_engine(request, monkeypatch):
    """Runs a test with the usual choice of engine, and again with XLA as the default."""
    if request.param == "xla":
        monkeypatch.setattr(fusing, "checked_engine", lambda engine: engine or "xla")
