import json
from types import SimpleNamespace

import pytest

from models.simulation import write_history
from schemas.settings.site import Site
from streams.offline.training import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short history with twelve times a hospital's falls, all reported, and the bundle from it."""
    history, out = tmp_path_factory.mktemp("history"), tmp_path_factory.mktemp("bundle")
    write_history(history, 2500, 1, reported_share=1, fall_rate=12)
    bundle = train([history], out, Site(), trials=2, sample=120)
    metrics = json.loads((out / "metrics.json").read_text())
    return SimpleNamespace(history=history, out=out, bundle=bundle, metrics=metrics)
