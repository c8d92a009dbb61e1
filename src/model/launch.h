/* What a rule says about a kernel besides its bounds. Neither of these ever edits. */
#ifndef LB_MODEL_LAUNCH_H
#define LB_MODEL_LAUNCH_H

#include "model/bounds.h"

/* A fact: the program launches the kernel like this. */
struct launch {
    struct bound block; /* none if only `threads` is known, or nothing */
    uint32_t threads;   /* per block; 0 if unknown */
    struct bound cluster;
    uint32_t dynamic_shared;
    uint64_t count, ns; /* 0 where they are not stated */
    struct lb_location place;
};

enum budget_kind { BUDGET_SPILLS, BUDGET_STACK_BYTES, BUDGET_OCCUPANCY, BUDGET_COUNT };

/* A limit that the compiled code must keep. */
struct budget {
    bool is_set;
    uint32_t limit; /* the most spills or bytes of stack, or the least occupancy in percent */
    struct lb_location place;
};

static inline const char *budget_name(enum budget_kind kind)
{
    static const char *const names[BUDGET_COUNT] = {[BUDGET_SPILLS] = "max_spills",
                                                    [BUDGET_STACK_BYTES] = "max_stack_bytes",
                                                    [BUDGET_OCCUPANCY] = "min_occupancy"};
    return names[kind];
}

#endif
