/* Resizes notes that are loaded: case 3 of resize.h. Private to elf/. */
#ifndef LB_FORMAT_ELF_MOVE_H
#define LB_FORMAT_ELF_MOVE_H

#include "format/elf/request.h"

bool lbi_move_notes(const struct resize_request *request);

#endif
