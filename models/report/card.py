"""A bundle's model card: the 31 source attributes that HTI-1 asks of a predictive intervention."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from models.bundle import Bundle
from models.document.page import write_report
from models.document.sections import Entries, Section
from models.report.card_facts import Metrics, facts_of
from schemas.settings.site import Site

FILES = "model-card.html", "model-card.json"
PREFACE = (
    "This card follows the 31 source attributes that the HTI-1 rule asks of a predictive decision support "
    "intervention. Their headings were taken from a developer's published disclosure and reworded, so check them "
    "against the rule as it stands. Fallwatch is not certified health IT. What it cannot know is in a box for the "
    "site to complete: {wanted} of the 31 have one. Keep your answers in a copy, since this file is written afresh."
)


def write_card(
    folder: Path, bundle: Bundle, site: Site, training: Metrics, later: Metrics | None, *, simulated: bool
) -> None:
    """`training` and `later` are the figures of the training report and of an evaluation, with small counts hidden."""
    facts = facts_of(bundle, site, training, later)
    rows = tomllib.loads((files("models.report") / "card.toml").read_text())["attributes"]
    attributes = [_attribute(number, row, facts) for number, row in enumerate(rows, 1)]
    wanted = sum(bool(each["for_the_site"]) for each in attributes)
    sections = [
        Section("About this card", [facts["identity"], PREFACE.format(wanted=wanted)], {"attributes": attributes})
    ]
    for heading in dict.fromkeys(each["heading"] for each in attributes):
        entries = [
            (f"{each['number']}. {each['title']}", each["known"], each["for_the_site"])
            for each in attributes
            if each["heading"] == heading
        ]
        sections.append(Section(heading, [Entries(entries)]))
    write_report(folder, "Model card: inpatient fall risk", sections, simulated=simulated, files=FILES)


def _attribute(number: int, row: dict[str, str], facts: dict[str, str]) -> dict[str, Any]:
    """`unless` names the fact that spares the site its part."""
    known = " ".join(filter(None, (facts[row["fact"]] if "fact" in row else "", row.get("known"))))
    wanted = "" if "unless" in row and facts[row["unless"]] else row.get("site", "")
    return {"number": number, "heading": row["heading"], "title": row["title"], "known": known, "for_the_site": wanted}
