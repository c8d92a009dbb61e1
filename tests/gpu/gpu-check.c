/* Checks our results against a real driver. The script `run` beside it makes its inputs.
 *
 *     gpu-check                         prints the GPU's architecture, or exits 77
 *     gpu-check edits TILE.ptx RULES    runs edited PTX; RULES is the tuner's cure for spills
 *     gpu-check figures FILE.cubin      compares the figures of its kernels with the driver's
 *     gpu-check launches HUNGRY.cubin   compares cannot-launch with what the driver refuses */
#include <stdio.h>
#include <stdlib.h>

#include "gpu/launches.h"

enum {
    THREADS = 1 << 17,
    INPUTS = 16 * THREADS,
    OUTPUTS = 100 * THREADS,
    STEPS = 256,
    TIMED_RUNS = 20,
    EXIT_SKIPPED = 77
};

static CUfunction load(const struct bench *bench, const char *rules)
{
    char *ptx = NULL;
    char *messages = NULL;
    CUmodule module = NULL;
    CUfunction function = NULL;

    if (lb_rewrite(bench->ptx.data, bench->ptx.length, rules, &ptx, NULL, &messages) != LB_OK) {
        (void)fprintf(stderr, "gpu-check: %s", messages ? messages : "out of memory\n");
        exit(EXIT_FAILURE);
    }
    MUST(cuModuleLoadData(&module, ptx));
    MUST(cuModuleGetFunction(&function, module, "tile"));
    lb_free(ptx);
    lb_free(messages);
    return function;
}

#define WITH(bounds) "rules: [{kernel: tile, " bounds "}]"

/* A cluster of 0 is none. */
static CUresult launch(struct bench *bench, CUfunction function, unsigned block, unsigned cluster)
{
    int steps = STEPS;
    void *parameters[] = {&bench->in, &bench->out, &steps};
    CUlaunchAttribute shape = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value.clusterDim = {cluster, 1, 1}};
    const CUlaunchConfig config = {.gridDimX = THREADS / block,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = block,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .attrs = &shape,
                                   .numAttrs = cluster > 0};

    return cuLaunchKernelEx(&config, function, parameters, NULL);
}

static bool compute(struct bench *bench, CUfunction function, unsigned block, unsigned cluster,
                    float *results)
{
    MUST(cuMemsetD32(bench->out, 0, OUTPUTS));
    if (launch(bench, function, block, cluster) != CUDA_SUCCESS)
        return false;
    MUST(cuMemcpyDtoH(results, bench->out, OUTPUTS * sizeof(float)));
    return true;
}

static bool unchanged(struct bench *bench, CUfunction function, unsigned block, unsigned cluster)
{
    return compute(bench, function, block, cluster, bench->actual) &&
           slice_equal(slice_make(bench->actual, OUTPUTS * sizeof(float)),
                       slice_make(bench->expected, OUTPUTS * sizeof(float)));
}

static uint32_t driver_blocks(CUfunction function, uint32_t threads, uint32_t shared)
{
    int blocks = 0;
    MUST(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, (int)threads, shared));
    return (uint32_t)blocks;
}

static bool occupancy_agrees(const struct bench *bench, CUfunction function)
{
    struct lb_resources use = {.size = sizeof use,
                               .registers = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS)};
    struct lb_occupancy ours = {.size = sizeof ours};
    bool agrees = true;

    for (use.threads = 32;
         use.threads <= attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
         use.threads += 32)
        for (use.shared_bytes = 0; use.shared_bytes <= 48 << 10; use.shared_bytes += 6000)
            agrees &= lb_occupancy_compute(bench->arch, &use, &ours) == LB_OK &&
                      ours.blocks == driver_blocks(function, use.threads, use.shared_bytes);
    return agrees;
}

static void check_thread_bounds(struct bench *bench)
{
    CUfunction function = load(bench, WITH("max_threads: 128"));
    expect(bench, attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 128,
           "the driver reports .maxntid");
    expect(bench, unchanged(bench, function, 128, 0), "results under .maxntid are unchanged");
    expect(bench, launch(bench, function, 256, 0) != CUDA_SUCCESS,
           "a block above .maxntid is refused");

    function = load(bench, WITH("required_threads: 128"));
    expect(bench, attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 128,
           "the driver reports .reqntid as the most threads");
    expect(bench, unchanged(bench, function, 128, 0), "results under .reqntid are unchanged");
    expect(bench, launch(bench, function, 64, 0) != CUDA_SUCCESS,
           "a block other than .reqntid is refused");

    function = load(bench, WITH("max_threads: 256, min_blocks: 3"));
    expect(bench, driver_blocks(function, 256, 0) >= 3, "an SM holds .minnctapersm blocks");
    expect(bench, unchanged(bench, function, 256, 0), "results under .minnctapersm are unchanged");

    function = load(bench, WITH("max_registers: 40"));
    expect(bench, attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS) <= 40,
           "the kernel keeps to .maxnreg");
    expect(bench, unchanged(bench, function, 256, 0), "results under .maxnreg are unchanged");
    expect(bench, occupancy_agrees(bench, function),
           "occupancy under .maxnreg equals the driver's");
}

static void check_cluster_bounds(struct bench *bench)
{
    CUfunction function = load(bench, WITH("max_cluster_blocks: 2"));
    expect(bench, unchanged(bench, function, 128, 2),
           "results under .maxclusterrank are unchanged");
    expect(bench, launch(bench, function, 128, 4) != CUDA_SUCCESS,
           "a cluster above .maxclusterrank is refused");

    function = load(bench, WITH("required_cluster_blocks: 2"));
    expect(bench, attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) == 2,
           "the driver reports .reqnctapercluster");
    expect(bench, unchanged(bench, function, 128, 2),
           "results under .reqnctapercluster are unchanged");
    expect(bench, launch(bench, function, 128, 4) != CUDA_SUCCESS,
           "a cluster other than .reqnctapercluster is refused");
}

struct comparison {
    struct bench *bench;
    CUmodule module;
    unsigned kernels;
};

static void expect_figure(struct bench *bench, const char *kernel, const char *figure,
                          uint32_t ours, uint32_t drivers)
{
    char claim[256];

    (void)snprintf(claim, sizeof claim, "%s of %s: we say %u, and the driver %u", figure, kernel,
                   ours, drivers);
    expect(bench, ours == drivers, claim);
}

static void compare_kernel(void *user, struct lb_kernel *kernel)
{
    struct comparison *comparison = user;
    struct bench *bench = comparison->bench;
    const char *name = lb_kernel_symbol(kernel);
    struct lb_figures ours = {.size = sizeof ours};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};
    CUfunction function = NULL;

    if (lb_kernel_figures(kernel, LB_BEFORE, &ours) != LB_OK)
        return;
    comparison->kernels++;
    MUST(cuModuleGetFunction(&function, comparison->module, name));
    expect_figure(bench, name, "registers", ours.registers,
                  attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS));
    expect_figure(bench, name, "shared memory", ours.shared_bytes,
                  attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
    expect_figure(bench, name, "the largest block", ours.launchable_threads,
                  attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    /* A stack that grows has no size to compare, and a kernel with no bound has no occupancy. */
    if (ours.stack_bytes != LB_NOT_RECORDED)
        expect_figure(bench, name, "stack", ours.stack_bytes,
                      attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    if (lb_kernel_occupancy(kernel, LB_BEFORE, &occupancy) == LB_OK)
        expect_figure(bench, name, "blocks per SM", occupancy.blocks,
                      driver_blocks(function, occupancy.threads, 0));
}

static void check_figures(struct bench *bench, const char *path)
{
    const struct slice cubin = read_whole_file(path);
    struct comparison comparison = {.bench = bench};
    const struct lb_input input = {
        .size = sizeof input, .name = path, .data = cubin.data, .length = cubin.length};
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = compare_kernel, .user = &comparison};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);

    MUST(cuModuleLoadData(&comparison.module, cubin.data));
    const enum lb_status status = lb_process(rules, &input, NULL, &options, NULL);
    expect(bench, status == LB_OK && comparison.kernels > 0, "the cubin's kernels are read");
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    free((void *)cubin.data);
}

static void print_time(struct bench *bench, CUfunction function, const char *label)
{
    CUevent start = NULL;
    CUevent end = NULL;
    float milliseconds = 0;

    MUST(cuEventCreate(&start, 0));
    MUST(cuEventCreate(&end, 0));
    MUST(launch(bench, function, 256, 0));
    MUST(cuEventRecord(start, NULL));
    for (int i = 0; i < TIMED_RUNS; i++)
        MUST(launch(bench, function, 256, 0));
    MUST(cuEventRecord(end, NULL));
    MUST(cuEventSynchronize(end));
    MUST(cuEventElapsedTime(&milliseconds, start, end));
    (void)printf("%s: %u registers, %u blocks per SM, %.3f ms\n", label,
                 attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS), driver_blocks(function, 256, 0),
                 (double)milliseconds / TIMED_RUNS);
}

static void run_checks(struct bench *bench, const char *tuned_rules)
{
    static float expected[OUTPUTS];
    static float actual[OUTPUTS];

    bench->expected = expected;
    bench->actual = actual;
    MUST(cuMemAlloc(&bench->in, INPUTS * sizeof(float)));
    MUST(cuMemAlloc(&bench->out, OUTPUTS * sizeof(float)));
    /* Small integers: their sums are exact, however the products are fused. */
    for (size_t i = 0; i < INPUTS; i++)
        actual[i] = (float)(1 + i % 13);
    MUST(cuMemcpyHtoD(bench->in, actual, INPUTS * sizeof(float)));

    CUfunction plain = load(bench, NULL);
    CUfunction spilling = load(bench, WITH("max_threads: 1024"));
    CUfunction tuned = load(bench, tuned_rules);
    expect(bench, compute(bench, plain, 256, 0, expected) && expected[OUTPUTS - 1] > 0,
           "the kernel runs as it stands");
    expect(bench, occupancy_agrees(bench, plain), "occupancy as it stands equals the driver's");
    check_thread_bounds(bench);
    if (bench->major >= 9)
        check_cluster_bounds(bench);
    else
        (void)puts("skipped: this GPU has no clusters");
    expect(bench, unchanged(bench, tuned, 256, 0), "results after tuning are unchanged");
    expect(bench,
           attribute(tuned, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) <
               attribute(spilling, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
           "the driver reports less local memory after tuning");
    print_time(bench, spilling, "before tuning");
    print_time(bench, tuned, "after tuning");
}

static void check_edits(struct bench *bench, const char *ptx_path, const char *rules_path)
{
    const struct slice rules = read_whole_file(rules_path);
    char *rules_text = strndup((const char *)rules.data, rules.length);

    bench->ptx = read_whole_file(ptx_path);
    run_checks(bench, rules_text);
    free(rules_text);
    free((void *)rules.data);
    free((void *)bench->ptx.data);
}

int main(int argc, char **argv)
{
    struct bench bench = {0};
    CUcontext context = NULL;
    int minor = 0;

    if (cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&bench.device, 0) != CUDA_SUCCESS)
        return EXIT_SKIPPED;
    MUST(cuDeviceGetAttribute(&bench.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                              bench.device));
    MUST(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, bench.device));
    (void)snprintf(bench.arch, sizeof bench.arch, "sm_%d%d", bench.major, minor);
    if (argc == 1)
        return puts(bench.arch) < 0;
    MUST(cuDevicePrimaryCtxRetain(&context, bench.device));
    MUST(cuCtxSetCurrent(context));
    if (argc == 4 && strcmp(argv[1], "edits") == 0)
        check_edits(&bench, argv[2], argv[3]);
    else if (argc == 3 && strcmp(argv[1], "figures") == 0)
        check_figures(&bench, argv[2]);
    else if (argc == 3 && strcmp(argv[1], "launches") == 0)
        check_launches(&bench, argv[2]);
    else
        expect(&bench, false, "the arguments name a check");
    return bench.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
