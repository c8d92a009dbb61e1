"""The Python package, judged by the programs and by the C compiler."""
import array
import concurrent.futures
import ctypes
import dataclasses
import gc
import importlib
import json
import os
import pathlib
import pickle
import re
import sys
import types
import warnings
from unittest import mock

from support import layouts
from support.harness import BUILD, CASES, EMULATOR, EXAMPLES, ROOT, SAMPLES, Case, main, missing, module, ptx, tool

PACKAGE = BUILD / "python"
RULES = "rules: [{kernel: '*', max_threads: 64}]"
IGNORED_MIN_BLOCKS = "rules: [{kernel: k, max_threads: 1024, min_blocks: 8}]"
SANITIZED = "-fsanitize" in os.environ.get("BUILD_CFLAGS", "")
# Ctrl-C comes while the library runs. Python then sees it on entering a callback, outside any `try` of that callback.
INTERRUPT = """
import os, signal, sys
import launchbounds

signal.signal(signal.SIGINT, signal.default_int_handler)
on_kernel = launchbounds._call.Call._on_kernel

def interrupt_on_entry(*arguments):
    os.kill(os.getpid(), signal.SIGINT)
    on_kernel(*arguments)

launchbounds._call.Call._on_kernel = interrupt_on_entry
try:
    print(launchbounds.kernels(sys.stdin.read()))
except KeyboardInterrupt:
    print("interrupted")
"""
launchbounds = None


class PackageCase(Case):
    def setUp(self):
        global launchbounds
        if EMULATOR or SANITIZED:
            self.skipTest("Python cannot load a library that is built for an emulator or with a sanitizer")
        if not (BUILD / ".libs/liblaunchbounds.so").exists():
            self.skipTest("the build has no shared library")
        if not PACKAGE.exists():
            missing("the Python package")
        super().setUp()
        with mock.patch.object(sys, "path", [str(PACKAGE), *sys.path]):
            launchbounds = importlib.import_module("launchbounds")
        self.enter(warnings.catch_warnings())
        warnings.simplefilter("error", launchbounds.DiagnosticWarning)

    def enter(self, manager):
        entered = manager.__enter__()
        self.addCleanup(manager.__exit__, None, None, None)
        return entered

    def record_warnings(self):
        caught = self.enter(warnings.catch_warnings(record=True))
        warnings.simplefilter("always")
        return caught

    def error_of(self, function, *arguments, **options):
        with self.assertRaises(launchbounds.Error) as caught:
            function(*arguments, **options)
        return caught.exception


def program_for(path):
    is_nvidia = re.search(r"ptx|cubin|fatbin", path.name)
    return "ptx-fix" if is_nvidia else "amdgpu-note-patch"


def kernel_as_json(kernel):
    """The programs leave out a bound that is absent, and `unknown` where it is empty."""
    record = json.loads(json.dumps(dataclasses.asdict(kernel)))
    record["bounds"] = {key: value for key, value in record["bounds"].items() if value is not None}
    if not record["unknown"]:
        del record["unknown"]
    return record


def place_as_json(place, input_name):
    record = dataclasses.asdict(place)
    record["file"] = record["file"].replace("<input>", input_name)
    return record


class Kernels(PackageCase):
    def listed(self, program, path):
        """The program's records, without what is only about a file or repeats `resources`."""
        records = self.kernels(program, "--resources", path)
        for record in records:
            del record["type"], record["file"], record["basis"]
            for repeated in "at_flat_limit", "vgprs", "sgprs", "lds_bytes":
                (record["occupancy"] or {}).pop(repeated, None)
        return records

    def test_every_format_is_listed_as_the_programs_list_it(self):
        warnings.simplefilter("ignore")
        paths = [EXAMPLES / "sample.ptx", EXAMPLES / "sample.hsaco", CASES / "figures/whole.cubin",
                 CASES / "figures/unlinked.cubin", CASES / "amdgpu/v2.hsaco", CASES / "amdgpu/v5.s",
                 CASES / "amdgpu/names.o", CASES / "handwritten/macro.s", CASES / "ir/06-opencl-reqd-nvptx.ll",
                 CASES / "ir/13-hip-flat-amdgpu.ll", SAMPLES / "plain.fatbin", SAMPLES / "cuda12-sm_100a.cubin",
                 SAMPLES / "plain.hipfb", SAMPLES / "hip-exe", SAMPLES / "libhip-host.a"]
        formats = set()
        for path in paths:
            with self.subTest(path.name):
                kernels = launchbounds.kernels(path.read_bytes())
                self.assertTrue(kernels)
                self.assertEqual([kernel_as_json(kernel) for kernel in kernels], self.listed(program_for(path), path))
                formats.update(kernel.format for kernel in kernels)
        self.assertEqual(formats, {"ptx", "cubin", "amdgpu", "amdgpu-asm", "llvm-ir"})

    def test_the_records_are_frozen_values(self):
        kernel, = launchbounds.kernels(ptx(".maxntid 16, 8", ".minnctapersm 2", name="_ZN3app4fillEPf"))
        self.assertEqual((kernel.name, kernel.symbol, kernel.arch), ("app::fill", "_ZN3app4fillEPf", "sm_90"))
        self.assertEqual(kernel.bounds, launchbounds.Bounds(max_threads=(16, 8, 1), min_blocks=2))
        self.assertIn(pickle.loads(pickle.dumps(kernel)), {kernel})
        with self.assertRaises(dataclasses.FrozenInstanceError):
            kernel.bounds.min_blocks = 3

    def test_a_range_has_one_number_or_two(self):
        text = (CASES / "examples/plain-amdgpu.ll").read_text()
        for value, expected in ("2", (2,)), ("[2, 4]", (2, 4)):
            edited = launchbounds.rewrite(text, f"rules: [{{kernel: '*', max_threads: 256, waves_per_eu: {value}}}]")
            self.assertEqual(launchbounds.kernels(edited)[0].bounds.waves_per_eu, expected)

    def test_a_symbol_that_is_not_utf8_is_escaped(self):
        image = (EXAMPLES / "sample.hsaco").read_bytes().replace(b"scale", b"sc\xffle")
        self.assertEqual(launchbounds.kernels(image)[0].symbol, "sc\\xffle")

    def test_a_kernel_that_cannot_launch_is_listed_with_a_warning(self):
        caught = self.record_warnings()
        kernel, = launchbounds.kernels(ptx(".reqntid 2048"))
        self.assertEqual(kernel.bounds.required_threads, (2048, 1, 1))
        self.assertEqual([(w.message.diagnostic.severity, w.message.diagnostic.name, w.filename) for w in caught],
                         [("error", "block-size", __file__)])

    def test_input_that_is_cut_short_gives_no_partial_list(self):
        error = self.error_of(launchbounds.kernels, module("a", "b")[:-3])
        self.assertEqual([diagnostic.name for diagnostic in error.diagnostics], ["syntax"])


class Rewrite(PackageCase):
    def test_every_format_is_edited_as_the_programs_edit_it(self):
        warnings.simplefilter("ignore")
        rules = self.write("r.yaml", "rules: [{kernel: '*', max_threads: 128}]")
        for path in (EXAMPLES / "sample.ptx", EXAMPLES / "sample.hsaco", CASES / "amdgpu/v5.s", SAMPLES / "plain.hipfb",
                     CASES / "examples/plain-nvptx.ll", CASES / "examples/plain-amdgpu.ll"):
            with self.subTest(path.name):
                expected = self.run_program(program_for(path), "--rules", rules, path, "-o", "-").bytes
                self.assertNotEqual(expected, path.read_bytes())
                self.assertEqual(launchbounds.rewrite(path.read_bytes(), rules.read_text()), expected)
                self.assertEqual(launchbounds.rewrite(path.read_bytes(), rules), expected)

    def test_the_result_has_the_type_of_the_module(self):
        before, after = ptx(), ptx(".maxntid 64, 1, 1")
        mutable = bytearray(before.encode())
        every_other_byte = memoryview(before.encode("utf-16-le"))[::2]
        for given, expected in ((before, after), (before.encode(), after.encode()), (mutable, bytearray(after.encode())),
                                (memoryview(mutable), after.encode()), (every_other_byte, after.encode())):
            edited = launchbounds.rewrite(given, RULES)
            self.assertEqual((type(edited), edited), (type(expected), expected))
        self.assertEqual(mutable, before.encode())

    def test_text_around_the_edit_is_kept(self):
        for start, end in ("// é\n", ""), ("// \udcff\n", ""), ("", "\0"), ("", "\0\0\0"), ("", "\0\n"):
            with self.subTest(start=start, end=end):
                before, after = start + ptx() + end, start + ptx(".maxntid 64, 1, 1") + end
                self.assertEqual(launchbounds.rewrite(before, RULES), after)
                self.assertEqual(launchbounds.rewrite(before.encode(errors="surrogateescape"), RULES),
                                 after.encode(errors="surrogateescape"))

    def test_a_byte_order_mark_is_removed(self):
        self.assertEqual(launchbounds.rewrite("\ufeff" + ptx(), "\ufeff" + RULES), ptx(".maxntid 64, 1, 1"))

    def test_a_nul_does_not_hide_what_follows_it(self):
        in_module = self.error_of(launchbounds.rewrite, ptx() + "\0" + ptx(name="b", header=""), RULES)
        self.assertIn("text follows a NUL byte", str(in_module))
        in_rules = self.error_of(launchbounds.rewrite, ptx(), RULES + "\0more")
        self.assertEqual(in_rules.diagnostics[0].place, launchbounds.Place("<rules>", line=1, column=len(RULES) + 1))

    def test_a_cubin_is_refused(self):
        error = self.error_of(launchbounds.rewrite, (CASES / "figures/whole.cubin").read_bytes(), RULES)
        self.assertEqual([diagnostic.name for diagnostic in error.diagnostics], ["read-only"])

    def test_a_fatbin_is_edited_unless_that_takes_a_ptxas_that_is_missing(self):
        self.enter(mock.patch.dict(os.environ, PATH=str(self.dir)))
        error = self.error_of(launchbounds.rewrite, (SAMPLES / "zstd.fatbin").read_bytes(), RULES)
        self.assertEqual([diagnostic.name for diagnostic in error.diagnostics], ["cannot-rebuild"])
        self.assertRegex(str(error), r"^<input>(?s:.*)ptxas")
        edited = launchbounds.rewrite((SAMPLES / "ptx-only.fatbin").read_bytes(), RULES)
        self.assertEqual([kernel.bounds.max_threads for kernel in launchbounds.kernels(edited)], [(64, 1, 1)] * 2)

    def test_a_container_gets_no_padding_for_ptx_that_shrinks(self):
        warnings.simplefilter("ignore")
        bundle = layouts.bundle({"a": ptx(".maxnreg 32").encode()})
        edited = launchbounds.rewrite(bundle, {"kernel": "k", "strip": ["max_registers"]})
        self.assertEqual(edited, layouts.bundle({"a": ptx().encode()}))

    def test_strict_refuses_a_rule_that_matches_nothing(self):
        rules = "rules:\n- {kernel: scale, max_threads: 64}\n- {kernel: claer, max_threads: 64}\n"
        text = module("scale", "clear")
        self.assertEqual(launchbounds.rewrite(text, rules).count(".maxntid 64"), 1)
        diagnostic, = self.error_of(launchbounds.rewrite, text, rules, strict=True).diagnostics
        self.assertEqual((diagnostic.severity, diagnostic.name, diagnostic.place.line), ("error", "unused-rule", 3))
        self.assertIn("'clear'", diagnostic.notes[0].message)
        self.assertEqual(launchbounds.rewrite(text, rules.replace("claer", "clear"), strict=True).count(".maxntid 64"), 2)

    def test_strict_refuses_a_module_with_no_kernel(self):
        error = self.error_of(launchbounds.rewrite, module(), RULES, strict=True)
        self.assertIn("unused-rule", [diagnostic.name for diagnostic in error.diagnostics])

    def test_strict_refuses_empty_rules(self):
        for rules in "", "# none\n", "rules: []":
            diagnostic, = self.error_of(launchbounds.rewrite, ptx(), rules, strict=True).diagnostics
            self.assertEqual(diagnostic.name, "unused-rule")

    def test_strict_refuses_a_key_that_compiled_code_cannot_take(self):
        code, rules = (CASES / "amdgpu/v5.hsaco").read_bytes(), "rules: [{kernel: plain, waves_per_eu: 8}]"
        diagnostic, = self.error_of(launchbounds.rewrite, code, rules, strict=True).diagnostics
        self.assertEqual((diagnostic.severity, diagnostic.name), ("error", "read-only"))
        with self.assertWarnsRegex(launchbounds.DiagnosticWarning, "read-only"):
            self.assertEqual(launchbounds.rewrite(code, rules), code)

    def test_a_file_name_in_a_str_is_explained(self):
        for name in "bounds.yaml", "my rules/bounds.yml", "~/conf/bounds", str(self.write("a: b", RULES)):
            self.assertIn(f"pass pathlib.Path({name!r})", str(self.error_of(launchbounds.rewrite, ptx(), name)))
        self.assertIn("pathlib.Path('k.ptx').read_bytes()", str(self.error_of(launchbounds.rewrite, "k.ptx", RULES)))
        self.assertEqual(launchbounds.rewrite(ptx(), RULES + "  # from bounds.yaml"), ptx(".maxntid 64, 1, 1"))

    def test_other_arguments_are_refused(self):
        for text, rules in (5, RULES), (None, RULES), (pathlib.Path("k.ptx"), RULES), (ptx(), None), (ptx(), b"rules: []"):
            with self.assertRaisesRegex(TypeError, "must be"):
                launchbounds.rewrite(text, rules)
        with self.assertRaises(FileNotFoundError):
            launchbounds.rewrite(ptx(), self.dir / "absent.yaml")


class Dicts(PackageCase):
    def test_a_rule_a_list_and_a_whole_file(self):
        rule = {"kernel": "k", "max_threads": (16, 4)}
        for rules in rule, [rule], (types.MappingProxyType(rule),), {"version": 1, "rules": [rule]}:
            self.assertEqual(launchbounds.rewrite(ptx(), rules, strict=True), ptx(".maxntid 16, 4, 1"))

    def test_a_later_file_overrides_an_earlier_one(self):
        files = [self.write("a.yaml", "rules: [{kernel: k, max_threads: 32, min_blocks: 2}]"), self.write("b.yaml", RULES)]
        edited = launchbounds.rewrite(ptx(), files, strict=True)
        self.assertEqual(launchbounds.kernels(edited, files)[0].bounds, launchbounds.Bounds(max_threads=(64, 1, 1), min_blocks=2))
        self.assertTrue(launchbounds.audit(edited, files).passed)
        failure, = launchbounds.audit(edited, files[::-1]).diagnostics()
        self.assertEqual(failure.notes[0].place.file, str(files[0]))
        for mixed in [files[0], {"kernel": "k"}], ["a.yaml"]:
            with self.assertRaisesRegex(TypeError, "all dicts, or all path objects"):
                launchbounds.rewrite(ptx(), mixed)

    def test_other_libraries_numbers_and_arrays(self):
        sixteen = type("Integer", (), {"__index__": lambda self: 16})()
        for size in array.array("i", [16, 4]), [sixteen, 4]:
            self.assertEqual(launchbounds.rewrite(ptx(), {"kernel": "k", "max_threads": size}), ptx(".maxntid 16, 4, 1"))

    def test_a_value_of_the_wrong_type_is_refused_by_its_key(self):
        for key, value in ("kernel", None), ("kernel", True), ("max_threads", None), ("max_threads", {16, 4}):
            with self.assertRaisesRegex(TypeError, f"'{key}' of a rule cannot be"):
                launchbounds.rewrite(ptx(), {"kernel": "k", "max_threads": 64, key: value})
        for value in True, 64.5:
            self.error_of(launchbounds.rewrite, ptx(), {"kernel": "k", "max_threads": value})

    def test_an_error_has_the_number_of_the_rule_as_its_line(self):
        error = self.error_of(launchbounds.rewrite, ptx(), [{"kernel": "k", "max_threads": 64}, {"kernel": "k", "max_thread": 1}])
        self.assertEqual(error.diagnostics[0].place.line, 2)

    def test_a_name_stays_text(self):
        for name in 'a"}] #', "\U0001f600", "a\u2028 b", "a\x7f":
            error = self.error_of(launchbounds.rewrite, ptx(), {"kernel": name, "max_threads": 64}, strict=True)
            self.assertEqual([diagnostic.name for diagnostic in error.diagnostics], ["unused-rule"])

    def test_occupancy_is_at_the_stated_launch_and_no_bound_is_applied(self):
        data = (EXAMPLES / "before.cubin").read_bytes()
        for threads, percent in (128, 44), (1024, 0):
            kernels = launchbounds.kernels(data, {"kernel": "correlate", "max_threads": 1024, "launches": [{"block": threads}]})
            kernel, = (kernel for kernel in kernels if kernel.name == "correlate")
            self.assertEqual((kernel.occupancy.threads, kernel.occupancy.percent, kernel.bounds),
                             (threads, percent, launchbounds.Bounds()))
        self.error_of(launchbounds.kernels, data, {"kernal": "k"})


class Gates(PackageCase):
    BEFORE, AFTER, LAUNCHES = (EXAMPLES / name for name in ("before.cubin", "after.cubin", "app-launches.yaml"))

    def assert_as_printed(self, records, passed, *arguments):
        printed = self.launchbounds(*arguments, "--json", "--rules", self.LAUNCHES, status=0 if passed else 1).out
        self.assertEqual((records, records.passed), ([json.loads(line) for line in printed.splitlines()], passed))

    def test_the_records_are_those_of_the_commands(self):
        for path, passed in (self.BEFORE, False), (self.AFTER, True):
            self.assert_as_printed(launchbounds.audit(path, self.LAUNCHES), passed, "audit", path)
            self.assert_as_printed(launchbounds.diff(self.AFTER, path, self.LAUNCHES), passed, "diff", self.AFTER, path)

    def test_input_in_memory_has_no_temporary_name(self):
        self.enter(mock.patch("tempfile.tempdir", str(self.dir / 'é "x"')))
        (self.dir / 'é "x"').mkdir()
        change = launchbounds.diff(self.AFTER.read_bytes(), self.BEFORE.read_bytes())[0]
        self.assertEqual((change["verdict"], change["old"]["file"], change["new"]["file"]), ("worse", "<old>", "<new>"))
        self.assertEqual(os.listdir(self.dir / 'é "x"'), [])

    def test_an_audit_that_confirms_nothing_has_not_passed(self):
        for rules in [], "", {"kernel": "absent", "max_threads": 64}:
            records = launchbounds.audit(self.AFTER, rules)
            self.assertFalse(records.passed)
            self.assertIn("error", [record["severity"] for record in records])

    def test_the_records_cannot_be_taken_for_the_verdict(self):
        with self.assertRaisesRegex(TypeError, "'passed'"):
            bool(launchbounds.audit(self.BEFORE, self.LAUNCHES))

    def test_ptx_for_the_driver_is_audited(self):
        for text, passed in (ptx(), False), (ptx(".maxntid 64, 1, 1"), True):
            self.assertEqual(launchbounds.audit(text + "\0", RULES).passed, passed)

    def test_a_directory_in_a_str_is_explained(self):
        (self.dir / "my build").mkdir()
        name = str(self.dir / "my build")
        self.assertTrue(str(self.error_of(launchbounds.audit, name, RULES)).endswith(f"pass pathlib.Path({name!r})"))

    def test_what_cannot_be_read_is_an_error(self):
        with self.assertRaises(FileNotFoundError):
            launchbounds.audit(self.AFTER, self.dir / "absent.yaml")
        self.error_of(launchbounds.audit, b"\x7fELF", RULES)
        self.error_of(launchbounds.audit, pathlib.Path("--help"), RULES)
        self.error_of(launchbounds.audit, self.AFTER, "rule:")
        self.error_of(launchbounds.diff, self.AFTER, self.dir / "absent")

    def test_a_program_that_is_killed_is_an_error(self):
        program = self.write("program", "#!/bin/sh\nprintf '{'; kill -9 $$\n")
        program.chmod(0o755)
        with mock.patch("launchbounds._program._PROGRAM", program):
            self.assertIn("status -9", str(self.error_of(launchbounds.audit, self.AFTER, RULES)))


class Tools(PackageCase):
    def test_bitcode_is_listed_and_edited(self):
        text = 'target triple = "nvptx64-nvidia-cuda"\ndefine ptx_kernel void @k() {\n  ret void\n}\n'
        bitcode = self.run_program(tool("llvm-as-22"), input=text).bytes
        edited = launchbounds.rewrite(bitcode, RULES, strict=True)
        self.assertIn('"nvvm.maxntid"="64', self.run_program(tool("llvm-dis-22"), input=edited).out)
        self.assertEqual(launchbounds.kernels(edited)[0].bounds, launchbounds.Bounds(max_threads=(64, 1, 1)))
        self.assertEqual(launchbounds.kernels(bitcode, RULES)[0].bounds, launchbounds.Bounds())
        self.error_of(launchbounds.rewrite, bitcode, {"kernel": "absent", "max_threads": 64}, strict=True)

    def test_a_cubin_is_assembled_again(self):
        self.run_program(tool("nvcc"), "-arch=sm_90", "-fatbin", self.write("k.ptx", ptx()), "-o", "k.fatbin")
        edited = launchbounds.rewrite((self.dir / "k.fatbin").read_bytes(), RULES)
        self.assertEqual({kernel.format: kernel.bounds.max_threads for kernel in launchbounds.kernels(edited)},
                         {"cubin": (64, 1, 1), "ptx": (64, 1, 1)})


class Diagnostics(PackageCase):
    def assert_as_the_program_reports(self, diagnostics, path, rules):
        """A program adds advice about its options to the end of a message."""
        arguments = "--rules", rules, path, "-o", "out"
        records = self.run_program(program_for(path), "--json", *arguments, status=None).records("diagnostic")
        self.assertEqual([(d.severity, d.name, len(d.notes)) for d in diagnostics],
                         [(r["severity"], r["id"], len(r["notes"])) for r in records])
        for diagnostic, record in zip(diagnostics, records):
            for ours, theirs in zip([diagnostic, *diagnostic.notes], [record, *record["notes"]]):
                place = place_as_json(ours.place, str(path))
                self.assertEqual(place, {field: theirs[field] for field in place})
                self.assertEqual(ours.message, theirs["message"][:len(ours.message)])

    def test_an_error_holds_the_warnings_too(self):
        path = self.write("k.ptx", ptx() + ptx(".reqntid 64", name="b", header=""))
        rules = self.write("r.yaml", "rules: [{kernel: k, max_threads: 1024, min_blocks: 8}, {kernel: b, required_threads: 128}]")
        error = self.error_of(launchbounds.rewrite, path.read_text(), rules)
        self.assertEqual([(d.severity, d.name) for d in error.diagnostics], [("warning", "min-blocks"), ("error", "loosen")])
        self.assert_as_the_program_reports(error.diagnostics, path, rules)

    def test_a_place_in_a_container(self):
        path = SAMPLES / "plain.hipfb"
        rules = self.write("r.yaml", "rules: [{kernel: '*', required_threads: 2048}]")
        error = self.error_of(launchbounds.rewrite, path.read_bytes(), rules)
        self.assert_as_the_program_reports(error.diagnostics, path, rules)
        self.assertRegex(str(error), r"^<input>\(.*gfx.*\):0x[0-9a-f]+: error: ")

    def test_an_error_reads_as_the_program_prints_it(self):
        rules = self.write("r é.yaml", "rules: [{kernel: k, max_thread: 64}]")
        error = self.error_of(launchbounds.rewrite, ptx(), rules)
        self.assertEqual(f"{error}\n", self.fix("--rules", rules, "-", input=ptx(), status=2).err)

    def test_an_error_can_leave_a_worker_process(self):
        error = self.error_of(launchbounds.rewrite, ptx(), "rule:")
        copy = pickle.loads(pickle.dumps(error))
        self.assertEqual((type(copy), copy.diagnostics, str(copy)), (launchbounds.Error, error.diagnostics, str(error)))

    def test_a_warning_points_to_the_caller(self):
        path, rules = self.write("k.ptx", ptx()), self.write("r.yaml", IGNORED_MIN_BLOCKS)
        caught = self.record_warnings()
        edited, line = launchbounds.rewrite(ptx(), rules), sys._getframe().f_lineno
        warning, = caught
        self.assertEqual((warning.category, warning.filename, warning.lineno), (launchbounds.DiagnosticWarning, __file__, line))
        self.assertRegex(str(warning.message), r"^<input>:\d+:\d+: warning: .* \[min-blocks\]\n")
        self.assert_as_the_program_reports([warning.message.diagnostic], path, rules)
        self.assertIn(".minnctapersm 8", edited)

    def test_a_check_that_was_skipped_is_not_silent(self):
        caught = self.record_warnings()
        launchbounds.rewrite(ptx().replace("sm_90", "sm_990"), RULES)
        self.assertEqual([w.message.diagnostic.name for w in caught], ["unknown-arch"])


class Calls(PackageCase):
    def test_threads_do_not_mix_their_results(self):
        def edit(threads):
            name = f"k{threads}"
            edited = launchbounds.rewrite(module(name), f"rules: [{{kernel: {name}, max_threads: {threads}}}]", strict=True)
            error = self.error_of(launchbounds.rewrite, edited, f"rules: [{{kernel: x{threads}, max_threads: 1}}]", strict=True)
            kernel, = launchbounds.kernels(edited)
            return kernel.name, kernel.bounds.max_threads, re.findall(r"rule for '(\w+)'", str(error))

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            results = list(pool.map(edit, range(1, 200)))
        self.assertEqual(results, [(f"k{n}", (n, 1, 1), [f"x{n}"]) for n in range(1, 200)])

    def test_an_exception_in_a_callback_reaches_the_caller(self):
        calls = {"launchbounds._call.read_kernel": lambda: launchbounds.kernels(ptx()),
                 "launchbounds._call.read_diagnostic": lambda: launchbounds.rewrite(ptx(), IGNORED_MIN_BLOCKS),
                 "ctypes.string_at": lambda: launchbounds.rewrite(ptx(), RULES)}
        for target, call in calls.items():
            with self.subTest(target), mock.patch(target, side_effect=MemoryError(target)):
                with self.assertRaisesRegex(MemoryError, target):
                    call()

    def test_ctrl_c_reaches_the_caller(self):
        result = self.run_program(sys.executable, "-B", "-c", INTERRUPT, input=ptx(), env={"PYTHONPATH": PACKAGE})
        self.assertEqual((result.out, result.err), ("interrupted\n", ""))

    def test_a_small_stack_for_threads_is_neither_used_nor_changed(self):
        program = """if True:
            import launchbounds, sys, threading
            threading.stack_size(65536)
            kernel, = launchbounds.kernels(launchbounds.rewrite(sys.argv[1], "rules: [{kernel: '*', max_threads: 64}]"))
            print(kernel.bounds.max_threads, threading.stack_size())"""
        result = self.run_program(sys.executable, "-B", "-c", program, module("_Z1kI" + "P" * 4000 + "iEvv"),
                                  env={"PYTHONPATH": BUILD / "python"})
        self.assertEqual(result.out, "(64, 1, 1) 65536\n")

    def test_nothing_is_leaked(self):
        library = launchbounds._c.library
        spies = {name: self.enter(mock.patch.object(library, name, wraps=getattr(library, name)))
                 for name in ("lb_ctx_new", "lb_ctx_free", "lb_rules_new", "lb_rules_free")}
        launchbounds.rewrite(ptx(), RULES)
        launchbounds.kernels(ptx())
        self.error_of(launchbounds.rewrite, ptx(), "rule:")
        with mock.patch("launchbounds._call.read_kernel", side_effect=MemoryError), self.assertRaises(MemoryError):
            launchbounds.kernels(ptx())
        self.assertEqual([spy.call_count for spy in spies.values()], [4, 4, 4, 4])

    def test_a_call_holds_no_memory_until_the_next_collection(self):
        # A JIT compiler's modules are large, and a cycle of references would keep them.
        gc.collect()
        gc.disable()
        self.addCleanup(gc.enable)
        launchbounds.rewrite(ptx(), RULES)
        launchbounds.kernels(ptx())
        self.assertEqual([found for found in gc.get_objects() if isinstance(found, launchbounds._call.Call)], [])


class Header(PackageCase):
    def test_the_c_compiler_confirms_each_constant_size_and_offset(self):
        claims = {}
        for name, value in vars(launchbounds._c).items():
            if name.startswith("LB_"):
                claims[name] = value
            elif name.startswith("lb_"):
                claims[f"sizeof(struct {name})"] = ctypes.sizeof(value)
                for field, _ in value._fields_:
                    claims[f"offsetof(struct {name}, {field})"] = getattr(value, field).offset
                    claims[f"sizeof(((struct {name} *)0)->{field})"] = getattr(value, field).size
        prints = "".join(f'printf("%llu\\n", (unsigned long long){claim});\n' for claim in claims)
        self.write("layout.c", f"#include <stdio.h>\n#include <launchbounds.h>\nint main(void) {{\n{prints}}}\n")
        self.run_program("cc", "-I", ROOT / "src", "layout.c", "-o", "layout")
        answers = map(int, self.run_program(self.dir / "layout").out.split())
        self.assertIn("offsetof(struct lb_diag, next_note)", claims)
        self.assertEqual(claims, dict(zip(claims, answers)))

    def test_bounds_has_a_field_for_each_key(self):
        fields = [field.name.encode() for field in dataclasses.fields(launchbounds.Bounds)]
        keys = [launchbounds._c.library.lb_key_name(key) for key in range(len(fields) + 1)]
        self.assertEqual(keys, [*fields, None])

    def test_the_version_is_that_of_the_programs(self):
        self.assertIn(launchbounds.__version__, self.fix("--version").out.split())


class Manual(PackageCase):
    PAGE = (ROOT / "docs/jit.md").read_text()

    def test_the_example_prints_what_the_page_shows(self):
        code, shown = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", self.PAGE, re.S).groups()
        result = self.run_program(sys.executable, "-B", "-c", code, cwd=EXAMPLES, env={"PYTHONPATH": PACKAGE})
        self.assertEqual((result.out, result.err), (shown, ""))

    def test_the_page_lists_the_fields_of_each_record(self):
        for record in launchbounds.Kernel, launchbounds.Resources, launchbounds.Occupancy:
            fields = ", ".join(f"`{field.name}`" for field in dataclasses.fields(record))
            self.assertIn(f"| `{record.__name__}` | {fields} |", self.PAGE)


main()
