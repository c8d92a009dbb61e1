"""Edited programs, libraries, objects and archives hand the edited code to their runtime, whoever linked them."""
import os
import shutil
import struct
import subprocess

from support import layouts
from support.harness import CASES, ROOT, SAMPLES, Case, in_parallel, main, native_only, system_library, tool

RUNTIME = ROOT / "tests/tools/registered.c"
SOURCES = CASES / "containers"
EDIT = "-k", "fill", "--reqd", "64"
HIP = "-x", "hip", "-O2", "-fPIC", "-nogpuinc", "-nogpulib", "--offload-arch=gfx906", "--no-offload-new-driver"


def split(output):
    """The bundles that tests/tools/registered.c wrote."""
    images, at = [], 0
    while at < len(output):
        length, = struct.unpack_from("<Q", output, at)
        images.append(output[at + 8:at + 8 + length])
        at += 8 + length
    return images


class LinkerCase(Case):
    def registered(self, program, *arguments, **options):
        return split(self.run_program(program, *arguments, **options).bytes)

    def required_sizes(self, images):
        """As comgr reads them, for each kernel that has one: {name: [one for each code object]}."""
        found = {}
        for image in images:
            for target, offset, size in layouts.bundle_entries(image):
                keys = self.comgr(self.write("entry", image[offset:offset + size])) if not target.startswith("host") else {}
                for name in (name for name in keys if "reqd" in keys[name]):
                    found.setdefault(name, []).append(keys[name]["reqd"])
        return found

    def complaints(self, path):
        """Without the numbers, which an edit may change."""
        lines = self.run_program("eu-elflint", "--gnu-ld", path, status=None).out.splitlines()
        return {"".join(c for c in line if not c.isdigit()) for line in lines} - {"No errors"}

    def edit(self, path, *options):
        before = self.complaints(path)
        self.patch(*(options or EDIT), path, ids=[])
        self.assertEqual(self.complaints(path) - before, set(), path)


@native_only
class Linkers(LinkerCase):
    def setUp(self):
        super().setUp()
        self.run_program("ar", "x", SAMPLES / "libhip-host.a")
        self.run_program("cc", "-fPIC", "-c", RUNTIME)
        # The first bundle leaves no room, so it pushes the second when it grows.
        self.write("full", layouts.filled_bundle((SAMPLES / "gfx906.hsaco").read_bytes(), 8192))
        self.run_program("llvm-objcopy-22", "--update-section=.hip_fatbin=full", "hip-host.o")
        (self.dir / "bin").mkdir()
        (self.dir / "bin/ld.lld").symlink_to(tool("ld.lld-22"))
        self.objects = "hip-host.o", "hip-other.o"

    def link(self, name, *arguments):
        self.run_program("cc", "-o", name, "registered.o", *arguments)
        return self.dir / name

    def expected(self):
        """What the objects register once they are edited, as comgr has confirmed it."""
        program = self.link("reference", *self.objects)
        old = self.registered(program)
        self.edit(program)
        new = self.registered(program)
        self.assertEqual(self.required_sizes(new), {"fill": [[64, 1, 1]]})
        self.assertEqual(new[1], old[1])
        return new

    def test_each_linker_and_strip_tool(self):
        expected = self.expected()
        for linker in "ld.gold", "mold":
            tool(linker)

        def check(layout):
            number, (linker, *flags) = layout
            flags += "-g", "-Bbin", f"-fuse-ld={linker}"
            path = self.dir / f"file{number}"
            if "-shared" in flags:
                self.run_program("cc", *flags, *self.objects, "-o", path)
                program = self.link(f"user{number}", "-Wl,--no-as-needed", path)
            else:
                program = self.link(path.name, *flags, *self.objects)
            address = layouts.named_section(path.read_bytes(), ".hip_fatbin")[1].address
            self.edit(path)
            edited = path.read_bytes()
            self.assertGreater(layouts.named_section(edited, ".hip_fatbin")[1].address, address, layout)
            self.assertTrue(self.registered(program) == expected, layout)
            for strip in ["strip", "eu-strip"] + ["llvm-strip-22"] * ("-static" not in flags):
                path.write_bytes(edited)
                self.run_program(strip, path)
                self.assertTrue(self.registered(program) == expected, (layout, strip))
                size = path.stat().st_size
                self.edit(path, "-k", "negate", "--reqd", "32")
                self.assertLess(path.stat().st_size, size + 16384, f"{layout} moved again after {strip}")
                self.assertTrue(self.registered(program)[0] == expected[0], (layout, strip))

        kinds = [(linker, kind) for linker in ("bfd", "gold", "lld", "mold") for kind in ("-pie", "-no-pie", "-shared")]
        kinds += ("bfd", "-static"), ("bfd", "-pie", "-Wl,-z,pack-relative-relocs"), ("bfd", "-pie", "-Wl,--emit-relocs")
        in_parallel(check, enumerate(kinds))

    def test_objects_and_archives_link(self):
        expected = self.expected()
        self.run_program("ld", "-r", *self.objects, "-o", "joined.o")
        self.edit(self.dir / "joined.o")
        self.assertTrue(self.registered(self.link("joined", "joined.o")) == expected)
        for form, linker in ("gnu", "bfd"), ("bsd", "lld"):
            self.run_program("llvm-ar-22", f"--format={form}", "rcs", f"{form}.a", *self.objects)
            self.patch(*EDIT, f"{form}.a", ids=[])
            symbols = "-Wl,-u,__device_stub__fill", "-Wl,-u,__device_stub__negate"
            self.assertTrue(self.registered(self.link(form, "-Bbin", f"-fuse-ld={linker}", *symbols, f"{form}.a")) == expected)
        self.run_program("ar", "rcsD", "edited.a", *self.objects)
        self.patch(*EDIT, "edited.a")
        self.edit(self.dir / "hip-host.o")
        self.run_program("ar", "rcsD", "remade.a", *self.objects)
        self.assertTrue((self.dir / "edited.a").read_bytes() == (self.dir / "remade.a").read_bytes())

    def test_a_program_that_runs_and_has_another_name(self):
        expected = self.expected()
        program = self.link("program", *self.objects)
        program.chmod(0o751)
        old = program.read_bytes()
        os.link(program, self.dir / "other")
        with subprocess.Popen([program, "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
            running.stdout.read(8)
            self.patch(*EDIT, program)
            running.communicate()
        self.assertEqual((running.returncode, program.stat().st_mode & 0o777), (0, 0o751))
        self.assertTrue((self.dir / "other").read_bytes() == old)
        self.assertTrue(self.registered(program) == expected)

    def test_a_compressed_bundle_keeps_a_true_hash(self):
        program = self.link("program", SAMPLES / "hip-ccob.o", "hip-other.o")
        self.edit(program)
        self.write("image", self.registered(program)[0])
        result = self.run_program("clang-offload-bundler-22", "--unbundle", "--verbose", "--type=o", "--input=image",
                                  "--targets=hipv4-amdgcn-amd-amdhsa--gfx906", "--output=code")
        self.assertRegex(result.err, "Hashes match: +Yes")
        self.assertEqual(self.comgr(self.dir / "code")["fill"]["reqd"], [64, 1, 1])

    def test_a_library_of_relocatable_device_code(self):
        # Its wrappers reach their one bundle through dynamic symbols.
        self.run_program("clang-22", *HIP, "-fgpu-rdc", "-c", SOURCES / "kernels.hip", SOURCES / "other.hip")
        self.run_program("clang-22", *HIP[3:], "-fgpu-rdc", "--hip-link", "-no-hip-rt", "-shared",
                         "kernels.o", "other.o", "-o", "rdc.so")
        program = self.link("program", "-Wl,--no-as-needed", self.dir / "rdc.so")
        self.edit(self.dir / "rdc.so")
        self.assertEqual(self.required_sizes(set(self.registered(program))), {"fill": [[64, 1, 1]]})

    def test_aarch64(self):
        self.run_program("clang-22", "--target=aarch64-linux-gnu", *HIP, "-c", SOURCES / "kernels.hip", SOURCES / "other.hip")
        for kind in "-pie", "-no-pie":
            self.run_program("aarch64-linux-gnu-gcc", kind, RUNTIME, "kernels.o", "other.o", "-o", "program")
            self.edit(self.dir / "program")
            self.run_program("aarch64-linux-gnu-strip", "program", "-o", "stripped")
            new, stripped = (self.registered("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", name)
                             for name in ("program", "stripped"))
            self.assertEqual(self.required_sizes(new), {"fill": [[64, 1, 1]]})
            self.assertTrue(new == stripped)

    def test_sections_that_a_link_consumes(self):
        name = "__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx906"
        targets = "--targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa--gfx906"
        self.run_program("clang-offload-bundler-22", "--type=o", targets, "--input=registered.o",
                         f"--input={SAMPLES}/gfx906.hsaco", "--output=bundled.o")
        self.edit(self.dir / "bundled.o")
        self.run_program("llvm-objcopy-22", f"--dump-section={name}=first", "bundled.o", "unused.o")
        self.edit(self.write("offload.o", SAMPLES / "offload-host.o"))
        self.run_program("llvm-objcopy-22", "--dump-section=.llvm.offloading=binaries", "offload.o", "unused.o")
        self.run_program("llvm-offload-binary-22", "binaries", "--image=file=second,arch=gfx906", "--image=file=text,arch=sm_80")
        self.assertEqual([self.comgr(self.dir / code)["fill"]["reqd"] for code in ("first", "second")], [[64, 1, 1]] * 2)
        self.assertEqual((self.dir / "text").read_bytes(), (SAMPLES / "kernels.ptx").read_bytes())

    def test_two_sections_grow_at_once(self):
        self.run_program("objcopy", "--rename-section", ".hip_fatbin=.nv_fatbin", "hip-other.o")
        program = self.link("program", *self.objects)
        self.edit(program, "--reqd", "64")
        self.run_program("strip", program)
        self.assertEqual(self.required_sizes(self.registered(program)),
                         {"fill": [[64, 1, 1]], "scale": [[64, 1, 1]], "negate": [[64, 1, 1]] * 2})

    def test_a_large_real_library(self):
        library = shutil.copy(system_library("librocrand.so.1"), self.dir / "copy.so")
        kernels = self.kernels("amdgpu-note-patch", library)
        name = kernels[0]["symbol"]
        self.edit(library, "-k", name, "--reqd", "64")
        program = self.link("program", "-rdynamic", "-Wl,--no-as-needed", library)
        found = self.required_sizes(self.registered(program, env={"LD_PRELOAD": library}))
        self.assertEqual(found, {name: [[64, 1, 1]] * sum(k["symbol"] == name for k in kernels)})


main()
