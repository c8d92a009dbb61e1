/* Finds pasted names by a hash. It is for those that differ only within parentheses, as the names
 * of lambdas and overloads do, and so would crowd one node of the index of patterns. */
#ifndef LB_RULES_PASTED_INDEX_H
#define LB_RULES_PASTED_INDEX_H

#include "base/table.h"
#include "rules/pattern.h"

struct pasted_index {
    struct table lists; /* from a hash to the first of its entries */
    struct buf entries;
    struct arena keys;
};

struct pasted_index lbi_pasted_index_new(struct lb_ctx *ctx);
void lbi_pasted_index_free(struct pasted_index *index);
bool lbi_pasted_index_add(struct pasted_index *index, const struct pasted_name *pasted,
                          size_t number);
/* Appends the numbers (size_t) of the names that may be the kernel's, in no order. */
void lbi_pasted_index_find(const struct pasted_index *index, struct names *names,
                           struct buf *found);

#endif
