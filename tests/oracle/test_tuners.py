"""The tuners, against ptxas and clang."""
from support.harness import CASES, Case, main, ptx


class Tuner(Case):
    def tune(self, *arguments, **options):
        self.run_program("ptxas", "--version")
        return self.run_program("ptx-tune", *arguments, **options)

    def test_tile_gets_two_blocks_for_one(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", CASES / "examples/tile.cu", "-o", "tile.ptx")
        original = (self.dir / "tile.ptx").read_bytes()
        rows = self.tune("--threads", "256", "--write-rules", "r.yaml", "--json", "tile.ptx").records("candidate")
        figures = [(r["registers"], r["spill_stores"], r["blocks"]) for r in rows if r["as_it_stands"] or r["best"]]
        self.assertEqual(figures, [(130, 0, 1), (128, 0, 2)])
        self.assertEqual((self.dir / "tile.ptx").read_bytes(), original)
        tuned = self.cubin_of(self.fix("--rules", "r.yaml", "tile.ptx", "-o", "-").bytes)["tile"]
        self.assertEqual((tuned["regs"], tuned["frame"]), (128, 0))
        rows = self.tune("--dynamic-smem", "120000", "--threads", "256", "--json", "tile.ptx").records("candidate")
        self.assertEqual([r["as_it_stands"] for r in rows if r["best"]], [True])

    def test_a_c_kernel_does_not_disturb_its_namesake(self):
        self.run_program("nvcc", "-arch=sm_90", "-ptx", CASES / "examples/tile.cu", "-o", "tile.ptx")
        alone = (self.dir / "tile.ptx").read_text().replace("tile", "_Z4tilev")

        def rows(text):
            found = self.tune("--threads", "128", "--json", "-", input=text).records("candidate")
            return [row for row in found if row["symbol"] != "tile"]

        self.assertEqual(rows(alone + ptx(".maxntid 128", name="tile", header="")), rows(alone))

    def test_relocatable_code_gets_no_rule(self):
        result = self.tune("--ptxas-option=-c", "--threads", "1024", "--write-rules", "r.yaml", "-", input=ptx(),
                           ids=["relocatable", "no-rule"])
        self.assertIn("wrote 0 rules", result.err)

    def test_the_cost_of_a_bare_bound(self):
        table = self.tune("--threads", "1024", CASES / "examples/spills.ptx").out
        self.assertRegex(table, r"as it stands +102 +0/0 +0 +cannot launch")
        self.assertRegex(table, r"\.maxntid 1024 +32 +484/484 +2 +#{10} 100%")
        self.assertIn("Occupancy is not speed", table)

    def test_it_never_loosens_or_invents_a_bound(self):
        text = ptx(".maxntid 64", name="a") + ptx(".reqntid 16, 8", name="b", header="") + ptx(name="c", header="")

        def sizes(*options):
            rows = self.tune("--json", *options, "-", input=text).records("candidate")
            return {name: sorted({r["threads"] for r in rows if r["symbol"] == name}) for name in "abc"}

        self.assertEqual(sizes(), {"a": [64], "b": [128], "c": [128, 256, 512]})
        self.assertEqual(sizes("--threads", "64,1024"), {"a": [64], "b": [128], "c": [64, 1024]})
        for _ in range(2):
            self.assertIn("wrote 0 rules", self.tune("--write-rules", "r.yaml", "-", input=text, ids=["no-rule"]).err)
        self.assertEqual(self.fix("--rules", "r.yaml", "-", input=text).out, text)

    def test_bounds_that_upset_setmaxnreg_are_no_candidates(self):
        text = ptx(".maxntid 384", ".minnctapersm 1", body="setmaxnreg.dec.sync.aligned.u32 96; ret;") + ptx(name="b", header="")
        rows = self.tune("--json", "--threads", "384", "-", input=text.replace("sm_90", "sm_90a")).records("candidate")
        self.assertEqual([(r["symbol"], r["merged"]) for r in rows], [("k", 1), ("b", 6)])


main()
