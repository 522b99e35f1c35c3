import weakref

from schemas.codes import remembering
from schemas.codes.remembering import remembered


class Result:
    pass


def kept_after(monkeypatch, others, seconds=0):
    """Return whether a result is still held once some others have been worked out."""
    monkeypatch.setattr(remembering, "_memory", remembering._Memory())
    monkeypatch.setattr(remembering, "CHARACTERS_KEPT", 1000)
    monkeypatch.setattr(remembering, "monotonic", lambda: 1)
    read, read_other = remembered(lambda _: Result()), remembered(str.lower)
    first = weakref.ref(read("700101^^^ELM^MR"))
    assert read("700101^^^ELM^MR") is first()
    monkeypatch.setattr(remembering, "monotonic", lambda: 1 + seconds)
    for other in others:
        read_other(other)
    return first() is not None


def test_a_result_is_kept_until_the_memory_is_full_or_ten_minutes_old(monkeypatch):
    assert kept_after(monkeypatch, ["a", "b"], seconds=599)
    assert not kept_after(monkeypatch, ["a"], seconds=601)
    assert not kept_after(monkeypatch, map(str, range(12)))
