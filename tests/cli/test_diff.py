"""launchbounds diff: its verdicts, its pairing and its three views, with no compiler at hand."""
import json
import random
import re

from support.harness import CASES, SAMPLES, main, ptx
from support.objects import Objects, kernel


class Diff(Objects):
    def builds(self, old, new):
        return self.object(*old, name="old.o"), self.object(*new, name="new.o")

    def saved(self, path, *options, name=None):
        return self.write(name or f"{path}.json", self.launchbounds("list", "--json", *options, path, status=None).out).name

    def changes(self, *arguments, status=None):
        return self.launchbounds("diff", "--json", *arguments, status=status).records("change")

    def table(self, *arguments, status=1):
        return self.launchbounds("diff", *arguments, status=status).out.splitlines()


class Verdicts(Diff):
    def judge(self, before, after, verdict, causes, *options):
        """Builds, listings and --baseline must all agree."""
        old, new = self.builds([kernel("other"), *before], [kernel("other"), *after])
        status = int(verdict == "worse")
        for sides in (old, new), (self.saved(old), new), (old, self.saved(new)), (self.saved(old), self.saved(new)):
            self.assertEqual([(change["verdict"], change["causes"]) for change in self.changes(*options, *sides, status=status)],
                             [(verdict, causes)], (before, after, sides))
        if not options:
            self.launchbounds("check", "-Wno-register-limit", "--baseline", self.saved(old), new, status=status)

    def test_what_is_worse(self):
        for before, after, causes in [
                ({}, {"spills": 1}, ["spills"]), ({}, {"scalar_spills": 1}, ["scalar_spills"]),
                ({}, {"stack": 4}, ["stack_bytes"]),
                ({"spills": 9, "stack": 8}, {"stack": 12}, ["stack_bytes"]),
                ({}, {"vgprs": 65}, ["occupancy"]), ({}, {"lds": 40000}, ["occupancy"]),
                ({}, {"flat": 128}, ["max_threads"]), ({}, {"flat": 1024}, ["max_threads"]),
                ({"reqd": [256, 1, 1]}, {}, ["required_threads"]),
                ({"flat": 1024, "vgprs": 128}, {"flat": 1024, "vgprs": 129}, ["occupancy", "launchable_threads", "launch"]),
                ({"stack": 4}, {"stack": None}, ["stack_bytes", "unchecked"])]:
            self.judge([kernel(**before)], [kernel(**after)], "worse", causes)
        self.judge([], [kernel(spills=2)], "worse", ["spills"])
        self.judge([], [kernel(flat=1024, vgprs=200)], "worse", ["launch"])

    def test_what_is_only_shown(self):
        for before, after, verdict, causes in [
                ({}, {"vgprs": 64, "lds": 64}, "changed", ["registers", "shared_bytes"]),
                ({"lds": 64}, {"vgprs": 64}, "changed", ["registers", "shared_bytes"]),
                ({}, {"vgprs": 24}, "better", ["registers"]), ({"spills": 3}, {"vgprs": 64}, "better", ["spills"]),
                ({"flat": 1024}, {"flat": 256}, "changed", ["max_threads"]),
                ({}, {"flat": 128, "reqd": [16, 8, 1]}, "changed", ["max_threads", "required_threads"])]:
            self.judge([kernel(**before)], [kernel(**after)], verdict, causes)
        self.judge([], [kernel(stack=16)], "new", [])
        self.judge([kernel(spills=5)], [], "gone", [])

    def test_occupancy_is_for_a_block_that_both_builds_can_run(self):
        self.assertEqual(self.changes(*self.builds([kernel(vgprs=256)], [kernel(flat=1024, vgprs=128)]))[0]["threads"], 256)

    def test_stated_launches_decide_what_must_fit(self):
        launch = self.rules("launches: [{threads: 64, dynamic_shared: 32768}]")
        self.judge([kernel(flat=1024)], [kernel(flat=1024, vgprs=128)], "changed", ["registers"], launch)
        self.judge([kernel()], [kernel(lds=40000)], "worse", ["occupancy", "launch"], launch)
        launch = self.rules("launches: [{threads: 64, ns: 9}, {threads: 512, ns: 1}]")
        self.judge([kernel(flat=1024)], [kernel(flat=256)], "worse", ["launch"], launch)
        launch = self.rules("launches: [{threads: 512}]")
        self.judge([kernel(flat=1024)], [kernel(flat=256)], "worse", ["occupancy", "launch"], launch)
        self.judge([kernel(flat=512)], [kernel(flat=512, reqd=[64, 1, 1])], "worse", ["occupancy", "launch"], launch)

    def test_bounds_in_the_rules_change_nothing(self):
        old, new = self.builds([kernel(reqd=[64, 1, 1])], [kernel()])
        rules = self.rules("required_threads: 64, max_spills: 0")
        self.assertEqual(self.changes(rules, old, new, status=1)[0]["causes"], ["required_threads"])
        self.launchbounds("diff", old, self.saved(new, rules), status=2, ids=["incomplete"])

    def test_fail_on(self):
        for after, statuses in ({}, [0, 0, 0]), ({"vgprs": 24}, [0, 1, 0]), ({"stack": 4}, [1, 1, 0]):
            for word, status in zip(["worse", "any", "never"], statuses):
                self.launchbounds("diff", "--fail-on", word, *self.builds([kernel()], [kernel(**after)]), status=status)

    def test_a_comparison_of_nothing_never_passes(self):
        sides = self.builds([kernel("a")], [kernel("b")])
        self.launchbounds("diff", "--fail-on=never", *sides, status=1, ids=["unchecked"])
        self.assertIn("unchecked.**", self.table("--markdown", *sides)[0])
        for old, new in ("old.o", "old.o"), (self.saved("old.o"), self.saved("old.o")):
            self.launchbounds("diff", "-k", "a", "-k", "typo", old, new, status=1, ids=["no-match"])
            self.launchbounds("diff", "--arch", "gfx90a", "--arch", "sm_90", old, new, status=1, ids=["no-match"])

    def test_a_gpus_code_that_is_gone_is_worse_unless_it_is_left_out(self):
        old = SAMPLES / "plain.hipfb"
        kept = [line for line in self.launchbounds("list", "--json", "--arch=gfx906", old).out.splitlines(True)]
        new = self.write("new.json", "".join(kept))
        self.assertEqual({(change["arch"][:6], *change["causes"]) for change in self.changes(old, new, status=1)},
                         {("gfx90a", "compiled_code", "unchecked")})
        self.assertEqual(self.changes("--arch=gfx906", old, new, status=0), [])
        self.assertEqual({change["verdict"] for change in self.changes(new, old, status=0)}, {"new"})
        self.assertIn("the compiled code for this GPU is gone",
                      self.table(SAMPLES / "plain.fatbin", SAMPLES / "ptx-only.fatbin")[1])

    def test_more_registers_on_an_unknown_gpu_are_unchecked(self):
        for name in self.builds([kernel()], [kernel(vgprs=40)]):
            self.write(name, self.launchbounds("list", "--json", name).out.replace("gfx90a", "gfx9999"))
        self.assertEqual(self.changes("old.o", "new.o", status=1)[0]["causes"], ["occupancy", "unchecked"])

    def test_a_listing_of_0_2_0_serves_on_either_side(self):
        stored = CASES / "stored/baseline.json"
        for sides in (stored, SAMPLES / "plain.fatbin"), (stored, stored), (SAMPLES / "plain.fatbin", stored):
            # It also has the kernels of another file.
            self.assertLessEqual({change["verdict"] for change in self.changes(*sides, status=0)}, {"new", "gone"})

    def test_a_launch_that_never_fitted_is_no_change_from_a_listing_with_no_wave_size(self):
        rules = self.write("r.yaml", "rules: [{kernel: '*', launches: [{threads: 64, dynamic_shared: 70000}]}]")
        build = self.object(kernel())
        record = self.launchbounds("list", "--json", build).records("kernel")[0]
        del record["basis"], record["resources"]["wave_size"]  # as 0.2.0 saved it
        old = self.write("old.json", json.dumps(record, separators=(",", ":")) + "\n")
        self.assertEqual(self.changes("--rules", rules, old, build, status=0), [])
        build = self.object({key: value for key, value in kernel().items() if key != ".wavefront_size"})
        self.assertEqual(self.changes("--rules", rules, self.saved(build), build, status=0), [])

    def test_wrong_arguments_name_their_cause(self):
        old, new = self.builds([kernel()], [kernel()])
        self.write("table", self.launchbounds("list", old).out)
        self.write("wide", self.launchbounds("list", "--json", old).out.encode("utf-16"))
        for words, name, cause in [([old], "usage", "expected two builds"), ([old, new, new], "usage", "give its directory"),
                                   (["-", "-"], "usage", "only once"), (["--json", "--markdown", old, new], "usage", "together"),
                                   (["--fail-on=all", old, new], "usage", "worse, any or never"),
                                   ([old, "nil"], "io", "cannot open"),
                                   (["table", new], "syntax", "a table"), (["wide", new], "wrong-format", "UTF-16")]:
            result = self.launchbounds("diff", *words, status=2)
            self.assertRegex(result.out + result.err, f"(?s){cause}.*{name}")
        self.launchbounds("diff", "-", new, input=(self.dir / old).read_bytes())


class Pairing(Diff):
    def pairs(self, old, new):
        """Every later kernel has more stack, so that each pair shows."""
        changes = self.changes(*self.builds(map(kernel, old), [kernel(symbol, stack=4) for symbol in new]))
        return {((change["old"] or {}).get("symbol"), (change["new"] or {}).get("symbol"), change["guess"]) for change in changes}

    def test_another_checkout_is_no_guess(self):
        for old, new in [("_Z1kv.intern.1f", "_Z1kv.intern.2e"),
                         ("__omp_offloading_fe01_1a2b_main_l7", "__omp_offloading_33_9c_main_l7")]:
            self.assertEqual(self.pairs([old], [new]), {(old, new, False)})

    def test_a_changed_signature_is_a_guess(self):
        for old, new in [("_Z1kPf", "_Z1kPfi"), ("_Z1kILi1EEvv", "_Z1kILi1ELb1EEvv"), ("_Z1kILi1EEvv", "_Z1kv"),
                         ("_Z1kI1AIiEEvv", "_Z1kI1AIiEiEvv"), ("__omp_offloading_1_2_main_l7", "__omp_offloading_1_2_main_l12")]:
            self.assertEqual(self.pairs(["_Z1kPd", old], ["_Z1kPd", new]), {("_Z1kPd", "_Z1kPd", False), (old, new, True)})
        self.assertIn("paired by a guess with k(float*)",
                      self.table(*self.builds([kernel("_Z1kPf")], [kernel("_Z1kPfi", stack=4)]))[1])

    def test_a_template_may_gain_or_lose_parameters_anywhere(self):
        for old, new in [(["_Z1kIfEvv", "_Z1kIdEvv"], ["_Z1kILj4ELj2EfEvv", "_Z1kILj2ELj2EdEvv"]),
                         (["_Z1kI1AILi1EEfEvv", "_Z1kI1AILi2EEfEvv"], ["_Z1kI1AILi1ELb1EEfEvv", "_Z1kI1AILi2ELb1EEfEvv"])]:
            self.assertEqual(self.pairs(old, new), set(zip(old, new, [True, True])))
            self.assertEqual(self.pairs(new, old), set(zip(new, old, [True, True])))
        self.assertEqual(len(self.pairs(["_Z1kIfEvv"], ["_Z1kILi1EfEvv", "_Z1kILi2EfEvv"])), 3)
        self.assertEqual(len(self.pairs(["_Z1kIiEvv"], ["_Z1kILi1EjEvv"])), 2)

    def test_another_namespace_or_a_lambda_of_a_changed_function_is_a_guess(self):
        for old, new in [("_Z1kv", "_ZN2ns1kEv"), ("_ZN3cub6SM_8001kIfEEvv", "_ZN3cub10SM_800_9001kIfEEvv"),
                         ("_Z4eachIZ1fiEUlvE_EvT_", "_Z4eachIZ1fmEUlvE_EvT_")]:
            self.assertEqual(self.pairs([old], [new]), {(old, new, True)})
        self.assertEqual(len(self.pairs(["_Z4eachIZ1fiEUlvE_EvT_"], ["_Z4eachIZ1giEUlvE_EvT_"])), 2)

    def test_one_more_lambda_renumbers_those_behind_it(self):
        def lambdas(stacks):
            return [kernel(f"_Z4eachIZ1fvEUlvE{n - 1 if n else ''}_EvT_", stack=stack) for n, stack in enumerate(stacks)]

        for old, new, expected in [([4, 8, 12], [4, 99, 8, 12], [("new", "#2", False)]),
                                   ([4, 8, 12], [8, 12], [("gone", "#1", False)]),
                                   ([4, 8], [16, 8, 4], [("worse", "#1", True), ("new", "#3", False)]),
                                   ([4, 8], [8, 4], [("worse", "#1", False), ("better", "#2", False)])]:
            changes = self.changes(*self.builds(lambdas(old), lambdas(new)))
            self.assertEqual([(change["verdict"], change["name"][-4:-2], change["guess"]) for change in changes], expected)
        for side, stacks in ("old", [4, 8]), ("new", [99, 4, 8]):
            for folder in "ab":
                self.object(*lambdas(stacks), name=f"{side}/{folder}/k.o")
        self.assertEqual([change["verdict"] for change in self.changes("old", "new", status=0)], ["new", "new"])

    def test_the_ptx_of_lambdas_follows_their_cubin(self):
        cubin = next(record for record in self.launchbounds("list", "--json", SAMPLES / "plain.fatbin").records("kernel")
                     if record["format"] == "cubin")
        for name, stacks in ("old", [4]), ("new", [8, 4]):
            lines = [{**cubin, "symbol": f"_Z4eachIZ1fvEUlvE{number}_EvT_", **form} for number, stack in zip(["", "0"], stacks)
                     for form in [{"resources": {**cubin["resources"], "stack_bytes": stack}},
                                  {"format": "ptx", "resources": None, "occupancy": None}]]
            self.write(name, "\n".join(map(json.dumps, [*lines, {"type": "end", "kernels": len(lines), "whole": True}])))
        self.assertRegex(self.table("old", "new", status=0)[-1], "^1 new; 1 kernel ")

    def test_a_kernel_that_the_device_linker_dropped_has_not_lost_its_code(self):
        records = self.launchbounds("list", "--json", SAMPLES / "plain.fatbin").records("kernel")
        cubin = next(record for record in records if record["format"] == "cubin")
        source = {**cubin, "format": "ptx", "resources": None, "occupancy": None}

        def listing(name, *kernels):
            lines = [{**record, "symbol": symbol, "member": f"{section}/1"} for record, symbol, section in kernels]
            return self.write(name, "\n".join(map(json.dumps, [*lines, {"type": "end", "kernels": len(lines), "whole": True}])))

        used, left = (cubin, "used", ".nv_fatbin"), (source, "k", "__nv_relfatbin")
        new = listing("new", used, left)
        self.assertEqual([change["verdict"] for change in self.changes(listing("old", used, left, (cubin, "k", ".nv_fatbin")),
                                                                       new)], ["gone"])
        self.assertEqual(self.changes(listing("old", used, left, (cubin, "k", "__nv_relfatbin")), new), [])
        self.changes(listing("old", used, (cubin, "k", ".nv_fatbin")), listing("new", used, (source, "k", ".nv_fatbin")),
                     status=1)

    def test_a_name_that_is_not_unique_is_not_guessed(self):
        self.assertEqual(self.pairs(["_Z1kPf"], ["_Z1kPi", "_Z1kPd"]),
                         {("_Z1kPf", None, False), (None, "_Z1kPi", False), (None, "_Z1kPd", False)})
        self.assertEqual(len(self.pairs(["_Z1kILi1EEvv"], ["_Z1kILi2EEvv"])), 2)

    def test_another_suffix_of_the_gpu(self):
        old = self.write("old.ptx", ptx(".maxntid 64"))
        new = self.write("new.ptx", ptx().replace("sm_90", "sm_90a"))
        self.assertRegex(self.table(old, new)[1], r"^worse +sm_90->sm_90a ptx +k  -- it has lost max_threads 64$")

    def test_namesakes_pair_by_their_files(self):
        for first, second in ("a.o", "b.o"), ("x/k.o", "y/k.o"):
            for side, (one, other) in {f"{first}-old": (0, 8), f"{first}-new": (8, 0)}.items():
                self.object(kernel(stack=one), name=f"{side}/{first}")
                self.object(kernel(stack=other), name=f"{side}/{second}")
            for old in f"{first}-old", self.saved(f"{first}-old", name="saved.json"):
                rows = self.table(old, f"{first}-new")[1:-1]
                self.assertEqual([(row.split()[0], row.partition(" -- ")[2].split("; ")[-1]) for row in rows],
                                 [("worse", f"in {first}-new/{first}"), ("better", f"in {first}-new/{second}")])

    def test_a_namesake_in_a_new_file_is_new_and_one_more_copy_is_no_change(self):
        for name in "old/a.o", "old/b.o", "new/a.o", "new/b.o", "new/copy.o":
            self.object(kernel(spills=1), name=name)
        self.object(kernel(stack=8), name="new/c.o")
        self.assertEqual([change["verdict"] for change in self.changes("old", "new", status=0)], ["new"])
        self.assertEqual([change["verdict"] for change in self.changes("new", "old", status=0)], ["gone"])

    def test_namesakes_in_one_file_are_a_guess_that_hides_no_regression(self):
        shuffler = random.Random(1)
        for count in 2, 5, 300:
            old = [kernel(stack=8 * n + 8) for n in range(count)]
            for last, status in (8 * count - 4, 0), (8 * count + 4, 1):
                new = [kernel(stack=8 * n + 4) for n in range(count - 1)] + [kernel(stack=last)]
                changes = self.changes(*self.builds(shuffler.sample(old, count), shuffler.sample(new, count)), status=status)
                self.assertEqual([change["guess"] for change in changes], [True] * count)


class Views(Diff):
    def mixed(self):
        return self.builds(
            [kernel("same"), kernel("gain", spills=4), kernel("small"), kernel("large"), kernel("more"), kernel("gone")],
            [kernel("same"), kernel("gain"), kernel("small", spills=1),
             kernel("large", spills=90, vgprs=128, lds=512, stack=360, scalar_spills=7),
             kernel("more", vgprs=40), kernel("fresh")])

    def test_equal_builds_print_one_line(self):
        self.object(kernel(), name="b/k.o")
        self.write("b/README", "text")
        for view in [], ["--markdown"], ["--json"]:
            result = self.launchbounds("diff", *view, "b", "b")
            self.assertEqual((len(result.out.splitlines()), result.err), (1, ""))

    def test_the_worst_comes_first(self):
        _, *rows, last = self.table(*self.mixed())
        self.assertEqual([re.match(r"(\w+) .* 256  (\w+)", row).groups() for row in rows], [
            ("worse", "large"), ("worse", "small"), ("changed", "more"), ("new", "fresh"), ("gone", "gone"), ("better", "gain")])
        self.assertEqual(rows[0].split()[2:9], ["32->128", "0->90", "0->7", "0->360", "0->512", "100->50%", "256"])
        self.assertEqual(last, "2 worse, 1 better, 1 changed, 1 new, 1 gone; 5 kernels (5 compiled) compared")

    def test_a_window_loses_no_figure(self):
        for width in 60, 80, 132:
            lines = self.on_terminal(width, *self.mixed(), way_in=("launchbounds", "diff"), status=1)
            self.assertIn("\033[1;31mworse", lines[1])
            text = [re.sub("\033\\[[0-9;]*m", "", line) for line in lines[:-1]]
            self.assertLessEqual(max(map(len, text)), width)
            for old, new in (32, 128), (0, 90), (0, 7), (0, 360), (0, 512):
                self.assertRegex("\n".join(text), rf"\b{old}(->| to ){new}\b")

    def test_instances_that_changed_alike_share_a_row(self):
        def instances(*stacks):
            return [kernel(f"_Z1kILi{n}EEvv", vgprs=32 + n, stack=stack) for n, stack in enumerate(stacks)]

        sides = self.builds(instances(0, 0, 0, 0), instances(4, 4, 8, 4))
        _, first, second, last = self.table(*sides)
        self.assertRegex(first, r"0->8 .* k<2>")
        self.assertRegex(second, r" 32\.\.35 .* 0->4 .* k<\*> \(3 instances\)")
        self.assertRegex(last, "^4 worse")
        self.assertEqual(len(self.changes(*sides)), 4)

    def test_copies_count_once(self):
        for side, stack in ("old", 0), ("new", 4):
            for name in "ab":
                self.object(kernel(stack=stack), kernel("same"), name=f"{side}/{name}.o")
        self.assertEqual(self.table("old", "new")[-1], "1 worse; 2 kernels (2 compiled) compared")
        self.assertRegex(self.table(SAMPLES / "plain.fatbin", SAMPLES / "plain.fatbin", status=0)[0],
                         r"(\d+) kernels \(\1 compiled")
        symbols = [f"_ZN18_GLOBAL__N__{n}_a_cu1kEv" for n in (1, 2)]
        sides = self.builds(map(kernel, symbols), [kernel(symbol, stack=4) for symbol in symbols])
        self.assertRegex(self.table(*sides)[1], r"\(anonymous namespace\)::k  ")

    def test_json_has_the_records_of_a_listing(self):
        old, new = self.builds([kernel()], [kernel(spills=1)])
        change, = self.changes(old, new)
        for side, path in ("old", old), ("new", new):
            self.assertEqual(change[side], self.launchbounds("list", "--json", path).records("kernel")[0])
        self.assertEqual(self.changes(self.saved(old), self.saved(new)), [change])
        self.assertEqual(change["changes"], [{"name": "spills", "verdict": "worse", "old": 0, "new": 1}])

    def test_markdown_folds_the_rest_and_fits_a_comment(self):
        shown, _, folded = "\n".join(self.table("--markdown", *self.mixed())).partition("<details>")
        self.assertEqual((shown.count("| **worse** |"), shown.count("\n| ")), (2, 3))
        self.assertIn("4 more rows", folded)
        names = [f"k{n}" + "é" * 200 for n in range(500)]
        text = self.launchbounds("diff", "--markdown",
                                 *self.builds(map(kernel, names), [kernel(name, stack=4) for name in names]),
                                 status=1).bytes.decode()
        self.assertLess(len(text.encode()), 65536)
        self.assertEqual(text.count("| **worse** |") + int(re.search(r"did not fit: (\d+)", text)[1]), 500)

    def test_no_view_passes_on_a_control_character(self):
        sides = self.builds([kernel("k\x1b[2J\n\udcff")], [kernel("k\x1b[2J\n\udcff", stack=4)])
        for view in [], ["--markdown"], ["--json"]:
            self.assertNotRegex(self.launchbounds("diff", *view, *sides, status=1).bytes.decode(), "\x1b|2J\n")
        self.assertEqual(json.dumps(self.changes(self.saved(sides[0]), sides[1])[0]["causes"]), '["stack_bytes"]')


main()
