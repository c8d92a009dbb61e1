/* Compares a name that was pasted from some demangler with a kernel's. Both have been respelled. */
#ifndef LB_RULES_PASTED_H
#define LB_RULES_PASTED_H

#include "base/buf.h"

bool lbi_pasted_is_same_name(struct slice pasted, struct slice name);
/* Where a name holds a template function or a generic lambda, llvm-cxxfilt may take that one's
 * template arguments for the kernel's, and then prints the wrong types as the parameters. */
bool lbi_pasted_may_mislead_llvm(struct slice name);

/* How much of what a name has in parentheses is the same in its other spellings. */
enum detail { NO_PARENTHESES, ALL_BUT_LAMBDAS_PARAMETERS, ALL_PARENTHESES, PARAMETERS_TOO };

/* At most ALL_PARENTHESES. */
enum detail lbi_pasted_detail(struct slice name);
/* Two names that are the same have one hash, at the lesser of their details. */
uint64_t lbi_pasted_hash(struct slice name, enum detail detail);

struct overload {
    struct slice name;       /* with its template arguments */
    struct slice parameters; /* without their parentheses */
};

/* Whether all spellings of its parameters are the same, so that a hash can have PARAMETERS_TOO. */
bool lbi_pasted_has_firm_parameters(struct overload overload);
uint64_t lbi_pasted_hash_overload(struct overload overload);

/* `is_foreign` says that either list may be from another demangler than ours. */
bool lbi_pasted_are_same_parameters(struct slice pasted, struct overload kernel, bool is_foreign);

#endif
