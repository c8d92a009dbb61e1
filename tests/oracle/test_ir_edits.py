"""Edited IR, judged by the LLVM that wrote it."""
import re

from support.harness import CASES, Case, launch_keys, llvm_versions, main

VERSIONS = 14, 19, 22
CUDA = """extern "C" __attribute__((global)) void one(float *p, int n) { p[n] = 1; }
extern "C" __attribute__((global)) __attribute__((launch_bounds(512, 1))) void two(float *p) { *p = 2; }"""
OPENCL = """kernel void one(global int *p) { p[0] = 1; }
kernel __attribute__((work_group_size_hint(8, 1, 1))) void two(global int *p) { p[1] = 2; }"""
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
