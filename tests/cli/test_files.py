"""Where output goes, usage errors, and the terminal."""
import errno
import os
import pty
import shutil
import stat
import struct
import subprocess

from support.harness import BIN, CASES, PROGRAMS, ROOT, Case, command, main, module, native_only, plain_build_only, ptx

EDITED = ptx(".maxnreg 32")
RULES = "rules: [{kernel: k, max_registers: 32}]"
IR = 'target triple = "nvptx64-nvidia-cuda"\ndefine ptx_kernel void @k() "nvvm.maxntid"="96" {\n  ret void\n}\n'
ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


def acl_for_user(user):
    """As Linux stores it: the owner and `user` may write, the group may read, and others may not."""
    nobody = 0xFFFFFFFF
    entries = [(0x01, 6, nobody), (0x02, 6, user), (0x04, 4, nobody), (0x10, 6, nobody), (0x20, 0, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


class Files(Case):
    def test_mode_is_kept_and_links_are_followed(self):
        (self.dir / "sub").mkdir()
        path = self.write("sub/k.ptx", ptx())
        path.chmod(0o451)
        (self.dir / "link").symlink_to("sub/k.ptx")
        self.assertEqual(self.fix("--maxnreg", "32", "link").err, "")
        self.assertTrue((self.dir / "link").is_symlink())
        self.assertEqual((path.read_text(), stat.S_IMODE(path.stat().st_mode)), (EDITED, 0o451))
        (self.dir / "dangling").symlink_to("new.ptx")
        self.fix("link", "-o", "dangling", umask=0o027)
        self.assertEqual(((self.dir / "new.ptx").read_text(), (self.dir / "dangling").is_symlink()), (EDITED, True))

    def test_a_file_with_nothing_to_change_is_not_written(self):
        path = self.write("k.ptx", EDITED)
        os.utime(path, (1, 1))
        self.fix("--maxnreg", "32", path)
        self.assertEqual(path.stat().st_mtime, 1)

    def test_a_late_first_change_keeps_all_before_it(self):
        start = module(*(f"k{n}" for n in range(20000)))
        for tail, options, wanted in [("\0", [], ""), (ptx(name="z", header=""), ["-k", "z", "--maxnreg", "32"],
                                                       ptx(".maxnreg 32", name="z", header=""))]:
            path = self.write("k.ptx", start + tail)
            self.fix(*options, path)
            self.assertTrue(path.read_text() == start + wanted)

    def test_later_files_run_after_an_error(self):
        bad, good = self.write("bad", ptx(".reqntid 2048")), self.write("-good", ptx())
        self.fix("--maxnreg", "32", "missing", bad, ".", "--", "-good", status=2, ids=["io", "block-size", "io"])
        self.assertEqual((bad.read_text(), good.read_text()), (ptx(".reqntid 2048"), EDITED))
        self.assert_clean_directory()

    def test_a_failed_run_keeps_the_old_output(self):
        old = self.write("out", "old")
        self.fix("-k", "none", "-", "-o", old, input=module(*(f"k{n}" for n in range(20000))), status=1)
        self.assertEqual(old.read_text(), "old")
        self.assert_clean_directory()

    def test_pipes_and_descriptors_are_written_to(self):
        fifo = self.dir / "fifo"
        os.mkfifo(fifo)
        reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.fix("--maxnreg", "32", "-", "-o", fifo, input=ptx())
        self.assertEqual((os.read(reader, 4096).decode(), fifo.is_fifo()), (EDITED, True))
        self.assertIn("-o", self.fix(fifo, status=2).err)
        with open(self.write("k.ptx", ptx())) as held:
            self.fix("--maxnreg", "32", f"/dev/fd/{held.fileno()}", pass_fds=[held.fileno()], status=2)
            self.assertEqual(held.read(), ptx())
        image = self.write("many", CASES / "amdgpu/many.hsaco")
        with open(self.write("log", "first"), "ab") as log:
            subprocess.run(command("amdgpu-note-patch", "-q", image, "-o", "/dev/stdout"), stdout=log, check=True)
        self.assertTrue((self.dir / "log").read_bytes() == b"first" + image.read_bytes())

    def assert_no_edit_is_lost(self, words, program=command("ptx-fix"), mode=0o644, **options):
        names = [f"k{n}" for n in range(16)]
        path = self.write("k.ptx", module(*names) + "// padding\n" * 200000)
        path.chmod(mode)
        runs = [subprocess.Popen([*program, "-k", name, "--maxnreg", "32", *words], cwd=self.dir, **options) for name in names]
        self.assertEqual([run.wait() for run in runs], [0] * len(names))
        self.assertEqual(self.bounds("ptx-fix", path), dict.fromkeys(names, {"max_registers": 32}))
        self.assert_clean_directory()

    def test_runs_on_one_file_lose_no_edit(self):
        (self.dir / "link").symlink_to("k.ptx")
        (self.dir / "here").symlink_to(".")
        for words in "k.ptx", "k.ptx -o k.ptx", "k.ptx -o link", "link -o here/k.ptx":
            with self.subTest(words):
                self.assert_no_edit_is_lost(words.split())

    @plain_build_only
    def test_runs_on_a_read_only_file_lose_no_edit(self):
        self.dir.chmod(0o777)
        user = {"user": 65534} if os.geteuid() == 0 else {}
        self.assert_no_edit_is_lost(["k.ptx"], program=[shutil.copy(BIN / "ptx-fix", self.dir)], mode=0o444, **user)

    def test_standard_input_may_be_the_output_file(self):
        path = self.write("k.ptx", ptx())
        with open(path) as source:
            subprocess.run(command("ptx-fix", "--maxnreg", "32", "-", "-o", path), stdin=source, check=True)
        self.assertEqual(path.read_text(), EDITED)

    def set_attribute(self, path, name, value):
        try:
            os.setxattr(path, name, value)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EINVAL):
                raise
            self.skipTest(f"this file system does not take {name}")

    @native_only
    def test_an_acl_and_extended_attributes_are_kept(self):
        wanted = {ACL: acl_for_user(1234), "user.origin": b"llc\0", "user.empty": b""}
        for words in "k.ptx", "other.ptx -o k.ptx":
            self.write("other.ptx", ptx())
            path = self.write("k.ptx", ptx())
            for name, value in wanted.items():
                self.set_attribute(path, name, value)
            self.fix("--maxnreg", "32", *words.split())
            self.assertEqual((path.read_text(), stat.S_IMODE(path.stat().st_mode)), (EDITED, 0o660))
            self.assertEqual({name: os.getxattr(path, name) for name in wanted}, wanted)

    @native_only
    def test_a_file_does_not_gain_the_acl_of_its_directory(self):
        path = self.write("k.ptx", ptx())
        self.set_attribute(self.dir, DEFAULT_ACL, acl_for_user(1234))
        self.fix("--maxnreg", "32", path)
        self.assertEqual((path.read_text(), ACL in os.listxattr(path)), (EDITED, False))

    def test_an_output_may_not_be_a_rules_or_ir_file(self):
        files = {self.write("k.ptx", ptx()): ptx(), self.write("rules", RULES): RULES, self.write("k.ll", IR): IR}
        (self.dir / "link").symlink_to("rules")
        os.link(self.dir / "k.ll", self.dir / "twin")
        for output, cause in [("rules", "rules file"), ("./link", "rules file"), ("k.ll", "IR file"), ("twin", "IR file")]:
            result = self.fix("--rules", "rules", "--from-ir", "k.ll", "k.ptx", "-o", output, status=2, ids=["usage"])
            self.assertIn(cause, result.err)
        self.assertEqual({path: path.read_text() for path in files}, files)
        self.fix("--rules", os.devnull, "k.ptx", "-o", os.devnull)

    def test_an_open_output_may_not_be_an_input(self):
        for name, text, words in [("k.ptx", ptx(), "k.ptx -o -"), ("k.ptx", ptx(), "-"), ("k.ptx", ptx(), "k.ptx -o /dev/stdout"),
                                  ("k.ptx", ptx(), "k.ptx -o /dev/fd/{}"), ("k.ptx", ptx(), "--list --json k.ptx"),
                                  ("rules", RULES, "--rules rules k.ptx -o -")]:
            path = self.write(name, text)
            with self.subTest(words), open(path) as source, open(path, "a") as sink:
                done = subprocess.run(command("ptx-fix", *words.format(sink.fileno()).split()), cwd=self.dir, stdin=source,
                                      stdout=subprocess.DEVNULL if "{}" in words else sink, stderr=subprocess.PIPE,
                                      pass_fds=[sink.fileno()], text=True)
                self.assertEqual((done.returncode, path.read_text()), (2, text))
                self.assertRegex(done.stderr, rf"the (input|rules file) '({name}|-)'.*\[usage\]")

    def test_results_are_not_appended_to_an_input(self):
        self.write("old.ptx", ptx())
        lines = ["diff old.ptx k", "diff --json k old.ptx", "diff --rules k old.ptx old.ptx", "tune k", "tune --rules k old.ptx"]
        for words in lines + ["launches k", "time . k"] * ("kernel-launches" in PROGRAMS):
            path = self.write("k", ptx())
            with self.subTest(words), open(path, "a") as sink:
                done = subprocess.run(command("launchbounds", *words.split()), cwd=self.dir, stdin=subprocess.DEVNULL,
                                      stdout=sink, stderr=subprocess.PIPE, text=True)
                self.assertEqual((done.returncode, path.read_text()), (2, ptx()))
                self.assertRegex(done.stderr, r"standard output goes to the .* 'k'.*\[usage\]")

    def test_a_redirected_output_is_the_same_as_a_piped_one(self):
        path = self.write("k.ptx", module(*(f"k{n}" for n in range(20000))))
        for words, status in ("--maxnreg 32", 0), ("-k k19999 --reqntid 2048", 1):
            piped = self.fix(*words.split(), path, "-o", "-", status=status).bytes
            with open(self.dir / "out", "wb") as out:
                subprocess.run(command("ptx-fix", *words.split(), path, "-o", "-"), stdout=out, stderr=subprocess.DEVNULL)
            self.assertTrue((self.dir / "out").read_bytes() == piped)

    def test_an_endless_device_is_refused(self):
        path = self.write("k.ptx", ptx())
        for device in "/dev/zero", "/dev/urandom":
            self.fix("--from-ir", device, path, status=2, ids=["wrong-format"])
            self.fix(device, "-o", "out", status=2)
            self.run_program("ptx-tune", "--ptxas", "true", device, status=2, ids=["wrong-format"])
        self.fix("--rules", "/dev/zero", path, status=2, ids=["limit"])

    def test_a_closed_descriptor_is_not_given_to_the_input(self):
        text = module(*(f"k{n}" for n in range(8000)))
        edited = self.fix("--maxnreg", "32", "-", input=text).out
        for closed, options, status, wanted in [([2], "-v", 0, edited), ([0, 1, 2], "-v", 0, edited),
                                                ([2], "-k none", 1, text), ([1], "--json -k none", 2, text)]:
            with self.subTest(f"{closed} {options}"):
                path = self.write("k.ptx", text)
                self.fix("--maxnreg", "32", *options.split(), path, status=status,
                         preexec_fn=lambda: [os.close(fd) for fd in closed])
                self.assertTrue(path.read_text() == wanted)
        self.fix("-", input=text, status=2, ids=["io"], preexec_fn=lambda: os.close(1))

    def test_usage_errors(self):
        for words, hint in [("", "no input"), ("a b -o c", "one input"), ("a -o b -o c", "once"),
                            ("a --check -o b", "write nothing"), ("--json -", "share"), ("--json a -o -", "share"),
                            ("--rules - -", "only once"), ("a --maxntid", "needs a value"), ("a -Z", "--help"),
                            ("a --maxnt 4", "--maxntid"), ("a --strp all", "--strip"), ("a --list=1", "no value"),
                            ("a --reqd 4", "amdgpu-note-patch"), ("a -Wlosen", "'loosen'")]:
            self.assertIn(hint, self.fix(*words.split(), status=2, ids=["usage"]).err)
        self.fix("-Wno-from-a-later-release", "-qv", "-", input=ptx())

    def test_an_unknown_option_gets_the_one_that_was_meant(self):
        for word, meant in [("--maxrregcount=32", "maxnreg"), ("-maxrregcount", "maxnreg"), ("--gpu-name", "arch"),
                            ("-arch=sm_90", "arch"), ("-maxntid", "maxntid"), ("--output-file", "output"),
                            ("-output=k", "output"), ("--entry", "kernel"), ("--maxreg", "maxnreg"), ("--lsit", "list"),
                            ("--launch_bounds", "launch-bounds"), ("--minnctapersms", "minnctapersm")]:
            self.assertIn(f"'{word}'; did you mean --{meant}?", self.fix("a", word, status=2, ids=["usage"]).err)
        for word in "--use_fast_math", "--optimize", "--x":
            self.assertIn("; see --help", self.fix("a", word, status=2, ids=["usage"]).err)

    def test_file_names_stay_text(self):
        self.assertIn("a\\x1b\\x0ab: error", self.fix("a\x1b\nb", status=2).err)
        record, = self.fix("--json", "a\x1b\"", status=2).records("diagnostic")
        self.assertEqual(record["file"], "a\x1b\"")

    def test_colour_only_on_a_terminal(self):
        def on_terminal(**variables):
            ours, theirs = pty.openpty()
            subprocess.run(command("ptx-fix", "missing"), stderr=theirs, env={**os.environ, "TERM": "xterm", **variables})
            text = os.read(ours, 4096)
            os.close(ours)
            os.close(theirs)
            return text

        self.assertIn(b"\x1b[1;31merror", on_terminal(NO_COLOR=""))
        self.assertNotIn(b"\x1b", on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.fix("missing", status=2).err)


@native_only
class MakeFragment(Case):
    def make(self, goal, status=0, more="", **variables):
        settings = "".join(f"LAUNCHBOUNDS_{name} = {value}\n" for name, value in variables.items())
        self.write("Makefile", f"{settings}include {ROOT}/data/launchbounds.mk\n{more}")
        return self.run_program("make", f"PTX_FIX={BIN}/ptx-fix", f"AMDGPU_NOTE_PATCH={BIN}/amdgpu-note-patch", *goal,
                                status=status, env={"MAKEFLAGS": ""})

    def test_a_misspelt_file_is_an_error(self):
        self.write("k.raw.ptx", ptx())
        self.write("k.raw.hsaco", CASES / "amdgpu/many.hsaco")
        self.write("bounds.yaml", RULES)
        for goal in "k.ptx", "k.hsaco":
            self.make([goal], RULES="bounds.yaml")
            self.assertIn("'boundz.yaml'", self.make([goal], status=2, RULES="bounds.yaml boundz.yaml").err)
            self.assertIn("k.lll is missing", self.make([goal], status=2, PTX_IR="%.lll", AMDGPU_IR="%.lll").err)
        self.make([], more="clean:\n\trm k.ptx\n", RULES="boundz.yaml")
        self.assertFalse((self.dir / "k.ptx").exists())

    def test_rules_and_ir_that_make_can_make(self):
        self.write("k.raw.ptx", ptx())
        self.write("made.in", RULES)
        self.write("k.in", IR)
        settings = {"more": "%.yaml: %.in\n\tcp $< $@\n%.ll: %.in\n\tcp $< $@\n", "RULES": "made.yaml", "PTX_IR": "%.ll"}
        self.make(["k.ptx"], **settings)
        self.assertEqual(self.bounds("ptx-fix", "k.ptx"), {"k": {"max_threads": [96, 1, 1], "max_registers": 32}})
        self.make(["--question", "k.ptx"], **settings)

    def test_names_stay_text(self):
        (self.dir / "my dir").mkdir()
        for stem, rules in [("a b", "my rules"), ("my dir/k", "my dir/r"), ("a;touch run", "r;touch run"),
                            ("it's`touch run`", "r&'(x)\""), ("plain", "r;x")]:
            with self.subTest(stem):
                self.write(stem + ".raw.ptx", ptx())
                self.write(stem + ".ll", IR)
                settings = {"RULES": rules.replace(" ", "\\ "), "PTX_IR": "%.ll"}
                for registers in 32, 40:
                    self.write(rules, RULES.replace("32", str(registers)))
                    self.make([stem + ".ptx"], **settings)
                    self.assertEqual(self.bounds("ptx-fix", stem + ".ptx"),
                                     {"k": {"max_threads": [96, 1, 1], "max_registers": registers}})
                    for name in ".ptx", ".raw.ptx", ".ll":
                        os.utime(self.dir / (stem + name), (1, 1))
                self.assertFalse((self.dir / "run").exists())


main()
