/* Edits a cubin in a fatbin, by having it assembled again. */
#ifndef LB_PROCESS_REBUILD_H
#define LB_PROCESS_REBUILD_H

#include "format/container/container.h"
#include "format/format.h"

/* Takes the member through the run, and fills its replacement if it has to change. `is_linked` says
 * that the file has been through a device link. */
void lbi_rebuild_cubin(struct run *run, const struct format *format, const struct member *member,
                       bool is_linked);

#endif
