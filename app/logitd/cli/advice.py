"""The server's sentences, with the parameters that they name written as options."""

import re

from logitd.schemas.datasets import ReadOptions
from logitd.schemas.params import TrainParams

_NAMES = "|".join([*TrainParams.model_fields, *ReadOptions.model_fields])
_PARAMETER = re.compile(rf"`({_NAMES})(?:: ([\w.]+))?`")


def as_options(sentence: str) -> str:
    """`missing: drop` becomes `--missing drop`."""
    return _PARAMETER.sub(_option, sentence)


def _option(match: re.Match[str]) -> str:
    name, value = match[1].replace("_", "-"), match[2]
    if value == "false":
        return f"`--no-{name}`"
    return f"`--{name}`" if value in (None, "true") else f"`--{name} {value}`"
