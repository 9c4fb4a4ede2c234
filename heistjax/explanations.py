"""A game's account of what each seat did on each tick, as a table."""

import json
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
from jax import Array

from heistjax import __version__, devices, headroom, rollouts
from heistjax.core import Explainer, Game, Team
from heistjax.errors import InputError, seed_range
from heistjax.plans import Changes
from heistjax.teams import TeamSpec, configure_both

FORMAT = "heistjax.explanation"
VERSION = 1
LANES = 256


def explain(
    game: str | Game,
    team: TeamSpec = None,
    seeds: int = 1000,
    *,
    first_seed: int = 1,
    settings: Changes = None,
) -> pa.RecordBatchReader:
    """A row for each seed, tick and explained seat. Episodes are played as the rows are read."""
    game, players = configure_both(game, team, settings)
    explainer, everything = explainer_of(game), seed_range(first_seed, seeds)
    role = next(role for role in game.roles if role.name == explainer.role)
    columns = {"seed": None, "tick": None, "seat": role.seats, **explainer.columns}
    about = {"format": FORMAT, "version": VERSION, "heistjax": __version__, "game": game.id}
    about |= {"team": players.label, "settings": game.settings | players.settings}
    about["device"] = devices.describe()
    kinds = {name: pa.string() if words else pa.int64() for name, words in columns.items()}
    schema = pa.schema(kinds, {"heistjax": json.dumps(about)})

    longest = int(game.declared["max_ticks"].high)  # so that no tick limit compiles again

    def batches() -> Iterator[pa.RecordBatch]:
        headroom.make_room()
        for start in range(0, len(everything), LANES):
            some = np.array(everything[start : start + LANES], np.uint32)
            played = _play(game, players, np.resize(some, LANES), longest)
            rows, present = jax.device_get(played)
            present = present & (np.arange(LANES) < len(some))[:, None, None]
            lane, tick, seat = np.nonzero(present)
            values: dict[str, Any] = {"seed": some[lane], "tick": tick, "seat": seat}
            values |= {name: column[present] for name, column in rows.items()}
            yield pa.record_batch([_column(values[k], v) for k, v in columns.items()], schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def explainer_of(game: Game) -> Explainer:
    if game.explainer is None:
        raise InputError(f"{game.id} has no explanations: use a Lighthouse game")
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


@jax.jit(static_argnames="ticks")
def _play(game: Game, team: Team, seeds: Array, ticks: int) -> tuple[dict[str, Array], Array]:
    """Each column as [lane, tick, seat], and where there is a row."""
    explainer = explainer_of(game)

    def tick(episode: rollouts.Episode, _: None) -> tuple[rollouts.Episode, Any]:
        episode, played = rollouts.advance(game, team, episode)
        intents = {
            seat: team.policy(role, seat).intent(episode.memories[seat], view)
            for role, seat, view in rollouts.seats(game, played.views)
        }
        return episode, (played.views, intents, played.live)

    def one(seed: Array) -> tuple[dict[str, Array], Array]:
        start = rollouts.begin(game, team, seed)
        # One tick more than the episode can last, for the views that it ends on.
        views, *rest = jax.lax.scan(tick, start, length=ticks + 1)[1]
        intents, live = jax.tree.map(lambda x: x[:-1], rest)
        rows = jax.tree.map(lambda x: x.astype(jnp.int16), explainer.rows(views, intents))
        return rows, live[:, None] & views[explainer.role].active[:-1]

    return jax.vmap(one)(seeds)
