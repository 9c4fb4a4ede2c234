"""Recorded episodes as a web page or an animation. Nothing here knows a rule."""
