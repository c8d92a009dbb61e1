#include "run/rehearsal.h"

void lbi_rehearsal_begin(struct run *run, struct rehearsal *rehearsal)
{
    const unsigned dropped_flags = rehearsal->reports_edits ? 0U : LB_REPORT_EDITS;

    rehearsal->saved = *run;
    run->options = (struct lb_options){.vendor = run->options.vendor,
                                       .flags = run->options.flags & ~dropped_flags,
                                       .on_kernel = rehearsal->on_kernel,
                                       .user = rehearsal->user};
    run->rehearsal = rehearsal->kind;
    run->read_only = NULL;
    run->ctx->least_level = rehearsal->least_level;
}

void lbi_rehearsal_end(struct run *run, const struct rehearsal *rehearsal)
{
    const struct run *saved = &rehearsal->saved;

    run->ctx->least_level = AS_NOTE;
    run->rehearsal = NO_REHEARSAL;
    run->options = saved->options;
    run->read_only = saved->read_only;
    run->file = saved->file;
    run->target = saved->target;
    run->kernels = saved->kernels;
    run->edits = saved->edits;
    run->ruled = saved->ruled;
    /* What is said once for an input must not be spent where nobody hears it. */
    if (rehearsal->least_level > AS_NOTE) {
        run->missed_rule = saved->missed_rule;
        run->has_noted_unknown_arch = saved->has_noted_unknown_arch;
    }
}
