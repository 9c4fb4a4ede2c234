"""Recorded episodes against both engines."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from heistjax._util import files
from heistjax.core import Plain
from heistjax.errors import Progress, checked_progress
from heistjax.replay import formats, frames
from heistjax.replay.differences import Difference, mismatch
from heistjax.replay.formats import Recorded
from heistjax.replay.frames import JAX, LANES, REFERENCE, JaxEpisodes, ReferenceEpisode, ended

_BLOCK_SIZE = 16 * 2**20  # characters of a file held at once, give or take an episode


@dataclasses.dataclass
class Verdict:
    """What verifying one file found. The counts are of what agreed."""

    episodes: int = 0
    ticks: int = 0
    unfinished: int = 0  # episodes whose recording stops before the rules end them
    left_out: set[str] = dataclasses.field(default_factory=set)  # fields that went unchecked
    difference: Difference | None = None


def verify_file(path: str | Path, progress: Progress = None) -> Verdict:
    """Replay every episode in a file through both engines, up to the first difference.

    Args:
        path, progress: The file, and a function of the episodes done and None.
    Returns:
        The `episodes` and `ticks` that agreed, and the `difference` or None.
    Raises:
        InputError: If the file is missing, cut off, too large or of another kind.
    """
    verdict, name = Verdict(), files.describe(Path(path))
    report = checked_progress(progress)
    for block in _blocks(formats.read(Path(path))):
        groups: dict[object, list[Recorded]] = {}
        for episode in block:
            alike = type(episode.game), episode.game.id, *episode.game.settings.items()
            groups.setdefault(alike, []).append(episode)
        with frames.collector_paused():
            found = [pair for group in groups.values() for pair in _replay(group, name, verdict)]
        if found:
            verdict.difference = min(found, key=lambda pair: pair[0])[1]
            break
        report(verdict.episodes, None)
    return verdict


def _blocks(episodes: Iterator[Recorded]) -> Iterator[list[Recorded]]:
    block: list[Recorded] = []
    for episode in episodes:
        block.append(episode)
        if len(block) == LANES or sum(held.size for held in block) > _BLOCK_SIZE:
            yield block
            block = []
    if block:
        yield block


def _replay(group: list[Recorded], name: str, verdict: Verdict) -> Iterator[tuple[int, Difference]]:
    """Play episodes of like settings in step. Yields the line and difference of any that fail."""
    batch, references = _started(group)
    before: dict[int, dict[str, Plain]] = {lane: {} for lane in range(len(group))}
    while True:
        for lane, frame in zip(list(before), batch.frames(list(before)), strict=True):
            episode, reference = group[lane], references[lane]
            boards = {REFERENCE: reference.board, JAX: batch.boards[lane]}
            latest = {REFERENCE: reference.frame, JAX: frame}
            source = f"{name}, episode on line {episode.line}"
            if difference := _compare(
                episode, source, boards, before.pop(lane), latest, reference.summed
            ):
                yield episode.line, difference
            elif batch.tick < len(episode.actions):
                before[lane] = latest
                reference.step(episode.actions[batch.tick])
            else:
                verdict.episodes += 1
                verdict.ticks += batch.tick
                verdict.unfinished += not ended(frame)
                verdict.left_out |= episode.left_out
        if not before:
            return
        batch.step(_gather({lane: group[lane].actions[batch.tick] for lane in before}))


def _started(group: list[Any]) -> tuple[JaxEpisodes, list[ReferenceEpisode]]:
    if isinstance(group[0], formats.Unseeded):
        return group[0].batch(group), [ReferenceEpisode(x.game, x.seed, x.engine()) for x in group]
    batch = JaxEpisodes(group[0].game, [episode.seed for episode in group])
    return batch, [ReferenceEpisode(episode.game, episode.seed) for episode in group]


def _gather(actions: dict[int, Plain]) -> Plain:
    """Returns the given lanes' actions as arrays, with zeros in the other, unread lanes."""

    def column(*choices: list[int]) -> np.ndarray:
        array = np.zeros((LANES, len(choices[0])), np.int32)
        array[list(actions)] = choices
        return array

    return jax.tree.map(column, *actions.values(), is_leaf=lambda node: isinstance(node, list))


def _compare(
    episode: Recorded,
    source: str,
    boards: dict[str, Plain],
    before: dict[str, Plain],
    latest: dict[str, Plain],
    summed: float,
) -> Difference | None:
    for engine, frame in latest.items():
        if fault := episode.check(boards[engine], before.get(engine), frame, summed):
            tick, (field, found, expected) = fault
            split = mismatch(boards[JAX], boards[REFERENCE])
            split = split or mismatch(latest[JAX], latest[REFERENCE], summed=summed)
            who = engine if split else "both engines"
            return Difference(episode.seed, tick, field, {"the file": found, who: expected}, source)
    tick, recorded = latest[JAX]["tick"], len(episode.actions)
    if tick < recorded and all(map(ended, latest.values())):
        lengths = {"the file": recorded, "both engines": tick}
        return Difference(episode.seed, tick, "ticks", lengths, source)
    return None
