#include "gpu/launches.h"

#include <stdio.h>
#include <stdlib.h>

enum { WARP = 32, MOST_THREADS = 1024 };

/* Launches of one kernel that differ in one figure. */
struct sweep {
    struct slice cubin;
    const char *kernel;
    CUfunction function;
    unsigned launched, refused, disagreements;
    uint32_t largest; /* of the figures that launched */
};

static struct sweep sweep_new(struct slice cubin, CUmodule module, const char *kernel)
{
    struct sweep sweep = {.cubin = cubin, .kernel = kernel};

    MUST(cuModuleGetFunction(&sweep.function, module, kernel));
    return sweep;
}

static bool launches(CUfunction function, uint32_t threads, uint32_t dynamic_shared)
{
    CUdeviceptr no_memory = 0;
    void *parameters[] = {&no_memory};

    /* Above 48 KiB, a program has to ask first. */
    if (cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           (int)dynamic_shared) != CUDA_SUCCESS)
        return false;
    if (cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, dynamic_shared, NULL, parameters, NULL) !=
        CUDA_SUCCESS)
        return false;
    MUST(cuCtxSynchronize());
    return true;
}

/* `launch` is what a rule says of it, and `figure` is what the sweep varies. */
static void compare(struct sweep *sweep, const char *launch, uint32_t figure, bool has_launched)
{
    struct outcome outcome;
    char rules[160];

    (void)snprintf(rules, sizeof rules, "rules: [{kernel: %s, launches: [{%s}]}]", sweep->kernel,
                   launch);
    outcome_of(&outcome, (struct trial){.rules = rules, .inspect_only = true}, sweep->cubin);
    const bool agrees =
        has_launched ? outcome.status == LB_OK : outcome_has(&outcome, "cannot-launch");
    if (!agrees && sweep->disagreements == 0)
        (void)printf("the driver %s {%s}, but we say: %s\n", has_launched ? "takes" : "refuses",
                     launch,
                     outcome.messages.length > 0 ? lbi_buf_string(&outcome.messages) : "nothing");
    sweep->disagreements += !agrees;
    outcome_free(&outcome);
    sweep->launched += has_launched;
    sweep->refused += !has_launched;
    if (has_launched && figure > sweep->largest)
        sweep->largest = figure;
}

static void conclude(struct bench *bench, const struct sweep *sweep, const char *unit)
{
    char claim[256];

    (void)snprintf(claim, sizeof claim,
                   "cannot-launch agrees with %u launches and %u refusals of %s, which has %u "
                   "registers and takes up to %u %s",
                   sweep->launched, sweep->refused, sweep->kernel,
                   attribute(sweep->function, CU_FUNC_ATTRIBUTE_NUM_REGS), sweep->largest, unit);
    expect(bench, sweep->disagreements == 0 && sweep->launched > 0 && sweep->refused > 0, claim);
}

/* Registers are given out by the warp, so each limit lies between a whole warp and one more thread.
 */
static void sweep_threads(struct bench *bench, struct sweep sweep)
{
    char launch[64];

    for (uint32_t whole = WARP; whole <= MOST_THREADS; whole += WARP)
        for (uint32_t threads = whole; threads <= whole + 1; threads++) {
            (void)snprintf(launch, sizeof launch, "block: %u", threads);
            compare(&sweep, launch, threads, launches(sweep.function, threads, 0));
        }
    conclude(bench, &sweep, "threads");
}

static void sweep_shared(struct bench *bench, struct sweep sweep)
{
    static const int steps[] = {-1024, -128, -1, 0, 1, 128, 1024};
    const uint32_t fixed = attribute(sweep.function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    int most = 0;
    char launch[64];

    MUST(cuDeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                              bench->device));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const uint32_t total = (uint32_t)(most + steps[i]);
        const bool has_launched = launches(sweep.function, WARP, total - fixed);
        (void)snprintf(launch, sizeof launch, "block: %d, dynamic_shared: %u", WARP, total - fixed);
        compare(&sweep, launch, total, has_launched);
        (void)snprintf(launch, sizeof launch, "block: %d, shared: %u", WARP, total);
        compare(&sweep, launch, total, has_launched);
    }
    conclude(bench, &sweep, "bytes of shared memory");
}

void check_launches(struct bench *bench, const char *path)
{
    const struct slice cubin = read_whole_file(path);
    CUmodule module = NULL;

    MUST(cuModuleLoadData(&module, cubin.data));
    sweep_threads(bench, sweep_new(cubin, module, "hungry"));
    sweep_shared(bench, sweep_new(cubin, module, "with_shared"));
    free((void *)cubin.data);
}
