"""A request is never skipped in silence, and a message names the true cause."""
import gzip
import io
import lzma
import tarfile
import zipfile

from support import layouts
from support.harness import BIN, CASES, HEADER, SAMPLES, Case, main, ptx

FAULTS = CASES / "faults"
BLOCK = (".amdgpu_metadata\namdhsa.kernels:\n- .name: fixed\n  .max_flat_workgroup_size: 192\n{}"
         ".end_amdgpu_metadata\n")


def kernel_ir(extra, nodes=""):
    return f"define ptx_kernel void @k() {extra} {{\n  ret void\n}}\n{nodes}"


def tar_of(variant):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=variant) as archive:
        archive.addfile(tarfile.TarInfo("k.ptx"))
    return out.getvalue()


class Inputs(Case):
    def test_text_is_not_taken_for_a_tar_archive(self):
        text = ";".ljust(256) + "mustard\n" + BLOCK.format("")
        self.assertEqual(text[257:262], "ustar")
        self.assertIn("fixed", self.patch("--list", "-", input=text).out)

    def test_what_cannot_be_read_is_named(self):
        wheel = io.BytesIO()
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("k.s", BLOCK)
        for content, words in [
                (tar_of(tarfile.PAX_FORMAT), "tar -xf"), (tar_of(tarfile.GNU_FORMAT), "tar -xf"),
                (wheel.getvalue(), "unzip"), (gzip.compress(b"k"), "gzip -d"),
                (lzma.compress(b"k"), "xz -d"), (b"\x03\x02\x23\x07\0\0\1\0", "SPIR-V"),
                ("\nFatbin ptx code:\n================\narch = sm_90\n\n" + ptx(), "cuobjdump -xptx all"),
                (ptx().encode("utf-16"), "UTF-16"), (ptx().encode("utf-16-be"), "UTF-16"),
                (ptx().encode("utf-32"), "UTF-32"), (b"\1\2\0\3", "binary data"), ("int x;", "text of an unknown")]:
            for program in "ptx-fix", "amdgpu-note-patch":
                with self.subTest(words, program=program):
                    result = self.run_program(program, "--list", "-", input=content, status=2, ids=["wrong-format"])
                    self.assertIn(words, result.err)

    def test_text_that_only_resembles_a_format_is_refused(self):
        binary = 'gpu.binary @k [#gpu.object<#rocdl.target, assembly = "\\09.amdgcn_target \\22gfx90a\\22">]\n'
        for text, words in [("module attributes {gpu.container_module} {\n" + binary + "}\n", "MLIR"),
                            ("module {\n}\n", "MLIR"), ('#loc = loc("k.py":1:0)\nmodule @m {\n}\n', "MLIR"),
                            ("module kernels\nend module\n", "unknown kind"),
                            ("define BUILD\n\tcc k.c\nendef\n", "unknown kind"),
                            ("declare -a kernels\n", "unknown kind"), ("target remote :1234\n", "unknown kind"),
                            ("attributes of a kernel\n", "unknown kind"), ("$size = 64\n", "unknown kind"),
                            ('text = ".amdhsa_kernel k"\n', "unknown kind"),
                            ("# See .amdgpu_metadata\n", "unknown kind"), ("%0 = gpu.thread_id x\n", "unknown kind")]:
            for program in "ptx-fix", "amdgpu-note-patch":
                with self.subTest(text, program=program):
                    result = self.run_program(program, "--check", "-", input=text, status=2, ids=["wrong-format"])
                    self.assertIn(words, result.err)

    def test_a_dead_entry_of_arch_is_a_warning_beside_a_live_one(self):
        rules = self.write("r.yaml", "rules: [{kernel: k, arch: [gfx9, sm_90], max_threads: 64}]")
        self.assertIn(".maxntid 64", self.fix("--rules", rules, "-", input=ptx(), ids=["unknown-arch"]).out)
        self.write("r.yaml", "rules: [{kernel: k, arch: [gfx9, ampere], max_threads: 64}]")
        self.fix("--rules", rules, "-", input=ptx(), status=2, ids=["invalid-value"])

    def test_a_host_file_may_hold_code_in_a_way_that_we_do_not_know(self):
        self.assertIn("in any container that we know", self.fix("--list", BIN / "ptx-fix", status=2).err)

    def test_a_member_with_no_selected_kernel_is_not_repaired(self):
        other = ("\ufeff" + ptx(name="other")).encode()
        archive = self.write("k.a", layouts.archive({"a.ptx": other, "b.ptx": ptx().encode()}))
        self.fix("-k", "k", "--maxnreg", "32", archive, ids=["stray-bytes"])
        self.assertIn(other, archive.read_bytes())
        self.assertEqual(self.bounds("ptx-fix", archive), {"other": {}, "k": {"max_registers": 32}})

    def test_a_fatbin_without_cubins_is_not_refused_for_them(self):
        self.fix("--maxnreg", "32", SAMPLES / "ptx-only.fatbin", "-o", "out", env={"PATH": self.dir})
        self.assertEqual({bounds["max_registers"] for bounds in self.bounds("ptx-fix", "out").values()}, {32})

    def test_text_with_a_nul_byte_is_told_so(self):
        self.assertIn("it holds a NUL byte", self.patch("--check", "-", input="\t.te\0xt\n", status=2).err)

    def test_an_option_that_reaches_no_kernel_warns(self):
        self.fix("--maxntid", "64", "-", input=HEADER, ids=["no-kernels"])
        self.patch("--reqd", "64", CASES / "amdgpu/nokernel.hsaco", "-o", "out", ids=["no-kernels"])
        self.fix("--rules", self.write("r.yaml", "rules: [{kernel: k, maxntid: 64}]"), "-", input=HEADER, ids=[])
        self.fix("-k", "k", "--maxntid", "64", "-", input=HEADER, status=1, ids=["no-match"])

    def test_a_keys_name_leads_to_its_option(self):
        self.assertIn("did you mean --maxntid?", self.fix("--max-threads", "64", "-", status=2).err)
        self.assertIn("--reqd-workgroup-size?", self.patch("--required_threads", "64", "-", status=2).err)
        self.assertIn("option of ptxas", self.patch("--maxrregcount", "64", "-", status=2).err)

    def test_a_target_without_limits_is_noted(self):
        future = ptx(header=".version 9.9\n.target sm_199a\n")
        self.assertIn("the limits of sm_199a are not known", self.fix("--check", "-", input=future).err)
        self.assertIn(".maxntid 64", self.fix("--maxntid", "64", "-", input=future).out)

    def test_a_dropped_cluster_maximum_does_not_count_as_set(self):
        options = "--target", "sm_86", "--if-unset", "--reqnctapercluster", "2", "-"
        for before in ptx(".maxclusterrank 4"), ptx():
            self.assertIn("error: .reqnctapercluster", self.fix(*options, input=before, status=1).err)

    def test_a_required_size_for_code_that_assumes_full_groups(self):
        uniform = BLOCK.format("  .uniform_work_group_size: 1\n")
        self.patch("--reqd", "64", "-", input=uniform, ids=[])
        edited = self.patch("-Wall", "--reqd", "64", "-", input=uniform, ids=["partial-group"]).out
        self.patch("-Wall", "--reqd", "64", "-", input=edited, ids=[])
        self.patch("-Wall", "--reqd", "64", "-", input=BLOCK.format(""), ids=[])


class Ir(Case):
    def apply(self, ir, text, *options, **checks):
        return self.fix("--from-ir", self.write("k.ll", ir), *options, "-", input=text, **checks)

    def test_a_grid_of_clusters(self):
        header = ".version 9.0\n.target sm_90\n"
        kept = ptx(".reqntid 64", ".reqnctapercluster 2", ".blocksareclusters", name="pairs", header=header)
        self.assertEqual(self.apply(FAULTS / "grid-of-clusters.ll", kept, ids=[]).out, kept)
        self.apply(FAULTS / "grid-of-clusters.ll", ptx(name="pairs"), status=1, ids=["blocks-are-clusters"])

    def test_a_cluster_shape_is_dropped_where_llc_drops_it(self):
        old = {"name": "pairs", "header": ".version 8.0\n.target sm_80\n"}
        self.assertEqual(self.apply(FAULTS / "cluster-old-target.ll", ptx(**old), ids=["cluster-target"]).out,
                         ptx(".maxntid 64, 1, 1", **old))
        self.apply(FAULTS / "cluster-old-target.ll", ptx(**old), "--reqnctapercluster", "2", status=1)

    def test_code_compiled_for_a_minimum_takes_no_smaller_group(self):
        start = "--from-ir", FAULTS / "flat-minimum.ll", "-"
        for option in "--reqd", "--max-flat-workgroup-size":
            result = self.patch(*start, option, "64", input=BLOCK.format(""), status=1, ids=["loosen"])
            self.assertIn("at least 192", result.err)
            self.patch(*start, option, "64", "--force", input=BLOCK.format(""), ids=[])
            self.patch(*start, option, "192", input=BLOCK.format(""), ids=[])

    def test_a_maximum_above_the_hardwares_says_nothing(self):
        wide = kernel_ir("!max_work_group_size !0", "!0 = !{i32 1024, i32 8, i32 64}")
        for ir in FAULTS / "huge.ll", wide, kernel_ir('"nvvm.maxntid"="2048"'):
            self.assertEqual(self.apply(ir, ptx(), ids=[]).out, ptx())
        self.apply(wide, ptx(), "--reqntid", "1,16", status=1, ids=["conflict"])

    def test_sycls_occupancy_properties(self):
        ir = kernel_ir('"nvvm.maxntid"="64" "sycl-min-work-groups-per-multiprocessor"="8" '
                       '"sycl-max-work-groups-per-cluster"="4"')
        self.assertEqual(self.apply(ir, ptx(), ids=[]).out, ptx(".maxntid 64, 1, 1", ".minnctapersm 8", ".maxclusterrank 4"))

    def test_old_syntax_is_read_or_named(self):
        ir = (FAULTS / "llvm35-syntax.ll").read_text().replace("i32 1}", 'i32 1, metadata !"maxntidx", i32 32}')
        self.assertEqual(self.apply(ir, ptx(name="pairs"), ids=[]).out, ptx(".maxntid 32, 1, 1", name="pairs"))
        opencl = kernel_ir("", '!opencl.kernels = !{!0}\n!0 = !{void ()* @k, !1}\n'
                           '!1 = !{!"reqd_work_group_size", i32 8, i32 1, i32 1}\n')
        self.assertIn("!opencl.kernels", self.apply(opencl, ptx(), status=2, ids=["unsupported"]).err)

    def test_ir_as_people_save_it(self):
        ir = "; ModuleID = 'k'\n" + kernel_ir('"nvvm.maxntid"="32"')
        for saved in ir.replace("\n", "\r\n"), ir.replace("\n", "\r"), "\ufeff" + ir:
            self.assertEqual(self.apply(saved, ptx(), ids=[]).out, ptx(".maxntid 32, 1, 1"))
        self.assertIn("UTF-16", self.apply(ir.encode("utf-16"), ptx(), status=2).err)

    def test_ir_for_a_processor_is_not_checked_as_if_it_were_clean(self):
        host = 'target triple = "x86_64-pc-linux-gnu"\ndefine void @f() {\n  ret void\n}\n'
        self.assertIn("x86_64", self.patch("--check", "-", input=host, status=2, ids=["wrong-format"]).err)


main()
