from datetime import UTC, datetime, timedelta

from tests.messages import Patient


def recent(hours_ago, **details):
    """A patient whose times count from that long ago."""
    return Patient(start=datetime.now(UTC).replace(microsecond=0) - timedelta(hours=hours_ago), **details)
