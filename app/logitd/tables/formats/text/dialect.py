"""The character between cells. Quoting is never guessed: a sample may have none of it."""

import re
from itertools import dropwhile

import clevercsv

from logitd.errors import Refusal
from logitd.tables.cells.cells import quoted

SEP_LINE = re.compile(rb'"?sep=([\t!#-/:-@|~])"?[\r\n]', re.IGNORECASE)

_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_LINES = 24
# The detector's time grows with the sample, and with every mark that might be a quote or an escape.
_SAMPLE_WIDTH = 48
_OUTLINE = (
    (re.compile(r"""(?<![^,;\t|\n ])(?:"(?:[^"]++|"")*+"?|'[^'\n]*+'(?![^,;\t|\n ]))"""), "a"),
    (re.compile(r"[-+.\d]++"), "1"),
    (re.compile(r"1?[^,;\t|\n 1][^,;\t|\n ]*+"), "a"),
    (re.compile(r"a, (?=a.*[;\t])"), ""),  # A name such as `mass, kg`.
    (re.compile(r"(?m)^ +| +$| +(?=[ ,;\t|])|(?<=[,;\t|]) +"), ""),
)


def choose_delimiter(start: bytes, given: str | None) -> str:
    if given is not None:
        return _checked(_NAMED.get(given, given))
    if stated := SEP_LINE.match(start):
        return stated[1].decode()
    lines = _outline(start)
    marks = [*",;\t|", *(" " if _are_aligned(lines) else "")]
    sample = "\n".join(line[:_SAMPLE_WIDTH] for line in lines)
    dialect = clevercsv.Detector().detect(sample, delimiters=marks, method="consistency")
    return str((dialect and dialect.delimiter) or ",")


def _outline(start: bytes) -> list[str]:
    """The first lines, with `1` for each number and `a` for each word or quoted cell."""
    # The header of a wide table may fill the usual sample by itself.
    first_lines = start[: 2**20].splitlines(keepends=True)[:3]
    sample = start[: max(2**15, sum(map(len, first_lines)))]
    lines = [line for line in sample.splitlines() if line.strip()]
    uncommented = list(dropwhile(lambda line: line.startswith(b"#"), lines)) or lines
    text = b"\n".join(uncommented[:_SAMPLE_LINES]).decode(errors="ignore")
    for pattern, short in _OUTLINE:
        text = pattern.sub(short, text)
    return list(filter(str.strip, text.split("\n")))


def _are_aligned(lines: list[str]) -> bool:
    """Whether spaces may be delimiters: text has them too."""
    later = lines[len(lines) // 2 :]
    # Under one word, spaces are within the cells of one column, unless names head numbers.
    titled = len(lines) > 2 and "1" not in lines[1] and all("1" in line.split() for line in later)
    if not any(" " in line for line in lines[: 2 if titled else 1]):
        return False
    spaces = sorted(len(line.split()) - 1 for line in later)
    usual = spaces[len(spaces) // 2]
    return usual > 0 and spaces.count(usual) >= 0.75 * len(spaces)


def _checked(delimiter: str) -> str:
    if not re.fullmatch(r'(?!["0-9A-Za-z])[\t\x01\x1f -~]', delimiter):
        detail = f"`delimiter` is {quoted(delimiter)}. Give one punctuation mark, `tab` or `space`."
        raise Refusal("invalid_parameter", detail)
    return delimiter
