from heistjax.games.lighthouse.drawing import LEGEND, draw
from heistjax.games.lighthouse.rules import EAST, GLYPHS, NORTH, ORDER_HEADS, WAIT
from heistjax.reference.lighthouse import Engine


def scene(engine, actions=None):
    outcome = actions and engine.step(actions)
    frame = {"tick": engine.tick, "actions": actions, "outcome": outcome}
    return draw(engine.board(), frame | {"state": engine.snapshot(), "views": engine.observe()})


def actions(transmit=0, orders=(0, 0, 0), moves=(WAIT, WAIT, WAIT)):
    keeper = {head: [order] for head, order in zip(ORDER_HEADS, orders, strict=True)}
    return {"keeper": keeper | {"transmit": [transmit]}, "runner": {"move": list(moves)}}


def test_the_legend_covers_every_glyph_of_the_map():
    assert set(LEGEND) == set(GLYPHS) - {"@"}


def test_the_first_frame():
    first = scene(Engine(7))
    assert first.board[5:8] == ["#..K#..K#K#", "###.###.#.#", "#1..#2...3#"]
    assert first.messages == []
    assert first.gauges["score"] == "0.00"
    assert "ending" not in first.gauges


def test_a_message_shows_only_on_the_tick_it_was_sent():
    engine = Engine(7)
    assert scene(engine, actions(1, (1, 5, 4))).messages == ["keeper: 1 N; 2 hold; 3 W"]
    assert scene(engine, actions(0, (2, 2, 2))).messages == []
    assert scene(engine, actions(1, (0, 3, 0))).messages == ["keeper: 2 S"]
    assert scene(engine, actions(1)).messages == ["keeper: no orders"]


def test_the_last_frame():
    engine = Engine(7, tide_delay=1, tide_period=1, max_ticks=4)
    for _ in range(3):
        engine.step(actions(moves=(EAST, WAIT, NORTH)))
    assert scene(engine, actions()).gauges == {
        "tick": "4",
        "clock": "4",
        "flooded rows": "3 of 9",
        "keys": "1 of 3",
        "gate": "shut",
        "runner 1": "drowned",
        "runner 2": "drowned",
        "runner 3": "active",
        "score": "2.00",
        "ending": "timeup",
    }
