/* Everything that a run was asked to do: options, rules, and the bounds that IR states.
 * What a run learns about the rules is in a struct rule_usage of its own, until it has finished. */
#ifndef LB_RULES_RULES_H
#define LB_RULES_RULES_H

#include "base/table.h"
#include "model/arch.h"
#include "model/launch.h"
#include "model/linkage.h"
#include "model/setting.h"
#include "rules/hints.h"
#include "rules/index.h"

/* Some neighbours in a struct buf of settings. */
struct setting_range {
    size_t first, count;
};

/* Some neighbours in lb_rules.launches. */
struct launch_range {
    size_t first, count;
};

struct rule {
    struct pattern pattern;
    struct lb_location place;
    size_t file_number; /* from 1; 0 for a rule that a call added */
    const char *arches; /* clean globs with commas between them, or NULL for all */
    bool if_unset, clamp, force, traced;
    struct setting_range settings; /* in lb_rules.settings */
    struct launch_range launches;
    struct budget budgets[BUDGET_COUNT];
};

/* Whether it asks for an edit or a budget. Launches are facts, and ask for nothing. */
static inline bool rule_has_requests(const struct rule *rule)
{
    FOR_EACH_BUDGET (kind)
        if (rule->budgets[kind].is_set)
            return true;
    return rule->settings.count > 0 || rule->clamp;
}

/* A trace names other libraries' kernels too. A person who writes a name means it. */
static inline bool rule_need_not_match(const struct rule *rule)
{
    return rule->traced && rule->launches.count > 0 && !rule_has_requests(rule);
}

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
    struct buf arches_found;  /* a bool for each of lb_rules.selected_arches */
    char other_arches[160];   /* some that were not selected, each after ", " */
    struct hints hints;       /* for the rules that have matched nothing */
};

struct lb_rules {
    struct lb_ctx *ctx;
    struct arena strings;
    unsigned flags;
    bool broken;

    struct setting options[KEY_COUNT];
    struct buf selections; /* struct pattern */
    struct pattern_index selection_index;
    struct buf arches;       /* struct nvidia_arch */
    const char *amdgpu_arch; /* for AMDGPU input that names no GPU, or NULL */
    bool has_several_amdgpu_arches;
    struct buf selected_arches; /* under LB_ARCH_SELECTS: both vendors' names, as const char * */
    struct nvidia_arch target;

    struct buf list;     /* struct rule, in order */
    struct buf settings; /* struct setting, rule by rule */
    struct buf launches; /* struct launch, rule by rule */
    size_t files_read;
    struct pattern_index index;
    struct table signatures; /* file, pattern, arch, if_unset and key -> the first such rule */

    struct buf ir_sources; /* struct ir_source */

    struct rule_usage finished_runs; /* for lb_rules_report_unused */
    /* The two things that a run adds to as it goes. */
    struct linkage *linkage;
    struct selection *parts; /* of the runs with LB_PART_OF_INPUT */
};

static inline const struct setting *settings_in(const struct buf *settings,
                                                struct setting_range range)
{
    return range.count > 0 ? &BUF_ITEMS(*settings, const struct setting)[range.first] : NULL;
}

static inline const struct rule *rules_at(const struct lb_rules *rules, size_t index)
{
    return &BUF_ITEMS(rules->list, const struct rule)[index];
}

static inline const struct launch *rule_launch_at(const struct lb_rules *rules,
                                                  const struct rule *rule, size_t index)
{
    return &BUF_ITEMS(rules->launches, const struct launch)[rule->launches.first + index];
}

static inline const struct pattern *selection_at(const struct lb_rules *rules, size_t index)
{
    return &BUF_ITEMS(rules->selections, const struct pattern)[index];
}

/* Every rule comes through here. Fills in the rest of `rule` from `settings`, which has one entry
 * for each key, and reports a conflict with an earlier rule of the same file. */
bool lbi_rules_add(struct lb_rules *rules, struct rule *rule,
                   const struct setting settings[KEY_COUNT]);
/* These two prepare the rule that is added next. */
bool lbi_rule_set_arches(struct lb_rules *rules, struct lb_location at, struct slice list,
                         struct rule *rule);
bool lbi_rule_add_launch(struct lb_rules *rules, struct launch launch, struct rule *rule);
/* Whether its arch leaves room for some GPU of this vendor. */
bool lbi_rule_may_be_for(const struct rule *rule, enum lb_vendor vendor);

/* The order never matters: a value wins over a strip, and two values are an error. */
bool lbi_settings_merge(struct lb_ctx *ctx, struct setting settings[KEY_COUNT],
                        struct setting added);
/* Strips the key `name`, or "all", wherever `settings` does not set it. */
bool lbi_settings_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        enum source source, struct setting settings[KEY_COUNT]);
bool lbi_check_key(struct lb_ctx *ctx, enum lb_key key);

/* These start a public call that adds to the rules. They fail if `rules` or `argument` is NULL,
 * and the call then returns LB_ERR_USAGE. */
bool lbi_rules_start_call(struct lb_rules *rules);
bool lbi_rules_start_call_with(struct lb_rules *rules, const void *argument, const char *name);
enum lb_status lbi_rules_end_call(struct lb_rules *rules);
/* Whether an option sets or strips a key. */
bool lbi_rules_have_options(const struct lb_rules *rules);
/* Launches and budgets never edit. */
bool lbi_rules_ask_for_edits(const struct lb_rules *rules);
/* The same, or for a clamp, which edits only a kernel that needs it. */
bool lbi_rules_may_edit(const struct lb_rules *rules);

/* Whether the kernel is among those that lb_rules_select chose. */
bool lbi_rules_select(const struct lb_rules *rules, struct names *names);

/* Applies the patterns of lb_rules_select to the kernels of one input, and reports those that match
 * none. */
struct selection {
    const struct lb_rules *rules;
    struct buf matched; /* a bool for each pattern */
    size_t unmatched;
    bool saw_kernel;
    struct buf found; /* size_t */
    struct hints hints;
};

/* Takes a zeroed selection, or one that earlier files of the input have used. Close it whether or
 * not this succeeds. */
bool lbi_selection_open(struct selection *selection, const struct lb_rules *rules);
void lbi_selection_close(struct selection *selection);
bool lbi_selection_takes(struct selection *selection, struct names *names);
void lbi_selection_report_unmatched(struct selection *selection, struct lb_location file);

#endif
