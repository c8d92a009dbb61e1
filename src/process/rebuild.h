/* Edits the PTX in a container, and the cubins of a fatbin. */
#ifndef LB_PROCESS_REBUILD_H
#define LB_PROCESS_REBUILD_H

#include "format/container/container.h"
#include "format/format.h"

/* Whether it is PTX that may be edited, or a cubin in a fatbin that may be. */
bool lbi_rebuild_takes(const struct format *format, const struct member *member);
/* Takes such a member through the run, and fills its edits or its replacement. `is_linked` says
 * that the file has been through a device link. */
bool lbi_rebuild_member(struct run *run, const struct format *format, const struct member *member,
                        bool is_linked);

#endif
