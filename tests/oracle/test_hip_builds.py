"""hip-wrap under clang, hipcc and CMake."""
import os
import re

from support.harness import CASES, Case, cuda_root, llvm_versions, main, native_only, plain_build_only, system_library, tool

HIP = "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a"
OPENCL = "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib"
PROGRAM = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void k(float *p) { int unused; *p = 1; }
int main() {}
"""


class Toolkit(Case):
    def stand_in(self, compiler, rules):
        self.write("bounds.yaml", f"rules: [{rules}]")
        self.run_program("hip-wrap", "--make-toolkit", "kit", "--compiler", tool(compiler), "--rules", "bounds.yaml")
        return self.dir / "kit/bin" / os.path.basename(tool(compiler))

    def flat_sizes(self, path):
        return {k["arch"]: k["bounds"]["max_threads"][0] for k in self.kernels("amdgpu-note-patch", path)}


@plain_build_only
class SameAsTheSource(Toolkit):
    def code_object(self, compiler, name, source, *options):
        self.write(name, source)
        self.run_program(compiler, *options, "-c", name, "-o", "k.o")
        return (self.dir / "k.o").read_bytes()

    def test_hip(self):
        options = *HIP, "--cuda-device-only", "-fuse-cuid=none"
        for clang in (f"clang-{version}" for version in llvm_versions(14, 19, 22)):
            stand_in = self.stand_in(clang, "{kernel: '*', max_threads: 256}")
            for name in "tile.hip", "callee.hip", "fold.hip":
                plain = (CASES / "hip" / name).read_text()
                bounded = plain.replace("((global))", "((global, amdgpu_flat_work_group_size(1, 256)))")
                for level in "-O0", "-O3":
                    with self.subTest(f"{clang} {name} {level}"):
                        ours = self.code_object(stand_in, name, plain, *options, level)
                        self.assertEqual(self.flat_sizes("k.o"), {"gfx90a": 256})
                        self.assertTrue(ours == self.code_object(clang, name, bounded, *options, level))

    def test_a_required_size_in_opencl(self):
        """clang takes this attribute only in OpenCL."""
        plain = (CASES / "hip/fold.hip").read_text().replace('extern "C" __attribute__((global))', "kernel")
        plain = plain.replace("(unsigned *p)", "(global unsigned *p)")
        bounded = plain.replace("kernel void", "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void")
        for clang in (f"clang-{version}" for version in llvm_versions(14, 19, 22)):
            with self.subTest(clang):
                stand_in = self.stand_in(clang, "{kernel: size, required_threads: 64}")
                ours, theirs, unbounded = (self.kernel_text(compiler, source)
                                           for compiler, source in [(stand_in, plain), (clang, bounded), (clang, plain)])
                self.assertEqual(ours, theirs)
                self.assertLess(len(ours), len(unbounded))

    def test_force_raises_the_default_of_opencl(self):
        plain = ("kernel void size(global float *p) { local float s[1024]; uint t = __builtin_amdgcn_workitem_id_x();\n"
                 "s[t] = p[t]; __builtin_amdgcn_s_barrier(); p[t] = s[1023 - t]; }")
        bounded = plain.replace("kernel void", "kernel __attribute__((amdgpu_flat_work_group_size(1, 1024))) void")
        for clang in (f"clang-{version}" for version in (*llvm_versions(14, 19, 22), 23)):
            with self.subTest(clang):
                stand_in = self.stand_in(clang, "{kernel: size, max_threads: 1024}")
                self.write("k.cl", plain)
                result = self.run_program(stand_in, *OPENCL, "-O3", "-c", "k.cl", ids=["kept-tighter"])
                self.assertEqual(("force: true" in result.err, self.flat_sizes("k.o")), (True, {"gfx90a": 256}))
                self.write("bounds.yaml", "rules: [{kernel: size, max_threads: 1024, force: true}]")
                self.run_program(stand_in, *OPENCL, "-O3", "-c", "k.cl", ids=[])
                self.assertEqual(self.flat_sizes("k.o"), {"gfx90a": 1024})
                self.assertEqual(self.kernel_text(stand_in, plain), self.kernel_text(clang, bounded))

    def test_clang_23(self):
        """It has no linker here, so the assembly is compared."""
        stand_in = self.stand_in("clang-23", "{kernel: '*', arch: gfx90a, max_threads: 256}")
        plain = (CASES / "hip/callee.hip").read_text()
        bounded = plain.replace("((global))", "((global, amdgpu_flat_work_group_size(1, 256)))")
        options = *HIP, "--cuda-device-only", "-fuse-cuid=none", "-O3", "-S", "k.hip", "-o", "-"
        ours, theirs = (re.sub(r"\s*;.*", "", self.run_program(compiler, *options).out)
                        for compiler, source in [(stand_in, plain), ("clang-23", bounded)] if self.write("k.hip", source))
        self.assertIn(".max_flat_workgroup_size: 256", ours)
        self.assertTrue(ours == theirs)
        self.write("k.cl", "kernel void k() {}")
        self.write("bounds.yaml", "rules: [{kernel: k, arch: gfx90a, max_threads: 64}]")
        for triple, expected in ("amdgpu9.0a", {"gfx90a": 64}), ("amdgpu9.42", {"gfx942": 256}):
            self.run_program(stand_in, "-target", f"{triple}-amd-amdhsa", "-nogpulib", "-O2", "-c", "k.cl")
            self.assertEqual(self.flat_sizes("k.o"), expected)

    def kernel_text(self, compiler, source):
        self.write("k.cl", source)
        text = self.run_program(compiler, *OPENCL, "-O3", "-S", "k.cl", "-o", "-").out
        return re.search(r"^size:.*?s_endpgm", text, re.M | re.S)[0].splitlines()


@native_only
class WaysOfCompiling(Toolkit):
    def setUp(self):
        super().setUp()
        self.write("k.hip", PROGRAM)
        self.clang = self.stand_in("clang-22", "{kernel: k, max_threads: 256}, {kernel: k, arch: gfx1030, max_threads: 64}")

    def test_drivers_and_containers(self):
        self.write("more words", "--offload-arch=gfx1030")
        link = system_library("libamdhip64.so")
        for options in [["-c", "--offload-compress"], ["-c", "--offload-new-driver"], ["-c", "-save-temps"],
                        ["-fgpu-rdc", "--no-offload-new-driver", f"-Wl,{link}"],
                        ["-fgpu-rdc", "--offload-new-driver", f"-Wl,{link}"]]:
            with self.subTest(options):
                self.assertEqual(self.run_program(self.clang, *HIP, "@more words", *options, "k.hip", "-o", "out").err, "")
                self.assertEqual(self.flat_sizes("out"), {"gfx90a": 256, "gfx1030": 64})

    def test_a_static_kernel_in_relocatable_code_that_is_linked_later(self):
        self.write("k.hip", PROGRAM.replace('extern "C" __attribute__', "static __attribute__") + "auto *used = k;\n")
        self.run_program(self.clang, *HIP, "-fgpu-rdc", "-c", "k.hip")
        self.run_program(self.clang, "--hip-link", "-fgpu-rdc", "--offload-arch=gfx90a", "k.o", system_library("libamdhip64.so"))
        self.assertEqual(self.flat_sizes("a.out"), {"gfx90a": 256})

    def test_all_else_is_the_compilers_own(self):
        self.write("wrong.hip", "int f() { return x; }")
        self.write("asm.hip", '__attribute__((global)) void k() { asm volatile("bogus"); }')
        self.write("other.hip", PROGRAM.replace(" k(", " other("))
        for words in ["-E k.hip", "-M k.hip --cuda-host-only", "-dumpmachine", "-v", "-c",
                      "-c k.hip -Wall -Wunknown -lm", "-c wrong.hip", "-c asm.hip", "-c absent.hip k.hip",
                      "-c other.hip -Wall -Rpass-analysis=kernel-resource-usage",
                      "-c k.hip --no-such-option", "-S k.hip --cuda-host-only -o -", "--version",
                      "-c k.hip --cuda-device-only -emit-llvm -Xclang -emit-llvm-only",
                      "-c other.hip -O2 -g -fuse-cuid=none -o /dev/stdout"]:
            with self.subTest(words):
                ours, theirs = (self.run_program(clang, *HIP, *words.split(), status=None) for clang in (self.clang, "clang-22"))
                self.assertEqual((ours.status, ours.err, ours.out), (theirs.status, theirs.err, theirs.out))

    def test_dependencies_from_a_run_of_their_own(self):
        self.assertIn(f"{self.dir}/bounds.yaml", self.run_program(self.clang, *HIP, "-MM", "k.hip").out.split())

    def test_a_warning_of_the_optimiser_that_the_source_turns_off(self):
        loop = """extern "C" __attribute__((global)) void k(volatile int *p) {
                  #pragma clang loop unroll(full)
                  while (*p) *p = 2; }
                  """
        options = *HIP, "-O2", "-Werror", "--cuda-device-only", "-c", "k.hip", "-o", "k.o"
        self.write("k.hip", loop)
        self.assertRegex(self.run_program(self.clang, *options, status=1).err, r"^k\.hip:\d+:\d+: error: loop not unrolled")
        self.write("k.hip", '#pragma clang diagnostic ignored "-Wpass-failed"\n' + loop)
        self.assertEqual((self.run_program(self.clang, *options).err, self.flat_sizes("k.o")), ("", {"gfx90a": 256}))

    def test_a_clamp_cures_waves_that_lds_rules_out(self):
        self.write("k.hip", """extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 256), amdgpu_waves_per_eu(2)))
            void k(float *p, int n) { __attribute__((shared)) float s[12288];
                                      s[n] = *p; __builtin_amdgcn_s_barrier(); *p = s[1]; }""")
        options = *HIP, "-O3", "-Werror", "--cuda-device-only", "-c", "k.hip"
        self.assertIn("waves", self.run_program("clang-22", *options, status=1).err)
        self.write("bounds.yaml", "rules: [{kernel: k, clamp: true}]")
        self.assertEqual(self.run_program(self.clang, *options).err, "")

    def test_the_thread_bound_of_openmp_is_refused_by_both_wrappers(self):
        self.write("k.c", "void f(float *y) {\n#pragma omp target teams distribute parallel for map(y[:99])\n"
                          "for (int i = 0; i < 99; i++) y[i] *= 2; }")
        self.write("bounds.yaml", "rules: [{kernel: '__omp_offloading_*', max_threads: 64}]")
        options = "-fopenmp", "-nogpulib", "-O2", "--offload-device-only", "-S", "k.c"
        refusals = [self.run_program(self.clang, "--offload-arch=gfx90a", *options, "-o", "k.s", status=1)]
        self.run_program("clang-22", "--offload-arch=sm_80", *options, "-o", "k.ll", "-emit-llvm")
        self.run_program("llc-22", "-mcpu=sm_80", "k.ll", "-o", "k.ptx")
        refusals.append(self.run_program("ptxas-wrap", "-arch=sm_80", "-c", "k.ptx", "-o", "k.cubin", status=1,
                                         env={"LAUNCHBOUNDS_RULES": "bounds.yaml", "LAUNCHBOUNDS_PTXAS": tool("ptxas")}))
        for refusal in refusals:
            self.assertRegex(refusal.err, "(?s)error: cannot change .* of the OpenMP kernel .*thread_limit")
        self.assertEqual([name for name in ("k.s", "k.cubin") if (self.dir / name).exists()], [])

    def test_assembly_is_checked(self):
        self.write("k.cl", "kernel void k() {}")
        self.write("bounds.yaml", "rules: [{kernel: k, max_threads: 64}]")
        self.run_program("clang-22", *OPENCL, "-O1", "-S", "k.cl")
        self.run_program(self.clang, *OPENCL, "-c", "k.s", status=2, ids=["unsupported"])
        self.assertFalse((self.dir / "k.o").exists())
        self.run_program(self.clang, *OPENCL, "-O1", "-S", "k.cl")
        self.run_program(self.clang, *OPENCL, "-c", "k.s")
        self.assertEqual(self.flat_sizes("k.o"), {"gfx90a": 64})

    def test_cuda(self):
        self.run_program("launchbounds", "wrap", "--make-toolkit", "kit", "--compiler", tool("clang-22"),
                         "--rules", "bounds.yaml")
        self.run_program(self.clang, "-x", "cuda", f"--cuda-path={cuda_root()}", "--offload-arch=sm_90", "-nogpuinc", "-nogpulib",
                         "--cuda-include-ptx=all", "-O2", "-c", "k.hip")
        self.assertEqual({k["format"]: k["bounds"] for k in self.kernels("ptx-fix", "k.o")},
                         dict.fromkeys(("ptx", "cubin"), {"max_threads": [256, 1, 1]}))


@plain_build_only
class Application(Toolkit):
    RULE = "{kernel: tile, max_threads: 256, max_spills: 0}"

    def test_hipcc(self):
        hipcc = self.stand_in("hipcc", self.RULE)
        self.run_program(hipcc, "--offload-arch=gfx90a", CASES / "hip/tile-app.hip", "-o", "app")
        self.patch("--audit", "--rules", "bounds.yaml", "app")
        self.run_program("clang-15", *HIP, "-O3", "--cuda-device-only", "-c", CASES / "hip/tile.hip", "-o", "plain")
        self.assertIn("over-budget", self.patch("--audit", "--rules", "bounds.yaml", "plain", status=1).ids)

    def test_cmake(self):
        clang = self.stand_in("clang++-15", self.RULE)
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(example HIP)\n"
                   f'add_executable(app "{CASES}/hip/tile-app.hip")\n')
        # CMake 3.25 looks for HIP's package only in ROOT/lib/cmake, and Debian has it elsewhere.
        packages = system_library("cmake/hip-lang").parent
        (self.dir / "rocm/lib/cmake/hip-lang").mkdir(parents=True)
        self.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", f"include({packages}/hip-lang/hip-lang-config.cmake)\n")
        self.run_program("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_HIP_COMPILER={clang}", "-DCMAKE_HIP_ARCHITECTURES=gfx90a",
                         "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={self.dir}/rocm",
                         f"-DCMAKE_HIP_FLAGS=--rocm-path=/usr --hip-device-lib-path={system_library('amdgcn/bitcode')}",
                         env={"CMAKE_PREFIX_PATH": packages})
        self.run_program("cmake", "--build", "out")
        self.patch("--audit", "--rules", "bounds.yaml", "out/app")


main()
