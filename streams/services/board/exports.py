"""The quality figures as a sheet, and how any sheets are downloaded."""

import asyncio

from aiohttp import web

from schemas.write.sheets import XLSX, Cell, Sheet, Verbatim, as_csv, as_xlsx
from streams.services.board.quality import COUNTS, RATED, Quality

HEADINGS = ["ward", "month", "whole_month", "patient_days", *COUNTS, *(f"{name}_per_1000_days" for name in RATED)]


async def download(request: web.Request, name: str, sheets: list[Sheet]) -> web.Response:
    """Answer with a file in the form that the address names. A CSV file holds the first sheet alone."""
    form = request.match_info["form"]
    headers = {"Content-Disposition": f'attachment; filename="{name}.{form}"'}
    if form == "csv":
        return web.Response(body=as_csv(sheets[0]), content_type="text/csv", charset="utf-8", headers=headers)
    body = await asyncio.to_thread(as_xlsx, sheets)  # open pages must not wait for it
    return web.Response(body=body, content_type=XLSX, headers=headers)


def quality_sheet(quality: Quality, ward: str | None) -> Sheet:
    rows: list[list[Cell]] = []
    for (name, month), tally in quality.cells.items():
        if ward in (None, name):
            rates = [None if (rate := tally.rate(count)) is None else round(rate, 2) for count in RATED]
            whole = "no" if month in quality.partial else "yes"
            counts = [tally.counts[count] for count in COUNTS]
            rows.append([name, Verbatim(month), whole, round(tally.days, 2), *counts, *rates])
    return Sheet("Falls", HEADINGS, rows)
