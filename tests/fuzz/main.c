/* The entry points for libFuzzer. FUZZ_TARGET names the target. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *__asan_default_options(void);

static bool is_text;

/* A small quarantine stays in the cache, and still holds all that one execution frees. To see more
 * of where a block came from, run a find again with ASAN_OPTIONS=malloc_context_size=30. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "quarantine_size_mb=4:malloc_context_size=2";
}

/* libFuzzer learns a binary format's magic numbers from the comparisons of integers. It learns the
 * words of a text from memcmp, and there the integers would take a fifth of its time for nothing.
 * The fuzzer is linked with --wrap for these hooks. */
#define ONLY_FOR_BINARY(hook, type)                                                              \
    void __real___sanitizer_cov_trace_##hook(type a, type b);                                    \
    void __wrap___sanitizer_cov_trace_##hook(type a, type b);                                    \
    __attribute__((disable_sanitizer_instrumentation)) void __wrap___sanitizer_cov_trace_##hook( \
        type a, type b)                                                                          \
    {                                                                                            \
        if (!is_text)                                                                            \
            __real___sanitizer_cov_trace_##hook(a, b);                                           \
    }

ONLY_FOR_BINARY(cmp8, uint64_t)
ONLY_FOR_BINARY(const_cmp1, uint8_t)
ONLY_FOR_BINARY(const_cmp4, uint32_t)
ONLY_FOR_BINARY(const_cmp8, uint64_t)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_target *target;

    if (!target) {
        const char *name = getenv("FUZZ_TARGET");
        target = fuzz_target_named(name ? name : "");
    }
    if (!target || !target->run) {
        (void)fputs("ERROR: FUZZ_TARGET names no target; tests/fuzz/targets.c lists them\n",
                    stderr);
        _Exit(EXIT_FAILURE);
    }
    is_text = target->is_text;
    const char *broken = fuzz_target_run(target, slice_make(data, size));
    if (broken) {
        (void)fprintf(stderr, "broken property: %s\n", broken);
        abort();
    }
    return 0;
}
