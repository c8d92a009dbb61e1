/* A rehearsal takes a module through the run to learn what an edit would do to it. The caller sees
 * none of its kernels, and they and their edits are not counted. */
#ifndef LB_RUN_REHEARSAL_H
#define LB_RUN_REHEARSAL_H

#include "run/run.h"

struct rehearsal {
    enum rehearsal_kind kind;
    enum diag_level least_level; /* of the diagnostics that are shown, and count */
    bool reports_edits;          /* if the caller has asked for that */
    void (*on_kernel)(void *user, struct lb_kernel *kernel);
    void *user;
    struct run saved;
};

/* In between, the run's file and target may be changed too. */
void lbi_rehearsal_begin(struct run *run, struct rehearsal *rehearsal);
void lbi_rehearsal_end(struct run *run, const struct rehearsal *rehearsal);

#endif
