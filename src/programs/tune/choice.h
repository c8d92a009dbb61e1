/* Which row of a kernel is marked, and so may be written as a rule. */
#ifndef LB_PROGRAMS_TUNE_CHOICE_H
#define LB_PROGRAMS_TUNE_CHOICE_H

#include "programs/tune/tuner.h"

/* Spill stores, or scratch, that differ by no more than this many bytes count as equal. */
enum { SPILL_TOLERANCE = 32 };

/* Works out the occupancy of a measured row, and whether it is usable. */
void choice_judge_row(const struct tuner *tuner, const struct tuned_kernel *kernel,
                      struct row *row);
/* Does so for the rows that are newly measured. */
void choice_judge_rows(const struct tuner *tuner, const struct tuned_kernel *kernel,
                       const struct search *search);
/* The most spills that a row may have and still be chosen, as far as the rows so far show. */
uint64_t choice_spill_limit(const struct tuner *tuner, const struct search *search);
/* The usable row with the most occupancy within that limit, be it a cure or a trial; or NULL. */
const struct row *choice_leader(const struct tuner *tuner, const struct search *search);
/* Sets kernel->best. */
void choice_mark(const struct tuner *tuner, struct tuned_kernel *kernel);

#endif
