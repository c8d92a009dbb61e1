"""The tuners, with scripts in the place of the compilers."""
import os
import signal
import subprocess
import time

from support.harness import Case, command, main, module, native_only, ptx

LOG = """ptxas info    : Compiling entry function 'k' for 'sm_90'
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 100 bytes smem"""


@native_only
class Tuner(Case):
    def tune(self, ptxas, *arguments, text=ptx(), **checks):
        return self.run_program("ptx-tune", "--ptxas", ptxas, *arguments, "-", input=text, **checks)

    def test_a_missing_or_failing_ptxas(self):
        self.assertIn("cannot find", self.tune("no-such-ptxas", status=2, ids=["tool"]).err)
        failing = self.script("ptxas", "echo 'ptxas fatal : no good' >&2; exit 255")
        self.assertIn("status 255: ptxas fatal : no good", self.tune(failing, status=2, ids=["tool"]).err)
        self.assertIn("no register count", self.tune(self.script("ptxas", ""), "--threads", "1024", status=2).err)

    def test_a_candidate_that_fails_is_left_out(self):
        ptxas = self.script("ptxas", f'grep -q "minnctapersm 2" && exit 1\necho "{LOG}"\necho "{LOG.replace("k", "b", 1)}"')
        result = self.tune(ptxas, "--threads", "1024", "--json", text=module("k", "b"))
        self.assertEqual([(r["symbol"], r["merged"], r["best"]) for r in result.records("candidate")],
                         [("k", 2, True), ("b", 2, True)])
        self.assertEqual(len(result.records("diagnostic")), 2)

    def test_usage_errors(self):
        ptxas, path = self.script("ptxas", ""), self.write("k.ptx", ptx())
        for words in ["--threads 0", "--threads 2048", "--threads 16x8", "-j 0", "--dynamic-smem 4k",
                      "--threads 64,128 --write-rules r", "--write-rules -", "second.ptx"]:
            self.tune(ptxas, *words.split(), status=2, ids=["usage"])
        for other in path, self.write("by-hand.yaml", "rules: []"):
            self.run_program("ptx-tune", "--ptxas", ptxas, "--write-rules", other, path, status=2, ids=["usage"])

    def test_block_sizes_as_people_type_them(self):
        ptxas = self.script("ptxas", f'echo "{LOG}"')
        clean = self.tune(ptxas, "--json", "--threads", "512,1024")
        self.assertEqual({row["threads"] for row in clean.records("candidate")}, {512, 1024})
        for text in "512, 1024", " 512 1024 ", "512;1024", "512,1024,", "512,1024\r":
            self.assertEqual(self.tune(ptxas, "--json", "--threads", text).out, clean.out)
        for text, cause in [("1,024", "thousands separator"), ("1 024", "thousands separator"), ("16x8", "product"),
                            ("2048", "from 1 to 1024 threads"), ("", "expected"), ("0x80", "expected"), ("256.0", "expected")]:
            self.assertIn(cause, self.tune(ptxas, "--threads", text, status=2, ids=["usage"]).err)

    def test_ptxas_gets_the_clean_name_of_an_architecture(self):
        ptxas = self.script("ptxas", f'echo "$3" > arch; echo "{LOG}"')
        for typed, clean in [("sm_90a", "sm_90a"), ("compute_90", "sm_90"), ("90", "sm_90"), ("9.0", "sm_90"),
                             ("SM_90", "sm_90"), ("90a-real", "sm_90a")]:
            result = self.tune(ptxas, "--json", "--threads", "1024", "--arch", typed)
            self.assertEqual({row["arch"] for row in result.records("candidate")}, {clean})
            self.assertEqual((self.dir / "arch").read_text(), clean + "\n")
        for typed in "sm_90;sm_100", "gfx90a":
            self.assertIn(typed, self.tune(ptxas, "--arch", typed, status=2).err)

    def test_rules_are_not_written_over_other_work(self):
        path = self.write("k.ptx", ptx())
        (self.dir / "link").symlink_to(path)
        ptxas = self.script("ptxas", f'echo "# mine" > tuned.yaml; echo "{LOG}"')
        for output, cause in ("link", "is the input"), ("tuned.yaml", "not written by ptx-tune"):
            result = self.run_program("ptx-tune", "--ptxas", ptxas, "--threads", "1024", "--write-rules", output, path, status=2)
            self.assertIn(cause, result.err)
        self.assertEqual((path.read_text(), (self.dir / "tuned.yaml").read_text()), (ptx(), "# mine\n"))

    def test_an_interrupt_leaves_nothing_behind(self):
        (self.dir / "tmp").mkdir()
        ptxas = self.script("ptxas", "echo $$ > pid.new; mv pid.new pid; exec sleep 600")
        run = subprocess.Popen(command("ptx-tune", "--ptxas", ptxas, self.write("k.ptx", ptx())), cwd=self.dir,
                               env={**os.environ, "TMPDIR": str(self.dir / "tmp")},
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while not (self.dir / "pid").exists() and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
        self.assertEqual(run.wait(), -signal.SIGINT)
        self.assertRaises(ProcessLookupError, os.kill, int((self.dir / "pid").read_text()), 0)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])


main()
