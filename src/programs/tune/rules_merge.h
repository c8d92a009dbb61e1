/* Turns the marked rows into rules, and merges them into the text of a rules file. */
#ifndef LB_PROGRAMS_TUNE_RULES_MERGE_H
#define LB_PROGRAMS_TUNE_RULES_MERGE_H

#include "programs/tune/tuner.h"

/* Appends the whole new text to `out`, and counts the rules that it has for this run's kernels. */
bool rules_merge(struct tuner *tuner, struct slice old_text, struct buf *out, size_t *rule_count);

#endif
