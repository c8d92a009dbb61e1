"""Both wrappers under Make, Ninja, ccache and sccache, in projects that know nothing of the rules."""
import json
import os
import shlex

from support.harness import BIN, CASES, ROOT, Case, cuda_root, main, plain_build_only, ptx, tool

RULES = "my rules.yaml"
SOURCE = """#ifdef __HIP__
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
#endif
extern "C" __attribute__((global)) void k(float *p) { *p *= 2; }
"""


class Rebuilds:
    """A subclass gives the wrapper, the compiler and its options, and what the object holds."""

    def setUp(self):
        super().setUp()
        self.write("k.cu", SOURCE)
        self.set_bound(96)
        self.compiler = self.make_toolkit("kit", RULES)

    def make_toolkit(self, directory, rules):
        self.run_program(self.wrapper, "--make-toolkit", directory, *self.toolkit_option(), "--rules", rules)
        return self.dir / directory / "bin" / os.path.basename(tool(self.real))

    def set_bound(self, threads, name=RULES):
        self.write(name, f"rules: [{{kernel: k, max_threads: {threads}}}]")

    def assert_bound(self, threads):
        found = [k["bounds"].get("max_threads", [1024])[0] for k in self.kernels(self.editor, "k.o")]
        self.assertEqual(found, [threads] * self.members)

    def command(self):
        return shlex.join([str(self.compiler), *self.options, "-MD", "-MF", "k.d", "-c", "k.cu", "-o", "k.o"])

    def check_build_tool(self, program):
        def rebuilds():
            output = self.dir / "k.o"
            before = output.exists() and output.stat().st_mtime_ns
            self.run_program(program, env={"MAKEFLAGS": ""})
            return output.stat().st_mtime_ns != before

        self.assertEqual([rebuilds(), rebuilds()], [True, False])
        self.make_toolkit("kit", RULES)
        self.assertFalse(rebuilds())
        self.set_bound(192)
        self.assertEqual([rebuilds(), rebuilds()], [True, False])
        self.assert_bound(192)
        return rebuilds

    def test_make(self):
        self.write("Makefile", f"k.o: k.cu\n\t{self.command()}\n-include k.d\n")
        self.check_build_tool("make")

    def test_make_in_a_directory_whose_name_is_syntax_to_it(self):
        self.dir = self.dir / "a=b;c #d%e|f"
        self.dir.mkdir()
        self.write("k.cu", SOURCE)
        self.set_bound(96)
        self.compiler = self.make_toolkit("kit", RULES).relative_to(self.dir)
        self.test_make()

    def test_ninja(self):
        self.write("build.ninja", f"rule cc\n  command = {self.command()}\n  depfile = k.d\n  deps = gcc\nbuild k.o: cc k.cu\n")
        self.set_bound(64, "older.yaml")
        rebuilds = self.check_build_tool("ninja")
        self.make_toolkit("kit", "older.yaml")
        self.assertTrue(rebuilds())
        self.assert_bound(64)

    def check_cache(self, compile_and_count_hits):
        for compiler, rule, threads, is_hit in [(self.compiler, 96, 96, False), (self.compiler, 96, 96, True),
                                                (tool(self.real), 96, 1024, False), (self.compiler, 192, 192, False)]:
            self.set_bound(rule)
            self.assertEqual(compile_and_count_hits(compiler) > 0, is_hit, (compiler, rule))
            self.assert_bound(threads)
        self.set_bound(32, "variable.yaml")
        compile_and_count_hits(self.compiler, LAUNCHBOUNDS_RULES=self.dir / "variable.yaml")
        self.assert_bound(32)

    def start_ccache(self, compiler_check):
        """Returns a function that compiles, and counts the hits."""
        # Without the sloppiness, files as new as these are kept out of the direct mode.
        env = {"CCACHE_DIR": self.dir / "cache", "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
               "CCACHE_COMPILERCHECK": compiler_check}

        def compile_and_count_hits(compiler, **variables):
            self.run_program("ccache", "--zero-stats", env=env)
            self.run_program("ccache", compiler, *self.options, "-c", "k.cu", "-o", "k.o", env={**env, **variables})
            counts = dict(line.split() for line in self.run_program("ccache", "--print-stats", env=env).out.splitlines())
            return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])

        return compile_and_count_hits

    def test_ccache_that_knows_a_compiler_by_its_version(self):
        compile_and_count_hits = self.start_ccache("%compiler% --version")
        for compiler, threads in (tool(self.real), 1024), (self.compiler, 96):
            self.assertEqual(compile_and_count_hits(compiler), 0)
            self.assert_bound(threads)
        self.assertEqual(compile_and_count_hits(self.compiler), 1)
        self.assertEqual(self.run_program(self.compiler, "--version").err, "")

    def test_ccache(self):
        compile_and_count_hits = self.start_ccache("mtime")
        self.check_cache(compile_and_count_hits)
        self.set_bound(64, "other.yaml")
        self.assertEqual(compile_and_count_hits(self.make_toolkit("second", "other.yaml")), 0)
        self.assert_bound(64)

    def start_sccache(self):
        """Returns a function that compiles, and counts the hits."""
        env = {"SCCACHE_DIR": self.dir / "cache", "SCCACHE_SERVER_UDS": self.dir / "socket",
               "SCCACHE_CONF": self.write("sccache.toml", ""), "SCCACHE_IDLE_TIMEOUT": 120}
        self.run_program("sccache", "--start-server", env=env)
        self.addCleanup(self.run_program, "sccache", "--stop-server", env=env)

        def compile_and_count_hits(compiler, **variables):
            self.run_program("sccache", "--zero-stats", env=env)
            self.run_program("sccache", compiler, *self.options, "-c", "k.cu", "-o", "k.o", env={**env, **variables})
            stats = json.loads(self.run_program("sccache", "--show-stats", "--stats-format=json", env=env).out)["stats"]
            return sum(stats["cache_hits"]["counts"].values())

        return compile_and_count_hits

    def test_sccache(self):
        self.check_cache(self.start_sccache())


@plain_build_only
class Nvcc(Rebuilds, Case):
    wrapper, real, editor, options, members = "ptxas-wrap", "nvcc", "ptx-fix", ["-arch=sm_90"], 2

    def toolkit_option(self):
        return "--cuda", cuda_root()

    def test_sccache_sees_a_clamp_that_leaves_the_ptx_alone(self):
        self.write("k.cu", CASES / "faults/too-many-blocks.cu")
        self.options = ["-gencode", "arch=compute_80,code=sm_86"]
        log = self.write("log", "")
        self.run_program(self.wrapper, "--make-toolkit", "kit", *self.toolkit_option(), "--rules", RULES, "--log", log)
        compile_with = self.start_sccache()
        for rules, is_clamped in ("rules: []", False), ("rules: [{kernel: cell, clamp: true}]", True):
            self.write(RULES, rules)
            compile_with(self.compiler)
            self.assertEqual("from 4 to 3" in log.read_text(), is_clamped)


@plain_build_only
class Clang(Rebuilds, Case):
    wrapper, real, editor, members = "hip-wrap", "clang-22", "amdgpu-note-patch", 1
    options = ["-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a"]

    def toolkit_option(self):
        return "--compiler", tool(self.real)

    def test_an_upgrade_of_the_real_compiler(self):
        real = self.script("clang", f'exec {tool(self.real)} "$@"')
        self.run_program(self.wrapper, "--make-toolkit", "kit", "--compiler", real, "--rules", RULES)
        self.compiler = self.dir / "kit/bin/clang"
        self.write("Makefile", f"k.o: k.cu\n\t{self.command()}\n-include k.d\n")
        caches = self.start_ccache("mtime"), self.start_sccache()
        self.assertEqual([compile_with(self.compiler) for compile_with in caches * 2], [0, 0, 1, 1])
        (self.dir / "k.o").unlink()
        for words in [], ["-q"]:
            self.run_program("make", *words, env={"MAKEFLAGS": ""})
        self.script("clang", f'exec {tool(self.real)} "$@" # upgraded')
        self.run_program("make", "-q", env={"MAKEFLAGS": ""}, status=1)
        self.assertEqual([compile_with(self.compiler) for compile_with in caches], [0, 0])


@plain_build_only
class Fragment(Case):
    def test_a_changed_variable_makes_the_output_again(self):
        self.write("k.raw.ptx", ptx())
        self.write("Makefile", f"include {ROOT}/data/launchbounds.mk\n")
        for threads in 64, 128:
            self.write(f"{threads}.yaml", f"rules: [{{kernel: k, max_threads: {threads}}}]")
        for rules, arch, threads in ("64.yaml", "sm_90", 64), ("128.yaml", "sm_90", 128), ("128.yaml", "sm_100", 128):
            words = (f"PTX_FIX={BIN}/ptx-fix", f"PTXAS={tool('ptxas')}", f"LAUNCHBOUNDS_RULES={rules}", f"PTXAS_ARCH={arch}",
                     "k.cubin")
            for question in [], ["--question"]:
                self.run_program("make", *question, *words, env={"MAKEFLAGS": ""})
            kernel, = self.kernels("ptx-fix", "k.cubin")
            self.assertEqual((kernel["arch"], kernel["bounds"]["max_threads"][0]), (arch, threads))


main()
