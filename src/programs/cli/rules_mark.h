/* The comment above a generated rule. It names the program, and ends with a checksum of itself and
 * the rule, so a rule that someone has edited is no longer the program's:
 *
 *     # ptx-tune: on sm_90 with 256 threads, registers 64 -> 76. [5f3a09c1]
 *
 * Users keep these files, so the checksum must never change. */
#ifndef LB_PROGRAMS_CLI_RULES_MARK_H
#define LB_PROGRAMS_CLI_RULES_MARK_H

#include "base/document.h"

/* The sum over the rule's entries. Their order, layout, quotes and comments do not count. */
uint32_t mark_sum_of_rule(const struct node *rule);
uint32_t mark_sum_of_entry(const char *key, const char *value);
/* Appends the comment, with no line end. `words` starts with the program's name. */
void mark_append(struct buf *out, struct slice words, uint32_t sum_of_rule);

struct mark {
    struct slice author; /* empty if the rule is the user's */
    struct slice words;
    bool has_checksum; /* version 0.2 of the tuners wrote none */
};

/* `line` is the one above the rule. */
struct mark mark_read(struct slice line, const struct node *rule);
/* `keys` ends with NULL. */
bool rule_has_only_keys(const struct node *rule, const char *const *keys);

#endif
