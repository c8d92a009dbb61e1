/* A listing with its resources that was saved as JSON, and is one side of a comparison. */
#ifndef LB_PROGRAMS_RECORDS_SAVED_H
#define LB_PROGRAMS_RECORDS_SAVED_H

#include "base/arena.h"
#include "programs/cli/report.h"

/* A library of 88,000 kernels needs 90 MiB. */
#define LIMIT_LISTING ((size_t)1 << 30)

/* ---- saved.c ---- */

struct saved_sink {
    /* The record and its location are lent. Their texts are in `texts`. */
    void (*on_kernel)(void *user, const struct lb_record *record);
    lb_diag_fn *on_error;
    void *user;
    struct arena *texts;
    bool is_of_new_build; /* so what it does not show as it is could hide a regression */
};

/* Whether a file that starts so is meant as a listing, and not as GPU code. */
bool saved_is_meant(struct slice text);
/* Stops at the first error; a listing that has no kernel, or is not whole, is one. */
bool saved_read(const char *file, struct slice text, const struct saved_sink *sink);

/* ---- saved_side.c ---- */

struct saved_side {
    struct lb_diff *diff;
    enum lb_stage side;
    struct lb_rules *rules;
    const struct lb_options *options; /* for lb_rules_apply */
    struct reporter *reporter;
};

/* Adds the kernels that the rules select. */
enum lb_status saved_side_add(const struct saved_side *side, const char *file, struct slice text);

#endif
