from io import StringIO

import pytest
from rich.console import Console

from logitd.cli.terminal import plain, table

ROWS = [["short", 1.5, None, "x"], ["日本語 and [bold]more\n", 12_000, plain("odd", "red"), ""]]


def printed(renderable, width):
    console = Console(file=StringIO(), width=width, markup=False)
    console.print(renderable)
    return console.file.getvalue()


@pytest.mark.parametrize("width", [30, 200])
@pytest.mark.parametrize("rows", [ROWS, []])
def test_a_table_looks_as_rich_would_lay_it_out(rows, width):
    shown = table(["Name", "Estimate", "Note", "Last"], rows)
    assert printed(shown, width) == printed(shown.folded(), width)
