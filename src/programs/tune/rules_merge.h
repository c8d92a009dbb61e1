/* Turns the marked rows into rules, and merges them into the text of a rules file. */
#ifndef LB_PROGRAMS_TUNE_RULES_MERGE_H
#define LB_PROGRAMS_TUNE_RULES_MERGE_H

#include "programs/cli/rules.h"
#include "programs/tune/naming.h"

/* What became of the rules for this run's kernels. */
struct rule_counts {
    size_t written;
    size_t kept;          /* earlier ones */
    size_t removed;       /* earlier ones that are no longer needed */
    size_t impossible;    /* kernels that can get none, for which there is a warning */
    bool misses_a_change; /* one of those has a marked row that changes it */
};

bool rules_merge(struct tuner *tuner, const struct buf *families, struct rules_text *file,
                 struct rule_counts *counts);

static inline bool rule_is_a_tuners(const struct stored_rule *rule)
{
    return slice_is(rule->mark.author, "ptx-tune") || slice_is(rule->mark.author, "amdgpu-tune");
}

#endif
