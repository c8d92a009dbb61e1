/* Edited copies of a program, which run as the program itself would. */
#ifndef LB_PROGRAMS_TIME_COPIES_H
#define LB_PROGRAMS_TIME_COPIES_H

#include "programs/cli/report.h"

/* Returns the path of the copy, which lasts until scratch_remove; or NULL after a report. */
const char *copy_make(struct reporter *reporter, const char *program, struct lb_rules *rules,
                      const char *ptxas);

#endif
