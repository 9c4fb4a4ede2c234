"""JaxMARL's `MultiAgentEnv` interface, over the JAX engines."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from heistjax import registry
from heistjax._util.modes import standard_promotion
from heistjax._xla.hints import materialize
from heistjax._xla.loops import if_any
from heistjax._xla.nodes import Node
from heistjax._xla.packing import Packed, pack
from heistjax._xla.trees import tree_where
from heistjax.adapters.extras import extra
from heistjax.agents import encoding
from heistjax.agents.flat import FlatSpaces
from heistjax.core import Game, Outcome, State
from heistjax.core.game import as_seed
from heistjax.errors import InputError, require_keys, whole_number
from heistjax.runtime import lane_kernels
from heistjax.runtime.seeds import training_seed

with extra("jaxmarl"):
    import jaxmarl
    from jaxmarl.environments.multi_agent_env import MultiAgentEnv
    from jaxmarl.environments.spaces import Box, Discrete
    from jaxmarl.wrappers.baselines import CTRolloutManager

__all__ = ["make", "register"]

ByAgent = dict[str, Array]
Step = tuple[ByAgent, "_Lane", ByAgent, ByAgent, dict[str, Any]]


def make(game: str | Game, /, *, last_obs: bool = False, **settings: Any) -> MultiAgentEnv:
    """Returns a game as an environment for JaxMARL's learners, to `jit` and `vmap`.

    Args:
        game, settings: As `heistjax.make` takes them.
        last_obs: Whether `info["last_obs"]` holds the observations from before any auto-reset.
            JaxMARL's baselines would fail on it: they take each leaf for one number an agent.
    Returns:
        A `MultiAgentEnv`, whose observations are float32[features] by agent.
    Raises:
        InputError: For an unknown game or setting.
    """
    return _Env(registry.make(game, **settings), last_obs)


def register() -> None:
    """Make `jaxmarl.make` accept every game id. Call it before `from jaxmarl import make`.

    A name without its version stands for the newest. JaxMARL has a fixed list of branches in
    place of a registry, so this wraps the function.
    """
    ids, theirs = registry.game_ids(), jaxmarl.make
    taken = set(jaxmarl.registered_envs)
    if set(ids) <= taken:
        return

    @functools.wraps(theirs)
    def either(env_id: str, **options: Any) -> MultiAgentEnv:
        ours = env_id not in taken and (":" in env_id or registry.is_name(env_id))
        return make(env_id, **options) if ours else theirs(env_id, **options)

    jaxmarl.registered_envs.extend(x for x in ids if x not in taken)
    for module in (jaxmarl, jaxmarl.registration):
        vars(module)["make"] = either


@functools.wraps(CTRolloutManager.__init__)
def _manage(
    manager: Any, env: Any, *given: Any, _usual: Any = CTRolloutManager.__init__, **options: Any
) -> None:
    """Initialise a `CTRolloutManager`, and give it the conventions of our games.

    The manager picks its conventions by an environment's name, and none of them fits.
    With masks and a world state it would take the first seat's reward for the team's.
    """
    _usual(manager, env, *given, **options)
    if isinstance(getattr(env, "game", None), Game):
        seats = manager.training_agents
        manager.global_state = lambda obs, state: obs["world_state"]
        manager.global_reward = lambda paid: jnp.stack([paid[x] for x in seats]).mean(0)
        manager.get_valid_actions = jax.vmap(env.get_avail_actions)


CTRolloutManager.__init__ = _manage  # type: ignore[method-assign,assignment,unused-ignore]


class _Lane(Node):
    """An episode, and a spare one that is ready to follow it if its number is the next."""

    current: Packed
    spare: Packed
    number: Array  # uint32[]
    spare_number: Array
    training: Array  # bool[]: whether numbers stand for seeds to train on, or are seeds themselves

    @property
    def episode(self) -> State:
        """The game's own state."""
        return self.current.unpack()

    @property
    def done(self) -> Array:
        return self.episode.done

    @property
    def step(self) -> Array:
        return self.episode.tick


def _drawn(game: Game, number: Array, training: Array) -> Packed:
    return pack(game.reset(training_seed(game, number, training), game.rules), game.field_bounds)


def _renewed(game: Game, lane: _Lane, done: Array) -> _Lane:
    """Returns `lane`, with the next episode if `done`.

    Under `vmap`, boards are drawn only when a finished lane has no spare, and then for every lane.
    A spare depends on its own lane's number alone, so when it is drawn does not matter.
    """
    number = lane.number + jnp.uint32(1)

    def draw(_: Any) -> tuple[Packed, Array]:
        return _drawn(game, number, lane.training), number

    # Not a loop that runs at most once: XLA would lift the drawing out of it.
    lacking, held = done & (lane.spare_number != number), (lane.spare, lane.spare_number)
    spare, spare_number = if_any(lacking, draw, held, costly=True)
    current, number = tree_where(done, (spare, number), (lane.current, lane.number))
    return _Lane(current, spare, number, spare_number, lane.training)


def _compiled(method: Any, static: int = 0) -> Any:
    """Jit a method, for which `self` and the argument numbered `static` are constants."""
    return jax.jit(
        standard_promotion(lane_kernels.by_default(method)), static_argnums=(*{0, static},)
    )


class _Env(MultiAgentEnv):
    """Every agent is done when the episode is: one who has left the board still earns."""

    def __init__(self, game: Game, last_obs: bool) -> None:
        super().__init__(sum(len(role.seats) for role in game.roles))
        self.game, self._last_obs = game, last_obs
        self._roles = {seat: role for role in game.roles for seat in role.seats}
        self.agents = list(self._roles)
        self._flat = FlatSpaces(game)
        self._flat.require_scalable()
        self._actions = self._flat.actions
        shape = (self._flat.size,)
        self.observation_spaces = {agent: Box(0.0, 1.0, shape) for agent in self.agents}
        self.action_spaces = {agent: Discrete(self._actions) for agent in self.agents}
        # The names that JaxMARL's MAPPO reads to give its critic `obs["world_state"]`.
        self.state_size, self.num_allies = encoding.size(self._flat.world), self.num_agents

    @property
    def name(self) -> str:
        return self.game.id

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {role.name: list(role.seats) for role in self.game.roles}

    @functools.partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[ByAgent, _Lane]:
        """Begin episodes to train on, drawn from `key`. `evaluate` plays none of them."""
        return self._begin(jax.random.bits(key, dtype=jnp.uint32), jnp.bool(True))

    def reset_to(self, seed: Any) -> tuple[ByAgent, _Lane]:
        """Begin the episode of game seed `seed`. Those of the next seeds will follow it."""
        return self._begin(as_seed(seed), jnp.bool(False))

    @_compiled
    def _begin(self, number: Array, training: Array) -> tuple[ByAgent, _Lane]:
        first = lane_kernels.fused(self._first, self.game, (number, training))
        # No two arrays share a buffer, so that it can be donated.
        lane = jax.tree.map(jnp.copy, _Lane(first, first, number, number, training))
        return self.get_obs(lane), lane

    def step(  # type: ignore[override,unused-ignore]
        self, key: Array, state: _Lane, actions: ByAgent, reset_state: _Lane | None = None
    ) -> Step:
        """Play one tick. An episode that ends gives way to `reset_state`, or the next."""
        return self._step(state, self._admit(actions), reset_state, True)

    def step_env(  # type: ignore[override,unused-ignore]
        self, key: Array, state: _Lane, actions: ByAgent
    ) -> Step:
        """Play one tick, with no reset. The seed decides everything, so `key` is not used."""
        return self._step(state, self._admit(actions), None, False)

    @_compiled
    def get_obs(self, state: _Lane) -> ByAgent:
        return self._encoded(state, self.game.observe(state.episode, self.game.rules))

    @_compiled
    def get_avail_actions(self, state: _Lane) -> ByAgent:
        return self._flat.masks(self.game.observe(state.episode, self.game.rules))

    def _encoded(self, lane: _Lane, views: Any) -> ByAgent:
        world = self._flat.world_state(self.game, lane.episode)
        return self._flat.observations(views) | {"world_state": world}

    @functools.partial(_compiled, static=4)
    def _step(self, lane: _Lane, actions: ByAgent, reset_state: _Lane | None, renew: bool) -> Step:
        advance = self._advance if renew else self._play
        now, last, outcome = lane_kernels.fused(advance, self.game, (lane, actions, reset_state))
        done = outcome.terminated | outcome.truncated
        rewards = {
            agent: outcome.reward[role.name][role.seats.index(agent)]
            for agent, role in self._roles.items()
        }
        news = {
            name: jnp.where(done, value.astype(jnp.float32), 0)
            for name, value in outcome.metrics.items()
        }
        news |= {"terminated": outcome.terminated, "truncated": outcome.truncated}
        info: dict[str, Any] = {name: jnp.full(self.num_agents, x) for name, x in news.items()}
        if last:
            info["last_obs"] = self._encoded(*last)
        dones = dict.fromkeys([*self.agents, "__all__"], done)
        return self._encoded(*now), now[0], rewards, dones, info

    # A CPU fuses these. They are methods, so that each environment compiles the game as it then is.

    def _play(self, game: Game, own: Any) -> tuple[Any, Any, Outcome]:
        """Returns the next lane with its views, the same again if `last_obs`, and the outcome."""
        lane, actions, _ = own
        episode, outcome = game.step(lane.episode, self._flat.decode(actions), game.rules)
        lane = lane.replace(current=materialize(pack(episode, game.field_bounds)))
        now = lane, game.observe(lane.episode, game.rules)
        return now, now if self._last_obs else None, outcome

    def _advance(self, game: Game, own: Any) -> tuple[Any, Any, Outcome]:
        """As `_play`, but an episode that ends gives way to another."""
        (lane, _), last, outcome = self._play(game, own)
        done, given = outcome.terminated | outcome.truncated, own[2]
        lane = _renewed(game, lane, done) if given is None else tree_where(done, given, lane)
        return (lane, game.observe(lane.episode, game.rules)), last, outcome

    def _first(self, game: Game, own: tuple[Array, Array]) -> Packed:
        return _drawn(game, *own)

    def _admit(self, actions: ByAgent) -> ByAgent:
        """Returns each action as a scalar, checked unless traced. Some baselines send (1,)."""
        require_keys("agent", actions, self.agents)
        admitted = {}
        for agent in self.agents:
            traced = isinstance(actions[agent], jax.core.Tracer)
            action: Any = actions[agent] if traced else np.asarray(actions[agent])
            if action.size != 1 or action.dtype.kind not in "iu":
                raise InputError(
                    f"the action of {agent} must be one whole number, "
                    f"not {action.dtype} of shape {action.shape}"
                )
            if not traced:
                whole_number(f"the action of {agent}", action.item(), 0, self._actions - 1)
            admitted[agent] = jnp.asarray(action.reshape(()), jnp.int32)
        return admitted
