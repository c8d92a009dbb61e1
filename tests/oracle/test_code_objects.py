"""Patched code objects, as llvm-readobj, comgr, eu-elflint and the strip tools see them."""
import re

from support import layouts
from support.harness import CASES, Case, in_parallel, llvm_versions, main, tool

REFUSED = {"pal.o": "PAL", "mesa.o": "Mesa", "no-section-headers.hsaco": "section headers",
           "no-note.o": "no metadata", "reqd-4.hsaco": "three whole numbers"}
REPAIRED = {"reqd-1.hsaco": [64, 1, 1], "reqd-2.hsaco": [16, 4, 1], "reqd-scalar.hsaco": [64, 1, 1],
            "reqd-empty.hsaco": None}
OBJECTS = sorted([*CASES.glob("amdgpu/*.o"), *CASES.glob("amdgpu/*.hsaco")])
SCRIPT = """SECTIONS {
  . = SIZEOF_HEADERS;
  .dynsym : { *(.dynsym) } .gnu.hash : { *(.gnu.hash) } .hash : { *(.hash) } .dynstr : { *(.dynstr) }
  %s
  . = ALIGN(0x1000); .text : { *(.text) }
}"""
NOTE, RODATA = ".note : { *(.note) }", ".rodata : { *(.rodata) }"


class Objects(Case):
    def complaints(self, path):
        """Offsets and indices may move, so numbers do not count."""
        text = self.run_program("eu-elflint", "--gnu-ld", path, status=None).out
        return {re.sub(r"\d+", "N", line) for line in text.splitlines()} - {"No errors"}

    def assert_shows(self, path, wanted):
        self.assertEqual(self.comgr(path), wanted, path)
        if not path.name.startswith("v2"):
            self.assertEqual(self.readobj(path), wanted, path)

    def assert_nothing_else_moved(self, old, new):
        for before, after in zip(layouts.sections(old), layouts.sections(new)):
            if before.type != layouts.SHT_NOTE:
                self.assertEqual((before.address, before.size), (after.address, after.size))
            if before.type not in (layouts.SHT_NOTE, layouts.SHT_NOBITS) and before.flags & layouts.SHF_ALLOC:
                self.assertEqual(old[before.offset:][:before.size], new[after.offset:][:after.size])
        loads = [s.address for s in layouts.segments(new) if s.type == layouts.PT_LOAD]
        self.assertEqual(loads, sorted(loads))

    def round_trip(self, original):
        old, keys = original.read_bytes(), self.comgr(original)
        free = [name for name in keys if "reqd" not in keys[name]]
        chosen, key, option = (free, "reqd", "reqd-workgroup-size") if free else (keys, "hint", "workgroup-size-hint")
        picks = [word for name in chosen for word in ("-k", name)]
        path = self.write(original.name + ".patched", old)
        self.patch(*picks, "--" + option, "16,2", path, ids=[] if keys else ["no-kernels"])
        wanted = {name: {**found, key: [16, 2, 1]} if name in chosen else found for name, found in keys.items()}
        self.assert_shows(path, wanted)
        self.assert_nothing_else_moved(old, path.read_bytes())
        self.assertLessEqual(self.complaints(path), self.complaints(original), original)
        self.assertTrue(self.patch(*picks, "--force", "--strip", option, path, "-o", "-").bytes == old, original)
        for strip in *(f"llvm-strip-{version}" for version in llvm_versions(14, 22)), "eu-strip":
            stripped = self.dir / f"{original.name}.{strip}"
            self.run_program(strip, *(["-g"] if original.suffix == ".o" else []), path, "-o", stripped)
            self.assert_shows(stripped, wanted)
            self.patch("--workgroup-size-hint", "1000,300", stripped)
            self.assert_shows(stripped, {name: {**found, "hint": [1000, 300, 1]} for name, found in wanted.items()})
        if original.suffix == ".o":
            linked = self.dir / (original.name + ".linked")
            self.run_program("ld.lld-22", "-shared", path, "-o", linked)
            self.assert_shows(linked, wanted)

    def test_every_object(self):
        self.comgr(OBJECTS[0])
        tool("eu-elflint")
        plain = [p for p in OBJECTS if p.name not in {*REFUSED, *REPAIRED, "reqd-zeros.hsaco"}]
        self.assertGreater(len(plain), 30)
        in_parallel(self.round_trip, plain)

    def test_other_layouts(self):
        images = {"plain": (CASES / "amdgpu/v5.hsaco").read_bytes()}
        for name, order in ("note-in-the-middle", NOTE + RODATA), ("note-last", RODATA + NOTE):
            self.run_program("ld.lld-22", "-shared", "-T", self.write("script", SCRIPT % order), CASES / "amdgpu/v5.o",
                             "-o", name)
            images[name] = (self.dir / name).read_bytes()
            self.assertGreater(layouts.note_section(images[name]).offset, 64 + 56 * len(layouts.segments(images[name])) + 100)
        for name, image in images.items():
            variants = {"as-linked": image, **layouts.unusual_layouts(image)}
            trailing = variants.pop("trailing-bytes")
            for variant, content in variants.items():
                with self.subTest(f"{name} {variant}"):
                    self.round_trip(self.write(f"{name}-{variant}.hsaco", content))
            edited = self.patch("-k", "plain", "--reqd", "8", "-", input=trailing).bytes
            self.assertEqual(edited[len(image):len(trailing)], trailing[len(image):])
            self.assertEqual(self.comgr(self.write("trailing", edited))["plain"]["reqd"], [8, 1, 1])

    def link(self, sections, *options, source="global int zero[64], one = 1; kernel void k() { zero[one++]++; }"):
        self.run_program("clang-22", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-cl-std=CL2.0", "-O2",
                         "-mcode-object-version=5", "-c", self.write("k.cl", source))
        script = ["-T", self.write("script", sections)] if sections else []
        self.run_program("ld.lld-22", "-shared", *script, *options, "k.o", "-o", "k.hsaco")
        return self.dir / "k.hsaco"

    def symbols(self, path):
        return self.run_program("llvm-nm-22", path).out, self.run_program("llvm-nm-22", "-D", path).out

    def test_zeros_that_belong_to_the_program_are_not_written_over(self):
        for zeros in ".bss : { *(.bss) }", ". += 8; heap = .; . += 256;":
            with self.subTest(zeros):
                first = " ".join(f"{name} : {{ *({name}) }}" for name in ".dynsym .gnu.hash .hash .dynstr .rodata .text".split())
                path = self.link(f"SECTIONS {{ . = SIZEOF_HEADERS; {first} {NOTE} {zeros} .data : {{ *(.data) }} }}", "-N")
                note = layouts.note_section(path.read_bytes())
                edited = self.patch("--reqd", "64", path, "-o", "-").bytes
                self.assertEqual(edited[note.offset + note.size:][:256], bytes(256))
                self.assertEqual(self.readobj(self.write("edited", edited))["k"]["reqd"], [64, 1, 1])

    def test_symbols_that_only_carry_the_index_of_the_note_stay(self):
        header = ('extern constant char __ehdr_start[] __attribute__((visibility("hidden")));'
                  "kernel void k(global long *p) { *p = (long)__ehdr_start; }")
        for script in None, f"SECTIONS {{ image_start = .; . = SIZEOF_HEADERS; {NOTE} }}":
            path = self.link(script, source=header)
            self.patch("--reqd", "64", path, "-o", "edited")
            self.assertEqual(self.symbols("edited"), self.symbols(path))

    def test_a_label_in_the_note_is_refused(self):
        path = self.link("SECTIONS { . = SIZEOF_HEADERS; .note : { *(.note) note_end = .; } }")
        self.assertIn("'note_end'", self.patch("--reqd", "64", path, status=2, ids=["unsupported"]).err)
        self.run_program("llvm-objcopy-22", "--add-symbol", "inner=.note:64", "k.o")
        self.assertIn("'inner'", self.patch("--reqd", "64", "k.o", status=2, ids=["unsupported"]).err)

    def test_a_segment_that_the_linker_gave_the_note(self):
        self.round_trip(self.link("SECTIONS { .note 0x100000 : { *(.note) } } INSERT AFTER .bss;"))

    def test_patches_do_not_pile_up_behind_appended_bytes(self):
        image, rounds = (CASES / "amdgpu/v5.hsaco").read_bytes() + b"signature", []
        for _ in range(3):
            for edit in "--reqd=8", "--strip=reqd":
                image = self.patch("-k", "plain", edit, "-", input=image).bytes
            rounds.append(image)
        self.assertTrue(rounds[0] == rounds[1] == rounds[2] and b"signature" in image)
        self.assertEqual(self.readobj(self.write("last", image)), self.readobj(CASES / "amdgpu/v5.hsaco"))

    def test_a_note_that_is_not_loaded(self):
        self.run_program("llvm-objcopy-22", "--set-section-flags=.note=readonly", CASES / "amdgpu/v5.o", "k.o")
        self.run_program("ld.lld-22", "-shared", "k.o", "-o", "k.hsaco")
        old = (self.dir / "k.hsaco").read_bytes()
        self.assertFalse(layouts.note_section(old).flags & layouts.SHF_ALLOC)
        self.patch("-k", "plain", "--reqd", "8", "k.hsaco")
        self.assertEqual(self.comgr(self.dir / "k.hsaco")["plain"]["reqd"], [8, 1, 1])
        self.assertTrue(self.patch("-k", "plain", "--strip", "reqd", "k.hsaco", "-o", "-").bytes == old)

    def test_repairs_and_refusals(self):
        for name, size in REPAIRED.items():
            path = self.write(name, CASES / "amdgpu" / name)
            self.patch(path, ids=["short-size"])
            self.assert_shows(path, {"other": {"max_flat": [256], **({"reqd": size} if size else {})}})
        for name, cause in REFUSED.items():
            result = self.patch(CASES / "amdgpu" / name, "-o", "-", status=None)
            self.assertTrue(result.status != 0 and cause in result.err and not result.bytes, result.err)
        for name in "reqd-4.hsaco", "reqd-zeros.hsaco":
            path = self.write(name, CASES / "amdgpu" / name)
            self.patch("--reqd", "8,8", path, ids=[])
            self.assert_shows(path, {"other": {"max_flat": [256], "reqd": [8, 8, 1]}})

    def test_one_object_without_a_note_among_others(self):
        self.run_program("clang-22", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-mcode-object-version=5",
                         "-c", CASES / "amdgpu/src/second.cl", "-o", "second.o")
        self.run_program("ld.lld-22", "-shared", "second.o", CASES / "amdgpu/no-note.o", "-o", "k.hsaco")
        self.patch("k.hsaco", status=1, ids=["no-note"])

    def test_a_local_kernel_without_a_note(self):
        """Only .symtab has it."""
        self.run_program("ld.lld-22", "-shared", "--version-script", self.write("script", "{ local: *; };"),
                         CASES / "amdgpu/no-note.o", "-o", "k.hsaco")
        self.assertNotIn(".kd", self.symbols("k.hsaco")[1])
        self.patch("--reqd", "8", "k.hsaco", status=1, ids=["no-note"])

    def test_v2_kernels_without_metadata(self):
        for name in "v2-no-metadata.o", "v2-local-kernel.o":
            with self.subTest(name):
                path = self.write(name, CASES / "faults" / name)
                kernel, = self.kernels("amdgpu-note-patch", "--resources", path, ids=[])
                self.assertEqual((kernel["symbol"], kernel["arch"], kernel["bounds"]), ("tiny", "gfx803", {}))
                self.patch(path, ids=[])
                self.patch("--strip", "all", path, ids=[])
                self.patch("--check", "--reqd", "64", path, status=1)
                for edit in "--reqd=64", "--max-flat-workgroup-size=64", "--workgroup-size-hint=64":
                    self.assertIn("nowhere to go", self.patch(edit, path, status=1, ids=["read-only"]).err)
                self.assertEqual(path.read_bytes(), (CASES / "faults" / name).read_bytes())

    def test_a_v2_kernel_without_metadata_does_not_stop_edits_to_others(self):
        bare, full = (CASES / "faults/v2-no-metadata.o").read_bytes(), (CASES / "amdgpu/v2.o").read_bytes()
        edited = self.patch("-k", "plain", "--reqd", "8", "-", input=layouts.bundle({"a": bare, "b": full}), ids=[]).bytes
        members = [edited[at:at + size] for _, at, size in layouts.bundle_entries(edited)]
        self.assertEqual(members[0], bare)
        self.assertEqual(self.comgr(self.write("b", members[1]))["plain"]["reqd"], [8, 1, 1])

    def test_a_v2_object_is_named_by_its_isa_note(self):
        """The oldest have no processor in e_flags."""
        for target in "gfx700", "gfx802", "gfx810", "gfx900+xnack", "gfx900-xnack", "gfx906+xnack", "gfx90c-xnack":
            image = self.run_program(
                "llc-14", "-mtriple=amdgcn-amd-amdhsa", "--amdhsa-code-object-version=2", "-filetype=obj",
                "-mcpu=" + target[:6], "-mattr=" + target[6:], input="define amdgpu_kernel void @k() { ret void }").bytes
            kernel, = self.kernels("amdgpu-note-patch", "-", input=layouts.with_flags(image, 0))
            self.assertEqual(kernel["arch"], target[:6])

    def test_v2_assembly_has_the_name_of_its_object(self):
        for version, name in ("8,0,0", "gfx802"), ("8,0,4", "gfx803"), ("9,0,7", "gfx906"), ("9,0,12", "gfx90c"):
            text = (CASES / "amdgpu/v2.s").read_text().replace("isa 9,0,1", f"isa {version}")
            image = self.run_program("llvm-mc-14", "-triple=amdgcn-amd-amdhsa", "--amdhsa-code-object-version=2",
                                     "-mcpu=gfx900", "-filetype=obj", input=text).bytes
            for form in text, layouts.with_flags(image, 0):
                self.assertEqual({kernel["arch"] for kernel in self.kernels("amdgpu-note-patch", "-", input=form)}, {name})

    def test_a_processor_that_the_table_lacks_is_named_by_the_note(self):
        ir = "define amdgpu_kernel void @k() { ret void }"
        rules = self.write("r.yaml", "rules: [{kernel: k, arch: 'gfx94*', reqd: 8}]")
        image = self.run_program("llc-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx940", "-mattr=-xnack", "-filetype=obj",
                                 input=ir).bytes
        for content in image, layouts.with_flags(image, 0x6FE):
            kernel, = self.kernels("amdgpu-note-patch", "-", input=self.patch("--rules", rules, "-", input=content).bytes)
            self.assertEqual((kernel["arch"], kernel["bounds"]["required_threads"]), ("gfx940:xnack-", [8, 1, 1]))

    def test_cu_mode_is_read_from_the_kernel_descriptor(self):
        """Before v5 the metadata does not have it."""
        text = (CASES / "faults/cumode-v4.ll").read_text()
        waves = {}
        for name, mode in ("cu", "+cumode"), ("wgp", "-cumode"):
            ir = text.replace("@k", "@" + name).replace("@s", "@lds_" + name)
            llc = "llc-22", "-mcpu=gfx1100", "-mattr=" + mode
            waves[name] = int(re.search(r"; Occupancy: (\d+)", self.run_program(*llc, input=ir).out)[1])
            self.run_program(*llc, "-filetype=obj", "-o", name + ".o", input=ir)
        self.assertEqual(waves, {"cu": 4, "wgp": 5})
        self.run_program("ld.lld-22", "-r", "cu.o", "wgp.o", "-o", "both.o")
        self.run_program("ld.lld-22", "-shared", "both.o", "-o", "both.hsaco")
        self.run_program("llvm-strip-22", "both.hsaco", "-o", "stripped.hsaco")
        for name in "both.o", "both.hsaco", "stripped.hsaco":
            kernels = self.kernels("amdgpu-note-patch", "--resources", name)
            self.assertEqual({k["symbol"]: k["occupancy"]["waves"] for k in kernels}, waves, name)


class Assembly(Case):
    EDITS = ["--workgroup-size-hint 300,2", "--force --reqd 20,20", "--force --strip all",
             "--if-unset --reqd 8 --strip hint_threads", "--force --reqd 4 --max-flat-workgroup-size 32"]

    def assemble(self, source, output):
        old = {"v2": ["--amdhsa-code-object-version=2"], "v3": ["--amdhsa-code-object-version=3"]}.get(source.name[:2])
        cpu = "gfx900" if old else "gfx1250" if source.name == "cluster.s" else "gfx90a"
        self.run_program("llvm-mc-14" if old else "llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=" + cpu,
                         "-filetype=obj", *(old or []), source, "-o", output)
        return self.dir / output

    def test_patching_before_or_after_the_assembler_is_the_same(self):
        def notes(image):
            section = layouts.note_section(image)
            return image[section.offset:][:section.size]

        for source in [*CASES.glob("amdgpu/*.s"), *CASES.glob("handwritten/*.s")]:
            original = self.assemble(source, "original.o")
            for edit in self.EDITS[:1] if source.name == "macro.s" else self.EDITS:
                with self.subTest(f"{source.name} {edit}"):
                    self.patch(*edit.split(), source, "-o", source.name)
                    self.assertEqual(notes(self.assemble(self.dir / source.name, "patched.o").read_bytes()),
                                     notes(self.patch(*edit.split(), original, "-o", "-").bytes))

    def test_strings_with_quotes_from_clang(self):
        self.write("k.cl", r"""constant char glob[] = "\"src/*.c\"";
                   kernel void k(global char *p) { printf("see \"a://b/%c\"\n", glob[*p]); }""")
        self.run_program("clang-22", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-S", "k.cl")
        self.patch("--reqd", "64", "k.s", ids=[])
        self.assertEqual(self.readobj(self.assemble(self.dir / "k.s", "k.o"))["k"]["reqd"], [64, 1, 1])

    def test_strip_undoes_add(self):
        for source in [*CASES.glob("amdgpu/v*.s"), *CASES.glob("handwritten/[!m]*.s")]:
            kernel = "plain" if source.parent.name == "amdgpu" else "copy"
            added = self.patch("-k", kernel, "--reqd", "8", source, "-o", "-").bytes
            self.assertNotEqual(added, source.read_bytes())
            self.assertEqual(self.patch("-k", kernel, "--strip", "reqd", "-", input=added).bytes, source.read_bytes())


main()
