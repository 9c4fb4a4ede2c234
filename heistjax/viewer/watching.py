"""`watch`: one seed's episode, under each point of a grid, ready to show or to save."""

import dataclasses
import html
import os
import re
from pathlib import Path

from heistjax import registry
from heistjax._util.files import describe, write_file
from heistjax._util.settings import Value
from heistjax.core import Game
from heistjax.errors import InputError, seed_range, whole_number
from heistjax.replay import Trace, formats, load
from heistjax.replay.recording import record_setup
from heistjax.runtime.host_seats import Hosting
from heistjax.runtime.teams import Changes, TeamSpec
from heistjax.sweeps.spec import Grid, make_spec
from heistjax.viewer import animation, page

MOST_EPISODES = 100
PICTURES = (".html", ".htm", ".gif")


@dataclasses.dataclass(frozen=True, repr=False)
class Episodes:
    """A notebook shows this as the viewer's page."""

    traces: list[Trace]  # one for each point of the grid, with its last setting changing fastest
    grid: dict[str, list[Value]] = dataclasses.field(default_factory=dict)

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
        check_name(self.traces[0].game, path, format, bool(self.grid))
        if format or path.suffix.lower() not in PICTURES:
            formats.save(self.traces[0], path, format, overwrite=overwrite)
            return
        if path.suffix.lower() == ".gif":
            data = animation.render(self.traces[0], whole_number("every", every, 1, 10**9))
        else:
            data = page.render(self.traces, self.grid).encode()
        write_file(path, data, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<{len(self.traces)} episode(s) of {self.traces[0].game.id}: save() writes a page>"

    def _repr_html_(self) -> str:
        source = html.escape(page.render(self.traces, self.grid))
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
) -> Episodes:
    """Record one episode to look at, or one for each point of a grid.

    Args:
        game: A game, a `Trace`, or a file of traces or replays.
        seed: The episode, by default 1 or the file's first.
        team, settings, grid: As for `sweep`.
        explain: Whether to note each seat's reasons in the frames.
    Returns:
        Its `traces`, with `save(path)` for a page, an animation or a trace. A notebook shows it.
    Raises:
        InputError: For bad input, or a recording that breaks the rules.
    """
    if isinstance(game, Trace) or is_file(game):
        if explain:
            raise InputError("explaining needs the team's intents: give a game, not a recording")
        if team is not None or settings or grid:
            raise InputError("a recording has its own team and settings: give only a seed with it")
        return Episodes([game if isinstance(game, Trace) else load(Path(str(game)), seed)])
    seeds = seed_range(1 if seed is None else seed, 1)
    named = game if isinstance(game, Game) else str(game)
    spec = make_spec(named, {"": (team, None)}, seeds, settings, grid)
    if len(spec.rows) > MOST_EPISODES:
        raise InputError(f"a page holds at most {MOST_EPISODES} episodes: use a smaller grid")
    hosting = Hosting()
    hosting.allow(spec.plans())
    traces = [record_setup(*row[""], seeds[0], explain, hosting) for row in spec.rows]
    return Episodes(traces, spec.grid)


def is_file(game: object) -> bool:
    """A game's name wins over a file of that name, and an id has neither a dot nor a slash."""
    if not isinstance(game, str):
        return isinstance(game, os.PathLike)
    code = re.fullmatch(r"[\w.]+:[\w.]+", game) and not os.path.lexists(game)
    named = code or registry.is_name(game)
    return not named and (bool({".", "@", os.sep} & set(game)) or os.path.lexists(game))


def check_name(game: Game, path: Path, format: str | None, gridded: bool) -> None:
    """Refuse a file name under which episodes of `game` cannot be saved."""
    suffix = "" if format else path.suffix.lower()
    if gridded and suffix not in PICTURES[:2]:
        raise InputError(f"only a page holds a grid, and {describe(path)} is none: end it in .html")
    if suffix not in PICTURES:
        formats.format_for(game, path, format, ".html or .gif to look at, or ")
