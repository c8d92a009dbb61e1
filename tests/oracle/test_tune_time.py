"""tune --time on programs that nvcc built, under a stand-in profiler whose times follow the code that it finds."""
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import unittest

from support import profilers
from support.harness import PROGRAMS, ROOT, Case, command, main

# The kernels of the GPU check, in a program that runs without a GPU if it finds what lies around it.
SOURCE = (ROOT / "tests/gpu/timed.cu").read_text().split("int main()")[0] + """
#include <fstream>
#include <string>
#include <unistd.h>
__global__ void hungry(volatile int *p) {
  int held[100];
#pragma unroll
  for (int i = 0; i < 100; i++) held[i] = p[i];
#pragma unroll
  for (int i = 0; i < 100; i++) p[i] = held[99 - i];
}
extern "C" int answer();
int main(int argc, char **argv) {
  char self[4096] = "";
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) return 2;
  if (argc > 1 && std::string(self).find("launchbounds-") != std::string::npos) {
    std::ofstream(argv[1]) << getpid() << std::endl;
    pause();
  }
  return answer() == 42 && std::ifstream(std::string(self) + ".dat") ? 0 : 1;
}
"""
# ptxas gives it 80 registers for sm_80 and 84 for sm_90, and a block of 768 threads allows 80.
STRIDED = """
__global__ void strided(volatile double *p, long step) {
  double held[20];
#pragma unroll
  for (int i = 0; i < 20; i++) held[i] = p[i * step];
#pragma unroll
  for (int i = 0; i < 20; i++) p[i * step] = held[19 - i];
}
int main() {}
"""
LAUNCH = {"block": 128}


@unittest.skipUnless("kernel-launches" in PROGRAMS, "the build cannot read traces")
class TuneTime(Case):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.built = pathlib.Path(directory.name)
        for name in "bin", "lib":
            (cls.built / name).mkdir()
        (cls.built / "app.cu").write_text(SOURCE)
        (cls.built / "answer.c").write_text("int answer(void) { return 42; }\n")
        (cls.built / "bin/app.dat").touch()
        for line in ("cc -shared -fPIC answer.c -o lib/libanswer.so",
                     "nvcc -w -arch=sm_90 app.cu -o bin/app -Llib -lanswer -Xlinker -rpath,$ORIGIN/../lib"):
            subprocess.run(command(*line.split()), cwd=cls.built, stdin=subprocess.DEVNULL, check=True)

    def setUp(self):
        super().setUp()
        shutil.copytree(self.built, self.dir / "a b")
        (self.dir / "tmp").mkdir()
        self.app = self.dir / "a b/bin/app"

    def install(self, **kernels):
        kernels = {name: {**LAUNCH, **kernels.get(name, {})} for name in ("spilling", "steady", "hungry")}
        return {**profilers.install(self.dir, "nsys", kernels=kernels, noise=0.002), "TMPDIR": str(self.dir / "tmp")}

    def tune(self, env, *arguments, **options):
        result = self.launchbounds("tune", "--time", "--rounds", 3, "-o", "out.yaml", *arguments, self.app, env=env, **options)
        self.assertEqual(self.app.read_bytes(), (self.built / "bin/app").read_bytes())
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
        return result

    def marks(self):
        """The author and the words of each kernel's rule with an architecture."""
        found = re.findall(r'# (.*?): (.*)\n *- kernel: .(\w+).*\n *arch:', (self.dir / "out.yaml").read_text())
        self.assertEqual(len(found), len({name for *_, name in found}))
        return {name: (author, words) for author, words, name in found}

    def applied(self):
        self.launchbounds("edit", "--rules", "out.yaml", self.app, "-o", "tuned", ids=[])
        self.launchbounds("audit", "--rules", "out.yaml", "tuned")
        listed = self.launchbounds("list", "--json", "tuned").records("kernel")
        return {k["name"]: k["bounds"] for k in listed if k["format"] == "ptx"}

    def test_a_spill_is_cured_a_refused_launch_is_found_and_the_rest_stays(self):
        self.write("out.yaml", "# Mine.\nrules: []\n")
        self.tune(self.install(hungry={"block": 1024}), ids=[])
        marks = self.marks()
        self.assertEqual({name: author for name, (author, _) in marks.items()},
                         {"spilling": "launchbounds time", "hungry": "ptx-tune"})
        cured = re.search(r"on Stand-in GPU, [\d.]+ [um]s -> (\d+\.\d\d) us", marks["spilling"][1])
        self.assertAlmostEqual(float(cured[1]), 400, delta=4)  # four launches of 100 us, and five times the noise
        bounds = self.applied()
        self.assertEqual((bounds["spilling"]["max_threads"], bounds["hungry"]["max_threads"], bounds["steady"]),
                         ([128, 1, 1], [1024, 1, 1], {}))
        text = (self.dir / "out.yaml").read_text()
        self.assertRegex(text, r"(?s)^# Mine.*block: 1024")
        self.launchbounds("tune", "-o", "out.yaml", self.app)
        self.assertEqual((self.dir / "out.yaml").read_text(), text)

    def test_a_trial_wins_and_a_slower_cure_stays_out(self):
        bounded = {"maxntid": [128, 1, 1]}
        env = self.install(spilling={"spill_cost": 0, "when": [[bounded, {"factor": 1.2}]]},
                           steady={"spill_cost": 0, "when": [[bounded, {"factor": 0.9}]]})
        result = self.tune(env, "--json", "-k", "spilling", "-k", "steady")
        self.assertEqual({r["name"]: r["verdict"] for r in result.records("timing") if r["build"] == "chosen"},
                         {"spilling": "slower", "steady": "faster", "hungry": "same"})
        marks = self.marks()
        self.assertIn("nothing is timed", self.tune(env, "-k", "spilling", "-k", "steady").err)
        self.assertEqual(self.marks(), marks)
        self.launchbounds("tune", "-o", "out.yaml", self.app)
        bounds = self.applied()
        self.assertEqual((bounds["spilling"], bounds["steady"]["max_threads"]), ({"max_threads": [1024, 1, 1]}, [128, 1, 1]))

    def test_a_slower_cure_stays_if_another_gpu_cannot_launch_without_it(self):
        kernels = {"strided": {"block": 768, "when": [[{"maxntid": [768, 1, 1]}, {"factor": 1.2}]]}}
        for targets in {80: "sm_80,sm_90"}, {80: "sm_80", 90: "sm_90"}:
            codes = (f"-gencode=arch=compute_{ptx},code=[{gpus},compute_{ptx}]" for ptx, gpus in targets.items())
            self.run_program("nvcc", *codes, self.write("two.cu", STRIDED), "-o", "two")
            self.write("out.yaml", "rules: []\n")
            self.launchbounds("tune", "--time", "--rounds", 3, "-o", "out.yaml", "two", ids=[],
                              env=profilers.install(self.dir, "nsys", kernels=kernels, cc="8.0"))
            self.assertEqual(self.marks()["strided"][0], "ptx-tune")
            self.launchbounds("edit", "--rules", "out.yaml", "two")
            self.launchbounds("check", "--rules", "out.yaml", "two")

    def test_trials_that_fail_are_dropped(self):
        env = self.install(steady={"when": [[{"maxntid": [128, 1, 1]}, {"status": 9, "factor": 0.1}]]})
        result = self.tune(env, "-k", "steady", status=1)
        self.assertRegex(result.err, r"trial 1: warning: this build is dropped: it failed with status 9")
        self.assertEqual(self.marks(), {})

    def test_trials_whose_copies_cannot_be_made_are_dropped(self):
        source = self.write("linked.cu", SOURCE.split('extern "C" int answer')[0] + "int main() {}")
        self.run_program("nvcc", "-w", "-arch=sm_90", "-rdc=true", source, "-o", "linked")
        result = self.launchbounds("tune", "--time", "--rounds", 3, "-k", "steady", "-o", "out.yaml", "linked",
                                   env=self.install(), status=1)
        self.assertEqual(set(result.ids) - {"edit"}, {"cannot-rebuild", "dropped"})

    def test_builds_that_the_user_made(self):
        self.write("launches.yaml", "rules: [{kernel: steady, launches: [{block: 128}]}]\n")
        self.launchbounds("tune", "--rules", "launches.yaml", "-k", "steady", "--write-trials", "trials", self.app)
        shutil.copy(self.app.with_suffix(".dat"), self.app.with_name("one.dat"))
        one = self.app.with_name("one")
        self.launchbounds("edit", "--rules", "trials/1.yaml", self.app, "-o", one)
        one.chmod(0o755)
        env = self.install(steady={"spill_cost": 0, "when": [[{"maxntid": [128, 1, 1]}, {"factor": 0.9}]]})
        words = "time", "--rounds", 3, "--trials", "trials", "-o", "out.yaml"
        self.assertIn("unchecked", self.launchbounds(*words, one, self.app, env=env, status=1).ids)
        self.assertEqual(self.marks(), {})
        self.launchbounds(*words, self.app, one, env=env)
        self.assertEqual(list(self.marks()), ["steady"])

    def test_an_interrupt_leaves_no_process_and_no_copy(self):
        os.mkfifo(self.dir / "started")
        words = command("launchbounds", "tune", "--time", "-k", "steady", "-o", "out.yaml", self.app, "--", "started")
        with subprocess.Popen(words, cwd=self.dir, env={**os.environ, **self.install()}, stdin=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as tuner:
            copy = int(subprocess.run(["cat", "started"], cwd=self.dir, capture_output=True, timeout=120).stdout)
            self.assertTrue(os.listdir(self.dir / "tmp"))
            tuner.send_signal(signal.SIGINT)
            tuner.communicate(timeout=120)  # until the process that cleans up has closed the pipe too
        self.assertEqual(tuner.returncode, -signal.SIGINT)
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
        self.assertRaises(ProcessLookupError, os.kill, copy, 0)
        self.assertTrue((self.dir / "a b/lib/libanswer.so").exists())

    def test_refusals(self):
        env = self.install()
        script = self.script("start", "")
        cubin = ROOT / "data/examples/before.cubin"
        for program, words in (script, "holds no kernel"), (cubin, "holds no PTX"), (cubin.with_name("sample.hsaco"), "AMD code"):
            result = self.launchbounds("tune", "--time", "-o", "out.yaml", program, env=env, status=2, ids=["unsupported"])
            self.assertRegex(result.err, f"{words}.*launchbounds time --trials")
        for words in "--time", "--rounds 3", *(f"--time -o out.yaml {more}" for more in ("--threads 64", "--rules -", "x")):
            self.launchbounds("tune", *words.split(), self.app, env=env, status=2, ids=["usage"])
        self.launchbounds("tune", "--time", "-o", self.app, self.app, env=env, status=2, ids=["usage"])
        self.assertEqual(profilers.runs(self.dir), [])
        self.app.with_suffix(".dat").unlink()
        self.tune(env, status=2, ids=["dropped"])
        self.assertFalse((self.dir / "out.yaml").exists())


main()
