from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.hl7.ack import Header, ack_code, acknowledgement
from schemas.parsed import Unreadable
from tests.streams.gateway.running import case

NOW = datetime(2026, 3, 2, 13, tzinfo=UTC)


def ack(raw, code="AA", fault=""):
    return acknowledgement(Header(raw), code, fault, "ID1", NOW)


def test_sender_and_receiver_are_swapped_and_the_ids_echoed():
    assert ack(case("14a.hl7")) == (
        b"MSH|^~\\&|FALLS|ELMFIELD|WARDPAS|ELMFIELD|20260302130000+0000||ACK^A01^ACK|ID1|P|2.5.1\rMSA|AA|ORIG1\r"
    )


def test_the_senders_delimiters_are_used():
    assert ack(case("02a.hl7")).startswith(b"MSH|^~\\&#|FALLS|")
    assert ack(case("02b.hl7"), "AE", "no_patient_id") == (
        b"MSH!$~\\&!FALLS!ELMFIELD!WARDPAS!ELMFIELD!20260302130000+0000!!ACK$A01$ACK!ID1!P!2.5.1\r"
        b"MSA!AE!C0004!no patient id\r"
    )


def test_a_header_in_another_encoding_is_echoed_byte_for_byte():
    answer = ack(b"\xef\xbb\xbfMSH|^~\\&|PAS|H\xf4pital|||2026||ADT^A01|\xe91|P|2.5||||||8859/1\nPID|1")
    assert answer.endswith(b"|PAS|H\xf4pital|20260302130000+0000||ACK^A01^ACK|ID1|P|2.5||||||8859/1\rMSA|AA|\xe91\r")


@pytest.mark.parametrize(
    ("mode", "asked", "expected"),
    [
        ("standard", "|", ["AA", "AE", "AR", "AR"]),
        ("standard", "AL|NE", ["CA", "CE", "CR", "CR"]),
        ("standard", "|AL", ["CA", "CE", "CR", "CR"]),
        ("standard", "NE|AL", ["AA", "AE", "AR", "AR"]),
        ("standard", "NE|NE", [None, None, None, None]),
        ("standard", "ER|NE", [None, "CE", "CR", "CR"]),
        ("standard", "SU|", ["CA", None, None, None]),
        ("standard", "USA|8859/1", ["AA", "AE", "AR", "AR"]),
        ("original", "NE|NE", ["AA", "AE", "AR", "AR"]),
        ("always_aa", "AL|NE", ["AA", "AA", "AA", "AR"]),
    ],
)
def test_the_code_follows_the_mode_and_what_the_sender_asks_for(mode, asked, expected):
    header = Header(f"MSH|^~\\&|||||2026||ADT^A01|1|P|2.5|||{asked}".encode())
    assert [ack_code(header, outcome, mode) for outcome in ("stored", "dead_letter", "rejected", "lost")] == expected


@given(st.lists(st.binary(max_size=6) | st.sampled_from([b"^~\\&", b"\x1c", b"A^\x0bMS"]), max_size=20))
def test_any_header_is_refused_or_answered_in_two_segments_that_fit_a_frame(fields):
    for start in (b"MSH|", b"MSH|^~\\&|"):
        try:
            answer = ack(start + b"|".join(fields))
        except Unreadable:
            continue
        assert bytes(byte for byte in answer if byte < 32) == b"\r\r"
