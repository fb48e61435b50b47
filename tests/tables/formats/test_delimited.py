import gzip

import pyarrow as pa
import pytest

from logitd.tables.storage.parts import pack_column, pack_columns
from logitd.tables.storage.table import PREVIEW_FILE, open_table, preview_rows
from tests.tables.helpers import contents, csv_text, values

CLEAN = "town,depth,mass\nKöln,1.5,3750\nNîmes,22.25,980\nKöln,3,4200\n"
TABLE = {"town": ["Köln", "Nîmes", "Köln"], "depth": [1.5, 22.25, 3], "mass": [3750, 980, 4200]}
EUROPEAN = "town;depth;mass\nKöln;1,5;3.750\nNîmes;22,25;980\nKöln;3;4.200\n"

SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'town,depth,mass\nKöln,"1,5",3750\nNîmes,"22,25",980\nKöln,3,4200',
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "sep line": "sep=;\r\n" + EUROPEAN,
    "title": "Wells of 2025\n\n" + CLEAN,
    "padded title": "Wells of 2025;;\n;;\n" + EUROPEAN,
    "title with a comma": "Wells, by town\n" + CLEAN,
    "comments": "# Exported: today\n# By: me, you, and them, too\n" + CLEAN,
    "scattered notes": "Wells,,by town\n,deep ones,\n" + CLEAN,
    "many comments": "# One, of many\n" * 30 + EUROPEAN,
    "group names": "Place,Measures,\n" + CLEAN,
    "blank rows": CLEAN.replace("980\n", "980\n\n,,\n  \n , ,\n") + ",,\n\n",
    "spaces": CLEAN.replace(",", ", "),
    "padded quotes": 'town, "depth", mass\n"Köln", "1.5" , 3750\n "Nîmes",22.25,980\nKöln,3,4200',
    "single spaces": CLEAN.replace(",", " "),
    "aligned": " town  depth mass \n Köln    1.5 3750\r\nNîmes  22.25  980\n\n Köln \t 3   4200",
    "aligned, quoted": "town  'depth'  mass\n'Köln'  1.5 3750\n \"Nîmes\" 22.25  980\nKöln 3 4200 ",
    "aligned, decimal commas": EUROPEAN.replace(";", "   "),
    "aligned, with a title": "Wells\n" + CLEAN.replace(",", "  "),
    "aligned, with a comment": "# Wells of 2025\n" + CLEAN.replace(",", "  "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "delimiter after the header": CLEAN.replace("mass", "mass,"),
    "totals": CLEAN + "Total,26.75,8930\n",
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "big-endian with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(EUROPEAN.encode("cp1252")),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert contents(read(SAVED_AS[way])) == TABLE


def test_the_profile_says_how_the_file_was_read(read):
    table = read(("Wells\n" + EUROPEAN + ";;\nTotal;26,75;8.930\n").encode("cp1252"))
    source = table.profile.source
    assert (source.encoding, source.delimiter, source.header_row) == ("cp1252", ";", 2)
    assert (table.profile.rows, source.blank_rows, source.total_rows) == (3, 1, 1)
    assert open_table(table.folder) == table


def test_one_column_of_text_has_no_delimiter(read):
    notes = ["late, again", "fine; thanks", "ok", "a | b", "good", "bad"]
    assert contents(read(csv_text({"note": notes}))) == {"note": notes}


@pytest.mark.parametrize(
    "cells", [["New York", "San Jose"], ["2025-03-04 10:00", "2025-03-05 9:30"]]
)
def test_one_column_is_not_split_at_its_spaces(read, cells):
    assert [column.name for column in read(csv_text({"a": cells * 3})).profile.columns] == ["a"]


def test_a_company_named_total_is_a_row(read):
    assert read("firm,sales,y\nShell,30,1\nBP,20,1\nEni,9,0\nTotal,25,1\n").profile.rows == 4


def test_the_preview_has_cells_as_written(read):
    table = read('a,b,c\r\n007,"say ""hi""\r\n, twice",\r\n 1.50,"",x\r\n')
    assert preview_rows(table.folder / PREVIEW_FILE, 5) == [
        {"a": "007", "b": 'say "hi"\r\n, twice', "c": ""},
        {"a": " 1.50", "b": "", "c": "x"},
    ]


def test_the_preview_runs_across_parts(read, small_pieces):
    table = read(csv_text({"a": range(3_000), "b": range(3_000)}))
    assert len(table.parts) > 2
    rows = preview_rows(table.folder / PREVIEW_FILE, 2_500)
    assert [row["a"] for row in rows] == [str(row) for row in range(2_500)]


def test_quotes_inside_an_unquoted_cell_are_text(read):
    table = read('item,y\n5" nail,1\n"Big" Joe,0\n"a, b",1\n7" nail,0\nend,1\n')
    assert values(table, "item") == ['5" nail', '"Big" Joe', "a, b", '7" nail', "end"]


@pytest.mark.parametrize("later", ["plain", '"quoted"'])
def test_a_quote_that_never_closes_is_refused_with_its_line(refusal, small_pieces, later):
    rows = [f"{row},{later}" for row in range(1_000)]
    rows[700] = '700,"open'
    refused = refusal("\n".join(["a,b", *rows]))
    assert (refused.code, refused.row) == ("unreadable_file", 701)
    assert "Line 702 opens a quote" in refused.detail


@pytest.mark.parametrize("line", ["1", "1,2,3"])
@pytest.mark.parametrize("row", [2, 900])
def test_a_row_of_another_length_is_refused_with_its_line(refusal, small_pieces, line, row):
    rows = ['5,"two\r\nlines"'] * 1_000
    rows[row - 1] = line
    refused = refusal("\r\n".join(["Title", "a,b", *rows]))
    assert refused.row == row
    assert f"Line {2 * row + 1} has" in refused.detail


def test_two_line_cells_throughout_ten_megabytes(read):
    notes = [f'line {row % 50}, "quoted"\nand {"more " * 15}text' for row in range(100_000)]
    text = csv_text({"note": notes, "row": range(len(notes))})
    table = read(text)
    assert len(text) > 10e6
    assert len(table.parts) > 1
    assert contents(table) == {"note": notes, "row": list(range(len(notes)))}


def test_a_late_accent_decides_the_encoding(read, small_pieces):
    table = read(("a,y\n" + "plain,1\n" * 5_000 + "café,0\n").encode("cp1252"))
    assert (table.profile.source.encoding, values(table, "a")[-1]) == ("cp1252", "café")


def test_mixed_encodings_are_refused(refusal, small_pieces):
    refused = refusal(("a,y\n" + "thé,1\n" * 9_000).encode() + "café,0\n".encode("cp1252"))
    assert "`encoding`" in refused.detail
    assert "caf" in refused.detail


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Москва Казань", "cp1251"),
        ("東京都 札幌ポート 大阪府", "cp932"),
        ("北京 上海 广州 深圳", "gb18030"),
        ("서울 부산", "cp949"),
        ("España Málaga", "cp1252"),
        ("Århus Tromsø", "cp1252"),
        ("Zoë", "cp1252"),
    ],
)
@pytest.mark.parametrize("mark", ",\t")
def test_common_code_pages_are_told_apart(read, words, encoding, mark):
    rows = [f"{word}{mark}{row / 7}\n" for row, word in enumerate(words.split() * 20)]
    table = read("".join([f"town{mark}x\n", *rows]).encode(encoding))
    assert values(table, "town") == words.split() * 20
    assert [warning.code for warning in table.profile.warnings] == ["encoding_guessed"]


def test_a_guessed_code_page_is_a_warning_that_shows_words_as_read(read):
    word, encoding = "Kraków-Płaszów", "cp1250"
    data = f"town,y\n{word},1\n".encode(encoding)
    table = read(data)
    [warning], [misread] = table.profile.warnings, values(table, "town")
    assert warning.code == "encoding_guessed"
    assert misread[:2] in warning.detail
    assert "`encoding`" in warning.detail
    table = read(data, encoding=encoding)
    assert (values(table, "town"), table.profile.warnings) == ([word], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_is_no_guess(read, encoding):
    assert read(CLEAN.encode(encoding)).profile.warnings == []


def test_as_many_commas_as_cells_are_decimal_commas(read):
    table = read("mass, kg;length, m\n1,5;2,5\n3,5;4,25\n")
    assert contents(table) == {"mass, kg": [1.5, 3.5], "length, m": [2.5, 4.25]}


def test_empty_and_repeated_names(read):
    table = read(",age,age, age_2 ,\n0,1,2,3,4\n1,2,3,4,5\n2,5,6,7,9\n")
    names = [column.name for column in table.profile.columns]
    assert names == ["unnamed_1", "age", "age_3", "age_2", "unnamed_5"]


@pytest.mark.parametrize("header", [",a,y", "Unnamed: 0,a,y", '"","a","y"', '"a","y"'])
def test_an_index_column_is_no_feature(read, header):
    index, a, _ = read(header + '\n"1",7,0\n"2",9,1\n"3",8,0\n').profile.columns
    assert (index.left_out, a.name, a.left_out) == ("identifier", "a", None)


def test_a_file_without_a_header_loses_no_row(read, refusal):
    text = "5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n"
    assert "`header_row`" in refusal(text).detail
    assert values(read(text, header_row=0), "x0") == [5.1, 4.9, 6.3]
    assert values(read("0,1,2\n4.5,3,1\n2,3,0\n"), "0") == [4.5, 2]


@pytest.mark.parametrize("row", [1, 2, 99])
def test_a_header_row_without_names_is_refused(refusal, row):
    assert f"Row {row} holds no" in refusal("sep=,\n\n" + CLEAN, header_row=row).detail


def test_overrides(read):
    text = "a:b\nx:y\nимя:n\nда:1,234\nнет:-999\nunknown:2,500\n".encode("cp1251")
    table = read(
        text,
        delimiter=":",
        encoding="cp1251",
        header_row=3,
        decimal=",",
        na_values=["unknown", "-999"],
    )
    assert contents(table) == {"имя": ["да", "нет", None], "n": [1.234, None, 2.5]}


@pytest.mark.parametrize(
    "override",
    [{"delimiter": value} for value in ("", ";;", '"', "\n", "é")]
    + [{"encoding": value} for value in ("nope", "zlib", "unicode_escape", "a\0")],
)
def test_an_impossible_override_is_refused(refusal, override):
    assert refusal(CLEAN, **override).code == "invalid_parameter"


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b"\n"1" 5 "x y"\n"4" 6 "z"\n',
        '"a"\t"b"\n"2"\t5\t"x y"\n"9"\t6\t"z"\n',
        " a |  b\n---+-----\n 5 | x y\n 6 | z\n(2 rows)\n\n",
        "       a     b\nFiat   5 'x y'\nVolvo  6     z\n",
        "| a | b |\n|--:|:----|\n| 5 | x y |\n| 6 | z |\n",
    ],
)
def test_what_r_and_database_shells_print(read, text):
    table = read(text)
    assert (values(table, "a"), values(table, "b")) == ([5, 6], ["x y", "z"])


def test_a_space_before_a_quote_is_dropped_only_outside_cells(read, small_pieces):
    table = read("a, b\n" + ' "one, ""two"",\n ""3""", "x, "\n' * 300)
    assert values(table, "a") == ['one, "two",\n "3"'] * 300
    assert values(table, "b") == ["x,"] * 300


def test_a_long_header_of_questions_is_not_split_at_its_spaces(read):
    names = [f"How far do you agree with statement {at} of this long list" for at in range(700)]
    rows = [",".join(str((row * at) % 5) for at in range(700)) for row in range(1, 5)]
    table = read("\n".join([",".join(names), *rows]))
    assert [column.name for column in table.profile.columns] == names


def test_a_column_is_stored_alike_beside_others_and_alone():
    columns = [
        pa.array(cells * 4)
        for cells in (
            ["0.25", "-1.5", None, "1e3"],
            ["1", "007", "3", "4"],
            ["3.1", "3.10", "2.5", "3.1"],
            ["1.234", "2.345", "-99", "1.111"],
            ["0", "1", "1", "0"],
            ["1", "12E3", "3", "4"],
        )
    ]
    for table in columns, [*columns, pa.array(["1"] * 15 + ["NA"])]:
        together = pack_columns(table, ("-99",), [False] * len(table), [10] * len(table))
        alone = [pack_column(cells, ("-99",), False, 10) for cells in table]
        assert [(str(a), str(n)) for a, n in together] == [(str(a), str(n)) for a, n in alone]
