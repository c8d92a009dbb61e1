/* Records, and the comparison of two builds, through the public header. */
#include <stdio.h>
#include <stdlib.h>

#include "unit/suites.h"

static struct lb_record compiled(const char *symbol, uint32_t registers, uint32_t spills)
{
    struct lb_record record = {.size = sizeof record};

    ck_assert_int_eq(lb_record_clear(&record), LB_OK);
    record.symbol = symbol;
    record.format = "cubin";
    record.arch = "sm_90";
    record.flags = LB_COMPILED;
    record.figures[LB_FIELD_REGISTERS] = registers;
    record.figures[LB_FIELD_SHARED_BYTES] = 0;
    record.figures[LB_FIELD_SPILLS] = spills;
    ck_assert_int_eq(lb_record_set_launch(&record, 256, 0), LB_OK);
    return record;
}

START_TEST(every_field_has_a_name_of_its_own)
{
    enum lb_field field = LB_FIELD_REGISTERS;

    for (; lb_field_describe(field); field++)
        for (enum lb_field other = LB_FIELD_REGISTERS; other < field; other++)
            ck_assert_str_ne(lb_field_describe(field)->name, lb_field_describe(other)->name);
    ck_assert_int_gt(field, LB_FIELD_NOTED_SCALAR_SPILLS);
}
END_TEST

static void copy_kernel(void *user, struct lb_kernel *kernel)
{
    struct lb_record **copy = user;
    struct lb_record record = {.size = sizeof record};

    ck_assert_int_eq(lb_kernel_record(kernel, LB_BEFORE, &record), LB_OK);
    *copy = lb_record_copy(&record);
}

START_TEST(a_copy_outlives_its_kernel)
{
    static const char text[] = PTX_HEADER ".entry _Z1kPf()\n.maxntid 16, 8\n{\n}\n";
    struct lb_record *copy = NULL;
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    char *file = strdup("k.ptx");
    const struct lb_input input = {
        .size = sizeof input, .name = file, .data = text, .length = strlen(text)};
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = copy_kernel, .user = (void *)&copy};
    char name[16];

    ck_assert_int_eq(lb_process(rules, &input, NULL, &options, NULL), LB_OK);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    file[0] = '?';
    ck_assert_str_eq(copy->location->file, "k.ptx");
    ck_assert_str_eq(copy->arch, "sm_90");
    ck_assert_uint_eq(copy->bounds[LB_MAX_THREADS].value[1], 8);
    ck_assert_uint_eq(copy->flags, 0);
    ck_assert_uint_eq(copy->figures[LB_FIELD_REGISTERS], LB_NOT_RECORDED);
    ck_assert_uint_eq(lb_symbol_name(copy->symbol, 1, name, sizeof name), strlen("k(float*)"));
    ck_assert_str_eq(name, "k(float*)");
    ck_assert_uint_eq(lb_symbol_name(copy->symbol, 0, NULL, 0), strlen("k"));
    lb_free(copy);
    free(file);
}
END_TEST

START_TEST(a_launch_that_cannot_be_judged_leaves_no_occupancy)
{
    struct lb_record record = compiled("k", 128, 0);

    ck_assert_uint_eq(record.figures[LB_FIELD_PERCENT], 25);
    ck_assert_int_eq(lb_record_set_launch(&record, 256, 200 << 10), LB_OK);
    ck_assert_uint_eq(record.figures[LB_FIELD_BLOCKS], 1);
    ck_assert_str_eq(record.limit, "shared memory");
    record.arch = "sm_999";
    ck_assert_int_eq(lb_record_set_launch(&record, 256, 0), LB_ERR_USAGE);
    ck_assert_uint_eq(record.figures[LB_FIELD_PERCENT], LB_NOT_RECORDED);
    ck_assert_ptr_null(record.limit);
}
END_TEST

struct seen {
    char pairs[256];
};

static void keep_pair(void *user, const struct lb_pair *pair)
{
    struct seen *seen = user;
    size_t used = strlen(seen->pairs);

    (void)snprintf(seen->pairs + used, sizeof seen->pairs - used, "%s>%s",
                   pair->before ? pair->before->symbol : "",
                   pair->after ? pair->after->symbol : "");
    for (size_t i = 0; i < pair->change_count; i++) {
        const struct lb_change *change = pair->changes[i];
        used = strlen(seen->pairs);
        (void)snprintf(seen->pairs + used, sizeof seen->pairs - used, " %s%c%u:%u", change->name,
                       "-?+="[change->verdict], change->before.value[0], change->after.value[0]);
    }
    used = strlen(seen->pairs);
    (void)snprintf(seen->pairs + used, sizeof seen->pairs - used, "; ");
}

START_TEST(a_change_has_its_subject_its_values_and_its_verdict)
{
    const struct lb_record before = compiled("k", 128, 2);
    struct lb_record after = compiled("k", 64, 5);
    struct lb_diff *diff = lb_diff_new();
    struct seen seen = {0};

    after.bounds[LB_MIN_BLOCKS] = (struct lb_bound){LB_PRESENT, {4, 1, 1}};
    ck_assert_int_eq(lb_diff_add(diff, LB_AFTER, &after), LB_OK);
    ck_assert_int_eq(lb_diff_add(diff, LB_BEFORE, &before), LB_OK);
    ck_assert_int_eq(lb_diff_finish(diff, keep_pair, &seen, NULL), LB_OK);
    ck_assert_str_eq(seen.pairs,
                     "k>k min_blocks=0:4 spills-2:5 occupancy+25:50 registers+128:64; ");
    lb_diff_free(diff);
}
END_TEST

static enum lb_status diff_two_builds(long failing, struct seen *seen,
                                      struct lb_diff_result *result)
{
    const struct lb_record before[] = {compiled("gone", 32, 0), compiled("same", 32, 0),
                                       compiled("_Z1av.intern.1f", 32, 0), compiled("b", 32, 0)};
    const struct lb_record after[] = {compiled("b", 40, 0), compiled("new", 32, 0),
                                      compiled("_Z1av.intern.2e", 32, 1), compiled("same", 32, 0)};
    enum lb_status status = LB_ERR_MEMORY;

    /* Check allocates for each assertion, so the failures are held back until here. */
    allocations_left = failing;
    struct lb_diff *diff = lb_diff_new();
    for (size_t i = 0; i < COUNT_OF(before); i++)
        lb_diff_add(diff, LB_BEFORE, &before[i]);
    for (size_t i = 0; i < COUNT_OF(after); i++)
        lb_diff_add(diff, LB_AFTER, &after[i]);
    if (diff)
        status = lb_diff_finish(diff, keep_pair, seen, result);
    lb_diff_free(diff);
    allocations_left = -1;
    return status;
}

START_TEST(a_diff_gives_every_pair_or_says_that_memory_ran_out)
{
    struct lb_diff_result result = {.size = sizeof result};
    struct seen seen = {0};
    long failing = 0;
    enum lb_status status;

    while ((status = diff_two_builds(failing, &seen, &result)) == LB_ERR_MEMORY) {
        ck_assert_str_eq(seen.pairs, "");
        failing++;
    }
    ck_assert_int_eq(status, LB_OK);
    ck_assert_int_gt(failing, 5);
    ck_assert_str_eq(seen.pairs, "b>b occupancy-100:75 registers=32:40; >new; "
                                 "_Z1av.intern.1f>_Z1av.intern.2e spills-0:1; gone>; ");
    ck_assert_uint_eq(result.paired, 3);
    ck_assert_uint_eq(result.compiled, 3);
    ck_assert_ptr_null(result.unchecked);
}
END_TEST

START_TEST(misuse_never_passes_for_no_change)
{
    const struct lb_record good = compiled("k", 32, 0);
    struct lb_record bad[] = {good, good};
    struct seen seen = {0};

    bad[0].size--;
    bad[1].arch = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const struct lb_record *record = &bad[i];
        struct lb_diff *diff = lb_diff_new();
        ck_assert_ptr_null(lb_record_copy(record));
        ck_assert_int_eq(lb_diff_add(diff, LB_BEFORE, record), LB_ERR_USAGE);
        ck_assert_int_eq(lb_diff_finish(diff, keep_pair, &seen, NULL), LB_ERR_USAGE);
        lb_diff_free(diff);
    }
    ck_assert_int_eq(lb_kernel_record(NULL, LB_BEFORE, &bad[1]), LB_ERR_USAGE);
    ck_assert_int_eq(lb_record_clear(NULL), LB_ERR_USAGE);
    ck_assert_int_eq(lb_diff_add(NULL, LB_BEFORE, &good), LB_ERR_USAGE);
    ck_assert_uint_eq(lb_symbol_name(NULL, 1, NULL, 0), 0);
    lb_diff_free(NULL);
}
END_TEST

void add_compare_tests(TCase *tests)
{
    tcase_add_test(tests, every_field_has_a_name_of_its_own);
    tcase_add_test(tests, a_copy_outlives_its_kernel);
    tcase_add_test(tests, a_launch_that_cannot_be_judged_leaves_no_occupancy);
    tcase_add_test(tests, a_change_has_its_subject_its_values_and_its_verdict);
    tcase_add_test(tests, a_diff_gives_every_pair_or_says_that_memory_ran_out);
    tcase_add_test(tests, misuse_never_passes_for_no_change);
}
