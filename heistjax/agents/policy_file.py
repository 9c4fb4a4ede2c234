"""The file that holds a trained team, and the teams that come with the package."""

import functools
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from heistjax._util import settings
from heistjax._util.files import PACKAGE, describe, listed, write_file
from heistjax._util.headers import StoredFormat
from heistjax.agents.learned import Learned
from heistjax.agents.networks import Shape
from heistjax.core import Game, Policy, Role, View
from heistjax.errors import InputError, quote

FORMAT = StoredFormat("policy", 1)
FIRST_RUN = "policy-0.npz"  # what a run's folder stands for

# An installed package carries the recipes and their teams inside it. A checkout has them beside it.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent / "training"

_MOST_BYTES = 2**30


def shipped_teams(game: Game) -> dict[str, Path]:
    """The trained teams that come with the package and fit `game`, named as their recipes are."""
    return {path.stem: path for path in listed(SHIPPED, "*.npz") if _fits(path, game.roles)}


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
    text = json.dumps(FORMAT.header() | {"game": game.id, "roles": roles, "fixed": fixed})
    encoded = io.BytesIO()
    np.savez_compressed(encoded, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_file(path, encoded.getvalue(), overwrite=True)


def load(path: Path, game: Game) -> dict[str, Policy | str]:
    """By role: a learned policy, or the name of the scripted one that it was trained beside."""
    path = path / FIRST_RUN if path.is_dir() else path
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        return dict(_team(path.read_bytes(), game.id, game.roles, path.parent != SHIPPED))
    except InputError as error:
        raise InputError(f"{describe(path)}: {error}") from error
    except OSError as error:
        raise InputError(
            f"cannot read {describe(path)}: {error.strerror}. Give a trained run's folder"
        ) from error
    except Exception as error:  # whatever else goes wrong in a foreign or damaged archive
        raise InputError(f"{describe(path)} is damaged, or is no policy: copy it again") from error


@functools.lru_cache(4)  # a grid builds its team again at every point
def _team(
    data: bytes, game_id: str, roles: tuple[Role, ...], foreign: bool
) -> dict[str, Policy | str]:
    """The networks of a `foreign` file are traced, to find arrays that are missing or misshapen."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise InputError(f"it unpacks to more than {_MOST_BYTES >> 20} MiB")
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] != FORMAT.mark or not all(np.isfinite(x).all() for x in arrays.values()):
        raise ValueError(header["format"])
    FORMAT.require_readable(header["version"], "it")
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
            if foreign:
                view = _blank_view(role)
                jax.eval_shape(policy.act, policy.start(view), view, np.uint32(0))
    return team


def _blank_view(role: Role) -> View:
    obs: Any = {f.name: np.zeros(f.shape, f.dtype) for f in role.features}
    legal: Any = {head.name: np.ones(len(head.choices), bool) for head in role.heads}
    return View(obs, legal, jnp.bool(True))
