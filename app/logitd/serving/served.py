"""A stored model, ready to answer."""

from dataclasses import dataclass
from functools import cached_property
from types import GenericAlias
from typing import Any

import msgspec

from logitd.model.model import Model
from logitd.model.prediction.predictor import Predictor

_QUICK_NUMBERS = 20_000
_QUICK_PARSED_SIZE = 2**15


@dataclass(frozen=True, eq=False)
class ServedModel:
    id: str
    name: str | None
    version: int | None
    model: Model
    size: int
    """Roughly the bytes that it holds in memory."""

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.model)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What every answer starts with."""
        return {"model": self.id, "name": self.name, "version": self.version}

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The names that a row must carry."""
        return frozenset(spec.name for spec in self.model.specs)

    @cached_property
    def parses_text(self) -> bool:
        """Prose and dates cost far more for each byte than numbers and levels do."""
        return any(spec.type in ("text", "date") for spec in self.model.specs)

    @cached_property
    def row_decoders(self) -> list[msgspec.json.Decoder[list[Any]]]:
        """The quickest first."""
        return [msgspec.json.Decoder(GenericAlias(list, row)) for row in self.predictor.row_types]

    def is_quick(self, size: int, rows: int, explain: bool = False) -> bool:
        """Whether so many rows, in a body of `size` bytes, take a few milliseconds at most."""
        numbers = len(self.model.classes) + explain * len(self.inputs)
        if rows > 1 and rows * numbers > _QUICK_NUMBERS:
            return False
        return size <= _QUICK_PARSED_SIZE or not self.parses_text

    def __reduce__(self) -> tuple[Any, ...]:
        # A helper process gets the fields alone; what is derived holds types made at run time.
        return ServedModel, (self.id, self.name, self.version, self.model, self.size)
