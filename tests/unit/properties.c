/* Seeded properties, over generated PTX and generated requests. */
#include <stdlib.h>

#include "format/ptx/scan.h"
#include "unit/suites.h"

enum { SEEDS = 8, CASES_PER_SEED = 150 };

struct generator {
    uint64_t state;
    struct lb_ctx *ctx;
    struct buf text, rules;
};

static size_t below(struct generator *g, size_t limit)
{
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(g->state >> 33) % limit;
}

#define PICK(g, ...) \
    ((const char *[]){__VA_ARGS__}[below(g, COUNT_OF(((const char *[]){__VA_ARGS__})))])

static void put(struct generator *g, const char *text)
{
    lbi_buf_append_text(&g->text, text);
}

static void put_gap(struct generator *g)
{
    put(g, PICK(g, " ", " ", "\n", "\n", "\r\n", "\n\t", "\f", "/**/", " /* { .entry\n */ ",
                " // \" }\n", "\n# 3 \"a{.cu\"\n"));
}

static void put_kernel(struct generator *g, size_t number, bool is_clean)
{
    static const char *const directives[][3] = {
        {".maxntid", "256", "0x10 , 4"},    {".minnctapersm", "2", "1U"},
        {".maxclusterrank", "4", "02"},     {".pragma", "\"a;{\";", "\"b\" ;"},
        {".reqntid", "WARP_SZ", "8,8,1"},   {".maxnreg", "32", "0"},
        {".reqnctapercluster", "2", "2,1"},
    };

    put(g, PICK(g, ".visible .entry", ".entry", ".weak.entry"));
    put_gap(g);
    lbi_buf_printf(&g->text, "k%zu%s", number,
                   PICK(g, "()", "", "(\n.param .u64 p /* ) */\n)", " (.param .b8 xn[4])"));
    for (size_t i = 0; i < (is_clean ? 4 : 8); i++) {
        const char *const *directive = directives[is_clean ? i : below(g, COUNT_OF(directives))];
        if (below(g, is_clean ? 2 : 5) != 0)
            continue;
        put_gap(g);
        put(g, directive[0]);
        put_gap(g);
        put(g, directive[1 + below(g, 2)]);
    }
    if (below(g, 4) != 0)
        put_gap(g);
    put(g, "{");
    for (size_t i = below(g, 30); i > 0; i--)
        put(g,
            PICK(g, "\tadd.s32 %r1, %r2, %r3;\n", "\tld.global.v2.f32 {%f1, %f2}, [%rd1];\n",
                 "{ { } }", "// } .entry x {\n", "/* } *//**/", ".pragma \"} // \";", "\n\n\nxn:",
                 "\tdiv.rn.f32 %f1, %f2, 4/2;                                                     "
                 "\n"));
    put(g, "}");
    put_gap(g);
}

/* A clean module needs no repair, and has no .maxnreg. */
static struct slice generate_module(struct generator *g, bool is_clean)
{
    g->text.length = 0;
    put(g, PTX_HEADER);
    /* The first 4 KiB are read at once, so the kernels must reach past them. */
    for (size_t i = 3900 + below(g, 200); i > 0; i--)
        put(g, " ");
    for (size_t i = 1 + below(g, 5); i > 0; i--) {
        put(g, PICK(g, "", "", ".extern .entry p();\n", ".func (.param .b32 r) f() { ret; }\n",
                    ".global .u32 t[1][2] = {{1, 2}};\n", ".file 1 \"c:\\\"\n"));
        put_kernel(g, i, is_clean);
    }
    return buf_slice(&g->text);
}

static struct trial generate_request(struct generator *g)
{
    g->rules.length = 0;
    lbi_buf_append_text(&g->rules, "rules:\n");
    for (size_t i = below(g, 4); i > 0; i--)
        lbi_buf_printf(&g->rules, "- {kernel: '%s', if_unset: %s, %s%s}\n",
                       PICK(g, "*", "*", "?*", "k1", "f*"), PICK(g, "no", "no", "yes"),
                       PICK(g, "max_threads: 64", "max_threads: 512", "required_threads: 32",
                            "required_threads: 64x2", "min_blocks: 40", "max_registers: 64",
                            "max_cluster_blocks: 2", "required_cluster_blocks: 2",
                            "hint_threads: 300x2"),
                       PICK(g, "", "", "", ", strip: all", ", strip: reqntid", ", strip: maxntid"));
    return (struct trial){.rules = lbi_buf_string(&g->rules), .flags = (unsigned)below(g, 8)};
}

static struct generator generator_new(int seed)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    return (struct generator){(uint64_t)seed + 1, ctx, buf_new(ctx), buf_new(ctx)};
}

static void generator_free(struct generator *g)
{
    lbi_buf_free(&g->text);
    lbi_buf_free(&g->rules);
    lb_ctx_free(g->ctx);
}

static size_t scanner_count(void)
{
    size_t count = 0;
    while (lbi_scan_choose(count))
        count++;
    return count;
}

static bool succeeds(struct trial trial, struct slice input)
{
    struct outcome outcome;

    outcome_of(&outcome, trial, input);
    const bool ok = outcome.status == LB_OK;
    outcome_free(&outcome);
    return ok;
}

START_TEST(ptx_twice_equals_once_on_every_path)
{
    struct generator g = generator_new(_i);
    size_t successes = 0;

    for (size_t i = 0; i < CASES_PER_SEED; i++) {
        struct slice input = generate_module(&g, i % 2 == 0);
        const struct trial trial = generate_request(&g);
        input.length -= i % 10 == 0 ? below(&g, 200) : 0;
        const char *broken = broken_invariant(trial, input, 1 + below(&g, i % 3 == 0 ? 4 : 300),
                                              i % scanner_count());
        ck_assert_msg(!broken, "case %zu: %s\n%s", i, broken, trial.rules);
        successes += succeeds(trial, input);
    }
    ck_assert_uint_gt(successes, CASES_PER_SEED / 3);
    generator_free(&g);
}
END_TEST

START_TEST(no_request_changes_no_byte_and_strip_undoes_add)
{
    struct generator g = generator_new(_i);

    for (size_t i = 0; i < CASES_PER_SEED; i++) {
        const struct slice input = generate_module(&g, true);
        struct outcome same;
        struct outcome added;
        struct outcome stripped;
        outcome_of(&same, (struct trial){.chunk = i}, input);
        outcome_of(&added, (struct trial){.rules = "rules: [{kernel: '*', maxnreg: 32}]"}, input);
        outcome_of(&stripped, (struct trial){.rules = "rules: [{kernel: '*', strip: maxnreg}]"},
                   buf_slice(&added.output));
        ck_assert_msg(slice_equal(buf_slice(&same.output), input), "case %zu: %s", i,
                      lbi_buf_string(&same.messages));
        ck_assert_uint_eq(added.result.edits, same.result.kernels);
        ck_assert_msg(slice_equal(buf_slice(&stripped.output), input), "case %zu", i);
        outcome_free(&same);
        outcome_free(&added);
        outcome_free(&stripped);
    }
    generator_free(&g);
}
END_TEST

static const char *const amdgpu_cases[] = {"amdgpu/v5.hsaco",
                                           "amdgpu/multi-note.o",
                                           "amdgpu/v2.hsaco",
                                           "amdgpu/v2.s",
                                           "amdgpu/v4.s",
                                           "amdgpu/reqd-zeros.hsaco",
                                           "handwritten/commented.s",
                                           "handwritten/flow.s",
                                           "handwritten/v2-flow.s",
                                           "containers/samples/plain.hipfb"};

START_TEST(amdgpu_twice_equals_once)
{
    struct generator g = generator_new(_i);
    const struct slice input = read_case(amdgpu_cases[_i]);
    size_t successes = 0;

    for (size_t i = 0; i < CASES_PER_SEED; i++) {
        const struct trial trial = generate_request(&g);
        const char *broken = broken_invariant(trial, input, 1 + below(&g, 5000), 0);
        ck_assert_msg(!broken, "case %zu: %s\n%s", i, broken, trial.rules);
        successes += succeeds(trial, input);
    }
    ck_assert_uint_gt(successes, CASES_PER_SEED / 3);
    free((void *)input.data);
    generator_free(&g);
}
END_TEST

/* Each text is a block of its own size, so that ASan sees a load past its end. */
START_TEST(every_scanner_stops_where_the_plainest_does)
{
    struct generator g = generator_new(_i);
    const size_t plainest = scanner_count() - 1;

    ck_assert_uint_ge(plainest, 1);
    for (size_t i = 0; i < (size_t)10 * CASES_PER_SEED; i++) {
        const size_t length = 1 + below(&g, 300);
        uint8_t *text = malloc(length);
        for (size_t at = 0; at < length; at++)
            text[at] = below(&g, 30) == 0 ? (uint8_t)"{{{}}}()/\"xn\0"[below(&g, 13)]
                                          : (uint8_t)"a\n\x8A\xFBn"[below(&g, 5)];
        /* Every other text has line comments, and in half of those the lines are long. */
        for (size_t at = 0; at + 1 < length && i % 2 == 0; at++) {
            if (below(&g, 40) == 0)
                memset(text + at, '/', 2);
            else if (text[at] == '\n' && i % 4 == 0 && below(&g, 12) > 0)
                text[at] = 'a';
        }
        const struct scan start = {.text = slice_make(text, length),
                                   .limit = length - below(&g, smaller(length, 8)),
                                   .open_braces = below(&g, 3)};
        const size_t from = below(&g, start.limit);
        struct scan wanted = start;
        const size_t stop = lbi_scan_choose(plainest)(&wanted, from);
        for (size_t scanner = 0; scanner < plainest; scanner++) {
            struct scan got = start;
            ck_assert_uint_eq(lbi_scan_choose(scanner)(&got, from), stop);
            ck_assert_uint_eq(got.lines, wanted.lines);
            ck_assert_uint_eq(got.open_braces, wanted.open_braces);
        }
        free(text);
    }
    generator_free(&g);
}
END_TEST

void add_property_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ptx_twice_equals_once_on_every_path, 0, SEEDS);
    tcase_add_loop_test(tests, no_request_changes_no_byte_and_strip_undoes_add, 0, SEEDS);
    tcase_add_loop_test(tests, amdgpu_twice_equals_once, 0, COUNT_OF(amdgpu_cases));
    tcase_add_loop_test(tests, every_scanner_stops_where_the_plainest_does, 0, SEEDS);
}
