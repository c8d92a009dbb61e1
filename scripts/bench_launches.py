"""kernel-launches on PyTorch traces of 1 GB, against a parse by yajl that does nothing.

It works in the current directory, takes kernel-launches from PATH, and deletes the traces afterwards.
"""
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TRACE_BYTES = 10**9
KERNELS = 500
ROUNDS = 5
MOST_RATIO = 1.5
MOST_MIB = 64

# The same options and the same size of read as kernel-launches has, and no callbacks.
BARE_PARSE = """
#include <stdio.h>
#include <yajl/yajl_parse.h>

int main(int argc, char **argv)
{
    static unsigned char chunk[128 << 10];
    FILE *file = fopen(argv[argc - 1], "rb");
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    size_t length;

    yajl_config(parser, yajl_dont_validate_strings, 1);
    while ((length = fread(chunk, 1, sizeof chunk, file)) > 0)
        if (yajl_parse(parser, chunk, length) != yajl_status_ok)
            return 1;
    return yajl_complete_parse(parser) != yajl_status_ok;
}
"""

# Each launch has the four events that PyTorch writes for it, with nothing else between launches.
LAUNCH = """  {
    "ph": "X", "cat": "cpu_op", "name": "aten::mul", "pid": 4242, "tid": 4242,
    "ts": 4200000ID.125, "dur": 19.375,
    "args": {
      "External id": ID, "Record function id": 0, "Ev Idx": ID
    }
  },
  {
    "ph": "X", "cat": "cuda_runtime", "name": "launchKernel", "pid": 4242, "tid": 4242,
    "ts": 4200000ID.250, "dur": 5.125,
    "args": {
      "External id": ID, "correlation": ID, CALL_ARGS
    }
  },
  {
    "ph": "X", "cat": "kernel", "name": "NAME", "pid": 0, "tid": 7,
    "ts": 4200000ID.500, "dur": 2.048,
    "args": {
      "External id": ID, "device": 0, "stream": 7, "correlation": ID, KERNEL_ARGS
    }
  },
  {
    "ph": "f", "id": ID, "pid": 0, "tid": 7, "ts": 4200000ID.500,
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  },
"""
SHAPE = '"grid": [32, 1, 1], "block": [128, 1, 1], "shared memory": 0'
# The arguments of the call, and of the kernel. ROCm 6.2 is the worst case, since every launch needs a join.
VENDORS = {
    "CUDA": ('"cbid": 211', '"queued": 0, "context": 1, "registers per thread": 32, "blocks per SM": 0.25, '
                            f'"warps per SM": 1.0, {SHAPE}, "est. achieved occupancy %": 2'),
    "ROCm 6.2": (f'"cid": 1, {SHAPE}', '"kind": "Dispatch Kernel"'),
}


class Usage(NamedTuple):
    seconds: float
    mib: float
    output: str


def write_trace(path: Path, call_args: str, kernel_args: str) -> int:
    """Returns the number of launches."""
    template = LAUNCH.replace("CALL_ARGS", call_args).replace("KERNEL_ARGS", kernel_args)
    functors = (f"at::native::Functor{number}<float>, std::array<char*, 3ul> " for number in range(KERNELS))
    launches = [template.replace("NAME", f"void at::native::vectorized_elementwise_kernel<4, {functor}>(int, {functor})")
                for functor in functors]
    count = 0
    with path.open("w") as file:
        size = file.write('{\n  "traceEvents": [\n')
        while size < TRACE_BYTES:
            count += 1
            size += file.write(launches[count % KERNELS].replace("ID", str(count)))
        file.write("  {}\n  ]\n}\n")
    return count


def measure(command: list[str]) -> Usage:
    """Through GNU time, since a child of this script would count the script's memory as its own."""
    done = subprocess.run(["time", "--format", "%U %S %M", *command], capture_output=True, text=True, check=True)
    user, system, kib = map(float, re.findall(r"\S+", done.stderr)[-3:])
    return Usage(user + system, kib / 1024, done.stdout)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def bench_trace(vendor: str, trace: Path, bare_parse: Path) -> list[str]:
    count = write_trace(trace, *VENDORS[vendor])
    rounds = [(measure([str(bare_parse), str(trace)]), measure(["kernel-launches", "--json", str(trace)]))
              for _ in range(ROUNDS)]
    records = [json.loads(line) for line in rounds[0][1].output.splitlines()]
    if len(records) != KERNELS or sum(record["count"] for record in records if record["threads"] == 128) != count:
        sys.exit(f"kernel-launches misread the trace from {vendor}")

    bare = statistics.median(theirs.seconds for theirs, _ in rounds)
    seconds = statistics.median(ours.seconds for _, ours in rounds)
    mib = max(ours.mib for _, ours in rounds)
    is_fast, is_small = seconds <= MOST_RATIO * bare, mib < MOST_MIB
    title = f"PyTorch trace from {vendor}, {trace.stat().st_size:,} bytes and {count:,} launches"
    print(f"\n{title}")
    print(f"  {'yajl, with no callbacks':38} {bare * 1000:10.2f} ms {1:8.2f}x")
    print(f"  {'kernel-launches':38} {seconds * 1000:10.2f} ms {seconds / bare:8.2f}x"
          f"  target: at most {MOST_RATIO}x, {verdict(is_fast)}")
    print(f"  peak memory {mib:.1f} MiB  target: under {MOST_MIB} MiB, {verdict(is_small)}", flush=True)
    return [] if is_fast and is_small else [title]


def bench_launches() -> list[str]:
    """Returns the titles of the measurements that missed a target."""
    with tempfile.TemporaryDirectory(dir=".") as name:
        directory = Path(name).resolve()
        bare_parse = directory / "bare-parse"
        subprocess.run(["cc", "-O2", "-x", "c", "-", "-o", bare_parse, "-lyajl"], input=BARE_PARSE, text=True, check=True)
        return [title for vendor in VENDORS for title in bench_trace(vendor, directory / "trace.json", bare_parse)]


if __name__ == "__main__":
    missed = bench_launches()
    sys.exit("\nMissed: " + "; ".join(missed) if missed else None)
