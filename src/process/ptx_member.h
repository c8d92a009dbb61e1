/* Edits PTX that lies in memory, as a member of a container does. */
#ifndef LB_PROCESS_PTX_MEMBER_H
#define LB_PROCESS_PTX_MEMBER_H

#include "format/container/container.h"
#include "run/run.h"

/* Without the NULs with which containers end text. */
struct slice lbi_member_text(struct slice text);
/* Leaves `edited` empty if nothing changes. */
bool lbi_member_edit_text(struct run *run, struct slice text, struct buf *edited);
/* Why no NVIDIA code in the member's container may change, or NULL. */
const struct read_only *lbi_member_read_only(const struct run *run, const struct member *member);
/* Fills its replacement if it is in a fatbin, and else its edits. */
void lbi_member_edit_ptx(struct run *run, const struct member *member);

#endif
