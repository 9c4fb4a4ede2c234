"""`sweep` and `compare`: what to play, on which host, where it is stored, and the totals."""
