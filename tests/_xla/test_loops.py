import jax
import jax.numpy as jnp
import pytest

from heistjax._xla import loops
from heistjax._xla.hints import materialize
from tests.support.host_syncs import host_syncs

NUMBERS = jnp.array([[0, 1, 9], [300, 2, 4]])


def halvings(n):
    def halve(now):
        return materialize((now[0] >> 1, now[1] + (now[0] > 0)))

    return loops.while_any(lambda now: now[0] > 0, halve, (n, jnp.int32(0)), most=9)[1]


def evened(n):
    return loops.if_any(n % 2 == 1, lambda x: x + x % 2, n)


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(
    ("function", "expected"),
    [(halvings, [[0, 1, 4], [9, 2, 3]]), (evened, [[0, 2, 10], [300, 2, 4]])],
)
def test_both_forms_give_one_result_and_only_a_cpus_has_a_flag(function, expected, fixed):
    batched = jax.jit(jax.vmap(jax.vmap(function)))
    with loops.fixed_trip_loops(fixed):
        assert batched(NUMBERS).tolist() == expected
        assert function(NUMBERS[0, 2]) == expected[0][2]
        assert len(host_syncs(batched.trace(NUMBERS).jaxpr)) == (not fixed)


def test_any_device_but_a_cpu_counts(monkeypatch):
    assert not loops.fixed_trip()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert loops.fixed_trip()
