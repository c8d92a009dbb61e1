/* The file of --write-rules: it is read, merged, checked and replaced. */
#ifndef LB_PROGRAMS_TUNE_RULES_FILE_H
#define LB_PROGRAMS_TUNE_RULES_FILE_H

#include "programs/tune/tuner.h"

/* Before the long work: fails for a file that rules cannot be merged into. */
bool rules_file_check(struct tuner *tuner);
enum exit_status rules_file_write(struct tuner *tuner);

#endif
