"""launchbounds launches -- COMMAND: under a stand-in, and under the real nsys and ncu as far as they go without a GPU."""
import contextlib
import os
import pathlib
import select
import shlex
import signal
import subprocess
import unittest

from support import profilers
from support.harness import Case, command, main, missing, native_only, tool
from support.traces import TRACES, needs_kernel_launches

AWKWARD = ["a b", "", "$HOME; `x` *", "%p", '"\\', "--", "-o", "@/x"]
PRINT_WORDS = ["sh", "-c", 'printf "[%s]" "$@"; cat; echo complaint >&2', "sh", *AWKWARD]
# It ignores polite signals, and leaves a child in a session of its own.
STUBBORN = "trap '' INT TERM; setsid sleep 600 & echo started $$ $!; wait"
without_gpu = unittest.skipIf(os.path.exists("/dev/nvidiactl"), "this machine has a GPU")


@needs_kernel_launches
@native_only
class ProfilerCase(Case):
    def setUp(self):
        super().setUp()
        self.temporary = self.dir / "tmp"
        self.temporary.mkdir()
        self.env = {"TMPDIR": str(self.temporary)}

    def install(self, *names, **settings):
        self.env.update(profilers.install(self.dir, *names, **settings))

    def profile(self, *arguments, **options):
        result = self.launchbounds("launches", *arguments, env=self.env, **options)
        self.assertEqual(list(self.temporary.glob("launchbounds-*")), [])
        return result

    def launched(self, *arguments):
        return {r["name"].removesuffix(".kd"): (r["threads"], r["count"], r["ns"])
                for r in self.profile("--json", *arguments).records("launch")}

    def check_interrupt(self, send, number, script):
        with subprocess.Popen(command("launchbounds", "launches", "-o", "l.yaml", "--", "sh", "-c", script), cwd=self.dir,
                              env={**os.environ, **self.env}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              start_new_session=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            started = next(line for line in process.stdout if line.startswith(b"started")).split()[1:]
            family = descendants(process.pid)
            self.assertLessEqual(set(map(int, started)), set(family))
            handles = []
            for pid in family:
                with contextlib.suppress(ProcessLookupError):
                    handles.append(os.pidfd_open(pid))
            send(process.pid, number)
            self.assertEqual(process.wait(60), -number)
            left = [handle for handle in handles if not select.select([handle], [], [], 30)[0]]
            for handle in left:
                signal.pidfd_send_signal(handle, signal.SIGKILL)
            for handle in handles:
                os.close(handle)
        self.assertEqual((left, list(self.temporary.glob("launchbounds-*")), list(self.dir.glob("l.yaml*"))), ([], [], []))


def descendants(pid):
    children = []
    for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, path.read_text().split())
    return children + [below for child in children for below in descendants(child)]


class StandIn(ProfilerCase):
    def cuda_program(self):
        tool("cuobjdump")
        source = self.write("app.cu", 'extern "C" __global__ void __launch_bounds__(128) k(int *p) { *p = 1; }\nint main() {}\n')
        self.run_program("nvcc", "-arch=sm_90", source, "-o", "app")
        return "./app"

    def test_each_profiler_gives_the_launches_and_lets_the_command_through(self):
        for name in profilers.NAMES:
            with self.subTest(name):
                self.install(name, extra=["k", "node"], kernels={"k": {"block": 96, "count": 3}, "node": {"graph": True}})
                self.assertEqual(self.launched("--", "true"), {"k": (96, 3, 300000), "node": (256, 4, 400000)})
                result = self.profile("-o", f"{name}.yaml", "--", *PRINT_WORDS, input="typed", ids=[])
                self.assertIn("".join(f"[{word}]" for word in AWKWARD) + "typed", result.out)
                self.assertIn("complaint\n", result.err)
                self.assertIn("{block: 96, ", (self.dir / f"{name}.yaml").read_text())

    def test_standard_output_holds_only_json_or_rules(self):
        self.install("nsys", extra=["k"])
        result = self.profile("--json", "--", "echo", "chatter")
        self.assertEqual((len(result.records("launch")), result.err.split()[0]), (1, "chatter"))
        result = self.profile("-o", "-", "--", "echo", "chatter")
        self.assertTrue(result.out.startswith("# Saved by") and "chatter" not in result.out, result.out)

    def test_a_command_that_fails_keeps_its_status_and_saves_nothing(self):
        for name, script, status in zip(profilers.NAMES, ["exit 7", "exit 1", "kill -KILL $$"], [7, 1, 137]):
            self.install(name, extra=["partial"])
            result = self.profile("-o", "l.yaml", "--", "sh", "-c", script, status=status, ids=["command-failed"])
            self.assertRegex(result.out, r"256 +partial")
            self.assertFalse((self.dir / "l.yaml").exists())
        self.assertEqual(self.profile("-o", "-", "--", "false", status=1).out, "")

    def test_a_kernel_that_faults_under_ncu_is_the_commands_failure(self):
        for launched in [], ["earlier"]:
            self.install("ncu", extra=launched)
            result = self.profile("--", "sh", "-c", f"exit {profilers.FAULTED}", status=profilers.FAULTED)
            self.assertRegex(result.err, r"a kernel faulted.*LaunchFailed.*\[command-failed\]")

    def test_what_would_fail_afterwards_is_refused_before_the_run(self):
        self.install("nsys", extra=["k"])
        self.write("notes.txt", "Dear diary")
        self.script("app", "")
        for arguments, message in [
                (["-o", "notes.txt", "--", "true"], "cannot be read as rules"),
                (["-o", "none/l.yaml", "--", "true"], "its directory"),
                (["--", "app"], r"put \./ before"), (["--", "./notes.txt"], "not an executable"),
                (["--", "./none"], "no such file"),
                (["./app", "--", "1"], "whole command after --"), (["--profiler", "nsys", "./app"], "whole command after --"),
                (["--profiler", "gprof", "--", "true"], "nsys, ncu or rocprofv3"), (["--"], "-- and a command"),
                (["--profiler", "ncu", "--", "true"], "no ncu on PATH; install")]:
            self.assertRegex(self.profile(*arguments, status=2).err, message)
        self.assertEqual(profilers.runs(self.dir), [])

    def test_faults_have_their_cause_and_cure(self):
        for names, fault, message in [
                ([], None, "no nsys, ncu or rocprofv3 on PATH; install"),
                (["ncu"], "permission", "ERR_NVGPUCTRPERM.*RestrictProfilingToAdminUsers=0.*--profiler nsys"),
                (["nsys", "ncu"], "crash", "nsys wrote no report.*out of order.*; or try --profiler ncu"),
                (["ncu"], "crash", "ncu wrote no report.*out of order"), (["ncu"], "export", "could not export.*out of order")]:
            self.install(*names, extra=["k"], fault=fault)
            self.assertRegex(self.profile("--", "true", status=2, ids=["profiler"]).err, message)

    def test_a_run_with_no_launch(self):
        kfd = "finds a GPU" if os.access("/dev/kfd", os.R_OK | os.W_OK) else "/dev/kfd"
        for name, message in zip(profilers.NAMES, ["No CUDA events collected.*finds a GPU", "finds a GPU", kfd]):
            self.install(name)
            self.assertRegex(self.profile("-o", "l.yaml", "--", "true", status=1, ids=["no-launches"]).err, message)
            self.assertFalse((self.dir / "l.yaml").exists())

    def test_a_graph_that_ncu_skipped_allows_no_bound(self):
        for fault in None, "graph-warning":
            self.install("ncu", extra=["k"], fault=fault)
            result = self.profile("--bounds", "-o", "-", "--", "true")
            self.assertEqual(("missing-launches" in result.ids, "max_threads" in result.out), (bool(fault), not fault))

    def test_the_programs_gpu_code_chooses_the_profiler(self):
        app = self.cuda_program()
        self.install(*profilers.NAMES, kernels={"k": {"block": 128}})
        self.assertIn(".nsys-rep", self.profile("--", app).out)
        self.assertIn("choose with --profiler", self.profile("--", "true", status=2).err)
        self.install("rocprofv3")
        self.assertIn("no nsys or ncu on PATH", self.profile("--", app, status=2).err)
        self.install("ncu", kernels={"k": {"block": 256}})
        self.profile("--", app, status=1, ids=["no-launches"])

    def test_every_process_of_a_hip_program_counts(self):
        self.write("k.cl", "kernel void k(global int *p) { *p = 1; }")
        self.run_program("clang-22", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O1", "-c", "k.cl", "-o", "k.o")
        self.run_program("clang-offload-bundler-22", "-type=o", "-input=/dev/null", "-input=k.o", "-output=k.hipfb",
                         "-targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a")
        self.write("app.c", 'asm(".section .hip_fatbin,\\"a\\"; .balign 4096; .incbin \\"k.hipfb\\"; .text");\nint main(void) {}')
        self.run_program("cc", "app.c", "-o", "app")
        tool("llvm-objcopy-22"), tool("llvm-readobj-22")
        self.install(*profilers.NAMES)
        self.env["ROCPROF_OUTPUT_FILE_NAME"] = "shared"
        self.assertEqual(self.launched("--", "./app", "./app"), {"k": (256, 8, 800000)})

    def test_a_child_that_outlives_the_command_is_waited_for(self):
        self.install("rocprofv3", extra=["k"])
        self.profile("--", "sh", "-c", "(sleep 0.5; touch done) >/dev/null 2>&1 &")
        self.assertTrue((self.dir / "done").exists())

    def test_the_released_name_takes_a_trace_after_dashes(self):
        self.install("ncu", extra=["k"])
        self.write("-trace.csv", TRACES / "rocprofv3.csv").chmod(0o755)
        self.assertIn("scale", self.run_program("kernel-launches", "--", "-trace.csv", env=self.env).out)
        self.assertEqual(profilers.runs(self.dir), [])
        self.run_program("kernel-launches", "--profiler", "ncu", "--", "true", env=self.env)

    def test_an_interrupt_leaves_nothing(self):
        self.install("nsys", extra=["k"])
        self.check_interrupt(os.killpg, signal.SIGINT, STUBBORN)
        self.check_interrupt(os.kill, signal.SIGKILL, "echo started $$; sleep 600")


class Real(ProfilerCase):
    def use(self, name, script='exec "$real" "$@"'):
        """`script` runs in the real one's place."""
        self.install(name)
        self.script(f"profilers/{name}", f"real={shlex.quote(tool(name))}\n{script}\n")
        self.env["HOME"] = str(self.dir)

    def test_nsys_lets_the_command_through(self):
        self.use("nsys")
        result = self.profile("--", *PRINT_WORDS, input="typed", status=1, ids=["no-launches"])
        self.assertIn("".join(f"[{word}]" for word in AWKWARD) + "typed", result.out)
        self.assertRegex(result.err, '(?s)complaint\n.*nsys recorded no kernel launch: "')
        result = self.profile("--", "sh", "-c", 'echo "[$TMPDIR]"; exit 7', status=7, ids=["command-failed"])
        self.assertIn(f"[{self.temporary}]", result.out)
        self.assertEqual(list(self.temporary.iterdir()), [])

    def test_an_interrupt_leaves_nothing_of_nsys(self):
        self.use("nsys")
        self.check_interrupt(os.killpg, signal.SIGINT, STUBBORN)
        self.assertEqual(list(self.temporary.iterdir()), [])

    @without_gpu
    def test_ncu_takes_the_options_and_then_misses_the_driver(self):
        self.use("ncu")
        result = self.profile("--", "true", status=2, ids=["profiler"])
        self.assertRegex(result.err, r'ncu failed .*: "[^"]*driver.*--profiler nsys')

    def test_ncu_exports_a_report_of_its_own(self):
        """NVIDIA's sample takes the place of the recording. Its figures are those of `ncu --import`."""
        home = pathlib.Path(tool("ncu")).resolve().parent
        sample = next(home.glob("extras/samples/*/transposeCoalesced.ncu-rep"), None) or missing("Nsight Compute's sample")
        self.use("ncu", f"""for word; do
            [ "$previous" != --export ] || exec cp {shlex.quote(str(sample))} "$word.ncu-rep"
            previous=$word
        done
        exec "$real" "$@" """)
        [record] = self.profile("--json", "--", "true").records("launch")
        self.assertEqual([record[key] for key in ("name", "block", "count", "dynamic_shared", "ns")],
                         ["_Z18transposeCoalescedPfS_ii", [32, 8, 1], 1, 0, 1420832])


if __name__ == "__main__":
    main()
