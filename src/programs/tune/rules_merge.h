/* Turns the marked rows into rules, and merges them into the text of a rules file. */
#ifndef LB_PROGRAMS_TUNE_RULES_MERGE_H
#define LB_PROGRAMS_TUNE_RULES_MERGE_H

#include "programs/tune/tuner.h"

/* What became of the rules for this run's kernels. */
struct rule_counts {
    size_t written;
    size_t kept;       /* earlier ones that the input was built with */
    size_t removed;    /* earlier ones that no new one replaces */
    size_t impossible; /* kernels that can get none, for which there is a warning */
};

/* Appends the whole new text to `out`. */
bool rules_merge(struct tuner *tuner, struct slice old_text, struct buf *out,
                 struct rule_counts *counts);

#endif
