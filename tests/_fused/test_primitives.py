"""Each primitive gives XLA's results, in registers and in memory."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from heistjax._fused.lowering import Unsupported
from tests._fused.engines import TARGETS, assert_same, edges

NARROW = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32"]
TYPES = [*NARROW, "int64", "uint64", "float64"]
BY_KINDS = {
    "biuf": "eq ne lt le gt ge min max",
    "biu": "bitwise_and bitwise_or bitwise_xor bitwise_not",
    "iuf": "add sub mul div sign neg",
    "iu": "rem shift_left shift_right_logical shift_right_arithmetic population_count clz",
    "if": "abs",
    "f": "sqrt floor ceil round is_finite",
}
UNARY = [
    "bitwise_not",
    "sign",
    "neg",
    "population_count",
    "clz",
    "abs",
    "sqrt",
    "floor",
    "ceil",
    "round",
    "is_finite",
]
SHAPES = [(2, 2, 4), (5, 9, 11)]  # one that is held in registers, and one in memory
LANES = 37

targets = pytest.mark.parametrize("target", TARGETS[:2], ids=str)
shapes = pytest.mark.parametrize("shape", SHAPES, ids=str)


@pytest.mark.parametrize("target", [TARGETS[0], TARGETS[-1]], ids=str)
@pytest.mark.parametrize("dtype", TYPES)
def test_elementwise_primitives_at_their_edges(dtype, target):
    kind, values = np.dtype(dtype).kind, edges(dtype)
    names = [x for kinds, names in BY_KINDS.items() if kind in kinds for x in names.split()]

    def everything(x, y):
        found = {k: getattr(lax, k)(*[x, y][: 2 - (k in UNARY)]) for k in names}
        found |= {f"to {other}": x.astype(other) for other in TYPES}
        # A known operand takes another path.
        for name, known in itertools.product(set(names) - set(UNARY), values[[0, 1, -1]]):
            found[f"{name} {known}"] = getattr(lax, name)(x, known), getattr(lax, name)(known, y)
        if kind != "b":
            found |= {"clamp": lax.clamp(x, values[3], y), "square": lax.square(x)}
            found["bits"] = lax.bitcast_convert_type(x, f"int{8 * x.dtype.itemsize}")
        if kind in "iu":
            known = values[4] if kind == "i" else values[3]
            found |= {"power": x**5, "by -1": (lax.div(x, known), lax.rem(x, known))}
        if kind == "f":
            found["even"] = jnp.round(x)
        return found | {"where": jnp.where(x < y, x, y), "pick": lax.select_n(1 + (x < y), x, y, x)}

    with jax.enable_x64(True), np.errstate(all="ignore"):
        pairs = (x.ravel() for x in np.meshgrid(values, values))
        assert_same(everything, *pairs, target=target)


def drawn(shape, dtype="int32", seed=0):
    return np.random.default_rng(seed).choice(edges(dtype), (LANES, *shape))


def indices(shape, dtype="int32", seed=1):
    """Most lie in range or just outside it, and the rest are extreme."""
    random = np.random.default_rng(seed)
    near = random.integers(-2, 6, (LANES, *shape)).astype(dtype)
    return np.where(random.random(near.shape) < 0.85, near, drawn(shape, dtype, seed))


@targets
@shapes
@pytest.mark.parametrize("dtype", ["bool", "int16"])
def test_rearrangements(shape, dtype, target):
    def everything(x):
        a, b, c = shape
        return [
            (x.reshape(b, c, a), x.reshape(a * b, 1, c), x.ravel(), x[:1].squeeze(0)),
            (x.transpose(1, 2, 0), x[::-1, :, ::-1], x[1:, ::2, 1::3], x[:0], x[-1, 1, 2]),
            (jnp.concatenate([x, x[:, :1], x[:, :0], ~x], 1), jnp.stack([x, ~x], 2)[1:]),
            (jnp.split(x, [1, 2], 2), jnp.unstack(x, axis=1), jnp.tile(x, (2, 1, 2))),
            lax.pad(x, x[0, 0, 0], [(1, 2, 0), (-1, 1, 2), (2, -3, 1)]),
            (jnp.pad(x, 1)[0, 1], jnp.pad(x, 1)[1, 1], jnp.roll(x, 3, 2)[:, 0]),
            jnp.broadcast_to(x[:, :1, None], (a, 7, 6, c)) ^ x[0, 0],
            x + lax.broadcasted_iota("int16", shape, 1) * np.arange(x.size).reshape(shape),
        ]

    assert_same(everything, drawn(shape, dtype), target=target)


@targets
@shapes
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32"])
def test_reductions(shape, dtype, target):
    def everything(x):
        found = [(f(x, axis)) for f in (jnp.argmax, jnp.argmin) for axis in (None, 1)]
        if dtype == "float32":  # XLA's sums are in another order, and its folds may pass over NaN
            x = jnp.nan_to_num(x).clip(-4, 4).round()
        for axes in (None, 0, 2, (0, 1), (2, 0)):
            found += [x.sum(axes), x.max(axes), x.min(axes), x.any(axes), x.all(axes)]
        found += [x.cumsum(2), x.ravel().cumsum(), x[0].prod(0), x[:0].sum(), x[:0].all(0)]
        if dtype in ("uint8", "int32"):
            found += [lax.cummax(x, 1, reverse=True), lax.cummin(x), lax.cumprod(x, 2)]
            found += [jnp.sort(x, 1), jnp.argsort(x[0], descending=True)]
            found += [x[0] @ x[1].T, jnp.einsum("abc,adc->abd", x, x), lax.reduce_xor(x, (1,))]
        return found

    assert_same(everything, drawn(shape, dtype), target=target)


@targets
@shapes
@pytest.mark.parametrize(
    ("dtype", "index"), [("bool", "int8"), ("int32", "uint32"), ("int16", "int32")]
)
def test_computed_indices_are_clamped_or_dropped(shape, dtype, index, target):
    table = np.arange(np.prod(shape)).reshape(shape)

    def everything(x, at, many):
        starts, part = list(at), ~x[:2, :1, :3]
        found = [lax.dynamic_slice(y, starts, part.shape) for y in (x, ~x, table)]
        found += [lax.dynamic_update_slice(x, part, starts), jnp.asarray(table)[at[0], at[1]]]
        found += [jax.vmap(lambda row, i: (row[i], row.at[i].set(row[0])))(x, many[: len(x)])]
        for mode in ("clip", "fill", "drop", "promise_in_bounds"):
            found += [x.at[at, :, at[::-1]].get(mode=mode), x.at[:, many].get(mode=mode)]
            if mode != "promise_in_bounds":
                found += [x.at[:, at[0]].set(~x[:, 0], mode=mode), x.at[many].max(x[1], mode=mode)]
        if dtype != "bool":
            found += [x.at[0, 1, many].add(many.astype(dtype)), x.at[at, 0].mul(3), x.at[at].min(2)]
            found += [x.at[at, 1].subtract(1), jnp.take_along_axis(x, at[None, None], 2)]
        return found

    assert_same(
        everything,
        drawn(shape, dtype),
        indices((3,), index),
        indices((40,), index, 2),
        target=target,
    )


def test_a_window_that_is_partly_out_of_range_is_not_written_at_all():
    numbers = lax.ScatterDimensionNumbers((1,), (), (0,))

    def scattered(x, at):
        return [lax.scatter_add(y, at, jnp.ones((2, 3), "int32"), numbers) for y in (x, x[:5])]

    assert_same(scattered, drawn((50,)), indices((2, 1)) * np.int32([[1], [12]]))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: lax.rem(x * 0.5, 3.0), "this use of the primitive rem"),
        (lambda x: lax.bitcast_convert_type(x, "uint8"), "this use of the primitive bitcast"),
        (lambda x: (x * 0.5) @ (x * 0.5), "this use of the primitive dot_general"),
        (lambda x: x.at[1].apply(jnp.negative), "this use of the primitive scatter"),
        (lambda x: jnp.argsort(x, stable=False), "this use of the primitive sort"),
        (lambda x: x + jnp.isfinite(np.float16(1)), "the type float16"),
        (lambda x: x.astype("bfloat16"), "the type bfloat16"),
        (lambda x: jnp.broadcast_to(x, (2**17, 50)).sum(), "an array as large as"),
    ],
)
def test_what_has_no_rule_is_refused(function, words):
    with pytest.raises(Unsupported, match=words):
        assert_same(function, drawn((50,)))


def test_windows_that_overlap_are_written_one_after_another():
    numbers = lax.ScatterDimensionNumbers((0,), (), (0,))
    starts = np.random.default_rng(0).integers(0, 5, (LANES, 6, 1), np.int32)
    assert_same(lambda *x: lax.scatter(*x, numbers), drawn((8,)), starts, drawn((3, 6), seed=1))


def test_a_subnormal_number_compares_as_zero():
    tiny = np.float32([1e-40, -1e-40, 0, 1e-37])
    assert_same(lambda x: (x > 0, x == -x, x.astype(bool)), tiny)
