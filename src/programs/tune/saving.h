/* How the best candidates become rules. naming.c finds a name for each kernel, no_rule.c says which
 * can get no rule, and rules_merge.c splices the others into the file. */
#ifndef LB_PROGRAMS_TUNE_SAVING_H
#define LB_PROGRAMS_TUNE_SAVING_H

#include "programs/cli/rules.h"
#include "programs/tune/tuner.h"

/* A rule has the first of the first two that reaches no other kernel. A bare name would also reach
 * the overloads in other source files; version 0.2 wrote it all the same. */
enum name_form { FORM_SIGNATURE, FORM_SYMBOL, FORM_BARE, FORM_COUNT };

/* The kernels of one signature and target, in all the inputs, as a template has in each file that
 * uses it. No rule that holds in another checkout can tell them apart, so they get one or none. */
struct namesakes {
    const struct tuned_kernel *first;
    size_t count;       /* without those of clones */
    size_t trial_count; /* of the first one's trials, those that all have */
    bool disagree;      /* their best candidates have different bounds */
    const char *names[FORM_COUNT];
    bool is_exact[FORM_COUNT]; /* that name reaches just these kernels */
    /* A rule would also reach code that is not known to need the same bounds: a version for sm_90a,
     * if it is for sm_90; or a static kernel of which another file has only machine code. */
    bool has_unlike_version, has_unlike_code;
};

/* Returns a buffer of struct namesakes, hottest first. */
struct buf naming_group_kernels(struct tuner *tuner);

enum no_rule {
    RULE_IS_POSSIBLE,
    NO_RULE_UNKNOWN_LAUNCH,
    NO_RULE_NO_BLOCK_SIZE,
    NO_RULE_EXPLORED,
    NO_RULE_CALLEES,
    NO_RULE_OPTIONS,
    NO_RULE_HARM,
    NO_RULE_NO_BEST,
    NO_RULE_DISAGREEMENT,
    NO_RULE_NO_NAME,
    NO_RULE_UNLIKE_VERSION,
    NO_RULE_UNLIKE_CODE,
    NO_RULE_COUNT
};

enum no_rule no_rule_reason(const struct namesakes *namesakes);
/* How many of their trials can be written. */
size_t no_rule_trial_count(const struct namesakes *namesakes);
void no_rule_warn(struct tuner *tuner, const struct buf *groups);

/* What became of the rules for this run's kernels. */
struct rule_counts {
    size_t written, trials;
    size_t kept, removed; /* earlier ones */
    size_t impossible;    /* kernels that can get none, for which there is a warning */
    bool misses_a_change; /* one of those has a best candidate that changes it */
};

/* With a `trial` from 1 on, a kernel that has so many gets that one, and nothing is reported. */
struct rule_counts rules_merge(struct tuner *tuner, const struct buf *groups, size_t trial,
                               struct rules_text *file);

/* `old` is the text of --write-rules before this run, or empty. */
enum exit_status trial_files_write(struct tuner *tuner, const struct buf *groups, struct slice old);

#endif
