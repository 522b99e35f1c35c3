"""Takes a hospital's examples to the comparison, and to the bundle that it should use."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from models.boosted.search import DEFAULT, Trial
from models.bundle import Bundle, load_bundle
from models.dataset.digests import monthly_digests
from models.dataset.examples import Examples
from models.dataset.rows import TooLittleData
from models.document.sections import Section
from models.federated.choice import OWN, choose
from models.federated.hospital import Hospital
from models.federated.messages import FederationError, Finish, Trees
from models.judging.leaks import moments_around_falls, suspects_in
from models.progress import Progress
from models.report.signals import suspects_section
from schemas.settings.site import Site


def trees_in(folder: Path) -> Trees:
    bundle = load_bundle(folder)
    if not bundle.boosted:
        raise FederationError(f"The bundle in {folder} has no boosted model to continue from.")
    digests = frozenset(bundle.data.get("learnt_from", ()))
    return Trees(bundle.boosted.fit.features, bundle.boosted.trees, bundle.simulated, digests)


def learn_from_others(
    examples: Examples,
    site: Site,
    own: Bundle | None,
    other: Trees | None,
    federate: Callable[[Hospital], Finish] | None,
    seed: int,
    progress: Progress,
) -> tuple[Bundle, list[Section]]:
    """Compare the separate, retrained and federated models.

    The separate model has the settings of `own`. With no `other`, a fellow member's model is the one retrained.
    """
    if other and other.learnt_from & monthly_digests(examples.rows):
        raise FederationError(
            "The --from bundle has already learnt from this history, so it would win on patients that it has seen. "
            "Give the other hospital's own bundle, or a later history."
        )
    trial = Trial(own.boosted.fit.settings, own.boosted.fit.rounds) if own and own.boosted else DEFAULT
    with threadpool_limits(1):
        suspects = suspects_in(examples.rows, moments_around_falls(examples.rows, seed), site)
        examples = replace(examples, suspects=suspects)
        progress("Fitting this hospital's own model", 0, None)
        try:
            hospital = Hospital(examples, [trial], seed)
        except TooLittleData as reason:
            raise FederationError(f"{reason} Without one there is nothing to compare: give a longer history.") from None
        candidates, federated = {OWN: hospital.separate}, {}
        if federate:
            progress("Federating", 0, None)
            result = federate(hospital)
            other, federated = other or result.neighbours, {"federated": hospital.federated(result.federated)}
        if other:
            progress("Retraining another hospital's model", 0, None)
            candidates["retrained"] = hospital.retrained(other)
        bundle, sections = choose(candidates | federated, examples, own, site)
    return bundle, [*sections, suspects_section(suspects)] if suspects else sections
