"""Golden episodes: a few of each published team, so that a change in its play is seen at once."""

import zlib
from collections.abc import Iterator

import numpy as np

from heistjax.agents.policy_file import SHIPPED
from heistjax.provenance.fingerprints import fingerprint
from heistjax.report.measuring import PairedSeeds
from heistjax.teams import configure_both

SEEDS = 64

# Processors round differently, and now and then that changes one of a network's choices.
_LEARNED_MAY_DIFFER = 3


def episodes(name: str) -> str:
    """Returns digests for `GAME TEAM`: of its settings and any weights, then of each episode."""
    game_id, team = name.split()
    team = str(SHIPPED / team) if team.endswith(".npz") else team
    game, players = configure_both(game_id, team)
    played = PairedSeeds(game_id, SEEDS).play(team)
    rows = np.column_stack(list(played.values())).astype("<f8").round(6) + 0.0
    about = f"{game.settings | players.settings}{fingerprint(players)}".encode()
    return " ".join(f"{zlib.crc32(data) % 2**24:06x}" for data in (about, *map(bytes, rows)))


def changed(name: str, recorded: str) -> Iterator[str]:
    """Yields a line if a team's settings, weights or play differ from the `recorded` digests."""
    now, then = episodes(name).split(), recorded.split()
    game, team = name.split()
    trained = team.endswith(".npz") or (SHIPPED / f"{team}.npz").exists()
    differing = sum(a != b for a, b in zip(now[1:], then[1:], strict=False))
    if now[:1] != then[:1] or len(now) != len(then):
        yield f"{team} on {game} has other settings or weights than when it was measured"
    elif differing > (_LEARNED_MAY_DIFFER if trained else 0):
        yield f"{team} on {game} now plays {differing} of its first {SEEDS} seeds differently"
