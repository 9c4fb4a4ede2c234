"""One package for each game. Each exports `build(game_id)`, which the registry calls."""
