"""`logitd predict` and `logitd evaluate`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import RenderableType

from logitd.cli.command import (
    Answer,
    DatasetOption,
    FileArgument,
    Keep,
    Output,
    Ref,
    client_command,
    source,
    table_of,
    written,
)
from logitd.cli.options import options_of, reading_options, split_items
from logitd.cli.report import (
    SHOWN_CLASSES,
    comparison_view,
    groups_table,
    metrics_table,
    sections,
    warning_lines,
)
from logitd.cli.terminal import file_output, note, number, plain, table
from logitd.client import Client
from logitd.client.destinations import score_format
from logitd.schemas.bodies import EvaluateOptions, ScoreSummary
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.predictions import Prediction, PredictOptions


@client_command
@reading_options
@options_of(PredictOptions, "Predicting")
def predict(
    client: Client,
    ref: Ref,
    inputs: Annotated[
        list[str],
        typer.Argument(help="`feature=value` for each feature, or a file; `-` for standard input."),
    ],
    output: Output = None,
    keep: Keep = None,
    keep_others: Annotated[
        bool, typer.Option("--keep-others", help="Pass through every column that is not a feature.")
    ] = False,
    **options: Any,
) -> Answer | None:
    """Predict one row, or score a file to CSV or, with `-o FILE.parquet`, to Parquet."""
    first = inputs[0]
    if len(inputs) == 1 and ("=" not in first or os.path.lexists(first)):
        _check_suffix(output)
        with file_output(output) as destination:
            options |= {"keep": split_items(keep or []), "keep_others": keep_others}
            model = client.score_file(ref, source(first), destination, on_summary=_warn, **options)
        return written(output, model=model)
    if output or keep or keep_others or options.keys() & ReadOptions.model_fields:
        raise typer.BadParameter("--output, --keep and the reading options are for a file.")
    if not all("=" in pair for pair in inputs):
        raise typer.BadParameter("give one file, or feature=value for each feature.")
    prediction = client.predict_one(ref, dict(pair.split("=", 1) for pair in inputs), **options)
    ordinal = False
    if prediction.explanation and len(prediction.probabilities) > 2:
        metrics = client.model(prediction.model, full=False).metrics
        ordinal = metrics.train.ranked_probability_score is not None
    return Answer(prediction, _prediction_view(prediction, ordinal))


@client_command
@reading_options
@options_of(EvaluateOptions, "Evaluating")
def evaluate(
    client: Client,
    ref: Ref,
    file: FileArgument = None,
    dataset: DatasetOption = None,
    **options: Any,
) -> Answer:
    """Measure a model on labelled rows."""
    model = client.model(ref, full=False)
    result = client.evaluate(model, table_of(client, file, dataset), **options)
    parts: list[RenderableType] = [metrics_table({"Value": result})]
    if 0 < len(model.classes) <= SHOWN_CLASSES:  # Too many or too long, they are omitted.
        counts = zip(model.classes, result.confusion_matrix, strict=True)
        rows = ([label, *(int(n) if n.is_integer() else n for n in row)] for label, row in counts)
        parts.append(table(["True \\ predicted", *model.classes], rows))
    if result.groups:
        parts.append(groups_table(options["by"], result.groups))
    if result.against:
        parts.append(comparison_view(options["against"], result.against))
    left_out = result.rows_left_out.items()
    parts += [plain(f"Left out: {n:,} rows ({why.replace('_', ' ')})") for why, n in left_out if n]
    return Answer(result, sections(*parts, *warning_lines(result.warnings)))


def _warn(summary: ScoreSummary) -> None:
    if summary.warned_rows:
        note(f"{summary.warned_rows:,} of {summary.rows:,} rows have warnings. The commonest:")
        note(
            table(["Warning", "Column", "Rows"], (list(dict(w).values()) for w in summary.warnings))
        )


def _check_suffix(output: Path | None) -> None:
    try:
        score_format(output or "")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _prediction_view(prediction: Prediction, ordinal: bool) -> RenderableType:
    # Of two classes, the positive one comes last. So does the highest of ordered ones.
    classes = list(prediction.probabilities)
    towards = classes[-1] if len(classes) == 2 or ordinal else prediction.label
    likeliest = sorted(prediction.probabilities.items(), key=lambda pair: -pair[1])
    parts: list[RenderableType] = [
        plain(prediction.label, "bold"),
        table(["Class", "Probability"], likeliest[:SHOWN_CLASSES]),
    ]
    if prediction.points is not None:
        parts.append(plain(f"Points: {prediction.points}"))
    if prediction.reasons is not None:
        parts.append(plain(f"Reasons: {', '.join(prediction.reasons) or 'none'}"))
    if prediction.interval:
        low, high = map(number, prediction.interval)
        parts.append(plain(f"95% interval for {towards}: {low} to {high}"))
    if explanation := prediction.explanation:
        shares = sorted(explanation.contributions.items(), key=lambda pair: -abs(pair[1]))
        headings = ["Feature", f"Log-odds towards {towards}"]
        parts.append(table(headings, [("(Base)", explanation.base), *shares]))
        for feature, words in (explanation.words or {}).items():
            parts.append(table([f"Word in {feature}", headings[1]], words.items()))
    return sections(*parts, *warning_lines(prediction.warnings))
