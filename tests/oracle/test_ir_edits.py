"""Edited IR, judged by the LLVM that wrote it."""
import re

from support.harness import CASES, Case, launch_keys, llvm_versions, main

VERSIONS = 14, 19, 22
CUDA = """extern "C" __attribute__((global)) void one(float *p, int n) { p[n] = 1; }
extern "C" __attribute__((global)) __attribute__((launch_bounds(512, 1))) void two(float *p) { *p = 2; }"""
OPENCL = """kernel void one(global int *p) { p[0] = 1; }
kernel __attribute__((work_group_size_hint(8, 1, 1))) void two(global int *p) { p[1] = 2; }"""
BODY = """ATTRIBUTES kernel void k(global int *p) {
  p[__builtin_amdgcn_workitem_id_x() < 256] = __builtin_amdgcn_workgroup_size_x();
}"""
AMDGCN = "-target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2".split()
HIP = "-x hip -nogpuinc -nogpulib --offload-arch=gfx90a --cuda-device-only".split()


def directives(text):
    """{kernel: {directive: [numbers, without the 1s at their end]}}"""
    return {name: {key: [int(n) for n in re.sub("(, 1)+$", "", values).split(",")]
                   for key, values in re.findall(r"^\.(\w+) ([\d, ]*\d)", header, re.M)}
            for name, header in re.findall(r"\.entry (\w+)(.*?)^\{", text, re.S | re.M)}


class Edits(Case):
    def compile(self, version, *options):
        return self.run_program(f"clang-{version}", *options, "-S", "-emit-llvm", "-o", "-").out

    def edit(self, version, program, text, options):
        edited = self.run_program(program, *options.split(), "-", input=text).out
        self.assertEqual(self.run_program(program, *options.split(), "-", input=edited).out, edited)
        self.run_program(f"opt-{version}", "-passes=verify", "-disable-output", input=edited)
        return edited

    def test_llc_shows_each_key_in_the_ptx(self):
        self.write("k.cu", CUDA)
        for version in llvm_versions(*VERSIONS):
            arch = "sm_80" if version == 14 else "sm_90"
            isa = "+ptx75" if version == 14 else "+ptx80"
            llc = f"llc-{version}", f"-mcpu={arch}", f"-mattr={isa}"
            requests = [("--launch-bounds 256,2 --maxnreg 40", {"maxntid": [256], "minnctapersm": [2], "maxnreg": [40]}),
                        ("--reqntid 16,8 --minnctapersm 3", {"reqntid": [16, 8], "minnctapersm": [3]})]
            if version >= 19:
                requests.append(("--launch-bounds 64,1,4", {"maxntid": [64], "minnctapersm": [1], "maxclusterrank": [4]}))
            if version >= 22:
                requests.append(("--launch-bounds 64,1 --reqnctapercluster 2,2",
                                 {"maxntid": [64], "minnctapersm": [1], "reqnctapercluster": [2, 2]}))
            for level in "-O0", "-O3":
                text = self.compile(version, "k.cu", level, "--cuda-device-only", "-nocudainc", "-nocudalib", "-w",
                                    "--cuda-path=none", f"--cuda-gpu-arch={arch}", "-Xclang", "-target-feature", "-Xclang", isa)
                for options, expected in requests:
                    with self.subTest(version=version, level=level, options=options):
                        edited = self.edit(version, "ptx-fix", text, options)
                        self.assertEqual(directives(self.run_program(*llc, input=edited).out),
                                         {"one": expected, "two": expected})

    def test_a_kernel_without_annotations_gets_a_node_of_the_right_type(self):
        typed = (CASES / "examples/plain-nvptx.ll").read_text()
        for version, text in (14, typed), (19, typed.replace("i32 addrspace(1)*", "ptr")), (22, typed):
            edited = self.edit(version, "ptx-fix", text, "--maxntid 96")
            self.assertEqual(directives(self.run_program(f"llc-{version}", input=edited).out), {"k": {"maxntid": [96]}})

    def test_llc_shows_each_key_in_the_note(self):
        self.write("k.cl", OPENCL)
        for version in llvm_versions(*VERSIONS):
            text = self.compile(version, "k.cl", "-O2", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib")
            for options, one in [("--reqd 16,4 --workgroup-size-hint 2",
                                  {"reqd": [16, 4, 1], "hint": [2, 1, 1], "max_flat": [64]}),
                                 ("--max-flat-workgroup-size 128", {"max_flat": [128]})]:
                with self.subTest(version=version, options=options):
                    edited = self.edit(version, "amdgpu-note-patch", text, "-k one " + options)
                    self.run_program(f"llc-{version}", "-filetype=obj", "-o", "k.o", input=edited)
                    self.assertEqual(launch_keys(self.run_program("llvm-readobj-22", "--notes", "k.o").out),
                                     {"one": one, "two": {"hint": [8, 1, 1], "max_flat": [256]}})

    def test_an_edit_of_opencl_before_the_optimiser_equals_one_of_the_source(self):
        def source(attribute):
            return self.write("k.cl", BODY.replace("ATTRIBUTES", attribute and f"__attribute__(({attribute}))"))

        required, wide = "reqd_work_group_size({}, 1, 1)".format, "amdgpu_flat_work_group_size(1, 1024)"
        for version in 22, 23:
            for before, options, after in [
                    (required(64), "--reqd 128", required(128)), ("", "--max-flat-workgroup-size 1024", wide),
                    (required(64), "--strip reqd --max-flat-workgroup-size 1024", wide),
                    ("work_group_size_hint(8, 1, 1), amdgpu_waves_per_eu(8)", "--strip all", "")]:
                with self.subTest(version=version, options=options):
                    text = self.compile(version, *AMDGCN, "-Xclang", "-disable-llvm-passes", source(before))
                    self.write("k.ll", self.patch("--force", *options.split(), "-", input=text).out)
                    edited, wanted = (self.run_program(f"clang-{version}", *AMDGCN, "-S", path, "-o", "-").out
                                      for path in ("k.ll", source(after)))
                    self.assertEqual(edited, wanted)

    def test_clang_23_shows_each_key(self):
        self.write("k.cu", CUDA)
        nvptx = "-target", "nvptx64-nvidia-cuda", "-march=sm_90", "-Xclang", "-target-feature", "-Xclang", "+ptx80"
        text = self.compile(23, "k.cu", "-O3", "--cuda-device-only", "-nocudainc", "-nocudalib", "-w", "--cuda-path=none",
                            "--cuda-gpu-arch=sm_90", *nvptx[3:])
        self.write("k.ll", self.fix("--launch-bounds", "256,2,4", "--maxnreg", "40", "-", input=text).out)
        expected = {"maxntid": [256], "minnctapersm": [2], "maxclusterrank": [4], "maxnreg": [40]}
        self.assertEqual(directives(self.run_program("clang-23", *nvptx, "-S", "k.ll", "-o", "-").out),
                         {"one": expected, "two": expected})

    def test_a_rule_reaches_what_clang_23_writes_with_the_gpu_in_the_triple(self):
        self.write("k.cl", OPENCL)
        rules = self.write("r.yaml", "rules: [{kernel: one, arch: gfx90a, required_threads: [16, 4]}]")
        clang = "clang-23", "-target", "amdgpu9.0a-amd-amdhsa", "-nogpulib", "-O2"
        for name, options in ("k.ll", ["-S", "-emit-llvm"]), ("k.s", ["-S"]), ("k.o", ["-c"]):
            with self.subTest(name):
                self.run_program(*clang, *options, "k.cl", "-o", name)
                self.patch("--rules", rules, name, ids=[])
                if name != "k.o":
                    self.run_program(*clang, "-c", name, "-o", "k.o")
                self.assertEqual(self.readobj("k.o")["one"]["reqd"], [16, 4, 1])

    def test_the_bounds_change_the_registers(self):
        def figure(assembly, name):
            return int(re.search(rf"\.{name}: +(\d+)", assembly)[1])

        for version in llvm_versions(*VERSIONS):
            text = self.compile(version, *HIP, "-O3", CASES / "hip/tile.hip")
            plain, bounded, crowded = (
                self.run_program(f"llc-{version}", input=self.edit(version, "amdgpu-note-patch", text, options)).out
                for options in ("", "--max-flat-workgroup-size 256", "--max-flat-workgroup-size 256 --waves-per-eu 8"))
            self.assertGreater(figure(plain, "vgpr_spill_count"), 100)
            self.assertEqual(figure(bounded, "vgpr_spill_count"), 0)
            self.assertLessEqual(figure(crowded, "vgpr_count"), 64)


main()
