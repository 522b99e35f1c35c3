"""The first page: one recommendation, and one picture of what each way of flagging would mean on a ward."""

import numpy as np

from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks
from models.document.sections import Bar, Block, Comparison, Headline, Measure, Section
from models.judging.options import Options, has_enough_falls
from models.report.cohort import has_few_unjudged, summary_of
from models.report.names import score_colours
from models.report.recommendation import Advice
from models.report.ward_terms import BEDS, OnTheWard, on_the_ward, shift_hours
from models.stats.cells import in_words, shown
from models.stats.estimates import Estimate
from schemas.settings.site import Site

TOO_FEW = "Too few to show"


def first_page(advice: Advice, options: Options, examples: Examples, at: Landmarks, site: Site) -> Section:
    listed, colours = options.listed, score_colours(at)
    found = {option.score: on_the_ward(option, at, site) for option in listed}
    measures = _of_falls(list(found.values())) if has_enough_falls(at) else []
    beds = [
        _bar(BEDS * one.share_flagged, ".1f") if one.share_flagged is not None else TOO_FEW for one in found.values()
    ]
    measures.append(Measure(f"Patients flagged on a ward of {BEDS}", "Fewer is less work", beds, BEDS))
    if options.rules.pages:
        pages = [
            _with_interval(one.pages_a_shift, 1, ".1f") if option.pages else "A scale sends none"
            for option, one in zip(listed, found.values(), strict=True)
        ]
        title = f"Pages to that ward in a {shift_hours(site):.3g}-hour shift"
        measures.append(Measure(title, "Fewer is less interruption", pages))
    names = {one.name: colours[score] for score, one in found.items()}
    blocks: list[Block] = [
        Headline(advice.headline, advice.reason),
        Comparison("What each would mean on a ward", names, measures),
        _basis(options, examples, at),
    ]
    metrics = {
        "recommendation": advice._asdict(),
        "on_the_ward": {
            "beds": BEDS,
            "shift_hours": shift_hours(site),
            "stays_replayed": _replayed(options),
            "scores": found,
        },
    }
    return Section("Recommendation", blocks, metrics, advice.headline, is_cover=True)


def _of_falls(found: list[OnTheWard]) -> list[Measure]:
    flagged = [_with_interval(one.falls_flagged, 100, ".0f") for one in found]
    leads = [
        _bar(one.median_lead_hours, ".0f")
        if one.median_lead_hours
        else "None flagged"
        if one.falls_flagged
        else TOO_FEW
        for one in found
    ]
    return [
        Measure("Of 100 falls, flagged beforehand", "More is better", flagged, 100),
        Measure("Hours of warning before a flagged fall", "The median", leads),
    ]


def _bar(value: float, spec: str) -> Bar:
    return Bar(value, format(value, spec))


def _with_interval(found: Estimate | None, unit: float, spec: str) -> Bar | str:
    if not found:
        return TOO_FEW
    value, low, high = (unit * x for x in (found.value, found.low, found.high))
    return Bar(value, format(value, spec), f"{low:{spec}} to {high:{spec}}" if high else "")


def _replayed(options: Options) -> int | None:
    """A sample's size is rounded, so that it and the whole leave no exact remainder."""
    if not (pages := options.rules.pages):
        return None
    return shown(pages.stays) if pages.sampled.all() else round(pages.stays, -1) or None


def _basis(options: Options, examples: Examples, at: Landmarks) -> str:
    period, stays = summary_of(examples), len(np.unique(examples.rows["stay"]))
    sentences = [
        f"This rests on {in_words(stays)} stays from {period['from']} to {period['to']}, in which "
        f"{in_words(at.fell.sum())} falls came within a day of a midnight in a bed.",
        "Flagged means in the high band at the midnight before, going only by what was known then. Brackets hold 95% "
        "intervals.",
    ]
    falls = int(examples.rows["ends_in_fall"].sum())
    if has_few_unjudged(examples.rows):
        sentences.insert(1, "A few other falls are not judged, so the number of all falls is hidden.")
    elif has_enough_falls(at) and (unjudged := 5 * round(20 * (1 - at.fell.sum() / max(falls, 1)))) > 0:
        sentences.insert(
            1,
            f"The other falls, about {unjudged}% of all, are not judged: most came before the patient's first "
            "midnight, or after another fall that day.",
        )
    if pages := options.rules.pages:
        which = "every stay" if pages.sampled.all() else f"a random sample of about {_replayed(options) or 10:,} stays"
        sentences.append(
            f"Pages were counted by replaying {which} through the live alert rules. They include the pages after a "
            "fall, and leave out those for falls found in notes."
        )
    return " ".join([*sentences, "Nothing here shows that acting on a flag prevents a fall."])
