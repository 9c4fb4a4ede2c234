"""An episode that has been played, as the texts that a model in each seat would have had."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from heistjax._util.settings import changed
from heistjax._xla.trees import tree_index
from heistjax.core import Decision, Game, Plain, Team, View
from heistjax.core.specs import seats_of
from heistjax.hosted.conversation import Conversation, Prompt, latest_from_others
from heistjax.hosted.language_model import LanguageModel

TEXT_SETTINGS = ("strategy", "wording")


class Played(NamedTuple):
    """One tick."""

    views: Mapping[str, View]  # by role: arrays [seats, ...]
    actions: Mapping[str, Mapping[str, Any]]  # by role and head: [seats]
    remarks: Mapping[str, Plain]  # by a model's seat


class Exchange(NamedTuple):
    tick: int
    seat: str
    prompt: Prompt
    reply: str  # in the form that the prompt asks for
    fallback: bool  # whether it was played for a model that gave none


def readers(game: Game, team: Team | None, changes: Mapping[str, Any]) -> dict[str, LanguageModel]:
    """Returns each seat's model, or else one with the strategy and wording in `changes`."""
    own = {name: changes[name] for name in TEXT_SETTINGS if name in changes}
    usual = changed(LanguageModel(""), own)._for_game(game)
    seated = {seat: team and team.policy(role, seat) for role in game.roles for seat in role.seats}
    return {seat: x if isinstance(x, LanguageModel) else usual for seat, x in seated.items()}


def exchanges(
    game: Game, seed: int, ticks: Iterable[Played], models: Mapping[str, LanguageModel]
) -> Iterator[Exchange]:
    """Yields an exchange for each tick and each seat of `models` that is still active."""
    talks = {
        (role.name, index, seat): Conversation(game, role, seat, seed, x._words, x.strategy)
        for role, index, seat in seats_of(game.roles)
        if (x := models.get(seat))
    }
    said: list[dict[str, str]] = []
    for tick, (views, actions, remarks) in enumerate(ticks):
        for (role, index, seat), talk in talks.items():
            view, remark = tree_index(views[role], index), remarks.get(seat, {})
            talk.see(view, latest_from_others(said, seat))
            prompt, note = view.active and talk.prompt(), remark.get("note", "")
            action = {head: choices[index] for head, choices in actions[role].items()}
            talk.settle(Decision(action, remark.get("said", "")), note)
            if prompt:
                yield Exchange(tick, seat, prompt, talk.reply(note), remark.get("fallback", False))
        said.append({seat: remark["said"] for seat, remark in remarks.items()})
