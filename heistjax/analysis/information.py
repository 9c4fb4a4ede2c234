"""How much messages tell, in bits: about what the sender knew, and about what the listener does.

Every figure is the plug-in estimate of a mutual information given the tick and the listener's seat.
So a code that only tells the time, or who is listening, has no bits.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import rng
from heistjax._util.tables import counted, table, wrapped
from heistjax._xla.trees import tree_index
from heistjax.core import Action, Game, State, View, declarations
from heistjax.sweeps.statistics import Estimate, Moments

MOST_EPISODES = 10_000  # the first so many are measured, so that memory does not grow with seeds

Heard = dict[str, dict[str, Any]]  # by role and feature: [seats, ...]


@dataclasses.dataclass(frozen=True)
class Information:
    """A mutual information, in bits for each decision of a listener."""

    bits: float
    baseline: float  #: the same estimate, with messages shuffled among episodes
    excess: Estimate  #: the first minus the second


@dataclasses.dataclass(frozen=True)
class Talk:
    """What one role hears, as `docs/training.md` defines it."""

    episodes: int
    decisions: int
    heard: float  #: the share of those on which it had a message
    signalling: dict[str, Information]  #: by what the sender knew
    listening: dict[str, Information]  #: by the listener's head
    influence: dict[str, Information]  #: likewise, under the check `shuffled`


class Notes(NamedTuple):
    """A tick of one role that listens, with every array [seats]."""

    message: Any  # uint32: a symbol for all its fields, which is 0 for silence
    active: Any
    accompanied: Any  # whether another seat is active, and so could speak
    known: dict[str, Any]
    action: dict[str, Any]


def take_notes(
    game: Game, state: State, views: dict[str, View], actions: dict[str, Action], silence: Heard
) -> dict[str, Notes]:
    """Record, on the device, what each listener was shown on a tick and what it chose."""
    known, notes = declarations.knowledge(game, state, views), {}
    playing = sum(view.active.sum(dtype=jnp.int32) for view in views.values())
    for role in (role for role in game.roles if silence.get(role.name)):
        obs, _, active = views[role.name]
        quiet, chosen = silence[role.name], actions[role.name]
        notes[role.name] = Notes(
            _hashed([obs[name] - blank for name, blank in quiet.items()]),
            active,
            playing > active,
            {k: _hashed([x]) if x[0].size != 1 else x.ravel() for k, x in known[role.name].items()},
            {x.name: chosen[x.name].astype(np.min_scalar_type(len(x.choices))) for x in role.heads},
        )
    return notes


def _hashed(fields: list[Array]) -> Array:
    """Hash arrays [seats, ...] to uint32[seats], which is 0 where they are all 0."""
    bits = (x.view(jnp.uint32) if x.dtype == jnp.float32 else x.astype(jnp.uint32) for x in fields)
    values = jnp.concatenate([x.reshape(len(x), x[0].size) for x in bits], 1)
    words = rng.draw(values, 0, jnp.arange(values.shape[1], dtype=jnp.uint32))
    return jnp.where(values == 0, 0, words).sum(1, dtype=jnp.uint32)


class _Decisions(NamedTuple):
    """Of one seat on one tick, with every array [episodes in which it counts]."""

    episode: np.ndarray
    message: np.ndarray
    known: dict[str, np.ndarray]  # on the tick before
    action: dict[str, np.ndarray]


class Sample:
    """The listeners' decisions in the first episodes."""

    def __init__(self) -> None:
        self.episodes = 0
        self._strata: dict[str, dict[tuple[int, int], list[_Decisions]]] = defaultdict(dict)

    def add(self, notes: dict[str, Notes], lengths: np.ndarray) -> None:
        """Add `notes`, which are [episodes, ticks, seats], for the episodes in `lengths`."""
        lengths = lengths[: MOST_EPISODES - self.episodes]
        for role, own in tree_index(notes, slice(len(lengths))).items():
            live = np.arange(1, own.active.shape[1])[:, None] < lengths[:, None, None]
            counts = live & own.active[:, 1:] & own.accompanied[:, :-1]
            for before, seat in np.argwhere(counts.any(0)).tolist():
                rows = np.flatnonzero(counts[:, before, seat])
                message, action = tree_index((own.message, own.action), (rows, before + 1, seat))
                known = tree_index(own.known, (rows, before, seat))
                found = _Decisions((self.episodes + rows).astype(np.int32), message, known, action)
                self._strata[role].setdefault((before, seat), []).append(found)
        self.episodes += len(lengths)

    def strata(self, role: str) -> Iterator[_Decisions]:
        for _, parts in sorted(self._strata[role].items()):
            yield jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)


def measure(game: Game, played: Sample, shuffled: Sample) -> dict[str, Talk]:
    """Returns a `Talk` for each role that could ever have heard something."""
    talks = {}
    for role in game.roles:
        sizes = [
            (len(x.message), int(np.count_nonzero(x.message))) for x in played.strata(role.name)
        ]
        if not sizes:
            continue
        decisions, heard = map(sum, zip(*sizes, strict=True))
        signalling, *by_head = (
            _informations(sample, role.name, about)
            for sample, about in ((played, "known"), (played, "action"), (shuffled, "action"))
        )
        listening, influence = ({h.name: x[h.name] for h in role.heads if x} for x in by_head)
        about = played.episodes, decisions, heard / decisions
        talks[role.name] = Talk(*about, signalling, listening, influence)
    return talks


def mean(runs: Sequence[dict[str, Talk]]) -> dict[str, Talk]:
    """Returns the mean of runs that were each measured alone, since each has a code of its own."""

    def averaged(found: list[Information]) -> Information:
        over_runs = Moments.of(np.array([x.excess.mean for x in found])).estimate()
        # The runs share their seeds, so that noise does not average out.
        seeds = np.mean(
            [(x.excess.se or 0, (x.excess.high or x.excess.mean) - x.excess.mean) for x in found], 0
        )
        se, margin = np.hypot(
            seeds, [over_runs.se or 0, (over_runs.high or over_runs.mean) - over_runs.mean]
        ).tolist()
        excess = Estimate(over_runs.mean, se, over_runs.mean - margin, over_runs.mean + margin)
        bits, baseline = np.mean([(x.bits, x.baseline) for x in found], 0).tolist()
        return Information(bits, baseline, excess)

    def of_role(talks: list[Talk]) -> Talk:
        decisions = sum(x.decisions for x in talks)
        kinds = (
            [getattr(x, kind) for x in talks] for kind in ("signalling", "listening", "influence")
        )
        means = ({k: averaged([x[k] for x in own if k in x]) for k in own[0]} for own in kinds)
        heard = sum(x.heard * x.decisions for x in talks) / decisions
        return Talk(sum(x.episodes for x in talks), decisions, heard, *means)

    if len(runs) == 1:
        return runs[0]
    return {role: of_role([run[role] for run in runs if role in run]) for role in runs[0]}


def _informations(sample: Sample, role: str, about: str) -> dict[str, Information]:
    """Returns the information between the message and each array of the field `about`."""
    decisions = np.zeros(sample.episodes)
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, sample.episodes)))
    for stratum in sample.strata(role):
        decisions[stratum.episode] += 1
        message = _codes(stratum.message)
        # Half-way round, since under the check `shuffled` neighbours may hear the same episode.
        shuffled = np.roll(message, len(message) // 2)
        for name, values in getattr(stratum, about).items():
            own = sums[name]
            if message.any() and (codes := _codes(values)).any():  # a constant has no bits
                own[:, stratum.episode] += _pointwise(message, codes), _pointwise(shuffled, codes)
    return {name: _information(x[0], x[1], decisions) for name, x in sums.items()}


def _information(bits: np.ndarray, baseline: np.ndarray, decisions: np.ndarray) -> Information:
    """Estimate a mutual information from each episode's sums.

    The interval is the delta method's, for a ratio of two means.
    """
    found, chance = (float(x.sum() / decisions.sum()) for x in (bits, baseline))
    excess = found - chance
    residuals = (bits - baseline - excess * decisions) / decisions.mean()
    estimate = Moments.of(excess + residuals).estimate()
    return Information(found, chance, dataclasses.replace(estimate, mean=excess))


def _codes(values: np.ndarray) -> np.ndarray:
    """Returns numbers from 0 up, which are equal where the values are."""
    return np.searchsorted(np.unique(values), values)


def _pointwise(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Returns log2(p(a, b) / (p(a) p(b))) for each pair, whose mean is the information."""
    pairs = a * (b.max() + 1) + b
    pairs = pairs if pairs.max() < 16 * len(pairs) else _codes(pairs)  # to keep the counts small
    both, first, second = (np.bincount(x)[x] for x in (pairs, a, b))
    return np.log2(both * len(pairs) / (first * second))


def lines(role: str, talk: Talk) -> list[str]:
    """Returns the lines of one role's table."""
    kinds = {"signalling": talk.signalling, "listening": talk.listening}
    rows = [
        (kind, name, f"{x.bits:z.4f}", f"{x.baseline:z.4f}", f"{x.excess.mean:z.4f}", _span(x))
        for kind, found in (kinds | {"influence": talk.influence}).items()
        for name, x in found.items()
    ]
    heads = ("information", "about", "bits", "baseline", "excess", "95% interval")
    sizes = f"{counted(talk.decisions, 'decision')} in {counted(talk.episodes, 'episode')}"
    title = wrapped(f"{role} had a message on {talk.heard:.1%} of {sizes}")
    return [*title, *table([list(x) for x in zip(heads, *rows, strict=True)], left=2)]


def _span(x: Information) -> str:
    return "-" if x.excess.low is None else f"{x.excess.low:z.4f} to {x.excess.high:z.4f}"
