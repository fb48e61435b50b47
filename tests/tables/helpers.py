"""Writing tables in each format, and reading back what their cells mean."""

import csv
import io
import json
import math
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

from logitd.tables.cells.cells import cell_text, level_text
from logitd.tables.cells.columns import moments, numbers


def profile_of(table, name):
    return next(column for column in table.profile.columns if column.name == name)


def values(table, name):
    """The column as training sees it: numbers, seconds, levels or texts, with None for missing."""
    column, found = profile_of(table, name), []
    for part in table.parts:
        array = part.read([name]).column(0)
        if column.type in ("numeric", "date"):
            read = numbers if column.type == "numeric" else moments
            floats = read(array, column.spelling, name, part.first_row).tolist()
            found += [None if math.isnan(value) else value for value in floats]
        else:
            read = level_text if column.type == "categorical" else cell_text
            found += [read(cell, column.spelling) for cell in array.to_pylist()]
    return found


def contents(table):
    return {column.name: values(table, column.name) for column in table.profile.columns}


def rows_of(columns):
    return list(zip(*columns.values(), strict=True))


def csv_text(columns, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows([list(columns), *rows_of(columns)])
    return text.getvalue()


def with_target(cells, name="a", **dialect):
    return csv_text({name: cells, "y": [row % 2 for row in range(len(cells))]}, **dialect)


def objects(columns):
    return [dict(zip(columns, row, strict=True)) for row in rows_of(columns)]


def json_lines(columns):
    return "".join(json.dumps(row, default=str) + "\n" for row in objects(columns))


def parquet_bytes(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def xlsx_bytes(merged=(), **sheets):
    """Each sheet is a list of rows, or a map from addresses to cells."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, cells in sheets.items():
        sheet = workbook.create_sheet(name)
        for item in cells:
            if isinstance(cells, dict):
                sheet[item] = cells[item]
            else:
                sheet.append(item)
        for cells_range in merged:
            sheet.merge_cells(cells_range)
    sink = io.BytesIO()
    workbook.save(sink)
    return sink.getvalue()


def xls_bytes(rows):
    workbook, sink = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("s")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            style = xlwt.easyxf(num_format_str="yyyy-mm-dd" if hasattr(cell, "year") else "General")
            sheet.write(number, column, cell, style)
    workbook.save(sink)
    return sink.getvalue()


def zip_bytes(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def ods_bytes(rows):
    """A cell or a row that starts with `<` is XML already."""

    def cell_xml(cell):
        if cell is None or str(cell).startswith("<"):
            return cell or "<table:table-cell/>"
        kind = "string" if isinstance(cell, str) else "float"
        value = "" if isinstance(cell, str) else f' office:value="{cell}"'
        text = f"<text:p>{cell}</text:p>"
        return f'<table:table-cell office:value-type="{kind}"{value}>{text}</table:table-cell>'

    body = "".join(
        row
        if isinstance(row, str)
        else f"<table:table-row>{''.join(map(cell_xml, row))}</table:table-row>"
        for row in rows
    )
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="s">'
        f"{body}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zip_bytes({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})
