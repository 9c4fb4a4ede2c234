import itertools

import pytest

from heistjax.reference.lighthouse.text import aliases, clean, compose, read_order

NONE, N, E, S, W, WAIT = range(6)
RUNNERS = ["Gizmo", "Bolt", "Rivet"]


def test_aliases_are_the_originals():
    assert aliases(7) == ["Argand", "Tinker", "Gizmo", "Sprocket"]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("  a\r\n\n\rb  c\t\n", "a b  c"),
        (" \n\t", ""),
        ("é" * 160, "é" * 160),
        (" " + "a" * 160 + "\n", "a" * 160),
        ("a" * 161, "a" * 159 + "…"),
    ],
    ids=["line breaks", "blank", "at the cap", "padded", "over the cap"],
)
def test_clean(text, cleaned):
    assert clean(text) == cleaned


@pytest.mark.parametrize(
    ("order", "words"),
    [
        (N, "n north up"),
        (E, "e east right"),
        (S, "s south down"),
        (W, "w west left"),
        (WAIT, "wait stay hold h"),
    ],
)
def test_every_word_is_understood_in_either_case(order, words):
    for word in words.split():
        assert read_order(f"bolt {word.upper()}", "Bolt") == order
        assert read_order(f"BOLT {word}", "Bolt") == order


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("Bolt \t\n:,-=> W", W),
        ("Bolt n2", N),
        ("2Bolt N", N),
        ("éBolt Né", N),
        ("Bolt S; Bolt N", S),
        ("Bolt go; Bolt E", E),
        ("Bolt Bolt E", E),
        ("xBolt N", NONE),
        ("Bolts", NONE),
        ("Bolt1 N", NONE),
        ("Bolt. N", NONE),
        ("Bolt NE", NONE),
        ("Bolt \N{LATIN SMALL LETTER LONG S}", NONE),
        ("Bolt", NONE),
        ("Gizmo N", NONE),
    ],
)
def test_read_order(text, order):
    assert read_order(text, "Bolt") == order


def test_compose_uses_lanterns_wording():
    assert compose([N, WAIT, W], RUNNERS) == "Gizmo N; Bolt hold; Rivet W"
    assert compose([NONE, S, NONE], RUNNERS) == "Bolt S"


def test_every_message_survives_the_trip_through_text():
    for orders in itertools.product(range(6), repeat=3):
        text = clean(compose(orders, RUNNERS))
        assert text != ""
        assert tuple(read_order(text, alias) for alias in RUNNERS) == orders
