"""Checks of the keys and the types in a recipe's tables."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from heistjax._util.settings import Setting
from heistjax.errors import InputError, quote, unknown


def check_keys(
    table: Mapping[str, Any], declared: dict[str, Setting], kind: str, others: Iterable[str] = ()
) -> None:
    names = [*others, *declared]
    for name in table:
        if name not in names:
            raise unknown(kind, name, names)
        if name in declared:
            wanted = declared[name].kind
            typed(table, name, wanted if wanted in (str, bool) else numbers.Real)


def typed(table: Mapping[str, Any], name: str, kind: Any, default: Any = None) -> Any:
    value = table.get(name, default)
    if not isinstance(value, kind):
        wanted = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list"}
        found = "is missing" if value is None else f"is {quote(value)}"
        wanted_kind = wanted.get(kind[0] if isinstance(kind, tuple) else kind)
        raise InputError(f"{name} {found}: make it {wanted_kind or 'a number, without quotes'}")
    return value
