"""Policies behind the original league's protocol, on observations written from our traces."""

import json

import jax
import pytest

import heistjax
from heistjax import InputError
from heistjax.games.lighthouse import league_reply, league_view
from heistjax.games.lighthouse.rules import GLYPHS, MOVES, ORDER_HEADS, STATUSES
from heistjax.reference.lighthouse import text
from heistjax.replay import record
from tests.support import pages

Player = pages.module("change-a-team", 0, 2).Player


def turns(trace):
    """For each tick, the observations of the four slots, and the reply that each gave."""
    board, rules, names = trace.board, trace.game.settings, text.aliases(trace.seed)
    messages, moves = [], [[], [], []]
    for frame, following in zip(trace.frames, trace.frames[1:], strict=False):
        state, chosen = frame["state"], following["actions"]
        shared = {"tick": state["tick"], "maxTicks": rules["max_ticks"]}
        shared |= {"keysCollected": sum(state["keys_held"]), "keyCount": rules["key_count"]}
        shared |= {"gateOpen": bool(state["gate_open"])}
        runners = [
            {"alias": names[i + 1], "status": STATUSES[state["status"][i]]}
            | {"position": state["positions"][i], "keysHeld": state["keys_held"][i]}
            | {"lastMove": MOVES[state["last_move"][i]], "blocked": bool(state["blocked"][i])}
            for i in range(3)
        ]
        keeper = {
            "role": "keeper",
            "alias": names[0],
            "maze": ["".join("#."[x] for x in row) for row in board["floor"]],
            "exit": board["exit"],
            "keysOnFloor": [x for x, y in zip(board["keys"], state["keys_left"], strict=True) if y],
            "runners": runners,
            "clock": state["clock"],
            "tideDelay": rules["tide_delay"],
            "tidePeriod": rules["tide_period"],
            "waterLine": state["waterline"],
            "messages": messages,
        }
        said = text.compose([chosen["keeper"][x][0] for x in ORDER_HEADS], names[1:])
        said *= chosen["keeper"]["transmit"][0]
        slots = {0: (keeper, {"transmit": bool(said), "message": said})}
        for i, runner in enumerate(runners):
            moves[i] += [runner["lastMove"] + " (blocked)" * runner["blocked"]] * (
                state["tick"] > 0
            )
            window = frame["views"]["runner"]["obs"]["window"][i]
            seen = {"role": "runner", "alias": runner["alias"], "keysHeld": runner["keysHeld"]}
            seen |= {"window": ["".join(GLYPHS[x] for x in row) for row in window]}
            seen |= {"standing": messages[-1]["text"] if messages else "", "moveHistory": moves[i]}
            seen |= {"standingAge": state["message_age"]}
            if runner["status"] == "active":
                slots[i + 1] = seen, {"move": MOVES[chosen["runner"]["move"][i]]}
        yield {k: (json.loads(json.dumps(shared | x)), y) for k, (x, y) in slots.items()}
        messages += [{"tick": state["tick"], "text": said}] * bool(said)


@pytest.mark.parametrize("seed", [1, 7, 12])
def test_each_view_is_the_games_own(seed):
    trace, last = record("lighthouse", "lantern", seed), {}
    for frame, slots in zip(trace.frames, turns(trace), strict=False):
        for slot, (seen, _) in slots.items():
            last[slot] = league_view(seen, slot, last.get(slot))
            own = frame["views"]["runner" if slot else "keeper"]["obs"]
            found = jax.tree.map(lambda x: x.tolist(), last[slot].obs)
            own = {name: x[max(slot - 1, 0)] for name, x in own.items()}
            if slot and own["orders"].count(0) == 1:  # either other seat could be the one named
                unsure = [x * (seat == slot - 1) for seat, x in enumerate(own["orders"])]
                own |= {"orders": unsure} if found["orders"] == unsure else {}
            assert found == own


@pytest.mark.medium
@pytest.mark.parametrize("name", ["lantern", "pilot"])
def test_a_team_chooses_as_it_does_directly(name):
    team = heistjax.make_team("lighthouse", name)
    for seed in (1, 7, 12):
        players = [Player(team.policies["runner" if x else "keeper"], x) for x in range(4)]
        for slots in turns(record("lighthouse", name, seed)):
            for slot, (seen, reply) in slots.items():
                assert players[slot].reply(seen) == reply | {"notes": ""}


def test_what_does_not_fit_is_named():
    ticks = list(turns(record("lighthouse", "lantern", 7)))
    keeper, late = ticks[0][0][0], ticks[-1][0][0]
    for call, message in [
        (lambda: league_view(keeper, 1), "the keeper's is 0"),
        (lambda: league_view({"view": keeper}, 0), "give a turn's view"),
        (lambda: league_view(late, 0), "the view of the tick before"),
        (lambda: league_reply(keeper, {"move": 1}), "has no order_1"),
        (lambda: league_reply(ticks[0][1][0], {"move": 5}), "move"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
