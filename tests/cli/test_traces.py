"""What kernel-launches reads: every profiler's format, as people save it, and damaged."""
import contextlib
import csv
import gzip
import json
import sqlite3

from support.harness import main, module
from support.traces import (COMPLETE, LAUNCHED, NSYS_HEADER, SHORTENED, TRACES, LaunchCase, as_csv, call_event,
                            kernel_event, kineto, launched_with, rows_of)

ONLY_PRODUCTS = "rocprof-v1.csv", "rocprof-v1-2022.csv", "rocprof-v2.csv", "ncu-details-2020.csv"
WITHOUT_SHARED = "nsys-kern-exec-trace.csv", "nsys-kern-gb-sum.csv", "rocpd-convert.csv", "rocprof-v2.csv", \
    "rocprofv3.csv", "rocprofv3-truncated.csv"
ONLY_TOTAL_SHARED = "rocprof-v1", "rocprofv3-2024", "kineto-cuda"
NCU_HEADER = '"ID","Process ID","Kernel Name","Block Size","Metric Name","Metric Unit","Metric Value"\n'


def ncu_rows(name, *metrics, id=0):
    return as_csv(([id, 7, name, "(128, 1, 1)", *metric] for metric in [("Duration", "us", 5), *metrics]),
                  quoting=csv.QUOTE_ALL, lineterminator="\n")


class Formats(LaunchCase):
    def expected(self, trace, row):
        shared = int(row["dynamic_shared"])
        total = shared if shared > 0 and trace.startswith(ONLY_TOTAL_SHARED) else None
        if trace in WITHOUT_SHARED or total:
            shared = None
        block = None if trace in ONLY_PRODUCTS else [int(side) for side in row["block"].split(",")]
        return {"type": "launch", "block": block, "threads": int(row["threads"]), "cluster": None,
                "cluster_blocks": None, "dynamic_shared": shared, "shared": total, "count": int(row["launches"]),
                "ns": int(row["total_ns"])}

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
                "no last line end": as_csv(rows, quoting=csv.QUOTE_ALL).rstrip(),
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
        for megabytes, size in (("0", 0), ("0.049", 49152), ("0.05", 50176), ("0.098", 98304), ("0.167", 166500),
                                ("0.232", 231500)):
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
                                 ('5,64,1,1,"k\n5,512,1,1,"k"', "syntax", "not closed")]:
            with self.subTest(row[:40]):
                self.refused(f"title\r\n{NSYS_HEADER}5,32,1,1,k\r\n{row}\n", id, f"^t:4:1: .*{message}")

    def test_a_header_that_was_sorted_among_its_rows(self):
        for trace in "nsys-gpu-trace.csv", "nsys-kern-gb-sum.csv", "ncu-details-2020.csv", "ncu-raw.csv", "rocprofv3.csv":
            header, *rows = (row for row in rows_of(trace) if len(row) > 2)
            for noise in 0, 100000:
                with self.subTest(trace=trace, noise=noise):
                    self.refused("some output\n" * noise + as_csv([rows[-1], header, *rows[:-1]]), "malformed",
                                 f"^t:{noise + 1}:1: .*above its header, which is in line {noise + 2}")

    def test_output_with_as_many_commas_as_a_row_is_no_launch(self):
        record, = self.records("-", input=f"step,loss,0.5,acc,0.9\n{NSYS_HEADER}5,64,1,1,k(int)\n")
        self.assertEqual(record["threads"], 64)

    def test_no_cut_gives_a_launch_that_the_whole_file_lacks(self):
        for header, row in [(NSYS_HEADER, "5,64,1,1,void app::k<int>(int (*)(int))"), (NSYS_HEADER, "5,64,1,1,_Z1kPf"),
                            ("Name,Duration (ns),BlockXYZ\n", "k(int),5,1 1 64"),
                            ("KernelName,DurationNs,wgr\n", "k(int),5,1024")]:
            for end in range(1, len(row)):
                with self.subTest(row[:end]):
                    self.refused(header + row[:end], "malformed", "^t:2:1: .*cut short")
        self.assertEqual(len(self.records("-", input=NSYS_HEADER + "5,64,1,1,k(int)")), 1)
        for name in "k(", "k<int", "app::":
            self.refused(f"{NSYS_HEADER}5,64,1,1,{name}\n", "malformed", "cut short")

    def test_files_that_were_joined_badly(self):
        table = NSYS_HEADER + "5,64,1,1,k(int)\n"
        self.refused(table.rstrip() + table, "malformed", "^t:2:1: .*joined")
        self.refused(launched_with({"k(int)": 512}) + "\n" + table, "wrong-format", "^t:1:1: .*PyTorch")
        self.refused(gzip.compress(table.encode()) + table.encode(), "malformed", "followed by data that is not gzip")
        self.refused((TRACES / "rocpd.db").read_bytes() * 2, "malformed", "a second database")
        records = self.records("-", input=table + "Processing [r.sqlite]\n5,512,1,1,k(int)\n")
        self.assertEqual([record["threads"] for record in records], [64, 512])

    def test_launches_inside_an_nvtx_range_belong_to_their_kernel(self):
        for name in ["blur(float *)", "_Z4blurPf", "<unnamed>::k(int)", "void k<(int)4>(A<T1/(int)2> *)",
                     "std::enable_if<T1/T1, void>::type k<(int)4>()", "void k<operator /(A, A)::[lambda()]>()"]:
            with self.subTest(name):
                rows = [[5, 64, 1, 1, prefix + name] for prefix in ("", "step/", "a/b/", "x > 1 :(/", "my_operator/")]
                record, = self.records("-", input=NSYS_HEADER + as_csv(rows))
                self.assertEqual((record["name"], record["count"]), (name, 5))
        trace = f"{NSYS_HEADER}5,1024,1,1,step/blur(float *)\n9,256,1,1,blur(float *)\n"
        self.assertIn("max_threads: 1024", self.launches("-", "--bounds", "-o", "-", input=trace).out)

    def test_names_that_may_not_be_whole_get_no_bound(self):
        proof = ncu_rows("void k<(int)16>(int)", id=1)
        for trace, bounds in [(NCU_HEADER + ncu_rows("fill(float *)"), 0),
                              (NCU_HEADER + ncu_rows("fill(float *)") + proof, 2),
                              (NCU_HEADER + ncu_rows("fill(float *)") + NCU_HEADER + proof, 1),
                              (NSYS_HEADER + "5,64,1,1,void k<Long...\n", 0),
                              (NSYS_HEADER + "5,64,1,1,step/void k<&A::operator> >()\n", 0)]:
            with self.subTest(trace):
                result = self.launches("-", "--bounds", "-o", "-", input=trace)
                self.assertEqual(result.out.count("    max_threads: "), bounds)
                self.assertEqual("[short-names]" in result.err, bounds < 2)

    def test_each_joined_table_is_judged_for_bare_names(self):
        self.records("-", input=f"{NSYS_HEADER}5,64,1,1,k(int)\n{NSYS_HEADER}5,64,1,1,fill\n", ids=["short-names"])

    def test_clusters_on_the_details_page(self):
        sides = [(f"launch__cluster_dim_{axis}", "", side) for axis, side in zip("xyz", (2, 4, 1))]
        for metrics, expected in [([("Cluster Size", "", 8)], (8, None)), ([("Cluster Size", "", 0)], (None, None)),
                                  ([("Cluster Size (launch__cluster_size)", "", 8), sides[0]], (8, None)),
                                  (sides, (8, [2, 4, 1]))]:
            record, = self.records("-", input=NCU_HEADER + ncu_rows("_Z1kv", *metrics))
            self.assertEqual((record["cluster_blocks"], record["cluster"]), expected)

    def test_remarks_and_tables_between_the_rows_of_ncu(self):
        """As ncu 2026.1 writes them under --print-details all."""
        row = ncu_rows("_Z1kv")
        remark = "    The system does not have any NVLink connections.\n\n"
        table = '"GPU ID","GPU Name","NUMA ID by CPU Affinity","CPU Affinity"\n"0","Quadro P620","0","0-15"\n'
        record, = self.records("-", input=NCU_HEADER + row + remark + row + table + ncu_rows("_Z1kv", id=1))
        self.assertEqual((record["count"], record["threads"]), (2, 128))
        self.refused(NCU_HEADER + row + remark + row + '"1","7"\n', "malformed", "^t:6:1: .*cut short")

    def test_counts_stop_at_what_a_rule_can_hold(self):
        trace = "Instances," + NSYS_HEADER + f"{1 << 63},1,1,1,1,k(int)\n" * 2
        record, = self.records("-", input=trace)
        self.assertEqual(record["count"], (1 << 63) - 1)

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
        table = "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE (start);"
        self.assertEqual(len(self.records(self.edited_database("nsys-2025.sqlite", table))), len(LAUNCHED))
        path = self.edited_database("nsys-2025.sqlite", table + "INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (1)")
        self.assertIn("--cuda-graph-trace=node", self.launches(path, ids=["missing-launches"]).err)
        self.assertNotIn("    max_threads: ", self.launches(path, "--bounds", "-o", "-").out)

    def test_a_dispatch_of_a_kernel_that_the_profiler_did_not_know(self):
        def trace(kernel_id):
            return self.edited_database("rocpd.db", f"""
                CREATE TABLE old AS SELECT * FROM rocpd_kernel_dispatch;
                DROP VIEW rocpd_kernel_dispatch;
                PRAGMA legacy_alter_table = ON;
                INSERT INTO old SELECT * FROM old LIMIT 1;
                UPDATE old SET kernel_id = {kernel_id} WHERE rowid = (SELECT max(rowid) FROM old);
                ALTER TABLE old RENAME TO rocpd_kernel_dispatch""")

        self.assertEqual(self.records(trace(0), ids=["missing-launches"]), self.records(TRACES / "rocpd.db"))
        self.refused(trace(999), "malformed", "no kernel name")

    def test_damage(self):
        whole = (TRACES / "nsys-2025.sqlite").read_bytes()
        self.refused(whole[:-100], "malformed", "middle of a page")
        self.refused(whole[:4096], "malformed", "cannot read the database")
        for script, id, message in [
                ("DELETE FROM StringIds", "malformed", r"KERNEL, row 1\): .*no kernel name"),
                ("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET blockY = 'x' WHERE rowid = 3", "invalid-value", "row 3.*blockY"),
                ("DROP TABLE StringIds", "wrong-format", "not from Nsight Systems")]:
            self.refused(self.edited_database("nsys-2025.sqlite", script), id, message)

    def test_times_that_are_negative_or_missing(self):
        for start, end, ns in (-5, 10, 15), (-10, -5, 5), (5, -3, None), ("NULL", 10, None), (5, "NULL", None):
            path = self.edited_database("nsys-2025.sqlite", f"""
                CREATE TABLE old AS SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL LIMIT 1;
                UPDATE old SET start = {start}, "end" = {end};
                DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL;
                ALTER TABLE old RENAME TO CUPTI_ACTIVITY_KIND_KERNEL""")
            record, = self.records(path, ids=[] if ns else ["unknown-time"])
            self.assertEqual(record["ns"], ns)


main()
