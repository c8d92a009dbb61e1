"""Runs the examples of the man pages as they are printed, in a copy of the installed examples."""
import re

from support.harness import BUILD, PROGRAMS, ROOT, Case, cuda_release, main, plain_build_only, tool
from support.sessions import Session, console_blocks, without_figures

ROFF_ESCAPES = {"e": "\\", "-": "-", "&": "", "(aq": "'", "(ga": "`", "(ha": "^", "(ti": "~"}


def examples(page):
    """The page's example blocks, as a reader sees them."""
    blocks = re.findall(r"^\.EX\n(.*?)^\.EE$", (BUILD / "data/man" / page).read_text(), re.S | re.M)
    return [re.sub(r"\\(\(..|.)", lambda escape: ROFF_ESCAPES[escape[1]], block) for block in blocks]


@plain_build_only
class Sessions(Session):
    def test_editors(self):
        self.run_sessions(examples("ptx-fix.1") + examples("amdgpu-note-patch.1"))

    def test_check_audit_diff_and_edit(self):
        self.run_sessions([block for job in ("check", "audit", "diff", "edit") for block in examples(f"launchbounds-{job}.1")])

    def test_kernel_launches(self):
        if "kernel-launches" not in PROGRAMS:
            self.skipTest("configure left it out")
        self.run_sessions(examples("launchbounds-launches.1"))

    def test_ptx_tune(self):
        self.run_sessions([block for block in examples("launchbounds-tune.1") if "$ nvcc" in block],
                          str if cuda_release() == (13, 0) else without_figures)

    def test_amdgpu_tune(self):
        version = self.run_program("hipcc", "--offload-arch=gfx90a", "--version").out
        self.run_sessions([block for block in examples("launchbounds-tune.1") if "$ nvcc" not in block],
                          str if "clang version 15." in version else without_figures)

    def test_wrap(self):
        for compiler in "nvcc", "hipcc":
            tool(compiler)
        self.run_sessions(examples("launchbounds-wrap.1"))

    def test_json(self):
        self.run_sessions(console_blocks((ROOT / "docs/diagnostics.md").read_text()))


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
