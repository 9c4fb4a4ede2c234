"""Checks on what a recorded tick does: endings, choices and rewards."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from heistjax._util.settings import Setting
from heistjax._xla.packing import UNPACKED, pack
from heistjax.core import Game, Head, Outcome, Role, State
from heistjax.core.validation import with_fields
from heistjax.replay import frames
from heistjax.testing.recording import (
    SEEDS,
    Recording,
    Transition,
    differences,
    named_leaves,
    parts,
    where,
)


def endings(play: Recording) -> Iterator[str]:
    for transition in play.transitions:
        yield from _ending(transition, *play.raw_step(transition), play.game.rules.max_ticks)


def _ending(transition: Transition, after: State, outcome: Outcome, most: int) -> Iterator[str]:
    terminated, truncated, late = outcome.terminated, outcome.truncated, transition.tick + 1 >= most
    faults = {
        "does not count the tick up by one": (after.tick != transition.tick + 1, "return tick + 1"),
        "changes the seed": (
            after.seed != SEEDS,
            "keep it, and draw with rng.draw(seed, stream, tick)",
        ),
        "is both terminated and truncated": (
            terminated & truncated,
            "make truncated late & ~terminated",
        ),
        f"lets the episode outlast max_ticks={most}": (
            late & ~(after.done | terminated | truncated),
            "set done and truncated once tick + 1 >= rules.max_ticks",
        ),
        "has done at odds with its Outcome": (
            after.done != terminated | truncated,
            "make done equal terminated | truncated",
        ),
        f"is truncated before max_ticks={most}": (
            truncated & (not late),
            "report an ending by the rules as terminated, and read the limit from rules",
        ),
    }
    for fault, (faulty, fix) in faults.items():
        for (lane,) in where(faulty & ~transition.state.done):
            yield f"_step {fault}, {transition.at(lane)}: {fix}"


def limit(play: Recording) -> Iterator[str]:
    """Yields faults in how episodes end when they are replayed under another tick limit.

    The limit is moved to just after a tick, or further off if that tick was the last.
    """
    game, most = play.game, play.game.rules.max_ticks
    allowed = game.declared.get("max_ticks", Setting(1, low=1))
    first = max(int(allowed.low), 1) - 1
    for transition in play.transitions[most - 1 : most]:
        yield from _ending_at_limit(transition, transition.outcome, most)
    for transition in (x for x in play.transitions[:most] if x.tick in (first, 3, 15, most - 1)):
        other = transition.tick + 1 if transition.tick + 1 < most else most + 1
        if not allowed.low <= other <= allowed.high or (allowed.odd and other % 2 == 0):
            continue
        moved = game.replace(rules=with_fields(game.rules, max_ticks=other))
        if jax.tree.all(jax.tree.map(np.array_equal, *map(jax.tree.leaves, (game, moved)))):
            return  # the limit is no traced rule, so the state may not fit another
        usual, state = play.raw_step(transition)[1], frames.reset_all(moved, SEEDS)[0]
        for earlier in play.transitions[: transition.tick]:
            state = frames.step_all(moved, state, earlier.actions)[0]
        transition = transition._replace(state=jax.device_get(state))
        after, outcome = play.raw_step(transition, moved)
        for (lane,) in where((outcome.terminated != usual.terminated) & ~transition.state.done):
            yield (
                f"_step reports the tick limit as terminated, {transition.at(lane)} with "
                f"max_ticks={transition.tick + 1}: report it as truncated, so that learners "
                "bootstrap"
            )
        yield from _ending(transition, after, outcome, other)
        yield from _ending_at_limit(transition, outcome, other)


def _ending_at_limit(transition: Transition, outcome: Outcome, most: int) -> Iterator[str]:
    if transition.tick + 1 == most and not hasattr(transition.state, "truncated"):
        for (lane,) in where(outcome.terminated & ~transition.state.done):
            yield (
                f"the rules end an episode at max_ticks={most}, {transition.at(lane)}, and a step "
                "later it reads as truncated: give the state a field truncated, false at first"
            )


def frozen(play: Recording) -> Iterator[str]:
    for transition in play.transitions:
        state, after, outcome = transition.state, transition.after, transition.outcome
        nothing = jax.tree.map(np.zeros_like, outcome.reward)
        found = {"state": after, "reward": outcome.reward}
        found |= {"the ending": outcome.terminated.astype(int) + outcome.truncated}
        for lane, name in differences(found, {"state": state, "reward": nothing, "the ending": 1}):
            if state.done[lane]:
                at = transition.at(lane)
                yield f"{name} changes after the end, {at}: freeze a finished state"


def masks(play: Recording) -> Iterator[str]:
    for role, head in [(x, head) for x in play.game.roles for head in x.heads]:
        for transition in play.transitions:
            for lane, seat in where(~transition.views[role.name].legal[head.name][..., head.idle]):
                yield (
                    f"{role.seats[seat]} has its idle choice {head.choices[head.idle]} of "
                    f"{head.name} masked, {transition.at(lane)}: keep it legal, even after the end"
                )
        for transition in play.some(24):
            yield from _masked(play, transition, role, head)
        for transition in play.some(4):
            idle = _choosing(play, transition, role, head, head.idle)
            for wrong in (-1, len(head.choices), 256, -(2**31)):
                for lane, name in differences(_choosing(play, transition, role, head, wrong), idle):
                    yield (
                        f"the choice {wrong} of {head.name} by {role.name} is out of range but "
                        f"changes {name}, {transition.at(lane)}: make it idle"
                    )


def _masked(play: Recording, transition: Transition, role: Role, head: Head) -> Iterator[str]:
    chosen, legal = (
        transition.actions[role.name][head.name],
        transition.views[role.name].legal[head.name],
    )
    allowed = np.take_along_axis(np.asarray(legal), chosen[..., None], -1)[..., 0]
    if allowed.all():
        return
    idled = _choosing(play, transition, role, head, np.where(allowed, chosen, head.idle))
    for lane, name in differences(_choosing(play, transition, role, head, chosen), idled):
        masked = [
            f"{head.choices[chosen[lane, seat]]} by {role.seats[seat]}"
            for (seat,) in where(~allowed[lane])
        ]
        yield (
            f"the choice {' or '.join(masked)} is masked in {head.name} but changes {name}, "
            f"{transition.at(lane)}: in _step, use jnp.where(legal[choice], choice, {head.idle})"
        )


def _choosing(play: Recording, transition: Transition, role: Role, head: Head, choices: Any) -> Any:
    own = transition.actions[role.name]
    own = own | {head.name: np.full_like(own[head.name], choices)}
    return parts(*play.step(transition.state, transition.actions | {role.name: own}))


def finite(play: Recording) -> Iterator[str]:
    for transition in play.transitions:
        values = {f"the reward of {role}": x for role, x in transition.outcome.reward.items()}
        values |= {f"the metric {name}": x for name, x in transition.outcome.metrics.items()}
        for name, value in values.items():
            for index in where(~np.isfinite(value)):
                yield (
                    f"{name} is {value[index]}, {transition.at(index[0])}: look for a division "
                    "by 0 or a logarithm of it"
                )


def returns(play: Recording, expected: Callable[..., Any]) -> Iterator[str]:
    last = play.transitions[-1]
    totals = expected(play.game, last.outcome.metrics)
    for role in play.game.roles:
        paid = sum(
            transition.outcome.reward[role.name].astype(float) for transition in play.transitions
        )
        due = np.asarray(totals[role.name] if isinstance(totals, Mapping) else totals, float)
        due = np.broadcast_to(due[:, None] if due.ndim == 1 else due, np.shape(paid))
        for lane, seat in where(~np.isclose(paid, due, 1e-6, 1e-3) & last.after.done[:, None]):
            yield (
                f"the rewards of {role.seats[seat]} add up to {np.asarray(paid)[lane, seat]:g} on "
                f"seed {SEEDS[lane]}, where returns gives {due[lane, seat]:g}: pay each bonus "
                "once, and only when it is earned"
            )


def order(play: Recording, reorder: Callable[..., Any]) -> Iterator[str]:
    for transition in play.transitions:
        state, actions, restore = reorder(play.game, transition.state, transition.actions)
        for lane, name in differences(restore(play.step(state, actions)[0]), transition.after):
            yield (
                f"state.{name} depends on the order of the seats, {transition.at(lane)}: decide "
                "every seat's move from the state before the tick"
            )


def packing(play: Recording) -> Iterator[str]:
    first = play.transitions[0].state
    bounds = named_leaves(jax.tree.broadcast(play.game.field_bounds, first))
    for name, value in named_leaves(first).items():
        if bounds[name] < UNPACKED and value.ndim > 1:
            yield f"state.{name} is an array, and only scalars pack: make its bound 2**32"
    for transition in play.transitions:
        for state in (transition.state, transition.after):
            for lane, name in differences(jax.device_get(_repacked(play.game, state)), state):
                yield (
                    f"packing changes state.{name}, {transition.at(lane)}: it, or a field "
                    "before it, is below -1 or above its bound, so correct field_bounds"
                )


@jax.jit
def _repacked(game: Game, states: State) -> State:
    return pack(states, game.field_bounds).unpack()
