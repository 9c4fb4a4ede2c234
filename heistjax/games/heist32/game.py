"""HEIST/32: the rules of a tick, in the order that `docs/heist32.md` gives them."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax._xla.bitboards import any_of, select
from heistjax._xla.hints import materialize
from heistjax._xla.trees import stack, tree_where
from heistjax.core import Action, Channel, Feature, Game, Outcome, Role, Team, View
from heistjax.core.hooks import Event, Explainer, Plain, Sources, Speech, Standing, Word
from heistjax.games.heist32 import (
    causes,
    drawing,
    hidden,
    knowledge,
    narration,
    orbits,
    radio,
    recall,
    speech,
    teams,
    tiles,
    timelock,
    views,
)
from heistjax.games.heist32 import rules as r
from heistjax.games.heist32.boards import Board, make_board
from heistjax.games.heist32.rules import Rules
from heistjax.games.heist32.state import State, Thief, field_bounds
from heistjax.games.heist32.wording import Heist32Wording
from heistjax.reference.heist32 import notation

_PER_THIEF = ("press_alarm", "patrol_alarm", "fact_chars", "control_chars")


class Heist32(Game):
    timelock: bool = setting(False, "the vault opens only on ticks that A foresees", static=True)
    board: str = setting("", "a board as text, or @FILE; none draws one", tidy=notation.normalise)

    summary = "Two thieves press two switches on one tick, and pay for each character they radio"
    legend = drawing.LEGEND
    wording = Heist32Wording()
    _disguise = staticmethod(hidden.disguise)
    # By seat: whether it can pick up the keycard, and the loot.
    _takes: ClassVar[tuple[tuple[bool, bool], ...]] = ((True, True), (True, True))
    view_legend = drawing.VIEW_LEGEND
    draw, draw_view = staticmethod(drawing.draw), staticmethod(drawing.draw_view)
    draw_pieces = staticmethod(drawing.pieces)
    metric_names = (
        *("success", "breached", "busted", "empty_handed"),
        *("timeout", "timeout_orbit", "timeout_other", "phase", "ticks", *_PER_THIEF),
    )

    @property
    def roles(self) -> tuple[Role, ...]:
        return (r.role(self.timelock),)

    @property
    def teams(self) -> dict[str, Team]:
        return teams.teams()

    @property
    def explainer(self) -> Explainer:
        return causes.explainer()

    @property
    def silence(self) -> dict[str, dict[str, int]]:
        return {"thief": dict.fromkeys(r.HEARD, 0)}

    @property
    def channels(self) -> tuple[Channel, ...]:
        seats = self.roles[0].seats
        return tuple(Channel(a, "token", b, "heard") for a, b in (seats, seats[::-1]))

    def knowledge(self, state: State, views: dict[str, View]) -> dict[str, dict[str, Array]]:
        return {"thief": knowledge.of_partners(views["thief"].obs)}

    @property
    def speech(self) -> dict[str, Speech]:
        return {"thief": Speech(speech.HINT, speech.parse)}

    @property
    def field_bounds(self) -> State:
        return field_bounds()

    @property
    def state_features(self) -> tuple[Feature, ...]:
        return r.STATE_FEATURES

    def vocabulary(self, role: Role) -> list[Word]:
        return r.words()

    def _board(self, seed: Array) -> Board:
        return make_board(seed, notation.parse(self.board) if self.board else None)

    def _reset(self, seed: Array, rules: Rules) -> State:
        board, zero, no = self._board(seed), jnp.int32(0), jnp.bool(False)
        return State(
            seed=seed,
            board=board,
            extra_tick=timelock.extra_tick(seed, rules) if self.timelock else jnp.int32(-1),
            orbit_ticks=orbits.stretch(*(patrol.period for patrol in board.patrols)),
            orbit_hash=jnp.uint32(0),
            thieves=tuple(
                Thief(t, no, no, zero, zero, zero, zero, radio.silence()) for t in board.starts
            ),
            patrol_steps=tuple(patrol.first_step for patrol in board.patrols),
            card_taken=no,
            door_open=no,
            vault_open=no,
            loot_taken=no,
            tick=zero,
            ending=jnp.int32(r.RUNNING),
        )

    def _observe(self, state: State, rules: Rules) -> dict[str, Sequence[View]]:
        return {"thief": views.observe(state, rules, r.role(self.timelock), self.timelock)}

    def _step(
        self, state: State, actions: dict[str, Sequence[Action]], rules: Rules
    ) -> tuple[State, Outcome]:
        acts = [action["act"] for action in actions["thief"]]
        after = _radio(state, actions["thief"], rules)
        after = _pick_up(_move(after, acts), self._takes)
        after, presses = _use(after, acts)
        after = _vault(after, presses, self.timelock, rules)
        after = orbits.note_positions(_end(_patrol(after, rules), rules), rules)

        reward = {"thief": _reward(state, after, rules)}
        return after, Outcome(reward, after.done & ~after.truncated, after.truncated)

    def metrics(self, state: State, rules: Rules) -> dict[str, Array]:
        timeout, (first, second) = state.ending == r.TIMEOUT, state.thieves
        return {
            "success": state.ending == r.ESCAPED,
            "breached": state.vault_open,
            "busted": state.ending == r.BUSTED,
            "empty_handed": state.ending == r.EMPTY_HANDED,
            "timeout": timeout,
            "timeout_orbit": timeout & orbits.is_orbit(state),
            "timeout_other": timeout & ~orbits.is_orbit(state),
            "phase": state.phase,
            "ticks": state.tick,
        } | {name: getattr(first, name) + getattr(second, name) for name in _PER_THIEF}

    def describe_board(self, state: State) -> dict[str, Array]:
        board = state.board
        return {
            "floor": board.floor.unpack(r.SIZE).astype(jnp.int8).reshape(r.HEIGHT, r.WIDTH),
            "places": _pairs(board.places),
            "starts": _pairs(board.starts),
            "routes": jnp.stack([_pairs(patrol.route) for patrol in board.patrols]),
            "first_steps": jnp.stack([patrol.first_step for patrol in board.patrols]),
            "extra_tick": state.extra_tick,
        }

    def snapshot(self, state: State, rules: Rules) -> dict[str, Array]:
        thieves = stack(state.thieves)
        shared = ("tick", "card_taken", "door_open", "vault_open", "loot_taken", "phase", "ending")
        return {
            "positions": _pairs(thieves.tile),
            "patrols": _pairs(state.patrol_tiles),
            "sent": jnp.stack(thieves.sent, axis=1),
            **{name: getattr(thieves, name) for name in ("has_card", "has_loot", *_PER_THIEF)},
            **{name: getattr(state, name) for name in shared},
        }

    def narrate(self, board: Plain, frames: Sequence[Plain]) -> list[Event]:
        return narration.narrate(board, frames, self._variant)

    def narrate_meters(self, board: Plain, frames: Sequence[Plain]) -> dict[str, Sources]:
        return {"alarm": narration.sources(frames)}

    def narrate_seats(self, board: Plain, frames: Sequence[Plain]) -> list[dict[str, Plain]]:
        return recall.by_frame(board, frames, self._variant.tips)

    @property
    def _variant(self) -> narration.Variant:
        return narration.Variant(self.rules.alarm_limit, self._takes)

    def standing(self, frame: Plain) -> Standing:
        return drawing.standing(frame, self.rules)


def _pairs(spots: Iterable[Array]) -> Array:
    return jnp.stack(tiles.coordinates(jnp.stack(list(spots))), axis=1)


def _radio(state: State, actions: Sequence[Action], rules: Rules) -> State:
    """Bill each token, and keep it in `sent` for the partner's next view."""

    def send(thief: Thief, action: Action) -> Thief:
        token = radio.compose(action, state.tick)
        allowed = (thief.tile >= 0) & (token.cost <= thief.budget(rules))
        token = tree_where(allowed, token, radio.silence())
        fact = jnp.where(token.kind >= r.FIRST_FACT, token.cost, 0)
        return thief._replace(
            sent=token,
            fact_chars=thief.fact_chars + fact,
            control_chars=thief.control_chars + token.cost - fact,
        )

    return state._replace(thieves=tuple(map(send, state.thieves, actions)))


def _move(state: State, acts: Sequence[Array]) -> State:
    def step(thief: Thief, act: Array) -> Thief:
        goal = thief.tile + select(act, r.STEPS)
        moves = (thief.tile >= 0) & state.can_enter(goal)
        return thief._replace(tile=materialize(jnp.where(moves, goal, thief.tile)))

    return state._replace(thieves=tuple(map(step, state.thieves, acts)))


def _pick_up(state: State, takes: Sequence[tuple[bool, bool]]) -> State:
    """Give the keycard and the loot to a thief who stands there. Thief 1 wins a tie."""
    thieves, card_taken, loot_taken = [], state.card_taken, state.loot_taken
    for thief, (takes_card, takes_loot) in zip(state.thieves, takes, strict=True):
        card = (thief.tile == state.board.places[r.CARD]) & ~card_taken & takes_card
        loot = (thief.tile == state.board.places[r.LOOT]) & ~loot_taken & takes_loot
        has_card, has_loot = thief.has_card | card, thief.has_loot | loot
        thieves.append(thief._replace(has_card=has_card, has_loot=has_loot))
        card_taken, loot_taken = card_taken | card, loot_taken | loot
    return state._replace(thieves=tuple(thieves), card_taken=card_taken, loot_taken=loot_taken)


def _use(state: State, acts: Sequence[Array]) -> tuple[State, list[Array]]:
    """Returns the state with the door opened and leavers gone, and who pressed a switch."""
    thieves, presses, door_open = [], [], state.door_open
    for thief, act in zip(state.thieves, acts, strict=True):
        opens, pressed, leaves = (effect & (act == r.USE) for effect in state.uses(thief))
        thieves.append(thief._replace(tile=jnp.where(leaves, -1, thief.tile)))
        presses.append(pressed)
        door_open |= opens
    return state._replace(thieves=tuple(thieves), door_open=door_open), presses


def _vault(state: State, presses: Sequence[Array], locked: bool, rules: Rules) -> State:
    opens = presses[0] & presses[1] & (state.thieves[0].tile != state.thieves[1].tile)
    if locked:
        opens &= timelock.is_open(state.seed, state.extra_tick, state.tick, rules)
    points = (jnp.where(pressed & ~opens, rules.press_points, 0) for pressed in presses)
    thieves = tuple(t._replace(press_alarm=t.press_alarm + next(points)) for t in state.thieves)
    return state._replace(thieves=thieves, vault_open=state.vault_open | opens)


def _patrol(state: State, rules: Rules) -> State:
    walks = zip(state.board.patrols, state.patrol_steps, strict=True)
    steps = tuple(jnp.where(step + 1 < patrol.period, step + 1, 0) for patrol, step in walks)
    state = state._replace(patrol_steps=steps)
    patrols = materialize(state.patrol_tiles)

    def spot(thief: Thief) -> Thief:
        seen = any_of(tiles.beside(thief.tile, patrol) for patrol in patrols)
        points = jnp.where(seen, rules.patrol_points, 0)
        return thief._replace(patrol_alarm=thief.patrol_alarm + points)

    return state._replace(thieves=tuple(map(spot, state.thieves)))


def _end(state: State, rules: Rules) -> State:
    tick = state.tick + 1
    ending = jnp.where(tick >= rules.max_ticks, r.TIMEOUT, r.RUNNING)
    left = jnp.where(state.loot_taken, r.ESCAPED, r.EMPTY_HANDED)
    ending = jnp.where(state.both_out, left, ending)
    ending = jnp.where(state.alarm >= rules.alarm_limit, r.BUSTED, ending)
    return state._replace(tick=tick, ending=ending.astype(jnp.int32))


def _reward(before: State, after: State, rules: Rules) -> Array:
    bonuses = [rules.keycard_bonus, rules.door_bonus, rules.vault_bonus]
    bonuses += [rules.loot_bonus, rules.out_bonus]
    reward = jnp.where(after.ending == r.ESCAPED, rules.escape_reward, 0)
    for bonus, old, new in zip(bonuses, before.milestones, after.milestones, strict=True):
        reward += jnp.where(new & ~old, bonus, 0)
    return reward.astype(jnp.float32)
