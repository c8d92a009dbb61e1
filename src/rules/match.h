/* Finds the rules that apply to one kernel. */
#ifndef LB_RULES_MATCH_H
#define LB_RULES_MATCH_H

#include "rules/rules.h"

/* For each key, the setting of the last rule to name it, or NULL. */
struct matches {
    const struct setting *plain[KEY_COUNT];
    const struct setting *if_unset[KEY_COUNT];
};

struct matcher {
    const struct lb_rules *rules;
    struct rule_usage usage;
    struct buf scratch;
};

struct matches lbi_rules_match(struct matcher *matcher, struct names *names, const char *arch);
/* Whether the kernel is among those that lb_rules_select chose. */
bool lbi_rules_select(const struct lb_rules *rules, struct names *names);
/* A pattern that cannot be judged because the kernel's name could not be read, or NULL. */
const struct pattern *lbi_rules_undecidable_pattern(const struct lb_rules *rules,
                                                    struct names *names, const char *arch,
                                                    bool selected);

#endif
