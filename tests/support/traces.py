"""Profilers' traces for the tests of kernel-launches: the stored ones, and ways to make others."""
import contextlib
import csv
import io
import json
import sqlite3
import unittest

from support.harness import CASES, PROGRAMS, Case

TRACES = CASES / "launches"
with open(TRACES / "expected.tsv", newline="") as table:
    KERNELS = list(csv.DictReader(table, delimiter="\t"))
LAUNCHED = [row for row in KERNELS if row["launches"] != "0"]

SHORTENED = "nsys-gpu-trace-base.csv", "rocprofv3-truncated.csv", "ncu-details-simplified.csv"
COMPLETE = sorted(path.name for path in TRACES.iterdir()
                  if path.name.startswith(("nsys", "ncu", "roc", "kineto"))
                  and path.name not in ("kineto-rocm-gaps.json", "kineto-cuda-invalid.json"))
NSYS_HEADER = "Duration (ns),BlkX,BlkY,BlkZ,Name\n"

needs_kernel_launches = unittest.skipUnless("kernel-launches" in PROGRAMS, "configure left kernel-launches out")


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


@needs_kernel_launches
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
