/* One input under one request. A format hands each kernel to the run, which finds what is asked of
 * it, has the policy decide, and counts and reports the edits. */
#ifndef LB_RUN_RUN_H
#define LB_RUN_RUN_H

#include "base/read_only.h"
#include "policy/policy.h"
#include "rules/match.h"
#include "rules/rules.h"
#include "run/unconfirmed.h"

/* A rehearsal takes a module through the run only to learn what an edit would do; see rehearsal.h.
 */
enum rehearsal_kind { NO_REHEARSAL, REHEARSAL_OF_CUBIN, REHEARSAL_OF_SOURCE };

struct run {
    struct lb_ctx *ctx;
    const struct lb_rules *rules;
    struct lb_options options;
    struct target target;
    struct lb_location file; /* with the current member */
    bool writing;
    bool was_linked; /* as in struct member, for the current member and all that it holds */
    /* Why the current module cannot be written, or NULL. It is set before the module is read. */
    const struct read_only *read_only;
    bool has_refused_write, has_noted_unknown_arch, has_warned_of_key_for_ir;
    bool selects_by_arch;
    /* In an edit of a container, NVIDIA's architectures select even without LB_ARCH_SELECTS. */
    bool selects_by_gpu, has_left_out_gpu;
    enum rehearsal_kind rehearsal;
    uint64_t progress_done, progress_total; /* as the caller last saw them */
    const struct rule *missed_rule; /* the last that was reported to miss the code by its arch */
    uint64_t kernels, edits, ruled;
    uint64_t skipped_members;
    size_t unconverted; /* members or files of bitcode that no tool could read */
    /* Why a part of the input was not read, or NULL. It is the note of a `no-kernels` warning. */
    const char *why_no_kernels;

    struct module assumed; /* the current module with the caller's GPU, if it names none */
    struct names names;    /* of the current kernel */
    struct selection own_selection;
    struct selection *selection; /* that one, or the one that the parts of an input share */
    struct matcher matcher;
    struct unconfirmed unconfirmed;
    struct buf ir_settings; /* struct setting: what IR states about the current kernel */
    bool *ir_shared;        /* for each IR: whether this input has one of its kernels */
};

static inline bool run_is_in_build(const struct run *run)
{
    return (run->rules->flags & LB_IN_BUILD) != 0;
}

static inline bool run_is_audit(const struct run *run)
{
    return (run->rules->flags & LB_AUDIT) != 0;
}

static inline bool run_is_comparing(const struct run *run)
{
    return (run->options.flags & LB_FOR_COMPARING) != 0;
}

/* Whether the status is a verdict, so that what cannot be told is an error. */
static inline bool run_is_gate(const struct run *run)
{
    return run_is_audit(run) || run_is_comparing(run) || (run->options.flags & LB_CHECK) != 0;
}

/* Close the run whether or not this succeeds. */
bool lbi_run_open(struct run *run, const struct lb_rules *rules, const struct lb_options *options,
                  struct lb_location file, bool writing);
/* Settles what LB_ARCH_SELECTS means for this input. `is_source` says that it is PTX or IR. */
void lbi_run_choose_arches(struct run *run, bool is_source);
/* Reports what only the whole input can tell. */
void lbi_run_finish(struct run *run);
/* The rules get the run's record of matches, and the run is left with the older one to free. */
void lbi_run_keep_usage(struct run *run, struct lb_rules *rules);
void lbi_run_close(struct run *run);

/* Clears `kernel` for the format to fill in. The previous kernel's names go away. */
bool lbi_run_start_kernel(struct run *run, struct lb_kernel *kernel, const struct module *module,
                          struct slice symbol, struct lb_location place);
/* Fills in kernel->decision, and shows the kernel to the caller. */
bool lbi_run_decide(struct run *run, struct lb_kernel *kernel);
/* Tells the caller that the kernel cannot have the bounds that were asked for. */
void lbi_run_show_refusal(const struct run *run, struct lb_kernel *kernel, const char *reason);

/* Counts and reports those of the kernel's decision. */
void lbi_run_count_edits(struct run *run, const struct lb_kernel *kernel);
/* Counts an edit that belongs to no key. `change` continues "would ...". */
void lbi_run_count_edit(struct run *run, struct lb_location at, const char *change);
/* For a part of the input that may hold kernels and is not read. It fails an audit. */
void lbi_run_skip_part(struct run *run, struct lb_location at, const char *why);
/* For the current member of a container, which cannot be read. `description` says what it is. */
void lbi_run_skip_member(struct run *run, const char *description);
/* Reports `read_only`, once for each input. */
void lbi_run_refuse_write(struct run *run);

#endif
