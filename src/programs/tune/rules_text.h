/* A rules file as text that a tuner splices: where its own earlier rules are, and where new ones
 * go. A rule is the tuner's own if the line above it is the tuner's comment, and it has only keys
 * that the tuner writes. */
#ifndef LB_PROGRAMS_TUNE_RULES_TEXT_H
#define LB_PROGRAMS_TUNE_RULES_TEXT_H

#include "base/document.h"
#include "programs/cli/report.h"

struct own_rule {
    const struct node *node;
    size_t start, end;        /* whole lines, from its comment on */
    struct slice name, arch;  /* the pattern or symbol; `arch` may be empty */
    uint64_t threads, budget; /* 0 for none */
    bool strips_budget;
};

struct rules_text {
    struct slice text;
    struct document document;
    struct buf own_rules;
    const char *line_end;
    int top_indent;      /* of the key 'rules' */
    int indent;          /* of a rule's dash */
    size_t cut, cut_end; /* the brackets of an empty list, which go if a rule is added */
    size_t insert_at;    /* the start of a line, or the end of the text */
    bool has_list;       /* the key 'rules' */
};

/* `text` is one that the library has accepted. Free the result whether or not this succeeds. */
bool rules_text_read(struct rules_text *rules, struct lb_ctx *ctx, struct reporter *reporter,
                     const char *path, struct slice text);
void rules_text_free(struct rules_text *rules);
/* Appends the comments that someone has put within the rule, each as a line of its own. */
void rules_text_copy_comments(const struct rules_text *rules, const struct own_rule *rule,
                              struct buf *out);

#endif
