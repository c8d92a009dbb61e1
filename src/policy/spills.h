/* The finding about compiled code that spills, with what would cure it. */
#ifndef LB_POLICY_SPILLS_H
#define LB_POLICY_SPILLS_H

#include "policy/analysis.h"

void lbi_spills_check(const struct analysis *analysis);

/* Where those of called functions are unknown, the kernel's own are the least that it has. */
static inline uint32_t known_vector_spills(const struct resources *resources)
{
    return recorded_or_zero(resources->spills != LB_NOT_RECORDED ? resources->spills
                                                                 : resources->noted_spills);
}

static inline uint32_t known_scalar_spills(const struct resources *resources)
{
    return recorded_or_zero(resources->scalar_spills != LB_NOT_RECORDED
                                ? resources->scalar_spills
                                : resources->noted_scalar_spills);
}

static inline uint64_t known_spills(const struct resources *resources)
{
    return (uint64_t)known_vector_spills(resources) + known_scalar_spills(resources);
}

struct spill_words {
    char text[96];
};

/* Such as "12 spilled VGPRs and 80 spilled SGPRs", for a kernel that has some. */
struct spill_words lbi_spills_describe(const struct analysis *analysis);

#endif
