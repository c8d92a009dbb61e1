"""Resources, audits and baselines on what nvcc really builds."""
import math

from support.harness import CASES, Case, cuda_release, main, missing

TUNING = CASES / "tuning"


class Gates(Case):
    def nvcc(self, source, output, *options, **more):
        self.run_program("nvcc", "-arch=sm_90", *options, source, "-o", output, **more)
        return output

    def need_recorded_spills(self):
        if cuda_release() < (12, 6):
            missing("CUDA 12.6 or later, whose cubins record spills,")

    def rules(self, pattern, fields):
        return f"--rules={self.write('r.yaml', f'rules: [{{kernel: {pattern!r}, {fields}}}]')}"

    def assemble(self, *options):
        """app.cu, with the bounds that these options of ptx-fix give to `heavy`."""
        self.fix("-k", "app::heavy", *options, self.nvcc(TUNING / "app.cu", "app.ptx", "-ptx"))
        self.run_program("ptxas", "-arch=sm_90", "app.ptx", "-o", "app.cubin")
        return "app.cubin"

    def test_spills_are_told_from_a_local_array(self):
        self.need_recorded_spills()
        cubin = self.nvcc(TUNING / "resources.cu", "k.cubin", "-cubin")
        found = {k["name"]: k for k in self.kernels("ptx-fix", "--resources", cubin)}
        spilly, arrayed = found["spilly"]["resources"], found["arrayed"]["resources"]
        self.assertEqual((arrayed["spills"], arrayed["stack_bytes"]), (0, 256))
        self.assertGreater(spilly["spills"], 1000)
        self.assertEqual(found["shared"]["resources"]["shared_bytes"], 1024)
        self.assertIsNone(found["arrayed"]["occupancy"])
        occupancy = found["spilly"]["occupancy"]
        self.assertEqual(list(occupancy), ["threads", "blocks", "waves", "max_waves", "percent", "limit"])
        self.assertEqual(list(occupancy.values())[:4], [1024, 2, 64, 64])

        result = self.fix("--check", "-Wspills", cubin, ids=["spills"])
        self.assertRegex(result.err, f"'spilly' has {spilly['spills']} .*\n.*cap it at 32 registers")
        self.fix("--audit", self.rules("arrayed", "max_spills: 0"), cubin, ids=[])
        self.fix("--audit", self.rules("arrayed", "max_stack_bytes: 255"), cubin, status=1, ids=["over-budget"])
        self.fix("--audit", self.rules("spilly", "max_spills: 0"), cubin, status=1, ids=["over-budget"])
        self.fix("--audit", self.rules("recursive", "max_stack_bytes: 999"), cubin, status=1, ids=["unchecked"])

    def test_registers_limit_the_block(self):
        cubin = self.nvcc(TUNING / "hungry.cu", "k.cubin", "-cubin")
        resources = self.kernels("ptx-fix", "--resources", cubin)[0]["resources"]
        # Each quarter of an SM has 16384 registers, and a warp gets them in steps of 256.
        allocated = math.ceil(resources["registers"] / 8) * 8
        most = 16384 // (allocated * 32) * 4 * 32
        self.assertLess(most, 1024)
        self.assertEqual(resources["launchable_threads"], most)
        result = self.fix("--check", "-Wregister-limit", cubin, ids=["register-limit"])
        self.assertRegex(result.err, f"at most {most} threads, and not the 1024 .* x {allocated} = {1024 * allocated} ")
        self.fix("--audit", self.rules("hungry", f"launches: [{{threads: {most}}}]"), cubin, ids=[])
        self.fix("--check", "--force", self.rules("hungry", f"launches: [{{threads: {most + 1}}}]"), cubin,
                 status=1, ids=["cannot-launch"])

    def test_an_object_built_for_256_threads_is_stale_for_a_rule_of_512(self):
        source = (TUNING / "app.cu").read_text().replace("void heavy", "void __launch_bounds__(256) heavy")
        built = self.nvcc(self.write("app.cu", source), "app.o", "-c")
        self.fix("--audit", self.rules("app::heavy", "max_threads: 256"), built, ids=[])
        result = self.fix("--audit", self.rules("app::heavy", "max_threads: 512"), built, status=1)
        self.assertRegex(result.err, r"cubin\).*error: .*'app::heavy\(float\*, float const\*, int\)'.*256.*512")
        self.fix("--audit", self.rules("app::heavy", "launches: [{block: 512}]"), built, status=1,
                 ids=["breaks-launch"] * 2)

    def test_a_cubin_shows_whether_min_blocks_was_applied(self):
        rules = self.rules("app::heavy", "max_threads: 512, min_blocks: 4")
        result = self.fix("--audit", rules, self.assemble("--launch-bounds=512"), status=1, ids=["min-blocks"])
        self.assertIn("4 blocks of 512 threads on sm_90 leave each thread 32", result.err)
        self.fix("--audit", rules, self.assemble("--launch-bounds=512,4"), ids=[])

    def test_a_register_cap_that_ptxas_raised_to_its_minimum_passes(self):
        rules = self.rules("app::heavy", "max_registers: 16")
        self.fix("--audit", rules, self.assemble("--maxnreg=16"), ids=[])
        self.fix("--audit", rules, self.assemble("--maxnreg=32"), status=1)

    def test_a_baseline_holds_in_another_directory(self):
        def build(directory, *options):
            (self.dir / directory).mkdir()
            sources = [self.write(f"{directory}/{name}", TUNING / name) for name in ("anonymous.cu", "app.cu")]
            return [self.nvcc(source, source.with_suffix(".o"), "-c", *options) for source in sources]

        here, there = build("here"), build("somewhere-else")
        self.assertNotEqual(set(self.bounds("ptx-fix", *here)), set(self.bounds("ptx-fix", *there)))
        self.write("base.json", self.fix("--list", "--resources", "--json", *here).out)
        self.assertEqual(self.fix("--check", "--baseline=base.json", *reversed(there)).err,
                         "ptx-fix: 2 files: 18 kernels (9 compiled) no worse than the baseline\n")
        result = self.fix("--check", "--baseline=base.json", *build("capped", "-maxrregcount=32"), status=1)
        self.assertRegex(result.err, r"'\(anonymous namespace\)::anon\(.*\)' \(cubin for sm_90\) is worse .*stack_bytes rose")


main()
