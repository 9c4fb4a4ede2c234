"""The calls that began each piece of stored work, and that resume it. `more` is passed on."""

import heistjax
from tests.released.e654a0c import mine

MINE = mine.__name__
SMALL = {"lanes": 16, "horizon": 4, "minibatches": 2, "reports": 4, "eval_seeds": 64}
MODEL = {"requests": 2}


def policy(out, **more):
    grid = {"talks": [1, 0]}
    return heistjax.sweep("rendezvous", mine.Shifter(), 100, grid=grid, out=out, **more)


def python_policy(out, **more):
    return heistjax.sweep("rendezvous", mine.Drifter({"shifts": [2, 1]}), 100, out=out, **more)


def model(out, **more):
    return heistjax.sweep("rendezvous", "llm:stand-in", 5, settings=MODEL, out=out, **more)


def own_model(out, **more):
    return heistjax.sweep("rendezvous", mine.Oracle("own"), 5, settings=MODEL, out=out, **more)


def rows(out, **more):
    return heistjax.export("rendezvous", "optimal", 2100, out=out, **more)


def chats(out, **more):
    given = {"format": "chat", "settings": MODEL}
    return heistjax.export("rendezvous", "llm:stand-in", 5, out=out, **given, **more)


def grid(out, **more):
    recipe = SMALL | {"game": "rendezvous", "steps": 256, "units": 4, "optimiser": "adam"}
    return heistjax.train(recipe, out, grid={"learning_rate": [0.01, 0.001]}, **more)


def talk_recipe(out, **more):
    settings = {"lanes": 16, "steps": 384, "reports": 6, "eval_seeds": 64}
    return heistjax.train("rendezvous-scratch", out, settings=settings, **more)


def heist_recipe(out, **more):
    settings = SMALL | {"steps": 256, "units": 4}
    return heistjax.train("heist-tiny-mappo", out, settings=settings, **more)


def own_code(out, **more):
    recipe = SMALL | {"game": f"{MINE}:GAME", "steps": 256, "optimiser": "adam"}
    recipe |= {"network": f"{MINE}:Small", "learner": f"{MINE}:Damped"}
    return heistjax.train(recipe | {"fixed": {"dealer": f"{MINE}:Honest"}}, out, **more)


SWEEPS = (policy, python_policy, model, own_model)
RUNS = (grid, talk_recipe, heist_recipe, own_code)
