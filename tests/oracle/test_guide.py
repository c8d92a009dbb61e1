"""Runs docs/guide.md and docs/ci.md as they are printed. Only the compilers that they name must give their figures."""
import os
import pathlib
import re
import tempfile
import textwrap

from support import cubin
from support.harness import BIN, EXAMPLES, PROGRAMS, ROOT, Case, cuda_release, main, missing, needs_libdw, plain_build_only, tool
from support.sessions import Session, console_blocks, without_figures


def block_of_ci_page(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]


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

    def cubins(self, program):
        """Those with kernels, as cuobjdump takes them out."""
        with tempfile.TemporaryDirectory() as directory:
            self.run_program("cuobjdump", "-xelf", "all", self.dir / program, cwd=directory)
            images = [path.read_bytes() for path in pathlib.Path(directory).iterdir()]
        return [image for image in images if cubin.kernel_bounds(image)]

    def test_guide(self):
        version = self.run_program("hipcc", "--offload-arch=gfx90a", "--version").out
        self.run_with_cuda((ROOT / "docs/guide.md").read_text(), "clang version 15." in version)
        launches = "--rules", "launches.yaml"
        for program in "build/cuda", "build/hip":
            audit = self.run_program("launchbounds", "audit", *launches, "--rules", "tuned.yaml", program, status=1)
            self.assertIn("edit", audit.ids)
            check = self.run_program("launchbounds", "check", "--baseline", "baseline.json", *launches, program, status=1)
            self.assertIn("regression", check.ids)
        self.assertTrue(self.cubins("edited") == self.cubins("tuned/cuda") != self.cubins("build/cuda"))
        if cuda_release() == (13, 0):
            self.assertEqual(self.compiled("build/cuda"), self.compiled(EXAMPLES / "before.cubin"))
            self.assertEqual(self.compiled("tuned/cuda"), self.compiled(EXAMPLES / "after.cubin"))

    @needs_libdw
    def test_ci(self):
        self.write("filter.cu", block_of_ci_page("cuda"))
        self.run_with_cuda((ROOT / "docs/ci.md").read_text())


class Job(Case):
    def test_actionlint_accepts_it(self):
        self.run_program("actionlint", "-shellcheck", tool("shellcheck"), self.write("job.yml", block_of_ci_page("yaml")))

    def git(self, *arguments):
        self.run_program("git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments,
                         env={"HOME": self.dir})

    def commit(self, name, text):
        self.write(f"origin/{name}", text)
        self.git("add", name)
        self.git("commit", "-m", name)

    def run_job(self, branch):
        """Checks out the branch's merge as GitHub does, and runs the steps. Returns their statuses and the summary."""
        job, temporary = block_of_ci_page("yaml"), self.dir / f"{branch}-temp"
        self.git("checkout", "-b", f"{branch}-merge", "main")
        self.git("merge", "--no-ff", "-m", "merge", branch)
        self.git("clone", "--depth", re.search(r"fetch-depth: (\d+)", job)[1], (self.dir / "origin").as_uri(), self.dir / branch)
        temporary.mkdir()
        env = {"HOME": self.dir, "PATH": f"{BIN}:{os.environ['PATH']}", "RUNNER_TEMP": temporary,
               "GITHUB_STEP_SUMMARY": temporary / "summary"}
        steps = re.findall(r"^( +)run: \|\n((?:\1 .*\n)+)", job, re.M)
        self.assertEqual(len(steps), job.count("run:"))
        statuses = [self.run_program("sh", "-ec", textwrap.dedent(step), cwd=self.dir / branch, env=env, status=None).status
                    for _, step in steps]
        return statuses, (temporary / "summary").read_text()

    @plain_build_only
    def test_its_steps_judge_a_pull_request(self):
        (self.dir / "origin").mkdir()
        self.git("init", "-b", "main")
        self.commit("Makefile", f"all:\n\tmkdir build\n\t{tool('nvcc')} -cubin -arch=sm_90 filter.cu -o build/filter.cubin\n")
        self.commit("filter.cu", "#define TAPS 16\n" + block_of_ci_page("cuda"))
        self.git("checkout", "-b", "wider", "main")
        self.commit("filter.cu", "#define TAPS 64\n" + block_of_ci_page("cuda"))
        self.git("checkout", "-b", "harmless", "main")
        self.commit("README", "A filter.\n")

        statuses, summary = self.run_job("wider")
        self.assertEqual(statuses, [0, 1])
        self.assertRegex(summary, r"(?s)^\*\*GPU kernels: worse.*\| \*\*worse\*\* \| `filter` \| `sm_90` \|")
        self.assertEqual(self.run_job("harmless"),
                         ([0, 0], "**GPU kernels: no worse.** no change; 1 kernel (1 compiled) compared\n"))


main()
