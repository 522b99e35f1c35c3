import pytest

from models.notes.detector import Detector


@pytest.fixture(scope="session")
def detector() -> Detector:
    return Detector(device="cpu", threads=1)
