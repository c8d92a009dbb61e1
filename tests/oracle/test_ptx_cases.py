"""Every file in cases/ptx, against what ptxas made of it."""
import csv
import json
import re

from support.harness import CASES, HEADER, Case, in_parallel, main, ptx

RECORDED = {"maxntid": "max_threads", "reqntid": "required_threads",
            "maxclusterrank": "max_cluster_blocks", "reqnctapercluster": "required_cluster_blocks"}
# ptxas accepts these, but they are refused here.
REFUSED = {"duplicates-last-wins.ptx": "conflict", "threads-1025.ptx": "block-size",
           "threads-z-65.ptx": "block-size", "int-wraps-64-bits.ptx": "invalid-value"}
# ptxas refuses these for something outside every kernel header.
LEFT_TO_PTXAS = {"body-holds-directive.ptx", "entry-defined-twice.ptx", "lex-utf8-in-comment.ptx",
                 "proto-never-defined.ptx"}

with open(CASES / "ptx/verdicts.tsv") as table:
    ROWS = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def recorded(kernels):
    return {name: {RECORDED[k]: v for k, v in found.items() if k in RECORDED} for name, found in kernels.items()}


class Verdicts(Case):
    def setUp(self):
        super().setUp()
        path = self.write("probe.ptx", ptx(header=HEADER.replace("8.0", "9.0")))
        self.knows_isa_9 = self.run_program("ptxas", "-arch", "sm_90", path, "-o", "probe.cubin", status=None).status == 0

    def can_judge(self, text):
        """The ptxas of CUDA 12 reads .version 8.8 at most."""
        return self.knows_isa_9 or not re.search(rb"\.version\s+9\.", text)

    def listed(self, *arguments):
        return {name: {k: v for k, v in bounds.items() if k in RECORDED.values()}
                for name, bounds in self.bounds("ptx-fix", *arguments).items()}

    def accepted(self, row):
        path = CASES / "ptx" / row["file"]
        if row["file"] != "int-wraps-64-bits.ptx":
            self.assertEqual(self.listed(path), recorded(json.loads(row["kernels"])), path)
        if row["file"] in REFUSED:
            result = self.fix(path, "-o", "-", status=None)
            self.assertTrue(result.status != 0 and REFUSED[row["file"]] in result.ids, path)
            return
        for options in [["--maxnreg", "104"], ["--launch-bounds", "32,2,2", "--force"],
                        ["--reqntid", "8,4", "--force"], ["--strip", "all"]]:
            result = self.fix(*options, path, "-o", "-", status=None)
            if result.status != 0:
                self.assertEqual(result.status, 1, result.err)
                self.assertTrue({"conflict", "blocks-are-clusters", "isa-version"} & set(result.ids), result.err)
                continue
            if not self.can_judge(result.bytes):
                continue
            found = self.cubin_of(result.bytes, row["arch"])
            self.assertEqual(recorded(found), self.listed(*options, path), (path, options))
            for kernel in found.values():
                if options[0] == "--maxnreg" and "local-maxnreg" not in row["file"]:
                    self.assertLessEqual(kernel["maxreg"], 104, path)
                elif options[0] == "--reqntid":
                    self.assertEqual(kernel["reqntid"], [8, 4, 1], path)
                elif options[0] == "--launch-bounds" and "reqntid" not in kernel:
                    self.assertEqual(kernel["maxntid"], [32, 1, 1], path)

    def test_what_ptxas_accepts_is_listed_and_edited(self):
        rows = [row for row in ROWS if row["verdict"] != "error"]
        self.assertGreater(len(rows), 50)
        self.assertGreater(sum(self.can_judge((CASES / "ptx" / row["file"]).read_bytes()) for row in rows), 50)
        in_parallel(self.accepted, rows)

    def test_what_ptxas_refuses_is_repaired_or_reported(self):
        for row in ROWS:
            if row["verdict"] != "error":
                continue
            original = (CASES / "ptx" / row["file"]).read_bytes()
            result = self.fix("-", input=original, status=None)
            self.assertEqual(not result.ids, row["file"] in LEFT_TO_PTXAS, row["file"])
            if result.status == 0 and result.bytes != original and self.can_judge(result.bytes):
                self.cubin_of(result.bytes, row["arch"])

    def test_dwarf_lines(self):
        edited = self.fix("--maxntid", "64", CASES / "faults/dwarf-lines.ptx", "-o", "-").bytes
        self.assertEqual(self.cubin_of(edited)["first"]["maxntid"], [64, 1, 1])

    def test_nvlink_refuses_what_extern_callee_warns_of(self):
        count = 80
        loads = "".join(f"ld.volatile.global.u32 %r{n}, [data];" for n in range(count))
        stores = "".join(f"st.volatile.global.u32 [data], %r{n};" for n in range(count))
        body = f".reg .b32 %r<{count}>; {loads} {stores} ret;"
        self.write("callee.ptx", f"{HEADER}.global .u32 data;\n.visible .func helper() {{ {body} }}")
        self.run_program("ptxas", "-c", "-arch", "sm_90", "callee.ptx", "-o", "callee.o")
        for threads, ids in ("128", []), ("1024", ["extern-callee"]):
            self.fix("-Wextern-callee", "--maxntid", threads, CASES / "faults/calls-extern.ptx", "-o", "top.ptx", ids=ids)
            self.run_program("ptxas", "-c", "-arch", "sm_90", "top.ptx", "-o", "top.o")
            linked = self.run_program("nvlink", "-arch", "sm_90", "top.o", "callee.o", "-o", "k.cubin", status=None)
            self.assertEqual((linked.status != 0, "max regcount of 64" in linked.err), (bool(ids), bool(ids)), linked.err)

    def test_ptxas_refuses_what_a_failed_run_streamed(self):
        start = ptx() + "// padding\n" * 30000
        for text, options in [(start, ["-k", "none"]), (start + ".entry b() .reqntid 2048 {}", []),
                              (start + "/*" + " " * 300000, []), (start + '.file 1 "' + " " * 300000, [])]:
            streamed = self.fix(*options, "-", input=text, status=None)
            self.assertTrue(streamed.status != 0 and streamed.out.startswith(ptx()))
            self.run_program("ptxas", "-arch", "sm_90", self.write("k.ptx", streamed.bytes), "-o", "k.cubin", status=255)


class RuleArch(Case):
    def test_a_cubin_takes_the_rules_of_the_ptx_that_it_came_from(self):
        self.write("k.ptx", ptx(".maxntid 64", header=".version 7.5\n.target sm_80\n.address_size 64\n"))
        self.run_program("ptxas", "-arch=sm_86", "k.ptx", "-o", "k.cubin")
        for arch, threads, ids in ("sm_80", 64, []), ("sm_80", 32, ["edit"]), ("sm_86", 64, ["arch-mismatch"]):
            self.write("r.yaml", f"rules: [{{kernel: k, arch: {arch}, max_threads: {threads}}}]")
            result = self.fix("--audit", "--rules", "r.yaml", "k.cubin", status=1 if ids else 0, ids=ids)
            self.assertEqual("assembled from PTX for sm_80" in result.err, arch == "sm_86")


main()
