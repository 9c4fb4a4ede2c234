"""Trained networks as policies, and the file that holds a team of them."""

import functools
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct, traverse_util
from jax import Array

from heistjax import __version__, rng, settings
from heistjax.core import Action, Game, Policy, Role, View
from heistjax.errors import InputError, quote
from heistjax.files import atomic_write, describe
from heistjax.networks import Actor, Shape, actor_inputs, by_head, gumbel
from heistjax.settings import setting

FORMAT = "heistjax.policy"
VERSION = 1
FIRST_RUN = "policy-0.npz"  # what a run's folder stands for

# An installed package carries the recipes and their teams inside it. A checkout has them beside it.
_INSIDE = Path(__file__).parent / "shipped"
SHIPPED = _INSIDE if _INSIDE.is_dir() else Path(__file__).parents[1] / "training"

_MOST_BYTES = 2**30

Memory = tuple[Array, Action]  # the GRU's state, and the last action


class Learned(Policy):
    """One role's network. `place` and `sharers` say which of the roles that share it this is."""

    params: Any
    role: Role = struct.field(pytree_node=False)
    shape: Shape = struct.field(pytree_node=False)
    place: int = struct.field(pytree_node=False)
    sharers: int = struct.field(pytree_node=False)
    greedy: bool = setting(False, "take the best choice instead of sampling")

    def start(self, view: View) -> Memory:
        none = {head.name: jnp.int32(-1) for head in self.role.heads}
        return jnp.zeros(self.shape.units, jnp.float32), none

    def act(self, memory: Memory, view: View, random: Array) -> tuple[Memory, Action]:
        heads, (hidden, previous) = self.role.heads, memory
        inputs = actor_inputs(self.role, view, previous, self.place, self.sharers)[None]
        # Accelerators would otherwise multiply in fewer bits than a CPU does.
        with jax.default_matmul_precision("highest"):
            hidden, output = Actor(heads, self.shape).run(
                self.params, hidden, inputs, jnp.zeros(1, bool)
            )
        action = {}
        for index, (head, scores) in enumerate(
            by_head(heads, output.scores[0], view.legal).items()
        ):
            noise = gumbel(rng.draw(random, index, np.arange(len(scores))))
            action[head] = jnp.argmax(scores + jnp.where(self.greedy, 0, noise)).astype(jnp.int32)
        return (hidden, action), action

    def overruled(self, memory: Memory, action: Action) -> Memory:
        return memory[0], {head: choice.astype(jnp.int32) for head, choice in action.items()}


def shipped_teams(game: Game) -> dict[str, Path]:
    """The trained teams that come with the package and fit `game`, named as their recipes are."""
    return {path.stem: path for path in sorted(SHIPPED.glob("*.npz")) if _fits(path, game.roles)}


@functools.cache
def _fits(path: Path, roles: tuple[Role, ...]) -> bool:
    with np.load(path, allow_pickle=False) as stored:
        return _matches(json.loads(stored["header"].tobytes()), roles)


def _signature(role: Role) -> Any:
    """What a network depends on. Two games with the same signature can swap policies."""
    features = [[f.name, list(f.shape), f.low, f.high, f.categorical] for f in role.features]
    return {"features": features, "heads": [[h.name, len(h.choices)] for h in role.heads]}


def _matches(header: Any, roles: tuple[Role, ...]) -> bool:
    ours = {role.name: _signature(role) for role in roles}
    return all(ours.get(name) == stored["signature"] for name, stored in header["roles"].items())


def save(path: Path, game: Game, policies: dict[str, Learned], fixed: dict[str, str]) -> None:
    """Write the networks of the roles that learnt, and the names of the others' policies."""
    arrays: dict[str, Any] = {}
    roles = {}
    for name, policy in policies.items():
        owner = next(other for other in policies if policies[other].params is policy.params)
        roles[name] = {
            "network": owner,
            "shape": settings.values(policy.shape),
            "signature": _signature(policy.role),
            **{key: getattr(policy, key) for key in ("place", "sharers", "greedy")},
        }
        arrays |= traverse_util.flatten_dict({owner: jax.device_get(policy.params)}, sep="/")
    header = {"format": FORMAT, "version": VERSION, "heistjax": __version__, "game": game.id}
    text = json.dumps(header | {"roles": roles, "fixed": fixed})
    encoded = io.BytesIO()
    np.savez_compressed(encoded, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    with atomic_write(path, overwrite=True) as file:
        file.write(encoded.getvalue())


def load(path: Path, game: Game) -> dict[str, Policy | str]:
    """By role: a learned policy, or the name of the scripted one that it was trained beside."""
    path = path / FIRST_RUN if path.is_dir() else path
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        return dict(_team(path.read_bytes(), game.id, game.roles))
    except InputError as error:
        raise InputError(f"{describe(path)}: {error}") from error
    except OSError as error:
        raise InputError(
            f"cannot read {describe(path)}: {error.strerror}. Give a trained run's folder"
        ) from error
    except Exception as error:  # whatever else goes wrong in a foreign or damaged archive
        raise InputError(f"{describe(path)} is damaged, or is no policy: copy it again") from error


@functools.lru_cache(4)  # a grid builds its team again at every point
def _team(data: bytes, game_id: str, roles: tuple[Role, ...]) -> dict[str, Policy | str]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise InputError(f"it unpacks to more than {_MOST_BYTES >> 20} MiB")
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] != FORMAT or not all(np.isfinite(x).all() for x in arrays.values()):
        raise ValueError(header["format"])
    if header["version"] > VERSION:
        raise InputError(f"it is in policy format {quote(header['version'])}: upgrade heistjax")
    if not _matches(header, roles):
        raise InputError(
            f"it was trained on {quote(header['game'])}, whose roles see or do other things "
            f"than in {game_id}: use it on that game, at that size"
        )
    team: dict[str, Policy | str] = {name: str(held) for name, held in header["fixed"].items()}
    networks = traverse_util.unflatten_dict(arrays, sep="/")
    for role in roles:
        if stored := header["roles"].get(role.name):
            shape = settings.changed(Shape(), stored["shape"])
            rest = (int(stored["place"]), int(stored["sharers"]), bool(stored["greedy"]))
            team[role.name] = policy = Learned(networks[stored["network"]], role, shape, *rest)
            view = _blank_view(role)
            jax.eval_shape(policy.act, policy.start(view), view, np.uint32(0))
    return team


def _blank_view(role: Role) -> View:
    obs: Any = {f.name: np.zeros(f.shape, f.dtype) for f in role.features}
    legal: Any = {head.name: np.ones(len(head.choices), bool) for head in role.heads}
    return View(obs, legal, jnp.bool(True))
