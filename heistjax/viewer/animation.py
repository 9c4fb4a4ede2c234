"""An episode as a GIF."""

import io
from collections.abc import Iterator

from PIL import Image

from heistjax.replay import terminal
from heistjax.replay.traces import Trace
from heistjax.viewer import glyphs
from heistjax.viewer.display_frames import DisplayFrames
from heistjax.viewer.poster import poster

MOST_FRAMES = 500  # a longer episode skips ticks evenly
_TICK, _END = 200, 2000  # milliseconds


def render(trace: Trace, every: int = 1) -> bytes:
    """Returns a GIF of the first frame, each `every`-th after it, and the last."""
    last, frames = len(trace.frames) - 1, list(DisplayFrames(trace))
    ticks = {*range(0, last, max(every, -(-last // MOST_FRAMES))), last}

    def posters() -> Iterator[Image.Image]:
        log: list[str] = []
        for tick, shown in enumerate(frames):
            log += [f"{tick - 1}  {message}" for message in shown.messages]
            if tick in ticks:
                yield poster(trace.game, shown, f"tick {tick}   {terminal.title(trace)}", log)

    # One palette for all frames, so that colours do not flicker and only changes are stored.
    sample = next(posters())
    drawn = set().union(*(frames[tick].glyphs for tick in ticks))
    if every_glyph := "".join(glyphs.looks(trace.game, drawn)):
        sample.paste(Image.fromarray(glyphs.paint(trace.game, [every_glyph])))
    palette = sample.quantize(255)
    first, *rest = (x.quantize(palette=palette, dither=Image.Dither.NONE) for x in posters())
    encoded = io.BytesIO()
    waits = [_TICK] * len(rest) + [_END]
    first.save(encoded, "GIF", save_all=True, append_images=rest, duration=waits, loop=0)
    return encoded.getvalue()
