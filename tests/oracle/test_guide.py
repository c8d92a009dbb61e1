"""Runs docs/guide.md and docs/ci.md as they are printed. Only the compilers that they name must give their figures."""
import re

from support.harness import EXAMPLES, PROGRAMS, ROOT, cuda_release, main, missing, plain_build_only
from support.sessions import Session, console_blocks, without_figures


@plain_build_only
class Guide(Session):
    def setUp(self):
        super().setUp()
        if "kernel-launches" not in PROGRAMS:
            self.skipTest("configure left kernel-launches out")

    def run_with_cuda(self, text, has_known_figures=True):
        if cuda_release() < (12, 6):
            missing("CUDA 12.6 or later, whose cubins record spills,")
        self.run_sessions(console_blocks(text), str if has_known_figures and cuda_release() == (13, 0) else without_figures)

    def compiled(self, path):
        kernels = self.kernels("ptx-fix", "--resources", path)
        return {k["name"]: (k["bounds"], k["resources"]) for k in kernels if k["format"] == "cubin"}

    def test_guide(self):
        version = self.run_program("hipcc", "--offload-arch=gfx90a", "--version").out
        self.run_with_cuda((ROOT / "docs/guide.md").read_text(), "clang version 15." in version)
        launches = "--rules", "launches.yaml"
        for program in "build/cuda", "build/hip":
            audit = self.run_program("launchbounds", "audit", *launches, "--rules", "tuned.yaml", program, status=1)
            self.assertIn("edit", audit.ids)
            check = self.run_program("launchbounds", "check", "--baseline", "baseline.json", *launches, program, status=1)
            self.assertIn("regression", check.ids)
        if cuda_release() == (13, 0):
            self.assertEqual(self.compiled("build/cuda"), self.compiled(EXAMPLES / "before.cubin"))
            self.assertEqual(self.compiled("tuned/cuda"), self.compiled(EXAMPLES / "after.cubin"))

    def test_ci(self):
        page = (ROOT / "docs/ci.md").read_text()
        self.write("filter.cu", re.search(r"```cuda\n(.*?)```", page, re.S)[1])
        self.run_with_cuda(page)


main()
