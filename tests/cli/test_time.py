"""launchbounds time: the verdicts, on directories of traces and under a stand-in profiler."""
import collections
import random
import unittest

from support import profilers
from support.harness import PROGRAMS, Case, main, module, ptx

HEADER = "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Name\n"
# What one run's time is multiplied by; each entry is as likely. docs/figures.md holds them against the timings.
A100 = [1 + i / 20000 for i in range(40)] + [1.7 + i / 10000 for i in range(32)] + [1.7 ** (i / 29) for i in range(1, 29)]
A4000 = [1 + i / 200000 for i in range(174)] + [1.007 + i / 4000 for i in range(20)] + [1.02, 1.03, 1.04, 1.05, 1.06, 1.12]


def verdicts(result):
    return {(r["build"], r["name"]): r["verdict"] for r in result.records("timing")}


def counted(result, prefix):
    return collections.Counter(v for (_, name), v in verdicts(result).items() if name.startswith(prefix))


@unittest.skipUnless("kernel-launches" in PROGRAMS, "the build cannot read traces")
class Timing(Case):
    def traces(self, name, **kernels):
        """Each kernel has an item for each run: the time of its one launch, or a list of them."""
        (self.dir / name).mkdir()
        for run, times in enumerate(zip(*kernels.values())):
            rows = [f"0,{round(ns)},1,1,1,128,1,1,{kernel}(int)\n" for kernel, some in zip(kernels, times)
                    for ns in (some if isinstance(some, list) else [some])]
            self.write(f"{name}/{run}.csv", HEADER + "".join(rows))

    def time(self, *arguments, **options):
        return self.launchbounds("time", "--json", *arguments, **options)


class Traces(Timing):
    def test_each_verdict(self):
        steady = [1000, 1002, 999, 1001, 1000]
        self.traces("old", a=steady, b=steady, c=steady, d=[1000, 1700, 1000, 1700, 1300])
        self.traces("new", a=[900] * 5, b=[1100] * 5, c=[990] * 5, d=[1000, 1000, 1700, 1000, 1100])
        result = self.time("old", "new")
        self.assertEqual(verdicts(result),
                         {("new", "a"): "faster", ("new", "b"): "slower", ("new", "c"): "same", ("new", "d"): "unsure"})
        self.assertIn({"type": "timing", "name": "a", "build": "new", "base_ns": 1000, "ns": 900, "runs": 5, "verdict": "faster"},
                      result.records("timing"))
        self.assertRegex(self.launchbounds("time", "old", "new").out, r"\nnew +1.00 us +0.90 us +-10.0% +5 +faster +a\n")

    def test_many_launches_are_no_substitute_for_runs(self):
        self.traces("old", k=[[2000] * 500] * 4)
        self.traces("new", k=[[1000] * 500] * 4)
        self.assertEqual(verdicts(self.time("old", "new")), {("new", "k"): "unsure"})

    def test_a_gain_must_exceed_the_gap_between_the_bases_entries(self):
        self.traces("old", k=[1000, 1300] * 4)
        self.traces("new", k=[900] * 8)
        self.assertEqual(verdicts(self.time("old", "new")), {("new", "k"): "unsure"})

    def test_another_number_of_launches_drops_the_build(self):
        self.traces("old", k=[[1000, 1000]] * 5)
        self.traces("fewer", k=[[900, 900]] * 4 + [[900]])
        self.traces("more", k=[[900, 900]] * 5, extra=[5] * 5)
        self.traces("good", k=[[900, 900]] * 5)
        result = self.time("old", "fewer", "more", "good", status=1)
        self.assertEqual(verdicts(result), {("good", "k"): "faster"})
        self.assertEqual([(d["file"], d["id"]) for d in result.records("diagnostic")],
                         [("fewer", "dropped"), ("more", "dropped")])
        self.assertIn("launches of 'k' number 1, and the base's 2", result.out)

    def test_a_base_whose_work_varies_gives_no_verdict(self):
        self.traces("old", k=[[1000, 1000]] * 4 + [[1000] * 3])
        self.traces("new", k=[[100]] * 5)
        self.assertEqual(verdicts(self.time("old", "new")), {("new", "k"): "unsure"})

    def test_seeded_noise(self):
        dice = random.Random(1)
        for name, levels, gain in ("a", A100, 1), ("b", A100, 1), ("c", A4000, 1), ("d", A4000, 0.95):
            self.traces(name, **{f"k{i}": [1e6 * gain * dice.choice(levels) for _ in range(5)] for i in range(2000)})
        self.assertLessEqual(counted(self.time("a", "b"), "k")["faster"], 20)
        self.assertGreaterEqual(counted(self.time("c", "d"), "k")["faster"], 1750)

    def test_wrong_command_lines(self):
        self.traces("a", k=[1])
        for words in ("a", "a a/0.csv", "a a -o r.yaml", "a a --trials t", "a a --rounds 5", "a a -- x", "a a --rounds 0",
                      "a a --trials t -o -", "a a --trials t -o t/1.yaml"):
            with self.subTest(words):
                (self.dir / "t").mkdir(exist_ok=True)
                self.launchbounds("time", *words.split(), status=2, ids=["usage"])


class Trials(Timing):
    MINE = "# Mine.\nrules:\n  - kernel: other  # stays\n    max_threads: 64\n"

    def setUp(self):
        super().setUp()
        (self.dir / "trials").mkdir()
        self.write("out.yaml", self.MINE)
        self.traces("base", a=[1000] * 5, b=[1000] * 5, c=[9000] * 5)

    def build(self, number, blocks, a, b, c=9000, built=None):
        rules = "".join(f"- {{kernel: {name}, arch: sm_90, max_threads: 128, min_blocks: {blocks}}}\n" for name in "ab")
        self.write(f"trials/{number}.yaml", "rules:\n" + rules)
        self.traces(str(number), a=[a] * 5, b=[b] * 5, c=[c] * 5)
        bounds = ".maxntid 128", f".minnctapersm {built or blocks}"
        self.write(f"{number}/app.ptx", module("_Z1ci") + "".join(ptx(*bounds, name=f"_Z1{name}i", header="") for name in "ab"))

    def winners(self, *builds, status=0):
        self.launchbounds("time", "--trials", "trials", "-o", "out.yaml", "base", *builds, status=status)
        self.write("k.ptx", module("_Z1ai", "_Z1bi"))
        self.launchbounds("edit", "--rules", "out.yaml", "k.ptx")
        return [bounds.get("min_blocks") for bounds in self.bounds("ptx-fix", "k.ptx").values()]

    def test_each_kernel_gets_its_own_winner(self):
        self.build(1, 2, a=800, b=900)
        self.build(2, 4, a=1200, b=700)
        self.assertEqual(self.winners("1", "2"), [2, 4])
        text = (self.dir / "out.yaml").read_text()
        self.assertTrue(text.startswith(self.MINE))
        self.assertIn("# launchbounds time: on sm_90, 1.00 us -> 0.80 us, in the median of 5 runs.", text)
        self.winners("1", "2")
        self.assertEqual((self.dir / "out.yaml").read_text(), text)

    def test_a_timed_rule_gives_way_only_to_a_trial_that_beat_it(self):
        self.build(1, 2, a=800, b=900)
        self.build(2, 4, a=1200, b=700)
        self.winners("1", "2")
        self.assertEqual(self.winners("1", status=1), [2, 4])
        self.write("base/app.ptx", ptx(".maxntid 128", ".minnctapersm 2", name="_Z1ai"))
        self.assertEqual(self.winners("1", status=1), [2, 4])
        self.build(3, 5, a=790, b=600)
        self.assertEqual(self.winners("1", "2", "3"), [2, 5])
        self.write("base/app.ptx", (self.dir / "k.ptx").read_text())
        self.assertEqual(self.winners("1"), [2, 2])
        self.assertEqual((self.dir / "out.yaml").read_text().count("launchbounds time"), 2)

    def test_a_build_without_its_bounds_wins_nothing(self):
        self.build(1, 2, a=800, b=900, built=3)
        self.build(2, 4, a=500, b=500)
        (self.dir / "2/app.ptx").unlink()
        self.build(3, 5, a=900, b=1000)
        self.assertEqual(self.winners("1", "2", "3", status=1), [5, None])

    def test_the_winner_is_for_the_gpu_that_ran(self):
        rules = [f"- {{kernel: a, arch: sm_{sm}, max_threads: {sm * 2}}}\n" for sm in (80, 90)]
        self.write("trials/1.yaml", "rules:\n" + "".join(rules))
        self.traces("csv", a=[500] * 5, b=[1000] * 5, c=[9000] * 5)
        for name, ns in ("old", 1000), ("new", 500), ("elsewhere", 500):
            (self.dir / name).mkdir()
            for run in range(5):
                gpu = {"gpu": "Another" if name == "elsewhere" else "Some GPU", "cc": "8.6"}
                profilers.nsys_export(gpu, [("_Z1ai", 128, ns, False)], self.dir / f"{name}/{run}.sqlite")
        for name in "csv", "new":
            for sm in 80, 90:
                self.write(f"{name}/{sm}.ptx", ptx(f".maxntid {sm * 2}", name="_Z1ai").replace("sm_90", f"sm_{sm}"))
        words = "time", "--trials", "trials", "-o", "out.yaml"
        self.launchbounds(*words, "base", "csv", status=1, ids=["no-rule"])
        self.launchbounds(*words, "old", "new")
        self.assertRegex((self.dir / "out.yaml").read_text(),
                         r"64\n *# launchbounds time: on Some GPU.*\n.*\n *arch: sm_80\n *max_threads: 160\n$")
        self.launchbounds("time", "old", "elsewhere", status=1, ids=["dropped"])
        # The timed rule for sm_80 settles the code that runs, so a trial for older code earns nothing.
        text = (self.dir / "out.yaml").read_text()
        self.write("trials/1.yaml", text + "  - {kernel: a, arch: sm_75, max_threads: 150}\n")
        self.write("new/75.ptx", ptx(".maxntid 150", name="_Z1ai").replace("sm_90", "sm_75"))
        self.launchbounds(*words, "old", "new")
        self.assertEqual((self.dir / "out.yaml").read_text(), text)

    def test_a_cure_gives_way_only_to_a_trial_that_was_timed_against_it(self):
        cure = "rules:\n# ptx-tune: on sm_90 with 128 threads, fewer spills.\n- {kernel: a, arch: sm_90, max_threads: 128}\n"
        self.write("out.yaml", cure)
        self.build(1, 2, a=800, b=900)
        self.assertEqual(self.winners("1", status=1), [None, 2])
        self.write("out.yaml", cure)
        self.write("base/app.ptx", module("_Z1ai"))
        self.assertEqual(self.winners("1", status=1), [None, 2])
        self.write("out.yaml", cure)
        self.write("base/app.ptx", ptx(".maxntid 128", name="_Z1ai"))
        self.assertEqual(self.winners("1"), [2, 2])

    def test_a_faster_clock_is_no_gain(self):
        self.build(1, 2, a=800, b=500, c=7200)
        self.assertEqual(self.winners("1"), [None, 2])

    def test_the_users_rule_is_not_overridden(self):
        self.build(1, 2, a=800, b=800)
        self.write("out.yaml", "rules:\n- {kernel: a, min_blocks: 7}\n")
        self.assertEqual(self.winners("1", status=1), [7, 2])

    def test_a_rule_that_selects_unmeasured_kernels_is_not_written(self):
        self.build(1, 2, a=800, b=1000)
        self.write("1/app.ptx", module() + "".join(ptx(".maxntid 128", name=f"_Z1{name}i", header="") for name in "abc"))
        self.write("trials/1.yaml", "rules:\n- {kernel: '*', max_threads: 128}\n")
        self.winners("1", status=1)
        self.assertEqual((self.dir / "out.yaml").read_text(), self.MINE)


class Programs(Timing):
    def install(self, **settings):
        for name in "old", "new":
            self.script(name, "echo noise\n")
        return profilers.install(self.dir, "rocprofv3", **settings)

    def test_a_warm_up_and_shuffled_rounds_with_the_base_twice(self):
        env = self.install(extra=["_Z1ki"])
        result = self.time("--rounds", 12, "old", "new", "--", "-x", "a b", env=env)
        self.assertEqual(verdicts(result), {("new", "k"): "same"})
        runs = profilers.runs(self.dir)
        self.assertEqual({tuple(run[1:]) for run in runs}, {("-x", "a b")})
        names = [run[0][-3:] for run in runs]
        rounds = [tuple(names[at:at + 3]) for at in range(2, len(names), 3)]
        self.assertEqual((names[:2], [sorted(r) for r in rounds]), (["old", "new"], [["new", "old", "old"]] * 12))
        self.assertGreater(len(set(rounds)), 1)

    def test_a_program_that_fails(self):
        env = self.install(extra=["_Z1ki"])
        self.script("new", "echo no luck >&2; exit 3\n")
        result = self.launchbounds("time", "old", "new", env=env, status=1, ids=["dropped"])
        self.assertIn('status 3 under rocprofv3: "no luck"', result.err)
        self.assertEqual(len(profilers.runs(self.dir)), 2)
        self.launchbounds("time", "new", "old", env=env, status=2, ids=["dropped"])

    def test_a_gain_that_fresh_runs_do_not_repeat(self):
        env = self.install(extra=["_Z1ki"], speeds={"new": [0.5] * 4 + [1] * 3})
        self.assertEqual(verdicts(self.time("--rounds", 3, "old", "new", env=env)), {("new", "k"): "unsure"})

    def test_seeded_noise(self):
        kernels = [f"k{i}(int)" for i in range(1000)]
        plan = {"k": {"count": 1}}
        env = self.install(extra=kernels, kernels=plan, levels=A100)
        self.assertLessEqual(counted(self.time("old", "new", env=env), "k")["faster"], 10)
        env = self.install(extra=kernels, kernels=plan, levels=A4000, speeds={"new": [0.95] * 11})
        self.assertGreaterEqual(counted(self.time("old", "new", env=env), "k")["faster"], 950)


main()
