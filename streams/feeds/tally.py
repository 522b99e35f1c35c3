"""Counts what the readers made of a run of messages. It holds nothing that identifies a patient."""

from collections import Counter

from schemas.read.parsed import Parsed

UNRECOGNISED = frozenset({"not_a_message", "bad_json"})


class Tally:
    def __init__(self) -> None:
        self.messages = 0
        self.recognised = 0
        self.dead_letters: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self.warnings: Counter[str] = Counter()
        self.unmapped = 0
        self.wrong_times = 0

    def add(self, parsed: Parsed) -> None:
        if not parsed.kind:
            return
        self.messages += parsed.copies
        self.wrong_times += parsed.wrong_times
        if not (parsed.faults and parsed.faults[0].code in UNRECOGNISED and parsed.kind == "unreadable"):
            self.recognised += parsed.copies
        self.unmapped += len(parsed.unmapped) * parsed.copies
        if parsed.faults:
            self.dead_letters[parsed.faults[0].code] += 1
        if parsed.skipped:
            self.skipped.update(parsed.skipped)
        if parsed.warnings:
            self.warnings.update(parsed.warnings)

    def lines(self) -> list[str]:
        lines = [f"Messages read: {self.messages:,}. Dead letters: {self.dead_letters.total():,}."]
        for title, counts in (("Dead letters", self.dead_letters), ("Skipped", self.skipped)):
            if counts:
                lines.append(f"{title}: " + ", ".join(f"{name} ({n:,})" for name, n in counts.most_common(20)))
        lines += [f"Warning ({n:,}): {warning}" for warning, n in self.warnings.most_common(20)]
        if self.unmapped:
            lines.append(f"Codes that are not mapped: {self.unmapped:,}. `fallwatch profile` lists the commonest.")
        return lines
