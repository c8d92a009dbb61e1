"""kernel-launches: every profiler's format, the rules that it writes, and files that are damaged."""
import contextlib
import csv
import fcntl
import gzip
import io
import itertools
import json
import os
import pty
import sqlite3
import struct
import subprocess
import termios
import unittest

from support.harness import CASES, PROGRAMS, Case, command, main, module, plain_build_only

TRACES = CASES / "launches"
with open(TRACES / "expected.tsv", newline="") as table:
    KERNELS = list(csv.DictReader(table, delimiter="\t"))
LAUNCHED = [row for row in KERNELS if row["launches"] != "0"]

SHORTENED = "nsys-gpu-trace-base.csv", "rocprofv3-truncated.csv", "ncu-details-simplified.csv"
ONLY_PRODUCTS = "rocprof-v1.csv", "rocprof-v1-2022.csv", "rocprof-v2.csv", "ncu-details-2020.csv"
WITHOUT_SHARED = "nsys-kern-exec-trace.csv", "nsys-kern-gb-sum.csv"
ONLY_TOTAL_SHARED = "rocprof", "rocpd-convert", "kineto-cuda"
COMPLETE = sorted(path.name for path in TRACES.iterdir()
                  if path.name.startswith(("nsys", "ncu", "roc", "kineto"))
                  and path.name not in ("kineto-rocm-gaps.json", "kineto-cuda-invalid.json"))
NSYS_HEADER = "Duration (ns),BlkX,BlkY,BlkZ,Name\n"


def amdgpu_module(*symbols):
    kernels = "".join(f"  - .name: {symbol}\n    .symbol: {symbol}.kd\n    .max_flat_workgroup_size: 1024\n"
                      for symbol in symbols)
    return ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n.amdgpu_metadata\n---\n'
            f"amdhsa.kernels:\n{kernels}amdhsa.version: [1, 2]\n...\n.end_amdgpu_metadata\n")


def kernel_event(name="k(int)", **args):
    return {"ph": "X", "cat": "kernel", "name": name, "dur": 1, "args": args}


def call_event(**args):
    return {"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "args": args}


def kineto(*events):
    return json.dumps({"traceEvents": events})


def launched_with(sizes):
    """A trace in which each name is launched once, with that many threads."""
    return kineto(*(kernel_event(name, block=[threads, 1, 1]) for name, threads in sizes.items()))


def rows_of(name):
    return list(csv.reader((TRACES / name).read_text().splitlines()))


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@unittest.skipUnless("kernel-launches" in PROGRAMS, "configure left kernel-launches out")
class LaunchCase(Case):
    def launches(self, *arguments, **options):
        return self.run_program("kernel-launches", *arguments, **options)

    def records(self, *arguments, ids=(), **options):
        result = self.launches("--json", *arguments, **options)
        self.assertEqual([record["id"] for record in result.records("diagnostic")], list(ids), result.out)
        return result.records("launch")

    def refused(self, content, id, message):
        result = self.launches(self.write("t", content).name, status=2, ids=[id])
        self.assertRegex(result.err, message)
        self.assertEqual(result.out, "")

    def edited_database(self, name, script):
        path = self.write(name, TRACES / name)
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript(script)
        return path

    def limits_from(self, rules, symbols, program="ptx-fix"):
        """The thread limit that the editor gives each symbol; None where it leaves the kernel alone."""
        text = module(*symbols) if program == "ptx-fix" else amdgpu_module(*symbols)
        edited = self.run_program(program, "--rules", rules, "-", input=text, ids=[]).out
        bounds = self.bounds(program, "-", input=edited)
        return {symbol: (bounds[symbol].get("max_threads") or [None])[0] for symbol in symbols}


class Formats(LaunchCase):
    def expected(self, trace, row):
        shared = int(row["dynamic_shared"])
        if trace in WITHOUT_SHARED or (shared > 0 and trace.startswith(ONLY_TOTAL_SHARED)):
            shared = None
        block = None if trace in ONLY_PRODUCTS else [int(side) for side in row["block"].split(",")]
        return {"type": "launch", "block": block, "threads": int(row["threads"]), "cluster": None,
                "dynamic_shared": shared, "count": int(row["launches"]), "ns": int(row["total_ns"])}

    def test_every_trace_gives_the_same_launches(self):
        self.assertEqual(len(COMPLETE), 27)
        for trace in COMPLETE:
            with self.subTest(trace):
                records = self.records(TRACES / trace, ids=["short-names"] if trace in SHORTENED else [])
                for record in records:
                    del record["name"]
                self.assertCountEqual(records, [self.expected(trace, row) for row in LAUNCHED])

    def test_names_are_as_the_trace_has_them(self):
        for trace, name in [("nsys-2025.sqlite", "_ZN3app4blurILi16ELb1EEEvPKfPf"),
                            ("rocpd.db", "_ZN3app4blurILi16ELb1EEEvPKfPf.kd"),
                            ("ncu-raw.csv", "void app::blur<(int)16, (bool)1>(const float *, float *)")]:
            self.assertEqual(self.records(TRACES / trace)[0]["name"], name)

    def test_text_formats_come_from_a_pipe_and_from_gzip(self):
        for trace in "ncu-details.csv", "kineto-rocm.json":
            content = (TRACES / trace).read_bytes()
            for sent in content, gzip.compress(content):
                self.assertEqual(self.records("-", input=sent), self.records(TRACES / trace))

    def test_a_database_needs_a_file(self):
        content = (TRACES / "rocpd.db").read_bytes()
        self.assertIn("from a pipe", self.launches("-", input=content, status=2, ids=["unsupported"]).err)
        self.refused(gzip.compress(content), "unsupported", "gunzip")

    def test_other_files_are_told_what_to_do(self):
        self.refused(b"NVIDIA Tegra Profiler Report 1.\n\0", "wrong-format", "nsys export --type sqlite")
        self.refused(b"NVR\0\2\0\0\0", "wrong-format", "ncu -i REPORT --csv")
        self.refused(NSYS_HEADER.encode("utf-16"), "wrong-format", "UTF-16")
        self.refused("Time (%),Total Time (ns),Instances,Name\n100,5,1,k\n", "wrong-format", "block size(.|\n)*nsys stats")
        self.refused(module("k"), "wrong-format", "no trace")
        self.refused(b"\177ELF\0\0", "wrong-format", "no trace")
        self.refused('{"rocprofiler-sdk-tool": []}', "wrong-format", "traceEvents")
        self.refused("", "empty-input", "empty")

    def test_a_trace_without_launches_is_not_silent(self):
        empty = [self.write("a.json", kineto()), self.write("b.csv", NSYS_HEADER),
                 self.edited_database("nsys-2025.sqlite", "DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL")]
        for path in empty:
            self.launches(path, "-o", "r.yaml", status=1, ids=["no-launches"] * 2)
            self.assertFalse((self.dir / "r.yaml").exists())
            self.launches(path, TRACES / "rocpd.db", ids=["no-launches"])


class Csv(LaunchCase):
    def test_as_people_save_it(self):
        for trace in "nsys-gpu-trace.csv", "nsys-kern-gb-sum.csv", "ncu-raw.csv", "rocprofv3.csv":
            rows = rows_of(trace)
            text = as_csv(rows, lineterminator="\n")
            variants = {
                "byte order mark": "\ufeff" + text,
                "CRLF": as_csv(rows),
                "CR": as_csv(rows, lineterminator="\r"),
                "no last line end": text.rstrip("\n"),
                "semicolons": "sep=;\n" + as_csv(rows, delimiter=";"),
                "tabs": as_csv(rows, delimiter="\t"),
                "all quoted": as_csv(rows, quoting=csv.QUOTE_ALL),
                "capitals": as_csv([[cell.upper() for cell in rows[0]], *rows[1:]]),
                "columns reversed": as_csv(row[::-1] for row in rows),
                "padded": as_csv([*(row + ["", ""] for row in rows), [""] * 5, []]),
                "output above": '[2] Name, "open\n' + "x" * 300000 + "\n" + text,
                "JSON above": '{"step": 1}\n' + text,
            }
            for name, variant in variants.items():
                with self.subTest(trace=trace, variant=name):
                    self.assertEqual(self.records("-", input=variant), self.records(TRACES / trace))

    def test_numbers_in_any_locale(self):
        for unit, text, ns in [("ns", "1,420", 1420), ("ns", "1.420", 1420), ("ns", "1.420.000", 1420000),
                               ("ns", "1\u202f420", 1420), ("ns", "1'420'000", 1420000), ("ns", "14,20,000", 1420000),
                               ("ns", "1420.000", 1420), ("ns", "1,42E+06", 1420000), ("us", "1,420", 1420),
                               ("us", "1.420,50", 1420500), ("us", "1,420.50", 1420500), ("ms", "0,0000015", 2),
                               ("s", "3.008000e-06", 3008)]:
            with self.subTest(text):
                trace = f'Duration ({unit}),BlkX,BlkY,BlkZ,Name\n"{text}","1.024",1.0,1,k(int)\n'
                record, = self.records("-", input=trace)
                self.assertEqual((record["ns"], record["block"]), (ns, [1024, 1, 1]))

    def test_rounded_shared_memory_is_not_rounded_over_a_limit(self):
        for megabytes, size in ("0", 0), ("0.049", 49152), ("0.167", 166912), ("0.232", 232448), ("0.05", 50176):
            record, = self.records("-", input=f"DymSMem (MB),{NSYS_HEADER}{megabytes},1,1,1,1,k(int)\n")
            self.assertEqual(record["dynamic_shared"], size)

    def test_joined_runs_add_up(self):
        for trace in "ncu-details-2020.csv", "nsys-gpu-trace-mangled-stdout.csv", "rocprof-v2.csv":
            records = self.records("-", input=(TRACES / trace).read_text() * 2)
            self.assertEqual(sum(record["count"] for record in records), 20)

    def test_rows_go_on_after_another_process_starts(self):
        lines = (TRACES / "ncu-raw.csv").read_text().splitlines()
        lines.insert(4, '==PROF== Connected to process 7\nstep 1, "warm')
        self.assertEqual(self.records("-", input="\n".join(lines)), self.records(TRACES / "ncu-raw.csv"))

    def test_another_report_of_nsys_is_passed_over(self):
        trace = TRACES / "nsys-gpu-trace.csv"
        other = "\nProcessing [r.sqlite] with [cuda_api_sum.py]...\nTime (%),Name\n100,cudaMalloc\n"
        self.assertEqual(self.records("-", input=trace.read_text() + other), self.records(trace))

    def test_the_rows_of_one_launch_may_be_sorted_apart(self):
        header, *rows = rows_of("ncu-details-mangled-de.csv")
        rows.sort(key=lambda row: row[header.index("Metric Name")])
        self.assertEqual(self.records("-", input=as_csv([header, *rows])),
                         self.records(TRACES / "ncu-details-mangled-de.csv"))

    def test_counters_of_one_dispatch_count_once(self):
        trace = "Dispatch_Id,Kernel_Name,Workgroup_Size,Counter_Name\n1,k(int),64,A\n1,k(int),64,B\n2,k(int),64,A\n"
        record, = self.records("-", input=trace, ids=["unknown-time"])
        self.assertEqual((record["count"], record["ns"]), (2, None))

    def test_a_row_that_cannot_be_read_is_an_error_with_its_line(self):
        for row, id, message in [("5,64,1", "malformed", "cut short"),
                                 ("5,64,1,1,k<1, 2>(int)", "malformed", "6 cells"),
                                 ("5,64,1,1,", "malformed", "no kernel name"),
                                 ("5,64.5,1,1,k", "invalid-value", "BlkX '64.5'"),
                                 ("5,-64,1,1,k", "invalid-value", "BlkX '-64'"),
                                 ('5,"1,0,24",1,1,k', "invalid-value", "BlkX '1,0,24'"),
                                 ("5,64,64,1,k", "invalid-value", "64x64x1"),
                                 ("5,4294967296,4294967296,1,k", "invalid-value", "1024 threads"),
                                 ("1e30,64,1,1,k", "invalid-value", "Duration"),
                                 ('5,64,1,1,"k\n5,512,1,1,k', "syntax", "ends inside a quote"),
                                 ('5,64,1,1,"k\n5,512,1,1,"k"', "syntax", "not closed"),
                                 ("5,64,1,1," + "k" * 70000, "limit", "64 KiB"),
                                 ("k" * (5 << 20), "limit", "4 MiB")]:
            with self.subTest(row[:40]):
                self.refused(f"title\r\n{NSYS_HEADER}5,32,1,1,k\r\n{row}\n", id, f"^t:4:1: .*{message}")

    def test_a_header_that_is_ambiguous(self):
        self.refused("BlkX," + NSYS_HEADER, "malformed", "'BlkX' repeats")
        self.refused("Duration,BlkX,BlkY,BlkZ,Name\n5,1,1,1,k\n", "invalid-value", "Duration has no unit")

    def test_timestamps_that_a_spreadsheet_rounded(self):
        self.refused("Kernel_Name,Workgroup_Size,Start_Timestamp,End_Timestamp\nk,64,1.552E+15,1.552E+15\n",
                     "invalid-value", "^t:2:1: .*spreadsheet")


class Json(LaunchCase):
    def test_reformatted(self):
        trace = TRACES / "kineto-rocm-6.2.json"
        parsed = json.loads(trace.read_text())
        variants = ["\ufeff" + json.dumps(parsed, indent=8, sort_keys=True).replace("\n", "\r\n"),
                    json.dumps(parsed["traceEvents"][::-1]),
                    json.dumps(json.loads(trace.read_text(), parse_int=float))]
        for variant in variants:
            self.assertEqual(self.records("-", input=variant), self.records(trace))

    def test_keys_count_only_in_their_place(self):
        event = kernel_event(block=[64, 1, 1], inner={"block": [512, 1, 1], "name": "x"})
        event["other"] = {"block": [256, 1, 1], "cat": "cpu_op"}
        trace = json.dumps({"before": [kernel_event("a")], "traceEvents": [event], "after": [kernel_event("b")]})
        self.assertEqual([(r["name"], r["threads"]) for r in self.records("-", input=trace)], [("k(int)", 64)])

    def test_calls_that_disagree_give_no_size(self):
        trace = kineto(call_event(correlation=1, block=[64, 1, 1]), call_event(correlation=1, block=[512, 1, 1]),
                       kernel_event(correlation=1), kernel_event())
        record, = self.records("-", input=trace, ids=["unknown-size"])
        self.assertEqual((record["threads"], record["count"]), (None, 2))

    def test_damage_has_its_place(self):
        whole = (TRACES / "kineto-cuda.json").read_bytes()
        self.refused(TRACES / "kineto-cuda-invalid.json", "syntax", r"^t:9:55: .*'\\' occurs")
        self.refused(whole[:whole.index(b'"dur"')], "syntax", "^t:10:30: .*cut short")
        self.refused("[" + '{"a": 1},\n' * 50000 + "  ?", "syntax", "^t:50001:3: ")
        self.refused(gzip.compress(whole)[:-20], "malformed", "gzip data is cut short")
        self.refused(gzip.compress(whole)[:-8] + bytes(8), "malformed", "gzip data is damaged")
        for block in [64, 1], [64, 1, 1, 1], ["64", 1, 1], "64", [-1, 1, 1], [0.5, 1, 1]:
            self.refused(kineto(kernel_event(block=block)), "invalid-value", r'^t:1:\d+: .*"block"')
        self.refused(kineto(kernel_event("a\0b")), "malformed", "NUL")

    def test_limits(self):
        self.refused('{"a":' * 65, "limit", "^t:1:321: .*limit of 64")
        self.refused('{"a":"' + "x" * (9 << 20), "limit", "8 MiB")


class Databases(LaunchCase):
    def test_nothing_is_changed_or_created(self):
        path = self.edited_database("nsys-2025.sqlite", "PRAGMA journal_mode = WAL")
        content = path.read_bytes()
        for name in "a b%20?mode=rw#.db", ":memory:", "file:x":
            path = path.rename(self.dir / name)
            self.assertEqual(len(self.records(name)), len(LAUNCHED))
            self.assertEqual((list(self.dir.iterdir()), path.read_bytes()), ([path], content))

    def test_launches_in_a_log_are_not_missed(self):
        path = self.edited_database("nsys-2025.sqlite", "PRAGMA journal_mode = WAL")
        with contextlib.closing(sqlite3.connect(path)) as writer:
            writer.executescript("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET blockX = 1")
            self.assertIn("-wal", self.launches(path, status=2, ids=["malformed"]).err)

    def test_clusters(self):
        path = self.edited_database(
            "nsys-2025.sqlite", "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET clusterX = 2, clusterY = 4, clusterZ = 1")
        self.assertEqual(self.records(path)[0]["cluster"], [2, 4, 1])
        rules = self.launches(path, "-o", "-").out
        self.assertIn("{block: 16x8, cluster: 2x4, dynamic_shared: 2048, count: 1, ns: 1420000}", rules)
        self.fix("--check", "--rules", self.write("r.yaml", rules), "-", input=module("other"), ids=[])

    def test_graphs_that_hide_their_kernels(self):
        path = self.edited_database("nsys-2025.sqlite", "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start)")
        self.assertIn("--cuda-graph-trace=node", self.launches(path, ids=["missing-launches"]).err)

    def test_damage(self):
        whole = (TRACES / "nsys-2025.sqlite").read_bytes()
        self.refused(whole[:-100], "malformed", "middle of a page")
        self.refused(whole[:4096], "malformed", "cannot read the database")
        for script, id, message in [
                ("DELETE FROM StringIds", "malformed", r"KERNEL, row 1\): .*no kernel name"),
                ("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET blockY = 'x' WHERE rowid = 3", "invalid-value", "row 3.*blockY"),
                ("DROP TABLE StringIds", "wrong-format", "not from Nsight Systems")]:
            self.refused(self.edited_database("nsys-2025.sqlite", script), id, message)

    def test_a_view_that_never_ends(self):
        self.refused(self.edited_database("nsys-2025.sqlite", """
            ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO old;
            CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS
                WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT old.* FROM r, old"""),
                     "limit", "steps")


class Rules(LaunchCase):
    def expected_limits(self, column):
        return {row[column]: int(row["kernel_max_threads"]) if row in LAUNCHED else None for row in KERNELS}

    def test_each_kernel_gets_its_own_bound_from_every_trace(self):
        for trace in sorted(set(COMPLETE) - set(SHORTENED)):
            with self.subTest(trace):
                self.launches(TRACES / trace, "--bounds", "-o", "r.yaml", ids=[])
                self.assertNotIn("_Z", (self.dir / "r.yaml").read_text())
                nvidia = self.expected_limits("nvidia_symbol")
                self.assertEqual(self.limits_from("r.yaml", nvidia), nvidia)
                amd = {symbol: limit or 1024 for symbol, limit in self.expected_limits("amd_symbol").items()}
                self.assertEqual(self.limits_from("r.yaml", amd, "amdgpu-note-patch"), amd)

    def test_launches_hold_against_an_edit(self):
        self.launches(TRACES / "nsys-gpu-trace.csv", "-o", "r.yaml")
        self.assertNotIn("max_threads", (self.dir / "r.yaml").read_text())
        for run, option, text in ((self.fix, "--maxntid", module), (self.patch, "--max-flat-workgroup-size", amdgpu_module)):
            run("--rules", "r.yaml", option, "256", "-", input=text("_ZN3app4fillEPf"), ids=[])
            run("--rules", "r.yaml", option, "256", "-", input=text("_ZN3app4fillEPd"), status=1, ids=["breaks-launch"])

    def test_spellings_merge_in_any_order(self):
        traces = [TRACES / name for name in COMPLETE if name not in SHORTENED]
        rules = self.launches(*traces, "--bounds", "-o", "-", ids=[]).out
        self.assertEqual(self.launches(*traces[::-1], "--bounds", "-o", "-").out, rules)
        self.assertEqual(rules.count("- kernel:"), 8)
        nvidia = self.expected_limits("nvidia_symbol")
        self.assertEqual(self.limits_from(self.write("r.yaml", rules), nvidia), nvidia)

    def test_the_file(self):
        heading, rules = self.launches(TRACES / "rocpd.db", "-k", "scale", "-k", "*blur*", "--bounds", "-o", "-").out.split(
            "version: 1\n")
        self.assertIn("A trace is a sample", heading)
        self.assertEqual(rules, """rules:
  - kernel: "app::blur<16, false>"
    max_threads: 512
    launches:
      - {block: 32x16, count: 1, ns: 60000}
  - kernel: "app::blur<16, true>"
    max_threads: 128
    launches:
      - {block: 16x8, dynamic_shared: 2048, count: 1, ns: 1420000}
  - kernel: "scale"
    max_threads: 256
    launches:
      - {block: 128, count: 2, ns: 8000}
      - {block: 256, count: 1, ns: 4000}
""")

    def test_no_bound_where_a_size_is_missing(self):
        result = self.launches(TRACES / "kineto-rocm-gaps.json", "--bounds", "-o", "r.yaml",
                               ids=["unknown-size", "no-rule", "no-rule"])
        self.assertIn("2 of 10 launches", result.err)
        self.assertEqual((self.dir / "r.yaml").read_text().count("{block: unknown, count: 1"), 2)
        limits = {**self.expected_limits("nvidia_symbol"), "scale": None, "_ZN3app4blurILi16ELb0EEEvPKfPf": None}
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_shortened_names_give_no_other_kernel_a_bound(self):
        others = ["_Z4fillPf", "_Z4blurILi16ELi1EEvPKfPf"]
        limits = {**dict.fromkeys([*self.expected_limits("nvidia_symbol"), *others]), "scale": 256}
        for trace in SHORTENED:
            with self.subTest(trace):
                self.assertEqual(self.launches(TRACES / trace, "--bounds", "-o", "r.yaml").ids[0], "short-names")
                self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_a_pattern_selects_no_kernel_but_its_own(self):
        trace = launched_with({"f": 32, "f(int)": 64, "void t<float*>(int)": 96, "g(int)": 128,
                               "void u<int>(int)": 160, "void u<int>(float)": 192})
        limits = {"f": 32, "_Z1fi": 64, "_Z1tIPfEvi": 96, "_Z1gi": 128, "_Z1uIiEvi": 160, "_Z1uIiEvf": 192,
                  "_Z1tIfEvi": None, "_Z1tIPPfEvi": None, "_Z1gf": None, "_Z1gIiEvi": None}
        for selection in [], ["-k", "u<int>(int)"]:
            self.launches("-", "--bounds", "-o", "r.yaml", *selection, input=trace, ids=[])
            self.assertEqual(self.limits_from("r.yaml", limits), limits)
            limits = {**dict.fromkeys(limits), "_Z1uIiEvi": 160}

    def test_no_bound_for_kernels_that_no_pattern_parts(self):
        trace = launched_with({"app::g": 64, "void app::g<int>(int)": 512})
        self.assertEqual(len(self.records("-", input=trace)), 2)
        self.launches("-", "--bounds", "-o", "r.yaml", input=trace, ids=["no-rule"] * 2)
        limits = dict.fromkeys(["_ZN3app1gEi", "_ZN3app1gIiEEvi"])
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_overloads_are_found_among_many_kernels(self):
        names = {f"void k<{n}>(int)": 64 for n in range(300)}
        names.update({f"_Z1kILi{n}EEvi": 128 for n in range(0, 300, 3)})
        names.update({f"void k<(int){n}>(float)": 512 for n in range(0, 300, 7)})
        self.launches("-", "--bounds", "-o", "r.yaml", input=launched_with(names), ids=[])
        limits = {f"_Z1kILi{n}EEvi": 64 if n % 3 else 128 for n in range(300)}
        limits.update({f"_Z1kILi{n}EEvf": 512 for n in range(0, 300, 7)})
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_names_stay_text(self):
        names = ['a"\n    max_threads: 1', "\033[2Jb", "c: 'd' #e", 'f"g', "&h", "null", "i\\j", "é"]
        trace = launched_with(dict.fromkeys(names, 64))
        self.assertCountEqual([record["name"] for record in self.records("-", input=trace)], names)
        result = self.launches("-", "--bounds", "-o", "r.yaml", input=trace, ids=["no-rule"] * 2)
        self.assertEqual(len(result.out.splitlines()), 1 + len(names))
        self.assertNotIn("\033", result.out + result.err)
        self.assertEqual(self.limits_from("r.yaml", ["null", "a", "c"]), {"null": 64, "a": None, "c": None})
        record, = self.records("-", input=NSYS_HEADER.encode() + b"1,1,1,1,k\xff(int)\n")
        self.assertEqual(record["name"], "k\\xff(int)")


class Options(LaunchCase):
    def test_selection_by_any_spelling(self):
        for trace, pattern in itertools.product(
                ("rocpd.db", "nsys-gpu-trace.csv", "kineto-cuda.json"),
                ("app::blur<16, true>", "*blur<16, t*", "void app::blur<(int)16, (bool)1>(const float *, float *)")):
            with self.subTest(trace=trace, pattern=pattern):
                self.assertEqual([record["ns"] for record in self.records(TRACES / trace, "-k", pattern)], [1420000])

    def test_a_failed_run_leaves_the_old_rules(self):
        old = self.write("r.yaml", "old")
        trace = TRACES / "rocpd.db"
        self.assertIn("'nothing'", self.launches(trace, "-k", "scale", "-k", "nothing", "-o", old,
                                                 status=1, ids=["no-match"]).err)
        self.launches("absent", trace, TRACES / "kineto-cuda-invalid.json", "-o", old, status=2, ids=["io", "syntax"])
        self.assertEqual(old.read_text(), "old")
        self.launches(trace, "-o", "absent/r.yaml", status=2, ids=["io"])

    def test_the_output_is_never_a_trace(self):
        trace = self.write("t.db", TRACES / "rocpd.db")
        (self.dir / "link").symlink_to(trace)
        for output in "t.db", "./t.db", "link":
            self.launches(TRACES / "rocprofv3.csv", trace, "-o", output, status=2, ids=["usage"])
        self.assertEqual(trace.read_bytes(), (TRACES / "rocpd.db").read_bytes())

    def test_usage(self):
        trace = TRACES / "rocpd.db"
        for arguments in [], [trace, "--bounds"], [trace, "--json", "-o", "-"], [trace, "-o", "a", "-o", "b"]:
            self.launches(*arguments, status=2, ids=["usage"])

    def test_the_table(self):
        self.assertEqual(self.launches(TRACES / "nsys-2025.sqlite").out, """\
            SHARE      TIME  LAUNCHES  BLOCK  KERNEL
#########.  89.2%   1.42 ms         1  16x8   app::blur<16, true>
..........   4.4%  70.00 us         1  1024   app::gather<float const*, 4ul>
..........   3.8%  60.00 us         1  32x16  app::blur<16, false>
..........   0.5%   8.00 us         2  128    scale
..........   0.3%   4.00 us         1  256    scale
..........   0.7%  11.00 us         1  512    app::fill(double*)
..........   0.6%   9.00 us         1  64     app::fill(float*)
..........   0.5%   8.00 us         1  192    app::each<run(float*, double*)::{lambda(int)#1}>
..........   0.1%   2.00 us         1  64     (anonymous namespace)::clear
""")

    def test_a_long_name_fits_a_terminal_and_is_whole_in_a_pipe(self):
        name = "start" + "x" * 200 + "end"
        trace = self.write("t.json", launched_with({name: 64}))
        self.assertIn(name, self.launches(trace).out)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 72, 0, 0))
        subprocess.run(command("kernel-launches", trace), stdout=theirs, check=True)
        shown = b""
        while shown.count(b"\n") < 2:
            shown += os.read(ours, 4096)
        row = shown.decode().splitlines()[1]
        self.assertRegex(row, r"startx+\.\.\.x+end$")
        self.assertEqual(len(row), 72)


class Faults(LaunchCase):
    @plain_build_only
    def test_each_allocation_read_and_write_fails_in_turn(self):
        shim = self.compile_helper("inject-fault", "-shared", "-fPIC", "-ldl")
        events = kineto(call_event(correlation=1, block=[64, 1, 1]), kernel_event("_Z1ki", correlation=1),
                        kernel_event("k(int)", block=[32, 1, 1]), kernel_event("k(float)", block=[96, 1, 1]))
        runs = [[self.write("t.csv", as_csv(rows_of("ncu-details-2020.csv")[:12]))],
                [self.write("t.json.gz", gzip.compress(events.encode())), "--json", "-k", "k"],
                [self.edited_database("rocpd.db", """CREATE TABLE d AS SELECT * FROM rocpd_kernel_dispatch LIMIT 2;
                    DROP VIEW rocpd_kernel_dispatch; ALTER TABLE d RENAME TO rocpd_kernel_dispatch""")]]
        for (trace, *options), kind in itertools.product(runs, "arw"):
            arguments = [trace, *options, "--bounds", "-o", "r.yaml"]
            clean = self.launches(*arguments).out, (self.dir / "r.yaml").read_text()
            for count in itertools.count(1):
                rules = self.write("r.yaml", "old")
                result = self.launches(*arguments, status=None,
                                       env={"LD_PRELOAD": shim, "FAULT": f"{kind} {count}", "FAULT_REPORT": "report"})
                context = f"{trace}, fault {kind} {count}: {result.status} {result.err}"
                if result.status == 0:
                    self.assertEqual((result.out, rules.read_text()), clean, context)
                else:
                    self.assertEqual((result.status, rules.read_text()), (2, "old"), context)
                    self.assertRegex(result.err + result.out, "out of memory|cannot (read|write)", context)
                self.assert_clean_directory()
                if (self.dir / "report").read_text().startswith("0"):
                    break
            self.assertGreater(count, 1)


main()
