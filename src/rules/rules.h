/* Everything that a run was asked to do: options, rules, and the bounds that IR states. */
#ifndef LB_RULES_RULES_H
#define LB_RULES_RULES_H

#include "base/table.h"
#include "model/arch.h"
#include "model/bounds.h"
#include "rules/pattern.h"

enum verb { VERB_NONE, VERB_SET, VERB_STRIP };

struct request {
    enum verb verb;
    struct bound value;
    uint32_t line, column;
};

struct rule {
    struct pattern pattern;
    struct lb_location place;
    const char *arches; /* globs with commas between them, or NULL for all */
    bool if_unset;
    struct request requests[KEY_COUNT];

    bool used;
    size_t same_pattern;      /* the previous rule with this exact pattern */
    size_t set_by[KEY_COUNT]; /* among rules of one pattern and arch: the first to set each key */
};

struct ir_kernel {
    struct request bounds[KEY_COUNT];
    struct request box; /* a maximum for each of x, y and z */
    bool has_conflict;  /* it then has no bounds */
};

struct ir_source {
    const char *file;
    struct table by_symbol;
    struct buf kernels; /* struct ir_kernel */
};

struct lb_rules {
    struct lb_ctx *ctx;
    struct arena strings;
    unsigned flags;
    bool broken;

    struct request options[KEY_COUNT];
    struct buf selections; /* struct pattern */
    struct buf arches;     /* struct nvidia_arch */
    struct nvidia_arch target;

    struct buf list;         /* struct rule, in order */
    struct buf glob_rules;   /* size_t: those that each kernel must be tried against */
    struct table exact;      /* compact pattern -> the last such rule */
    struct table signatures; /* pattern, arch and if_unset -> the last such rule */
    bool exact_needs_names;
    bool saw_nvidia, saw_amd; /* among the kernels matched so far */

    struct buf ir_sources; /* struct ir_source */
};

/* Reports a conflict with an earlier rule. */
bool lbi_rules_add(struct lb_rules *rules, struct rule *rule);
/* Marks `name`, which may be "all", for stripping wherever `requests` does not set it. */
bool lbi_requests_strip(struct lb_ctx *ctx, struct lb_location at, struct slice name,
                        struct request *requests);
/* Ends a public call that adds to the rules. */
enum lb_status lbi_rules_end_call(struct lb_rules *rules);
bool lbi_rules_ask_for_edits(const struct lb_rules *rules);
void lbi_rules_report_unused(const struct lb_rules *rules);
bool lbi_rules_select(const struct lb_rules *rules, struct names *names);

/* For each key, the last rule to name it: [0] among plain rules, [1] among if_unset ones. */
struct matches {
    const struct rule *by_key[2][KEY_COUNT];
};

void lbi_rules_match(struct lb_rules *rules, struct names *names, const char *arch,
                     struct buf *scratch, struct matches *matches);
/* A pattern that cannot be judged because the kernel's name could not be read, or NULL. */
const struct pattern *lbi_rules_undecidable_pattern(const struct lb_rules *rules,
                                                    struct names *names, const char *arch,
                                                    bool selected);

#endif
