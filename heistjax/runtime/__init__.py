"""Teams playing games on devices: the tick loop, and the runner that plays many seeds."""
