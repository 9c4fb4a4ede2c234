"""Whole programs give XLA's results: those whose lanes take different paths, and random ones."""

import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from heistjax._fused import native
from heistjax._fused.arrays import Arrays
from heistjax._fused.stages import SIGNATURE, Stage
from tests._fused.engines import TARGETS, assert_same

targets = pytest.mark.parametrize("target", TARGETS, ids=str)
NUMBERS = np.arange(1, 42, dtype=np.int32)


def collatz(n):
    def step(now):
        n, steps, seen = now
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1, seen.at[n].add(1)

    return lax.while_loop(lambda now: now[0] != 1, step, (n, 0, jnp.zeros(100, "int8")))


@targets
def test_a_lane_that_has_left_a_loop_keeps_its_values(target):
    assert_same(collatz, NUMBERS, target=target)


@targets
def test_a_loop_is_not_held_open_by_a_lane_that_skips_it(target):
    """From 0, the loop would never end."""
    assert_same(
        lambda n: lax.cond(n > 0, collatz, lambda _: collatz(3), n), NUMBERS % 4, target=target
    )


@targets
def test_carried_arrays_may_swap_places_and_read_their_neighbours(target):
    def shuffled(n):
        first = jnp.arange(70) * n, jnp.arange(70) ^ n
        return lax.fori_loop(0, n % 5, lambda i, x: (x[1], x[0][::-1] + jnp.roll(x[1], i)), first)

    assert_same(shuffled, NUMBERS, target=target)


@targets
@pytest.mark.parametrize(("length", "reverse"), [(0, False), (3, True), (50, False)])
def test_scans_with_inputs_and_outputs(length, reverse, target):
    def scanned(n):
        def step(total, row):
            return total * 3 + row[n % 2], (total, row + total, jnp.arange(40) * total)

        return lax.scan(step, n, jnp.arange(2 * length).reshape(length, 2) * n, reverse=reverse)

    assert_same(scanned, NUMBERS, target=target)


def flooded(x):
    wide = jnp.pad(x, 1)
    return x | wide[2:, 1:-1, 2:] | jnp.concatenate([x[1:], x[:1]])


@pytest.mark.parametrize(
    ("step", "times"),
    [(lambda x: x * 3 + 1, 1500), (lambda x: x[np.array([1, 2, 0])], 100), (flooded, 60)],
)
def test_a_long_chain_of_large_arrays_fits_the_stack(step, times):
    def chain(n):
        x = jnp.arange(27).reshape(3, 3, 3) * n
        for _ in range(times):
            x = step(x)
        return x

    assert_same(chain, NUMBERS, target=(8, 0))


def random_function(draw, depth):
    """Returns a function from a number and a matrix to another of each, in the same types."""
    inner = [random_function(draw, depth - 1) for _ in range(2 * bool(depth))]
    k, axis = draw.randrange(1, 9), draw.randrange(2)
    steps = [
        lambda n, x: (n * 31 + x.sum(), x ^ n),
        lambda n, x: (n >> k ^ x[n, k], x.at[n % 7, n >> 3 & 7].add(k)),
        lambda n, x: (n + x.argmax(), jnp.roll(x, n, axis) - x.cumsum(axis)),
        lambda n, x: (n // (x[0, 0] & 3), jnp.where(x > n, x << (n & 63), x[::-1] % k)),
        lambda n, x: (n - x[1].max(), x.T.reshape(x.shape) + x.min(axis, keepdims=True)),
        lambda n, x: (n, lax.dynamic_update_slice(x, x[:2, :2].astype("int8") * n, (n % 9, k))),
        lambda n, x: (n + 1, jnp.take(x, x[0, :1] & 3, axis) * jnp.pad(x, 1)[:-2, 2:]),
    ]
    if inner:
        steps += 2 * [
            lambda n, x: lax.switch(n % 4 - 1, [*inner, lambda *same: same], n, x),
            lambda n, x: lax.cond(n & k > 0, *inner, n, x),
            lambda n, x: lax.fori_loop(0, n & 3, lambda i, y: inner[0](y[0] + i, y[1] + x), (n, x)),
            lambda n, x: lax.fori_loop(
                0, 2, lambda i, y: inner[1](y[0] + y[1][i, i], y[1]), (n, x)
            ),
            lambda n, x: lax.scan(lambda m, row: (inner[0](m, x + row)[0], row * m), n, x),
        ]
    chosen = draw.choices(steps, k=3)

    def function(n, x):
        for step in chosen:
            n, x = step(n, x)
        return n, x

    return function


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(x, marks=pytest.mark.slow) for x in range(8, 60))]
)
def test_random_programs(seed):
    draw, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = draw.choice([(2, 3), (4, 4), (3, 13), (12, 10)])
    n, x = (numbers.integers(-99, 99, (21, *own), np.int32) for own in ((), shape))
    assert_same(random_function(draw, 2), n, x, target=TARGETS[seed % len(TARGETS)])


def test_a_program_compiles_for_arm():
    llvm = native._llvm()
    llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine()
    Stage.of(lambda _, n: collatz(n), (), jax.ShapeDtypeStruct((), "int32")).write(b := Arrays(8))
    with native.optimised(b.text(SIGNATURE)[0], machine, 1) as module:
        assert ".4s" in machine.emit_assembly(module)
