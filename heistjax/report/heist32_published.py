"""What the original HEIST/32 reported, from 200 seeds on its own engine. Rates are percentages."""

SEEDS = 200

# Success, breached, and alarm from lone presses.
TEAMS = {"planner": (92.5, 98.5, 0.0), "solo": (3.0, 4.0, 13.53), "random": (0.0, 0.0, 1.1)}

BY_BUDGET = {0: 0, 4: 0, 8: 24.5, 12: 63, 16: 82, 24: 88.5, 32: 92.5, 64: 92.5, 400: 92.5}

BY_RESERVE = {  # by budget, then by reserve
    16: {0: 0, 12: 67.5, 24: 82, 40: 82},
    32: {0: 86.5, 12: 89, 24: 92.5, 40: 89},
}
