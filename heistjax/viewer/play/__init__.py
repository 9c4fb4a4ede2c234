"""A person at the keyboard takes a seat, in a window or in the terminal."""
