"""The output and the IR of real compilers."""
import csv
import itertools
import re

from support.harness import CASES, SAMPLES, Case, cuda_release, cuda_root, llvm_versions, main, tool

CUDA = """#define KERNEL __attribute__((global))
namespace app {
template <typename T> KERNEL void fill(T *p) { *p = 1; }
template KERNEL void fill(float *);
template KERNEL void fill(int *);
}
extern "C" KERNEL void BOUND bounded(int *p) { *p = 2; }
extern "C" KERNEL void empty() {}
"""
CUB = """#include <cub/device/device_reduce.cuh>
template <typename T> void sum(void *scratch, size_t &size, T *in, T *out) {
  cub::DeviceReduce::Sum(scratch, size, in, out, 1 << 20);
}
template void sum(void *, size_t &, float *, float *);
template void sum(void *, size_t &, double *, double *);
"""
DEVICE_ONLY = "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O2"
NVPTX = "-target", "nvptx64-nvidia-cuda", "-march=sm_90", "-nogpulib", "-O2"
AMDGCN = "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2"


def typed_pointers(ir):
    return ir.replace("ptr addrspace(1)", "i32 addrspace(1)*").replace("ptr @", "void (i32 addrspace(1)*)* @")


class Compilers(Case):
    def llc(self, version, ir, *options):
        nvptx = ["-mcpu=sm_80", "-mattr=+ptx70"] if version == 14 else ["-mcpu=sm_90", "-mattr=+ptx80"]
        target = nvptx if "nvptx64" in ir else ["-mcpu=gfx90a", "-filetype=obj"]
        return self.run_program(f"llc-{version}", *target, *options, "-o", "-",
                                input=typed_pointers(ir) if version == 14 else ir).bytes

    def test_each_llc(self):
        for version in llvm_versions(14, 19, 22):
            text = self.llc(version, (CASES / "ir/06-opencl-reqd-nvptx.ll").read_text())
            edited = self.fix("--launch-bounds", "256,4,4", "-", input=text).bytes
            for found in self.cubin_of(edited).values():
                self.assertEqual((found["maxntid"], found["maxreg"], found.get("maxclusterrank")),
                                 ([256, 1, 1], 64, None if version == 14 else 4))
            self.assertEqual(self.fix("--strip", "all", "-", input=edited).bytes, text)
            self.write("k.o", self.llc(version, (CASES / "ir/11-opencl-reqd-amdgpu.ll").read_text()))
            self.run_program("ld.lld-22", "-shared", "k.o", "-o", "k.hsaco")
            self.patch("-k", "hinted", "--reqd", "64,2", "k.hsaco")
            self.assertEqual(self.comgr(self.dir / "k.hsaco")["hinted"]["reqd"], [64, 2, 1])

    def test_static_kernels_of_relocatable_code(self):
        kernels = ("#define K __attribute__((global, used))\n"
                   "namespace app { static K void a() {} namespace { K void b() {} } K void c() {} }\n")
        self.write("k.cu", kernels)
        self.write("launch.cu", kernels + "void go() { app::a<<<1, 1>>>(); app::b<<<1, 1>>>(); }")
        for compiler in (["nvcc", "-arch=sm_90", "-rdc=true", "-ptx", "launch.cu"],
                         ["clang-22", *DEVICE_ONLY, "--offload-arch=sm_90", "-fgpu-rdc", "-S", "k.cu"]):
            self.run_program(*compiler, "-o", "k.ptx")
            self.assertEqual(sorted(k["name"] for k in self.kernels("ptx-fix", "-k", "app::*", "k.ptx")),
                             ["app::(anonymous namespace)::b", "app::a", "app::c"])

    def test_an_internal_kernel_that_llc_renames(self):
        self.write("k.ll", 'target triple = "nvptx64-nvidia-cuda"\n'
                   "define internal ptx_kernel void @k.1() !reqd_work_group_size !0 { ret void }\n!0 = !{i32 64}\n")
        self.run_program("llc-22", "-mcpu=sm_90", "k.ll", "-o", "k.ptx")
        self.assertEqual(self.bounds("ptx-fix", "--from-ir", "k.ll", "k.ptx"), {"k_$_1": {"required_threads": [64, 1, 1]}})

    def test_clang_and_nvcc(self):
        source = self.write("k.cu", CUDA.replace("BOUND", "__attribute__((launch_bounds(128, 2)))"))
        for compiler in [["clang-22", *DEVICE_ONLY, "--offload-arch=sm_90", "-S"], ["nvcc", "-arch=sm_90", "-ptx"],
                         ["clang-22", *DEVICE_ONLY, "--offload-arch=sm_90", "-S", "-g"],
                         ["nvcc", "-arch=sm_90", "-ptx", "-G"], ["nvcc", "-arch=sm_100", "-ptx", "-lineinfo"]]:
            self.run_program(*compiler, source, "-o", "k.ptx")
            self.fix("-k", "bounded", "-k", "empty", "-k", "app::fill<int>", "--maxntid", "64", "k.ptx", ids=[])
            found = self.cubin_of((self.dir / "k.ptx").read_bytes(), "sm_100")
            self.assertEqual({name for name in found if found[name].get("maxntid") == [64, 1, 1]},
                             {"bounded", "empty", "_ZN3app4fillIiEEvPT_"})

    def test_a_pattern_picks_instantiations_of_cub(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", "-I", cuda_root() / "include/cccl", self.write("cub.cu", CUB),
                         "-o", "k.ptx")
        symbols = re.findall(r"\.entry (\w+)", (self.dir / "k.ptx").read_text())
        names = self.run_program("llvm-cxxfilt-22", "--no-params", *symbols).out.splitlines()
        wanted = {s for s, name in zip(symbols, names) if "SingleTileKernel<" in name and "double" in name}
        self.assertTrue(0 < len(wanted) < len(symbols) / 2, names)
        edited = self.fix("-k", "cub::*DeviceReduceSingleTileKernel<*double*>", "--maxnreg", "40", "k.ptx", "-o", "-")
        self.assertEqual({s for s, found in self.cubin_of(edited.bytes).items() if found["maxreg"] == 40}, wanted)

    def from_ir(self, version, path):
        """What the cubin or the note shows, in the words of expected.tsv; None if the IR is refused."""
        def words(found):
            return {k if v is True else f"{k}={','.join(map(str, v)) if isinstance(v, list) else v}" for k, v in found.items()}

        ir = path.read_text()
        if "amdgcn" in ir:
            padded = self.patch("-", input=ir, status=None)
            result = self.patch("--from-ir", path, "-", input=self.llc(version, padded.out or ir), status=padded.status)
            if result.status:
                return None
            names = {"reqd": "reqd_workgroup_size", "hint": "workgroup_size_hint", "max_flat": "max_flat_workgroup_size"}
            return {kernel: words({names[k]: v for k, v in found.items()})
                    for kernel, found in self.readobj(self.write("k.o", result.bytes)).items()}
        edited = self.fix("--from-ir", path, "-", input=self.llc(version, ir)).out
        shown = self.cubin_of(edited)
        for kernel, found in shown.items():
            # A cubin has no record of these two, so they are read from the text that it was made from.
            header = re.search(rf"\.entry {kernel}\(.*?{{", edited, re.S)[0]
            found.update(re.findall(r"\.(minnctapersm|maxnreg) (\d+)", header))
            self.assertLessEqual(found["maxreg"], int(found.get("maxnreg", 255)))
            for key in "maxreg", "regs", "frame":
                found.pop(key)
        return {kernel: words(found) for kernel, found in shown.items()}

    def test_every_form_of_ir(self):
        with open(CASES / "ir/expected.tsv") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        for version, row in itertools.product(llvm_versions(19, 22), rows):
            with self.subTest(f"llc {version}: {row['file']}"):
                shown = self.from_ir(version, CASES / "ir" / row["file"])
                self.assertEqual(shown[row["kernel"]] if shown else {"ERROR"}, set(row["wanted"].split()) - {"-"})

    def test_ir_from_clang(self):
        self.write("k.cu", CUDA)
        self.write("k.cl", (CASES / "amdgpu/src/basic.cl").read_text().replace("__builtin_amdgcn_workitem_id_x()", "0"))
        cuda = "-DBOUND=__attribute__((launch_bounds(128, 2)))", *DEVICE_ONLY, "k.cu"
        hip = "-xhip", "-DBOUND=__attribute__((amdgpu_flat_work_group_size(1, 128)))", "--no-gpu-bundle-output", *DEVICE_ONLY
        for debug, form in itertools.product(([], ["-g"]), ("-S", "-c")):
            for clang, options, kernel, wanted in [
                    (22, [*cuda, "--offload-arch=sm_90"], "bounded", {"max_threads": [128, 1, 1], "min_blocks": 2}),
                    (14, [*cuda, "--offload-arch=sm_80"], "bounded", {"max_threads": [128, 1, 1], "min_blocks": 2}),
                    (22, [*NVPTX, "-Wno-ignored-attributes", "k.cl"], "fixed", {"required_threads": [64, 2, 1]}),
                    (22, [*hip, "--offload-arch=gfx90a", "k.cu"], "bounded", {"max_threads": [128, 1, 1]}),
                    (22, [*AMDGCN, "k.cl"], "fixed", {"max_threads": [128, 1, 1], "required_threads": [64, 2, 1]})]:
                with self.subTest(f"{clang} {options} {debug} {form}"):
                    self.run_program(f"clang-{clang}", *options, *debug, form, "-emit-llvm", "-o", "k.ir")
                    ir = self.run_program("opt-22", "-S", "k.ir").out
                    program = "ptx-fix" if "nvptx64" in ir else "amdgpu-note-patch"
                    # Take away what llc kept, so that only the IR can bring it back.
                    loosen = ["--max-flat-workgroup-size", "1024"] if program != "ptx-fix" else []
                    bare = self.run_program(program, "--force", "--strip", "all", *loosen, "-", input=self.llc(22, ir)).bytes
                    self.assertNotEqual(self.bounds(program, "-", input=bare)[kernel], wanted)
                    edited = self.run_program(program, "--from-ir", "k.ir", "-", input=bare, ids=[]).bytes
                    self.assertEqual(self.bounds(program, "-", input=edited)[kernel], wanted)


class HostFiles(Case):
    KERNEL = 'extern "C" __attribute__((global)) void k(float *p) { *p = 1; }\n'
    HIP = ("struct dim3 { unsigned x, y, z; };\n"
           'extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n' + KERNEL)
    OPENMP = "void f(float *y) {\n#pragma omp target map(y[:1])\n  *y = 1;\n}\n"

    def audit(self, program, rule, *inputs, **checks):
        return self.run_program(program, "--audit", "--rules", self.write("r.yaml", f"rules: [{rule}]"), *inputs, **checks)

    def test_gpu_code_that_cannot_be_read_is_not_taken_for_host_code(self):
        self.write("k.cu", self.KERNEL)
        self.write("k.hip", self.HIP)
        self.write("host.c", "int f(void) { return 1; }")
        self.write("kpack.s", '.section .hip_fatbin,"a",@nobits\n.zero 64\n.section .rocm_kpack_ref,"a"\n.ascii "k.kpack"\n')
        self.write("debug.s", '.section .nv_fatbin,"a",@nobits\n.zero 64\n')
        hip = "clang-22", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "k.hip"
        builds = [(("nvcc", "-Xcompiler", "-flto", "k.cu"), "GCC's IR"), ((*hip, "-flto"), "LLVM's bitcode"),
                  ((*hip, "--cuda-host-only"), "another file"), (("cc", "kpack.s"), ".kpack"),
                  (("cc", "debug.s"), "taken out")]
        for name in "gfx906.hsaco", "plain.fatbin", "plain.hipfb", "ccob-v2.hipfb", "kernels.ptx":
            builds.append((("cc", self.write(name + ".s", f'.data\n.incbin "{SAMPLES / name}"\n')), "among its data"))
        readable = SAMPLES / "gfx906.hsaco"
        for build, where in builds:
            with self.subTest(build):
                self.run_program(*build, "-c", "-o", "k.o")
                (self.dir / "k.a").unlink(missing_ok=True)
                self.run_program("ar", "rc", "k.a", "k.o")
                for inputs in ("k.o", readable), (readable, "k.a"):
                    result = self.audit("amdgpu-note-patch", "{kernel: '*', max_spills: 0}", *inputs, status=1, ids=["unchecked"])
                    self.assertIn(where, result.err)
                self.patch("--check", readable, "k.o", status=1, ids=["unchecked"])
                self.patch("--check", "-Wno-skipped-member", readable, "k.o", ids=[])
                self.fix("--list", "k.o", status=2, ids=["skipped-member", "wrong-format"])
        self.run_program("cc", "-flto", "-c", "host.c")
        self.patch("--check", readable, "host.o", ids=[])

    def test_an_edit_that_link_time_optimisation_would_lose_is_refused(self):
        self.write("k.cu", self.KERNEL)
        self.write("k.hip", self.HIP)
        fat = "-fPIC", "-flto", "-ffat-lto-objects"
        edit = "edit", "--max-threads", "64"
        hip = "clang-22", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "k.hip", *fat
        for build, linker in [(("nvcc", "k.cu", "-Xcompiler", ",".join(fat)), ["cc"]),
                              (hip, ["clang-22", f"--ld-path={tool('ld.lld-22')}"])]:
            with self.subTest(build):
                self.run_program(*build, "-c", "-o", "k.o")
                self.run_program("ar", "rc", "k.a", "k.o")
                for path in self.dir / "k.o", self.dir / "k.a":
                    old = path.read_bytes()
                    self.assertIn("-ffat-lto-objects", self.launchbounds(*edit, path, status=2, ids=["unsupported"]).err)
                    self.assertTrue(path.read_bytes() == old)
                self.run_program(*linker, *fat, "-shared", "k.o", "-o", "k.so")
                self.launchbounds(*edit, "k.so", ids=[])
                self.launchbounds("audit", *edit[1:], "k.so", ids=[])

    def test_each_vendors_part_of_an_openmp_object(self):
        self.write("k.c", self.OPENMP)
        self.run_program("clang-22", "-fopenmp", "--offload-arch=gfx90a,sm_80", "-nogpulib", "-nogpuinc", "-c", "k.c")
        self.assertEqual([k["arch"] for k in self.kernels("amdgpu-note-patch", "k.o", ids=[])], ["gfx90a"])
        self.assertEqual([k["arch"] for k in self.kernels("ptx-fix", "k.o", ids=[])], ["sm_80"])

    def test_the_linked_cubin_decides(self):
        self.write("k.cu", '__device__ float f(float *p);\nextern "C" __global__ void k(float *p) { *p = f(p); }\n')
        self.write("f.cu", "__device__ float f(float *p) { return p[1]; }\n")
        rule = "{kernel: k, launches: [{block: 256}]}"
        self.run_program("nvcc", "-dc", "-Xcompiler", "-fPIC", "k.cu", "f.cu")
        self.run_program("nvcc", "-shared", "-Xcompiler", "-fPIC", "k.o", "f.o", "-o", "linked.so")
        self.audit("ptx-fix", rule, "linked.so", ids=[])
        self.assertEqual([k["format"] for k in self.kernels("ptx-fix", "linked.so")], ["cubin", "ptx"])
        # Other code in .nv_fatbin does not make this library a linked one.
        self.run_program("nvcc", "-c", "-Xcompiler", "-fPIC", self.write("other.cu", "__global__ void other() {}"))
        self.run_program("cc", "-shared", "k.o", "other.o", "-o", "unlinked.so")
        self.assertIn("does not record its registers", self.audit("ptx-fix", rule, "unlinked.so", status=1).err)

    def test_a_fatbin_shows_that_a_cubin_is_for_a_family(self):
        if cuda_release() < (12, 9):
            self.skipTest("families came with CUDA 12.9")
        self.write("k.cu", self.KERNEL.replace("void", "void __launch_bounds__(128)"))
        for virtual, real, ids in ("100f", "100f", []), ("100f", "103", []), ("100", "100", ["unused-rule"]):
            self.run_program("nvcc", "-fatbin", "-gencode", f"arch=compute_{virtual},code=sm_{real}", "k.cu")
            self.audit("ptx-fix", "{kernel: k, arch: sm_100f, max_threads: 128}", "k.fatbin", status=len(ids), ids=ids)


main()
