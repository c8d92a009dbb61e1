"""The one command: its subcommands, input of both vendors, and directories."""
import os
import shutil
import socket
import struct

from support import layouts
from support.harness import BIN, CASES, EXAMPLES, HEADER, SAMPLES, Case, main, plain_build_only, ptx

PTX, HSACO, CUBIN = EXAMPLES / "sample.ptx", EXAMPLES / "sample.hsaco", EXAMPLES / "before.cubin"
BOTH = SAMPLES / "offload-host.o"  # gfx906 code, and PTX for sm_80
EDITORS = "ptx-fix", "amdgpu-note-patch"


class Command(Case):
    def listed(self, *arguments, **options):
        return self.launchbounds("list", "--json", *arguments, **options).records("kernel")

    def arches(self, *arguments):
        return {kernel["arch"] for kernel in self.listed(*arguments)}


class Subcommands(Command):
    def test_no_arguments_give_one_screen_that_says_where_to_start(self):
        screen = self.launchbounds().out
        self.assertIn("launchbounds list", screen)
        self.assertLessEqual(len(screen.splitlines()), 24)
        self.assertLessEqual(max(map(len, screen.splitlines())), 80)
        for words in ["help"], ["--help"], ["-h"], ["help", "help"]:
            self.assertEqual(self.launchbounds(*words).out, screen)

    def test_help_and_version(self):
        for job in "list", "check", "audit", "edit":
            text = self.launchbounds("help", job).out
            self.assertTrue(text.startswith(f"Usage: launchbounds {job} "))
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            self.assertEqual(self.launchbounds(job, "--help").out, text)
            self.assertEqual(self.launchbounds(job, "--version").out, self.launchbounds("--version").out)
        self.assertEqual(self.launchbounds("--version").out.split()[-1], self.fix("--version").out.split()[-1])

    def test_a_mistake_gets_what_was_meant(self):
        self.write("test", "")
        for words, hint in [("lsit", "did you mean 'list'?"), ("help chek", "did you mean 'check'?"), ("EDIT", "'edit'?"),
                            ("--audit x", "did you mean 'audit'?"), ("frobnicate", "see --help"),
                            ("--json list", "before the option"), ("k.ptx", "launchbounds list"),
                            ("test", "launchbounds list"), ("-", "launchbounds list"),
                            ("edit --maxntid 4 x", "did you mean --max-threads?"), ("edit --reqd 4 x", "--required-threads?"),
                            ("edit --min_blocks 4 x", "--min-blocks?"), ("edit -maxrregcount=4 x", "--max-registers?"),
                            ("list --force x", "option of launchbounds edit"), ("edit --sort name x", "launchbounds list"),
                            ("check -o y x", "unknown option"), ("edit --check x", "command of its own"),
                            ("list --sort name --sort spills x", "only once"), ("list", "no input")]:
            with self.subTest(words):
                self.assertIn(hint, self.launchbounds(*words.split(), status=2, ids=["usage"]).err)

    def test_advice_names_the_way_in(self):
        text = self.launchbounds("edit", "--max-threads", "64", CUBIN, "-o", "out", status=1).err
        self.assertIn("launchbounds wrap", text)
        self.assertNotRegex(text, "ptx-fix|ptxas-wrap|--list")
        self.assertIn("launchbounds check", self.launchbounds("audit", CUBIN, status=1).err)
        self.assertIn("launchbounds, which reads both", self.fix("--list", HSACO, status=2).err)
        self.assertIn("launchbounds, which reads both", self.patch("--list", BOTH).err)

    def test_an_edit_equals_the_vendors_editors(self):
        for program, path, ours, theirs in [
                ("ptx-fix", PTX, "--max-threads 128 --min-blocks 2 --max-cluster-blocks 4", "--launch-bounds 128,2,4"),
                ("ptx-fix", PTX, "--required-threads 8,8 --max-registers 40 --required-cluster-blocks 2",
                 "--reqntid 8,8 --maxnreg 40 --reqnctapercluster 2"),
                ("ptx-fix", PTX, "--launch-bounds 256,8 --arch sm_120 --clamp", None),
                ("amdgpu-note-patch", HSACO, "--required-threads 64,2 --hint-threads 8", "--reqd 64,2 --workgroup-size-hint 8"),
                ("amdgpu-note-patch", SAMPLES / "ccob-v3.hipfb", "--max-threads 64", "--max-flat-workgroup-size 64")]:
            with self.subTest(ours):
                edited = self.launchbounds("edit", "-k", "scale", *ours.split(), path, "-o", "-").bytes
                self.assertNotEqual(edited, path.read_bytes())
                words = (theirs or ours).split()
                self.assertEqual(edited, self.run_program(program, "-k", "scale", *words, path, "-o", "-").bytes)

    def test_a_listing_is_sorted_over_all_inputs(self):
        registers = [kernel["resources"]["registers"] for kernel in self.listed("--sort", "registers", HSACO, CUBIN)]
        self.assertEqual(registers, [72, 64, 2, 2])
        self.launchbounds("list", "--sort", "spils", CUBIN, status=2, ids=["usage"])

    def test_check_and_audit_write_nothing(self):
        path = self.write("k.ptx", PTX)
        for job in "check", "audit":
            self.launchbounds(job, "--max-threads", "64", path, status=1)
        self.assertEqual(path.read_bytes(), PTX.read_bytes())
        self.launchbounds("edit", "--max-threads", "64", path)
        for job in "check", "audit":
            self.launchbounds(job, "--max-threads", "64", path)


class Vendors(Command):
    def test_a_file_may_hold_both(self):
        members = {"a.o": (SAMPLES / "hip-host.o").read_bytes(), "b.o": BOTH.read_bytes()}
        archive = self.write("both.a", layouts.archive(members))
        for path in BOTH, SAMPLES / "images.offload", archive:
            apart = [self.kernels(program, "--resources", path) for program in EDITORS]
            self.assertTrue(all(apart))
            self.assertCountEqual(self.listed(path), apart[0] + apart[1])

    def test_an_option_that_the_vendor_lacks_is_refused(self):
        for path, words in [(HSACO, "--min-blocks 2"), (HSACO, "--launch-bounds 64,2"), (HSACO, "--waves-per-eu 2"),
                            (HSACO, "--required-cluster-blocks 2"), (HSACO, "--strip max_threads"),
                            (HSACO, "--strip max_registers"), (HSACO, "--target sm_90"),
                            (PTX, "--hint-threads 64"), (PTX, "--waves-per-eu 2 --max-threads 64")]:
            with self.subTest(words):
                copy = self.write("k", path)
                for job in "edit", "check":
                    self.launchbounds(job, "-k", "scale", *words.split(), copy, status=2, ids=["usage"])
                self.assertEqual(copy.read_bytes(), path.read_bytes())
        self.launchbounds("audit", "-k", "fill", "--min-blocks", "2", BOTH, status=2, ids=["usage"])
        self.launchbounds("audit", "-k", "fill", "--min-blocks", "2", "--arch", "sm_80", BOTH)
        self.launchbounds("edit", "--strip", "all", "--force", HSACO, "-o", "out")

    def test_one_rule_serves_both(self):
        rules = self.write("r.yaml", "version: 1\nrules:\n- {kernel: fill, max_threads: 128, min_blocks: 2}\n")
        self.assertIn("2 with rules", self.launchbounds("audit", "--rules", rules, BOTH).err)

    def test_arch_selects_members(self):
        bundle = SAMPLES / "plain.hipfb"
        self.assertEqual(self.arches("--arch", "gfx90a", bundle, BOTH), {"gfx90a:xnack-"})
        self.assertEqual(self.arches("--arch", "gfx90a,80", "--arch", "gfx906", bundle, BOTH, PTX, CUBIN),
                         {"gfx90a:xnack-", "gfx906", "sm_80"})
        self.assertEqual(self.arches("--arch", "sm_90", SAMPLES / "cuda12-sm_90a.cubin", BOTH), {"sm_90a"})
        self.launchbounds("edit", "-k", "scale", "--arch", "gfx906", "--max-threads", "64", bundle, "-o", "out")
        self.assertEqual({k["arch"]: k["bounds"]["max_threads"][0] for k in self.kernels(EDITORS[1], "-k", "scale", "out")},
                         {"gfx906": 64, "gfx90a:xnack-": 1024})

    def test_an_arch_with_no_kernel_fails(self):
        for words in [("list", "--arch", "sm_80,sm_75", BOTH), ("check", "--arch", "gfx90a", PTX),
                      ("check", "--arch", "gfx1201", CASES / "examples/plain-amdgpu.ll"),
                      ("check", "--arch", "sm_120", CUBIN), ("edit", "--arch", "sm_90", HSACO, "-o", "out")]:
            self.assertIn("there is code for", self.launchbounds(*words, status=1, ids=["no-match"]).err)
        self.assertFalse((self.dir / "out").exists())

    def test_what_arch_leaves_out_is_not_said_to_be_absent(self):
        self.write("k.ptx", PTX)
        self.write("k.hsaco", HSACO)
        self.assertIn("k.hsaco: warning: the input shows no kernel for a selected GPU",
                      self.launchbounds("edit", "--arch", "sm_90", "--max-threads", "64", "k.ptx", "k.hsaco").err)
        rules = self.write("r.yaml", "version: 1\nrules:\n- {kernel: smooth, max_threads: 64}\n")
        self.assertIn("matches no selected kernel",
                      self.launchbounds("audit", "--rules", rules, "--arch", "gfx906", BOTH, CUBIN, status=1).err)

    def test_what_arch_leaves_out_is_not_missed(self):
        rules = self.write("r.yaml", "version: 1\nrules:\n- {kernel: fill, arch: gfx906, max_threads: 128}\n"
                                     "- {kernel: fill, arch: gfx90a, max_threads: 64}\n")
        self.launchbounds("audit", "--rules", rules, SAMPLES / "plain.hipfb", status=1)
        self.launchbounds("audit", "--rules", rules, "--arch", "gfx906", SAMPLES / "plain.hipfb")
        saved = self.write("saved.json", self.launchbounds("list", "--json", SAMPLES / "plain.hipfb").out)
        self.assertNotIn("gone", self.launchbounds("audit", "--baseline", saved, "--arch", "gfx906", SAMPLES / "plain.hipfb").err)


class Directories(Command):
    def setUp(self):
        super().setUp()
        (self.dir / "b/sub").mkdir(parents=True)
        self.write("b/sub/k.bin", HSACO)

    def files(self, **options):
        return list(dict.fromkeys(kernel["file"] for kernel in self.listed("b", **options)))

    def assert_no_pass(self, cause, status=2):
        for words in ["check"], ["audit", "-k", "clear", "--required-threads", "64"]:
            self.assertIn(cause, self.launchbounds(*words, "b", status=status).err)
        self.assertIn("b/sub/k.bin", self.files(status=2 if status == 2 else 0))

    def test_it_gives_the_records_of_the_two_editors(self):
        shutil.copytree(SAMPLES, self.dir / "b/samples")
        shutil.copytree(EXAMPLES, self.dir / "b/examples")
        for path in CASES / "amdgpu/v5.s", CASES / "examples/plain-amdgpu.ll", CASES / "examples/plain-nvptx.ll":
            self.write(f"b/{path.name}", path)
        paths = sorted(str(path.relative_to(self.dir)) for path in self.dir.rglob("*") if path.is_file())
        expected = [kernel for path in paths for program in EDITORS
                    for kernel in self.kernels(program, "--resources", path, status=None)]
        found = self.listed("b")
        self.assertEqual({kernel["format"] for kernel in found}, {"ptx", "cubin", "amdgpu", "amdgpu-asm", "llvm-ir"})
        self.assertCountEqual(found, expected)
        self.assertEqual([kernel["file"] for kernel in found], [kernel["file"] for kernel in expected])
        self.assertEqual(self.listed("b/"), found)

    def test_other_files_are_counted(self):
        others = {"empty": "", "notes.md": "# PTX\nIt starts so:\n\n" + ptx(), "style.css": ".version { top: 0 }\n.target {}\n",
                  "host.s": '.version "01.01"\n.text\n.include "more.s"\n', "comment.h": "/* nothing yet */\n",
                  "host.ll": 'target triple = "x86_64-pc-linux-gnu"\n@s = constant [6 x i8] c"amdgcn"\n',
                  "asm.md": '# Assembly\n```\n.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n```\n',
                  "rules.yaml": "version: 1\nrules: []\n", "host.bc": layouts.host_bitcode(), "a.tar.gz": b"\x1f\x8b\x08",
                  "shader.spv": struct.pack("<7I", 0x07230203, 0x10000, 0, 1, 0, 0x20011, 1), "empty.a": "!<arch>\n",
                  "lto.a": layouts.archive({"a.o": layouts.host_bitcode()}), "._k.ptx": b"\0\5\26\7Mac OS X",
                  "p.deb": layouts.archive({"debian-binary": b"2.0\n", "data.tar.gz": b"\x1f\x8b\x08"})}
        for name, content in others.items():
            self.write(f"b/{name}", content)
        with open(self.dir / "b/weights", "wb") as sparse:
            sparse.truncate(1 << 36)
        os.mkfifo(self.dir / "b/pipe.ptx")
        (self.dir / "b/endless").symlink_to("/dev/zero")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.dir / "b/socket"))
        (self.dir / "b/.git").mkdir()
        self.write("b/.git/old", CUBIN)
        (self.dir / "b/.#k.cu").symlink_to("someone@host.1")
        self.assertEqual(self.launchbounds("check", "-Werror", "b", timeout=60).err,
                         f"b: note: passed over {len(others) + 4} files in which no GPU code shows [passed-over]\n"
                         "launchbounds check: b: 2 kernels checked, nothing to change\n")

    def test_directories_are_not_counted_as_files(self):
        for folder in "one", "two":
            (self.dir / folder).mkdir()
            shutil.copy(HSACO, self.dir / folder)
        self.assertIn(": 2 inputs: ", self.launchbounds("check", "one", "two").err)
        self.assertIn(": 2 files: ", self.launchbounds("check", "one/sample.hsaco", "two/sample.hsaco").err)

    def test_a_file_of_many_names_is_read_once_under_its_own(self):
        (self.dir / "b/.libs").mkdir()
        self.write("b/.libs/libk.so.1", SAMPLES / "libhip-host.so")
        (self.dir / "b/.libs/libk.so").symlink_to("libk.so.1")
        os.link(self.dir / "b/sub/k.bin", self.dir / "b/sub/l.bin")
        (self.dir / "b/alias").symlink_to("sub")
        (self.dir / "elsewhere").mkdir()
        self.write("elsewhere/k", PTX)
        (self.dir / "b/out").symlink_to("../elsewhere")
        self.assertEqual(self.files(), ["b/.libs/libk.so.1", "b/out/k", "b/sub/k.bin"])

    def test_bad_links_do_not_pass(self):
        link = self.dir / "b/sub/link"
        for target, cause in [("link", "b/sub/link: error: cannot follow"), ("gone", "does not exist"), (".", "loops back"),
                              ("..", "loops back"), ("../..", "loops back")]:
            with self.subTest(target):
                link.unlink(missing_ok=True)
                link.symlink_to(target)
                self.assert_no_pass(cause)

    @plain_build_only
    def test_what_cannot_be_read_does_not_pass(self):
        # Root reads everything, and another user may not reach the build.
        user = {"user": 65534} if os.geteuid() == 0 else {}
        program = shutil.copy(BIN / "launchbounds", self.dir)
        self.dir.chmod(0o755)
        (self.dir / "b/closed").mkdir()
        self.write("b/closed/notes", "")
        self.run_program(program, "check", "b", **user)
        for name, mode in ("b/closed/notes", 0), ("b/closed", 0), ("b/closed", 0o444):
            (self.dir / name).chmod(mode)
            self.assertRegex(self.run_program(program, "check", "b", status=2, **user).err, f"^{name}.*Permission denied")
            self.assertIn("b/sub/k.bin", self.run_program(program, "list", "b", status=2, **user).out)
            (self.dir / name).chmod(0o755)

    def test_damaged_gpu_code_does_not_pass(self):
        for name, content in [("cut", CUBIN.read_bytes()[:900]), ("cut.o", BOTH.read_bytes()[:900]), ("k.ptx", ""),
                              ("k.cubin", "an error page"), ("k.txt", ptx()[:-4])]:
            with self.subTest(name):
                path = self.write(f"b/{name}", content)
                self.assert_no_pass(f"b/{name}:")
                path.unlink()

    def test_gpu_code_that_is_not_read_fails_a_gate(self):
        for content in [b"BC\xc0\xde amdgcn-amd-amdhsa", struct.pack("<9I", 0x07230203, 0x10000, 0, 1, 0, 0x20011, 4, 0x20011, 6),
                        b"MZ".ljust(0x3C, b"\0") + b"\x40\0\0\0PE\0\0.nv_fatb"]:
            self.write("b/k", content)
            self.assert_no_pass("[unchecked]", status=1)
            self.launchbounds("list", "b", ids=["skipped-member"])
            self.launchbounds("check", "-Wno-skipped-member", "b")

    def test_gpu_code_that_is_not_read_fails_a_gate_from_an_archive_too(self):
        for content in b"BC\xc0\xde amdgcn-amd-amdhsa", b"\x64\x86\0\0" + (SAMPLES / "plain.fatbin").read_bytes():
            self.write("b/k.a", layouts.archive({"k.o": content}))
            self.assert_no_pass("[unchecked]", status=1)
            self.launchbounds("audit", "-Wno-skipped-member", "-k", "clear", "--required-threads", "64", "b")

    def test_a_table_shows_copies_once(self):
        def table(*arguments):
            *rows, last = self.launchbounds("list", *arguments).out.splitlines()[1:]
            return [row.split()[-2] for row in rows], last.partition("; ")[2]

        self.write("b/copy", HSACO)
        self.assertEqual(table("b"), (["b/copy"] * 2, "2 copies not shown"))
        self.assertEqual(table("--sort", "name", "b"), table("b"))
        self.assertEqual(len(self.listed("b")), 4)
        self.assertEqual(table("b/copy", "b/sub", "b/sub"), (["b/copy"] * 2 + ["b/sub/k.bin"] * 4, ""))
        self.launchbounds("edit", "-k", "scale", "--max-threads", "64", "b/copy")
        self.assertEqual(table("b"), (["b/copy"] * 2 + ["b/sub/k.bin"], "1 copy not shown"))

    def test_an_old_copy_does_not_hide_a_regression_from_the_baseline(self):
        saved = self.write("saved.json", self.launchbounds("list", "--json", "b").out)
        for name in "b/a", "b/z":
            path = self.write(name, HSACO)
            self.launchbounds("audit", "--baseline", saved, "b")
            self.launchbounds("edit", "-k", "scale", "--max-threads", "64", name)
            self.assertRegex(self.launchbounds("audit", "--baseline", saved, "b", status=1, ids=["regression"]).err,
                             f"(?m)^{name}:.*error: 'scale.* is worse than the baseline.*: max_threads changed")
            # Once both are saved, a further copy of either passes.
            both = self.write("both.json", self.launchbounds("list", "--json", "b").out)
            for copied in path, HSACO:
                self.write("b/more", copied)
                self.launchbounds("audit", "--baseline", both, "b")
            path.unlink()
            (self.dir / "b/more").unlink()

    def test_one_with_no_kernel_does_not_pass(self):
        (self.dir / "empty").mkdir()
        (self.dir / "configured").mkdir()
        self.write("configured/id.ptx", HEADER)
        for job in "list", "check", "audit":
            for words in ["empty"], ["configured"], ["b", "empty"], ["-k", "scale", "empty"]:
                self.launchbounds(job, *words, status=2, ids=["wrong-format"])

    def test_a_pattern_or_a_rule_need_match_in_only_one_file(self):
        self.write("b/after.cubin", EXAMPLES / "after.cubin")
        self.assertEqual([kernel["name"] for kernel in self.listed("-k", "smooth", "-k", "clear", "b")], ["smooth", "clear"])
        self.assertIn("did you mean 'smooth'?", self.launchbounds("list", "-k", "smoth", "b", status=1, ids=["no-match"]).err)
        self.launchbounds("audit", "--rules", EXAMPLES / "app-launches.yaml", "b")
        rules = self.write("r.yaml", "version: 1\nrules:\n- {kernel: gone, max_threads: 64}\n")
        self.launchbounds("audit", "--rules", rules, "b", status=1, ids=["unused-rule"])

    def test_edit_takes_none(self):
        self.launchbounds("edit", "--max-threads", "64", "b", status=2, ids=["usage"])
        self.assertEqual((self.dir / "b/sub/k.bin").read_bytes(), HSACO.read_bytes())


main()
