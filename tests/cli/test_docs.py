"""Keeps --help, the man pages and the list of diagnostics true."""
import re

from support.harness import BUILD, EXAMPLES, PROGRAMS, ROOT, Case, main, ways_in

LONG_OPTION = r"--[a-z][a-z-]*"


def page_behind(name):
    """The page that `name` leads to, which may be itself."""
    link = re.fullmatch(r"\.so man1/(.*)\n", (BUILD / "data/man" / name).read_text())
    return link[1] if link else name


def man_page(name):
    return (BUILD / "data/man" / page_behind(name)).read_text().replace("\\-", "-")


class Docs(Case):
    def test_help_and_man_page_name_the_same_options(self):
        helped = {}
        for way in ways_in():
            options = re.findall(rf"^  (?:-\w, |    )({LONG_OPTION})", self.run_program(*way.split(), "--help").out, re.M)
            self.assertGreater(len(options), 5, way)
            helped.setdefault(page_behind(f"{way.replace(' ', '-')}.1"), set()).update(options)
        self.assertIn("launchbounds-audit.1", helped)
        for page, options in helped.items():
            with self.subTest(page):
                tags = " ".join(re.findall(r"^\.TP\n(.*)", man_page(page), re.M))
                self.assertEqual(set(re.findall(LONG_OPTION, tags)), options)

    def test_the_overview_leads_to_every_commands_page(self):
        for way in ways_in():
            if " " in way:
                self.assertIn(rf"\fB{way.replace(' ', '-')}\fR(1)", man_page("launchbounds.1"))

    def test_the_library_page_names_every_public_function(self):
        header = (ROOT / "src/launchbounds.h").read_text()
        functions = set(re.findall(r"^LB_API [^(]*\b(lb_\w+)\(", header, re.M))
        named = set(re.findall(r"\\fB(lb_\w+)", man_page("launchbounds.3")))
        structs = set(re.findall(r"struct (lb_\w+)", header))
        self.assertGreater(len(functions), 40)
        self.assertEqual(named - structs, functions)

    def test_every_diagnostic_is_listed(self):
        names = set(re.findall(r'"([a-z-]+)"', (ROOT / "src/base/diag_names.def").read_text()))
        for path in (ROOT / "src").rglob("*.c"):
            names.update(re.findall(r'report\([^,;]+,\s*(?:LB_\w+|severity),\s*"([a-z-]+)"', path.read_text()))
            names.update(re.findall(r'(?:warn\(trace|fail\(reader), "([a-z-]+)"', path.read_text()))
        self.assertEqual(set(re.findall(r"^(?:\| )?`([a-z-]+)` (?:\||names)", (ROOT / "docs/diagnostics.md").read_text()
                                        .split("## Where the check differs")[0], re.M)), names)

    def test_the_library_names_no_program_or_option(self):
        strings = [text for path in (ROOT / "src").glob("*/**/*.[cd]*") if "programs" not in path.parts[-3:]
                   for text in re.findall(r'"(?:[^"\\\n]|\\.)*"', path.read_text())]
        options = {option for way in ways_in()
                   for option in re.findall(LONG_OPTION, self.run_program(*way.split(), "--help").out)}
        # The library has this name too.
        programs = set(PROGRAMS) - {"launchbounds"}
        self.assertGreater(len(strings), 500)
        # A comment is the heading of a stored file.
        strings = [text for text in strings if not text.startswith('"# ')]
        self.assertEqual([text for text in strings if set(re.findall(r"[a-z-]+", text)) & {*programs, *options}], [])
        self.assertEqual([text for text in strings if any(way in text for way in ways_in())], [])

    def test_every_remedy_is_listed_and_has_advice(self):
        remedies = re.findall(r'#define (REMEDY_\w+) "(.*)"', (ROOT / "src/base/remedy.h").read_text())
        self.assertTrue(remedies)
        for constant, name in remedies:
            self.assertIn(rf"\fB{name}\fR", man_page("launchbounds.3"))
            self.assertIn(f"{{{constant},", (ROOT / "src/programs/edit/editor_help.c").read_text())

    def test_the_example_in_the_rules_page_is_valid(self):
        rules = self.write("r.yaml", re.search(r"\.EX\n(.*?)\.EE", man_page("launchbounds-rules.5"), re.S)[1])
        self.fix("--check", "-Wunused-rule", "--rules", rules, EXAMPLES / "sample.ptx", ids=["unused-rule"] * 3)


main()
