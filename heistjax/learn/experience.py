"""Playing for a stretch of ticks with the learners in their seats. Every learner shares this.

A finished episode keeps its lane for one more tick, on which the seats see its last view and
nothing that they do counts. So the value that a truncated episode bootstraps from is simply the
next tick's, and costs no second pass through the networks. A board that is held out for judging
is passed over in the same way.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax import rollouts
from heistjax.core import Action, Game, Memory, Team, choose, unstack
from heistjax.hints import once
from heistjax.lanes import Pool, open_lanes, refill
from heistjax.learn.squad import Hidden, Judgement, Seen, Squad
from heistjax.packing import pack
from heistjax.rollouts import Episode

FIRST_SEED = 2**31  # training draws no seed below this, and evaluation none from it on

# From a key, and one tick's judgement and input: actions by role, and anything else that the
# learner wants kept. All have a time axis of length 1.
Behaviour = Callable[[Array, Judgement, Seen], tuple[dict[str, Action], Any]]


class Setup(NamedTuple):
    """What may change from one report to the next."""

    game: Game
    scripted: Team  # the fixed policies, and in the other seats the teacher, or idlers
    imitation: dict[str, float]  # by role that learns: the weight of the teacher's choices
    takeover: float  # the chance, on each tick, that the teacher's choices are played
    entropy: float


class World(NamedTuple):
    """The episodes under way."""

    episodes: Episode  # with packed states
    pool: Pool
    hidden: Hidden
    previous: dict[str, Action]


class Stretch(NamedTuple):
    """Arrays are [time, lanes, ...]. `seen` goes on for one tick more than the rest."""

    seen: Seen
    actions: dict[str, Action]  # as played by the roles that learn
    reward: Array  # [time, lanes, learning seats]
    live: Array  # false on the tick after an episode's end, and on a held-out board
    terminated: Array


class Extras(NamedTuple):
    """What only an on-policy learner needs of a stretch."""

    advice: dict[str, Action]  # the teacher's choices
    taken_over: Array
    kept: Any  # from the `Behaviour`


def _fresh(setup: Setup) -> Callable[[Array], Episode]:
    def fresh(number: Array) -> Episode:
        episode = rollouts.begin(setup.game, setup.scripted, number | jnp.uint32(FIRST_SEED))
        return episode._replace(state=pack(episode.state, setup.game.spans))

    return fresh


def open_world(setup: Setup, squad: Squad, lanes: int, key: Array) -> World:
    start = jax.random.bits(key, dtype=jnp.uint32)
    previous = {
        role.name: {head.name: jnp.zeros((lanes, len(role.seats)), "i4") for head in role.heads}
        for role in squad.roles
    }
    return World(*open_lanes(_fresh(setup), start, lanes), squad.blank_hidden(lanes), previous)


def look(game: Game, world: World) -> Seen:
    """The coming tick, with a time axis."""
    states = world.episodes.state.unpack()
    views, first = jax.vmap(game.observe, (0, None))(states, game.rules), states.tick == 0
    previous = jax.tree.map(lambda x: jnp.where(first[:, None], -1, x), world.previous)
    return once(jax.tree.map(lambda x: x[None], Seen(views, previous, first)))


def collect(
    setup: Setup, squad: Squad, params: Any, behave: Behaviour, world: World, keys: Array
) -> tuple[World, Stretch, Extras, dict[str, Array]]:
    """Play a tick for each of `keys`. Also gives the totals of the episodes that ended."""
    game, team = setup.game, setup.scripted

    def play(now: Episode, views: Any, own: dict[str, Action], taken_over: Array) -> Any:
        memories, scripted = rollouts.decide(game, team, now, views)
        advice = {role: scripted[role] for role in own}
        actions = choose(taken_over, advice, own)
        state, outcome = game.step(now.state, scripted | actions, game.rules)
        live = ~now.state.done & ~game.held_out(now.state)
        after = Episode(state, memories | _told(squad, team, memories, actions))
        return after, outcome, live, advice, actions

    def tick(world: World, key: Array) -> tuple[World, Any]:
        seen, (for_actions, for_teacher) = look(game, world), jax.random.split(key)
        hidden, judgement = squad.judge(params, world.hidden, seen)
        behaved = behave(for_actions, judgement, seen)
        seen, (own, kept) = jax.tree.map(lambda x: x[0], (seen, behaved))
        taken_over = jax.random.bernoulli(for_teacher, setup.takeover, seen.first.shape)

        now = world.episodes._replace(state=world.episodes.state.unpack())
        after, outcome, live, advice, actions = jax.vmap(play)(now, seen.views, own, taken_over)
        packed = after._replace(state=pack(after.state, game.spans))
        episodes, pool = refill(_fresh(setup), packed, ~live, world.pool)

        ended = live & after.state.done
        totals = {**outcome.metrics, "episodes": ended}
        totals = {name: jnp.where(ended, value, 0) for name, value in totals.items()}
        totals = {k: v.sum(dtype=jnp.float32) for k, v in (totals | {"live_steps": live}).items()}
        played = Stretch(seen, actions, squad.by_seat(outcome.reward), live, outcome.terminated)
        extras = Extras(advice, taken_over, kept)
        return World(episodes, pool, hidden, actions), (played, extras, totals)

    world, (stretch, extras, totals) = jax.lax.scan(tick, world, keys)
    seen = jax.tree.map(lambda *parts: jnp.concatenate(parts), stretch.seen, look(game, world))
    return world, stretch._replace(seen=seen), extras, jax.tree.map(jnp.sum, totals)


def _told(
    squad: Squad, team: Team, memories: dict[str, Memory], actions: dict[str, Action]
) -> dict[str, Memory]:
    """The teacher's memories, once it knows what was played in its seats."""
    return {
        seat: team.policy(role, seat).overruled(memories[seat], action)
        for role in squad.roles
        for seat, action in zip(
            role.seats, unstack(actions[role.name], len(role.seats)), strict=True
        )
    }


def lambda_returns(
    reward: Array, values: Array, live: Array, terminated: Array, discount: float, decay: float
) -> Array:
    """TD(lambda) targets. `values` has one tick more than the rest, and all have a seat axis.

    A tick that is not live returns its own value, which is what cuts the trace between episodes.
    """

    def back(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, next_value, live, terminated = now
        future = jnp.where(terminated[..., None], 0, (1 - decay) * next_value + decay * later)
        target = jnp.where(live[..., None], reward + discount * future, value)
        return target, target

    ticks = (reward, values[:-1], values[1:], live, terminated)
    return jax.lax.scan(back, values[-1], ticks, reverse=True)[1]


def masked_mean(values: Array, mask: Array) -> Array:
    mask = jnp.broadcast_to(mask, values.shape)
    return jnp.where(mask, values, 0).sum() / jnp.maximum(mask.sum(), 1)
