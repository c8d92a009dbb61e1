/* Skips what holds no kernel header: comments, strings, and all that lies between brackets. */
#ifndef LB_FORMAT_PTX_BODY_H
#define LB_FORMAT_PTX_BODY_H

#include "format/ptx/cursor.h"
#include "format/ptx/scan.h"
#include "policy/policy.h"

/* From a '/' or a '"'. */
bool lbi_ptx_skip_opaque(struct cursor *cursor);
/* From a '{' or a '(' to just past its partner. `changes` may be NULL. */
bool lbi_ptx_skip_brackets(struct cursor *cursor, scan_fn *scan_code,
                           struct register_changes *changes);
/* Reports that the text ended inside `what`, which starts at `start`. Returns false. */
bool lbi_ptx_fail_at_end(struct cursor *cursor, struct lb_location start, const char *what);

#endif
