/* What a stand-in does only for a compiler cache. stamp.h has what it does for every caller. */
#ifndef LB_PROGRAMS_WRAP_CACHE_H
#define LB_PROGRAMS_WRAP_CACHE_H

#include <stdbool.h>

bool cache_is_caller(void);
/* Whether this process is a step of a compiler that a cache has started. */
bool cache_runs_caller(void);
/* If a cache is asking which compiler this is, adds the toolkit to the answer. */
void cache_identify_toolkit(const char *toolkit, char *const *argv);

#endif
