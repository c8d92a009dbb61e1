"""The tuner's cures for kernels that ptxas or nvlink refuses, judged by those tools."""
import re

from support.harness import CASES, TOOLS, Case, cuda_root, first_file, main, plain_build_only, ptx

TUNING = CASES / "tuning"
WIDE = (TUNING / "wide-mma.ptx").read_text()
TOO_FEW = ["too-few-registers"]


def wide(directives):
    return WIDE.replace("\n{\n", f"\n{directives}\n{{\n")


class Refusal(Case):
    def tune(self, *arguments, block=None, kernel="tile", **checks):
        (self.dir / "r.yaml").unlink(missing_ok=True)
        if block:
            arguments += "--rules", self.write("l.yaml", f"rules: [{{kernel: {kernel}, launches: [{{block: {block}}}]}}]")
        return self.launchbounds("tune", "-o", "r.yaml", *arguments, **checks)

    def written(self):
        return dict(re.findall(r"^    (m\w+|strip): \[?(\w+)", (self.dir / "r.yaml").read_text(), re.M))

    def assemble(self, ptxas, source, *options, **checks):
        return self.run_program(ptxas, "-arch=sm_90a", *options, source, "-o", "k.cubin", **checks)


class Instruction(Refusal):
    ptxas_name = "ptxas-13"

    def setUp(self):
        super().setUp()
        self.ptxas = first_file(self.ptxas_name, TOOLS / self.ptxas_name / "bin/ptxas")

    def tune(self, text, *arguments, **options):
        self.write("k.ptx", text)
        return super().tune("--ptxas", self.ptxas, "k.ptx", *arguments, **options)

    def cure(self, text, *options, **launch):
        result = self.tune(text, *(f"--ptxas-option={option}" for option in options), ids=TOO_FEW, **launch)
        self.assertRegex(result.err, "needs 154 registers.* 384 threads")
        self.assertIn("Insufficient registers", self.assemble(self.ptxas, "k.ptx", *options, status=255).err)
        self.launchbounds("edit", "--rules", "r.yaml", "k.ptx", "-o", "cured.ptx", ids=[])
        self.assemble(self.ptxas, "cured.ptx", *options)
        return self.written()

    def test_the_largest_block_is_the_last_that_compiles(self):
        self.assertEqual(self.cure(wide(".maxntid 1024"), block=384), {"max_threads": "384"})
        self.assemble(self.ptxas, self.write("more.ptx", wide(".maxntid 385")), status=255)
        self.assertIn("it is launched with 385", self.tune(wide(".maxntid 1024"), block=385, status=1).err)
        self.assertEqual(self.written(), {})

    def test_a_register_budget_gives_way_with_no_launch(self):
        self.assertEqual(self.cure(wide(".maxntid 128\n.minnctapersm 4")), {"strip": "min_blocks"})
        self.assertEqual(self.cure(wide(".reqntid 256\n.maxnreg 100")), {"strip": "max_registers"})
        self.assertEqual(self.cure(wide(".maxnreg 100")), {"max_registers": "154"})
        self.assertEqual(self.cure(WIDE, "-maxrregcount=64"), {"max_registers": "154"})

    def test_a_budget_stays_where_the_launch_is_enough(self):
        self.assertEqual(self.cure(wide(".maxntid 256\n.minnctapersm 2"), block=128), {"max_threads": "128"})

    def test_no_rule_guesses_a_launch_or_changes_a_required_size(self):
        for bound, advice in (".maxntid 1024", "state all its launches"), (".reqntid 1024", "change the source"):
            self.assertRegex(self.tune(wide(bound), status=1).err, f"error: .*needs 154 .* 384 threads.*{advice}")
            self.assertEqual(self.written(), {})
        rows = self.tune(wide(".maxntid 1024"), "--json", status=1).records("candidate")
        self.assertEqual({row["threads"] for row in rows if row["can_launch"]}, {384})
        self.assertEqual({row["refused"] for row in rows if row["as_it_stands"]}, {True})

    def test_the_other_kernels_are_still_tuned(self):
        second = wide(".maxntid 512")
        text = wide(".reqntid 1024") + second[second.index(".visible"):].replace("tile", "second") + ptx(name="k", header="")
        for options, status in ([], 1), (["--ptxas-option=-c"], 1), (["--ptxas-option=-c", "-k", "second", "-k", "k"], 0):
            rows = self.tune(text, "--json", *options, kernel="second", block=256, status=status).records("candidate")
            self.assertEqual({row["symbol"] for row in rows if row["best"]}, {"second", "k"})
            self.assertEqual(self.written(), {"max_threads": "256"})

    def test_an_instruction_in_a_callee_counts_for_its_caller(self):
        call = "{ .param .u64 a; st.param.u64 [a], 0; call tile, (a); } ret;"
        text = WIDE.replace(".entry", ".func") + ptx(".maxntid 1024", header="", body=call)
        self.assertEqual(self.cure(text, kernel="k", block=256), {"max_threads": "256"})

    def test_another_refusal_has_the_words_of_ptxas(self):
        self.assertIn("frobnicate", self.tune(ptx(body="frobnicate;"), status=2, ids=["tool"]).err)
        # No bound on a kernel reaches this function.
        text = WIDE.replace(".entry", ".func") + ptx(header="")
        result = self.tune(text, "--ptxas-option=-c", "--ptxas-option=-maxrregcount=64", status=2, ids=["tool"])
        self.assertIn("Insufficient registers (64)", result.err)


class Cuda12(Instruction):
    ptxas_name = "ptxas-12"


class Callee(Refusal):
    def nvcc(self, *arguments, wrapped=False, **checks):
        if wrapped:
            self.run_program("ptxas-wrap", "--make-toolkit", "kit", "--cuda", cuda_root(), "--rules", "r.yaml")
        nvcc = self.dir / "kit/bin/nvcc" if wrapped else "nvcc"
        return self.run_program(nvcc, "-arch=sm_90", "-rdc=true", *arguments, **checks)

    @plain_build_only
    def test_in_the_same_module(self):
        source = self.write("k.cu", (CASES / "figures/callee.cu").read_text().replace("(256) caller", "(1024) caller"))
        self.nvcc("-ptx", source, "-o", "k.ptx")
        self.assertIn("with regcount of", self.assemble("ptxas", "k.ptx", "-c", status=255).err)
        options = "--ptxas-option=-c", "k.ptx"
        result = self.tune(*options, kernel="caller", block=1024, status=1)
        advice = re.search(r"'work<70>' needs .*(-maxrregcount=\d+)", result.err)
        self.assemble("ptxas", "k.ptx", "-c", advice[1])
        self.tune(*options, kernel="caller", block=256)
        self.assertEqual(self.written(), {"max_threads": "256"})
        self.nvcc("-cubin", source, wrapped=True)

    @plain_build_only
    def test_in_another_object(self):
        self.write("heavy.cu", (TUNING / "hungry.cu").read_text().replace("__global__", "__device__"))
        self.write("top.cu", 'extern "C" __device__ void hungry(double *p, int n);\n'
                             'extern "C" __global__ void __launch_bounds__(1024) top(double *p, int n) { hungry(p, n); }\n')
        self.nvcc("-c", "top.cu", "heavy.cu")
        link = "-arch=sm_90", "top.o", "heavy.o", "-o", "linked.cubin"
        needed = re.search(r"with regcount of (\d+)", self.run_program("nvlink", *link, status=255).err)[1]
        self.assertIn("relocatable", self.tune("top.o", kernel="top", block=128).ids)
        self.tune("top.o", "heavy.o", kernel="top", block=1024, status=1)
        self.assertEqual(self.written(), {})
        for objects in ("top.o", "heavy.o"), ("heavy.o", "top.o"):
            result = self.tune(*objects, "--all", "--json", kernel="top", block=128)
            self.assertIn(f"'hungry' needs {needed} registers", result.out)
            self.assertEqual({row["registers"] for row in result.records("candidate")}, {int(needed)})
        self.nvcc("-c", "top.cu", wrapped=True)
        self.run_program("nvlink", *link)

    @plain_build_only
    def test_a_static_callee_follows_the_bound(self):
        self.write("k.cu", (TUNING / "hungry.cu").read_text().replace('extern "C" __global__', "static __device__ __noinline__") +
                   'extern "C" __global__ void own(double *p, int n) { hungry(p, n); }\n'
                   'extern "C" __global__ void pointer(void (*f)()) { f(); }\n')
        self.nvcc("-c", "k.cu")
        self.assertIn("relocatable", self.tune("k.o", "-k", "pointer", kernel="pointer", block=128).ids)
        self.assertNotIn("relocatable", self.tune("k.o", "-k", "own", kernel="own", block=1024).ids)
        self.nvcc("-c", "k.cu", wrapped=True)
        self.run_program("nvlink", "-arch=sm_90", "k.o", "-o", "linked.cubin")
        self.launchbounds("audit", "--rules", "l.yaml", "linked.cubin")


main()
