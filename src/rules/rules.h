/* Everything that a run was asked to do: options, rules, and the bounds that IR states.
 * A run only reads this. What it learns about the rules is in a struct rule_usage of its own. */
#ifndef LB_RULES_RULES_H
#define LB_RULES_RULES_H

#include "base/table.h"
#include "model/arch.h"
#include "model/setting.h"
#include "rules/pattern.h"

/* Some neighbours in a struct buf of settings. */
struct setting_range {
    size_t first, count;
};

struct rule {
    struct pattern pattern;
    struct lb_location place;
    const char *arches; /* globs with commas between them, or NULL for all */
    bool if_unset;
    struct setting_range settings; /* in lb_rules.settings */
    size_t same_pattern;           /* the previous rule with this exact pattern, or NO_INDEX */
};

struct ir_kernel {
    struct setting_range settings;
    bool has_conflict; /* it then has no settings */
};

/* What one file of IR states. */
struct ir_source {
    const char *file;
    struct table by_symbol;
    struct buf kernels;  /* struct ir_kernel */
    struct buf settings; /* struct setting */
};

struct rule_usage {
    struct buf matched;       /* a bool for each rule; those past its end have matched nothing */
    bool saw_nvidia, saw_amd; /* among the selected kernels */
};

struct lb_rules {
    struct lb_ctx *ctx;
    struct arena strings;
    unsigned flags;
    bool broken;

    struct setting options[KEY_COUNT];
    struct buf selections; /* struct pattern */
    struct buf arches;     /* struct nvidia_arch */
    struct nvidia_arch target;

    struct buf list;         /* struct rule, in order */
    struct buf settings;     /* struct setting, rule by rule */
    struct buf glob_rules;   /* size_t: those that each kernel must be tried against */
    struct table exact;      /* compact pattern -> the last such rule */
    struct table signatures; /* pattern, arch, if_unset and key -> the first such setting */
    bool exact_needs_names;

    struct buf ir_sources; /* struct ir_source */

    struct rule_usage finished_runs; /* for lb_rules_report_unused */
};

static inline const struct setting *settings_in(const struct buf *settings,
                                                struct setting_range range)
{
    return range.count > 0 ? &BUF_ITEMS(*settings, const struct setting)[range.first] : NULL;
}

/* Every rule comes through here. Fills in the rest of `rule` from `settings`, which has one entry
 * for each key, and reports a conflict with an earlier rule. */
bool lbi_rules_add(struct lb_rules *rules, struct rule rule,
                   const struct setting settings[KEY_COUNT]);
/* Reads a list of architectures, with commas between them, into `rule`. */
bool lbi_rule_set_arches(struct lb_rules *rules, struct lb_location at, struct slice list,
                         struct rule *rule);
/* Strips the key `name`, or "all", wherever `settings` does not set it. */
bool lbi_settings_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        enum source source, struct setting settings[KEY_COUNT]);
/* Ends a public call that adds to the rules. */
enum lb_status lbi_rules_end_call(struct lb_rules *rules);
bool lbi_rules_ask_for_edits(const struct lb_rules *rules);

#endif
