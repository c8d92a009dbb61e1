"""Runs the launchbounds program, for the jobs that it has and the library lacks: gates, and running ptxas or LLVM."""
from __future__ import annotations

import json
import pathlib
import subprocess
import tempfile
from collections import UserList
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from . import _c
from ._diagnostics import Diagnostic, Error, diagnostic_from_json
from ._inputs import RulesFile

# The build puts it here, as it does the library, so it is never another installation's.
_PROGRAM = pathlib.Path(__file__).with_name("program")


class Records(UserList[dict[str, Any]]):
    """What a command prints with --json. `passed` is true if its exit status is 0."""

    passed = False

    # A failure has records too, so `assert audit(...)` would always hold. This is why the class is no
    # subclass of list: json and pprint ask a list for its truth.
    def __bool__(self) -> NoReturn:
        raise TypeError("records are neither true nor false; the verdict is their attribute 'passed'")

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostic_from_json(record) for record in self if record["type"] == "diagnostic")


class Command:
    """One run, with a private folder for what the caller has only in memory."""

    def __init__(self, folder: str) -> None:
        self.folder = pathlib.Path(folder)
        self._names: dict[str, str] = {}

    def file(self, name: str, content: bytes) -> str:
        """Returns the path to give to the program. The records call it `name`."""
        path = self.folder / f"<{len(self._names)}>"
        path.write_bytes(content)
        self._names[str(path)] = name
        return str(path)

    def rules_options(self, files: Iterable[RulesFile]) -> list[str]:
        """The program gets copies, since a file may be a pipe that has been read already."""
        return [f"--rules={self.file(_c.text(file.name), file.text)}" for file in files]

    def _with_names(self, record: dict[str, Any]) -> dict[str, Any]:
        for path, name in self._names.items():
            record = {key: value.replace(path, name) if isinstance(value, str) else value for key, value in record.items()}
        return record

    def run(self, job: str, arguments: Iterable[str]) -> Records:
        """Raises Error unless the program came to a verdict, which is status 0 or 1."""
        result = subprocess.run([str(_PROGRAM), job, "--json", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
        records = Records()
        if result.returncode >= 0:
            records.extend(json.loads(line, object_hook=self._with_names) for line in result.stdout.splitlines())
        records.passed = result.returncode == 0
        if records.passed or (result.returncode == 1 and len(records) > 0):
            return records
        said = result.stderr.decode("utf-8", "backslashreplace").strip()
        message = f"launchbounds {job} ended with status {result.returncode}" + (f": {said}" if said else "")
        raise Error(records.diagnostics() or (Diagnostic("error", "tool", None, message),))


@contextmanager
def new_command() -> Iterator[Command]:
    with tempfile.TemporaryDirectory(prefix="launchbounds-") as folder:
        yield Command(folder)
