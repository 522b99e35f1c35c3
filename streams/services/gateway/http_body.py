"""Reads the body of an HTTP request, within limits of size and of time."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from streams.services.gateway.mllp_frames import HEAD_BYTES


class BrokenBody(Exception):
    def __init__(self) -> None:
        super().__init__("The body is cut short, or is not encoded as its headers say.")


class BodyTooLarge(Exception):
    def __init__(self, start: bytes) -> None:
        self.start = start
        """This is empty if the headers gave the size, since nothing is then read."""


def awaits_consent(request: web.BaseRequest) -> bool:
    """Say whether the sender holds its body back until it is told to go on."""
    return request.headers.get("Expect", "").lower() == "100-continue"


async def body_of(
    request: web.BaseRequest, limit: int, seconds: float, hold: Callable[[int], None] = lambda _: None
) -> bytes:
    """Return the body, or raise BodyTooLarge, BrokenBody or TimeoutError. `hold` is told how much has been read.

    The limit is on the bytes after any decompression.
    """
    if (request.content_length or 0) > limit:
        raise BodyTooLarge(b"")
    if awaits_consent(request):
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # or aiohttp takes the response to have begun
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while len(body) <= limit and (chunk := await request.content.readany()):
                body += chunk
                hold(len(body))
    except TimeoutError:  # which is an OSError too
        raise
    except (web.RequestPayloadError, HttpProcessingError, OSError):
        request.content.feed_eof()  # or aiohttp reads on after the response, and logs the same error as a crash
        raise BrokenBody from None
    if len(body) > limit:
        raise BodyTooLarge(bytes(body[:HEAD_BYTES]))
    return bytes(body)
