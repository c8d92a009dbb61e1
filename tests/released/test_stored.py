"""What users stored with one release must still open whole. scripts/test-released runs this for each."""
import os
import pathlib
import unittest

from support.harness import BUILD, CASES, Case, main, ptx

OLD = pathlib.Path(os.environ["RELEASE_DIR"])
EXAMPLES = OLD / "data/examples"

since_0_2 = unittest.skipUnless((OLD / "kernel-launches").exists(), "this release did not store that")

# Stand-ins for ptxas. One shows the PTX that it gets, and with the other k spills unless it has a bound.
PTXAS = 'for word; do case $word in *.ptx) cat "$word";; esac; done'
SPILLING_PTXAS = """spills=400 registers=64
if { cat; for word; do [ ! -f "$word" ] || cat "$word"; done; } | grep -q maxntid; then spills=0 registers=32; fi
echo "ptxas info : Compiling entry function 'k' for 'sm_90'"
echo 'ptxas info : Function properties for k'
echo "    $spills bytes stack frame, $spills bytes spill stores, $spills bytes spill loads"
echo "ptxas info : Used $registers registers, used 1 barriers"
"""
HIP_KERNEL = 'extern "C" __attribute__((global)) void k(int *p) { *p = 1; }'


class Objects(Case):
    def test_objects_that_it_patched_can_be_patched_again_and_undone(self):
        for path in [CASES / "amdgpu/v5.hsaco", CASES / "amdgpu/v2.hsaco", CASES / "amdgpu/v4.o",
                     CASES / "stored/note-in-the-middle.hsaco"]:
            with self.subTest(path.name):
                stored = self.write("stored", path)
                self.run_program(OLD / "amdgpu-note-patch", "-k", "plain", "--reqd", "8", stored)
                self.assertEqual(self.bounds("amdgpu-note-patch", stored)["plain"]["required_threads"], [8, 1, 1])
                self.patch("-k", "plain", "--force", "--reqd", "4,4", stored)
                self.patch("-k", "plain", "--strip", "reqd", stored)
                self.assertTrue(stored.read_bytes() == path.read_bytes())


class Rules(Case):
    def assert_same_edits(self, rules, source, program="ptx-fix"):
        """Returns the edited input."""
        old, new = (self.run_program(build / program, "--rules", rules, source, "-o", "-").out for build in (OLD, BUILD))
        self.assertEqual(old, new)
        return new

    def test_its_rules_files_are_read(self):
        for path in [*EXAMPLES.glob("*.yaml"), *OLD.glob("tests/cases/rules/*.yaml")]:
            with self.subTest(path.name):
                self.assert_same_edits(path, EXAMPLES / "sample.ptx")

    def test_the_file_of_its_tuner_applies_and_can_be_tuned_again(self):
        source = self.write("k.ptx", ptx())
        ptxas = self.script("ptxas", SPILLING_PTXAS)
        self.run_program(OLD / "ptx-tune", "--ptxas", ptxas, "--threads", "256", "--write-rules", "tuned.yaml", source)
        self.assertIn(".maxntid 256", self.assert_same_edits("tuned.yaml", source))
        self.run_program("ptx-tune", "--ptxas", ptxas, "--threads", "256", "-k", "k", "--write-rules", "tuned.yaml", source)
        self.assertIn(".maxntid 256", self.fix("--rules", "tuned.yaml", source, "-o", "-").out)

    @since_0_2
    def test_the_file_of_its_kernel_launches_holds_and_can_be_written_again(self):
        self.write("k.ptx", ptx())
        for threads in 256, 512:
            self.write(f"{threads}.csv", f"Duration (ns),BlkX,BlkY,BlkZ,Name\n5,{threads},1,1,k\n5,64,1,1,other(int)\n")
        self.run_program(OLD / "kernel-launches", "256.csv", "--bounds", "-o", "r.yaml")
        self.write("edited.ptx", self.assert_same_edits("r.yaml", "k.ptx"))
        self.assertEqual(self.bounds("ptx-fix", "edited.ptx")["k"]["max_threads"], [256, 1, 1])
        self.fix("--rules", "r.yaml", "--maxntid", "128", "k.ptx", status=1)
        self.run_program("kernel-launches", "512.csv", "--bounds", "-o", "r.yaml")
        self.assertIn(".maxntid 512", self.fix("--rules", "r.yaml", "k.ptx", "-o", "-").out)

    @since_0_2
    def test_launches_and_budgets_still_decide_an_audit(self):
        code = CASES / "amdgpu/v5.hsaco"
        for fields, status in [("launches: [{block: 64, dynamic_shared: 128, count: 2, ns: 5}], max_spills: 0", 0),
                               ("launches: [{threads: 64}], max_stack_bytes: 0, min_occupancy: 50", 0),
                               ("launches: [{block: 64, dynamic_shared: 60000}], min_occupancy: 50", 1)]:
            self.write("r.yaml", f"version: 1\nrules: [{{kernel: plain, {fields}}}]")
            for build in OLD, BUILD:
                self.run_program(build / "amdgpu-note-patch", "--audit", "--rules", "r.yaml", code, status=status)


@since_0_2
class Baselines(Case):
    def save(self, program, path):
        self.write("baseline.json", self.run_program(OLD / program, "--list", "--resources", "--json", path).out)

    def test_a_build_passes_the_baseline_that_the_release_saved_of_it(self):
        inputs = [("ptx-fix", path) for path in [*EXAMPLES.glob("*.cubin"), EXAMPLES / "sample.ptx"]]
        inputs += [("amdgpu-note-patch", path) for path in [EXAMPLES / "sample.hsaco", *CASES.glob("amdgpu/v?.hsaco")]]
        for program, path in inputs:
            with self.subTest(path.name):
                self.save(program, path)
                self.run_program(program, "--check", "--baseline", "baseline.json", path)

    def test_a_worse_build_fails_it(self):
        self.save("ptx-fix", self.write("k.ptx", ptx(".maxntid 64")))
        self.fix("--check", "--baseline", "baseline.json", self.write("k.ptx", ptx()), status=1)


class Toolkits(Case):
    def make_and_upgrade(self, wrapper, *arguments):
        self.write("one", "rules: [{kernel: k, max_threads: 96}]")
        self.write("two", "rules: [{kernel: k, max_registers: 32}]")
        installed = self.write(wrapper, OLD / wrapper)
        installed.chmod(0o755)
        self.run_program(installed, "--make-toolkit", "kit", "--rules", "one", "--rules", "two", "--log", "log", *arguments)
        self.write(wrapper, BUILD / wrapper)

    def test_one_for_cuda_works_after_an_upgrade(self):
        (self.dir / "cuda/bin").mkdir(parents=True)
        self.script("cuda/bin/ptxas", PTXAS)
        self.make_and_upgrade("ptxas-wrap", "--cuda", "cuda")
        self.write("k.ptx", ptx())
        self.assertEqual(self.run_program(self.dir / "kit/bin/ptxas", "-arch=sm_90", "k.ptx").out,
                         ptx(".maxntid 96, 1, 1", ".maxnreg 32"))
        self.assertIn("set .maxnreg", (self.dir / "log").read_text())

    @since_0_2
    def test_one_for_hip_works_after_an_upgrade(self):
        self.make_and_upgrade("hip-wrap", "--compiler", "clang-22")
        self.write("k.hip", HIP_KERNEL)
        self.run_program(self.dir / "kit/bin/clang-22", "-x", "hip", "--cuda-device-only", "--offload-arch=gfx90a",
                         "-nogpuinc", "-nogpulib", "-O2", "-S", "k.hip", "-o", "k.s")
        self.assertEqual(self.bounds("amdgpu-note-patch", "k.s")["k"]["max_threads"], [96, 1, 1])


main()
