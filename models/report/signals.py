"""Which results the boosted model reads under the hospital's own codes, and which were left out or look too good."""

from models.bundle import Bundle
from models.dataset.examples import Examples, Suspect
from models.document.sections import Block, Section, Table, percent

TITLES_NAMED = 5


def signals_section(bundle: Bundle, examples: Examples) -> Section:
    titles = {signal.name: signal.title for signal in bundle.needs.signals}
    used = [need for need in bundle.needs.models.get("boosted", ()) if need.name in titles]
    tried, suspects = examples.counts["signals_tried"], examples.suspects
    blocks: list[Block] = [
        f"{tried:,} vital signs, results and flowsheet rows were common enough to try, and the boosted model reads "
        f"{len(used):,} of them. The choice was made again without each fold of patients."
    ]
    if used:
        rows = [(titles[need.name], percent(need.weight), percent(need.fresh, 0)) for need in used]
        headings = "Result (code, system, unit)", "Share of the model's gain", "Patients with a value in the last day"
        blocks.append(Table("What the live feed must carry", headings, rows))
    if suspects:
        blocks.append(_table(suspects))
    metrics = {
        "tried": tried,
        "used": [need.name for need in used],
        "suspects": [suspect._asdict() for suspect in suspects],
    }
    return Section("Results from the whole chart", blocks, {"signals": metrics}, _finding(suspects))


def suspects_section(suspects: list[Suspect]) -> Section:
    """This is for a report in which no signals were chosen."""
    metrics = {"suspects": [suspect._asdict() for suspect in suspects]}
    return Section("What may record the fall", [_table(suspects)], metrics, _finding(suspects))


def _table(suspects: list[Suspect]) -> Table:
    rows = [(one.title, "Left out" if one.left_out else "Kept: check it", one.why) for one in suspects]
    return Table("Left out of the models, or too good", ("Feature", "", "Why"), rows)


def _finding(suspects: list[Suspect]) -> str:
    """What was left out for its name alone is no news."""
    left_out = [one.title for one in suspects if one.left_out and not one.by_name]
    kept = [one.title for one in suspects if not one.left_out]
    sentences = []
    if left_out:
        sentences.append(f"Left out of the models, as it seems to record the fall or follow it: {_few(left_out)}.")
    if kept:
        sentences.append(
            f"Too good to be true, unless you know why: {_few(kept)}. If a row is charted because of a fall, map its "
            'code to "ignore" under [codes.observations], and train again.'
        )
    return " ".join(sentences)


def _few(titles: list[str]) -> str:
    more = f" and {len(titles) - TITLES_NAMED} more" if len(titles) > TITLES_NAMED else ""
    return "; ".join(titles[:TITLES_NAMED]) + more
