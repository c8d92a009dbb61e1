"""The compiles that scripts/bench compares: through a wrapper, and with the same bound in the source."""
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator

Commands = dict[str, list[str]]
CASES = Path(__file__).resolve().parent.parent / "tests/cases"
KERNEL = "__attribute__((global))"


def tiles(count: int) -> str:
    """Kernels that keep the optimiser and the register allocator busy."""
    text = (CASES / "hip/tile.hip").read_text()
    text = text.replace("__builtin_amdgcn_workgroup_id_x()", "blockIdx.x")
    text = text.replace("__builtin_amdgcn_workitem_id_x()", "threadIdx.x")
    return "".join(text.replace(" tile(", f" tile{n}(") for n in range(count))


def small_kernels(count: int) -> str:
    """Much IR and little work on it, so the text between the two halves of a job costs the most."""
    return "".join(f'extern "C" {KERNEL} void tile{n}(float *p) {{ p[threadIdx.x] = p[blockIdx.x] * {n}; }}\n'
                   for n in range(count))


def pair(compiler: str, toolkit: str, options: list[str], name: str, source: str) -> Commands:
    Path(name).write_text(source)
    Path("bounded-" + name).write_text(source.replace(KERNEL, KERNEL + " __launch_bounds__(256)"))
    return {"the bound in the source": [compiler, *options, "-c", "bounded-" + name, "-o", "out/k.o"],
            "the bound in a rule": [f"{toolkit}/bin/{compiler}", *options, "-c", name, "-o", "out/k.o"]}


def launched(compiler: str, options: list[str], name: str) -> Commands:
    """For a source that `pair` has written."""
    words = [compiler, *options, "-c", name, "-o", "out/k.o"]
    wrap = ["env", f"XDG_STATE_HOME={Path.cwd()}/state", "launchbounds", "wrap", "--rules", "wrap.yaml"]
    # The first compile makes the launcher's toolkit.
    subprocess.run([*wrap, "--", compiler, "--version"], check=True, capture_output=True)
    return {"the bound in the source": [compiler, *options, "-c", "bounded-" + name, "-o", "out/k.o"],
            "the launcher, with --keep": [*wrap, "--keep", "kept", "--", *words]}


def comparisons() -> Iterator[tuple[str, Commands]]:
    """Titles and commands, for the current directory. The first command of each is the unit."""
    nvcc = Path(shutil.which("nvcc") or sys.exit("nvcc is missing")).resolve()
    Path("wrap.yaml").write_text('rules: [{kernel: "tile*", max_threads: 256}]\n')
    for wrapper, toolkit, real in [("ptxas-wrap", "cuda-kit", ["--cuda", str(nvcc.parent.parent)]),
                                   ("hip-wrap", "hip-kit", ["--compiler", "hipcc"])]:
        subprocess.run([wrapper, "--make-toolkit", toolkit, *real, "--rules", "wrap.yaml"], check=True)

    yield "nvcc: 8 large kernels", pair("nvcc", "cuda-kit", ["-arch=sm_90"], "tiles.cu", tiles(8))
    header, options = "#include <hip/hip_runtime.h>\n", ["--offload-arch=gfx90a"]
    yield "hipcc: 8 large kernels", pair("hipcc", "hip-kit", options, "tiles.hip", header + tiles(8))
    yield "hipcc: 400 small kernels", pair("hipcc", "hip-kit", options, "small.hip", header + small_kernels(400))
    yield "the launcher and nvcc: 8 large kernels", launched("nvcc", ["-arch=sm_90"], "tiles.cu")
    yield "the launcher and hipcc: 400 small kernels", launched("hipcc", options, "small.hip")
