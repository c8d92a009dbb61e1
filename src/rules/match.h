/* Finds the rules that apply to one kernel. */
#ifndef LB_RULES_MATCH_H
#define LB_RULES_MATCH_H

#include "rules/rules.h"

/* What the rules say about one kernel. The launches are valid until the next match. */
struct matches {
    /* For each key and budget, that of the last rule to name it, or NULL. */
    const struct setting *plain[KEY_COUNT];
    const struct setting *if_unset[KEY_COUNT];
    const struct budget *budgets[BUDGET_COUNT];
    bool clamp, force;
    /* Those of all matching rules, in the rules' order. */
    const struct launch *launches;
    size_t launch_count;
    size_t rule_count; /* how many match */
    /* A rule that names a GPU of the code but not its PTX target, and asks for a bound that no rule
     * for that target asks for; or NULL. */
    const struct rule *missed;
    const char *missed_gpu;
};

struct matcher {
    const struct lb_rules *rules;
    struct rule_usage usage;
    struct buf found;    /* size_t */
    struct buf launches; /* struct launch */
};

/* Close the matcher whether or not this succeeds. A zeroed one may be closed too. */
bool lbi_matcher_open(struct matcher *matcher, const struct lb_rules *rules);
void lbi_matcher_close(struct matcher *matcher);
/* What a rule's arch is held against. Bounds go into PTX, so they need its target. Launches and
 * budgets are about the code that runs, so the GPU that it is assembled for does too. */
struct arches {
    const char *target;
    const struct nvidia_arch *gpus;
    size_t gpu_count;
};

struct matches lbi_rules_match(struct matcher *matcher, struct names *names, struct arches arches);
/* With a NULL `arch`, the rule's own does not count. */
bool lbi_rule_matches(const struct rule *rule, struct names *names, const char *arch);
/* A pattern that cannot be judged because the kernel's name could not be read, or NULL. */
const struct pattern *lbi_rules_undecidable_pattern(const struct lb_rules *rules,
                                                    struct names *names, const char *arch,
                                                    bool selected);

#endif
