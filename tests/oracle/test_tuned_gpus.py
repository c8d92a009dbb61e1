"""One PTX behind cubins for several GPUs. nvcc makes the files, and a script stands for ptxas."""
import re

from support.harness import CASES, main, tool
from support.tuners import Modelled


class Twins(Modelled):
    def setUp(self):
        super().setUp()
        tool("nvcc")

    def build(self, bounds=""):
        source = self.write("k.cu", f'extern "C" __global__ void {bounds} k() {{}}')
        self.run_program("nvcc", "-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]", "-fatbin", source)

    def tuned(self, threads, on_80, on_90, *arguments, **checks):
        """The bounds of the marked row for each GPU, whose ptxas sees the kernel as the two comments say."""
        ptxas = self.script("by-gpu", f"""case $3 in sm_80) words='{on_80}' ;; *) words='{on_90}' ;; esac
            sed "s|ret;|ret; // $words|" | {self.ptxas} "$@" """)
        self.result = self.launchbounds("tune", "--json", "--ptxas", ptxas, *self.launches(k=f"{{threads: {threads}}}"),
                                        "-o", "r.yaml", *(arguments or ["k.fatbin"]), **checks)
        return {row["arch"]: row["source"] for row in self.result.records("candidate") if row["best"]}

    def marks_in_rules(self):
        return re.findall(r"# ptx-tune: on (\w+) .*\n.*\n +arch: (\w+)", (self.dir / "r.yaml").read_text())

    def test_a_launch_that_fails_on_one_gpu_gives_the_rule_for_both(self):
        self.build()
        cured = dict.fromkeys(("sm_80", "sm_90"), "__launch_bounds__(1024)")
        for _ in range(2):
            self.assertEqual(self.tuned(1024, "wants 30", "wants 70", ids=[]), cured)
            self.assertEqual(self.marks_in_rules(), [("sm_90", "sm_80")])
        self.assertEqual(self.tuned(1024, "wants 30", "wants 30"), dict.fromkeys(cured))
        self.assertEqual(self.marks_in_rules(), [])
        self.assertEqual(self.tuned(1024, "wants 30", "wants 70", "--arch", "sm_80", "k.fatbin"), {"sm_80": None})
        rows = self.tune((self.dir / "k.fatbin").read_bytes(), "--json").records("candidate")
        self.assertEqual({row["arch"] for row in rows}, {"sm_80"})

    def test_a_rule_for_the_target_reaches_a_listing_of_each_gpu(self):
        self.build("__launch_bounds__(128)")
        rules = self.write("r.yaml", "rules: [{kernel: k, launches: [{block: 32}]},"
                                     " {kernel: k, arch: sm_80, launches: [{block: 256}]}]")
        listing = self.launchbounds("list", "--json", "k.fatbin")
        self.launchbounds("diff", "--fail-on", "any", "--rules", rules, self.write("k.json", listing.out), "k.fatbin")
        self.assertEqual([k["arch"] for k in listing.records("kernel") if "ptx_target" in k["basis"]], ["sm_90"])

    def test_a_cure_that_may_slow_the_other_gpu_is_a_trial(self):
        self.build("__launch_bounds__(1024)")
        bound = "__launch_bounds__(256)"
        self.assertEqual(self.tuned(256, "wants 30", "wants 80"), {"sm_80": bound, "sm_90": bound})
        self.assertEqual(self.tuned(256, "wants 68", "wants 80", "--write-trials", "t", "k.fatbin", ids=[]),
                         {"sm_80": None, "sm_90": None})
        self.assertEqual(self.marks_in_rules(), [])
        trials = [(row["arch"], row["trial"]) for row in self.result.records("candidate") if row["source"] == bound]
        self.assertEqual(trials, [("sm_80", 1), ("sm_90", 1)])
        self.assertRegex((self.dir / "t/1.yaml").read_text(), r"arch: sm_80\n +max_threads: 256\n$")

    def test_a_kept_build_with_no_ptx_gets_one_rule_too(self):
        self.launchbounds("wrap", "--keep", "kept", "--", "nvcc", "-gencode=arch=compute_80,code=[sm_80,sm_90]", "-fatbin",
                          self.write("k.cu", 'extern "C" __global__ void k() {}'), env={"XDG_STATE_HOME": self.dir})
        self.assertEqual(self.tuned(1024, "wants 30", "wants 70", "kept", ids=[]),
                         dict.fromkeys(("sm_80", "sm_90"), "__launch_bounds__(1024)"))
        self.assertEqual(self.marks_in_rules(), [("sm_90", "sm_80")])

    def test_a_kept_module_and_its_copies_in_the_build_are_tuned_once(self):
        (self.dir / "build").mkdir()
        self.launchbounds("wrap", "--keep", "build/kept", "--", "nvcc", "-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]",
                          "-lineinfo", "-fatbin", "-o", "build/a.fatbin", self.write("k.cu", 'extern "C" __global__ void k() {}'),
                          env={"XDG_STATE_HOME": self.dir})
        (self.dir / "build/z.fatbin").write_bytes((self.dir / "build/a.fatbin").read_bytes())
        self.assertEqual(self.tuned(1024, "wants 30", "wants 70", "build"),
                         dict.fromkeys(("sm_80", "sm_90"), "__launch_bounds__(1024)"))
        self.assertEqual(sorted(row["arch"] for row in self.result.records("candidate") if row["best"]), ["sm_80", "sm_90"])
        self.assertEqual(self.marks_in_rules(), [("sm_90", "sm_80")])

    def test_a_build_that_was_made_with_rules_is_tuned_as_it_was_kept(self):
        (self.dir / "build").mkdir()
        source = self.write("k.cu", (CASES / "tuning/hungry.cu").read_text().replace("hungry(", "k("))
        # With this cap the built code cannot launch, which says nothing of the kernel as it was kept.
        rules = self.write("old.yaml", "rules: [{kernel: k, max_registers: 200}]")
        self.launchbounds("wrap", "--rules", rules, "--keep", "build/kept", "--", "nvcc", "--keep", "--keep-dir", "build",
                          "-gencode=arch=compute_80,code=[sm_90,compute_80]", "-fatbin", "-o", "build/a.fatbin", source,
                          env={"XDG_STATE_HOME": self.dir})
        for registers, bound in (70, "__launch_bounds__(1024)"), (30, None):
            self.assertEqual(self.tuned(1024, "wants 30", f"wants {registers}", "build"), {"sm_80": bound, "sm_90": bound})
            self.assertEqual(sum(row["best"] for row in self.result.records("candidate")), 2)
            self.assertEqual(self.marks_in_rules(), [("sm_90", "sm_80")] if bound else [])

    def test_a_cubin_in_a_file_of_its_own_counts(self):
        self.run_program("nvcc", "-arch=sm_80", "-ptx", self.write("k.cu", 'extern "C" __global__ void k() {}'))
        (self.dir / "build").mkdir()
        (self.dir / "k.ptx").rename(self.dir / "build/k.ptx")
        self.run_program("ptxas", "-arch=sm_90", "build/k.ptx", "-o", "build/k.cubin")
        self.assertEqual(set(self.tuned(256, "wants 30", "wants 30", "build")), {"sm_80", "sm_90"})


main()
