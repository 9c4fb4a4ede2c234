"""Recorded episodes against both engines."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax
import numpy as np

from heistjax._util import files
from heistjax.core import Plain
from heistjax.core.given import Given
from heistjax.core.specs import seats_of
from heistjax.errors import Progress, checked_progress
from heistjax.replay import formats, frames
from heistjax.replay.differences import (
    ABSENT,
    Difference,
    Ignored,
    Mismatch,
    by_field,
    mismatch,
    name_of,
)
from heistjax.replay.frames import JAX, LANES, REFERENCE, JaxEpisodes, ReferenceEpisode, ended
from heistjax.replay.reading import CutOffError
from heistjax.replay.recorded import Recorded, dice_of

_CUT = {"the file": ABSENT, "a whole one": "a closing line"}
_BLOCK_SIZE = 16 * 2**20  # characters of a file held at once, give or take an episode


@dataclasses.dataclass
class Verdict:
    """What verifying one file found. The counts are of what agreed."""

    episodes: int = 0
    ticks: int = 0
    unfinished: int = 0  # episodes whose recording stops before the rules end them
    left_out: set[str] = dataclasses.field(default_factory=set)  # fields that went unchecked
    difference: Difference | None = None  #: the first. A cut is one, so a cut file never passes
    differing: int = 0  #: episodes in which a field differs, of those that were checked
    fields: dict[str, list[int]] = dataclasses.field(default_factory=dict)  #: see `verify_file`
    cuts: list[str] = dataclasses.field(default_factory=list)  #: a sentence for each cut
    ignored: list[str] = dataclasses.field(default_factory=list)


def verify_file(
    path: str | Path,
    progress: Progress = None,
    *,
    every: bool = False,
    ignore: str | Iterable[str] = (),
) -> Verdict:
    """Replay the episodes in a file through both engines, each up to its first difference.

    Args:
        path, progress: The file, and a function of the episodes done and None.
        every: Whether to go on through every episode, after one that differs or is cut off.
        ignore: Fields not to compare, each as any run of its path's words: `state.rng` or `views`.
    Returns:
        The `episodes` and `ticks` that agreed, and the first `difference` or None. `fields` has
        the seeds of the episodes whose first difference includes that field.
    Raises:
        InputError: If the file is missing, too large or of another kind, or has no whole frame.
    """
    ignored, report = Ignored(ignore), checked_progress(progress)
    verdict, name = Verdict(ignored=ignored.names), files.describe(Path(path))
    seed = ticks = 0
    try:
        for block in _blocks(formats.read(Path(path))):
            found = _differences(block, name, ignored, verdict)
            for episode in block:
                _count(verdict, episode, found.get(id(episode)), name)
                seed, ticks = episode.seed, len(episode.actions)
                if verdict.difference and not every:
                    return verdict
            report(verdict.episodes + verdict.differing, None)
    except CutOffError as error:
        if not (verdict.episodes or verdict.difference):
            raise
        verdict.cuts.append(str(error).removeprefix(f"{name}: "))
        verdict.difference = verdict.difference or Difference(seed, ticks, "end", _CUT, name)
    return verdict


def _count(verdict: Verdict, episode: Recorded, found: Difference | None, name: str) -> None:
    if found:
        verdict.differing += 1
        for field in found.fields:
            verdict.fields.setdefault(name_of(field.field), []).append(episode.seed)
    if episode.cut:
        verdict.cuts.append(episode.cut)
        source = _source(name, episode)
        found = found or Difference(episode.seed, len(episode.actions), "end", _CUT, source)
    verdict.difference = verdict.difference or found


def _source(name: str, episode: Recorded) -> str:
    return f"{name}, episode on line {episode.line}"


def _blocks(episodes: Iterator[Recorded]) -> Iterator[list[Recorded]]:
    block: list[Recorded] = []
    try:
        for episode in episodes:
            block.append(episode)
            if len(block) == LANES or sum(held.size for held in block) > _BLOCK_SIZE:
                yield block
                block = []
    except CutOffError:
        yield block
        raise
    yield block


def _differences(
    block: list[Recorded], name: str, ignored: Ignored, verdict: Verdict
) -> dict[int, Difference]:
    """Returns the first difference of each episode that has one, by the episode's `id`."""
    groups: dict[object, list[Recorded]] = {}
    for episode in block:
        alike = type(episode.game), episode.game.id, *episode.game.settings.items()
        groups.setdefault(alike, []).append(episode)
    with frames.collector_paused():
        return dict(x for group in groups.values() for x in _replay(group, name, ignored, verdict))


def _replay(
    group: list[Recorded], name: str, ignored: Ignored, verdict: Verdict
) -> Iterator[tuple[int, Difference]]:
    """Play episodes of like settings in step, and count those that agree."""
    game, seeds = group[0].game, [episode.seed for episode in group]
    if isinstance(game, Given):
        game = game.with_boards([group[lane % len(group)].board for lane in range(LANES)])
        seeds = list(range(len(group)))
    batch = JaxEpisodes(game, seeds)
    references = [ReferenceEpisode(x.game, x.seed, x.given_engine()) for x in group]
    before: dict[int, dict[str, Plain]] = {lane: {} for lane in range(len(group))}
    while True:
        for lane, frame in zip(list(before), batch.frames(list(before)), strict=True):
            episode, reference = group[lane], references[lane]
            boards = {REFERENCE: reference.board, JAX: batch.boards[lane]}
            latest = {REFERENCE: reference.frame, JAX: frame}
            found = _compare(episode, ignored, boards, before.pop(lane), latest, reference.summed)
            if found:
                yield id(episode), _named(episode, _source(name, episode), batch.tick, *found)
            elif batch.tick < len(episode.actions):
                before[lane] = latest
                reference.step(episode.actions[batch.tick])
            else:
                verdict.episodes += not episode.cut
                verdict.ticks += batch.tick
                verdict.unfinished += not (ended(frame) or episode.cut)
                verdict.left_out |= episode.left_out
        if not before:
            return
        if isinstance(game, Given):
            batch.state = game.with_dice(batch.state, dice_of(group, batch.tick, LANES))
        batch.step(_gather({lane: group[lane].actions[batch.tick] for lane in before}))


def _gather(actions: dict[int, Plain]) -> Plain:
    """Returns the given lanes' actions as arrays, with zeros in the other, unread lanes."""

    def column(*choices: list[int]) -> np.ndarray:
        array = np.zeros((LANES, len(choices[0])), np.int32)
        array[list(actions)] = choices
        return array

    return jax.tree.map(column, *actions.values(), is_leaf=lambda node: isinstance(node, list))


def _compare(
    episode: Recorded,
    ignored: Ignored,
    boards: dict[str, Plain],
    before: dict[str, Plain],
    latest: dict[str, Plain],
    summed: float,
) -> tuple[int, list[Mismatch], str] | None:
    """Returns the tick, the mismatches, and who disagrees with the file, if anyone does."""
    for engine, frame in latest.items():
        tick, wrong = episode.check(boards[engine], before.get(engine), frame, summed)
        if wrong := wrong and ignored.kept(wrong):
            split = mismatch(boards[JAX], boards[REFERENCE])
            split = split or mismatch(latest[JAX], latest[REFERENCE], summed=summed)
            return tick, wrong, engine if split else "both engines"
    tick, recorded = latest[JAX]["tick"], len(episode.actions)
    if tick < recorded and all(map(ended, latest.values())):
        return tick, [Mismatch("ticks", recorded, tick)], "both engines"
    return None


def _named(
    episode: Recorded, source: str, played: int, tick: int, wrong: list[Mismatch], who: str
) -> Difference:
    fields = by_field(wrong, who, functools.partial(episode.earlier, played))
    chosen = episode.actions[played - 1] if played else None
    actions = chosen and {
        seat: {head.name: head.choices[chosen[role.name][head.name][index]] for head in role.heads}
        for role, index, seat in seats_of(episode.game.roles)
    }
    first = fields[0]
    return Difference(episode.seed, tick, first.field, first.values, source, (*fields,), actions)
