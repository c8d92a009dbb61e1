/* Finds each kernel's partner in the baseline. */
#ifndef LB_PROGRAMS_EDIT_PAIRING_H
#define LB_PROGRAMS_EDIT_PAIRING_H

#include "base/buf.h"
#include "programs/edit/snapshot.h"

/* Both hold struct snapshot, and must not grow afterwards. Saved kernels that are unchanged take no
 * part. Fails only when out of memory. */
bool pair_kernels(struct lb_ctx *ctx, struct buf *saved, struct buf *now);

#endif
