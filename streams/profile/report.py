"""A profile as text."""

from collections.abc import Iterator

from streams.profile.envelopes import NO_OFFSET
from streams.profile.summary import SUBJECTS, Counted, Coverage, Profile
from streams.terminal import section


def report(profile: Profile, top: int) -> list[str]:
    span = f", from {profile.first:%Y-%m-%dT%H:%MZ} to {profile.last:%Y-%m-%dT%H:%MZ}" if profile.first else ""
    lines = [f"Messages: {profile.messages:,}{span}. Dead letters: {profile.dead_letters:,}. Stays: {profile.stays:,}."]
    for subject, (title, _) in SUBJECTS.items():
        lines += _counted(title, profile.holds[subject], top)
    inputs = [(name, _share(coverage), coverage.needed_for) for name, coverage in profile.inputs.items()]
    lines += section("Inputs (share of stays that have one, and what needs it)", inputs if profile.stays else [])
    census = [(f"{n:>9,}", ward or "(no ward)") for ward, n in profile.census.items()]
    lines += section(f"Census at the end: {sum(profile.census.values()):,}", census)
    for table, codes in profile.unmapped.items():
        lines += _counted(f"Not mapped in [codes.{table}]", codes, top)
    return lines + section("To check", [(remark,) for remark in _remarks(profile)])


def _counted(title: str, values: list[Counted], top: int) -> list[str]:
    rows = [[f"{part:>9,}" if name == "count" else str(part) for name, part in value.items()] for value in values[:top]]
    return section(title + (f": the commonest {top} of {len(values):,}" if len(values) > top else ""), rows)


def _share(coverage: Coverage) -> str:
    return f"{coverage.share:7.1%}" if coverage.stays else "lacking"


def _remarks(profile: Profile) -> Iterator[str]:
    if not profile.stays:
        yield "There is no inpatient stay: include ADT messages or Encounters, and map the inpatient classes."
    elif lacking := [name for name, coverage in profile.inputs.items() if not coverage.stays]:
        yield f"No stay has: {', '.join(lacking)}. Add the feed that carries them, or map their codes."
    for value in profile.holds["offsets"]:
        if value["offset"] == NO_OFFSET:
            yield f"Messages with no UTC offset: {value['count']:,}. They are read in {profile.timezone} (`timezone`)."
    if len(profile.holds["keyed_by"]) > 1:
        yield "Patients are filed under several authorities. If two name the same numbers, set [identity.aliases]."
    if profile.unlinked_patients:
        yield f"Patients whose record number was never seen, and who are not scored: {profile.unlinked_patients:,}."
    if profile.unmatched_reports:
        yield f"Reported falls that match no stay: {profile.unmatched_reports:,}. `fallwatch score` lists them."
    if profile.counted_early:
        yield (
            f"To bound memory, the {profile.counted_early:,} patients silent for longest were counted before the end. "
            "A later message about one of them may count a stay twice."
        )
