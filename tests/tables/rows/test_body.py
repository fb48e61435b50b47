"""Which rows are data: the same answer in every format, stored or streamed, short or long."""

import csv
import io
import random

import numpy as np
import pyarrow as pa
import pytest

from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.reading import stream_batches
from tests.tables.helpers import contents, json_lines, ods_bytes, parquet_bytes, xlsx_bytes

HEADER = ["shop", "x", "y"]
X = [2.5, 1, 3, 4.5, 2, 6, 1.5, 8, 5, 7, 9, 4]
Y = [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1]
ROWS = [["ab"[row % 2], x, y] for row, (x, y) in enumerate(zip(X, Y, strict=True))]
NAMES = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo", "Kim", "Lu"]
TOTAL, MEAN = ["Total", 53.5, 6], ["Average", 4.46, 0.5]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def padded(rows):
    return [[*row, *[None] * (3 - len(row))] for row in rows]


WRITERS = {
    "csv": as_csv,
    "padded": lambda rows: as_csv(padded(rows), delimiter=";"),
    "ods": ods_bytes,
}
FOOTERS = {
    "total": [TOTAL],
    "no label": [[None, 53.5, 6]],
    "one sum": [[None, None, 6]],
    "mean first": [MEAN, TOTAL],
    "other languages": [["Yhteensä", 53.5, 6], ["Keskiarvo", 4.458, 0.5], ["Suurin", 9, 1]],
    "mean alone": [["Průměr", 4.5, 0.5]],
    "extremes first": [["Min", 1, 0], ["Max", 9, 1], ["Count", 12, 12], TOTAL],
    "counts": [["Anzahl", 12, 12]],
    "deviations": [["Écart-type", 2.62, 0.52]],
    "stale total": [["Grand total", 60, 7]],
    "stale means": [["Total", 60, 7], ["Average", 5, 1], ["Moyenne", 4.62, 0.54]],
    "note": [[], ["Source: shop survey"]],
    "notes around": [["* Figures for 2024 are provisional"], TOTAL, [], ["Made on", "4 Mar 2025"]],
    "share": [TOTAL, ["Share", None, 0.5]],
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("footer", FOOTERS)
@pytest.mark.parametrize("shops", ["repeated", "distinct"])
def test_what_closes_a_table_is_left_out_counted_and_shown(read, kind, footer, shops):
    rows = ROWS if shops == "repeated" else list(zip(NAMES, X, Y, strict=True))
    table = read(WRITERS[kind]([HEADER, *rows, *FOOTERS[footer]]))
    assert (contents(table)["x"], contents(table)["y"]) == (X, Y)
    source, [warning] = table.profile.source, table.profile.warnings
    assert source.total_rows + source.skipped_rows == len(list(filter(None, FOOTERS[footer])))
    assert warning.code == "rows_skipped"


def test_totals_in_typed_formats_and_in_a_table_of_numbers_alone(read):
    columns = {"x": [*X, 53.5], "y": [*Y, 6]}
    sheet = xlsx_bytes(s=[list(columns), *zip(*columns.values(), strict=True)])
    for content in parquet_bytes(columns), json_lines(columns), sheet:
        assert contents(read(content)) == {"x": X, "y": Y}


def test_a_note_with_more_commas_than_the_table(read):
    assert read(as_csv([HEADER, *ROWS]) + "Note: Bern, Basel, Chur, and Sion\n").profile.rows == 12


def test_a_total_above_the_rows(read):
    assert contents(read(as_csv([HEADER, ["All shops", 53.5, 6], *ROWS])))["x"] == X


def test_subtotals(read):
    rows = [*ROWS[:6], ["North Total", 19, 2], *ROWS[6:], ["South Total", 34.5, 4], TOTAL]
    table = read(as_csv([HEADER, *rows]))
    assert (contents(table)["y"], table.profile.source.total_rows) == (Y, 3)


def summary(rows, label, of=sum, y=True):
    return [label, *(round(of([row[at] for row in rows]), 2) for at in (1, 2)[: 1 + y])]


GROUPS = [[[shop, x * size, y] for _, x, y in ROWS] for size, shop in enumerate("abc", 1)]


@pytest.mark.parametrize("label", ["Subtotal", None, "{} Ergebnis", "小計", "{}"])
@pytest.mark.parametrize(("of", "y"), [(sum, True), (sum, False), (np.mean, False)])
@pytest.mark.parametrize("grand", [False, True])
def test_subtotals_whatever_their_label(read, label, of, y, grand):
    rows = []
    for group in GROUPS:
        rows += [*group, summary(group, label and label.format(group[0][0]), of, y)]
    rows += [summary([row for group in GROUPS for row in group], "All", of, y)] * grand
    table = read(as_csv(padded([HEADER, *rows])))
    assert (contents(table)["y"], table.profile.source.total_rows) == (Y * 3, 3 + grand)


@pytest.mark.parametrize(
    "rows",
    [
        [TOTAL, *ROWS] * 3,
        [*ROWS, ["Subtotal", 58, 7]] * 3,
        [*ROWS, TOTAL, MEAN] * 3,
        [*ROWS, TOTAL, *ROWS, *ROWS, ["Total", 160.5, 18]],
    ],
    ids=["above", "stale", "with means", "only one"],
)
def test_labelled_subtotals(read, rows):
    assert contents(read(as_csv([HEADER, *rows])))["y"] == Y * 3


@pytest.mark.parametrize("groups", [1, 5])
def test_rows_added_under_the_last_total(read, groups):
    table = read(as_csv([HEADER, *[*ROWS, TOTAL] * groups, *ROWS * 20]))
    assert (contents(table)["y"], table.profile.source.total_rows) == (Y * (groups + 20), groups)


@pytest.mark.parametrize("unit", [1e-6, 1e-9, 1e-30])
def test_tiny_numbers_are_no_subtotals_of_each_other(read, unit):
    for seed in range(4):
        amounts = np.random.default_rng(seed).lognormal(size=200) * unit
        rows = [[x, "yes" if x > unit else "no"] for x in amounts.tolist()]
        assert read(as_csv([["conc", "y"], *rows])).profile.rows == 200


def test_a_dear_product_named_total_stays(read):
    rows = [*ROWS[:5], ["Total Care", 50, 1]] * 9
    assert read(as_csv([HEADER, *rows])).profile.rows == 54


def test_a_note_under_the_last_column(read):
    rows = [[x, "yes" if y else "no"] for _, x, y in ROWS]
    assert read(as_csv([["x", "y"], *rows, *rows, [None, "Confidential"]])).profile.rows == 24


def test_subtotals_in_a_file_of_many_pieces_are_refused(refusal, monkeypatch):
    monkeypatch.setattr("logitd.tables.formats.text.delimited.PIECE_BYTES", 2**13)
    monkeypatch.setattr("logitd.tables.formats.file.PIECE_ROWS", 1)
    assert "subtotals" in refusal(as_csv([HEADER, *[*ROWS, [None, 53.5, 6]] * 200])).detail


def long_groups(label):
    """Each is longer than a small piece."""
    for group in range(4):
        rows = [["abc"[at % 3], 20 + (at * 7 + group) % 23, at % 2] for at in range(150)]
        yield rows, [label, sum(row[1] for row in rows), 75]


@pytest.mark.parametrize("label", ["Subtotal", None])
def test_subtotals_of_groups_longer_than_a_piece_are_refused(refusal, small_pieces, label):
    rows = [row for group, total in long_groups(label) for row in [*group, total]]
    refused = refusal(as_csv([HEADER, *rows]))
    assert ("subtotals" in refused.detail, refused.row) == (True, 151)


def test_a_last_piece_of_few_rows_keeps_its_last(read, small_pieces):
    for count in range(40, 64):
        values = [row % 7 + row % 2 / 2 for row in range(count)] + [11, 17, 13, 12] * 2
        rows = [["word " * 8, value] for value in values] + [["", 16.75]]
        assert read(as_csv([["note", "x"], *rows])).profile.rows == len(rows), count


def test_one_total_under_many_pieces_is_left_out(read, small_pieces):
    rows = [row for group, _ in long_groups(None) for row in group]
    table = read(as_csv([HEADER, *rows, ["Total", sum(row[1] for row in rows), 300]]))
    assert (table.profile.rows, table.profile.source.total_rows) == (600, 1)


def test_rows_that_add_up_by_design_stay(read):
    assert read(as_csv([["dose", "y"], *[[1, 0], [2, 1], [3, 1]] * 9])).profile.rows == 27


@pytest.mark.parametrize("note", ["Confidential", "n=12", "出典:総務省", "Collected in the spring"])
def test_a_lone_word_is_no_class(read, note):
    rows = [["yes" if y else "no", x] for x, y in zip(X, Y, strict=True)]
    table = read(as_csv([["y", "x"], *rows, [note, None], *rows, [note, None]]))
    assert (contents(table)["x"], table.profile.source.skipped_rows) == (X * 2, 2)


def test_a_name_alone_is_a_row_with_gaps(read):
    rows = [*zip(NAMES, X, Y, strict=True), ["Mo", None, None]]
    assert read(as_csv([HEADER, *rows])).profile.rows == 13


@pytest.mark.parametrize(
    "row",
    [
        ["c", 9, 1],
        ["Total", 3, 1],
        ["Max", 4, 1],
        [None, 5, 0],
        ["a", None, None],
        ["a", 53.5, 1],
        ["c", 900, 1],
        ["c", 4.458, 1],
        ["c", "D100", 1],
        ["c", "NA", "NA"],
    ],
    ids=str,
)
def test_an_unusual_row_of_data_stays(read, row):
    table = read(as_csv([HEADER, row, *ROWS, row]))
    assert (table.profile.rows, table.profile.warnings) == (14, [])


def test_random_tables_lose_no_row(read):
    makers = [
        lambda rng, row: row,
        lambda rng, row: rng.randrange(2),
        lambda rng, row: rng.choice([0, 0, 0, 1, 2, 5]),
        lambda rng, row: round(rng.lognormvariate(0, 2), 1),
        lambda rng, row: round(rng.gauss(0, 1), 2) if rng.random() < 0.9 else None,
        lambda rng, row: rng.choice("aaaaaabbbbc"),
        lambda rng, row: "".join(rng.choices("klmopq", k=5)),
    ]
    for seed in range(60):
        rng = random.Random(seed)
        chosen = [*rng.choices(makers, k=rng.randint(1, 3)), makers[1]]
        rows = [[make(rng, row) for make in chosen] for row in range(rng.choice([4, 8, 20, 90]))]
        rows.sort(key=lambda row: (row[0] is None, row[0]), reverse=seed % 2)
        assert read(as_csv([list("wxyz")[: len(chosen)], *rows])).profile.rows == len(rows), seed


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    "under",
    [
        [[None, "kg", "0/1"]],
        [["-", "[m]", "yes or no"]],
        [["Which shop?", "How far?", "Did you buy?"], [f'{{"Id":"Q{at}"}}' for at in range(3)]],
        [["Response", "Response", "Response"]],
    ],
    ids=["units", "units with a dash", "questions", "response"],
)
def test_rows_under_the_header(read, kind, under):
    table = read(WRITERS[kind]([HEADER, *under, *ROWS]))
    assert (contents(table)["y"], table.profile.source.skipped_rows) == (Y, len(under))


def test_a_header_with_one_name_over_several_answers(read):
    rows = [[100 + row, x, x, x, x, y] for row, (x, y) in enumerate(zip(X, Y, strict=True))]
    above = [["id", "Rank", "", "", "", "y"], ["", "Car", "Bus", "Van", "Ski", "Response"]]
    assert contents(read(as_csv([*above, *rows])))["y"] == Y


def test_a_row_of_new_words_among_words_is_ambiguous(read, refusal):
    rows = [["red", "no"], ["blue", "yes"], ["red", "yes"]] * 9
    text = as_csv([["g", "y"], ["Colour?", "Bought?"], *rows])
    assert "`skip_rows`" in refusal(text).detail
    assert read(text, skip_rows=[2]).profile.rows == 27
    assert read(text, skip_rows=[0]).profile.rows == 28


@pytest.mark.parametrize("kind", WRITERS)
def test_joined_tables_each_with_units_and_a_total(read, kind):
    table = read(WRITERS[kind]([HEADER, [None, "kg", "flag"], *ROWS, TOTAL] * 3))
    source = table.profile.source
    assert (contents(table)["y"], source.total_rows, source.skipped_rows) == (Y * 3, 3, 5)


def test_a_header_that_recurs_in_another_case_or_order(read, refusal):
    assert read(as_csv([HEADER, *ROWS, ["SHOP", " X", "Y"], *ROWS])).profile.rows == 24
    assert "another order" in refusal(as_csv([HEADER, *ROWS, HEADER[::-1], *ROWS])).detail


def test_joined_files_of_words_with_byte_order_marks(read, small_pieces):
    rows = [["red", "no"], ["blue", "yes"], ["red", "yes"]] * 9
    table = read(("\ufeff" + as_csv([["g", "y"], *rows], quoting=csv.QUOTE_ALL)) * 20)
    assert (table.profile.rows, table.profile.source.skipped_rows) == (540, 19)


@pytest.mark.parametrize(
    "rows",
    [
        [["low", "no"], ["high", "yes"], ["low", "yes"], ["high", "no"]] * 9,
        [["low", "no"], ["high", "yes"]] * 9,
        [["ham" if at % 2 else "spam", f"Dear {name}"] for at, name in enumerate(NAMES)],
        [[f"2025-03-{at + 1:02}", name] for at, name in enumerate(NAMES)],
    ],
    ids=["levels", "two patterns", "texts", "dates"],
)
def test_words_without_a_header(read, refusal, rows):
    assert "`header_row`" in refusal(as_csv(rows)).detail
    assert read(as_csv(rows), header_row=0).profile.rows == len(rows)


def test_a_name_that_is_also_a_level(read):
    assert (
        read(as_csv([["smoker", "x"], *zip(["smoker", "not"] * 6, X, strict=True)])).profile.rows
        == 12
    )


@pytest.mark.parametrize("count", range(3_000, 3_090, 18))
def test_a_long_file_wherever_its_pieces_end(read, monkeypatch, count):
    monkeypatch.setattr("logitd.tables.formats.text.delimited.PIECE_BYTES", 2**13)
    monkeypatch.setattr("logitd.tables.formats.file.PIECE_ROWS", 1)
    x, y = np.random.default_rng(0).normal(size=count).round(2), np.arange(count) % 2
    rows = zip(np.where(y, "a", "b"), x, y, strict=True)
    footer = [["Moyenne", x.mean(), y.mean()], [None, x.sum(), y.sum()], ["Source: a survey"]]
    table = read(as_csv([HEADER, [None, "kg", "flag"], *rows, *footer]))
    assert len(table.parts) > 2
    assert table.profile.rows == count


@pytest.mark.parametrize("kind", WRITERS)
def test_skip_rows_counts_as_an_editor_does(read, small_pieces, kind):
    rows = [
        ["not", "the", "names"],
        HEADER,
        [],
        ["a", 0, 0],
        *ROWS * 30,
        ["two\nlines", 7, 7],
        ["b", 1],
    ]
    table = read(WRITERS[kind](rows), skip_rows=[1, 4, -2, -1])
    source = table.profile.source
    assert (contents(table)["y"], source.header_row, source.skipped_rows) == (Y * 30, 2, 3)
    assert source.blank_rows == (kind != "csv")


def test_skip_rows_in_a_format_without_a_header_row(read):
    assert contents(read(parquet_bytes({"x": X}), skip_rows=[1, -1, 99])) == {"x": X[1:-1]}


def test_skip_rows_adds_to_the_rules_unless_it_holds_0(read):
    text = as_csv([HEADER, *ROWS, TOTAL, ["a", 1, 1]])
    assert read(text, skip_rows=[-1]).profile.rows == 12
    assert read(text, skip_rows=[0, -1]).profile.rows == 13


@pytest.mark.parametrize("line", ["a,4", "Stray words in the middle\na,1,0"])
def test_a_short_line_that_may_be_data_is_refused(refusal, line):
    assert "Line 14 has" in refusal(as_csv([HEADER, *ROWS]) + line).detail


def test_a_stream_keeps_an_empty_row_for_each_that_is_no_data(tmp_path):
    rows = [HEADER, [None, "kg", "flag"], *ROWS, HEADER, *ROWS, ["a", 7, 7], TOTAL, ["Source: us"]]
    (tmp_path / "upload").write_text(as_csv(rows))
    batches = stream_batches(tmp_path / "upload", ReadOptions(skip_rows=[-3]), Limits())
    y = list(map(str, Y))
    assert pa.Table.from_batches(batches)["y"].to_pylist() == [None, *y, None, *y, None, None, None]
