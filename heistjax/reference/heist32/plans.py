"""A winning plan for a team that knows the whole state, as proof that a board can be won.

A heist has two halves: to the switches, and from them to the exit. Each way of sharing out a
half's jobs is searched in turn, and a plan counts only once it has been played.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import permutations, product

from heistjax.reference import Plain
from heistjax.reference.heist32.codes import ESCAPED, IDLE, USE, WAIT
from heistjax.reference.heist32.engine import Engine
from heistjax.reference.heist32.walks import Errand, Search
from heistjax.reference.tiles import Tile

Acts = list[list[int]]  # by thief, then by tick


def winning_plan(engine: Engine) -> list[Plain] | None:
    """Returns silent actions, by tick, that take a fresh `engine` to an escape. It is not moved.

    None means that no plan was found. The thief who opens the door plans first and the other fits
    in, so a board that only a finer compromise between the two can win is missed.
    """
    for first_half in _break_ins(engine):
        breached = _played(engine, first_half)
        if breached.vault_open:
            for second_half in _getaways(breached):
                if _played(breached, second_half).ending == ESCAPED:
                    return first_half + second_half
    return None


def _break_ins(engine: Engine) -> Iterator[list[Plain]]:
    """Yields ways onto the switches, each ending in a double press on the first open tick."""
    plain = list(_door_jobs(engine))
    # On a text board the loot may lie outside the vault, and be cheapest to take on the way in.
    looting = [jobs for door_jobs in plain for jobs in _with_loot(engine, door_jobs)]
    sides = permutations([engine.places.switch_a, engine.places.switch_b])
    for jobs, switches in product(plain + looting, sides):
        for acts in _walk_both(engine, jobs, switches):
            ready = engine.tick + max(map(len, acts))
            press = next(filter(engine.is_open, range(ready, engine.max_ticks)), None)
            if press is not None:
                yield _actions([[*_padded(own, press - engine.tick), USE] for own in acts])


def _getaways(engine: Engine) -> Iterator[list[Plain]]:
    """Yields ways to fetch the loot and leave."""
    exits = [engine.places.exit] * 2
    for door_jobs in _door_jobs(engine):
        for jobs in _with_loot(engine, door_jobs):
            for acts in _walk_both(engine, jobs, exits):
                yield _actions([[*own, USE] for own in acts])


def _door_jobs(engine: Engine) -> Iterator[list[list[Tile]]]:
    """Yields both thieves' jobs: first with the door left alone, then with each who can open it."""
    yield [[], []]
    for seat, thief in enumerate(engine.thieves):
        if not engine.door_open and (thief.has_card or not engine.card_taken):
            jobs: list[list[Tile]] = [[], []]
            jobs[seat] = [] if thief.has_card else [engine.places.card]
            jobs[seat].append(engine.places.door)
            yield jobs


def _with_loot(engine: Engine, jobs: list[list[Tile]]) -> Iterator[list[list[Tile]]]:
    """Yields `jobs` with the loot fetched by either thief, at any point in its list."""
    if engine.loot_taken:
        yield jobs
        return
    for seat, index in product((0, 1), range(3)):
        if index <= len(jobs[seat]):
            shared = [list(own) for own in jobs]
            shared[seat].insert(index, engine.places.loot)
            yield shared


def _walk_both(engine: Engine, jobs: list[list[Tile]], goals: Sequence[Tile]) -> Iterator[Acts]:
    """Yields pairs of walks that stay under the alarm limit together."""
    errands = [Errand(own, goal) for own, goal in zip(jobs, goals, strict=True)]
    leader = int(engine.places.door in jobs[1])
    spare = engine.alarm_limit - 1 - engine.alarm
    for lead in Search(engine, leader, errands[leader], {}).walks(spare):
        # The other thief must leave the keycard to the leader, and wait for the door.
        barred = {job: tick for job, tick in lead.done.items() if job != engine.places.loot}
        search = Search(engine, 1 - leader, errands[1 - leader], barred)
        for other in search.walks(spare - lead.alarm):
            yield [other.acts, lead.acts] if leader else [lead.acts, other.acts]


def _padded(acts: list[int], ticks: int) -> list[int]:
    return acts + [WAIT] * (ticks - len(acts))


def _actions(acts: Acts) -> list[Plain]:
    ticks = max(map(len, acts))
    return [
        {"thief": {head: [idle, idle] for head, idle in IDLE.items()} | {"act": list(pair)}}
        for pair in zip(*(_padded(own, ticks) for own in acts), strict=True)
    ]


def _played(engine: Engine, actions: list[Plain]) -> Engine:
    # The board never changes, so the copy can share it.
    trial = copy.deepcopy(engine, {id(engine.layout): engine.layout})
    for tick_actions in actions:
        trial.step(tick_actions)
    return trial
