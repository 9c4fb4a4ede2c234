"""Each check catches a planted fault, and says where it is."""

import random
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from examples.signpost import GAME, Rules, Signpost, State, disguise
from heistjax import InputError, rng, setting
from heistjax.core import Event, Piece
from heistjax.core.game import by_seat
from heistjax.testing import check_game
from tests.support.dice import DICE
from tests.support.signposts import (
    DRAWN,
    SCRAWLED,
    TWINNED,
    Drawn,
    Twinned,
    in_outcome,
    in_state,
    in_view,
    planted,
)

AT = r"on seed \d+ at tick \d+"
TOLD = {
    "returns": lambda game, metrics: metrics["success"] - 0.01 * metrics["ticks"],
    "disguise": disguise,
    "seeds": 1000,
}


def standing(*pieces):
    return {"base": Drawn, "draw_pieces": lambda *_: list(pieces)}


def telling(event):
    return {"narrate": lambda *_: [event]}


def safe(draw):
    return {"reset": lambda state: state._replace(safe=jnp.int32(draw(state.seed)))}


def endless(state, after, outcome):
    return after._replace(done=outcome.terminated), outcome._replace(truncated=False)


def repeating(state, after, outcome):
    """The sign is drawn at random, and is the next seed's of a tick before."""
    return after._replace(sign=rng.below(rng.draw(state.seed + state.tick, 1, 0), 5)), outcome


@jax.custom_batching.custom_vmap
def batch_size(seed):
    return jnp.int32(1)


batch_size.def_vmap(lambda size, _, seed: (jnp.full(size, 1 + (size < 9), "int32"), True))


class StaticCost(Rules):
    step_cost: float = setting(0.01, static=True)


class Narrow(Signpost):
    roles = GAME.roles


class Unfrozen(Signpost):
    """It overrides `step` itself, so the base class repairs nothing."""

    def step(self, state, actions, rules):
        outcome = super().step(state, actions, rules)[1]
        return self._step(state, by_seat(self, actions), rules)[0], outcome


TRACED = [
    ("types", {"metric_names": ["success"]}, "metric_names must be a tuple"),
    ("types", {"step": in_state(lambda _, x: {"sign": x.sign / 2})}, "sign is int32.* and float32"),
    (
        "types",
        {"base": Unfrozen, "step": in_state(lambda _, x: {"sign": 0})},
        r"drifts: sign is int32\[\] from _reset and weak int32\[\]",
    ),
    (
        "types",
        {"observe": in_view("obs", lambda x: {"sign": x.sign.astype("int8")})},
        r"obs.sign of walker is int8\[\], and is declared as int32\[\]",
    ),
    (
        "types",
        {"observe": in_view("obs", lambda x: {"sign": x.place})},
        r"obs of walker has sign as int32\[2\]",
    ),
    (
        "randomness",
        safe(lambda seed: jax.random.randint(jax.random.key(seed), (), 1, 5)),
        "_reset uses jax.random",
    ),
    ("randomness", safe(lambda _: np.random.randint(1, 5)), "_reset uses numpy.random"),
    (
        "randomness",
        {"step": in_state(lambda *_: {"sign": random.randrange(5)})},
        "_step uses Python's random",
    ),
    (
        "randomness",
        safe(lambda _: np.random.default_rng().integers(1, 100)),
        "_reset differs each time",
    ),
    (
        "randomness",
        safe(lambda seed: jax.pure_callback(np.copy, jax.ShapeDtypeStruct((), "u4"), seed)),
        "_reset calls back into Python",
    ),
    ("retracing", {"rules": StaticCost()}, "the rule step_cost compiles the game again"),
]
PLAYED = [
    (
        "starts",
        {"reset": lambda x: x._replace(done=x.seed == 777)},
        "on seed 777, _reset gives a state that is done",
    ),
    ("starts", {"reset": lambda x: x._replace(seed=x.seed + 1)}, "a state with another seed"),
    ("starts", {"reset": lambda x: x._replace(tick=x.tick + 1)}, "a tick other than 0"),
    ("endings", {"step": in_state(lambda x, _: {"tick": x.tick})}, f"tick up by one, {AT}"),
    ("endings", {"step": in_state(lambda x, _: {"seed": x.seed + 1})}, f"changes the seed, {AT}"),
    ("endings", {"step": endless}, r"outlast max_ticks=12, on seed \d+ at tick 11"),
    ("endings", {"step": in_state(lambda *_: {"done": False})}, f"done at odds .*, {AT}"),
    ("endings", {"step": in_outcome(lambda x, _: {"truncated": x.done})}, "both terminated and"),
    (
        "endings",
        {"step": in_outcome(lambda x, _: {"terminated": False, "truncated": x.done})},
        "truncated before max_ticks=12",
    ),
    ("limit", {"step": endless, "rules": Rules(max_ticks=100)}, "outlast max_ticks=1,"),
    (
        "limit",
        {"step": in_outcome(lambda x, _: {"terminated": x.done, "truncated": False})},
        f"the tick limit as terminated, {AT}",
    ),
    (
        "finite",
        {"step": in_outcome(lambda x, y: {"reward": y.reward | {"guide": 1 / x.sign}})},
        f"the reward of guide is inf, {AT}",
    ),
    (
        "finite",
        {"metrics": lambda _, x, rules: {"success": x.done, "ticks": x.sign / x.sign}},
        f"the metric ticks is nan, {AT}",
    ),
    ("frozen", {"base": Unfrozen}, f"changes after the end, {AT}"),
    (
        "ranges",
        {"observe": in_view("obs", lambda x: {"sign": x.tick})},
        r"sign of walker is 5, on seed \d+ at tick 5, outside its range of 0 to 4",
    ),
    (
        "masks",
        {"observe": in_view("legal", lambda x: {"move": jnp.full(5, x.tick != 2)})},
        "walker has its idle choice wait of move masked, on seed 1 at tick 2",
    ),
    (
        "masks",
        {"observe": in_view("legal", lambda x: {"move": jnp.arange(5) != 2})},
        f"east by walker is masked in move but changes state.place, {AT}",
    ),
    (
        "returns",
        {"step": in_outcome(lambda _, y: {"reward": y.reward | {"walker": 2 * y.reward["guide"]}})},
        "the rewards of walker add up to .* on seed 1,",
    ),
    (
        "leaks",
        {"observe": in_view("legal", lambda x: {"move": jnp.arange(5) != x.safe})},
        f"legal.move of walker changes with what disguise hides from it, {AT}",
    ),
    (
        "state_features",
        {"base": Drawn, "snapshot": lambda _, x, rules: {"place": 2 * x.place}},
        f"place of the state is -?4, {AT}",
    ),
    (
        "state_features",
        {"base": Drawn, "describe_board": lambda _, x: {}},
        "safe must be in state_features and",
    ),
    (
        "state_features",
        {"base": Drawn, "snapshot": lambda _, x, rules: {"place": x.sign}},
        r"place is int32\[\]: make it whole numbers of shape \(2,\)",
    ),
    ("drawing", {"base": Drawn, "legend": {"_<é": "land"}}, f"draw shows the glyph '🚶', {AT}"),
    ("drawing", standing(("_", 0, 0)), "make it a list of Piece"),
    ("drawing", standing(Piece("x", 0, 0)), "whose glyph has no meaning"),
    ("drawing", standing(Piece("_", -1, 0)), f"{AT}, which is off the board"),
    ("drawing", standing(*[Piece("_", 0, 0, "walker")] * 2), "seat is unknown or repeated"),
    ("drawing", telling("won"), "make it a list of Event"),
    ("drawing", telling(Event(0, "win", "")), "whose kind is unknown"),
    ("drawing", telling(Event(1, "alarm", "")), "whose tick has no frame"),
    ("drawing", telling(Event(0, "loss", "", "nobody")), "whose seat is unknown"),
    ("drawing", telling(Event(0, "ending", "")), "give one, where the episode ends"),
    ("packing", {"field_bounds": 6}, "state.place is an array"),
    ("packing", {"field_bounds": State(2**32, 12, 1, 1, 4, 2, 2**32)}, f"changes state.sign, {AT}"),
    ("neighbours", safe(lambda seed: 1 + seed % 4), "state.safe at tick 0 has a correlation"),
    ("neighbours", safe(lambda x: 1 + (x * np.uint32(2654435761) >> 30)), "safe at tick 0 has a"),
    ("neighbours", {"step": repeating}, r"sign at tick 2 .* 1.00 with that of seed \+ 1 at tick 1"),
    ("batches", safe(batch_size), "is different in a smaller batch, on seed 126 at tick 0"),
    (
        "x64",
        safe(lambda seed: 1 + (seed.astype(int) * 2**30 > 2**30)),
        f"is different under jax_enable_x64, {AT}",
    ),
    ("sizes", {"base": Narrow}, f"with reach=4, the feature place of walker is -?3, {AT}"),
    (
        "parity",
        {"base": Twinned, "step": in_state(lambda *_: {"sign": 0})},
        r"seed \d+, tick \d+: views.walker.obs.sign",
    ),
]


@pytest.mark.parametrize(
    ("check", "fault", "said"),
    TRACED + [pytest.param(*x, marks=pytest.mark.medium) for x in PLAYED],
    ids=[x[0] for x in TRACED + PLAYED],
)
def test_a_planted_fault_is_named(check, fault, said):
    with pytest.raises(AssertionError, match=f"^faulty-v0 fails the check {check}: .*{said}") as e:
        check_game(planted(**fault), only=check, **TOLD)
    assert "\n" not in str(e.value)


@pytest.mark.medium
@pytest.mark.parametrize("game", [TWINNED, DRAWN], ids=["twinned", "drawn"])
def test_a_sound_game_passes_and_keeps_its_digest(game):
    with pytest.raises(AssertionError, match="check digest") as error:
        check_game(game, digest="", **TOLD)  # the last check
    digest = re.search(r"digest '(\w{16})'", str(error.value))[1]
    check_game(game, digest=digest, only="digest")
    with pytest.raises(AssertionError, match="check digest"):
        check_game(game.configure(max_ticks=3), digest=digest, only="digest")


@pytest.mark.medium
def test_what_only_the_author_knows_is_checked():
    def mirrored(game, state, actions):
        return state._replace(place=-state.place), actions, lambda x: x._replace(place=-x.place)

    checks = {"sound": "starts", "disguise": "leaks", "reorder": "order"}
    for told, said in [
        ({"sound": lambda game, state: state.safe != 3}, "a board that sound refuses"),
        ({"disguise": lambda game, seat, state, other: state}, "disguise changes nothing"),
        ({"reorder": mirrored}, f"state.place depends on the order of the seats, {AT}"),
        ({"returns": lambda *_: {"guide": 0, "walker": 0}}, "the rewards of guide"),
    ]:
        with pytest.raises(AssertionError, match=said):
            check_game(GAME, only=[checks.get(x, x) for x in told], seeds=9, **told)
    with pytest.raises(AssertionError, match="make it a Scene of text"):
        check_game(SCRAWLED, only="drawing")


@pytest.mark.medium
def test_rare_draws_and_a_generators_state_are_not_taken_for_correlation():
    def reset(state):
        rare = rng.chance(rng.draw(state.seed, 1, jnp.arange(2)), 0.001)
        return state._replace(place=rare.astype("int32"), safe=(state.seed ^ 0x5A5A).astype("i4"))

    assert check_game(planted(reset=reset), only="neighbours") is None


@pytest.mark.medium
def test_a_limit_that_is_counted_down_from_the_reset_passes():
    class Countdown(Signpost):
        def _reset(self, seed, rules):
            return super()._reset(seed, rules)._replace(sign=jnp.int32(rules.max_ticks))

        def _step(self, state, actions, rules):
            after, outcome = super()._step(state, actions, rules)
            late = (state.sign == 1) & ~outcome.terminated
            after = after._replace(sign=state.sign - 1, done=late | outcome.terminated)
            return after, outcome._replace(truncated=late)

    assert check_game(Countdown("countdown-v0", Rules()), only=["endings", "limit"]) is None


def test_a_check_can_be_skipped_by_its_name():
    game = planted(rules=StaticCost())
    check_game(game, only=["types", "retracing"], skip="retracing")
    with pytest.raises(InputError, match="unknown check 'retrace': did you mean retracing"):
        check_game(game, skip=["retrace"])
    with pytest.raises(InputError, match="returns must be a function"):
        check_game(game, returns=1)
    with pytest.raises(InputError, match="unknown game"):
        check_game("nothing")


def test_it_is_reached_from_a_bare_import():
    code = "import heistjax; print(heistjax.testing.check_game.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"check_game"


@pytest.mark.parametrize("check", ["returns", "leaks", "order", "parity", "digest"])
def test_a_check_that_is_named_and_cannot_run_is_an_error(check):
    with pytest.raises(InputError, match=f"the check {check} cannot run without"):
        check_game(GAME, only=["types", check])


def test_a_full_run_names_what_it_skipped(caplog):
    check_game(GAME, **TOLD, skip=["neighbours", "batches", "x64", "sizes", "order"])
    assert re.findall(r"(\w+) \(it needs", caplog.text) == ["parity", "digest"]


def test_a_game_that_forgets_how_it_ended_is_named():
    with pytest.raises(AssertionError, match="give the state a field truncated"):
        check_game(DICE, only="limit")


def test_the_limit_is_never_moved_below_its_range():
    class Long(Rules):
        max_ticks: int = setting(12, "the tick limit", low=6, high=12)

    class Spread(Signpost):
        def _step(self, state, actions, rules):
            after, outcome = super()._step(state, actions, rules)
            return after._replace(
                tick=after.tick + ((rules.max_ticks < 6) | (rules.max_ticks > 12))
            ), outcome

    check_game(Spread("spread-v0", Long()), only="limit")
