"""A recorded episode as text, in colour where the console has it."""

import itertools
from collections.abc import Iterable, Iterator

import jax
import numpy as np
from rich.console import Console
from rich.text import Text

from heistjax._util.tables import isolated, printable, table
from heistjax.core import Game, Plain, Scene, View
from heistjax.hosted.language_model import LanguageModel
from heistjax.hosted.transcripts import Played, exchanges
from heistjax.replay import story
from heistjax.replay.traces import Trace, as_played

_TERRAIN = {"#": "bright_black", ".": "dim", "~": "blue"}
_PALETTE = ("yellow", "red", "green", "cyan", "magenta", "bright_yellow", "bright_cyan")


def lines(trace: Trace, every: int = 1) -> Iterator[Text]:
    """Yields as text the first frame, each `every`-th after it, the last, and all messages."""
    game = trace.game
    yield Text(title(trace), "bold")
    messages: list[str] = []
    rows: list[Plain] = []
    for frame in trace.frames:
        scene = trace.scene(frame["tick"])
        messages += [f"  {frame['tick'] - 1:>3}  {story.quoted(x)}" for x in scene.messages]
        for seat, remark in trace.remarks(frame["tick"]).items():
            asides = [f"notes: {isolated(remark['note'])}"] if remark["note"] else []
            asides += ["gave no reply that could be read"] if remark["fallback"] else []
            messages += [f"  {frame['tick'] - 1:>3}  ({isolated(seat)} {x})" for x in asides]
        explained = trace.noted(frame["tick"], "explain", dict)
        rows += [{"tick": frame["tick"] - 1} | row for row in explained]
        if frame["tick"] % every == 0 or frame is trace.frames[-1]:
            yield Text()
            yield Text(f"tick {frame['tick']}", "bold")
            yield from whole(trace, frame["tick"])
            yield from () if scene.board else _seats(trace.game, frame)
            yield from (Text(message, "italic") for message in messages)
            yield from _explanations(rows)
            messages, rows = [], []
    yield Text()
    if len(trace.frames) > 1:
        yield Text(printable(story.events(trace)[-1].text))
    yield Text(ending(trace), "bold")
    yield key(game, game.legend)


def side_by_side(theirs: Trace, ours: Trace, every: int) -> Iterator[Text]:
    """Yields a file's frames beside ours, from the tick before they first differ."""
    first = min(theirs._differences)
    yield Text(
        f"{printable(ours.game.id)}, seed {ours.seed}: they first differ at tick {first}", "bold"
    )
    for tick in sorted({max(first - 1, 0), *range(first, len(theirs.frames), every)}):
        left, right = (
            [Text(f"  {x.team}", "dim"), *whole(x, tick)] if tick < len(x.frames) else []
            for x in (theirs, ours)
        )
        width = max(map(len, left)) + 2
        yield from (Text(), Text(f"tick {tick}", "bold"))
        for a, b in itertools.zip_longest(left, right, fillvalue=Text()):
            yield a + " " * (width - len(a)) + b
        yield from (Text(f"  {line}", "red") for line in theirs._differences.get(tick, ()))
    yield from (Text(), key(ours.game, ours.game.legend))


def prompts(trace: Trace, seat: str, reader: LanguageModel, every: int = 1) -> Iterator[Text]:
    """Yields what a model in `seat` is sent: the system text, then each `every`-th user text."""

    def played(before: Plain, frame: Plain) -> Played:
        arrays = jax.tree.map(np.array, before["views"], is_leaf=lambda x: isinstance(x, list))
        views = {role: View(**view) for role, view in arrays.items()}
        return Played(views, as_played(trace.game, frame["actions"]), trace.remarks(frame["tick"]))

    ticks = itertools.starmap(played, itertools.pairwise(trace.frames))
    for tick, _, (system, user), *_ in exchanges(trace.game, trace.seed, ticks, {seat: reader}):
        texts = {"system": system} if tick == 0 else {}
        for heading, text in (
            texts | ({} if tick % every else {f"user, tick {tick}": user})
        ).items():
            yield Text(f"=== {heading} ===", "bold")
            yield from (Text(printable(line)) for line in [*text.split("\n"), ""])


def show(shown: Iterable[Text]) -> None:
    """Print the lines with `print`, since Rich would turn a closed pipe into its own exit."""
    console = Console(soft_wrap=True, highlight=False)
    with console.capture() as captured:
        for line in shown:
            console.print(line)
    print(captured.get(), end="", flush=True)


def title(trace: Trace) -> str:
    return f"{printable(trace.game.id)}, seed {trace.seed}, team {players(trace)}"


def players(trace: Trace) -> str:
    return ", ".join(map(isolated, trace.team.split(", ")))


def key(game: Game, legend: dict[str, str]) -> Text:
    colours = _colours(game)
    return Text("  ").join(_glyphs(glyphs, colours) + f" {text}" for glyphs, text in legend.items())


def _colours(game: Game) -> dict[str, str]:
    pieces = [glyph for glyph in "".join(game.glyphs) if glyph not in _TERRAIN]
    return dict(zip(pieces, itertools.cycle(f"bold {c}" for c in _PALETTE))) | _TERRAIN


def _glyphs(row: str, colours: dict[str, str]) -> Text:
    return Text.assemble(*((glyph, colours.get(glyph, "")) for glyph in printable(row)))


def whole(trace: Trace, tick: int) -> Iterator[Text]:
    """Returns the lines of the whole board. A tile shows one glyph; a gauge says who shares it."""
    scene = trace.scene(tick)
    shared = story.together(trace.game, story.pieces(trace, tick, scene))
    gauges = scene.gauges | ({"together": "; ".join(shared)} if shared else {})
    return beside(trace.game, scene._replace(gauges=gauges))


def beside(game: Game, scene: Scene) -> Iterator[Text]:
    """Yields the board's rows with the gauges beside them, less the tick, which a heading has."""
    gauges = {name: value for name, value in scene.gauges.items() if name != "tick"}
    blank, width = " " * max(map(len, scene.board), default=0), max(map(len, gauges), default=0)
    colours = _colours(game)
    for row, gauge in itertools.zip_longest(scene.board, gauges.items()):
        line = Text("  ") + _glyphs(row or blank, colours)
        if gauge:
            line.append(f"   {printable(gauge[0]):<{width}}  ", "dim").append(printable(gauge[1]))
        yield line


def _seats(game: Game, frame: Plain) -> Iterator[Text]:
    """Yields what each seat chose and now sees, for a game that draws no board."""
    for role in game.roles:
        actions = frame["actions"] and as_played(game, frame["actions"])[role.name]
        for index, seat in enumerate(role.seats):
            obs = {name: x[index] for name, x in frame["views"][role.name]["obs"].items()}
            chose = [f"{x.name} {x.choices[actions[x.name][index]]}" for x in role.heads if actions]
            yield Text(printable(f"  {seat}{' chose ' * bool(chose)}{', '.join(chose)}"), "dim")
            yield from beside(game, game.draw_view(role.name, obs))


def _explanations(rows: list[Plain]) -> Iterator[Text]:
    """Yields a table of what the seats did, then a line for each that was lost."""
    if not rows:
        return
    cells = {
        name: ["-" if row.get(name) is None else str(row[name]) for row in rows] for name in rows[0]
    }
    columns = [[name.removeprefix("message_"), *cells[name]] for name in cells if name != "cause"]
    heading, *body = table(columns, left=len(columns))
    yield Text(heading.rstrip(), "dim")
    yield from (Text(line.rstrip()) for line in body)
    for row in rows:
        if row.get("cause"):
            yield Text(printable(f"{row.get('seat')} is lost: {row['cause']}"), "bold red")


def ending(trace: Trace) -> str:
    last, names = trace.frames[-1], trace.game.metric_names
    if last["outcome"] is None:
        return "not begun"
    how = next((flag for flag in ("terminated", "truncated") if last["outcome"][flag]), "stopped")
    metrics = last["outcome"]["metrics"]
    return f"{how}: " + ", ".join(f"{name} {_number(metrics[name])}" for name in names)


def _number(value: float) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
