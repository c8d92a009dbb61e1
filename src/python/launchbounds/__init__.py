"""Sets and lists the launch bounds of GPU kernels, in memory, for JIT compilers.

    ptx = launchbounds.rewrite(ptx, "rules: [{kernel: scale, max_threads: 256}]")
    for kernel in launchbounds.kernels(cubin):
        print(kernel.name, kernel.bounds, kernel.resources)

Any number of threads may call both functions at once. launchbounds-rules(5) describes the rules.
"""
from __future__ import annotations

import os
import pathlib
import re
import warnings
from typing import overload

from . import _c
from ._call import Call
from ._diagnostics import Diagnostic, DiagnosticWarning, Error, Note, Place
from ._kernels import Bounds, Kernel, Occupancy, Resources

__all__ = ["rewrite", "kernels", "Error", "DiagnosticWarning", "Diagnostic", "Note", "Place",
           "Kernel", "Bounds", "Resources", "Occupancy"]
__version__ = _c.text(_c.library.lb_version())

# So that a traceback shows the name that a caller can catch.
Error.__module__ = __name__
DiagnosticWarning.__module__ = __name__

# The library's warning that it has removed a byte order mark or a final NUL from PTX, since ptxas refuses them.
# A module in memory is meant for the driver, which wants that NUL.
_STRAY_BYTES = "stray-bytes"

# One word with a folder or a suffix, or anything that ends in .yaml and has no YAML syntax. No module or rules look so.
_FILE_NAME = re.compile(r"[\w~./-]*[./][\w-]+|[^:#]*\.ya?ml")


@overload
def rewrite(module: str, rules: str | os.PathLike[str], strict: bool = False) -> str: ...
@overload
def rewrite(module: bytearray, rules: str | os.PathLike[str], strict: bool = False) -> bytearray: ...
@overload
def rewrite(module: bytes | memoryview, rules: str | os.PathLike[str], strict: bool = False) -> bytes: ...


def rewrite(module: str | bytes | bytearray | memoryview, rules: str | os.PathLike[str],
            strict: bool = False) -> str | bytes | bytearray:
    """Returns a copy of `module` with the bounds that `rules` ask for.

    `module` is PTX, textual LLVM IR, or an AMDGPU code object, assembly or offload bundle. A str gives a str,
    a bytearray gives a bytearray, and any other buffer gives bytes. PTX that ends with a NUL, as NVRTC's
    does, keeps it.

    `rules` is the text of a rules file, or a path object that names one. With `strict`, rules that do
    nothing are an error: an empty text, a rule that matches no kernel, or a key that the module can no longer take.

    Raises Error if the module or the rules cannot be read, or an edit is refused; and OSError if a rules
    file cannot be opened. Warnings have the category DiagnosticWarning.
    """
    data = _module_bytes(module)
    rules_name, rules_text = _read_rules(rules)
    call = Call()
    call.rewrite(data, rules_name, rules_text, strict)
    if call.status != _c.LB_OK:
        raise Error(_diagnostics_to_show(call))
    _warn(call)

    if any(diagnostic.name == _STRAY_BYTES and not (diagnostic.place and diagnostic.place.member)
           for diagnostic in call.diagnostics):
        _, nul, padding = data.partition(b"\0")
        call.output.append(nul + padding)
    edited = b"".join(call.output)
    if isinstance(module, str):
        return edited.decode("utf-8", "surrogateescape")
    if isinstance(module, bytearray):
        return bytearray(edited)
    return edited


def kernels(data: str | bytes | bytearray | memoryview) -> list[Kernel]:
    """Returns the kernels of `data` in their order, with the bounds that it states.

    `data` is anything that rewrite() takes, or a cubin, a fatbin, or a host object, library or executable.

    Raises Error if it cannot be read. A fault in a kernel's bounds is a DiagnosticWarning whatever its
    severity, so that the kernel can still be looked at.
    """
    call = Call()
    call.inspect(_module_bytes(data))
    if call.status not in (_c.LB_OK, _c.LB_ERR_FINDING):
        raise Error(_diagnostics_to_show(call))
    _warn(call)
    return call.kernels


def _refuse_file_name(text: str, what: str, cure: str) -> None:
    if "\n" in text:
        return
    if _FILE_NAME.fullmatch(text) or os.path.isfile(text):
        message = f"{text!r} looks like the name of a file, but a str is taken as the text of {what}"
        note = Note(None, f"to read the file, pass pathlib.Path({text!r}){cure}")
        raise Error((Diagnostic("error", "usage", None, message, (note,)),))


def _module_bytes(module: str | bytes | bytearray | memoryview) -> bytes:
    if isinstance(module, bytes):
        return module
    if isinstance(module, str):
        _refuse_file_name(module, "the module", ".read_bytes()")
        return module.encode("utf-8", "surrogateescape")
    try:
        view = memoryview(module)
    except TypeError:
        raise TypeError(f"a module must be its text or its bytes, not {type(module).__name__}") from None
    # A copy, since another thread could change the buffer while the library reads it.
    return view.tobytes()


def _read_rules(rules: str | os.PathLike[str]) -> tuple[bytes, bytes]:
    """Returns the name that diagnostics give to the rules, and their text."""
    if isinstance(rules, str):
        _refuse_file_name(rules, "the rules", "")
        return b"<rules>", rules.encode("utf-8", "surrogateescape")
    if isinstance(rules, os.PathLike):
        return os.fsencode(rules), pathlib.Path(rules).read_bytes()
    raise TypeError(f"rules must be a str of YAML or a path object, not {type(rules).__name__}")


def _diagnostics_to_show(call: Call) -> tuple[Diagnostic, ...]:
    return tuple(diagnostic for diagnostic in call.diagnostics if diagnostic.name != _STRAY_BYTES)


def _warn(call: Call) -> None:
    """Notes are passed on too: one that stands alone says that something could not be checked."""
    for diagnostic in _diagnostics_to_show(call):
        # Level 2 is rewrite() or kernels(), and level 3 is their caller.
        warnings.warn(DiagnosticWarning(diagnostic), stacklevel=3)
