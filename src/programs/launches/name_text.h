/* What the text of a demangled name shows of how a profiler or a damaged file has changed it. */
#ifndef LB_PROGRAMS_LAUNCHES_NAME_TEXT_H
#define LB_PROGRAMS_LAUNCHES_NAME_TEXT_H

#include "base/slice.h"

/* Nsight's tools can print a kernel as "RANGE/KERNEL", where the NVTX range may be any text. */
struct slice name_without_range(struct slice name);
/* Whether a range may be left on it, or a profiler has put an ellipsis for a part of it. */
bool name_may_be_altered(struct slice name);
/* Whether it ends inside its template arguments or parameters. */
bool name_is_cut(struct slice name);

/* Nsight Compute simplifies names by default. That drops namespaces, which cannot be seen, so the
 * only proof that it was off is a name with something else that it would have dropped. */
bool name_shows_simplifying(struct slice name);
bool name_shows_no_simplifying(struct slice name);

#endif
