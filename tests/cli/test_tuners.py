"""The tuners, with scripts in the place of the compilers."""
import os
import re
import signal
import struct
import subprocess
import time

from support.harness import CASES, HEADER, SAMPLES, Case, command, in_parallel, main, module, native_only, ptx

LOG = """ptxas info    : Compiling entry function 'k' for 'sm_90'
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 100 bytes smem"""

# A model of ptxas for sm_90. A kernel wants as many registers as a comment in its body says, or 72. With no
# .minnctapersm it takes at most as many as "settles" says. Each register that it is denied costs 4 bytes each way.
MODEL = r"""echo "$*" >> runs
exec awk '
function figure(word) { return match($0, word " [0-9]+") ? substr($0, RSTART + length(word) + 1) + 0 : 0 }
/\.entry/ { name = $0; sub(/.*\.entry /, "", name); sub(/\(.*/, "", name); threads = blocks = 0; wants = 72; settles = 255 }
/\.(max|req)ntid/ { threads = figure("ntid") }
/\.minnctapersm/ { blocks = figure("minnctapersm") }
/wants/ { wants = figure("wants") }
/settles/ { settles = figure("settles") }
/^}/ && name {
    cap = threads ? int(65536 / threads / (blocks ? blocks : 1) / 8) * 8 : 255
    if (!blocks && settles < cap) cap = settles
    used = wants < cap ? wants : cap
    print "ptxas info : Compiling entry function \047" name "\047 for \047sm_90\047"
    print "  0 bytes stack frame, " 4 * (wants - used) " bytes spill stores, " 4 * (wants - used) " bytes spill loads"
    print "ptxas info : Used " used " registers, used 0 barriers"
    name = ""
}'
"""
CANNOT_LAUNCH = "ret; // wants 200"


def kernel(name, *directives, body=CANNOT_LAUNCH):
    return ptx(*directives, name=name, header="", body=body)


def fatbin(*entries):
    """Each entry is the text of a module and its ptxas options."""
    body = b""
    for text, options in entries:
        arch = int(re.search(r"\.target sm_(\d+)", text)[1])
        text, options = text.encode() + b"\0", options.encode()
        header = struct.pack("<HHIQIIHHI32xII", 1, 0x101, 72 + len(options), len(text), 0, 64, 0, 8, arch, 72, len(options))
        body += header + options + text
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


@native_only
class Tuner(Case):
    def tune(self, ptxas, *arguments, text=ptx(), **checks):
        return self.run_program("ptx-tune", "--ptxas", ptxas, *arguments, "-", input=text, **checks)

    def test_a_missing_or_failing_ptxas(self):
        self.assertIn("cannot find", self.tune("no-such-ptxas", status=2, ids=["tool"]).err)
        failing = self.script("ptxas", "echo 'ptxas fatal : no good' >&2; exit 255")
        self.assertIn("status 255: ptxas fatal : no good", self.tune(failing, status=2, ids=["tool"]).err)
        self.assertIn("no register count", self.tune(self.script("ptxas", ""), "--threads", "1024", status=2).err)

    def test_a_clang_that_refuses_the_ir_gets_advice(self):
        failing = self.script("clang", "echo 'error: expected type' >&2; exit 1")
        result = self.run_program("amdgpu-tune", "--clang", failing, "--arch", "gfx90a",
                                  CASES / "examples/plain-amdgpu.ll", status=2)
        self.assertIn("error: expected type", result.err)
        self.assertIn("give --clang the clang or hipcc that wrote it", result.err)

    def test_a_candidate_that_fails_is_left_out(self):
        ptxas = self.script("ptxas", f'grep -q "minnctapersm 2" && exit 1\necho "{LOG}"\necho "{LOG.replace("k", "b", 1)}"')
        result = self.tune(ptxas, "--threads", "1024", "--json", "--all", text=module("k", "b"))
        self.assertEqual([(r["symbol"], r["merged"], r["best"]) for r in result.records("candidate")],
                         [("k", 2, True), ("b", 2, True)])
        self.assertEqual(len(result.records("diagnostic")), 2)

    def test_the_loosest_refused_candidate_is_named_whichever_ends_first(self):
        # The run for 3 blocks waits until the tuner has seen the one for 4 end.
        ptxas = self.script("ptxas", f"""case $(cat) in
            *"minnctapersm 3"*) until [ -s pid ] && ! kill -0 "$(cat pid)" 2>/dev/null; do sleep 0.01; done; echo three; exit 1 ;;
            *"minnctapersm 4"*) echo $$ > pid; echo four; exit 1 ;;
            esac
            echo "{LOG}" """)
        result = self.tune(ptxas, "--threads", "512", "--all", "-j2", ids=["tool"])
        self.assertIn("'.maxntid 512 .minnctapersm 3' of 'k' is left out: ptxas failed with status 1: three", result.err)

    def test_usage_errors(self):
        ptxas, path = self.script("ptxas", ""), self.write("k.ptx", ptx())
        for words in ["--threads 0", "--threads 2048", "--threads 16x8", "-j 0", "--dynamic-smem 4k",
                      "--threads 64,128 --write-rules r", "--write-rules -", "second.ptx", "--goal speed", "--rules -"]:
            self.tune(ptxas, *words.split(), status=2, ids=["usage"])
        for other in path, self.write("by-hand.yaml", "rules: [{kernel: k, max_threads: 64}]"):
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
        ptxas = self.script("ptxas", f'echo "my notes" > tuned.yaml; echo "{LOG}"')
        for output, cause in ("link", "is the input"), ("tuned.yaml", "cannot be read as rules"):
            result = self.run_program("ptx-tune", "--ptxas", ptxas, "--threads", "1024", "--write-rules", output, path, status=2)
            self.assertIn(cause, result.err)
        self.assertEqual((path.read_text(), (self.dir / "tuned.yaml").read_text()), (ptx(), "my notes\n"))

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


@native_only
class Modelled(Case):
    def setUp(self):
        super().setUp()
        self.ptxas = self.script("ptxas", MODEL)

    def tune(self, text, *arguments, **checks):
        self.write("runs", "")
        return self.run_program("ptx-tune", "--ptxas", self.ptxas, "-j1", *arguments, self.write("input", text), **checks)

    def runs(self):
        return (self.dir / "runs").read_text().splitlines()

    def marks(self, text, *arguments, fields=("max_threads", "min_blocks"), **checks):
        rows = self.tune(text, "--json", *arguments, **checks).records("candidate")
        return {row["symbol"]: tuple(row[field] for field in fields) for row in rows if row["best"]}

    def launches(self, **kernels):
        rules = "".join(f"  - kernel: {name}\n    launches: [{shapes}]\n" for name, shapes in kernels.items())
        return "--rules", self.write("launches.yaml", "rules:\n" + rules)


class Search(Modelled):
    def test_goals(self):
        text = HEADER + "".join([kernel("settled", ".maxntid 256", body="// wants 72, settles 64"),
                                 kernel("budgeted", ".maxntid 256", ".minnctapersm 4", body="// wants 72")])
        fields = "as_it_stands", "registers", "spill_stores"
        kept, cured = (True, 64, 32), (False, 72, 0)
        self.assertEqual(self.marks(text, fields=fields), {"settled": cured, "budgeted": kept})
        self.assertEqual(self.marks(text, "--goal", "spills", fields=fields), {"settled": cured, "budgeted": cured})
        self.assertEqual(self.marks(text, "--goal", "occupancy", fields=fields), {"settled": kept, "budgeted": kept})

    def test_a_kernel_that_cannot_launch_gets_the_row_with_the_fewest_spills(self):
        for goal in "spills", "occupancy":
            self.assertEqual(self.marks(HEADER + kernel("k"), "--threads", "512", "--goal", goal), {"k": (512, None)})

    def test_the_pruned_search_marks_what_all_marks_in_fewer_runs(self):
        text = HEADER + "".join(kernel(f"k{wants}_{settles}_{len(bounds)}", *bounds, body=f"// wants {wants}, settles {settles}")
                                for wants in range(24, 256, 11) for settles in (64, 255)
                                for bounds in ([], [".maxntid 512"], [".maxntid 512", ".minnctapersm 2"]))
        for threads in "128", "512":
            every = self.marks(text, "--threads", threads, "--all")
            runs_for_all = len(self.runs())
            self.assertGreater(len(set(every.values())), 2)
            self.assertEqual(self.marks(text, "--threads", threads), every)
            self.assertLess(len(self.runs()), runs_for_all)

    def test_a_kernel_with_nothing_to_gain_is_compiled_once(self):
        self.tune(HEADER + kernel("light", body="// wants 20") + kernel("heavy"), "--threads", "256")
        self.assertEqual([run.split("--entry=")[1] for run in self.runs()], ["light,heavy", "heavy", "heavy"])

    def test_processors_share_the_kernels_of_one_module(self):
        text = self.write("k.ptx", HEADER + "".join(kernel(f"k{n}", body=f"// wants {n + 20}") for n in range(100)))
        alone, shared = (self.run_program("ptx-tune", "--ptxas", self.ptxas, "--threads", "512", jobs, text).out
                         for jobs in ("-j1", "-j4"))
        self.assertEqual(shared, alone)
        self.assertEqual(sum(run.count(",") == 24 for run in self.runs()), 4)

    def test_setmaxnreg_costs_the_other_kernels_no_runs(self):
        plain = HEADER.replace("sm_90", "sm_90a") + "".join(kernel(f"k{n}") for n in range(50))
        self.tune(plain, "--threads", "384", "--all")
        runs = len(self.runs())
        self.tune(plain + kernel("s", ".maxntid 384", ".minnctapersm 1", body="setmaxnreg.dec.sync.aligned.u32 96;"),
                  "--threads", "384", "--all", ids=[])
        self.assertEqual(len(self.runs()), runs)

    def test_rows_that_change_beside_each_other_are_a_guess(self):
        # As with a shared callee, b needs more registers once a has its marked bound.
        text = HEADER + "".join(kernel(name, ".maxntid 256", body=f"// wants {wants}, settles 64")
                                for name, wants in (("a", 72), ("b", 200)))
        options = ["--ptxas-option=-g"]
        self.assertEqual(self.marks(text, *options, fields=["guesses"]), {"a": ([],), "b": ([],)})
        self.ptxas = self.script("shared", f"""text=$(cat)
            case $text in *"minnctapersm 3"*"minnctapersm 1"*) more=wants\\ 210 ;; *) more=wants\\ 200 ;; esac
            echo "$text" | sed "s/wants 200/$more/" | {self.ptxas}""")
        self.assertEqual(self.marks(text, *options, fields=["guesses"]), {"a": ([],), "b": (["other-callers"],)})

    def test_overloads_are_shown_with_their_parameters(self):
        text = HEADER + "".join(map(kernel, ["_Z4tilePf", "_Z4tilePi", "_Z5alonePf"]))
        options = "--threads", "512", "--write-rules", "r.yaml"
        result = self.tune(text, *options)
        labels = ["tile(float*)", "tile(int*)", "alone"]
        self.assertEqual(re.findall(r"^(\S+) on sm_90$", result.out, re.M), labels)
        self.assertEqual(re.findall("the rule for '(.*)' breaks", result.err), labels)
        self.assertEqual(list(self.marks(text, *options, fields=["name"]).values()), [("tile",), ("tile",), ("alone",)])

    def test_a_kernel_that_is_not_selected_cannot_stop_the_others(self):
        text = HEADER + kernel("k") + kernel("bad", ".reqntid 2048")
        self.assertEqual(self.marks(text, "-k", "k", "--threads", "512"), {"k": (512, None)})


class Launches(Modelled):
    TEXT = HEADER + kernel("cold") + kernel("hot") + kernel("unseen")

    def test_each_kernel_gets_its_own_sizes_and_the_hottest_comes_first(self):
        launches = self.launches(cold="{threads: 512, ns: 100}",
                                 hot="{threads: 1024, ns: 100}, {block: 16x8, dynamic_shared: 100000, ns: 800}")
        marks = self.marks(self.TEXT, *launches, "--threads", "384", fields=("threads", "max_threads", "blocks"))
        self.assertEqual(list(marks.items()), [("hot", (128, 1024, 2)), ("cold", (512, 512, 1)), ("unseen", (384, 384, 1))])
        table = self.tune(self.TEXT, *launches).out
        self.assertIn("hot on sm_90, with 100000 bytes of dynamic shared memory: 90.0% of the time\n", table)
        self.assertIn("also launched with 1024 threads: it cannot launch as it stands, 50% as marked", table)
        self.assertIn("change 2 of 3 kernels, with 100.0% of the time: 2 would become able to launch.\n", table)

    def test_the_summary_lists_the_hottest_changes(self):
        text = HEADER + kernel("light", body="// wants 20") + "".join(kernel(f"k{n}") for n in range(12))
        launches = self.launches(light="{threads: 512, ns: 99}", **{f"k{n}": f"{{threads: 512, ns: {n}}}" for n in range(12)})
        listed = "".join(f"  k{n} on sm_90: registers 200 -> 128, spill bytes 0 -> 576, blocks per SM 0 -> 1\n"
                         for n in range(11, 1, -1))
        self.assertIn(f"12 would become able to launch.\n{listed}  and 2 more\n* ", self.tune(text, *launches).out)

    def test_only_a_known_launch_or_an_option_gives_a_thread_bound(self):
        options = *self.launches(hot="{threads: 512}", cold="{threads: 512}, {block: unknown}"), "--write-rules", "r.yaml"
        for more, ids, unseen in [((), ["no-rule", "no-rule"], {}),
                                  (("--threads", "768"), ["assumed-launch", "no-rule"], {"max_threads": [768, 1, 1]})]:
            result = self.tune(self.TEXT, *options, *more, status=1, ids=["cannot-launch", *ids])
            self.assertIn("lets 'cold' run", result.err)
            self.fix("--rules", "r.yaml", "input")
            self.assertEqual(self.bounds("ptx-fix", "input"),
                             {"hot": {"max_threads": [512, 1, 1]}, "cold": {}, "unseen": unseen})

    def test_a_launch_that_no_bound_can_help(self):
        self.tune(HEADER + kernel("k"), *self.launches(k="{threads: 32, dynamic_shared: 300000}"),
                  status=1, ids=["cannot-launch"])
        self.tune(HEADER + kernel("k", ".maxntid 64"), *self.launches(k="{threads: 128}"), status=1, ids=["breaks-launch"])

    def test_dynamic_shared_memory_with_no_size_is_a_guess(self):
        text = HEADER + """.extern .shared .align 16 .b8 pool[];
            .func (.param .b32 result) helper(.param .b32 x) { { mov.u32 %r1, pool; } ret; }\n""" + "".join([
            kernel("direct", '.pragma "nounroll";', body="mov.u32 %r1, pool;"), kernel("indirect", body="call (r), helper, (x);"),
            kernel("none", body="ret; /* pool */ // helper")])

        def guesses(*options):
            return self.marks(text, "--threads", "256", *options, fields=["guesses"])

        guessed, known = (["dynamic-shared"],), ([],)
        self.assertEqual(guesses(), {"direct": guessed, "indirect": guessed, "none": known})
        self.assertEqual(guesses(*self.launches(direct="{threads: 64, dynamic_shared: 8}"))["direct"], known)
        self.assertEqual(guesses("--dynamic-smem", "0"), dict.fromkeys(("direct", "indirect", "none"), known))
        self.assertEqual(self.tune(text, "--threads", "256").out.count("taken as 0 bytes"), 2)


class Containers(Modelled):
    def test_only_known_options_are_passed_on(self):
        stored = "-O2 -v --fmad false -maxrregcount=64 --options-file other -dlcm=/x --compile-only"
        result = self.tune(fatbin((HEADER + kernel("k"), stored)), "--threads", "256", "--ptxas-option=-O1")
        self.assertEqual(self.runs()[0].split("/dev/fd/3 ")[1],
                         "--opt-level 2 --fmad false --maxrregcount 64 --compile-only -O1 --entry=k")
        self.assertIn("left out: --options-file other -dlcm=/x;", result.err)

    def test_a_gpu_gets_the_newest_version_of_each_kernel_that_it_can_take(self):
        both = fatbin((HEADER.replace("90", "80") + kernel("k") + kernel("old"), ""), (HEADER + kernel("k"), ""))

        def tuned(*options):
            rows = self.tune(both, "--json", "--threads", "512", *options).records("candidate")
            return [(row["symbol"], row["member"], row["arch"]) for row in rows if row["best"]]

        old, new = "1.sm_80.ptx", "2.sm_90.ptx"
        self.assertEqual(tuned(), [("k", old, "sm_80"), ("old", old, "sm_80"), ("k", new, "sm_90")])
        self.assertEqual(tuned("--arch", "sm_86"), [("k", old, "sm_86"), ("old", old, "sm_86")])
        self.assertEqual(tuned("--arch", "sm_90"), [("old", old, "sm_90"), ("k", new, "sm_90")])
        self.assertIn("no PTX that can be compiled for sm_75", self.tune(both, "--arch", "sm_75", status=2).err)

    def test_namesakes_in_two_modules_get_one_rule_or_none(self):
        options = "--threads", "512", "--write-rules", "r.yaml"
        heavy, light = (HEADER + kernel("k"), ""), (HEADER + kernel("k", body="// wants 20"), "")
        self.assertIn("wrote 1 rule", self.tune(fatbin(heavy, heavy), *options).err)
        self.assertIn("need different bounds", self.tune(fatbin(heavy, light), *options, ids=["no-rule"]).err)

    def test_a_rule_does_not_reach_a_version_with_a_suffix_that_needs_other_bounds(self):
        # nvcc -arch=sm_90a stores PTX for both targets, and a rule for sm_90 applies to both.
        heavy, light = HEADER + kernel("k"), HEADER + kernel("k", body="// wants 20")
        launches = self.launches(k="{threads: 512}")
        for plain, suffixed, options, targets, ids in [(heavy, heavy, [], ["sm_90", "sm_90a"], []),
                                                       (light, heavy, [], ["sm_90a"], []),
                                                       (heavy, light, [], [], ["no-rule"]),
                                                       (heavy, heavy, ["--arch", "sm_90"], [], ["no-rule"])]:
            rules = self.write("r.yaml", "")
            both = fatbin((plain, ""), (suffixed.replace("sm_90", "sm_90a"), ""))
            result = self.tune(both, *launches, *options, "--write-rules", rules, ids=ids)
            self.assertEqual(re.findall("arch: (.*)", rules.read_text()), targets)
            self.assertEqual("'k' (sm_90): it would also reach the version" in result.err, bool(ids))

    def test_input_of_the_wrong_kind_gets_advice(self):
        self.assertIn("code=compute_NN", self.tune(SAMPLES / "cuda12-sm_90a.cubin", status=2).err)
        self.assertIn("only PTX can be tuned", self.tune(CASES / "examples/tile.cu", status=2).err)
        self.assertIn("use amdgpu-tune", self.tune(SAMPLES / "gfx906.hsaco", status=2).err)
        for path, advice in [(SAMPLES / "gfx906.hsaco", "-save-temps"), (CASES / "hip/tile.hip", "-save-temps"),
                             (SAMPLES / "kernels.ptx", "use ptx-tune")]:
            self.assertIn(advice, self.run_program("amdgpu-tune", "--clang", "true", path, status=2).err)


class RulesFile(Modelled):
    TEXT = HEADER + kernel("k")
    RULE = """\
  # ptx-tune: on sm_90 with 512 threads, registers 200 -> 128, spill bytes 0 -> 576, blocks per SM 0 -> 1.
  - kernel: "k"
    arch: sm_90
    max_threads: 512
"""

    def merged(self, old, *arguments, text=TEXT, **checks):
        path = self.write("r.yaml", old)
        self.tune(text, "--threads", "512", "--write-rules", path, *arguments, **checks)
        return path.read_bytes().decode()

    def test_a_new_rule_goes_to_the_end_of_any_list(self):
        mine = "  - {kernel: é, max_threads: 64} # mine\n"
        for before, after in [("# notes\nrules:\n" + mine, "# the end\nversion: 1\n"), ("rules: # none yet\n", ""),
                              ("\ufeffrules:\n" + mine, "...\n"),
                              ("rules:\n  -\n    kernel: a\n    min_blocks: 1\n    # why\n", "")]:
            for line_end in "\n", "\r\n":
                self.assertEqual(self.merged((before + after).replace("\n", line_end)),
                                 (before + self.RULE + after).replace("\n", line_end))
        for old, start in [("rules: []\n", "rules:\n"), ("version: 1", "version: 1\nrules:\n"),
                           ("# mine", "# mine\nversion: 1\nrules:\n"), ("rules:\n" + mine.rstrip(), "rules:\n" + mine)]:
            self.assertEqual(self.merged(old), start + self.RULE)
        self.assertEqual(self.merged("rules:\n" + mine[2:]), re.sub("^  ", "", "rules:\n" + mine + self.RULE, flags=re.M))

    def test_its_own_rule_is_replaced_in_place_and_the_rest_is_kept(self):
        stale = self.RULE.replace("max_threads: 512", "max_threads: 64 # timed in May\n    min_blocks: 2")
        others = self.RULE.replace('"k"', '"other"') + self.RULE.replace("arch: sm_90", "arch: sm_80")
        others += "  - {kernel: k*, max_spills: 9}\n"
        expected = "rules:\n  # timed in May\n" + self.RULE + others
        self.assertEqual(self.merged("rules:\n" + stale + others), expected)
        self.assertEqual(self.merged(expected), expected)
        self.assertEqual(self.merged(expected, text=HEADER + kernel("k", body="// wants 20")), expected.replace(self.RULE, ""))

    def test_an_indented_file_and_comments_in_brackets(self):
        self.assertEqual(self.merged(" version: 1\n"), re.sub("^(?=.)", " ", "version: 1\nrules:\n" + self.RULE, flags=re.M))
        old = "rules: [\n  # {kernel: k, max_threads: 64}\n]\n"
        self.assertEqual(self.merged(old, status=2, ids=["usage"]), old)

    def test_text_that_only_looks_like_its_comment_is_kept(self):
        old = 'rules:\n  - max_spills: 1\n    symbol: "a\n  # ptx-tune: b"\n  - {kernel: k, min_blocks: 1}\n'
        self.assertEqual(self.merged(old), old + self.RULE)

    def test_a_missing_directory_is_found_before_any_tuning(self):
        result = self.tune(self.TEXT, "--threads", "512", "--write-rules", "no-such/r.yaml", status=2, ids=["io"])
        self.assertIn("no-such/r.yaml: error: cannot write in its directory: No such file", result.err)
        self.assertEqual(self.runs(), [])

    def test_parallel_runs_lose_no_rule(self):
        inputs = [self.write(f"{n}.ptx", HEADER + kernel(f"k{n}")) for n in range(12)]
        in_parallel(lambda path: self.run_program("ptx-tune", "--ptxas", self.ptxas, "--threads", "512", "--write-rules",
                                                  "r.yaml", path), inputs)
        self.assertCountEqual(re.findall('kernel: "k(.*)"', (self.dir / "r.yaml").read_text()), map(str, range(12)))

    def test_a_rule_of_the_first_release_is_its_own(self):
        start = "# Written by ptx-tune for sm_90. Occupancy is not speed: time before you keep a rule.\nversion: 1\nrules:\n"
        old = '  # registers 130 -> 128, blocks per SM 1 -> 2\n  - kernel: "k"\n    arch: sm_90\n    max_threads: 256\n'
        self.assertEqual(self.merged(start + old), start + self.RULE)

    def test_tuning_a_tuned_build_keeps_the_rule(self):
        old = "rules:\n" + self.RULE
        self.assertEqual(self.merged(old, text=HEADER + kernel("k", ".maxntid 512")), old)

    def test_a_new_rule_for_a_tuned_build_does_all_that_the_earlier_one_did(self):
        old = "rules:\n" + self.RULE.replace("max_threads: 512", "max_threads: 1024\n    strip: [min_blocks]")
        new = self.merged(old, text=HEADER + kernel("k", ".maxntid 1024"))
        self.assertIn("    max_threads: 512\n    strip: [min_blocks]\n", new)

    def test_a_rule_that_only_bounds_the_threads_stays_beside_the_authors_budget(self):
        old = "rules:\n" + self.RULE
        self.assertEqual(self.merged(old, text=HEADER + kernel("k", ".maxntid 512", ".minnctapersm 1")), old)

    def test_the_last_note_says_what_became_of_the_rules(self):
        light, tuned = kernel("k", ".maxntid 256", body="// wants 20"), kernel("k", ".maxntid 512")
        best = "every kernel is best as it stands"
        for old, text, note in [("", light, f"wrote 0 rules: {best}"),
                                ("", kernel("k"), "wrote 0 rules: every kernel has a warning above, or is best as it stands"),
                                (self.RULE, light, f"wrote 0 rules, removed 1: {best}"),
                                (self.RULE, tuned, f"wrote 0 rules, kept 1: {best}"),
                                (self.RULE, tuned + kernel("b", ".maxntid 256", body="// settles 64"), "wrote 1 rule, kept 1")]:
            result = self.tune(HEADER + text, "--write-rules", self.write("r.yaml", "rules:\n" + old))
            self.assertIn(f"note: {note} [edit]\n", result.err)

    def test_kernels_that_get_no_rule_for_one_reason_share_a_warning(self):
        for names, listed in [("a", "'a'"), ("ab", "'a' and 'b'"), ("abc", "'a', 'b' and 'c'"),
                              ("abcde", "'a', 'b', 'c' and 2 more")]:
            result = self.tune(HEADER + "".join(map(kernel, names)), "--write-rules", "r.yaml", ids=["no-rule"])
            self.assertIn(f"no rule is written for {listed}: the block size is not known;", result.err)
        result = self.tune(HEADER + "".join(map(kernel, "abcdk")), "--write-rules", self.write("r.yaml", "rules:\n" + self.RULE),
                           ids=["no-rule", "no-rule"])
        self.assertIn("no rule is written for 'k', and its earlier one is removed:", result.err)
        self.assertIn("'a', 'b', 'c' and 1 more:", result.err)

    def test_the_file_is_not_made_to_contradict_itself(self):
        for other, cause in [("launches: [{threads: 1024}]", "breaks-launch"), ("max_threads: 64", "conflict")]:
            old = f"rules:\n  - kernel: k\n    arch: sm_90\n    {other}\n"
            self.assertEqual(self.merged(old, status=1, ids=["assumed-launch", cause, "no-rule"]), old)

    def test_each_rule_reaches_only_its_kernel(self):
        heavy = {"tile": 'symbol: "tile"', "_Z4tilePf": r"kernel: 'tile(float\*)'", "_Z3oneIPiEvv": r"kernel: 'one<int\*>'",
                 "_ZN36_GLOBAL__N__0a1b2c3d_4_a_cu_0a1b2c3d4anonEv": 'kernel: "(anonymous namespace)::anon"'}
        light = "_Z4tilePi", "_Z3oneIPPiEvv"
        text = HEADER + "".join(map(kernel, heavy)) + "".join(kernel(name, body="// wants 20") for name in light)
        self.assertEqual(re.findall("^  - (.*)", self.merged("", text=text), re.M), list(heavy.values()))
        elsewhere = self.fix("--rules", "r.yaml", "-", input=text.replace("0a1b2c3d", "ffeeddcc")).out
        bounded = [bool(bounds) for bounds in self.bounds("ptx-fix", "-", input=elsewhere).values()]
        self.assertEqual(bounded, [True] * len(heavy) + [False] * len(light))


main()
