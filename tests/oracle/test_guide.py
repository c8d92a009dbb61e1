"""Runs docs/guide.md and docs/ci.md as they are printed. Only the compilers that they name must give their figures."""
import re

from support.harness import EXAMPLES, PROGRAMS, ROOT, cuda_release, cuda_root, main, missing, plain_build_only
from support.sessions import Session, console_blocks, without_figures


def section(title):
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", (ROOT / "docs/guide.md").read_text(), re.S | re.M)[1]


@plain_build_only
class Guide(Session):
    def setUp(self):
        super().setUp()
        if "kernel-launches" not in PROGRAMS:
            self.skipTest("configure left kernel-launches out")

    def run_with_cuda(self, text):
        if cuda_release() < (12, 6):
            missing("CUDA 12.6 or later, whose cubins record spills,")
        blocks = console_blocks(text.replace("/usr/local/cuda", str(cuda_root())))
        self.run_sessions(blocks, str if cuda_release() == (13, 0) else without_figures)

    def compiled(self, path):
        kernels = self.kernels("ptx-fix", "--resources", path)
        return {k["name"]: (k["bounds"], k["resources"]) for k in kernels if k["format"] == "cubin"}

    def test_nvidia(self):
        self.run_with_cuda(section("NVIDIA"))
        rules = "--rules", "launches.yaml"
        self.assertIn("edit", self.fix("--audit", *rules, "--rules", "tuned.yaml", "app", status=1).ids)
        self.assertIn("regression", self.fix("--check", "--baseline", "baseline.json", *rules, "app", status=1).ids)
        if cuda_release() == (13, 0):
            self.assertEqual(self.compiled("app"), self.compiled(EXAMPLES / "before.cubin"))
            self.assertEqual(self.compiled("tuned"), self.compiled(EXAMPLES / "after.cubin"))

    def test_amd(self):
        version = self.run_program("hipcc", "--offload-arch=gfx90a", "--version").out
        self.run_sessions(console_blocks(section("AMD")), str if "clang version 15." in version else without_figures)

    def test_ci(self):
        page = (ROOT / "docs/ci.md").read_text()
        self.write("filter.cu", re.search(r"```cuda\n(.*?)```", page, re.S)[1])
        self.run_with_cuda(page)


main()
