/* The small parts that everything else leans on. */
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
    struct splice splice = lbi_splice_new(ctx);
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
    tcase_add_test(tests, integers_saturate);
    tcase_add_test(tests, escaping_never_splits_a_character);
    tcase_add_test(tests, a_gap_keeps_alignment_and_comes_back);
    tcase_add_test(tests, a_splice_orders_its_edits_and_refuses_an_overlap);
}
