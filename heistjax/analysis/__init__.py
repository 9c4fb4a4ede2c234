"""Why a team does as well as it does: `evaluate`, `crossplay`, `credit` and `explain`."""
