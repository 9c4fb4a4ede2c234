"""The compiled loop: play a stretch, learn from it, and repeat, for several runs at once.

Each device, on any host, plays its own share of the lanes. They meet only to average gradients.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

from heistjax import devices, headroom, hosts
from heistjax.errors import InputError
from heistjax.learn import experience
from heistjax.learn.experience import Setup, World
from heistjax.learn.learner import Learner, Learning, Round
from heistjax.learn.ppo import PPO
from heistjax.learn.qmix import QMIX
from heistjax.learn.recipes import Recipe
from heistjax.learn.squad import Squad
from heistjax.learned import Learned

LEARNERS: dict[str, type[Learner]] = {"ppo": PPO, "qmix": QMIX}
_FEWEST_LANES = 8  # of a minibatch on one device. With fewer, the devices mostly wait.


class Carry(NamedTuple):
    """All that training carries forward. Every array is [devices, runs, ...]."""

    learning: Learning
    replay: Any
    world: World
    key: Array  # raw key data


class Block(NamedTuple):
    """The rounds between two reports. A round is one stretch and its updates."""

    stage: int
    share: float  # of its stage's annealing, from 0 to 1
    start: int  # rounds before it, over all stages
    stop: int


def plan_blocks(recipe: Recipe) -> list[Block]:
    options, blocks, before = recipe.options, [], 0
    rounds = [-(-stage.steps // (options.lanes * options.horizon)) for stage in recipe.stages]
    for number, count in enumerate(rounds):
        reports = min(count, max(2, options.reports * count // sum(rounds)))
        edges = [before + count * i // reports for i in range(reports + 1)]
        for index, (start, stop) in enumerate(itertools.pairwise(edges)):
            blocks.append(Block(number, index / max(1, reports - 1), start, stop))
        before += count
    return blocks


class Trainer:
    def __init__(self, recipe: Recipe) -> None:
        headroom.make_room()
        self.recipe, self.squad, self.blocks = recipe, Squad.of(recipe), plan_blocks(recipe)
        options, self.rounds = recipe.options, self.blocks[-1].stop
        self.learner = LEARNERS[options.learner](self.squad, options, self.rounds)
        # Built now, so that a frozen policy stays as it is if its file changes.
        self._scripted = [recipe.scripted(stage.game) for stage in recipe.stages]
        self.mesh = _mesh(options.lanes, options.minibatches)
        self.devices = self.mesh.size
        self._open, self._init = self._everywhere(self._open_one), self._everywhere(self._init_one)
        self._run = self._everywhere(self._run_one)

    def start(self, block: Block, reports_done: int = 0) -> Carry:
        """New learners. Their episodes depend on `reports_done`, so a restart repeats none."""
        root, runs = jax.random.key(self.recipe.options.seed), range(self.recipe.options.runs)

        def keys(*path: int) -> list[Array]:
            leaves = (functools.reduce(jax.random.fold_in, (run, *path), root) for run in runs)
            return list(map(jax.random.key_data, leaves))

        own = np.array([keys(1 + device, reports_done) for device in range(self.devices)])
        world, own = self._open(self.setup(block), devices.deal(own, self.mesh))
        same = devices.deal(np.array([keys(0)] * self.devices), self.mesh)
        learning, replay = self._init(self.setup(block), (world, same))
        return Carry(learning, replay, world, own)

    def enter(self, carry: Carry, block: Block) -> Carry:
        """The same learners, with new episodes of the block's game."""
        world, key = self._open(self.setup(block), carry.key)
        return carry._replace(world=world, key=key)

    def run(self, carry: Carry, block: Block) -> tuple[Carry, Any]:
        """Train through `block`. The totals and the mean losses have one entry for each run."""
        carry, sums = self._run((self.setup(block), block.start, block.stop), carry)
        return carry, jax.tree.map(lambda x: x.sum(0, np.float64), self.fetch(sums))

    def fetch(self, tree: Any) -> Any:
        """Part of a carry as NumPy arrays. Every host must ask."""
        return devices.fetch(tree, self.mesh)

    def deal(self, carry: Carry) -> Carry:
        """A fetched carry, back on the devices."""
        dealt: Carry = devices.deal(carry, self.mesh)
        return dealt

    def policies(self, carry: Carry, run: int) -> dict[str, Learned]:
        actors = jax.tree.map(lambda x: x[0, run], self.fetch(carry.learning.params["actors"]))
        return self.squad.policies(actors, self.learner.greedy)

    def setup(self, block: Block) -> Setup:
        stage, share = self.recipe.stages[block.stage], block.share
        game, roles = stage.game_at(share), self.squad.roles if self.recipe.teacher else []
        return Setup(
            game,
            self._scripted[block.stage],
            {role.name: stage.dial(f"imitation.{role.name}", share) for role in roles},
            stage.dial("takeover", share),
            stage.dial("entropy", share, self.recipe.options.entropy),
        )

    def _everywhere(self, function: Callable[[Any, Any], Any]) -> Any:
        """Jit `function(shared data, the data of one device and run)`."""

        def alone(shared: Any, own: Any, inner: Callable[[Any, Any], Any]) -> Any:
            result = inner(shared, jax.tree.map(lambda x: x[0], own))
            return jax.tree.map(lambda x: x[None], result)

        # Batched matrix products are slower on a CPU, even for a batch of one.
        runs: Any = functools.partial(alone, inner=function)
        if self.recipe.options.runs > 1:
            runs = jax.vmap(function, (None, 0))
        return devices.spread(functools.partial(alone, inner=runs), self.mesh)

    def _open_one(self, setup: Setup, key: Array) -> tuple[World, Array]:
        (key, now), lanes = _split(key), self.recipe.options.lanes // self.devices
        return experience.open_world(setup, self.squad, lanes, now), key

    def _init_one(self, setup: Setup, own: tuple[World, Array]) -> tuple[Learning, Any]:
        world, key = own[0], jax.random.wrap_key_data(own[1])
        return self.learner.init(key, world.hidden, experience.look(setup.game, world))

    def _run_one(self, shared: Any, carry: Carry) -> tuple[Carry, Any]:
        setup, start, stop = shared

        @jax.jit  # traced once, though it is asked for its shapes first
        def one_round(number: Array, carry: Carry) -> tuple[Carry, Any]:
            key, now = _split(carry.key)
            keys = jax.random.split(now, self.recipe.options.horizon + 1)
            params = carry.learning.params
            behave = functools.partial(self.learner.behave, params, number / self.rounds)
            world, stretch, extras, totals = experience.collect(
                setup, self.squad, params["actors"], behave, carry.world, keys[1:]
            )
            played = Round(setup, stretch, extras, carry.world.hidden, world.hidden)
            learning, replay, losses = self.learner.learn(*carry[:2], keys[0], played)
            losses = {k: v.mean() / ((stop - start) * self.devices) for k, v in losses.items()}
            return Carry(learning, replay, world, key), {"totals": totals, "losses": losses}

        def add_round(number: Array, now: tuple[Carry, Any]) -> tuple[Carry, Any]:
            carry, totals = one_round(number, now[0])
            return carry, jax.tree.map(jnp.add, now[1], totals)

        zeros = jax.tree.map(
            lambda x: jnp.zeros(x.shape, x.dtype), jax.eval_shape(one_round, start, carry)[1]
        )
        return jax.lax.fori_loop(start, stop, add_round, (carry, zeros))


def _mesh(lanes: int, minibatches: int) -> Mesh:
    """As many devices of every host as can share a minibatch evenly, and to advantage."""
    size, uneven = divmod(lanes // minibatches, hosts.count())
    if uneven:
        step = minibatches * hosts.count()
        raise InputError(
            f"{hosts.count()} hosts cannot share a minibatch of {lanes // minibatches} lanes: "
            f"try lanes = {-(-lanes // step) * step}"
        )
    most = max(1, min(*hosts.gather(devices.device_count()), size // _FEWEST_LANES))
    mesh = devices.global_mesh(max(count for count in range(1, most + 1) if size % count == 0))
    # Devices connect when they first meet, and would not wait for a host that is slow to compile.
    devices.fetch(devices.deal(np.zeros(mesh.size, np.int8), mesh), mesh)
    return mesh


def _split(data: Array) -> tuple[Array, Array]:
    """Key data to keep, and a key to use."""
    kept, used = jax.random.split(jax.random.wrap_key_data(data))
    return jax.random.key_data(kept), used
