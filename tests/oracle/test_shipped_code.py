"""Bundles against clang-offload-bundler, and vendors' libraries against the vendors' tools.

ALL_LIBRARIES=1 adds rocSPARSE and cuSPARSE, which take minutes.
"""
import collections
import os
import re
import unittest
import zlib

from support import cubin, layouts
from support.harness import CASES, SAMPLES, Case, cuda_file, in_parallel, main, system_library, tool

TARGETS = {"gfx906": "hipv4-amdgcn-amd-amdhsa--gfx906", "gfx90a": "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"}
slow = unittest.skipUnless(os.environ.get("ALL_LIBRARIES"), "set ALL_LIBRARIES=1")


def bundler():
    """Past Debian's versioned link, since it looks beside itself for llvm-objcopy."""
    return os.path.realpath(tool("clang-offload-bundler-22"))


class Bundles(Case):
    def unbundle(self, path):
        members = {}
        for arch, target in TARGETS.items():
            log = self.run_program(bundler(), "--type=o", "--unbundle", "--verbose", f"--input={path}",
                                   f"--targets={target}", f"--output={arch}")
            if path.read_bytes().startswith(b"CCOB"):
                self.assertRegex(log.err, "Hashes match: Yes")
            members[arch] = self.comgr(self.dir / arch)
        return members

    def test_every_sample(self):
        rules = self.write("r.yaml", "rules: [{kernel: '*', required_threads: 64}, {kernel: scale, arch: gfx90a, reqd: 8x8}]")
        plain = (SAMPLES / "plain.hipfb").read_bytes()
        for sample in SAMPLES.glob("*.hipfb"):
            with self.subTest(sample.name):
                path = self.write("edited", sample)
                self.patch("--rules", rules, path, ids=[])
                self.assertEqual({arch: {k: v["reqd"] for k, v in found.items()} for arch, found in self.unbundle(path).items()},
                                 {"gfx906": {"scale": [64, 1, 1], "fill": [64, 1, 1]},
                                  "gfx90a": {"scale": [8, 8, 1], "fill": [64, 1, 1]}})
                self.assertEqual(path.read_bytes()[:8], sample.read_bytes()[:8])
                entries = layouts.bundle_entries(path.read_bytes()) if sample.name == "plain.hipfb" else []
                self.assertEqual([(name, at % 4096) for name, at, _ in entries],
                                 [(e[0], 0) for e in layouts.bundle_entries(plain)][:len(entries)])
                restored = self.patch("--force", "--strip", "reqd", path, "-o", "-").bytes
                if entries:
                    self.assertTrue(restored == plain)
                elif "zlib" in sample.name:
                    self.assertTrue(zlib.decompress(restored[24:]) == plain)
                else:
                    # The hash is that of the content.
                    end = {1: 20, 2: 24, 3: 32}[restored[4]]
                    self.assertEqual(restored[end - 12:end], sample.read_bytes()[end - 12:end])

    def test_members_at_odd_offsets(self):
        for alignment in 1, 64:
            self.run_program(bundler(), "--type=o", f"--bundle-align={alignment}", "--output=bundle",
                             "--targets=host-x86_64-unknown-linux-gnu-," + ",".join(TARGETS.values()), "--input=/dev/null",
                             f"--input={SAMPLES}/gfx906.hsaco", f"--input={CASES}/amdgpu/v5.o")
            original = (self.dir / "bundle").read_bytes()
            self.patch("-k", "scale", "-k", "plain", "--reqd", "8", "bundle")
            members = self.unbundle(self.dir / "bundle")
            self.assertEqual((members["gfx906"]["scale"]["reqd"], members["gfx90a"]["plain"]["reqd"]), ([8, 1, 1],) * 2)
            self.assertEqual({at % alignment for _, at, _ in layouts.bundle_entries((self.dir / "bundle").read_bytes())}, {0})
            self.assertTrue(self.patch("-k", "scale", "-k", "plain", "--strip", "reqd", "bundle", "-o", "-").bytes == original)


class Libraries(Case):
    def compare_rocm(self, name):
        (self.dir / "lib.so").symlink_to(system_library(name))
        self.run_program("llvm-objdump-22", "--offloading", "lib.so")
        objects = sorted(self.dir.glob("lib.so.*gfx*"))
        theirs = collections.Counter(
            (re.search(r"gfx[^.]*", path.name)[0], kernel, keys["max_flat"][0])
            for path, found in zip(objects, in_parallel(self.readobj, objects)) for kernel, keys in found.items())
        ours = collections.Counter((k["arch"], k["symbol"], k["bounds"]["max_threads"][0])
                                   for k in self.kernels("amdgpu-note-patch", "lib.so"))
        self.assertTrue(ours == theirs and ours, list((ours - theirs) + (theirs - ours))[:3])
        print(f"kernels in {name}: {sum(ours.values())}")
        return objects

    def test_rocrand(self):
        original = self.compare_rocm("librocrand.so.1")[0]
        self.patch("--reqd", "16,2", original, "-o", "edited", ids=[])
        wanted = {name: {**keys, "reqd": [16, 2, 1]} for name, keys in self.readobj(original).items()}
        self.assertTrue(self.readobj(self.dir / "edited") == wanted == self.comgr(self.dir / "edited"))
        self.assertTrue(self.patch("--force", "--strip", "reqd", "edited", "-o", "-").bytes == original.read_bytes())

    @slow
    def test_rocsparse(self):
        self.compare_rocm("librocsparse.so.0")

    def compare_cuda(self, name):
        library = cuda_file(name)
        theirs = collections.Counter()
        for kind in "-xelf", "-xptx":
            self.run_program("cuobjdump", kind, "all", library)
        for path in self.dir.iterdir():
            arch = re.search(r"sm_\d+", path.name)[0]
            if path.suffix == ".cubin":
                theirs.update(("cubin", arch, kernel, tuple(found.get("maxntid", ())))
                              for kernel, found in cubin.kernel_bounds(path.read_bytes()).items())
                continue
            for kernel, header in re.findall(r"\.entry (\S+?)\(([^{;]*)\{", path.read_text()):
                size = re.search(r"\.maxntid ([\d, ]+)", header)
                theirs["ptx", arch, kernel, (*map(int, size[1].split(",")), 1, 1)[:3] if size else ()] += 1
        ours = collections.Counter((k["format"], k["arch"].rstrip("af"), k["symbol"], tuple(k["bounds"].get("max_threads", ())))
                                   for k in self.kernels("ptx-fix", library))
        self.assertTrue(ours == theirs and ours, list((ours - theirs) + (theirs - ours))[:3])
        print(f"kernels in {name}: {sum(ours.values())}")

    def test_curand(self):
        self.compare_cuda("libcurand.so.10")
        path = min((p for p in self.dir.glob("*.ptx") if b".entry" in p.read_bytes()), key=lambda p: p.stat().st_size)
        arch = re.search(r"sm_\d+", path.name)[0]
        edited = self.fix("--maxntid", "32", "--maxnreg", "72", path, "-o", "-", ids=[]).bytes
        self.assertEqual({(tuple(k["maxntid"]), k["maxreg"]) for k in self.cubin_of(edited, arch).values()}, {((32, 1, 1), 72)})

    @slow
    def test_cusparse(self):
        self.compare_cuda("libcusparse.so.12")

    def test_the_arch_of_cubins(self):
        paths = sorted(SAMPLES.glob("cuda12-*.cubin"))
        self.assertEqual(len(paths), 2)
        for arch in "sm_90", "sm_90a", "sm_100", "sm_100a", "sm_100f", "sm_120a":
            paths.append(self.dir / f"{arch}.cubin")
            self.run_program("nvcc", "-arch", arch, "-cubin", CASES / "containers/other.cu", "-o", paths[-1])
        self.write("rules", 'rules: [{kernel: "*", arch: "sm_*a", max_threads: 32}]')
        for path in paths:
            theirs = "sm_" + re.search(r"sm=(\w+)", self.run_program("cuobjdump", "-elf", path).out)[1]
            self.assertEqual({k["arch"] for k in self.kernels("ptx-fix", path)}, {theirs})
            self.fix("--check", "--rules", "rules", path, status=int(theirs.endswith("a")))

    def test_zlib_fatbins(self):
        """No toolkit here writes them, so cuobjdump vouches for the one that the tests make."""
        plain = SAMPLES / "plain.fatbin"
        packed = self.write("zlib.fatbin", layouts.zlib_fatbin(plain.read_bytes()))
        dumps = [self.run_program("cuobjdump", "-ptx", "-res-usage", path).out for path in (plain, packed)]
        self.assertEqual(dumps[1].count("compressed\n"), 2)
        self.assertEqual(dumps[1].replace("compressed\n", ""), dumps[0])
        self.assertEqual(self.bounds("ptx-fix", packed, ids=[]), self.bounds("ptx-fix", plain))

    def test_the_section_of_a_relocatable_offload_link(self):
        self.run_program("llvm-objcopy-22", "--rename-section", ".llvm.offloading=.llvm.offloading.relocatable",
                         SAMPLES / "offload-host.o", "linked.o")
        self.assertEqual(sorted(self.bounds("amdgpu-note-patch", "linked.o")), ["fill", "scale"])

    def test_host_files_from_nvcc(self):
        self.run_program("nvcc", "-gencode", "arch=compute_80,code=[sm_80,compute_80]", "-Xcompiler", "-fPIC", "-c",
                         CASES / "containers/kernels.cu", CASES / "containers/other.cu")
        self.run_program("cc", "-shared", "-s", "kernels.o", "other.o", "-o", "lib.so")
        self.run_program("ar", "rcs", "lib.a", "kernels.o", "other.o")
        for name in "lib.so", "lib.a":
            self.assertEqual(sorted((k["symbol"], k["format"]) for k in self.kernels("ptx-fix", name)),
                             [(kernel, form) for kernel in ("fill", "negate", "scale") for form in ("cubin", "ptx")])
        self.run_program("nvcc", "-gencode", "arch=compute_90,code=lto_90", "-dc", CASES / "containers/kernels.cu")
        self.fix("--list", "kernels.o", ids=["skipped-member"])


main()
