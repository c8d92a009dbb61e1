/* The public header, as a client uses and misuses it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "unit/suites.h"

static const char module[] = PTX_HEADER ".entry k()\n{\n}\n";
static const char rules_text[] = "rules: [{kernel: k, max_threads: 64}]";
static const char edited[] = PTX_HEADER ".entry k()\n.maxntid 64, 1, 1\n{\n}\n";

/* The test program is linked with --wrap for these three. */
_Thread_local long allocations_left = -1;
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *block, size_t size);
void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size),
    *__wrap_realloc(void *block, size_t size);

static bool may_allocate(void)
{
    return allocations_left < 0 || allocations_left-- != 0;
}

void *__wrap_malloc(size_t size)
{
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *block, size_t size)
{
    return may_allocate() ? __real_realloc(block, size) : NULL;
}

START_TEST(rewrite_takes_the_nul_that_nvrtc_counts)
{
    char *output = NULL;
    char *messages = NULL;
    size_t length = 0;

    ck_assert_int_eq(lb_rewrite(module, sizeof module, rules_text, &output, &length, &messages),
                     LB_OK);
    ck_assert_str_eq(output, edited);
    ck_assert_uint_eq(length, strlen(edited));
    ck_assert_str_eq(messages, "");
    lb_free(output);
    lb_free(messages);
    ck_assert_int_eq(lb_rewrite(edited, strlen(edited), "rules: [{kernel: k, reqntid: 128}]",
                                &output, NULL, &messages),
                     LB_ERR_FINDING);
    ck_assert_ptr_null(output);
    ck_assert_ptr_nonnull(strstr(messages, "<input>:4:1: error: "));
    ck_assert_ptr_nonnull(strstr(messages, "<rules>:1:21: note: "));
    lb_free(messages);
    ck_assert_int_eq(lb_rewrite(NULL, 0, NULL, &output, NULL, NULL), LB_ERR_INPUT);
    ck_assert_str_ne(lb_status_string(LB_ERR_INPUT), lb_status_string(LB_OK));
}
END_TEST

static const char *const swept[] = {"ptx/lex-bom.ptx", "amdgpu/emit-relocs.hsaco", "amdgpu/v2.o",
                                    "amdgpu/v5.s", "containers/samples/ccob-v3.hipfb"};

START_TEST(rewrite_survives_each_failed_allocation)
{
    const struct slice input = read_case(swept[_i]);
    bool met = true;

    for (long fault = 0; met; fault++) {
        char *output = NULL;
        char *messages = NULL;
        allocations_left = fault;
        const enum lb_status status = lb_rewrite(
            input.data, input.length, "rules: [{kernel: '*', hint_threads: 8, maxnreg: 32}]",
            &output, NULL, &messages);
        met = allocations_left < 0;
        allocations_left = -1;
        ck_assert_int_eq(status, met ? LB_ERR_MEMORY : LB_OK);
        ck_assert_int_eq(output == NULL, met);
        ck_assert(met || fault > 5);
        lb_free(output);
        lb_free(messages);
    }
    free((void *)input.data);
}
END_TEST

START_TEST(structs_may_be_older_or_newer)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    struct {
        struct lb_input input;
        size_t added_later;
    } newer = {{.size = sizeof newer, .data = module, .length = strlen(module)}, 0};
    struct lb_result older = {.size = offsetof(struct lb_result, edits), .edits = 99};

    ck_assert_int_eq(lb_process(rules, &newer.input, NULL, NULL, &older), LB_OK);
    ck_assert_uint_eq(older.kernels, 1);
    ck_assert_uint_eq(older.edits, 99);
    newer.added_later = 1;
    ck_assert_int_eq(lb_process(rules, &newer.input, NULL, NULL, NULL), LB_ERR_USAGE);
    ck_assert_int_eq(lb_process(rules, &(struct lb_input){0}, NULL, NULL, NULL), LB_ERR_USAGE);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

START_TEST(rules_that_failed_to_build_are_refused)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {.size = sizeof input, .data = module, .length = strlen(module)};
    struct lb_result result = {.size = sizeof result};

    ck_assert_int_eq(lb_rules_set(rules, "k", LB_MAX_REGISTERS, (uint32_t[]){32, 1, 1}), LB_OK);
    ck_assert_int_eq(lb_rules_set(rules, NULL, LB_MAX_THREADS, (uint32_t[]){8, 8, 1}), LB_OK);
    ck_assert_int_eq(lb_process(rules, &input, NULL, NULL, &result), LB_OK);
    ck_assert_uint_eq(result.edits, 2);
    ck_assert_int_eq(lb_rules_set(rules, NULL, LB_MIN_BLOCKS, (uint32_t[]){2, 2, 1}), LB_ERR_USAGE);
    ck_assert_int_eq(lb_process(rules, &input, NULL, NULL, NULL), LB_ERR_USAGE);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

static void keep_place(void *user, const struct lb_diag *diag)
{
    if (diag->next_note)
        lb_location_format(diag->next_note->location, user, 64);
}

/* As a pattern, "k" matches all three. */
static const char namesakes[] =
    PTX_HEADER ".entry k() {}\n.entry _Z1kv() {}\n.entry _Z1ki() .maxntid 256 {}\n";

static const struct {
    struct lb_rule rule;
    uint64_t edits;
} added[] = {
    {{.pattern = "k"}, 3},
    {{.symbol = "k"}, 1},
    {{.symbol = "_Z1k?"}, 0},
    {{.pattern = "k", .if_unset = 1}, 2},
    {{.pattern = "k", .arch = "gfx90a, sm_9?"}, 3},
    {{.pattern = "k", .arch = "sm_80"}, 0},
};

START_TEST(an_added_rule_reaches_its_kernels_and_keeps_its_place)
{
    char file[] = "tuned.yaml";
    char place[64] = "";
    struct lb_ctx *ctx = lb_ctx_new(keep_place, place);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {
        .size = sizeof input, .data = namesakes, .length = strlen(namesakes)};
    const struct lb_options options = {.size = sizeof options, .flags = LB_REPORT_EDITS};
    struct lb_result result = {.size = sizeof result};
    struct lb_rule rule = added[_i].rule;

    rule.size = sizeof rule;
    rule.location = &(struct lb_location){.file = file, .line = 7, .column = 3};
    rule.settings = &(struct lb_setting){.key = LB_MAX_THREADS, .value = {64, 1, 1}};
    rule.setting_count = 1;
    ck_assert_int_eq(lb_rules_add(rules, &rule), LB_OK);
    file[0] = '\0';
    ck_assert_int_eq(lb_process(rules, &input, NULL, &options, &result), LB_OK);
    ck_assert_uint_eq(result.edits, added[_i].edits);
    ck_assert_str_eq(place, result.edits > 0 ? "tuned.yaml:7:3" : "");
    rule.pattern = rule.symbol = "k";
    ck_assert_int_eq(lb_rules_add(rules, &rule), LB_ERR_USAGE);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

static ptrdiff_t fail_to_read(void *user, void *buffer, size_t capacity)
{
    (void)user, (void)buffer, (void)capacity;
    return -EIO;
}

static int fail_to_write(void *user, const struct lb_span *spans, size_t count, int changed)
{
    (void)user, (void)spans, (void)count, (void)changed;
    return ENOSPC;
}

START_TEST(callbacks_may_fail)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {.size = sizeof input, .data = module, .length = strlen(module)};

    ck_assert_int_eq(lb_process(rules,
                                &(struct lb_input){.size = sizeof input, .read = fail_to_read},
                                NULL, NULL, NULL),
                     LB_ERR_IO);
    ck_assert_int_eq(
        lb_process(rules, &input,
                   &(struct lb_output){.size = sizeof(struct lb_output), .write = fail_to_write},
                   NULL, NULL),
        LB_ERR_IO);
    ck_assert_int_eq(lb_process(rules, &input, NULL, NULL, NULL), LB_OK);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

#define ASSERT_USAGE(call) ck_assert_int_eq((call), LB_ERR_USAGE)

START_TEST(a_missing_pointer_or_an_unknown_flag_is_bad_usage)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {.size = sizeof input, .data = module, .length = strlen(module)};
    struct lb_resources resources = {.size = sizeof resources, .threads = 1};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};
    char *output = NULL;
    char text[8] = "unset";
    uint32_t value[3];

    ASSERT_USAGE(lb_process(NULL, &input, NULL, NULL, NULL));
    ASSERT_USAGE(lb_process(rules, NULL, NULL, NULL, NULL));
    ASSERT_USAGE(
        lb_process(rules, &(struct lb_input){.size = sizeof input, .length = 1}, NULL, NULL, NULL));
    ASSERT_USAGE(lb_process(
        rules, &input, NULL,
        &(struct lb_options){.size = sizeof(struct lb_options), .flags = 1U << 20}, NULL));
    ASSERT_USAGE(lb_rewrite(NULL, 1, NULL, &output, NULL, NULL));
    ASSERT_USAGE(lb_rewrite(module, sizeof module, NULL, NULL, NULL, NULL));
    ASSERT_USAGE(lb_occupancy_compute(NULL, &resources, &occupancy));
    ASSERT_USAGE(lb_occupancy_compute("sm_90", NULL, &occupancy));
    ASSERT_USAGE(lb_occupancy_compute("sm_90", &resources, NULL));
    ASSERT_USAGE(lb_key_describe(LB_MAX_THREADS, LB_AMD, NULL));
    ASSERT_USAGE(lb_kernel_resources(NULL, LB_AFTER, &resources));
    ASSERT_USAGE(lb_kernel_stack_use(NULL, &(struct lb_stack_use){.size = sizeof(size_t)}));
    ASSERT_USAGE(lb_rules_read_ir(NULL, &input));
    ASSERT_USAGE(lb_rules_read_ir(rules, NULL));
    ck_assert(!lb_kernel_symbol(NULL) && !lb_kernel_name(NULL) && !lb_kernel_format(NULL));
    ck_assert(!lb_kernel_arch(NULL) && !lb_kernel_location(NULL));
    ck_assert_int_eq(lb_kernel_bound(NULL, LB_AFTER, LB_MAX_THREADS, value), LB_ABSENT);
    ck_assert_uint_eq(lb_escape(NULL, text, sizeof text), 0);
    ck_assert_str_eq(text, "");
    ck_assert_uint_eq(lb_escape("ab", NULL, sizeof text), 2);
    ck_assert_uint_eq(lb_location_format(NULL, text, sizeof text), 0);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

enum { DESCRIPTION_BYTES = 256 };

static void describe_member(void *user, const struct lb_member *member)
{
    (void)snprintf(user, DESCRIPTION_BYTES, "%s|%.*s|%.*s", member->location->member,
                   (int)member->options.length, (const char *)member->options.data,
                   (int)member->bytes.length, (const char *)member->bytes.data);
}

START_TEST(a_member_is_lent_with_the_options_that_fit_its_header)
{
    static const struct {
        uint32_t length;
        const char *options;
    } stored[] = {{6, "-O2 -c"}, {9, ""}};
    enum { ENTRY = 16, PLACE = 64, OPTIONS = 72, PAYLOAD = 80 };
    uint8_t fatbin[ENTRY + PAYLOAD + sizeof module] = {0x50, 0xED, 0x55, 0xBA, 1, 0, ENTRY};
    uint8_t *entry = fatbin + ENTRY;
    char found[DESCRIPTION_BYTES] = "";
    char expected[DESCRIPTION_BYTES];
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {.size = sizeof input, .data = fatbin, .length = sizeof fatbin};
    const struct lb_options options = {
        .size = sizeof options, .on_member = describe_member, .user = found};

    store_le(fatbin + 8, PAYLOAD + sizeof module, 8);
    store_le(entry, 1, 2);
    store_le(entry + 4, PAYLOAD, 4);
    store_le(entry + 8, sizeof module, 8);
    store_le(entry + 20, PLACE, 4);
    store_le(entry + 28, 90, 4);
    store_le(entry + PLACE, OPTIONS, 4);
    store_le(entry + PLACE + 4, stored[_i].length, 4);
    memcpy(entry + OPTIONS, "-O2 -c", sizeof "-O2 -c");
    memcpy(entry + PAYLOAD, module, sizeof module);
    ck_assert_int_eq(lb_process(rules, &input, NULL, &options, NULL), LB_OK);
    (void)snprintf(expected, sizeof expected, "1.sm_90.ptx|%s|%s", stored[_i].options, module);
    ck_assert_str_eq(found, expected);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

START_TEST(occupancy_needs_a_known_arch_and_a_block)
{
    struct lb_resources resources = {.size = sizeof resources, .threads = 256, .registers = 128};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    ck_assert_int_eq(lb_occupancy_compute("sm_90a", &resources, &occupancy), LB_OK);
    ck_assert_uint_eq(occupancy.blocks, 2);
    ck_assert_str_eq(occupancy.limit, "registers");
    ck_assert_int_eq(lb_occupancy_compute("sm_999", &resources, &occupancy), LB_ERR_USAGE);
    resources.threads = 0;
    ck_assert_int_eq(lb_occupancy_compute("sm_90", &resources, &occupancy), LB_ERR_USAGE);
}
END_TEST

START_TEST(a_bound_breaks_a_launch_by_size_or_by_shape)
{
    const struct lb_launch tile = {.size = sizeof tile, .block = {16, 8, 1}, .cluster_blocks = 4};
    const struct lb_launch unknown = {.size = sizeof unknown};
    static const struct {
        struct lb_setting setting;
        int breaks;
    } cases[] = {
        {{LB_MAX_THREADS, {128, 1, 1}, 0}, 0},      {{LB_MAX_THREADS, {127, 1, 1}, 0}, 1},
        {{LB_MAX_THREADS, {1, 1, 1}, 1}, 0},        {{LB_REQUIRED_THREADS, {16, 8, 1}, 0}, 0},
        {{LB_REQUIRED_THREADS, {128, 1, 1}, 0}, 1}, {{LB_REQUIRED_CLUSTER_BLOCKS, {2, 2, 1}, 0}, 0},
        {{LB_MAX_CLUSTER_BLOCKS, {2, 1, 1}, 0}, 1}, {{LB_MAX_REGISTERS, {32, 1, 1}, 0}, 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_eq(lb_setting_breaks_launch(&cases[i].setting, &tile), cases[i].breaks);
        ck_assert_int_eq(lb_setting_breaks_launch(&cases[i].setting, &unknown), 0);
    }
    ck_assert_int_eq(lb_setting_breaks_launch(&cases[1].setting, NULL), 0);
}
END_TEST

void add_api_tests(TCase *tests)
{
    tcase_add_test(tests, a_bound_breaks_a_launch_by_size_or_by_shape);
    tcase_add_test(tests, rewrite_takes_the_nul_that_nvrtc_counts);
    tcase_add_loop_test(tests, rewrite_survives_each_failed_allocation, 0, COUNT_OF(swept));
    tcase_add_test(tests, structs_may_be_older_or_newer);
    tcase_add_test(tests, rules_that_failed_to_build_are_refused);
    tcase_add_loop_test(tests, an_added_rule_reaches_its_kernels_and_keeps_its_place, 0,
                        COUNT_OF(added));
    tcase_add_test(tests, callbacks_may_fail);
    tcase_add_loop_test(tests, a_member_is_lent_with_the_options_that_fit_its_header, 0, 2);
    tcase_add_test(tests, a_missing_pointer_or_an_unknown_flag_is_bad_usage);
    tcase_add_test(tests, occupancy_needs_a_known_arch_and_a_block);
}
