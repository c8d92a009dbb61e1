/* The finding about a kernel whose register cap is below what a function of another object uses.
 * A function that acts returns NO_INDEX or false when out of memory. */
#ifndef LB_POLICY_LINKAGE_H
#define LB_POLICY_LINKAGE_H

#include "model/kernel.h"
#include "model/linkage.h"

/* These three give a function a number. The last is for a name, whoever defines it. */
size_t lbi_linkage_add_kernel(struct linkage *linkage, const struct lb_kernel *kernel);
size_t lbi_linkage_add_function(struct linkage *linkage, struct slice symbol, uint32_t registers,
                                struct lb_location place);
size_t lbi_linkage_add_name(struct linkage *linkage, uint32_t sm, struct slice symbol);

/* Each of these reports the kernels that it shows to be unlinkable. */
bool lbi_linkage_add_call(struct linkage *linkage, size_t caller, size_t callee);
bool lbi_linkage_define(struct linkage *linkage, size_t name, size_t function);

void lbi_linkage_add_unknown_call(struct linkage *linkage, size_t caller);
/* Behind lb_rules_list_links. */
void lbi_linkage_list(const struct linkage *linkage, lb_link_fn *on_link, void *user);

#endif
