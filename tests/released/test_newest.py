"""Holds this build to the commands and the C interface of the newest release. scripts/test-released runs this."""
import collections
import json
import os
import pathlib
import re
import subprocess
import tempfile

from released import commands
from released.corrections import ADDED_RECORDS, CORRECTIONS, REMOVED_OPTIONS
from support.harness import BUILD, CASES, ROOT, Case, in_parallel, main, ptx

OLD = pathlib.Path(os.environ["RELEASE_DIR"])
SAME_MESSAGES = bool(os.environ.get("SAME_MESSAGES"))
LIBRARY = ".libs/liblaunchbounds.so"

Outcome = collections.namedtuple("Outcome", "status out err edited")


def run(build, words, files):
    """Runs the command, whose last word is its input, in a directory of its own."""
    with tempfile.TemporaryDirectory() as directory:
        for name, content in files.items():
            path = pathlib.Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else pathlib.Path(content).read_bytes())
        done = subprocess.run([build / words[0], *words[1:]], cwd=directory, capture_output=True, timeout=60)
        return Outcome(done.returncode, done.stdout, done.stderr, pathlib.Path(directory, words[-1]).read_bytes())


def keeps(old, new):
    """Whether a JSON value says all that it said. Fields may be added, and messages reworded."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return old == new
    return all(key in new and (key in ("message", "notes") or keeps(value, new[key])) for key, value in old.items())


def split_records(text):
    """Returns the diagnostics, and all other records."""
    records = [json.loads(line) for line in text.splitlines()]
    return ([record for record in records if record["type"] == "diagnostic"],
            [record for record in records if record["type"] != "diagnostic"])


def keeps_records(old, new):
    """Diagnostics may be added and may move; no other record may, but for the types in ADDED_RECORDS."""
    (old_diagnostics, old_results), (new_diagnostics, new_results) = split_records(old), split_records(new)
    new_results = [record for record in new_results if record["type"] not in ADDED_RECORDS]
    return (len(old_results) == len(new_results) and all(map(keeps, old_results, new_results))
            and all(any(keeps(record, other) for other in new_diagnostics) for record in old_diagnostics))


def names_in(messages):
    return set(re.findall(rb"\[([a-z-]+)\]$", messages, re.M))


def difference(words, old, new):
    """What this build does otherwise, or None. Of a command that failed, only the status is promised."""
    if old.status != new.status:
        return f"exit status {old.status} became {new.status}: {new.err[:300]}"
    if SAME_MESSAGES and (old.out, old.err) != (new.out, new.err):
        return f"the messages differ:\n{(old.out + old.err).decode()}\n{(new.out + new.err).decode()}"
    if old.edited != new.edited:
        return "the file's bytes differ"
    if old.status != 0:
        return None
    if not (keeps_records(old.out, new.out) if "--json" in words else old.out == new.out):
        return f"the output differs:\n{old.out[:600]}\n{new.out[:600]}"
    if not names_in(old.err) <= names_in(new.err):
        return f"a diagnostic is gone: {names_in(old.err) - names_in(new.err)}"
    return None


def compare(job):
    words, files = job
    old, new = run(OLD, words, files), run(BUILD, words, files)
    made = " ".join(repr(content) for content in files.values() if isinstance(content, bytes))
    return f"{' '.join(words)} {made}".strip(), old.status, difference(words, old, new)


class Programs(Case):
    def test_commands_give_the_same_results(self):
        results = in_parallel(compare, [*commands.over_cases(), *commands.over_traces(), *commands.over_random_requests(3000)])
        used, broken = set(), []
        for line, status, what in results:
            excuses = [correction for correction in CORRECTIONS if what and re.search(correction.command, line)
                       and (status != 0 or not correction.only_if_it_failed)]
            used.update(excuses)
            if what and not excuses:
                broken.append(f"{line}\n    {what}")
        succeeded = sum(status == 0 for _, status, _ in results)
        print(f"{len(results)} commands, of which {succeeded} succeeded in the release")
        self.assertFalse(bool(broken), f"{len(broken)} differ, such as:\n" + "\n".join(broken[:40]))
        self.assertEqual([correction for correction in CORRECTIONS if correction not in used], [])
        self.assertGreater(succeeded, len(results) / 4)

    def test_every_option_and_diagnostic_name_is_still_known(self):
        for program in "ptx-fix", "amdgpu-note-patch", "ptx-tune", "amdgpu-tune", "ptxas-wrap", "hip-wrap", \
                "kernel-launches":
            old, new = (set(re.findall(r"(?<= )--?[a-zA-Z][a-z-]*", self.run_program(build / program, "--help").out))
                        for build in (OLD, BUILD))
            self.assertEqual(old - new, REMOVED_OPTIONS.get(program, set()), program)
        names = re.findall(r'"([a-z-]+)"', (OLD / "src/base/diag_names.def").read_text())
        self.assertGreater(len(names), 40)
        self.fix("--list", *(f"-W{name}" for name in names), "-", input=ptx())

    def test_the_tuner_keeps_its_fields(self):
        ptxas = self.script("ptxas", """echo "ptxas info : Compiling entry function 'k' for 'sm_90'"
            echo 'ptxas info : Used 64 registers, used 1 barriers, 100 bytes smem'""")
        old, new = (self.run_program(build / "ptx-tune", "--ptxas", ptxas, "--threads", "256", "--json", "--all",
                                     "--goal", "occupancy", "-k", "k", "-", input=ptx()) for build in (OLD, BUILD))
        self.assertTrue(old.records("candidate"))
        self.assertTrue(keeps_records(old.out, new.out), old.out + new.out)


class Library(Case):
    def test_a_program_linked_to_it_runs_against_ours(self):
        self.run_program("cc", "-I", OLD / "src", ROOT / "tests/released/client.c", OLD / LIBRARY, "-o", "client")
        old, new = (self.run_program(self.dir / "client", CASES / "amdgpu/v5.hsaco",
                                     env={"LD_LIBRARY_PATH": build / ".libs"}).out for build in (OLD, BUILD))
        self.assertIn(".maxntid 64", old)
        self.assertEqual(old, new)

    def test_abidiff_finds_only_additions(self):
        """Types that only an inner header defines are opaque to clients, and may change."""
        # Without it abidiff compares no types, and passes in spite of --fail-no-debug-info.
        self.assertTrue(b".debug_info" in (BUILD / LIBRARY).read_bytes(), "the library was built without -g")
        for name, tree in ("old", OLD), ("new", ROOT):
            (self.dir / name).mkdir()
            self.write(f"{name}/launchbounds.h", tree / "src/launchbounds.h")
        result = self.run_program("abidiff", "--no-added-syms", "--fail-no-debug-info", "--leaf-changes-only",
                                  "--headers-dir1", "old", "--headers-dir2", "new",
                                  "--suppressions", ROOT / "tests/released/grown-structs.abignore",
                                  OLD / LIBRARY, BUILD / LIBRARY, status=None)
        self.assertEqual(result.status, 0, result.out + result.err)

    def test_no_field_or_constant_has_moved(self):
        """abidiff passes over the constants that no function's type names, and over a struct that has also grown."""
        header = re.sub(r"/\*.*?\*/", "", (OLD / "src/launchbounds.h").read_text(), flags=re.S)
        numbers = [name for body in re.findall(r"enum \w+ \{(.*?)\}", header, re.S)
                   for name in re.findall(r"LB_\w+", body)]
        for struct, body in re.findall(r"(struct \w+) \{(.*?)\}", header, re.S):
            for pointer, plain in re.findall(r"\(\*(\w+)\)[^;]*;|(\w+);", body):
                numbers += [f"offsetof({struct}, {pointer or plain})", f"sizeof((({struct} *)0)->{pointer or plain})"]
        self.write("layout.c", "#include <launchbounds.h>\n#include <stdio.h>\nint main(void) {\n"
                   + "".join(f'printf("{number} %d\\n", (int)({number}));\n' for number in numbers) + "}\n")
        layouts = []
        for tree in OLD, ROOT:
            self.run_program("cc", "-I", tree / "src", "layout.c", "-o", "layout")
            layouts.append(self.run_program(self.dir / "layout").out)
        self.assertGreater(len(numbers), 100)
        self.assertEqual(*layouts)


main()
