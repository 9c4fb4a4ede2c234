"""A game's account of what each seat did on each tick, as a table."""

import json
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
from jax import Array

from heistjax._util.headers import StoredFormat
from heistjax._xla.trees import tree_index
from heistjax.core import Explainer, Game, State
from heistjax.errors import InputError, Progress, seed_range
from heistjax.runtime import devices, rollouts
from heistjax.runtime.jobs import MappedJob
from heistjax.runtime.runner import EpisodeRunner
from heistjax.runtime.teams import Changes, TeamSpec, configure_both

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
    explainer, asked = explainer_of(game), seed_range(first_seed, seeds)
    role = next(role for role in game.roles if role.name == explainer.role)
    columns = {"seed": None, "tick": None, "seat": role.seats, **explainer.columns}
    about = FORMAT.header() | {"game": game.id, "team": players.label}
    about |= {"settings": game.settings | players.settings, "device": devices.describe()}
    kinds = {name: pa.string() if words else pa.int64() for name, words in columns.items()}
    schema = pa.schema(kinds, {"heistjax": json.dumps(about)})
    job, runner = _Explained(game, players), EpisodeRunner(None, progress, len(asked), thinning=16)

    def batches() -> Iterator[pa.RecordBatch]:
        starts = range(0, len(asked), _BATCH)
        played = runner.play((job, asked[start : start + _BATCH]) for start in starts)
        for start, (rows, present) in zip(starts, played, strict=True):
            episode, tick, seat = np.nonzero(present)
            values = {"seed": asked[start] + episode, "tick": tick, "seat": seat}
            values |= tree_index(rows, present)
            yield pa.record_batch([_column(values[k], v) for k, v in columns.items()], schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def explainer_of(game: Game) -> Explainer:
    if game.explainer is None:
        raise InputError(
            f"{game.id} has no explanations: use a Lighthouse game, "
            "or give your own the hook explainer"
        )
    return game.explainer


def count_causes(game: Game, rows: pa.RecordBatch) -> dict[str, np.ndarray]:
    """By cause: how many seats were lost to it, for each seed that `rows` holds."""
    seeds, places = np.unique(rows["seed"], return_inverse=True)
    causes = rows["cause"].to_numpy(zero_copy_only=False)
    return {
        cause: np.bincount(places[causes == cause], minlength=len(seeds))
        for cause in explainer_of(game).columns["cause"] or ()
    }


def _column(values: np.ndarray, words: tuple[str, ...] | None) -> pa.Array:
    numbers = pa.array(values.astype(np.int64), mask=values < 0)
    return pa.array(words).take(numbers) if words else numbers


class _Explained(MappedJob):
    """Gives each column as int16[ticks, seats], and where there is a row.

    Every lane plays the longest limit that the game allows, so that no limit compiles again.
    """

    def output(self, state: State) -> tuple[dict[str, Array], Array]:
        game, team, explainer = self.game, self.team, explainer_of(self.game)

        def tick(episode: rollouts.Episode, _: None) -> tuple[rollouts.Episode, Any]:
            episode, played = rollouts.advance(game, team, episode)
            intents = {
                seat: team.policy(role, seat).intent(episode.memories[seat], view)
                for role, seat, view in rollouts.seats(game, played.views)
            }
            return episode, (played.views, intents, played.live)

        # One tick more than the episode can last, for the views that it ends on.
        length = int(game.declared["max_ticks"].high) + 1
        views, *rest = jax.lax.scan(tick, self.begin(state, ()), length=length)[1]
        intents, live = tree_index(rest, slice(-1))
        rows = jax.tree.map(lambda x: x.astype(jnp.int16), explainer.rows(views, intents))
        return rows, live[:, None] & views[explainer.role].active[:-1]
