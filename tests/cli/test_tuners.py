"""The tuners, with scripts in the place of the compilers."""
import os
import random
import re
import signal
import subprocess
import time

from support import layouts
from support.harness import CASES, HEADER, SAMPLES, Case, command, main, module, native_only, ptx
from support.tuners import Modelled, fatbin, kernel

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


class Search(Modelled):
    def test_only_a_goal_marks_a_trial(self):
        text = HEADER + "".join([kernel("settled", ".maxntid 256", body="// wants 80, settles 64"),
                                 kernel("budgeted", ".maxntid 256", ".minnctapersm 4", body="// wants 80"),
                                 kernel("roomy", ".maxntid 256", body="// wants 66")])
        fields = "as_it_stands", "registers", "spill_stores"
        kept, cured, roomy = (True, 64, 64), (False, 80, 0), (True, 66, 0)
        for options, expected in [([], [cured, kept, roomy]), (["--goal", "spills"], [cured, cured, roomy]),
                                  (["--goal", "occupancy"], [kept, kept, (False, 64, 8)])]:
            self.assertEqual(list(self.marks(text, *options, fields=fields).values()), expected)
        self.assertRegex(self.tune(text, "-k", "roomy").out, r"\n1 +256 +.maxntid 256 .minnctapersm 4 +64 ")

    def test_spills_within_32_bytes_are_equal(self):
        def marked(wants, settles):
            text = HEADER + kernel("k", ".maxntid 256", body=f"// wants {wants}, settles {settles}")
            return self.marks(text, fields=("as_it_stands", "spill_stores"))["k"]

        self.assertEqual(marked(72, 64), (True, 32))
        self.assertEqual(marked(73, 64), (False, 0))
        self.assertEqual(marked(88, 64), (False, 32))
        # 64 registers would spill 24 bytes, which equals both none and the 40 that are to go.
        self.assertEqual(marked(70, 60), (False, 0))

    def test_an_authors_budget_gives_way_only_to_a_launch(self):
        fields = "as_it_stands", "max_threads", "min_blocks"
        text = HEADER + kernel("k", ".maxntid 1024", ".minnctapersm 1")
        self.assertEqual(self.marks(text, *self.launches(k="{threads: 256}"), fields=fields), {"k": (True, None, None)})
        capped = fatbin((HEADER + kernel("k", body="// wants 200, settles 100"), "-maxrregcount=100"))
        self.assertEqual(self.marks(capped, *self.launches(k="{threads: 256}"), fields=fields), {"k": (True, None, None)})
        self.assertEqual(self.marks(capped, *self.launches(k="{threads: 1024}"), fields=fields), {"k": (False, 1024, None)})
        self.tune(HEADER + kernel("k", ".minnctapersm 2"), *self.launches(k="{threads: 512}"), "--write-rules", "r.yaml")
        self.fix("--rules", "r.yaml", "input")
        self.assertEqual(self.bounds("ptx-fix", "input"), {"k": {"max_threads": [512, 1, 1], "min_blocks": 2}})

    def test_threads_gives_a_bound_only_to_a_kernel_that_is_named_exactly(self):
        text = HEADER + kernel("_Z4tilePf") + kernel("other")
        for options, bounded in [([], []), (["-k", "*"], []), (["-k", "til?"], []), (["-k", "t*(float*)"], []),
                                 (["-k", "tile"], ["_Z4tilePf"]), (["-k", "tile(float *)"], ["_Z4tilePf"]),
                                 (["-k", "t*", "-k", "other"], ["other"]), (["-k", "tile", "--threads", "1024"], [])]:
            for goal in [], ["--goal", "spills"]:
                self.assertEqual(self.marks(text, "--threads", "512", *options, *goal), dict.fromkeys(bounded, (512, None)))
        result = self.tune(text, "--threads", "512", "--write-rules", "r.yaml", ids=["no-rule"])
        self.assertIn("--threads only explores", result.err)
        self.assertRegex(result.out, r"\n +512 +.maxntid 512 +128 ")

    def test_a_kernel_that_cannot_launch_gets_the_row_with_the_fewest_spills(self):
        for goal in "spills", "occupancy":
            self.assertEqual(self.marks(HEADER + kernel("k"), "-k", "k", "--threads", "512", "--goal", goal), {"k": (512, None)})

    def test_the_pruned_search_marks_what_all_marks_in_fewer_runs(self):
        rng = random.Random(1)
        text, rules = HEADER, "rules:\n"
        for n in range(300):
            bounds = rng.choice([[], [".maxntid 512"], [".maxntid 512", ".minnctapersm 2"]])
            text += kernel(f"k{n}", *bounds, body=f"// wants {rng.randrange(24, 256)}, settles {rng.choice([40, 64, 255])}")
            rules += (f"  - {{kernel: k{n}, min_occupancy: {rng.choice([1, 1, 20, 40])}, launches: "
                      f"[{{threads: {rng.choice([128, 512])}, dynamic_shared: {rng.choice([0, 0, 60000])}}}]}}\n")
        for goal in [], ["--goal", "spills"], ["--goal", "occupancy"]:
            options = "--rules", self.write("rules.yaml", rules), *goal
            every = self.marks(text, *options, "--all", status=1)
            runs_for_all = "".join(self.runs()).count("k")
            self.assertGreater(len(set(every.values())), 5)
            self.assertEqual(self.marks(text, *options, status=1), every)
            self.assertLess("".join(self.runs()).count("k"), runs_for_all)

    def test_more_registers_at_the_same_occupancy_are_shown(self):
        text = HEADER + kernel("k", ".maxntid 256", body="// wants 40")
        self.ptxas = self.script("eager", f"""text=$(cat)
            case $text in *minnctapersm*) text=$(echo "$text" | sed "s/wants 40/wants 70/") ;; esac
            echo "$text" | {self.ptxas}""")
        rows = self.tune(text, "--json", "--dynamic-smem", "100000").records("candidate")
        self.assertEqual([(row["registers"], row["blocks"], row["best"]) for row in rows], [(40, 2, True), (70, 2, False)])

    def test_a_kernel_with_nothing_to_gain_is_compiled_once(self):
        self.tune(HEADER + kernel("light", body="// wants 26") + kernel("heavy"), "--threads", "256")
        self.assertEqual([run.split("--entry=")[1] for run in self.runs() if "light" in run], ["light,heavy"])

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

    def test_a_cure_must_hold_beside_the_other_marked_rows(self):
        # As with a shared callee, b gets no more registers once a has its marked bound.
        text = HEADER + "".join(kernel(name, ".maxntid 256", body=f"// wants {wants}, settles 64")
                                for name, wants in (("a", 80), ("b", 200)))
        self.assertEqual(self.marks(text, "--ptxas-option=-g"), {"a": (None, 3), "b": (None, 1)})
        self.ptxas = self.script("shared", f"""text=$(cat)
            case $text in *"minnctapersm 3"*"minnctapersm 1"*) text=$(echo "$text" | sed "/minnctapersm 1/d") ;; esac
            echo "$text" | {self.ptxas}""")
        self.assertEqual(self.marks(text, "--ptxas-option=-g", "--all"), {"a": (None, 3), "b": (None, 2)})

    def test_overloads_are_shown_with_their_parameters(self):
        text = HEADER + "".join(map(kernel, ["_Z4tilePf", "_Z4tilePi", "_Z5alonePf"]))
        self.assertEqual(re.findall(r"^(\S+) on sm_90$", self.tune(text).out, re.M), ["tile(float*)", "tile(int*)", "alone"])
        self.assertEqual(list(self.marks(text, fields=["name"]).values()), [("tile",), ("tile",), ("alone",)])

    def test_a_kernel_that_is_not_selected_cannot_stop_the_others(self):
        text = HEADER + kernel("k") + kernel("bad", ".reqntid 2048")
        self.assertEqual(self.marks(text, "-k", "k", "--threads", "512"), {"k": (512, None)})


class Launches(Modelled):
    TEXT = HEADER + kernel("cold") + kernel("hot") + kernel("unseen")

    def test_each_kernel_gets_its_own_sizes_and_the_hottest_comes_first(self):
        launches = self.launches(cold="{threads: 512, ns: 100}",
                                 hot="{threads: 1024, ns: 100}, {block: 16x8, dynamic_shared: 100000, ns: 800}")
        marks = self.marks(self.TEXT, *launches, "--threads", "128", fields=("threads", "max_threads", "blocks"))
        self.assertEqual(list(marks.items()), [("hot", (128, 1024, 2)), ("cold", (512, 512, 1)), ("unseen", (128, None, 2))])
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

    def test_only_known_launches_give_a_thread_bound(self):
        options = *self.launches(hot="{threads: 512}", cold="{threads: 512}, {block: unknown}"), "--write-rules", "r.yaml"
        for more in [], ["--threads", "768"]:
            result = self.tune(self.TEXT, *options, *more, status=1, ids=["cannot-launch", "no-rule", "no-rule"])
            self.assertIn("lets 'cold' run", result.err)
            self.fix("--rules", "r.yaml", "input")
            self.assertEqual(self.bounds("ptx-fix", "input"), {"hot": {"max_threads": [512, 1, 1]}, "cold": {}, "unseen": {}})

    def test_a_launchs_shared_memory_in_all(self):
        self.ptxas = self.script("static", f'{self.ptxas} | sed "s/barriers/barriers, 1000 bytes smem/"')
        text = HEADER + ".extern .shared .b8 pool[];\n" + kernel("k", body="mov.u32 %r1, pool;")
        for size, dynamic in ("shared: 61000", 60000), ("shared: 1000", 0), ("dynamic_shared: 0", 0):
            self.assertEqual(self.marks(text, *self.launches(k=f"{{threads: 64, {size}}}"), "--dynamic-smem", "8",
                                        fields=("dynamic_shared", "guesses")), {"k": (dynamic, [])})
        self.tune(text, *self.launches(k="{threads: 64, shared: 300000}"), status=1, ids=["cannot-launch"])

    def test_a_row_that_breaks_a_budget_is_never_marked(self):
        def tuned(body, least, *more, **checks):
            rules = self.write("r.yaml", f"rules: [{{kernel: k, min_occupancy: {least}, launches: [{{threads: 256}}]}}]")
            return self.tune(HEADER + kernel("k", ".maxntid 1024", body=body), "--rules", rules, *more, **checks)

        self.assertRegex(tuned("// wants 200", 25).out,
                         r"(?s)\n! +256 +.maxntid 256 +200 .*\n\* +256 +.maxntid 256 .minnctapersm 2 ")
        self.assertIn("only a trial keeps 'k'", tuned("// wants 50", 60, status=1, ids=["over-budget"]).err)
        self.assertRegex(tuned("// wants 50", 60, "--goal", "occupancy").out, r"\n\* +256 +.maxntid 256 .minnctapersm 6 ")

    def test_bounds_in_the_users_rules_hold_for_every_row(self):
        text = HEADER + kernel("k", ".maxntid 1024", body="// wants 100, settles 64")
        fields = "as_it_stands", "max_threads", "min_blocks", "registers"
        for bound, expected in [("max_threads: 512", (False, None, 1, 100)), ("required_threads: 256", (False, None, 2, 100)),
                                ("min_blocks: 1", (True, None, None, 64)), ("strip: [min_blocks]", (True, None, None, 64))]:
            rules = self.write("r.yaml", f"rules: [{{kernel: k, {bound}, launches: [{{block: 256}}]}}]")
            self.assertEqual(self.marks(text, "--rules", rules, fields=fields), {"k": expected}, bound)

    def test_an_openmp_kernel_is_cured_without_a_thread_bound(self):
        name = "__omp_offloading_1_2_f_l3"
        text = HEADER + kernel(name, ".maxntid 256", body="// wants 100, settles 64") + kernel("k")
        options = self.launches(**{name: "{threads: 128}", "k": "{threads: 512}"})
        for more in [], ["--all"]:
            self.assertEqual(self.marks(text, *options, *more), {name: (None, 2), "k": (512, None)})
        self.assertRegex(self.tune(text, *options).out, "No new thread bound is tried: .*OpenMP")

    def test_a_launch_that_no_bound_can_help(self):
        self.tune(HEADER + kernel("k"), *self.launches(k="{threads: 32, dynamic_shared: 300000}"),
                  status=1, ids=["cannot-launch"])
        self.tune(HEADER + kernel("k", ".maxntid 64"), *self.launches(k="{threads: 128}"), status=1, ids=["breaks-launch"])
        self.tune(HEADER + kernel("k", ".maxntid 64"), "-k", "k", "--threads", "128", status=1, ids=["breaks-launch"])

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
                         "--opt-level 2 --fmad false --maxrregcount 64 --compile-only -O1")
        self.assertIn("left out: --options-file other -dlcm=/x;", result.err)

    def test_no_rule_rests_on_figures_without_a_stored_option(self):
        options = "-k", "k", "--threads", "512", "--write-rules", "r.yaml"
        new = fatbin((HEADER + kernel("k"), "-uumn --new"))
        self.assertIn("leave out some options", self.tune(new, *options, status=1, ids=["no-rule"]).err)
        self.assertIn("wrote 1 rule", self.tune(new, *options, "--ptxas-option=--new", ids=[]).err)
        self.assertTrue(all(" -uumn --new " in run for run in self.runs()))

    def test_a_gpu_gets_the_newest_version_of_each_kernel_that_it_can_take(self):
        both = fatbin((HEADER.replace("90", "80") + kernel("k") + kernel("old"), ""), (HEADER + kernel("k"), ""))

        def tuned(*options):
            rows = self.tune(both, "--json", "--threads", "128", *options).records("candidate")
            return [(row["symbol"], row["member"], row["arch"]) for row in rows if row["best"]]

        old, new = "1.sm_80.ptx", "2.sm_90.ptx"
        self.assertEqual(tuned(), [("k", old, "sm_80"), ("old", old, "sm_80"), ("k", new, "sm_90")])
        self.assertEqual(tuned("--arch", "sm_86"), [("k", old, "sm_86"), ("old", old, "sm_86")])
        self.assertEqual(tuned("--arch", "sm_90"), [("old", old, "sm_90"), ("k", new, "sm_90")])
        self.assertIn("no PTX that can be compiled for sm_75", self.tune(both, "--arch", "sm_75", status=2).err)

    def test_namesakes_in_two_modules_get_one_rule_or_none(self):
        options = "-k", "k", "--threads", "512", "--write-rules", "r.yaml"
        heavy, light = (HEADER + kernel("k"), ""), (HEADER + kernel("k", body="// wants 20"), "")
        self.assertIn("wrote 1 rule", self.tune(fatbin(heavy, heavy), *options).err)
        self.assertIn("need different bounds", self.tune(fatbin(heavy, light), *options, status=1, ids=["no-rule"]).err)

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
            result = self.tune(both, *launches, *options, "--write-rules", rules, status=len(ids), ids=ids)
            self.assertEqual(re.findall("arch: (.*)", rules.read_text()), targets)
            self.assertEqual("'k' (sm_90): it would also reach the version" in result.err, bool(ids))

    def test_input_of_the_wrong_kind_gets_advice(self):
        self.assertIn("code=compute_NN", self.tune(SAMPLES / "cuda12-sm_90a.cubin", status=2).err)
        self.assertIn("only PTX can be tuned", self.tune(CASES / "examples/tile.cu", status=2).err)
        self.assertIn("use amdgpu-tune", self.tune(SAMPLES / "gfx906.hsaco", status=2).err)
        for path, advice in [(SAMPLES / "gfx906.hsaco", "-save-temps"), (CASES / "hip/tile.hip", "-save-temps"),
                             (SAMPLES / "kernels.ptx", "use ptx-tune")]:
            self.assertIn(advice, self.run_program("amdgpu-tune", "--clang", "true", path, status=2).err)


class Command(Modelled):
    """launchbounds tune, on several files and on directories."""
    HEAVY, LIGHT = HEADER + kernel("k"), HEADER + kernel("k", body="// wants 20")
    IR = 'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @wide() "target-cpu"="gfx90a" { ret void }\n'

    def setUp(self):
        super().setUp()
        (self.dir / "build/sub").mkdir(parents=True)
        self.script("clang", f"exec cat '{CASES}/amdgpu/v5.o'")

    def run_tune(self, *arguments, **checks):
        return self.run_program("launchbounds", "tune", *arguments, env={"PATH": f"{self.dir}:{os.environ['PATH']}"}, **checks)

    def tuned(self, *arguments, **checks):
        rows = self.run_tune("--json", "--threads", "128", *arguments, **checks).records("candidate")
        return [(row["file"], row["symbol"], row["arch"]) for row in rows if row["as_it_stands"]]

    def test_one_file_gives_what_the_released_name_gives(self):
        for name, text in ("ptx-tune", self.HEAVY), ("amdgpu-tune", self.IR):
            compiler = ("--ptxas", self.ptxas) if name == "ptx-tune" else ("--clang", self.dir / "clang")
            arguments = *compiler, "--threads", "512", self.write("input", text)
            self.assertEqual(self.run_tune(*arguments, ids=[]).out, self.run_program(name, *arguments).out)

    def test_a_directory_is_tuned_for_each_modules_vendor_and_gpu(self):
        self.write("build/a.ptx", self.HEAVY.replace("sm_90", "sm_80"))
        self.write("build/sub/b.o", fatbin((HEADER + kernel("b"), "")))
        self.write("build/c.ll", self.IR)
        self.write("build/notes.txt", "no code")
        self.write("build/d.hsaco", (SAMPLES / "gfx906.hsaco").read_bytes())
        a, b, c = ("build/a.ptx", "k", "sm_80"), ("build/sub/b.o", "b", "sm_90"), ("build/c.ll", "wide", "gfx90a")
        self.assertEqual(self.tuned("build"), [a, c, b])
        self.assertEqual(self.tuned("build/sub", "build/a.ptx"), [b, a])
        self.assertEqual(self.tuned("--arch", "sm_86", "build"), [("build/a.ptx", "k", "sm_86")])
        self.assertEqual(self.tuned("--arch", "GFX90A", "build"), [c])
        result = self.run_tune("--all", "build")
        self.assertIn("passed over 2 files with nothing to tune", result.err)
        self.assertIn("b on sm_90, from build/sub/b.o\n", result.out)

    def test_a_pattern_need_only_match_in_one_file(self):
        self.write("build/a.ptx", self.HEAVY)
        self.write("build/b.ptx", HEADER + kernel("b"))
        for inputs in ["build"], ["build/a.ptx", "build/b.ptx"]:
            self.assertEqual(self.tuned("-k", "b", *inputs), [("build/b.ptx", "b", "sm_90")])
            self.run_tune("-k", "b", "-k", "missing", *inputs, status=1, ids=["no-match"])

    def test_a_run_that_tunes_nothing_fails(self):
        self.assertIn("no input holds PTX or AMDGPU IR", self.run_tune("build", status=2).err)
        cubin = self.write("build/k.cubin", (SAMPLES / "cuda12-sm_90a.cubin").read_bytes())
        self.assertIn("passed over 1 file ", self.run_tune("build", status=2).err)
        self.write("build/a.ptx", self.HEAVY)
        self.assertIn("a kernel to tune for sm_75", self.run_tune("--arch", "sm_75", "build", status=2).err)
        self.assertIn("k.cubin' holds no PTX", self.run_tune("build/a.ptx", cubin, status=2).err)
        self.run_tune(status=2, ids=["usage"])

    def test_an_input_that_cannot_be_read_stops_the_run(self):
        self.write("build/a.ptx", self.HEAVY)
        self.write("build/b.ptx", self.LIGHT[:-4])
        for inputs in ["build"], ["build/a.ptx", "missing.ptx"]:
            self.assertEqual(self.run_tune("-k", "k", "--threads", "512", "-o", "r.yaml", *inputs, status=2).out, "")
            self.assertFalse((self.dir / "r.yaml").exists())

    def test_an_option_of_the_other_vendor_is_an_error(self):
        nvidia, amd = self.write("k.ptx", self.HEAVY), self.write("k.ll", self.IR)
        for arguments, cause in [(["--clang", "clang", nvidia], "--clang is for AMD code"),
                                 (["--ptxas", "ptxas", amd], "--ptxas is for NVIDIA code"),
                                 (["--ptxas-option=-O1", amd], "--ptxas-option is for NVIDIA code"),
                                 (["--arch", "gfx90a", nvidia], "no LLVM IR that can be compiled for gfx90a"),
                                 (["--arch", "sm_90", amd], "no PTX that can be compiled for sm_90"),
                                 (["--arch", "sm_90,gfx90a", amd], "is not one")]:
            self.assertIn(cause, self.run_tune(*arguments, status=2, ids=["usage"]).err)
        self.assertEqual(len(self.tuned("--clang", "clang", "--ptxas", "ptxas", nvidia, amd)), 2)

    def test_namesakes_in_several_files_get_one_rule_or_none(self):
        options = "-k", "k", "--threads", "512", "-o", "r.yaml", "build"
        self.write("build/a.ptx", self.HEAVY)
        self.write("build/b.ptx", self.LIGHT)
        self.assertIn("need different bounds", self.run_tune(*options, status=1, ids=["no-rule"]).err)
        self.write("build/b.ptx", self.HEAVY + kernel("b"))
        self.write("build/c.ptx", self.LIGHT.replace("sm_90", "sm_80"))
        self.assertIn("wrote 1 rule", self.run_tune(*options).err)
        self.assertIn("# ptx-tune: on sm_90 ", (self.dir / "r.yaml").read_text())
        self.write("build/b.ptx", fatbin((self.HEAVY + kernel("b"), "--new")))
        self.run_tune(*options, status=1, ids=["no-rule"])

    def test_a_module_is_tuned_once_and_with_its_stored_options(self):
        self.write("build/a.ptx", "// kept by nvcc\n" + self.HEAVY.replace("ret;", "\tret;") + "// end")
        for name in "a.o", "app":
            self.write(f"build/{name}", fatbin((self.HEAVY, "-O2")))
        for inputs in ["build"], ["build/a.ptx", "build/a.o", "build/app"]:
            self.assertEqual(self.tuned(*inputs, ids=[]), [("build/a.o", "k", "sm_90")])
            self.assertIn("wrote 1 rule", self.run_tune("-k", "k", "--threads", "512", "-o", "r.yaml", *inputs).err)
        self.write("build/b.o", fatbin((self.HEAVY, "-O1")))
        for name in "c.ptx", "d.ptx":
            self.write(f"build/{name}", self.HEAVY + kernel("b"))
        self.assertEqual([row[0] for row in self.tuned("build")], ["build/a.o", "build/b.o", "build/c.ptx", "build/c.ptx"])

    def test_a_kernels_time_is_not_divided_among_its_gpus(self):
        self.write("build/a.ptx", self.HEAVY + kernel("b", body="// wants 20"))
        self.write("build/b.ptx", self.HEAVY.replace("sm_90", "sm_80"))
        out = self.run_tune(*self.launches(k="{threads: 512, ns: 75}", b="{threads: 512, ns: 25}"), "--all", "build").out
        self.assertEqual(re.findall(r"([\d.]+)% of the time", out), ["75.0", "75.0", "25.0", "75.0"])

    def test_the_hosts_half_of_a_source_is_only_counted(self):
        self.write("build/a.ptx", self.HEAVY)
        host = self.write("build/a-host.bc", layouts.host_bitcode("__hipRegisterFatBinary"))
        self.assertIn("-flto", self.run_program("launchbounds", "list", "build").err)
        self.assertEqual(self.run_tune("--threads", "128", "build").err,
                         "launchbounds tune: note: passed over 1 file with nothing to tune [skipped-member]\n")
        self.run_tune(host, status=2)

    def test_a_toolkit_in_the_directory_is_not_entered(self):
        self.write("build/a.ptx", self.HEAVY)
        (self.dir / "cuda/bin").mkdir(parents=True)
        self.script("cuda/bin/ptxas", "")
        self.write("cuda/library.ptx", HEADER + kernel("library"))
        self.run_program("ptxas-wrap", "--make-toolkit", "build/kit", "--cuda", "cuda", *self.launches(k="{threads: 128}"))
        self.assertEqual(self.tuned("build"), [("build/a.ptx", "k", "sm_90")])
        self.assertNotIn("library", self.run_program("launchbounds", "list", "build").out)

    def test_a_static_kernel_gets_no_rule_that_reaches_other_machine_code(self):
        cubin = self.write("build/other.cubin", (SAMPLES / "cuda12-sm_90a.cubin").read_bytes())
        other = self.kernels("ptx-fix", "--resources", cubin)[0]
        options = "-k", other["symbol"], "--threads", "1024", "-o", "r.yaml", "build"
        text = HEADER.replace("sm_90", "sm_90a") + kernel(other["symbol"])
        self.assertIn(".visible", text)
        self.write("build/a.ptx", text.replace(".visible", ""))
        self.assertIn("another file has a static kernel", self.run_tune(*options, status=1).err)
        self.write("build/a.ptx", text)
        self.assertIn("wrote 1 rule", self.run_tune(*options).err)


main()
