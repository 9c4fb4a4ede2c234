"""The arguments and options that commands share, and reading their values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from heistjax._util.files import (
    FileText,
    describe,
    read_text,
    refuse_existing,
    refuse_url,
    require_writable,
)
from heistjax._util.settings import SEEDS, parse_count
from heistjax.errors import InputError, quote


def out(metavar: str, help: str) -> Any:
    return typer.Option("--out", metavar=metavar, help=help)


def team(name: str, help: str) -> Any:
    return typer.Option(name, metavar="TEAM", help=help)


def only(metavar: str, help: str) -> Any:
    return typer.Option("--only", metavar=metavar, help=f"{help} Repeat for more.")


def count(*names: str, help: str) -> Any:
    """Returns an option whose value goes through `parse_count`."""

    def parse(text: str) -> int:
        try:
            return parse_count(text)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(*names, parser=parse, metavar="N", help=help)


def assignments(name: str, help: str) -> Any:
    return typer.Option(name, metavar="NAME=VALUE", help=f"{help} Repeat for more.")


TEAM_FORMS = "a name, a run's folder, module:attribute, llm:MODEL, or role=policy,role=policy"

GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="A game from `heistjax games`, or module:attribute.")
]
TeamName = Annotated[str | None, team("--team", f"Who plays: {TEAM_FORMS}. Default: the first.")]
Set = Annotated[list[str] | None, assignments("--set", "Change a game or team setting.")]
Seeds = Annotated[int, count("--seeds", help="How many seeds: 5000, 10k, 1M.")]
UsualSeeds = Annotated[
    int | None,
    count("--seeds", help=f"How many seeds: 5000, 10k, 1M. Default: {SEEDS}, or 5 with a model."),
]
ListedSeeds = Annotated[
    str | None,
    typer.Option(
        "--seeds",
        metavar="N",
        help=f"How many, or which: 10k, 3,17,99 or @FILE. Default: {SEEDS}, or 5 with a model.",
    ),
]
FirstSeed = Annotated[int, count("--first-seed", help="The seed to start from.")]
Axes = Annotated[
    list[str] | None,
    typer.Option("--grid", metavar="NAME=A,B,C", help="Try each value. Repeat for a product."),
]
Folder = Annotated[
    str | None,
    typer.Option("--out", metavar="DIR", help="Save one Parquet row per episode, or resume."),
]
Engine = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Force xla or fused. Default: fused where it applies."),
]
TestedEngine = Annotated[str, typer.Option("--engine", metavar="NAME", help="xla or fused.")]
Chunk = Annotated[
    int | None, count("--chunk", help="Episodes to run at once. Results do not change.")
]
Ignore = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="FIELD", help="Do not compare this field of a file."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def parse_set(items: Iterable[str] | None, option: str = "--set") -> dict[str, str]:
    """Parse `name=value` pairs. The values stay text until their settings check them."""
    changes: dict[str, str] = {}
    for item in items or ():
        name, equals, value = (text.strip() for text in item.partition("="))
        if not name or not equals:
            raise InputError(f"cannot read {option} {quote(item)}: write name=value")
        if name in changes:
            raise InputError(f"{option} gives {quote(name)} twice: keep one")
        changes[name] = value
    return changes if option == "--grid" else {k: expand(v) for k, v in changes.items()}


def parse_grid(items: list[str] | None) -> dict[str, list[str]]:
    axes = parse_set(items, "--grid")
    return {
        name: [expand(value.strip()) for value in values.split(",")]
        for name, values in axes.items()
    }


def expand(value: str) -> str:
    """Returns `value`, or for `@FILE` the text in that file."""
    if not value.startswith("@"):
        return value
    text = FileText(read_text(path := Path(value[1:]).expanduser()))
    text.path = path
    if not text.strip():
        raise InputError(
            f"{describe(path)} is empty: put the value in it, or leave the setting out"
        )
    return text


def check_out(out: Path | None, overwrite: bool) -> None:
    """Refuse, before any work is done, what saving would refuse."""
    if out is None and overwrite:
        raise InputError("--overwrite is about the saved file: add --out FILE")
    if out is not None:
        refuse_url(out)
        require_writable(out.parent)
        if not overwrite or out.is_dir():
            refuse_existing(out)
