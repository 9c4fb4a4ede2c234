"""Playing in a pygame window. The terminal still gets each step."""

import os
import sys
import textwrap
from importlib.util import find_spec
from typing import Any

from PIL import Image

from heistjax._util.tables import printable
from heistjax.errors import InputError, missing_extra, quote
from heistjax.replay import story, terminal
from heistjax.viewer.display_frames import DisplayFrames, verdict
from heistjax.viewer.play.controls import HELP, Controls
from heistjax.viewer.poster import LETTERS, poster

_NAMES = {"return": "enter"} | {
    name: name for name in ("up", "down", "left", "right", "enter", "escape", "backspace")
}


def has_display() -> bool:
    named = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))
    return named or (sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ)


def open_display() -> Any:
    """Returns the pygame module, with its display ready for a window."""
    if not find_spec("pygame"):
        raise missing_extra("a window", "play")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(f"cannot open a window: {quote(str(error))}") from error
    if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
        raise InputError("cannot open a window: the display does not answer")
    return pygame


def run(controls: Controls, pygame: Any) -> None:
    """Play until the player quits or closes the window."""
    try:
        screen = pygame.display.set_mode(picture(controls).size)
        pygame.display.set_caption(f"heistjax: {terminal.title(controls.table.trace)}")
        controls.begin()
        while not controls.quit:
            drawn = picture(controls)
            screen.blit(pygame.image.frombytes(drawn.tobytes(), drawn.size, "RGB"), (0, 0))
            pygame.display.flip()
            _handle_event(controls, pygame)
    finally:
        pygame.quit()


def _handle_event(controls: Controls, pygame: Any) -> None:
    """Wait for a reason to draw again, or to quit."""
    while True:
        event = pygame.event.wait(200)  # Python sees Ctrl-C only between waits
        if event.type == pygame.KEYDOWN and (name := _NAMES.get(pygame.key.name(event.key))):
            controls.press(name)
        elif event.type == pygame.TEXTINPUT:
            for key in event.text:
                controls.press(key)
        elif event.type == pygame.QUIT:
            controls.quit = True
        elif event.type != pygame.WINDOWEXPOSED:
            continue
        return


def picture(controls: Controls) -> Image.Image:
    table, trace = controls.table, controls.table.trace
    shown = DisplayFrames(trace).at(-1)
    seat = shown.seats[controls.seat]
    recent = range(max(1, table.tick - 20), table.tick + 1)
    log = [f"{tick - 1}  {story.quoted(x)}" for tick in recent for x in trace.scene(tick).messages]
    facts = "; ".join(f"{name}: {text}" for name, text in seat.facts)
    status = f"Ended: {verdict(trace)}. Q quits" if table.ended else controls.notice
    if controls.typing is not None:
        status = f"> {printable(controls.typing)}_   ({table.game.speech[controls.role.name].hint})"
    footer = [*_two_lines(f"reward {seat.reward:+.2f}; {facts}"), *_two_lines(status), *HELP]
    title = f"tick {table.tick}   {terminal.title(trace)}"
    return poster(table.game, shown, title, log, footer, controls.seat, not controls.show_board)


def _two_lines(text: str) -> list[str]:
    return [*textwrap.wrap(text, LETTERS), "", ""][:2]
