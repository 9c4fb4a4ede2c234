"""Why a team does as well as it does: `evaluate`, `credit` and `explain`."""
