"""Types into an interactive bash, and checks what its completion makes of the line."""
import csv
import os
import re

from support.harness import BIN, EXAMPLES, ROOT, Case, main, native_only, ways_in

TAB = "\t"
INSERT_ALL = "\x1b*"  # readline's insert-completions


def table(name):
    lines = (ROOT / "data" / name).read_text().splitlines()
    return list(csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t"))


@native_only
class Completion(Case):
    def arguments(self, keys):
        """The arguments that the program gets after these keys and Enter."""
        program = keys.split()[0]
        session = f'. "$COMPLETION"\n{program}() {{ printf "%s\\n" "$@"; }}\n{keys}\n'
        settings = {"COMPLETION": ROOT / "data/completion.bash", "HISTFILE": "", "INPUTRC": os.devnull,
                    "TERM": "dumb", "PATH": f"{self.dir}/bin:{BIN}:{os.environ['PATH']}"}
        done = self.run_program("bash", "--norc", "-i", input=session, env=settings, start_new_session=True)
        self.assertNotRegex(done.err, "compopt|compgen|_launchbounds")
        return done.out.splitlines()

    def offered(self, line):
        """All that could take the place of the last word."""
        words_before = len(line.split(" ")) - 2
        return set(self.arguments(line + INSERT_ALL)[words_before:])

    def test_the_options_are_those_of_help(self):
        for program in ways_in():
            with self.subTest(program):
                text = self.run_program(*program.split(), "--help").out
                self.assertEqual(self.offered(f"{program} --"), set(re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", text, re.M)))

    def test_the_commands_are_those_of_the_overview(self):
        jobs = set(re.findall(r"^  ([a-z]+)  ", self.launchbounds().out, re.M))
        self.assertLess({"list", "check", "audit", "edit"}, jobs)
        self.assertEqual(self.offered("launchbounds "), jobs | {"help", "--help", "--version"})
        self.assertEqual(self.offered("launchbounds help "), jobs)

    def test_file_names_are_offered_only_where_a_file_is_expected(self):
        self.write("zz bounds.yaml", "")
        for program in ways_in():
            text = self.run_program(*program.split(), "--help").out
            for option, value in re.findall(r"^  (?:-\w, |    )(--[a-z-]+) (\S+)", text, re.M):
                with self.subTest(program=program, option=option):
                    expected = "zz bounds.yaml" if value == "FILE" else "zz"
                    self.assertEqual(self.arguments(f"{program} {option} zz{TAB}")[-2:], [option, expected])
        self.assertEqual(self.arguments(f"ptx-fix -Werror zz{TAB}"), ["-Werror", "zz bounds.yaml"])
        self.assertEqual(self.arguments(f"ptx-fix --rules=zz{TAB}"), ["--rules=zz bounds.yaml"])

    def test_values_are_completed_after_a_space_or_an_equals_sign(self):
        for keys, expected in [("ptx-tune --goal o", "--goal occupancy"),
                               ("amdgpu-tune --goal=s", "--goal=spills"),
                               ("amdgpu-tune --arch gfx95", "--arch gfx950"),
                               ("ptx-fix --target=sm_75", "--target=sm_75"),
                               ("ptx-fix --strip max_threads,mi", "--strip max_threads,min_blocks"),
                               ("amdgpu-note-patch --strip h", "--strip hint_threads"),
                               ("launchbounds list --sort o", "list --sort occupancy"),
                               ("launchbounds list --arch=gfx95", "list --arch=gfx950"),
                               ("launchbounds audit --arch sm_75", "audit --arch sm_75"),
                               ("launchbounds edit --strip min_blocks,h", "edit --strip min_blocks,hint_threads"),
                               ("launchbounds diff --fail-on n", "diff --fail-on never"),
                               ("launchbounds diff --fail-on=a", "diff --fail-on=any"),
                               ("launchbounds check -Wsp", "check -Wspills"),
                               ("ptx-fix -Wsp", "-Wspills"),
                               ("ptx-fix -W unb", "-W unbounded"),
                               ("ptx-fix -Wno-loo", "-Wno-loosen"),
                               ("ptx-fix -Werror=kep", "-Werror=kept-tighter"),
                               ("amdgpu-note-patch -Wno-error=par", "-Wno-error=partial-group")]:
            with self.subTest(keys):
                self.assertEqual(self.arguments(keys + TAB), expected.split())
        self.assertEqual(self.arguments(f"ptx-tune --goal={TAB}o{TAB}"), ["--goal=occupancy"])

    def test_toolkits_are_directories(self):
        (self.dir / "my kit").mkdir()
        self.write("my file", "")
        for start in "ptxas-wrap --make-toolkit", "ptxas-wrap --cuda", "hip-wrap --make-toolkit":
            self.assertEqual(self.arguments(f"{start} my{TAB}")[1], "my kit/")

    def test_compilers_are_programs(self):
        (self.dir / "bin").mkdir()
        self.script("bin/zz-clang", "")
        self.write("bin/zz-notes", "")
        for start in "amdgpu-tune --clang", "hip-wrap --compiler", "ptx-tune --ptxas":
            self.assertEqual(self.arguments(f"{start} zz-{TAB}")[1], "zz-clang")
            self.assertEqual(self.arguments(f"{start} ./b{TAB}z{TAB}")[1], "./bin/zz-clang")

    def test_the_architectures_are_those_of_the_tables(self):
        nvidia = {f"sm_{row['sm']}{suffix}" for row in table("nvidia-targets.tsv")
                  for suffix, column in (("", "isa"), ("a", "isa_a"), ("f", "isa_f")) if row[column] != "0"}
        self.assertEqual(self.offered("ptx-fix --arch "), nvidia)
        self.assertEqual(self.offered("amdgpu-tune --arch "), {row["name"] for row in table("amdgpu-targets.tsv")})

    def test_every_key_is_offered(self):
        keys = re.findall(r'^KEY\(\w+, \.name = "(\w+)"', (ROOT / "src/model/keys.def").read_text(), re.M)
        self.assertEqual(self.offered("ptx-fix --strip ") | self.offered("amdgpu-note-patch --strip "), {"all", *keys})

    def test_the_warnings_are_those_of_the_library(self):
        section = (ROOT / "docs/diagnostics.md").read_text().split("## Warnings")[1].split("\n## ")[0]
        documented = set(re.findall(r"^\| `([a-z-]+)`", section, re.M))
        known = set(re.findall(r'"([a-z-]+)"', (ROOT / "src/base/diag_names.def").read_text()))
        offered = self.offered("ptx-fix -W")
        # As a warning, `tool` is the tuner's own, and the library has that name only for errors.
        self.assertLessEqual({f"-W{name}" for name in documented & known - {"tool"}}, offered)
        self.fix("--list", *offered, EXAMPLES / "sample.ptx")


main()
