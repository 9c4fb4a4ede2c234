"""Small staged episodes of `heist-alarm`, played by the reference engine and kept as recordings."""

import numpy as np

import heistjax
from heistjax.games.heist.rules import AGENTS
from heistjax.games.heist_alarm.replays import _Engine
from heistjax.reference.heist_alarm.board import Board
from heistjax.replay import alarm_recording, frames

SIDE = 11
KEYS = "udlr.i"  # by action
CELL = "#G#C#D"  # walls in whatever a scene leaves out, so that all scenes have one shape


def play(rows, ticks, max_ticks=300, alarm_limit=100):
    """The frames, and the recording. `ticks` has a word for each, with a key for each agent.

    The rows lie inside the border, with SHMX for the starts. A guard takes its first choice.
    """
    spare = "".join(x if x not in "".join(rows) else "#" for x in CELL)
    rows = [*rows, *[""] * (SIDE - 3 - len(rows)), spare.replace("#D", "##D")]
    tiles = {(x, y): z for y, row in enumerate(rows, 1) for x, z in enumerate(row, 1) if z != "#"}

    def find(glyphs):
        return [tile for glyph in glyphs for tile, there in tiles.items() if there == glyph]

    board = Board(SIDE, frozenset(tiles), *find("TLE"), *map(find, ("C", "D", "SHMX", "G")))
    sizes = {"side": SIDE, "guards": 1, "cameras": 1, "doors": 1}
    config = {"max_ticks": max_ticks, "alarm_limit": alarm_limit}
    game, words = heistjax.make("heist-alarm-tiny", **sizes | config), ticks.split()
    dice = np.zeros((len(words), 1, 2), np.uint32)
    episode = frames.ReferenceEpisode(game, 0, _Engine(board, dice, game.settings))
    played = [episode.frame]
    for word in words:
        episode.step(
            {x: {"action": [KEYS.index(key)]} for x, key in zip(AGENTS, word, strict=True)}
        )
        played.append(episode.frame)
    return played, _recording(episode.board, played, config)


def _recording(board, played, config):
    def tick(frame):
        (choices,) = frame["state"]["choices"]
        picks = [[0, kind, n, 0] for kind, n in zip(("target", "step"), choices, strict=True) if n]
        actions = [frame["actions"][agent]["action"][0] for agent in AGENTS]
        outcome = alarm_recording._outcome(frame, config["max_ticks"])
        return {"actions": actions, "picks": picks} | alarm_recording._state(frame, 5, 1) | outcome

    sites = {name: board[name] for name in ("terminal", "loot", "exit", "cameras", "doors")}
    return {
        "seed": 1,
        "config": {"side": SIDE} | config,
        "board": {"grid": alarm_recording._grid(board)} | sites,
        "start": alarm_recording._state(played[0], 5, 1),
        "ticks": [tick(frame) for frame in played[1:]],
        "start_windows": alarm_recording._windows(played[0]).reshape(4, -1).tolist(),
        "ending": alarm_recording._ENDINGS[played[-1]["state"]["ending"]],
    }
