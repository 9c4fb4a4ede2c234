"""What each agent has earned. It works on JAX and NumPy arrays alike."""

from collections.abc import Mapping
from typing import Any

from heistjax.core import Duty
from heistjax.games.heist.rules import AGENTS, Rules

TASKS = {"scout": "tagged", "hacker": "disabled", "extractor": "secured"}  # as metrics


def bonuses(rules: Rules) -> dict[str, float]:
    """Returns what each role's task pays."""
    amounts = (rules.tag_bonus, rules.disable_bonus, rules.secure_bonus)
    return dict(zip(TASKS, amounts, strict=True))


def duties(rules: Rules) -> dict[str, Duty]:
    """Returns each agent's duty.

    The muscle has no task, so it is measured by what the team loses without its blows.
    """

    def duty(agent: str) -> Duty:
        blamed = "alarm" if rules.shared_reward else f"caught_{agent}"
        pay = Duty(f"return_{agent}", {"success": rules.win_reward, blamed: -rules.alarm_penalty})
        if agent in TASKS:
            return pay._replace(task=TASKS[agent], bonus=bonuses(rules)[agent])
        return pay._replace(ability=("action", "interact"))

    return {agent: duty(agent) for agent in AGENTS}


def earnings(events: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """Returns each agent's reward for `events`: ticks and flags, under the metrics' names."""
    common = events["success"] * rules.win_reward - events["ticks"] * rules.step_cost
    earned = {doer: events[TASKS[doer]] * amount for doer, amount in bonuses(rules).items()}
    team = sum(earned.values()) - events["alarm"] * rules.alarm_penalty
    own = {
        agent: earned.get(agent, 0) - events[f"caught_{agent}"] * rules.alarm_penalty
        for agent in AGENTS
    }
    shared = rules.shared_reward
    return {agent: common + team * shared + own[agent] * (1 - shared) for agent in AGENTS}
