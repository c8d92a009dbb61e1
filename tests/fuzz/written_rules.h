/* Takes the launches of a trace to a rules file and back. */
#ifndef LB_TESTS_FUZZ_WRITTEN_RULES_H
#define LB_TESTS_FUZZ_WRITTEN_RULES_H

#include "programs/launches/tally.h"

/* Returns the property that is broken, or NULL. */
const char *check_written_rules(const struct tally *tally);

#endif
