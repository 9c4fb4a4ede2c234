"""`watch`: one seed's episode, under each point of a grid, ready to show or to save."""

import dataclasses
import html
import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from heistjax import registry
from heistjax._util import grids
from heistjax._util.files import describe, write_file
from heistjax._util.grids import Grid
from heistjax._util.settings import Value, canonical
from heistjax.core import Game
from heistjax.errors import InputError, error_context, seed_range, whole_number
from heistjax.hosted.host import Host
from heistjax.replay import Trace, formats, loading
from heistjax.replay.recording import record_setup
from heistjax.sweeps.spec import MOST_ROWS, Player, SweepSpec, make_spec
from heistjax.teams import Changes, TeamSpec, configure_both
from heistjax.viewer import animation, page

MOST_EPISODES = 100
PICTURES = (".html", ".htm", ".gif")


@dataclasses.dataclass(frozen=True, repr=False)
class Episodes:
    """A notebook shows this as the viewer's page."""

    traces: list[Trace]  # one for each point of the grid, with its last setting changing fastest
    grid: dict[str, list[Value]] = dataclasses.field(default_factory=dict)
    against: list[Trace] = dataclasses.field(default_factory=list)  # the other side's, likewise
    engine: str | None = None  #: that played them, as for a sweep. A recording has None.

    def save(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        every: int = 1,
        overwrite: bool = False,
    ) -> None:
        """Write a page for `.html`, an animation for `.gif`, or else a trace.

        Args:
            path, format, overwrite: As for `heistjax.replay.save`.
            every: An animation shows each `every`-th tick.
        Raises:
            InputError: If the name fits no format, or the file exists or cannot be written.
        """
        path = Path(path)
        check_name(self.traces[0].game, path, format, bool(self.grid), bool(self.against))
        if format or path.suffix.lower() not in PICTURES:
            formats.save(self.traces[0], path, format, overwrite=overwrite)
            return
        if path.suffix.lower() == ".gif":
            data = animation.render(self.traces[0], whole_number("every", every, 1, 10**9))
        else:
            data = page.render(self.traces, self.grid, self.against).encode()
        write_file(path, data, overwrite=overwrite)

    def __repr__(self) -> str:
        count = len(self.traces) + len(self.against)
        return f"<{count} episode(s) of {self.traces[0].game.id}: save() writes a page>"

    def _repr_html_(self) -> str:
        source = html.escape(page.render(self.traces, self.grid, self.against))
        return (
            '<div><iframe title="heistjax viewer" sandbox="allow-scripts" '
            f'style="width:100%;height:860px;border:0" srcdoc="{source}"></iframe></div>'
        )


def watch(
    game: str | os.PathLike[str] | Game | Trace,
    team: TeamSpec = None,
    seed: int | None = None,
    *,
    settings: Changes = None,
    grid: Grid = None,
    explain: bool = False,
    against: TeamSpec = None,
    settings_against: Changes = None,
    engine: str | None = None,
    ignore: str | Iterable[str] = (),
) -> Episodes:
    """Record one episode to look at, or one for each point of a grid.

    Args:
        game: A game, a `Trace`, or a file of traces or replays.
        seed: The episode, by default 1 or the file's first.
        team, settings, grid, engine: As for `sweep`.
        explain: Whether to note each seat's reasons in the frames.
        against: A team to play the same seed beside it. Each of `settings` and `grid` goes to
            whichever side declares it.
        settings_against: For that side alone, in place of any in `settings` or `grid`. Without
            `against`, the same team plays both sides.
        ignore: Fields of a file not to compare, as for `verify_file`.
    Returns:
        Its `traces`, with `save(path)` for a page, an animation or a trace. A notebook shows it.
        A trace that breaks the rules gives its own frames, with ours `against` them.
    Raises:
        InputError: For bad input, or a recording in another format that breaks the rules.
    """
    if isinstance(game, Trace) or is_file(game):
        if (
            team is not None
            or settings
            or grid
            or against is not None
            or settings_against
            or engine
        ):
            raise InputError("a recording has its own team and settings: give only a seed with it")
        trace, *ours = (
            [game] if isinstance(game, Trace) else loading.sides(Path(str(game)), seed, ignore)
        )
        if explain and not any(trace.noted(t, "explain", dict) for t in range(len(trace.frames))):
            raise InputError("explaining needs the team's intents: give a game, not a recording")
        return Episodes([trace], against=ours)
    if ignore:
        raise InputError("only a file has fields to ignore: give one, or leave that out")
    seeds = seed_range(1 if seed is None else seed, 1)
    named = game if isinstance(game, Game) else str(game)
    specs, axes = plan(named, team, seeds, settings, grid, against, settings_against)
    host = Host()
    host.allow([x for spec in specs for x in spec.plans()])
    sides, engines = [], set[str]()
    for spec in specs:
        # A side plays once for all the values of an axis that is not its own.
        recorded = (record_setup(*x[Player()], seeds[0], explain, host, engine) for x in spec.rows)
        traces, used = zip(*recorded, strict=True)
        engines.update(*used)
        played = dict(zip(_points(spec.grid, spec.grid), traces, strict=True))
        sides.append([played[point] for point in _points(axes, spec.grid)])
    return Episodes(sides[0], axes, [*sides, []][1], " and ".join(sorted(engines)))


def plan(
    game: str | Game,
    team: TeamSpec,
    seeds: range,
    settings: Changes,
    grid: Grid,
    against: TeamSpec,
    settings_against: Changes,
) -> tuple[list[SweepSpec], dict[str, list[Value]]]:
    """Returns the spec that each side will play, and the whole grid, all checked."""
    if against is None and not settings_against:
        specs = [make_spec(game, {"": (team, None)}, seeds, settings, grid)]
        axes = specs[0].grid
    else:
        teams = team, team if against is None else against
        ours, theirs = (configure_both(game, x).declared for x in teams)
        shared, varied = (canonical(grids.by_name(x), ours | theirs) for x in (settings, grid))
        varied = grids.axes(varied, (), MOST_ROWS)
        with error_context("side B"):
            own = canonical(grids.by_name(settings_against), theirs)
        if idle := varied.keys() & own.keys() - ours.keys():
            raise InputError(f"only side B has {min(idle)}, both set and in the grid: keep one")
        specs = []
        for side, players, names, fixed in zip(
            "AB", teams, (ours, theirs.keys() - own.keys()), ({}, own), strict=True
        ):
            changes, points = ({k: x[k] for k in x if k in names} for x in (shared, varied))
            with error_context(f"side {side}"):
                specs.append(make_spec(game, {"": (players, fixed)}, seeds, changes, points))
        axes = {name: (specs[1].grid | specs[0].grid)[name] for name in varied}
    if len(specs) * math.prod(map(len, axes.values())) > MOST_EPISODES:
        raise InputError(f"a page holds at most {MOST_EPISODES} episodes: use a smaller grid")
    return specs, axes


def _points(axes: dict[str, list[Value]], kept: Mapping[str, object]) -> list[tuple[int, ...]]:
    """Returns each point of a grid, as its indices along the `kept` axes."""
    points = itertools.product(*(range(len(values)) for values in axes.values()))
    return [tuple(itertools.compress(point, (name in kept for name in axes))) for point in points]


def is_file(game: object) -> bool:
    """Returns whether `game` names a file, and not a game.

    A game's name wins over a file of that name, and an id has neither a dot nor a slash.
    """
    if not isinstance(game, str):
        return isinstance(game, os.PathLike)
    code = re.fullmatch(r"[\w.]+:[\w.]+", game) and not os.path.lexists(game)
    named = code or registry.is_name(game)
    return not named and (bool({".", "@", os.sep} & set(game)) or os.path.lexists(game))


def check_name(
    game: Game, path: Path, format: str | None, gridded: bool, paired: bool = False
) -> None:
    """Refuse a file name under which episodes of `game` cannot be saved."""
    suffix = "" if format else path.suffix.lower()
    if (gridded or paired) and suffix not in PICTURES[:2]:
        held = "a grid" if gridded else "two sides"
        raise InputError(f"only a page holds {held}, and {describe(path)} is none: end it in .html")
    if suffix not in PICTURES:
        formats.format_for(game, path, format, ".html or .gif to look at, or ")
