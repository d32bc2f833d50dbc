"""Numbers that look random, and are the same on every run and on any number of threads."""

from graphfit.kernels.jit import inlined


@inlined
def scrambled(number: int) -> int:
    """32 bits."""
    key = (number + 1) * 0x9E3779B1 & 0xFFFFFFFF
    key = (key ^ key >> 15) * 0x2C1B3C6D & 0xFFFFFFFF
    return key ^ key >> 13
