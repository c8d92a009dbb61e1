"""The library's diagnostics as Python values, and the exception and the warning that carry them."""
from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any, Literal

from . import _c

Severity = Literal["note", "warning", "error"]
_SEVERITIES: dict[int, Severity] = {_c.LB_NOTE: "note", _c.LB_WARNING: "warning", _c.LB_ERROR: "error"}


@dataclass(frozen=True)
class Place:
    """Where a diagnostic points. A field that does not apply is None."""

    file: str  # "<input>" for the module; "<rules>" or a path for the rules
    member: str | None = None  # inside a container
    line: int | None = None  # from 1
    column: int | None = None  # from 1, in bytes
    offset: int | None = None  # in binary input

    def __str__(self) -> str:
        location = _c.lb_location(file=self.file.encode(), line=self.line or 0, column=self.column or 0,
                                  offset=self.offset or 0, has_offset=self.offset is not None)
        if self.member is not None:
            location.member = self.member.encode()
        length = _c.library.lb_location_format(location, None, 0)
        buffer = ctypes.create_string_buffer(length + 1)
        _c.library.lb_location_format(location, buffer, len(buffer))
        return _c.text(buffer.value)


@dataclass(frozen=True)
class Note:
    """A further line of a diagnostic, such as its cause or its cure."""

    place: Place | None
    message: str


@dataclass(frozen=True)
class Diagnostic:
    """One message of the library. str() gives it as the programs print it."""

    severity: Severity
    name: str  # stable, such as "loosen"; the JSON output calls it "id"
    place: Place | None
    message: str
    notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        lines = [_line(self.place, self.severity, f"{self.message} [{self.name}]")]
        lines.extend(_line(note.place, "note", note.message) for note in self.notes)
        return "\n".join(lines)


class Error(Exception):
    """The module or the rules cannot be read, or an edit was refused.

    `diagnostics` holds all that the call reported, in order: at least one error, and any warnings and notes.
    """

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        # pickle makes the copy from these arguments, when the error leaves a worker process.
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(str(diagnostic) for diagnostic in self.diagnostics)


class DiagnosticWarning(UserWarning):
    """The category of every warning from this package."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


def _line(place: Place | None, severity: Severity, message: str) -> str:
    if place is None:
        return f"{severity}: {message}"
    return f"{place}: {severity}: {message}"


def _read_place(diag: _c.lb_diag) -> Place | None:
    location = diag.location.contents
    if location.file is None:
        return None
    return Place(file=_c.text(location.file),
                 member=_c.optional_text(location.member),
                 line=location.line or None,
                 column=location.column if location.line else None,
                 offset=location.offset if location.has_offset else None)


def read_diagnostic(diag: _c.lb_diag) -> Diagnostic:
    """Copies a diagnostic, which the library only lends for the time of its callback."""
    notes = []
    next_note = diag.next_note
    while next_note:
        note = next_note.contents
        notes.append(Note(_read_place(note), _c.text(note.message)))
        next_note = note.next_note
    return Diagnostic(_SEVERITIES[diag.severity], _c.text(diag.id), _read_place(diag), _c.text(diag.message), tuple(notes))


def _place_from_json(record: dict[str, Any]) -> Place | None:
    if record["file"] is None:
        return None
    return Place(record["file"], record["member"], record["line"], record["column"], record["offset"])


def diagnostic_from_json(record: dict[str, Any]) -> Diagnostic:
    notes = tuple(Note(_place_from_json(note), note["message"]) for note in record["notes"])
    return Diagnostic(record["severity"], record["id"], _place_from_json(record), record["message"], notes)
