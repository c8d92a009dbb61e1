/* Resizes notes that have no address: case 2 of resize.h. Private to elf/. */
#ifndef LB_FORMAT_ELF_SHIFT_H
#define LB_FORMAT_ELF_SHIFT_H

#include "format/elf/request.h"

bool lbi_shift_behind_notes(const struct resize_request *request);

#endif
