import pytest

from heistjax import InputError, make, registry


def test_a_bare_name_means_the_newest_version(monkeypatch):
    newer = registry.Registration("lighthouse", {"tide_period": 3})
    monkeypatch.setitem(registry.GAMES, "lighthouse-v1", newer)
    assert (make("lighthouse").id, make("lighthouse").rules.tide_period) == ("lighthouse-v1", 3)
    assert make("lighthouse-v0").rules.tide_period == 7


def test_settings_apply_on_top_of_an_ids_own():
    game = make("lighthouse-large", tide_period=3)
    assert game.id == "lighthouse-large-v0"
    assert (game.settings["width"], game.settings["tide_period"]) == (15, 3)
    assert make(game, width=13).settings == game.settings | {"width": 13}


@pytest.mark.parametrize(
    ("name", "meant"), [("lighthose", "lighthouse"), ("lighthouse-v9", "lighthouse-v0")]
)
def test_an_unknown_game_gets_the_nearest_name(name, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}[ ?]"):
        make(name)
