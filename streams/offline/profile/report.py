"""A profile as text."""

import math
from collections.abc import Iterator

from models.features.needs import MOST_LOST
from streams.offline.profile.envelopes import NO_OFFSET
from streams.offline.profile.summary import SUBJECTS, Counted, Coverage, Profile
from streams.runtime.terminal import section

MUST_BE_MAPPED = {"patient_class": "unknown classes", "drugs": "unknown drugs", "diagnoses": "unknown diagnoses"}
STATUS = {
    "carried": "carried",
    "partly": "partly",
    "other_form": "other unit or system",
    "other_code": "other code",
    "mapped": "not read",
    "absent": "absent",
}


def report(profile: Profile, top: int) -> list[str]:
    span = f", from {profile.first:%Y-%m-%dT%H:%MZ} to {profile.last:%Y-%m-%dT%H:%MZ}" if profile.first else ""
    lines = _verdict(profile)
    lines += [
        "",
        f"Messages: {profile.messages:,}{span}. Dead letters: {profile.dead_letters:,}. Stays: {profile.stays:,}.",
    ]
    for subject, (title, _) in SUBJECTS.items():
        lines += _counted(title, profile.holds[subject], top)
    inputs = [(name, _share(coverage), coverage.needed_for) for name, coverage in profile.inputs.items()]
    lines += section("Inputs (share of stays that have one, and what needs it)", inputs if profile.stays else [])
    needed = [
        (STATUS[one.status], f"{one.weight:6.1%}", f"{one.values:>9,}", one.name, one.detail)
        for one in profile.model_inputs
    ]
    lines += section("What the models need (share of a model's weight, and values sent)", needed)
    census = [(f"{n:>9,}", ward or "(no ward)") for ward, n in profile.census.items()]
    lines += section(f"Census at the end: {sum(profile.census.values()):,}", census) or ["", "Census at the end: 0"]
    for table, codes in profile.unmapped.items():
        lines += _counted(f"Not mapped in [codes.{table}]", codes, top)
    columns = [(file, ", ".join(headings)) for file, headings in profile.unread_columns.items() if headings]
    lines += section("Spreadsheet columns that are not read", columns)
    return lines + section("To check", [(remark,) for remark in _remarks(profile)])


def _verdict(profile: Profile) -> list[str]:
    tasks = list(_tasks(profile))
    shares = [
        (kind, f"{math.floor(1000 * share.read / share.of) / 10:5.1f}%", f"{share.read:,} of {share.of:,}")
        if share.of
        else (kind, "  none", "were sent")
        for kind, share in profile.readable.items()
    ]
    verdict = "Not ready to go live." if tasks else "All that was sent and that Fallwatch uses can be read."
    return [verdict, *section("Can be read", shares), *section("Before going live", [(task,) for task in tasks])]


def _tasks(profile: Profile) -> Iterator[str]:
    if not profile.stays:
        yield "There is no inpatient stay: include ADT messages or Encounters, and map the inpatient classes."
    elif not profile.inputs["scale"].stays:
        yield "No stay has a falls scale, so no one can be low: map its total under [codes.observations]."
    lacking = [one for one in profile.model_inputs if not one.values]
    if sum(one.weight for one in lacking) >= MOST_LOST:
        names = "; ".join(one.name for one in lacking)
        yield f"Send what the models need, under the codes and units that they were trained on, or retrain: {names}."
    if profile.dead_letters:
        yield f"Mend the cause of the dead letters: {profile.dead_letters:,}. They are listed below by reason."
    if profile.shared_numbers:
        yield (
            f"Record numbers that several people share, and that have no band: {profile.shared_numbers:,}. "
            "`fallwatch score` names them in its dead letters. Have the sender give each patient their own."
        )
    for table, what in MUST_BE_MAPPED.items():
        if codes := profile.unmapped.get(table):
            names = ", ".join(str(code["label"] or code["code"] or "one with no code") for code in codes[:3])
            yield f"Map the {what} under [codes.{table}]: {len(codes):,}, such as {names}."
    for reason, count in profile.unread_notes.items():
        yield f"Have notes sent as text. Not read, as each is {reason}: {count:,}."
    if profile.unlinked_patients:
        yield f"Patients whose record number was never seen, and who are not scored: {profile.unlinked_patients:,}."


def _counted(title: str, values: list[Counted], top: int) -> list[str]:
    rows = [[f"{part:>9,}" if name == "count" else str(part) for name, part in value.items()] for value in values[:top]]
    return section(title + (f": the commonest {top} of {len(values):,}" if len(values) > top else ""), rows)


def _share(coverage: Coverage) -> str:
    return f"{coverage.share:7.1%}" if coverage.stays else "lacking"


def _remarks(profile: Profile) -> Iterator[str]:
    if profile.stays and (lacking := [name for name, coverage in profile.inputs.items() if not coverage.stays]):
        yield f"No stay has: {', '.join(lacking)}. Add the feed that carries them, or map their codes."
    if profile.readable["orders"].of and not profile.readable["doses"].of:
        yield (
            f"No doses were sent. As-needed orders that may bear on falls: {profile.as_needed_orders:,}. "
            "These are shown and never counted, so a sedative given as needed raises no band and sends no page. "
            "A rise in dose is seen only in orders. Add the feed of doses: RAS or MedicationAdministration."
        )
    for value in profile.holds["offsets"]:
        if value["offset"] == NO_OFFSET:
            yield f"Messages with no UTC offset: {value['count']:,}. They are read in {profile.timezone} (`timezone`)."
    if len(profile.holds["keyed_by"]) > 1:
        yield "Patients are filed under several authorities. If two name the same numbers, set [identity.aliases]."
    if profile.unmatched_reports:
        yield f"Reported falls that match no stay: {profile.unmatched_reports:,}. `fallwatch score` lists them."
    if profile.counted_early:
        yield (
            f"To bound memory, the {profile.counted_early:,} patients silent for longest were counted before the end. "
            "A later message about one of them may count a stay twice."
        )
