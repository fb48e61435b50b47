from datetime import UTC, datetime

from tests.tables.helpers import contents, ods_bytes, values, xls_bytes, xlsx_bytes

ROWS = [["shop", "x"], *(["ab"[row % 2], row / 2] for row in range(12))]


def test_xls(read):
    table = read(xls_bytes([["Title"], ["day", "x"], [datetime(2025, 3, 4), 1.5], [None, 2]]))
    day = datetime(2025, 3, 4, tzinfo=UTC).timestamp()
    assert (contents(table), table.profile.source.format) == (
        {"day": [day, None], "x": [1.5, 2]},
        "xls",
    )


def test_cells_merged_down_a_column(read):
    rows = [[None, "region", "x"], [None, "North", 1], [None, None, 2], [None, None, 3]]
    assert values(read(xlsx_bytes(["B2:B3"], s=rows)), "region") == ["North", "North", None]
    north = (
        '<table:table-cell table:number-rows-spanned="2" office:value-type="string">'
        "<text:p>North</text:p></table:table-cell>"
    )
    rows[1][1], rows[2][1] = north, "<table:covered-table-cell/>"
    assert values(read(ods_bytes(rows)), "region") == ["North", "North", None]


def test_a_header_of_two_rows_with_merged_cells(read):
    rows = [["shop", "Size", None, "y"], [None, "wide", "long", None], *[["a", 1, 2, 0]] * 3]
    table = read(xlsx_bytes(["A1:A2", "B1:C1", "D1:D2"], s=rows))
    assert list(contents(table)) == ["shop", "wide", "long", "y"]


def test_a_cover_sheet_is_passed_over_and_named(read):
    cover = [["Report", "Shops"], ["By", "Sales"], ["Rows", 12]]
    profile = read(xlsx_bytes(About=cover, Data=ROWS, Codes=cover)).profile
    assert (profile.source.sheet, profile.source.other_sheets) == ("Data", ["About", "Codes"])
    assert [warning.code for warning in profile.warnings] == ["sheet_guessed"]


def test_the_small_table_before_a_large_one_is_read(read):
    profile = read(xlsx_bytes(Q1=ROWS, Q2=ROWS * 9)).profile
    assert (profile.source.sheet, profile.warnings) == ("Q1", [])


def test_repeated_ods_cells_count_against_the_limits(read, refusal):
    def repeated(attributes):
        cell = f'<table:table-cell table:number-columns-repeated="16000" {attributes}/>'
        return f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'

    assert read(ods_bytes([*ROWS, repeated("")])).profile.rows == 12
    filled = repeated('office:value-type="float" office:value="1"')
    assert refusal(ods_bytes([*ROWS, filled])).code == "limit_exceeded"
