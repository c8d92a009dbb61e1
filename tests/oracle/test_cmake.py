"""The CMake package, under real CMake, nvcc and clang. scripts/test-install links a client to the library."""
import pathlib

from support.harness import BIN, BUILD, Case, main, plain_build_only, system_library, tool

HIP_HEADER = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"""
HIP_FLAGS = "-nogpuinc -nogpulib --offload-arch=gfx90a"


def kernel(name):
    return f'extern "C" __attribute__((global)) void {name}(float *p) {{ *p *= 2; }}\n'


@plain_build_only
class Package(Case):
    def setUp(self):
        """The package is installed in another place than it was configured for."""
        super().setUp()
        self.env = {"XDG_STATE_HOME": self.dir / "state", "CCACHE_DIR": self.dir / "cache", "MAKEFLAGS": ""}
        stage = self.dir / "moved prefix"
        self.run_here("make", "-C", BUILD, "install-cmakeDATA", "install-dist_cmakeDATA", f"DESTDIR={stage}")
        bindir = self.run_here("pkg-config", "--variable=bindir", BUILD / "data/launchbounds.pc").out.strip()
        program = pathlib.Path(f"{stage}{bindir}/launchbounds")
        program.parent.mkdir(parents=True)
        program.symlink_to(BIN / "launchbounds")
        self.package = next(stage.rglob("launchbounds-config.cmake")).parent
        (self.dir / "my app/sub").mkdir(parents=True)
        self.set_bound("a", 96)

    def run_here(self, *words, **options):
        return self.run_program(*words, env=self.env, **options)

    def set_bound(self, name, threads, comment=""):
        self.write(f"my app/{name} rules.yaml", f"{comment}\nrules: [{{kernel: {name}, max_threads: {threads}}}]")

    def configure(self, languages, text, *options, **expected):
        self.write("my app/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.18)\nproject(example {languages})\n{text}\n")
        return self.run_here("cmake", "-S", "my app", "-B", "my app out", f"-Dlaunchbounds_DIR={self.package}",
                             *options, **expected)

    def build(self, *outputs):
        """Returns each kernel's thread bound."""
        result = self.run_here("cmake", "--build", "my app out", "-j2", status=None)
        self.assertEqual(result.status, 0, result.out + result.err)
        listing = self.launchbounds("list", "--json", *outputs, cwd=self.dir / "my app out")
        return {k["symbol"]: k["bounds"].get("max_threads", [None])[0] for k in listing.records("kernel")}

    def ctest(self):
        """Returns the names of the tests that pass, and of those that fail."""
        lines = self.run_here("ctest", "--test-dir", "my app out", status=None).out.splitlines()
        return [[line.split()[3] for line in lines if " Test #" in line and verdict in line] for verdict in ("Passed", "Failed")]

    def test_cuda_in_a_separable_library_under_ninja_and_ccache(self):
        self.write("my app/main.cpp", "void start(); int main() { start(); }")
        self.write("my app/sub/k.cu", kernel("a") + kernel("b") + "void start() {}")
        self.write("my app/sub/CMakeLists.txt", "add_library(k STATIC k.cu)\nadd_library(my::k ALIAS k)\n"
                                                "set_property(TARGET k PROPERTY CUDA_SEPARABLE_COMPILATION ON)\n")
        self.set_bound("b", 64)
        self.configure("CXX CUDA", """find_package(launchbounds 0.3 REQUIRED)
            add_executable(app main.cpp)
            launchbounds_apply(app RULES "a rules.yaml" LOG edits.log)
            launchbounds_apply(app RULES "b rules.yaml")
            launchbounds_audit(app RULES "a rules.yaml" "b rules.yaml")
            launchbounds_audit(app BASELINE baseline.json)
            add_subdirectory(sub)
            target_link_libraries(app PRIVATE $<BUILD_INTERFACE:my::k>)""",
                       "-GNinja", f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}", "-DCMAKE_CUDA_ARCHITECTURES=90",
                       f"-DCMAKE_CUDA_COMPILER_LAUNCHER=env;A=1;{tool('ccache')}")
        self.assertEqual(self.build("app"), {"a": 96, "b": 64})
        self.assertIn("'b'", (self.dir / "my app out/edits.log").read_text())
        self.assertEqual(self.ctest(), [["launchbounds-audit-app"], ["launchbounds-audit-app.2"]])
        self.write("my app/baseline.json", self.launchbounds("list", "--json", "my app out/app").out)
        self.assertEqual(self.ctest(), [["launchbounds-audit-app", "launchbounds-audit-app.2"], []])

        self.set_bound("a", 96, "# the same rules")
        self.run_here("cmake", "--build", "my app out", "--target", "k")
        self.assertIn("preprocessed_cache_hit\t1\n", self.run_here("ccache", "--print-stats").out)
        self.set_bound("a", 192)
        self.assertIn("launchbounds-audit-app", self.ctest()[1])
        self.assertEqual(self.build("app"), {"a": 192, "b": 64})

    def test_hip_as_cxx_in_a_build_that_make_has_already_made(self):
        self.write("my app/sub/k.cpp", HIP_HEADER + kernel("a"))
        self.write("my app/sub/host.cpp", "void start() {}")
        targets = f"""find_package(launchbounds REQUIRED)
            add_library(k SHARED k.cpp)
            target_compile_options(k PRIVATE -x hip {HIP_FLAGS})
            add_library(app SHARED host.cpp)
            target_link_libraries(app PRIVATE k)
            launchbounds_audit(app RULES "../a rules.yaml")
            """
        self.write("my app/sub/CMakeLists.txt", targets)
        self.configure("CXX", "add_subdirectory(sub)", "-GUnix Makefiles", f"-DCMAKE_CXX_COMPILER={tool('clang++-22')}",
                       "-DCMAKE_DEPENDS_USE_COMPILER=OFF")
        self.assertEqual(self.build("sub/libk.so"), {"a": 1024})
        self.assertEqual(self.ctest(), [[], ["launchbounds-audit-app"]])
        self.write("my app/sub/CMakeLists.txt", targets + 'launchbounds_apply(app RULES "../a rules.yaml" KEEP kept)')
        self.assertEqual(self.build("sub/libk.so"), {"a": 96})
        self.assertEqual(len(list(self.dir.glob("my app out/sub/kept/k*.lbkeep"))), 1)
        self.set_bound("a", 192)
        self.assertEqual(self.build("sub/libk.so"), {"a": 192})
        self.assertEqual(self.ctest(), [["launchbounds-audit-app"], []])
        self.write("my app/sub/CMakeLists.txt", targets)
        self.assertEqual(self.build("sub/libk.so"), {"a": 1024})

    def test_configured_sources_and_a_cache_in_the_rule(self):
        self.write("my app/k.cpp.in", HIP_HEADER + kernel("a"))
        self.write("my app/later.yaml", "rules: [{kernel: a, max_threads: 64}]")
        self.configure("CXX", f"""find_package(launchbounds REQUIRED)
            set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE {tool('ccache')})
            configure_file(k.cpp.in k.cpp COPYONLY)
            file(GENERATE OUTPUT generated.h CONTENT "")
            add_library(k k.cpp generated.h $<$<PLATFORM_ID:Windows>:absent.cpp>)
            target_compile_options(k PRIVATE -x hip {HIP_FLAGS})
            launchbounds_apply(k RULES "a rules.yaml" later.yaml LOG logs/edits.log)
            launchbounds_apply(k RULES "a rules.yaml")""", "-GNinja", f"-DCMAKE_CXX_COMPILER={tool('clang++-22')}")
        self.assertEqual(self.build("libk.a"), {"a": 96})
        self.assertIn("'a'", (self.dir / "my app out/logs/edits.log").read_text())
        self.assertIn("\ncache_miss\t1\n", self.run_here("ccache", "--print-stats").out)

    def test_the_language_hip(self):
        # CMake 3.25 looks for HIP's package only in ROOT/lib/cmake, and Debian has it elsewhere.
        packages = system_library("cmake/hip-lang").parent
        (self.dir / "rocm/lib/cmake/hip-lang").mkdir(parents=True)
        self.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake", f"include({packages}/hip-lang/hip-lang-config.cmake)\n")
        self.env["CMAKE_PREFIX_PATH"] = packages
        self.write("my app/k.hip", HIP_HEADER + kernel("a"))
        self.configure("HIP", """find_package(launchbounds REQUIRED)
            add_library(k OBJECT k.hip)
            launchbounds_apply(k RULES "a rules.yaml")
            launchbounds_audit(k RULES "a rules.yaml")""",
                       "-GUnix Makefiles", f"-DCMAKE_HIP_COMPILER={tool('clang++-15')}", "-DCMAKE_HIP_ARCHITECTURES=gfx90a",
                       "-DCMAKE_HIP_COMPILER_FORCED=1",
                       f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={self.dir}/rocm",
                       "-DCMAKE_HIP_FLAGS=--rocm-path=/usr -nogpuinc -nogpulib")
        for threads in 96, 192:
            self.set_bound("a", threads)
            self.assertEqual(self.build("CMakeFiles/k.dir/k.hip.o"), {"a": threads})
        self.assertEqual(self.ctest(), [["launchbounds-audit-k"], []])

    def test_what_would_miss_is_an_error(self):
        self.write("my app/host.cpp", "")
        self.write("my app/k.cpp", "")
        start = """find_package(launchbounds REQUIRED)
            set(r "a rules.yaml")
            add_library(host host.cpp)
            add_library(k k.cpp)
            target_compile_options(k PRIVATE -x hip)
            """
        for text, message in {
            "launchbounds_apply(ap RULES ${r})": "no such target",
            "launchbounds_apply(k RULE ${r})": "unexpected 'RULE;a rules.yaml'",
            "launchbounds_audit(k RULES ${r} BASLINE b.json)": "'BASLINE' is neither a file",
            "launchbounds_apply(k RULES ${unset} KEEP kept)": "RULES has no value",
            'launchbounds_audit(k RULES ${r} BASELINE "")': "BASELINE has no value",
            "launchbounds_audit(k BASELINE a BASELINE b)": "BASELINE is given twice",
            "launchbounds_apply(k LOG log)": "nothing to do",
            "launchbounds_audit(k)": "nothing to confirm",
            "launchbounds_apply(host RULES ${r})": "no CUDA or HIP source",
            "launchbounds_apply(k KEEP a)\nlaunchbounds_apply(k KEEP b)": "more than one LOG or KEEP",
            "set(CMAKE_GENERATOR Xcode)\nlaunchbounds_apply(k RULES ${r})": "runs no compiler launcher",
            "add_library(old k_generated_k.cu.o)\ntarget_link_libraries(k old)\n"
            "launchbounds_apply(k RULES ${r})": "FindCUDA",
            "launchbounds_apply(k RULES ${r})\nset_property(TARGET k PROPERTY CXX_COMPILER_LAUNCHER launchbounds wrap --)":
                "is launchbounds already",
        }.items():
            with self.subTest(text):
                result = self.configure("CXX", start + text, f"-DCMAKE_CXX_COMPILER={tool('clang++-22')}", status=1)
                self.assertIn(message, " ".join(result.err.split()))

    def test_versions(self):
        version = self.launchbounds("--version").out.split()[1]
        wanted = {"": 1, "0.1": 1, f"{version} EXACT": 1, f"0.1...{version}": 1,
                  "0.1 EXACT": 0, f"{version}.1": 0, "99": 0, f"0.1...<{version}": 0}
        text = "".join(f'find_package(launchbounds {request} QUIET NO_DEFAULT_PATH PATHS "{self.package}")\n'
                       f'message("{request}=${{launchbounds_FOUND}}")\n' for request in wanted)
        self.assertEqual(self.configure("NONE", text).err.splitlines(),
                         [f"{request}={found}" for request, found in wanted.items()])


main()
