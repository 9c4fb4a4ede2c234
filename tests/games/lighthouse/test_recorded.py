"""Both engines, and both sets of scripted players, against recordings of the original game.

Each engine replays the recorded actions into the same plain frames, and one checker reads them.
"""

import functools

import jax
import numpy as np
import pytest

import heistjax
from heistjax.games.lighthouse.rules import (
    ENDINGS,
    GLYPHS,
    MOST_TICKS,
    MOVES,
    ORDER_HEADS,
    ORDERS,
    STATUSES,
)
from heistjax.reference.lighthouse import POLICIES, Engine, text
from heistjax.runtime import rollouts
from heistjax.runtime.jobs import Job
from heistjax.runtime.runner import EpisodeRunner
from tests.support import shared_data

pytestmark = pytest.mark.medium

# Width, height and key count: what the JAX engine must compile anew for.
SIZES = [(11, 9, 3), (11, 9, 1), (11, 9, 2), (9, 9, 3), (9, 9, 5), (13, 11, 3), (15, 13, 3)]
SETTINGS = {
    "width": "width",
    "height": "height",
    "key_count": "keyCount",
    "tide_delay": "tideDelay",
    "tide_period": "tidePeriod",
    "max_ticks": "maxTicks",
}
TOTALS = ("keys", "escaped", "drowned", "messages", "ticks", "clock")
GONE = [-1, -1]
IDLE_TICK = {"message": None, "orders": [None] * 3, "moves": [None] * 3}


@functools.cache
def all_episodes():
    files = [f"lighthouse/{kind}.jsonl.gz" for kind in ("scripted", "noisy", "edge")]
    return [episode for file in files for episode in shared_data.json_lines(file)]


def settings_of(episode):
    return {ours: episode["config"][theirs] for ours, theirs in SETTINGS.items()}


def size_of(episode):
    return tuple(episode["config"][name] for name in ("width", "height", "keyCount"))


def order_codes(tick):
    return [ORDERS.index(order or "none") for order in tick["orders"]]


def move_codes(moves):
    return [MOVES.index(move or "WAIT") for move in moves]


def actions_of(tick):
    orders = {head: [code] for head, code in zip(ORDER_HEADS, order_codes(tick), strict=True)}
    return {
        "keeper": {"transmit": [int(tick["message"] is not None)], **orders},
        "runner": {"move": move_codes(tick["moves"])},
    }


def board_of(recorded):
    floor = [[int(glyph == ".") for glyph in row] for row in recorded["grid"]]
    return {"floor": floor} | {name: recorded[name] for name in ("exit", "starts", "keys")}


def glyphs(picture):
    return ["".join(GLYPHS[code] for code in row) for row in picture]


def seat_view(views, seat):
    obs = {name: values[seat] for name, values in views["obs"].items()}
    legal = {name: values[seat] for name, values in views["legal"].items()}
    return {"obs": obs, "legal": legal, "active": views["active"][seat]}


def rows_of(tree):
    """A tree of arrays as a list of plain trees, one for each entry of the first axis."""
    leaves, structure = jax.tree.flatten(tree)
    columns = [np.asarray(leaf).tolist() for leaf in leaves]
    return [structure.unflatten(row) for row in zip(*columns, strict=True)]


# A replay is a board and a list of frames. Frame t holds the state and views before tick t, what
# the scripted players would choose there, and the outcome of the recorded actions. The last frame
# is the finished episode, stepped once more.


class Reference:
    @staticmethod
    def replays(episodes):
        for episode in episodes:
            engine = Engine(episode["seed"], **settings_of(episode))
            players = Reference.lantern_team()
            frames = []
            for tick in [*episode["ticks"], IDLE_TICK]:
                views = engine.observe()
                frame = {"state": engine.snapshot(), "views": views}
                frame["chosen"] = Reference.decide(players, views)
                frames.append(frame | {"outcome": engine.step(actions_of(tick))})
            yield engine.board(), frames

    @staticmethod
    def boards(seeds):
        return [Engine(seed).board() for seed in seeds]

    @staticmethod
    def lantern_totals(seeds):
        for seed in seeds:
            engine, players = Engine(seed), Reference.lantern_team()
            while True:
                outcome = engine.step(Reference.decide(players, engine.observe()))
                if outcome["terminated"] or outcome["truncated"]:
                    break
            yield outcome["metrics"]

    @staticmethod
    def lantern_team():
        return {"keeper": [POLICIES["lantern"]()], "runner": [POLICIES["wallhug"]() for _ in "123"]}

    @staticmethod
    def decide(players, views):
        actions = {}
        for role, seats in players.items():
            chosen = [player.act(seat_view(views[role], seat)) for seat, player in enumerate(seats)]
            actions[role] = {head: [action[head] for action in chosen] for head in chosen[0]}
        return actions


class Jax:
    @staticmethod
    def replays(episodes):
        games = [heistjax.make("lighthouse", **settings_of(episode)) for episode in episodes]
        seeds = np.array([episode["seed"] for episode in episodes], np.uint32)
        scripts = [Jax.script(episode) for episode in episodes]
        batch = jax.tree.map(lambda *leaves: np.stack(leaves), *zip(games, scripts, strict=True))
        replayed = jax.device_get(jax.jit(jax.vmap(Jax.replay))(seeds, *batch))
        for index, (game, episode) in enumerate(zip(games, episodes, strict=True)):
            board, frames = jax.tree.map(lambda leaf, index=index: leaf[index], replayed)
            frames["outcome"]["metrics"] = game.refine(frames["outcome"]["metrics"])
            played = rows_of(frames)[: len(episode["ticks"]) + 1]
            yield jax.tree.map(np.ndarray.tolist, board), played

    @staticmethod
    def script(episode):
        ticks = episode["ticks"] + [IDLE_TICK] * (MOST_TICKS + 1 - len(episode["ticks"]))
        return jax.tree.map(
            lambda *choices: np.array(choices, np.int32),
            *map(actions_of, ticks),
            is_leaf=lambda node: isinstance(node, list),
        )

    @staticmethod
    def replay(seed, game, script):
        team = game.teams["lantern"]

        def play(now, actions):
            views = game.observe(now.state, game.rules)
            memories, chosen = rollouts.decide(game, team, now, views)
            state, outcome = game.step(now.state, actions, game.rules)
            frame = {"state": game.snapshot(now.state, game.rules), "chosen": chosen}
            frame["views"] = {role: view._asdict() for role, view in views.items()}
            return rollouts.Episode(state, memories), frame | {"outcome": outcome._asdict()}

        start = rollouts.begin(game, team, seed)
        return game.describe_board(start.state), jax.lax.scan(play, start, script)[1]

    @staticmethod
    def boards(seeds):
        game = heistjax.make("lighthouse")
        make = jax.jit(jax.vmap(lambda seed: game.describe_board(game.reset(seed, game.rules))))
        return rows_of(make(np.array(seeds, np.uint32)))

    @staticmethod
    def lantern_totals(seeds):
        game = heistjax.make("lighthouse")
        job = Job(game, game.teams["lantern"])
        return rows_of(EpisodeRunner().play_one(job, np.array(seeds, np.uint32)))


def expect(where, found, **recorded):
    for name, value in recorded.items():
        assert found[name] == value, f"{where}, {name}: {found[name]}, but recorded as {value}"


def history(episode):
    """The recorded position before each tick and after the last, with running totals added."""
    now = IDLE_TICK | {
        "tick": 0,
        "clock": 0,
        "waterline": episode["config"]["height"],
        "positions": episode["board"]["starts"],
        "status": ["active"] * 3,
        "blocked": [False] * 3,
        "keysHeld": [0] * 3,
        "keysLeft": episode["board"]["keys"],
        "gateOpen": False,
        "windows": episode["startWindows"],
        "inbox": [""] * 3,
        "map": episode["startMap"],
        "standing": [0] * 3,
        "standingAge": -1,
        "messages": 0,
        "score": 0.0,
        "ending": "running",
    }
    positions = [now]
    for tick in episode["ticks"]:
        now = now | tick | {"tick": now["tick"] + 1}
        if tick["message"] is not None:
            now |= {"standing": order_codes(tick), "messages": now["messages"] + 1}
        positions.append(now)
    now |= {"ending": episode["reason"]}
    return positions


def check_state_and_views(where, frame, episode, now):
    config, keys = episode["config"], episode["board"]["keys"]
    of_runners = {
        "last_move": move_codes(now["moves"]),
        "blocked": now["blocked"],
        "keys_held": now["keysHeld"],
    }
    public = {
        "tick": now["tick"],
        "gate_open": now["gateOpen"],
        "orders": now["standing"],
        "message_age": now["standingAge"],
    }
    overview = {
        "clock": now["clock"],
        "waterline": now["waterline"],
        "positions": now["positions"],
        "status": [STATUSES.index(status) for status in now["status"]],
        **of_runners,
        **public,
    }
    expect(
        f"{where}, state",
        frame["state"],
        keys_left=[key in now["keysLeft"] for key in keys],
        messages=now["messages"],
        ending=ENDINGS.index(now["ending"]),
        **overview,
    )

    keeper = seat_view(frame["views"]["keeper"], 0)["obs"]
    expect(
        f"{where}, keeper",
        keeper | {"map": glyphs(keeper["map"])},
        map=now["map"],
        exit=episode["board"]["exit"],
        keys=[key if key in now["keysLeft"] else GONE for key in keys],
        tide_delay=config["tideDelay"],
        tide_period=config["tidePeriod"],
        max_ticks=config["maxTicks"],
        **overview,
    )

    for seat in range(3):
        view = seat_view(frame["views"]["runner"], seat)
        obs, active = view["obs"], view["active"]
        has_inbox = obs["message_age"] == 1 if active else None
        expect(
            f"{where}, runner {seat + 1}",
            obs | {"window": glyphs(obs["window"]), "active": active, "inbox": has_inbox},
            window=now["windows"][seat] or ["###"] * 3,
            active=now["status"][seat] == "active",
            inbox=None if now["inbox"][seat] is None else now["inbox"][seat] != "",
            seat=seat,
            team_keys=sum(now["keysHeld"]),
            key_count=config["keyCount"],
            max_ticks=config["maxTicks"],
            **{name: values[seat] for name, values in of_runners.items()},
            **public,
        )


def check_choices(where, chosen, episode, tick):
    orders = [chosen["keeper"][head][0] for head in ORDER_HEADS]
    found = {
        "lanternText": text.compose(orders, episode["aliases"][1:]),
        "lanternSends": chosen["keeper"]["transmit"][0],
        "wallhugMoves": chosen["runner"]["move"],
    }
    expect(
        where,
        found,
        lanternText=tick["lanternText"],
        lanternSends=tick["lanternSends"],
        wallhugMoves=move_codes(tick["wallhugMoves"]),
    )


def check_outcome(where, outcome, before, after):
    reward = pytest.approx(after["score"] - before["score"], abs=1e-5)
    expect(
        where,
        outcome,
        reward={"keeper": [reward], "runner": [reward] * 3},
        terminated=after["ending"] == "complete",
        truncated=after["ending"] == "timeup",
    )
    expect(
        f"{where}, metrics",
        outcome["metrics"],
        score=after["score"],
        success=after["status"] == ["escaped"] * 3,
        keys=sum(after["keysHeld"]),
        escaped=after["status"].count("escaped"),
        drowned=after["status"].count("drowned"),
        messages=after["messages"],
        ticks=after["tick"],
        clock=after["clock"],
    )


both_engines = pytest.mark.parametrize("engine", [Reference, Jax], ids=["reference", "jax"])


def test_the_sizes_cover_every_recorded_episode():
    assert len(all_episodes()) == 410
    assert {size_of(episode) for episode in all_episodes()} == set(SIZES)


def at(engine, size):
    marks = [pytest.mark.slow] if engine is Jax and size != SIZES[0] else []
    return pytest.param(
        engine, size, marks=marks, id="{}x{}-{}keys-".format(*size) + engine.__name__
    )


@pytest.mark.parametrize(("engine", "size"), [at(e, x) for x in SIZES for e in (Reference, Jax)])
def test_episodes(engine, size):
    episodes = [episode for episode in all_episodes() if size_of(episode) == size]
    for episode, (board, frames) in zip(episodes, engine.replays(episodes), strict=True):
        expect(f"seed {episode['seed']}, board", board, **board_of(episode["board"]))
        positions = history(episode)
        assert positions[-1]["score"] == episode["score"]
        for frame, now, after in zip(
            frames, positions, positions[1:] + positions[-1:], strict=True
        ):
            where = f"seed {episode['seed']}, tick {now['tick']}"
            check_state_and_views(where, frame, episode, now)
            check_outcome(where, frame["outcome"], now, after)
            if after is not now:
                check_choices(where, frame["chosen"], episode, after)


@both_engines
def test_boards(engine):
    recorded = shared_data.json_lines("lighthouse/boards.jsonl.gz")
    assert len(recorded) == 2000
    for one, board in zip(recorded, engine.boards([one["seed"] for one in recorded]), strict=True):
        expect(f"seed {one['seed']}", board, **board_of(one))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "stride"), [(Reference, 10), (Jax, 1)], ids=["reference", "jax"]
)
def test_lantern_outcomes(engine, stride):
    """Plain Python is too slow for all the rows, so it plays every tenth."""
    rows = shared_data.csv_rows("lighthouse/lantern_outcomes.csv.gz")
    assert len(rows) == 20_000
    seeds = [int(row["seed"]) for row in rows[::stride]]
    for row, totals in zip(rows[::stride], engine.lantern_totals(seeds), strict=True):
        found = totals | {"score": f"{totals['score']:.6f}"}
        counts = {name: int(row[name]) for name in TOTALS}
        expect(f"seed {row['seed']}", found, score=row["score"], **counts)


def test_aliases():
    for one in all_episodes() + shared_data.json_lines("lighthouse/boards.jsonl.gz"):
        assert text.aliases(one["seed"]) == one["aliases"]


def test_orders_are_read_from_every_message():
    for episode in all_episodes():
        for tick in episode["ticks"]:
            message = tick["message"] or ""
            assert text.clean(message) == message
            read = [text.read_order(message, alias) for alias in episode["aliases"][1:]]
            assert read == order_codes(tick), message
