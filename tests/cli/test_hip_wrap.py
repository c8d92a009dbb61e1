"""hip-wrap, with a script in the place of clang."""
import os
import re
import shutil
import signal
import subprocess
import time

from support.harness import BIN, Case, main, native_only, ptx
from support.toolkits import snapshot

IR = '''target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() #0 {
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="1,512" "target-cpu"="gfx90a" }
'''
# As a driver it prints the file `plan`. As -cc1 it copies its input to its output.
CLANG = r'''
here=${0%/*}
case $1 in
-###)
    { echo "clang version 22.1.0"; echo "Target: x86_64"; sed "s|@TMP@|$TMPDIR|g" "$here/plan"; } >&2
    exit "${PLAN_STATUS:-0}" ;;
-cc1) ;;
*) printf '[%s]' "$@"; exit "${STATUS:-0}" ;;
esac
echo "$*" >> "$here/jobs"
while [ $# -gt 0 ]; do
    case $1 in -o) output=$2 ;; -x) input=$3 ;; esac
    shift
done
cat "$input" > "$output"
'''


def job(*words):
    return "".join(' "' + "".join("\\" * (c in '"\\$') + c for c in str(word)) + '"' for word in words) + "\n"


@native_only
class StandIn(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "tmp").mkdir()
        self.env = {"TMPDIR": self.dir / "tmp"}
        self.clang = self.script("clang++", CLANG)
        self.write("k.hip", IR)
        self.write("bounds.yaml", "rules: [{kernel: k, max_threads: 256}]")
        self.write("plan", self.device_job())
        self.make("--log", "log")

    def make(self, *more, directory="kit", compiler="./clang++", **checks):
        return self.run_program("hip-wrap", "--make-toolkit", directory, "--compiler", compiler, "--rules", "bounds.yaml",
                                *more, env=self.env, **checks)

    def device_job(self, *more, triple="amdgcn-amd-amdhsa", action="-emit-obj", output="k.o", source="k.hip"):
        return job(self.clang, "-cc1", "-triple", triple, action, "-target-cpu", "gfx90a", *more,
                   "-o", output, "-x", "hip", source)

    def compile(self, *arguments, status=0, ids=None, **variables):
        result = self.run_program(self.dir / "kit/bin/clang++", *(arguments or ["-c"]), status=status, ids=ids,
                                  env={**self.env, **variables})
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])
        return result

    def flat_size(self, name="k.o"):
        return self.bounds("amdgpu-note-patch", name)["k"]["max_threads"][0]

    def test_the_edit_lies_between_two_jobs(self):
        self.write("plan", self.device_job("-dependency-file", "k.d", "-mlink-builtin-bitcode", "ocml.bc"))
        result = self.compile()
        self.assertEqual((result.out, result.err, self.flat_size()), ("", "", 256))
        front, back = (self.dir / "jobs").read_text().splitlines()
        for word in "-disable-llvm-passes", "k.d", "ocml.bc":
            self.assertEqual((word in front.split(), word in back.split()), (True, False))
        self.assertIn(f"-fdepfile-entry={self.dir}/bounds.yaml", front.split())
        self.assertRegex((self.dir / "log").read_text(), r"^k\.hip\(gfx90a\): note: change .* to 256")

    def test_words_stay_text(self):
        name = 'a "b" \\ $(touch run) `touch run`;\nc'
        self.write(name, IR)
        self.write("plan", self.device_job(source=name, output=name + ".o"))
        self.compile()
        self.assertEqual((self.flat_size(name + ".o"), (self.dir / "run").exists()), (256, False))

    def test_other_commands_go_to_the_compiler(self):
        host = self.device_job(triple="x86_64-pc-linux-gnu")
        for plan in "", host, self.device_job(action="-E") + host, job("ld", "k.o"):
            self.write("plan", "clang: warning: said once, by the compiler itself\n" + plan)
            result = self.compile("a b", "-E", status=7, STATUS=7)
            self.assertEqual((result.out, result.err), ("[a b][-E]", ""))

    def test_only_a_cache_sees_the_stamp(self):
        self.write("plan", self.device_job(action="-E"))
        first, same = (self.compile("-E", CCACHE_DISABLE=1).out for _ in range(2))
        self.write("bounds.yaml", "rules: [{kernel: k, max_threads: 128}]")
        self.assertIn(f"{self.dir}/kit/launchbounds/stamp.h", first)
        self.assertEqual(first, same)
        self.assertNotEqual(first, self.compile("-E", CCACHE_DISABLE=1).out)

    def test_the_messages_and_failures_of_the_driver(self):
        warning = "clang: warning: argument unused: 'error: '\n"
        self.write("plan", warning + " (in-process)\n" + self.device_job())
        self.assertEqual(self.compile().err, warning)
        self.assertRegex(self.compile("-v").err, r'(?s)^clang version .*unused.*clang\+\+" -cc1 -triple')
        (self.dir / "k.o").unlink()
        self.assertEqual(self.compile(status=5, PLAN_STATUS=5).out, "")
        # Older versions exit with 0.
        self.write("plan", "clang: error: no such file\n" + self.device_job())
        self.assertEqual(self.compile(status=1).err, "clang: error: no such file\n")
        self.write("plan", ' "clang" "-cc1')
        self.compile(status=2, ids=["tool"])
        self.assertFalse((self.dir / "k.o").exists())

    def test_the_compiler_never_takes_over_unless_its_jobs_are_known(self):
        self.write("plan", "clang: error: unknown argument: '-###'\n")
        self.assertEqual(self.compile(status=1, PLAN_STATUS=1).out, "")
        self.write("plan", "clang -cc1 -triple amdgcn -emit-obj k.hip\n")
        self.assertEqual(self.compile(status=2, ids=["tool"]).out, "")
        self.write("plan", self.device_job(action="-emit-cir"))
        self.assertEqual(self.compile(status=2, ids=["unsupported"]).out, "")
        self.write("plan", self.device_job())
        for redirection in "2>&1", "2>/dev/null":
            self.script("clang++", f"exec {redirection}" + CLANG)
            self.assertEqual(self.compile(status=2, ids=["tool"]).out, "")

    def test_a_clang_that_has_dropped_an_option(self):
        self.script("clang++", 'case "$*" in *-fhip-dump*) echo "clang: error: unknown argument" >&2; exit 1; esac' + CLANG)
        self.compile()
        self.assertEqual(self.flat_size(), 256)
        self.write("plan", self.device_job() + job("true", "@TMP@/k.mcin"))
        self.assertEqual(self.compile(status=1).err, "clang: error: unknown argument\n")

    def test_a_cache_sees_the_real_compiler_in_host_code_too(self):
        behind = self.script("behind", "")
        self.write("plan", job(behind, "-cc1", "-triple", "x86_64-pc-linux-gnu", "-E"))
        keys = []
        for program, text in (behind, ""), (behind, "# upgraded"), (self.clang, CLANG + "# upgraded"):
            self.script(program.name, text)
            keys += re.findall(r"-DLAUNCHBOUNDS_COMPILER=\w+", self.compile("-E", CCACHE_DISABLE=1).out)
        self.assertEqual(len(set(keys)), 3)

    def test_a_path_that_make_cannot_read(self):
        self.write("plan", self.device_job("-dependency-file", "k.d"))
        odd = self.write("a=b.yaml", "rules: []")
        self.assertIn("cannot read the '='", self.compile(status=2, ids=["usage"], LAUNCHBOUNDS_RULES=odd).err)
        self.make("--rules", odd)
        self.compile()
        self.assertIn(f"-fdepfile-entry={self.dir}/kit/launchbounds/rules-2", (self.dir / "jobs").read_text().split())
        self.write("plan", self.device_job())
        self.compile(LAUNCHBOUNDS_RULES=odd)

    def test_a_failure_leaves_the_old_toolkit(self):
        before = snapshot(self.dir / "kit")
        self.make("--log", "nowhere/log", compiler=self.script("hipcc", CLANG), status=2, ids=["io"])
        self.assertEqual(snapshot(self.dir / "kit"), before)

    def test_the_first_failure_ends_the_run(self):
        for script, status, cause in ("exit 3", 3, "failed with status 3"), ("kill -9 $$", 1, "killed by signal 9"):
            self.write("plan", self.device_job(output="@TMP@/k.o") + job(self.script("lld", script)) + job("touch", "after"))
            self.assertIn(cause, self.compile(status=status, ids=["tool"]).err)
            self.assertFalse((self.dir / "after").exists())

    def test_a_refused_edit_leaves_no_object(self):
        self.compile()
        self.write("bounds.yaml", "rules: [{kernel: k, required_threads: 1024}]")
        self.assertRegex(self.compile(status=1, ids=["loosen"]).err, r"^k\.hip\(gfx90a\): error")
        self.assertFalse((self.dir / "k.o").exists())

    def test_what_cannot_be_reached_is_an_error(self):
        self.write("plan", self.device_job(triple="spirv64-amd-amdhsa"))
        self.compile(status=2, ids=["unsupported"])
        self.write("plan", self.device_job())
        for words in ["-MJ", "entry.json"], ["-cc1", "-triple", "amdgcn", "-S"], ["-cc1", "@words"]:
            self.compile(*words, status=2, ids=["unsupported"])
        self.assertFalse((self.dir / "k.o").exists())

    def test_a_response_file_hides_no_option(self):
        for words in ["-cc1 -triple amdgcn -S", "-c '-MJ' entry.json", "-working-directory=elsewhere",
                      "-gen-cdb-fragment-path entries", "-fproc-stat-report=times"]:
            self.write("words", words)
            self.compile("@words", status=2, ids=["unsupported"])
        self.write("words", "-c -###")
        self.assertEqual(self.compile("@words").out, "[@words]")
        self.assertFalse((self.dir / "k.o").exists())
        self.write("words", "-c -v")
        self.assertIn("clang version", self.compile("@words").err)

    def test_a_word_for_the_linker_is_no_dry_run(self):
        self.compile("-Xlinker", "-###")
        self.assertEqual(self.flat_size(), 256)

    def test_a_response_file_that_is_used_up_does_not_go_to_the_compiler(self):
        self.write("plan", "")
        self.assertIn("is a pipe", self.compile("@/dev/stdin", status=2, ids=["unsupported"]).err)

    def test_ptx_is_checked(self):
        ptxas = self.script("assembler", 'cp "$5" "$4"')
        self.write("plan", job(ptxas, "--gpu-name", "sm_90", "--output-file", "k.o", "k.s", "-c"))
        # The repair of a kernel that no rule names is not made, and fails nothing.
        self.write("k.s", ptx(".maxntid 256, 1, 1") + ptx(".maxnreg 0", name="unnamed", header=""))
        self.compile()
        self.assertEqual((self.dir / "log").read_text(), "")
        self.write("k.s", ptx())
        self.assertRegex(self.compile(status=2, ids=["unsupported"]).err, "max_threads of 'k'.*ptx-fix")
        self.assertEqual(((self.dir / "k.o").exists(), (self.dir / "k.s").read_text()), (False, ptx()))

    def test_the_environment_overrides_the_toolkit(self):
        self.write("plan", self.device_job("-dependency-file", "k.d"))
        self.write("other.yaml", "rules: [{kernel: k, max_threads: 64}]")
        self.compile(LAUNCHBOUNDS_RULES="other.yaml", LAUNCHBOUNDS_LOG="other.log")
        self.assertEqual((self.flat_size(), (self.dir / "log").read_text()), (64, ""))
        self.assertIn("to 64", (self.dir / "other.log").read_text())
        self.assertIn(f"-fdepfile-entry={self.dir}/other.yaml", (self.dir / "jobs").read_text())
        for log in "k.hip", "k.o", "bounds.yaml":
            self.compile(status=2, ids=["usage"], LAUNCHBOUNDS_LOG=log)
        self.assertEqual((self.dir / "k.hip").read_text(), IR)

    def test_making_a_toolkit(self):
        files = [self.dir / "kit/bin/clang++", self.dir / "kit/launchbounds/stamp.h"]
        before = [path.stat().st_ino for path in files]
        self.make()
        self.assertEqual([path.stat().st_ino for path in files], before)
        self.make(directory="second")
        self.assertNotEqual((self.dir / "second/bin/clang++").read_bytes(), files[0].read_bytes())
        self.assertIn("leads back", self.make(directory="third", compiler="kit/bin/clang++", status=2).err)
        for compiler in "no-such-clang", self.script("gcc", ""):
            self.make(directory="third", compiler=compiler, status=2, ids=["tool"])
        self.assertFalse((self.dir / "third").exists())
        self.make(directory=".", status=2, ids=["usage"])
        self.run_program("hip-wrap", "--make-toolkit", "third", status=2, ids=["usage"])
        self.make(compiler=self.script("hipcc", CLANG))
        self.assertEqual(os.listdir(self.dir / "kit/bin"), ["hipcc"])

    def test_a_stand_in_follows_the_installed_wrapper(self):
        odd = "Ann's \"$(touch run)\" `touch run` \\\ntouch run"
        (self.dir / odd).mkdir()
        installed = shutil.copy(BIN / "hip-wrap", self.dir / odd)
        compiler = self.script(f"{odd}/clang++", CLANG)
        self.write(f"{odd}/plan", self.device_job())
        self.run_program(installed, "--make-toolkit", f"{odd}/kit", "--compiler", compiler, "--rules", "bounds.yaml")
        stand_in = self.dir / odd / "kit/bin/clang++"
        self.run_program(stand_in, "-c")
        self.assertEqual(self.flat_size(), 256)
        self.script(f"{odd}/hip-wrap", 'printf "[%s]" "$@"')
        self.assertEqual(self.run_program(stand_in, "a b", "").out, f"[--stand-in-for][{stand_in}][a b][]")
        self.assertFalse((self.dir / "run").exists())

    def test_any_number_of_rules_files(self):
        files = [self.write(f"{threads}.yaml", f"rules: [{{kernel: k, max_threads: {threads}}}]") for threads in range(1, 101)]
        self.compile(LAUNCHBOUNDS_RULES=":".join(map(str, files[:90])))
        self.assertEqual(self.flat_size(), 90)
        for count in 100, 3:
            self.make(*(f"--rules={path}" for path in files[:count]))
            self.compile()
            self.assertEqual(self.flat_size(), count)

    def test_a_source_in_a_named_pipe_is_read_once(self):
        # A message from the second half would otherwise make it run the whole job again.
        self.script("clang++", CLANG + 'if [ "$input" = - ]; then echo remark >&2; fi')
        os.mkfifo(self.dir / "pipe")
        self.write("plan", self.device_job(source="pipe"))
        with subprocess.Popen(["cp", "k.hip", "pipe"], cwd=self.dir):
            self.assertEqual(self.compile(LAUNCHBOUNDS_RULES=os.devnull).err, "remark\n")
        self.assertEqual(self.flat_size(), 512)

    def test_an_interrupt_leaves_nothing_behind(self):
        slow = self.script("lld", "echo $$ > pid.new; mv pid.new pid; exec sleep 600")
        self.write("plan", self.device_job(output="@TMP@/k.o") + job(slow))
        run = subprocess.Popen([self.dir / "kit/bin/clang++", "-c"], cwd=self.dir, stderr=subprocess.PIPE,
                               env={**os.environ, "TMPDIR": str(self.dir / "tmp")})
        while not (self.dir / "pid").exists() and run.poll() is None:
            time.sleep(0.01)
        run.terminate()
        # The process that cleans up holds standard error until it is done.
        run.communicate()
        self.assertEqual(run.returncode, -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, int((self.dir / "pid").read_text()), 0)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])


main()
