/* The steps that take one kernel from its declarations to its actions. Private to policy/. */
#ifndef LB_POLICY_DECISION_H
#define LB_POLICY_DECISION_H

#include "run/run.h"

enum origin { FROM_IR, FROM_RULE, FROM_OPTION };

/* What the strongest source asks of one key. */
struct wish {
    enum verb verb;
    struct bound value;
    enum origin origin;
    struct lb_location place;
};

struct decision {
    struct lb_ctx *ctx;
    struct run *run;
    struct lb_kernel *kernel;
    struct wish ir[KEY_COUNT]; /* counts as the kernel's own, whatever overrides it */
    struct wish ir_box;
    struct wish wishes[KEY_COUNT];
    bool repaired[KEY_COUNT];
    bool failed;
};

/* wishes.c: ranks the sources. */
void lbi_wishes_gather(struct decision *decision);
/* repair.c: starts `after` from the declarations, mended where that is safe. */
void lbi_repair_declarations(struct decision *decision);
/* safety.c: applies the wishes for a maximum and its required form, or refuses them. */
void lbi_safety_apply(struct decision *decision, enum lb_key maximum);
/* validate.c: the findings about `after`. */
void lbi_validate_kernel(struct decision *decision);
/* validate_nvidia.c */
void lbi_validate_nvidia_kernel(struct decision *decision);
void lbi_clamp_min_blocks(struct decision *decision);
/* decide.c: all of the above but the first, in order. False if the kernel has an error. */
bool lbi_decide(struct decision *decision);

/* Starts an error about the kernel, which leaves it unedited. */
#define decision_error(decision, ...) \
    ((decision)->failed = true, lbi_diag_begin((decision)->ctx, AS_ERROR, __VA_ARGS__))

static inline void note_origin(struct lb_ctx *ctx, const struct lb_kernel *kernel, enum lb_key key)
{
    if (kernel->origin[key].file)
        lbi_diag_note(ctx, kernel->origin[key], "asked for here");
}

/* Ends a diagnostic about `key`. */
static inline void decision_end(const struct decision *decision, enum lb_key key)
{
    note_origin(decision->ctx, decision->kernel, key);
    lbi_diag_end(decision->ctx);
}

static inline bool decision_has_flag(const struct decision *decision, enum lb_rules_flag flag)
{
    return (decision->run->rules->flags & flag) != 0;
}

#endif
