"""A game's account of what each seat did on each tick, as a table."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
from jax import Array

from heistjax._util.headers import StoredFormat
from heistjax._xla.trees import tree_index
from heistjax.core import Explainer, Game, Role
from heistjax.core.seating import seats
from heistjax.errors import InputError, Progress, quote, seed_range
from heistjax.hosted.host import Host
from heistjax.provenance.tracing import all_ours, unknown_hash
from heistjax.runtime import devices
from heistjax.runtime.jobs import Job, Metrics
from heistjax.runtime.rollouts import Episode, Tick
from heistjax.runtime.runner import EpisodeRunner
from heistjax.teams import Changes, TeamSpec, configure_both

FORMAT = StoredFormat("explanation", 1)
_BATCH = 256  # seeds in one batch of rows


def explain(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = 1000,
    *,
    first_seed: int = 1,
    settings: Changes = None,
    progress: Progress = None,
) -> pa.RecordBatchReader:
    """Say what each seat did on each tick, and why. Episodes are played as the rows are read.

    Args:
        game, team, seeds, first_seed, settings, progress: As for `sweep`.
    Returns:
        A PyArrow reader, with a row for each seed, tick and explained seat.
    Raises:
        InputError: For bad input, or a game that has no explanations.
    """
    game, players = configure_both(game, team, settings)
    asked = seed_range(first_seed, seeds)
    about = FORMAT.header() | {"game": game.id, "team": players.label}
    about |= {"settings": game.settings | players.settings, "device": devices.describe()}
    schema = _schema(game).with_metadata({"heistjax": json.dumps(about)})
    job = Explained(game, players)
    runner = job.runner(None, progress, len(asked), batch_divisor=16, host=Host())

    def batches() -> Iterator[pa.RecordBatch]:
        parts = [asked[start : start + _BATCH] for start in range(0, len(asked), _BATCH)]
        for part, played in zip(parts, runner.play((job, part) for part in parts), strict=True):
            yield as_batch(game, part, played).replace_schema_metadata(schema.metadata)

    return pa.RecordBatchReader.from_batches(schema, batches())


def as_batch(game: Game, seeds: range, played: Any) -> pa.RecordBatch:
    """Returns the rows for `seeds`, from what `Explained` gave for them."""
    rows, present = played
    episode, tick, seat = np.nonzero(present)
    values = {"seed": seeds.start + episode, "tick": tick, "seat": seat} | tree_index(rows, present)
    return pa.record_batch(
        [_column(values[k], v) for k, v in _columns(game).items()], _schema(game)
    )


def _columns(game: Game) -> dict[str, tuple[str, ...] | None]:
    explainer = explainer_of(game)
    role = next(role for role in game.roles if role.name == explainer.role)
    return {"seed": None, "tick": None, "seat": role.seats, **explainer.columns}


def _schema(game: Game) -> pa.Schema:
    return pa.schema(
        {k: pa.string() if words else pa.int64() for k, words in _columns(game).items()}
    )


def explainer_of(game: Game) -> Explainer:
    if game.explainer is None:
        raise InputError(
            f"{game.id} has no explanations: use Lighthouse or HEIST/32, "
            "or give your own the hook explainer"
        )
    return game.explainer


def count_causes(game: Game, rows: pa.RecordBatch) -> dict[str, np.ndarray]:
    """Returns, by cause, how many seats were lost to it on each seed that `rows` holds."""
    seeds, places = np.unique(rows["seed"], return_inverse=True)
    causes = rows["cause"].to_numpy(zero_copy_only=False)
    return {
        cause: np.bincount(places[causes == cause], minlength=len(seeds))
        for cause in explainer_of(game).columns["cause"] or ()
    }


def details(game: Game, rows: pa.RecordBatch) -> list[dict[str, Any]]:
    """Returns the cause and its details, for each lost seat that has any."""
    names = list(explainer_of(game).columns)
    names = names[names.index("cause") :]
    lost = rows.filter(rows["cause"].is_valid()).select(names).to_pylist()
    return [row for row in lost if any(row[name] is not None for name in names[1:])]


def _column(values: np.ndarray, words: tuple[str, ...] | None) -> pa.Array:
    numbers = pa.array(values.astype(np.int64), mask=values < 0)
    return pa.array(words).take(numbers) if words else numbers


class Explained(Job):
    """Gives each column as int16[ticks, seats], and where there is a row."""

    wants_intents = True

    @property
    def ticks(self) -> int:
        """The longest limit that the game allows, so that no limit compiles again."""
        return int(self.game.declared["max_ticks"].high)

    def runner(self, *arguments: Any, **options: Any) -> EpisodeRunner:
        """Returns a runner for this job.

        No trace hash covers a user's explainer, so a user's game is never played from a cache.
        """
        runner = EpisodeRunner(*arguments, **options)
        if not all_ours(self.game):
            runner.trace_hash = lambda *_, own=unknown_hash(): own  # noqa: B008
        return runner

    def output(self, before: Episode, after: Episode, tick: Tick) -> Any:
        intents = {
            seat: _as_arrays(seat, self.team.policy(role, seat).intent(after.memories[seat], view))
            for role, seat, view in seats(self.game, tick.views)
        }
        return {"views": tick.views, "intents": intents}

    def finish(self, episode: Episode, outputs: Any) -> Any:
        game, explainer, intents = self.game, explainer_of(self.game), outputs["intents"]
        live = jnp.arange(self.ticks + 1) < episode.state.tick

        def ending_on(kept: Array, last: Array) -> Array:
            """Returns a tick more than an episode can last, with its last view from its end on."""
            return jax.vmap(jnp.where, (0, 0, None))(
                live, jnp.concatenate([kept, last[None]]), last
            )

        views = jax.tree.map(ending_on, outputs["views"], self.views(episode))
        misfits: dict[Any, Any] = {}
        for role in game.roles if explainer.intents is not None else ():
            for seat in role.seats:
                misfits |= _out_of_range(explainer, role, seat, intents[seat], live[:-1])
        if explainer.state:
            last = game.describe_board(episode.state) | game.snapshot(episode.state, game.rules)
            rows = explainer.rows(views, intents, last)
        else:
            rows = explainer.rows(views, intents)
        rows = jax.tree.map(lambda x: x.astype(jnp.int16), rows)
        return rows, live[:-1, None] & views[explainer.role].active[:-1], misfits

    def on_host(self, outputs: Any) -> Any:
        for fault, found in outputs[2].items():
            if found.any():
                raise InputError(fault)
        return outputs[:2]

    def with_metrics(self, outputs: Any, more: Metrics) -> Any:
        return outputs


def _as_arrays(seat: str, intent: Any) -> dict[str, Array]:
    with suppress(TypeError, ValueError, AttributeError):
        return {name: jnp.asarray(value) for name, value in intent.items()}
    raise InputError(f"the intent of {seat} must be numbers by name, not {quote(intent)}")


def _out_of_range(
    explainer: Explainer, role: Role, seat: str, intent: Any, live: Array
) -> dict[str, Array]:
    """Returns, by message, whether a value is out of range. Any other misfit is refused at once."""
    allowed = {x.name: x for x in (explainer.intents or {}).get(role.name, ())}
    forms = {
        k: f"{k}: whole numbers of shape {x.shape}, from {x.low} to {x.high}"
        for k, x in allowed.items()
    }
    found = {}
    for name, values in intent.items():
        fault = f"the intent of {seat} has a {quote(name)} that does not fit. It may hold "
        fault += "; ".join(forms.values()) or "nothing"
        feature = allowed.get(name)
        if not feature or values.shape[1:] != feature.shape or values.dtype.kind not in "biu":
            raise InputError(fault)
        outside = (values < feature.low) | (values > feature.high)
        found[fault] = (outside.reshape(len(live), -1).any(1) & live).any()
    return found
