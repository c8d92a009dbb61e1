/* Skips what holds no kernel header: comments, strings, and all that lies between brackets. */
#ifndef LB_FORMAT_PTX_BODY_H
#define LB_FORMAT_PTX_BODY_H

#include "format/ptx/cursor.h"
#include "format/ptx/externs.h"
#include "format/ptx/scan.h"

struct kernel_body {
    const struct externs *externs; /* the callees to look for, or NULL */
    struct body_facts facts;
};

/* From a '/' or a '"'. */
bool lbi_ptx_skip_opaque(struct cursor *cursor);
/* From `open` to just past `close`. `what` names the whole, should the text end first. */
bool lbi_ptx_skip_enclosed(struct cursor *cursor, const char *open, const char *close,
                           const char *what);
/* From a '{' or a '(' to just past its partner. `body` is NULL for all but a kernel's code. */
bool lbi_ptx_skip_brackets(struct cursor *cursor, scan_fn *scan_code, struct kernel_body *body);
/* Reports that the text ended inside `what`, which starts at `start`. Returns false. */
bool lbi_ptx_fail_at_end(struct cursor *cursor, struct lb_location start, const char *what);

#endif
