/* The words for a cubin that needs an edit and cannot be assembled again. */
#ifndef LB_PROCESS_REBUILD_REFUSALS_H
#define LB_PROCESS_REBUILD_REFUSALS_H

#include "format/container/container.h"
#include "format/cubin/sameness.h"
#include "process/survey.h"

enum obstacle {
    NO_OBSTACLE,
    NO_SOURCE,    /* no PTX beside it has the kernel */
    SOURCE_AHEAD, /* the PTX has the bounds already */
    NO_RUNNER,    /* the caller runs no tools */
    PROOF_FAILED, /* ptxas made nothing of the unedited PTX */
    OTHER_CODE,   /* it made another cubin */
    EDIT_FAILED,  /* it made nothing of the edited PTX */
    CODE_CHANGED, /* of a kernel that was not edited */
    COMPAT_CHANGED
};

struct refusal {
    enum obstacle obstacle;
    const struct survey *survey;
    const struct fatbin_ptx *source; /* the likeliest; NULL with NO_SOURCE */
    bool is_own_target;              /* that PTX is for the survey's target */
    bool has_other_bounds;           /* than the cubin, in some kernel */
    struct cubin_origin origin;
    unsigned ptxas_release;
    bool lacks_ptxas;
    char failure[DIAG_MESSAGE_BYTES / 2]; /* the caller's words */
    struct changed_code changed;
};

/* Reports it at the run's current member. */
void lbi_rebuild_refuse(struct run *run, const struct refusal *refusal);

#endif
