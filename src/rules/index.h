/* Finds, among many patterns, the few that may match a kernel. The patterns are known by number. */
#ifndef LB_RULES_INDEX_H
#define LB_RULES_INDEX_H

#include "rules/pasted_index.h"

struct pattern_index {
    struct buf nodes, entries;
    struct pasted_index by_hash;
    bool needs_names, needs_keys;
};

struct pattern_index lbi_index_new(struct lb_ctx *ctx);
void lbi_index_free(struct pattern_index *index);
/* The pattern's text must outlive the index. */
bool lbi_index_add(struct pattern_index *index, const struct pattern *pattern, size_t number);

/* Sets `found` to numbers (size_t), rising and each once. They include every pattern that matches,
 * and lbi_pattern_matches has the last word. */
void lbi_index_find(const struct pattern_index *index, struct names *names, struct buf *found);

typedef bool index_test(const void *user, size_t number);

/* For a name of which only the start could be read. Returns a pattern that passes `test`, among
 * those that may go on from that start; or NO_INDEX. */
size_t lbi_index_find_longer(const struct pattern_index *index, struct names *names,
                             index_test *test, const void *user);

#endif
