"""The models that a site has trained, and the folder that holds them."""

from models.bundle.folder import NOT_VALIDATED, NOTES, Bundle, Needs, load_bundle, load_needs, save_bundle
from models.bundle.manifest import BundleError

__all__ = ["NOTES", "NOT_VALIDATED", "Bundle", "BundleError", "Needs", "load_bundle", "load_needs", "save_bundle"]
