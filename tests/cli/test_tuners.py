"""The tuners, with scripts in the place of the compilers."""
import os
import re
import signal
import subprocess
import time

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


main()
