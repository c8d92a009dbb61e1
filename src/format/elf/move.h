/* Resizes notes that are loaded: case 3 of resize.h. They move only if they do not fit where the
 * linker put them. Private to elf/. */
#ifndef LB_FORMAT_ELF_MOVE_H
#define LB_FORMAT_ELF_MOVE_H

#include "format/elf/request.h"

bool lbi_move_notes(const struct resize_request *request);

#endif
