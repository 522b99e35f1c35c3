from queue import SimpleQueue

from streams.cli import progress


def test_a_step_that_reports_nothing_more_is_still_shown(monkeypatch):
    said = SimpleQueue()
    monkeypatch.setattr(progress, "say", said.put)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    with progress.watched() as show:
        show("Fitting", 1, 7)
        show("Fitting", 2, 7)
        assert any(said.get(timeout=10).startswith("Fitting: 2 of 7 (") for _ in range(1000))
