"""A batch of episodes that never stops, for training and for timing."""

import functools
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct

from heistjax import rng
from heistjax._util.modes import standard_promotion
from heistjax._xla.hints import materialize
from heistjax._xla.loops import TICKS_PER_SYNC, fixed_trip
from heistjax._xla.nodes import Node
from heistjax._xla.packing import Packed, pack
from heistjax._xla.trees import tree_index
from heistjax.agents.flat import FlatSpaces
from heistjax.core import Actions, Game, Outcome, State, View
from heistjax.core.game import as_seed
from heistjax.core.validation import unfinished
from heistjax.errors import InputError, whole_number
from heistjax.runtime import lane_kernels
from heistjax.runtime.reset_pool import ResetPool, fill_pool, init_envs, refill, take, top_up
from heistjax.runtime.seeds import training_seed

_RUN_STREAM = 2002


class AutoResetState(NamedTuple):
    packed: Packed
    pool: ResetPool
    # Whether the pool counts game seeds, and not episodes to train on. It is static, as () or None.
    exact: tuple[()] | None = ()

    @property
    def states(self) -> State:
        """One unfinished episode in each lane."""
        return self.packed.unpack()


class Transition(NamedTuple):
    """One tick of every lane."""

    outcome: Outcome
    last_views: dict[str, View]  #: of the episode that was stepped: bootstrap from these
    views: dict[str, View]  #: to act on next: a new episode's first, where the old one ended


class AutoReset(Node):
    """`lanes` episodes side by side. One that ends is replaced at once by the next."""

    game: Game
    lanes: int = struct.field(pytree_node=False)

    _reserve: ClassVar[int] = 1  # the ticks that an accelerator's pool lasts once topped up

    def __post_init__(self) -> None:
        whole_number("lanes", self.lanes, 1, 2**24)

    @standard_promotion
    def reset(
        self, first_seed: Any = None, *, run: Any = 0
    ) -> tuple[AutoResetState, dict[str, View]]:
        """Begin an episode in every lane. By default, none is one that `evaluate` plays.

        Args:
            first_seed: uint32[], to play exactly the game seeds that count up from it, held out or
                not. They wrap round after 2**32 - 1.
            run: uint32[]. Without `first_seed`, each number gives other episodes to train on.
        Returns:
            The batch, and a `View` by role with every array [lanes, seats, ...].
        Raises:
            InputError: For a seed out of range.
        """
        exact, lanes = None if first_seed is None else (), self.lanes
        first = rng.draw(as_seed(run), _RUN_STREAM, 0) if exact is None else as_seed(first_seed)
        reset = functools.partial(self._reset_one, exact)
        if fixed_trip():
            drawn = fill_pool(reset, first, 2 * self._reserve * lanes).episodes
            pool = ResetPool(drawn, jnp.int32(lanes), first + jnp.uint32(lanes))
            batch = AutoResetState(tree_index(drawn, slice(lanes)), pool, exact)
        else:
            batch = AutoResetState(*init_envs(reset, first, lanes), exact)
        # No two arrays may share a buffer, or the batch could not be donated.
        return jax.tree.map(jnp.copy, batch), self._observe(batch.states)

    @standard_promotion
    def step(self, batch: AutoResetState, actions: Actions) -> tuple[AutoResetState, Transition]:
        """Play one tick in every lane. Call it under `jit`.

        Args:
            batch: From `reset` or `step`.
            actions: By role and head, int32[lanes, seats]. A choice out of range idles.
        Returns:
            The next batch, and the `outcome`, `last_views` and `views`, with arrays [lanes, ...].
        Raises:
            InputError: For a missing role or head.
        """
        batch, stepped, outcome = self._advance(batch, actions)
        return batch, Transition(outcome, self._observe(stepped), self._observe(batch.states))

    @property
    def flat(self) -> "FlatAutoReset":
        """The same episodes, with floats for views and one number for an action."""
        FlatSpaces(self.game).require_scalable()
        return FlatAutoReset(self)

    def _advance(self, batch: AutoResetState, actions: Actions) -> tuple[Any, State, Outcome]:
        """Returns the next batch, and the states and the outcome from before any reset."""
        game = self.game
        with unfinished(True):
            stepped, outcome = jax.vmap(game.step, (0, 0, None))(batch.states, actions, game.rules)
        packed = materialize(pack(stepped, game.field_bounds))
        done, reset = packed.unpack().done, functools.partial(self._reset_one, batch.exact)
        if fixed_trip():
            pool = top_up(reset, batch.pool) if self._reserve == 1 else batch.pool
            batch = AutoResetState(*take(packed, done, pool), batch.exact)
        else:
            batch = AutoResetState(*refill(reset, packed, done, batch.pool), batch.exact)
        return batch, stepped, outcome

    def _reset_one(self, exact: tuple[()] | None, number: jax.Array) -> Packed:
        seed = training_seed(self.game, number) if exact is None else number
        return pack(self.game.reset(seed, self.game.rules), self.game.field_bounds)

    def _observe(self, states: State) -> dict[str, View]:
        return jax.vmap(self.game.observe, (0, None))(states, self.game.rules)


class FlatObservation(NamedTuple):
    """What a learner reads of every lane."""

    obs: jax.Array  #: float32[lanes, seats, features]: each seat's encoded view, then its number
    mask: jax.Array  #: bool[lanes, seats, actions]: which are legal
    state: jax.Array  #: float32[lanes, state_size]: the whole state, for a central critic


class FlatTransition(NamedTuple):
    """One tick of every lane."""

    next: FlatObservation  #: to act on next: a new episode's first, where the old one ended
    final: FlatObservation  #: of the episode that was stepped: bootstrap from this
    reward: jax.Array  #: float32[lanes, seats]
    terminated: jax.Array  #: bool[lanes]: the rules ended the episode
    truncated: jax.Array  #: bool[lanes]: the tick limit cut it short
    metrics: dict[str, jax.Array]  #: [lanes]: the totals so far of the episode that was stepped


class FlatAutoReset(Node):
    """What `AutoReset.flat` gives. Under `jit`, whatever you do not read is not computed."""

    env: AutoReset

    @property
    def _spaces(self) -> FlatSpaces:
        return FlatSpaces(self.env.game)

    @property
    def seats(self) -> tuple[str, ...]:
        """The seats' names, in the order of their axis."""
        return tuple(self._spaces.seats)

    @property
    def actions(self) -> int:
        """The number of actions, which is that of the role with the most."""
        return self._spaces.actions

    def reset(
        self, first_seed: Any = None, *, run: Any = 0
    ) -> tuple[AutoResetState, FlatObservation]:
        """Begin an episode in every lane.

        Args:
            first_seed, run: As `AutoReset.reset` takes them.
        Returns:
            The batch, and a `FlatObservation`.
        Raises:
            InputError: For a seed out of range.
        """
        batch, _ = self.env.reset(first_seed, run=run)
        return batch, self._observe(batch.states)

    @standard_promotion
    def step(self, batch: AutoResetState, actions: Any) -> tuple[AutoResetState, FlatTransition]:
        """Play one tick in every lane. Call it under `jit`.

        Args:
            batch: From `reset` or `step`.
            actions: int32[lanes, seats]. A number out of range idles.
        Returns:
            The next batch, and a `FlatTransition`.
        Raises:
            InputError: For actions of another shape or type.
        """
        actions, spaces = jnp.asarray(actions), self._spaces
        if (
            actions.shape != (wanted := (self.env.lanes, len(spaces.seats)))
            or actions.dtype.kind not in "iu"
        ):
            raise InputError(
                f"actions are {actions.dtype}{list(actions.shape)}: "
                f"give whole numbers of shape {list(wanted)}, for the lanes and seats"
            )
        numbers = dict(zip(spaces.seats, actions.astype(jnp.int32).T, strict=True))
        batch, stepped, outcome = self.env._advance(batch, jax.vmap(spaces.decode)(numbers))
        reward = jnp.concatenate([outcome.reward[role.name] for role in self.env.game.roles], 1)
        seen, final = self._observe(batch.states), self._observe(stepped)
        return batch, FlatTransition(seen, final, reward, *outcome[1:])

    @standard_promotion
    @lane_kernels.by_default
    def _observe(self, states: State) -> FlatObservation:
        game, spaces = self.env.game, self._spaces

        def one(state: State) -> FlatObservation:
            views = game.observe(state, game.rules)
            obs, mask = ([*x(views).values()] for x in (spaces.observations, spaces.masks))
            return FlatObservation(jnp.stack(obs), jnp.stack(mask), spaces.world_state(game, state))

        return jax.vmap(one)(states)


class BulkReset(AutoReset):
    """An `AutoReset` whose `step` has no host sync. Call `prepare` every `TICKS_PER_SYNC` steps."""

    _reserve = TICKS_PER_SYNC

    def prepare(self, batch: AutoResetState) -> AutoResetState:
        reset = functools.partial(self._reset_one, batch.exact)
        return batch._replace(pool=top_up(reset, batch.pool)) if fixed_trip() else batch
