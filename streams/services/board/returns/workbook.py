"""The lines and the rates of one period, with the notes that go with them."""

from collections import Counter
from datetime import datetime

from schemas.settings.site import Site
from schemas.write.sheets import Sheet
from streams.services.board.history import History
from streams.services.board.quality import quality_of
from streams.services.board.returns.lines import lines_of, lines_sheet
from streams.services.board.returns.rates import rates_of, rates_sheet
from streams.services.board.returns.scope import NO_TYPE, Scope, UnitTypes

NOTES = (
    "This is Fallwatch's own layout. It is no submission format of NDNQI or the National Audit of Inpatient Falls.",
    "Unknown, or an empty cell, means that Fallwatch was not told. It does not mean no.",
    "Rates are per 1,000 patient-days, counted from the hours in a bed and not from a midnight census.",
    "A fall is found by Fallwatch if a reviewer has confirmed it from a note or a code, and it has no report.",
    "A fall that only coding tells of has no time. It is in the month that its stay ended, and has a unit only if the "
    "patient was on no other.",
    "Injurious means minor harm or worse, or a harm score of 6 or more. It leaves out falls whose harm is unknown.",
)
ON_THE_LINES = (
    "What is under in_doubt may have been otherwise when the patient fell.",
    "Where check_harm is filled in, coding has an injury that the harm does not reflect. The rates go by the harm.",
)


class Returns:
    def __init__(self, history: History, now: datetime, site: Site, scope: Scope) -> None:
        self._history, self._now, self._site, self._scope = history, now, site, scope
        register = history.register()
        quality = quality_of(history, now, site, register)
        self.lines = list(lines_of(register, quality, scope, site))
        self.rates = rates_of(quality, self.lines, scope, UnitTypes(site, history))

    @property
    def untyped_wards(self) -> list[str]:
        return next((one.wards for one in self.rates if one.unit_type == NO_TYPE), [])

    @property
    def patients(self) -> list[str]:
        return sorted({line.fall.patient for line in self.lines})

    def summary(self) -> list[str]:
        """Return what the files hold, in sentences that name no patient."""
        kinds = Counter(line.counted_as for line in self.lines)
        said = ["Falls: " + (", ".join(f"{n:,} {kind}" for kind, n in kinds.most_common()) or "none") + "."]
        if not self.rates:
            said.append("No patient-days were counted on these wards in these months.")
        if untyped := self.untyped_wards:
            said.append(f"These wards have no type under [unit_types] in the site file: {', '.join(untyped)}.")
        return said

    def falls_sheet(self) -> Sheet:
        return lines_sheet(self.lines, self._history, self._site)

    def rates_sheet(self) -> Sheet:
        return rates_sheet(self.rates)

    def about_sheet(self) -> Sheet:
        months = f"{self._scope.first or 'the first month held'} to {self._scope.last or 'the last month held'}"
        made = f"From {months}, as of {self._now.astimezone(self._site.zone):%Y-%m-%d %H:%M %Z}."
        return Sheet("About", ["about"], [[note] for note in (made, *NOTES, *ON_THE_LINES)])
