"""Rules files, patterns and bounds from IR."""
import csv
import json
import os

from support.harness import CASES, EXAMPLES, HEADER, Case, main, module, ptx

FLOAT, INT = "_ZN3app4gemmIfLi128EEEvPT_", "_ZN3app4gemmIiLi64EEEvPT_"
RUST = "_ZN6kernel3add17h0123456789abcdefE"
CONSTRAINED = "_ZN2ns4pickIfTnNSt9enable_ifIXgtstT_Li1EEiE4typeELi0EEEvPS2_"


class RulesCase(Case):
    def apply(self, rules, text, *options, **checks):
        return self.fix("--rules", self.write("r.yaml", rules).name, *options, "-", input=text, **checks)

    def after(self, rules, text, *options, **checks):
        return self.bounds("ptx-fix", "-", input=self.apply(rules, text, *options, **checks).bytes)

    def refused(self, rules, place, *words):
        with self.subTest(rules):
            result = self.apply(rules, ptx(), status=2)
            self.assertTrue(result.err.startswith(f"r.yaml:{place}: error"), result.err)
            for word in words:
                self.assertIn(word, result.err)


class Rules(RulesCase):
    def test_every_field(self):
        text = module("_ZN3app5blur3Ev", FLOAT, INT, "_ZTS3Box").replace("sm_90", "sm_90a")
        cluster = {"max_cluster_blocks": 4}
        self.assertEqual(self.after(CASES / "rules/every-field.yaml", text, ids=[]), {
            "_ZN3app5blur3Ev": {"max_threads": [512, 1, 1], **cluster},
            FLOAT: {"max_threads": [256, 1, 1], "min_blocks": 3, **cluster},
            INT: cluster, "_ZTS3Box": {"required_threads": [32, 4, 1], **cluster}})

    def test_precedence(self):
        rules = """rules:
          - {kernel: k, max_threads: 64, max_registers: 32, min_blocks: 2}
          - {kernel: '*', max_threads: 128}
          - {kernel: '?', if_unset: true, required_threads: 32, min_blocks: 1, max_cluster_blocks: 2}
          - {kernel: k, arch: sm_100, max_cluster_blocks: 8}"""
        self.assertEqual(self.after(rules, ptx(), "--maxnreg", "40", "--arch", "sm_100"), {"k": {
            "max_threads": [128, 1, 1], "min_blocks": 2, "max_registers": 40, "max_cluster_blocks": 2}})
        self.assertIn("set .maxntid of 'k' to 128 [edit]\nr.yaml:3:27: note:", self.apply(rules, ptx(), "-v").err)

    def test_a_tighter_maximum_stays(self):
        rules, text = "rules: [{kernel: k, max_threads: 512}]", ptx(".maxntid 128")
        self.assertEqual(self.apply(rules, text, ids=["kept-tighter"]).out, text)
        self.assertIn(".maxntid 512", self.apply(rules, text, "--force", ids=[]).out)

    def test_unused_rules_are_judged_over_all_inputs(self):
        self.write("r.yaml", "rules: [{kernel: a}, {kernel: b}, {kernel: c}, {kernel: a, arch: gfx90a}]")
        paths = [self.write(name, module(name)) for name in "ab"]
        self.fix("--rules", "r.yaml", *paths, ids=["empty-rule"] * 4)
        self.assertIn("'c'", self.fix("--rules", "r.yaml", "-Wunused-rule", *paths, ids=["unused-rule"]).err)

    def test_an_unused_rule_as_an_error_leaves_the_one_input_unwritten(self):
        options = "--rules", self.write("r.yaml", "rules: [{kernel: k, maxnreg: 32}, {kernel: b}]"), "-Werror=unused-rule"
        path = self.write("k.ptx", ptx())
        self.fix(*options, path, status=1, ids=["unused-rule"])
        self.assertEqual(path.read_text(), ptx())
        self.assertIn("#error", self.fix(*options, "-", input=ptx(), status=1, ids=["unused-rule"]).out)

    def test_a_virtual_arch_means_the_real_one(self):
        for arch, bounds in ("compute_90", {"max_registers": 32}), ("compute_80", {}):
            self.assertEqual(self.after(f"rules: [{{kernel: k, arch: {arch}, maxnreg: 32}}]", ptx()), {"k": bounds})

    def test_spellings(self):
        clean = "rules:\n  - kernel: k\n    max_threads: [16, 8]\n"
        for variant in [clean.replace("\n", "\r\n"), "\ufeff" + clean, clean.encode("utf-16"),
                        "---\nversion: 1\n" + clean + "...\n",
                        *(clean.replace("[16, 8]", v) for v in ("16x8", "16 X 8", "16,8", '"16, 8"')),
                        *(clean.replace("max_threads", k) for k in ("max-threads", ".maxntid", "maxntid"))]:
            self.assertEqual(self.apply(variant, ptx()).out, ptx(".maxntid 16, 8, 1"))
        for empty in "", "# none\n", "rules:\n", "rules: []":
            self.assertEqual(self.apply(empty, ptx()).out, ptx())

    def test_errors_say_where_and_what_to_type(self):
        for rules, place, words in [
                ("rules:\n- kernel: *gemm*", "2:11", "quotes"),
                ("rules:\n- name: k", "2:3", "'kernel'"),
                ("rules:\n- kernel: k\n  max_thread: 4", "3:3", "'max_threads'"),
                ("rules:\n- {kernel: k<float, 4>}", "2:21", "quotes"),
                ("rules:\n- kernel: k\n  maxntid: 4\n  max_threads: 4", "4:3", "twice"),
                ("rules:\n- kernel: k\n  min_blocks: 0", "3:15", "from 1"),
                ("rules:\n- kernel: k\n  min_blocks:", "3:14", "from 1"),
                ("rules:\n- kernel: k\n  if_unset: maybe", "3:13", "true or false"),
                ("rules:\n- kernel: k\n  arch: hopper", "3:9", "sm_90"),
                ("rules:\n- kernel: k\n  strip: [[a]]", "3:11", "list of values"),
                ("rules:\n- kernel: [a, b]", "2:11", "one pattern"),
                ("rules:\n- max_threads: 4", "2:3", "kernel"),
                ("rules:\n\t- kernel: k", "2:1", "tabs"),
                ("rules:\n  kernel: k", "2:3", "'- '"),
                ("- kernel: k", "1:1", "'rules:'"),
                ("rule: []", "1:1", "'rules'"),
                ("version: 2\nfuture: 1", "1:10", "version 1"),
                (b"rules: []\n# caf\xe9 \n", "2:7", "UTF-8"),
                ("rules: []\n---\nrules: []", "3:1", "second")]:
            self.refused(rules, place, words)

    def test_two_values_conflict(self):
        rules = "rules:\n- {kernel: 'a<b, c>', maxnreg: 32}\n- {kernel: 'a<b,c>', max_registers: 64}"
        self.assertRegex(self.apply(rules, ptx(), status=1, ids=["conflict"]).err, "^r.yaml:3:.*\nr.yaml:2:")

    def test_the_order_of_arches_does_not_hide_a_conflict(self):
        rules = "rules:\n- {kernel: k, arch: [sm_80, sm_90], maxnreg: 32}\n- {kernel: k, arch: 'sm_90, sm_80', maxnreg: 64}"
        self.apply(rules, ptx(), status=1, ids=["conflict"])

    def test_a_bare_name_matches_past_comparisons_and_tags(self):
        names = ["_ZN3app1fIJXgtLi1ELi2EEEEEvv", "_ZN3app1fB5cxx11Ev"]
        self.assertEqual(list(self.bounds("ptx-fix", "-k", "app::f", "-", input=module(*names, "g"))), names)

    def test_a_pattern_that_may_need_an_unreadable_part_warns(self):
        each, member = "_ZN3app4eachINS_3AddETnN2enIXeqstT_Li1EEiE4typeELi0EEEvS3_", "_ZN3app1SIiE3runITnDaLi1EEEvv"
        for rule, options, warnings in [
                ("'*app::Add*'", [], 1), ("'app::S::run'", [], 1), ("'app::each<*>'", [], 1), ("'*app::Sub*'", [], 0),
                ("'*Add*'", [], 0), ("'lib::Add'", [], 0), ("'app::each<*>', arch: gfx90a", [], 0),
                ("'app::each<*>'", ["-k", "k"], 0)]:
            with self.subTest(rule):
                self.apply(f"rules: [{{kernel: {rule}, maxnreg: 32}}]", module(each, member, "k"), *options,
                           ids=["unreadable-name"] * warnings)

    def test_the_nearest_of_long_names(self):
        names = ["a" * 150 + end for end in ("one", "two", "three")]
        self.assertIn("two'?", self.fix("-k", "a" * 150 + "twa", "-", input=module(*names), status=1).err)

    def test_patterns(self):
        names = [FLOAT, INT, "f", "_ZTSN2ns6MatMulE", RUST, "_RNvCs1234_7mycrate3sub", CONSTRAINED, "_Z1kIA4_fEvv"]
        for pattern, chosen in [
                ("app::gemm", [FLOAT, INT]), ("app::gemm<float,128>", [FLOAT]), ("app :: gemm<*, 64>", [INT]),
                (FLOAT, [FLOAT]), ("f", ["f"]), ("*::MatMul", names[3:4]), ("kernel::add", [RUST]),
                ("mycrate::sub", names[5:6]), ("ns::pick", [CONSTRAINED]), ("k<float[4]>", names[7:])]:
            with self.subTest(pattern):
                self.assertEqual(list(self.bounds("ptx-fix", "-k", pattern, "-", input=module(*names))), chosen)
                edited = self.after(f"rules: [{{kernel: '{pattern}', maxnreg: 32}}]", module(*names))
                self.assertEqual([name for name in edited if edited[name]], chosen)
        self.fix("-k", "ns::pick<float*>", "-", input=module(CONSTRAINED), status=1,
                 ids=["unreadable-name", "no-match"])
        self.assertIn("'app::gemm<float, 128>'", self.fix("-k", "gemm", "-", input=module("x", FLOAT), status=1).err)


class LaunchesAndBudgets(RulesCase):
    LAUNCHES = "launches: [{block: 16x8, dynamic_shared: 0, count: 9, ns: 5000000000}, {threads: 64}, {block: unknown}]"
    BUDGETS = "max_spills: 0, max-stack-bytes: 0, min_occupancy: 50%"

    def test_they_never_edit(self):
        rules = f"rules: [{{kernel: k, {self.LAUNCHES}, {self.BUDGETS}}}]"
        self.assertEqual(self.apply(rules, ptx(), ids=[]).out, ptx())

    def test_only_a_rule_of_traced_launches_need_not_match(self):
        self.apply(f"rules: [{{kernel: other, {self.LAUNCHES}}}]", ptx(), "-Wunused-rule", ids=["unused-rule"])
        self.apply(f"rules: [{{kernel: other, traced: true, {self.LAUNCHES}}}]", ptx(), "-Wunused-rule", ids=[])
        self.apply(f"rules: [{{kernel: other, traced: true, {self.LAUNCHES}, max_spills: 0}}]", ptx(), "-Wunused-rule",
                   ids=["unused-rule"])

    def test_a_symbol_matches_only_itself(self):
        for symbol, chosen in (FLOAT, [FLOAT]), ("app::gemm", []), ("_ZN3app*", []):
            edited = self.after(f"rules: [{{symbol: '{symbol}', maxnreg: 32}}]", module(FLOAT, INT))
            self.assertEqual([name for name in edited if edited[name]], chosen)

    def test_two_budgets_conflict(self):
        self.apply("rules: [{kernel: k, max_spills: 0}, {kernel: k, max_spills: 4}]", ptx(), status=1, ids=["conflict"])

    def test_errors(self):
        for line, column, words in [
                ("launches: 128", 13, "takes a list"), ("launches: [128]", 14, "{block: 16x8}"),
                ("launches: [{count: 3}]", 14, "block: unknown"), ("launches: [{blok: 3}]", 15, "'block'?"),
                ("launches: [{grid: 3}]", 15, "a launch has block"), ("launches: [{block: 0}]", 22, "from 1"),
                ("launches: [{block: 16x8, threads: 64}]", 14, "128 threads, not 64"),
                ("launches: [{block: 65536x65536}]", 14, "32 bits"), ("launches: [{block: 16,8}]", 25, "quotes"),
                ("launches: [{threads: 1, ns: 1.420.000}]", 31, "thousands"),
                ("max_spills: -1", 15, "from 0"), ("min_occupancy: 0.5", 18, "percentage from 1 to 100"),
                ("min_occupancy: 101", 18, "to 100"), ("symbol: k", 3, "not both"), ("block: 64", 3, "'launches'")]:
            self.refused(f"rules:\n- kernel: k\n  {line}", f"3:{column}", words)


class AsPeopleTypeIt(RulesCase):
    def test_architectures_in_rules(self):
        for arch, applies in [
                ("90", True), ("80;90", True), ("90a-real", True), ("90-virtual", True), ("9.0", True),
                ("8.6 9.0a+PTX", True), ("SM_9*", True), ("sm90", True), ("9?", True), ("compute_9*", True),
                ("gfx90a; sm_90;", True), ("*90", True), ("80;86", False), ("sm_107a", False), ("gfx1399", False)]:
            with self.subTest(arch):
                result = self.apply(f"rules: [{{kernel: k, arch: '{arch}', maxnreg: 32}}]",
                                    ptx().replace("sm_90", "sm_90a"), ids=[])
                self.assertEqual(".maxnreg 32" in result.out, applies)
        for arch, applies in ("gfx942;gfx90a", True), ("gfx942 gfx90a", True), ("gfx90A", True), ("gfx942", False):
            with self.subTest(arch):
                rules = self.write("r.yaml", f"rules:\n- kernel: scale\n  arch: {arch}\n  reqd: 64")
                original = (EXAMPLES / "sample.hsaco").read_bytes()
                self.assertEqual(self.patch("--rules", rules, "-", input=original, ids=[]).bytes != original, applies)

    def test_an_architecture_that_can_match_no_target(self):
        for arch in ["", "native", "942", "8,6", "sm_9", "sm_9x", "sm_090", "sm_[89]?", "gfx9", "gfx94X", "gfx90a:xnack",
                     "gfx90a/gfx942", "gxf9*", "mi3*", "gfx_9*"]:
            self.refused(f"rules:\n- kernel: k\n  arch: '{arch}'", "3:9", "can match no target")

    def test_architectures_in_options(self):
        for target, clean in ("100", "sm_100"), ("10.0", "sm_100"), ("SM_90A", "sm_90a"), ("90a-real;90a", "sm_90a"):
            self.assertIn(f".target {clean}\n", self.fix("--target", target, "-", input=ptx(), ids=[]).out)
        self.assertIn("sm_90 and as sm_100", self.fix("--target", "90;100", "-", input=ptx(), status=2).err)
        result = self.fix("--check", "--arch", "90;12.0", "-", input=ptx(".maxntid 256", ".minnctapersm 8"),
                          ids=["min-blocks"])
        self.assertIn("sm_120", result.err)
        for arch in "sm_9*", "gfx90a", "all":
            self.fix("--arch", arch, "-", input=ptx(), status=2, ids=["invalid-value"])

    def test_spellings_of_one_architecture_conflict(self):
        rules = "rules: [{kernel: k, arch: sm_90, maxnreg: 32}, {kernel: k, arch: [compute_90, 9.0], maxnreg: 64}]"
        self.apply(rules, ptx(), status=1, ids=["conflict"])

    def test_a_thousands_separator(self):
        for number in "1,024", "1.024", "1 024", "1'024", "1_024", "1,024,1,1", "2,048":
            self.refused(f"rules:\n- kernel: k\n  max_threads: {number}", "3:16", "thousands separator")
            for option in "--maxntid", "--maxnreg", "--launch-bounds":
                self.assertIn("thousands separator", self.fix(option, number, "-", input=ptx(), status=2).err)
        self.refused("rules: [{kernel: k, max_threads: 1,024}]", "1:36", "thousands separator")
        self.refused("rules:\n- kernel: k\n  max_stack_bytes: 1,536", "3:20", "thousands separator")
        self.assertEqual(self.fix("--maxntid", "1,128", "-", input=ptx()).out, ptx(".maxntid 1, 128, 1"))

    def test_characters_that_only_look_right(self):
        for rule, place, words in [
                ("- kernel: \u201ck\u201d\n  maxnreg: 32", "2:11", "typographic quote"),
                ("- kernel: k\u00a0\n  maxnreg: 32", "2:11", "no-break space"),
                ("- symbol: \u200bk\n  maxnreg: 32", "2:11", "zero-width space"),
                ("- kernel: k\n\u00a0\u00a0maxnreg: 32", "3:1", "no-break space"),
                ("- kernel: k\n  maxntid: 16\u00d78", "3:12", "the letter x"),
                ("-\u00a0kernel: k\n  maxnreg: 32", "3:10", "no-break space"),
                ("- kernel: \uff4b\n  maxnreg: 32", "2:11", "full-width")]:
            self.refused("rules:\n" + rule, place, words)
        self.assertIn("typographic quote", self.fix("-k", "\u2018k\u2019", "-", input=ptx(), status=2).err)
        self.apply("# \u201cfine\u201d\u00a0here\nrules: []", ptx(), ids=[])

    def test_more_than_a_name_in_the_pattern(self):
        for folded in "max_threads:64", "maxntid = 64", "min-blocks 2":
            self.refused(f"rules:\n- kernel: k\n    {folded}\n  maxnreg: 32", "2:11", "has become part of the name")
        self.refused("rules:\n- kernel: k<float...\n  maxnreg: 32", "2:11", "cut short")
        self.refused("```yaml\nrules: []\n```", "1:1", "Markdown")
        self.refused("rules:\n- kernel: k, other\n  maxnreg: 32", "2:11", "a rule for each")
        self.apply("rules: [{kernel: 'void kernel::k<int, arch::x>', maxnreg: 32}]", ptx(), ids=[])

    def test_nothing_asked(self):
        for rules in "", "# none\n", "version: 1\n", "rules: [{kernel: k}]", "rules: [{kernel: k, strip: []}]":
            self.assertEqual(self.apply(rules, ptx(), ids=["empty-rule"]).out, ptx())
        self.apply("rules: []", ptx(), ids=[])
        self.fix("--rules", os.devnull, "-", input=ptx(), ids=[])

    def test_aliases_and_merge_keys(self):
        base = "rules:\n- &base {kernel: k, maxnreg: 32}\n"
        self.refused(base + "- <<: *base", "3:3", "merge keys")
        self.refused(base + "- <<: [*base]", "3:3", "merge keys")
        self.refused(base + "- <<: {kernel: k}", "3:3", "merge keys")
        self.refused(base + "- *base", "3:3", "write the value out")

    def test_a_name_is_suggested_only_if_it_is_near(self):
        self.refused("rules:\n- kernel: k\n  Max_Threads: 4", "3:3", "'max_threads'?")
        self.refused("rules:\n- kernel: k\n  colour: 4", "3:3", "unknown key 'colour' [")
        for option, ending in [("-Wunbonded", "; did you mean 'unbounded'?"), ("-Wunused", "; did you mean 'unused-rule'?"),
                               ("-Wpedantic", "'pedantic'"), ("--strip=colour", "'colour'")]:
            self.assertIn(ending + " [", self.fix(option, "-", input=ptx(), status=2).err)

    def test_a_named_warning_wins_over_all(self):
        for options, ids in [(["-Wno-unbounded", "-Wall"], []), (["-Wall", "-Wno-unbounded"], []),
                             (["-Wunbounded", "-Wno-all"], ["unbounded"]), (["-Wno-all", "-Wall"], ["unbounded"])]:
            self.fix(*options, "-", input=ptx(), ids=ids)

    def test_a_later_file_overrides_an_earlier_one(self):
        local = self.write("local.yaml", "rules: [{kernel: k, maxnreg: 64}]")
        self.assertEqual(self.after("rules: [{kernel: k, maxnreg: 32, maxntid: 128}]", ptx(), "--rules", local, ids=[]),
                         {"k": {"max_threads": [128, 1, 1], "max_registers": 64}})


class PastedNames(RulesCase):
    def chosen(self, pattern, symbols):
        """What the pattern selects, which must be the same as an option and in a rule."""
        listed = list(self.bounds("ptx-fix", "-k", pattern, "-", input=module(*symbols), status=None))
        edited = self.after(f"rules: [{{kernel: {json.dumps(pattern)}, maxnreg: 32}}]", module(*symbols))
        self.assertEqual([symbol for symbol in edited if edited[symbol]], listed)
        return listed

    def hint(self, pattern, symbols):
        message = self.fix("-k", pattern, "-", input=module(*symbols), status=1, ids=["no-match"]).err
        return message.partition("did you mean '")[2].partition("'?")[0]

    def test_each_demanglers_name_selects_its_kernel(self):
        with open(CASES / "rules/names.tsv") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        text = module(*(row["symbol"] for row in rows))
        for row in rows:
            for demangler in "c++filt", "llvm-cxxfilt", "cu++filt":
                with self.subTest(row[demangler]):
                    chosen = list(self.bounds("ptx-fix", "-k", row[demangler], "-", input=text))
                    self.assertIn(row["symbol"], chosen)
                    # cu++filt's T1 does not say whether it is a lambda's auto or a template's argument.
                    if "lambda(T1)" not in row[demangler]:
                        self.assertEqual(len(chosen), 1)

    def test_what_profilers_put_around_a_name(self):
        for pattern in [f"'{FLOAT}'", FLOAT + ".kd", "app::gemm<float, (int)128>", "app::gemm<float, 128>(float*)",
                        "void app::gemm<float, 128>", "void app::gemm<float, 128>(float*) [clone .kd]",
                        "void app::gemm<float, 128>(float*) (.kd)", "void app::gemm<float, int=128>(float*) [188]",
                        "void app::gemm<*, (int)128>(T1 *)", "app::g*(float*)",
                        r"app::gemm<float, 128>(float\*)", "void app :: gemm <float,128> (*)"]:
            with self.subTest(pattern):
                self.assertEqual(self.chosen(pattern, [FLOAT, INT]), [FLOAT])
        self.assertEqual(self.chosen("kernel::add::h0123456789abcdef", [RUST, INT]), [RUST])
        self.assertEqual(self.chosen("typeinfo name for ns::MatMul", ["_ZTSN2ns6MatMulE", INT]), ["_ZTSN2ns6MatMulE"])

    def test_parameters_pick_one_overload(self):
        overloads = {"k()": "_Z1kv", "k(float *)": "_Z1kPf", "k(const float *)": "_Z1kPKf", "k(float**)": "_Z1kPPf",
                     "k(float*, int)": "_Z1kPfi", "void t<float>(T1)": "_Z1tIfEvT_", "void t<float>(T1 *)": "_Z1tIfEvPT_",
                     "void t<float>(const T1 *)": "_Z1tIfEvPKT_", "void t<float>(A<T1>)": "_Z1tIfEv1AIT_E",
                     "void t<float>(B<T1>)": "_Z1tIfEv1BIT_E", "t(float)": "_Z1tf"}
        for pattern, symbol in overloads.items():
            with self.subTest(pattern):
                self.assertEqual(self.chosen(pattern, ["k", *overloads.values()]), [symbol])

    def test_a_glob_stays_a_glob(self):
        pointer, value, unsigned, other = "_Z2tyIPfEvv", "_Z2tyIfEvv", "_Z2tyIjEvv", "_Z8integralv"
        symbols = [pointer, value, unsigned, other]
        for pattern, chosen in [("ty<float*>", [pointer, value]), (r"ty<float\*>", [pointer]),
                                ("void ty<float*>()", [pointer]), ("*unsigned int*", [unsigned])]:
            self.assertEqual(self.chosen(pattern, symbols), chosen)

    def test_an_abi_tag_may_be_left_out(self):
        tagged, v1, v2 = "_ZN3app1fB5cxx11IiEEvv", "_Z1kI1TB2v1Evv", "_Z1kI1TB2v2Evv"
        for pattern, chosen in [("app::f<int>", [tagged]), ("app::f<*>", [tagged]), ("void app::f<int>()", [tagged]),
                                ("k<T>", [v1, v2]), ("k<T[abi:v2]>", [v2]), ("void k<T[abi:v2]>()", [v2])]:
            self.assertEqual(self.chosen(pattern, [tagged, v1, v2]), chosen)

    def test_a_name_that_cannot_be_read_warns(self):
        self.fix("-k", "void ns::pick<float, (int)0>(T1 *)", "-", input=module(CONSTRAINED), status=1,
                 ids=["unreadable-name", "no-match"])

    def test_the_hint_names_the_right_instantiation(self):
        long_type = "190" + "t" * 190
        symbols = [INT, FLOAT, "_Z4fillPf", "_Z4fillPd", *(f"_Z4longI{long_type}Li{n}EEvv" for n in (11, 222, 33))]
        for pattern, hint in [("void app::gemm<float, (int)129>(T1 *)", "app::gemm<float, 128>(float*)"),
                              ("gemm<int, 64>", "app::gemm<int, 64>"), ("app::gem<float, *>", "app::gemm<float, 128>"),
                              ("fill(double)", "fill(double*)"), (f"long<{'t' * 190}, 223>", f"long<{'t' * 190}, 222>"),
                              (FLOAT[:-1], FLOAT), ("transpose", "")]:
            self.assertEqual(self.hint(pattern, symbols), hint)

    def test_an_unused_rule_gets_the_nearest_kernel_of_any_input(self):
        self.write("r.yaml", "rules: [{kernel: scael, maxnreg: 32}, {kernel: clear, arch: sm_80, maxnreg: 32}]")
        paths = [self.write(name, module(name)) for name in ("scale", "clear")]
        result = self.fix("--rules", "r.yaml", "-Wunused-rule", *paths, ids=["unused-rule"] * 2)
        self.assertIn("note: did you mean 'scale'?", result.err)
        self.assertIn("note: there is a kernel 'clear', but for another target", result.err)


def define(name, calls=(), extra="", kernel=True):
    body = "".join(f"  call void @{callee}()\n" for callee in calls)
    return f"define {'ptx_kernel ' * kernel}void @{name}() {extra} {{\n{body}  ret void\n}}\n"


NODES = "!0 = !{i32 64, i32 1, i32 1}\n!1 = !{i32 8, i32 8, i32 1}\n!2 = !{i32 32, i32 32, i32 4}\n"
REQUIRES = "!reqd_work_group_size !{}".format


class ReservedNames(Case):
    def test_a_name_may_start_as_a_symbol_does(self):
        text = module("_Z11_ZeroKernelPf", "_ZN3_ZN5clearEPf")
        for pattern, name in [("_ZeroKernel", "_ZeroKernel"), ("_Zero*", "_ZeroKernel"), ("_ZeroKernel(float*)", "_ZeroKernel"),
                              ("_ZN::clear", "_ZN::clear"), ("_ZN3*", "_ZN::clear")]:
            self.assertEqual([kernel["name"] for kernel in self.kernels("ptx-fix", "-k", pattern, "-", input=text)], [name])


class Ir(Case):
    def apply(self, ir, text, *options, **checks):
        return self.fix("--from-ir", self.write("k.ll", ir + NODES).name, *options, "-", input=text, **checks)

    def test_sizes_reach_kernels_through_calls_recursion_and_aliases(self):
        ir = (define("a", ["f"]) + define("f", ["g"], kernel=False) + define("g", ["f", "also"], kernel=False)
              + "@also = alias void (), ptr @h\n" + define("h", [], REQUIRES(0), False)
              + "define ptx_kernel void @b(ptr %p) {\n  call void %p(ptr @h)\n  ret void\n}\n")
        self.assertEqual(self.bounds("ptx-fix", "-", input=self.apply(ir, module("a", "b")).out),
                         {"a": {"required_threads": [64, 1, 1]}, "b": {}})

    def test_a_conflict_is_reported_once_with_both_places(self):
        ir = (define("f", [], REQUIRES(0), False) + define("g", [], REQUIRES(1), False)
              + define("a", "fg") + define("b", "gf") + define("c"))
        self.assertRegex(self.apply(ir, module("a", "b", "c"), status=1, ids=["conflict"]).err,
                         r"\nk.ll:4:\d+: note: 8,8,1.*'g'\nk.ll:1:\d+: note: 64.*'f'\n$")
        self.apply(ir, module("a", "b", "c"), "-k", "c", ids=[])
        self.apply(define("k", [], REQUIRES(0) + " !max_work_group_size !2"), ptx(), status=1, ids=["conflict"])

    def test_a_maximum_holds_in_each_dimension_against_any_source(self):
        ir = define("k", [], "!max_work_group_size !2")
        self.apply(ir, ptx(), "--reqntid", "64", status=1, ids=["conflict"])
        self.apply(ir, ptx(".reqntid 64"), status=1, ids=["conflict"])
        self.apply(ir, ptx(), "--reqntid", "32,2", ids=[])

    def test_a_forced_flat_limit_stays_on_a_second_run(self):
        ir = self.write("k.ll", define("plain", [], '"amdgpu-flat-work-group-size"="1,256"'))
        options = "-k", "plain", "--from-ir", ir, "--force", "--reqd", "64", "--max-flat-workgroup-size", "512", "-"
        once = self.patch(*options, input=(CASES / "amdgpu/v5.o").read_bytes()).bytes
        self.assertTrue(self.patch(*options, input=once).bytes == once)

    def test_bounds_from_ir_count_as_the_kernels_own(self):
        ir = define("k", [], '"nvvm.maxntid"="128"')
        self.apply(ir, ptx(), "--maxntid", "256", status=1, ids=["loosen"])
        self.assertIn("128", self.apply(ir, ptx(), "--if-unset", "--maxntid", "64").out)
        self.assertIn("64", self.apply(ir, ptx(".maxntid 64"), ids=["kept-tighter"]).out)
        self.apply(define("k", [], REQUIRES(0)), ptx(), "--reqntid", "32", status=1, ids=["loosen"])
        other = self.write("other.ll", define("k", [], REQUIRES(1)) + NODES)
        self.apply(define("k", [], REQUIRES(0)), ptx(), "--from-ir", other, status=1, ids=["conflict"])

    def test_annotations_that_repeat_or_come_in_parts(self):
        def annotated(*nodes):
            return define("k") + "".join(f"!nvvm.annotations = !{{!{n}}}\n!{n} = !{{ptr @k, {node}}}\n"
                                         for n, node in enumerate(nodes, 10))

        for key in "maxntid", "reqntid":
            x, y = f'!"{key}x", i32 16', f'!"{key}y", i32 8'
            for nodes in (x, y), (x, f"{x}, {y}"):
                self.assertEqual(self.apply(annotated(*nodes), ptx(), ids=[]).out, ptx(f".{key} 16, 8, 1"))
        self.assertEqual(self.apply(annotated('!"maxntidx", i32 16', '!"maxntidx", i32 32, !"maxntidy", i32 8'), ptx()).out,
                         ptx(".maxntid 16, 8, 1"))
        self.apply(annotated('!"reqntidx", i32 16', '!"reqntidx", i32 32'), ptx(), status=1, ids=["conflict"])

    def test_a_kernel_with_a_conflict_lists_no_bounds(self):
        ir = (define("k", ["f"], REQUIRES(0)) + define("f", [], REQUIRES(1), kernel=False)).replace("ptx", "amdgpu")
        kernel, = self.kernels("amdgpu-note-patch", "-", input=ir + NODES)
        self.assertEqual((kernel["bounds"], kernel["unknown"]), ({}, ["max_threads", "required_threads"]))

    def test_odd_values(self):
        for bad in "128,64", "0,64":
            self.assertEqual(self.apply(define("k", [], f'"amdgpu-flat-work-group-size"="{bad}"'), ptx(),
                                        ids=["launch-bounds"]).out, ptx())
        self.assertIn("unbundle", self.apply(("; __CLANG_OFFLOAD_BUNDLE____START__ a\n" + define("k")) * 2, ptx(), status=2).err)
        self.assertEqual(self.apply(define("k", [], '"nvvm.maxntid"="-1"'), ptx(), ids=["launch-bounds"]).out, ptx())
        self.assertEqual(self.apply(define("k", [], '"nvvm.minctasm"="0"'), ptx(), ids=[]).out, ptx())
        self.apply(define("other"), ptx(), ids=["ir-mismatch"])
        self.assertIn("64", self.apply(define('"\\01\\6B"', [], REQUIRES(0)), ptx(), ids=[]).out)
        for extra in ['"nvvm.maxntid"="x"', '"nvvm.reqntid"="4294967296"', '"nvvm.reqntid"="1,2,3,4"',
                      '"nvvm.reqntid"="4,0"', REQUIRES(9), "#7"]:
            self.assertIn("k.ll:1:", self.apply(define("k", [], extra), ptx(), status=2).err)
        for broken in define("k")[:-3], define("k") * 2:
            self.apply(broken, ptx(), status=2, ids=["syntax"])
        self.fix("--from-ir", self.write("k.ptx", HEADER), "k.ptx", status=2, ids=["wrong-format"])

    def test_padding_leaves_other_users_of_a_node_alone(self):
        ir = (define("k", [], REQUIRES(0) + " !work_group_size_hint !1 !other !0").replace("ptx", "amdgpu")
              + "!0 = !{i32 3}\n!1 = !{i32 5, i32 7}\n")
        self.patch("--check", "-", input=ir, status=1)
        self.assertEqual(self.patch("-", input=ir, ids=["short-size"] * 2).out,
                         ir.replace("size !0", "size !2").replace("hint !1", "hint !3")
                         + "!2 = !{i32 3, i32 1, i32 1}\n!3 = !{i32 5, i32 7, i32 1}\n")


main()
