"""Who saw or changed what. It is a file apart from the history, so that no rebuild loses it."""

import time
from datetime import UTC, datetime
from pathlib import Path

import orjson

from streams.services.board.database import is_disk_full, owner_only

SAME_VIEW_SECONDS = 300


class AuditFailed(Exception):
    """A line could not be written, so what it was to record must not happen."""


class Audit:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._viewed: set[tuple[object, ...]] = set()
        self._forget_at = 0.0
        self._has_failed = False

    def trouble(self) -> str:
        """Say why the file cannot be written, or return "". After a failure, only a line that is written ends it."""
        try:
            if self._has_failed:
                self.record("fallwatch", "audit_resumed")
            else:
                self._append(b"")
        except AuditFailed as error:
            return f"Pages about patients are refused, since the audit file {self._file} cannot be written: {error}."
        return ""

    def _append(self, line: bytes) -> None:
        try:
            with open(self._file, "ab", opener=owner_only) as file:
                file.write(line)
        except OSError as error:
            self._has_failed = True
            raise AuditFailed("its disk is full" if is_disk_full(error, self._file) else error.strerror) from None
        if line:
            self._has_failed = False

    def record(self, user: str, action: str, **subject: object) -> None:
        """If this cannot be written the request fails. The file is opened each time, so that it can be rotated."""
        line = {"time": datetime.now(UTC), "user": user, "action": action} | subject
        self._append(orjson.dumps(line, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE))

    def view(self, user: str, page: str, **subject: str | tuple[str, ...] | None) -> None:
        """A page that stays open keeps reloading itself, and is recorded every five minutes."""
        self._record_once(user, f"view_{page}", **subject)

    def refusal(self, user: str, right: str, path: str) -> None:
        self._record_once(user, "refused", right=right, path=path.encode(errors="replace").decode()[:200])

    def _record_once(self, user: str, action: str, **subject: object) -> None:
        if time.monotonic() >= self._forget_at:
            self._viewed, self._forget_at = set(), time.monotonic() + SAME_VIEW_SECONDS
        if (view := (user, action, *subject.values())) not in self._viewed:
            self.record(user, action, **subject)
            self._viewed.add(view)
