"""The one exception that logitd raises on purpose."""

from typing import Self, cast

from logitd.schemas.problems import Code, Problem


class Refusal(Exception):
    """Something that cannot be done, with a message for whoever asked.

    `detail` says what was wrong and what to send instead. It may quote cells, so it is sent to
    the caller and never logged. `row` counts data rows from 1.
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
        return Problem.of(self.code, self.detail, row=self.row, column=self.column)

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(cast(Code, problem.code), problem.detail, problem.row, problem.column)
