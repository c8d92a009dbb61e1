/* What a tuner asks the library: GPUs, calls, refusals and selections. */
#include <stdio.h>

#include "unit/suites.h"

static const struct {
    const char *typed, *name; /* NULL if it is no GPU's */
    enum lb_vendor vendor;
    int has_limits;
} gpus[] = {
    {"sm_90", "sm_90", LB_NVIDIA, 1},
    {"compute_90a", "sm_90a", LB_NVIDIA, 1},
    {" 8.6 ", "sm_86", LB_NVIDIA, 1},
    {"sm_999", "sm_999", LB_NVIDIA, 0},
    {"GFX90A:xnack-", "gfx90a", LB_AMD, 1},
    {"gfx906+xnack", "gfx906", LB_AMD, 1},
    {"gfx1250", "gfx1250", LB_AMD, 1},
    {"gfx9999", "gfx9999", LB_AMD, 0},
    {"sm_80,sm_90", NULL, LB_ANY_VENDOR, 0},
    {"sm_9*", NULL, LB_ANY_VENDOR, 0},
    {"", NULL, LB_ANY_VENDOR, 0},
    {NULL, NULL, LB_ANY_VENDOR, 0},
};

START_TEST(a_gpu_is_described_by_any_of_its_names)
{
    struct lb_gpu gpu = {.size = sizeof gpu};

    ck_assert_int_eq(lb_gpu_describe(gpus[_i].typed, &gpu), gpus[_i].name ? LB_OK : LB_ERR_USAGE);
    ck_assert_str_eq(gpu.name, gpus[_i].name ? gpus[_i].name : "");
    ck_assert_int_eq(gpu.vendor, gpus[_i].vendor);
    ck_assert_int_eq(gpu.has_limits, gpus[_i].has_limits);
}
END_TEST

static const struct {
    const char *gpu, *code;
    int runs, compiles;
} pairs[] = {
    {"sm_86", "sm_80", 1, 1},          {"sm_90", "sm_80", 0, 1},
    {"sm_80", "sm_86", 0, 0},          {"sm_90", "sm_90a", 1, 0},
    {"sm_90a", "sm_90a", 1, 1},        {"sm_103", "sm_100a", 0, 0},
    {"gfx90a", "gfx90a:xnack-", 1, 1}, {"gfx942", "gfx90a", 0, 0},
    {"gfx90a", "sm_90", 0, 0},         {"sm_90", NULL, 0, 0},
};

START_TEST(a_gpu_takes_only_some_code)
{
    ck_assert_int_eq(lb_gpu_runs(pairs[_i].gpu, pairs[_i].code), pairs[_i].runs);
    ck_assert_int_eq(lb_gpu_compiles(pairs[_i].gpu, pairs[_i].code), pairs[_i].compiles);
}
END_TEST

START_TEST(registers_are_the_file_shared_among_the_blocks)
{
    const struct lb_resources use = {.size = sizeof use, .threads = 256, .wave_size = 64};

    ck_assert_uint_eq(lb_gpu_registers("sm_90", &use, 1), 255);
    ck_assert_uint_eq(lb_gpu_registers("sm_90", &use, 3), 80); /* 65536 / (3 * 256), in eights */
    ck_assert_uint_eq(lb_gpu_registers("sm_90", &use, 9), 0);
    ck_assert_uint_eq(lb_gpu_registers("gfx90a", &use, 3), 168); /* 512 / 3, in eights */
    ck_assert_uint_eq(lb_gpu_registers("sm_999", &use, 1), 0);
    ck_assert_uint_eq(lb_gpu_registers("sm_90", NULL, 1), 0);
}
END_TEST

static const char ptx[] = PTX_HEADER ".extern .shared .b8 pool[];\n"
                                     ".extern .func (.param .b32 r) far(.param .b32 pool2);\n"
                                     ".func near();\n"
                                     ".visible .entry caller() .pragma \"a\"; { call near; }\n"
                                     ".func near() { { mov.u32 %r1, pool; } call.uni near; }\n"
                                     ".entry linked() { call (r), far, (x); }\n"
                                     ".visible .entry plain() { /* near */ ret; // pool\n}\n";
static const char ir[] = "target triple = \"amdgcn-amd-amdhsa\"\n"
                         "@pool = external addrspace(3) global [0 x i8]\n"
                         "@tile = addrspace(3) global [8 x i8] undef\n"
                         "define amdgpu_kernel void @caller() { call void @near() ret void }\n"
                         "define void @near() #0 { store i8 0, ptr addrspace(3) @pool ret void }\n"
                         "define amdgpu_kernel void @_ZL1kv() { store ptr @far, ptr null }\n"
                         "define amdgpu_kernel void @plain() {\n"
                         "  call void @llvm.trap() ; @near\n"
                         "  store i8 0, ptr addrspace(3) @tile\n}\n"
                         "declare void @far()\n"
                         "declare void @llvm.trap()\n"
                         "attributes #0 = { \"amdgpu-num-vgpr\"=\"32\" }\n";

static const struct {
    const char *module, *kernel, *found;
} reaches[] = {
    {ptx, "caller", "near calls dynamic"},
    {ptx, "linked", "far calls external local"},
    {ptx, "plain", ""},
    {ir, "caller", "near calls dynamic limit"},
    {ir, "_ZL1kv", "far calls external local"},
    {ir, "plain", ""},
};

START_TEST(a_kernel_reaches_what_its_callees_do)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_calls *calls = lb_calls_read(ctx, reaches[_i].module, strlen(reaches[_i].module));
    struct lb_reach reach = {.size = sizeof reach};
    char found[128];

    ck_assert_int_eq(lb_calls_reach(calls, "missing", &reach), LB_ERR_USAGE);
    ck_assert_int_eq(lb_calls_reach(calls, reaches[_i].kernel, &reach), LB_OK);
    ck_assert_uint_le(reach.callee_count, 1);
    (void)snprintf(found, sizeof found, "%s%s%s%s%s%s", reach.callee_count ? reach.callees[0] : "",
                   reach.makes_calls ? " calls" : "", reach.calls_external ? " external" : "",
                   reach.uses_dynamic_shared ? " dynamic" : "",
                   reach.has_register_limit ? " limit" : "", reach.may_be_local ? " local" : "");
    ck_assert_str_eq(found, reaches[_i].found);
    ck_assert_ptr_null(lb_calls_read(ctx, "int x;", strlen("int x;")));
    lb_calls_free(calls);
    lb_ctx_free(ctx);
}
END_TEST

enum { LOG_BYTES = 512 };

static void log_event(char *log, const char *what, const char *detail)
{
    (void)snprintf(log + strlen(log), LOG_BYTES - strlen(log), "%s %s;", what, detail);
}

static void log_unselected(void *log, struct lb_kernel *kernel)
{
    log_event(log, "unselected", lb_kernel_symbol(kernel));
}

static void log_refusal(void *log, struct lb_kernel *kernel, const char *reason)
{
    log_event(log, lb_kernel_symbol(kernel), reason);
}

static void log_hottest(void *log, struct lb_kernel *kernel)
{
    struct lb_launch launch = {.size = sizeof launch};

    if (lb_kernel_hottest_launch(kernel, &launch) == LB_OK)
        log_event(log, "hottest", launch.threads == 32 ? "32" : "another");
}

START_TEST(a_run_shows_refusals_and_the_kernels_that_it_leaves_out)
{
    static const char module[] = PTX_HEADER ".entry __omp_offloading_f() {}\n"
                                            ".entry _Z4tilePf() {}\n.entry left() {}\n";
    static const char yaml[] =
        "rules: [{kernel: '*', max_threads: 64}, {kernel: tile, launches: "
        "[{threads: 64, ns: 1}, {threads: 32, ns: 2}, {block: unknown, ns: 3}]}]";
    const struct lb_input input = {.size = sizeof input, .data = module, .length = strlen(module)};
    const struct lb_input text = {.size = sizeof text, .data = yaml, .length = strlen(yaml)};
    char log[LOG_BYTES] = "";
    const struct lb_options options = {.size = sizeof options,
                                       .on_kernel = log_hottest,
                                       .on_unselected = log_unselected,
                                       .on_refusal = log_refusal,
                                       .user = log};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);

    lb_rules_select(rules, "__omp*");
    lb_rules_select(rules, "tile(float *)");
    ck_assert_int_eq(lb_rules_read_yaml(rules, &text), LB_OK);
    ck_assert_int_eq(lb_process(rules, &input, NULL, &options, NULL), LB_ERR_FINDING);
    ck_assert_str_eq(log, "__omp_offloading_f cannot change .maxntid of the OpenMP kernel "
                          "'__omp_offloading_f';hottest 32;unselected left;");
    ck_assert(lb_rules_names(rules, "_Z4tilePf"));
    ck_assert(!lb_rules_names(rules, "_Z4tilePi") && !lb_rules_names(rules, "__omp_offloading_f"));
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}
END_TEST

void add_tuning_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_gpu_is_described_by_any_of_its_names, 0, COUNT_OF(gpus));
    tcase_add_loop_test(tests, a_gpu_takes_only_some_code, 0, COUNT_OF(pairs));
    tcase_add_test(tests, registers_are_the_file_shared_among_the_blocks);
    tcase_add_loop_test(tests, a_kernel_reaches_what_its_callees_do, 0, COUNT_OF(reaches));
    tcase_add_test(tests, a_run_shows_refusals_and_the_kernels_that_it_leaves_out);
}
