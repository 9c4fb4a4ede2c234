"""The JAX engine against the reference engine, tick by tick."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import reference, registry, rng, teams
from heistjax._util import settings
from heistjax._util.modes import standard_promotion
from heistjax.core import Action, Game, Head, Plain, Role, Team
from heistjax.errors import InputError, Progress, checked_progress, seed_range, unknown
from heistjax.replay import frames
from heistjax.replay.differences import Difference, Mismatch, mismatch
from heistjax.replay.frames import JAX, LANES, REFERENCE, JaxEpisodes, ReferenceEpisode
from heistjax.runtime.fusing import checked_engine

# For each kind of play, the chances that a seat strays on a tick. An episode's seed picks one.
PLAYS = {"scripted": (0.0,), "random": (1.0,), "mixed": (0.02, 0.1, 0.35, 0.6)}

_STREAM = 2 * rng.POLICY_STREAMS  # clear of the games' streams and the seats'
_OUT_OF_RANGE = 1 / 16  # the share of stray choices that are no choice at all

# By role and seat within it.
ReferencePolicies = dict[tuple[Role, int], Callable[[], reference.Policy]]


@dataclasses.dataclass
class PlayCounts:
    """What was compared, and found equal, in one kind of play."""

    episodes: int = 0
    ticks: int = 0  # in our games, with one after the end of each episode
    choices: int = 0  # times that a seat's policy was compared with its reference policy
    terminated: int = 0
    truncated: int = 0
    success: int = 0


@dataclasses.dataclass
class Parity:
    plays: dict[str, PlayCounts]
    difference: Difference | None = None


def check_parity(
    game: str | Game,
    team: teams.TeamSpec = None,
    seeds: int = 100,
    *,
    first_seed: int = 1,
    plays: Sequence[str] = tuple(PLAYS),
    progress: Progress = None,
    engine: str = "xla",
) -> Parity:
    """Compare the two engines at every tick, up to the first difference.

    Args:
        game, team, seeds, first_seed, progress: As for `sweep`.
        plays: The kinds of play. Each seed is played in each.
        engine: What compiles the JAX game and team: "xla" or "fused".
    Returns:
        What was compared in each of the `plays`, and the `difference` or None.
    Raises:
        InputError: For bad input.
    """
    game, engine = registry.make(game), checked_engine(engine) or "xla"
    players, asked = teams.make_team(game, team), seed_range(first_seed, seeds)
    if not plays:
        raise InputError(f"parity needs a kind of play: choose from {', '.join(PLAYS)}")
    for play in plays:
        if play not in PLAYS:
            raise unknown("kind of play", play, PLAYS)
    result = Parity({play: PlayCounts() for play in plays})
    report, total = checked_progress(progress), len(asked) * len(result.plays)
    for start in range(0, len(asked), LANES):
        some = asked[start : start + LANES]
        for play, counts in result.plays.items():
            result.difference = _compare(game, players, some, play, counts, engine)
            if result.difference:
                return result
            report(sum(t.episodes for t in result.plays.values()), total)
    return result


@frames.collector_paused()
def _compare(
    game: Game, team: Team, seeds: range, play: str, counts: PlayCounts, compiler: str
) -> Difference | None:
    def named(lane: int, tick: int, wrong: Mismatch) -> Difference:
        values = {JAX: wrong.found, REFERENCE: wrong.expected}
        return Difference(seeds[lane], tick, wrong.field, values, f"{play} play")

    engines = [ReferenceEpisode(game, seed) for seed in seeds]
    batch = JaxEpisodes(game, seeds, engine=compiler)
    noise = np.array(PLAYS[play], np.float32)[batch.seeds % len(PLAYS[play])]
    policies = _reference_policies(game, team) if noise.min() < 1 else {}
    seats = [{place: build() for place, build in policies.items()} for _ in seeds]
    lanes = list(range(len(seeds)))
    for lane, frame in zip(lanes, batch.frames(lanes), strict=True):
        wrong = mismatch(batch.boards[lane], engines[lane].board, "board")
        if wrong := wrong or mismatch(frame, engines[lane].frame):
            return named(lane, 0, wrong)

    while lanes and batch.tick <= game.rules.max_ticks:
        meant = batch.decide(team)
        batch.step(_disturb(game, batch.state.seed, batch.tick, meant, noise))
        rows = zip(lanes, frames.by_lane(meant, lanes), batch.frames(lanes), strict=True)
        lanes = []
        for lane, chosen, frame in rows:
            engine = engines[lane]
            over = frames.ended(engine.frame)
            if not over and (wrong := _ask(seats[lane], engine.frame["views"], chosen, counts)):
                return named(lane, batch.tick - 1, wrong)
            engine.step(frame["actions"])
            if wrong := mismatch(frame, engine.frame, summed=engine.summed):
                return named(lane, batch.tick, wrong)
            counts.ticks += 1
            if over or (engine.spared and frames.ended(frame)):
                counts.episodes += 1
                counts.terminated += frame["outcome"]["terminated"]
                counts.truncated += frame["outcome"]["truncated"]
                counts.success += frame["outcome"]["metrics"].get("success", 0)
            else:
                lanes.append(lane)
    if lanes:
        limit = game.rules.max_ticks
        values = {"both engines": batch.tick, "the rules' limit": limit}
        return Difference(seeds[lanes[0]], batch.tick, "ticks", values, f"{play} play")
    return None


def _reference_policies(game: Game, team: Team) -> ReferencePolicies:
    """Returns the reference policy of each seat whose policy has a shipped class and settings."""
    plain = getattr(registry.reference_of(game), "POLICIES", {})
    shipped = [
        (type(p), settings.values(p)) for t in game.teams.values() for p in t.policies.values()
    ]
    return {
        (role, index): plain[policy.name]
        for role in game.roles
        for index, policy in enumerate(team.policy(role, seat) for seat in role.seats)
        if policy.name in plain and (type(policy), settings.values(policy)) in shipped
    }


def _ask(
    seats: dict[tuple[Role, int], reference.Policy], views: Plain, chosen: Plain, counts: PlayCounts
) -> Mismatch | None:
    """Show each reference policy its view, and compare its choice with the JAX policy's."""
    for (role, index), policy in seats.items():
        seen = views[role.name]
        view: Plain = {part: _seat(seen[part], index) for part in ("obs", "legal")}
        expected = policy.act(view | {"active": seen["active"][index]})
        if seen["active"][index]:
            found = _seat(chosen[role.name], index)
            if wrong := mismatch(found, expected, f"policy.{role.seats[index]}"):
                return wrong
            counts.choices += 1
    return None


def _seat(arrays: Plain, index: int) -> Plain:
    return {name: values[index] for name, values in arrays.items()}


@jax.jit
@standard_promotion
def _disturb(
    game: Game, seeds: Array, tick: int, meant: dict[str, Action], noise: Array
) -> dict[str, Action]:
    """Returns `meant`, with each seat's action replaced by a stray one with the chance `noise`."""
    actions: dict[str, Any] = {}
    for number, role in enumerate(game.roles):
        by_role = rng.draw(seeds[:, None], _STREAM + number, tick)
        random = rng.split(by_role, jnp.arange(len(role.seats)))
        strays = rng.chance(random, noise[:, None])
        actions[role.name] = {
            head.name: jnp.where(
                strays, _stray(head, rng.split(random, index)), meant[role.name][head.name]
            )
            for index, head in enumerate(role.heads)
        }
    return actions


def _stray(head: Head, random: Array) -> Array:
    """Returns a random choice, which may be masked or out of range.

    Those out of range would alias a real one if clamped or cast.
    """
    count = len(head.choices)
    beyond = jnp.array([-1, -count, count, count + 1, 256, 257, 2**31 - 1, -(2**31)], jnp.int32)
    invalid = rng.chance(rng.split(random, 0), _OUT_OF_RANGE)
    return jnp.where(invalid, beyond[rng.below(random, len(beyond))], rng.below(random, count))
