/* The entry point for libFuzzer. FUZZ_TARGET names the target. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *target = getenv("FUZZ_TARGET");
    const char *broken = fuzz_one(target ? target : "", slice_make(data, size));

    if (broken) {
        (void)fprintf(stderr, "broken property: %s\n", broken);
        abort();
    }
    return 0;
}
