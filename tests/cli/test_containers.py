"""Listing and auditing containers, and refusing damaged ones."""
import struct

from support import layouts
from support.harness import CASES, ROOT, SAMPLES, Case, main, plain_build_only

OBJECT = (SAMPLES / "gfx906.hsaco").read_bytes()


def changed(name, offset, layout, *values):
    image = bytearray((SAMPLES / name).read_bytes())
    struct.pack_into(layout, image, offset, *values)
    return bytes(image)


class Containers(Case):
    def rows(self, program, *arguments, **options):
        return sorted((k["format"], k["arch"], k["symbol"]) for k in self.kernels(program, *arguments, **options))

    def test_every_sample_lists_its_kernels(self):
        def expect(forms, arches, names=("fill", "scale")):
            return sorted((form, arch, name) for form in forms for arch in arches for name in names)

        for name in "plain.fatbin", "lz4.fatbin", "zstd.fatbin":
            self.assertEqual(self.rows("ptx-fix", SAMPLES / name), expect(["ptx", "cubin"], ["sm_80"]))
        both = ["gfx906", "gfx90a:xnack-"]
        for path in [*SAMPLES.glob("*.hipfb"), SAMPLES / "hip-host.o", SAMPLES / "hip-ccob.o"]:
            self.assertEqual(self.rows("amdgpu-note-patch", path), expect(["amdgpu"], both))
        for path in [*SAMPLES.glob("libhip*"), SAMPLES / "hip-exe"]:
            self.assertEqual(self.rows("amdgpu-note-patch", path), expect(["amdgpu"], both, ["fill", "scale", "negate"]))
        for name in "images.offload", "offload-host.o":
            self.assertEqual(self.rows("ptx-fix", SAMPLES / name), expect(["ptx"], ["sm_80"]))
            self.assertEqual(self.rows("amdgpu-note-patch", SAMPLES / name), expect(["amdgpu"], ["gfx906"]))

    def test_fatbins_packed_with_zlib(self):
        self.assertEqual(self.bounds("ptx-fix", CASES / "faults/zlib-ptx.fatbin", ids=[]), {"tiny": {"max_threads": [64, 1, 1]}})
        plain = (SAMPLES / "plain.fatbin").read_bytes()
        packed = layouts.zlib_fatbin(plain)
        self.assertEqual(self.kernels("ptx-fix", "-", input=packed), self.kernels("ptx-fix", "-", input=plain))
        broken = packed[:300] + bytes(8) + packed[308:]
        self.assertIn("zlib", self.fix("--list", "-", input=broken, status=2, ids=["malformed"]).err)

    def test_a_32_bit_cubin_is_named(self):
        cubin = (CASES / "faults/elf32.cubin").read_bytes()
        for image in cubin, layouts.archive({"old.cubin": cubin}):
            self.assertIn("32-bit cubin", self.fix("--list", "-", input=image, status=2, ids=["unsupported"]).err)

    def test_archive_member_names(self):
        names = ["short.o", "a_name_longer_than_the_field.o", "with space.o"]
        found = self.kernels("amdgpu-note-patch", "-k", "fill", "-", input=layouts.archive(dict.fromkeys(names, OBJECT)))
        self.assertEqual([k["member"] for k in found], names)

    def test_check_tells_whether_bounds_got_in(self):
        fatbin = SAMPLES / "zstd.fatbin"
        self.assertEqual(self.fix("--check", "-k", "fill", "--launch-bounds", "128,2", fatbin).err, "")
        result = self.fix("--check", "-k", "scale", "--launch-bounds", "128,2", fatbin, status=1)
        self.assertEqual([line.count(".cubin") for line in result.err.splitlines()], [1, 0, 0])
        self.assertIn(".cubin", self.fix("--check", "--maxnreg", "32", fatbin, status=1).err)

    def test_a_cubin_outside_a_fatbin_is_refused_with_the_step_to_use(self):
        cubin = (CASES / "figures/whole.cubin").read_bytes()
        for image in layouts.bundle({"a": cubin}), layouts.archive({"a": cubin}), layouts.offload(cubin):
            result = self.fix("--maxnreg=24", "-", input=image, status=1, ids=["read-only"])
            self.assertEqual((result.out, "ptxas-wrap" in result.err), ("", True))

    def test_nothing_is_passed_over_in_silence(self):
        no_tool = {"LLVM_DIS": "none"}
        for name in "hip-rdc.o", "hip-new-rdc.o":
            self.assertIn("bitcode", self.patch("--list", SAMPLES / name, env=no_tool, ids=["skipped-member"] * 2).err)
            self.patch("--check", "--reqd", "8", SAMPLES / name, env=no_tool, status=2,
                       ids=["skipped-member"] * 2 + ["wrong-format"])
        bitcode = layouts.bundle({"a": b"BC\xc0\xde"})
        self.assertEqual(self.patch("--reqd", "8", "-", input=bitcode, status=2, ids=["skipped-member", "wrong-format"]).out, "")
        self.assertIn("ptx-fix", self.patch("--list", SAMPLES / "images.offload").err)
        self.assertIn("amdgpu-note-patch", self.fix("--list", SAMPLES / "hip-exe", status=2).err)
        self.assertIn("no GPU code", self.fix("--check", "/bin/sh", status=2).err)
        mixed = layouts.bundle({"odd": b"???", "code": OBJECT, "last": b"!"})
        edited = self.patch("--reqd", "8", "-", input=mixed, ids=["skipped-member"] * 2).bytes
        self.assertEqual([edited[at:at + size] for _, at, size in layouts.bundle_entries(edited)][::2], [b"???", b"!"])

    def test_an_edit_or_a_check_does_not_pass_over_bitcode(self):
        mixed = layouts.bundle({"later": b"BC\xc0\xde", "code": OBJECT})
        self.assertEqual(self.patch("--reqd", "8", "-", input=mixed, status=1, ids=["skipped-member", "unchecked"]).out, "")
        for clamp in ["--clamp"], ["--rules", self.write("r.yaml", "rules: [{kernel: '*', clamp: true}]")]:
            self.patch(*clamp, "-", input=mixed, status=1, ids=["skipped-member", "unchecked"])
        self.assertNotEqual(self.patch("-Wno-skipped-member", "--reqd", "8", "-", input=mixed, ids=[]).bytes, mixed)
        self.patch("--check", SAMPLES / "hip-rdc.o", env={"LLVM_DIS": "none"}, status=1,
                   ids=["skipped-member"] * 2 + ["unchecked"])
        self.patch("--reqd", "8", "-", input=layouts.bundle({"host-x86_64": b"BC\xc0\xde", "code": OBJECT}), ids=[])

    def test_damage_is_refused_with_its_offset(self):
        first = 32 + 24 + len(layouts.bundle_entries((SAMPLES / "plain.hipfb").read_bytes())[0][0])
        damaged = {
            "amdgpu-note-patch": [
                changed("plain.hipfb", 24, "<Q", 1 << 60), changed("plain.hipfb", first, "<Q", 40),
                changed("plain.hipfb", first + 8, "<Q", 1 << 63), changed("plain.hipfb", first + 8, "<Q", 9000),
                changed("ccob-v3.hipfb", 8, "<Q", 1 << 40), changed("ccob-v3.hipfb", 16, "<Q", 1 << 31),
                changed("ccob-v2-zlib.hipfb", 12, "<I", 100), changed("ccob-v2-zlib.hipfb", 12, "<I", 0xFFFFFFFF),
                changed("ccob-v2-zlib.hipfb", 200, "<Q", 0), changed("ccob-v2.hipfb", 24, "<Q", 0),
                changed("images.offload", 8, "<Q", 0), changed("images.offload", 56, "<Q", 1 << 40),
                changed("libhip-host.a", 56, "10s", b"9999999999"),
                *((SAMPLES / n).read_bytes()[:-9] for n in ("plain.hipfb", "ccob-v1.hipfb", "hip-host.o"))],
            "ptx-fix": [
                changed("plain.fatbin", 8, "<Q", 1 << 62), changed("plain.fatbin", 20, "<I", 0),
                changed("plain.fatbin", 24, "<Q", 1 << 62), (SAMPLES / "plain.fatbin").read_bytes() + b"junk",
                changed("ptx-only.fatbin", 32, "<I", 1 << 20), changed("ptx-only.fatbin", 72, "<Q", 1 << 30)]}
        for program, images in damaged.items():
            for number, image in enumerate(images):
                with self.subTest(program=program, number=number):
                    result = self.run_program(program, "--list", "-", input=image, status=2, ids=["malformed"])
                    self.assertRegex(result.err, ":0x[0-9a-f]+: error")

    def test_members_may_lie_at_any_address(self):
        """libelf copies the notes and symbols of such a member, and the edit must still go to the member."""
        for name in "v5.o", "emit-relocs.hsaco":
            member = (CASES / "amdgpu" / name).read_bytes()
            wanted = self.patch("--workgroup-size-hint", "300", "-", input=member).bytes
            for padding in range(8):
                with self.subTest(name=name, padding=padding):
                    image = layouts.bundle({"a" + "_" * padding: member})
                    edited = self.patch("--workgroup-size-hint", "300", "-", input=image).bytes
                    (_, offset, size), = layouts.bundle_entries(edited)
                    self.assertTrue(edited[offset:offset + size] == wanted)

    def test_a_last_note_may_lack_its_padding(self):
        payload = layouts.pack({"amdhsa.kernels": [{".name": "kk", ".max_flat_workgroup_size": 64}]})
        self.assertNotEqual(len(payload) % 4, 0)
        image = layouts.relocatable(payload)
        unpadded = layouts.with_section(image, 1, size=20 + len(payload))
        self.assertEqual(self.bounds("amdgpu-note-patch", "-", input=unpadded), {"kk": {"max_threads": [64, 1, 1]}})
        cut = layouts.with_section(image, 1, size=19 + len(payload))
        self.assertIn("ends past its section", self.patch("--list", "-", input=cut, status=2, ids=["malformed"]).err)

    def test_damaged_tables_are_not_taken_for_empty_ones(self):
        def string_damage(image, index):
            return [layouts.with_section(image, index, **fields) for fields in (
                {"size": layouts.sections(image)[index].size - 1}, {"offset": len(image)}, {"type": 1}, {"flags": 0x800})]

        def symbol_damage(image, kind):
            index = layouts.find_section(image, kind)
            table = layouts.sections(image)[index]
            return string_damage(image, table.link) + [layouts.with_section(image, index, **fields) for fields in (
                {"size": table.size - 1}, {"offset": len(image)}, {"link": 0}, {"link": 999})]

        def name_damage(image):
            return string_damage(image, struct.unpack_from("<H", image, 62)[0])

        cubin = layouts.fatbin_entries((SAMPLES / "plain.fatbin").read_bytes())[0][1]
        self.assertEqual(self.rows("ptx-fix", "-", input=cubin), [("cubin", "sm_80", "fill"), ("cubin", "sm_80", "scale")])
        damaged = {
            "ptx-fix": symbol_damage(cubin, layouts.SHT_SYMTAB) + name_damage(cubin),
            "amdgpu-note-patch": symbol_damage(OBJECT, layouts.SHT_DYNSYM) + name_damage((SAMPLES / "hip-host.o").read_bytes())}
        for program, images in damaged.items():
            for number, image in enumerate(images):
                with self.subTest(program=program, number=number):
                    self.run_program(program, "--list", "-", input=image, status=2, ids=["malformed"])

    def test_a_stale_hash_is_reported(self):
        self.patch("--list", "-", input=changed("ccob-v3.hipfb", 24, "<Q", 0), ids=["hash-mismatch"])


@plain_build_only
class Codecs(Case):
    def test_configure_refuses_a_library_that_is_too_old(self):
        if (ROOT / "config.status").exists():
            self.skipTest("the source folder is configured, so no other can be")
        for option, name, too_old, least in [("zstd", "libzstd", "1.3.8", "1.4.0"), ("lz4", "liblz4", "1.8.2", "1.8.3"),
                                             ("zlib", "zlib", "1.2.8", "1.2.9")]:
            folder = self.dir / option
            folder.mkdir()
            (folder / f"{name}.pc").write_text(f"Name: {name}\nDescription: an old one\nVersion: {too_old}\n")
            others = [f"--without-{other}" for other in ("zstd", "lz4", "zlib") if other != option]
            result = self.run_program(ROOT / "configure", *others, status=1, env={"PKG_CONFIG_PATH": folder})
            self.assertIn(f"{name} >= {least} was not found", result.err)


main()
