"""What `launchbounds launches` gives, also as kernel-launches: its table and rules, under each option."""
import fcntl
import gzip
import itertools
import os
import pty
import struct
import subprocess
import termios

from support.harness import command, main, module, plain_build_only, tool
from support.traces import COMPLETE, KERNELS, LAUNCHED, NSYS_HEADER, SHORTENED, TRACES, LaunchCase, launched_with


def amdgpu_module(*symbols):
    kernels = "".join(f"  - .name: {symbol}\n    .symbol: {symbol}.kd\n    .max_flat_workgroup_size: 1024\n"
                      for symbol in symbols)
    return ('.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"\n.amdgpu_metadata\n---\n'
            f"amdhsa.kernels:\n{kernels}amdhsa.version: [1, 2]\n...\n.end_amdgpu_metadata\n")


class Rules(LaunchCase):
    def limits_from(self, rules, symbols, program="ptx-fix"):
        """The thread limit that the editor gives each symbol; None where it leaves the kernel alone."""
        text = module(*symbols) if program == "ptx-fix" else amdgpu_module(*symbols)
        edited = self.run_program(program, "--rules", rules, "-", input=text, ids=[]).out
        bounds = self.bounds(program, "-", input=edited)
        return {symbol: (bounds[symbol].get("max_threads") or [None])[0] for symbol in symbols}

    def expected_limits(self, column):
        return {row[column]: int(row["kernel_max_threads"]) if row in LAUNCHED else None for row in KERNELS}

    def test_each_kernel_gets_its_own_bound_from_every_trace(self):
        for trace in sorted(set(COMPLETE) - set(SHORTENED)):
            with self.subTest(trace):
                self.launches(TRACES / trace, "--bounds", "-o", self.write("r.yaml", ""), ids=[])
                self.assertNotIn("_Z", (self.dir / "r.yaml").read_text())
                nvidia = self.expected_limits("nvidia_symbol")
                self.assertEqual(self.limits_from("r.yaml", nvidia), nvidia)
                amd = {symbol: limit or 1024 for symbol, limit in self.expected_limits("amd_symbol").items()}
                self.assertEqual(self.limits_from("r.yaml", amd, "amdgpu-note-patch"), amd)

    def test_launches_hold_against_an_edit(self):
        self.launches(TRACES / "nsys-gpu-trace.csv", "-o", "r.yaml")
        self.assertNotIn("max_threads", (self.dir / "r.yaml").read_text())
        for run, option, text in ((self.fix, "--maxntid", module), (self.patch, "--max-flat-workgroup-size", amdgpu_module)):
            run("--rules", "r.yaml", option, "256", "-", input=text("_ZN3app4fillEPf"), ids=[])
            run("--rules", "r.yaml", option, "256", "-", input=text("_ZN3app4fillEPd"), status=1, ids=["breaks-launch"])

    def test_spellings_merge_in_any_order(self):
        traces = [TRACES / name for name in COMPLETE if name not in SHORTENED]
        rules = self.launches(*traces, "--bounds", "-o", "-", ids=[]).out
        self.assertEqual(self.launches(*traces[::-1], "--bounds", "-o", "-").out, rules)
        self.assertEqual(rules.count("traced: true"), 8)
        nvidia = self.expected_limits("nvidia_symbol")
        self.assertEqual(self.limits_from(self.write("r.yaml", rules), nvidia), nvidia)

    def test_the_file(self):
        heading, rules = self.launches(TRACES / "rocpd.db", "-k", "scale", "-k", "*blur*", "--bounds", "-o", "-").out.split(
            "version: 1\n")
        self.assertIn("A trace is a sample", heading)
        # Users' files hold these checksums, so they must never change.
        self.assertEqual(rules, r"""rules:
  # kernel-launches [93f96a26]
  - kernel: 'app::blur<16, false>(float const\*, float\*)'
    max_threads: 512
    traced: true
    launches:
      - {block: 32x16, dynamic_shared: 0, count: 1, ns: 60000}
  # kernel-launches [c91d8eda]
  - kernel: 'app::blur<16, true>(float const\*, float\*)'
    max_threads: 128
    traced: true
    launches:
      - {block: 16x8, dynamic_shared: 2048, count: 1, ns: 1420000}
  # kernel-launches [bee01176]
  - symbol: "scale"
    max_threads: 256
    traced: true
    launches:
      - {block: 128, dynamic_shared: 0, count: 2, ns: 8000}
      - {block: 256, dynamic_shared: 0, count: 1, ns: 4000}
""")

    def test_no_bound_where_a_size_is_missing(self):
        result = self.launches(TRACES / "kineto-rocm-gaps.json", "--bounds", "-o", "r.yaml",
                               ids=["unknown-size", "no-rule", "no-rule"])
        self.assertIn("2 of 10 launches", result.err)
        self.assertEqual((self.dir / "r.yaml").read_text().count("{block: unknown, count: 1"), 2)
        limits = {**self.expected_limits("nvidia_symbol"), "scale": None, "_ZN3app4blurILi16ELb0EEEvPKfPf": None}
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_shortened_names_give_no_other_kernel_a_bound(self):
        limits = dict.fromkeys([*self.expected_limits("nvidia_symbol"), "_Z4fillPf", "_Z4blurILi16ELi1EEvPKfPf"])
        for trace in SHORTENED:
            with self.subTest(trace):
                result = self.launches(TRACES / trace, "--bounds", "-o", self.write("r.yaml", ""))
                self.assertEqual(result.ids[0], "short-names")
                # Beside names with parameters, a bare one is a C kernel's.
                limits["scale"] = 256 if trace.startswith("ncu") else None
                self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_a_larger_launch_under_a_short_name_may_be_anyones(self):
        short = self.write("short.csv", NSYS_HEADER + "1,512,1,1,fill\n")
        small, large = (self.write(f"{n}.json", launched_with({"app::fill(float*)": n})) for n in (64, 512))
        for runs, limit in [([[short, small]], None), ([[short], [small]], None), ([[short], [large]], 512),
                            ([[large], [short]], 512)]:
            rules = self.write("r.yaml", "")
            for traces in runs:
                self.launches(*traces, "--bounds", "-o", rules)
            self.assertEqual(self.limits_from(rules, ["_ZN3app4fillEPf", "fill"]), {"_ZN3app4fillEPf": limit, "fill": None})
        self.launches(small, "--bounds", "-o", self.write("r.yaml", ""))
        self.launches(short, "-o", "r.yaml", status=1, ids=["short-names", "breaks-launch"])

    def test_a_suffix_from_the_checkout_is_no_part_of_the_name(self):
        for name in ("fill(float*) [clone .intern] [clone .a8b6f1c0] [clone .kd]", "fill(float*) (.intern.a8b6f1c0.kd)",
                     "_ZL4fillPf.intern.a8b6f1c0.kd", "_ZL4fillPf__intern__a8b6f1c0", "_ZL4fillPf.static.a8b6f1c0"):
            rules = self.launches("-", "--bounds", "-o", "-", input=launched_with({name: 64}), ids=[]).out
            self.assertIn(r"- kernel: 'fill(float\*)'", rules)
            self.assertEqual(self.limits_from(self.write("r.yaml", rules), ["_ZL4fillPf__intern__77"]),
                             {"_ZL4fillPf__intern__77": 64})

    def test_a_pattern_selects_no_kernel_but_its_own(self):
        trace = launched_with({"f": 32, "f(int)": 64, "void t<float*>(int)": 96, "g(int)": 128,
                               "void u<int>(int)": 160, "void u<int>(float)": 192, "c": 224})
        limits = {"f": 32, "_Z1fi": 64, "_Z1tIPfEvi": 96, "_Z1gi": 128, "_Z1uIiEvi": 160, "_Z1uIiEvf": 192,
                  "_Z1tIfEvi": None, "_Z1tIPPfEvi": None, "_Z1gf": None, "_Z1gIiEvi": None,
                  "_Z1tIPfEvf": None, "c": 224, "_Z1ci": None}
        for selection in [], ["-k", "u<int>(int)"]:
            self.launches("-", "--bounds", "-o", self.write("r.yaml", ""), *selection, input=trace, ids=[])
            self.assertEqual(self.limits_from("r.yaml", limits), limits)
            limits = {**dict.fromkeys(limits), "_Z1uIiEvi": 160}

    def test_no_bound_for_kernels_that_no_pattern_parts(self):
        trace = launched_with({"app::g": 64, "void app::g<int>(int)": 512})
        self.assertEqual(len(self.records("-", input=trace)), 2)
        self.launches("-", "--bounds", "-o", "r.yaml", input=trace, ids=["no-rule"] * 2)
        limits = dict.fromkeys(["_ZN3app1gEi", "_ZN3app1gIiEEvi"])
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_overloads_are_found_among_many_kernels(self):
        names = {f"void k<{n}>(int)": 64 for n in range(300)}
        names.update({f"_Z1kILi{n}EEvi": 128 for n in range(0, 300, 3)})
        names.update({f"void k<(int){n}>(float)": 512 for n in range(0, 300, 7)})
        self.launches("-", "--bounds", "-o", "r.yaml", input=launched_with(names), ids=[])
        limits = {f"_Z1kILi{n}EEvi": 64 if n % 3 else 128 for n in range(300)}
        limits.update({f"_Z1kILi{n}EEvf": 512 for n in range(0, 300, 7)})
        self.assertEqual(self.limits_from("r.yaml", limits), limits)

    def test_a_name_that_yaml_refuses_spoils_no_other(self):
        trace = self.write("t.json", launched_with({"a\u2028--- b(int)": 64, "k(int)": 32}))
        self.assertEqual(self.launches(trace, "-o", "-", ids=["no-rule"]).out.count("traced: true"), 1)

    def test_a_name_that_rules_refuse_spoils_no_other(self):
        trace = launched_with({"void cut<float, 1...": 64, "a:,b": 64, "c\uffff": 64, "k(int)": 128})
        result = self.launches("-", "--bounds", "-o", "r.yaml", input=trace, ids=["short-names"] + ["no-rule"] * 3)
        self.assertIn("'a:,b': a rules file would refuse its name", result.err)
        self.assertEqual(self.limits_from("r.yaml", ["_Z1ki"]), {"_Z1ki": 128})

    def test_names_stay_text(self):
        names = ['a"\n    max_threads: 1', "\033[2Jb", "c: 'd' #e", 'f"g', "&h", "null", "i\\j", "é"]
        trace = launched_with(dict.fromkeys(names, 64))
        self.assertCountEqual([record["name"] for record in self.records("-", input=trace)], names)
        result = self.launches("-", "--bounds", "-o", "r.yaml", input=trace, ids=["no-rule"] * 3)
        self.assertEqual(len(result.out.splitlines()), 1 + len(names))
        self.assertNotIn("\033", result.out + result.err)
        self.assertEqual(self.limits_from("r.yaml", ["null", "a", "c"]), {"null": 64, "a": None, "c": None})
        record, = self.records("-", input=NSYS_HEADER.encode() + b"1,1,1,1,k\xff(int)\n")
        self.assertEqual(record["name"], "k\\xff(int)")


class Options(LaunchCase):
    def test_selection_by_any_spelling(self):
        for trace, pattern in itertools.product(
                ("rocpd.db", "nsys-gpu-trace.csv", "kineto-cuda.json"),
                ("app::blur<16, true>", "*blur<16, t*", "void app::blur<(int)16, (bool)1>(const float *, float *)")):
            with self.subTest(trace=trace, pattern=pattern):
                self.assertEqual([record["ns"] for record in self.records(TRACES / trace, "-k", pattern)], [1420000])

    def test_a_failed_run_leaves_the_old_rules(self):
        old = self.write("r.yaml", "old")
        trace = TRACES / "rocpd.db"
        self.assertIn("'nothing'", self.launches(trace, "-k", "scale", "-k", "nothing", "-o", old,
                                                 status=1, ids=["no-match"]).err)
        self.launches("absent", trace, TRACES / "kineto-cuda-invalid.json", "-o", old, status=2, ids=["io", "syntax"])
        self.assertEqual(old.read_text(), "old")
        self.launches(trace, "-o", "absent/r.yaml", status=2, ids=["io"])

    def test_the_output_is_never_a_trace(self):
        trace = self.write("t.db", TRACES / "rocpd.db")
        (self.dir / "link").symlink_to(trace)
        for output in "t.db", "./t.db", "link":
            self.launches(TRACES / "rocprofv3.csv", trace, "-o", output, status=2, ids=["usage"])
        self.assertEqual(trace.read_bytes(), (TRACES / "rocpd.db").read_bytes())

    def test_usage(self):
        trace = TRACES / "rocpd.db"
        for arguments in [], [trace, "--bounds"], [trace, "--json", "-o", "-"], [trace, "-o", "a", "-o", "b"]:
            self.launches(*arguments, status=2, ids=["usage"])

    def test_the_table(self):
        self.assertEqual(self.launches(TRACES / "nsys-2025.sqlite").out, """\
            SHARE      TIME  LAUNCHES  BLOCK  KERNEL
#########.  89.2%   1.42 ms         1  16x8   app::blur<16, true>
..........   4.4%  70.00 us         1  1024   app::gather<float const*, 4ul>
..........   3.8%  60.00 us         1  32x16  app::blur<16, false>
..........   0.5%   8.00 us         2  128    scale
..........   0.3%   4.00 us         1  256    scale
..........   0.7%  11.00 us         1  512    app::fill(double*)
..........   0.6%   9.00 us         1  64     app::fill(float*)
..........   0.5%   8.00 us         1  192    app::each<run(float*, double*)::{lambda(int)#1}>
..........   0.1%   2.00 us         1  64     (anonymous namespace)::clear
""")

    def test_a_long_name_fits_a_terminal_and_is_whole_in_a_pipe(self):
        name = "start" + "x" * 200 + "end"
        trace = self.write("t.json", launched_with({name: 64}))
        self.assertIn(name, self.launches(trace).out)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 72, 0, 0))
        subprocess.run(command("kernel-launches", trace), stdout=theirs, check=True)
        shown = b""
        while shown.count(b"\n") < 2:
            shown += os.read(ours, 4096)
        row = shown.decode().splitlines()[1]
        self.assertRegex(row, r"startx+\.\.\.x+end$")
        self.assertEqual(len(row), 72)

    @plain_build_only
    def test_no_rules_are_saved_if_the_table_cannot_be_printed(self):
        """Without a buffer, as when the last row has just filled one, the last flush has nothing to fail on."""
        words = command("kernel-launches", TRACES / "rocprofv3.csv", "-o", self.dir / "l.yaml")
        for before in [], [tool("stdbuf"), "-o0"]:
            with open("/dev/full", "wb") as full:
                done = subprocess.run([*before, *words], stdout=full, stderr=subprocess.PIPE)
            self.assertEqual((done.returncode, b"No space left" in done.stderr, (self.dir / "l.yaml").exists()), (2, True, False))


class Directories(LaunchCase):
    OTHERS = {"7_agent_info.csv": '"Node_Id","Name","Wave_Front_Size"\n1,"gfx942",64\n',
              "7_kernel_stats.csv": '"Name","Calls","TotalDurationNs"\n"scale",2,100\n',
              "report_cuda_gpu_mem_time_sum.csv": "", "7_results.pftrace": b"\n\0\1", "model.pt": b"PK\3\4\0",
              "7_results.json": '{"rocprofiler-sdk-tool": []}', "listing.json": '{"a": 1}\n{"a": 2}\n',
              "compile_commands.json": '[{"file": "k.cu"}]', "run.log": "{step 1} done\n",
              "plot.py": 'events = trace["traceEvents"]\n', "long.txt": "x" * (5 << 20)}

    def subcommand(self, *arguments, **options):
        return self.run_program("launchbounds", "launches", *arguments, **options)

    def folder(self, files):
        """A new directory, whose name is returned."""
        name = f"d{len(list(self.dir.iterdir()))}"
        (self.dir / name).mkdir()
        for path, content in files.items():
            (self.dir / name / path).parent.mkdir(parents=True, exist_ok=True)
            self.write(f"{name}/{path}", content)
        return name

    def assert_reads_as(self, files, counted, notes):
        folder = self.folder(files)
        result = self.subcommand("--json", folder)
        named = self.launches("--json", *(f"{folder}/{name}" for name in counted))
        self.assertEqual(result.records("launch"), named.records("launch"))
        self.assertEqual([record["message"] for record in result.records("diagnostic")], notes)

    def test_both_names_are_one_job(self):
        for options in [], ["--json"], ["--bounds", "-o", "-"]:
            self.assertEqual(self.subcommand(TRACES / "rocpd.db", *options, ids=[]).out,
                             self.launches(TRACES / "rocpd.db", *options).out)
        self.assertNotIn("kernel-launches", self.subcommand("--help").out)
        self.assertRegex(self.subcommand(status=2, ids=["usage"]).err, "^launchbounds launches: error")

    def test_other_files_are_counted(self):
        traces = {"node/7_kernel_trace.csv": TRACES / "rocprofv3.csv", "no-ending": launched_with({"k(int)": 64}),
                  "list": '[{"ph": "X", "cat": "kernel", "name": "j(int)", "dur": 2, "args": {"block": [8, 1, 1]}}]'}
        other_database = self.edited_database("rocpd.db", "DROP VIEW rocpd_kernel_dispatch")
        self.assert_reads_as({**traces, **self.OTHERS, "results.db": other_database}, traces,
                             [f"passed over {len(self.OTHERS) + 1} files with no trace"])

    def test_a_run_counts_once(self):
        report = b"NVIDIA Tegra Profiler Report"
        trace = launched_with({"k(int)": 64})
        for files in ({"r.sqlite": TRACES / "nsys-2025.sqlite", "r.nsys-rep": report,
                       "r_cuda_gpu_trace_base.csv": TRACES / "nsys-gpu-trace-base.csv",
                       "r_cuda_gpu_kern_gb_sum.csv": TRACES / "nsys-kern-gb-sum.csv"},
                      {"r_cuda_gpu_trace.csv": TRACES / "nsys-gpu-trace-usec.csv",
                       "r_cuda_gpu_kern_gb_sum.csv": TRACES / "nsys-kern-gb-sum.csv"},
                      {"7_results.db": TRACES / "rocpd.db", "converted/out_kernel_trace.csv": TRACES / "rocpd-convert.csv"},
                      {"r.csv": TRACES / "ncu-details-mangled-de.csv", "r.ncu-rep": b"NVR\0"},
                      {"a.json": trace, "a.json.gz": gzip.compress(trace.encode())}):
            first, *copies = files
            with self.subTest(first):
                self.assert_reads_as(files, [first], [f"passed over {len(copies)} file{'s' * (len(copies) > 1)} "
                                                      "whose run another file has too"])

    def test_other_runs_all_count(self):
        for files in ({"1/7_kernel_trace.csv": TRACES / "rocprofv3.csv", "2/7_kernel_trace.csv": TRACES / "rocprofv3.csv"},
                      {"r.sqlite": TRACES / "nsys-2025.sqlite", "r_cuda_gpu_trace.csv": NSYS_HEADER + "5,1024,1,1,k(int)\n"},
                      {"r_cuda_gpu_trace_1.csv": NSYS_HEADER + "5,64,1,1,k(int)\n",
                       "r_cuda_gpu_trace_2.csv": NSYS_HEADER + "7,64,1,1,k(int)\n"},
                      {"r.csv": NSYS_HEADER + "1000,64,1,1,k(int)\n", "r.json": launched_with({"k(int)": 128})}):
            with self.subTest(list(files)):
                self.assert_reads_as(files, files, [])

    def test_a_damaged_trace_is_no_other_file(self):
        whole = (TRACES / "kineto-cuda.json").read_bytes()
        for name, content, id in (("a", whole[:len(whole) // 2], "syntax"), ("a", whole[:10], "syntax"),
                                  ("a", '{"deviceProperties": [\\', "syntax"),
                                  ("a", TRACES / "kineto-cuda-invalid.json", "syntax"),
                                  ("a", gzip.compress(whole)[:-20], "malformed"),
                                  ("a", NSYS_HEADER + "5,x,1,1,k\n", "invalid-value"),
                                  ("a", (NSYS_HEADER + "5,8,1,1,k\n").encode("utf-16"), "wrong-format"),
                                  ("a", (TRACES / "rocpd.db").read_bytes()[:-9], "malformed"),
                                  ("a.sqlite", b"\0" * 4096, "wrong-format"), ("8_kernel_trace.csv", "", "empty-input"),
                                  ("a.nsys-rep", "NVIDIA Tegra Profiler Report", "wrong-format")):
            with self.subTest(name=name, content=str(content)[:40]):
                folder = self.folder({"good.csv": TRACES / "rocprofv3.csv", name: content})
                result = self.subcommand(folder, "-o", "r.yaml", status=2, ids=[id])
                self.assertRegex(result.err, f"^{folder}/{name}")
                self.assertEqual(result.out, "")
                self.assertFalse((self.dir / "r.yaml").exists())

    def test_what_cannot_be_reached_fails(self):
        for target in "nowhere", ".":
            folder = self.folder({"good.csv": TRACES / "rocprofv3.csv"})
            (self.dir / folder / "link").symlink_to(target)
            self.assertEqual(self.subcommand(folder, status=2, ids=["io"]).out, "")

    def test_a_directory_with_no_trace_fails(self):
        self.subcommand(self.folder({}), status=2, ids=["empty-input"])
        self.subcommand(TRACES / "rocpd.db", self.folder(self.OTHERS), status=2, ids=["empty-input"])

    def test_no_file_that_is_named_is_passed_over(self):
        for name, content in self.OTHERS.items():
            # A bare list may be a trace with no launches.
            self.subcommand(self.write(name, content), status=1 if name == "compile_commands.json" else 2)


main()
