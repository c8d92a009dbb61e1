"""--resources and --audit, and the findings about compiled code, with no compiler at hand."""
import json
import re

from support import layouts
from support.harness import BIN, CASES, SAMPLES, main, ptx
from support.objects import Objects, kernel

LONG_SYMBOL = "_ZN3app4gemmI" + "".join(f"N2ns9Tile{n:05}E" for n in range(60)) + "4LastEEvPf"


class Listing(Objects):
    def mixed(self):
        return self.object(kernel("plain"), kernel(LONG_SYMBOL, vgprs=128, spills=1234, stack=5000, lds=65536),
                           kernel("wide", vgprs=200, flat=1024, reqd=[1024, 1, 1]),
                           kernel("by_hand", spills=None, stack=None, scalar_spills=None))

    def test_json_has_each_figure_and_null_for_what_is_not_recorded(self):
        full, bare = self.kernels("amdgpu-note-patch", "--resources", self.object(
            {**kernel(vgprs=128, spills=3, stack=16, lds=1024, scalar_spills=5), ".agpr_count": 8},
            kernel("bare", vgprs=None, spills=None, stack=None, scalar_spills=None)))
        self.assertEqual(full["resources"], {"registers": 128, "scalar_registers": 16, "shared_bytes": 1024,
                                             "stack_bytes": 16, "spills": 3, "launchable_threads": 256,
                                             "scalar_spills": 5, "accumulator_registers": 8, "wave_size": 64})
        self.assertEqual(full["occupancy"], {"threads": 256, "at_flat_limit": True, "vgprs": 128, "sgprs": 16,
                                             "lds_bytes": 1024, "blocks": 4, "waves": 4, "max_waves": 8,
                                             "percent": 50, "limit": "VGPRs"})
        self.assertEqual(bare["resources"], {"registers": None, "scalar_registers": 16, "shared_bytes": 0,
                                             "stack_bytes": None, "spills": None, "launchable_threads": None,
                                             "scalar_spills": None, "accumulator_registers": None, "wave_size": 64})
        self.assertIsNone(bare["occupancy"])

    def test_a_cubin_has_null_for_the_figures_of_amdgpu(self):
        found = self.kernels("ptx-fix", "--resources", CASES / "figures/whole.cubin")[0]["resources"]
        self.assertEqual([found[key] for key in ("scalar_spills", "accumulator_registers", "wave_size")], [None] * 3)

    def test_scalar_spills_mark_a_row(self):
        lines = self.patch("--list", "--resources", self.object(kernel(scalar_spills=80))).out.splitlines()
        self.assertTrue(lines[1].startswith("*  gfx90a    32    16     -       0      80  "), lines[1])
        self.assertIn("1 spilling", lines[2])

    def test_a_kernel_that_cannot_launch_at_its_own_maximum_is_marked(self):
        for vgprs, flat, reqd, count in (128, 1024, None, 0), (129, 1024, None, 1), (129, 768, None, 0), (129, 1024, [8] * 3, 0):
            table = self.patch("--list", "--resources", self.object(kernel(vgprs=vgprs, flat=flat, reqd=reqd))).out
            self.assertIn(f", {count} unable to launch", table)

    def test_a_kernel_whose_bound_refuses_a_stated_launch_is_marked(self):
        for launches, reqd, expected in [("{threads: 512}", None, ["0%", "bound"]),
                                         ("{threads: 128}", [256, 1, 1], ["0%", "bound"]),
                                         ("{threads: 512, ns: 1}, {threads: 256, ns: 9}", None, ["100%", "waves"])]:
            _, row, counts = self.patch("--list", "--resources", self.rules(f"launches: [{launches}]"),
                                        self.object(kernel(flat=256, reqd=reqd)),
                                        status=1, ids=["breaks-launch"]).out.splitlines()
            self.assertEqual([row[0], *row.split()[11:13]], ["!", *expected])
            self.assertIn(", 1 unable to launch", counts)

    def test_ptx_has_no_figures(self):
        record, = self.kernels("ptx-fix", "--resources", "-", input=ptx(".maxntid 64"))
        self.assertEqual((record["resources"], record["occupancy"]), (None, None))
        self.assertEqual(self.fix("--list", "--resources", "-", input=ptx()).out.splitlines()[-1],
                         "1 kernel: no figures until the code is compiled")

    def test_occupancy_is_for_the_launch_with_the_most_time(self):
        rules = self.rules("launches: [{threads: 256, ns: 5}, {threads: 64, dynamic_shared: 16384, ns: 9}]")
        occupancy = self.kernels("amdgpu-note-patch", "--resources", rules, self.object(kernel()))[0]["occupancy"]
        self.assertEqual([occupancy[key] for key in ("threads", "at_flat_limit", "blocks", "waves", "limit")],
                         [64, False, 4, 1, "LDS"])

    def test_a_pipe_gets_whole_rows(self):
        lines = self.patch("--list", "--resources", self.mixed(), ids=["cannot-launch"]).out.splitlines()
        self.assertEqual(lines[0].split(),
                         "ARCH VGPR SGPR AGPR SPILLS SSPILL STACK LDS MAX BLOCK OCC LIMIT BOUNDS FILE KERNEL".split())
        name = "app::gemm<" + "".join(f"ns::Tile{n:05}, " for n in range(60)) + "Last>"
        self.assertEqual(lines[2].split(None, 15), ["*", "gfx90a", "128", "16", "-", "1234", "0", "5000", "65536", "256",
                                                    "256", "13%", "LDS", "max_threads=256", "k.o", name])
        self.assertEqual(lines[4].split()[:8], ["gfx90a", "32", "16", "-", "-", "-", "-", "0"])
        self.assertEqual(lines[-1], "4 kernels: 1 spilling (*), 1 unable to launch (!), 1 with spills not recorded")

    def test_a_terminal_gets_rows_that_fit_and_marks_that_need_no_colour(self):
        self.assertEqual(self.on_terminal(80, self.mixed(), NO_COLOR="1"), [
            "k.o: amdgpu for gfx90a",
            "  VGPR SGPR SPILLS STACK   LDS  MAX  OCC LIMIT KERNEL",
            "    32   16      0     0     0  256 100% waves plain",
            "*  128   16   1234  5000 65536  256  13% LDS   app::gemm<ns::Tile00...059, Last>",
            "!  200   16      0     0     0    0   0% VGPRs wide",
            "    32   16      -     -     0  256 100% waves by_hand",
            "",
            "4 kernels: 1 spilling (*), 1 unable to launch (!), 1 with spills not recorded"])

    def test_a_terminal_gets_agprs_and_scalar_spills_where_a_module_has_any(self):
        lines = self.on_terminal(80, self.object(kernel(), {**kernel("mfma"), ".agpr_count": 8}, name="a.o"),
                                 self.object({**kernel(scalar_spills=3), ".agpr_count": 0}), NO_COLOR="1")
        self.assertEqual([line.split()[:4] for line in lines[1:4] + lines[6:8]], [
            ["VGPR", "SGPR", "AGPR", "SPILLS"], ["32", "16", "-", "0"], ["32", "16", "8", "0"],
            ["VGPR", "SGPR", "SPILLS", "SSPILL"], ["*", "32", "16", "0"]])
        self.assertNotIn("SSPILL", lines[1])

    def test_ptx_beside_its_own_cubin_gets_no_row(self):
        def rows(*files):
            lines = self.fix("--list", "--resources", *files).out.splitlines()[1:-1]
            return sorted((line.split()[-1], re.search(r"sm_\w+", line)[0], line.split()[1] == "-") for line in lines)

        both, alone = SAMPLES / "plain.fatbin", SAMPLES / "ptx-only.fatbin"
        records = [(record["name"], record["arch"], record["format"] == "ptx")
                   for record in self.kernels("ptx-fix", "--resources", both)]
        self.assertTrue(any(is_ptx and (name, arch, False) in records for name, arch, is_ptx in records))
        self.assertEqual(rows(both), sorted((name, arch, is_ptx) for name, arch, is_ptx in records
                                            if not is_ptx or (name, arch, False) not in records))
        self.assertEqual(len(rows(alone)), len(self.kernels("ptx-fix", alone)))
        # The cubin of another file, or of another object in an archive, is not its own.
        self.assertEqual(rows(both, alone), sorted(rows(both) + rows(alone)))
        self.write("lib.a", layouts.archive({"a.fatbin": both.read_bytes(), "b.fatbin": alone.read_bytes()}))
        self.assertEqual(rows("lib.a"), rows(both, alone))
        # Nor is that of another fatbin, as a linker lays them end to end.
        for order in (both, alone), (alone, both):
            self.write("linked", b"".join(path.read_bytes() for path in order))
            self.assertEqual(rows("linked"), rows(both, alone))

    def test_overloads_are_found_however_often_each_occurs(self):
        path = self.object(kernel("_Z1kPf"), kernel("_Z1kPf"), kernel("_Z1kPi"), kernel("_Z1kPi"))
        rows = self.patch("--list", "--resources", path).out.splitlines()[1:-1]
        self.assertEqual([row.split()[-1] for row in rows], ["k(float*)"] * 2 + ["k(int*)"] * 2)

    def test_a_long_listing_keeps_every_name(self):
        names = [f"kernel_{n}_{'x' * 100}" for n in range(20000)]
        path = self.write("k.ptx", ptx(name="first") + "".join(f".entry {name}() {{}}\n" for name in names))
        for options, end in ([], None), (["--resources"], -1):
            lines = self.fix("--list", *options, path, path).out.splitlines()[1:end]
            self.assertEqual([re.search(r"\b(first|kernel_\w+)", line)[0] for line in lines], ["first", *names] * 2)

    def test_colour_marks_the_same_rows_and_each_file_gets_a_heading(self):
        lines = self.on_terminal(132, self.mixed(), self.object(kernel(), name="second.o"))
        self.assertEqual([line[:8] for line in lines if "\x1b" in line], ["\x1b[1;35m*", "\x1b[1;31m!"])
        self.assertEqual(max(len(re.sub(r"\x1b\[.*?m", "", line)) for line in lines), 132)
        self.assertIn("BLOCK", lines[lines.index("second.o: amdgpu for gfx90a") + 1])

    def test_a_narrow_window_loses_the_directory_and_breaks_no_word(self):
        lines = self.on_terminal(64, self.mixed(), NO_COLOR="1")
        self.assertEqual(lines[-2:], ["4 kernels: 1 spilling (*), 1 unable to launch (!),", "1 with spills not recorded"])
        self.assertEqual(self.on_terminal(64, "./" * 30 + "k.o")[0], "k.o: amdgpu for gfx90a")

    def test_only_overloads_get_their_parameters(self):
        path = self.object(kernel("_Z1kPf"), kernel("_Z5otherPf"), kernel("_Z1kPi"), kernel("k"))
        names = ["k(float*)", "other", "k(int*)", "k"]
        rows = self.patch("--list", "--resources", path, self.object(kernel("_Z5otherPi"), name="b.o")).out
        self.assertEqual([row.split()[-1] for row in rows.splitlines()[1:-1]], [*names, "other"])
        self.assertEqual([row.split()[-1] for row in self.on_terminal(80, path)[2:6]], names)

    def test_a_terminal_gets_one_line_for_a_module_with_no_figures(self):
        self.write("k.ll", 'target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() {\n  ret void\n}\n')
        lines = self.on_terminal(80, "k.ll", self.object(kernel()))
        self.assertEqual(lines[:3], ["k.ll: llvm-ir, 1 kernel", "", "k.o: amdgpu for gfx90a"])
        self.assertEqual(lines[-1], "2 kernels: 0 spilling (*), 0 unable to launch (!), 1 in PTX or IR")

    def test_options_that_do_not_go_together(self):
        for arguments in (["--resources"], ["--baseline=b"], ["--list", "--baseline=b"], ["--audit", "-o", "out"],
                          ["--check", "--baseline=a", "--baseline=b"], ["--check", "--baseline=-"]):
            self.fix(*arguments, "-", status=2, ids=["usage"])

    def test_a_host_file_without_gpu_code_is_passed_over_among_others(self):
        host, path = BIN / "ptx-fix", self.object(kernel())
        for files in (host, path), (path, host):
            self.assertRegex(self.patch("--audit", self.rules("max_spills: 0"), *files, ids=[]).err, r"note: .* no GPU code")
            self.assertEqual(len(self.kernels("amdgpu-note-patch", "-k", "k", *files)), 1)
        for files in (host,), (host, host):
            self.patch("--audit", *files, status=2, ids=["wrong-format"])
            self.patch("--list", *files, status=2, ids=["wrong-format"])


class WholeBuilds(Objects):
    """launchbounds list: sorted, and with both vendors' code."""
    LIST = "launchbounds", "list"
    CUBIN = CASES / "figures/whole.cubin"

    def lines(self, *arguments):
        return self.run_program(*self.LIST, "-q", *arguments).out.splitlines()

    def build(self):
        return [self.object(kernel("plain"), kernel("unknown", vgprs=None, spills=None, scalar_spills=None, stack=None),
                            kernel("scalar", vgprs=40, scalar_spills=90), kernel("few", vgprs=128, spills=2), name="a.o"),
                self.object(kernel("many", vgprs=64, spills=10), kernel("stacked", vgprs=24, stack=64, lds=65536),
                            kernel("wide", vgprs=200, flat=1024), name="b.o")]

    def test_each_order_puts_the_worst_of_all_inputs_first(self):
        for key, names in [("spills", "many few scalar stacked plain wide unknown"),
                           ("registers", "wide few many scalar plain stacked unknown"),
                           ("occupancy", "wide stacked few many scalar plain unknown"),
                           ("name", "few many plain scalar stacked unknown wide")]:
            lines = self.lines("--sort", key, *self.build())
            self.assertEqual([line.split()[-1] for line in lines[1:-1]], names.split())
            self.assertEqual(lines[-1], self.lines(*self.build())[-1])
            records = self.lines("--sort", key, "--json", *self.build())
            self.assertEqual([json.loads(line)["name"] for line in records[:-1]], names.split())
            self.assertCountEqual(records, self.lines("--json", *self.build()))

    def test_an_unknown_order_is_refused(self):
        for key in "spill", "", "\x1b":
            result = self.run_program(*self.LIST, "--sort", key, *self.build(), status=2, ids=["usage"])
            self.assertRegex(result.err, "spills.*registers.*occupancy.*name")
            self.assertEqual(result.out, "")

    def test_a_sorted_table_tells_overloads_from_different_files_apart(self):
        files = self.object(kernel("_Z1kPi"), name="a.o"), self.object(kernel("_Z1kPf"))
        self.assertEqual([line.split()[-1] for line in self.lines("--sort=name", *files)[1:-1]], ["k(float*)", "k(int*)"])

    def test_a_sorted_table_fits_a_terminal_and_names_each_gpu_and_file(self):
        files = [*self.build(), self.object(kernel(LONG_SYMBOL, spills=99), name="a-long-name-of-an-object.o")]
        self.assertEqual(self.on_terminal(80, "--sort=spills", *files, way_in=self.LIST, NO_COLOR="1")[:3], [
            "  ARCH   VGPR SPILLS SSPILL STACK   LDS  OCC LIMIT FILE         KERNEL",
            "* gfx90a   32     99      0     0     0 100% waves a-long...t.o app::gemm...ast>",
            "* gfx90a   64     10      0     0     0 100% waves b.o          many"])

    def test_names_that_would_read_alike_get_a_second_line(self):
        first, second, other = (f"{start}_{'x' * 30}_{middle}_{'y' * 30}" for start, middle in ("a1", "a2", "b1"))
        lines = self.on_terminal(80, self.object(*map(kernel, (first, other, second))), way_in=self.LIST, NO_COLOR="1")
        self.assertEqual([lines[2].split()[-1], lines[4].split()[-1]], [first, second])
        self.assertEqual((len(lines[3]), "..." in lines[3]), (80, True))

    def test_both_vendors_share_one_set_of_columns_in_a_pipe(self):
        amd = self.object(kernel(scalar_spills=7))
        first = self.kernels("ptx-fix", "--resources", self.CUBIN)[0]["resources"]
        lines = self.lines(self.CUBIN, amd, self.CUBIN)
        headings = "ARCH REGS SGPR AGPR SPILLS SSPILL STACK SHARED MAX BLOCK OCC LIMIT BOUNDS FILE KERNEL".split()
        self.assertEqual([line.split() for line in lines if "KERNEL" in line], [headings])
        self.assertEqual(lines[1][1:].split()[1:4], [str(first["registers"]), "-", "-"])
        self.assertEqual([line.split()[1:7] for line in lines if "gfx90a" in line], [["gfx90a", "32", "16", "-", "0", "7"]])
        self.assertNotIn("SGPR", self.lines(self.CUBIN)[0])

    def test_a_vendor_that_comes_late_gets_new_headings(self):
        self.write("many.ptx", ptx() + "".join(f".entry k{n}() {{}}\n" for n in range(2000)))
        lines = self.lines("many.ptx", self.object(kernel()), "many.ptx")
        self.assertEqual([(number, "SGPR" in line) for number, line in enumerate(lines) if "KERNEL" in line],
                         [(0, False), (2002, True)])

    def test_a_terminal_gets_the_bounds_of_ptx(self):
        self.write("k.ptx", ptx(".maxntid 64"))
        self.assertEqual(self.on_terminal(80, "k.ptx", way_in=self.LIST)[1:3],
                         ["  BOUNDS         KERNEL", "  max_threads=64 k"])


class Findings(Objects):
    def test_a_required_size_that_does_not_fit_cannot_launch(self):
        result = self.patch("--check", CASES / "tuning/out-of-vgprs.s", status=1, ids=["cannot-launch"])
        self.assertRegex(result.err, r"its required 1024 threads: 4 waves.* 200 .*256")
        self.assertIn("its registers allow 256 threads", result.err)

    def test_an_edit_that_could_not_launch_is_refused_even_by_force(self):
        path = self.object(kernel(vgprs=200, flat=1024))
        before = (self.dir / path).read_bytes()
        for force in [], ["--force"]:
            self.patch(*force, "--reqd", "513", path, status=1, ids=["cannot-launch"])
        self.assertEqual((self.dir / path).read_bytes(), before)
        self.patch("--reqd", "512", path, ids=[])

    def test_a_stated_launch_must_fit_the_registers_and_the_lds(self):
        path = self.object(kernel(vgprs=200, lds=1024, flat=512))
        self.patch("--audit", self.rules("launches: [{threads: 512, dynamic_shared: 64512}]"), path, ids=[])
        result = self.patch("--check", self.rules("launches: [{threads: 64, dynamic_shared: 64513}]"), path,
                            status=1, ids=["cannot-launch"])
        self.assertIn("1024 static + 64513 dynamic = 65537 bytes of LDS, but a block on gfx90a can have 65536",
                      result.err)
        path = self.object(kernel(vgprs=200, flat=1024))
        result = self.patch("--check", self.rules("launches: [{block: 32x32}]"), path, status=1, ids=["cannot-launch"])
        self.assertRegex(result.err, r"(?s)its stated 1024 threads.*allow 512.*r.yaml:2:")

    def test_a_launch_above_any_block_is_not_blamed_on_the_registers(self):
        result = self.fix("--check", self.rules("launches: [{block: 64x32}]", "scale"),
                          SAMPLES / "plain.fatbin", status=1)
        self.assertIn("its stated 2048 threads: no block has more than 1024", result.err)
        self.assertNotIn("registers", result.err)

    def test_register_limit_is_on_by_default_and_spills_is_off(self):
        path = self.object(kernel(vgprs=129, spills=7, stack=32, flat=1024))
        self.patch("--check", "-Werror", path, status=1, ids=["register-limit"])
        result = self.patch("--check", "-Wall", path, ids=["unbounded", "register-limit", "spills"])
        self.assertIn("launches with at most 768 threads, and not the 1024 that its bound allows", result.err)
        self.assertRegex(result.err, r"'k' has 7 spilled VGPRs, with 129 .*\n.*blocks of 1024 .* lower max_threads")
        self.assertIn("4 waves per SIMD x 136 = 544 VGPRs", result.err)
        self.patch("--check", "-Werror=spills", path, status=1, ids=["register-limit", "spills"])
        self.patch("--check", "-Wall", self.object(kernel(vgprs=128, stack=32, flat=1024)), ids=["unbounded"])

    def test_a_finding_with_no_line_tells_overloads_apart(self):
        path = self.object(kernel("_Z1kPf"), kernel("_Z1kPKi", spills=1))
        self.assertIn("'k(int const*)' has 1 spilled", self.patch("--check", "-Wspills", path).err)
        self.assertIn("of 'k' to 64", self.fix("-v", "--maxntid=64", "-", input=ptx(name="_Z1kPf")).err)

    def test_a_budget_holds_up_to_its_limit(self):
        path = self.object(kernel(vgprs=128, spills=7, stack=32))
        self.patch("--audit", self.rules("max_spills: 7, max_stack_bytes: 32, min_occupancy: 50"), path, ids=[])
        for budget, words in [("max_spills: 6", "has 7 spilled VGPRs, above its max_spills of 6"),
                              ("max_stack_bytes: 0", "has 32 bytes of stack, above its max_stack_bytes of 0"),
                              ("min_occupancy: 51", "50% (4 blocks of 256 threads, limited by VGPRs), below its")]:
            self.assertIn(words, self.patch("--check", self.rules(budget), path, status=1, ids=["over-budget"]).err)

    def test_what_cannot_be_confirmed_fails_a_gate(self):
        for fields, figures in [("max_spills: 0", {"spills": None, "stack": 4}),
                                ("max_stack_bytes: 64", {"stack": None}),
                                ("min_occupancy: 1", {"vgprs": None}),
                                ("launches: [{threads: 64}]", {"vgprs": None})]:
            arguments = self.rules(fields), self.object(kernel(**figures))
            self.patch("--audit", *arguments, status=1, ids=["unchecked"])
            self.patch("--check", *arguments, status=1, ids=["unchecked"])
        self.patch("--audit", self.rules("max_spills: 0"), self.object(kernel(spills=None)), ids=[])
        self.fix("--audit", self.rules("max_spills: 0"), "-", input=ptx(), status=1, ids=["unchecked"])

    def test_no_force_excuses_a_bound_that_breaks_a_launch(self):
        for directives, options, launch, words in [
                ([".maxntid 256"], [], "block: 32x16", ".maxntid 256 of 'k' breaks its launch with 32,16,1 threads"),
                ([], ["--maxntid=256"], "threads: 257", ".maxntid 256 of 'k' would break its launch with 257 threads"),
                ([], ["--reqntid=16,8"], "block: 8x16", "16,8,1 of 'k' would break its launch with 8,16,1 threads"),
                ([], ["--maxclusterrank=2"], "threads: 8, cluster: 4", "its launch with 4 blocks per cluster"),
                ([], ["--reqnctapercluster=2,2"], "threads: 8, cluster: 4", "its launch with 4 blocks per cluster")]:
            for force in [], ["--force"]:
                path = self.write("k.ptx", ptx(*directives))
                result = self.fix(*force, *options, self.rules(f"launches: [{{{launch}}}]"), path, status=1,
                                  ids=["breaks-launch"])
                self.assertIn(words, result.err)
                self.assertEqual(path.read_text(), ptx(*directives))
        two_clusters = self.rules("launches: [{threads: 256, cluster: 4}, {threads: 128, cluster: 8}]")
        self.assertIn("with 8 blocks", self.fix("--maxclusterrank=2", two_clusters, "-", input=ptx(), status=1).err)
        self.fix("--reqntid=16,8", "--maxclusterrank=4", self.rules("launches: [{block: 16x8, cluster: 2x2}]"), "-",
                 input=ptx(), ids=[])
        result = self.patch("--force", "--reqd=64", self.rules("launches: [{block: 128}]"), self.object(kernel()),
                            status=1, ids=["breaks-launch"])
        self.assertIn("HIP", result.err)


class Audit(Objects):
    def test_a_pass_says_what_was_confirmed_and_writes_nothing(self):
        path = self.object(kernel(), kernel("other"))
        self.assertEqual(self.patch("--audit", self.rules("max_threads: 256"), path).err,
                         "amdgpu-note-patch: k.o: 2 kernels audited (2 compiled, 1 with rules), no rule broken\n")
        self.assertEqual(self.patch("--audit", "-q", self.rules("max_threads: 256"), path).err, "")
        before = (self.dir / path).read_bytes()
        self.patch("--audit", self.rules("max_threads: 128"), path, status=1, ids=["edit"])
        self.assertEqual((self.dir / path).read_bytes(), before)

    def test_a_tighter_bound_is_stale_unless_the_rule_yields(self):
        path = self.object(kernel())
        self.patch("--check", self.rules("max_threads: 512"), path)
        self.assertRegex(self.patch("--audit", self.rules("max_threads: 512"), path, status=1).err, "256.*512")
        self.patch("--audit", self.rules("max_threads: 512, if_unset: true"), path, ids=[])

    def test_every_rule_must_match_in_some_input(self):
        first, second = self.object(kernel("other"), name="a.o"), self.object(kernel(), name="b.o")
        self.patch("--audit", self.rules("max_spills: 0"), first, status=1, ids=["unused-rule"])
        self.patch("--audit", self.rules("max_spills: 0"), first, first, status=1, ids=["unused-rule"])
        self.patch("--audit", self.rules("max_spills: 0"), first, second, ids=[])
        self.patch("--audit", self.rules("launches: [{threads: 64}]"), first, status=1, ids=["unused-rule"])

    def test_an_audit_that_sees_no_kernel_fails(self):
        self.patch("--audit", self.object(), status=1, ids=["unchecked"])

    def test_a_rules_file_that_was_left_empty_fails(self):
        path = self.object(kernel())
        for text in "", "# generated\n", "version: 1\n":
            self.write("r.yaml", text)
            self.patch("--check", "--rules=r.yaml", path, ids=["empty-rule"])
            self.patch("--audit", "-q", "-Wno-empty-rule", "--rules=r.yaml", path, status=1, ids=["empty-rule"])

    def test_an_audit_that_held_no_kernel_to_anything_fails(self):
        path = self.object(kernel())
        self.assertIn("needs --rules or --baseline", self.patch("--audit", path, status=1, ids=["unchecked"]).err)
        for rules in ("[]", "[{kernel: k, arch: sm_90, max_threads: 64}]",
                      "[{kernel: other, traced: true, launches: [{threads: 64}]}]"):
            self.write("r.yaml", "rules: " + rules)
            for inputs in [path], [path, path]:
                self.patch("--audit", "--rules=r.yaml", *inputs, status=1, ids=["unchecked"])
        self.write("base.json", self.patch("--list", "--resources", "--json", path).out)
        self.assertEqual(self.patch("--audit", "--baseline=base.json", path).err,
                         "amdgpu-note-patch: k.o: 1 kernel (1 compiled) no worse than the baseline\n")

    def test_only_launches_from_a_trace_need_not_match(self):
        for traced, status, ids in ("true", 0, []), ("false", 1, ["unused-rule"]):
            self.write("r.yaml", "rules:\n" + "".join(f"- {{kernel: {name}, traced: {traced}, launches: [{{threads: 64}}]}}\n"
                                                      for name in ("k", "library")))
            self.patch("--audit", "--rules=r.yaml", self.object(kernel()), status=status, ids=ids)

    def test_a_table_says_when_its_bounds_are_only_requested(self):
        path = self.object(kernel(), kernel("other"))
        result = self.patch("--list", "--resources", self.rules("max_threads: 64"), path)
        self.assertIn(", 1 with bounds that are only requested", result.out)
        self.assertNotIn("requested", self.patch("--list", "--resources", self.rules("max_threads: 256"), path).out)

    def test_waves_per_eu_is_held_to_the_registers(self):
        rules = self.rules("waves_per_eu: 4")
        self.patch("--audit", rules, self.object(kernel(vgprs=128)), ids=[])
        self.assertIn("waves_per_eu", self.patch("--audit", rules, self.object(kernel(vgprs=129)), status=1).err)

    def test_a_member_that_cannot_be_read_fails_unless_the_user_vouches_for_it(self):
        code = (self.dir / self.object(kernel())).read_bytes()
        path = self.write("lib.a", layouts.archive({"k.o": code, "lto.o": b"BC\xc0\xde"}))
        for request in self.rules("max_spills: 0"), "--max-flat-workgroup-size=256":
            result = self.patch("--audit", request, path, status=1, ids=["skipped-member", "unchecked"])
            self.assertIn("cannot check any kernel in the 1 member that could not be read", result.err)
            self.patch("--audit", "-Wno-skipped-member", request, path, ids=[])
            self.patch("--check", request, path, status=1, ids=["skipped-member", "unchecked"])
        only_lto = self.write("lto.a", layouts.archive({"lto.o": b"BC\xc0\xde"}))
        self.patch("--audit", "-q", self.rules("max_spills: 0"), "k.o", only_lto, status=1, ids=["unchecked"])

    def test_assembly_that_includes_a_file_fails(self):
        path = self.write("k.s", (CASES / "amdgpu/v5.s").read_text() + '.include "more.s"\n')
        self.patch("--check", path, ids=[])
        self.patch("--audit", path, status=1, ids=["unchecked"])


main()
