"""Ticks as a table with a row for each seat and tick. docs/export.md describes the columns."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from heistjax.core import Role, View
from heistjax.datasets.ticks import Ticks
from heistjax.errors import InputError


class _Field(NamedTuple):
    """One role's share of a column."""

    values: Any  # [ticks, seats, *shape]
    shape: tuple[int, ...]
    dtype: str


Fields = dict[str, _Field]  # by column


def table(roles: tuple[Role, ...], ticks: Ticks) -> pa.Table:
    """Returns rows in order of seed, tick and seat. Roles share columns of one name."""
    seats = [(seat, role.name) for role in roles for seat in role.seats]
    places = np.tile(np.arange(len(seats), dtype=np.int32), len(ticks.seed))
    always = np.ones(len(ticks.seed), bool)
    is_last = np.diff(ticks.seed, append=-1) != 0

    def for_all_seats(values: np.ndarray, dtype: Any) -> np.ndarray:
        return np.repeat(values.astype(dtype), len(seats))

    def played(role: Role) -> Fields:
        fields = _view(role, ticks.views[role.name], "")
        for head in role.heads:
            fields[f"action_{head.name}"] = _Field(ticks.actions[role.name][head.name], (), "i4")
        return fields

    def paid(role: Role) -> Fields:
        return {"reward": _Field(ticks.reward[role.name], (), "f4")}

    def last(role: Role) -> Fields:
        return _view(role, ticks.last_views[role.name], "last_")

    return pa.table(
        {
            "seed": for_all_seats(ticks.seed, np.int64),
            "tick": for_all_seats(ticks.tick, np.int32),
            "seat": pa.DictionaryArray.from_arrays(places, [seat for seat, _ in seats]),
            "role": pa.array([role for _, role in seats]).dictionary_encode().take(places),
            **_columns(roles, played, always),
            **_columns(roles, paid, always),
            "terminated": for_all_seats(ticks.terminated, bool),
            "truncated": for_all_seats(ticks.truncated, bool),
            **_columns(roles, last, is_last),
        }
    )


def checksums(rows: pa.Table, seeds: np.ndarray) -> dict[str, np.ndarray]:
    """Returns, by numeric column, a sum for each seed that changes with values or order."""
    rows = rows.drop_columns(["seat", "role"])
    episodes, sums = np.searchsorted(seeds, rows["seed"].to_numpy()), {}
    for name in rows.column_names:
        column, owners = rows[name].combine_chunks(), episodes
        if pa.types.is_list(column.type):
            column, owners = column.flatten(), owners[column.value_parent_indices()]
        values = column.cast(pa.float64()).fill_null(0).to_numpy()
        weights = np.arange(1, len(owners) + 1) - np.searchsorted(owners, owners)
        if pa.types.is_floating(column.type):  # they are compared to a share of their size
            sums[name] = np.bincount(owners, weights * (abs(values) + values / 2), len(seeds))
        else:
            sums[name] = np.bincount(owners, weights * values, len(seeds)).astype(np.int64)
    return sums


def _view(role: Role, view: View, prefix: str) -> Fields:
    fields = {"active": _Field(view.active, (), "?")}
    for feature in role.features:
        fields[f"obs_{feature.name}"] = _Field(view.obs[feature.name], feature.shape, feature.dtype)
    for head in role.heads:
        fields[f"legal_{head.name}"] = _Field(view.legal[head.name], (len(head.choices),), "?")
    return {prefix + name: field for name, field in fields.items()}


def _columns(
    roles: Iterable[Role], fields_of: Callable[[Role], Fields], filled: np.ndarray
) -> dict[str, pa.Array]:
    """Returns the columns for the roles' fields, which hold only the `filled` ticks."""
    fields = {role: fields_of(role) for role in roles}
    names = dict.fromkeys(name for own in fields.values() for name in own)
    kinds = list(dict.fromkeys(map(_kind, names)))
    return {
        name: _column(name, {role: own.get(name) for role, own in fields.items()}, filled)
        for name in sorted(names, key=lambda name: kinds.index(_kind(name)))
    }


def _kind(name: str) -> str:
    return name.removeprefix("last_").partition("_")[0]


def _column(name: str, fields: Mapping[Role, _Field | None], filled: np.ndarray) -> pa.Array:
    """Returns a column of scalars if every role's field is one, or else of flat lists."""
    held = {role: field for role, field in fields.items() if field}
    dtype = np.result_type(*(field.dtype for field in held.values()))
    flat = np.concatenate([_flat(name, *pair) for pair in held.items()], 1, dtype=dtype).ravel()
    by_seat = [field for role, field in fields.items() for _ in role.seats]
    present = np.outer(filled, [field is not None for field in by_seat]).ravel()
    missing = None if present.all() else ~present
    if not any(field.shape for field in held.values()):
        values = np.zeros(len(present), dtype)
        values[present] = flat
        return pa.array(values, mask=missing)
    # Lists of a fixed size would do for most games, but readers differ on those that are null.
    sizes = np.array([math.prod(field.shape) if field else 0 for field in by_seat], np.int32)
    offsets = np.zeros(len(present) + 1, np.int32)
    np.cumsum(np.outer(filled, sizes), out=offsets[1:])
    mask = None if missing is None else pa.array(missing)
    return pa.ListArray.from_arrays(offsets, flat, mask=mask)


def _flat(name: str, role: Role, field: _Field) -> np.ndarray:
    """Returns the field's values as [ticks, numbers], in the declared type."""
    given = np.asarray(field.values)
    values = given.astype(field.dtype, copy=False)
    if values is not given and values.dtype.kind != "f" and (lost := values != given).any():
        raise InputError(
            f"{name} of {role.name} was {given[lost][0]}, which its declared {values.dtype} cannot "
            "hold: keep it within its bounds, or declare a wider dtype"
        )
    return values.reshape(len(values), len(role.seats) * math.prod(field.shape))
