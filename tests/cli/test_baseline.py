"""--baseline, and the reading of saved listings. test_diff.py has the comparison itself."""
import itertools
import json
import re

from support.harness import CASES, SAMPLES, main
from support.objects import Objects, kernel


class Baseline(Objects):
    def save(self, *kernels, options=()):
        text = self.patch("--list", "--resources", "--json", *options, self.object(*kernels, name="old.o")).out
        self.write("base.json", text)
        return text

    def gate(self, *kernels, options=(), **expected):
        return self.patch("--check", "--baseline", "base.json", *options, self.object(*kernels), **expected).err

    def test_each_way_to_get_worse_is_shown_with_both_figures(self):
        for before, after, words in [
                ({"spills": 2}, {"spills": 3}, "spills rose from 2 to 3"),
                ({"spills": None}, {"spills": 1}, "spills rose from 0 to 1"),
                ({}, {"scalar_spills": 1}, "scalar_spills rose from 0 to 1"),
                ({"flat": 64, "lds": 16384}, {"flat": 64, "lds": 20000}, "occupancy fell from 13% to 9%"),
                ({}, {"stack": 4}, "stack_bytes rose from 0 to 4"),
                ({"vgprs": 64}, {"vgprs": 128}, "occupancy fell from 100% to 50%"),
                ({}, {"lds": 32768}, "occupancy fell from 100% to 25%"),
                ({"vgprs": 128, "flat": 1024}, {"vgprs": 129, "flat": 1024},
                 "occupancy fell from 50% to 0% at 1024 threads; launchable_threads fell"),
                ({}, {"flat": 512}, "max_threads changed from 256 to 512"),
                ({"reqd": [16, 16, 1]}, {}, "it has lost required_threads 16,16,1")]:
            self.save(kernel("first"), kernel(**before))
            self.gate(kernel("first"), kernel(**before), ids=[])
            err = self.gate(kernel("first"), kernel(**after), options=["-Wno-register-limit"], status=1, ids=["regression"])
            self.assertIn(f"error: 'k' (amdgpu for gfx90a) is worse than the baseline: {words}", err)
            self.assertIn("base.json:2:1: note: it was saved here", err)

    def test_new_removed_and_improved_kernels_are_notes(self):
        self.save(kernel("same"), kernel("better", spills=4, stack=16), kernel("old"))
        err = self.gate(kernel("fresh"), kernel("better"), kernel("same", vgprs=40), ids=[])
        self.assertEqual(re.findall(r"note: '(\w+)' \(.*?\) (.*) \[", err), [
            ("fresh", "is new: the baseline lacks it"),
            ("better", "has improved: spills fell from 4 to 0; stack_bytes fell from 16 to 0"),
            ("same", "has changed: registers rose from 32 to 40"),
            ("old", "is gone: the input lacks it")])
        self.assertTrue(err.endswith("k.o: 2 kernels (2 compiled) no worse than the baseline, 1 improved, "
                                     "1 changed, 1 new, 1 gone\n"), err)
        self.assertNotIn("gone", self.gate(kernel("same"), kernel("old"), options=["-k", "same"]))

    def test_many_notes_are_cut_short_unless_all_are_asked_for(self):
        self.save(kernel())
        kernels = [kernel(), *(kernel(f"k{n}") for n in range(25))]
        self.assertIn("not shown: 15", self.gate(*kernels))
        self.assertEqual(self.gate(*kernels, options=["-v"]).count("is new"), 25)

    def test_a_gate_that_compared_nothing_fails(self):
        self.save(kernel())
        self.assertIn("nothing was compared", self.gate(kernel("renamed"), status=1, ids=["unchecked"]))
        self.assertIn("no kernel was seen", self.gate(status=1, ids=["unchecked"]))
        self.write("base.json", self.fix("--list", "--resources", "--json", SAMPLES / "plain.fatbin").out)
        self.fix("--check", "--baseline=base.json", SAMPLES / "zstd.fatbin", ids=[])
        self.assertIn("no figure was compared", self.fix("--check", "--baseline=base.json", SAMPLES / "ptx-only.fatbin",
                                                         status=1).err)

    def test_a_figure_that_the_input_lacks_fails(self):
        self.save(kernel(stack=16))
        self.assertIn("stack_bytes was 16, and can no longer be read", self.gate(kernel(stack=None), status=1, ids=["unchecked"]))
        self.gate(kernel(stack=16, vgprs=None), status=1, ids=["unchecked"])
        self.gate(kernel(stack=16, spills=None), status=1, ids=["unchecked"])
        self.gate(kernel(stack=0, spills=None), ids=[])

    def test_a_launch_of_either_run_holds_for_both(self):
        launch = [self.rules("launches: [{threads: 64, dynamic_shared: 4096}]")]
        for saved_with, checked_with in ([], launch), (launch, []), (launch, launch):
            self.save(kernel(), options=saved_with)
            self.gate(kernel(vgprs=128), options=checked_with, ids=[])
            self.assertIn("occupancy fell from 50% to 38% at 64 threads",
                          self.gate(kernel(vgprs=129), options=checked_with, status=1, ids=["regression"]))

    def test_the_other_vendors_kernels_are_not_missed(self):
        self.write("base.json", self.launchbounds("list", "--json", self.object(kernel()), SAMPLES / "plain.fatbin").out)
        self.assertNotIn("gone", self.gate(kernel(), ids=[]))
        self.assertIn("the compiled code for this GPU is gone",
                      self.launchbounds("check", "--baseline=base.json", "k.o", status=1).err)

    def test_a_listing_that_is_not_whole_is_refused(self):
        lines = self.save(kernel("a"), kernel("b")).splitlines(True)
        failed = self.patch("--list", "--resources", "--json", "old.o", "missing.o", status=2).out.splitlines(True)
        for text, words in [(lines[:1], "no \"end\" record"), (lines[:2], "no \"end\" record"),
                            (lines[1:], "has 1 kernels, but was saved with 2"), (lines + lines[:1], "has 3 kernels"),
                            (failed, "records its own failure, so save it again: missing.o: cannot open"),
                            ([line for line in failed if '"diagnostic"' not in line], "could not read all its inputs"),
                            ([(CASES / "stored/baseline.json").read_text(), failed[2]], "records its own failure")]:
            self.write("base.json", "".join(text))
            self.assertIn(words, self.gate(kernel("a"), kernel("b"), status=2, ids=["incomplete"]))
        self.write("base.json", "".join(sorted(lines + lines)))
        self.gate(kernel("a"), kernel("b"), ids=[])

    def test_kernels_that_share_a_name_fail_only_if_no_pairing_passes(self):
        def gate(figures, **expected):
            files = [self.object(kernel(spills=spills, stack=stack), name=f"{n}.o")
                     for n, (spills, stack) in enumerate(figures)]
            return self.patch("--check", "--baseline=base.json", *files, **expected).err

        saved = [self.save(kernel(spills=spills, stack=stack)) for spills, stack in [(5, 5), (1, 9), (9, 1)]]
        self.write("base.json", "".join(saved))
        for order in itertools.permutations([(1, 1), (1, 4), (4, 4)]):
            gate(order, ids=[])
        for order in itertools.permutations([(5, 5), (4, 4), (9, 1)]):
            gate(order, status=1, ids=["regression"])
        self.assertIn("1 gone", gate([(9, 1), (1, 9)], ids=[]))

    def test_a_saved_kernel_vouches_for_one_kernel_only(self):
        same, worse = self.object(kernel(), name="same.o"), self.object(kernel(spills=1), name="worse.o")
        self.write("base.json", self.save(kernel()) * 3)
        for files, status, words in [([same] * 4, 0, "no worse than the baseline\n"),
                                     ([same] * 2, 0, "no worse than the baseline\n"),
                                     ([same, worse, same], 1, "spills rose from 0 to 1")]:
            self.assertIn(words, self.patch("--check", "--baseline=base.json", *files, status=status).err)

    def test_overloads_and_architectures_do_not_pair_with_each_other(self):
        self.save(kernel("_Z1kPf"), kernel("_Z1kPi", spills=9))
        err = self.gate(kernel("_Z1kPi"), kernel("_Z1kPf", spills=9), status=1, ids=["regression"])
        self.assertRegex(err, r"'k\(int\*\)' .* has improved.*\n.*'k\(float\*\)' .* is worse")
        self.write("base.json", self.save(kernel()).replace("gfx90a", "gfx908"))
        self.gate(kernel(), status=1, ids=["unchecked", "unchecked"])

    def test_a_range_keeps_its_one_or_two_values(self):
        def ir(waves):
            return self.write("k.ll", 'target triple = "amdgcn-amd-amdhsa"\n'
                              'define amdgpu_kernel void @k() #0 {\n  ret void\n}\n'
                              f'attributes #0 = {{ "amdgpu-waves-per-eu"="{waves}" }}\n')

        for waves, listed in ("1,1", [1, 1]), ("2", [2]):
            saved = self.patch("--list", "--resources", "--json", ir(waves))
            self.assertEqual(saved.records("kernel")[0]["bounds"]["waves_per_eu"], listed)
            self.assertIn(f"waves_per_eu={waves}\n", self.patch("--list", ir(waves)).out)
            self.patch("--check", "--baseline=-", ir(waves), input=saved.out, ids=[])
            self.assertIn(f"waves_per_eu changed from {waves} to 2,4",
                          self.patch("--check", "--baseline=-", ir("2,4"), input=saved.out, status=1).err)

    def test_a_name_that_is_not_utf8_finds_its_partner(self):
        self.save(kernel("k\udcff\x1b"))
        err = self.gate(kernel("k\udcff\x1b", stack=4), status=1, ids=["regression"])
        self.assertNotIn("\x1b", err)

    def test_a_baseline_as_people_save_it_gives_the_same_result(self):
        text = self.save(kernel("a"), kernel("b"), kernel("c", spills=1), options=["-Wspills"])
        records = [json.loads(line) for line in text.splitlines()]
        self.assertEqual([record["type"] for record in records], ["kernel", "kernel", "diagnostic", "kernel", "end"])
        for form in [text, text.replace("\n", "\r\n"), "\ufeff" + text, text.rstrip(), text.replace("\n", "\n\n"),
                     text.replace("\n", ""), text.replace('"line"', '"added_later":[{}],"line"'),
                     "\n".join(json.dumps(record, indent=2) for record in records),
                     "\n".join(json.dumps(record, sort_keys=True, separators=",:") for record in records)]:
            self.write("base.json", form)
            err = self.gate(kernel("a"), kernel("b"), kernel("c", spills=2), status=1, ids=["regression"])
            self.assertEqual((len(err.splitlines()), err.count("spills rose from 1 to 2")), (2, 1), err)
        self.patch("--check", "--baseline", "-", "old.o", input=text, ids=[])

    def test_a_damaged_baseline_is_an_error_with_its_line(self):
        good = self.save(kernel()).splitlines(True)[0]
        for bad, name, words in [
                (good[:-30] + "\n", "syntax", "not valid JSON"),
                (good.replace('"name":"k"', '"name":"k\\q"'), "syntax", "not valid JSON"),
                (good.replace('"file":', '"file" '), "syntax", "not valid JSON"),
                (good.replace('"name":"k"', '"name":"k\\u0000"'), "syntax", "holds \\u0000, which no listing has"),
                (good.replace('"line"', '"\\u0000"'), "syntax", "holds \\u0000, which no listing has"),
                ("<<<<<<< HEAD\n", "syntax", "no JSON object"),
                (good.rstrip() + "}\n", "syntax", "no JSON object"),
                (f"[{good}]", "syntax", "a JSON array"),
                (good.replace('"spills":0', '"spills":"0"'), "wrong-format", '"spills"'),
                (good.replace('"spills":0', '"spills":-1'), "wrong-format", '"spills"'),
                (good.replace('"spills":0,', ""), "wrong-format", '"spills"'),
                (good.replace('"max_waves":8', '"max_waves":0'), "wrong-format", '"occupancy"'),
                (good.replace('"percent":100', '"percent":101'), "wrong-format", '"occupancy"'),
                (good.replace('"scalar_spills":0', '"scalar_spills":"0"'), "wrong-format", '"scalar_spills"'),
                (good.replace('"cu_mode":0', '"cu_mode":"0"'), "wrong-format", '"cu_mode" in "basis"'),
                ('{"type":"end"}\n', "wrong-format", '"kernels"'),
                (good.replace("max_threads", "max_thread"), "wrong-format", '"bounds"'),
                (good.replace('"kernel"', '"kernal"'), "wrong-format", '"type"'),
                (self.patch("--list", "--json", "old.o").out, "wrong-format", "saved without --resources")]:
            self.write("base.json", good + good + bad + good)
            self.assertRegex(self.gate(kernel(), status=2, ids=[name]), "^base.json:3:1: error: .*" + re.escape(words))

    def test_a_stored_baseline_is_still_read(self):
        self.assertIn("no worse than the baseline",
                      self.fix("--check", "--baseline", CASES / "stored/baseline.json", SAMPLES / "plain.fatbin").err)

    def test_a_file_that_is_no_baseline_is_named_for_what_it_is(self):
        good = self.save(kernel())
        for content, name, words in [(good.encode("utf-16"), "wrong-format", "UTF-16"),
                                     ("", "empty-input", "holds no kernel"),
                                     (good.replace("null", "null\0", 1), "syntax", "a NUL byte"),
                                     (self.patch("--list", "--resources", "old.o").out, "syntax", "a table")]:
            self.write("base.json", content)
            self.assertIn(words, self.gate(kernel(), status=2, ids=[name]))
        self.patch("--check", "--baseline=missing", "old.o", status=2, ids=["io"])


main()
