"""The one exception that logitd raises on purpose."""

import re
from typing import Self, cast

from logitd.schemas.problems import Code, Problem

_FIELD_OF_CODE = {
    "invalid_target": "target",
    "no_features": "features",
    "diverged": "learning_rate",
}
# As in "`alpha` is", "use `missing: drop`" and "Solver 'gd' cannot".
_NAMED = re.compile(r"`(\w+)[`:]|^(\w+) '")


class Refusal(Exception):
    """Something that cannot be done, with a message for whoever asked.

    `detail` says what was wrong and what to send instead. It may quote cells, so it is sent to
    the caller and never logged. It names the parameter at fault before any other. `row` counts
    data rows from 1.
    """

    def __init__(
        self, code: Code, detail: str, row: int | None = None, column: str | None = None
    ) -> None:
        # Every argument goes to Exception, so that a refusal survives the trip between processes.
        super().__init__(code, detail, row, column)
        self.code = code
        self.detail = detail
        self.row = row
        self.column = column

    def __str__(self) -> str:
        return self.detail

    def problem(self) -> Problem:
        problem = Problem.of(self.code, self.detail, row=self.row, column=self.column)
        if problem.status == 422 and self.row is None:
            problem.field = _FIELD_OF_CODE.get(self.code) or _first_parameter(self.detail)
        return problem

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(cast(Code, problem.code), problem.detail, problem.row, problem.column)


def _first_parameter(detail: str) -> str | None:
    # Every module imports this one, and few need the schemas of requests.
    from logitd.schemas.bodies import EvaluateFields, ScoreFields, TrainFields

    known = TrainFields.model_fields | EvaluateFields.model_fields | ScoreFields.model_fields
    names = (coded or leading.lower() for coded, leading in _NAMED.findall(detail))
    return next((name for name in names if name in known), None)
