"""Where a kernel spills, from a line table that may be odd or damaged; and the note about a stack without spills."""
import os
import struct

from support import cubin, layouts
from support.harness import CASES, Case, main, native_only, needs_libdw

IMAGE = (CASES / "lines/lines.cubin").read_bytes()
NAMES = [name for name, *_ in cubin.read_sections(IMAGE)]
TABLE, RELOCATIONS = (layouts.sections(IMAGE)[NAMES.index(name)] for name in (".debug_line", ".rel.debug_line"))
# As nvdisasm -g has them.
LINES = ["/src/lines.h:9: note: 15 of them are on this line",
         "/src/lines.h:12: note: 11 of them are on this line",
         "/src/lines.h:7: note: 8 of them are on this line"]


def patched(offset, content):
    return IMAGE[:offset] + content + IMAGE[offset + len(content):]


def resized(name, size):
    return layouts.with_section(IMAGE, NAMES.index(name), size=size)


def with_header_named(name):
    assert len(name) == len("lines.h")
    return patched(IMAGE.index(b"lines.h", TABLE.offset), name)


class Spills(Case):
    def check(self, image, *options, **expected):
        self.write("k.cubin", image)
        return self.launchbounds("check", *options, "k.cubin", **expected)


@needs_libdw
class Lines(Spills):
    def test_the_lines_follow_the_advice(self):
        self.assertEqual(self.check(IMAGE, "-Wspills", "-k", "inlined", ids=["spills"]).err.splitlines()[2:], LINES)

    def test_a_function_that_the_table_leaves_out(self):
        self.assertEqual(self.check(resized(".rel.debug_line", 0), "-Wspills", "-k", "inlined").err.splitlines()[2:],
                         ["k.cubin: note: compile with -lineinfo to see where it spills"])

    def test_odd_bytes_in_a_name_are_escaped(self):
        image = with_header_named(b"\x1b[m\n\xff%s")
        self.assertIn(r"/src/\x1b[m\x0a\xff%s:9: note: 15 of", self.check(image, "-Wspills").err)
        finding, = self.check(image, "-Wspills", "--json", "-k", "inlined").records("diagnostic")
        self.assertEqual([(note["file"], note["line"]) for note in finding["notes"][1:]],
                         [(r"/src/\x1b[m\x0a\xff%s", line) for line in (9, 12, 7)])

    def test_damage_is_an_error_with_its_place_only_if_lines_are_wanted(self):
        table, entry = TABLE.offset, RELOCATIONS.offset
        cases = [
            (patched(table, struct.pack("<I", TABLE.size)), table, "the line table is damaged"),
            (patched(table + 4, b"\x63"), table, "the line table is damaged"),  # the version
            (patched(table + 13, b"\0"), table, "the line table is damaged"),  # line_range, a divisor
            (resized(".debug_line", TABLE.size + 2), table + TABLE.size, "the line table is damaged"),
            (patched(IMAGE.index(b"\4\2\0", table), b"\4\x7f"), table, "names a file that it does not list"),
            (resized(".debug_line", len(IMAGE)), table, "ends past the end of the file"),
            (patched(entry, struct.pack("<Q", TABLE.size - 7)), entry, "points outside the table"),
            (patched(entry + 12, b"\xff\xff"), entry, "names a symbol that does not exist"),
            (resized(".rel.debug_line", 17), entry + 16, "ends past its section")]
        listing = self.fix("--list", "--resources", self.write("k.cubin", IMAGE)).out
        for number, (image, offset, words) in enumerate(cases):
            with self.subTest(number):
                self.assertRegex(self.check(image, "-Wspills", status=2, ids=["malformed"]).err,
                                 f"(?m)^k.cubin:{offset:#x}: error: .*{words}")
                self.check(image, "-Wspills", "-k", "plain", ids=[])
                self.assertEqual(self.fix("--list", "--resources", self.dir / "k.cubin", ids=[]).out, listing)

    def test_damage_names_the_member(self):
        self.write("lib.a", layouts.archive({"k.cubin": patched(TABLE.offset + 4, b"\x63")}))
        self.assertIn(f"lib.a(k.cubin):{TABLE.offset:#x}: error: the line table is damaged",
                      self.launchbounds("check", "-Wspills", "lib.a", status=2).err)

    def test_libdw_is_loaded_only_for_lines(self):
        env = {"LD_DEBUG": "files"}
        self.assertIn("libdw.so", self.check(IMAGE, "-Wspills", env=env).err)
        self.assertNotIn("libdw.so", self.check(IMAGE, env=env).err)

    @native_only
    def test_a_libdw_that_cannot_be_loaded(self):
        self.write("libdw.so.1", "")
        env = {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(self.dir), os.environ.get("LD_LIBRARY_PATH")]))}
        self.assertIn("note: to see where it spills, install libdw", self.check(IMAGE, "-Wspills", env=env).err)


class WithoutLines(Spills):
    def test_the_note_says_how_to_get_them(self):
        self.assertIn("note: compile with -lineinfo to see where it spills\n",
                      self.check(CASES / "figures/whole.cubin", "-Wspills").err)

    def test_a_stack_without_spills_is_a_note_for_those_who_ask_by_name(self):
        self.assertEqual(self.check(IMAGE, "-Wspills", "-Werror", "-k", "array").err,
                         "k.cubin: note: 'array' needs 128 bytes of stack; its stack holds no spills, but a local "
                         "array or variable [spills]\n")
        self.assertNotIn("stack", self.check(IMAGE, "-Wall", "-k", "array").err)
        self.assertNotIn("note", self.check(IMAGE, "-Wspills", "-k", "plain").err)

    def test_nothing_is_said_of_a_stack_whose_spills_are_not_recorded(self):
        self.assertNotIn("note", self.check(CASES / "figures/whole-12.4.cubin", "-Wspills").err)


main()
