/* What a rule says about a kernel besides its bounds. Neither of these ever edits. */
#ifndef LB_MODEL_LAUNCH_H
#define LB_MODEL_LAUNCH_H

#include "model/bounds.h"

/* A fact: the program launches the kernel like this. */
struct launch {
    struct bound block;      /* none if only `threads` is known, or nothing */
    uint32_t threads;        /* per block; 0 if unknown */
    struct bound cluster;    /* none if only `cluster_blocks` is known, or nothing */
    uint64_t cluster_blocks; /* 0 if it states no cluster */
    /* Bytes. A launch states the dynamic shared memory, or its sum with the static, or neither. */
    uint32_t dynamic_shared, shared;
    bool has_dynamic_shared;
    uint64_t count, ns; /* 0 where they are not stated */
    bool has_arch;      /* its rule names the GPUs that it is about */
    bool is_traced;     /* so what it leaves out is not known, where a person would mean none */
    struct lb_location place;
};

/* From and to a caller's struct. Both fail if it is missing, or its size is wrong. */
bool lbi_launch_read(struct launch *ours, const struct lb_launch *theirs);
enum lb_status lbi_launch_write(struct lb_launch *theirs, const struct launch *ours);

enum { BUDGET_COUNT = LB_MIN_OCCUPANCY + 1 };

#define FOR_EACH_BUDGET(kind) \
    for (enum lb_budget_kind kind = (enum lb_budget_kind)0; (int)(kind) < BUDGET_COUNT; (kind)++)

/* A limit that the compiled code must keep. */
struct budget {
    bool is_set;
    uint32_t limit; /* the most spills or bytes of stack, or the least occupancy in percent */
    struct lb_location place;
    bool has_arch; /* as in a launch */
};

static inline const char *budget_name(enum lb_budget_kind kind)
{
    static const char *const names[BUDGET_COUNT] = {[LB_MAX_SPILLS] = "max_spills",
                                                    [LB_MAX_STACK_BYTES] = "max_stack_bytes",
                                                    [LB_MIN_OCCUPANCY] = "min_occupancy"};
    return names[kind];
}

static inline struct number_range budget_range(enum lb_budget_kind kind)
{
    if (kind == LB_MIN_OCCUPANCY)
        return (struct number_range){.least = 1, .most = 100, .is_percent = true};
    return (struct number_range){.most = UINT32_MAX};
}

#endif
