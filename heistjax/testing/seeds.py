"""Checks that the seed decides an episode, and that nothing else does."""

import functools
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import numpy as np

from heistjax.core import Game, Plain
from heistjax.errors import LAST_SEED
from heistjax.replay import check_parity, frames
from heistjax.replay.frames import LANES, JaxEpisodes
from heistjax.testing.recording import (
    SEEDS,
    Recording,
    differences,
    idle_actions,
    lanes,
    named_leaves,
    parts,
    where,
)

# Each number is cut in two, with a tenth or more of the seeds on either side. If they are
# independent, a correlation then has a deviation of 1/64, and passes the limit under once in 10^15.
_SAMPLE, _RAREST, _LIMIT = 4096, 0.1, 0.2
_TICKS, _GAPS, _COLUMNS = 3, 8, 64

DIGEST_SEEDS = [0, *range(1, 15), LAST_SEED]


def starts(play: Recording, count: int, sound: Callable[..., Any] | None) -> Iterator[str]:
    for first in range(-1, count - 1, LANES):  # from the last seed, which a cast would change
        seeds = np.arange(first, first + LANES).astype(np.uint32)
        state, boards = jax.device_get(frames.reset_all(play.game, seeds))
        faults = {
            "a state with another seed: keep the one that it is given": state.seed != seeds,
            "a tick other than 0: start from 0": state.tick != 0,
            "a state that is done: draw a board that can be played": state.done,
        }
        if sound:
            refused = ~np.asarray(sound(play.game, boards or state), bool)
            faults["a board that sound refuses: mend how it is drawn"] = refused
        for fault, faulty in faults.items():
            for (lane,) in where(faulty):
                yield f"on seed {seeds[lane]}, _reset gives {fault}"


def neighbours(play: Recording) -> Iterator[str]:
    """Yields a fault for each field that is correlated between nearby seeds.

    It compares ticks too: `seed + tick` gives one episode the next one's draws a tick later.
    """
    seeds = np.arange(_SAMPLE, dtype=np.uint32).reshape(-1, LANES)
    batches = [_opening(play, some) for some in seeds]
    for name in batches[0]:
        values = np.concatenate([batch[name] for batch in batches])  # [seeds, ticks, columns]
        ordered = np.sort(values, 0)
        above, below = values > ordered[_SAMPLE // 2], values < ordered[_SAMPLE // 2]
        halves = np.where(above.sum(0) > below.sum(0), above, below)
        if values.dtype.kind != "f":  # one that never repeats is the seed, or a generator's state
            halves &= (ordered[1:] == ordered[:-1]).any(0)
        share = halves.mean(0, dtype=np.float32)
        scaled = (halves - share) * (share >= _RAREST) / np.sqrt(share * (1 - share) + 1e-9)
        for gap in range(1, _GAPS + 1):
            found = np.einsum("stc,suc->tuc", scaled[:-gap], scaled[gap:]) / (_SAMPLE - gap)
            for tick, other, column in where(abs(found) > _LIMIT):
                yield (
                    f"{name} at tick {tick} has a correlation of {found[tick, other, column]:.2f} "
                    f"with that of seed + {gap} at tick {other}: do no arithmetic on the seed, "
                    "and draw with rng.draw(seed, stream, tick)"
                )


def _opening(play: Recording, seeds: np.ndarray) -> dict[str, np.ndarray]:
    """Returns a sample of each field's numbers on the first ticks of idle play."""
    state, boards = frames.reset_all(play.game, seeds)
    ticks = []
    for _ in range(_TICKS):
        fields = named_leaves({"state": state, "board": boards, "views": play.observe(state)})
        ticks.append({name: np.asarray(x).reshape(LANES, -1) for name, x in fields.items()})
        state = play.step(state, idle_actions(play.game, LANES))[0]
    return {
        name: np.stack([tick[name][:, :: x.shape[1] // _COLUMNS + 1] for tick in ticks], 1)
        for name, x in ticks[0].items()
    }


def batches(play: Recording) -> Iterator[str]:
    yield from _again(play, 3, "in a smaller batch", "let no episode read its place in the batch")


def x64(play: Recording) -> Iterator[str]:
    fix = "give each array a dtype of 32 bits or fewer"
    yield from _again(play, LANES, "under jax_enable_x64", fix, wide=True)


def _again(play: Recording, count: int, how: str, fix: str, wide: bool = False) -> Iterator[str]:
    """Replay the last `count` episodes from their seeds and actions, and yield what differs."""
    game, some, state = play.game, np.s_[-count:], None
    for transition in play.transitions:
        with jax.enable_x64(wide != jax.enable_x64.value):
            state = frames.reset_all(game, SEEDS[some])[0] if state is None else state
            views = play.observe(state)
            state, outcome = play.step(state, lanes(transition.actions, some))
        outcome = outcome._replace(metrics=game.refine(outcome.metrics))
        usual = lanes(
            {"views": transition.views} | parts(transition.after, transition.outcome), some
        )
        for lane, name in differences({"views": views} | parts(state, outcome), usual, _close):
            yield f"{name} is different {how}, {transition.at(lane - count)}: {fix}"


def _close(one: np.ndarray, other: np.ndarray) -> Any:
    return np.isclose(one, other, 1e-4, 1e-4) if one.dtype.kind == "f" else one == other


def parity(play: Recording) -> Iterator[str]:
    if difference := check_parity(play.game, seeds=24).difference:
        yield f"the engines differ in {difference}: mend the one that breaks the rules"


def digest(play: Recording, pinned: str) -> Iterator[str]:
    batch = JaxEpisodes(play.game, DIGEST_SEEDS)

    def step(actions: Any) -> list[Plain]:
        batch.step(actions)
        return batch.frames(range(len(DIGEST_SEEDS)))

    if (found := hashed(play.game, batch.boards, step)) != pinned:
        yield (
            f"its episodes have the digest {found!r}, not {pinned!r}: undo the change of rules, "
            "or give the game its next id and pin this digest"
        )


def hashed(game: Game, boards: list[Plain], step: Callable[[Any], Iterable[Plain]]) -> str:
    """Returns a digest of boards, snapshots and views under fixed actions, with no policy."""
    text = functools.partial(json.dumps, sort_keys=True)
    played = itertools.chain.from_iterable(step(_fixed(game, tick)) for tick in range(40))
    whole = text(boards) + "".join(text([x["state"], _rounded(x["views"])]) for x in played)
    return hashlib.sha256(whole.encode()).hexdigest()[:16]


def _rounded(views: Plain) -> Plain:
    """Returns `views` with its floats rounded, since devices may differ in the last bits."""
    return json.loads(json.dumps(views), parse_float=lambda text: round(float(text), 3) + 0.0)


def _fixed(game: Game, tick: int) -> dict[str, Any]:
    def choices(seats: int, place: int, count: int) -> np.ndarray:
        numbers = np.arange(LANES * seats) * 7 + tick * tick // 3 + place
        return (numbers % count).astype(np.int32).reshape(LANES, -1)

    return {
        role.name: {
            head.name: choices(len(role.seats), place, len(head.choices))
            for place, head in enumerate(role.heads)
        }
        for role in game.roles
    }
