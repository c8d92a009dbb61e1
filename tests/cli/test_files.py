"""Where output goes, usage errors, and the terminal."""
import os
import pty
import stat
import subprocess

from support.harness import CASES, Case, command, main, module, ptx

EDITED = ptx(".maxnreg 32")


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

    def test_runs_on_one_file_lose_no_edit(self):
        names = [f"k{n}" for n in range(8)]
        path = self.write("k.ptx", module(*names) + "// padding\n" * 200000)
        runs = [subprocess.Popen(command("ptx-fix", "-k", name, "--maxnreg", "32", path)) for name in names]
        self.assertEqual([run.wait() for run in runs], [0] * 8)
        self.assertEqual(self.bounds("ptx-fix", path), dict.fromkeys(names, {"max_registers": 32}))
        self.assert_clean_directory()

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


main()
