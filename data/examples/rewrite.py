"""Applies a rules file to PTX or to a code object, from Python.

usage: python3 rewrite.py RULES INPUT > OUTPUT
"""
import ctypes
import pathlib
import sys
from ctypes import POINTER, byref, c_char_p, c_size_t, c_void_p

library = ctypes.CDLL("liblaunchbounds.so.0")
library.lb_rewrite.argtypes = [c_char_p, c_size_t, c_char_p,
                               POINTER(c_void_p), POINTER(c_size_t), POINTER(c_void_p)]
library.lb_free.argtypes = [c_void_p]
library.lb_free.restype = None


def rewrite(module: bytes, rules: str) -> tuple[bytes, str]:
    """Returns the edited module and any warnings. Raises ValueError with the errors."""
    output, length, messages = c_void_p(), c_size_t(), c_void_p()
    status = library.lb_rewrite(module, len(module), rules.encode(),
                                byref(output), byref(length), byref(messages))
    try:
        text = ctypes.string_at(messages).decode() if messages else "out of memory"
        if status != 0:
            raise ValueError(text.rstrip())
        return ctypes.string_at(output, length.value), text
    finally:
        library.lb_free(output)
        library.lb_free(messages)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        edited, warnings = rewrite(pathlib.Path(sys.argv[2]).read_bytes(),
                                   pathlib.Path(sys.argv[1]).read_text("utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    sys.stderr.write(warnings)
    sys.stdout.buffer.write(edited)
