"""The launcher and its --keep, with scripts in the place of the compilers."""
import concurrent.futures
import os
import re
import shutil

from support.harness import BIN, HEADER, Case, main, native_only, ptx, tool
from support.toolkits import IR, script_clang
from support.tuners import MODEL


def keep_file(text=ptx(), **fields):
    lines = "".join(f"{name} {value}\n" for name, value in fields.items())
    return f"launchbounds-keep 1\n{lines}text {len(text)}\n{text}\nend\n"


@native_only
class Launcher(Case):
    def setUp(self):
        super().setUp()
        self.clang = script_clang(self)
        self.write("k.hip", IR)
        self.write("rules", "rules: [{kernel: k, max_threads: 96}]")
        self.env = {"XDG_STATE_HOME": self.dir / "state"}

    def launch(self, *options, before=(), source="k.hip", output="k.o", more=(), **checks):
        return self.launchbounds("wrap", *options, "--", *before, self.clang, *more, "-c", source, "-o", output, env=self.env,
                                 **checks)

    def kept(self):
        return sorted(path.read_text() for path in (self.dir / "kept").iterdir())

    def test_the_rules_apply_and_the_module_is_kept_without_them(self):
        self.assertEqual(self.launch("--rules", "rules", "--log", "log", "--keep", "kept").err, "")
        self.assertIn('"1,96"', (self.dir / "k.o").read_text())
        self.assertIn("96", (self.dir / "log").read_text())
        checksum = 0xCBF29CE484222325
        for byte in IR.encode():
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
        self.assertEqual(self.kept(), [keep_file(IR, source=self.dir / "k.hip", checksum=f"{checksum:016x}", gpu="gfx90a",
                                                 compiler=self.clang, options="-O2")])

    def test_mistakes(self):
        self.write("wrong", "rules: [{kernel: k, max_threads: many}]")
        for words, name in [(["--", self.clang], "usage"), (["--rules", "rules", "--"], "usage"),
                            (["--rules", "rules", self.clang, "--", "k.hip"], "usage"),
                            (["--rules", "-", "--", self.clang], "usage"), (["--rules", "gone", "--", self.clang], "io"),
                            (["--rules", "rules", "--log", "rules", "--", self.clang], "usage"),
                            (["--rules", "rules", "--", "./gone"], "tool"), (["--rules", "rules", "--", "true"], "tool"),
                            (["--keep", "rules", "--", self.clang], "io"),
                            (["--keep", "kept", "--make-toolkit", "kit", "--compiler", self.clang], "usage")]:
            self.launchbounds("wrap", *words, env=self.env, status=2, ids=[name])
        self.assertIn("wrong:1:", self.launch("--rules", "wrong", status=2).err)
        self.assertFalse((self.dir / "k.o").exists())

    def test_parallel_compiles_of_sources_with_one_name(self):
        for n in range(8):
            (self.dir / str(n)).mkdir()
            self.write(f"{n}/k.hip", f"{IR}; copy {n}\n")
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: self.launch("--keep", "kept", source=f"{n}/k.hip", output=f"{n}/k.o"), range(8)))
        self.assertEqual(re.findall(r"; copy (\d)", "".join(self.kept())), list("01234567"))
        self.assertEqual(len(list(self.dir.glob("state/launchbounds/toolkit-*"))), 1)

    def test_a_compile_replaces_its_earlier_modules(self):
        self.launch("--keep", "kept")
        self.write("k.hip", IR + "; second\n")
        self.launch("--keep", "kept", output=self.dir / "kept/../k.o")
        self.launch("--keep", "kept", more=["-fdriver-only"])
        self.assertEqual(["; second" in text for text in self.kept()], [True])
        self.launch("--keep", "kept", source=self.write("host.c", "int i;"))
        self.assertEqual(self.kept(), [])

    def test_the_test_compiles_of_cmake_are_not_kept(self):
        (self.dir / "CMakeFiles/cmTC_1a2b3.dir").mkdir(parents=True)
        self.launch("--keep", "kept", output="CMakeFiles/cmTC_1a2b3.dir/k.o")
        self.assertEqual(list(self.dir.glob("kept/*")), [])

    def test_a_cache_gets_the_stand_in_unless_modules_are_kept(self):
        cache = self.script("ccache", 'echo "$@"')
        self.assertRegex(self.launch("--rules", "rules", before=[cache, "debug=true"]).out,
                         r"^debug=true .*/state/launchbounds/toolkit-\w+/bin/clang\+\+ -c k.hip -o k.o$")
        self.assertEqual((self.launch("--keep", "kept", before=[cache]).out, len(self.kept())), ("", 1))
        (self.dir / "links").mkdir()
        (self.dir / "links/clang++").symlink_to(cache)
        self.env["PATH"] = f"{self.dir}/links:{self.dir}:{os.environ['PATH']}"
        self.clang = "clang++"
        self.assertRegex(self.launch("--rules", "rules").out, r"/toolkit-\w+/bin/clang\+\+ -c k.hip")

    def test_a_cache_that_calls_a_script_cannot_skip_what_is_kept(self):
        parent = shutil.copy(tool("sh"), self.dir / "ccache")
        result = self.run_program(parent, "-c", '"$0" wrap --keep kept -- ./clang++ -E -c k.hip; exit', BIN / "launchbounds",
                                  env=self.env, status=2)
        self.assertIn("would skip", result.err)

    def test_a_cache_is_known_by_its_whole_name(self):
        self.launchbounds("wrap", "--make-toolkit", "kit", "--compiler", self.clang, "--rules", "rules")
        for name, is_cache in [("ccache", True), ("sccache-v0.11", True), (".ccache-wrapped", True), ("ccache-4.8", True),
                               ("cached-build", False), ("ccache-stats", False), ("memcache", False)]:
            parent = shutil.copy(tool("sh"), self.dir / name)
            said = self.run_program(parent, "-c", "kit/bin/clang++ --version; exit").err
            self.assertEqual("toolkit" in said, is_cache, name)

    def test_a_home_that_cannot_be_used(self):
        self.env = {"XDG_STATE_HOME": self.dir / "rules", "TMPDIR": self.dir}
        self.launch("--rules", "rules")
        (self.dir / f"launchbounds-state-{os.geteuid()}").chmod(0o777)
        self.assertIn("XDG_STATE_HOME", self.launch("--rules", "rules", status=2).err)


@native_only
class Reading(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "kept").mkdir()
        self.script("ptxas", MODEL)
        self.env = {"XDG_STATE_HOME": self.dir / "state", "TMPDIR": self.dir, "PATH": f"{self.dir}:{os.environ['PATH']}"}

    def tune(self, content, **checks):
        self.write("kept/k.o.lbkeep", content)
        return self.launchbounds("tune", "--json", "--all", "--threads", "128", "kept", env=self.env, **checks)

    def test_the_gpu_and_the_known_options_are_used_and_no_program_is(self):
        other = self.script("other", "touch ran")
        text = ptx(header=HEADER.replace("sm_90", "sm_80"))
        result = self.tune(keep_file(text, gpu="sm_90", compiler=other, later="field", options="-O2 --output-file=lost"))
        self.assertEqual({row["arch"] for row in result.records("candidate")}, {"sm_90"})
        runs = (self.dir / "runs").read_text()
        self.assertEqual(("--opt-level 2" in runs, "lost" in runs, (self.dir / "ran").exists()), (True, False, False))
        self.assertRegex(result.out + result.err, "(?s)no build of yours.*--output-file=lost")

    def test_only_known_options_reach_clang(self):
        self.script("clang", 'echo "$*" >>runs; exit 1')
        result = self.tune(keep_file(IR, options="-O1 -mllvm -amdgpu-function-calls=false -mllvm -info-output-file=lost "
                                                 "-fpass-plugin=lost -target-feature lost -ffp-contract=/lost"), status=2)
        runs = (self.dir / "runs").read_text()
        self.assertEqual(("-O1 -Xclang -mllvm -Xclang -amdgpu-function-calls=false" in runs, "lost" in runs), (True, False))
        self.assertIn("-info-output-file=lost -fpass-plugin=lost", result.out + result.err)

    def test_a_module_whose_source_has_changed_or_is_gone_is_not_used(self):
        for source, cause in (self.write("k.cu", "new"), "has changed"), (self.dir / "gone.cu", "is gone"):
            result = self.tune(keep_file(source=source, checksum="0" * 16), status=2)
            self.assertIn(cause, result.out + result.err)
        self.tune(keep_file(source="/another/machine/k.cu", checksum="0" * 16))

    def test_a_changed_source_fails_the_run_though_the_other_modules_are_tuned(self):
        self.write("kept/stale.o.lbkeep", keep_file(source=self.write("k.cu", "new"), checksum="0" * 16))
        self.tune(keep_file(), status=1)
        (self.dir / "k.cu").unlink()
        self.tune(keep_file())

    def test_damage_is_reported_at_its_line(self):
        whole = keep_file(gpu="sm_90", source="/a%20b/k.cu")
        for content, line in [("", 1), (whole.replace("keep 1", "keep 2"), 1), (whole.replace("sm_90", "-o", 1), 2),
                              (whole.replace("%20", "%00"), 3), (whole.replace("/k.cu", "%2"), 3), (whole[:-20], 4),
                              (whole.replace("text ", "text 9999999999999999999999"), 4), (whole[:-4], 13), (whole + "\n", 13)]:
            self.write("kept/k.o.lbkeep", content)
            self.assertIn(f"kept/k.o.lbkeep:{line}: error: ", self.launchbounds("tune", "kept", status=2, ids=["syntax"]).err)

    def test_an_audit_passes_over_kept_modules(self):
        self.write("kept/k.o.lbkeep", keep_file())
        self.write("kept/k.ptx", ptx(".maxntid 96"))
        self.assertEqual(len(self.launchbounds("list", "--json", "kept").records("kernel")), 1)


main()
