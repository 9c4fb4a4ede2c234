"""Plumbing that knows nothing of games or of JAX: files, headers, settings and text tables."""
