"""Writes tables as an xlsx workbook (ECMA-376) directly, since a library's object for each cell is slow."""

import io
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from html import escape
from math import isfinite
from string import ascii_uppercase
from zipfile import ZIP_DEFLATED, ZipFile

Value = str | int | float | date | None
Table = tuple[str, Sequence[str], Sequence[Sequence[Value]]]
"""A title, the headings and the rows."""

DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
"""A spreadsheet reads _x0041_ as the letter A."""
DAY_ZERO, DAY = datetime(1899, 12, 30, tzinfo=UTC), timedelta(days=1)
CELL_CHARACTERS = 32_767
WIDEST_COLUMN = 50
TEXT, HEADING, DATE, TIME = 1, 2, 3, 4
"""These are places in the list of cell formats below. Format 49 keeps text as text, even once it is edited."""
STYLES = f"""<styleSheet xmlns="{MAIN}">
<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>
<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="5"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>
<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"""
FROZEN = '<pane xSplit="2" ySplit="1" topLeftCell="C2" activePane="bottomRight" state="frozen"/>'


def as_xlsx(tables: Sequence[Table]) -> bytes:
    """Return a workbook with a sheet for each table."""
    texts: dict[str, int] = {}
    parts = [("worksheet", f"worksheets/sheet{n}.xml", _sheet(*table[1:], texts)) for n, table in enumerate(tables, 1)]
    parts += [("sharedStrings", "sharedStrings.xml", _shared(texts)), ("styles", "styles.xml", STYLES)]
    names = "".join(
        f'<sheet name="{escape(table[0])}" sheetId="{n}" r:id="rId{n}"/>' for n, table in enumerate(tables, 1)
    )
    files = {
        "[Content_Types].xml": _types([("sheet.main", "workbook.xml"), *(part[:2] for part in parts)]),
        "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATION}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{names}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(part[:2] for part in parts),
        **{f"xl/{name}": xml for _, name, xml in parts},
    }
    out = io.BytesIO()
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name, xml in files.items():
            book.writestr(name, DECLARATION + xml)
    return out.getvalue()


def _types(parts: Iterable[tuple[str, str]]) -> str:
    own = "".join(f'<Override PartName="/xl/{name}" ContentType="{MEDIA_TYPE}.{kind}+xml"/>' for kind, name in parts)
    return (
        f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="xml" ContentType="application/xml"/>'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f"{own}</Types>"
    )


def _relations(parts: Iterable[tuple[str, str]]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{RELATION}/{kind}" Target="{name}"/>'
        for n, (kind, name) in enumerate(parts, 1)
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{listed}</Relationships>'


def _shared(texts: Iterable[str]) -> str:
    safe = (LIKE_AN_ESCAPE.sub("_x005F_", escape(NOT_IN_XML.sub("", text[:CELL_CHARACTERS]))) for text in texts)
    listed = "".join(f'<si><t xml:space="preserve">{text}</t></si>' for text in safe)
    return f'<sst xmlns="{MAIN}">{listed}</sst>'


def _sheet(headings: Sequence[str], rows: Sequence[Sequence[Value]], texts: dict[str, int]) -> str:
    """Each text is added to `texts`, and its cell holds its place there."""
    letters, columns = [_letters(n) for n in range(len(headings))], zip(headings, *rows, strict=True)
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{_width(column)}" customWidth="1"/>' for n, column in enumerate(columns, 1)
    )
    data = "".join(_row(row, str(n), letters, texts) for n, row in enumerate([headings, *rows], 1))
    view = f'<sheetViews><sheetView workbookViewId="0">{FROZEN if len(headings) > 2 else ""}</sheetView></sheetViews>'
    size = f'<dimension ref="A1:{letters[-1]}{len(rows) + 1}"/>'
    return f'<worksheet xmlns="{MAIN}">{size}{view}<cols>{widths}</cols><sheetData>{data}</sheetData></worksheet>'


def _letters(column: int) -> str:
    before, last = divmod(column, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]


def _width(column: Iterable[Value]) -> int:
    shown = (len("2026-03-02 08:00" if isinstance(one, datetime) else str(one or "")) for one in set(column))
    return min(max(shown), WIDEST_COLUMN) + 2


def _row(values: Sequence[Value], line: str, letters: list[str], texts: dict[str, int]) -> str:
    cells, text_style = [], f's="{HEADING if line == "1" else TEXT}" t="s"'
    for column, value in zip(letters, values, strict=True):
        if value is None or value == "":
            continue
        if isinstance(value, str):
            cells.append(f'<c r="{column}{line}" {text_style}><v>{texts.setdefault(value, len(texts))}</v></c>')
        elif isinstance(value, datetime):
            cells.append(f'<c r="{column}{line}" s="{TIME}"><v>{(value.replace(tzinfo=UTC) - DAY_ZERO) / DAY}</v></c>')
        elif isinstance(value, date):
            cells.append(f'<c r="{column}{line}" s="{DATE}"><v>{(value - DAY_ZERO.date()).days}</v></c>')
        elif isfinite(value):
            cells.append(f'<c r="{column}{line}"><v>{+value}</v></c>')  # the sign turns a boolean into a number
    return f'<row r="{line}">{"".join(cells)}</row>'
