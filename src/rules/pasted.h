/* Compares a name that was pasted from some demangler with a kernel's. Both have been respelled. */
#ifndef LB_RULES_PASTED_H
#define LB_RULES_PASTED_H

#include "base/slice.h"

bool lbi_pasted_is_same_name(struct slice pasted, struct slice name);
/* The lists have no parentheses around them. `name` is the kernel's, with its template arguments. */
bool lbi_pasted_are_same_parameters(struct slice pasted, struct slice parameters,
                                    struct slice name);

#endif
