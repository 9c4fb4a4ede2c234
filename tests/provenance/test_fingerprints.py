import itertools
import sys

import jax
import pytest

from heistjax import Team, make_team
from heistjax.agents.basic import Random
from heistjax.games.rendezvous.teams import Optimal
from heistjax.provenance.fingerprints import fingerprint
from tests.support.dice import DICE

SOURCE = """
import flax.linen as nn
import jax
import numpy as np
from flax import struct
from heistjax import Policy

LIMIT = 3

@jax.jit
def good(die):
    return die >= LIMIT

class Net(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x):
        return nn.relu(nn.Dense(self.width)(x))

class Mine(Policy):
    weights: dict
    net: Net = struct.field(pytree_node=False)

    def act(self, memory, view, random):
        return memory, {"take": good(view.obs["die"] + 0)}

policy = Mine({"w": np.ones(4), "key": jax.random.key(0)}, Net(8))
"""
NUMBERS = itertools.count()


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def digest(source):
        name = f"fingerprinted_{next(NUMBERS)}"
        (tmp_path / f"{name}.py").write_text(source)
        sys.path_importer_cache.pop(str(tmp_path), None)
        return fingerprint(make_team(DICE, f"{name}:policy"))

    return digest


def typed(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return fingerprint(make_team(DICE, scope["policy"]))


def test_comments_layout_and_unused_code_do_not_count(saved):
    edited = SOURCE.replace("die >= LIMIT", "(die>=LIMIT)  # why") + "\nUNUSED = 1\n"
    assert saved(edited) == saved(SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ 0", "+ 1"),
        (">= LIMIT", "> LIMIT"),
        ("LIMIT = 3", "LIMIT = 4"),
        ("np.ones", "np.zeros"),
        ("key(0)", "key(1)"),
        ("Net(8)", "Net(9)"),
        ("nn.relu", "nn.tanh"),
    ],
)
def test_code_helpers_constants_and_parameters_count(saved, old, new):
    edited = SOURCE.replace(old, new)
    assert saved(edited) != saved(SOURCE)
    assert typed(edited) != typed(SOURCE) == typed(SOURCE)


def test_library_policies_count_by_name_and_fields():
    def digest(policy):
        return fingerprint(Team("mine", {"thrower": policy}))

    assert digest(Optimal(assumed_static=0.1)) == digest(
        jax.tree.map(float, Optimal(assumed_static=0.1))
    )
    assert (
        len(
            {
                digest(Random()),
                digest(Optimal(assumed_static=0.1)),
                digest(Optimal(assumed_static=0.2)),
            }
        )
        == 3
    )
