"""The base of all that a stored model holds."""

import math
from collections.abc import Sequence

import msgspec


class Storable(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """`__post_init__` checks what an imported model may get wrong."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def require_shares(shares: Sequence[float], reference: int = 0) -> None:
    require(0 <= reference < len(shares), "the reference is not one of the levels")
    require(0 <= min(shares) <= max(shares) <= 1, "a share is not from 0 to 1")
    require(math.isclose(math.fsum(shares), 1), "the shares do not sum to 1")
