"""The tuner's trials, with a script in the place of ptxas."""
import re

from support.harness import HEADER, main
from support.tuners import Modelled, fatbin, kernel

ROOMY = kernel("roomy", ".maxntid 256", body="// wants 66")
BUDGETED = kernel("budgeted", ".maxntid 256", ".minnctapersm 4", body="// wants 80")
FULL = kernel("full", ".maxntid 256", body="// wants 30")


class Files(Modelled):
    def names(self):
        return sorted(path.name for path in (self.dir / "t").iterdir())

    def applied(self, rules):
        self.fix("--rules", rules, "input", "-o", "out.ptx")
        return {name: (bounds.get("max_threads", [None])[0], bounds.get("min_blocks"))
                for name, bounds in self.bounds("ptx-fix", "out.ptx").items()}

    def test_each_file_has_the_cures_and_one_trial_of_each_kernel(self):
        text = HEADER + ROOMY + BUDGETED + FULL + kernel("cured", body="// wants 70")
        launches = self.launches(roomy="{threads: 256}", budgeted="{threads: 256}", full="{threads: 256}",
                                 cured="{threads: 1024}")
        self.tune(text, *launches, "--write-trials", "t", "-o", "r.yaml", ids=[])
        default = {"roomy": (256, None), "budgeted": (256, 4), "full": (256, None), "cured": (1024, None)}
        self.assertEqual(self.applied("r.yaml"), default)
        self.assertEqual(self.names(), ["1.yaml", "2.yaml"])
        self.assertEqual(self.applied("t/1.yaml"), {**default, "roomy": (256, 4), "budgeted": (256, None), "cured": (1024, 2)})
        self.assertEqual(self.applied("t/2.yaml"), {**default, "roomy": (256, 5)})
        self.assertEqual(re.findall(r'# ([a-z -]+): .*\n.*: "?(\w+)', (self.dir / "t/2.yaml").read_text()),
                         [("launchbounds trial", "roomy"), ("ptx-tune", "cured")])

    def test_no_trial_narrows_a_bound_without_a_stated_launch(self):
        text = HEADER + kernel("free", body="// wants 66") + kernel("wide", ".maxntid 1024", body="// wants 100")
        for options in [], ["--threads", "256"], self.launches(free="{threads: 256}, {block: unknown}"):
            self.tune(text, *options, "--all", "--write-trials", "t")
            self.assertNotIn("max_threads", "".join((self.dir / "t" / name).read_text() for name in self.names()))
        self.tune(text, "--threads", "256", "-k", "free", "--write-trials", "t")
        self.assertEqual(self.applied("t/1.yaml")["free"], (256, 4))

    def test_a_kernel_that_is_never_launched_has_none(self):
        result = self.tune(HEADER + ROOMY + FULL, *self.launches(full="{threads: 256}"), "--write-trials", "t")
        self.assertIn("no kernel has a trial", result.err)

    def test_stale_files_go_and_the_users_stay(self):
        self.tune(HEADER + ROOMY, "--write-trials", "t")
        self.write("t/notes.txt", "mine")
        self.assertEqual(self.names(), ["1.yaml", "2.yaml", "notes.txt"])
        self.tune(HEADER + BUDGETED, "--write-trials", "t")
        self.assertEqual(self.names(), ["1.yaml", "notes.txt"])
        for option in "--rules", "-o":
            self.assertIn("this run uses", self.tune(HEADER + ROOMY, option, "t/1.yaml", "--write-trials", "t", status=2).err)
        for name, text in ("t/1.yaml", (self.dir / "t/1.yaml").read_text() + "# faster\n"), ("t/4.yaml", "rules: []\n"):
            path = self.write(name, text)
            self.assertIn(name, self.tune(HEADER + FULL, "--write-trials", "t", status=2, ids=["usage"]).err)
            self.assertEqual((path.read_text(), self.runs()), (text, []))
            path.unlink()
        self.tune(HEADER + FULL, "--write-trials", "input", status=2, ids=["io"])

    def test_a_file_takes_the_place_of_the_rules_file(self):
        self.write("r.yaml", "rules:\n  - {kernel: full, min_blocks: 2}\n")
        self.tune(HEADER + ROOMY + FULL, "--write-trials", "t", "-o", "r.yaml")
        self.assertEqual(self.applied("t/1.yaml"), {"roomy": (256, 4), "full": (256, 2)})

    def test_a_trial_that_was_kept_is_settled(self):
        text = HEADER + kernel("k", ".maxntid 1024", ".minnctapersm 1", body="// wants 100")
        launches = self.launches(k="{threads: 256}")
        self.tune(text, *launches, "--write-trials", "t")
        kept = self.write("r.yaml", (self.dir / "t/1.yaml").read_text()).read_text()
        self.assertEqual(self.applied("r.yaml"), {"k": (256, 1)})
        self.tune(text.replace("wants 100", "wants 66"), *launches, "--goal", "occupancy", "-o", "r.yaml", "--write-trials", "t")
        self.assertEqual(((self.dir / "r.yaml").read_text(), self.names()), (kept, []))

    def test_namesakes_get_only_the_trials_that_they_share(self):
        other = HEADER + ROOMY.replace("wants 66", "wants 30")
        self.tune(fatbin((HEADER + ROOMY, ""), (other, "")), "--write-trials", "t", ids=["no-rule"])
        self.assertEqual(self.names(), [])

    def test_rules_with_only_budgets_stop_no_candidate(self):
        rules = self.write("b.yaml", "rules: [{kernel: k, max_spills: 1000}]")
        rows = self.tune(HEADER + kernel("k"), "--rules", rules, "--json").records("candidate")
        self.assertTrue(any(row["max_threads"] for row in rows))


main()
