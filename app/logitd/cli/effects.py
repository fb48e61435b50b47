"""A model's effects, tests and margins, laid out for reading."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from rich.console import Group, RenderableType

from logitd.cli.advice import as_options
from logitd.cli.terminal import Cell, plain, table
from logitd.schemas.reports.effects import Effect, EffectPoint, Effects, FeatureTests, Margins


def effects_view(effects: Effects, command: str) -> RenderableType:
    """Ranked, each with its extremes. `command` lists more of them."""
    by_class = len({item.class_ for item in effects.items}) > 1
    headings = ["Effect", "Importance", "Lowest", "at", "Highest", "at"]
    rows: list[list[Cell]] = [
        [*[item.class_] * by_class, item.name, item.importance, *_extremes(item)]
        for item in effects.items
    ]
    note = "Effects are in log-odds, from the training average."
    if len(effects.items) < effects.total:
        note += f" These are {len(effects.items):,} of {effects.total:,}. See `{command}`."
    return Group(table(["Class"] * by_class + headings, rows), plain(note, "dim"))


def points_view(item: Effect) -> RenderableType:
    headings = [*item.columns, "Effect", "2.5%", "97.5%", "Share of rows"]
    rows = ([*_values(item, p), p.effect, p.low, p.high, p.share] for p in item.points)
    return Group(plain(f"{item.name}, for class {item.class_}", "bold"), table(headings, rows))


def tests_view(tests: FeatureTests) -> RenderableType:
    rows = (["*".join(t.columns), t.df, t.statistic, t.p_value] for t in tests.items)
    tables = [table(["Feature", "df", "Chi-squared", "p"], rows)] * bool(tests.items)
    return Group(*tables, *_notes([tests.method, tests.reason, *(t.reason for t in tests.items)]))


def margins_view(margins: Margins) -> RenderableType:
    items = margins.items
    columns = {"Class": "class_"} if len({item.class_ for item in items}) > 1 else {}
    columns |= {"Term": "term", "Change in probability": "estimate"}
    if any(item.std_error is not None for item in items):
        columns |= {"Std. error": "std_error", "2.5%": "ci_low", "97.5%": "ci_high", "p": "p_value"}
    tables = [table(list(columns), map(attrgetter(*columns.values()), items))] * bool(items)
    rows = f"Averaged over {margins.rows:,} training rows" if margins.rows else None
    return Group(
        *tables, *_notes([rows, margins.method, margins.reason, *(i.reason for i in items)])
    )


def _extremes(item: Effect) -> Iterator[Cell]:
    """Where there are training rows: a surface's empty corners say little."""
    points = [point for point in item.points if point.share != 0]
    for choose in (min, max):
        point = choose(points, key=attrgetter("effect"), default=None)
        yield from (point.effect, ", ".join(_values(item, point))) if point else (None, None)


def _values(item: Effect, point: EffectPoint) -> Iterator[str]:
    for kind, value in zip(item.kinds, point.values, strict=False):
        if value is None:
            yield "(missing)"
        elif isinstance(value, str):
            yield value
        else:
            yield f"from {value:.7g}" if kind == "band" else f"{value:.7g}"


def _notes(sentences: Iterable[str | None]) -> Iterator[RenderableType]:
    for sentence in filter(None, dict.fromkeys(sentences)):
        yield plain(as_options(sentence.removesuffix(".") + "."), "dim")
