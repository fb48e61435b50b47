"""Logistic regression as a web service."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logitd.serving.local import LocalModel


def load(export: str | PathLike[str] | bytes) -> "LocalModel":
    """A JSON export, by its path or as bytes, ready to score rows in this process."""
    from logitd.serving.local import LocalModel  # Every command imports this package.

    return LocalModel(export)
