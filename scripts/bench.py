"""The measurements behind scripts/bench, which runs this in build/bench."""
import os
import random
import re
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Optional

import bench_launches
import bench_rebuild
import bench_tune
import bench_wrap
from bench_rounds import median_seconds

Commands = dict[str, list[str]]
ROOT = Path(__file__).resolve().parent.parent
CUDA = Path(os.environ["CUDA_TARGET"])
OUT = Path("out")
missed: list[str] = []


def cpu_seconds(command: list[str]) -> float:
    """User and system time, children included. All output goes to new files."""
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    redirect: list[tuple[object, ...]] = [
        (os.POSIX_SPAWN_OPEN, 1, "out/stdout", os.O_WRONLY | os.O_CREAT, 0o666),
        (os.POSIX_SPAWN_DUP2, 1, 2)]
    program = shutil.which(command[0]) or sys.exit(f"{command[0]} is missing")
    _, status, usage = os.wait4(os.posix_spawn(program, command, os.environ, file_actions=redirect), 0)
    if status != 0:
        sys.exit(f"failed: {command}; see build/bench/out/stdout")
    return float(usage.ru_utime + usage.ru_stime)


def compare(title: str, commands: Commands, rounds: int, most: Optional[float] = None,
            least: Optional[float] = None) -> None:
    """The first command is the unit, and the second is held to the target."""
    medians = list(median_seconds(commands, cpu_seconds, rounds).values())
    print(f"\n{title}")
    for place, (name, median) in enumerate(zip(commands, medians)):
        ratio, verdict = median / medians[0], ""
        if place == 1 and (most or least):
            met = (least or 0) <= ratio <= (most or ratio)
            verdict = f"  target: at {'most' if most else 'least'} {most or least}x, {'met' if met else 'MISSED'}"
            missed.extend([] if met else [title])
        print(f"  {name:38} {median * 1000:10.2f} ms {ratio:8.2f}x{verdict}", flush=True)


def made(name: str, make: Callable[[], bytes]) -> str:
    if not Path(name).exists():
        Path(name).write_bytes(make())
    return name


def library(pattern: str) -> Optional[Path]:
    found = [*CUDA.glob("lib*/" + pattern), *Path("/usr/lib").glob("*/" + pattern)]
    return found[0] if found else None


def ask_common(script: str) -> str:
    return subprocess.check_output(["bash", "-ec", '. "$0"; ' + script, ROOT / "scripts/common.sh"], text=True)


RELEASES = ask_common('echo "${releases[@]}"').split()


def released(program: str, commit: str = RELEASES[0]) -> str:
    ask_common(f"build_release {commit} >&2")
    return str(ROOT / "build/released" / commit / program)


def repeated_kernels(size: int) -> bytes:
    text = (ROOT / "tests/cases/examples/spills.ptx").read_text()
    start = text.index(".visible")
    copies = [text[start:].replace(" k(", f" k{n}(") for n in range(size // len(text) + 1)]
    return (text[:start] + "".join(copies)).encode()


def large_module() -> bytes:
    """The largest PTX in cuDNN 9 for CUDA 13 where that is installed, and else a made-up one."""
    member = Path("libcudnn_engines_precompiled.so.3.sm_121.ptx")
    cudnn = library("libcudnn_engines_precompiled.so.9")
    if cudnn:
        subprocess.run(["cuobjdump", "-xptx", member, cudnn], capture_output=True)
    if member.exists() and member.stat().st_size > 30e6:
        return member.read_bytes()
    print("(cuDNN's module was not found, so the large module is generated)")
    return repeated_kernels(40_000_000)


def nvcc_module() -> bytes:
    """40 MB of nvcc's own output: the kernels of one source, again and again in other namespaces."""
    subprocess.run(["nvcc", "-ptx", "-arch=sm_90", ROOT / "scripts/bench_kernels.cu"], check=True)
    text = Path("bench_kernels.ptx").read_bytes()
    start = text.index(b"\t// .globl")
    copies = (text[start:].replace(b"5bench", b"5b%04d" % n) for n in range(40_000_000 // len(text)))
    return text[:start] + b"".join(copies)


def compare_with_copy(path: str, rounds: int, most: float) -> None:
    python = (r"import re, sys; text = open(sys.argv[1], 'rb').read(); "
              r"sys.stdout.buffer.write(re.sub(rb'(\.entry[^{;]*)\{', rb'\1.maxnreg 64\n{', text))")
    text = Path(path).read_bytes()
    compare(f"{path}, of {len(text):,} bytes: add .maxnreg to all {text.count(b'.entry'):,} kernels", {
        "read and write": ["copy", path, "out/k"],
        "ptx-fix": ["ptx-fix", "-q", "--maxnreg", "64", path, "-o", "out/k"],
        "cp": ["cp", path, "out/k"],
        "sed": ["sed", r"/\.entry/,/^{/s/^{/.maxnreg 64\n{/", path],
        "perl": ["perl", "-0777", "-pe", r"s/(\.entry[^{;]*)\{/$1.maxnreg 64\n{/g", path],
        "Python": [sys.executable, "-c", python, path]}, rounds, most=most)


def bench_nvcc() -> None:
    compare_with_copy(made("nvcc.ptx", nvcc_module), 21, most=1.35)


def bench_small() -> None:
    path = made("small.ptx", lambda: repeated_kernels(20_000))
    compare_with_copy(path, 301, most=2.0)
    edit = ["-q", "--maxnreg", "64", path, "-o", "out/k"]
    # Both run from copies, as when installed: a file fresh from the linker starts up to 7% slower.
    # Two copies of the release differ by up to 2%.
    shutil.copy(released("ptx-fix", RELEASES[-1]), "old-ptx-fix")
    shutil.copy(ROOT / "build/default/ptx-fix", "new-ptx-fix")
    compare("The small module, beside the newest release", {
        "ptx-fix of the release": ["./old-ptx-fix", *edit],
        "ptx-fix": ["./new-ptx-fix", *edit]}, 1001, most=1.02)


def bench_ptx() -> None:
    compare_with_copy(made("large.ptx", large_module), 21, most=1.5)
    edit = ["-q", "--maxnreg", "64"]
    compare("The large module, to standard output", {
        "read and write": ["copy", "large.ptx", "out/k"],
        "ptx-fix": ["ptx-fix", *edit, "large.ptx", "-o", "-"]}, 21, most=1.5)
    compare("The large module, beside the release", {
        "ptx-fix of the release": [released("ptx-fix"), *edit, "large.ptx", "-o", "out/k"],
        "ptx-fix": ["ptx-fix", *edit, "large.ptx", "-o", "out/k"]}, 61, most=1.05)


def bench_pipe() -> None:
    text = Path(made("large.ptx", large_module)).read_bytes()
    kernels = text[text.rindex(b"\n", 0, text.index(b".entry")):]
    with subprocess.Popen(["ptx-fix", "-q", "--maxnreg", "64", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as run:
        assert run.stdin
        sent = run.stdin.write(text)
        while sent < 400e6:
            sent += run.stdin.write(kernels)
        run.stdin.flush()
        # rusage would count this script's own memory, which the child had before exec.
        peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())[0]) / 1024
    met = run.returncode == 0 and peak < 8
    missed.extend([] if met else ["pipe"])
    print(f"\nPTX of {sent:,} bytes through a pipe\n  peak memory {peak:.1f} MiB"
          f"  target: under 8 MiB, {'met' if met else 'MISSED'}")


def rocsparse() -> Path:
    return library("librocsparse.so.0") or sys.exit("rocSPARSE is missing")


def rocsparse_members() -> list[tuple[int, int, int]]:
    """The note size, size and offset of each code object."""
    members = []
    with open(rocsparse(), "rb") as file:
        for start in range(0, rocsparse().stat().st_size, 4096):
            table = os.pread(file.fileno(), 4096, start)
            at = 32
            for _ in range(table[24] if table.startswith(b"__CLANG_OFFLOAD_BUNDLE__") else 0):
                offset, size, name = struct.unpack_from("<QQQ", table, at)
                at += 24 + name
                if size:
                    note, = struct.unpack("<I", os.pread(file.fileno(), 4, start + offset + 0x204))
                    members.append((note, size, start + offset))
    return members


def largest_note() -> bytes:
    _, size, offset = max(rocsparse_members())
    with open(rocsparse(), "rb") as file:
        return os.pread(file.fileno(), size, offset)


def bench_object() -> None:
    path = made("large.hsaco", largest_note)
    subprocess.run(["llvm-objcopy-22", "--dump-section=.note=note", path, "unused.hsaco"], check=True)
    compare(f"Code object of {Path(path).stat().st_size:,} bytes: "
            f"add a required size to all kernels in a note of {Path('note').stat().st_size:,}", {
                "cp": ["cp", path, "out/k"],
                "amdgpu-note-patch": ["amdgpu-note-patch", "--reqd", "1", path, "-o", "out/k"],
                "read and write": ["copy", path, "out/k"],
                "llvm-objcopy (same size; cannot grow)":
                    ["llvm-objcopy-22", "--update-section=.note=note", path, "out/k"]}, 41, most=2.0)


def compare_with_listing_and_copy(title: str, path: Path, edit: list[str]) -> None:
    compare(f"{path.name}, of {path.stat().st_size:,} bytes: {title}", {
        "a listing, then a copy": ["sh", "-c", 'launchbounds list "$0" && exec copy "$0" out/k', str(path)],
        "launchbounds edit": ["sh", "-c", 'exec "$@"', "sh", "launchbounds", "edit", *edit, str(path), "-o", "out/k"]},
            11, most=2.0)


def bench_finished() -> None:
    path = library("librocrand.so.1") or sys.exit("rocRAND is missing")
    listing = subprocess.check_output(["launchbounds", "list", "--json", path], text=True)
    kernel = ["-k", re.findall(r'"symbol":"(\w+)"', listing)[0]]
    compare_with_listing_and_copy("one AMDGPU kernel, in place", path, [*kernel, "--max-threads", "64"])
    compare_with_listing_and_copy("one AMDGPU kernel, with its section moved", path, [*kernel, "--required-threads", "64"])


def bench_scaling() -> None:
    def symbols(count: int) -> list[str]:
        return [f"_ZN3app7k{n:06}IiEEvv" for n in range(count)]

    def command(count: int, options: list[str]) -> list[str]:
        Path(f"{count}.ptx").write_text(".version 8.0\n.target sm_90\n" + "".join(
            f".visible .entry {name}()\n{{\n\tret;\n}}\n" for name in symbols(count)))
        return ["ptx-fix", *options, f"{count}.ptx", "-o", "out/k"]

    def patterns(count: int, form: str) -> list[str]:
        return [form.format(n) for n in range(0, count, 10)]

    def as_options(count: int, form: str) -> list[str]:
        return command(count, ["--maxntid", "128", *("-k" + pattern for pattern in patterns(count, form))])

    def as_rules(count: int, form: str, keys: str = "max_threads: 128") -> list[str]:
        Path(f"{count}.yaml").write_text("rules:\n" + "".join(
            f"  - kernel: '{pattern}'\n    {keys}\n" for pattern in patterns(count, form)))
        return command(count, ["--rules", f"{count}.yaml"])

    def as_launches(count: int, form: str) -> list[str]:
        return as_rules(count, form, "launches: [{block: 16x8, count: 10, ns: 5000}]")

    def from_ir(count: int) -> list[str]:
        Path(f"{count}.ll").write_text("".join(
            f"define ptx_kernel void @{name}() {{\n  call void @f{n}()\n  ret void\n}}\n"
            f"define void @f{n}() {'!reqd_work_group_size !0' * (n == 0)} {{\n"
            f"  call void @f{(n + 1) % count}()\n  ret void\n}}\n" for n, name in enumerate(symbols(count)))
            + "!0 = !{i32 64, i32 1, i32 1}\n")
        return command(count, ["--from-ir", f"{count}.ll"])

    exact, literal_start, pasted = "app::k{:06}", "app::k{:06}<*>", "void app::k{:06}<int>()"
    cases: list[tuple[str, Callable[[int, str], list[str]], str]] = [
        ("Exact-name rules", as_rules, exact), ("Rules with a literal start", as_rules, literal_start),
        ("Exact -k patterns", as_options, exact), ("-k patterns with a literal start", as_options, literal_start),
        ("Launch rules with pasted names", as_launches, pasted),
        *((f"Rules like {form.format(0)}", as_rules, form) for form in ("*::k{:06}", "*k{:06}*", "app::*{:06}<*>"))]
    for title, make, form in cases:
        compare(title, {"10,000 kernels, 1,000 patterns": make(10_000, form),
                        "100,000 kernels, 10,000 patterns": make(100_000, form)}, 21, most=12)
    compare("IR in which every function is on one cycle of calls", {
        "10,000 kernels": from_ir(10_000), "100,000 kernels": from_ir(100_000)}, 21, most=12)


def bench_names() -> None:
    def rules(count: int, kernels: int) -> list[str]:
        name = f"names-{count}-{kernels}"
        Path(f"{name}.ptx").write_text(".version 8.0\n.target sm_90\n" + "".join(
            f".visible .entry _ZN3app7k{n:06}Ev()\n{{\n\tret;\n}}\n" for n in range(kernels)))
        Path(f"{name}.yaml").write_text("rules:\n" + "".join(
            f'  - {{kernel: "*::k{n:06}", max_threads: 128}}\n' for n in range(count)))
        return ["ptx-fix", "--rules", f"{name}.yaml", f"{name}.ptx", "-o", "out/k"]

    def trace(count: int) -> list[str]:
        Path(f"{count}.csv").write_text("Duration (ns),BlkX,BlkY,BlkZ,Name\n" + "".join(
            f'90,256,1,1,"void run<solve(Grid<{n}>&)::{{lambda(int)#1}}>(int)"\n' for n in range(count)))
        return ["kernel-launches", f"{count}.csv", "--bounds", "-o", "out/launches.yaml"]

    def traced_rules(count: int) -> list[str]:
        Path(f"lambdas-{count}.yaml").write_bytes(subprocess.check_output([*trace(count)[:-1], "-"]))
        Path(f"lambdas-{count}.ptx").write_text(".version 8.0\n.target sm_90\n" + "".join(
            f".visible .entry _Z3runIZ5solveR4GridILi{n}EEEUliE_Evi()\n{{\n\tret;\n}}\n" for n in range(count)))
        return ["ptx-fix", "-Werror=unused-rule", "--rules", f"lambdas-{count}.yaml", f"lambdas-{count}.ptx", "-o", "out/k"]

    compare("*::name rules, for 10,000 kernels", {
        "1,000 rules": rules(1_000, 10_000), "10,000 rules": rules(10_000, 10_000)}, 11, most=12)
    compare("*::name rules, one for each kernel", {
        "2,000 kernels": rules(2_000, 2_000), "20,000 kernels": rules(20_000, 20_000)}, 11, most=12)
    for title, make in ("Lambdas' names in a trace", trace), ("That trace's rules, applied to its kernels", traced_rules):
        compare(title, {"1,000 names": make(1_000), "10,000 names": make(10_000)}, 11, most=12)


def least_heap(command: list[str]) -> int:
    """The smallest limit on private memory, in MiB and as a power of two, under which it works."""
    def works(limit: int) -> bool:
        return subprocess.run(command, capture_output=True, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (limit << 20, limit << 20))).returncode == 0

    return next(1 << power for power in range(16) if works(1 << power))


def bench_audit() -> None:
    extract = 'cd out && ln -s "$0" lib && llvm-objdump-22 --offloading lib && llvm-readobj-22 --notes lib.*gfx*'
    ours = ["amdgpu-note-patch", "--list", str(rocsparse())]
    compare(f"List rocSPARSE, {rocsparse().stat().st_size:,} bytes", {
        "amdgpu-note-patch --list": ours,
        "llvm-objdump and llvm-readobj": ["sh", "-c", extract, str(rocsparse())]}, 3, least=10)
    print(f"  heap: under {least_heap(ours)} MiB; "
          f"the largest member has {max(size for _, size, _ in rocsparse_members()) >> 20} MiB")
    for name in "libcurand.so.10", "libcusparse.so.12":
        path = library(name) or sys.exit(f"{name} is missing")
        ours = ["ptx-fix", "--list", str(path)]
        compare(f"List {name}, {path.stat().st_size:,} bytes", {
            "ptx-fix --list": ours,
            "cuobjdump -res-usage -ptx": ["cuobjdump", "-res-usage", "-ptx", str(path)]}, 3, least=2)
        print(f"  heap: under {least_heap(ours)} MiB")

    cusparse = library("libcusparse.so.12") or sys.exit("cuSPARSE is missing")
    for program, path in ("ptx-fix", cusparse), ("amdgpu-note-patch", rocsparse()):
        listing = {"--list of the release": [released(program), "--list", str(path)]}
        resources = [program, "--list", "--resources", str(path)]
        with open("baseline.json", "wb") as baseline:
            subprocess.run([*resources, "--json"], stdout=baseline, check=True)
        compare(f"Resources of {path.name}", {
            **listing, "--list --resources": resources, "the same as JSON": [*resources, "--json"]}, 7, most=1.3)
        compare(f"{path.name} against a baseline of {Path('baseline.json').stat().st_size:,} bytes", {
            **listing, "--check --baseline": [program, "--check", "--baseline", "baseline.json", str(path)]},
            7, most=2.0)
    compare(f"Resources of {cusparse.name}, beside cuobjdump", {
        "ptx-fix --list --resources": ["ptx-fix", "--list", "--resources", str(cusparse)],
        "cuobjdump -res-usage": ["cuobjdump", "-res-usage", str(cusparse)]}, 3, least=2)


def namesakes(count: int, seed: int) -> str:
    """One file of kernels with one name. No two have the same figures, in it or in that of the next seed."""
    chance = random.Random(seed)
    path = Path(f"namesakes-{count}-{seed}.s")
    path.write_text(".amdgpu_metadata\n---\namdhsa.target: amdgcn-amd-amdhsa--gfx90a\namdhsa.kernels:\n" + "".join(
        "  - .name: k\n    .max_flat_workgroup_size: 256\n    .wavefront_size: 64\n    .sgpr_count: 16\n"
        f"    .vgpr_count: {chance.randrange(8, 256)}\n    .vgpr_spill_count: {chance.randrange(100)}\n"
        f"    .sgpr_spill_count: 0\n    .group_segment_fixed_size: {chance.randrange(32768)}\n"
        f"    .private_segment_fixed_size: {8 * n + 4 * seed}\n"
        for n in chance.sample(range(count), count)) + "...\n.end_amdgpu_metadata\n")
    return str(path)


def bench_diff() -> None:
    for path in library("libcusparse.so.12") or sys.exit("cuSPARSE is missing"), rocsparse():
        compare(f"{path.name} against itself", {
            "launchbounds list": ["launchbounds", "list", str(path)],
            "launchbounds diff": ["launchbounds", "diff", str(path), str(path)]}, 3, most=2.5)
    compare("Namesakes in one file, each changed in its own way", {
        f"{count:,} kernels": ["launchbounds", "diff", "--fail-on=never", namesakes(count, 1), namesakes(count, 2)]
        for count in (2_000, 20_000)}, 7, most=12)


def bench_cubins() -> None:
    edit, parts = bench_rebuild.commands()
    medians = median_seconds({"edit": edit, **{name: command for name, (_, command) in parts.items()}}, cpu_seconds, 7)
    allowed = sum(factor * medians[name] for name, (factor, _) in parts.items())
    met = medians["edit"] <= allowed
    missed.extend([] if met else ["cubins"])
    print(f"\nOne kernel in a library of {Path('libkernels.so').stat().st_size:,} bytes, with two cubins to assemble again")
    for name, (factor, _) in parts.items():
        print(f"  {name:38} {medians[name] * 1000:10.2f} ms  counted {factor} times")
    print(f"  {'launchbounds edit':38} {medians['edit'] * 1000:10.2f} ms {medians['edit'] / allowed:8.2f}x"
          f"  target: at most their sum, {'met' if met else 'MISSED'}")


def bench_traces() -> None:
    missed.extend(bench_launches.bench_launches())


def bench_tuner() -> None:
    missed.extend(bench_tune.bench_tune())


def bench_wrappers() -> None:
    for title, commands in bench_wrap.comparisons():
        compare(title, commands, 5, most=1.2)


def bench_build() -> None:
    """Both trees start from a copy of their sources, configured with no options. Only make is timed."""
    listers = {"the newest release": f"git archive {RELEASES[-1]}",
               "this tree": "git ls-files -zco --exclude-standard | tar -c --null --ignore-failed-read -T -"}
    with tempfile.TemporaryDirectory(dir=".") as work:
        builds = {}
        for number, (name, lister) in enumerate(listers.items()):
            folder = Path(work, str(number)).resolve()
            (folder / "build-aux/m4").mkdir(parents=True)
            script = f'(cd "$0" && {lister}) | tar -x && autoreconf --install && ./configure'
            subprocess.run(["sh", "-c", script, ROOT], cwd=folder, check=True, capture_output=True)
            builds[name] = ["sh", "-c", f'make -C "$0" clean && make -C "$0" -j{os.cpu_count()}', str(folder)]
        compare("A clean build", builds, 3, most=0.6)


GROUPS = {"ptx": bench_ptx, "nvcc": bench_nvcc, "small": bench_small, "pipe": bench_pipe, "object": bench_object,
          "finished": bench_finished, "cubins": bench_cubins,
          "scaling": bench_scaling, "names": bench_names, "audit": bench_audit, "diff": bench_diff,
          "traces": bench_traces, "tuner": bench_tuner, "wrappers": bench_wrappers, "build": bench_build}
for group in sys.argv[1:] or GROUPS:
    GROUPS.get(group, lambda: sys.exit(f"unknown group {group}"))()
shutil.rmtree(OUT, ignore_errors=True)
sys.exit("\nMissed: " + "; ".join(missed) if missed else None)
