"""What scripts/bench compares for an edit of one kernel in a library of NVIDIA code."""
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "bench_kernels.cu"
MODULES, GPUS = 400, ("sm_80", "sm_90")


def make_library() -> None:
    """One object many times, and once in the namespace that is edited. Symbols are made local, so that the copies link."""
    targets = [f"-gencode=arch=compute_{gpu[3:]},code=[{gpu},compute_{gpu[3:]}]" for gpu in GPUS]
    for space in "bench", "edited":
        subprocess.run(["nvcc", *targets, f"-Dbench={space}", "-Xcompiler=-fPIC", "-c", SOURCE, "-o", f"{space}.o"], check=True)
        subprocess.run(["objcopy", "--wildcard", "--localize-symbol=*", "--remove-section=.group", f"{space}.o"], check=True)
    others = ["bench.o"] * (MODULES // 2)
    subprocess.run(["c++", "-shared", *others, "edited.o", *others[1:], "-o", "libkernels.so"], check=True)
    for gpu in GPUS:
        subprocess.run(["nvcc", f"-arch={gpu}", "-Dbench=edited", "-ptx", SOURCE, "-o", f"edited-{gpu}.ptx"], check=True)


def commands() -> tuple[list[str], dict[str, tuple[float, list[str]]]]:
    """The edit; and the parts of its allowance, each with its factor."""
    if not Path(f"edited-{GPUS[-1]}.ptx").exists():
        make_library()
    parts = {"launchbounds list": (2.0, ["launchbounds", "list", "libkernels.so"]),
             "cp": (1.0, ["cp", "--reflink=never", "libkernels.so", "out/k"])}
    for gpu in GPUS:
        parts[f"ptxas for {gpu}"] = 2.5, ["ptxas", "-arch", gpu, f"edited-{gpu}.ptx", "-o", "out/k"]
    return ["launchbounds", "edit", "-k", "edited::multiply<float, 4, 12>", "--max-threads", "1024",
            "libkernels.so", "-o", "out/k"], parts
