"""An edited fatbin must be what ptxas and fatbinary make of the edited PTX, as cuobjdump reads it."""
import functools
import pathlib
import struct
import subprocess
import tempfile

from support import cubin, layouts
from support.harness import CASES, TOOLS, Case, cuda_release, first_file, main, missing, tool

SOURCE = CASES / "fatbins/pair.cu"
BOUND = "-k", "heavy", "--max-threads", "1024"
LZ4, ZSTD, SCRAMBLED = 0x2000, 0x8000, 0x10000


@functools.cache
def nvcc(*options):
    with tempfile.TemporaryDirectory() as directory:
        output = pathlib.Path(directory, "output")
        subprocess.run([tool("nvcc"), *options, SOURCE, "-o", output], check=True, stdin=subprocess.DEVNULL)
        return output.read_bytes()


def ptx_for(target):
    return nvcc("-ptx", "-arch=sm_80").replace(b".target sm_80", b".target sm_" + target.encode())


def flags_of(header):
    return struct.unpack_from("<Q", header, 40)[0]


class FatbinCase(Case):
    def setUp(self):
        super().setUp()
        if cuda_release() < (13, 0):
            missing("CUDA 13")

    def assemble(self, text, gpu, *options):
        self.run_program("ptxas", "-arch", f"sm_{gpu}", "-m64", self.write("k.ptx", text), "-o", "k.cubin", *options)
        return (self.dir / "k.cubin").read_bytes()

    def pack(self, cubins, texts, *options):
        images = [f"--image3=kind={kind},sm={arch},file={self.write(f'{arch}.{kind}', content)}"
                  for kind, files in (("elf", cubins), ("ptx", texts)) for arch, content in files.items()]
        self.run_program("fatbinary", "-64", "--create=k.fatbin", *options, *images)
        return self.dir / "k.fatbin"

    def build(self, sources, stored, *options):
        """`sources` has the PTX target of each GPU's cubin, and `stored` the targets whose PTX is kept."""
        return self.pack({gpu: self.assemble(ptx_for(target), gpu) for gpu, target in sources.items()},
                         {target: ptx_for(target) for target in stored}, *options)

    def extract(self, path):
        """{"sm_80.cubin": bytes, "sm_80.ptx": bytes}, by cuobjdump."""
        with tempfile.TemporaryDirectory() as directory:
            for option in "-xelf", "-xptx":
                self.run_program("cuobjdump", option, "all", path, cwd=directory)
            return {".".join(file.name.split(".")[-2:]): file.read_bytes() for file in pathlib.Path(directory).iterdir()}

    def edited_ptx(self, target, *request):
        return self.launchbounds("edit", *request, "-", input=ptx_for(target)).bytes

    def edit(self, path, *request, ids=()):
        """Edits in place. A second run, a check and an audit must then find nothing to do."""
        result = self.launchbounds("edit", *request, path, ids=list(ids))
        once = path.read_bytes()
        self.launchbounds("edit", *request, path)
        self.assertTrue(path.read_bytes() == once)
        request = [word for word in request if word != "-v"]
        self.launchbounds("check", *request, path)
        self.launchbounds("audit", *(word for word in request if word != "--force"), path)
        return result

    def refuse(self, path, cause, *request, id="cannot-rebuild", status=1, **options):
        old = path.read_bytes()
        result = self.launchbounds("edit", *(request or BOUND), path, status=status, ids=[id], **options)
        self.assertRegex(result.err, cause)
        self.assertTrue(path.read_bytes() == old)
        self.assert_clean_directory()


class Writer(FatbinCase):
    def test_uncompressed_it_is_what_fatbinary_makes(self):
        for gpu in "80", "90a", "100":
            with self.subTest(gpu):
                text = self.edited_ptx(gpu, *BOUND)
                wanted = self.pack({gpu: self.assemble(text, gpu)}, {gpu: text}, "--compress=false").read_bytes()
                path = self.build({gpu: gpu}, [gpu], "--compress=false")
                self.edit(path, *BOUND)
                self.assertTrue(path.read_bytes() == wanted)

    def test_each_codec_stays(self):
        text = self.edited_ptx("80", *BOUND)
        wanted = self.extract(self.pack({"80": self.assemble(text, "80")}, {"80": text}))
        plain = self.build({"80": "80"}, ["80"], "--compress=false").read_bytes()
        for mode in "speed", "size", "zlib":
            with self.subTest(mode):
                path = (self.write("k.fatbin", layouts.zlib_fatbin(plain)) if mode == "zlib" else
                        self.build({"80": "80"}, ["80"], "--compress-all", f"--compress-mode={mode}"))
                old = [flags_of(header) for header, _ in layouts.fatbin_entries(path.read_bytes())]
                self.edit(path, *BOUND)
                self.assertEqual([flags_of(header) for header, _ in layouts.fatbin_entries(path.read_bytes())], old)
                self.assertTrue(self.extract(path) == wanted)

    def test_the_copy_of_nv_compat_follows_the_cubin(self):
        """No small kernel is known whose bound changes the section, so the copy starts out wrong."""
        path = self.build({"100": "100"}, ["100"])
        compat, = (body for name, *_, body in cubin.read_sections(self.extract(path)["sm_100.cubin"]) if name == ".nv.compat")
        self.write("k.fatbin", path.read_bytes().replace(compat, compat[:-1] + b"\xff", 1))
        self.assertNotIn(compat, layouts.fatbin_entries(path.read_bytes())[0][0])
        self.edit(path, *BOUND)
        self.assertIn(compat, layouts.fatbin_entries(path.read_bytes())[0][0])


class Rebuilds(FatbinCase):
    def assert_cubin(self, path, gpu, target, *request):
        wanted = self.assemble(self.edited_ptx(target, *request) if request else ptx_for(target), gpu)
        self.assertTrue(self.extract(path)[f"sm_{gpu}.cubin"] == wanted, gpu)

    def test_what_nvcc_builds_under_each_option(self):
        for options in (["-arch=sm_90a", "-lineinfo"], ["-arch=sm_100f", "-G"], ["-arch=sm_120", "-rdc=true", "-lineinfo"],
                        ["-gencode=arch=compute_80,code=[sm_86,compute_80]", "-maxrregcount=96", "--fmad=false", "-Xptxas=-O1"]):
            with self.subTest(options):
                path = self.write("k.fatbin", nvcc("-fatbin", *options))
                self.edit(path, *BOUND)
                made, = (cubin.kernel_bounds(image) for name, image in self.extract(path).items() if name.endswith("cubin"))
                self.assertEqual(made["heavy"]["maxntid"], [1024, 1, 1])
                self.assertLessEqual(made["heavy"]["regs"], 64)

    def test_variables_that_have_no_bytes_in_the_cubin(self):
        self.write("k.cu", "__device__ int g[200];\n__global__ void k(int *p) { __shared__ int s[200];\n"
                   "s[*p] = g[*p]; __syncthreads(); *p = s[p[1]]; }\n")
        edited = self.dir / "k.fatbin"
        for gpu in "80", "120":
            with self.subTest(gpu):
                # ptxas's note names -w, which is not stored, so the shipped cubin has other offsets.
                self.run_program("nvcc", "-w", "-fatbin", "-rdc=true", f"-arch=sm_{gpu}", "k.cu", "-o", edited)
                self.edit(edited, "--max-threads", "128")
                made = cubin.kernel_bounds(self.extract(edited)[f"sm_{gpu}.cubin"])
                self.assertEqual([kernel["maxntid"] for kernel in made.values()], [[128, 1, 1]])

    def test_split_compilation(self):
        self.write("k.cu", "__noinline__ __device__ double f(double x) { return sin(x); }\n"
                   "__global__ void k(int *p) { __shared__ int s[64]; s[*p] = 1; __syncthreads(); *p = s[p[1]]; }\n"
                   "__global__ void j(double *p) { *p = f(*p); }\n")
        self.run_program("nvcc", "-fatbin", "-arch=sm_90", "--split-compile=2", "k.cu", "-o", "k.fatbin")
        self.edit(self.dir / "k.fatbin", "-k", "k", "--max-threads", "128")

    def test_an_earlier_edit_of_only_the_cubin_is_named_for_any_kernel(self):
        path = self.build({"86": "80"}, ["80"])
        self.edit(path, "--arch", "sm_86", *BOUND)
        self.refuse(path, "if an earlier edit reached only one", "-k", "light", "--max-threads", "64")

    def test_a_launch_that_the_old_cubin_fails_is_cured(self):
        path = self.build({"80": "80"}, ["80"])
        launch = "rules: [{kernel: heavy, launches: [{block: 1024}]"
        self.refuse(path, "cannot launch", "--rules", self.write("launch.yaml", launch + "}]"), id="cannot-launch")
        self.refuse(path, "cannot launch", "--rules", self.write("r.yaml", launch + ", max_registers: 72}]"), id="cannot-launch")
        notes = self.edit(path, "-v", "--rules", self.write("r.yaml", launch + ", max_threads: 1024}]")).err
        self.assertRegex(notes, r"(?s)2.sm_80.ptx\).*note: set .maxntid of 'heavy' to 1024.*"
                                r"1.sm_80.cubin\): note: assemble this cubin again, from 2.sm_80.ptx")
        self.assertEqual(notes.count("set .maxntid"), 1)

    def test_only_a_cubin_that_changes_needs_ptxas(self):
        path = self.build({"80": "80", "90": "90"}, ["80", "90"])
        rules = self.write("r.yaml", "rules: [{kernel: heavy, arch: sm_90, max_threads: 512}]")
        ptxas = self.script("ptxas", f'echo "$1 $2" >>runs; exec "{tool("ptxas")}" "$@"')
        for _ in range(2):
            self.fix("--ptxas", ptxas, "--rules", rules, path)
        self.assertEqual(sorted((self.dir / "runs").read_text().splitlines()), ["--version ", "-arch sm_90", "-arch sm_90"])
        self.assert_cubin(path, "80", "80")
        self.assert_cubin(path, "90", "90", "--rules", rules)

    def test_ptx_for_another_target_serves_if_it_passes_the_proof(self):
        for keys in "max_threads: 256, min_blocks: 4", "max_registers: 40":
            path = self.build({"100": "100", "120": "120"}, ["120"])
            old = self.extract(path)
            rules = self.write("r.yaml", f"rules: [{{kernel: heavy, arch: sm_100, {keys}}}]")
            self.launchbounds("check", "--rules", rules, path, status=1)
            self.edit(path, "--rules", rules)
            self.assert_cubin(path, "100", "100", "--rules", rules)
            self.assertTrue({**self.extract(path), "sm_100.cubin": None} == {**old, "sm_100.cubin": None})

    def test_a_family_is_selected_by_its_name(self):
        path = self.build({"100f": "100f"}, ["100f"])
        self.edit(path, *BOUND, "--arch", "sm_100f")
        made, = (image for name, image in self.extract(path).items() if name.endswith("cubin"))
        self.assertEqual(cubin.kernel_bounds(made)["heavy"]["maxntid"], [1024, 1, 1])

    def test_a_clamp_is_for_each_gpu(self):
        path = self.build({"80": "80", "86": "80"}, ["80"])
        request = "-k", "heavy", "--launch-bounds", "256,8", "--clamp"
        self.edit(path, *request)
        self.assert_cubin(path, "80", "80", "-k", "heavy", "--launch-bounds", "256,8")
        self.assert_cubin(path, "86", "80", "-k", "heavy", "--launch-bounds", "256,6")

    def test_later_edits_and_strips(self):
        path = self.build({"80": "80"}, ["80"])
        old = self.extract(path)
        self.edit(path, "-k", "heavy", "--max-threads", "256")
        self.edit(path, "-k", "heavy", "--min-blocks", "4")
        self.assert_cubin(path, "80", "80", "-k", "heavy", "--launch-bounds", "256,4")
        self.launchbounds("edit", *BOUND, path, status=1, ids=["loosen"] * 2)
        self.edit(path, "-k", "heavy", "--launch-bounds", "1024,1", "--force")
        self.edit(path, "-k", "heavy", "--strip", "all", ids=["loosen"])
        self.assertTrue(self.extract(path) == old)


class Programs(FatbinCase):
    def library(self, name, *options):
        self.run_program("cc", "-shared", self.write("k.o", nvcc("-c", "-arch=sm_90", "-Xcompiler=-fPIC", *options)), "-o", name)
        return self.dir / name

    def test_a_fatbin_is_packed_harder_to_stay_in_place(self):
        cubins = []
        for options, stays in ([], True), (["--compress-mode=speed"], True), (["-Xfatbin=-compress=false"], False):
            path = self.library("k.so", *options)
            size = path.stat().st_size
            self.edit(path, *BOUND)
            self.assertEqual(path.stat().st_size == size, stays, options)
            cubins.append(self.extract(path)["sm_90.cubin"])
        self.assertEqual(len(set(cubins)), 1)
        self.assertEqual(cubin.kernel_bounds(cubins[0])["heavy"]["maxntid"], [1024, 1, 1])

    def test_relocatable_code_is_edited_before_its_link_and_not_after(self):
        path = self.write("k.o", nvcc("-dc", "-arch=sm_90", "-Xcompiler=-fPIC"))
        link = "nvcc", "-arch=sm_90", "-shared", "k.o", "-o", "k.so"
        self.run_program(*link)
        self.refuse(self.dir / "k.so", "nvlink made this cubin")
        self.edit(path, *BOUND)
        self.run_program(*link)
        self.launchbounds("audit", *BOUND, "k.so")

    def test_a_linked_cubin_cannot_get_more_registers(self):
        path = self.write("k.o", nvcc("-dc", "-arch=sm_90", "-Xcompiler=-fPIC"))
        link = "nvcc", "-arch=sm_90", "-shared", "k.o", "-o", "k.so"
        registers = "-k", "heavy", "--max-registers"
        self.launchbounds("edit", "-k", "heavy", "--max-threads", "512", path)
        self.run_program(*link)
        self.refuse(self.dir / "k.so", "nvlink made this cubin", *registers, "200", "-Wno-register-file")
        rules = self.write("r.yaml", "rules: [{kernel: heavy, max_registers: 200, if_unset: true}]")
        self.refuse(self.dir / "k.so", "nvlink made this cubin", "--rules", rules, "-Wno-register-file")
        # A min_blocks of 4 would give this cap too.
        self.launchbounds("edit", *registers, "32", path)
        self.run_program(*link)
        self.refuse(self.dir / "k.so", "nvlink made this cubin", *registers, "64")
        self.refuse(self.dir / "k.so", "nvlink made this cubin", "-k", "heavy", "--strip", "max_registers")
        old = (self.dir / "k.so").read_bytes()
        self.launchbounds("edit", *registers, "32", "k.so")
        self.assertTrue((self.dir / "k.so").read_bytes() == old)


class Refusals(FatbinCase):
    def test_a_source_that_differs_by_cuda_arch(self):
        image = nvcc("-fatbin", "-DBY_ARCH", "-gencode=arch=compute_80,code=sm_80",
                     "-gencode=arch=compute_90,code=[sm_90,compute_90]")
        path = self.write("k.fatbin", image)
        old = self.extract(path)
        self.refuse(path, "(?s)'heavy' again for sm_80: its fatbin holds no PTX for sm_80.*__CUDA_ARCH__.*--arch sm_90")
        self.fix("-k", "heavy", "--maxntid", "1024", "--arch", "sm_75", path, status=1, ids=["no-match"])
        self.fix("-k", "heavy", "--maxntid", "1024", "--arch", "sm_90", path, "-o", "fixed")
        self.edit(path, *BOUND, "--arch", "sm_90")
        self.assertTrue(path.read_bytes() == (self.dir / "fixed").read_bytes())
        self.assertEqual({name for name, image in self.extract(path).items() if image != old[name]}, {"sm_90.cubin", "sm_90.ptx"})

    def test_another_release_of_ptxas(self):
        path, ours = self.build({"80": "80"}, ["80"]), "%d.%d" % cuda_release()
        for name in "ptxas-12", "ptxas-13":
            other = first_file(name, TOOLS / name / "bin/ptxas")
            release = self.run_program(other, "--version").out.split("release ")[1].split(",")[0]
            if release != ours:
                self.refuse(path, f"(?s)ptxas {ours} made this cubin, and this ptxas is {release}.*--ptxas",
                            *BOUND, "--ptxas", other)

    def test_no_ptxas(self):
        path = self.build({"80": "80"}, ["80"])
        self.refuse(path, r"(?s)there is no ptxas on PATH.*the ptxas of CUDA 13\.\d.*--ptxas", env={"PATH": self.dir})
        self.refuse(path, "there is no program './other'", *BOUND, "--ptxas", "./other")

    def test_no_ptx(self):
        path = self.build({"80": "80"}, [])
        self.refuse(path, "holds no PTX of that kernel")
        path = self.pack({"80": self.assemble(self.edited_ptx("80", *BOUND), "80")}, {})
        self.edit(path, *BOUND)
        self.refuse(path, "holds no PTX of that kernel", "-k", "heavy", "--min-blocks", "2")
        self.refuse(path, "holds no PTX of that kernel", "-k", "heavy", "--min-blocks", "2", "--if-unset")

    def test_ptx_that_is_ahead_of_its_cubin(self):
        request = "-k", "heavy", "--launch-bounds", "256,4"
        for before in ptx_for("80"), self.edited_ptx("80", "-k", "heavy", "--max-threads", "256"):
            path = self.pack({"80": self.assemble(before, "80")}, {"80": self.edited_ptx("80", *request)})
            self.launchbounds("check", *request, path, status=1)
            self.refuse(path, "not assembled with the bounds that 2.sm_80.ptx has", *request)

    def test_options_that_are_not_stored_or_not_safe(self):
        made = {"80": self.assemble(ptx_for("80"), "80", "-O1")}
        self.refuse(self.pack(made, {"80": ptx_for("80")}), "ptxas does not give back this cubin from the unedited 2.sm_80.ptx")
        self.refuse(self.pack(made, {"80": ptx_for("80")}, "--cmdline=-O1 -o victim"), "the option '-o' for ptxas")
        self.assertFalse((self.dir / "victim").exists())
        self.edit(self.pack(made, {"80": ptx_for("80")}, "--cmdline=-O1"), *BOUND)

    def test_a_stored_option_that_overrides_the_bound(self):
        options = "--maxrregcount=96", "--override-directive-values"
        path = self.pack({"80": self.assemble(ptx_for("80"), "80", *options)}, {"80": ptx_for("80")},
                         "--cmdline=" + " ".join(options))
        self.refuse(path, "overrides them", "-k", "heavy", "--max-registers", "40", id="read-only")

    def test_a_ptxas_whose_second_cubin_is_not_understood(self):
        path = self.build({"100": "100"}, ["100"])
        text = self.edited_ptx("100", *BOUND)
        good = self.assemble(text, "100")
        compat = next(i for i, (name, *_) in enumerate(cubin.read_sections(good)) if name == ".nv.compat")
        shorter = bytearray(good)
        struct.pack_into("<Q", shorter, struct.unpack_from("<Q", good, 40)[0] + 64 * compat + 32, 4)
        ptxas = self.script("stand-in", f'grep -q maxntid /dev/stdin || exec "{tool("ptxas")}" "$@"\ncat second >&3')
        for second, cause in ((self.assemble(text, "100", "-O1"), "the code of 'light' would not stay as it is"),
                              (shorter, r"the length of its \.nv\.compat"), (b"", "with the new bounds, ptxas wrote no cubin")):
            self.write("second", bytes(second))
            self.refuse(path, cause, *BOUND, "--ptxas", ptxas)

    def test_lto(self):
        path = self.write("k.fatbin", nvcc("-fatbin", "-rdc=true", "-gencode=arch=compute_80,code=[lto_80,compute_80]"))
        self.refuse(path, "link-time optimisation", *BOUND, "-Wno-skipped-member", id="read-only")

    def test_scrambled_ptx(self):
        image = self.build({"80": "80"}, ["80"]).read_bytes()
        header, _ = layouts.fatbin_entries(image)[1]
        marked = header[:40] + struct.pack("<Q", flags_of(header) | SCRAMBLED) + header[48:]
        path = self.write("k.fatbin", image.replace(header, marked))
        self.refuse(path, "scrambled PTX", *BOUND, "-Wno-skipped-member", id="read-only")

    def test_a_new_target(self):
        self.refuse(self.build({"80": "80"}, ["80"]), "for another .target", "--target", "sm_90", id="read-only")

    def test_a_cubin_from_nvlink(self):
        self.write("part.cubin", self.assemble(ptx_for("80"), "80", "-c"))
        self.run_program("nvlink", "-arch", "sm_80", "part.cubin", "-o", "linked.cubin")
        self.refuse(self.pack({"80": self.dir / "linked.cubin"}, {}), "(?s)nvlink made this cubin.*-rdc=true")


main()
