"""The wrapper under nvcc, clang and CMake, and the examples that are shipped."""
import os
import re
import shutil

from support import cubin
from support.harness import (BIN, BUILD, CASES, EXAMPLES, ROOT, Case, cuda_file, cuda_release, cuda_root, main,
                             native_only, plain_build_only, ptx, tool)

SOURCE = 'extern "C" __global__ void scale(float *p) { p[threadIdx.x] *= 2; }\n'
CMAKE = """cmake_minimum_required(VERSION 3.18)
project(example CUDA)
add_library(example OBJECT k.cu)
"""


@native_only
class Wrapper(Case):
    def setUp(self):
        super().setUp()
        self.write("k.cu", SOURCE)
        self.write("bounds.yaml", "rules: [{kernel: scale, max_threads: 96}]")
        self.run_program("ptxas-wrap", "--make-toolkit", "kit", "--cuda", cuda_root(), "--rules", "bounds.yaml")
        self.kit = self.dir / "kit"

    def assert_bound(self, path, cubins, threads=96):
        self.assertRegex(self.run_program("cuobjdump", "-ptx", path).out, rf"\.maxntid {threads}, 1, 1")
        self.run_program("cuobjdump", "-xelf", "all", path)
        extracted = list(self.dir.glob("*.cubin"))
        self.assertEqual([cubin.kernel_bounds(p.read_bytes())["scale"]["maxntid"] for p in extracted], [[threads, 1, 1]] * cubins)
        for file in extracted:
            file.unlink()
        self.fix("--check", "--rules", "bounds.yaml", path)

    def test_nvcc(self):
        self.run_program(self.kit / "bin/nvcc", "-t2", "-gencode", "arch=compute_80,code=[sm_80,sm_86,compute_80]", "-c", "k.cu")
        self.assert_bound("k.o", 2)
        self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", "-rdc=true", "-c", "k.cu")
        self.assert_bound("k.o", 1)
        if cuda_release() >= (12, 8):
            self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", "--fdevice-time-trace=times", "-c", "k.cu")
            self.assert_bound("k.o", 1)
        self.run_program("nvcc", "-arch=sm_90", "-c", "k.cu")
        self.fix("--check", "--rules", "bounds.yaml", "k.o", status=1)
        ours, theirs = (self.run_program(ptxas, "--version").out for ptxas in (self.kit / "bin/ptxas", "ptxas"))
        self.assertRegex(ours, f"^{re.escape(theirs)}launchbounds rules [0-9a-f]+\n$")
        self.run_program(self.kit / "bin/nvcc", "--dont-use-profile", "-c", "k.cu", status=2, ids=["unsupported"])

    def test_a_warning_about_a_rule_is_printed_once(self):
        self.write("k.cu", SOURCE.replace("void", "void __launch_bounds__(64)"))
        for bounds, name in ("max_threads: 96", "kept-tighter"), ("strip: [max_threads]", "loosen"):
            self.write("bounds.yaml", f"rules: [{{kernel: scale, {bounds}}}]")
            self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", "--keep", "-fatbin", "k.cu", ids=[name])
        self.write("bounds.yaml", "rules: [{kernel: scale, arch: sm_86, max_threads: 32}]")
        self.run_program(self.kit / "bin/nvcc", "-gencode=arch=compute_80,code=sm_86", "-fatbin", "k.cu", ids=["arch-mismatch"])

    def test_a_toolkit_that_wraps_only_ptxas(self):
        """Version 0.1 made these."""
        for name in "nvcc", "fatbinary":
            (self.kit / "bin" / name).unlink()
            (self.kit / "bin" / name).symlink_to(cuda_root() / "bin" / name)
        shutil.rmtree(self.kit / "nvvm")
        (self.kit / "nvvm").symlink_to(cuda_root() / "nvvm")
        (self.dir / "kept").mkdir()
        for options in [], ["--keep", "--keep-dir", "kept"]:
            self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", *options, "-fatbin", "k.cu")
            self.assert_bound("k.fatbin", 1)

    def test_the_path_of_a_toolkit_stays_text(self):
        def nvcc_in(directory):
            self.run_program("ptxas-wrap", "--make-toolkit", directory, "--cuda", cuda_root(), "--rules", "bounds.yaml")
            return self.dir / directory / "bin/nvcc"

        self.run_program(nvcc_in("Ann's kit, new"), "-arch=sm_90", "-MD", "-c", "k.cu")
        self.assert_bound("k.o", 1)
        self.assertIn("bounds.yaml", (self.dir / "k.d").read_text())
        for directory in "$(touch run)", "`touch run`":
            self.run_program(nvcc_in(directory), "-c", "k.cu", status=2, ids=["usage"])
        self.assertFalse((self.dir / "run").exists())

    def test_ptx_output_and_ptx_sources(self):
        self.assertIn(".maxntid 96, 1, 1", self.run_program(self.kit / "bin/nvcc", "-ptx", "k.cu", "-o", "-").out)
        source = self.write("mine.ptx", ptx(name="scale"))
        self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", "-fatbin", source)
        self.assert_bound("mine.fatbin", 1)
        self.assertEqual(source.read_text(), ptx(name="scale"))

    def test_a_rule_is_never_lost_in_lto_ir_or_optix_ir(self):
        self.write("bounded.cu", SOURCE.replace("void", "void __launch_bounds__(96)"))
        for options in ["-gencode=arch=compute_90,code=lto_90", "-dc"], ["-dlto", "-dc"], ["--optix-ir"]:
            with self.subTest(options):
                result = self.run_program(self.kit / "bin/nvcc", *options, "k.cu", "-o", "lost", status=2, ids=["unsupported"])
                self.assertRegex(result.err, "^k.cu: error: a rule would change max_threads of 'scale'")
                self.assertFalse((self.dir / "lost").exists())
                self.run_program(self.kit / "bin/nvcc", *options, "bounded.cu", "-o", "kept")

    def test_each_architecture_gets_its_own_clamp(self):
        """An SM of sm_80 holds 4 blocks of 512 threads, and one of sm_86 holds 3."""
        build = (self.kit / "bin/nvcc", "-t2", "-gencode", "arch=compute_80,code=[sm_80,sm_86,compute_80]", "-c",
                 CASES / "faults/too-many-blocks.cu", "-o", "k.o")
        log = self.dir / "log"
        self.assertIn("will be ignored", self.run_program(*build, env={"LAUNCHBOUNDS_LOG": log}).err)
        self.assertRegex(log.read_text(), r"warning: .*sm_86.*\[min-blocks\]")
        self.write("bounds.yaml", "rules: [{kernel: cell, clamp: true}]")
        log.unlink()
        self.assertEqual(self.run_program(*build, env={"LAUNCHBOUNDS_LOG": log}).err, "")
        self.assertEqual(re.findall(r"\((\w+)\).* from 4 to (\d)", log.read_text()), [("sm_86", "3")])
        self.assertIn(".minnctapersm 4", self.run_program("cuobjdump", "-ptx", "k.o").out)

    def lay_out_as_conda(self, cicc_path, **checks):
        real, cuda = cuda_root(), self.dir / "cuda"
        (cuda / "targets/any").mkdir(parents=True)
        (cuda / "bin").mkdir()
        for entry in (real / "bin").iterdir():
            if entry.name != "nvcc.profile":
                (cuda / "bin" / entry.name).symlink_to(entry)
        (cuda / "nvvm").symlink_to(real / "nvvm")
        (cuda / "targets/any/nvvm").symlink_to("../../nvvm")
        self.write("cuda/bin/nvcc.profile",
                   f"TOP = $(_HERE_)/../targets/any\nCICC_PATH = {cicc_path}\nNVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice\n"
                   f"INCLUDES += -I{cuda_file('cuda.h').parent}\nPATH += $(TOP)/../../bin:\n")
        return self.run_program("ptxas-wrap", "--make-toolkit", "other", "--cuda", cuda, "--rules", "bounds.yaml", **checks)

    def test_a_profile_that_reaches_its_programs_through_targets(self):
        self.assertEqual(self.lay_out_as_conda("$(TOP)/nvvm/bin").err, "")
        self.run_program(self.dir / "other/bin/nvcc", "-arch=sm_90", "-c", "k.cu", env={"LAUNCHBOUNDS_LOG": "log"})
        self.assert_bound("k.o", 1)
        self.assertRegex((self.dir / "log").read_text(), r"^k\.cu\(compute_90\): note: set")

    def test_a_profile_that_names_the_real_cicc(self):
        result = self.lay_out_as_conda(f"{cuda_root()}/nvvm/bin", status=2, ids=["tool"])
        self.assertRegex(result.err, "would run /.*/cicc and not the wrapper")

    def test_an_nvcc_that_starts_another_is_refused(self):
        (self.dir / "launchers/bin").mkdir(parents=True)
        for name in "nvcc", "ptxas":
            self.script(f"launchers/bin/{name}", f'exec "{cuda_root()}/bin/{name}" "$@"\n')
        result = self.run_program("ptxas-wrap", "--make-toolkit", "other", "--cuda", "launchers", "--rules", "bounds.yaml",
                                  status=2, ids=["tool"])
        self.assertRegex(result.err, "would run /.*/bin/ptxas and not the wrapper")
        self.assertFalse(os.path.lexists(self.dir / "other/bin/nvcc"))

    def test_the_command_finds_the_nvcc_behind_a_link_or_script(self):
        real = cuda_root() / "bin/nvcc"
        (self.dir / "link").symlink_to(real)
        for compiler, ids in [("./link", []), (self.script("plain", f'exec "{real}" "$@"'), []),
                              (self.script("adds", f'exec "{real}" -Xptxas -v "$@"'), ["tool"]), ("nvcc", [])]:
            self.run_program("launchbounds", "wrap", "--make-toolkit", "kit", "--compiler", compiler, "--rules", "bounds.yaml",
                             ids=ids)
            self.assertTrue((self.kit / "bin/nvcc.real").samefile(real))
        self.run_program(self.kit / "bin/nvcc", "-arch=sm_90", "-c", "k.cu")
        self.assert_bound("k.o", 1)

    def test_clang(self):
        self.write("k.cu", 'struct dim3 { unsigned x, y, z; };\n'
                   'extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n'
                   'extern "C" __attribute__((global)) void scale(float *p) { *p *= 2; }\n')
        options = (f"--cuda-path={cuda_root()}", f"--ptxas-path={self.kit}/bin/ptxas", "--offload-arch=sm_90",
                   "--cuda-include-ptx=all", "-nogpuinc", "-nogpulib", "-O2", "-c", "k.cu")
        for clang in "clang-22", "clang-23":
            self.run_program(clang, *options)
            self.assert_bound("k.o", 1)
        result = self.run_program("ccache", tool("clang-22"), *options, env={"CCACHE_DIR": self.dir / "cache"}, status=None)
        self.assertEqual((result.status != 0, "a compiler cache cannot see the rules" in result.err), (True, True))

    def test_cmake(self):
        self.write("CMakeLists.txt", CMAKE)
        self.run_program("cmake", "-B", "out", f"-DCMAKE_CUDA_COMPILER={self.kit}/bin/nvcc", "-DCMAKE_CUDA_ARCHITECTURES=90")
        for threads in 96, 192:
            self.write("bounds.yaml", f"rules: [{{kernel: scale, max_threads: {threads}}}]")
            self.run_program("cmake", "--build", "out")
            self.assert_bound(next(self.dir.glob("out/**/k.cu.o")), 1, threads)


@native_only
class PtxasOptions(Case):
    """Needs only the ptxas on PATH."""

    def setUp(self):
        super().setUp()
        self.env = {"LAUNCHBOUNDS_RULES": self.write("bounds.yaml", "rules: [{kernel: k, max_threads: 128}]"),
                    "LAUNCHBOUNDS_PTXAS": tool("ptxas")}

    def test_the_wrapper_and_ptxas_agree_on_the_word_after_each_option(self):
        options = re.findall(r"^(--\S+) .*\((-\S+)\) *$", self.run_program("ptxas", "--help").out, re.M)
        self.assertGreater(len(options), 40)
        # These make ptxas read no file, or read the next word as something other than PTX.
        print_only = {"--help", "--version", "--list-version", "--list-arch"}
        refused = {"--options-file", "--input-as-string"}
        stand_in = {**self.env, "LAUNCHBOUNDS_PTXAS": self.script("stand-in", 'cat "$2"')}
        verdicts = set()
        for long, short in [*options, ("--apply-controls", "-apply-controls")]:
            for option in () if long in print_only else (long, short):
                with self.subTest(option):
                    path = self.write("k.ptx", ptx())
                    if long in refused:
                        self.run_program("ptxas-wrap", option, path, env=stand_in, status=2, ids=["usage"])
                        continue
                    answer = self.run_program("ptxas", option, "absent", status=None)
                    if "Unknown option" in answer.err:
                        continue
                    is_input = "Input file 'absent' could not be opened" in answer.err
                    seen = self.run_program("ptxas-wrap", option, path, env=stand_in).out
                    self.assertEqual(".maxntid" in seen, is_input, answer.err)
                    verdicts.add(is_input)
        self.assertEqual(verdicts, {False, True})

    def test_the_wrapper_fails_just_where_an_option_would_beat_the_rule(self):
        override = "--override-directive-values"
        for options in ["--maxntid 512", f"{override} --maxntid 512", f"{override} --maxntid 128", f"{override} --maxntid 0x40",
                        f"{override} --maxntid 128 --maxntid 2", f"{override} --maxntid 512 --maxrregcount 64"]:
            with self.subTest(options):
                words = [*options.split(), "-arch=sm_90", "k.ptx", "-o", "k.cubin"]
                self.write("k.ptx", ptx(".maxntid 128, 1, 1"))
                self.run_program("ptxas", *words)
                holds = cubin.kernel_bounds((self.dir / "k.cubin").read_bytes())["k"]["maxntid"] == [128, 1, 1]
                self.write("k.ptx", ptx())
                self.run_program("ptxas-wrap", *words, env=self.env, status=0 if holds else 1)


@plain_build_only
class Examples(Case):
    def test_the_makefile_follows_its_rules_file(self):
        tool("ptxas")
        llvm = f"CLANG={tool('clang-22')}", f"LLC={tool('llc-22')}", f"LLD={tool('ld.lld-22')}"
        shutil.copytree(EXAMPLES, self.dir, dirs_exist_ok=True, copy_function=shutil.copyfile)
        self.dir.chmod(0o700)
        rules = (EXAMPLES / "bounds.yaml").read_text()
        for text, threads in (rules, 128), (rules.replace("128", "192"), 192), ("rules:\n", None):
            self.write("bounds.yaml", text)
            self.run_program("make", "-f", "Makefile.example", *llvm, f"LAUNCHBOUNDS_MK={ROOT}/data/launchbounds.mk",
                             env={"PATH": f"{BIN}:{os.environ['PATH']}", "MAKEFLAGS": ""})
            nvidia, amd = cubin.kernel_bounds((self.dir / "kernels.cubin").read_bytes()), self.comgr(self.dir / "kernels.hsaco")
            self.assertEqual((nvidia["scale"].get("maxntid"), amd["scale"]["max_flat"]),
                             (threads and [threads, 1, 1], [threads or 256]))
            self.assertEqual(f'"1,{threads or 128}"' in (self.dir / "kernels.amdgcn.ll").read_text(), threads is not None)
            self.assertEqual((nvidia["clear"]["reqntid"], amd["clear"]["reqd"]), ([64, 1, 1],) * 2)

    def test_nvrtc(self):
        library = cuda_file("libnvrtc.so")
        self.run_program("cc", EXAMPLES / "nvrtc.c", "-I", ROOT / "src", "-I", cuda_file("nvrtc.h").parent, library,
                         BUILD / ".libs/liblaunchbounds.so", "-o", "jit")
        result = self.run_program(self.dir / "jit", env={"LD_LIBRARY_PATH": f"{BUILD}/.libs:{library.parent}"})
        kernel, = self.cubin_of(result.bytes).values()
        self.assertEqual((kernel["maxntid"], kernel["maxreg"], result.err), ([256, 1, 1], 128, ""))


main()
