"""PettingZoo's interfaces, over the plain Python engines. Only a user's own game is compiled."""

import dataclasses
import math
import secrets
from typing import Any

import numpy as np

from heistjax.adapters.extras import extra
from heistjax.agents import encoding
from heistjax.agents.flat import FlatSpaces, Vocabulary, named_by_role, world_features
from heistjax.core import Feature, Game, Plain, Role, Scene, View
from heistjax.errors import LAST_SEED, InputError, quote, require_keys, unknown, whole_number
from heistjax.reference import Engine, rng
from heistjax.registry import make
from heistjax.replay.engines import Engines
from heistjax.runtime.seeds import FIRST_TRAINING_SEED, MOST_DRAWS
from heistjax.viewer import glyphs

with extra("pettingzoo"):
    from gymnasium import spaces
    from pettingzoo import AECEnv, ParallelEnv
    from pettingzoo.utils.conversions import parallel_to_aec_wrapper
    from pettingzoo.utils.wrappers import OrderEnforcingWrapper

__all__ = ["env", "parallel_env", "raw_env"]

_RENDER_MODES = ("ansi", "rgb_array", "human")
_RESET_STREAM = 2000  # above those of games and of policies


def parallel_env(
    game: str | Game,
    /,
    *,
    render_mode: str | None = None,
    factored: bool = False,
    flat: bool = False,
    **settings: Any,
) -> ParallelEnv:
    """Returns a game as an environment whose agents all act at once.

    Args:
        game, settings: As `make` takes them.
        render_mode: "ansi", "rgb_array", or "human", which prints every tick.
        factored: Whether a role with several heads chooses for each, and not from its vocabulary.
        flat: Whether all agents have one `Box` and one `Discrete`, with masks in `info`.
    Returns:
        A PettingZoo `ParallelEnv`.
    Raises:
        InputError: For an unknown game, setting or render mode, or `flat` with `factored`.
    """
    if flat and factored:
        raise InputError("flat gives every agent one number as its action: leave out factored")
    return _Parallel(make(game, **settings), render_mode, factored, flat)


def raw_env(game: str | Game, /, **options: Any) -> AECEnv:
    """Returns an environment whose agents choose in turn. The tick is played after the last.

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

    def __init__(self, game: Game, role: Role, index: int, vocabulary: Vocabulary | None) -> None:
        self.role, self.index, self.name = role, index, role.seats[index]
        self.vocabulary, self._features = vocabulary, _features(game, role)
        mask: spaces.Space[Any]
        self.observation_space: spaces.Space[Any]
        self.action_space: spaces.Space[Any]
        if vocabulary:
            self.action_space, mask = spaces.Discrete(vocabulary.size), _mask(vocabulary.size)
        else:
            sizes = [len(head.choices) for head in role.heads]
            self.action_space, mask = spaces.MultiDiscrete(sizes), spaces.Tuple(map(_mask, sizes))
        parts = {feature.name: _box(feature) for feature in self._features} | {"action_mask": mask}
        self.observation_space = spaces.Dict(list(parts.items()))  # as pairs, they stay in order

    def observe(self, views: Plain, metrics: Plain) -> tuple[Any, Plain]:
        """Returns this agent's observation and info."""
        view, index = views[self.role.name], self.index
        seen = {f.name: np.array(view["obs"][f.name][index], f.dtype) for f in self._features}
        legal = {h.name: np.array(view["legal"][h.name][index], np.int8) for h in self.role.heads}
        mask = self.vocabulary.legal(legal) if self.vocabulary else tuple(legal.values())
        return seen | {"action_mask": mask}, dict(metrics)

    def decode(self, action: Any) -> dict[str, int]:
        """Returns the choice for each head that `action` stands for."""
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


class _FlatAgent(_Agent):
    """With the same spaces as every other, which are those of the JaxMARL adapter."""

    def __init__(self, game: Game, role: Role, index: int, shared: FlatSpaces) -> None:
        super().__init__(game, role, index, shared.vocabularies[role.name])
        encoding.require_scalable(role.features)
        self._shared = shared
        self.action_space = spaces.Discrete(shared.actions)
        self.observation_space = spaces.Box(0, 1, (shared.size,), np.float32)

    def observe(self, views: Plain, metrics: Plain) -> tuple[Any, Plain]:
        obs, _ = super().observe(views, metrics)
        # Tianshou makes attributes of these, so Lighthouse's `keys` would hide its own method.
        info = {name + "_" * hasattr(dict, name): value for name, value in metrics.items()}
        active, mask = views[self.role.name]["active"][self.index], obs["action_mask"]
        seen = self._shared.observation(self.role, self.name, View(obs, {}, active), np)
        mask = np.pad(mask, (0, self._shared.actions - len(mask)))
        return seen, info | {"action_mask": mask}

    def decode(self, action: Any) -> dict[str, int]:
        number = whole_number(f"the action of {self.name}", action, 0, self._shared.actions - 1)
        return super().decode(number % self._shared.vocabularies[self.role.name].size)


def _features(game: Game, role: Role) -> list[Feature]:
    """Returns the role's features, with the last one's dtype widened if need be.

    Padding needs every agent's flattened observation to have one type.
    """
    if not (features := list(role.features)):
        return []
    widest = np.result_type(*(f.dtype for each in game.roles for f in each.features))
    if np.result_type(*(f.dtype for f in features)) != widest:
        features[-1] = dataclasses.replace(features[-1], dtype=widest.name)
    return features


def _box(feature: Feature) -> spaces.Box:
    return spaces.Box(feature.low, feature.high, feature.shape, np.dtype(feature.dtype).type)


def _mask(size: int) -> spaces.Box:
    return spaces.Box(0, 1, (size,), np.int8)


class _Parallel(ParallelEnv):
    """Every agent stays until the episode ends: one who has left the board still earns."""

    def __init__(self, game: Game, render_mode: str | None, factored: bool, flat: bool) -> None:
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
        shared = FlatSpaces(game)
        for role in game.roles:
            vocabulary = (
                None if factored and len(role.heads) > 1 else shared.vocabularies[role.name]
            )
            for index, name in enumerate(role.seats):
                self._seats[name] = (
                    _FlatAgent(game, role, index, shared)
                    if flat
                    else _Agent(game, role, index, vocabulary)
                )
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {n: seat.observation_space for n, seat in self._seats.items()}
        self.action_spaces = {name: seat.action_space for name, seat in self._seats.items()}

        self._fields, self._engines = world_features(game), Engines(game)
        counts = [math.prod(field.shape) for field in self._fields]
        bounds = np.reshape([(f.low, f.high) for f in self._fields], (-1, 2))
        low, high = np.repeat(bounds, counts, axis=0).T
        kind = np.float32 if any(field.real for field in self._fields) else np.int32
        self.state_space = spaces.Box(low.astype(kind), high.astype(kind), dtype=kind)

        self._first_seed: int | None = None  # the last that was given
        self._resets, self._generator = 0, np.random.default_rng()
        self._no_metrics: Plain = {}
        self._engine: Engine | None = None
        self._board: Plain = {}
        self._latest: Plain = {}  # the part of a frame that the engine does not keep

    @property
    def np_random(self) -> np.random.Generator:
        """For wrappers. It follows from the last given seed, and no game draws from it."""
        return self._generator

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a copy, with a fresh generator if no seed was given.

        Vector wrappers make their workers by copying, and unseeded workers must differ.
        """
        self.__dict__.update(state)
        if self._first_seed is None:
            self._generator = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._seat(agent).observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._seat(agent).action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Plain, Plain]:
        """Begin game seed `seed`, or else a seed for training, which `evaluate` never plays.

        Those come in a sequence that the last given seed has fixed.
        """
        if seed is None:
            self.game_seed, self._engine = self._training_episode()
        else:
            seed = whole_number("the seed", seed, 0, LAST_SEED)
            self._first_seed, self._resets, self._generator = seed, 0, np.random.default_rng(seed)
            self.game_seed, self._engine = seed, self._engines(seed)
        self._board, self._latest = self._engine.board(), _tick(0, None, None)
        self.agents = list(self.possible_agents)
        self._no_metrics = {name: type(x)() for name, x in self._engine.metrics().items()}
        return self._observe(self._no_metrics)

    def step(self, actions: Plain) -> tuple[Plain, Plain, Plain, Plain, Plain]:
        """Play one tick, as `Game.step` does. Refused actions leave the episode as it was."""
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
        # Until the end they are all 0, since they would tell an agent what it cannot see.
        metrics = outcome["metrics"] if ended else self._no_metrics
        obs, infos = self._observe({k: type(x)(metrics[k]) for k, x in self._no_metrics.items()})
        return (
            obs,
            {a: float(outcome["reward"][s.role.name][s.index]) for a, s in self._seats.items()},
            dict.fromkeys(agents, terminated),
            dict.fromkeys(agents, truncated),
            infos,
        )

    def state(self) -> np.ndarray:
        """Returns the board and all that changes on it, in the order of `game.state_features`."""
        engine = self._begun("state")
        values = self._board | engine.snapshot()
        if not self.game.state_features:
            values = named_by_role({role: x["obs"] for role, x in engine.observe().items()})
        arrays = ((f, np.array(values[f.name], "f4" if f.real else "i8")) for f in self._fields)
        parts = [encoding.unpacked(field, array) for field, array in arrays]
        return np.concatenate([[], *(part.ravel() for part in parts)]).astype(
            self.state_space.dtype
        )

    def render(self) -> str | np.ndarray | None:
        if self.render_mode is None:
            raise InputError('render needs render_mode="ansi" or another when the env is made')
        engine = self._begun("render")
        frame = self._latest | {"state": engine.snapshot(), "views": engine.observe()}
        scene = self.game.draw(self._board, frame).tidied()
        if self.render_mode == "human":
            print(_text(scene))
            return None
        if self.render_mode == "rgb_array" and not scene.board:
            raise InputError(f"{self.game.id} has no board to paint: give it the hook draw")
        return _text(scene) if self.render_mode == "ansi" else glyphs.paint(self.game, scene.board)

    def _training_episode(self) -> tuple[int, Engine]:
        for _ in range(MOST_DRAWS):
            # Counting up would make workers seeded s, s + 1, ... play each other's episodes.
            self._resets += 1
            first = secrets.randbits(32) if self._first_seed is None else self._first_seed
            seed = rng.draw(first, _RESET_STREAM, self._resets) | FIRST_TRAINING_SEED
            if not getattr(engine := self._engines(seed), "held_out", bool)():
                return seed, engine
        raise InputError(f"{self.game.id} holds out too many boards to train on: mend its held_out")

    def _seat(self, agent: str) -> _Agent:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return self._seats[agent]

    def _begun(self, call: str) -> Engine:
        if self._engine is None:
            raise InputError(f"{call} was called before reset: call reset first")
        return self._engine

    def _observe(self, metrics: Plain) -> tuple[Plain, Plain]:
        """Returns each agent's observation and info."""
        if self.render_mode == "human":
            self.render()
        views, obs, infos = self._begun("observe").observe(), {}, {}
        for agent, seat in self._seats.items():
            obs[agent], infos[agent] = seat.observe(views, metrics)
        return obs, infos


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
