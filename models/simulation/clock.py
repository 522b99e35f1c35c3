"""Simulated time: epoch seconds on whole minutes. Every hospital keeps UTC."""

import time
from datetime import datetime
from random import Random

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def whole_minutes(seconds: float) -> int:
    return int(seconds // MINUTE) * MINUTE


def between(rng: Random, earliest: float, latest: float) -> int:
    return whole_minutes(earliest + (latest - earliest) * rng.random())


def epoch(moment: datetime) -> int:
    if moment.utcoffset() is None:
        raise ValueError("The simulator needs a time with a UTC offset: pass one with tzinfo set.")
    return whole_minutes(moment.timestamp())


def hl7_time(at: int) -> str:
    return time.strftime("%Y%m%d%H%M00+0000", time.gmtime(at))


def rfc3339(at: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:00Z", time.gmtime(at))
