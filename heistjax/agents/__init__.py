"""Policies that fit any game: basic ones, and trained networks with their file."""
