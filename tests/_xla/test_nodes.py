import inspect
import pkgutil
from importlib import import_module

import jax
import jax.numpy as jnp
from flax import struct

import heistjax
from heistjax._xla.nodes import Node
from tests.support.dice import DICE


def twin(number):
    """A policy that differs from the others in its code alone, as a notebook's edited cell does."""

    class Twin(heistjax.Policy):
        least: int = heistjax.setting(1)

        def act(self, memory, view, random):
            return memory, {"take": jnp.int32(number)}

    return Twin()


def test_classes_with_like_fields_have_unlike_structures():
    class Copy(type(DICE)):
        pass

    structure = jax.tree.structure
    assert structure(twin(0)) != structure(twin(1))
    assert structure(Copy(DICE.id, DICE.rules)) != structure(DICE)
    assert structure(DICE.configure(target=3)) == structure(DICE)


def test_jit_never_runs_the_program_of_another_class():
    take = jax.jit(lambda policy: policy.act((), None, 0)[1]["take"])
    assert [int(take(twin(number))) for number in range(150)] == list(range(150))


def test_the_mark_stays_out_of_sight():
    policy = twin(0)
    changed = jax.tree.map(lambda x: x + 1, policy)
    assert changed == type(policy)(2) == policy.replace(least=2)
    assert repr(changed).endswith("Twin(least=2)")


def test_every_record_of_the_package_is_marked():
    found = [
        cls
        for module in pkgutil.walk_packages(heistjax.__path__, "heistjax.")
        if not module.name.endswith(("__main__", "jaxmarl"))
        for _, cls in inspect.getmembers(import_module(module.name), inspect.isclass)
        if issubclass(cls, struct.PyTreeNode) and cls.__module__ == module.name
    ]
    assert heistjax.Game in found
    assert [cls for cls in found if not issubclass(cls, Node)] == []
