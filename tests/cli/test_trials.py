"""The tuner's trials and its short output, with a script in the place of ptxas."""
import os
import pty
import re
import subprocess

from support.harness import HEADER, command, main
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

    def test_a_build_with_no_spills_is_a_trial_however_few_are_left(self):
        self.tune(HEADER + BUDGETED.replace("wants 80", "wants 66"), "--write-trials", "t")
        self.assertEqual(self.applied("t/1.yaml"), {"budgeted": (256, None)})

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


class Program(Modelled):
    def run_tune(self, *arguments, **checks):
        return self.launchbounds("tune", "--ptxas", self.ptxas, *arguments, **checks)

    def blocks(self, text, *arguments):
        """Each heading, with the label and the bounds of its rows."""
        *blocks, _ = self.run_tune(*arguments, self.write("input", text)).out.split("\n\n")
        return {block.split("\n")[0]: re.findall(r"^. (\w+(?: \d)?) +(.*?)  ", block, re.M) for block in blocks}

    def test_only_changes_and_trials_are_printed(self):
        capped = kernel("capped", ".maxntid 256", ".maxnreg 64", body="// wants 80")
        cured = kernel("cured", ".maxntid 128", ".maxclusterrank 4", body="// wants 255, settles 200")
        self.assertEqual(self.blocks(HEADER + FULL + ROOMY + capped + cured + kernel("unknown")), {
            "roomy on sm_90": [("trial 1", "__launch_bounds__(256, 4)"), ("trial 2", "__launch_bounds__(256, 5)")],
            "capped on sm_90": [("trial 1", ".maxntid 256 .minnctapersm 4")],
            "cured on sm_90": [("change", "__launch_bounds__(128, 1, 4)"), ("trial 1", "__launch_bounds__(128, 3, 4)")]})
        self.assertIn("No bound is tried for 1 kernel with no known block size", self.run_tune("input").out)
        for options in ["--all"], ["-k", "full"], ["--threads", "256"]:
            self.assertRegex(self.run_tune(*options, "input").out, r"full on sm_90\n +THREADS")
        rows = self.run_tune("--json", "-k", "roomy", "input").records("candidate")
        self.assertEqual([(row["trial"], row["source"]) for row in rows],
                         [(None, None), (1, "__launch_bounds__(256, 4)"), (2, "__launch_bounds__(256, 5)")])

    def test_a_template_gets_one_line_for_what_its_instances_agree_on(self):
        def instances(*needs):
            return HEADER + "".join(kernel(f"_Z4tileILi{n}EEvv", ".maxntid 1024", body=f"// wants {n}") for n in needs)

        launches = self.launches(**{"'tile<*>'": "{threads: 256}"})
        both, cure = "tile<...> on sm_90, all 2 instances, with the figures of one", ("change", "__launch_bounds__(256)")
        third = ("trial 1", "__launch_bounds__(256, 3)")
        self.assertEqual(self.blocks(instances(100, 104), *launches), {both: [cure, third]})
        self.assertEqual(self.blocks(instances(100, 200), *launches),
                         {both: [cure], "tile<100> on sm_90": [third],
                          "tile<200> on sm_90": [("trial 1", "__launch_bounds__(256, 2)")]})
        self.assertEqual(self.blocks(instances(100, 30), *launches), {"tile<100> on sm_90": [cure, third]})

    def test_more_registers_are_tried_at_the_occupancy_of_the_best(self):
        # The thread bound alone takes the lead with 4 blocks, where the kernel as it stands has 3.
        self.ptxas = self.script("eager", f"""text=$(cat)
            case $text in
            *minnctapersm*) text=$(echo "$text" | sed "s/wants 70/wants 80/") ;;
            *maxntid*) text=$(echo "$text" | sed "s/wants 70/wants 64/") ;;
            esac
            echo "$text" | {self.ptxas}""")
        trials = self.blocks(HEADER + kernel("k", body="// wants 70"), *self.launches(k="{threads: 256}"))["k on sm_90"]
        self.assertEqual(trials[:2], [("trial 1", "__launch_bounds__(256, 3)"), ("trial 2", "__launch_bounds__(256)")])

    def test_a_module_that_one_file_repeats_is_tuned_once(self):
        rows = self.run_tune("--json", self.write("input", fatbin((HEADER + FULL, ""), (HEADER + FULL, "")))).records("candidate")
        self.assertEqual([row["member"] for row in rows], ["1.sm_90.ptx"])

    def test_a_file_with_no_kernels_is_passed_over(self):
        files = self.write("a.ptx", HEADER + FULL), self.write("empty.ptx", HEADER), self.write("e.o", fatbin((HEADER, "")))
        self.run_program("cc", "-c", "-x", "c", "-", "-o", "host.o", input="int host;")
        self.assertIn("passed over 3 files", self.run_tune(*files, "host.o").err)

    def test_no_module_waits_for_anothers_round(self):
        # The second run of `slow` ends only once `roomy` has had its third.
        self.ptxas = self.script("waiting", f"""text=$(cat)
            case $text in
            *slow*minnctapersm*) until [ -e third ]; do sleep 0.01; done ;;
            *roomy*"minnctapersm 5"*) : > third ;;
            esac
            echo "$text" | {self.ptxas}""")
        self.run_tune("-j2", self.write("a.ptx", HEADER + ROOMY.replace("roomy", "slow")), self.write("b.ptx", HEADER + ROOMY),
                      timeout=60)

    def test_a_terminal_shows_progress(self):
        slow = self.script("slow", f"sleep 0.3; exec {self.ptxas}")
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as errors:
            subprocess.run(command("launchbounds", "tune", "--ptxas", slow, self.write("a.ptx", HEADER + ROOMY)), cwd=self.dir,
                           stdout=subprocess.DEVNULL, stderr=errors, env={**os.environ, "TERM": "xterm"}, check=True)
            os.write(theirs, b".")
            self.assertRegex(terminal.read(4096), rb"compiler runs: \d, kernels done: \d+%")


main()
