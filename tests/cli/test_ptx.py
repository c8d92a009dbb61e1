"""The safety policy, repairs, findings and layout, on PTX."""
from support.harness import CASES, HEADER, Case, main, module, ptx

THREE = ".maxntid {}, 1, 1".format


class Policy(Case):
    def edit(self, before, options, after, ids=(), **kernel):
        result = self.fix(*options.split(), "-", input=ptx(*before, **kernel), ids=list(ids))
        self.assertEqual(result.out, ptx(*after, **kernel))
        self.assertEqual(self.fix(*options.split(), "-", input=result.out).out, result.out)

    def refuse(self, before, options, name, status=1, **kernel):
        path = self.write("k.ptx", ptx(*before, **kernel))
        result = self.fix(*options.split(), "k.ptx", status=status, ids=[name])
        self.assertEqual(path.read_text(), ptx(*before, **kernel))
        return result.err

    def test_safe_edits(self):
        self.edit([], "--launch-bounds 256,2,4", [THREE(256), ".minnctapersm 2", ".maxclusterrank 4"])
        self.edit([".maxntid 256"], "--maxntid 16x8", [".maxntid 16, 8, 1"])
        self.edit([".maxntid 0x100"], "--maxntid 256", [".maxntid 0x100"])
        self.edit([".maxntid 256"], "--reqntid 4,32 --sycl-order", [".reqntid 32, 4, 1"])
        self.edit([".maxntid 256"], "--strip maxntid --reqntid 64", [".reqntid 64, 1, 1"])
        self.edit([".reqntid 64"], "--maxntid 256", [".reqntid 64"])
        self.edit([".maxnreg 32"], "--maxnreg 64", [".maxnreg 64"])
        self.edit([".maxclusterrank 4"], "--reqnctapercluster 2,2", [".reqnctapercluster 2, 2, 1"])

    def test_loosening_needs_force(self):
        for before, options, after in [
                (".maxntid 128", "--maxntid 256", THREE(256)),
                (".maxntid 128", "--strip all --maxntid 256", THREE(256)),
                (".maxntid 128", "--reqntid 256", ".reqntid 256, 1, 1"),
                (".maxntid 128", "--strip maxntid --reqntid 256", ".reqntid 256, 1, 1"),
                (".reqntid 128", "--reqntid 64", ".reqntid 64, 1, 1"),
                (".reqntid 128", "--reqntid 64,2", ".reqntid 64, 2, 1"),
                (".maxclusterrank 2", "--maxclusterrank 4", ".maxclusterrank 4"),
                (".reqnctapercluster 2", "--reqnctapercluster 1,2", ".reqnctapercluster 1, 2, 1")]:
            with self.subTest(options):
                self.assertIn("regenerate", self.refuse([before], options, "loosen"))
                self.edit([before], "--force " + options, [after])

    def test_message_has_place_and_values(self):
        self.assertEqual(self.refuse([".maxntid 128"], "--maxntid 256", "loosen").splitlines()[0],
                         "k.ptx:5:1: error: raising .maxntid of 'k' from 128 to 256 is unsafe [loosen]")

    def test_strips(self):
        self.edit([".maxntid 128", ".maxnreg 32"], "--strip .maxnreg", [".maxntid 128"])
        self.edit([".maxntid 128"], "--strip max_flat_workgroup_size", [], ["loosen"])
        self.edit([".reqntid 128", ".reqnctapercluster 2"], "--strip all --force",
                  [".reqnctapercluster 2"])
        self.refuse([".blocksareclusters", ".reqntid 32", ".reqnctapercluster 2"],
                    "--force --strip reqntid", "blocks-are-clusters", header=HEADER.replace("8.0", "9.0"))

    def test_conflicts(self):
        self.refuse([".reqntid 256"], "--maxntid 128", "conflict")
        self.refuse([".reqntid 256"], "--force --maxntid 128", "conflict")
        self.refuse([".maxntid 64", ".reqntid 128"], "", "conflict")
        self.refuse([".maxnreg 32", ".maxnreg 64"], "", "conflict")
        self.edit([".maxnreg 32", ".maxnreg 64"], "--maxnreg 64", [".maxnreg 64"])

    def test_if_unset(self):
        self.edit([".reqntid 64"], "--if-unset --launch-bounds 32,2", [".reqntid 64", ".minnctapersm 2"])
        self.edit([".maxntid 64"], "--if-unset --reqntid 32", [".maxntid 64"])
        self.edit([".reqntid 64"], "--if-unset --maxntid 128 --strip reqntid", [THREE(128)], ["loosen"])

    def test_repairs(self):
        self.edit([".maxntid 64", ".maxntid 64"], "", [".maxntid 64"], ["duplicate"])
        self.edit([".maxntid 64", ".reqntid 64"], "", [".reqntid 64"], ["redundant-max"])
        self.edit([".maxnreg 0"], "", [], ["zero-bound"])
        self.edit([".maxntid 64", ".maxnctapersm 4"], "", [".maxntid 64", ".minnctapersm 4"],
                  ["old-directive"])
        old = HEADER.replace("sm_90", "sm_80")
        self.edit([".maxclusterrank 2"], "", [], ["cluster-target"], header=old)
        self.edit([], "--launch-bounds 64,0,2", [THREE(64)], ["cluster-target"], header=old)
        result = self.fix("-", input=b"\xef\xbb\xbf" + ptx().encode() + b"// end\0\0",
                          ids=["stray-bytes"] * 2)
        self.assertEqual(result.out, ptx() + "// end")

    def test_findings(self):
        self.refuse([".maxntid 64"], "--reqntid 2048", "block-size")
        self.refuse([], "--reqntid 1,1,65", "block-size")
        self.refuse([], "--maxntid 4294967295", "block-size")
        self.assertIn("1024 x 128 = 131072",
                      self.refuse([".reqntid 1024"], "--maxnreg 128", "register-file"))
        self.refuse([], "--check --arch sm_86", "arch-mismatch")
        self.refuse([], "-Wunbounded -Werror", "unbounded")
        self.refuse([], "-Werror=unbounded", "unbounded")
        for lines, name in [([".maxntid 2048"], "unreachable"), ([".minnctapersm 2"], "min-blocks"),
                            ([".maxclusterrank 16"], "cluster-size"), ([".maxnreg 8"], "max-registers"),
                            ([".maxntid 1024", ".maxnreg 128"], "register-file"),
                            ([".from_a_later_isa 3, \"x\""], "unknown-directive")]:
            self.edit(lines, "", lines, [name])
            self.edit(lines, f"-Werror -Wno-{name}", lines)
            self.edit(lines, f"-Werror -Wno-error={name}", lines, [name])
            self.edit(lines, "-q", lines)
        self.edit([], "--arch sm_999", [], ["unknown-arch"])

    def test_clamp_takes_the_tightest_arch(self):
        old = HEADER.replace("sm_90", "sm_80")
        self.edit([".maxntid 512", ".minnctapersm 9"], "--clamp --arch sm_80 --arch sm_86",
                  [".maxntid 512", ".minnctapersm 3"], header=old)

    def test_setmaxnreg(self):
        kernel = {"header": HEADER.replace("sm_90", "sm_90a"), "body": "setmaxnreg.dec.sync.aligned.u32 96;"}
        pinned = [".maxntid 384", ".minnctapersm 1"]
        self.edit(pinned, "", pinned, **kernel)
        self.edit(pinned, "--strip minnctapersm", pinned[:1], ["setmaxnreg"], **kernel)
        self.edit(pinned, "--maxnreg 128", pinned + [".maxnreg 128"], ["setmaxnreg"], **kernel)
        self.refuse(pinned, "--minnctapersm 2", "setmaxnreg", **kernel)
        self.edit(pinned[:1], "--minnctapersm 1", pinned, **kernel)
        self.edit(pinned[:1], "--maxnreg 128", pinned[:1] + [".maxnreg 128"], ["setmaxnreg"], **kernel)

    def test_setmaxnreg_counts(self):
        def kernel(operation, count):
            return {"header": HEADER.replace("sm_90", "sm_90a"), "body": f"setmaxnreg.{operation}.sync.aligned.u32 {count};"}

        pinned = [".maxnreg 128"]
        for operation in "inc", "dec":
            for count in "0", "16", "100", "264", "-24", "%r1", "0x100000018":
                self.assertIn(f"count '{count}' in 'k'", self.refuse(pinned, "", "setmaxnreg", **kernel(operation, count)))
            for count in "24", "0x20", "WARP_SZ", "4 * 8", "256 - 160", "96 /* 16 */":
                self.edit(pinned, "", pinned, **kernel(operation, count))
        refusal = self.fix("--check", CASES / "faults/setmaxnreg-16.ptx", status=1, ids=["setmaxnreg"]).err
        self.assertRegex(refusal, r":13:3: error: .*'16'.* a multiple of 8 from 24 to 256")

    def test_extern_callee(self):
        path = CASES / "faults/calls-extern.ptx"
        self.fix("--list", "--maxnreg", "32", path, ids=[])
        self.fix("--list", "-Wextern-callee", path, ids=[])
        warning = self.fix("--list", "-Wall", "--maxntid", "1024", path, ids=["extern-callee"]).err
        self.assertIn(":7:3: warning: the edit caps 'top' at 64 registers, but it calls the .extern function 'helper'", warning)

        long_name = "_Z" + "x" * 5000
        header = (HEADER + ".extern .func (.param .b32 r) far\n(.param .b32 near);\n.func near() { ret; }\n"
                  f".extern .func {long_name}();\n.extern .func (.param .b32 r) vprintf(.param .b64 a);\n")
        for body, ids in [("call.uni (r),\n far, (a);", ["extern-callee"]),
                          ("call near; @%p call (r), far, (a); call (r), far, (a);", ["extern-callee"]),
                          ("mov.b32 %r, 0;\n" * 20000 + f"call {long_name};", ["extern-callee"]),
                          ("call near;", []), ("call (r), vprintf, (a);", []), ("call (far), farther;", []),
                          ("// call far;", []), ("mov.u64 %call, far;", [])]:
            self.edit([], "-Wextern-callee --maxnreg 32", [".maxnreg 32"], ids, header=header, body=body)
        calls = {"header": header, "body": "call (r), far, (a);"}
        self.edit([".maxnreg 32"], "-Wextern-callee --maxnreg 64", [".maxnreg 64"], **calls)
        self.edit([], "-Wextern-callee --maxntid 128", [THREE(128)], **calls)

    def test_target(self):
        old = ".version 7.0\n.target sm_80, debug\n"
        result = self.fix("--target", "sm_90a", "-", input=ptx(".maxclusterrank 2", header=old), ids=[])
        self.assertEqual(result.out, ptx(".maxclusterrank 2", header=".version 8.0\n.target sm_90a, debug\n"))
        raised = self.fix("--target", "sm_88", "-", input=ptx(header=old), ids=[])
        self.assertEqual(raised.out, ptx(header=".version 9.0\n.target sm_88, debug\n"))
        self.assertIn("left to ptxas", self.fix("--target", "sm_80", "-", input=ptx()).err)
        self.refuse([".reqnctapercluster 2"], "--target sm_80", "cluster-target")

    def test_typed_values(self):
        for options in ["--maxntid 0", "--maxntid 1,2,3,4", "--maxntid 4294967296", "--maxnreg 1,2",
                        "--maxntid 128.0", "--maxntid=-1", "--maxntid 16,", "--launch-bounds 16x8",
                        "--launch-bounds 1,2,3,4", "--launch-bounds 4294967296", "--arch hopper"]:
            self.refuse([], options, "invalid-value", status=2)
        self.refuse([], "--maxntid 64 --launch-bounds 128", "usage", status=2)
        self.assertIn("'maxntid'", self.refuse([], "--strip maxtid", "unknown-key", status=2))
        self.edit([], "--launch-bounds=64,-1", [THREE(64)], ["launch-bounds"])
        self.edit([], "--launch-bounds 16,8", [THREE(16), ".minnctapersm 8"], ["launch-bounds"])


class Text(Case):
    def test_insertions_follow_the_layout(self):
        for before, after in [
                (".entry k() {}", ".entry k() .maxnreg 64 {}"),
                (".entry k{}", ".entry k .maxnreg 64{}"),
                (".entry k()\r\n  {}", ".entry k()\r\n  .maxnreg 64\r\n  {}"),
                (".entry k() // @k\n{}", ".entry k() // @k\n.maxnreg 64\n{}"),
                (".entry k()\n\t.maxntid 32\n{}", ".entry k()\n\t.maxntid 32\n\t.maxnreg 64\n{}")]:
            self.assertEqual(self.fix("--maxnreg", "64", "-", input=HEADER + before).out, HEADER + after)
            self.assertEqual(self.fix("--strip", "maxnreg", "-", input=HEADER + after).out, HEADER + before)

    def test_a_number_never_touches_a_dot(self):
        text = HEADER + ".entry k .maxnreg 64 .maxntid 0x80.explicitcluster{}"
        self.assertIn("64 .explicit", self.fix("--strip", "maxntid", "-", input=text).out)
        self.assertIn("1 .explicit", self.fix("--maxntid", "32", "-", input=text).out)

    def test_source_sections_hold_any_text(self):
        section = '.nv_intermediate_source_section { .code { .source_begin " } /* .entry x{\n.source_end } }\n'
        self.assertEqual(list(self.bounds("ptx-fix", "-", input=ptx(header=HEADER + section))), ["k"])

    def test_dwarf_lines_are_no_open_declaration(self):
        text = (CASES / "faults/dwarf-lines.ptx").read_text()
        self.assertEqual(self.fix("--maxnreg", "32", "-", input=text).out, text.replace("{", ".maxnreg 32\n{"))
        self.assertIn("cut short", self.fix("-", input=text + ".section .debug_loc", status=2, ids=["syntax"]).err)

    def test_every_cut_of_a_kernel_is_an_error(self):
        text = ptx(".maxntid 64, 2")
        paths = [self.write(f"{n}.ptx", text[:n]) for n in range(len(HEADER + ".visible"), len(text) - 1)]
        self.fix(*paths, status=2, ids=["syntax"] * len(paths))

    def test_a_nul_ends_the_text_wherever_it_lies(self):
        """The lengths put it behind the first bytes that are searched, and behind the first reads."""
        for lines in 0, 1000, 30000:
            code = "{ mov.b32 {%rs1, %rs2}, %r1; }\n" * lines
            for what, text in [("body", ptx(body=code + "\0")), ("comment", ptx(body=f"/* {code}\0 */")),
                               ("string", ptx(body=f'{code}.pragma "\0";')),
                               ("kernel header", ptx(f"/* {code} */\0"))]:
                with self.subTest(what, lines=lines):
                    self.assertIn(f"a NUL byte ends the text inside the {what}",
                                  self.fix("--check", "-", input=text, status=2, ids=["syntax"]).err)
            first = ptx(body=code)
            two = first + "\0" + ptx(name="hidden", header="")
            self.assertIn(f":{len(first.splitlines()) + 1}:1: error: text follows a NUL byte",
                          self.fix("--check", "-", input=two, status=2).err)

    def test_a_body_ends_with_its_own_brace(self):
        body = "{" * 300 + ' /* } */ "}" ( } ) {\n' + "}" * 300
        text = ptx(body=body) + ptx(name="next", header="")
        self.assertEqual(list(self.bounds("ptx-fix", "-", input=text)), ["k", "next"])
        self.assertIn("this '}' closes nothing", self.fix("--check", "-", input=ptx(body=body + "}"), status=2).err)

    def test_line_ends_and_pasted_spaces(self):
        text = ptx(".maxntid 64", body="ret; // done")
        self.assertEqual(self.bounds("ptx-fix", "-", input=text.replace(" // done", "").replace("\n", "\r")),
                         {"k": {"max_threads": [64, 1, 1]}})
        self.assertIn("bare CR", self.fix("-", input=text.replace("\n", "\r"), status=2, ids=["syntax"]).err)
        for word in ".entry", ".maxntid":
            pasted = text.replace(word + " ", word + "\u00a0")
            self.assertIn("not ASCII", self.fix("-", input=pasted, status=2, ids=["syntax"]).err)

    def test_other_input_is_named(self):
        for content, name, words in [
                (b"", "empty-input", "empty"), (b"// only\n", "empty-input", "compiler"),
                (b"hello", "wrong-format", ".version"), (ptx().encode("utf-16"), "wrong-format", "UTF-16"),
                (CASES / "amdgpu/v5.hsaco", "wrong-format", "amdgpu-note-patch"),
                (CASES / "amdgpu/v5.s", "wrong-format", "amdgpu-note-patch"),
                (CASES / "ir/13-hip-flat-amdgpu.ll", "wrong-format", "amdgpu-note-patch")]:
            self.assertIn(words, self.fix(self.write("input", content), status=2, ids=[name]).err)
        self.assertIn("ptx-fix", self.patch("-", input=ptx(), status=2).err)

    def test_selection(self):
        text = module("scale", "scale2") + ptx(".reqntid 4096", name="broken", header="")
        edited = self.fix("--maxnreg", "32", "-k", "scale", "-", input=text, ids=[]).out
        self.assertEqual(edited, text.replace("scale()\n", "scale()\n.maxnreg 32\n"))
        result = self.fix("-k", "sc?le*", "-k", "borken", "-", input=text, status=1, ids=["no-match"])
        self.assertIn("did you mean 'broken'", result.err)
        self.assertTrue(result.out.splitlines()[-1].startswith("#error"))
        self.fix("--list", "-k", "none", "-", input=text, status=1)

    def test_check_and_list(self):
        path = self.write("k.ptx", ptx(".maxntid 256", ".minnctapersm 2", name="_Z1kPf"))
        self.assertEqual(self.kernels("ptx-fix", "k.ptx"), [{
            "type": "kernel", "file": "k.ptx", "member": None, "format": "ptx", "arch": "sm_90",
            "symbol": "_Z1kPf", "name": "k", "line": 4,
            "bounds": {"max_threads": [256, 1, 1], "min_blocks": 2}}])
        self.assertRegex(self.fix("--list", "--maxntid", "8,8", path).out, r"ptx +sm_90 +k +max_threads=8,8,1 ")
        self.assertIn("would change .maxntid of 'k' from 256 to 64",
                      self.fix("--check", "--maxntid", "64", path, status=1).err)
        self.assertEqual(self.fix("--check", "--maxntid", "256", path).err, "")
        self.assertEqual(self.fix("k.ptx").err, "ptx-fix: k.ptx: 1 kernel checked, nothing to change\n")
        self.fix("--list", "-", input=ptx(".reqntid 4096"), ids=["block-size"])
        refusal, = self.fix("--json", "--maxntid", "512", "k.ptx", status=1, ids=[]).records("diagnostic")
        self.assertEqual([refusal[k] for k in ("severity", "id", "file", "line", "column")],
                         ["error", "loosen", "k.ptx", 5, 1])
        self.assertIn("--force", refusal["notes"][0]["message"])


main()
