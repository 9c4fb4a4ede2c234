"""What each agent has earned. It works on JAX and NumPy arrays alike."""

from collections.abc import Mapping
from typing import Any

from heistjax.games.heist.rules import AGENTS, Rules

TASKS = {"scout": "tagged", "hacker": "disabled", "extractor": "secured"}  # as metrics


def bonuses(rules: Rules) -> dict[str, float]:
    """What each role's task pays."""
    amounts = (rules.tag_bonus, rules.disable_bonus, rules.secure_bonus)
    return dict(zip(TASKS, amounts, strict=True))


def earnings(events: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """Each agent's reward for `events`, which counts ticks and flags under the metrics' names."""
    common = events["success"] * rules.win_reward - events["ticks"] * rules.step_cost
    earned = {doer: events[TASKS[doer]] * amount for doer, amount in bonuses(rules).items()}
    team = sum(earned.values()) - events["alarm"] * rules.alarm_penalty
    own = {
        agent: earned.get(agent, 0) - events[f"caught_{agent}"] * rules.alarm_penalty
        for agent in AGENTS
    }
    shared = rules.shared_reward
    return {agent: common + team * shared + own[agent] * (1 - shared) for agent in AGENTS}
