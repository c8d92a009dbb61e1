/* The finding about compiled code that spills, with what would cure it. */
#ifndef LB_POLICY_SPILLS_H
#define LB_POLICY_SPILLS_H

#include "policy/analysis.h"

void lbi_spills_check(const struct analysis *analysis);

/* Of both kinds. One that the file does not record adds nothing. */
static inline uint64_t known_spills(const struct resources *resources)
{
    return (uint64_t)recorded_or_zero(resources->spills) +
           recorded_or_zero(resources->scalar_spills);
}

struct spill_words {
    char text[96];
};

/* Such as "12 spilled VGPRs and 80 spilled SGPRs", for a kernel that has some. */
struct spill_words lbi_spills_describe(const struct analysis *analysis);

#endif
