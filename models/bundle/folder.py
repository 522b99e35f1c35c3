"""Writes a bundle of models to a folder, and reads it back. Nothing in it is pickled."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from models.band.by_model import Cutoffs
from models.boosted.stored import BoostedFit
from models.bundle.manifest import (
    FORMAT,
    BundleError,
    Manifest,
    RiskModel,
    check_files,
    damaged,
    read_manifest,
    sha256_of,
    write_manifest,
)
from models.cox.model import CoxFit, CoxModel
from models.features import schema
from models.features.needs import Need
from models.severity.index import SeverityIndex
from schemas.records.signals import Signal

if TYPE_CHECKING:
    from models.boosted.model import BoostedModel

T = TypeVar("T")
NOT_VALIDATED = "`sets_band` is on, but no model in the bundle beat the rules in training, so the rules set the band."
TREES = "boosted.ubj"
NOTES = "notes"
NEEDS = "needs.json"


class Needs(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the feed must carry. A bundle from the first release has none."""

    signals: tuple[Signal, ...] = ()
    """The readers keep these, and no other result that is not mapped."""
    models: dict[RiskModel, tuple[Need, ...]] = {}


@dataclass(frozen=True)
class Bundle:
    """A bundle holds a site's trained models. One that the history could not support is None."""

    boosted: "BoostedModel | None" = None
    severity: SeverityIndex | None = None
    simulated: bool = False
    cox: CoxModel | None = None
    cutoffs: dict[RiskModel, Cutoffs] = field(default_factory=dict)
    validated: RiskModel | None = None
    """This is the best of the models that beat the first-day rules on held-out patients."""
    data: dict[str, Any] = field(default_factory=dict)
    """This summarises the history that the bundle was trained on."""
    needs: Needs = field(default_factory=Needs)

    @property
    def band_needs(self) -> tuple[Need, ...]:
        """Return the inputs of the model that may set the band."""
        return self.needs.models.get(self.validated, ()) if self.validated else ()


def save_bundle(bundle: Bundle, folder: Path, notes: Path | None = None) -> None:
    """Replace any bundle in the folder. The manifest goes last, so a bundle that is half written is refused.

    `notes` is a folder that holds a note model, to be copied in.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _remove_models(folder)
    parts = {
        "cox.json": bundle.cox and bundle.cox.fit,
        "boosted.json": bundle.boosted and bundle.boosted.fit,
        "severity.json": bundle.severity,
        NEEDS: bundle.needs if bundle.needs != Needs() else None,
    }
    files = {name: msgspec.json.format(msgspec.json.encode(part)) + b"\n" for name, part in parts.items() if part}
    read = {"cox": [term.feature for term in bundle.cox.fit.terms]} if bundle.cox else {}
    if bundle.boosted:
        files[TREES], read["boosted"] = bundle.boosted.trees, list(bundle.boosted.fit.features)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    names = list(files)
    if notes:
        shutil.copytree(notes, folder / NOTES, dirs_exist_ok=True)
        names += [f"{NOTES}/{file.relative_to(notes).as_posix()}" for file in notes.rglob("*") if file.is_file()]
    manifest = Manifest(
        format=FORMAT,
        features_version=schema.VERSION,
        simulated=bundle.simulated,
        features=read,
        data=bundle.data,
        cutoffs=bundle.cutoffs,
        validated=bundle.validated,
        files={name: sha256_of(folder / name) for name in sorted(names)},
    )
    write_manifest(manifest, folder)


def _remove_models(folder: Path) -> None:
    """Remove only what an earlier bundle's manifest lists, and only inside the folder."""
    with suppress(BundleError):
        for name in read_manifest(folder).files:
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / NOTES).rmdir()


def load_bundle(folder: Path | None) -> Bundle:
    if folder is None:
        return Bundle()
    manifest = read_manifest(folder)
    check_files(manifest, folder)

    def part(name: str, kind: type[T]) -> T | None:
        return _read_part(folder, manifest, name, kind)

    cox, boosted = part("cox.json", CoxFit), part("boosted.json", BoostedFit)
    return Bundle(
        boosted=_load_trees(folder, boosted) if boosted else None,
        severity=part("severity.json", SeverityIndex),
        simulated=manifest.simulated,
        cox=CoxModel(cox) if cox else None,
        cutoffs=manifest.cutoffs,
        validated=manifest.validated,
        data=manifest.data,
        needs=part(NEEDS, Needs) or Needs(),
    )


def load_needs(folder: Path | None) -> Needs:
    """Read what a bundle needs without loading its models, for a process that only reads messages."""
    if folder is None:
        return Needs()
    manifest = read_manifest(folder)
    if NEEDS in manifest.files:
        check_files(msgspec.structs.replace(manifest, files={NEEDS: manifest.files[NEEDS]}), folder)
    return _read_part(folder, manifest, NEEDS, Needs) or Needs()


def _read_part(folder: Path, manifest: Manifest, name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode((folder / name).read_bytes(), type=kind) if name in manifest.files else None
    except msgspec.DecodeError:
        raise damaged(folder, name, "is not in the form that this release reads") from None


def _load_trees(folder: Path, fit: BoostedFit) -> "BoostedModel":
    from models.boosted.model import BoostedModel

    try:
        return BoostedModel((folder / TREES).read_bytes(), fit)
    except (OSError, ValueError):
        raise damaged(folder, TREES, "does not hold trees for the features in boosted.json") from None
