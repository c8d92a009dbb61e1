"""Whatever fails, a file is replaced whole or not at all, and no temporary file or child is left."""
import ctypes
import gzip
import itertools
import os
import pathlib
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import typing

from support import layouts
from support.harness import BIN, CASES, EXAMPLES, SAMPLES, Case, command, main, module, needs_libdw, plain_build_only, ptx
from support.traces import TRACES, LaunchCase, as_csv, call_event, kernel_event, kineto, rows_of
from support.tuners import MODEL

LARGE = module("_ZN3app4gemmIfLi128EEEvPT_") + "// padding\n" * 40000 + ".entry k() {}\n" + "// more\n" * 40000
RULES = CASES / "rules/every-field.yaml"
RUNS = [
    ("ptx-fix", LARGE, ["--rules", RULES, "--from-ir", CASES / "ir/01-nvvm-annotations.ll", "-k", "*"]),
    ("ptx-fix", LARGE, ["-k", "k", "--maxnreg", "32", "--json", "-v"]),
    ("ptx-fix", SAMPLES / "zstd.fatbin", ["--list"]),
    ("ptx-fix", SAMPLES / "lz4.fatbin", ["--list", "--json"]),
    ("amdgpu-note-patch", CASES / "amdgpu/many.hsaco", ["-k", "k0000", "--reqd", "8"]),
    ("amdgpu-note-patch", CASES / "amdgpu/emit-relocs.hsaco", ["--workgroup-size-hint", "8"]),
    ("amdgpu-note-patch", CASES / "amdgpu/multi-note.o", ["--workgroup-size-hint", "8"]),
    ("amdgpu-note-patch", CASES / "handwritten/v2-flow.s", ["--workgroup-size-hint", "8"]),
    ("amdgpu-note-patch", CASES / "ir/12-short-reqd-amdgpu.ll", []),
    ("amdgpu-note-patch", SAMPLES / "ccob-v3.hipfb", ["--reqd", "8"]),
    ("amdgpu-note-patch", SAMPLES / "ccob-v2-zlib.hipfb", ["--reqd", "8"]),
    ("amdgpu-note-patch", SAMPLES / "libhip-host.so", ["-k", "fill", "--reqd", "8"]),
    ("amdgpu-note-patch", SAMPLES / "libhip-host.a", ["-k", "fill", "--reqd", "8"]),
    ("amdgpu-note-patch", SAMPLES / "offload-host.o", ["--reqd", "8"]),
    ("amdgpu-note-patch", SAMPLES / "libhip-host.a", ["--list", "--resources"]),
]


KINDS = "allocations", "reads", "writes", "processes"
CAUSE = re.compile("out of memory|Cannot allocate memory|cannot (read|write|create)|"
                   "No space left|Input/output error|Too many open files|temporarily unavailable")
PR_SET_CHILD_SUBREAPER = 36


class Run(typing.NamedTuple):
    program: str
    content: object  # of the file "input", which follows the arguments; None for no such file
    arguments: list
    status: int = 0
    old_rules: str = "# old\n"  # of the file "rules"
    in_steps: bool = False  # a failed run may have written some files, each of them whole


def contents(directory):
    """{path: (mode, bytes, or a link's target, or None for a directory)} for all below it, parents first."""
    found = {}
    for entry in os.scandir(directory):
        mode = entry.stat(follow_symlinks=False).st_mode
        if entry.is_symlink():
            found[entry.path] = mode, os.readlink(entry)
        elif entry.is_dir():
            found.update({entry.path: (mode, None), **contents(entry)})
        else:
            found[entry.path] = mode, pathlib.Path(entry).read_bytes()
    return found


def differing(one, other):
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def restore(old, now):
    for path in reversed(differing(old, now)):
        if path in now:
            (os.rmdir if now[path][1] is None else os.unlink)(path)
    for path in filter(old.__contains__, differing(old, now)):
        mode, content = old[path]
        if isinstance(content, str):
            os.symlink(content, path)
            continue
        os.mkdir(path) if content is None else pathlib.Path(path).write_bytes(content)
        os.chmod(path, mode)


def reap_orphans():
    """Waits for the children that a program has left to this process, and returns their names."""
    names = []
    try:
        while True:
            pid = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT).si_pid
            names.append(pathlib.Path(f"/proc/{pid}/comm").read_text().strip())
            os.waitpid(pid, 0)
    except ChildProcessError:
        return names


class FaultCase(Case):
    preloaded = ""

    def setUp(self):
        super().setUp()
        self.report = tempfile.NamedTemporaryFile()
        self.addCleanup(self.report.close)

    def faulty(self, program, arguments, fault, **options):
        shim = self.compile_helper("inject-fault", "-shared", "-fPIC", "-ldl")
        env = {"LD_PRELOAD": f"{shim} {self.preloaded}", "FAULT": fault, "FAULT_IN": BIN, "FAULT_REPORT": self.report.name,
               "TMPDIR": self.dir, "XDG_STATE_HOME": self.dir / "state"}
        return self.run_program(program, *arguments, status=None, env=env, timeout=60, **options)

    def attempt(self, run, fault, old):
        """Returns the result, the files after it, and the shim's report. Then the files are `old` again."""
        result = self.faulty(run.program, [*run.arguments, *["input"] * (run.content is not None)], fault)
        result.context = f"{run.program} {run.arguments}, fault {fault}: {result.status} {result.err}"
        # The program's own fork removes its scratch directory, and so has to outlive a sudden exit.
        others = [name for name in reap_orphans() if name != "own fork"]
        self.assertEqual(others, [], "children left: " + result.context)
        files = contents(self.dir)
        restore(old, files)
        return result, files, pathlib.Path(self.report.name).read_text().split()

    def sweep(self, run, kind):
        """Fails the first call of that kind, then the second, and so on. Returns how many there are."""
        if run.content is not None:
            self.write("input", run.content)
        self.write("rules", run.old_rules)
        old = contents(self.dir)
        clean, new, clean_report = self.attempt(run, f"{kind} 0", old)
        self.assertEqual(clean.status, run.status, clean.context)
        for count in itertools.count(1):
            result, files, report = self.attempt(run, f"{kind} {count}", old)
            self.assertIn(result.status, (run.status, 2), result.context)
            if "live" in report and "live" in clean_report:
                self.assertLessEqual(int(report[-1]), int(clean_report[-1]), "leak: " + result.context)
            if result.status == run.status:
                # The call had a fallback, or did not matter.
                self.assertEqual((differing(files, new), result.ids), ([], clean.ids), result.context)
                self.assertTrue(result.out == clean.out, result.context)
            else:
                wrong = [path for path in differing(files, old) if not run.in_steps or files.get(path) != new.get(path)]
                self.assertEqual(wrong, [], result.context)
                self.assertRegex(result.err + result.out, CAUSE, result.context)
            if "met" not in report:
                return count - 1

    def sweep_all(self, runs):
        self.assertEqual(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        counts = {name: sum(self.sweep(run, name[0]) for run in runs) for name in KINDS}
        self.assertGreaterEqual(min(counts[name] for name in KINDS[:3]), len(runs))
        print(f"faults injected in {len(runs)} runs: {counts}")
        return counts


@plain_build_only
class Sweep(FaultCase):
    def test_edits_and_listings(self):
        self.sweep_all([Run(*run) for run in RUNS])

    def test_a_cubin_that_is_assembled_again(self):
        (_, shipped), _ = layouts.fatbin_entries((SAMPLES / "plain.fatbin").read_bytes())
        self.write("shipped", shipped)
        self.write("capped", re.sub(rb"(?s)\x03\x1b.\x00", b"\x03\x1b\x18\x00", shipped))
        ptxas = self.script("ptxas", '[ "$1" != --version ] || exit 0\n'
                                     'grep -q "maxnreg 24" && exec cat capped >&3\nexec cat shipped >&3')
        runs = [Run("ptx-fix", SAMPLES / name, ["--ptxas", ptxas, "--maxnreg", "24"]) for name in ("zstd.fatbin", "lz4.fatbin")]
        self.assertGreaterEqual(self.sweep_all(runs)["processes"], 2 * len(runs))

    def test_bitcode(self):
        bitcode = self.run_program("llvm-as-22", CASES / "ir/12-short-reqd-amdgpu.ll", "-o", "-").bytes
        self.sweep_all([Run("amdgpu-note-patch", bitcode, [])])

    def test_resources_and_baselines(self):
        cubin, budget = CASES / "figures/linked.cubin", "rules: [{kernel: '*', max_stack_bytes: 0}]"
        saved = self.fix("--list", "--resources", "--json", SAMPLES / "plain.fatbin").out
        better = saved.replace('"launchable_threads":128', '"launchable_threads":256')
        self.sweep_all([
            Run("ptx-fix", cubin, ["--list", "--resources"]),
            Run("ptx-fix", CASES / "figures/unlinked.cubin", ["--list", "--resources", "--json"]),
            Run("ptx-fix", cubin, ["--audit", "--rules", "rules"], status=1, old_rules=budget),
            Run("ptx-fix", SAMPLES / "plain.fatbin", ["--check", "--baseline", "rules"], status=1, old_rules=better)])

    @needs_libdw
    def test_the_lines_of_spills(self):
        # glibc ends the process if it cannot allocate the thread-local data of a library that was loaded late.
        self.preloaded = "libdw.so.1"
        self.sweep_all([Run("ptx-fix", CASES / "lines/lines.cubin", ["--check", "-Wspills", "--json"])])

    def test_a_directory_of_both_vendors(self):
        (self.dir / "build/deeper").mkdir(parents=True)
        self.write("build/k.cubin", CASES / "figures/linked.cubin")
        self.write("build/deeper/k.hsaco", CASES / "amdgpu/v5.hsaco")
        self.write("build/notes.txt", "no GPU code")
        budget = "rules: [{kernel: '*', max_stack_bytes: 0}]"
        self.sweep_all([Run("launchbounds", None, ["list", "--sort", "registers", "build"]),
                        Run("launchbounds", None, ["audit", "--rules", "rules", "build"], status=1, old_rules=budget),
                        Run("launchbounds", ptx(), ["edit", "--max-threads", "64"])])

    def test_a_diff_of_a_listing_and_a_directory(self):
        (self.dir / "build").mkdir()
        self.write("build/k.cubin", EXAMPLES / "before.cubin")
        saved = self.launchbounds("list", "--json", EXAMPLES / "after.cubin").out
        self.sweep_all([Run("launchbounds", None, ["diff", "rules", "build"], status=1, old_rules=saved)])

    def test_pasted_names(self):
        many_references = "_Z1tI1pIiE" + "S1_" * 20 + "Evv"
        text = module("_ZN3app4blurILi16ELb1EEEvPKfPf", "_ZN3app4fillEPf", "_ZN3app4fillEPd", many_references)
        patterns = "void app::blur<(int)16, (bool)1>(const float *, float *)", "app::fill(double*)", "t<p<int>, *>"
        self.sweep_all([Run("ptx-fix", text, ["--maxnreg", "32", *(f"-k{pattern}" for pattern in patterns)]),
                        Run("ptx-fix", text, ["--maxnreg", "32", "-k", "app::fil(int)"], status=1)])

    def test_writing_ir(self):
        seeds = CASES.parent / "fuzz/seeds"
        self.sweep_all([Run("amdgpu-note-patch", seeds / "ir_writer-shared-group", ["-k", "a", "--force", "--reqd", "8"]),
                        Run("ptx-fix", seeds / "ir_writer-annotations", ["--force", "--maxntid", "32", "--maxnreg", "32"]),
                        Run("ptx-fix", CASES / "ir/03-nvvm-attributes.ll", ["--force", "--maxntid", "32"])])

    def test_tuners(self):
        log = ("ptxas info : Compiling entry function 'k' for 'sm_90'\n"
               "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
               "ptxas info : Used $registers registers, used 0 barriers")
        ptxas = self.script("ptxas", f'grep -q ntid && registers=64 || registers=200\necho "{log}"')
        rules = "rules:\n  - {kernel: other, max_threads: 64}\n"
        clang = self.script("clang", f"exec cat '{CASES}/amdgpu/v5.o'")
        ir = 'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @wide() { ret void }\n'
        write = ["-j1", "--threads", "1024", "--write-rules", "rules"]
        self.sweep_all([Run("ptx-tune", ptx(), ["--ptxas", ptxas, "-k", "k", *write], old_rules=rules),
                        Run("amdgpu-tune", ir, ["--clang", clang, "--arch", "gfx90a", *write])])


@plain_build_only
class WrapperSweep(FaultCase):
    """Scripts stand in for the compilers. Each copies its input to its output, where the bounds then show."""

    RULES = "rules: [{kernel: k, max_threads: 96}]"
    IR = ('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() #0 { ret void }\n'
          'attributes #0 = { "amdgpu-flat-work-group-size"="1,512" "target-cpu"="gfx90a" }\n')

    def setUp(self):
        super().setUp()
        for directory in "cuda/bin", "cuda/include", "cuda/nvvm/bin":
            (self.dir / directory).mkdir(parents=True)
        self.script("cuda/bin/nvcc", """echo "nvcc: NVIDIA (R) Cuda compiler driver"
            printf '#$ %s\\n' "_HERE_=${0%/*}" "PATH=${0%/*}" "CICC_PATH=${0%/*}/../nvvm/bin" >&2""")
        self.script("cuda/bin/ptxas", 'cat "$3" >"$2"')
        self.script("cuda/nvvm/bin/cicc", 'cat "$1" >"$3"')
        job = f'"{self.dir}/clang++" "-cc1" "-triple" "amdgcn-amd-amdhsa" "-emit-obj" "-o" "k.o" "-x" "hip" "input"'
        self.script("clang++", f"""
            case $1 in -###) printf '%s\\n' "clang version 22.1.0" ' {job}' >&2; exit ;; esac
            while [ $# -gt 0 ]; do
                case $1 in -o) output=$2 ;; -x) input=$3 ;; esac
                shift
            done
            cat "$input" >"$output"
            """)
        self.cuda = ["--make-toolkit", "kit", "--cuda", "cuda", "--rules", "rules"]
        self.hip = ["--make-toolkit", "kit", "--compiler", "./clang++", "--rules", "rules"]
        self.write("rules", self.RULES)

    def sweep_wrappers(self, *runs, **options):
        return self.sweep_all([Run(*run, old_rules=self.RULES, **options) for run in runs])

    def test_making_a_toolkit(self):
        self.sweep_wrappers(("ptxas-wrap", None, self.cuda), ("hip-wrap", None, self.hip),
                            ("launchbounds", None, ["wrap", *self.hip[:3], "cuda/bin/nvcc", "--rules", "rules"]))

    def test_making_a_toolkit_again(self):
        self.run_program("ptxas-wrap", *self.cuda)
        self.write("cuda/bin/nvlink", "")
        self.sweep_wrappers(("ptxas-wrap", None, [*self.cuda, "--rules", self.write("more", "rules: []")]))

    def test_a_compile_for_nvidia(self):
        self.run_program("ptxas-wrap", *self.cuda)
        self.write("k.ptx", ptx())
        runs = [(self.dir / "kit/bin/ptxas", ptx(), ["-o", "k.cubin"]),
                (self.dir / "kit/nvvm/bin/cicc", None, ["k.ptx", "-o", "bounded.ptx"])]
        self.assertGreaterEqual(self.sweep_wrappers(*runs, in_steps=True)["processes"], len(runs))
        self.run_program(runs[0][0], "-o", "k.cubin", "input")
        self.assertIn(".maxntid 96", (self.dir / "k.cubin").read_text())

    def test_a_compile_for_amd(self):
        self.run_program("hip-wrap", *self.hip)
        clang = self.dir / "kit/bin/clang++"
        self.assertGreaterEqual(self.sweep_wrappers((clang, self.IR, ["-c"]), in_steps=True)["processes"], 3)
        self.run_program(clang, "-c", "input")
        self.assertIn('"1,96"', (self.dir / "k.o").read_text())

    def test_reading_what_was_kept(self):
        self.write("k.lbkeep", f"launchbounds-keep 1\nsource /a/k.cu\ngpu sm_90\noptions -O2\ntext {len(ptx())}\n{ptx()}\nend\n")
        words = ["tune", "-j1", "--threads", "64", "--ptxas", self.script("ptxas", MODEL.split("\n", 1)[1]), "k.lbkeep"]
        self.sweep_wrappers(("launchbounds", None, words))

    def test_the_launcher(self):
        words = ["wrap", "--rules", "rules", "--keep", "kept", "--", "./clang++", "-c"]
        self.sweep_wrappers(("launchbounds", self.IR, words), in_steps=True)
        self.run_program("launchbounds", *words, "input", env={"XDG_STATE_HOME": self.dir / "state"})
        self.assertEqual(['"1,512"' in path.read_text() for path in self.dir.glob("kept/*")], [True])


@plain_build_only
class TraceSweep(FaultCase, LaunchCase):
    def last_row_of(self, name, table, kind):
        return self.edited_database(name, f"""CREATE TABLE t AS SELECT * FROM {table} ORDER BY start DESC LIMIT 1;
                                              DROP {kind} {table}; CREATE TABLE {table} AS SELECT * FROM t""")

    def test_a_directory(self):
        (self.dir / "traces").mkdir()
        self.write("traces/run.sqlite", self.last_row_of("nsys-2021.sqlite", "CUPTI_ACTIVITY_KIND_KERNEL", "TABLE"))
        self.write("traces/run_cuda_gpu_trace.csv", as_csv(rows_of("nsys-gpu-trace.csv")[:3]))
        self.write("traces/run.log", "no trace")
        self.sweep_all([Run("launchbounds", None, ["launches", "-o", "rules", "traces"])])

    def test_every_format(self):
        write = ["--bounds", "-o", "rules"]
        events = kineto(call_event(correlation=1, block=[64, 1, 1]), kernel_event("_Z1ki", correlation=1),
                        kernel_event("k(int)", block=[32, 1, 1]), kernel_event("k(float)", block=[96, 1, 1]))
        traces = [as_csv(rows_of("ncu-details-2020.csv")[:12]), as_csv(rows_of("ncu-raw.csv")[:3]),
                  as_csv(rows_of("nsys-gpu-trace.csv")[:3]), TRACES.parents[1] / "fuzz/seeds/rocprof_csv-counters",
                  self.last_row_of("rocpd.db", "rocpd_kernel_dispatch", "VIEW")]
        json = Run("kernel-launches", gzip.compress(events.encode()), [*write, "--json", "-k", "k"])
        self.sweep_all([json, *(Run("kernel-launches", trace, write) for trace in traces)])

    def test_a_run_that_fails_leaves_no_new_rules_file(self):
        self.write("input", "Duration (ns),BlkX,BlkY,BlkZ,Name\n5,64,1,1,k(int)\n")
        arguments = ["-o", "new.yaml", "--", "input"]
        for signal_number in 0, signal.SIGTERM:
            for count in itertools.count(1, 7):
                result = self.faulty("kernel-launches", arguments, f"a {count} {signal_number:d}")
                if result.status == 0 and count > 100:
                    break
                if (self.dir / "new.yaml").exists():
                    self.assertIn("k(int)", (self.dir / "new.yaml").read_text())
                    (self.dir / "new.yaml").unlink()
            (self.dir / "new.yaml").unlink()


class Faults(FaultCase):
    @plain_build_only
    def test_signals_in_mid_write(self):
        for program, content, arguments in RUNS[0], RUNS[4]:
            path = self.write("input", content)
            old = path.read_bytes()
            self.run_program(program, *arguments, path)
            new = path.read_bytes()
            for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
                for count in itertools.count(1):
                    self.write("input", old)
                    result = self.faulty(program, [*arguments, "input"], f"w {count} {int(number)}",
                                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
                    self.assertTrue(path.read_bytes() in (old, new))
                    if number == signal.SIGKILL:
                        for left in self.dir.glob(".launchbounds-*"):
                            left.unlink()
                    self.assert_clean_directory()
                    if result.status != -number:
                        self.assertTrue(result.status == 0 and count > 4, result.err)
                        break

    @plain_build_only
    def test_every_fatal_signal_removes_the_temporary_file(self):
        shim = self.compile_helper("inject-fault", "-shared", "-fPIC", "-ldl")
        path = self.write("k.ptx", LARGE)
        not_fatal = {signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT, signal.SIGCHLD,
                     signal.SIGURG, signal.SIGWINCH, signal.SIGXFSZ}
        for number in signal.valid_signals() - not_fatal - {signal.SIGKILL}:
            def prepare():
                signal.signal(number, signal.SIG_DFL)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

            self.fix("--maxnreg", "32", path, status=-number, env={"LD_PRELOAD": shim, "FAULT": f"w 3 {int(number)}"},
                     preexec_fn=prepare)
            self.assert_clean_directory()
        self.fix("--maxnreg", "32", path, env={"LD_PRELOAD": shim, "FAULT": f"w 3 {int(signal.SIGHUP)}"},
                 preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))

    def disturbed(self, program, arguments, fault, disturb):
        """Stops the program before a call, and meanwhile calls `disturb`. None if it made fewer calls."""
        shim = self.compile_helper("inject-fault", "-shared", "-fPIC", "-ldl")
        with open(self.dir / "messages", "w+") as messages:
            run = subprocess.Popen(command(program, *arguments), cwd=self.dir, stdout=messages, stderr=messages,
                                   env={**os.environ, "LD_PRELOAD": str(shim), "FAULT": f"{fault} {int(signal.SIGSTOP)}"})
            stopped = os.waitid(os.P_PID, run.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
            if stopped:
                disturb()
                run.send_signal(signal.SIGCONT)
            status = run.wait()
            messages.seek(0)
            return (status, messages.read()) if stopped else None

    @plain_build_only
    def test_a_file_that_changes_during_its_edit_stays(self):
        path = self.dir / "input"

        def overwrite():
            with open(path, "r+b") as file:
                file.seek(-1, os.SEEK_END)
                file.write(b" ")

        disturbances = {"replace": lambda: self.write("new", "newer").replace(path), "remove": path.unlink,
                        "regenerate": lambda: self.write("input", "newer"), "overwrite": overwrite,
                        "truncate": lambda: os.truncate(path, 4096)}
        jobs = [("ptx-fix", LARGE, ["--maxnreg", "32"]),
                ("ptx-fix", LARGE, ["-k", "k", "--maxnreg", "32", "-o", "input"]), RUNS[4]]
        faults = "r 2", "r 3", "w 1", "w 2", "w 3"
        for (program, content, arguments), name, fault in itertools.product(jobs, disturbances, faults):
            left = []

            def disturb():
                disturbances[name]()
                left.append(path.exists() and path.read_bytes())

            with self.subTest(f"{program} {arguments} {name} {fault}"):
                os.utime(self.write("input", content), (1, 1))
                status, messages = self.disturbed(program, [*arguments, "input"], fault, disturb)
                self.assertEqual(status, 2, messages)
                self.assertRegex(messages, r"input: error: the file (changed|was changed|was removed) .*\[io\]\n$")
                self.assertTrue(left == [path.exists() and path.read_bytes()])
                self.assert_clean_directory()

    @plain_build_only
    def test_a_mapped_file_that_is_truncated(self):
        ptx = self.write("k.ptx", LARGE)
        for content, program, arguments in [
                (CASES / "amdgpu/many.hsaco", "amdgpu-note-patch", ["--list", "input"]),
                (CASES / "amdgpu/many.hsaco", "amdgpu-note-patch", ["--reqd", "8", "input", "-o", "out"]),
                ("rules: []\n" + "# padding\n" * 40000, "ptx-fix", ["--rules", "input", ptx])]:
            path = self.write("input", content)
            # The mapping is the first call for a rules file; a code object is first told by its start.
            fault = "r 1" if program == "ptx-fix" else "r 2"
            self.assertEqual(self.disturbed(program, arguments, fault, lambda: os.truncate(path, 0)),
                             (2, "input: error: the file changed while it was being read; run again [io]\n"))
            self.assertFalse((self.dir / "out").exists())

    def test_a_full_disk(self):
        path = self.write("k.ptx", LARGE)
        result = self.fix("--maxnreg", "32", path, status=2, ids=["io"],
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200000, 200000)))
        self.assertIn("cannot write", result.err)
        self.assertTrue(path.read_text() == LARGE)
        self.assert_clean_directory()
        for arguments in ["-o", "-"], ["--list"], ["--list", "--json"]:
            with open("/dev/full", "wb") as full:
                done = subprocess.run(command("ptx-fix", path, *arguments), stdout=full, stderr=subprocess.PIPE)
            self.assertEqual((done.returncode, b"No space left" in done.stderr), (2, True))

    @plain_build_only
    def test_a_read_only_directory(self):
        path = self.write("k.ptx", LARGE)
        program = shutil.copy(BIN / "ptx-fix", self.dir)
        user = {"user": 65534} if os.geteuid() == 0 else {}
        self.dir.chmod(0o555)
        self.addCleanup(self.dir.chmod, 0o755)
        self.run_program(program, path, **user)
        path.chmod(0o666)
        for name, directory in (path, f"{self.dir}/"), ("k.ptx", "./"):
            self.assertEqual(self.run_program(program, "--maxnreg", "32", name, status=2, **user).err,
                             f"{name}: error: cannot write in the directory '{directory}': Permission denied [io]\n")
        self.assertTrue(path.read_text() == LARGE)

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run(command("ptx-fix", self.write("k.ptx", LARGE), "-o", "-"), stdout=writer,
                              stderr=subprocess.PIPE)
        os.close(writer)
        self.assertEqual((done.returncode, b"Broken pipe" in done.stderr), (2, True))


main()
