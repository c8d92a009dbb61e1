"""ptxas-wrap, with scripts in the place of ptxas."""
import os
import shutil
import signal
import subprocess

from support.harness import BIN, Case, command, main, native_only, ptx
from support.toolkits import snapshot

# It keeps the PTX that it is given in the file `seen`.
PTXAS = """printf "[%s]" "$@"; echo said >&2
for word; do
    case $word in *"in put"|*.s|*.ptx) cat "$word" >"${0%/*}/../../seen" ;; esac
done
exit "${STATUS:-0}"
"""
OF_CLANG = "k-sm_90-0586a0.s"


@native_only
class Wrapper(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "cuda/bin").mkdir(parents=True)
        (self.dir / "cuda/include").mkdir()
        self.real = self.script("cuda/bin/ptxas", PTXAS)
        self.rules = self.write("my $rules.yaml", "rules: [{kernel: k, max_threads: 96}, {kernel: other, max_threads: 32}]")
        self.input = self.write("in put", ptx())
        self.env = {"LAUNCHBOUNDS_RULES": self.rules, "LAUNCHBOUNDS_PTXAS": self.real}

    def wrap(self, *arguments, status=0, **variables):
        return self.run_program("ptxas-wrap", *arguments, status=status, env={**self.env, **variables})

    def make(self, directory, *more, cuda="cuda", status=0):
        return self.run_program("ptxas-wrap", "--make-toolkit", directory, "--cuda", cuda, "--rules", self.rules.name,
                                *more, status=status)

    def seen(self):
        """What ptxas was given, once."""
        text = (self.dir / "seen").read_text()
        (self.dir / "seen").unlink()
        return text

    def test_arguments_output_and_status_pass_through(self):
        stale = self.write("out", "an old cubin")
        result = self.wrap("-m64", "--gpu-name", "sm_90", "-o", "out", "in put", "-c", status=7, STATUS=7)
        self.assertRegex(result.out, r"^\[-m64\]\[--gpu-name\]\[sm_90\]\[-o\]\[out\]\[/[^]]*/in put\]\[-c\]$")
        self.assertEqual((result.err, self.seen(), stale.read_text()), ("said\n", ptx(".maxntid 96, 1, 1"), "an old cubin"))
        self.assertEqual(self.wrap("--version", LAUNCHBOUNDS_RULES="").out, "[--version]")

    def test_a_source_stays_as_it_is(self):
        (self.dir / "my-source").mkdir()
        for name in "k.ptx", "k.s", "my-source/k-sm_90.s", "tmpxft_1.ptx":
            source = self.write(name, ptx())
            for threads in 128, 256:
                self.write(self.rules.name, f"rules: [{{kernel: k, max_threads: {threads}}}]")
                self.wrap("--gpu-name", "sm_90", name)
                self.assertEqual((self.seen(), source.read_text()), (ptx(f".maxntid {threads}, 1, 1"), ptx()))

    def test_what_a_compiler_embeds_with_no_wrapper_is_edited_in_place(self):
        (self.dir / "k-d67bd9").mkdir()
        self.write("kept.cpp1.ii", "")
        nvcc = {"_NVVM_BRANCH_": "nvvm"}
        for name, env in [(OF_CLANG, {}), ("k-d67bd9/k-sm_90.s", {}), ("k-cuda-nvptx64-nvidia-cuda-sm_90.s", {}),
                          ("tmpxft_00000001_00000000-6_k.ptx", nvcc), ("kept.ptx", nvcc)]:
            path = self.write(name, ptx())
            self.wrap(name, **env)
            self.assertEqual((self.seen(), path.read_text()), (ptx(".maxntid 96, 1, 1"),) * 2)
        source = self.write("mine.ptx", ptx())
        self.assertIn("make its toolkit again", self.wrap(source, status=2, **nvcc).err)
        self.assertEqual(source.read_text(), ptx())

    def test_the_version_tells_all_that_decides_a_cubin(self):
        """Triton's cache has no other key for ptxas."""
        def version(**variables):
            return self.wrap("--version", **variables).out

        answers = [version(), version(LAUNCHBOUNDS_RULES=os.devnull), version(LAUNCHBOUNDS_RULES="gone"),
                   version(LAUNCHBOUNDS_PTXAS=self.script("other", PTXAS + "# another build"))]
        self.write(self.rules.name, "# The same rules.\n" + self.rules.read_text().replace("96", " 96"))
        self.assertEqual(version(), answers[0])
        self.assertRegex(answers[0], r"^\[--version\]launchbounds rules [0-9a-f]{16}\n$")
        self.write(self.rules.name, "rules: [{kernel: k, max_threads: 128}]")
        os.mkfifo(self.dir / "pipe")
        answers += [version(), version(LAUNCHBOUNDS_RULES="pipe"), version(LAUNCHBOUNDS_RULES="pipe")]
        self.assertEqual(len(set(answers)), len(answers))

    def test_all_that_a_rule_says_is_in_the_hash(self):
        fields = ["max_threads: 96", "max_threads: 64", "max_threads: [96, 2]", "required_threads: 96", "strip: [max_threads]",
                  "strip: [all]", "max_spills: 0", "max_spills: 1", "max_stack_bytes: 0",
                  *(f"max_threads: 96, {more}"
                    for more in ("arch: sm_90", "arch: sm_80", "if_unset: true", "clamp: true", "force: true")),
                  *(f"launches: [{{block: {more}}}]"
                    for more in ("64", "96", "64, dynamic_shared: 8", "64, shared: 8", "64, cluster: 2"))]
        rules = [*(f"kernel: k, {field}" for field in fields), "kernel: l, max_threads: 96", "symbol: k, max_threads: 96"]
        answers = {self.wrap("--version", LAUNCHBOUNDS_RULES=self.write("r", f"rules: [{{{rule}}}]")).out for rule in rules}
        self.assertEqual(len(answers), len(rules))

    def test_what_becomes_of_a_rule_is_printed(self):
        unnamed = ptx(".maxnreg 0", name="unnamed", header="")
        for own, bounds, name in [(".maxntid 128", "strip: [max_threads]", "loosen"),
                                  (".maxntid 128", "max_threads: 256", "kept-tighter"),
                                  (".maxntid 1024", "min_blocks: 8", "min-blocks"),
                                  (".maxntid 128", "max_registers: 1000", "max-registers")]:
            self.write(self.rules.name, f"rules: [{{kernel: k, {bounds}}}]")
            self.write("in put", ptx(own) + unnamed)
            self.assertEqual(self.wrap("-arch=sm_90", "in put").ids, [name])

    def test_parallel_runs_edit_once(self):
        self.input = self.write(OF_CLANG, ptx())
        env = {**os.environ, **{k: str(v) for k, v in self.env.items()}, "LAUNCHBOUNDS_LOG": str(self.dir / "log")}
        runs = [subprocess.Popen(command("ptxas-wrap", self.input), env=env, stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL) for _ in range(8)]
        self.assertEqual([run.wait() for run in runs], [0] * 8)
        self.assertEqual(self.input.read_text(), ptx(".maxntid 96, 1, 1"))
        self.assertEqual((self.dir / "log").read_text().count("set .maxntid of 'k' to 96"), 1)

    def test_bounds_never_go_missing_in_silence(self):
        self.assertEqual(self.wrap("in put", status=2, LAUNCHBOUNDS_RULES="").ids, ["usage"])
        self.assertEqual(self.wrap("in put", status=2, LAUNCHBOUNDS_RULES="gone").ids, ["io"])
        os.mkfifo(self.dir / "pipe")
        for hidden in ["-"], ["/dev/stdin"], ["pipe"], ["in put", "--options-file", "more"]:
            self.assertEqual(self.wrap(*hidden, status=2).ids, ["usage"])
        self.write("in put", ptx(".reqntid 128"))
        self.assertEqual(self.wrap("in put", status=1).out, "")
        self.write("in put", ptx(".maxntid ?"))
        self.assertEqual(self.wrap("in put", status=255, STATUS=255).err, "said\n")
        unbounded = self.write("out", "what ptxas wrote")
        self.assertEqual(self.wrap("in put", "-o", "out", status=2).ids, ["syntax"])
        self.assertFalse(unbounded.exists())

    def test_only_a_named_kernel_can_fail_the_build(self):
        self.write("in put", ptx() + ptx(".reqntid 2048", name="unnamed", header=""))
        self.assertEqual(self.wrap("in put", LAUNCHBOUNDS_LOG="log").err, "said\n")
        self.assertRegex((self.dir / "log").read_text(), "warning: .*'unnamed'")
        self.write(self.rules.name, "rules: [{kernel: unnamed, max_registers: 32}]")
        self.wrap("in put", status=1)

    def test_a_clamp_for_one_architecture_goes_into_a_copy(self):
        header = ".version 8.0\n.target sm_80\n.address_size 64\n"
        self.script("cuda/bin/ptxas", 'cat "$2"; exit 3')
        self.write(self.rules.name, "rules: [{kernel: k, max_threads: 512, min_blocks: 8, clamp: true}]")
        self.input = self.write(OF_CLANG, ptx(header=header))
        (self.dir / "tmp").mkdir()
        for arch, blocks in ("sm_86", 3), ("sm_80", 4), ("no-such-arch", 4):
            result = self.wrap(f"-arch={arch}", OF_CLANG, status=3, TMPDIR=self.dir / "tmp")
            self.assertEqual((result.out, self.input.read_text()),
                             tuple(ptx(".maxntid 512, 1, 1", f".minnctapersm {n}", header=header) for n in (blocks, 4)))
        self.assert_clean_directory()

    def test_cicc_writes_no_ptx_without_the_bounds(self):
        (self.dir / "cuda/nvvm/bin").mkdir(parents=True)
        self.script("cuda/nvvm/bin/cicc", 'cp "$1" "$3"')
        self.make("kit", "--log", "log")
        cicc = self.dir / "kit/nvvm/bin/cicc"
        self.run_program(cicc, "in put", "-o", "out")
        self.assertEqual(((self.dir / "out").read_text(), self.input.read_text()), (ptx(".maxntid 96, 1, 1"), ptx()))
        self.write(self.rules.name, "rules: [{kernel: k, required_threads: 256}]")
        self.write("in put", ptx(".maxntid 32"))
        self.run_program(cicc, "in put", "-o", "refused", status=1, ids=["loosen"])
        self.assertFalse((self.dir / "refused").exists())

    def test_ir_is_made_only_where_no_rule_is_lost(self):
        (self.dir / "cuda/nvvm/bin").mkdir(parents=True)
        self.script("cuda/nvvm/bin/cicc", """echo warned >&2
            case $4 in
            "") cp "$1" "$3"; exit "${PTX_STATUS:-0}" ;;
            -olto) cp "$1" "$3"; echo IR >"$5" ;;
            *) echo IR >"$3"; exit "${IR_STATUS:-0}" ;;
            esac""")
        self.make("kit", "--log", "log")
        ir = self.dir / "ir"

        def cicc(options, status=0, **env):
            return self.run_program(self.dir / "kit/nvvm/bin/cicc", "in put", *options.split(), status=status, env=env)

        # A rule that the source meets already, and a repair of another kernel, stop nothing.
        repaired = ptx(".maxnreg 0", name="unnamed", header="")
        for options in "-o ir -lto", "-o ir --emit-optix-ir", "-o out -olto ir":
            with self.subTest(options):
                self.write("in put", ptx(".maxntid 96, 1, 1") + repaired)
                self.assertEqual((cicc(options).err, ir.read_text()), ("warned\n", "IR\n"))
                self.write("in put", ptx() + repaired)
                log = self.write("log", "")
                result = cicc(options, status=2)
                self.assertEqual((result.ids, ir.exists()), (["unsupported"], False))
                self.assertRegex(log.read_text(), r"^[^\n]*error: a rule would change max_threads of 'k', but [^\n]*\n$")
        self.write(self.rules.name, "rules: [{kernel: k, clamp: true}]")
        self.write("in put", ptx(".maxntid 1024", ".minnctapersm 8"))
        self.assertIn("would change min_blocks", cicc("-o out -olto ir", status=2).err)
        self.assertEqual(cicc("-o ir -lto", status=3, PTX_STATUS=3, IR_STATUS=3).err, "warned\n")
        self.assertEqual((cicc("-o ir -lto", status=2, PTX_STATUS=3).ids, ir.exists()), (["unsupported"], False))

    def test_inputs_are_told_from_values(self):
        other = self.write("true", "not PTX")
        for words in ["-O", "-O3", "-m64", "-o=true", "--apply-controls true", "--position-independent-code true",
                      "-pic true", "--opt-level true", "-e true", "-o /dev/stdout", "-e --options-file"]:
            with self.subTest(words):
                self.write("in put", ptx())
                self.wrap(*words.split(), "in put")
                self.assertEqual((self.seen(), other.read_text()), (ptx(".maxntid 96, 1, 1"), "not PTX"))

    def test_an_option_may_not_override_a_rule(self):
        override = "--override-directive-values"
        for bounds, options, status in [
                ("max_threads: 96", "--maxntid 512", 1), ("max_threads: 96", "-maxntid=96,2", 1),
                ("max_threads: 96", "--maxntid 96,1", 0), ("max_threads: 96", "--minnctapersm 2", 0),
                ("max_threads: 96", "--maxrregcount 200 --maxntid 512", 0), ("max_threads: 1024", "--maxrregcount 200", 1),
                ("min_blocks: 2", "--minnctapersm 1", 1), ("min_blocks: 2", "--minnctapersm 2", 0),
                ("min_blocks: 2", "--maxrregcount 200", 1), ("max_registers: 32", "-maxrregcount=archmax", 1),
                ("max_registers: 32", "--maxrregcount 32", 0), ("max_registers: 32", "--maxntid 512", 0)]:
            self.write(self.rules.name, f"rules: [{{kernel: k, {bounds}}}]")
            self.write(OF_CLANG, ptx(".maxntid 1024") + ptx(".maxntid 64", name="unnamed", header=""))
            # The second run finds the rule's bound already there.
            for run in "first", "second":
                with self.subTest(f"{bounds} {options} {run}"):
                    result = self.wrap(*options.split(), OF_CLANG, override, status=status)
                    self.assertEqual(result.ids.count("conflict"), status)
                    self.assertEqual(result.out != "", status == 0)
            self.wrap(*options.split(), OF_CLANG)

    def test_the_log_tells_only_of_edits_that_were_written(self):
        self.write(self.rules.name, "rules: [{kernel: k, max_threads: 96}, {kernel: other, required_threads: 256}]")
        self.write("good", ptx())
        text = ptx(".maxnreg 0") + ptx(".maxntid 128", name="other", header="")
        self.write("in put", text)
        result = self.wrap("good", "in put", status=1, LAUNCHBOUNDS_LOG="log")
        first, *rest = (self.dir / "log").read_text().splitlines(keepends=True)
        self.assertRegex(first, r"^good:.*set .maxntid of 'k' to 96")
        self.assertEqual(("".join(rest[-len(result.err.splitlines()):]), result.ids), (result.err, ["loosen"]))
        self.assertNotRegex("".join(rest), r"in put.*\[(edit|zero-bound)\]")
        self.assertEqual(self.input.read_text(), text)

    def test_messages_offer_no_option_of_the_editors(self):
        for own, bounds, cure in [(".maxntid 128", "required_threads: 256", "change the rule"),
                                  (".maxntid 128", "max_threads: 256", "bounds in the source"),
                                  (".maxntid 1024", "min_blocks: 8", "say clamp: true")]:
            self.write(self.rules.name, f"rules: [{{kernel: k, {bounds}}}]")
            self.write("in put", ptx(own))
            log = self.write("log", "")
            self.wrap("in put", status=None, LAUNCHBOUNDS_LOG=log)
            self.assertIn(cure, log.read_text())
            self.assertNotIn("--", log.read_text())

    def test_the_log_is_no_other_file(self):
        (self.dir / "link").symlink_to(self.rules)
        before = {path: path.read_text() for path in (self.input, self.rules, self.real)}
        for log in "./in put", "link", self.real, "out":
            self.assertEqual(self.wrap("in put", "-o", "out", status=2, LAUNCHBOUNDS_LOG=log).ids, ["usage"])
        self.assertEqual(self.make("kit", "--log", "link", status=2).ids, ["usage"])
        self.assertEqual({path: path.read_text() for path in before}, before)
        self.wrap("in put", "-o", os.devnull, LAUNCHBOUNDS_LOG=os.devnull)

    def test_it_never_calls_itself(self):
        for name in "link", "copy":
            (self.dir / name).mkdir()
        (self.dir / "link/ptxas").symlink_to(BIN / "ptxas-wrap")
        shutil.copy(BIN / "ptxas-wrap", self.dir / "copy/ptxas")
        self.assertEqual(self.wrap("-v", LAUNCHBOUNDS_PTXAS="", PATH="link:cuda/bin").out, "[-v]")
        self.assertIn("cannot find", self.wrap("-V", status=2, LAUNCHBOUNDS_PTXAS="", PATH="link").err)
        self.assertIn("leads back", self.wrap("-V", status=2, LAUNCHBOUNDS_PTXAS="", PATH="copy:link").err)

    def test_a_toolkit_remembers_its_settings(self):
        before = sorted((self.dir / "cuda").rglob("*"))
        self.make("kit/", "--log", "log", "--rules", self.write("more", "rules: [{kernel: k, maxnreg: 32}]"))
        self.make("kit", "--log", "log")
        (self.dir / "elsewhere").symlink_to("kit/bin/ptxas")
        bare = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
        done = subprocess.run([self.dir / "elsewhere", self.input], env=bare, cwd="/", capture_output=True)
        self.assertEqual((done.returncode, self.seen()), (0, ptx(".maxntid 96, 1, 1")))
        self.assertIn(self.rules.name, (self.dir / "log").read_text())
        self.assertTrue((self.dir / "kit/include").samefile(self.dir / "cuda/include"))
        (self.dir / "alias").symlink_to("cuda")
        for directory in "cuda", "cuda/new", "alias/bin/new", ".":
            self.make(directory, status=2)
        self.make("second", cuda="kit", status=2)
        self.make("second", cuda="nowhere", status=2)
        self.assertEqual(sorted((self.dir / "cuda").rglob("*")), before)

    def test_a_toolkit_is_never_left_mixed_or_unusable(self):
        shutil.copytree(self.dir / "cuda", self.dir / "old")
        (self.dir / "old/nvvm/bin").mkdir(parents=True)
        extras = "lib", "nvvm", "bin/nvlink", "bin/nvcc"
        for name in "lib", "nvvm/bin/cicc", "bin/nvlink":
            self.write("old/" + name, "")
        self.script("old/bin/nvcc", 'echo "#$ PATH=${0%/*}" >&2')
        self.make("kit", cuda="old")
        self.make("kit")
        self.assertEqual([name for name in (*extras, "include") if os.path.lexists(self.dir / "kit" / name)], ["include"])
        self.assertEqual(self.make("kit", "--rules", "-", status=2).ids, ["usage"])

    def test_a_failure_leaves_the_directory_as_it_was(self):
        (self.dir / "cuda/nvvm/bin").mkdir(parents=True)
        self.script("cuda/bin/nvcc", 'echo "#$ PATH=${0%/*}" >&2')
        self.script("cuda/nvvm/bin/cicc", "")
        for name in "new/bin", "new/share":
            (self.dir / name).mkdir(parents=True)
        self.script("new/bin/ptxas", "")
        more = "--rules", self.write("more", "rules: []")
        self.make("kit", "--log", "log")
        self.write("kit/bin/mine", "the user's")
        before = snapshot(self.dir / "kit")
        for directory in "kit", "fresh":
            self.assertEqual(self.make(directory, *more, "--log", "nowhere/log", cuda="new", status=2).ids, ["io"])
        self.script("new/bin/nvcc", 'echo "#$ PATH=/nowhere" >&2')
        self.assertEqual(self.make("kit", *more, cuda="new", status=2).ids, ["tool"])
        self.write("new/bin/mine", "")
        self.assertIn("in the way", self.make("kit", *more, cuda="new", status=2).err)
        self.assertEqual((snapshot(self.dir / "kit"), (self.dir / "fresh").exists()), (before, False))
        self.make("kit", "--log", "log")
        self.assertEqual(snapshot(self.dir / "kit"), before)

    def test_an_interrupt_leaves_a_whole_toolkit(self):
        self.make("kit")
        self.script("cuda/bin/nvcc", "kill -TERM $PPID; echo '#$ PATH=/nowhere' >&2")
        before = snapshot(self.dir / "kit")
        self.make("kit", "--log", "log", status=-signal.SIGTERM)
        self.assertEqual(snapshot(self.dir / "kit"), before)

    def test_a_toolkit_asks_its_nvcc(self):
        self.script("cuda/bin/nvcc", 'echo "#$ PATH=/nowhere:${0%/*}" >&2')
        self.assertEqual(self.make("kit").err, "")
        self.assertIn("colon", self.make("a:b", status=2).err)
        self.script("cuda/bin/nvcc", 'echo "gcc: No such file" >&2; exit 1')
        self.assertRegex(self.make("kit").err, "warning: cannot check .* status 1: gcc: No such file")
        self.assertTrue((self.dir / "kit/bin/nvcc").exists())
        for steps in f"#$ PATH={self.real.parent}:kit/bin", "#$ TOP=/":
            self.script("cuda/bin/nvcc", f'echo "{steps}" >&2')
            self.assertEqual(self.make("second", status=2).ids, ["tool"])
            self.assertFalse((self.dir / "second").exists())


main()
