"""launchbounds wrap, with scripts in the place of the compilers."""
import os
import shutil

from support.harness import BIN, Case, main, native_only, ptx
from support.toolkits import snapshot

NVCC = r'''
case "$*" in
*--version*) echo "nvcc: NVIDIA (R) Cuda compiler driver" ;;
*--dryrun*)
    if [ -n "$NO_GCC" ]; then echo "gcc: No such file or directory" >&2; exit 1; fi
    printf '#$ %s\n' "_HERE_=${0%/*}" "PATH=${0%/*}:$PATH" "CICC_PATH=${0%/*}/../nvvm/bin" "gcc $*" >&2 ;;
*) printf '[%s]' "$@" ;;
esac
'''
# It lists one job, which copies k.ll.
CLANG = r'''
case $1 in
-###) printf ' "%s"' "$0" -cc1 -triple "${TRIPLE:-amdgcn}" -emit-obj -o k.o -x hip k.ll >&2; echo >&2 ;;
-cc1) cat "$9" >"$6" ;;
esac
'''
IR = '''target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() #0 {
  ret void
}
attributes #0 = { "target-cpu"="gfx90a" }
'''
BOUNDED = ptx(".maxntid 96, 1, 1")


@native_only
class AnyCompiler(Case):
    def setUp(self):
        super().setUp()
        for name in "cuda/bin", "cuda/nvvm/bin", "local/bin":
            (self.dir / name).mkdir(parents=True)
        self.nvcc = self.script("cuda/bin/nvcc", NVCC)
        self.write("cuda/bin/nvcc.profile", "")
        for name in "bin/ptxas", "bin/fatbinary":
            self.script("cuda/" + name, 'cat "${1#*file=}"')
        self.script("cuda/nvvm/bin/cicc", 'cp "$1" "$3"')
        self.script("clang", CLANG)
        self.write("k.ptx", ptx())
        self.write("k.ll", IR)
        self.write("bounds.yaml", "rules: [{kernel: k, max_threads: 96}]")

    def make(self, compiler, directory="kit", program="launchbounds", **checks):
        return self.run_program(program, "wrap", "--make-toolkit", directory, "--compiler", compiler,
                                "--rules", "bounds.yaml", **checks)

    def assert_nvcc_is_wrapped(self):
        kit = self.dir / "kit"
        self.assertTrue((kit / "bin/nvcc.real").samefile(self.nvcc))
        self.assertRegex(self.run_program(kit / "bin/nvcc", "-c").out, r"^\[-include\]\[.*/stamp\.h\].*\[-c\]$")
        self.run_program(kit / "nvvm/bin/cicc", "k.ptx", "-o", "out")
        self.assertEqual([(self.dir / "out").read_text(), self.run_program(kit / "bin/ptxas", "k.ptx").out,
                          self.run_program(kit / "bin/fatbinary", "--image3=kind=ptx,sm=90,file=k.ptx").out], [BOUNDED] * 3)

    def assert_clang_is_wrapped(self, **variables):
        self.run_program(self.dir / "kit/bin/clang", "-c", env=variables)
        self.assertEqual(self.bounds("amdgpu-note-patch", "k.o")["k"]["max_threads"], [96, 1, 1])
        (self.dir / "k.o").unlink()

    def test_nvcc_is_found_by_path_link_or_script(self):
        (self.dir / "local/bin/nvcc").symlink_to(self.nvcc)
        (self.dir / "nvcc-13").symlink_to("local/bin/nvcc")
        self.script("cuda-compiler", f'PATH=/more:$PATH exec "{self.nvcc}" "$@"')
        for compiler in "cuda/bin/nvcc", "nvcc", "./nvcc-13", "./cuda-compiler":
            with self.subTest(compiler):
                result = self.make(compiler, env={"PATH": f"{self.dir}/local/bin:{os.environ['PATH']}"})
                self.assertEqual((result.out, result.err), ("", ""))
                self.assert_nvcc_is_wrapped()
                shutil.rmtree(self.dir / "kit")

    def test_an_nvcc_with_no_profile_is_taken_at_its_word(self):
        (self.dir / "cuda/bin/nvcc.profile").unlink()
        self.make(self.script("local/bin/nvcc", f'exec "{self.nvcc}" "$@"'), ids=[])
        self.assert_nvcc_is_wrapped()

    def test_the_options_of_a_script_are_not_lost_in_silence(self):
        result = self.make(self.script("local/bin/nvcc", f'exec "{self.nvcc}" -ccbin g++-11 "$@"'), ids=["tool"])
        self.assertIn(f"warning: this starts {self.nvcc} with options of its own", result.err)
        self.assert_nvcc_is_wrapped()

    def test_a_script_that_hides_its_nvcc_is_refused(self):
        """Its own directory looks like a toolkit, and a mirror of that would apply nothing."""
        for name in "nvcc", "ptxas":
            self.script(f"local/bin/{name}", f'exec "{self.dir}/cuda/bin/{name}" "$@"')
        result = self.make("local/bin/nvcc", status=2, ids=["tool"], env={"NO_GCC": 1})
        self.assertRegex(result.err, "(?s)gcc: No such file.*cannot tell which CUDA toolkit")
        self.assertFalse((self.dir / "kit").exists())
        self.assertIn("cannot check", self.make(self.nvcc, env={"NO_GCC": 1}).err)
        self.assert_nvcc_is_wrapped()

    def test_other_programs_are_refused(self):
        for compiler, cause in [(self.script("gcc", "exit 1"), "takes a real nvcc, clang or hipcc"),
                                (self.script("silent", ""), "takes a real nvcc, clang or hipcc"),
                                ("./cuda", "cannot find"), ("./k.ll", "cannot find"), ("", "cannot find")]:
            self.assertIn(cause, self.make(compiler, status=2, ids=["tool"]).err)
        self.run_program("launchbounds", "wrap", "--make-toolkit", "kit", status=2, ids=["usage"])
        self.assertFalse((self.dir / "kit").exists())

    def test_a_toolkit_is_no_real_compiler(self):
        self.run_program("ptxas-wrap", "--make-toolkit", "first", "--cuda", "cuda", "--rules", "bounds.yaml")
        self.make("./clang", "second")
        self.assertIn("takes the real nvcc", self.make("first/bin/nvcc", status=2).err)
        self.assertIn("leads back", self.make("second/bin/clang", status=2).err)
        self.assertFalse((self.dir / "kit").exists())

    def test_each_name_remakes_the_toolkit_of_another(self):
        for released, real, compiler, check in [("ptxas-wrap", "--cuda=cuda", self.nvcc, self.assert_nvcc_is_wrapped),
                                                ("hip-wrap", "--compiler=./clang", "./clang", self.assert_clang_is_wrapped)]:
            for name in released, "launchbounds", released:
                if name == released:
                    self.run_program(released, "--make-toolkit", "kit", real, "--rules", "bounds.yaml")
                else:
                    self.make(compiler)
                self.assertTrue((self.dir / "kit/launchbounds/wrapper").samefile(BIN / name))
                check()
            shutil.rmtree(self.dir / "kit")

    def test_a_toolkit_keeps_its_kind(self):
        for directory, first, second, kind in ("a", self.nvcc, "./clang", "nvcc"), ("b", "./clang", self.nvcc, "clang"):
            self.make(first, directory)
            before = snapshot(self.dir / directory)
            self.assertIn(f"is a toolkit for {kind}", self.make(second, directory, status=2).err)
            self.assertEqual(snapshot(self.dir / directory), before)

    def test_the_command_needs_no_other_program(self):
        alone = shutil.copy(BIN / "launchbounds", self.dir / "local/bin/another name")
        self.script("wrap", "exit 9")
        self.make(self.nvcc, program=alone, env={"PATH": f".:{os.environ['PATH']}"})
        self.assert_nvcc_is_wrapped()
        (self.dir / "assembler").symlink_to("kit/bin/ptxas")
        self.assertEqual(self.run_program(self.dir / "assembler", "k.ptx").out, BOUNDED)

    def test_without_rules_a_compile_needs_them_from_the_environment(self):
        self.run_program("launchbounds", "wrap", "--make-toolkit", "kit", "--compiler", "./clang")
        result = self.run_program(self.dir / "kit/bin/clang", "-c", status=2, ids=["usage"])
        self.assertRegex(result.err, "^launchbounds wrap: error: no rules: .* again with --rules")
        self.assertFalse((self.dir / "k.o").exists())
        self.assert_clang_is_wrapped(LAUNCHBOUNDS_RULES="bounds.yaml")

    def test_the_log_is_no_file_of_nvcc(self):
        self.make(self.nvcc)
        self.write("k.cu", "int i;")
        nvcc = self.dir / "kit/bin/nvcc"
        for log, *output in ["./k.cu"], ["k.o", "-o", "k.o"], ["k.o", "-o=k.o"], ["k.o", "--output-file=k.o"]:
            result = self.run_program(nvcc, "-c", "k.cu", *output, env={"LAUNCHBOUNDS_LOG": log}, status=2, ids=["usage"])
            self.assertEqual(result.out, "")
        self.run_program(nvcc, "-c", "k.cu", "-DOUT=log", env={"LAUNCHBOUNDS_LOG": "log"})

    def test_a_stand_in_that_has_lost_its_mode_is_made_again(self):
        self.make("./clang")
        (self.dir / "kit/bin/clang").chmod(0o644)
        self.make("./clang")
        self.assert_clang_is_wrapped()

    def test_advice_names_the_subcommands(self):
        self.make(self.nvcc)
        result = self.run_program(self.dir / "kit/bin/ptxas", "-", status=2, ids=["usage"])
        self.assertRegex(result.err, "launchbounds wrap cannot edit .* launchbounds tune")


main()
