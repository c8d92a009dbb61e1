/* A trial's outcome with a record of each kernel, for the targets that compare kernels. */
#ifndef LB_TESTS_FUZZ_LISTED_H
#define LB_TESTS_FUZZ_LISTED_H

#include "model/keys.h"
#include "support/outcome.h"

struct listed_kernel {
    char symbol[128]; /* empty unless it is one word, which a rule can give without quotes */
    enum lb_vendor vendor;
    uint32_t bounds[KEY_COUNT][3]; /* after the edit; zeros where there is none */
    bool has_figures, has_occupancy;
    struct lb_figures figures;
    struct lb_occupancy occupancy;
};

struct listed {
    struct outcome outcome;
    struct buf records;
    const struct listed_kernel *kernels;
    size_t count;
};

void listed_of(struct listed *listed, struct trial trial, struct slice input);
void listed_free(struct listed *listed);

#endif
