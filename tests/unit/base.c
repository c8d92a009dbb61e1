/* The small parts that everything else leans on. */
#include <fnmatch.h>

#include "base/limit.h"
#include "base/splice.h"
#include "base/text.h"
#include "rules/glob.h"
#include "unit/suites.h"

static const struct {
    const char *glob, *text;
    bool matches;
} globs[] = {
    {"*", "", true},
    {"a*b*c", "abxbc", true},
    {"a*b", "abc", false},
    {"?", "\xC3\xA9", true},
    {"??", "a", false},
    {"k<a,b>", "k<a, b >", true},
    {"k<f[4]>", "k<f[4]>", true},
    {"k<f\\*>", "k<f*>", true},
    {"k<f\\*>", "k<ff>", false},
    {"a\\", "a\\", true},
};

START_TEST(glob)
{
    ck_assert_int_eq(lbi_glob_matches(slice_of(globs[_i].glob), slice_of(globs[_i].text)),
                     globs[_i].matches);
}
END_TEST

static uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525U + 1013904223U;
    return *state >> 16;
}

/* Each glob is made from its text, so that many match; and it is long enough to span blocks. */
START_TEST(globs_agree_with_fnmatch)
{
    uint32_t state = 1;
    size_t matches = 0;

    for (size_t round = 0; round < 2000; round++) {
        const size_t length = next_random(&state) % 200;
        char text[200] = "";
        char glob_text[200] = "";
        size_t glob_length = 0;

        for (size_t i = 0; i < length; i++) {
            const uint32_t choice = next_random(&state) % 100;
            text[i] = "aab"[next_random(&state) % 3];
            if (choice < 10)
                glob_text[glob_length++] = "*?"[choice % 2];
            else if (choice > 10)
                glob_text[glob_length++] = text[i];
        }
        const bool expected = fnmatch(glob_text, text, 0) == 0;
        ck_assert_msg(lbi_glob_matches(slice_of(glob_text), slice_of(text)) == expected, "%s on %s",
                      glob_text, text);
        if (expected)
            matches++;
    }
    ck_assert(matches > 200 && matches < 1800);
}
END_TEST

static const struct {
    const char *name, *pattern, *with_parameters;
} patterns[] = {
    {"two words", "two words", "two words"},
    {"scale.kd", "scale", "scale"},
    {"_Z2tyIPfEvT_.kd", "ty<float\\*>", "ty<float\\*>(float\\*)"},
    {"void blur<(int)16, (bool)1>(const float *)", "blur<16, true>",
     "blur<16, true>(float const\\*)"},
    {"<unnamed>::k(int)", "(anonymous namespace)::k", "(anonymous namespace)::k(int)"},
    {"_ZN36_GLOBAL__N__cc87a314_6_lam_cu__Z2sqf1kEi", "(anonymous namespace)::k",
     "(anonymous namespace)::k(int)"},
    {"_ZN22_INTERNAL_0a1b2c3d_k_x1kEi", "k", "k(int)"},
    {"__nv_static_4_ab12__Z1ki", "k", "k(int)"},
    {"_ZL1ki.intern.0a1b2c", "k", "k(int)"},
    {"_ZL1ki__intern__0a1b2c", "k", "k(int)"},
    /* libiberty cannot read the Tn. */
    {"_ZN20_GLOBAL__N__cc87a3141kITnDaLi1EEEvv", "_ZN*1kITnDaLi1EEEvv", "_ZN*1kITnDaLi1EEEvv"},
};

static bool selects(const char *pattern, const char *name)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);

    ck_assert_int_eq(lb_rules_selects(rules, name), 1);
    ck_assert_int_eq(lb_rules_select(rules, pattern), LB_OK);
    const bool is_selected = lb_rules_selects(rules, name) != 0;
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return is_selected;
}

static void assert_pattern_selects(const char *name, const char *ending)
{
    static char pattern[LIMIT_NAME + 1];
    const size_t length = lb_pattern_from_name(name, 1, pattern, sizeof pattern);

    ck_assert_uint_le(length, LIMIT_NAME);
    ck_assert(slice_ends(slice_of(pattern), ending));
    ck_assert(selects(pattern, name));
}

START_TEST(a_name_that_is_all_decoration_is_its_own_pattern)
{
    assert_pattern_selects(".kd", ".kd");
    assert_pattern_selects("(int)", "(int)");
}
END_TEST

START_TEST(a_symbol_that_cannot_be_read_is_escaped_too)
{
    assert_pattern_selects("_Z1kI\\" BYTE_ORDER_MARK, "I\\\\\\" BYTE_ORDER_MARK);
}
END_TEST

START_TEST(a_pattern_from_a_huge_name_stays_within_the_limit)
{
    /* Each argument is a pair of the one before. */
    static const char doubling[] =
        "_Z1kI1PIiiES0_IS1_S1_ES0_IS2_S2_ES0_IS3_S3_ES0_IS4_S4_ES0_IS5_S5_ES0_IS6_S6_ES0_IS7_S7_E"
        "S0_IS8_S8_ES0_IS9_S9_ES0_ISA_SA_ES0_ISB_SB_ES0_ISC_SC_EEvv";
    static char name[LIMIT_NAME];

    assert_pattern_selects(doubling, doubling);
    memset(name, '?', sizeof name - 1);
    assert_pattern_selects(name, "\\?\\?*");
}
END_TEST

START_TEST(a_pattern_from_a_name_selects_that_name)
{
    const char *name = patterns[_i].name;
    char pattern[64];

    ck_assert_uint_eq(lb_pattern_from_name(name, 0, NULL, 0), strlen(patterns[_i].pattern));
    lb_pattern_from_name(name, 0, pattern, sizeof pattern);
    ck_assert_str_eq(pattern, patterns[_i].pattern);
    ck_assert(selects(pattern, name));
    lb_pattern_from_name(name, 1, pattern, sizeof pattern);
    ck_assert_str_eq(pattern, patterns[_i].with_parameters);
    ck_assert(selects(pattern, name));
    ck_assert(!selects(pattern, "void other<(int)1>(T1)"));
}
END_TEST

START_TEST(a_name_is_read_in_all_its_forms)
{
    static const struct {
        const char *text;
        struct lb_name name;
    } cases[] = {
        {"_Z1kIPfEvT_",
         {LB_NAME_MANGLED, "k<float*>", "k<float*>(float*)", "k<float\\*>", "k<float\\*>(float\\*)",
          1}},
        {"void k<(int)4>(const int *)",
         {LB_NAME_DEMANGLED, "k<4>", "k<4>(int const*)", "k<4>", "k<4>(int const\\*)", 1}},
        {"app::k", {LB_NAME_DEMANGLED, "app::k", "app::k", "app::k", "app::k", 0}},
        {"fill.kd", {LB_NAME_PLAIN, "fill", "fill", "fill", "fill", 1}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct lb_name *wanted = &cases[i].name;
        struct lb_name *name = lb_name_read(cases[i].text);
        ck_assert_int_eq(name->kind, wanted->kind);
        ck_assert_str_eq(name->name, wanted->name);
        ck_assert_str_eq(name->signature, wanted->signature);
        ck_assert_str_eq(name->name_pattern, wanted->name_pattern);
        ck_assert_str_eq(name->pattern, wanted->pattern);
        ck_assert_int_eq(name->is_whole, wanted->is_whole);
        lb_free(name);
    }
    ck_assert_ptr_null(lb_name_read(NULL));
}
END_TEST

START_TEST(patterns_select_printed_names)
{
    const char *name = "void app::blur<float, (int)16>(const T1 *, int) [clone .kd]";

    ck_assert(selects("app::blur", name));
    ck_assert(selects("app::blur<*, 16>", name));
    ck_assert(selects("app::blur<float, 16>(float const*, int)", name));
    ck_assert(!selects("app::blur<float, 16>(float const*, long)", name));
    ck_assert(!selects("app::blur<*, 8>", name));
}
END_TEST

static enum lb_status add_rule(const struct lb_launch *launch, struct lb_budget budget)
{
    const struct lb_rule rule = {.size = sizeof rule,
                                 .pattern = "k",
                                 .launches = &launch,
                                 .launch_count = 1,
                                 .budgets = &budget,
                                 .budget_count = 1};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const enum lb_status status = lb_rules_add(rules, &rule);

    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

START_TEST(a_rule_checks_its_launches_and_budgets)
{
    const struct lb_budget no_spills = {LB_MAX_SPILLS, 0};
    struct lb_launch launch = {.size = sizeof launch, .block = {16, 8, 1}};

    ck_assert_int_eq(add_rule(&launch, no_spills), LB_OK);
    ck_assert_int_eq(add_rule(&launch, (struct lb_budget){LB_MIN_OCCUPANCY, 101}), LB_ERR_USAGE);
    ck_assert_int_eq(add_rule(NULL, no_spills), LB_ERR_USAGE);
    launch.threads = 64;
    ck_assert_int_eq(add_rule(&launch, no_spills), LB_ERR_USAGE);
    launch = (struct lb_launch){.size = sizeof launch, .block = {16, 8, 0}};
    ck_assert_int_eq(add_rule(&launch, no_spills), LB_ERR_USAGE);
}
END_TEST

START_TEST(architectures_come_back_clean)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);

    ck_assert_int_eq(lb_rules_add_arch(rules, "8.6+PTX 86;90a-virtual"), LB_OK);
    ck_assert_str_eq(lb_rules_arch(rules, 0), "sm_86");
    ck_assert_str_eq(lb_rules_arch(rules, 1), "compute_90a");
    ck_assert_ptr_null(lb_rules_arch(rules, 2));
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

START_TEST(integers_saturate)
{
    uint64_t value = 0;

    ck_assert(lbi_text_integer(slice_of("18446744073709551744"), &value));
    ck_assert_uint_eq(value, UINT64_MAX);
    ck_assert(lbi_text_integer(slice_of("0X1f"), &value));
    ck_assert_uint_eq(value, 31);
    ck_assert(!lbi_text_integer(slice_of("0x"), &value));
    ck_assert(!lbi_text_integer(slice_of("08"), &value));
}
END_TEST

START_TEST(escaping_never_splits_a_character)
{
    char out[6];

    ck_assert_uint_eq(lb_escape("abcd\xC3\xA9", out, sizeof out), 6);
    ck_assert_str_eq(out, "abcd");
    /* An overlong slash, and a surrogate. */
    ck_assert_uint_eq(lb_escape("\xC0\xAF\xED\xA0\x80", out, sizeof out), 20);
    ck_assert_str_eq(out, "\\xc0");
}
END_TEST

START_TEST(a_gap_keeps_alignment_and_comes_back)
{
    for (uint64_t gap = 0; gap < 40; gap++) {
        for (uint64_t length = 1; length < 70; length++) {
            const uint64_t changed = lbi_splice_gap(gap, 33, length, 16);
            ck_assert_uint_eq((length + changed) % 16, (33 + gap) % 16);
            ck_assert_uint_eq(lbi_splice_gap(changed, length, 33, 16), gap);
        }
    }
}
END_TEST

START_TEST(a_splice_orders_its_edits_and_refuses_an_overlap)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct splice splice = lbi_splice_new(ctx, (struct lb_location){.file = "input"});
    struct buf out = buf_new(ctx);

    lbi_buf_append_text(lbi_splice_replace(&splice, 2, 4), "X");
    lbi_buf_append_text(lbi_splice_replace(&splice, 2, 2), "1");
    lbi_buf_append_text(lbi_splice_replace(&splice, 2, 2), "2");
    lbi_splice_replace(&splice, 0, 1);
    ck_assert(lbi_splice_to_buf(&splice, slice_of("abcde"), &out));
    ck_assert_str_eq(lbi_buf_string(&out), "b12Xe");
    lbi_splice_clear(&splice);
    lbi_splice_replace(&splice, 0, 3);
    lbi_splice_replace(&splice, 2, 4);
    ck_assert(!lbi_splice_to_buf(&splice, slice_of("abcde"), &out));
    lbi_buf_free(&out);
    lbi_splice_free(&splice);
    lb_ctx_free(ctx);
}
END_TEST

void add_base_tests(TCase *tests)
{
    tcase_add_loop_test(tests, glob, 0, COUNT_OF(globs));
    tcase_add_test(tests, globs_agree_with_fnmatch);
    tcase_add_loop_test(tests, a_pattern_from_a_name_selects_that_name, 0, COUNT_OF(patterns));
    tcase_add_test(tests, a_name_is_read_in_all_its_forms);
    tcase_add_test(tests, patterns_select_printed_names);
    tcase_add_test(tests, a_name_that_is_all_decoration_is_its_own_pattern);
    tcase_add_test(tests, a_symbol_that_cannot_be_read_is_escaped_too);
    tcase_add_test(tests, a_pattern_from_a_huge_name_stays_within_the_limit);
    tcase_add_test(tests, a_rule_checks_its_launches_and_budgets);
    tcase_add_test(tests, architectures_come_back_clean);
    tcase_add_test(tests, integers_saturate);
    tcase_add_test(tests, escaping_never_splits_a_character);
    tcase_add_test(tests, a_gap_keeps_alignment_and_comes_back);
    tcase_add_test(tests, a_splice_orders_its_edits_and_refuses_an_overlap);
}
