"""Runs the examples of the man pages as they are printed, in a copy of the installed examples."""
import os
import re
import shutil
import subprocess

from support.harness import BIN, BUILD, CASES, EXAMPLES, PROGRAMS, ROOT, Case, main, native_only, plain_build_only

ROFF_ESCAPES = {"e": "\\", "-": "-", "&": "", "(aq": "'", "(ga": "`", "(ha": "^", "(ti": "~"}


def examples(page):
    """The page's example blocks, as a reader sees them."""
    blocks = re.findall(r"^\.EX\n(.*?)^\.EE$", (BUILD / "data/man" / page).read_text(), re.S | re.M)
    return [re.sub(r"\\(\(..|.)", lambda escape: ROFF_ESCAPES[escape[1]], block) for block in blocks]


def without_figures(text):
    """For output that depends on the compiler's version: its words, without numbers and bars."""
    return re.sub(r"\d+|[#.]{10}", "N", text).split()


@native_only
class Sessions(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(EXAMPLES, self.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
        self.dir.chmod(0o700)

    def run_sessions(self, blocks, comparable=str):
        sessions = "".join(block for block in blocks if block.startswith("$ "))
        steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
        self.assertTrue(steps)
        for line, shown in steps:
            done = subprocess.run(line, shell=True, cwd=self.dir, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  text=True, env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"})
            self.assertEqual(comparable(done.stdout), comparable(shown), line)
            self.assertEqual(done.returncode, 1 if " error: " in shown else 0, line)

    def test_ptx_fix(self):
        self.run_sessions(examples("ptx-fix.1"))

    def test_amdgpu_note_patch(self):
        self.run_sessions(examples("amdgpu-note-patch.1"))

    def test_kernel_launches(self):
        if "kernel-launches" not in PROGRAMS:
            self.skipTest("configure left it out")
        self.write("report.sqlite", CASES / "launches/nsys-2025.sqlite")
        self.run_sessions(examples("kernel-launches.1"))

    def test_json(self):
        self.run_sessions(re.findall(r"```console\n(.*?)```", (ROOT / "docs/diagnostics.md").read_text(), re.S))


class Library(Case):
    def compile(self, source, *flags):
        self.run_program("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "src",
                         self.write("example.c", source), *flags)

    def test_the_synopsis_agrees_with_the_header(self):
        self.compile(examples("launchbounds.3")[0], "-fsyntax-only")

    @plain_build_only
    def test_the_programs_print_what_the_page_shows(self):
        _synopsis, *blocks = examples("launchbounds.3")
        self.assertEqual(len(blocks), 4)
        for source, shown in zip(blocks[::2], blocks[1::2]):
            self.compile(source, "-L", BUILD / ".libs", "-llaunchbounds", "-o", "example")
            done = self.run_program(self.dir / "example", env={"LD_LIBRARY_PATH": BUILD / ".libs"})
            self.assertEqual((done.out, done.err), (shown, ""))


main()
