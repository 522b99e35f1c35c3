"""The accuracy of `fallwatch notes` on labelled notes that may have times and a type. It prints no note text.

    python -m benchmarks.note_accuracy models/notes/corpus/dev/mixed.jsonl

A line has the command's fields, and `kind`, `fall` and `earlier_fall`. It may have `head_strike` and `injury`.
"""

import argparse
import json
from pathlib import Path

from models.document.sections import interval
from models.notes.figures import accuracy
from models.stats.estimates import proportion
from schemas.settings.site import Site
from streams.engine.intake import open_detector
from streams.offline.loose_notes import loose_note, verdict


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}, {interval(proportion(sum(flags), len(flags)))}" if flags else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path)
    rows = [json.loads(line) for line in parser.parse_args().notes.read_text(encoding="utf-8").splitlines()]
    site = Site()
    detector, notes = open_detector(site), [loose_note(row, site.zone) for row in rows]
    readings = detector.read([loose.note.text for loose in notes])
    pairs = [(row, verdict(*read, site.zone)) for row, *read in zip(rows, notes, readings, strict=True)]
    print(detector.version)
    for kind in sorted({row["kind"] for row in rows}):
        own = [(bool(found["fall"]), bool(row["fall"]), str(row["id"])) for row, found in pairs if row["kind"] == kind]
        flags, falls, names = map(list, zip(*own, strict=True))
        if not any(falls):
            print(f"{kind}: no falls: flagged {share(flags)}")
            continue
        result = accuracy(flags, falls, names)
        f1, sensitivity, ppv = map(interval, (result.f1, result.sensitivity, result.ppv))
        print(f"{kind}: {len(own)} notes, {sum(falls)} falls: F1 {f1}, sensitivity {sensitivity}, PPV {ppv}")
    missed = [bool(found["evidence"]) for row, found in pairs if row["fall"] and not found["fall"]]
    print(f"Missed falls that reach review: {share(missed)}")
    doubted = [bool(found["evidence"]) and not found["fall"] for row, found in pairs if not row["fall"]]
    print(f"Notes with no fall that wait for review: {share(doubted)}")
    earlier = [bool(found["fall"]) for row, found in pairs if row["earlier_fall"] and not row["fall"]]
    print(f"Notes with only an earlier fall that were flagged: {share(earlier)}")
    both = [(row, found) for row, found in pairs if row["fall"] and found["fall"]]
    for field in ("head_strike", "injury"):
        present, absent = (
            [bool(found[field]) for row, found in both if row.get(field) is is_so] for is_so in (True, False)
        )
        print(f"{field}, of the falls found: said where present {share(present)}; said where absent {share(absent)}")


if __name__ == "__main__":
    main()
