"""The file that holds a trained team, and the teams that come with the package."""

import functools
import io
import json
import logging
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen, traverse_util

from heistjax._util import importing, settings
from heistjax._util.files import PACKAGE, describe, listed, write_file
from heistjax._util.headers import StoredFormat
from heistjax._util.modes import standard_promotion
from heistjax.agents.learned import Learned, Sensing, unsensed
from heistjax.agents.networks import Shape
from heistjax.agents.own_networks import OwnLearned, OwnNetwork, learned
from heistjax.agents.reckoning import senses_of
from heistjax.core import Game, Role, Senses, View
from heistjax.errors import InputError, from_os, quote
from heistjax.provenance.fingerprints import class_digest

FORMAT = StoredFormat("policy", 3)
FIRST_RUN = "policy-0.npz"
SNAPSHOTS, POPULATION = "snapshots", "population"  # within a run's folder

# An installed package carries the recipes and their teams inside it. A checkout has them beside it.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent / "training"

_MOST_BYTES = 2**30
_KEPT = 64  # files, since a grid builds its team at every point, and a population has many


class _Code(NamedTuple):
    """A user's network as it is now, and the name that a file has for it."""

    stored: str
    name: str
    digest: str


def shipped_teams(game: Game) -> dict[str, Path]:
    """Returns the shipped trained teams that fit `game`, by their recipes' names."""
    return {path.stem: path for path in listed(SHIPPED, "*.npz") if _fits(path, game.roles)}


def runs_in(folder: Path) -> list[Path]:
    """Returns the policy file of each run in a training folder, in order."""
    numbered = (re.fullmatch(r"policy-(\d{1,3})\.npz", x.name) for x in folder.glob("policy-*"))
    return [folder / x[0] for x in sorted(filter(None, numbered), key=lambda x: int(x[1]))]


def members_of(folder: Path) -> list[Path]:
    """Returns the policy files of a folder's runs, and then those of their snapshots."""
    return [*runs_in(folder), *listed(folder / SNAPSHOTS, "policy-*.npz")]


def boards_of(path: Path) -> list[int]:
    """Returns the seeds that a team was trained on, if they were a fixed set. Load it first."""
    return _read((path / FIRST_RUN if path.is_dir() else path).read_bytes())[0].get("boards", [])


@functools.cache
def _fits(path: Path, roles: tuple[Role, ...]) -> bool:
    with np.load(path, allow_pickle=False) as stored:
        return _matches(json.loads(stored["header"].tobytes()), roles)


def _signature(role: Role) -> Any:
    """Returns what a network depends on. Games with equal signatures can swap policies."""
    features = [[f.name, list(f.shape), f.low, f.high, f.categorical] for f in role.features]
    return {"features": features, "heads": [[h.name, len(h.choices)] for h in role.heads]}


def _matches(header: Any, roles: tuple[Role, ...]) -> bool:
    ours = {role.name: _signature(role) for role in roles}
    return all(ours.get(name) == stored["signature"] for name, stored in header["roles"].items())


def save(
    path: Path,
    game: Game,
    team: Mapping[str, Any],
    fixed: dict[str, Any],
    boards: Sequence[int] = (),
    **writing: Any,
) -> None:
    """Write the networks of the roles that learnt, and the names of the others' policies.

    `boards` are the seeds that it trained on, if those were fixed. `writing` is for `write_file`.
    """
    arrays: dict[str, Any] = {}
    roles, own = {}, {role.name: role for role in game.roles}
    policies = {name: unsensed(x) for name, x in team.items()}
    for name, policy in policies.items():
        owner = next(other for other in policies if policies[other].params is policy.params)
        roles[name] = {
            "network": owner,
            **_described(policy),
            "signature": _signature(own[name]),
            **({"senses": team[name].senses_name} if isinstance(team[name], Sensing) else {}),
            **{key: getattr(policy, key) for key in ("place", "sharers", "greedy")},
        }
        arrays |= traverse_util.flatten_dict({owner: jax.device_get(policy.params)}, sep="/")
    header = FORMAT.header() | {"version": max(map(_version, roles.values()), default=1)}
    if boards or not all(isinstance(x, str) for x in fixed.values()):
        header |= {"version": 3, "boards": list(boards)}
    text = json.dumps(header | {"game": game.id, "roles": roles, "fixed": fixed})
    encoded = io.BytesIO()
    np.savez_compressed(encoded, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_file(path, encoded.getvalue(), overwrite=True, **writing)


def _version(stored: dict[str, Any]) -> int:
    """Returns the lowest version that holds a role's entry, for earlier releases to read."""
    if "code" not in stored and (
        stored["shape"]["cell"] != Shape.cell or stored["shape"]["layer_norm"]
    ):
        return 3
    return 2 if stored.keys() & {"code", "senses"} else 1


def _described(policy: Learned) -> dict[str, Any]:
    if not isinstance(policy, OwnLearned):
        return {"shape": policy.shape.to_dict()}
    code = {"name": policy.shape.name, "digest": class_digest(policy.shape.kind)}
    return {"shape": dict(policy.shape.options), "code": code | {"probe": policy.probe().tolist()}}


def load(path: Path, game: Game, code: Sequence[str] = ()) -> dict[str, Any]:
    """Returns a learned policy, the name of a fixed one or a list of those, for each role or seat.

    `code` is what the user has named for this file.
    """
    if points := (path / "grid.json").is_file() and listed(path, f"*/{FIRST_RUN}"):
        raise InputError(
            f"{describe(path)} holds a grid: give one of its points, such as "
            f"{describe(points[0].parent)}"
        )
    path = path / FIRST_RUN if path.is_dir() else path
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is larger than {_MOST_BYTES >> 20} MiB")
        data = path.read_bytes()
        roles = _read(data)[0]["roles"].values()
        names = dict.fromkeys(stored["code"]["name"] for stored in roles if "code" in stored)
        own = tuple(_named_again(name, code) for name in names)
        # A user's network may have been edited, so it is checked on every call.
        team = _team.__wrapped__ if own else _team
        return dict(
            team(
                data,
                game.id,
                game.roles,
                path.parent != SHIPPED,
                own,
                tuple(senses_of(game).items()),
            )
        )
    except InputError as error:
        raise InputError(f"{describe(path)}: {error}") from error
    except OSError as error:
        raise from_os(error, f"read {describe(path)}", "Give a trained run's folder") from error
    except Exception as error:  # whatever else goes wrong in a foreign or damaged archive
        raise InputError(f"{describe(path)} is damaged, or is no policy: copy it again") from error


def _named_again(stored: str, code: Sequence[str]) -> _Code:
    """Find the network that a file calls `stored` among the code that the user has named.

    It may have moved to another module.
    """
    classes = {k: v for k, v in importing.named.items() if isinstance(v, type)}
    offered = [x for x in code if x in classes and issubclass(classes[x], linen.Module)]
    alike = [x for x in offered if x.partition(":")[2] == stored.partition(":")[2]]
    names = [stored] if stored in offered else alike or offered or [stored]
    if names[0] not in classes or len(names) > 1:
        raise importing.ask_again(f"the network {quote(stored)}", stored)
    return _Code(stored, names[0], class_digest(classes[names[0]]))


@functools.lru_cache(_KEPT)
def _read(data: bytes) -> tuple[Any, Any]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise InputError(f"it unpacks to more than {_MOST_BYTES >> 20} MiB")
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] != FORMAT.mark or not all(np.isfinite(x).all() for x in arrays.values()):
        raise ValueError(header["format"])
    FORMAT.require_readable(header["version"], "it")
    np.array(header.get("boards", []), np.uint32).sum(0).item()  # which must be a list of seeds
    return header, traverse_util.unflatten_dict(arrays, sep="/")


@functools.lru_cache(_KEPT)
def _team(
    data: bytes,
    game_id: str,
    roles: tuple[Role, ...],
    foreign: bool,
    own: tuple[_Code, ...],
    offered: tuple[tuple[str, Senses], ...],
) -> dict[str, Any]:
    """Build the team that the bytes of a policy file hold.

    The networks of a `foreign` file are traced, to find arrays that are missing or misshapen.
    """
    header, networks = _read(data)
    if not _matches(header, roles):
        raise InputError(
            f"it was trained on {quote(header['game'])}, whose roles see or do other things "
            f"than in {game_id}: use it on that game, at that size"
        )
    team: dict[str, Any] = {
        k: x if isinstance(x, list) else str(x) for k, x in header["fixed"].items()
    }
    for role in roles:
        if not (stored := header["roles"].get(role.name)):
            continue
        params, senses = networks[stored["network"]], dict(offered).get(stored.get("senses"))
        if "senses" in stored and not senses:
            raise InputError(
                f"it needs the senses {quote(stored['senses'])}, which {game_id} lacks"
            )
        seen = senses._role(role) if senses else role
        policy = _policy(params, seen, roles, stored, own, foreign)
        team[role.name] = (
            Sensing(policy, senses, stored["senses"], policy.greedy) if senses else policy
        )
    return team


def _policy(
    params: Any,
    role: Role,
    roles: tuple[Role, ...],
    stored: Any,
    own: Sequence[_Code],
    foreign: bool,
) -> Learned:
    """Returns one role's network, from its parameters and its `stored` entry in the header."""
    rest = (int(stored["place"]), int(stored["sharers"]), bool(stored["greedy"]))
    if "code" in stored:
        code = next(x for x in own if x.stored == stored["code"]["name"])
        network = OwnNetwork.of(code.name, stored["shape"])
        policy: Any = learned(params, role, network, *rest, roles=roles)
        return _verified(policy, stored["code"], code.digest)
    policy = Learned(params, role, settings.changed(Shape(), stored["shape"]), *rest)
    if foreign:
        _first_tick.eval_shape(policy, _blank_view(role))
    return policy


@jax.jit  # so that networks of one shape are traced once
@standard_promotion
def _first_tick(policy: Learned, view: View) -> Any:
    return policy.act(policy.start(view), view, jnp.uint32(0))


def _verified(policy: OwnLearned, code: Any, digest: str) -> OwnLearned:
    """Returns `policy`, if it still computes what it did when it was saved."""
    then, name = np.array(code["probe"], np.float32), policy.shape.name
    changed = f"the network {name} is not the one that was trained: it {{}}. Put the old code back"
    try:
        now = policy.probe()
    except Exception as error:  # the user's module may raise anything
        raise InputError(changed.format(f"raises {quote(error, 200)}")) from error
    if not np.allclose(now, then, rtol=1e-3, atol=1e-3 * abs(then).max()):
        raise InputError(changed.format("computes other logits from these weights"))
    if digest != code["digest"]:
        logging.getLogger("heistjax").info(f"{name} was edited, and still gives the saved logits")
    return policy


def _blank_view(role: Role) -> View:
    obs: Any = {f.name: np.zeros(f.shape, f.dtype) for f in role.features}
    legal: Any = {head.name: np.ones(len(head.choices), bool) for head in role.heads}
    return View(obs, legal, jnp.bool(True))
