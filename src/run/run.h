/* One input under one request. This is all that a format sees of the policy. */
#ifndef LB_RUN_RUN_H
#define LB_RUN_RUN_H

#include "model/kernel.h"
#include "rules/selection.h"

struct run {
    struct lb_ctx *ctx;
    struct lb_rules *rules;
    struct lb_options options;
    struct lb_location file; /* with the current member */
    bool writing;
    uint64_t kernels, edits;

    struct names names; /* of the current kernel */
    struct selection selection;
    struct buf scratch;
    bool *ir_shared; /* for each IR: whether this input has one of its kernels */
};

/* Close the run whether or not this succeeds. */
bool lbi_run_open(struct run *run, struct lb_rules *rules, const struct lb_options *options,
                  struct lb_location file, bool writing);
/* Reports what only the whole input can tell. */
void lbi_run_finish(struct run *run);
void lbi_run_close(struct run *run);

/* Clears `kernel` for the format to fill in. The previous kernel's names go away. */
bool lbi_run_start_kernel(struct run *run, struct lb_kernel *kernel, const struct module *module,
                          struct slice symbol, struct lb_location place);
/* Decides each key's action, checks the result, and shows the kernel to the caller. */
bool lbi_run_decide(struct run *run, struct lb_kernel *kernel);

/* Counts an edit that belongs to no kernel. `change` continues "would ...". */
void lbi_run_count_edit(struct run *run, struct lb_location at, const char *change);

#endif
