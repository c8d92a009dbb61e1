"""The part of <launchbounds.h> that this package uses, declared for ctypes.

Each name is the header's own, so the header is the reference for all of them.
tests/cli/test_python.py has the C compiler confirm every constant, size and offset.
"""
import ctypes
import pathlib
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p

LB_OK = 0
LB_ERR_FINDING = 1
LB_ERR_MEMORY = 5

LB_NOTE = 0
LB_WARNING = 1
LB_ERROR = 2

LB_BEFORE = 0
LB_PRESENT = 1
LB_UNKNOWN = 2
LB_ONLY_INPUT = 2
LB_FOR_COMPARING = 128
LB_NO_MAXIMUM = 0xffffffff
LB_NOT_RECORDED = 0xffffffff

LB_IN_RESOURCES = 1
LB_IN_OCCUPANCY = 2
LB_COMPILED = 1
LB_KEY_ROOM = 12
LB_FIELD_ROOM = 28


class lb_location(Structure):
    _fields_ = [("file", c_char_p), ("member", c_char_p), ("line", c_uint64), ("column", c_uint64),
                ("offset", c_uint64), ("has_offset", c_int)]


class lb_diag(Structure):
    pass


# Set here, since the struct points to its own type.
lb_diag._fields_ = [("severity", c_int), ("id", c_char_p), ("message", c_char_p), ("location", POINTER(lb_location)),
                    ("next_note", POINTER(lb_diag)), ("remedy", c_char_p), ("remedy_subject", c_char_p)]


class lb_span(Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


DiagCallback = CFUNCTYPE(None, c_void_p, POINTER(lb_diag))
KernelCallback = CFUNCTYPE(None, c_void_p, c_void_p)
ToolCallback = CFUNCTYPE(None, c_void_p, c_void_p)
WriteCallback = CFUNCTYPE(c_int, c_void_p, POINTER(lb_span), c_size_t, c_int)


class lb_input(Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("data", c_char_p), ("length", c_size_t),
                ("read", c_void_p), ("map", c_void_p), ("user", c_void_p)]


class lb_output(Structure):
    _fields_ = [("size", c_size_t), ("name", c_char_p), ("write", WriteCallback), ("user", c_void_p)]


class lb_options(Structure):
    _fields_ = [("size", c_size_t), ("vendor", c_int), ("flags", c_uint), ("on_kernel", KernelCallback),
                ("on_progress", c_void_p), ("user", c_void_p), ("on_member", c_void_p), ("on_unselected", c_void_p),
                ("on_refusal", c_void_p), ("run_tool", ToolCallback), ("tool_user", c_void_p)]


class lb_field_info(Structure):
    _fields_ = [("name", c_char_p), ("group", c_int), ("nvidia_heading", c_char_p), ("amd_heading", c_char_p),
                ("unit", c_char_p), ("worse", c_int)]


class lb_bound(Structure):
    _fields_ = [("presence", c_int), ("value", c_uint32 * 3)]


class lb_record(Structure):
    _fields_ = [("size", c_size_t), ("symbol", c_char_p), ("format", c_char_p), ("arch", c_char_p),
                ("location", POINTER(lb_location)), ("limit", c_char_p), ("vendor", c_int), ("flags", c_uint),
                ("bounds", lb_bound * LB_KEY_ROOM), ("figures", c_uint32 * LB_FIELD_ROOM), ("saved_line", c_uint64),
                ("ptx_target", c_char_p)]


# The build makes this symbolic link. It leads to the library that was built or installed with the package.
library = ctypes.CDLL(str(pathlib.Path(__file__).with_name("library")))


def _declare(name: str, result: "type | None", *parameters: type) -> None:
    function = getattr(library, name)
    function.restype = result
    function.argtypes = parameters


_declare("lb_version", c_char_p)
_declare("lb_location_format", c_size_t, POINTER(lb_location), c_char_p, c_size_t)
_declare("lb_ctx_new", c_void_p, DiagCallback, c_void_p)
_declare("lb_ctx_free", None, c_void_p)
_declare("lb_ctx_set_warning", c_int, c_void_p, c_char_p)
_declare("lb_key_name", c_char_p, c_int)
_declare("lb_key_dimensions", c_uint, c_int)
_declare("lb_rules_new", c_void_p, c_void_p)
_declare("lb_rules_free", None, c_void_p)
_declare("lb_rules_read_yaml", c_int, c_void_p, POINTER(lb_input))
_declare("lb_process", c_int, c_void_p, POINTER(lb_input), POINTER(lb_output), POINTER(lb_options), c_void_p)
_declare("lb_kernel_name", c_char_p, c_void_p)
_declare("lb_kernel_record", c_int, c_void_p, c_int, POINTER(lb_record))
_declare("lb_field_describe", POINTER(lb_field_info), c_int)


def text(string: bytes) -> str:
    """A name from an input may hold any bytes. Those that are not UTF-8 become \\xNN, as in the programs."""
    return string.decode("utf-8", "backslashreplace")


def optional_text(string: "bytes | None") -> "str | None":
    return text(string) if string else None
