"""Edits that pass up through containers, and the host files that cannot take one."""
import struct

from support import layouts
from support.harness import SAMPLES, Case, main

FILL, OTHER = layouts.tiny_object("fill"), layouts.tiny_object("other")
# The first bundle leaves no room, so it pushes the second when it grows.
LIBRARY = layouts.with_images((SAMPLES / "libhip-ccob.so").read_bytes(), layouts.filled_bundle(FILL, 4096),
                              layouts.bundle({"a": OTHER}))
INDEX, SECTION = layouts.named_section(LIBRARY, ".hip_fatbin")
EDIT = "-k", "fill", "--reqd", "64"
FITS = "-k", "fill", "--max-flat-workgroup-size", "64"


def changed(image, offset, layout, *values):
    copy = bytearray(image)
    struct.pack_into(layout, copy, offset, *values)
    return bytes(copy)


def with_word(image, section, old, new):
    """Replaces an aligned word of a section, wherever it stands."""
    _, row = layouts.named_section(image, section)
    for at in range(row.offset, row.offset + row.size, 8):
        if struct.unpack_from("<Q", image, at) == (old,):
            image = changed(image, at, "<Q", new)
    return image


class FinishedCase(Case):
    def edited(self, image, *options):
        """Each `fill` gets its key and no other kernel does, and a second run changes nothing."""
        new = self.patch(*(options or EDIT), "-", input=image, ids=[]).bytes
        before, after = (self.kernels("amdgpu-note-patch", "-", input=data) for data in (image, new))
        self.assertEqual([(k.get("member"), k["symbol"]) for k in before], [(k.get("member"), k["symbol"]) for k in after])
        for old, kernel in zip(before, after):
            self.assertEqual(kernel["bounds"] != old["bounds"], kernel["symbol"] == "fill")
        self.assertTrue(self.patch(*(options or EDIT), "-", input=new, ids=[]).bytes == new)
        return new


class Nesting(FinishedCase):
    def test_every_sample(self):
        for name in ("hip-exe", "hip-host.o", "hip-ccob.o", "libhip-host.so", "libhip-ccob.so", "libhip-host.a", "offload-host.o",
                     "images.offload"):
            with self.subTest(name):
                self.edited((SAMPLES / name).read_bytes())

    def test_each_container_is_as_if_made_from_the_edited_member(self):
        new = self.edited(FILL)
        makers = [lambda code: layouts.offload(code, OTHER, code) + layouts.offload(code),
                  lambda code: layouts.archive({"a b": layouts.offload(code), "a_long_name_for_a_member.o": code}),
                  *(lambda code, index=index: layouts.indexed_archive(index, [OTHER, code, OTHER, layouts.offload(code), OTHER])
                    for index in ("/", "/SYM64/", "__.SYMDEF", "__.SYMDEF_64"))]
        for make in makers:
            self.assertEqual(self.edited(make(FILL)), make(new))

    def test_a_later_image_moves_only_if_it_must(self):
        first, second = layouts.bundle({"a": FILL}), layouts.bundle({"a": OTHER})
        self.assertEqual(self.edited(first.ljust(4096, b"\0") + second)[4096:], second)
        self.assertEqual(self.edited(layouts.filled_bundle(FILL, 4096) + second)[8192:], second)

    def test_deep_nesting(self):
        inner = layouts.offload(layouts.archive({"c.so": LIBRARY}))
        self.edited(layouts.archive({"a": layouts.bundle({"b": inner, "d": OTHER})}))

    def test_an_edit_that_fits_changes_only_its_bytes(self):
        new = self.edited(LIBRARY, *FITS)
        places = [at for at, (one, other) in enumerate(zip(LIBRARY, new)) if one != other]
        self.assertEqual(len(new), len(LIBRARY))
        self.assertTrue(SECTION.offset <= min(places) and max(places) < SECTION.offset + SECTION.size)

    def test_a_section_moves_once(self):
        once = self.edited(LIBRARY)
        twice = self.patch("--reqd", "64", "-", input=once).bytes
        first, second = (layouts.named_section(image, ".hip_fatbin")[1] for image in (once, twice))
        self.assertEqual(once[SECTION.offset:][:SECTION.size], bytes(SECTION.size))
        self.assertEqual((first.address > SECTION.address, second.address), (True, first.address))


class Refusals(FinishedCase):
    def refused(self, image, words, status=2, name="unsupported", edit=EDIT):
        path = self.write("input", image)
        result = self.patch(*edit, path, status=status)
        self.assertEqual(result.ids[:1], [name])
        self.assertIn(words, result.err)
        self.assertTrue(path.read_bytes() == image)

    def test_bytes_that_no_header_describes(self):
        self.refused(LIBRARY + b"signature", "9 bytes that no header describes")
        self.refused((SAMPLES / "hip-host.o").read_bytes() + b"signature", "9 bytes that no header describes")
        self.assertTrue(self.edited(LIBRARY + b"signature", *FITS).endswith(b"signature"))
        second = LIBRARY.rindex(b"__CLANG_OFFLOAD_BUNDLE__")
        self.refused(changed(LIBRARY, second, "B", 1), "expected padding or another image", name="malformed")

    def test_code_that_no_wrapper_points_at(self):
        image = with_word(with_word(LIBRARY, ".rela.dyn", SECTION.address, 0), ".hipFatBinSegment", SECTION.address, 0)
        self.refused(image, "no wrapper points at it")
        # Such code stays where it was, too, if the edit is to other code.
        second = SECTION.address + 4096
        new = self.edited(with_word(with_word(LIBRARY, ".rela.dyn", second, 0), ".hipFatBinSegment", second, 0))
        self.assertEqual(new[SECTION.offset:][:SECTION.size], bytes(4096) + LIBRARY[SECTION.offset:][4096:SECTION.size])

    def test_a_pointer_into_an_image(self):
        self.refused(with_word(LIBRARY, ".rela.dyn", SECTION.address, SECTION.address + 64), "a relocation points into")
        symbols = layouts.named_section(LIBRARY, ".dynsym")[1]
        self.refused(changed(LIBRARY, symbols.offset + 24 + 6, "<HQ", INDEX, SECTION.address + 64), "a symbol points into")

    def test_a_last_segment_that_cannot_be_extended(self):
        rows = layouts.segments(LIBRARY)
        last = max(i for i, row in enumerate(rows) if row.type == layouts.PT_LOAD)
        self.refused(changed(LIBRARY, 64 + 56 * last + 40, "<Q", 1 << 30), "MiB of .bss")
        comment, _ = layouts.named_section(LIBRARY, ".comment")
        self.refused(layouts.with_section(LIBRARY, comment, flags=2), "loaded bytes lie behind")

    def test_other_machines_and_relocations(self):
        power = changed(LIBRARY, 18, "<H", 21)
        self.refused(power, "x86-64 and AArch64")
        self.edited(power, *FITS)
        relocations, _ = layouts.named_section(LIBRARY, ".rela.dyn")
        self.refused(layouts.with_section(LIBRARY, relocations, type=0x60000002), "other than RELA")
        self.refused(changed(changed(LIBRARY, 40, "<Q", 0), 60, "<HH", 0, 0), "no section headers")

    def test_a_32_bit_file(self):
        names, code = b"\0.hip_fatbin\0", layouts.bundle({"a": FILL})
        header = struct.pack("<4s3B9xHHIIIIIHHHHHH", b"\x7fELF", 1, 1, 1, 1, 3, 1, 0, 0, 52, 0, 52, 0, 0, 40, 3, 1)
        table = bytes(40) + b"".join(struct.pack("<10I", name, kind, 0, 0, offset, len(data), 0, 0, 1, 0)
                                     for name, kind, offset, data in ((0, 3, 172, names), (1, 1, 172 + len(names), code)))
        self.refused(header + table + names + code, "the file is 32-bit")

    def test_code_that_is_elsewhere(self):
        self.refused(b"!<thin>\n", "only names its members", name="wrong-format")
        wrappers = layouts.named_section(LIBRARY, ".hipFatBinSegment")[1]
        self.refused(changed(LIBRARY, wrappers.offset + 24, "4s", b"HIPK"), ".kpack", status=1, name="unchecked")

    def test_openmp_code_cannot_grow(self):
        image = (SAMPLES / "offload-host.o").read_bytes()
        loaded = layouts.with_section(image, layouts.named_section(image, ".llvm.offloading")[0], flags=2)
        self.refused(loaded, "OpenMP's host code holds its start and its end")

    def test_offload_binaries_and_archives_of_other_shapes(self):
        binary = layouts.offload(FILL) + b"12345678"
        self.refused(changed(binary, 8, "<Q", len(binary)), "llvm-offload-binary")
        self.refused(changed(layouts.indexed_archive("/", [FILL]), 68, ">I", 1000), "index of symbols is damaged")


main()
