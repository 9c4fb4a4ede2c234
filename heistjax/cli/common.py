"""Options, parsing and set-up that the commands share."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heistjax import __version__
from heistjax.errors import InputError, quote
from heistjax.files import describe, read_text, refuse_existing, require_writable
from heistjax.settings import parse_count
from heistjax.tables import printable, signed

if TYPE_CHECKING:
    from heistjax.core import Game, Team


def count_option(*names: str, help: str) -> Any:
    """An option whose value goes through `parse_count`."""

    def parse(text: str) -> int:
        try:
            return parse_count(text)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(*names, parser=parse, metavar="N", help=help)


def set_option(name: str, help: str) -> Any:
    return typer.Option(name, metavar="NAME=VALUE", help=f"{help} Repeat for more.")


TEAM_FORMS = "a name, a training run's folder, module:attribute, or role=policy,role=policy"

GameArg = Annotated[str, typer.Argument(metavar="GAME", help="A game from `heistjax games`.")]
TeamOpt = Annotated[
    str | None,
    typer.Option("--team", metavar="TEAM", help=f"Who plays: {TEAM_FORMS}. Default: the first."),
]
SetOpt = Annotated[list[str] | None, set_option("--set", "Change a game or team setting.")]
SeedsOpt = Annotated[int, count_option("--seeds", help="How many seeds: 5000, 10k, 1e6, 1M.")]
FirstSeedOpt = Annotated[int, count_option("--first-seed", help="The seed to start from.")]
GridOpt = Annotated[
    list[str] | None,
    typer.Option("--grid", metavar="NAME=A,B,C", help="Try each value. Repeat for a product."),
]
FolderOpt = Annotated[
    str | None,
    typer.Option("--out", metavar="DIR", help="Save one Parquet row per episode, or resume."),
]
ChunkOpt = Annotated[
    int | None, count_option("--chunk", help="Episodes to run at once. Results do not change.")
]
OverwriteOpt = Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")]
JsonOpt = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def parse_set(items: Iterable[str] | None, option: str = "--set") -> dict[str, str]:
    """`name=value` pairs as a dictionary. The values stay text until their settings check them."""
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
    """`value`, or for `@FILE` the text in that file."""
    if not value.startswith("@"):
        return value
    text = read_text(path := Path(value[1:]).expanduser())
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
        require_writable(out.parent)
        if not overwrite or out.is_dir():
            refuse_existing(out)


def print_json(data: Any) -> None:
    print(json.dumps(data, allow_nan=False))


def about(game: "Game | None" = None, team: "Team | None" = None) -> dict[str, Any]:
    """The keys that every command's JSON has, as far as they apply."""
    from heistjax import devices

    keys: dict[str, Any] = {"heistjax": __version__, "device": devices.describe()}
    if game:
        keys |= {"game": game.id, "settings": game.settings | (team.settings if team else {})}
    return keys | ({"team": team.name, "privileged": team.privileged} if team else {})


def print_device(device: str | None = None) -> None:
    print("\n".join(signed(device or about()["device"])))


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """A bar on standard error, if that is a terminal. Yields `update(done, total, note)`."""
    if not sys.stderr.isatty():
        yield lambda done, total=None, note="": None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(label), total=total)
        yield lambda done, total=None, note="": bar.update(
            task, completed=done, total=total, description=printable(f"{label} {note}".strip())
        )


def start_jax(join: Callable[[], None] = lambda: None) -> None:
    """Cache compiled code between runs and use every core, unless the user chose otherwise.

    `join` is called just before JAX finds its devices.
    """
    import jax

    from heistjax import devices, programs

    chosen = jax.config.values
    if chosen["jax_compilation_cache_dir"] is None and (folder := _cache_folder()):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        programs.folder = folder
    flagged = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if chosen["jax_num_cpu_devices"] == -1 and not flagged:
        with suppress(RuntimeError):  # raised once JAX has started, when its devices are fixed
            jax.config.update("jax_num_cpu_devices", _usable_cores())
    join()
    if unused := devices.unused_accelerator():
        print(
            f"heistjax: this machine has {unused[0]}, but JAX fell back to the CPU: {unused[1]}. "
            "JAX_PLATFORMS=cpu hides this notice",
            file=sys.stderr,
        )


def _cache_folder() -> Path | None:
    try:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = home / "heistjax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.R_OK | os.W_OK | os.X_OK) else None


def _usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # a container may see many cores and be allowed a few
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
