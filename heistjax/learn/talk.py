"""PPO with three aids to inventing a code. None of them is left when the team plays."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from heistjax._util.settings import setting
from heistjax.agents.encoding import ENCODED, encode
from heistjax.core import Channel, Feature, Game, Role
from heistjax.errors import InputError, unknown
from heistjax.learn import PPO, ActorInput, ActorOutput, Batch, Rollout, StageConfig, masked_mean
from heistjax.learn.ppo import Losses, entropy

Encoded = dict[str, dict[str, Array]]  # by role and feature: [time, lanes, seats, floats]


class _BatchWithHidden(NamedTuple):
    """A batch with the networks' first states, so that a loss can run them again."""

    plain: Batch
    hidden: Any  # [1, lanes, ...]

    @property
    def inputs(self) -> ActorInput:
        return self.plain.inputs

    @property
    def live(self) -> Array:
        return self.plain.live


class TalkingPPO(PPO):
    """Positive signalling and listening (Eccles et al., 2019), and DIAL (Foerster et al., 2016)."""

    signalling: float = setting(0.0, "for messages that depend on the view", low=0, high=100)
    listening: float = setting(0.0, "for actions that depend on the messages", low=0, high=100)
    dial: float = setting(0.0, "scales the gradient from listener to sender", low=0, high=100)
    message_entropy: float = setting(1.0, "messages' share of the entropy bonus", low=0, high=100)

    @classmethod
    def _check_game(cls, game: Game) -> None:
        check_channels(game)

    def batch(self, params: Any, key: Array, rollout: Rollout, config: StageConfig) -> Any:
        hidden = jax.tree.map(lambda x: x[None], rollout.initial_hidden)
        return _BatchWithHidden(super().batch(params, key, rollout, config), hidden)

    def loss(
        self, params: Any, output: ActorOutput, given: Any, config: StageConfig
    ) -> tuple[Array, Losses]:
        batch, game = given.plain, config.game

        def hearing(encoded: Encoded) -> ActorOutput:
            hidden = jax.tree.map(lambda x: x[0], given.hidden)
            return self.networks.apply(params["actors"], hidden, _with(batch.inputs, encoded))[1]

        heard = hearing(self._relaxed(game, output, batch)) if _is_on(self.dial) else output
        total, losses = super().loss(params, heard, batch, config)
        total += (
            config.entropy_weight
            * (1 - self.message_entropy)
            * self._message_entropy(game, heard, batch)
        )
        if _is_on(self.signalling):
            loss, losses["signalling"] = self._signalling(game, heard, batch)
            total += self.signalling * loss
        if _is_on(self.listening):
            deaf = hearing(self._blanks(game, batch))
            loss, losses["listening"] = self._listening(game, heard, deaf, batch)
            total += self.listening * loss
        return total, losses

    def _message_entropy(self, game: Game, output: ActorOutput, batch: Batch) -> Array:
        """Returns the messages' part of the entropy that PPO pays for."""
        spoken = _spoken(game)
        entropies = {
            role.name: {
                head: entropy(logits) * jnp.array([(seat, head) in spoken for seat in role.seats])
                for head, logits in output.logits[role.name].items()
            }
            for role in self.networks.roles
        }
        acting = batch.live[..., None] & self.networks.active(batch.inputs)
        return masked_mean(self.networks.sum_heads(entropies), acting)

    def _relaxed(self, game: Game, output: ActorOutput, batch: Batch) -> Encoded:
        """Returns what was heard, with a straight-through gradient to the sender's policy."""
        encoded: Encoded = {}
        for channel in game.channels:
            ends = self._seat(channel.sender), self._seat(channel.listener)
            if ends[0] is None or ends[1] is None:
                continue
            (sender, sender_seat), (listener, listener_seat) = ends[0], ends[1]
            feature = _feature(listener, channel.feature)
            obs = batch.inputs.views[listener.name].obs
            chances = jax.nn.softmax(output.logits[sender.name][channel.head][:, :, sender_seat])
            own = {head: x[:, :, sender_seat] for head, x in batch.actions[sender.name].items()}
            sent, straight_through = _last_sent(channel, own, chances, batch.inputs.episode_start)
            arrived = obs[feature.name].reshape(*sent.shape, len(listener.seats), -1)
            arrived = arrived[:, :, listener_seat, channel.place] - feature.low == sent

            by_feature = encoded.setdefault(listener.name, {})
            floats = by_feature.get(feature.name, encode([feature], obs))
            start = channel.place * (feature.high - feature.low + 1)
            by_feature[feature.name] = floats.at[
                :, :, listener_seat, start : start + straight_through.shape[-1]
            ].add(self.dial * arrived[..., None] * straight_through)
        return encoded

    def _signalling(self, game: Game, output: ActorOutput, batch: Batch) -> tuple[Array, Array]:
        """Returns the signalling loss, and the nats that messages have of senders' views.

        Both are summed over the heads.
        """
        loss = nats = jnp.float32(0)
        for seat, head in _spoken(game):
            if not (found := self._seat(seat)):
                continue
            role, place = found
            logits, view = (
                output.logits[role.name][head][:, :, place],
                batch.inputs.views[role.name],
            )
            choices = view.legal[head][:, :, place].sum(-1)
            free = batch.live & view.active[:, :, place] & (choices > 1)
            usual = (jax.nn.softmax(logits) * free[..., None]).sum((0, 1)) / free.sum().clip(min=1)
            marginal, conditional = entropy(jnp.log(usual + 1e-8)) * free.any(), entropy(logits)
            # A conditional entropy of 0 would end exploration, so it is held at half of its most.
            loss += masked_mean((conditional - jnp.log(choices) / 2) ** 2, free) - marginal / 3
            nats += marginal - masked_mean(conditional, free)
        return loss, nats

    def _listening(
        self, game: Game, output: ActorOutput, deaf: ActorOutput, batch: Batch
    ) -> tuple[Array, Array]:
        """Returns the loss, and the L1 distance between policies with and without messages."""
        loss = distances = jnp.float32(0)
        spoken, fixed = _spoken(game), jax.lax.stop_gradient
        for role in self.networks.roles:
            view = batch.inputs.views[role.name]
            for head in role.heads:
                if role.name not in game.silence or (role.seats[0], head.name) in spoken:
                    continue
                free = batch.live[..., None] & view.active & (view.legal[head.name].sum(-1) > 1)
                chances = jax.nn.softmax(output.logits[role.name][head.name])
                without = jax.nn.log_softmax(deaf.logits[role.name][head.name])
                distance = masked_mean(abs(chances - fixed(jnp.exp(without))).sum(-1), free)
                # The deaf network learns to predict the hearing one, or the distance would be free.
                loss += masked_mean(-(fixed(chances) * without).sum(-1), free) - distance
                distances += distance
        return loss, distances

    def _blanks(self, game: Game, batch: Batch) -> Encoded:
        """Returns zeros for every message. Silence would not do, since it tells something."""
        return {
            role.name: {
                name: 0 * encode([_feature(role, name)], batch.inputs.views[role.name].obs)
                for name in game.silence[role.name]
            }
            for role in self.networks.roles
            if role.name in game.silence
        }

    def _seat(self, seat: str) -> tuple[Role, int] | None:
        """Returns the seat's role and its index there, or None if it does not learn."""
        return next(
            ((x, x.seats.index(seat)) for x in self.networks.roles if seat in x.seats), None
        )


def check_channels(game: Game) -> None:
    if not game.channels:
        raise InputError(
            f'{game.id} has no channels to talk on, or its senses hide them: set learner = "ppo"'
        )
    roles = {seat: role for role in game.roles for seat in role.seats}
    for channel in game.channels:
        if not isinstance(channel, Channel):
            raise InputError(f"the channels of {game.id} must each be a heistjax.core.Channel")
        for seat in (channel.sender, channel.listener):
            if seat not in roles:
                raise unknown("seat for a channel", seat, roles)
        heads = {head.name: head for head in roles[channel.sender].heads}
        for name in (channel.head, channel.gate or channel.head):
            if name not in heads:
                raise unknown(f"head of {channel.sender} for a channel", name, heads)
        listener = roles[channel.listener]
        if channel.feature not in (silent := game.silence.get(listener.name, {})):
            raise unknown(f"feature of {listener.name}'s silence", channel.feature, silent)
        feature, choices = _feature(listener, channel.feature), len(heads[channel.head].choices)
        if not feature.categorical or feature.high - feature.low + 1 < choices:
            raise InputError(
                f"{feature.name} cannot carry {channel.head}: "
                f"make it categorical, with at least {choices} values"
            )
        if not 0 <= channel.place < math.prod(feature.shape):
            raise InputError(f"{feature.name} has no place {channel.place}: count from 0")


def _is_on(weight: Any) -> bool:
    return isinstance(weight, jax.Array) or weight > 0


def _spoken(game: Game) -> list[tuple[str, str]]:
    """Returns each seat and head that makes part of a message."""
    return sorted({(x.sender, head) for x in game.channels for head in (x.head, x.gate) if head})


def _feature(role: Role, name: str) -> Feature:
    return next(feature for feature in role.features if feature.name == name)


def _last_sent(
    channel: Channel, actions: dict[str, Array], chances: Array, starts: Array
) -> tuple[Array, Array]:
    """Returns, for each tick, the choice last sent or -1, and a straight-through term.

    That term is zero, and has the gradient of the chances that the choice was sent with.
    """
    chosen = actions[channel.head]
    sends = actions[channel.gate] > 0 if channel.gate else jnp.ones_like(starts)

    def tick(before: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[Any, Any]:
        start, send, choice, straight_through = now
        before = jnp.where(start, -1, before[0]), before[1]
        after = (
            jnp.where(send, choice, before[0]),
            jnp.where(send[:, None], straight_through, before[1]),
        )
        return after, before

    nothing = jnp.full_like(chosen[0], -1), jnp.zeros_like(chances[0])
    ticks = starts, sends, chosen, chances - jax.lax.stop_gradient(chances)
    return jax.lax.scan(tick, nothing, ticks)[1]


def _with(inputs: ActorInput, encoded: Encoded) -> ActorInput:
    views = dict(inputs.views)
    for role, floats in encoded.items():
        obs = views[role].obs | {ENCODED + name: x for name, x in floats.items()}
        views[role] = views[role]._replace(obs=obs)
    return inputs._replace(views=views)
