"""launchbounds diff on what compilers really build. cuobjdump judges its figures, and cmark-gfm its Markdown."""
import re
import xml.etree.ElementTree as xml

from support.harness import CASES, EXAMPLES, Case, cuda_release, in_parallel, main, missing, ptx
from support.objects import Objects, kernel

DIFFS = CASES / "diffs"
BODY = '#include "body.cuh"\n'
OTHER = "__global__ void other(float *p) { *p = 1; }\n"
SHARES = "__global__ void shares(int *p) { __shared__ int t[WORDS]; t[p[0]] = 1; __syncthreads(); *p = t[p[1]]; }\n"
# From sm_90 on, cuobjdump counts the shared memory that the driver reserves.
RESERVED_SHARED = 1024


class Compiled(Case):
    def cubins(self, source, old, new):
        """Builds it with each of two lists of options."""
        self.write("k.cu", source)
        sides = {"old.cubin": old, "new.cubin": new}
        in_parallel(lambda name: self.run_program("nvcc", "-cubin", "-I", DIFFS, "k.cu", "-o", name, *sides[name]), sides)
        return list(sides)

    def diff(self, *arguments, status):
        return self.launchbounds("diff", "--json", *arguments, status=status).records("change")

    def save(self, *paths, **options):
        return self.write("saved.json", self.fix("--list", "--resources", "--json", *paths, **options).out)


class Regressions(Compiled):
    def setUp(self):
        super().setUp()
        if cuda_release() < (12, 6):
            missing("CUDA 12.6 or later, whose cubins record spills,")

    def assert_cuobjdump_agrees(self, old, new, changes):
        """On each figure of each change, and on which kernels have changed."""
        theirs = {}
        for side, path in ("old", old), ("new", new):
            theirs[side] = {
                symbol: {"registers": int(registers), "stack_bytes": int(stack),
                         "shared_bytes": max(int(shared) - RESERVED_SHARED, 0)}
                for symbol, registers, stack, shared in re.findall(r"Function (\S+):\n +REG:(\d+) STACK:(\d+) SHARED:(\d+)",
                                                                   self.run_program("cuobjdump", "-res-usage", path).out)}
        for change in changes:
            before, after = (theirs[side].pop(change[side]["symbol"]) for side in theirs)
            for side, figures in ("old", before), ("new", after):
                self.assertEqual({name: change[side]["resources"][name] for name in figures}, figures)
            self.assertEqual({one["name"]: (one["old"], one["new"]) for one in change["changes"] if one["name"] in before},
                             {name: (before[name], after[name]) for name in before if before[name] != after[name]})
        self.assertEqual(theirs["old"], theirs["new"])

    def test_a_new_parameter_hides_no_spills(self):
        source = BODY + OTHER + """__global__ void __launch_bounds__(1024) filter(float *p, int n MORE)
            { churn<float, TAPS>(p, n, threadIdx.x); }"""
        old, new = self.cubins(source, ["-arch=sm_90", "-DTAPS=16", "-DMORE="],
                               ["-arch=sm_90", "-DTAPS=64", r"-DMORE=\,int extra"])
        change, = self.diff(old, new, status=1)
        self.assertEqual((change["old"]["symbol"], change["new"]["symbol"], change["guess"]),
                         ("_Z6filterPfi", "_Z6filterPfii", True))
        self.assertIn("spills", change["causes"])
        self.assert_cuobjdump_agrees(old, new, [change])
        self.fix("--check", "--baseline", self.save(old), new, status=1, ids=["regression"])

    def test_a_baseline_that_was_cut_or_that_failed_is_refused(self):
        self.run_program("ptxas", "-arch=sm_90", self.write("z.ptx", ptx(name="z")), "-o", "z.cubin")
        check = "--check", "--baseline", "saved.json", "z.cubin", EXAMPLES / "before.cubin"
        whole = self.save("z.cubin", EXAMPLES / "after.cubin").read_text()
        self.assertIn("regression", self.fix(*check, status=1).ids)
        self.write("saved.json", whole.splitlines(True)[0])
        self.fix(*check, status=2, ids=["incomplete"])
        self.save("z.cubin", "missing.cubin", status=2)
        self.fix(*check, status=2, ids=["incomplete"])

    def test_a_kernel_with_no_bound_may_not_lose_occupancy(self):
        source = BODY + OTHER + SHARES + """__global__ void grows(float *p, int n)
            { churn<float, TAPS>(p, n, threadIdx.x); }"""
        old, new = self.cubins(source, ["-arch=sm_90", "-DTAPS=8", "-DWORDS=8"],
                               ["-arch=sm_90", "-DTAPS=40", "-DWORDS=12288"])
        changes = self.diff(old, new, status=1)
        self.assertEqual({change["name"]: ("occupancy" in change["causes"], change["threads"], change["threads_from"])
                          for change in changes}, dict.fromkeys(["grows", "shares"], (True, 256, "default")))
        self.assert_cuobjdump_agrees(old, new, changes)
        for name in "grows", "shares":
            self.fix("--check", "--baseline", self.save(old), "-k", name, new, status=1, ids=["regression"])

    def test_a_row_names_the_new_bound_beside_the_spills_that_it_caused(self):
        old, new = self.cubins(DIFFS / "default-bound.cu", ["-arch=sm_90"], ["-arch=sm_90", "-DDEFAULT"])
        heading, worse, harmless, _counts = self.launchbounds("diff", old, new, status=1).out.splitlines()
        cells = dict(zip(["verdict", *heading.split()], worse.split()))
        self.assertRegex(f"{cells['verdict']} {cells['SPILLS']}", r"^worse 0->[1-9]")
        self.assertRegex(worse, r"par_launch<Pair<double, 24> >  -- it has gained max_threads 1024")
        self.assertRegex(harmless, r"par_launch<Pair<float, 10> >  -- it has gained max_threads 1024")
        self.assertNotIn("spills", harmless)
        self.assert_cuobjdump_agrees(old, new, self.diff(old, new, status=1))

    def test_sm_90_pairs_with_sm_90a(self):
        old, new = self.cubins(OTHER + SHARES, ["-arch=sm_90", "-DWORDS=8"], ["-arch=sm_90a", "-DWORDS=12288"])
        change, = self.diff(old, new, status=1)
        self.assertEqual((change["name"], change["old"]["arch"], change["new"]["arch"], change["guess"]),
                         ("shares", "sm_90", "sm_90a", False))


class Checkouts(Compiled):
    """The symbols depend on the directory. Only `grows` differs in its source, so the other kernel must get no row."""

    LOCAL = """
        static __attribute__((global)) void grows(int *p) { volatile int a[WORDS]; a[p[0]] = 1; *p = a[p[1]]; }
        namespace { __attribute__((global)) void hidden(int *p) { *p = 2; } }
        void *kernels[] = {(void *)grows, (void *)hidden};
        """
    OPENMP = """
        void grows(int *p) {
        #pragma omp target teams thread_limit(WORDS) map(p[:1])
            *p = 1;
        }
        void stays(int *p) {
        #pragma omp target map(p[:1])
            *p = 2;
        }
        """

    def compare(self, name, source, *commands, cause="stack_bytes"):
        """The commands must leave the build in the file `built`."""
        sides = {"here": 256, "somewhere-else": 512}

        def build(side):
            (self.dir / side).mkdir()
            path = self.write(f"{side}/{name}", source.replace("WORDS", str(sides[side])))
            for words in commands:
                self.run_program(*(path if word == name else word for word in words), cwd=path.parent)
            return f"{side}/built"

        old, new = in_parallel(build, sides)
        symbols = [{k["symbol"] for k in self.launchbounds("list", "--json", path).records("kernel")} for path in (old, new)]
        self.assertEqual((len(symbols[0]), symbols[0] & symbols[1]), (2, set()))
        result = self.launchbounds("diff", "--json", old, new, status=1)
        change, = result.records("change")
        self.assertIn("grows", change["name"])
        self.assertEqual((change["causes"], change["guess"]), ([cause], False))
        self.assertEqual(result.records("summary")[0]["compiled"], 2)

    def test_nvcc_with_rdc(self):
        self.compare("k.cu", self.LOCAL, ["nvcc", "-arch=sm_90", "-rdc=true", "-c", "k.cu", "-o", "built"])

    def test_hip_with_rdc(self):
        declarations = """struct dim3 { unsigned x, y, z; };
            extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);"""
        self.compare("k.hip", declarations + self.LOCAL,
                     ["clang-22", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "-O2", "-fgpu-rdc", "--offload-device-only",
                      "-emit-llvm", "-S", "k.hip", "-o", "k.ll"],
                     ["llc-22", "-mcpu=gfx90a", "-filetype=obj", "k.ll", "-o", "built"])

    def test_openmp(self):
        self.compare("k.c", self.OPENMP,
                     ["clang-22", "-fopenmp", "--offload-arch=gfx90a", "-nogpulib", "-nogpuinc", "-O2", "--offload-device-only",
                      "-emit-llvm", "-S", "k.c", "-o", "k.ll"],
                     ["llc-22", "-mcpu=gfx90a", "-filetype=obj", "k.ll", "-o", "built"], cause="max_threads")


class Markdown(Objects):
    NAMES = ["a|b", "|", "a||b|", "`", "``a`", "a`|`b", "`` ` ``", "a\\", "a\\\\b", "a\\|b", "a\\\\|b", "a\\`b", "<b>a</b>",
             "</details><h1>a", "<!-- a", "<img src=a>", "&amp;", "@someone", "#1", ":smile:", "[a](b)", "![a](b)",
             "https://example.org/a", "www.example.org", "a@example.org", "**a**", "_a_", "~~a~~", "$a$", "a b"]

    def test_any_name_stays_text_in_its_own_cell(self):
        old = self.object(*map(kernel, self.NAMES), name="old.o")
        new = self.object(*(kernel(name, stack=4 * n + 4) for n, name in enumerate(self.NAMES)), name="new.o")
        report = self.launchbounds("diff", "--markdown", old, new, status=1).bytes
        page = self.run_program("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough",
                                input=report).out
        tree = xml.fromstring(f"<body>{page}</body>")
        self.assertEqual({element.tag for element in tree.iter()},
                         {"body", "p", "strong", "table", "thead", "tbody", "tr", "th", "td", "code", "details", "summary"})
        self.assertEqual((len(tree.findall("table")), len(tree.findall("details/table"))), (1, 1))
        stack = [cell.text for cell in tree.find("table/thead/tr")].index("STACK")
        # GitHub makes no mention or emoji of what is inside <code>.
        found = {"".join(row[stack].itertext()): (row[1].text, [(part.tag, part.text, part.tail) for part in row[1]])
                 for row in tree.findall(".//tbody/tr")}
        self.assertEqual(found, {f"0 \u2192 {4 * n + 4}": (None, [("code", name, None)]) for n, name in enumerate(self.NAMES)})


main()
