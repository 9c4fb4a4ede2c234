"""PettingZoo's interfaces, over the plain Python engines: nothing is compiled."""

import math
import secrets
from typing import Any

import numpy as np

from heistjax.adapters.common import Vocabulary, extra
from heistjax.agents import encoding
from heistjax.core import Feature, Game, Plain, Role, Scene
from heistjax.errors import LAST_SEED, InputError, quote, require_keys, unknown, whole_number
from heistjax.reference import Engine, rng
from heistjax.registry import make, make_reference
from heistjax.viewer import glyphs

with extra("pettingzoo"):
    from gymnasium import spaces
    from pettingzoo import AECEnv, ParallelEnv
    from pettingzoo.utils.conversions import parallel_to_aec_wrapper
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper

__all__ = ["env", "parallel_env", "raw_env"]

_RENDER_MODES = ("ansi", "rgb_array")
_RESET_STREAM = 2000  # above those of games and of policies


def parallel_env(
    game: str | Game, /, *, render_mode: str | None = None, factored: bool = False, **settings: Any
) -> ParallelEnv:
    """A game for agents who all act at once.

    Args:
        game, settings: As `make` takes them.
        render_mode: "ansi" or "rgb_array".
        factored: Whether a role with several heads chooses for each, and not from its vocabulary.
    Returns:
        A PettingZoo `ParallelEnv`.
    Raises:
        InputError: For an unknown game, setting or render mode.
    """
    return _Parallel(make(game, **settings), render_mode, factored)


def raw_env(game: str | Game, /, **options: Any) -> AECEnv:
    """A game whose agents choose in turn. The tick is played after the last one's.

    Args:
        game, options: As for `parallel_env`, which says what they may raise.
    Returns:
        A PettingZoo `AECEnv`.
    """
    return _InTurn(parallel_env(game, **options))


def env(game: str | Game, /, **options: Any) -> AECEnv:
    """Returns `raw_env` of the same arguments, with PettingZoo's checks on the order of calls."""
    return _Ordered(raw_env(game, **options))


class _Agent:
    """One agent's spaces, and its part of the engine's views and actions."""

    def __init__(self, role: Role, index: int, vocabulary: Vocabulary | None) -> None:
        self.role, self.index, self.name = role, index, role.seats[index]
        self.vocabulary = vocabulary
        mask: spaces.Space[Any]
        self.action_space: spaces.Space[Any]
        if vocabulary:
            self.action_space, mask = spaces.Discrete(vocabulary.size), _mask(vocabulary.size)
        else:
            sizes = [len(head.choices) for head in role.heads]
            self.action_space, mask = spaces.MultiDiscrete(sizes), spaces.Tuple(map(_mask, sizes))
        parts = {feature.name: _box(feature) for feature in role.features} | {"action_mask": mask}
        self.observation_space = spaces.Dict(list(parts.items()))  # as pairs, they stay in order

    def observe(self, views: Plain) -> dict[str, Any]:
        view, index = views[self.role.name], self.index
        seen = {f.name: np.array(view["obs"][f.name][index], f.dtype) for f in self.role.features}
        legal = {h.name: np.array(view["legal"][h.name][index], np.int8) for h in self.role.heads}
        mask = self.vocabulary.legal(legal) if self.vocabulary else tuple(legal.values())
        return seen | {"action_mask": mask}

    def decode(self, action: Any) -> dict[str, int]:
        """A choice for each head."""
        heads = self.role.heads
        if self.vocabulary:
            word = whole_number(f"the action of {self.name}", action, 0, self.vocabulary.size - 1)
            return {head: int(choices[word]) for head, choices in self.vocabulary.choices.items()}
        choices = action.tolist() if hasattr(action, "tolist") else action
        if not isinstance(choices, list | tuple) or len(choices) != len(heads):
            raise InputError(
                f"the action of {self.name} must be {len(heads)} whole numbers, for "
                f"{', '.join(head.name for head in heads)}, not {quote(choices)}"
            )
        return {
            head.name: whole_number(f"{head.name} of {self.name}", choice, 0, len(head.choices) - 1)
            for head, choice in zip(heads, choices, strict=True)
        }


def _box(feature: Feature) -> spaces.Box:
    return spaces.Box(feature.low, feature.high, feature.shape, np.dtype(feature.dtype).type)


def _mask(size: int) -> spaces.Box:
    return spaces.Box(0, 1, (size,), np.int8)


class _Parallel(ParallelEnv):
    """Every agent stays until the episode ends: one who has left the board still earns."""

    def __init__(self, game: Game, render_mode: str | None, factored: bool) -> None:
        if render_mode is not None and render_mode not in _RENDER_MODES:
            raise unknown("render mode", render_mode, _RENDER_MODES)
        self.game, self.render_mode = game, render_mode
        self.game_seed: int | None = None  # of the current episode
        self.metadata = {
            "name": game.id.replace("-", "_"),
            "render_modes": list(_RENDER_MODES),
            "render_fps": 4,
            "is_parallelizable": True,
        }
        self._seats: dict[str, _Agent] = {}
        for role in game.roles:
            vocabulary = None if factored and len(role.heads) > 1 else Vocabulary(game, role)
            self._seats |= {name: _Agent(role, i, vocabulary) for i, name in enumerate(role.seats)}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {n: seat.observation_space for n, seat in self._seats.items()}
        self.action_spaces = {name: seat.action_space for name, seat in self._seats.items()}

        self._fields = game.state_features
        counts = [math.prod(field.shape) for field in self._fields]
        low, high = np.repeat([(f.low, f.high) for f in self._fields], counts, axis=0).T
        self.state_space = spaces.Box(low.astype(np.int32), high.astype(np.int32), dtype=np.int32)

        self._first_seed, self._resets = secrets.randbits(32), 0
        self._engine: Engine | None = None
        self._board: Plain = {}
        self._latest: Plain = {}  # the part of a frame that the engine does not keep

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._seat(agent).observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._seat(agent).action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Plain, Plain]:
        """Begin game seed `seed`, or else the next of a sequence that the last given seed fixed."""
        if seed is None:
            # Counting up would make workers seeded s, s + 1, ... play each other's episodes.
            self._resets += 1
            seed = rng.draw(self._first_seed, _RESET_STREAM, self._resets)
        else:
            seed = whole_number("the seed", seed, 0, LAST_SEED)
            self._first_seed, self._resets = seed, 0
        self.game_seed, self._engine = seed, make_reference(self.game, seed)
        self._board, self._latest = self._engine.board(), _tick(0, None, None)
        self.agents = list(self.possible_agents)
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: Plain) -> tuple[Plain, Plain, Plain, Plain, Plain]:
        """Play one tick. A masked action idles. Refused actions leave the episode as it was."""
        engine, agents = self._begun("step"), self.agents
        if not agents:
            raise _over()
        require_keys("agent", actions, agents)
        chosen: Plain = {}
        for agent, seat in self._seats.items():
            for head, choice in seat.decode(actions[agent]).items():
                chosen.setdefault(seat.role.name, {}).setdefault(head, []).append(choice)
        outcome = engine.step(chosen)
        self._latest = _tick(self._latest["tick"] + 1, chosen, outcome)
        terminated, truncated = bool(outcome["terminated"]), bool(outcome["truncated"])
        ended = terminated or truncated
        if ended:
            self.agents = []
        return (
            self._observe(),
            {a: float(outcome["reward"][s.role.name][s.index]) for a, s in self._seats.items()},
            dict.fromkeys(agents, terminated),
            dict.fromkeys(agents, truncated),
            {agent: dict(outcome["metrics"]) if ended else {} for agent in agents},
        )

    def state(self) -> np.ndarray:
        """The board and all that changes on it, in the order of `game.state_features`."""
        values = self._board | self._begun("state").snapshot()
        parts = [encoding.unpacked(f, np.array(values[f.name], np.int64)) for f in self._fields]
        return np.concatenate([part.ravel() for part in parts]).astype(np.int32)

    def render(self) -> str | np.ndarray:
        if self.render_mode is None:
            raise InputError('render needs render_mode="ansi" or "rgb_array" when the env is made')
        engine = self._begun("render")
        frame = self._latest | {"state": engine.snapshot(), "views": engine.observe()}
        scene = self.game.draw(self._board, frame)
        if self.render_mode == "ansi":
            return _text(scene)
        return glyphs.paint(self.game, scene.board)

    def _seat(self, agent: str) -> _Agent:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return self._seats[agent]

    def _begun(self, call: str) -> Engine:
        if self._engine is None:
            raise InputError(f"{call} was called before reset: call reset first")
        return self._engine

    def _observe(self) -> Plain:
        views = self._begun("observe").observe()
        return {agent: seat.observe(views) for agent, seat in self._seats.items()}


def _tick(tick: int, actions: Plain | None, outcome: Plain | None) -> Plain:
    return {"tick": tick, "actions": actions, "outcome": outcome}


def _over() -> InputError:
    return InputError("step was called after the episode ended: call reset to begin another")


def _text(scene: Scene) -> str:
    gauges = [f"{name}: {value}" for name, value in scene.gauges.items()]
    return "\n".join([*scene.board, "", *gauges, *scene.messages]) + "\n"


class _InTurn(parallel_to_aec_wrapper):
    """The usual conversion, which alone would find a bad action only on the last agent's turn."""

    agent_selection: str

    def step(self, action: Any) -> None:
        self.require_turn()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise InputError(f"the episode has ended, so {agent} must step with None")
            super().step(None)
            return
        self.env._seat(agent).decode(action)
        super().step(action)
        if not self.env.agents:  # the conversion sorts finished agents by name
            self.agents = list(self.possible_agents)
            self.agent_selection = self.agents[0]

    def require_turn(self) -> None:
        self.env._begun("step")
        if not self.agents:
            raise _over()


class _Ordered(OrderEnforcingWrapper):
    """The usual wrapper, which alone would only log a step after the end."""

    def step(self, action: Any) -> None:
        self.env.require_turn()
        super().step(action)

    def __str__(self) -> str:
        return str(self.env)
