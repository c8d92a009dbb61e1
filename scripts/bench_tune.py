"""The tuner's measurements. It runs in build/bench, with the programs and ptxas on PATH."""
import json
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench_rounds import median_seconds

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"
MOST_PTXAS_RUNS = 6.0
JOBS = 2  # a build this small has too few kernels to share among many more
LEAST_BUSY = 0.9  # the share of the time for which each processor works, on a machine that is otherwise idle
MOST_GROWTH = 5.0  # for four times the kernels; linear is 4, and quadratic 16

SORT = """#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
void run(void *scratch, size_t &size, double *in, double *out) {
  cub::DeviceRadixSort::SortKeys(scratch, size, in, out, 1 << 20);
  cub::DeviceScan::InclusiveSum(scratch, size, in, out, 1 << 20);
}
"""

# A log that makes every kernel go through several rounds and end with a rule: it wants 72 registers, and spills below 64.
STUB = r"""#!/bin/sh
exec awk '
/\.entry/ { name = $3; sub(/\(.*/, "", name); registers = 72 }
/\.minnctapersm/ { registers = int(256 / $2 / 8) * 8 }
/^}/ {
    print "ptxas info : Compiling entry function \047" name "\047 for \047sm_90\047"
    print "  0 bytes stack frame, " (registers < 64 ? 80 : 0) " bytes spill stores, 0 bytes spill loads"
    print "ptxas info : Used " registers " registers, used 0 barriers"
}'
"""


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: str) -> tuple[float, str]:
    """Processor time, children included, and standard output."""
    start = children_seconds()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout
    return children_seconds() - start, output


def own_seconds(command: list[str]) -> float:
    """Processor time without the children's, read while the process is a zombie."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        nanoseconds = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
    if process.returncode != 0:
        sys.exit(f"failed: {command}")
    return nanoseconds / 1e9


def marked_rows(output: str) -> list[dict[str, object]]:
    rows = [json.loads(line) for line in output.splitlines()]
    return [{**row, "merged": None} for row in rows if row.get("best")]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def ptx_of(source: Path) -> str:
    path = Path(f"tune-{source.stem}.ptx")
    if not path.exists():
        subprocess.run(["nvcc", "-arch=sm_90", "-ptx", source, "-o", path], check=True)
    return str(path)


def kernels_for(path: str, threads: int) -> list[str]:
    """The symbols of those whose own bound allows that size."""
    rows = [json.loads(line) for line in run("ptx-fix", "--list", "--json", path)[1].splitlines()]
    return [row["symbol"] for row in rows
            if row["type"] == "kernel" and math.prod(row["bounds"].get("max_threads") or [threads]) >= threads]


def sources() -> list[Path]:
    sort = Path("cub.cu")
    sort.write_text(SORT)
    return [CASES / "tuning/app.cu", CASES / "tuning/hungry.cu", CASES / "examples/tile.cu", sort]


def state_launches(modules: list[str]) -> str:
    """Each kernel is launched at its own bound, or with 256 threads."""
    rows = [json.loads(line) for line in run("launchbounds", "list", "--json", *modules)[1].splitlines()]
    rules = [{"symbol": row["symbol"], "launches": [{"threads": math.prod(row["bounds"].get("max_threads") or [256])}]}
             for row in rows if row["type"] == "kernel"]
    path = Path("tune-launches.yaml")
    path.write_text(json.dumps({"rules": rules}))
    return str(path)


def bench_build() -> list[str]:
    modules = [ptx_of(source) for source in sources()]
    tune = ["launchbounds", "tune", f"-j{JOBS}", "--rules", state_launches(modules), "--write-trials", "tune-trials", *modules]
    ratios, shares = [], []
    for _ in range(5):
        unit = sum(run("ptxas", "-arch", "sm_90", module, "-o", os.devnull)[0] for module in modules)
        start = time.monotonic()
        seconds = run(*tune)[0]
        ratios.append(seconds / unit)
        shares.append(seconds / (time.monotonic() - start) / JOBS)
    ratio, busy = statistics.median(ratios), statistics.median(shares)
    if not Path("tune-trials/1.yaml").exists():
        sys.exit("the tuner wrote no trials")
    print(f"\nTuning a build of {len(modules)} modules, with trials")
    print(f"  {ratio:.1f} runs of ptxas over them  target: at most {MOST_PTXAS_RUNS}, {verdict(ratio <= MOST_PTXAS_RUNS)}")
    print(f"  {JOBS} processors busy for {busy:.0%} of the time  target: at least {LEAST_BUSY:.0%}, "
          f"{verdict(busy >= LEAST_BUSY)}", flush=True)
    return [] if ratio <= MOST_PTXAS_RUNS and busy >= LEAST_BUSY else ["tuning a build"]


def bench_search() -> list[str]:
    missed = []
    print("\nTuning for 256 threads, in runs of ptxas on the same file")
    for source in sources():
        path = ptx_of(source)
        tune = ["ptx-tune", "-j1", "--json", "--goal", "occupancy", "--threads", "256",
                *(f"--kernel={name}" for name in kernels_for(path, 256)), path]
        unit, seconds = median_seconds({"ptxas": ["ptxas", "-arch", "sm_90", path, "-o", os.devnull], "tune": tune},
                                       lambda command: run(*command)[0], 9).values()
        every_seconds, every = run(*tune, "--all")
        ratio = seconds / unit
        marks = marked_rows(run(*tune)[1])
        same = bool(marks) and marks == marked_rows(every)
        print(f"  {source.name:12} {len(marks):3} kernels {unit * 1000:8.0f} ms {ratio:5.1f}x, and {every_seconds / unit:4.1f}x "
              f"with --all  target: at most {MOST_PTXAS_RUNS}x, {verdict(ratio <= MOST_PTXAS_RUNS)}; "
              f"the same marks, {verdict(same)}", flush=True)
        if ratio > MOST_PTXAS_RUNS or not same:
            missed.append(f"tuning {source.name}")
    return missed


def prepare_tuning(count: int, stub: Path) -> list[str]:
    """The command, with a launch for each kernel, and a rules file that already has a rule for each."""
    names = [f"k{number}" for number in range(count)]
    symbols = [f"_ZN3app{len(name)}{name}Ev" for name in names]
    module, launches, rules = (Path(f"tune-{count}{ending}") for ending in (".ptx", "-launches.yaml", "-rules.yaml"))
    module.write_text(".version 8.0\n.target sm_90\n.address_size 64\n"
                      + "".join(f".visible .entry {symbol}()\n{{\n\tret;\n}}\n" for symbol in symbols))
    launches.write_text(
        "rules:\n" + "".join(f"  - {{kernel: 'app::{name}', launches: [{{threads: 256, ns: {place * 7919 % count}}}]}}\n"
                             for place, name in enumerate(names)))
    rules.unlink(missing_ok=True)
    command = ["ptx-tune", "-j1", "--ptxas", str(stub), "--goal", "occupancy", "--rules", str(launches),
               "--write-rules", str(rules), str(module)]
    run(*command)
    if rules.read_text().count("min_blocks: 4") != count:
        sys.exit("the tuner did not write a rule for each kernel")
    return command


def bench_scaling() -> list[str]:
    stub = Path("tune-ptxas").resolve()
    stub.write_text(STUB)
    stub.chmod(0o755)
    print("\nThe tuner's own time, with a stub for ptxas")
    times = median_seconds({count: prepare_tuning(count, stub) for count in (1000, 2000, 4000)}, own_seconds, rounds=11)
    for count, seconds in times.items():
        print(f"  {count:5,} kernels {seconds * 1000:8.1f} ms {seconds / times[1000]:5.2f}x")
    met = times[4000] / times[1000] <= MOST_GROWTH
    print(f"  target: at most {MOST_GROWTH}x, {verdict(met)}", flush=True)
    return [] if met else ["the tuner's own time"]


def bench_tune() -> list[str]:
    """Returns the targets that were missed."""
    return bench_build() + bench_search() + bench_scaling()


if __name__ == "__main__":
    sys.exit(", ".join(bench_tune()) or None)
