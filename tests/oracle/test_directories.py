"""launchbounds on what real compilers leave in a build directory."""
import re
import shutil

from support.harness import CASES, Case, main

SOURCES = CASES / "containers"
HIP = "-x", "hip", "-O2", "-fPIC", "-nogpuinc", "-nogpulib", "--offload-arch=gfx906", "--offload-arch=gfx90a"


class Builds(Case):
    def test_cuda_and_hip_builds_give_the_records_of_the_two_editors(self):
        build = self.dir / "build"
        shutil.copytree(SOURCES, build, ignore=shutil.ignore_patterns("samples"))
        for words in [("nvcc", "-arch=sm_80", "--keep", "-Xcompiler", "-fPIC", "-c", "kernels.cu", "-o", "cuda.o"),
                      ("clang-22", *HIP, "--save-temps", "-c", "other.hip", "-o", "hip.o"),
                      ("cc", "-shared", "cuda.o", "hip.o", "-o", "libboth.so.1"),
                      ("ar", "rcs", "libboth.a", "cuda.o", "hip.o")]:
            self.run_program(*words, cwd=build)
        expected = [kernel for path in build.iterdir() for program in ("ptx-fix", "amdgpu-note-patch")
                    for kernel in self.kernels(program, "--resources", path.relative_to(self.dir), status=None)]
        (build / "libboth.so").symlink_to("libboth.so.1")

        found = self.launchbounds("list", "--json", "build").records("kernel")
        self.assertCountEqual(found, expected)
        for name in "libboth.so.1", "libboth.a":
            self.assertEqual({k["arch"] for k in found if k["file"] == f"build/{name}"}, {"sm_80", "gfx906", "gfx90a"})
        self.launchbounds("check", "build", ids=[])

    def test_a_table_has_a_kernel_once_for_each_gpu(self):
        def rows(path):
            return sorted(("ptx" in line, line.split()[-1]) for line in self.launchbounds("list", path).out.splitlines()[1:-1])

        (self.dir / "build").mkdir()
        self.write("build/k.cu", "__global__ void __launch_bounds__(128) a(int *p) { *p = 1; }\n"
                                 "__global__ void b(int *p) { *p = 2; }\nint main() {}\n")
        self.run_program("nvcc", "-arch=sm_80", "--keep", "-rdc=true", "k.cu", "-o", "app", cwd=self.dir / "build")
        self.run_program("objcopy", "--only-keep-debug", "build/app", "build/app.debug")
        for path in "build/app", "build":
            self.assertEqual(rows(path), [(False, "a"), (False, "b")])
        self.launchbounds("check", "build", ids=[])
        self.launchbounds("check", "build/app.debug", status=1, ids=["unchecked"])
        # PTX that was edited since, or that lies elsewhere, is not the cubin's own.
        self.launchbounds("edit", "-k", "a", "--max-threads", "64", "build/k.ptx")
        self.assertEqual(rows("build"), [(False, "a"), (False, "b"), (True, "a")])
        (self.dir / "build/more").mkdir()
        (self.dir / "build/k.ptx").rename(self.dir / "build/more/k.ptx")
        self.assertEqual(rows("build"), [(False, "a"), (False, "b"), (True, "a"), (True, "b")])


class Messages(Case):
    def test_a_long_name_is_shortened_unless_another_would_read_the_same(self):
        space = "a_namespace_with_a_long_name"
        source = self.write("k.cu", f"""#define KERNEL __attribute__((global)) __attribute__((launch_bounds(64))) void
            namespace {space} {{
            struct first {{}}; struct second {{}};
            template <class A, class B, class C> KERNEL alone(A, B) {{}}
            template <class A, class B, class C> KERNEL overloaded(int) {{}}
            template <class A, class B, class C> KERNEL overloaded(float) {{}}
            template <class A, class B, class C> KERNEL twin() {{}}
            template __attribute__((global)) void alone<first, first, second>(first, first);
            template __attribute__((global)) void overloaded<first, first, first>(int);
            template __attribute__((global)) void overloaded<first, first, first>(float);
            template __attribute__((global)) void twin<first, first, first>();
            template __attribute__((global)) void twin<first, second, first>();
            }}""")
        self.run_program("nvcc", "-arch=sm_80", "-cubin", source, "-o", "k.cubin")
        self.run_program("clang-22", *HIP[:-1], "-include", SOURCES / "minihip.h", "--cuda-device-only",
                         "--no-gpu-bundle-output", "-c", source, "-o", "k.hsaco")
        for path in "k.cubin", "k.hsaco":
            errors = self.launchbounds("audit", "--max-threads", "32", path, status=1).err
            labels = set(re.findall(r"error: .* of '(.*?)' is", errors))
            self.assertEqual(len(labels), 5, errors)
            (short,) = [label for label in labels if "..." in label]
            self.assertRegex(short, rf"^{space}::alone<.*\.\.\..*::second>$")
            self.assertLessEqual(len(short), 80)
            self.assertEqual(sorted(label.rsplit(">")[-1] for label in labels), ["", "", "", "(float)", "(int)"])
            self.assertFalse([k for k in self.launchbounds("list", "--json", path).records("kernel") if "..." in k["name"]])


main()
