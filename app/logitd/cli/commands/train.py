"""`logitd train`, and following a job to its end."""

from typing import Annotated, Any

import typer
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from logitd.cli.command import Answer, FileArgument, client_command, source
from logitd.cli.options import options_of, reading_options, split_items
from logitd.cli.report import model_report
from logitd.cli.terminal import console, note, plain, printable
from logitd.client import Client, Unavailable, Unreachable
from logitd.schemas.jobs import Job
from logitd.schemas.params import TrainParams

Timeout = Annotated[
    float | None, typer.Option(min=0, help="Stop waiting after so many seconds. The job goes on.")
]


@client_command
@reading_options
@options_of(TrainParams, "Training")
def train(
    client: Client,
    file: FileArgument = None,
    dataset: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Uploaded datasets to stack, instead of a file."),
    ] = None,
    from_: Annotated[
        str | None,
        typer.Option(
            "--from", help="Repeat this model's request, and use its data if none is given."
        ),
    ] = None,
    wait: Annotated[bool, typer.Option(help="With `--no-wait`, print the job's id.")] = True,
    timeout: Timeout = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="Runs with the same key make one job.")
    ] = None,
    **params: Any,
) -> Answer:
    """Train a model, and print its metrics, coefficients and warnings.

    Lists are `a,b` and maps are `key=value,key=value`. Either can be repeated, or given as JSON.
    """
    if (file and dataset) or not (file or dataset or from_):
        raise typer.BadParameter("give either a file or --dataset, or else --from.")
    table, params["dataset"] = source(file) if file else None, dataset and split_items(dataset)
    with _progress_bar() as bar:
        bar.add_task("uploading", total=None)
        job = client.submit(table, from_=from_, idempotency_key=idempotency_key, **params)
    return follow(client, job.id, timeout) if wait else Answer(job, plain(job.id))


def follow(client: Client, job_id: str, timeout: float | None) -> Answer:
    with _progress_bar() as bar:
        task = bar.add_task("waiting", total=1)

        def show(job: Job) -> None:
            fraction = job.progress.fraction if job.progress else 0
            bar.update(task, completed=fraction, description=printable(state_of(job)))

        try:
            model = client.wait(job_id, on_progress=show, timeout=timeout)
        except KeyboardInterrupt:
            bar.stop()
            note(f"The job goes on. Stop it with `logitd jobs cancel {job_id}`.")
            raise
        except (Unreachable, Unavailable):
            bar.stop()
            note(f"The job is stored. Follow it again with `logitd jobs wait {job_id}`.")
            raise
    return model_report(client, model)


def state_of(job: Job) -> str:
    progress = job.progress
    if job.status != "running" or progress is None:
        return job.status
    if progress.iteration is None or progress.loss is None:
        return progress.stage
    return f"{progress.stage}: iteration {progress.iteration:,}, loss {progress.loss:.6g}"


def _progress_bar() -> Progress:
    screen = console(stderr=True)
    return Progress(
        SpinnerColumn(),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    )
