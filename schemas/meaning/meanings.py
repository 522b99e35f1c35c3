"""Gives a fact its meaning, from what was sent. The readers do so first, and the engine again when a table changes."""

from collections.abc import Callable

from schemas.codes.drug_labels import passes_the_skin
from schemas.codes.remembering import remembered
from schemas.codes.stays import NO_CLASS
from schemas.meaning.codebook import Codebook, look_up
from schemas.meaning.drugs import Drug, doubted
from schemas.meaning.places import Find, places_of
from schemas.records.events import Admission, AnyFact, Diagnosis, FallReport, Medication, Movement, Observation
from schemas.records.sent import REFERENCE, Concept, Included, Sent, Visit
from schemas.settings.measures import FALL_DETAILS
from schemas.settings.site import Site

INGREDIENT_DEPTH = 3
"""How many references are followed from an order to a mixture, its products and their ingredients."""

FindOrder = Callable[[Medication], Medication | None]


def nothing(_: object) -> None:
    return None


class Meanings:
    def __init__(self, site: Site) -> None:
        self.site, self.version = site, site.mapping_version
        self._site_codes = Codebook(site)
        self._facilities = {name: Codebook(site, name) for name in site.facilities}
        self._drug_as_sent = remembered(self._drug_by_route)
        self._result_as_sent = remembered(self._result)

    def codebook(self, sender: str = "") -> Codebook:
        return self._facilities.get(sender, self._site_codes)

    def interpret(self, fact: AnyFact, find: Find = nothing, find_order: FindOrder = nothing) -> None:
        """Fill in the fields that follow from what was sent. A result or a fall that is no longer one is withdrawn."""
        if type(fact) is Observation:
            if fact.sent and not fact.withdrawn:
                self._observation(fact, fact.sent)
        elif type(fact) is Medication:
            if fact.sent:
                self._medication(fact, fact.sent, find, find_order)
        elif type(fact) is Diagnosis:
            if sent := fact.sent:
                fact.code, fact.system, fact.groups, is_known = self.codebook(sent.sender).diagnosis(sent.codes)
                fact.unread = not is_known
        elif isinstance(fact, Movement):
            if fact.visit:
                self._movement(fact, fact.visit, find)
        elif isinstance(fact, FallReport) and (sent := fact.sent):
            fact.withdrawn |= not self.codebook(sent.sender).reports_fall(sent.codes, sum(sent.parts, ()))

    def drug(self, sent: Sent, find: Find, order: Medication | None = None) -> Drug:
        """A dose that does not say what it is takes its order's drug, and failing that is looked up by its code."""
        codes, find = self.codebook(sent.sender), _with_included(sent.included, find)
        drug = _mixture(codes, sent.codes, sent.parts, find, 0)
        if drug.unread and order:
            drug = _clearer(drug, self.drug(order.sent, find) if order.sent else Drug(order.drug, order.classes))
        for code, _, system in sent.codes if drug.unread else ():
            if ":" in system and (found := find(f"{system}|{code}")):
                drug = _clearer(drug, _mixture(codes, found.codes, found.parts, find, 1))
        return doubted(drug)

    def _medication(self, fact: Medication, sent: Sent, find: Find, find_order: FindOrder) -> None:
        """A dose takes from its order what it does not say itself."""
        if find is nothing and find_order is nothing:
            fact.drug, fact.classes, fact.unread, _ = self._drug_as_sent(sent, fact.route)
            return
        own = self.codebook(sent.sender).drug(sent.codes)
        lacks = own.unread or (own.classes and not fact.route)
        order = find_order(fact) if fact.status == "given" and fact.order and lacks else None
        route = fact.route or (order.route if order else "")
        may_refer = own.unread or sent.parts or REFERENCE in [system for _, _, system in sent.codes]
        drug = self._drug_by_route(sent, route, find, order) if may_refer else self._drug_as_sent(sent, route)
        fact.drug, fact.classes, fact.unread, _ = drug

    def _drug_by_route(self, sent: Sent, route: str, find: Find = nothing, order: Medication | None = None) -> Drug:
        """A drug for the skin, eye or ear is in no class."""
        drug = self.drug(sent, find, order)
        if route == "local" and not passes_the_skin(drug.name, " ".join([coding.label for coding in sent.codes])):
            return drug._replace(classes=())
        return drug

    def _result(self, sent: Sent) -> tuple[str, float | None]:
        codes = self.codebook(sent.sender)
        measure = codes.measure_of(sent.codes, sent.answers) or "ignore"
        return (measure, None) if measure in ("ignore", *FALL_DETAILS) else codes.reading(measure, sent)

    def _observation(self, fact: Observation, sent: Sent) -> None:
        measure, value = self._result_as_sent(sent)
        if value is None:
            fact.withdrawn = True
        else:
            fact.measure, fact.value = measure, value

    def _movement(self, fact: Movement, visit: Visit, find: Find) -> None:
        """A service or a source that is not mapped is cleared, so that it shows as missing."""
        codes = self.codebook(visit.sender)
        if visit.patient_class or visit.patient_type:
            setting = codes.setting(visit.patient_class, visit.patient_type)
            unknown = [] if setting else [coding for coding in visit.patient_class if coding.code not in NO_CLASS]
            fact.unread_class = " ".join(filter(None, unknown[0][:2])) if unknown else ""
            fact.setting = setting or ("inpatient" if isinstance(fact, Admission) else None)
        if fact.facility not in self.site.facilities and self.site.at(visit.sender) is not self.site:
            fact.facility = visit.sender  # its mode must hold whatever PV1-3 calls the building
        if visit.service:
            fact.service = look_up(codes.services, visit.service) or ""
        if visit.source:
            fact.source = look_up(codes.sources, visit.source) or ""
        if visit.ward:
            fact.ward = codes.ward(visit.ward)
        if visit.locations and isinstance(fact, Admission):
            find = _with_included(visit.included, find)
            fact.places, fact.unread_ward = places_of(visit.locations, fact.at, find, codes.wards)


def _with_included(included: Included, find: Find) -> Find:
    if not included:
        return find
    resources = dict(included)
    return lambda name: resources.get(name) or find(name)


def _mixture(codes: Codebook, own: Concept, parts: tuple[Concept, ...], find: Find, depth: int) -> Drug:
    """A product has the classes of all its ingredients.

    It has been read if its own name has, or all of theirs, but not while one of them is a Medication with no name.
    """
    drug = _product(codes, own, find, depth)
    if not parts or look_up(codes.drugs, own) is not None:
        return drug
    ingredients = [_product(codes, part, find, depth) for part in parts]
    unread = [
        one
        for one, part in zip(ingredients, parts, strict=True)
        if (one.unread and drug.unread) or (one.unread == "no_name" and _refers_to_medication(part))
    ]
    worst = max(unread, key=lambda one: one.unread == "no_name", default=ingredients[0] if drug.unread else drug)
    return _together([drug, *ingredients], worst)


def _refers_to_medication(concept: Concept) -> bool:
    return any(system == REFERENCE and "Substance/" not in code for code, _, system in concept)


def _product(codes: Codebook, concept: Concept, find: Find, depth: int) -> Drug:
    drug = codes.drug(concept)
    for code, _, system in concept:
        if system == REFERENCE and depth < INGREDIENT_DEPTH and look_up(codes.drugs, concept) is None:
            if found := find(code):
                named = _mixture(codes, found.codes, found.parts, find, depth + 1)
                drug = _together([drug, named], _clearer(named, drug))
            break
    return drug


def _together(drugs: list[Drug], whole: Drug) -> Drug:
    """`whole` says how far the drugs have been read, and names them if none is in a class."""
    classed = [drug for drug in drugs if drug.classes]
    suspects = tuple([suspect for drug in drugs for suspect in drug.suspects])
    if not classed:
        return whole._replace(suspects=suspects) if suspects else whole
    names = sorted({name for drug in classed for name in drug.name.split("/")})
    classes = sorted({name for drug in classed for name in drug.classes})
    return Drug("/".join(names), tuple(classes), whole.unread, suspects)


def _clearer(first: Drug, second: Drug) -> Drug:
    return min(first, second, key=lambda drug: ("", "unknown_name", "no_name").index(drug.unread))
