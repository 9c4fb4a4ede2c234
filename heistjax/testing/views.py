"""Checks on what a game shows: to its seats, to a central critic and to a person."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from heistjax.agents.encoding import unpacked
from heistjax.core import Event, Feature, Game, Piece, Scene
from heistjax.core.hooks import EVENT_KINDS
from heistjax.errors import quote
from heistjax.replay.frames import by_lane, ended
from heistjax.testing.recording import Recording, Transition, differences, lanes, where

_DRAWN = range(4)  # a lane of each kind of play


def ranges(play: Recording) -> Iterator[str]:
    for transition in play.transitions:
        for role in play.game.roles:
            for feature in role.features:
                for index, seat in enumerate(role.seats):
                    seen = transition.views[role.name].obs[feature.name][:, index]
                    yield from _outside(f"{feature.name} of {seat}", feature, seen, transition)


def _outside(name: str, feature: Feature, values: Any, transition: Transition) -> Iterator[str]:
    for index in where(~((feature.low <= values) & (values <= feature.high))):
        yield (
            f"the feature {name} is {values[index]}, {transition.at(index[0])}, outside its "
            f"range of {feature.low} to {feature.high}: clip it, or widen its Feature"
        )


def leaks(play: Recording, disguise: Callable[..., Any]) -> Iterator[str]:
    game, changed = play.game, False
    for transition in play.some(8):
        later = play.transitions[(transition.tick + 7) % len(play.transitions)]
        other = lanes(later.state, np.s_[::-1])
        for role in game.roles:
            for index, seat in enumerate(role.seats):
                disguised = disguise(game, seat, transition.state, other)
                changed |= any(differences(disguised, transition.state))
                views = play.observe(disguised)[role.name], transition.views[role.name]
                for lane, name in differences(*lanes(views, np.s_[:, index])):
                    yield (
                        f"{name} of {seat} changes with what disguise hides from it, "
                        f"{transition.at(lane)}: build its view only from what it may know"
                    )
    if not changed:
        yield "disguise changes nothing: return the state with hidden fields taken from other"


def state_features(play: Recording) -> Iterator[str]:
    declared = {feature.name: feature for feature in play.game.state_features}
    for transition in play.transitions if declared else ():
        fields = play.boards | transition.snapshot
        for name in sorted(declared.keys() ^ fields.keys()):
            yield f"{name} must be in state_features and in describe_board or snapshot, or in none"
        for name, feature in declared.items():
            values = unpacked(feature, fields[name])
            kinds, wanted = ("f", "float32") if feature.real else ("biu", "whole numbers")
            if values.shape[1:] != feature.shape or values.dtype.kind not in kinds:
                yield (
                    f"the state's feature {name} is {values.dtype}{list(values.shape[1:])}: make "
                    f"it {wanted} of shape {feature.shape}, as state_features declares"
                )
            yield from _outside(f"{name} of the state", feature, values, transition)


def drawing(play: Recording) -> Iterator[str]:
    game, boards = play.game, by_lane(play.boards, _DRAWN)
    episodes: list[list[Any]] = [[] for _ in _DRAWN]
    for transition in play.transitions:
        last = play.transitions[transition.tick - 1] if transition.tick else None
        shown: dict[str, Any] = {"state": transition.snapshot, "views": transition.views}
        shown |= {"actions": last and last.actions, "outcome": last and last.outcome}
        for lane, frame in enumerate(by_lane(shown, _DRAWN)):
            if last and last.state.done[lane]:
                continue
            episodes[lane].append(frame := {"tick": transition.tick} | frame)
            scene = game.draw(boards[lane], frame)
            yield from _scene(scene, game.legend, "draw", transition.at(lane))
            yield from _pieces(
                game, game.draw_pieces(boards[lane], frame), scene, transition.at(lane)
            )
            for role in game.roles:
                for seat in range(len(role.seats)):
                    obs = {name: x[seat] for name, x in frame["views"][role.name]["obs"].items()}
                    scene = game.draw_view(role.name, obs)
                    yield from _scene(scene, game.glyphs, "draw_view", transition.at(lane))
    for lane, frames in enumerate(episodes):
        for count in (len(frames), (len(frames) + 1) // 2, 1):  # a recording may stop early
            events = game.narrate(boards[lane], frames[:count])
            yield from _events(game, events, frames[:count], play.transitions[count - 1].at(lane))


def _pieces(game: Game, pieces: Any, scene: Scene, at: str) -> Iterator[str]:
    if not isinstance(pieces, list | tuple) or not all(isinstance(x, Piece) for x in pieces):
        yield f"draw_pieces gives {quote(pieces)}, {at}: make it a list of Piece"
    free = [seat for role in game.roles for seat in role.seats]
    for piece in pieces:
        fault = f"draw_pieces gives {piece}, {at}"
        if piece.glyph not in list("".join(game.legend)):
            yield f"{fault}, whose glyph has no meaning: add it to legend"
        if piece.y not in range(len(scene.board)) or piece.x not in range(len(scene.board[0])):
            yield f"{fault}, which is off the board of draw: leave it out"
        if piece.seat is not None:
            if piece.seat not in free:
                yield f"{fault}, whose seat is unknown or repeated: name each seat of roles once"
            free.remove(piece.seat)


def _events(game: Game, events: Any, frames: list[Any], at: str) -> Iterator[str]:
    if not isinstance(events, list | tuple) or not all(
        isinstance(x, Event) and isinstance(x.text, str) for x in events
    ):
        yield f"narrate gives {quote(events)}, {at}: make it a list of Event, each with a text"
    for event in events:
        fault = f"narrate gives {event}, {at}"
        if event.kind not in EVENT_KINDS:
            yield f"{fault}, whose kind is unknown: use one of {', '.join(EVENT_KINDS)}"
        if event.tick not in range(len(frames)):
            yield f"{fault}, whose tick has no frame: give that of the first frame that shows it"
        if event.seat not in (None, *(seat for role in game.roles for seat in role.seats)):
            yield f"{fault}, whose seat is unknown: name a seat of roles, or None"
    endings = [event.tick for event in events if event.kind == "ending"]
    if endings and (endings != [len(frames) - 1] or not ended(frames[-1])):
        yield f"narrate gives an ending at ticks {endings}, {at}: give one, where the episode ends"


def _scene(scene: Any, legend: Mapping[str, str], hook: str, at: str) -> Iterator[str]:
    if not isinstance(scene, Scene) or not all(
        isinstance(x, str) for x in (*scene.board, *scene.gauges.values(), *scene.messages)
    ):
        yield f"{hook} gives {quote(scene)}, {at}: make it a Scene of text alone"
    if len(set(map(len, scene.board))) > 1:
        yield f"{hook} gives rows of unequal length, {at}: fill the board out to a rectangle"
    for glyph in sorted(set("".join(scene.board)) - set("".join(legend))):
        yield f"{hook} shows the glyph {glyph!r}, {at}, which has no meaning: add it to legend"
