"""Game randomness in plain Python: the same bits as `heistjax.rng`."""

_MASK = 2**32 - 1
_PRIME_2, _PRIME_3, _PRIME_4, _PRIME_5 = 2246822519, 3266489917, 668265263, 374761393


def draw(seed: int, stream: int, counter: int) -> int:
    """Returns XXH32, under `seed`, of 8 bytes: the stream, then the counter, little-endian."""
    state = (seed + _PRIME_5 + 8) & _MASK
    for word in (stream, counter):
        state = (state + word * _PRIME_3) & _MASK
        state = ((state << 17 | state >> 15) * _PRIME_4) & _MASK
    for shift, prime in ((15, _PRIME_2), (13, _PRIME_3)):
        state = ((state ^ state >> shift) * prime) & _MASK
    return state ^ state >> 16


def below(random: int, count: int) -> int:
    """Returns a number from 0 to `count` - 1, given a draw."""
    return random * count // 2**32
