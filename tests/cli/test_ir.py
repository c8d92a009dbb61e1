"""LLVM IR as the file that is edited. tests/oracle/test_ir_edits.py has LLVM judge the results."""
from support.harness import CASES, Case, main

AMDGPU = 'target triple = "amdgcn-amd-amdhsa"\n'
NVPTX = 'target triple = "nvptx64-nvidia-cuda"\n'
FLAT = '"amdgpu-flat-work-group-size"'


def define(name, extra="", convention="amdgpu_kernel", calls=None):
    call = f"  call void @{calls}()\n" if calls else ""
    return f"define {convention} void @{name}(){extra and ' ' + extra} {{\n{call}  ret void\n}}\n"


class Edits(Case):
    def edit(self, program, text, options, ids=()):
        edited = self.run_program(program, *options.split(), "-", input=text, ids=list(ids)).out
        self.run_program(program, "--check", *options.split(), "-", input=edited)
        return edited

    def test_a_shared_group_stays_as_it_is_for_its_other_users(self):
        group = f'attributes #0 = {{ nounwind {FLAT}="1,1024" "target-cpu"="gfx90a" }}\n'
        self.assertEqual(
            self.edit("amdgpu-note-patch", AMDGPU + define("a", "#0") + define("b", "#0") + group,
                      "-k a --max-flat-workgroup-size 256"),
            AMDGPU + define("a", f'#1 {FLAT}="1,256"') + define("b", "#0") + group
            + 'attributes #1 = { nounwind "target-cpu"="gfx90a" }\n')

    def test_a_shared_node_stays_too(self):
        rest = define("b", "!work_group_size_hint !0") + "!0 = !{i32 8, i32 1, i32 1}\n"
        self.assertEqual(
            self.edit("amdgpu-note-patch", AMDGPU + define("a", "!work_group_size_hint !0") + rest,
                      "-k a --workgroup-size-hint 4,2"),
            AMDGPU + define("a", "!work_group_size_hint !{i32 4, i32 2, i32 1}") + rest)

    def test_a_required_size_sets_both_ends_of_the_flat_size(self):
        edited = self.edit("amdgpu-note-patch", AMDGPU + define("k", f'{FLAT}="1,128" align 4'), "--reqd 16,8")
        self.assertEqual(edited, AMDGPU + define("k", f'{FLAT}="128,128" align 4 '
                                                 "!reqd_work_group_size !{i32 16, i32 8, i32 1}"))
        self.assertEqual(self.edit("amdgpu-note-patch", edited, "--strip reqd", ids=["loosen"]),
                         AMDGPU + define("k", f'{FLAT}="1,128" align 4'))

    def test_a_minimum_stays_and_holds(self):
        text = AMDGPU + define("k", f'{FLAT}="64,512"')
        self.assertIn('"64,128"', self.edit("amdgpu-note-patch", text, "--max-flat-workgroup-size 128"))
        self.patch("--reqd", "32", "-", input=text, status=1, ids=["loosen"])

    def test_adding_and_stripping_gives_back_the_bytes(self):
        annotated = NVPTX + define("k", convention="") + '!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !"kernel", i32 1}\n'
        for program, text, options in [
                ("ptx-fix", annotated, "--maxntid 16,8 --minnctapersm 2 --maxnreg 64"),
                ("ptx-fix", annotated.replace("\n", "\r\n"), "--reqntid 32"),
                ("ptx-fix", (CASES / "examples/plain-nvptx-22.ll").read_text(), "--launch-bounds 128,2,4"),
                ("amdgpu-note-patch", AMDGPU + define("k"), "--waves-per-eu 2,4 --workgroup-size-hint 8")]:
            with self.subTest(options):
                edited = self.edit(program, text, options)
                self.assertNotEqual(edited, text)
                self.assertEqual(self.edit(program, edited, "--strip all --force"), text)

    def test_a_value_that_llc_would_drop_is_written_when_asked_for(self):
        text = NVPTX + define("k", "!reqd_work_group_size !0", "ptx_kernel") + "!0 = !{i32 64, i32 1, i32 1}\n"
        self.assertEqual(self.edit("ptx-fix", text, ""), text)
        self.assertIn('!"reqntidx", i32 64', self.edit("ptx-fix", text, "--reqntid 64"))
        self.fix("--reqntid", "32", "-", input=text, status=1, ids=["loosen"])

    def test_a_callee_that_states_another_size_cannot_be_overruled(self):
        text = (AMDGPU + define("k", calls="f") + define("f", "!reqd_work_group_size !0", "")
                + "!0 = !{i32 64, i32 1, i32 1}\n")
        self.patch("--force", "--reqd", "32", "-", input=text, status=2, ids=["unsupported"])

    def test_optimised_ir_is_never_raised_and_warns_of_callees(self):
        kernel = define("k", f'{FLAT}="1,256"', calls="f") + define("f", convention="")
        optimised = AMDGPU + kernel.replace("@k()", "@k() local_unnamed_addr")
        raise_it = "--force", "--max-flat-workgroup-size", "512", "-"
        self.assertIn('"1,512"', self.patch(*raise_it, input=AMDGPU + kernel, ids=[]).out)
        self.assertIn("cannot be forced", self.patch(*raise_it, input=optimised, status=1, ids=["loosen"]).err)
        self.edit("amdgpu-note-patch", AMDGPU + kernel, "--max-flat-workgroup-size 64")
        self.edit("amdgpu-note-patch", optimised, "--max-flat-workgroup-size 64", ids=["callees"])

    def test_a_tail_call_shows_the_optimiser_in_a_kernel_that_is_marked_as_used(self):
        text = AMDGPU + define("k", f'{FLAT}="1,256"', calls="f") + define("f", convention="internal")
        self.patch("--force", "--max-flat-workgroup-size", "512", "-", input=text.replace("call", "tail call"), status=1,
                   ids=["loosen"])

    def test_a_maximum_that_a_required_size_hid_is_stripped_with_it(self):
        nodes = "!0 = !{i32 8, i32 1, i32 1}\n"
        text = NVPTX + define("k", "!max_work_group_size !0 !reqd_work_group_size !0", "ptx_kernel") + nodes
        self.assertEqual(self.edit("ptx-fix", text, "--strip all --force"), NVPTX + define("k", "", "ptx_kernel") + nodes)

    def test_new_text_goes_before_a_closing_nul(self):
        text = AMDGPU + define("k", "#0") + define("other", "#0") + f'attributes #0 = {{ nounwind {FLAT}="1,256" }}\n'
        edit = "-k", "k", "--max-flat-workgroup-size", "64", "-"
        self.assertEqual(self.patch(*edit, input=text + "\0").out, self.patch(*edit, input=text).out + "\0")

    def test_a_linked_device_library_does_not_make_ir_optimised(self):
        library = define("f", "local_unnamed_addr", "internal")
        self.edit("amdgpu-note-patch", AMDGPU + define("k", calls="f") + library, "--max-flat-workgroup-size 64")
        static_kernel = define("k", "local_unnamed_addr", "internal amdgpu_kernel", calls="f")
        self.edit("amdgpu-note-patch", AMDGPU + static_kernel + library, "--max-flat-workgroup-size 64", ids=["callees"])

    def test_a_strip_from_optimised_ir_warns_even_if_forced(self):
        for mark, ids in ("", []), ("local_unnamed_addr ", ["loosen"]):
            kernel = NVPTX + define("k", mark + '"nvvm.maxntid"="128"', convention="ptx_kernel")
            self.assertNotIn("maxntid", self.fix("--force", "--strip=maxntid", "-", input=kernel, ids=ids).out)

    def test_only_the_annotation_itself_is_removed(self):
        kernel = NVPTX + define("k", convention="") + "!nvvm.annotations = !{!0}\n"
        node = '!0 = !{ptr @k, !"kernel", i32 1, !"note", !"text"%s}\n'
        stripped = self.fix("--strip=maxnreg", "-", input=kernel + node % ', !"maxnreg", i32 40').out
        self.assertEqual(stripped, kernel + node % "")
        self.fix("--strip=maxnreg", "-", input=kernel + node % ' !"maxnreg", i32 40', status=2, ids=["syntax"])

    def test_waves_per_eu(self):
        for typed, listed in ("2", [2]), ("2,4", [2, 4]), ("1,1", [1, 1]):
            edited = self.edit("amdgpu-note-patch", AMDGPU + define("k"), f"--waves-per-eu {typed}")
            self.assertIn(f'"amdgpu-waves-per-eu"="{typed}"', edited)
            self.assertEqual(self.bounds("amdgpu-note-patch", "-", input=edited)["k"]["waves_per_eu"], listed)
            self.assertIn(f"waves_per_eu={typed}\n", self.patch("--list", "-", input=edited).out)
        self.patch("--waves-per-eu", "4,2", "-", input=AMDGPU + define("k"), status=2, ids=["invalid-value"])

    def test_other_formats_pass_over_waves_per_eu(self):
        original = (CASES / "amdgpu/v5.o").read_bytes()
        rules = self.write("r.yaml", "rules: [{kernel: '*', waves_per_eu: [2, 4]}]")
        self.assertTrue(self.patch("--rules", rules, "-", input=original, ids=["read-only"]).bytes == original)
        self.patch("--waves-per-eu", "2", "-", input=original, ids=["read-only"])

    def test_a_rules_arch_is_the_target_cpu(self):
        rules = self.write("r.yaml", "rules: [{kernel: k, arch: gfx90a, max_threads: 64},"
                                     " {kernel: k, arch: gfx1100, max_threads: 32}]")
        self.assertIn('"1,64"', self.patch("--rules", rules, CASES / "examples/plain-amdgpu.ll", "-o", "-").out)

    def test_a_triple_can_name_the_gpu(self):
        for triple, gpu in [("9.0a", "gfx90a"), ("11.00", "gfx1100"), ("8.10", "gfx810"), ("9", "gfx9-generic"),
                            ("10.3", "gfx10-3-generic")]:
            rules = self.write("r.yaml", f"rules: [{{kernel: k, arch: {gpu}, max_threads: 64}}]")
            text = f'target triple = "amdgpu{triple}-amd-amdhsa"\n' + define("k")
            self.assertIn('"1,64"', self.patch("--rules", rules, "-", input=text, ids=[]).out)

    def test_each_kernel_has_its_own_gpu(self):
        text = ('target triple = "amdgpu9-amd-amdhsa"\n' + define("a", '"target-cpu"="gfx906"') + define("b", "#0")
                + define("c") + 'attributes #0 = { "target-cpu"="gfx900" }\n')
        self.assertEqual([k["arch"] for k in self.kernels("amdgpu-note-patch", "-", input=text)],
                         ["gfx906", "gfx900", "gfx9-generic"])

    def test_a_rule_with_an_arch_needs_a_gpu(self):
        assembly = ".amdgpu_metadata\namdhsa.kernels: [{.name: k, .max_flat_workgroup_size: 256}]\n.end_amdgpu_metadata\n"
        for program, text, gpu, other, foreign in [
                ("amdgpu-note-patch", AMDGPU + define("k"), "gfx90a", "gfx942", "sm_90"),
                ("amdgpu-note-patch", assembly, "gfx90a", "gfx942", "sm_90"),
                ("ptx-fix", NVPTX + define("k", convention="ptx_kernel"), "sm_90", "sm_80", "gfx90a")]:
            def apply(kernel, arch, *options, **checks):
                rules = self.write("r.yaml", f"rules: [{{kernel: {kernel}, arch: {arch}, max_threads: 64}}]")
                return self.run_program(program, "--rules", rules, *options, "-", input=text, **checks)

            with self.subTest(text):
                self.assertIn("--arch " + gpu, apply("k", gpu, status=2, ids=["unknown-arch"]).err)
                edited = apply("k", gpu, "--arch", gpu, ids=[]).out
                self.assertEqual(self.bounds(program, "-", input=edited)["k"]["max_threads"], [64, 1, 1])
                for unchanged in apply("k", gpu, "--arch", other), apply("k", foreign), apply("another", gpu):
                    self.assertEqual(unchanged.out, text)

    def test_the_gpu_that_the_input_names_stands(self):
        kernel, = self.kernels("amdgpu-note-patch", "--arch", "gfx942", CASES / "examples/plain-amdgpu.ll")
        self.assertEqual(kernel["arch"], "gfx90a")
        self.patch("--arch", "gfx90a,gfx942", "-", input=define("k"), status=2, ids=["usage"])
        self.fix("--arch", "gfx90a", "-", input=NVPTX, status=2, ids=["invalid-value"])

    def test_an_opencl_body_follows_its_kernel_unless_another_calls_it(self):
        body, old = "__clang_ocl_kern_imp_k", f'{FLAT}="64,64" !reqd_work_group_size !{{i32 64, i32 1, i32 1}}'
        new = old.replace("64", "128")

        def text(on_kernel, on_body):
            return AMDGPU + define("k", on_kernel, calls=body) + define(body, on_body, "")

        self.assertEqual(self.edit("amdgpu-note-patch", text(old, old), "--force --reqd 128"), text(new, new))
        other = define("other", calls=body)
        self.assertEqual(self.edit("amdgpu-note-patch", text(old, old) + other, "-k k --force --reqd 128"),
                         text(new, "") + other)

    def test_a_clamp_counts_the_lds_that_a_kernel_reaches(self):
        """Of 64 KiB, a group of 256 threads with 48 KiB leaves room for one wave on a SIMD, and with 32 KiB for two."""
        types = "%outer = type { %inner, [2 x <4 x float>] }\n%inner = type <{ i64, [2 x ptr addrspace(3)], ptr, double }>\n"
        for variable, waves in [("[12288 x float]", 1), ("[64 x [256 x half]]", 2), ("[512 x %outer]", 2),
                                ("[513 x %outer]", 1), ("[0 x i8]", 4)]:
            text = (AMDGPU + types + f"@s = internal addrspace(3) global {variable} undef\n"
                    + define("k", "#0", calls="f") + define("idle", "#0")
                    + "define void @f() {\n  store i8 1, ptr addrspace(3) @s\n  call void @f()\n  ret void\n}\n"
                    + f'attributes #0 = {{ {FLAT}="1,256" "target-cpu"="gfx90a" }}\n')
            rules = self.write("r.yaml", "rules: [{kernel: '*', waves_per_eu: 4, clamp: true}]")
            bounds = self.bounds("amdgpu-note-patch", "-", input=self.patch("--rules", rules, "-", input=text).out)
            self.assertEqual([bounds[name]["waves_per_eu"] for name in ("k", "idle")], [[waves], [4]], variable)

    def test_a_triple_that_is_cut_short_does_not_take_in_new_text(self):
        text = define("k", convention="ptx_kernel") + "target triple = "
        self.assertIn("cut short", self.fix("--maxntid", "96", "-", input=text, status=2, ids=["syntax"]).err)

    def test_each_vendor_sends_the_others_ir_on(self):
        self.assertIn("use amdgpu-note-patch", self.fix("--list", "-", input=define("k"), status=2).err)
        self.assertIn("use ptx-fix", self.patch("--list", "-", input=NVPTX, status=2).err)
        self.fix("--target", "sm_90", "-", input=NVPTX + define("k", convention="ptx_kernel"), status=2, ids=["usage"])


main()
