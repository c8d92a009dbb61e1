"""Whatever fails, a file is replaced whole or not at all."""
import gzip
import itertools
import os
import resource
import shutil
import signal
import subprocess
import typing

from support.harness import BIN, CASES, SAMPLES, Case, command, main, module, plain_build_only, ptx
from support.traces import TRACES, LaunchCase, as_csv, call_event, kernel_event, kineto, rows_of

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
    ("amdgpu-note-patch", SAMPLES / "libhip-host.a", ["--list", "--resources"]),
]


class Run(typing.NamedTuple):
    program: str
    content: object  # of the file "input", which follows the arguments
    arguments: list
    status: int = 0
    old_rules: str = "# old\n"  # of the file "rules"
    frees_all: bool = True


class FaultCase(Case):
    def faulty(self, program, arguments, fault, **options):
        shim = self.compile_helper("inject-fault", "-shared", "-fPIC", "-ldl")
        return self.run_program(program, *arguments, "input", status=None,
                                env={"LD_PRELOAD": shim, "FAULT": fault, "FAULT_REPORT": "report", "TMPDIR": self.dir},
                                **options)

    def files(self):
        return [(self.dir / name).read_bytes() for name in ("input", "rules")]

    def sweep(self, run, kind):
        """Fails the first call of that kind, then the second, and so on. Returns how many there are."""
        def attempt(count):
            self.write("input", run.content)
            self.write("rules", run.old_rules)
            old = self.files()
            result = self.faulty(run.program, run.arguments, f"{kind} {count}")
            context = f"{run.program} {run.arguments}, fault {kind} {count}: {result.status} {result.err}"
            self.assertIn(result.status, (run.status, 2), context)
            return result, old, context, *map(int, (self.dir / "report").read_text().split())

        clean, _, _, _, always_live = attempt(0)
        new = self.files()
        self.assertEqual(clean.status, run.status, clean.err)
        for count in itertools.count(1):
            result, old, context, met, live = attempt(count)
            if run.frees_all:
                self.assertLessEqual(live, always_live, "leak: " + context)
            if result.status == run.status:
                # The call had a fallback, or did not matter.
                self.assertTrue((self.files(), result.out, result.ids) == (new, clean.out, clean.ids), context)
            else:
                self.assertTrue(self.files() == old, context)
                self.assertRegex(result.err + result.out,
                                 "out of memory|Cannot allocate memory|cannot (read|write|create)", context)
            self.assert_clean_directory()
            if not met:
                return count - 1

    def sweep_all(self, runs):
        counts = {name: sum(self.sweep(run, name[0]) for run in runs) for name in ("allocations", "reads", "writes")}
        self.assertGreaterEqual(min(counts.values()), len(runs))
        print(f"faults injected in {len(runs)} runs: {counts}")


@plain_build_only
class Sweep(FaultCase):
    def test_edits_and_listings(self):
        self.sweep_all([Run(*run) for run in RUNS])

    def test_resources_and_baselines(self):
        cubin, budget = CASES / "figures/linked.cubin", "rules: [{kernel: '*', max_stack_bytes: 0}]"
        saved = self.fix("--list", "--resources", "--json", SAMPLES / "plain.fatbin").out
        better = saved.replace('"launchable_threads":128', '"launchable_threads":256')
        self.sweep_all([
            Run("ptx-fix", cubin, ["--list", "--resources"]),
            Run("ptx-fix", CASES / "figures/unlinked.cubin", ["--list", "--resources", "--json"]),
            Run("ptx-fix", cubin, ["--audit", "--rules", "rules"], status=1, old_rules=budget),
            Run("ptx-fix", SAMPLES / "plain.fatbin", ["--check", "--baseline", "rules"], status=1, old_rules=better)])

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
class TraceSweep(FaultCase, LaunchCase):
    def last_row_of(self, name, table, kind):
        return self.edited_database(name, f"""CREATE TABLE t AS SELECT * FROM {table} ORDER BY start DESC LIMIT 1;
                                              DROP {kind} {table}; CREATE TABLE {table} AS SELECT * FROM t""")

    def test_every_format(self):
        write = ["--bounds", "-o", "rules"]
        events = kineto(call_event(correlation=1, block=[64, 1, 1]), kernel_event("_Z1ki", correlation=1),
                        kernel_event("k(int)", block=[32, 1, 1]), kernel_event("k(float)", block=[96, 1, 1]))
        traces = [as_csv(rows_of("ncu-details-2020.csv")[:12]), as_csv(rows_of("ncu-raw.csv")[:3]),
                  as_csv(rows_of("nsys-gpu-trace.csv")[:3]), TRACES.parents[1] / "fuzz/seeds/rocprof_csv-counters",
                  self.last_row_of("nsys-2021.sqlite", "CUPTI_ACTIVITY_KIND_KERNEL", "TABLE"),
                  self.last_row_of("rocpd.db", "rocpd_kernel_dispatch", "VIEW")]
        # yajl cannot go on after a failed allocation, so the program exits from within it.
        json = Run("kernel-launches", gzip.compress(events.encode()), [*write, "--json", "-k", "k"], frees_all=False)
        self.sweep_all([json, *(Run("kernel-launches", trace, write) for trace in traces)])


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
                    result = self.faulty(program, arguments, f"w {count} {int(number)}",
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
