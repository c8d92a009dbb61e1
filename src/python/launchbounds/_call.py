"""One call of lb_process, with a context of its own, so that calls share nothing while they run.

An exception cannot pass through C. When one leaves a callback, ctypes prints it and carries on, and the
result would lack a kernel, a diagnostic or part of the module. So each callback keeps its exception, and
the call raises it once the library has returned.

That alone would lose Ctrl-C. Python runs a signal's handler at the next bytecode of the main thread. During
a call of the library, that is the entry to a callback, before any `try`. So the library runs on a new thread,
where no handler ever runs, and the caller waits for it. The same keeps a caller that is near the recursion
limit from making the entry to a callback fail.
"""
from __future__ import annotations

import ctypes
import errno
import os
import threading
from collections.abc import Callable

from . import _c
from ._c import library
from ._diagnostics import Diagnostic, read_diagnostic
from ._inputs import RulesFile
from ._kernels import Kernel, read_kernel

# ctypes.string_at takes its length as an int.
_LONGEST_COPY = 1 << 30

# The warnings that say that a rule did nothing.
STRICT_WARNINGS = b"error=unused-rule", b"error=read-only"

# launchbounds(3) asks for 1 MiB, and the callbacks run Python on top of that.
_STACK_BYTES = 4 << 20
_stack_size_lock = threading.RLock()


def _renew_lock() -> None:
    """The thread that held it at a fork does not exist in the child."""
    global _stack_size_lock
    _stack_size_lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def _start_with_whole_stack(thread: threading.Thread) -> None:
    """Python has one stack size for all new threads, which the program may have made small for its own."""
    with _stack_size_lock:
        programs_size = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(programs_size)


def _input(name: bytes | None, data: bytes) -> _c.lb_input:
    return _c.lb_input(size=ctypes.sizeof(_c.lb_input), name=name, data=data, length=len(data))


class Call:
    """Use rewrite() or inspect() once, and then read the attributes."""

    def __init__(self) -> None:
        self.status = _c.LB_OK
        self.diagnostics: list[Diagnostic] = []
        self.kernels: list[Kernel] = []
        self.output: list[bytes] = []
        self.needs_tool = False
        self._exceptions: list[BaseException] = []

    def rewrite(self, module: bytes, files: list[RulesFile], strict: bool) -> None:
        output = _c.lb_output(size=ctypes.sizeof(_c.lb_output), write=_c.WriteCallback(self._on_write))
        options = _c.lb_options(size=ctypes.sizeof(_c.lb_options), flags=_c.LB_ONLY_INPUT,
                                run_tool=_c.ToolCallback(self._on_tool))

        def steps(ctx: int, rules: int) -> None:
            for warning in STRICT_WARNINGS:
                if strict and self.status == _c.LB_OK:
                    self.status = library.lb_ctx_set_warning(ctx, warning)
            self._read_rules(rules, files)
            if self.status == _c.LB_OK:
                self.status = library.lb_process(rules, _input(None, module), output, options, None)

        self._run(steps)

    def inspect(self, data: bytes, files: list[RulesFile]) -> None:
        # With this flag, the rules only state launches.
        options = _c.lb_options(size=ctypes.sizeof(_c.lb_options), flags=_c.LB_FOR_COMPARING if files else 0,
                                on_kernel=_c.KernelCallback(self._on_kernel), run_tool=_c.ToolCallback(self._on_tool))

        def steps(ctx: int, rules: int) -> None:
            self._read_rules(rules, files)
            if self.status == _c.LB_OK:
                self.status = library.lb_process(rules, _input(None, data), None, options, None)

        self._run(steps)

    def _read_rules(self, rules: int, files: list[RulesFile]) -> None:
        for file in files:
            if self.status == _c.LB_OK:
                self.status = library.lb_rules_read_yaml(rules, _input(file.name, file.text))

    def _run(self, steps: Callable[[int, int], None]) -> None:
        # If the wait is interrupted, the thread still ends by itself. It holds all that the library points to.
        thread = threading.Thread(target=self._run_in_context, args=(steps,), name="launchbounds")
        _start_with_whole_stack(thread)
        thread.join()
        if self._exceptions:
            raise self._exceptions[0]
        if self.status == _c.LB_ERR_MEMORY:
            raise MemoryError

    def _run_in_context(self, steps: Callable[[int, int], None]) -> None:
        ctx = None
        rules = None
        try:
            on_diag = _c.DiagCallback(self._on_diag)
            ctx = library.lb_ctx_new(on_diag, None)
            rules = library.lb_rules_new(ctx)
            if rules is None:
                raise MemoryError
            steps(ctx, rules)
        except BaseException as exception:
            self._exceptions.append(exception)
        finally:
            library.lb_rules_free(rules)
            library.lb_ctx_free(ctx)

    def _on_diag(self, user: None, diag: ctypes._Pointer[_c.lb_diag]) -> None:
        try:
            self.diagnostics.append(read_diagnostic(diag.contents))
        except BaseException as exception:
            self._exceptions.append(exception)

    def _on_kernel(self, user: None, kernel: int) -> None:
        try:
            self.kernels.append(read_kernel(kernel))
        except BaseException as exception:
            self._exceptions.append(exception)

    def _on_tool(self, user: None, job: int) -> None:
        """Leaves the job undone. The program knows how to find and run each tool, so the caller turns to it."""
        self.needs_tool = True

    def _on_write(self, user: None, spans: ctypes._Pointer[_c.lb_span], count: int, changed: int) -> int:
        try:
            for span in spans[:count]:
                for start in range(0, span.length, _LONGEST_COPY):
                    self.output.append(ctypes.string_at(span.data + start, min(span.length - start, _LONGEST_COPY)))
        except BaseException as exception:
            self._exceptions.append(exception)
        return errno.ECANCELED if self._exceptions else 0
