"""The launcher under real compilers, build tools and caches, and the tuner on what it keeps."""
import json
import shlex

from support.harness import BIN, CASES, Case, main, plain_build_only, tool

HIP = ["-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a"]
HIP_HEADER = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"""
KERNEL = 'extern "C" __attribute__((global)) void k(float *p) { *p *= 2; }\n'


@plain_build_only
class Launcher(Case):
    def setUp(self):
        super().setUp()
        self.env = {"XDG_STATE_HOME": self.dir / "state", "CCACHE_DIR": self.dir / "cache", "MAKEFLAGS": ""}
        self.wrap = [str(BIN / "launchbounds"), "wrap", f"--rules={self.dir}/rules.yaml"]
        self.write("k.cu", KERNEL)
        self.write("k.hip", HIP_HEADER + KERNEL)
        self.set_bound(96)

    def run_here(self, *words):
        return self.run_program(*words, env=self.env)

    def set_bound(self, threads, comment=""):
        self.write("rules.yaml", f"{comment}\nrules: [{{kernel: k, max_threads: {threads}}}]")

    def listing(self, path):
        return self.launchbounds("list", "--json", path).records("kernel")

    def assert_bound(self, path, threads):
        self.assertEqual({k["bounds"]["max_threads"][0] for k in self.listing(path)}, {threads})

    def ccache_hits(self):
        counts = dict(line.split() for line in self.run_here("ccache", "--print-stats").out.splitlines())
        return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])

    def assert_tuner_sees_the_build(self, output, field, *options):
        """Returns the tuner's rows for the kernels as they stand."""
        result = self.run_here("launchbounds", "tune", "--json", "--all", "--threads", "256", *options, "kept")
        self.assertEqual((result.err, result.records("diagnostic")), ("", []))
        first = {}
        for row in result.records("candidate"):
            first.setdefault(row["arch"], row[field])
        self.assertEqual(first, {k["arch"]: k["resources"][field] for k in self.listing(output)})
        return first

    def test_make_with_a_host_compile_and_a_link(self):
        self.write("main.cpp", "int main() {}")
        self.write("Makefile", "app: k.o main.o\n\t$(NVCC) -arch=sm_90 $^ -o $@\n"
                               "k.o: k.cu\n\t$(NVCC) -arch=sm_90 -MD -c $< -o $@\n"
                               "main.o: main.cpp\n\t$(NVCC) -MD -c $< -o $@\n-include k.d main.d\n")
        make = "make", "-j2", "NVCC=" + shlex.join([*self.wrap, "--", tool("nvcc")])
        self.run_here(*make)
        self.run_here(*make, "-q")
        self.assert_bound("app", 96)
        self.set_bound(192)
        for target, status in ("k.o", 1), ("main.o", 0):
            self.run_program(*make, "-q", target, env=self.env, status=status)

    def test_cmake_and_ninja_with_ccache(self):
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(example CUDA)\nadd_library(k OBJECT k.cu)\n")
        self.run_here("cmake", "-GNinja", "-B", "out", f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", "-DCMAKE_CUDA_ARCHITECTURES=90",
                      "-DCMAKE_CUDA_COMPILER_WORKS=1",
                      "-DCMAKE_CUDA_COMPILER_LAUNCHER=" + ";".join([*self.wrap, "--", tool("ccache")]))
        for threads, comment, hits in (96, "", 0), (96, "# the same rules", 1), (192, "", 1):
            self.set_bound(threads, comment)
            self.run_here("cmake", "--build", "out")
            self.assert_bound("out/CMakeFiles/k.dir/k.cu.o", threads)
            self.assertEqual(self.ccache_hits(), hits)

    def test_ccache_before_it(self):
        """No word but the source names a file, so ccache tries to rearrange this command, and nvcc takes no --."""
        self.run_here("ccache", *self.wrap, "--keep=kept", "--", "nvcc", "-arch=sm_90", "-c", "k.cu", "-o", "k.o")
        self.assert_bound("k.o", 96)
        self.assertEqual(len(list(self.dir.glob("kept/*"))), 1)
        self.run_here("ccache", *self.wrap, "--", "nvcc", "-arch=sm_90", "-c", "k.cu", "-o", "plain.o")
        self.assert_bound("plain.o", 96)

    def test_sccache_before_it_and_after(self):
        self.env.update(SCCACHE_DIR=self.dir / "cache", SCCACHE_SERVER_UDS=self.dir / "socket",
                        SCCACHE_CONF=self.write("sccache.toml", ""), SCCACHE_IDLE_TIMEOUT=120)
        self.run_here("sccache", "--start-server")
        self.addCleanup(self.run_here, "sccache", "--stop-server")
        before, after = ["sccache", *self.wrap, "--"], [*self.wrap, "--", tool("sccache")]
        for start, threads, hits in (before, 96, 0), (before, 96, 1), (after, 96, 2), (after, 192, 2):
            self.set_bound(threads, f"# {hits}")
            self.run_here(*start, tool("clang-22"), *HIP, "-c", "k.hip", "-o", "k.o")
            self.assert_bound("k.o", threads)
            stats = json.loads(self.run_here("sccache", "--show-stats", "--stats-format=json").out)["stats"]
            self.assertEqual(sum(stats["cache_hits"]["counts"].values()), hits)

    def test_cuda_for_two_gpus_with_no_ptx_is_tuned_by_its_own_ptxas(self):
        self.run_here("launchbounds", "wrap", "--keep", "kept", "--", tool("nvcc"), "-t2", "-maxrregcount=32",
                      "-gencode=arch=compute_80,code=sm_86", "-gencode=arch=compute_90,code=sm_90", "-c",
                      self.write("tile.cu", self.tile()), "-o", "k.o")
        self.env["PATH"] = self.dir
        self.assertEqual(self.assert_tuner_sees_the_build("k.o", "registers"), {"sm_86": 32, "sm_90": 32})

    def tile(self):
        text = (CASES / "hip/tile.hip").read_text()
        text = text.replace("__builtin_amdgcn_workgroup_id_x()", "blockIdx.x")
        return text.replace("__builtin_amdgcn_workitem_id_x()", "threadIdx.x")

    def test_hip_is_tuned_with_the_options_of_its_build(self):
        self.run_here("launchbounds", "wrap", "--keep", "kept", "--", tool("clang-22"), *HIP, "--offload-arch=gfx1030", "-O1",
                      "--cuda-device-only", "-c", CASES / "hip/tile.hip", "-o", "k.o")
        self.assertEqual(len(self.assert_tuner_sees_the_build("k.o", "registers")), 2)

    def test_a_module_is_not_tuned_after_its_header_has_changed(self):
        hip = "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "--cuda-device-only", "k.hip"
        self.write("k.cu", '#include "a dir/outer.h"\n' + KERNEL)
        self.write("k.hip", '#include "a dir/outer.h"\n' + HIP_HEADER + KERNEL)
        (self.dir / "a dir").mkdir()
        commands = ((tool("nvcc"), "-arch=sm_90", "-cubin", "k.cu"), (tool("clang-22"), "-c", *hip),
                    (tool("clang-22"), "-c", "-save-temps", *hip))
        for command, pragma in [(command, pragma) for command in commands for pragma in ("", "#pragma GCC system_header\n")]:
            with self.subTest(command, pragma=pragma):
                self.write("a dir/outer.h", pragma + '#include "in%ner.h"\n')
                self.write("a dir/in%ner.h", "typedef float real;\n")
                self.run_here(*self.wrap, "--keep", "kept", "--", *command, "-o", "k.o")
                self.launchbounds("tune", "kept", env=self.env)
                self.write("a dir/in%ner.h", "typedef double real;\n")
                result = self.launchbounds("tune", "kept", env=self.env, status=2)
                self.assertIn("a dir/in%ner.h' has changed", result.out + result.err)

    def test_a_header_whose_path_clang_writes_in_octal(self):
        self.write("k.cu", '#include "r\u00e9el.h"\n' + KERNEL)
        self.write("r\u00e9el.h", "typedef float real;\n")
        self.run_here(*self.wrap, "--keep", "kept", "--", tool("nvcc"), "-ccbin", tool("clang-14"), "-cubin", "k.cu")
        self.write("r\u00e9el.h", "typedef double real;\n")
        result = self.launchbounds("tune", "kept", env=self.env, status=2)
        self.assertIn("el.h' has changed", result.out + result.err)

    def test_nvcc_keeps_ptx_without_the_rules_where_that_is_its_output(self):
        self.run_here(*self.wrap, "--keep", "kept", "--", tool("nvcc"), "-arch=sm_90", "-ptx", "k.cu", "-o", "out.ptx")
        self.assert_bound("out.ptx", 96)
        text, = (path.read_text() for path in (self.dir / "kept").iterdir())
        self.assertRegex(text, r"source \S*/k.cu\n")
        self.assertNotIn("maxntid", text)

    def test_clang_keeps_ptx_without_the_rules(self):
        for more in [], ["-save-temps"]:
            self.run_here(*self.wrap, "--keep", "kept", "--", tool("clang-22"), "-w", "--offload-arch=sm_90", "-nocudainc",
                          "-nocudalib", "--cuda-device-only", "-O2", *more, "-c", "k.cu", "-o", "k.o")
            self.assert_bound("k.o", 96)
            text, = (path.read_text() for path in (self.dir / "kept").iterdir())
            self.assertRegex(text, r"(?s)source \S*/k.cu\n.*ptxas\noptions -O2\n.*\.entry k")
            self.assertNotIn("maxntid", text)


main()
