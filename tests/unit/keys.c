/* Holds each row of the table of keys to each format, so that no row can be half wired. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/keys.h"
#include "unit/suites.h"

static const struct {
    const char *file, *kernel;
    enum dialect dialect;
} editable[] = {
    {"examples/plain.ptx", "k", DIALECT_PTX},
    {"amdgpu/v5.hsaco", "plain", DIALECT_AMDGPU},
    {"amdgpu/v5.o", "plain", DIALECT_AMDGPU},
    {"amdgpu/v5.s", "plain", DIALECT_AMDGPU},
    {"amdgpu/v2.hsaco", "plain", DIALECT_AMDGPU_V2},
    {"amdgpu/v2.s", "plain", DIALECT_AMDGPU_V2},
    {"examples/plain-nvptx.ll", "k", DIALECT_NVPTX_IR},
    {"examples/plain-nvptx-22.ll", "k", DIALECT_NVPTX_IR},
    {"examples/plain-amdgpu.ll", "k", DIALECT_AMDGPU_IR},
};

/* A value of the key's shape that no sample has. `stored` is how a listing shows it. */
struct sample {
    const char *typed;
    char stored[96];
};

static struct sample sample_for(enum lb_key key, size_t stored_width)
{
    static const char *const typed[] = {
        [SHAPE_COUNT] = "6", [SHAPE_RANGE] = "3,6", [SHAPE_SIZE] = "3,2,1"};
    static const char *const stored[] = {[1] = "6,1,1", [2] = "3,6,1", [3] = "3,2,1"};
    struct sample sample = {.typed = typed[lbi_key(key)->shape]};

    (void)snprintf(sample.stored, sizeof sample.stored, " %s=%s", lb_key_name(key),
                   stored[stored_width]);
    return sample;
}

static bool shows(const struct buf *listing, const char *text)
{
    return lbi_text_contains(buf_slice(listing), text);
}

/* Applies one field of a rule, and lists the output as a new input. */
static void edit_and_read_back(struct slice input, const char *kernel, const char *field,
                               const char *value, struct outcome *edited, struct outcome *read)
{
    char rules[256];

    (void)snprintf(rules, sizeof rules, "rules: [{kernel: %s, %s: '%s'}]", kernel, field, value);
    outcome_of(edited, (struct trial){.rules = rules}, input);
    ck_assert_msg(edited->status == LB_OK, "%s: %s", rules, lbi_buf_string(&edited->messages));
    outcome_of(read, (struct trial){.select = kernel, .inspect_only = true},
               buf_slice(&edited->output));
    ck_assert_int_eq(read->status, LB_OK);
}

static void check_strip(struct slice input, const char *kernel, enum lb_key key,
                        const struct sample *sample, bool stays)
{
    struct outcome edited;
    struct outcome read;

    edit_and_read_back(input, kernel, "strip", lb_key_name(key), &edited, &read);
    ck_assert_msg(shows(&read.before, sample->stored) == stays, "strip%s", sample->stored);
    outcome_free(&edited);
    outcome_free(&read);
}

START_TEST(each_key_is_written_and_read_back_where_a_format_holds_it)
{
    const struct slice input = read_case(editable[_i].file);
    const char *kernel = editable[_i].kernel;

    FOR_EACH_KEY (key) {
        const struct spelling *spelling = key_spelling(key, editable[_i].dialect);
        const bool is_held = spelling->name && !(spelling->conditions & READ_ONLY);
        const struct sample sample = sample_for(key, lbi_key_width(key, editable[_i].dialect));
        struct outcome edited;
        struct outcome read;

        edit_and_read_back(input, kernel, lb_key_name(key), sample.typed, &edited, &read);
        ck_assert_msg(shows(&read.before, sample.stored) == is_held, "%s in %s", sample.stored,
                      editable[_i].file);
        ck_assert_int_eq(edited.result.edits > 0, is_held);
        if (is_held) {
            check_strip(buf_slice(&edited.output), kernel, key, &sample,
                        spelling->default_value > 0);
        }
        outcome_free(&edited);
        outcome_free(&read);
    }
    free((void *)input.data);
}
END_TEST

/* IR that states the value 6, or 6,1,1, in this form. */
static void write_ir(const struct ir_form *form, bool is_size, char *out, size_t capacity)
{
    static const char start[] = "define ptx_kernel void @k() ";

    if (form->syntax == IR_ATTRIBUTE)
        (void)snprintf(out, capacity, "%s\"%s\"=\"%s\" {\n}\n", start, form->name,
                       form->traits & IR_LEAST_AND_MOST ? "1,6" : "6");
    else if (form->syntax == IR_ATTACHMENT)
        (void)snprintf(out, capacity, "%s!%s !0 {\n}\n!0 = !{i32 6}\n", start, form->name);
    else
        (void)snprintf(out, capacity,
                       "%s{\n}\n!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !\"%s%s\", i32 6}\n",
                       start, form->name, is_size ? "x" : "");
}

/* A module with a kernel 'k', in a format that holds the key. */
static const char *module_for(const struct key_row *row)
{
    if (row->in[DIALECT_PTX].name)
        return PTX_HEADER ".entry k() {}";
    return "define amdgpu_kernel void @k() {\n}\n";
}

START_TEST(each_form_of_ir_reaches_a_kernel)
{
    const struct key_row *row = lbi_key((enum lb_key)_i);
    char expected[64];

    (void)snprintf(expected, sizeof expected, " %s=6,", row->name);
    for (size_t i = 0; i < MOST_IR_FORMS && row->ir[i].name; i++) {
        struct outcome outcome;
        char ir[512];

        if (row->ir[i].traits & IR_BLOCKS_ARE_CLUSTERS)
            continue;
        write_ir(&row->ir[i], row->shape == SHAPE_SIZE, ir, sizeof ir);
        outcome_of(&outcome, (struct trial){.ir = slice_of(ir)}, slice_of(module_for(row)));
        ck_assert_msg(shows(&outcome.after, expected), "%s", ir);
        outcome_free(&outcome);
    }
}
END_TEST

START_TEST(each_row_is_complete)
{
    const enum lb_key key = (enum lb_key)_i;
    const struct key_row *row = lbi_key(key);
    const struct spelling *ptx = lbi_key_for_vendor(key, LB_NVIDIA);
    const struct spelling *amdgpu = lbi_key_for_vendor(key, LB_AMD);
    enum lb_key parsed = (enum lb_key)0;

    ck_assert_ptr_nonnull(row->name);
    ck_assert(lbi_key_parse(slice_of(row->name), &parsed) && parsed == key);
    ck_assert(!key_has_partner(key) || lbi_key(row->partner)->partner == key);
    ck_assert(ptx->name || amdgpu->name);
    ck_assert(!ptx->name || (ptx->summary && ptx->order > 0));
    ck_assert(!amdgpu->name || amdgpu->summary);
    ck_assert(!row->in[DIALECT_CUBIN].name || (ptx->name && row->in[DIALECT_CUBIN].record > 0));
    ck_assert(!row->in[DIALECT_AMDGPU_V2].name ||
              (amdgpu->name && row->in[DIALECT_AMDGPU_V2].group));
}
END_TEST

void add_key_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_key_is_written_and_read_back_where_a_format_holds_it, 0,
                        COUNT_OF(editable));
    tcase_add_loop_test(tests, each_form_of_ir_reaches_a_kernel, 0, KEY_COUNT);
    tcase_add_loop_test(tests, each_row_is_complete, 0, KEY_COUNT);
}
