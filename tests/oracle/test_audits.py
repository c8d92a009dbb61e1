"""A build passes the audit of its own rule, and fails that of a rule which it contradicts.

One module holds the same kernel many times, each built under a random rule by a real compiler. Then every rule is
audited against every copy. What a rule leads to is read from its own copy, with the vendors' tools and not with ours."""
import json
import random
import re

from support.harness import CASES, Case, main, tool

COPIES = 24


class Audits(Case):
    def rules_for_copies(self, rules):
        listed = [{"kernel": f"k{i}", **rule} for i, rule in enumerate(rules)]
        return f"--rules={self.write('copies.yaml', json.dumps({'rules': listed}))}"

    def failing_copies(self, program, rule, build):
        self.write("one.yaml", json.dumps({"rules": [{"kernel": "*", **rule}]}))
        result = self.run_program(program, "--audit", "--json", "--rules=one.yaml", build, status=None)
        errors = [record["message"] for record in result.records("diagnostic") if record["severity"] == "error"]
        self.assertEqual(result.status, 1 if errors else 0, result.out)
        return {int(re.search(r"'k(\d+)'", message)[1]) for message in errors}


class Nvidia(Audits):
    def random_rule(self, rng):
        threads = rng.choice([96, 256])
        rule = {"max_threads": threads}
        for key, values in ("min_blocks", [1, 2, 3, 4, 6]), ("max_registers", [16, 40, 44, 64, 100, 200]):
            verb = rng.choice(["set", "set", "strip", "leave"])
            if verb == "set":
                rule[key] = rng.choice(values)
            elif verb == "strip":
                rule.setdefault("strip", []).append(key)
        return rule

    def build(self, rules, arch, source_blocks):
        """The recorded cap of each copy."""
        bounds = f"__launch_bounds__(256, {source_blocks})" if source_blocks else ""
        self.write("k.cu", '#include "body.h"\n'
                   f'extern "C" __global__ void {bounds} k(float *p, int n) {{ churn<float, 12>(p, n, threadIdx.x); }}')
        self.run_program("nvcc", "-ptx", "-arch=sm_80", f"-I{CASES / 'audits'}", "k.cu")
        head, kernel = (self.dir / "k.ptx").read_text().split(".visible .entry k(")
        self.write("k.ptx", head + "".join(f".visible .entry k{i}({kernel}" for i in range(len(rules))))
        self.fix(self.rules_for_copies(rules), "k.ptx")
        self.run_program("ptxas", f"-arch={arch}", "k.ptx", "-o", "k.cubin")
        dump = self.run_program("cuobjdump", "-elf", "k.cubin").out
        return [int(re.search(rf"^\.nv\.info\.k{i}$.*?MAXREG_COUNT.*?Value:\s+(\w+)", dump, re.S | re.M)[1], 16)
                for i in range(len(rules))]

    def test_the_recorded_cap_decides(self):
        verdicts = set()
        for seed, (arch, source_blocks) in enumerate([("sm_80", 0), ("sm_90", 5), ("sm_120", 0)]):
            rng = random.Random(seed)
            rules = [self.random_rule(rng) for _ in range(COPIES)]
            caps = self.build(rules, arch, source_blocks)
            for own, rule in enumerate(rules):
                failing = self.failing_copies("ptx-fix", rule, "k.cubin")
                for copy, built in enumerate(rules):
                    verdict = self.verdict(rule, caps[own], built, caps[copy], source_blocks)
                    with self.subTest(arch=arch, rule=rule, built=built, caps=(caps[own], caps[copy])):
                        if verdict is not None:
                            self.assertEqual(copy not in failing, verdict)
                    verdicts.add((verdict, built["max_threads"] == rule["max_threads"]))
        self.assertLessEqual({(True, True), (False, True), (False, False)}, verdicts)

    def verdict(self, rule, own_cap, built, cap, source_blocks):
        """None where a key that the rule leaves to the source could explain the cap."""
        def names(which, key):
            return key in which or key in which.get("strip", [])

        if built["max_threads"] != rule["max_threads"]:
            return False
        if cap == own_cap:
            return True
        if names(rule, "min_blocks") and (names(rule, "max_registers") or "max_registers" not in built):
            return False
        if cap > own_cap and ("min_blocks" in rule or ("max_registers" in rule and not source_blocks)):
            return False
        return None

    def test_a_default_that_leaves_no_mark_needs_the_ptx(self):
        self.write("k.cu", 'extern "C" __global__ void __launch_bounds__(256, BLOCKS) k(int *p) { *p = 1; }')
        self.write("r.yaml", "rules: [{kernel: k, if_unset: true, min_blocks: 4}]")
        for blocks, kind, ids in (1, "cubin", ["unchecked"]), (1, "fatbin", []), (2, "cubin", []):
            self.run_program("nvcc", "-arch=sm_90", f"-DBLOCKS={blocks}", f"-{kind}", "k.cu")
            self.fix("--audit", "--rules=r.yaml", f"k.{kind}", status=len(ids), ids=ids)

    def test_a_rule_for_the_gpu_and_not_for_its_ptx(self):
        self.write("k.cu", 'extern "C" __global__ void k(int *p) { *p = 1; }')
        self.run_program("nvcc", "-arch=compute_80", "-code=sm_86", "-cubin", "k.cu")
        for fields, ids in (("max_threads: 64", ["arch-mismatch", "unchecked"]), ("launches: [{block: 64}]", []),
                            ("launches: [{block: 64, dynamic_shared: 150000}]", ["cannot-launch"])):
            self.write("r.yaml", f"rules: [{{kernel: k, arch: sm_86, {fields}}}]")
            result = self.fix("--audit", "--rules=r.yaml", "k.cubin", status=min(len(ids), 1))
            self.assertEqual(result.ids[:1], ids[:1])

    def test_spills_below_the_cap_show_that_min_blocks_is_missing(self):
        self.write("r.yaml", "rules: [{kernel: '*', min_blocks: 1}]")
        for options, ids in ([], ["unchecked"]), (["--minnctapersm=1"], []):
            self.fix("--maxntid=1024", *options, CASES / "examples" / "spills.ptx", "-o", "k.ptx")
            self.run_program("ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin")
            self.fix("--audit", "--rules=r.yaml", "k.cubin", status=len(ids), ids=ids)

    def test_each_gpu_that_a_rule_names_needs_its_machine_code(self):
        self.write("k.cu", "__global__ void k(int *p) { *p = 1; }")
        self.run_program("nvcc", "-fatbin", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90",
                         "k.cu")
        for arch, ids in ("sm_80", []), ("[sm_80, sm_90]", ["unchecked"]):
            self.write("r.yaml", f"rules: [{{kernel: k, arch: {arch}, launches: [{{block: 768}}]}}]")
            self.fix("--audit", "--rules=r.yaml", "k.fatbin", status=len(ids), ids=ids)

    def test_a_linked_program_with_a_dropped_kernel_and_a_hungry_callee(self):
        self.write("f.cu", '#include "body.h"\n__device__ void f(float *p, int n) { churn<float, 80>(p, n, threadIdx.x); }')
        self.write("k.cu", "extern __device__ void f(float *, int);\n__global__ void k(float *p, int n) { f(p, n); }\n"
                   "__global__ void unused(int *p) { *p = 1; }\nint main() { k<<<1, 1024>>>(0, 0); }")
        build = "nvcc", "-arch=sm_86", "-rdc=true", f"-I{CASES / 'audits'}", "f.cu", "k.cu", "-o", "app"
        self.write("r.yaml", "rules: [{kernel: '*', launches: [{block: 1024}]}]")
        self.assertRegex(self.run_program(*build, "-Xptxas=-v").err, r"[1-9]\d* bytes spill stores")
        self.write("spills.yaml", "rules: [{kernel: k, max_spills: 0}]")
        self.fix("--audit", "--rules=spills.yaml", "app", status=1, ids=["unchecked"])
        result = self.fix("--audit", "--rules=r.yaml", "app", status=1, ids=["cannot-launch"])
        self.run_program(*build, re.search(r"-maxrregcount=\d+", result.err)[0])
        self.fix("--audit", "--rules=r.yaml", "app", ids=[])

    def test_registers_that_a_callee_saves_are_not_taken_for_no_spills(self):
        self.write("k.cu", '#include "body.h"\n__device__ void f(float *p, int n) { churn<float, 40>(p, n, threadIdx.x); }\n'
                   "__device__ void g(float *p, int n) { *p = n; }\n__device__ void (*table[])(float *, int) = {f, g};\n"
                   "__global__ void pointer(float *p, int n) { table[n & 1](p, n); }\n"
                   "__global__ void direct(double *p) { *p = sin(*p); }")
        for arch in "sm_80", "sm_120":
            log = self.run_program("nvcc", f"-arch={arch}", f"-I{CASES / 'audits'}", "-Xptxas=-v", "-cubin", "k.cu").err
            self.assertRegex(log, r"[1-9]\d* bytes spill stores")
            spills = {k["name"]: k["resources"]["spills"] for k in self.kernels("ptx-fix", "--resources", "k.cubin")}
            self.assertEqual(spills, {"pointer": None, "direct": 0})

    def test_a_stripped_cap_leaves_that_of_the_option(self):
        self.write("r.yaml", "rules: [{kernel: k, strip: [max_registers]}]")
        for attribute, ids in ("", []), ("__maxnreg__(44)", ["max-registers"]):
            self.write("k.cu", f'extern "C" __global__ void {attribute} k(int *p) {{ *p = 1; }}')
            self.run_program("nvcc", "-arch=sm_90", "-maxrregcount=56", "-cubin", "k.cu")
            self.fix("--audit", "--rules=r.yaml", "k.cubin", status=len(ids), ids=ids)

    def test_clamped_blocks_pass_and_ignored_ones_do_not(self):
        self.write("r.yaml", "rules: [{kernel: k, max_threads: 512, min_blocks: 9}]")
        self.write("k.cu", 'extern "C" __global__ void k(int *p) { *p = 1; }')
        self.run_program("nvcc", "-arch=sm_90", "-ptx", "k.cu")
        for clamp, ids in ([], ["min-blocks"]), (["--clamp"], []):
            self.fix(*clamp, "--rules=r.yaml", "k.ptx", "-o", "out.ptx")
            self.run_program("ptxas", "-arch=sm_90", "out.ptx", "-o", "k.cubin")
            self.fix("--audit", *clamp, "--rules=r.yaml", "k.cubin", status=len(ids), ids=ids)


class Amd(Audits):
    def compile(self, clang, gpu, *arguments):
        return self.run_program(tool(clang), "-target", "amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-nogpulib", "-O2", *arguments)

    def build(self, clang, gpu, rules, values):
        """For each copy: the VGPRs that its descriptor allocates, and whether it spills."""
        self.write("k.cl", "".join(
            f"kernel __attribute__((amdgpu_flat_work_group_size(1, 1024))) void k{i}(global float *p) {{\n"
            f"  p += __builtin_amdgcn_workitem_id_x(); float v[{values}];\n"
            f'  _Pragma("unroll") for (int j = 0; j < {values}; j++) __asm volatile("; def %0" : "=v"(v[j]));\n'
            f'  _Pragma("unroll") for (int j = 0; j < {values}; j++) __asm volatile("; use %0" :: "v"(v[j]));\n'
            "}\n" for i in range(len(rules))))
        self.compile(clang, gpu, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "k.cl", "-o", "k.ll")
        self.patch(self.rules_for_copies(rules), "k.ll", ids=[])
        self.compile(clang, gpu, "-S", "k.ll", "-o", "k.s")
        self.compile(clang, gpu, "-c", "k.s", "-o", "k.o")
        text = (self.dir / "k.s").read_text()
        found = [re.search(rf"^k{i}:.*?; ScratchSize: (\d+).*?; NumVGPRsForWavesPerEU: (\d+).*?; Occupancy: (\d+)",
                           text, re.S | re.M) for i in range(len(rules))]
        return [{"spills": int(match[1]) > 0, "vgprs": int(match[2]), "waves": int(match[3])} for match in found]

    def random_rule(self, rng):
        least = rng.choice([1, 2, 3, 4, 5, 8])
        return {"max_threads": rng.choice([128, 256]), "waves_per_eu": rng.choice([[least], [least, least]])}

    def test_the_registers_decide(self):
        verdicts = set()
        for seed, (clang, gpu, values) in enumerate([("clang-22", "gfx90a", 140), ("clang-23", "gfx906", 100),
                                                     ("clang-19", "gfx942", 20)]):
            rng = random.Random(seed)
            rules = [self.random_rule(rng) for _ in range(COPIES // 2)]
            code = self.build(clang, gpu, rules, values)
            for own, rule in enumerate(rules):
                failing = self.failing_copies("amdgpu-note-patch", rule, "k.o")
                for copy, built in enumerate(rules):
                    verdict = self.verdict(rule, code[own], built, code[copy])
                    with self.subTest(gpu=gpu, rule=rule, built=built, code=(code[own], code[copy])):
                        if verdict is not None:
                            self.assertEqual(copy not in failing, verdict)
                    verdicts.add((verdict, built["max_threads"] == rule["max_threads"]))
        self.assertLessEqual({(True, True), (False, True), (False, False)}, verdicts)

    def verdict(self, rule, own, built, code):
        if built["max_threads"] != rule["max_threads"]:
            return False
        if code == own:
            return True
        least, *most = rule["waves_per_eu"]
        if code["waves"] < least or (most and code["waves"] > max(most[0], own["waves"])):
            return False
        return False if code["spills"] and not own["spills"] else None

    def test_clamp_lowers_the_waves_that_lds_rules_out(self):
        hip = "-x hip --offload-arch=gfx90a --cuda-device-only -nogpuinc -nogpulib -O3".split()
        self.write("r.yaml", "rules: [{kernel: tiles, clamp: true}]")
        self.run_program("clang-22", *hip, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes",
                         CASES / "audits" / "lds.hip", "-o", "k.ll")
        self.assertIn("occupancy target", self.compile("clang-22", "gfx90a", "-c", "k.ll").err)
        self.patch("--waves-per-eu=3", "k.ll", "-o", "out.ll", ids=["waves-per-eu"])
        self.patch("--clamp", "k.ll", "-o", "out.ll", ids=[])
        self.patch("--rules=r.yaml", "k.ll", ids=[])
        self.assertEqual((self.dir / "out.ll").read_text(), (self.dir / "k.ll").read_text())
        self.compile("clang-22", "gfx90a", "-Werror", "-c", "k.ll", "-o", "k.o")
        for fields, ids in ("waves_per_eu: 2", ["waves-per-eu"]), ("waves_per_eu: 2, clamp: true", []):
            self.write("r.yaml", f"rules: [{{kernel: tiles, {fields}}}]")
            self.patch("--audit", "--rules=r.yaml", "k.o", status=len(ids), ids=ids)


class Advice(Case):
    """Only what can work is advised."""

    def spill_note(self, source, *options):
        self.run_program("nvcc", "-cubin", *options, CASES / source, "-o", "k.cubin")
        return self.fix("--check", "-Wspills", "k.cubin").err

    def test_a_cap_that_is_not_reached_is_not_blamed(self):
        note = self.spill_note("tuning/tiny.cu", "-arch=sm_90")
        self.assertIn("below its cap of 64 registers", note)
        self.assertNotIn("max_registers", note)

    def test_no_more_registers_are_offered_than_a_block_can_have(self):
        note = self.spill_note("audits/roles.cu", "-arch=sm_90")
        self.assertIn("blocks of 512 threads, which leave each 128 registers", note)
        self.assertNotIn("max_registers", note)

    def test_a_bound_that_cannot_launch_fails_the_check_and_is_not_offered_again(self):
        self.run_program("clang-22", *"-x hip --offload-arch=gfx942 --cuda-device-only -nogpuinc -nogpulib -O3 -c".split(),
                         CASES / "audits" / "over.hip", "-o", "k.o")
        self.patch("--check", "-Werror", "k.o", status=1, ids=["register-limit"])
        self.write("r.yaml", "rules: [{kernel: par_for, launches: [{block: 1024}]}]")
        result = self.patch("--audit", "--rules=r.yaml", "k.o", status=1, ids=["cannot-launch"])
        self.assertIn("though it was compiled with a bound", result.err)
        self.assertNotIn("max_threads", result.err)


main()
