"""Named, range-checked values: a game's sizes, its rules and a policy's options.

All three are dataclass fields made by `setting`, so one piece of code lists and checks them.
"""

import dataclasses
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeVar

from heistjax.errors import InputError, quote, unknown, whole_number

Value = bool | int | float | str
Holder = TypeVar("Holder")

_COUNT = re.compile(r"(-?\d{1,30}(?:\.\d{1,30})?(?:e\+?\d{1,2})?)([kmb]?)")
_SUFFIXES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}


@dataclasses.dataclass(frozen=True)
class Setting:
    """What values a field takes. Its type is that of its default."""

    default: Value
    meaning: str = ""
    low: float = -1e9
    high: float = 1e9
    odd: bool = False
    static: bool = False  # a change compiles again
    tidy: Callable[[str], str] = str  # checks a text, and gives its standard form
    choices: tuple[str, ...] = ()  # the only texts that it takes, if there are any
    unrecorded: bool = False  # it changes no result, so none records it

    @property
    def kind(self) -> type:
        return type(self.default)

    @property
    def allowed(self) -> str:
        if self.kind is bool:
            return "true or false"
        if self.kind is str:
            return ", ".join(self.choices) or "text"
        return f"{'odd, ' if self.odd else ''}{self.low:g} to {self.high:g}"

    def check(self, name: str, value: Any) -> Value:
        """Returns `value`, which may be text from a command line, as a plain value in range."""
        if hasattr(value, "item") and getattr(value, "shape", None) == ():
            value = value.item()
        if self.kind is str:
            if not isinstance(value, str):
                raise InputError(f"{name} must be text, not {quote(value)}")
            if self.choices and value not in self.choices:
                raise unknown(name, value, self.choices)
            return self.tidy(value)
        if self.kind is bool:
            truth = _TRUTH.get(str(value).strip().lower())
            if truth is None:
                raise InputError(f"{name} must be true or false, not {quote(value)}")
            return truth
        number: Any = _parse_number(value) if isinstance(value, str) else value
        if self.kind is int:
            whole = whole_number(name, number, int(self.low), int(self.high))
            if self.odd and whole % 2 == 0:
                raise InputError(f"{name} must be odd, not {whole}: try {whole - 1} or {whole + 1}")
            return whole
        real = isinstance(number, numbers.Real) and not isinstance(number, bool)
        if not real or not self.low <= number <= self.high:
            raise InputError(f"{name} must be a number from {self.allowed}, not {quote(value)}")
        return float(number)


SEEDS, EXPORT_SEEDS = 10_000, 1000  # by default, unless a language model plays


def parse_count(text: str | int) -> int:
    """Parse a whole number, written as 1000000, 1_000_000, 1e6, 1M or 1000k."""
    match = _COUNT.fullmatch(str(text).strip().lower().replace("_", ""))
    if match and (count := Fraction(match[1]) * _SUFFIXES[match[2]]).denominator == 1:
        return int(count)
    raise InputError(f"{quote(text)} is not a whole number: write it like 5000, 10k, 1e6 or 1M")


def _parse_number(text: str) -> int | float | str:
    for parse in (int, float, parse_count):
        try:
            return parse(text)
        except ValueError:
            continue
    return text


def setting(
    default: Value,
    meaning: str = "",
    *,
    low: float = -1e9,
    high: float = 1e9,
    odd: bool = False,
    static: bool = False,
    tidy: Callable[[str], str] = str,
) -> Any:
    """Declare a field of a game, policy, network or learner that `--set` and `--grid` can change.

    Args:
        default, meaning: Its value, which also sets its type, and its help text.
        low, high, odd: The numbers that it takes.
        static: Whether a change compiles again, as it does for any text. Otherwise it is traced.
        tidy: Checks a text, and gives its standard form.
    Returns:
        A dataclass field.
    """
    static = static or isinstance(default, str)
    return _field(Setting(default, meaning, low, high, odd, static, tidy))


def choice(meaning: str, *names: str) -> Any:
    """Declare a setting that is one of `names`, and by default the first."""
    return _field(Setting(names[0], meaning, static=True, choices=names))


def unrecorded(default: Value, meaning: str, low: float = 0, high: float = 1e9) -> Any:
    """Declare a setting of how the work is done, which changes no result."""
    return _field(Setting(default, meaning, low, high, static=True, unrecorded=True))


def _field(spec: Setting) -> Any:
    metadata = {"setting": spec, "pytree_node": not spec.static}
    return dataclasses.field(default=spec.default, metadata=metadata)


def declared(holder: Any) -> dict[str, Setting]:
    """Returns the settings that a dataclass declares, in order."""
    fields = dataclasses.fields(holder) if dataclasses.is_dataclass(holder) else ()
    return {
        field.name: field.metadata["setting"] for field in fields if "setting" in field.metadata
    }


def options_of(cls: type, others: Iterable[str]) -> dict[str, Setting]:
    """Returns a dataclass's settings and its fields with plain defaults, less `others`."""
    plain = {
        field.name: Setting(field.default, static=not isinstance(field.default, float))
        for field in dataclasses.fields(cls)
        if isinstance(field.default, Value)
    }
    return {name: x for name, x in (plain | declared(cls)).items() if name not in others}


def picked(specs: Mapping[str, Setting], given: Mapping[str, Any]) -> dict[str, Value]:
    """Returns a checked value for each of `specs`: the given one, or its default."""
    return {k: x.check(k, given[k]) if k in given else x.default for k, x in specs.items()}


def values(holder: Any) -> dict[str, Value]:
    return {name: getattr(holder, name) for name, x in declared(holder).items() if not x.unrecorded}


def spelling(name: object) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", str(name).strip()).lower()


def canonical(changes: Mapping[str, Any], valid: Iterable[str]) -> dict[str, Any]:
    """Returns `changes` under their declared names: `tidePeriod` becomes `tide_period`.

    So does `tide-period`.
    """
    names = list(valid)
    renamed = {}
    for given, value in changes.items():
        name = given if given in names else spelling(given)
        if name not in names:
            raise unknown("setting", given, [x for x in names if "." not in x or "." in name])
        if name in renamed:
            raise InputError(f"{name} is given twice: keep one")
        renamed[name] = value
    return renamed


def changed(holder: Holder, changes: Mapping[str, Any]) -> Holder:
    """Returns `holder` with those of `changes` that it declares, each checked."""
    specs = declared(holder)
    own = {name: specs[name].check(name, changes[name]) for name in specs if name in changes}
    if not specs or hasattr(holder, "_copy_with"):
        return holder._copy_with(own) if own else holder  # type: ignore[attr-defined]
    return dataclasses.replace(holder, **own)  # type: ignore[type-var]
