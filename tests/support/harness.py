"""What the command-line and oracle tests share. `make check` sets BUILD_DIR."""
import concurrent.futures
import functools
import json
import math
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest

from support import cubin

ROOT = pathlib.Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
SAMPLES = CASES / "containers" / "samples"
EXAMPLES = ROOT / "data" / "examples"
BUILD = pathlib.Path(os.environ.get("BUILD_DIR", ROOT / "build" / "default")).resolve()
BIN = BUILD
# Under --disable-static-deps the programs in the build are libtool's scripts, and tests need the executables.
if (BUILD / ".libs/ptx-fix").exists():
    BIN = BUILD / ".libs"
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [str(BIN), os.environ.get("LD_LIBRARY_PATH")]))
EMULATOR = shlex.split(os.environ.get("EMULATOR", ""))
INSTRUMENTED = re.search("-fsanitize|--coverage", os.environ.get("BUILD_CFLAGS", ""))
TOOLS = pathlib.Path(os.environ.get("LAUNCHBOUNDS_TOOLS")
                     or pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache", "launchbounds"))
PROGRAMS = "launchbounds", "ptx-fix", "amdgpu-note-patch", "ptx-tune", "amdgpu-tune", "ptxas-wrap", "hip-wrap"
if (BIN / "kernel-launches").exists():  # configure can leave it out
    PROGRAMS += ("kernel-launches",)
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
# A later LLVM may stand in for the newest that the tests know. These programs generate no code, so an earlier one may too.
NEWEST_LLVM, OLDEST_BINUTILS = 22, 19
BINUTILS = "llvm-readobj", "llvm-nm", "llvm-objcopy", "llvm-strip", "llvm-cxxfilt", "ld.lld"

native_only = unittest.skipIf(EMULATOR, "the programs run under an emulator")
plain_build_only = unittest.skipIf(EMULATOR or INSTRUMENTED, "needs a plain, native build")
needs_libdw = unittest.skipIf(not os.environ.get("REQUIRE_TOOLS") and os.environ.get("WITH_LIBDW") == "no",
                              "the build is without libdw")


def missing(what):
    """A user may lack a judge; CI may not."""
    if os.environ.get("REQUIRE_TOOLS"):
        raise AssertionError(f"{what} is missing")
    raise unittest.SkipTest(f"{what} is missing")


@functools.cache
def find_tool(name):
    """Tests name LLVM's programs as Debian does, "llc-22". Elsewhere that is plain "llc", which must then be
    of the same major version, since the expected results depend on it."""
    versioned = re.fullmatch(r"(.+)-(\d+)", name)
    if shutil.which(name) or not versioned:
        return shutil.which(name)
    plain, wanted = shutil.which(versioned[1]), int(versioned[2])
    if not plain:
        return None
    banner = subprocess.run([plain, "--version"], capture_output=True, text=True).stdout
    major = re.search(r"(?:version|LLD) (\d+)\.", banner)
    if not major:
        return None
    oldest = OLDEST_BINUTILS if versioned[1] in BINUTILS else wanted
    newest = math.inf if wanted == NEWEST_LLVM else wanted
    return plain if min(oldest, wanted) <= int(major[1]) <= newest else None


def tool(name):
    return find_tool(name) or missing(name)


def llvm_versions(*versions):
    """Those of them that are installed, so that a machine with one LLVM still runs the test. CI needs them all."""
    found = [version for version in versions if find_tool(f"llc-{version}")]
    if not found or (os.environ.get("REQUIRE_TOOLS") and len(found) < len(versions)):
        missing(f"LLVM {min(set(versions) - set(found))}")
    return found


def first_file(what, *paths):
    return next((pathlib.Path(p) for p in paths if os.path.exists(p)), None) or missing(what)


@functools.cache
def cuda_root():
    """nvcc is asked, since the one on PATH may be a script that starts the real one."""
    steps = subprocess.run([tool("nvcc"), "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True)
    return pathlib.Path(re.search(r"^#\$ _HERE_=(.*)", steps.stderr, re.M)[1]).resolve().parent


@functools.cache
def cuda_release():
    banner = subprocess.run([tool("nvcc"), "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.search(r"release (\d+)\.(\d+)", banner).groups()))


def cuda_file(name):
    root = cuda_root()
    return first_file(name, *(base / sub / name for base in (root, root / "targets/x86_64-linux")
                              for sub in ("lib64", "lib", "include", "lib64/stubs", "lib/stubs")))


def system_library(name):
    """Debian keeps libraries in a directory for each architecture, Fedora in lib64, and ROCm in its own."""
    directories = *pathlib.Path("/usr/lib").glob("*-linux-*"), "/usr/lib64", "/usr/lib", "/opt/rocm/lib"
    return first_file(name, *(pathlib.Path(directory, name) for directory in directories)).resolve()


def command(program, *arguments):
    start = [*EMULATOR, BIN / program] if program in PROGRAMS else [tool(str(program))]
    return [str(word) for word in (*start, *arguments)]


@functools.cache
def ways_in():
    """Each subcommand that this build has, as in "launchbounds list", and each other program."""
    overview = subprocess.run(command("launchbounds"), capture_output=True, text=True, check=True).stdout
    jobs = [job for job in re.findall(r"^  ([a-z]+)  ", overview, re.M)
            if job not in ("launches", "time") or "kernel-launches" in PROGRAMS]
    return [f"launchbounds {job}" for job in jobs] + [program for program in PROGRAMS if program != "launchbounds"]


def in_parallel(function, items):
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


def ptx(*directives, name="k", header=HEADER, body="ret;"):
    lines = "".join(line + "\n" for line in directives)
    return f"{header}.visible .entry {name}()\n{lines}{{\n\t{body}\n}}\n"


def module(*names):
    return HEADER + "".join(ptx(name=name, header="") for name in names)


class Result:
    def __init__(self, done):
        self.status, self.bytes = done.returncode, done.stdout
        self.out = done.stdout.decode("utf-8", "surrogateescape")
        self.err = done.stderr.decode("utf-8", "surrogateescape")
        self.ids = re.findall(r"(?:error|warning): .* \[([a-z-]+)\]$", self.err, re.M)

    def records(self, kind):
        return [r for r in map(json.loads, self.out.splitlines()) if r["type"] == kind]


class Case(unittest.TestCase):
    maxDiff = 4000

    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.dir = pathlib.Path(directory.name).resolve()

    def write(self, name, content):
        if isinstance(content, pathlib.Path):
            content = content.read_bytes()
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def script(self, name, text):
        path = self.write(name, "#!/bin/sh\n" + text)
        path.chmod(0o755)
        return path

    def run_program(self, program, *arguments, input=b"", status=0, ids=None, env=None, **options):
        """Runs ours or another's. `status` and `ids` are asserted unless they are None."""
        words = command(program, *arguments)
        result = Result(subprocess.run(
            words, input=input.encode() if isinstance(input, str) else input, capture_output=True,
            env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
            **{"cwd": self.dir, "timeout": 600, **options}))
        context = f"{shlex.join(words)[:2000]}\n{result.err[-3000:]}"
        if status is not None:
            self.assertEqual(result.status, status, context)
        if ids is not None:
            self.assertEqual(result.ids, ids, context)
        return result

    def fix(self, *arguments, **options):
        return self.run_program("ptx-fix", *arguments, **options)

    def patch(self, *arguments, **options):
        return self.run_program("amdgpu-note-patch", *arguments, **options)

    def launchbounds(self, *arguments, **options):
        return self.run_program("launchbounds", *arguments, **options)

    def kernels(self, program, *arguments, **options):
        return self.run_program(program, "--list", "--json", *arguments, **options).records("kernel")

    def bounds(self, program, *arguments, **options):
        return {k["symbol"]: k["bounds"] for k in self.kernels(program, *arguments, **options)}

    def cubin_of(self, text, arch="sm_90"):
        """What ptxas records for each kernel."""
        with tempfile.TemporaryDirectory() as directory:
            source, output = pathlib.Path(directory, "k.ptx"), pathlib.Path(directory, "k.cubin")
            source.write_bytes(text.encode() if isinstance(text, str) else text)
            self.run_program("ptxas", "-arch", arch, source, "-o", output)
            return cubin.kernel_bounds(output.read_bytes())

    def readobj(self, path):
        return launch_keys(self.run_program("llvm-readobj-22", "--notes", path).out)

    def compile_helper(self, name, *flags):
        output = BUILD / "tests" / f"{name}.helper"
        source = ROOT / "tests" / "tools" / f"{name}.c"
        if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
            output.parent.mkdir(exist_ok=True)
            fresh = output.with_name(f"{name}.{os.getpid()}.helper")
            self.run_program("cc", "-O1", source, "-o", fresh, *flags)
            fresh.replace(output)
        return output

    def comgr(self, path):
        """The launch keys as the runtimes see them, in the form of launch_keys."""
        system_library("libamd_comgr.so")
        lines = self.run_program(self.compile_helper("comgr-dump", "-lamd_comgr"), "--hip-size", path).out
        found = {}
        for name, *fields in map(str.split, lines.splitlines()):
            values = dict(field.split("=") for field in fields)
            found[name] = {key: [int(n) for n in values[key].split(",")]
                           for key in ("reqd", "hint", "max_flat") if values[key] != "-"}
        return found

    def assert_clean_directory(self):
        self.assertEqual(list(self.dir.rglob("*launchbounds-*")), [])


def launch_keys(notes):
    """{name: {"reqd": [...], "hint": [...], "max_flat": [N]}} from llvm-readobj --notes."""
    assert "Invalid" not in notes, notes
    keys = {"reqd": "reqd_workgroup_size", "hint": "workgroup_size_hint",
            "max_flat": "max_flat_workgroup_size"}
    found = {}
    for kernel in re.split(r"^  - (?=\.)", notes, flags=re.M)[1:]:
        kernel = "    " + kernel
        name = re.search(r"^    \.name: +(?:!str )?'?(.*?)'?$", kernel, re.M)[1]
        matches = {short: re.search(rf"^    \.{key}:((?:\s+-? ?\d+$)+)", kernel, re.M)
                   for short, key in keys.items()}
        found[name] = {short: [int(n) for n in re.findall(r"\d+", match[1])]
                       for short, match in matches.items() if match}
    return found


def main():
    """Exits 77 if everything was skipped, and prints the counts that scripts/test adds up."""
    result = unittest.main(exit=False, verbosity=2).result
    failed, skipped = ({getattr(test, "test_case", test).id() for test, _ in tests}
                       for tests in (result.failures + result.errors, result.skipped))
    passed = result.testsRun - len(failed | skipped)
    print(f"cases: {passed} {len(failed)} {len(skipped - failed)}")
    sys.exit(1 if failed else 0 if passed else 77)
