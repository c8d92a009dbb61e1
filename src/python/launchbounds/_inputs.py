"""Turns a caller's module and rules into bytes. The library judges what they say."""
from __future__ import annotations

import json
import operator
import os
import pathlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Union

from ._diagnostics import Diagnostic, Error, Note

Rules = Union[str, os.PathLike[str], Mapping[str, Any], Sequence[Mapping[str, Any]], Sequence[os.PathLike[str]]]

# One word with a folder or a suffix, or anything that ends in .yaml and has no YAML syntax. No module or rules look so.
_FILE_NAME = re.compile(r"[\w~./-]*[./][\w-]+|[^:#]*\.ya?ml")

# JSON leaves these as they are, but YAML refuses them or takes them for line breaks.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class RulesFile(NamedTuple):
    name: bytes  # for diagnostics
    text: bytes


def module_bytes(module: str | bytes | bytearray | memoryview, takes_path: bool = False) -> bytes:
    """`takes_path` says whether the public function would also have taken a path object."""
    if isinstance(module, bytes):
        return module
    if isinstance(module, str):
        _refuse_file_name(module, "the module", "" if takes_path else ".read_bytes()")
        return module.encode("utf-8", "surrogateescape")
    try:
        view = memoryview(module)
    except TypeError:
        raise TypeError(f"a module must be its text or its bytes, not {type(module).__name__}") from None
    # A copy, since another thread could change the buffer while the library reads it.
    return view.tobytes()


def read_rules(rules: Rules) -> list[RulesFile]:
    if isinstance(rules, str):
        _refuse_file_name(rules, "the rules", "")
        return [RulesFile(b"<rules>", rules.encode("utf-8", "surrogateescape"))]
    if isinstance(rules, Mapping) and "rules" in rules:
        return [RulesFile(b"<rules>", _as_yaml(rules))]
    if not isinstance(rules, (os.PathLike, Mapping, list, tuple)):
        raise TypeError(f"rules must be a str of YAML, a path object, a dict or a list, not {type(rules).__name__}")

    items: Sequence[Any] = rules if isinstance(rules, (list, tuple)) else [rules]
    if all(isinstance(item, Mapping) for item in items):
        # A line for each rule, so that the line in a diagnostic is the rule's number.
        return [RulesFile(b"<rules>", b"rules: [" + b",\n ".join(map(_as_yaml, items)) + b"]")]
    if all(isinstance(item, os.PathLike) for item in items):
        return [RulesFile(os.fsencode(item), pathlib.Path(item).read_bytes()) for item in items]
    raise TypeError("a list of rules must be all dicts, or all path objects such as pathlib.Path('bounds.yaml')")


def _refuse_file_name(text: str, what: str, cure: str) -> None:
    if "\n" in text:
        return
    if _FILE_NAME.fullmatch(text) or os.path.exists(text):
        message = f"{text!r} looks like the name of a file, but a str is taken as the text of {what}"
        note = Note(None, f"to read the file, pass pathlib.Path({text!r}){cure}")
        raise Error((Diagnostic("error", "usage", None, message, (note,)),))


def _as_yaml(rules: Mapping[str, Any]) -> bytes:
    """JSON is YAML."""
    text = json.dumps(_plain(rules, "rules"), ensure_ascii=False)
    return _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode("utf-8", "surrogateescape")


def _plain(value: Any, key: str) -> object:
    """The value of `key`, in the types that JSON has."""
    # Rules have no types, so the library would take None or True for the name of a kernel.
    if value is None or (key in ("kernel", "symbol") and isinstance(value, (int, float))):
        raise TypeError(f"{key!r} of a rule cannot be {value!r}")
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {name: _plain(item, name) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item, key) for item in value]
    # NumPy's arrays and scalars have this, as do PyTorch's tensors.
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), key)
    if hasattr(value, "__index__"):
        return _plain(operator.index(value), key)
    raise TypeError(f"{key!r} of a rule cannot be of type {type(value).__name__}")
