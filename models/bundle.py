"""The models that a site has trained, and the folder that holds them. Nothing in it is pickled."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from models.severity.index import SeverityIndex
from schemas.errors import UserError

if TYPE_CHECKING:
    from models.boosted.model import BoostedModel


class BundleError(UserError):
    pass


@dataclass(frozen=True)
class Bundle:
    boosted: "BoostedModel | None" = None
    severity: SeverityIndex | None = None
    simulated: bool = False


class Manifest(msgspec.Struct):
    format: int
    simulated: bool
    features: list[str]
    data: dict[str, Any]
    files: dict[str, str]


def save_bundle(bundle: Bundle, folder: Path, data: dict[str, Any]) -> None:
    files = {}
    if bundle.boosted:
        files["boosted.ubj"] = bundle.boosted.to_bytes()
    if bundle.severity:
        files["severity.json"] = msgspec.json.encode(bundle.severity)
    sums = {name: sha256(content).hexdigest() for name, content in files.items()}
    manifest = Manifest(0, bundle.simulated, bundle.boosted.features if bundle.boosted else [], data, sums)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (files | {"manifest.json": msgspec.json.encode(manifest)}).items():
        (folder / name).write_bytes(content)


def load_bundle(folder: Path | None) -> Bundle:
    if folder is None:
        return Bundle()
    try:
        manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=Manifest)
        files = {name: (folder / name).read_bytes() for name in manifest.files}
    except (OSError, msgspec.DecodeError):
        raise BundleError(f"{folder} is not a whole bundle: give the folder that `fallwatch train` wrote.") from None
    if any(sha256(content).hexdigest() != manifest.files[name] for name, content in files.items()):
        raise BundleError(f"The bundle in {folder} is damaged: copy it again.")
    boosted = None
    if "boosted.ubj" in files:
        from models.boosted.model import BoostedModel

        boosted = BoostedModel.from_bytes(files["boosted.ubj"], manifest.features)
    severity = msgspec.json.decode(files["severity.json"], type=SeverityIndex) if "severity.json" in files else None
    return Bundle(boosted, severity, manifest.simulated)
