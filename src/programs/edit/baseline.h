/* Reads a baseline: the saved output of --list --resources --json. */
#ifndef LB_PROGRAMS_EDIT_BASELINE_H
#define LB_PROGRAMS_EDIT_BASELINE_H

#include "base/arena.h"
#include "base/buf.h"
#include "programs/edit/snapshot.h"

/* A library of 88,000 kernels needs 64 MiB. */
#define LIMIT_BASELINE ((size_t)1 << 30)

struct baseline {
    struct buf kernels; /* of struct snapshot, in the file's order */
    struct arena strings;
};

/* Reports a failure to `ctx`; a baseline with no kernel is one. Free the baseline either way.
 * It keeps `file`, and nothing of `text`. */
bool baseline_read(struct baseline *baseline, struct lb_ctx *ctx, const char *file,
                   struct slice text);
void baseline_free(struct baseline *baseline);

#endif
