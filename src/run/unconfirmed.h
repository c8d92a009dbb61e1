/* Budgets and launches can only be confirmed by compiled code, and some bounds only by PTX. A
 * fatbin may hold a kernel as PTX and as cubins, in any order, so an audit waits for the end of the
 * input before it calls one unchecked. */
#ifndef LB_RUN_UNCONFIRMED_H
#define LB_RUN_UNCONFIRMED_H

#include "base/arena.h"
#include "base/table.h"
#include "policy/policy.h"

struct unconfirmed {
    struct lb_ctx *ctx;
    struct arena strings;
    struct table index; /* the place of a budget or launch, and a symbol -> its question */
    struct buf questions;
    struct buf scratch;
    bool saw_machine_code;
};

struct unconfirmed lbi_unconfirmed_new(struct lb_ctx *ctx);
void lbi_unconfirmed_free(struct unconfirmed *unconfirmed);
/* `was_linked`: the kernel is in an input of the device link, which the file also holds. */
void lbi_unconfirmed_add(struct unconfirmed *unconfirmed, const struct lb_kernel *kernel,
                         bool was_linked);
void lbi_unconfirmed_report(const struct unconfirmed *unconfirmed, struct lb_location file);

#endif
