"""pyproject.toml declares what the code imports and no more, and constraints.txt pins it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.manual import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PRODUCT = ("schemas", "models", "streams")
NOT_IMPORTED = {"tzdata"}  # zoneinfo reads it


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


REQUIRED = names(PROJECT["dependencies"])
EXTRAS = {extra: names(lines) - {"fallwatch"} for extra, lines in PROJECT["optional-dependencies"].items()}


def modules_in(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.fixture(scope="module")
def imported():
    """The distributions that each file imports."""
    providers, ours = packages_distributions(), {*sys.stdlib_module_names, *PRODUCT, "tests", "benchmarks"}
    return {
        file.relative_to(ROOT): {
            canonicalize_name(providers.get(module, [module])[0]) for module in set(modules_in(file)) - ours
        }
        for folder in (*PRODUCT, "tests", "benchmarks")
        for file in (ROOT / folder).rglob("*.py")
        if "peers" not in file.parts  # other products, which the benchmarks install apart
    }


def declared_for(file):
    if file.parts[0] not in PRODUCT:
        return REQUIRED.union(*EXTRAS.values())
    return REQUIRED | EXTRAS["federated"] if "federated" in file.parts else REQUIRED


def test_all_that_is_imported_is_declared(imported):
    assert {str(file): extra for file, used in imported.items() if (extra := used - declared_for(file))} == {}


def test_all_that_the_product_declares_is_imported(imported):
    used = set().union(*(some for file, some in imported.items() if file.parts[0] in PRODUCT))
    assert (REQUIRED | EXTRAS["federated"]) - used == NOT_IMPORTED


def test_all_that_is_declared_is_pinned():
    assert REQUIRED.union(*EXTRAS.values()) - names((ROOT / "constraints.txt").read_text().splitlines()) == set()
