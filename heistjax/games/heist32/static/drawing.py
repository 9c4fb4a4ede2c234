"""What the static variant adds to a recorded frame, as a person reads it."""

from heistjax.core import Plain, Scene
from heistjax.games.heist32 import drawing
from heistjax.games.heist32.rules import PLACES
from heistjax.games.heist32.static.rules import TIPS


def draw_view(role: str, obs: Plain) -> Scene:
    scene, told = drawing.draw_view(role, obs), zip(TIPS[obs["seat"]], obs["tips"], strict=True)
    tips = " ".join(f"{PLACES[place]}{x},{y}" for place, (x, y) in told)
    return scene._replace(gauges=scene.gauges | {"tips": tips})
