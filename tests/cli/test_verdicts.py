"""Edits that a launch may suffer from are refused, and no gate passes for want of looking."""
from support import layouts
from support.harness import EXAMPLES, Case, main, ptx

CUBIN = EXAMPLES / "before.cubin"
OPENMP = "__omp_offloading_10302_1a2b_saxpy_l2"


def amdgpu_ir(attributes='"amdgpu-flat-work-group-size"="1,256"', name="k", optimised=False):
    return ('target triple = "amdgcn-amd-amdhsa"\n'
            f'define amdgpu_kernel void @{name}() {"local_unnamed_addr " * optimised}#0 {{\n  ret void\n}}\n'
            f'attributes #0 = {{ "target-cpu"="gfx90a" {attributes} }}\n')


class Verdicts(Case):
    def rules(self, *rules):
        self.write("r.yaml", "rules:\n" + "".join(f"  - {{{rule}}}\n" for rule in rules))
        return "--rules=r.yaml"

    def object(self, name="k", **keys):
        kernel = {".name": name, ".symbol": name + ".kd", ".wavefront_size": 64, ".sgpr_count": 16, ".vgpr_count": 32,
                  ".vgpr_spill_count": 0, ".sgpr_spill_count": 0, ".private_segment_fixed_size": 0,
                  ".group_segment_fixed_size": 0, ".max_flat_workgroup_size": 256}
        kernel.update({f".{key}": value for key, value in keys.items()})
        note = {"amdhsa.version": [1, 2], "amdhsa.kernels": [{k: v for k, v in kernel.items() if v is not None}]}
        return self.write("k.o", layouts.relocatable(layouts.pack(note)))


class Edits(Verdicts):
    def test_a_strip_is_refused_where_a_launch_may_use_the_freedom(self):
        for directive, key, launch, is_safe in (
                (".maxntid 128", "max_threads", "block: 128", True),
                (".maxntid 128", "max_threads", "block: 256", False),
                (".maxntid 128", "max_threads", "block: unknown", False),
                (".reqntid 16, 8", "required_threads", "block: 16x8", True),
                (".reqntid 16, 8", "required_threads", "block: 8x16", False),
                (".maxclusterrank 2", "max_cluster_blocks", "block: 32", True),
                (".maxclusterrank 2", "max_cluster_blocks", "block: 32, cluster_blocks: 4", False),
                (".reqnctapercluster 2", "required_cluster_blocks", "block: 32, cluster: 2", True),
                (".reqnctapercluster 2", "required_cluster_blocks", "block: 32", False)):
            for option, fields in ([f"--strip={key}"], ""), ([], f", strip: [{key}]"):
                with self.subTest(directive, launch=launch, option=option):
                    arguments = *option, self.rules(f"kernel: k, launches: [{{{launch}}}]{fields}"), "-"
                    result = self.fix(*arguments, input=ptx(directive), status=0 if is_safe else 1, ids=["loosen"])
                    self.assertEqual(result.out == ptx(), is_safe)
                    self.assertEqual(self.fix("--force", *arguments, input=ptx(directive), ids=[]).out, ptx())

    def test_a_required_size_needs_the_shape_of_every_launch(self):
        for launch, status in ("block: 256", 0), ("block: unknown", 1), ("threads: 256", 1):
            rules = self.rules(f"kernel: k, required_threads: 256, launches: [{{block: 256}}, {{{launch}}}]")
            with self.subTest(launch):
                self.patch(rules, self.object(), status=status, ids=["breaks-launch"] * status)
                self.fix(rules, "-", input=ptx(), status=status, ids=["breaks-launch"] * status)
                self.patch("--force", rules, self.object(), ids=[])
                self.fix(rules, "-", input=ptx(".reqntid 256"), ids=[])

    def test_no_thread_bound_of_an_openmp_kernel_changes(self):
        for program, text in ("ptx-fix", ptx(".maxntid 128", name=OPENMP)), ("amdgpu-note-patch", amdgpu_ir(name=OPENMP)):
            for fields in "max_threads: 64", "required_threads: 64", "max_threads: 512":
                with self.subTest(program, fields=fields):
                    result = self.run_program(program, "--force", self.rules(f"kernel: '*', {fields}"), "-", input=text,
                                              status=1, ids=["read-only"])
                    self.assertIn("thread_limit", result.err)
        self.patch("--max-flat-workgroup-size=64", self.object(OPENMP), status=1, ids=["read-only"])
        self.fix("--strip=all", "--force", "-", input=ptx(".maxntid 128", name=OPENMP), status=1, ids=["read-only"])
        self.fix("--maxntid=128", "--minnctapersm=2", "-", input=ptx(".maxntid 128", name=OPENMP), ids=[])

    def test_force_in_a_rule_acts_only_before_the_optimiser(self):
        result = self.patch(self.rules("kernel: k, max_threads: 1024"), "-", input=amdgpu_ir(), ids=["kept-tighter"])
        self.assertIn("'force: true' in the rule", result.err)
        rules = self.rules("kernel: k, max_threads: 1024, force: true")
        self.assertIn('"1,1024"', self.patch(rules, "-", input=amdgpu_ir(), ids=[]).out)
        for program, text in (("amdgpu-note-patch", amdgpu_ir(optimised=True)), ("ptx-fix", ptx(".maxntid 256")),
                              ("amdgpu-note-patch", self.object().read_text("latin-1"))):
            result = self.run_program(program, rules, "-", input=text.encode("latin-1"), ids=["kept-tighter"])
            self.assertEqual(result.bytes, text.encode("latin-1"))
            self.assertIn("acts only on LLVM IR", result.err)

    def test_a_rule_that_cannot_take_effect_says_so(self):
        self.patch(self.rules("kernel: k, waves_per_eu: 8"), self.object(), ids=["read-only"])
        self.patch(self.rules("kernel: k, waves_per_eu: 2"), "-", input=amdgpu_ir(""), ids=["waves-per-eu"])
        self.patch(self.rules("kernel: k, waves_per_eu: 2"), "-", input=amdgpu_ir(), ids=[])
        self.patch(self.rules("kernel: k, strip: [max_threads]"), "-", input=amdgpu_ir(), ids=["read-only"])
        for keys in "max_threads", "all, max_threads", "max_threads, all":
            self.patch("--audit", self.rules(f"kernel: k, strip: [{keys}]"), self.object(), status=1, ids=["read-only"])
        self.patch(self.rules("kernel: k, strip: all"), "-", input=amdgpu_ir(), ids=[])
        text = ptx().replace("sm_90", "sm_80")
        self.fix("--arch=86", self.rules("kernel: k, arch: sm_86, max_threads: 64"), "-", input=text, ids=["arch-mismatch"])
        self.fix("--arch=86", self.rules("kernel: k, arch: sm_86, max_threads: 64", "kernel: k, max_threads: 64"), "-",
                 input=text, ids=[])


class Gates(Verdicts):
    def test_only_traced_launches_need_not_match(self):
        good = "kernel: smooth, launches: [{block: 256}]"
        result = self.fix("--audit", self.rules(good, "kernel: corelate, launches: [{block: 1024, count: 3}]"), CUBIN,
                          status=1, ids=["unused-rule"])
        self.assertIn("did you mean 'correlate'?", result.err)
        other = "kernel: cublas, traced: true, launches: [{block: 1024}]"
        self.fix("--audit", self.rules(good, other), CUBIN, ids=[])
        self.fix("--audit", self.rules(other), CUBIN, status=1, ids=["unchecked"])
        self.fix("--audit", self.rules(good, other + ", max_threads: 1024"), CUBIN, status=1, ids=["unused-rule"])

    def test_a_trace_saved_without_the_mark_still_serves(self):
        saved = ("# Written by kernel-launches. A trace is a sample: other inputs, settings or GPUs may launch\n"
                 "rules:\n  - {kernel: smooth, launches: [{block: 256, count: 1}]}\n"
                 "  - {kernel: cublas, launches: [{block: 64, count: 9}]}\n")
        self.fix("--audit", "--rules", self.write("r.yaml", saved), CUBIN, ids=[])
        self.fix("--audit", "--rules", self.write("r.yaml", saved + "  - {kernel: corelate, launches: [{block: 1024}]}\n"),
                 CUBIN, status=1, ids=["unused-rule"])

    def test_an_operator_in_a_traced_type_does_not_hide_the_launch(self):
        for symbol, name in (("_Z1kILi4EEv3ArrIfXrsT_Li1EEE", "void k<(int)4>(Arr<float, T1>>(int)1>)"),
                             ("_Z1kILi4EEv3ArrIfXlsT_Li1EEEi", "void k<(int)4>(Arr<float, T1<<(int)1>, int)"),
                             ("_Z1kIfEvPNSt9enable_ifIXgtstT_Li2EES1_E4typeE",
                              "void k<float>(std::enable_if<sizeof(T1)>(int)2, T1>::type *)")):
            self.fix("--check", self.rules(f"kernel: '{name}', traced: true, launches: [{{block: 256}}]"), "-",
                     input=ptx(".maxntid 128", name=symbol), status=1, ids=["breaks-launch"])

    def test_an_audit_of_nothing_fails(self):
        self.fix("--audit", CUBIN, status=1, ids=["unchecked"])
        for text, name in (("version: 1\nrules:\n", "empty-rule"), ("rules:\n  - kernel: smooth\n", "empty-rule"),
                           ("rules: []", "unchecked"), ("rules: [{kernel: smooth, waves_per_eu: 2}]", "unchecked"),
                           ("rules: [{kernel: smooth, arch: gfx90a, max_threads: 64}]", "unchecked"),
                           ("rules: [{kernel: smooth, launches: [{block: unknown}]}]", "unchecked")):
            with self.subTest(text):
                self.fix("--audit", "--rules", self.write("r.yaml", text), CUBIN, status=1, ids=[name])

    def test_launches_that_no_gpu_takes(self):
        for launch, cause in ("block: 1x1x128", "64 threads in z"), ("block: 32, cluster: 4x8", "at most 16 blocks"):
            result = self.fix("--audit", self.rules(f"kernel: smooth, launches: [{{{launch}}}]"), CUBIN, status=1,
                              ids=["cannot-launch"])
            self.assertIn(cause, result.err)
        self.fix("--audit", self.rules("kernel: smooth, launches: [{block: 1x1x64, cluster: 2}]"), CUBIN, ids=[])
        self.patch("--audit", self.rules("kernel: k, launches: [{block: 1x1x128}]"), self.object(), ids=[])
        self.patch("--audit", self.rules("kernel: k, launches: [{block: 64, cluster: 2}]"), self.object(), status=1,
                   ids=["cannot-launch"])

    def test_shared_memory_as_a_sum_counts_the_static_part_once(self):
        for shared, ids in (32768, []), (32769, ["over-budget"]), (65537, ["cannot-launch", "over-budget"]):
            rules = self.rules(f"kernel: k, min_occupancy: 25, launches: [{{block: 256, shared: {shared}}}]")
            self.patch("--audit", rules, self.object(group_segment_fixed_size=16384), status=min(len(ids), 1), ids=ids)

    def test_a_trace_without_dynamic_shared_memory_confirms_no_occupancy(self):
        for more, lds, ids in ("", 1024, ["unchecked"]), (", dynamic_shared: 0", 1024, []), ("", 0, []):
            rules = self.rules(f"kernel: k, traced: true, launches: [{{block: 256{more}}}]", "kernel: k, min_occupancy: 50")
            self.patch("--audit", rules, self.object(group_segment_fixed_size=lds), status=len(ids), ids=ids)

    def test_assembly_for_code_object_v2_needs_no_metadata(self):
        text = ".hsa_code_object_version 2,1\n.text\n.amdgpu_hsa_kernel k\nk:\n s_endpgm\n"
        self.assertEqual(self.bounds("amdgpu-note-patch", "-", input=text, ids=[]), {"k": {}})
        self.patch("--reqd=64", "-", input=text, status=1, ids=["read-only"])

    def test_a_launch_of_unknown_size_leaves_a_new_bound_in_doubt(self):
        launches = "launches: [{block: 64}, {block: unknown}]"
        self.patch("--audit", self.rules(f"kernel: k, {launches}"), self.object(), ids=[])
        self.patch("--audit", self.rules(f"kernel: k, max_threads: 256, {launches}"), self.object(), status=1,
                   ids=["unchecked"])

    def test_scalar_spills_count(self):
        path = self.object(sgpr_spill_count=80, vgpr_spill_count=2)
        result = self.patch("--audit", self.rules("kernel: k, max_spills: 81"), path, status=1, ids=["over-budget"])
        self.assertIn("2 spilled VGPRs and 80 spilled SGPRs", result.err)
        self.patch("--audit", self.rules("kernel: k, max_spills: 82"), path, ids=[])
        self.patch("--check", "-Wspills", self.object(sgpr_spill_count=80), ids=["spills"])

    def test_a_check_fails_for_what_it_cannot_tell(self):
        arguments = self.rules("kernel: k, max_spills: 0"), self.object(sgpr_spill_count=None)
        self.patch("--check", *arguments, status=1, ids=["unchecked"])
        self.patch("--list", *arguments, ids=[])
        future = ptx(".maxntid 64", ".minnctapersm 99").replace("sm_90", "sm_990")
        self.fix("--check", "-", input=future, status=1, ids=["unchecked"])
        self.fix("-", input=future, ids=[])


main()
