"""What can be told of a program before it is compiled, and which line of a user's is at fault.

XLA contracts and reorders real arithmetic, so its last bits cannot be copied. That is harmless in a
reported number. It is not where the number decides something, through a comparison or a cast.
"""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
from jax.extend.core import Literal, jaxprs_in_params

from heistjax._fused.lowering import CALLS, Unsupported, is_covered, scan_carry
from heistjax._fused.stages import Stage
from heistjax._util.files import PACKAGE

_JAX, _OURS = (f"{folder}{os.sep}" for folder in (Path(jax.__file__).parent, PACKAGE))
_ROUNDING = {"add", "sub", "mul", "div", "square", "integer_pow", "sqrt", "bitcast_convert_type"}
_ROUNDING |= {"reduce_sum", "reduce_prod", "cumsum", "cumprod"}
_ROUNDING |= {"scatter-add", "scatter-sub", "scatter-mul"}
_STEPS = {"round", "floor", "ceil", "sign"}  # which decide, though they give a real number

Marks = list[bool]  # for each array, whether a user's real arithmetic may have rounded it


def users_line(equations: Sequence[Any]) -> str | None:
    """Returns `FILE:LINE` for the first of nested equations that a user's code has written."""
    for equation in equations:
        traceback = equation.source_info.traceback
        frames = (
            x for x in (traceback.frames if traceback else ()) if not x.file_name.startswith(_JAX)
        )
        frame = next((x for x in frames if not x.file_name.endswith("contextlib.py")), None)
        if frame and not frame.file_name.startswith(_OURS):
            return f"{frame.file_name}:{frame.line_num}"
    return None


def require_covered(stages: Sequence[Stage]) -> None:
    """Raise `Unsupported` for a primitive that has no rule."""
    for stage in stages:
        for nested in _equations(stage.jaxpr.jaxpr, (), set()):
            if not is_covered(name := nested[0].primitive.name):
                raise Unsupported(f"the primitive {name}", nested)


def _equations(jaxpr: Any, within: tuple[Any, ...], seen: set[Any]) -> Iterator[tuple[Any, ...]]:
    for equation in jaxpr.eqns:
        yield equation, *within
        for inner in set(jaxprs_in_params(equation.params)) - seen:
            seen.add(inner)
            yield from _equations(inner, (equation, *within), seen)


def require_exact(draw: Stage, begin: Stage, advance: Stage, finish: Stage) -> None:
    """Raise `Unsupported` where a user's real arithmetic could decide otherwise than in XLA."""

    def after(stage: Stage, marks: Marks) -> Marks:
        given = zip([False] * len(stage.shared) + marks, stage.used, strict=True)
        return _marks(stage.jaxpr, [x for x, used in given if used], ())

    first = after(begin, after(draw, [False] * len(draw.source)))
    after(finish, _settled(first, lambda marks: after(advance, marks)))


def require_exact_alone(stage: Stage) -> None:
    """As `require_exact`, for a stage in which any real number of a lane may have been rounded."""
    marks = [False] * len(stage.shared) + [x.startswith("float") for _, x in stage.source]
    _marks(stage.jaxpr, list(itertools.compress(marks, stage.used)), ())


def _settled(marks: Marks, turn: Callable[[Marks], Marks]) -> Marks:
    """Returns a loop's marks, after any number of turns."""
    while (new := [x or y for x, y in zip(marks, turn(marks), strict=False)]) != marks:
        marks = new
    return marks


def _marks(closed: Any, given: Marks, within: tuple[Any, ...]) -> Marks:
    jaxpr = getattr(closed, "jaxpr", closed)
    marked = {x for x, mark in zip(jaxpr.invars, given, strict=True) if mark}

    def read(variables: Any) -> Marks:
        return [type(x) is not Literal and x in marked for x in variables]

    for equation in jaxpr.eqns:
        marks = _results(equation, read(equation.invars), (equation, *within))
        marked.update(x for x, mark in zip(equation.outvars, marks, strict=False) if mark)
    return read(jaxpr.outvars)


def _results(equation: Any, given: Marks, nested: tuple[Any, ...]) -> Marks:
    name, p = equation.primitive.name, equation.params
    if name in CALLS:
        return _marks(p[CALLS[name]], given, nested)
    if name == "cond":
        return list(
            map(any, zip(*(_marks(x, given[1:], nested) for x in p["branches"]), strict=True))
        )
    if name == "while":
        tested, split = p["cond_nconsts"], p["cond_nconsts"] + p["body_nconsts"]
        fixed = given[tested:split]
        carry = _settled(given[split:], lambda x: _marks(p["body_jaxpr"], fixed + x, nested))
        _marks(p["cond_jaxpr"], given[:tested] + carry, nested)
        return carry
    if name == "scan":
        avals = ([x.aval for x in own] for own in (equation.invars, equation.outvars))
        start, end = scan_carry(p["jaxpr"], *avals)

        def turn(carry: Marks) -> Marks:
            return _marks(p["jaxpr"], given[:start] + carry + given[end:], nested)

        carry = _settled(given[start:end], turn)
        return carry + turn(carry)[len(carry) :]
    real = [x.aval.dtype.kind == "f" for x in equation.outvars]
    if name == "bitcast_convert_type" and users_line(nested) is None:
        return real  # our loops carry real numbers in words, and any that comes back may be rounded
    if any(given) and (name in _STEPS or not any(real)):
        raise Unsupported(
            f"real arithmetic that decides something, in the primitive {name}", nested
        )
    rounds = any(real) and name in _ROUNDING and users_line(nested) is not None
    return [x and (rounds or any(given)) for x in real]
