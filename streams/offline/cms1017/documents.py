"""The FHIR resources in files of JSON or NDJSON. A measure needs all of its input, so a damaged file is refused."""

import codecs
import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from schemas.errors import UserError
from schemas.limits import NESTING
from schemas.read.fhir.context import Json
from schemas.read.hl7.er7 import BOM
from streams.feeds.files import Warn, files_in

JSON_FILE = re.compile(r".*\.(nd)?jsonl?(\.gz)?", re.IGNORECASE)
SPACE = re.compile(r"\s*")
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
"""Windows PowerShell saves what it is given as UTF-16."""
OTHER_FORMS = {
    b"<": "XML, which is not read. Export it as FHIR JSON",
    b"PK": "a zip archive or a workbook. Give JSON files",
}


class Entry(NamedTuple):
    resource: Json
    url: str = ""
    """Its Bundle gives it this address."""
    is_deleted: bool = False


def documents_in(paths: Iterable[Path], warn: Warn) -> Iterator[tuple[list[Entry], str]]:
    """Yield the entries of each Bundle or lone resource, with its place. A search's page also gives its own links."""
    for path in paths:
        for file in files_in([path], lambda _: None):
            is_fhir = False
            if not path.is_dir() or JSON_FILE.fullmatch(file.name) or _opens_as_json(file):
                for document, place in _documents(file):
                    with reading(place):
                        entries = list(_entries(document, "", 0))
                    is_fhir = is_fhir or bool(entries)
                    yield entries, place
            if not is_fhir:
                warn(f"{file}: left out, as it holds no FHIR resource in JSON")


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn an element of the wrong type into an error that names the place, and quotes nothing."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise UserError(f"{place}: an element does not have the form that FHIR R4 gives it. Mend it.") from None


def _opens_as_json(file: Path) -> bool:
    return next(_lines(file), b"").removeprefix(BOM).lstrip()[:1] == b"{"


def _lines(file: Path) -> Iterator[bytes]:
    try:
        if str(file) == "-":
            yield from _in_utf_8(sys.stdin.buffer)
            return
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            yield from _in_utf_8(stream)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{file} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _in_utf_8(stream: Iterable[bytes]) -> Iterator[bytes]:
    lines = iter(stream)
    first = next(lines, b"")
    if first.startswith(WIDE_MARKS):
        text = b"".join(chain([first], lines)).decode("utf-16", errors="replace")
        return iter(text.encode().splitlines(keepends=True))
    return chain([first], lines)


def _documents(file: Path) -> Iterator[tuple[Any, str]]:
    """Read a line at a time while each is a whole document, and then the rest of the file at once."""
    lines = _lines(file)
    for n, line in enumerate(lines, 1):
        if line := line.removeprefix(BOM).strip():
            try:
                document = orjson.loads(line)
            except orjson.JSONDecodeError:
                yield from _spread_documents(b"".join(chain([line, b"\n"], lines)), file, n)
                return
            yield document, f"{file}, line {n}"


def _spread_documents(raw: bytes, file: Path, line: int) -> Iterator[tuple[Any, str]]:
    for opening, form in OTHER_FORMS.items():
        if line == 1 and raw.startswith(opening):
            raise UserError(f"{file} is {form}.")
    text, start = raw.decode(errors="replace"), 0
    while start < len(text):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            raise UserError(f"{file}, from line {line}: it is not JSON, or is cut short. Export it again.") from None
        yield document, f"{file}, line {line}"
        end += len(space[0]) if (space := SPACE.match(text, end)) else 0
        line, start = line + text.count("\n", start, end), end


def _entries(document: Any, url: str, depth: int) -> Iterator[Entry]:
    if depth > NESTING:
        raise ValueError
    if isinstance(document, list):
        for one in document:
            yield from _entries(one, "", depth + 1)
    elif not isinstance(document, dict) or "resourceType" not in document:
        return
    elif document["resourceType"] != "Bundle":
        yield Entry(document, url)
    else:
        entries = document.get("entry") or []
        if document.get("type") == "searchset":
            yield Entry({"resourceType": "Bundle", "link": document.get("link") or []})
        for entry in reversed(entries) if document.get("type") == "history" else entries:  # it has the newest first
            request = entry.get("request") or {}
            if request.get("method") != "DELETE":
                yield from _entries(entry.get("resource"), entry.get("fullUrl") or "", depth + 1)
            elif "/" in (target := request.get("url", "").partition("/_history")[0]) and "?" not in target:
                kind, name = target.split("/")[-2:]
                yield Entry({"resourceType": kind, "id": name}, is_deleted=True)
