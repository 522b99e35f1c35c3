"""Tells what staff enter from the hospital's feed, with which it shares the input topic."""

from schemas.events import UNDATED
from schemas.parsed import Parsed
from streams.engine.state import Facts, is_from_feed


def is_staff_entry(parsed: Parsed) -> bool:
    """A message with no facts, even an unreadable one, shows that a sender is alive."""
    return bool(parsed.facts) and not is_from_feed(Facts("", UNDATED, parsed.facts))
