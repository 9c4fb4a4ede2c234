"""One episode of HEIST/32. `Engine.step` lists the rules of a tick in the order they apply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from heistjax.errors import LAST_SEED, whole_number
from heistjax.reference import Plain, checks
from heistjax.reference.heist32 import codes
from heistjax.reference.heist32.board import Board, make_board
from heistjax.reference.heist32.parsing import is_blank, parse
from heistjax.reference.heist32.radio import Token, affordable, compose
from heistjax.reference.heist32.tiles import NOWHERE, in_view, moved, neighbours
from heistjax.reference.heist32.timelock import Timelock
from heistjax.reference.tiles import Tile, manhattan

WINDOW = 2 * codes.SIGHT + 1
SHORTEST_ORBIT = 32  # in ticks

Picture = list[list[int]]  # rows of tile codes, top first
Choice = dict[str, int]  # one thief's, by head


@dataclass
class Thief:
    position: Tile
    has_card: bool = False
    has_loot: bool = False
    press_alarm: int = 0
    patrol_alarm: int = 0
    fact_chars: int = 0
    control_chars: int = 0
    sent: Token = field(default_factory=Token)  # on the last tick

    @property
    def active(self) -> bool:
        return self.position != NOWHERE

    @property
    def alarm(self) -> int:
        return self.press_alarm + self.patrol_alarm


class Engine:
    """Two thieves who cannot see each other, two switches, and a radio that bills by the character.

    A text board must be well formed. Whether it can be won is for `notation.normalise` to say.
    """

    def __init__(
        self,
        seed: int,
        *,
        budget: int = 32,
        alarm_limit: int = 12,
        press_points: int = 5,
        patrol_points: int = 1,
        max_ticks: int = 400,
        escape_reward: float = 1.0,
        keycard_bonus: float = 0.0,
        door_bonus: float = 0.0,
        vault_bonus: float = 0.0,
        loot_bonus: float = 0.0,
        out_bonus: float = 0.0,
        timelock: bool = False,
        board: str = "",
    ) -> None:
        self.seed = whole_number("seed", seed, 0, LAST_SEED)
        self.budget = whole_number("budget", budget, 0, 5000)
        self.alarm_limit = whole_number("alarm_limit", alarm_limit, 1, 1000)
        self.press_points = whole_number("press_points", press_points, 0, 100)
        self.patrol_points = whole_number("patrol_points", patrol_points, 0, 100)
        self.max_ticks = whole_number("max_ticks", max_ticks, 1, 960)
        self.escape_reward = checks.amount("escape_reward", escape_reward, 100)
        self.bonuses = (  # in the order of `events`
            checks.amount("keycard_bonus", keycard_bonus, 100),
            checks.amount("door_bonus", door_bonus, 100),
            checks.amount("vault_bonus", vault_bonus, 100),
            checks.amount("loot_bonus", loot_bonus, 100),
            checks.amount("out_bonus", out_bonus, 100),
        )
        self.timelock = Timelock(self.seed) if checks.flag("timelock", timelock) else None
        self.layout = self._board(board)
        self.places = self.layout.places
        self._scenery = _scenery(self.layout)

        self.tick = 0
        self.thieves = [Thief(start) for start in self.layout.starts]
        self.patrols = [patrol.position(0) for patrol in self.layout.patrols]
        self.card_taken = False
        self.door_open = False
        self.vault_open = False
        self.loot_taken = False
        self.ending = codes.RUNNING
        self.history: list[list[Tile]] = []  # the thieves' positions after each tick

    def _board(self, text: str) -> Board:
        return make_board(self.seed, None if is_blank(text) else parse(text))

    # One tick.

    def step(self, actions: Plain) -> Plain:
        reward = 0.0
        if self.ending == codes.RUNNING:
            events_before = self.events
            choices = [self._admit(seat, actions["thief"]) for seat in (0, 1)]
            self._radio(choices)
            self._move(choices)
            self._pick_up()
            pressers = self._use(choices)
            self._work_vault(pressers)
            self._advance_patrols()
            self._spot_thieves()
            self._end()
            reward = self._reward(events_before)
        return {
            "reward": {"thief": [reward, reward]},
            "terminated": self.ending not in (codes.RUNNING, codes.TIMEOUT),
            "truncated": self.ending == codes.TIMEOUT,
            "metrics": self.metrics(),
        }

    def _admit(self, seat: int, heads: Plain) -> Choice:
        """Returns a thief's choices, with the idle one in place of each that is not legal."""
        choice = {}
        for head, legal in self._legal(self.thieves[seat]).items():
            chosen = int(heads[head][seat])
            choice[head] = (
                chosen if 0 <= chosen < len(legal) and legal[chosen] else codes.IDLE[head]
            )
        return choice

    def _radio(self, choices: list[Choice]) -> None:
        """Send and bill both tokens. One over budget has an illegal choice, so is silence here."""
        for thief, choice in zip(self.thieves, choices, strict=True):
            thief.sent = compose(
                choice["token"], choice["column"], choice["row"], choice["delay"], self.tick
            )
            self._bill(thief)

    def _bill(self, thief: Thief) -> None:
        if thief.sent.is_fact:
            thief.fact_chars += len(thief.sent.text)
        else:
            thief.control_chars += len(thief.sent.text)

    def _move(self, choices: list[Choice]) -> None:
        for thief, choice in zip(self.thieves, choices, strict=True):
            thief.position = moved(thief.position, choice["act"])

    def _pick_up(self) -> None:
        for thief in self.thieves:
            if thief.position == self.places.card and not self.card_taken:
                thief.has_card = self.card_taken = True
            if thief.position == self.places.loot and not self.loot_taken:
                thief.has_loot = self.loot_taken = True

    def _use(self, choices: list[Choice]) -> list[Thief]:
        """Play each thief's `use`, and return the thieves who pressed a switch."""
        pressers = []
        for thief, choice in zip(self.thieves, choices, strict=True):
            if choice["act"] != codes.USE:
                continue
            if self._can_unlock(thief):
                self.door_open = True
            elif self._can_press(thief):
                pressers.append(thief)
            elif self._can_leave(thief):
                thief.position = NOWHERE
        return pressers

    def _work_vault(self, pressers: list[Thief]) -> None:
        pressed = {thief.position for thief in pressers}
        if pressed == {self.places.switch_a, self.places.switch_b} and self.is_open(self.tick):
            self.vault_open = True
        else:
            for thief in pressers:
                thief.press_alarm += self.press_points

    def _advance_patrols(self) -> None:
        self.patrols = [patrol.position(self.tick + 1) for patrol in self.layout.patrols]

    def _spot_thieves(self) -> None:
        for thief in self.thieves:
            if thief.active and self._is_watched(thief.position):
                thief.patrol_alarm += self.patrol_points

    def _end(self) -> None:
        self.tick += 1
        self.history.append([thief.position for thief in self.thieves])
        if self.alarm >= self.alarm_limit:
            self.ending = codes.BUSTED
        elif self.both_out:
            self.ending = codes.ESCAPED if self.loot_taken else codes.EMPTY_HANDED
        elif self.tick >= self.max_ticks:
            self.ending = codes.TIMEOUT

    def _reward(self, events_before: tuple[bool, ...]) -> float:
        reward = self.escape_reward if self.ending == codes.ESCAPED else 0.0
        for bonus, before, now in zip(self.bonuses, events_before, self.events, strict=True):
            if now and not before:
                reward += bonus
        return reward

    # What follows from the state.

    @property
    def alarm(self) -> int:
        return self.thieves[0].alarm + self.thieves[1].alarm

    @property
    def both_out(self) -> bool:
        return not (self.thieves[0].active or self.thieves[1].active)

    @property
    def events(self) -> tuple[bool, ...]:
        """Whether each of the phases 1 to 5 has happened. A text board may let a team skip some."""
        return self.card_taken, self.door_open, self.vault_open, self.loot_taken, self.both_out

    @property
    def phase(self) -> int:
        return max([phase for phase, happened in enumerate(self.events, 1) if happened], default=0)

    @property
    def period(self) -> int:
        """The ticks after which both patrols are back where they were."""
        return math.lcm(*(patrol.period for patrol in self.layout.patrols))

    def is_open(self, tick: int) -> bool:
        """Returns whether a double press on `tick` would open the vault."""
        return self.timelock is None or self.timelock.is_open(tick)

    def _is_passable(self, tile: Tile) -> bool:
        if tile == self.places.door:
            return self.door_open
        if tile == self.places.vault:
            return self.vault_open
        return tile in self.layout.floor

    def _is_watched(self, tile: Tile) -> bool:
        # An absent patrol is at NOWHERE, which is 4 steps or more from any floor.
        return any(manhattan(tile, patrol) <= 1 for patrol in self.patrols)

    def _can_unlock(self, thief: Thief) -> bool:
        return (
            thief.has_card
            and not self.door_open
            and manhattan(thief.position, self.places.door) == 1
        )

    def _can_press(self, thief: Thief) -> bool:
        switches = self.places.switch_a, self.places.switch_b
        return thief.position in switches and not self.vault_open

    def _can_leave(self, thief: Thief) -> bool:
        return thief.position == self.places.exit and self.vault_open

    def _characters_left(self, thief: Thief) -> int:
        return self.budget - thief.fact_chars - thief.control_chars

    def _is_orbit(self) -> bool:
        span = math.ceil(SHORTEST_ORBIT / self.period) * self.period
        return self.tick >= 2 * span and self.history[-span:] == self.history[-2 * span : -span]

    # What the thieves see.

    def observe(self) -> Plain:
        seen = [self._features(seat) for seat in (0, 1)]
        legal = [self._legal(thief) for thief in self.thieves]
        return {
            "thief": {
                "obs": {name: [seen[0][name], seen[1][name]] for name in seen[0]},
                "legal": {
                    head: [list(legal[0][head]), list(legal[1][head])] for head in codes.IDLE
                },
                "active": [thief.active for thief in self.thieves],
            }
        }

    def _features(self, seat: int) -> Plain:
        thief, heard = self.thieves[seat], self._heard(seat)
        features = {
            "window": self._window(thief),
            "position": list(thief.position),
            "seat": seat,
            "tick": self.tick,
            "has_card": int(thief.has_card),
            "has_loot": int(thief.has_loot),
            "budget": self._characters_left(thief),
            "alarm": self._alarm_shown(thief),
            "vault_open": int(self.vault_open),
            "heard": heard.kind,
            "heard_column": heard.column,
            "heard_row": heard.row,
            "heard_tick": heard.tick,
        }
        if self.timelock:
            on_a = thief.position == self.places.switch_a
            features["timelock"] = self.timelock.preview(self.tick) if on_a else -1
        return features

    def _heard(self, seat: int) -> Token:
        return self.thieves[1 - seat].sent

    def _alarm_shown(self, thief: Thief) -> int:
        return thief.alarm if self.timelock else self.alarm

    def _window(self, thief: Thief) -> Picture:
        if not thief.active:
            return [[codes.WALL] * WINDOW for _ in range(WINDOW)]
        x, y = thief.position
        window = [row[x : x + WINDOW] for row in self._scenery[y : y + WINDOW]]
        for tile, code in self._changes():
            if in_view(tile, thief.position):
                window[tile[1] - y + codes.SIGHT][tile[0] - x + codes.SIGHT] = code
        return window

    def _changes(self) -> list[tuple[Tile, int]]:
        """Returns the tiles that differ from the scenery, with codes. Later ones cover earlier."""
        changes = []
        if self.card_taken:
            changes.append((self.places.card, codes.FLOOR))
        if self.door_open:
            changes.append((self.places.door, codes.DOOR_OPEN))
        if self.vault_open:
            changes.append((self.places.vault, codes.VAULT_OPEN))
        if self.loot_taken:
            changes.append((self.places.loot, codes.FLOOR))
        return changes + [(patrol, codes.PATROL) for patrol in self.patrols if patrol != NOWHERE]

    def _legal(self, thief: Thief) -> dict[str, Sequence[bool]]:
        """Returns the masks by head. A thief who has left can neither move nor pay for a token."""
        moves = [self._is_passable(tile) for tile in neighbours(thief.position)]
        can_use = self._can_unlock(thief) or self._can_press(thief) or self._can_leave(thief)
        characters = self._characters_left(thief) if thief.active else 0
        return {"act": [*moves, True, can_use], **affordable(characters, self.tick)}

    # What traces record.

    def board(self) -> Plain:
        floor, patrols = self.layout.floor, self.layout.patrols
        padding = (NOWHERE,) * codes.LONGEST_ROUTE
        return {
            "floor": [
                [int((x, y) in floor) for x in range(codes.WIDTH)] for y in range(codes.HEIGHT)
            ],
            "places": _lists(self.places),
            "starts": _lists(self.layout.starts),
            "routes": [
                _lists((patrol.route + padding)[: codes.LONGEST_ROUTE]) for patrol in patrols
            ],
            "first_steps": [patrol.first_step for patrol in patrols],
            "extra_tick": self.timelock.extra_tick if self.timelock else -1,
        }

    def snapshot(self) -> Plain:
        first, second = self.thieves
        return {
            "tick": self.tick,
            "positions": [list(first.position), list(second.position)],
            "patrols": _lists(self.patrols),
            "has_card": [first.has_card, second.has_card],
            "has_loot": [first.has_loot, second.has_loot],
            "card_taken": self.card_taken,
            "door_open": self.door_open,
            "vault_open": self.vault_open,
            "loot_taken": self.loot_taken,
            "press_alarm": [first.press_alarm, second.press_alarm],
            "patrol_alarm": [first.patrol_alarm, second.patrol_alarm],
            "fact_chars": [first.fact_chars, second.fact_chars],
            "control_chars": [first.control_chars, second.control_chars],
            "sent": [list(first.sent), list(second.sent)],
            "phase": self.phase,
            "ending": self.ending,
        }

    def metrics(self) -> Plain:
        first, second = self.thieves
        timeout = self.ending == codes.TIMEOUT
        orbit = timeout and self._is_orbit()
        return {
            "success": self.ending == codes.ESCAPED,
            "breached": self.vault_open,
            "busted": self.ending == codes.BUSTED,
            "empty_handed": self.ending == codes.EMPTY_HANDED,
            "timeout": timeout,
            "timeout_orbit": orbit,
            "timeout_other": timeout and not orbit,
            "phase": self.phase,
            "ticks": self.tick,
            "press_alarm": first.press_alarm + second.press_alarm,
            "patrol_alarm": first.patrol_alarm + second.patrol_alarm,
            "fact_chars": first.fact_chars + second.fact_chars,
            "control_chars": first.control_chars + second.control_chars,
        }


def _scenery(board: Board) -> Picture:
    """Returns the board before any tick, padded with wall so that every window is a slice."""
    picture = [
        [codes.WALL] * (codes.WIDTH + 2 * codes.SIGHT)
        for _ in range(codes.HEIGHT + 2 * codes.SIGHT)
    ]
    for x, y in board.floor:
        picture[y + codes.SIGHT][x + codes.SIGHT] = codes.FLOOR
    for code, (x, y) in enumerate(board.places, codes.FIRST_PLACE):
        picture[y + codes.SIGHT][x + codes.SIGHT] = code
    return picture


def _lists(tiles: Sequence[Tile]) -> list[list[int]]:
    return [list(tile) for tile in tiles]
