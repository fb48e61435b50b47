"""What the client raises."""

import httpx
from pydantic import ValidationError

from logitd.schemas.jobs import Job
from logitd.schemas.problems import Problem
from logitd.schemas.reports.statistics import Comparison


class LogitdError(Exception):
    """The base of every error below."""


class Unreachable(LogitdError):
    """No answer came, or not one from logitd."""


class WaitTimeout(LogitdError):
    """The job had not ended in time. It goes on, and can be waited for again."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return f"Job {self.job.id} is still {self.job.status}."


class NotBetter(LogitdError):
    """The version was not shown to be better than the one in use, so the alias has not moved."""

    def __init__(self, version: str, in_use: str, comparison: Comparison) -> None:
        super().__init__(version, in_use, comparison)
        self.comparison = comparison

    def __str__(self) -> str:
        version, in_use, _ = self.args
        verdict = (
            "is worse than" if self.comparison.better is False else "is not clearly better than"
        )
        loss = self.comparison.log_loss
        interval = (
            "" if loss.ci_low is None else f" (95%: {loss.ci_low:+.3g} to {loss.ci_high:+.3g})"
        )
        return (
            f"{version} {verdict} {in_use}: its log loss differs by {loss.difference:+.3g}"
            f"{interval}. The alias has not moved."
        )


class ProblemError(LogitdError):
    """The server said what is wrong. Match on `code`; `problem` has the row and column."""

    resent = False
    """Whether it answers a retry, and so may be refusing what an earlier try has done."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.code = problem.code

    def __str__(self) -> str:
        return self.problem.detail


class InvalidRequest(ProblemError):
    """The parameters or the data have to change."""


class NotAllowed(ProblemError):
    """The key is absent, wrong, or of too narrow a scope."""


class NotFound(ProblemError):
    """There is no such dataset, job, model or alias."""


class Conflict(ProblemError):
    """The item is in use, the job has already ended, or the alias has moved."""


class Unavailable(ProblemError):
    """The server cannot take the request now. The same request may succeed later."""


class ServerError(ProblemError):
    """The fault is the server's."""


class JobFailed(ProblemError):
    """The job failed or was cancelled."""


_BY_STATUS: dict[int, type[ProblemError]] = {
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    408: Unavailable,
    409: Conflict,
    429: Unavailable,
    503: Unavailable,
    507: Unavailable,
}


def error_of_response(response: httpx.Response) -> LogitdError:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        return foreign_answer(response)
    general = ServerError if response.is_server_error else InvalidRequest
    return _BY_STATUS.get(response.status_code, general)(problem)


def foreign_answer(response: httpx.Response) -> Unreachable:
    """For an answer from something else: a proxy's error page, or another service."""
    host = response.url.netloc.decode()
    return Unreachable(f"{host} answered {response.status_code}, but not as logitd does.")
