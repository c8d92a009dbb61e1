"""The policy on AMDGPU, and metadata that no compiler writes."""
import struct

from support import layouts
from support.harness import CASES, Case, main

V5 = CASES / "amdgpu/v5.hsaco"
PROGRAM = "amdgpu-note-patch"


def note(**keys):
    kernel = {".max_flat_workgroup_size": 256, ".name": "k", **{"." + k: v for k, v in keys.items()}}
    return layouts.relocatable(layouts.pack({"amdhsa.kernels": [kernel]}))


class Policy(Case):
    def after(self, kernel, options, ids=()):
        edited = self.patch("-k", kernel, *options.split(), "-", input=V5.read_bytes(), ids=list(ids)).bytes
        found = self.bounds(PROGRAM, "-", input=edited)[kernel]
        return found["max_threads"][0], found.get("required_threads")

    def test_safe_edits(self):
        self.assertEqual(self.after("plain", "--reqd 64,2"), (256, [64, 2, 1]))
        self.assertEqual(self.after("plain", "--max-flat-workgroup-size 16,8"), (128, None))
        self.assertEqual(self.after("fixed", "--max-flat-workgroup-size 512"), (128, [64, 2, 1]))
        self.assertEqual(self.after("fixed", "--strip all", ["loosen"]), (128, None))
        self.assertEqual(self.after("plain", "--strip min_blocks"), (256, None))

    def test_force_raises_the_flat_limit_as_far_as_needed(self):
        self.assertEqual(self.after("plain", "--force --reqd 20,20"), (400, [20, 20, 1]))
        self.assertEqual(self.after("fixed", "--force --reqd 32"), (128, [32, 1, 1]))

    def test_if_unset(self):
        self.assertEqual(self.after("plain", "--if-unset --reqd 64"), (256, [64, 1, 1]))
        self.assertEqual(self.after("plain", "--if-unset --max-flat-workgroup-size 64"), (256, None))
        self.assertEqual(self.after("wide", "--if-unset --max-flat-workgroup-size 64"), (64, None))

    def test_refusals(self):
        for options, status, name in [
                ("-k plain --reqd 512", 1, "loosen"), ("-k fixed --reqd 128", 1, "loosen"),
                ("-k plain --max-flat-workgroup-size 512", 1, "loosen"),
                ("-k fixed --max-flat-workgroup-size 64", 1, "conflict"),
                ("-k wide --force --reqd 2048", 1, "block-size"), ("-Werror=unbounded", 1, "unbounded"),
                ("--strip max_threads", 2, "usage"), ("--resources", 2, "usage")]:
            result = self.patch(*options.split(), "-", input=V5.read_bytes(), status=status, ids=[name])
            self.assertEqual(result.bytes, b"")

    def test_cluster_dims_are_only_compared(self):
        rules = self.write("r.yaml", "rules: [{kernel: '*', required_cluster_blocks: 4}]")
        original = (CASES / "amdgpu/cluster.hsaco").read_bytes()
        self.assertEqual(self.patch("--rules", rules, "-", input=original, ids=["read-only"] * 2).bytes, original)


class Metadata(Case):
    def test_unknown_keys_and_wide_encodings_survive(self):
        others = layouts.pack([".name", "k", ".max_flat_workgroup_size", b"\xd3" + struct.pack(">q", 256),
                               ".new", [b"\xc4\x02ab", b"\xcb" + bytes(8), b"\xd4\x01\x02", {7: b"\xc0"}]])[1:]
        original = layouts.relocatable(layouts.pack({"amdhsa.kernels": [b"\xdf\0\0\0\3" + others]}) + bytes(5))
        edited = self.patch("--reqd", "8,8", "-", input=original, ids=[]).bytes
        self.assertIn(others, edited)
        self.assertEqual(self.patch("--force", "--strip", "reqd", "-", input=edited).bytes, original)

    def test_objects_that_a_release_stored_can_be_undone(self):
        for patched, original in [("note-moved.hsaco", V5),
                                  ("note-moved-with-record.hsaco", CASES / "stored/note-in-the-middle.hsaco")]:
            undone = self.patch("-k", "plain", "--strip", "reqd", CASES / "stored" / patched, "-o", "-")
            self.assertTrue(undone.bytes == original.read_bytes())

    def test_a_gpu_that_the_table_lacks_is_named_by_the_note(self):
        kernel = {".max_flat_workgroup_size": 256, ".name": "k"}
        metadata = {"amdhsa.kernels": [kernel], "amdhsa.target": "amdgcn-amd-amdhsa--gfx1999:xnack-"}
        image = layouts.with_flags(layouts.relocatable(layouts.pack(metadata)), 0xFE)
        assembly = (CASES / "amdgpu/v5.s").read_text().replace("gfx90a", "gfx1999:xnack-")
        rules = self.write("r.yaml", "rules: [{kernel: '*', arch: 'gfx19*', hint_threads: 32}]")
        for content in image, assembly:
            edited = self.patch("--rules", rules, "-", input=content, ids=[]).bytes
            found = self.kernels(PROGRAM, "-", input=edited)[0]
            self.assertEqual((found["arch"], found["bounds"]["hint_threads"]), ("gfx1999:xnack-", [32, 1, 1]))

    def test_spills_stack_and_full_groups_are_read(self):
        rules = self.write("r.yaml", "rules: [{kernel: k, max_spills: 2, max_stack_bytes: 16, required_threads: 64}]")
        for keys, ids, words in [
                ({"vgpr_spill_count": 2, "private_segment_fixed_size": 16, "uses_dynamic_stack": False}, [], "would set"),
                ({"vgpr_spill_count": 3, "private_segment_fixed_size": 16}, ["over-budget"], "has 3 "),
                ({"vgpr_spill_count": 0, "private_segment_fixed_size": 20}, ["over-budget"], "has 20 bytes"),
                ({"private_segment_fixed_size": 20, "uses_dynamic_stack": True}, ["unchecked"], "no fixed size"),
                ({"uniform_work_group_size": 1}, ["partial-group"], "full groups"),
                ({"uniform_work_group_size": 0}, [], "would set")]:
            keys = {"vgpr_spill_count": 0, "sgpr_spill_count": 0, "private_segment_fixed_size": 0, **keys}
            booleans = {key: b"\xc3" if value else b"\xc2" for key, value in keys.items() if isinstance(value, bool)}
            lines = "".join(f"  .{key}: {str(value).lower()}\n" for key, value in keys.items())
            block = f"amdhsa.kernels:\n- .name: k\n  .max_flat_workgroup_size: 256\n{lines}"
            for content in note(**{**keys, **booleans}), f".amdgpu_metadata\n{block}.end_amdgpu_metadata\n":
                result = self.patch("--check", "-Wpartial-group", "--rules", rules, "-", input=content, status=1, ids=ids)
                self.assertIn(words, result.err)

    def test_bad_values(self):
        for keys, name in [({"reqd_workgroup_size": [64, 0, 1]}, "invalid-value"),
                           ({"reqd_workgroup_size": [b"\xff", 1, 1]}, "invalid-value"),
                           ({"max_flat_workgroup_size": 0}, "invalid-value"),
                           ({"reqd_workgroup_size": [64, 8, 1]}, "conflict")]:
            self.patch("-", input=note(**keys), status=1, ids=[name])

    def test_false_sizes_are_refused_with_their_offset(self):
        for payload in [b"\xdd\xff\xff\xff\xff", b"\x81\xa1x\xdf\x7f\xff\xff\xff", b"\x81\xdb\xff\xff\xff\xff",
                        b"\x81\xc1\0", b"\x80", b"", layouts.pack({"amdhsa.kernels": [5]})]:
            result = self.patch("-", input=layouts.relocatable(payload), status=2, ids=["malformed"])
            self.assertRegex(result.err, "^<stdin>:0x[0-9a-f]+: ")

    def test_a_second_copy_that_comgr_would_read_is_refused(self):
        for name in "v2.hsaco", "v5.hsaco":
            image = layouts.with_copied_notes((CASES / "amdgpu" / name).read_bytes())
            result = self.patch("-k", "plain", "--reqd", "8", "-", input=image, status=2, ids=["unsupported"])
            self.assertIn("PT_NOTE points at other metadata", result.err)

    def test_a_cut_object_is_refused(self):
        image = V5.read_bytes()
        paths = [self.write(str(n), image[:n]) for n in (20, 63, 64, 600, 5000, len(image) - 1)]
        self.patch("--reqd", "8", *paths, status=2, ids=["malformed"] * len(paths))

    def test_names_stay_text(self):
        image = note(name="a\x1b[2J\n\"\udcff\u009b\u202e", reqd_workgroup_size=[64])
        result = self.patch("--list", "-", input=image)
        for text in result.out, result.err:
            self.assertIn('a\\x1b[2J\\x0a"\\xff\\xc2\\x9b\\xe2\\x80\\xae', text)
        kernel, = self.kernels(PROGRAM, "-", input=note(name="a\x1b\n\"é"))
        self.assertEqual(kernel["symbol"], "a\x1b\n\"é")
        self.assertIn("\\xff", self.kernels(PROGRAM, "-", input=image)[0]["symbol"])


class Assembly(Case):
    def test_macro_arguments_are_unknown(self):
        path = self.write("m.s", CASES / "handwritten/macro.s")
        new, old = self.kernels(PROGRAM, "m.s")
        self.assertEqual((new["bounds"], new["unknown"]), ({}, ["max_threads", "required_threads"]))
        self.assertEqual(old["bounds"], {"max_threads": [512, 1, 1]})
        result = self.patch("-q", "--force", "--reqd", "64", "m.s", status=1, ids=["unknown-value"] * 2)
        line = int(result.err.split(":")[1])
        self.assertIn(".reqd_workgroup_size", path.read_text().splitlines()[line - 1])

    def test_a_loop_does_not_end_the_macro_around_it(self):
        block = '.amdgpu_metadata\namdhsa.kernels: [{.name: "\\name", .max_flat_workgroup_size: 64}]\n.end_amdgpu_metadata\n'
        for loop in ".rept 2", ".REPT 2", ".rep 2", ".irp x, 1", ".irpc x, 12":
            text = f".macro M name\n{loop}\n.endr\n{block}.endm\n"
            self.assertEqual(list(self.bounds(PROGRAM, "-", input=text)), ["\\name"])

    def test_comments_and_line_ends_stay(self):
        text = (CASES / "handwritten/commented.s").read_text()
        edited = self.patch("--max-flat-workgroup-size", "64", "-k", "copy", "-", input=text).out
        self.assertEqual(edited, text.replace("0x100  #", "64  #"))
        edited = self.patch("--reqd", "8", "-", input=(CASES / "handwritten/unindented-crlf.s").read_bytes()).out
        self.assertEqual(edited.count("\n"), edited.count("\r\n"))

    def test_a_block_comment_adds_nothing_to_the_indentation(self):
        block = ".amdgpu_metadata\namdhsa.kernels:\n  - .name: k\n{}.max_flat_workgroup_size: {}\n{}.end_amdgpu_metadata\n"
        for line_end in "\n", "\r\n":
            for start in "    /* c */", "  /* c */  ", "    /* a *//* b */", "    /* a\n\n*/":
                def text(limit, rest=""):
                    return block.format(start, limit, rest).replace("\n", line_end)

                edited = self.patch("--max-flat-workgroup-size", "64", "-", input=text(256), ids=[]).out
                self.assertEqual(edited, text(64))
                error = self.patch("-", input=text(256, "    .reqd_workgroup_size: [0, 1, 1]\n"), status=1).err
                self.assertTrue(error.startswith(f"<stdin>:{5 + start.count(chr(10))}:5: "), error)

    def test_includes_are_not_followed(self):
        advice = "note: includes are not followed; assemble this file, and patch the object"
        split = (CASES / "faults/split.s").read_text()
        for text in split, split.replace(".include", ".INCLUDE"), split.replace(".include", "#include"):
            result = self.patch("--reqd", "64", "-", input=text, status=1, ids=["no-note"])
            self.assertIn("<stdin>:12:1: " + advice, result.err)
            self.assertNotIn("launch it", result.err)
        for text in '.include "split.s"\n', '; wrapper\n  .include "a.inc"\nPROLOGUE k\n':
            self.assertIn(advice, self.patch("--reqd", "64", "-", input=text, status=2, ids=["wrong-format"]).err)
        outer = self.patch("--reqd", "64", CASES / "faults/outer.s", "-o", "-", status=1, ids=["unchecked"])
        self.assertIn(advice[len("note: "):], outer.err)
        other = (CASES / "faults/meta.inc").read_text().replace(": k", ": other")
        self.assertIn(advice, self.patch("--reqd", "64", "-", input=split + other, ids=["no-note", "skipped-member"]).err)
        self.patch("--reqd", "64", "-k", "other", "-", input=split + other, ids=[])

    def test_short_sizes_are_padded(self):
        text = (CASES / "handwritten/commented.s").read_text()
        for good, short in [("[64, 1, 1]", "[64]"), ("    - 1\n    - 1\n", "")]:
            self.assertEqual(self.patch("-", input=text.replace(good, short), ids=["short-size"]).out, text)
        self.assertIn(": [ 64, 1, 1 ]   ; one", self.patch("-", input=text.replace("[64, 1, 1]", "64")).out)

    def test_an_edit_that_would_not_read_back_is_refused(self):
        block = ".amdgpu_metadata\namdhsa.kernels:\n- .name: k\n  .max_flat_workgroup_size: 64\n  "
        block += "? .reqd_workgroup_size\n  : 5\n.end_amdgpu_metadata\n"
        self.assertEqual(self.patch("-q", "-", input=block, status=2, ids=["unsupported"]).out, "")

    def test_broken_blocks(self):
        text = (CASES / "amdgpu/v5.s").read_text()
        self.patch("-", input=text[:-100], status=2, ids=["syntax"])
        self.patch("-", input=text.replace("\n", "\r"), status=2, ids=["syntax"])
        self.patch("-", input=text[:text.index("\t.amdgpu_metadata")], status=1, ids=["no-note"])
        self.patch("-", input=".text /*" + text, status=2, ids=["syntax"])
        self.assertNotIn("ptx-fix", self.patch("-", input="/*" + text, status=2, ids=["wrong-format"]).err)
        self.patch("-", input=text.replace("\t.amdgpu_metadata", '"a b": .amdgpu_metadata'), status=2, ids=["syntax"])
        self.patch("-", input="\t.amdgpu_pal_metadata\n", status=2, ids=["unsupported"])


main()
