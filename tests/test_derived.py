"""Games that `derive` makes, with the manual's as the first."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import heistjax
from heistjax import Change, Feature, InputError, derive, replay, setting
from heistjax.adapters.pettingzoo import parallel_env
from heistjax.testing import check_game
from tests.support import pages

PAGE = pages.module("change-a-game", 0)
GATED, WAIT, INTERACT = PAGE.GAME, 4, 5

pytestmark = pytest.mark.xdist_group("derived")


class Taxed(Change):
    """A spy pays for each tick, sees the fee, and may not talk on the first."""

    fee: float = setting(0.25, "what a tick costs", low=0, high=1)

    features = {"spy": (Feature("cents", (), 0, 100, "int32"),)}  # noqa: RUF012

    def allows(self, seat, head, choice, state):
        return head != "token" or state["tick"] > 0

    def reward(self, seat, before, action, after, usual):
        return usual - self.fee * (seat == "spy_2")

    def observe(self, seat, state, usual):
        return usual | {"cents": jnp.int32(25)}


TAXED = derive("rendezvous", "taxed-v0", Taxed)


@pytest.mark.medium
def test_the_gate_and_the_fee_hold_in_a_sweep_on_the_fused_engine():
    grid = {"lookout": [0, 99], "fee": [0.0, 0.5]}
    found = heistjax.sweep(GATED, "crew", 64, grid=grid, engine="fused")
    shut, _, free, charged = ({k: x.mean for k, x in row.metrics.items()} for row in found.rows)
    usual = heistjax.sweep("heist-tiny", "crew", 64).rows[0].metrics
    assert free == pytest.approx({name: x.mean for name, x in usual.items()})
    assert shut["tagged"] == 1 > 0.5 > shut["disabled"]
    assert charged["return_scout"] < free["return_scout"] - 0.5
    assert charged["return_hacker"] == pytest.approx(free["return_hacker"])


@pytest.mark.medium
def test_a_refused_choice_is_masked_has_no_effect_and_is_told_of(tmp_path):
    board = "#########\n#HT.....#\n#.SMX$E.#\n#########"
    env = parallel_env(GATED, board=board, lookout=0)
    env.reset(seed=1)
    waits = dict.fromkeys(env.agents, WAIT)
    seen, *_ = env.step(waits | {"scout": INTERACT})
    assert not seen["hacker"]["action_mask"][INTERACT]
    seen, paid, *_ = env.step(waits | {"scout": 0, "hacker": INTERACT})  # onto the terminal
    assert seen["hacker"]["action_mask"][INTERACT]
    assert paid["scout"] == pytest.approx(paid["hacker"] - 0.02)
    hacked = [env.step(waits | {"hacker": INTERACT})[1]["hacker"] for _ in range(3)]
    assert hacked == pytest.approx([-0.01, -0.01, 1.99])


@pytest.mark.slow
def test_the_manuals_game_passes_every_check():
    check_game(GATED)


@pytest.mark.medium
def test_every_hook_passes_the_checks_and_parity():
    check_game(TAXED, only=["types", "retracing", "ranges", "masks", "leaks", "parity"])
    ticks = heistjax.rollout(TAXED, heistjax.make_team(TAXED, "random"), 1)
    paid, views = np.asarray(ticks.outcome.reward["spy"]), ticks.views["spy"]
    assert (paid[:, 0] - paid[:, 1]).tolist() == [0.25] * 3
    assert views.legal["token"].sum(-1)[:2].tolist() == [
        [1, 1],
        [views.legal["token"].shape[-1]] * 2,
    ]
    assert (views.obs["cents"] == 25).all()


class Unpaid(Change):
    def reward(self, seat, before, action, after, usual):
        return usual


class Unmasked(Change):
    def allows(self, seat, head, choice, state):
        return True


class Misshown(Change):
    def observe(self, seat, state, usual):
        return usual | {"cents": 24}


@pytest.mark.medium
@pytest.mark.parametrize(
    ("reference", "field"), [(Unpaid, "reward"), (Unmasked, "legal"), (Misshown, "cents")]
)
def test_parity_finds_a_reference_that_departs_from_the_change(reference, field):
    game = derive("rendezvous", "taxed-v0", Taxed, reference)
    assert field in replay.check_parity(game, "random", 4, plays=["random"]).difference.field


@pytest.mark.medium
def test_it_is_trained_watched_and_verified(tmp_path):
    name = f"{__name__}:TAXED"
    recipe = {"game": name, "steps": 512, "lanes": 16, "horizon": 4, "units": 8, "eval_seeds": 16}
    heistjax.train(recipe, tmp_path / "run")
    shown = heistjax.watch(name, str(tmp_path / "run"), settings={"fee": 0.5})
    shown.save(tmp_path / "a.html"), shown.save(tmp_path / "a.jsonl")
    assert "cents" in (tmp_path / "a.html").read_text("utf-8")
    verdict = replay.verify_file(f"{tmp_path / 'a.jsonl'}@{name}")
    assert (verdict.episodes, verdict.difference) == (1, None)


@pytest.mark.slow
def test_the_manuals_leak_is_caught(capsys):
    page = pages.DOCS / "change-a-game.md"
    exec(pages.blocks(page, "python")[-1], {"heistjax": heistjax, "__name__": __name__})
    assert capsys.readouterr().out == pages.blocks(page, "text")[0]


def test_a_derived_game_can_be_changed_again():
    class Doubled(Change):
        def reward(self, seat, before, action, after, usual):
            return 2 * super().reward(seat, before, action, after, usual)

    game = derive(TAXED.configure(fee=0.5), "doubled-v0", Doubled)
    idle = {"spy": {x.name: [x.idle] * 2 for x in game.roles[0].heads}}
    assert game.step(game.reset(1), idle)[1].reward["spy"].tolist() == [0, -1]


def change(**members):
    return type("Mine", (Change,), members)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Taxed(), "give a subclass of heistjax.Change itself"),
        (change(), "changes nothing"),
        (change(features={"spies": ()}), "unknown role"),
        (change(features=()), "must be by role"),
        (change(allows=lambda *_: None), "always return one bool"),
        (change(reward=lambda *_: None), "always return one number"),
        (change(observe=lambda *_: {}), "what observe gives spy_1"),
    ],
)
def test_a_mistake_in_a_change_is_named(given, message):
    def play():
        game = derive("rendezvous", "mine-v0", given)
        idle = {"spy": {x.name: [x.idle] * 2 for x in game.roles[0].heads}}
        jax.eval_shape(lambda: game.observe(game.step(game.reset(1), idle)[0]))

    with pytest.raises(InputError, match=message):
        play()


@pytest.mark.parametrize("name", ["rendezvous-v0", "rendezvous-v1", "taxed"])
def test_it_needs_an_id_of_its_own(name):
    with pytest.raises(InputError, match=name):
        derive("rendezvous", name, Taxed)
