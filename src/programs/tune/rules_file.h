/* The tuner's rules files: those that it is given, and the one of --write-rules. */
#ifndef LB_PROGRAMS_TUNE_RULES_FILE_H
#define LB_PROGRAMS_TUNE_RULES_FILE_H

#include "programs/tune/tuner.h"

/* Before the long work: fails for a file that rules cannot be merged into. */
bool rules_file_check(struct tuner *tuner);
/* Reads what the user has decided: the files of --rules and then that of --write-rules, each
 * without the rules that a tuner wrote. */
enum exit_status rules_file_read_given(struct tuner *tuner, struct lb_rules *rules);
enum exit_status rules_file_write(struct tuner *tuner);

#endif
