"""The tuners, against ptxas and clang."""
import re

from support import cubin
from support.harness import CASES, ROOT, Case, cuda_root, main, native_only, plain_build_only, ptx, tool

TUNING = CASES / "tuning"
HIP = CASES / "hip"


def marked(rows):
    """How many equal rows a row stands for depends on how many were tried."""
    return [{**row, "merged": None} for row in rows if row["best"]]


class Tuner(Case):
    def tune(self, *arguments, **options):
        self.run_program("ptxas", "--version")
        return self.run_program("ptx-tune", *arguments, **options)

    def test_tile_gets_two_blocks_for_one(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", CASES / "examples/tile.cu", "-o", "tile.ptx")
        original = (self.dir / "tile.ptx").read_bytes()
        options = "-k", "tile", "--threads", "256", "--goal", "occupancy", "--json"
        rows = self.tune(*options, "--write-rules", "r.yaml", "tile.ptx").records("candidate")
        figures = [(r["registers"], r["spill_stores"], r["blocks"]) for r in rows if r["as_it_stands"] or r["best"]]
        self.assertEqual(figures, [(130, 0, 1), (128, 0, 2)])
        self.assertEqual((self.dir / "tile.ptx").read_bytes(), original)
        tuned = self.cubin_of(self.fix("--rules", "r.yaml", "tile.ptx", "-o", "-").bytes)["tile"]
        self.assertEqual((tuned["regs"], tuned["frame"]), (128, 0))
        rows = self.tune("--dynamic-smem", "120000", *options, "tile.ptx").records("candidate")
        self.assertEqual([r["as_it_stands"] for r in rows if r["best"]], [True])

    def test_a_kernel_that_launches_and_hardly_spills_gets_no_rule(self):
        for name in "ilp", "tiny":
            self.run_program("nvcc", "-arch=sm_90", "-ptx", TUNING / f"{name}.cu", "-o", "k.ptx")
            rows = self.tune("--json", "--write-rules", "r.yaml", "k.ptx").records("candidate")
            self.assertEqual([row["as_it_stands"] for row in marked(rows)], [True])
            self.assertEqual(self.fix("--rules", "r.yaml", "k.ptx", "-o", "-").out, (self.dir / "k.ptx").read_text())

    @plain_build_only
    def test_a_register_cap_goes_only_where_a_launch_cannot_run(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", TUNING / "hungry.cu")
        self.fix("--maxnreg", "100", "hungry.ptx")
        for threads, registers in (256, 100), (1024, 64):
            self.tune("-k", "hungry", "--threads", threads, "--write-rules", "r.yaml", "hungry.ptx")
            tuned = self.cubin_of(self.fix("--rules", "r.yaml", "hungry.ptx", "-o", "-").bytes)["hungry"]
            self.assertEqual(tuned["regs"], registers)

    @plain_build_only
    def test_a_rule_reaches_the_code_that_the_gpu_runs(self):
        def build(*codes, nvcc="nvcc"):
            self.run_program(nvcc, "-DN=60", "-DBOUNDS=__launch_bounds__(1024)", "-fatbin", TUNING / "mix.cu",
                             *(f"-gencode=arch=compute_{source},code={code}" for source, code in codes))

        options = "-k", "mix", "--threads", "256", "--write-rules", "r.yaml", "mix.fatbin"
        build((80, "compute_80"), (86, "sm_86"))
        self.assertIn("sm_86 would run code that was not compiled from the PTX",
                      self.tune("--arch", "86", *options, status=2).err)
        self.assertFalse((self.dir / "r.yaml").exists())
        codes = (80, "compute_80"), (80, "sm_86"), (86, "compute_86")
        build(*codes)
        self.tune("--arch", "86", *options, ids=[])
        self.run_program("ptxas-wrap", "--make-toolkit", "kit", "--cuda", cuda_root(), "--rules", "r.yaml")
        build(*codes, nvcc=self.dir / "kit/bin/nvcc")
        self.assertRegex(self.run_program("cuobjdump", "-res-usage", "mix.fatbin").out, r"REG:\d{3} STACK:0 ")

    @plain_build_only
    def test_each_trial_compiles_to_the_figures_and_the_source_text_that_are_shown(self):
        def compiled(bounds):
            self.run_program("nvcc", "-arch=sm_90", "-ptx", "-DN=60", f"-DBOUNDS={bounds}".replace(",", "\\,"), TUNING / "mix.cu")
            return (self.dir / "mix.ptx").read_bytes()

        plain = self.write("plain.ptx", compiled("__launch_bounds__(1024)"))
        rules = self.write("l.yaml", "rules: [{kernel: mix, launches: [{block: 256}]}]")
        rows = self.launchbounds("tune", "--json", "--rules", rules, "--write-trials", "t", plain).records("candidate")
        trial, = (row for row in rows if row["trial"] == 1)
        by_rule = self.cubin_of(self.fix("--rules", "t/1.yaml", plain, "-o", "-").bytes)[trial["symbol"]]
        self.assertEqual(by_rule["regs"], trial["registers"])
        self.assertEqual(self.cubin_of(compiled(trial["source"]))[trial["symbol"]]["regs"], trial["registers"])

    @plain_build_only
    def test_a_cubin_that_cannot_launch_fails_though_this_ptxas_does_better(self):
        self.run_program("nvcc", "-arch=sm_90", "-fatbin", TUNING / "hungry.cu")
        rules = self.write("r.yaml", "rules: [{kernel: hungry, launches: [{block: 1024}]}]")
        result = self.tune("--rules", rules, "--ptxas-option=-maxrregcount=64", "hungry.fatbin", status=1, ids=["cannot-launch"])
        self.assertIn("the sm_90 code of 'hungry' cannot run a stated launch", result.err)

    @plain_build_only
    def test_budgets_for_spills_and_stack_are_those_of_the_cubin(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", TUNING / "mix.cu", "-DN=60", "-DBOUNDS=__launch_bounds__(1024)")
        for budget in "max_spills", "max_stack_bytes":
            rules = self.write("r.yaml", f"rules: [{{kernel: mix, {budget}: 0}}]")
            self.tune("--rules", rules, "--threads", "1024", "mix.ptx", status=1, ids=["over-budget"])
            self.tune("--rules", rules, "--threads", "256", "-k", "mix", "mix.ptx", ids=[])

    def test_a_c_kernel_does_not_disturb_its_namesake(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", CASES / "examples/tile.cu", "-o", "tile.ptx")
        alone = (self.dir / "tile.ptx").read_text().replace("tile", "_Z4tilev")

        def rows(text):
            found = self.tune("--threads", "128", "--json", "-", input=text).records("candidate")
            return [row for row in found if row["symbol"] != "tile"]

        self.assertEqual(rows(alone + ptx(".maxntid 128", name="tile", header="")), rows(alone))

    def test_the_cost_of_a_bare_bound(self):
        table = self.tune("--threads", "1024", "--all", CASES / "examples/spills.ptx").out
        self.assertRegex(table, r"as it stands +102 +0/0 +0 +cannot launch")
        self.assertRegex(table, r"\.maxntid 1024 +32 +484/484 +2 +#{10} 100%")
        self.assertIn("Nothing was timed", table)

    def test_it_never_loosens_or_invents_a_bound(self):
        text = ptx(".maxntid 64", name="a") + ptx(".reqntid 16, 8", name="b", header="") + ptx(name="c", header="")

        def sizes(*options):
            rows = self.tune("--json", *options, "-", input=text).records("candidate")
            return {name: sorted({r["threads"] for r in rows if r["symbol"] == name}) for name in "abc"}

        self.assertEqual(sizes(), {"a": [64], "b": [128], "c": [128, 256, 512]})
        self.assertEqual(sizes("--threads", "64,1024"), {"a": [64], "b": [128], "c": [64, 1024]})
        for _ in range(2):
            self.assertIn("wrote 0 rules", self.tune("--write-rules", "r.yaml", "-", input=text, ids=["no-rule"]).err)
        self.assertEqual(self.fix("--rules", "r.yaml", "-", input=text).out, text)

    def test_bounds_that_upset_setmaxnreg_are_no_candidates(self):
        text = ptx(".maxntid 384", ".minnctapersm 1", body="setmaxnreg.dec.sync.aligned.u32 96; ret;") + ptx(name="b", header="")
        rows = self.tune("--json", "--all", "--threads", "384", "-", input=text.replace("sm_90", "sm_90a")).records("candidate")
        self.assertEqual([(r["symbol"], r["merged"]) for r in rows], [("k", 1), ("b", 6)])

    @plain_build_only
    def test_nothing_ends_in_a_bound_that_breaks_a_stated_launch(self):
        self.write("launches.yaml", "rules:\n  - kernel: app::heavy\n    launches: [{threads: 512}]\n")
        launches = "--rules", "launches.yaml"
        self.run_program("nvcc", "-arch=sm_90", "-c", TUNING / "app.cu")
        self.run_program("nvcc", "-arch=sm_90", "-ptx", TUNING / "app.cu")
        goal = "--goal", "occupancy"
        for options in [], ["--threads", "256"], ["--threads", "128", "--all"]:
            self.tune(*launches, *goal, *options, "-k", "app::heavy", "--write-rules", "tuned.yaml", "app.o", ids=[])
            self.assertEqual(re.findall(r"max_threads: (\d+)", (self.dir / "tuned.yaml").read_text()), ["512"])
        self.tune(*goal, "--threads", "256", "-k", "app::heavy", "--write-rules", "guessed.yaml", "app.o", ids=[])
        for edit in ["--rules", "guessed.yaml"], ["--force", "--maxntid", "256"], ["--reqntid", "1024"]:
            self.fix(*launches, *edit, "app.ptx", "-o", "out.ptx", status=1, ids=["breaks-launch"])
        for rules, status in ("guessed.yaml", 1), ("tuned.yaml", 0):
            kit = self.dir / f"kit{status}"
            self.run_program("ptxas-wrap", "--make-toolkit", kit, "--cuda", cuda_root(), *launches, "--rules", rules)
            build = self.run_program(kit / "bin/nvcc", "-arch=sm_90", "-cubin", TUNING / "app.cu", status=status)
            self.assertEqual("breaks-launch" in build.ids, status == 1)
        heavy = cubin.kernel_bounds((self.dir / "app.cubin").read_bytes())["_ZN3app5heavyEPfPKfi"]
        self.assertEqual(heavy["maxntid"], [512, 1, 1])
        self.fix("--audit", *launches, "--rules", "tuned.yaml", "app.cubin")

    @plain_build_only
    def test_a_hungry_kernel_gets_a_rule_that_launches(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", TUNING / "hungry.cu")
        self.tune("-k", "hungry", "--threads", "768", "--write-rules", "r.yaml", "hungry.ptx", ids=[])
        before, after = (self.cubin_of(self.fix(*rules, "hungry.ptx", "-o", "-").bytes)["hungry"]["regs"]
                         for rules in ([], ["--rules", "r.yaml"]))
        self.assertGreater(before * 768, 65536)
        self.assertEqual(after, 65536 // 768 // 8 * 8)

    @plain_build_only
    def test_a_relocatable_object_is_measured_as_it_will_be_linked(self):
        source = self.write("both.cu", (TUNING / "hungry.cu").read_text() + (CASES / "figures/callee.cu").read_text())
        self.run_program("nvcc", "-arch=sm_90", "-rdc=true", "-maxrregcount=100", "-c", source)
        self.run_program("nvlink", "-arch=sm_90", "both.o", "-o", "linked.cubin")
        usage = self.run_program("cuobjdump", "-res-usage", "linked.cubin").out
        built = {name: int(count) for name, count in re.findall(r"Function (hungry|caller|other):\s+REG:(\d+)", usage)}
        rows = self.tune("--json", "--threads", "256", "both.o").records("candidate")
        self.assertEqual({row["symbol"]: row["registers"] for row in rows if row["as_it_stands"]}, built)
        rules = self.write("launches.yaml", "rules: [{kernel: hungry, launches: [{block: 1024}]}]")
        result = self.tune("-k", "hungry", "-k", "caller", "--rules", rules, "--write-rules", "r.yaml", "both.o")
        self.assertEqual(set(result.ids) - {"tool"}, set())
        self.assertEqual(re.findall("^  - .*(hungry|caller)", (self.dir / "r.yaml").read_text(), re.M), ["hungry"])

    @plain_build_only
    def test_a_linked_callee_with_too_many_registers_gets_advice_that_works(self):
        self.write("f.cu", (TUNING / "hungry.cu").read_text().replace("__global__", "__device__"))
        self.write("k.cu", 'extern "C" __device__ void hungry(double *p, int n);\n'
                           'extern "C" __global__ void k(double *p, int n) { hungry(p, n); }\n'
                           "int main() { k<<<1, 1024>>>(0, 0); }\n")
        rules = self.write("r.yaml", "rules: [{kernel: k, launches: [{block: 1024}]}]")
        build = "nvcc", "-arch=sm_90", "-rdc=true", "f.cu", "k.cu", "-o", "app"
        self.run_program(*build)
        result = self.tune("--rules", rules, "app", status=1)
        self.assertRegex(result.out, "as it stands .* cannot launch")
        self.run_program(*build, re.search(r"-maxrregcount=\d+", result.err)[0])
        self.tune("--rules", rules, "app")

    @plain_build_only
    def test_a_cure_is_withdrawn_only_where_it_costs_another_caller_its_registers(self):
        source = (TUNING / "hungry.cu").read_text().replace("__global__", "__device__ __noinline__") + "".join(
            f'extern "C" __global__ void {name}(double *p, int n) {{ hungry(p, n); }}\n' for name in "ab")
        self.run_program("nvcc", "-arch=sm_90", "-ptx", self.write("k.cu", source))
        rules = self.write("r.yaml", "rules: [{kernel: a, launches: [{block: 1024}]}, {kernel: b, launches: [{block: 128}]}]")
        self.assertIn("make 'b' worse", self.tune("--ptxas-option=-g", "--rules", rules, "-k", "a", "k.ptx", status=1).err)
        # Here each kernel has its own copy of the callee.
        rows = self.tune("--ptxas-option=-ewp", "--rules", rules, "--json", "k.ptx").records("candidate")
        self.assertEqual({row["symbol"]: row["spill_stores"] > 0 for row in rows if row["min_blocks"] is None and
                          row["can_launch"]}, {"a": True, "b": False})

    def test_a_callees_spills_are_its_callers(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", CASES / "figures/callee.cu")
        self.fix("--minnctapersm", "8", "callee.ptx")
        for level in "-O3", "-g":
            rows = self.tune("--json", f"--ptxas-option={level}", "callee.ptx").records("candidate")
            self.assertEqual({row["symbol"]: row["spill_stores"] > 0 for row in rows if row["as_it_stands"]},
                             {"caller": True, "other": False})

    @native_only
    def test_barriers_come_from_the_cubin_if_the_log_has_none(self):
        older = self.script("older", f"""{tool("ptxas")} "$@" 2>&1 | sed 's/, used [0-9]* barriers//'""")
        best, = marked(self.tune("--json", "--ptxas", older, TUNING / "barriers.ptx").records("candidate"))
        self.assertEqual((best["blocks"], best["limit"], best["guesses"]), (4, "barriers", []))

    def test_a_kernel_that_refuses_fewer_registers_gets_one_warning(self):
        for options in [], ["--all"]:
            result = self.tune("--threads", "256", *options, TUNING / "wide-mma.ptx", ids=["tool"])
            self.assertRegex(result.err, "'.maxntid 256 .minnctapersm 2' of 'tile' is left out: .*Insufficient reg")

    @plain_build_only
    def test_the_pruned_search_marks_what_all_marks(self):
        source = "".join(path.read_text() for path in (TUNING / "app.cu", TUNING / "hungry.cu", CASES / "examples/tile.cu"))
        self.run_program("nvcc", "-arch=sm_90", "-ptx", self.write("k.cu", source))
        for threads, goal in ("256", ["--goal", "occupancy"]), ("1024", []):
            rules = self.write("r.yaml", f"rules: [{{kernel: '*', launches: [{{block: {threads}}}]}}]")
            pruned, every = (self.tune("--json", "--rules", rules, *goal, *more, "k.ptx").records("candidate")
                             for more in ([], ["--all"]))
            self.assertEqual(marked(pruned), marked(every))
            self.assertFalse(all(row["as_it_stands"] for row in marked(pruned)))


class AmdgpuTuner(Case):
    def compile(self, version, source, *more, gpu="gfx90a"):
        return self.run_program(f"clang-{version}", "-x", "hip", "-nogpuinc", "-nogpulib", f"--offload-arch={gpu}", "-O3",
                                "--cuda-device-only", "-S", *more, source, "-o", "-").out

    def ir(self, version, source, *more, **options):
        """As the manual says to make it."""
        flags = "-emit-llvm -Xclang -disable-llvm-passes"
        self.assertIn(flags, (ROOT / "data/man/launchbounds-tune.1.in").read_text().replace("\\-", "-"))
        return self.write("k.ll", self.compile(version, source, *flags.split(), *more, **options))

    def tune(self, version, *arguments, **options):
        return self.run_program("amdgpu-tune", "--clang", tool(f"clang-{version}"), *arguments, **options)

    def figures(self, assembly):
        keys = "vgpr_count", "vgpr_spill_count", "private_segment_fixed_size", "; Occupancy"
        return [int(re.search(rf"{key}: +(\d+)", assembly)[1]) for key in keys]

    @plain_build_only
    def test_a_directory_with_both_vendors_builds_gets_the_rules_of_the_two_tuners(self):
        (self.dir / "build").mkdir()
        self.run_program("nvcc", "-arch=sm_90", "-c", TUNING / "hungry.cu", "-o", "build/hungry.o")
        self.run_program("clang-22", "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O3", "-save-temps",
                         "--cuda-device-only", "-c", HIP / "tile.hip", cwd=self.dir / "build")
        rules = "--rules", self.write("launches.yaml", "rules: [{kernel: tile, launches: [{block: 256}]},"
                                                       "{kernel: hungry, launches: [{block: 1024}]}]")
        self.run_program("ptx-tune", *rules, "-o", "apart.yaml", "build/hungry.o")
        self.tune(22, *rules, "-o", "apart.yaml", "build/tile-hip-amdgcn-amd-amdhsa-gfx90a.bc")
        result = self.run_program("launchbounds", "tune", "--clang", tool("clang-22"), *rules, "-o", "one.yaml", "build")
        self.assertIn("wrote 2 rules", result.err)
        self.assertRegex(result.out, r"(?s)\* change +__launch_bounds__\(1024, 1\) .*\* change +__launch_bounds__\(256\) +VGPRs")
        self.assertEqual(*((self.dir / name).read_text().splitlines()[1:] for name in ("one.yaml", "apart.yaml")))

    def test_tile_loses_its_spills_by_the_tuners_own_rule(self):
        self.write("launches.yaml", "rules: [{kernel: tile, launches: [{block: 256}]}]")
        for version, spills in (14, 353), (19, 332), (22, 384):
            with self.subTest(version):
                path = self.ir(version, HIP / "tile.hip")
                rows = self.tune(version, "--rules", "launches.yaml", "--write-rules", "r.yaml", "--json",
                                 path).records("candidate")
                before, after = ([row["registers"], row["spills"], row["stack_bytes"], row["waves"]]
                                 for row in rows if row["as_it_stands"] or row["best"])
                self.assertEqual(before, self.figures(self.compile(version, HIP / "tile.hip")))
                self.patch("--rules", "r.yaml", path)
                built = self.run_program(f"clang-{version}", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O3",
                                         "-S", path, "-o", "-").out
                self.assertEqual(after, self.figures(built))
                self.assertEqual((before[1], after[1]), (spills, 0))

    @plain_build_only
    def test_the_bitcode_of_save_temps_gives_the_rows_of_the_text(self):
        for version in 14, 22:
            with self.subTest(version):
                self.run_program(f"clang-{version}", "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O3",
                                 "--cuda-device-only", "-S", "-save-temps", HIP / "callee.hip")
                text, bitcode = (self.tune(version, "-k", "outer", "--threads", "256", path, ids=[]).out for path in
                                 (self.ir(version, HIP / "callee.hip"), "callee-hip-amdgcn-amd-amdhsa-gfx90a.bc"))
                self.assertEqual(bitcode, text)
                self.assertIn("1 would use less scratch", bitcode)

    def test_bitcode_of_the_host_is_refused(self):
        self.run_program("clang-22", "-c", "-emit-llvm", self.write("host.c", "void f(void) {}"))
        self.assertIn("bitcode for a host", self.tune(22, "host.bc", status=2).err)

    def test_another_version_of_clang_gets_a_warning(self):
        source = self.write("k.hip", "__attribute__((global)) void k() {}")
        for writer, reader, status in (19, 22, 0), (22, 14, 2):
            result = self.tune(reader, "--threads", "256", self.ir(writer, source), status=status)
            self.assertRegex(result.err, f"warning: clang {writer} wrote this, but .* is clang {reader}, .*"
                                         f"pass --clang clang-{writer}")

    @plain_build_only
    def test_both_sides_are_shown_and_all_marks_the_same_row(self):
        path = self.ir(22, HIP / "tile.hip")
        table = self.tune(22, "-k", "tile", "--threads", "256", path).out
        self.assertRegex(table, r"as it stands +127 +384 +740 +4 .* 50%  VGPRs\n"
                                r"\* +256 +max_threads=256 +228 +0 +0 +2 .* 25%  VGPRs")
        self.assertIn("1 would use less scratch, 1 would lose occupancy", table)
        for options in ["--threads", "256"], ["--threads", "1024"]:
            pruned, every = (self.tune(22, "--json", "-k", "tile", *options, *more, path).records("candidate")
                             for more in ([], ["--all"]))
            self.assertEqual(marked(pruned), marked(every))

    @plain_build_only
    def test_a_callee_follows_only_if_all_its_callers_are_bounded(self):
        path = self.ir(22, HIP / "callee.hip", "-DSHARE")
        launches = self.write("launches.yaml", "rules: [{kernel: '*', launches: [{block: 256}]}]")
        rows = self.tune(22, "--json", "--rules", launches, path).records("candidate")
        self.assertEqual([(row["max_threads"], row["registers"] > 128) for row in marked(rows)], [(256, True)] * 2)
        rows = self.tune(22, "--json", "--threads", "256", "-k", "outer", path).records("candidate")
        self.assertEqual(max(row["registers"] for row in rows), 128)
        # The other caller's bound is only a trial, so the callee keeps its spills.
        launches = self.write("launches.yaml", "rules: [{kernel: outer, launches: [{block: 256}]}]")
        rows = self.tune(22, "--json", "--rules", launches, "--threads", "256", path).records("candidate")
        self.assertEqual([row["as_it_stands"] for row in marked(rows)], [True] * 2)
        optimised = self.write("optimised.ll", self.compile(22, HIP / "callee.hip", "-emit-llvm"))
        self.tune(22, "--threads", "256", optimised, ids=["callees"])

    def callers(self, *options):
        return self.ir(22, TUNING / "callers.hip", *options)

    def built_with(self, rules):
        """The figures of each kernel, as clang compiles the IR with the rules applied."""
        edited = self.write("edited.ll", self.patch("--rules", rules, "k.ll", "-o", "-").out)
        result = self.run_program("clang-22", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O3", "-S",
                                  "-Werror=pass-failed", "-mllvm", "-amdgpu-internalize-symbols", edited, "-o", "-")
        return [int(count) for count in re.findall(r"vgpr_count: +(\d+)", result.out)]

    @plain_build_only
    def test_a_callee_that_is_not_static_has_the_figures_of_the_build(self):
        bound = "-DFIRST=amdgpu_flat_work_group_size(1,256)", "-DSECOND=amdgpu_flat_work_group_size(1,256)"
        built = self.figures(self.compile(22, TUNING / "callers.hip", *bound))
        best, = marked(self.tune(22, "--json", "-k", "first", self.callers(*bound)).records("candidate"))
        self.assertEqual([best["registers"], best["stack_bytes"]], [built[0], built[2]])

    def test_the_options_that_hipcc_adds_are_passed_on(self):
        hipcc = self.script("hipcc", f"""case $* in *"-x hip"*) set -- "$@" -mllvm -amdgpu-function-calls=false ;; esac
            echo "$*" >> runs; exec {tool("clang-22")} "$@" """)
        path = self.ir(22, self.write("k.hip", "__attribute__((global)) void k() {}"))
        self.run_program("amdgpu-tune", "--clang", hipcc, "-k", "k", "--threads", "1024", path)
        self.assertRegex((self.dir / "runs").read_text(), "-x ir .* -mllvm -amdgpu-function-calls=false")

    @plain_build_only
    def test_no_rule_makes_another_caller_worse_or_misses_its_own_budget(self):
        options = "--rules", self.write("l.yaml", "rules: [{kernel: '*', launches: [{block: 256}]}]"), "--write-rules"
        bound = "-DSECOND=amdgpu_flat_work_group_size(1,256)"
        path = self.callers(bound + ",amdgpu_waves_per_eu(4)")
        for selection in [], ["-k", "first"]:
            self.assertIn("makes second worse", self.tune(22, *options, "r.yaml", *selection, path).out)
            self.assertEqual(self.built_with("r.yaml"), [128, 128])
        self.tune(22, *options, "cure.yaml", self.callers(bound))
        self.assertGreater(min(self.built_with("cure.yaml")), 128)

    @plain_build_only
    def test_a_number_of_registers_is_the_authors_budget(self):
        for budget in "amdgpu_num_vgpr(48)", "amdgpu_num_sgpr(64)":
            source = (HIP / "tile.hip").read_text().replace("((global))", f"((global, {budget}))")
            result = self.tune(22, "-k", "tile", "--threads", "256", self.ir(22, self.write("k.hip", source)))
            self.assertRegex(result.out, r"(?s)\* +256 +as it stands .*Its author chose")

    @plain_build_only
    def test_scalar_spills_that_break_a_budget_are_named(self):
        rules = self.write("r.yaml", "rules: [{kernel: k, max_spills: 0, launches: [{block: 256}]}]")
        clobbers = ", ".join(f'"s{n}"' for n in range(100))
        source = self.write("k.hip", f"""__attribute__((global)) void k(int *p, int a, int b) {{
            asm volatile("" :: "s"(p), "s"(a), "s"(b)); asm volatile("" ::: {clobbers});
            asm volatile("" :: "s"(p), "s"(a), "s"(b)); }}""")
        result = self.tune(22, "--rules", rules, self.ir(22, source), status=1)
        self.assertRegex(result.out, r"spills \d+ SGPRs, which max_spills counts too")

    @plain_build_only
    def test_an_authors_waves_per_eu_stays_unless_the_goal_is_spills(self):
        attributes = "((global, amdgpu_flat_work_group_size(1, 256), amdgpu_waves_per_eu(4)))"
        path = self.ir(22, self.write("k.hip", (HIP / "tile.hip").read_text().replace("((global))", attributes)))
        for options, waves in ([], [4]), (["--goal", "spills"], None):
            self.tune(22, *options, "--write-rules", "r.yaml", path, ids=[])
            edited = self.patch("--rules", "r.yaml", path, "-o", "-").out
            self.assertEqual(self.bounds("amdgpu-note-patch", "-", input=edited)["tile"].get("waves_per_eu"), waves)

    @plain_build_only
    def test_the_waves_per_eu_that_llvm_19_derives_is_not_the_authors(self):
        source = (HIP / "tile.hip").read_text().replace("  for (int k", "  rest();\n  for (int k")
        source = 'static __attribute__((device, noinline)) void rest() { asm volatile("s_nop 0"); }\n' + source
        text = self.compile(19, self.write("k.hip", source), "-emit-llvm")
        self.assertIn('"amdgpu-waves-per-eu"="4,8"', text)
        for waves, is_cured in ("4,8", True), ("4", False):
            path = self.write("k.ll", text.replace('eu"="4,8"', f'eu"="{waves}"'))
            best, = marked(self.tune(19, "--json", "-k", "tile", "--threads", "256", path).records("candidate"))
            self.assertEqual(best["stack_bytes"] == 0, is_cured)

    @plain_build_only
    def test_a_wave_is_worth_a_few_bytes_and_a_budget_is_kept(self):
        self.run_program("clang-22", "-x", "cl", "-O2", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx906", "-nogpulib", "-DN=128",
                         "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", TUNING / "cliff.cl")
        for budget, waves in ("", 2), ("min_occupancy: 30,", 3), ("max_spills: 0,", 1):
            rules = self.write("r.yaml", f"rules: [{{kernel: k, {budget} launches: [{{block: 256}}]}}]")
            best, = marked(self.tune(22, "--json", "--rules", rules, "cliff.ll").records("candidate"))
            self.assertEqual(best["waves"], waves)

    def test_a_private_array_is_no_spill(self):
        arrays = "".join(f"int a{i}[16]; a{i}[p[{i}]] = 1; a{i}[p[{i + 20}]] = 2; p[{i + 40}] = a{i}[p[{i + 60}]];"
                         for i in range(8))
        path = self.ir(22, self.write("k.hip", f'extern "C" __attribute__((global)) void k(int *p) {{ {arrays} }}'))
        rows = self.tune(22, "--json", "-k", "k", "--threads", "64", path).records("candidate")
        self.assertEqual([(row["best"], row["spills"], row["stack_bytes"] > 32) for row in rows[:2]],
                         [(True, 0, True), (False, 0, False)])

    @plain_build_only
    def test_waves_per_eu_can_gain_occupancy_for_nothing(self):
        smaller = (HIP / "tile.hip").read_text().replace("define T 14", "define T 10")
        self.tune(22, "-k", "tile", "--threads", "256", "--goal", "occupancy", "--write-rules", "r.yaml",
                  self.ir(22, self.write("k.hip", smaller), gpu="gfx1100"))
        self.assertRegex((self.dir / "r.yaml").read_text(),
                         "-> 12.*\n.*\n +arch: gfx1100\n +max_threads: 256\n +waves_per_eu: 12\n")
        stated = smaller.replace("((global))", "((global, amdgpu_flat_work_group_size(1, 256), amdgpu_waves_per_eu(12)))")
        self.assertEqual(self.figures(self.compile(22, self.write("k.hip", stated), gpu="gfx1100"))[1:], [0, 0, 12])

    @plain_build_only
    def test_waves_that_make_no_whole_group_are_no_gain(self):
        # On gfx1100 this goes from 10 to 12 waves per SIMD. A group of 256 needs 2 of them, and one of 1024 needs 8.
        smaller = (HIP / "tile.hip").read_text().replace("define T 14", "define T 10")
        path = self.ir(22, self.write("k.hip", smaller), gpu="gfx1100")
        rows = self.tune(22, "--json", "-k", "tile", "--threads", "1024", "--goal", "occupancy", path).records("candidate")
        self.assertEqual([(row["blocks"], row["best"]) for row in rows if row["stack_bytes"] == 0], [(1, True)])

    def test_ir_that_names_no_gpu_is_tuned_for_the_option(self):
        path = self.write("k.ll", re.sub('"target-cpu"="gfx90a"', "", self.ir(22, HIP / "tile.hip").read_text()))
        rules = self.write("launches.yaml", "rules: [{kernel: tile, arch: gfx90a, launches: [{block: 256}]}]")
        self.tune(22, "--arch", "gfx90a", "--rules", rules, "--write-rules", "r.yaml", path)
        self.assertRegex((self.dir / "r.yaml").read_text(), "arch: gfx90a\n +max_threads: 256\n")

    @native_only
    def test_a_stand_in_does_not_apply_its_rules_to_the_candidates(self):
        rules = self.write("r.yaml", "rules: [{kernel: tile, max_threads: 256}]")
        self.run_program("hip-wrap", "--make-toolkit", "kit", "--compiler", tool("clang-22"), "--rules", rules)
        stand_in, = (self.dir / "kit/bin").iterdir()
        options = "--threads", "256", self.ir(22, HIP / "tile.hip")
        self.assertEqual(self.run_program("amdgpu-tune", "--clang", stand_in, *options).out, self.tune(22, *options).out)

    def test_what_the_ir_does_not_say_is_a_guess(self):
        source = self.write("k.hip", """extern __attribute__((shared)) float pool[];
            __attribute__((device)) void elsewhere(float *);
            static __attribute__((device)) float first() { return pool[0]; }
            extern "C" __attribute__((global)) void pooled(float *p) { *p = first(); }
            extern "C" __attribute__((global)) void linked(float *p) { elsewhere(p); }
            extern "C" __attribute__((global)) void plain(float *p) { *p = 1; }""")
        path = self.ir(22, source, gpu="gfx1100")
        rows = marked(self.tune(22, "--json", "--threads", "256", path).records("candidate"))
        self.assertEqual({row["symbol"]: row["guesses"] for row in rows},
                         {"pooled": ["dynamic-shared"], "linked": ["stack", "callees"], "plain": []})
        for size, can_launch in (65536, True), (65537, False):
            rows = self.tune(22, "--json", "--threads", "256", "-k", "pooled", "--dynamic-smem", size, path,
                             status=0 if can_launch else 1).records("candidate")
            self.assertEqual({row["can_launch"] for row in rows}, {can_launch})
        self.assertIn("--offload-arch=gfx90a", self.tune(22, "--arch", "gfx90a", path, status=2, ids=["usage"]).err)


main()
