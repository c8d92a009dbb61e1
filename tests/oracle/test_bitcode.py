"""LLVM bitcode as an input, a member and an output. LLVM's own tools judge it."""
import os
import re
import struct

from support import layouts
from support.harness import BIN, ROOT, Case, llvm_versions, main, plain_build_only, tool

SOURCE = """extern "C" __attribute__((global)) void k(float *p, int n) {
  for (int i = 0; i < n; i++) p[i] = p[i + 1] * p[i + n] + n;
}
extern "C" __attribute__((global)) void j(float *p, int n) { p[n] = n; }
"""
HOST = ("struct dim3 { unsigned x, y, z; };\n"
        'extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n')
HIP = "-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O2"
NVPTX = 'target triple = "nvptx64-nvidia-cuda"\ndefine ptx_kernel void @k() {\n  ret void\n}\n'
EDIT = "edit", "-k", "k", "--max-threads", "256"


class BitcodeCase(Case):
    def bitcode(self, version=22, *options):
        return self.run_program(f"clang-{version}", *HIP, "--cuda-device-only", "-emit-llvm", "-c", *options,
                                self.write("k.hip", SOURCE).name, "-o", "-").bytes

    def text(self, version, bitcode):
        return self.run_program(f"llvm-dis-{version}", "--preserve-ll-uselistorder", input=bitcode).out

    def edit(self, bitcode, **checks):
        return self.launchbounds(*EDIT, "-", input=bitcode, **checks)

    def threads(self, *arguments, **options):
        kernels = self.launchbounds("list", "--json", *arguments, **options).records("kernel")
        return sorted((k["name"], k["bounds"].get("max_threads", [0])[0]) for k in kernels)

    def only(self, **links):
        """An environment in which these are all of LLVM's tools."""
        (self.dir / "bin").mkdir(exist_ok=True)
        for name, target in links.items():
            (self.dir / "bin" / name.replace("_", "-")).symlink_to(tool(target))
        return {"PATH": self.dir / "bin", "ROCM_PATH": self.dir / "rocm"}


class Edits(BitcodeCase):
    def test_each_version_gets_its_own_bitcode_back_with_only_the_bound_changed(self):
        def without_attributes(text):
            return re.sub(r" #\d+", "", re.sub(r"(?m)^attributes .*\n", "", text))

        for version in llvm_versions(14, 19, 22):
            with self.subTest(version):
                old = self.bitcode(version, "-g")
                before = self.text(version, old)
                new = self.edit(old, ids=[]).bytes
                self.assertIn("uselistorder", before)
                self.assertEqual(without_attributes(self.text(version, new)), without_attributes(before))
                self.assertIn(f"'LLVM{version}.", self.run_program("llvm-bcanalyzer-22", "-dump", input=new).out)
                self.assertEqual(self.edit(new).bytes, new)
                self.assertEqual(self.launchbounds("edit", "-", input=old).bytes, old)
                built = self.run_program(f"clang-{version}", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-S",
                                         "-x", "ir", "-", "-o", "-", input=new).out
                self.assertEqual(re.findall(r"max_flat_workgroup_size: (\d+)", built), ["256", "1024"])

    def test_every_command(self):
        self.write("old.bc", self.bitcode())
        self.write("new.bc", self.dir / "old.bc")
        rules = "--rules", self.write("r.yaml", "rules: [{kernel: k, max_threads: 256}]")
        self.launchbounds("edit", *rules, "new.bc")
        self.patch(*rules, "old.bc", "-o", "copy.bc")
        self.assertEqual((self.dir / "copy.bc").read_bytes(), (self.dir / "new.bc").read_bytes())
        self.assertEqual(self.threads("new.bc"), [("j", 1024), ("k", 256)])
        for gate in "check", "audit":
            self.launchbounds(gate, *rules, "old.bc", status=1)
            self.launchbounds(gate, *rules, "new.bc", ids=[])
        change, = self.launchbounds("diff", "--json", "old.bc", "new.bc", status=None).records("change")
        self.assertEqual(change["name"], "k")
        self.assertIn("amdgpu-note-patch", self.fix("--list", "new.bc", status=2, env=self.only()).err)

    def test_nvptx_with_no_source_name(self):
        old = self.run_program("llvm-as-22", input='source_filename = ""\n' + NVPTX).bytes
        new = self.fix("--maxntid", "64", "-", input=old, ids=[]).bytes
        self.assertIn(".maxntid 64", self.run_program("llc-22", input=new).out)
        self.assertNotIn("source_filename", self.text(22, new))

    def test_a_summary_stays_and_its_hash_is_new(self):
        for option, block in ("-flto=thin", "<GLOBALVAL_SUMMARY"), ("-flto", "<FULL_LTO_GLOBALVAL_SUMMARY"):
            old = self.bitcode(22, "-Xclang", option)
            dumps = [self.run_program("llvm-bcanalyzer-22", "-dump", input=b).out for b in (old, self.edit(old).bytes)]
            self.assertIn(block, dumps[1])
            self.assertEqual(len(set(re.findall("<HASH [^>]*", "".join(dumps)))), 2 if "thin" in option else 0)

    def test_a_wrapper_stays(self):
        old = self.bitcode()
        new = self.edit(layouts.wrapped_bitcode(old)).bytes
        self.assertEqual(new, layouts.wrapped_bitcode(self.edit(old).bytes))
        self.assertIn('"1,256"', self.text(22, new))

    def test_what_cannot_be_kept_is_refused(self):
        old = self.bitcode()
        self.write("k.bc", old)
        for several in self.run_program("llvm-cat-22", "-b", "k.bc", "k.bc", "-o", "-").bytes, old * 2:
            self.assertEqual(len(self.threads("-", input=several)), 4)
            self.assertIn("several LLVM modules", self.edit(several, status=1, ids=["read-only"]).err)
        self.assertIn("unknown kind", self.edit(old + struct.pack("<3I", 1 | 99 << 2 | 3 << 10, 1, 0), status=1).err)
        self.assertIn("cut short", self.edit(old[:1000], status=2).err)

        stale = NVPTX + '!llvm.module.flags = !{!0}\n!llvm.dbg.cu = !{}\n!0 = !{i32 2, !"Debug Info Version", i32 1}\n'
        stale = self.run_program("llvm-as-22", "--disable-verify", input=stale).bytes
        self.assertIn("would lose", self.edit(stale, status=2, ids=["tool"]).err)

        env = self.only(llvm_dis="llvm-dis-22", sed="sed")
        self.script("bin/llvm-as", f'sed s/k.hip/other/ | {tool("llvm-as-22")} "$@"')
        result = self.launchbounds(*EDIT, "k.bc", env={**env, "LLVM_DIS": "llvm-dis"}, status=2, ids=["tool"])
        self.assertIn("more than the bounds", result.err)
        self.assertEqual((self.dir / "k.bc").read_bytes(), old)

    @plain_build_only
    def test_the_make_fragment(self):
        self.write("k.amdgcn.raw.bc", self.bitcode())
        self.write("k.nvptx.raw.bc", self.run_program("llvm-as-22", input=NVPTX).bytes)
        self.write("r.yaml", "rules: [{kernel: k, max_threads: 256}]")
        self.run_program("make", "-f", ROOT / "data/launchbounds.mk", "LAUNCHBOUNDS_RULES=r.yaml", "k.amdgcn.bc", "k.nvptx.bc",
                         env={"PATH": f"{BIN}:{os.environ['PATH']}"})
        self.assertIn(".maxntid 256", self.run_program("llc-22", "k.nvptx.bc", "-o", "-").out)
        self.assertEqual(self.threads("k.amdgcn.bc"), [("j", 1024), ("k", 256)])


@plain_build_only
class Tools(BitcodeCase):
    def test_only_the_version_that_wrote_it_is_taken(self):
        self.write("k.bc", self.bitcode(19))
        env = self.only(llvm_dis="llvm-dis-14", llvm_dis_22="llvm-dis-22", llvm_as_22="llvm-as-22")
        self.assertIn("llvm-dis of LLVM 19", self.launchbounds("list", "k.bc", env=env, status=2, ids=["tool"]).err)
        self.patch("--check", "--from-ir", "k.bc", "-", input=self.run_program("llc-22", "k.bc", "-o", "-").out, env=env, ids=[])
        later = {**env, "LLVM_DIS": "llvm-dis-22"}
        self.assertEqual(len(self.threads("k.bc", env=later)), 2)
        self.assertIn("may not read", self.launchbounds(*EDIT, "k.bc", env=later, status=2, ids=["tool"]).err)

        (self.dir / "rocm/llvm/bin").mkdir(parents=True)
        (self.dir / "rocm/llvm/bin/llvm-dis").symlink_to(tool("llvm-dis-19"))
        self.assertEqual(len(self.threads("k.bc", env=env)), 2)
        self.assertIn("llvm-as of LLVM 19", self.launchbounds(*EDIT, "k.bc", env=env, status=2).err)
        self.launchbounds(*EDIT, "k.bc", env=self.only(llvm_as="llvm-as-19"))

    def test_the_producers_of_other_vendors(self):
        def written_by(producer):
            return own[:4] + layouts.bitcode_block(13, 1, producer) + own[12 + 4 * own[8]:]

        own = self.bitcode()
        self.assertIn("of LLVM 23", self.launchbounds("list", "-", input=self.bitcode(23), env=self.only(), status=2).err)
        for producer, wanted in [("LLVM18.0.0git", "of LLVM 18"), ("LLVM20.1.5-rust-1.88.0-stable", "of LLVM 20"),
                                 ("LLVM7.0.1", "of LLVM 7"), ("APPLE_1_1500.3.9.4_0", "does not name")]:
            self.assertIn(wanted, self.launchbounds("list", "-", input=written_by(producer), env=self.only(), status=2).err)

    def test_the_tuner_finds_the_clang(self):
        tune = "amdgpu-tune", "-k", "k", "--threads", "256", "--all"
        for version, form in (19, "-c"), (23, "-S"):
            self.write("k.ir", self.bitcode(version, form))
            wanted = self.run_program(*tune, "--clang", tool(f"clang-{version}"), "k.ir", ids=[]).out
            self.assertEqual(self.run_program(*tune, "k.ir", ids=[]).out, wanted)

    def test_the_tuner_needs_no_llvm_dis(self):
        tune = "amdgpu-tune", "-k", "k", "--threads", "256", "--all"
        for version in 19, 23:
            clang = tool(f"clang-{version}")
            wanted = self.run_program(*tune, "--clang", clang, self.write("k.ir", self.bitcode(version, "-S")), ids=[]).out
            self.write("k.ir", self.bitcode(version))
            # Like hipcc, this has none of LLVM's tools beside it.
            driver = self.write("driver", f'#!/bin/sh\nexec {clang} "$@"\n')
            driver.chmod(0o755)
            self.assertEqual(self.run_program(*tune, "--clang", driver, "k.ir", env=self.only(), ids=[]).out, wanted)
            env = self.only(**{f"clang_{version}": f"clang-{version}"})
            self.assertEqual(self.run_program(*tune, "k.ir", env=env, ids=[]).out, wanted)
        self.write("k.ir", self.run_program("llvm-as-19", input=NVPTX.encode()).bytes)
        self.assertIn("llvm-dis of LLVM 19", self.run_program("launchbounds", "tune", "k.ir", env=env, status=2).err)


class Members(BitcodeCase):
    def test_a_gate_confirms_the_bounds_of_ir_and_nothing_else(self):
        def audit(rule, path, **checks):
            self.launchbounds("audit", "--rules", self.write("r.yaml", f"rules: [{rule}]"), path, **checks)

        source = self.write("k.hip", HOST + SOURCE)
        for driver in "--offload-new-driver", "--no-offload-new-driver":
            self.run_program("clang-22", *HIP, "-fgpu-rdc", driver, "-c", source)
            self.assertEqual(self.threads("k.o", ids=[]), [("j", 1024), ("k", 1024)])
            self.launchbounds("diff", "k.o", "k.o", ids=[])
            audit("{kernel: k, max_threads: 1024}", "k.o", ids=[])
            audit("{kernel: k, max_threads: 256}", "k.o", status=1, ids=["edit"])
            audit("{kernel: k, max_spills: 0}", "k.o", status=1, ids=["unchecked"])
            self.assertIn("later link", self.launchbounds(*EDIT, "k.o", status=1, ids=["read-only"]).err)
        code = self.run_program("clang-22", *HIP[:4], "-O2", "--offload-arch=gfx906", "--cuda-device-only", "-c", source,
                                "-o", "-").bytes
        self.write("k.a", layouts.archive({"code": code, "k.o": (self.dir / "k.o").read_bytes()}))
        audit("{kernel: k, max_spills: 99}", "k.a", status=1, ids=["unchecked"])

    @plain_build_only
    def test_a_directory(self):
        (self.dir / "build").mkdir()
        self.run_program("clang-22", *HIP, "-save-temps", "-c", self.write("k.hip", HOST + SOURCE), cwd=self.dir / "build")
        self.launchbounds("check", "build", ids=[])
        self.assertEqual(self.launchbounds("list", "build").out.count("gfx90a "), 2)
        self.assertIn("LLVM 22", self.launchbounds("check", "build", env=self.only(), status=1, ids=["unchecked"]).err)
        (self.dir / "build/k-hip-amdgcn-amd-amdhsa-gfx90a.bc").unlink()
        self.run_program("clang-22", "-flto", "-c", self.write("host.c", "void f(void) {}"), "-o", "build/host.o")
        self.launchbounds("check", "build", env=self.only(), ids=[])
        self.write("build/cut.bc", self.bitcode()[:1000])
        self.launchbounds("check", "build", status=1, ids=["unchecked"])


main()
