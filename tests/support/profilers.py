"""A stand-in for nsys, ncu and rocprofv3, since the tests have no GPU.

    env = profilers.install(directory, "nsys", kernels={"smooth": {"block": 128}}, noise=0.1)

It takes their command lines, runs the command, and writes a trace in their format. Each word of the command
that is a file with GPU code counts as one process, which launches every kernel that cuobjdump or llvm-readobj
finds in it. As on a GPU, a launch that breaks the kernel's bound or the register file leaves no record.

A launch takes  ns * (1 + spill_cost * bytes of stack) * factors * noise.

Settings:
  kernels   {part of a symbol: {block: 256, count: 4, ns: 100000, spill_cost: 0.005, graph: False, when: []}}
            `when` is a list of [facts, changes]. Where the compiled kernel has all those facts, the changes apply:
            to the keys above, to `factor`, or to `status`, which the command then seems to exit with.
            ncu takes the status FAULTED for a kernel that has faulted.
            The facts are those of cubin.kernel_bounds; on AMDGPU they are max_flat, reqd, regs and frame.
  extra     symbols that are launched as well, as from a library
  noise     each run scales each kernel by exp(gauss(0, noise))
  levels    each run also scales each kernel by one of these, drawn at random
  speeds    {a program's last name: the factor of each of its runs in turn}
  gpu, cc   the GPU's name, and its compute capability: "9.0"
  fault     "permission" (ncu), "crash", "export" or "graph-warning" (ncu)

runs(directory) gives the commands that were profiled, in order.
"""
import argparse
import contextlib
import csv
import json
import math
import os
import pathlib
import random
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile

from support import cubin

NAMES = "nsys", "ncu", "rocprofv3"
USUAL = {"block": 256, "count": 4, "ns": 100000, "spill_cost": 0.005, "graph": False, "factor": 1, "status": 0}
REGISTER_FILE = 65536
FAULTED = 9


def install(directory, *names, **settings):
    """Returns an environment in which these are the only profilers on PATH. Calling it again starts afresh."""
    home = pathlib.Path(directory, "profilers")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    tools = {name: shutil.which(f"{name}-22") or shutil.which(name) for name in ("cuobjdump", "llvm-objcopy", "llvm-readobj")}
    (home / "settings.json").write_text(json.dumps({"tools": tools, "gpu": "Stand-in GPU", "cc": "9.0", **settings}))
    (home / "runs").touch()
    tests = str(pathlib.Path(__file__).parents[1])
    start = f"import sys; sys.path.insert(0, {tests!r}); from support.profilers import main; main()"
    for name in names:
        (home / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-BSc", start, str(home), name])} "$@"\n')
        (home / name).chmod(0o755)
    return {"PATH": os.pathsep.join([str(home), *path_without_profilers(home)])}


def path_without_profilers(home):
    """A directory that holds a real one gives way to links to its other programs."""
    for number, entry in enumerate(os.get_exec_path()):
        if any(os.path.exists(os.path.join(entry, name)) for name in NAMES):
            links = home / f"path-{number}"
            links.mkdir()
            for name in set(os.listdir(entry)) - set(NAMES):
                target = shlex.quote(os.path.abspath(os.path.join(entry, name)))
                (links / name).write_text(f'#!/bin/sh\nexec {target} "$@"\n')  # nvcc looks beside its own path
                (links / name).chmod(0o755)
            entry = str(links)
        yield entry


def runs(directory):
    return [json.loads(line) for line in pathlib.Path(directory, "profilers/runs").read_text().splitlines()]


def nvidia_kernels(settings, path, scratch):
    """Where a kernel has several cubins, that of the GPU counts."""
    subprocess.run([settings["tools"]["cuobjdump"], "-xelf", "all", path], cwd=scratch, capture_output=True)
    own = f"sm_{settings['cc']}".replace(".", "")
    files = sorted(scratch.iterdir(), key=lambda file: (own in file.name, file))
    return {name: facts for file in files for name, facts in cubin.kernel_bounds(file.read_bytes()).items()}


def amd_kernels(settings, path, scratch):
    tools = settings["tools"]
    subprocess.run([tools["llvm-objcopy"], "--dump-section", ".hip_fatbin=bundles", path, "copy"],
                   cwd=scratch, capture_output=True)
    bundles = (scratch / "bundles").read_bytes() if (scratch / "bundles").exists() else b""
    keys = {"max_flat": "max_flat_workgroup_size", "regs": "vgpr_count", "frame": "private_segment_fixed_size"}
    found = {}
    for start in re.finditer(b"\x7fELF\x02\x01\x01\x40", bundles):
        (scratch / "object").write_bytes(bundles[start.start():])
        notes = subprocess.run([tools["llvm-readobj"], "--notes", scratch / "object"], capture_output=True, text=True).stdout
        for text in re.split(r"^  - (?=\.)", notes, flags=re.M)[1:]:
            facts = {short: int(re.search(rf"\.{key}: +(\d+)", text)[1]) for short, key in keys.items()}
            if required := re.search(r"\.reqd_workgroup_size:((?:\s+- \d+)+)", text):
                facts["reqd"] = [int(side) for side in re.findall(r"\d+", required[1])]
            found[re.search(r"\.symbol: +(\S+)\.kd", text)[1]] = facts
    return found


def can_launch(facts, block):
    required = facts.get("reqntid") or facts.get("reqd")
    if required and required != [block, 1, 1]:
        return False
    if "max_flat" in facts:
        return block <= facts["max_flat"]
    registers = math.ceil(facts.get("regs", 0) / 8) * 8 * math.ceil(block / 128) * 128
    return block <= math.prod(facts.get("maxntid", [1024])) and registers <= REGISTER_FILE


class Run:
    """`processes` has, for each, a list of launches: (symbol, block, ns, whether it is in a graph)."""

    def __init__(self, home, settings, command, find_kernels):
        self.settings = settings
        name, turn = os.path.basename(command[0]), runs(home.parent).count(command)
        # The product shuffles its runs anew each time, so their order must not decide the noise.
        self.random = random.Random(f"{name} {turn}")
        speeds = settings.get("speeds", {}).get(name)
        self.scale = speeds[turn] if speeds else 1
        with open(home / "runs", "a") as file:
            print(json.dumps(command), file=file)
        status = subprocess.run(command).returncode
        self.status = status if status >= 0 else 128 - status
        modules = [{symbol: {} for symbol in settings.get("extra", [])}]
        for word in filter(os.path.isfile, command):
            with open(word, "rb") as file, tempfile.TemporaryDirectory() as scratch:
                if file.read(4) == b"\x7fELF" and re.search(rb"\.(nv_fatbin|hip_fatbin)", file.read()):
                    modules.append(find_kernels(settings, os.path.abspath(word), pathlib.Path(scratch)))
        self.processes = [[launch for symbol in sorted(module) for launch in self.launches(symbol, module[symbol])]
                          for module in modules]

    def launches(self, symbol, facts):
        plan = dict(USUAL)
        for part, own in self.settings.get("kernels", {}).items():
            plan.update(own if part in symbol else {})
        for wanted, changes in plan.get("when", []):
            plan.update(changes if all(facts.get(key) == value for key, value in wanted.items()) else {})
        self.status = self.status or plan["status"]
        ns = plan["ns"] * (1 + plan["spill_cost"] * facts.get("frame", 0)) * plan["factor"] * self.scale
        ns *= math.exp(self.random.gauss(0, self.settings.get("noise", 0)))
        ns *= self.random.choice(self.settings["levels"]) if "levels" in self.settings else 1
        return [(symbol, plan["block"], round(ns), plan["graph"])] * (plan["count"] if can_launch(facts, plan["block"]) else 0)

    def all(self):
        return [launch for process in self.processes for launch in process]


def parse(name, words, flags, options):
    parser = argparse.ArgumentParser(name, allow_abbrev=False)
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    for option in options:
        parser.add_argument(option)
    end = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:end]), words[end + 1:]


def write_csv(path, rows, quoting):
    with open(path, "w", newline="") as file:
        csv.writer(file, quoting=quoting, lineterminator="\n").writerows(rows)


def nsys(home, settings, words):
    if words[0] == "export":
        options, _ = parse("nsys", words[1:-1], [], ["--type", "--output"])
        assert options.type == "sqlite"
        return nsys_export(settings, json.loads(pathlib.Path(words[-1]).read_text()), options.output)
    assert words[0] == "profile"
    options, command = parse("nsys", words[1:], [], [
        "--trace", "--cuda-graph-trace", "--sample", "--cpuctxsw", "--output", "--env-var"])
    os.environ.update([options.env_var.split("=", 1)])
    run = Run(home, settings, command, nvidia_kernels)
    launches = [launch for launch in run.all() if options.cuda_graph_trace == "node" or not launch[3]]
    pathlib.Path(options.output + ".nsys-rep").write_text(json.dumps(launches))
    print(f"Generated:\n\t{options.output}.nsys-rep")
    return run.status


def nsys_export(settings, launches, path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript("""PRAGMA synchronous = OFF;
            CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
            CREATE TABLE TARGET_INFO_GPU (id INTEGER, name TEXT, computeMajor INTEGER, computeMinor INTEGER);
            CREATE TABLE DIAGNOSTIC_EVENT (severity INTEGER, text TEXT)""")
        database.executemany("INSERT INTO TARGET_INFO_GPU VALUES (?, ?, ?, ?)",
                             [(0, "idle", 7, 5), (1, settings["gpu"], *settings["cc"].split("."))])
        if not launches:
            database.execute("INSERT INTO DIAGNOSTIC_EVENT VALUES (2, 'No CUDA events collected. Does the process use CUDA?')")
            return 0
        database.execute("CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, demangledName, mangledName, "
                         "blockX, blockY, blockZ, dynamicSharedMemory)")
        for number, (symbol, block, ns, _) in enumerate(launches):
            database.execute("INSERT INTO StringIds VALUES (?, ?)", (number, symbol))
            database.execute("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1000, ?, 1, ?, ?, ?, 1, 1, 0)",
                             (1000 + ns, number, number, block))
    return 0


def ncu(home, settings, words):
    options, command = parse("ncu", words, ["--csv"], [
        "--config-file", "--target-processes", "--graph-profiling", "--clock-control", "--cache-control", "--section",
        "--metrics", "--log-file", "--export", "--import", "--page", "--print-units", "--print-kernel-base"])
    if report := vars(options)["import"]:
        assert (options.csv, options.page, options.print_kernel_base) == (True, "raw", "mangled")
        rows = [["ID", "Process ID", "Kernel Name", "Block Size", "CC", "device__attribute_display_name",
                 "gpu__time_duration.sum", "launch__shared_mem_per_block_dynamic"], [*[""] * 6, "ns", "byte/block"]]
        rows += [[number, 1, symbol, f"({block}, 1, 1)", settings["cc"], settings["gpu"], ns, 0]
                 for number, (symbol, block, ns, _) in enumerate(json.loads(pathlib.Path(report).read_text()))]
        write_csv(options.log_file, rows, csv.QUOTE_ALL)
        return 0
    run = Run(home, settings, command, nvidia_kernels)
    launches, log = run.all(), []
    if settings.get("fault") == "permission":
        launches, run.status = [], 1
        log.append("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU Performance Counters")
    elif run.status == FAULTED:
        log += ["==ERROR== LaunchFailed", "==PROF== Trying to shutdown target application",
                "==ERROR== The application returned an error code (9).", "==ERROR== An error occurred while trying to profile."]
    elif run.status:
        log.append(f"==ERROR== The application returned an error code ({run.status}).")
    if settings.get("fault") == "graph-warning":
        log.append("==WARNING== A graph's kernels were skipped.")
    if launches:
        pathlib.Path(options.export + ".ncu-rep").write_text(json.dumps(launches))
    else:
        log.append("==WARNING== No kernels were profiled.")
    pathlib.Path(options.log_file).write_text("".join(line + "\n" for line in log))
    return run.status


def rocprofv3(home, settings, words):
    options, command = parse("rocprofv3", words, ["--kernel-trace", "--mangled-kernels"],
                             ["--output-format", "--output-directory"])
    assert (options.kernel_trace, options.mangled_kernels, options.output_format) == (True, True, "csv")
    run = Run(home, settings, command, amd_kernels)
    header = ["Kind", "Dispatch_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp",
              *(f"Workgroup_Size_{side}" for side in "XYZ")]
    for pid, launches in enumerate(filter(None, run.processes)):
        stem = pathlib.Path(options.output_directory, os.environ.get("ROCPROF_OUTPUT_FILE_NAME", f"host/{pid}"))
        stem.parent.mkdir(exist_ok=True)
        write_csv(f"{stem}_agent_info.csv", [["Node_Id", "Name"], [1, "gfx90a"]], csv.QUOTE_NONNUMERIC)
        rows = [["KERNEL_DISPATCH", number, symbol + ".kd", 1000, 1000 + ns, block, 1, 1]
                for number, (symbol, block, ns, _) in enumerate(launches)]
        write_csv(f"{stem}_kernel_trace.csv", [header, *rows], csv.QUOTE_NONNUMERIC)
    return run.status


def main():
    home, name, words = pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    settings = json.loads((home / "settings.json").read_text())
    if settings.get("fault") == ("crash" if "--" in words else "export"):
        sys.exit(f"{name} is out of order")
    sys.exit({"nsys": nsys, "ncu": ncu, "rocprofv3": rocprofv3}[name](home, settings, words))
