"""Runs the launchbounds program, for the jobs that it has and the library lacks: gates, and running ptxas or LLVM."""
from __future__ import annotations

import json
import os
import pathlib
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ._diagnostics import Diagnostic, Error, diagnostic_from_json

# The build puts it here, as it does the library, so it is never another installation's.
_PROGRAM = pathlib.Path(__file__).with_name("program")


class Records(list[dict[str, Any]]):
    """What a command prints with --json. `passed` is true if its exit status is 0."""

    passed = False

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(diagnostic_from_json(record) for record in self if record["type"] == "diagnostic")


class Command:
    """One run, with a private folder for what the caller has only in memory."""

    def __init__(self, folder: str) -> None:
        self.folder = pathlib.Path(folder)

    def file(self, name: str, content: bytes | os.PathLike[str]) -> str:
        """Returns the path to give to the program. The records call content in memory by `name`."""
        if not isinstance(content, bytes):
            path = os.fspath(content)
            return os.path.join(os.curdir, path) if path.startswith("-") else path
        (self.folder / name).write_bytes(content)
        return str(self.folder / name)

    def _without_folder(self, record: dict[str, Any]) -> dict[str, Any]:
        return {key: value.replace(f"{self.folder}/", "") if isinstance(value, str) else value for key, value in record.items()}

    def run(self, job: str, arguments: Iterable[str]) -> Records:
        """Raises Error unless the program came to a verdict, which is status 0 or 1."""
        result = subprocess.run([str(_PROGRAM), job, "--json", *arguments], stdin=subprocess.DEVNULL, capture_output=True)
        records = Records()
        if result.returncode >= 0:
            records.extend(json.loads(line, object_hook=self._without_folder) for line in result.stdout.splitlines())
        records.passed = result.returncode == 0
        if records.passed or (result.returncode == 1 and records):
            return records
        said = result.stderr.decode("utf-8", "backslashreplace").strip()
        message = f"launchbounds {job} ended with status {result.returncode}" + (f": {said}" if said else "")
        raise Error(records.diagnostics() or (Diagnostic("error", "tool", None, message),))


@contextmanager
def new_command() -> Iterator[Command]:
    with tempfile.TemporaryDirectory(prefix="launchbounds-") as folder:
        yield Command(folder)
