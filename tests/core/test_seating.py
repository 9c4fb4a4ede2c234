import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import InputError, Policy, PrivilegedPolicy
from tests.support.dice import DICE
from tests.support.errand import ERRAND

TAKE = {"take": 1}


def policy(act=None, start=None, base=Policy):
    methods = {"act": act and (lambda self, *x: act(*x)), "start": start and (lambda *_: start())}
    return type(
        "Mine", (base,), {k: v for k, v in methods.items() if v} | {"__module__": __name__}
    )()


SLIPS = {
    "its memory and then its action": policy(lambda memory, view, random: TAKE),
    "from act, not None": policy(lambda memory, view, random: None),
    r"memory \(\) and returned uint32\[\]: have start": policy(lambda m, v, random: (random, TAKE)),
    r"memory int32\[\] and returned .*float32": policy(lambda m, v, r: (m + 0.5, TAKE), lambda: 0),
    r"returned float32\[3\]": policy(lambda m, v, r: (jnp.zeros(3), TAKE), lambda: jnp.zeros(2)),
    "keep only numbers and arrays": policy(lambda m, v, r: (m, TAKE), lambda: "north"),
    r"chose 'yes' for take: return its number.*'no', 'yes'": policy(
        lambda m, v, r: (m, {"take": "yes"})
    ),
    "one whole number for each of take.*not 1": policy(lambda m, v, r: (m, 1)),
    "one whole number for each of take.*None": policy(lambda m, v, r: (m, {"take": None})),
    r"no act method: define act\(self, memory, view, random\)": policy(),
    "no act_with method": policy(lambda m, v, r: (m, TAKE), base=PrivilegedPolicy),
    "in place of if": policy(lambda m, v, r: (m, TAKE if v.obs["die"] > 3 else {"take": 0})),
    "NumPy and lists": policy(lambda m, v, r: (m, {"take": np.asarray(v.obs["die"])})),
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_gets_one_line_that_names_the_policy_and_the_fix(message):
    team = heistjax.make_team(DICE, SLIPS[message])
    for play in (lambda: heistjax.sweep(DICE, team, 2), lambda: heistjax.rollout(DICE, team, 1)):
        with pytest.raises(InputError, match=f"^policy Mine.*{message}") as caught:
            play()
        assert "\n" not in str(caught.value)


def test_it_is_named_inside_a_policy_of_ours():
    with pytest.raises(InputError, match="policy Mine has no act"):
        heistjax.credit(ERRAND, policy(), 2)


def test_a_python_number_may_replace_an_array_in_the_memory():
    mine = policy(lambda memory, view, random: (0, TAKE), lambda: jnp.float32(2))
    assert (
        heistjax.sweep(DICE, mine, 9).rows[0].metrics
        == heistjax.sweep(DICE, None, 9).rows[0].metrics
    )


def test_a_memory_may_hold_a_random_key():
    mine = policy(
        lambda key, view, random: (jax.random.split(key)[0], TAKE), lambda: jax.random.key(1)
    )
    assert (
        heistjax.sweep(DICE, mine, 9).rows[0].metrics
        == heistjax.sweep(DICE, None, 9).rows[0].metrics
    )
