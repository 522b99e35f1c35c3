"""Writes a simulated history: the raw messages, and the truth beside them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

import orjson

from models.simulation import meds, tables
from models.simulation.clock import rfc3339
from models.simulation.course import REPORTED_SHARE
from models.simulation.hospital import simulate
from models.simulation.local_codes import site_file
from models.simulation.messages import Format, feed, patient_key
from models.simulation.stay import Stay

PROGRESS_EVERY = 500

Layout = Literal["tables", "meds"]
LAYOUTS = {"tables": (tables.write_tables, tables.QUERIES), "meds": (meds.write_meds, meds.QUERIES)}
"""Each has its writer, and the queries that read what it writes."""


@dataclass(slots=True)
class Summary:
    """`site` is the site file that fits the messages, if they need one and it could be written."""

    truth: Path
    site: Path | None = None
    files: list[Path] = field(default_factory=list)
    admissions: int = 0
    emergency_only: int = 0
    messages: int = 0
    falls: int = 0
    reported_falls: int = 0

    def count(self, stay: Stay) -> None:
        if stay.inpatient_at is None:
            self.emergency_only += 1
        else:
            self.admissions += 1
        self.falls += len(stay.falls)
        self.reported_falls += sum(fall.reported for fall in stay.falls)


def write_history(
    out: Path,
    admissions: int,
    seed: int,
    *,
    format: Format | Layout = "mixed",
    noise: bool = False,
    reported_share: float = REPORTED_SHARE,
    fall_rate: float = 1,
    realistic: bool = False,
    mishaps: bool = False,
    unmapped: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Summary:
    """Write `messages/feed.hl7`, `messages/feed.ndjson` and `truth.jsonl` under `out`, over any earlier history.

    A `Layout` writes the folder of its name instead of the messages, with no mishaps, and `messages` counts its rows.
    That, or the `realistic` hospital, adds `site.toml`, unless another file has that name: it may be a user's own.
    `progress` is called now and then, and at the last admission, with the number of admissions so far.
    """
    stays = simulate(
        admissions,
        seed,
        noise=noise,
        reported_share=reported_share,
        fall_rate=fall_rate,
        realistic=realistic,
        unmapped=unmapped,
    )
    wire: Format = "hl7" if format == "tables" or format == "meds" else format
    summary = Summary(truth=out / "truth.jsonl")

    def recorded() -> Iterator[Stay]:
        with summary.truth.open("wb") as truth:
            for stay in stays:
                truth.write(orjson.dumps(truth_record(stay, wire), option=orjson.OPT_APPEND_NEWLINE))
                summary.count(stay)
                is_due = summary.admissions % PROGRESS_EVERY == 0 or summary.admissions == admissions
                if progress and is_due and stay.inpatient_at is not None:
                    progress(summary.admissions)
                yield stay

    if format in LAYOUTS:
        write, queries = LAYOUTS[format]
        summary.messages, summary.files = write(recorded(), out / format)
        summary.site = _write_site(out / "site.toml", site_file(queries, realistic=realistic))
    else:
        summary.messages, summary.files = _write_messages(feed(recorded(), wire, mishaps=mishaps), out / "messages")
        summary.site = _write_site(out / "site.toml", site_file()) if realistic else None
    return summary


def truth_record(stay: Stay, format: Format) -> dict[str, Any]:
    record: dict[str, Any] = {
        "type": "truth",
        "patient": patient_key(stay, format),
        "stay": stay.visit,
        "hospital": stay.patient.hospital.name,
        "admit": rfc3339(stay.admit),
        "discharge": rfc3339(stay.discharge),
        "falls": [
            {
                "at": rfc3339(fall.at),
                "harm": fall.harm,
                "harm_probability": fall.harm_probability,
                "assisted": fall.assisted,
                "reported": fall.reported,
                "noted": fall.noted,
            }
            for fall in stay.falls
        ],
        "hazard": [{"from": rfc3339(step.start), "falls_per_day": step.falls_per_day} for step in stay.hazard],
    }
    if stay.realistic:
        record["arrival"] = record["admit"]
        record["admit"] = None if stay.inpatient_at is None else rfc3339(stay.inpatient_at)
    return record


def _write_site(path: Path, text: str) -> Path | None:
    if not path.exists():
        path.write_text(text)
    return path if path.read_bytes() == text.encode() else None


def _write_messages(messages: Iterator[tuple[float, bytes]], folder: Path) -> tuple[int, list[Path]]:
    hl7, ndjson = folder / "feed.hl7", folder / "feed.ndjson"
    folder.mkdir(parents=True, exist_ok=True)
    # A file left by a run in another format would be read as part of this history.
    hl7.unlink(missing_ok=True)
    ndjson.unlink(missing_ok=True)
    files: dict[Path, BinaryIO] = {}
    written = 0
    with ExitStack() as stack:
        for _, message in messages:
            path = hl7 if message.startswith(b"MSH") else ndjson
            if path not in files:
                files[path] = stack.enter_context(path.open("wb"))
            files[path].write(message + b"\n")
            written += 1
    return written, sorted(files)
