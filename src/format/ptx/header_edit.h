/* Turns a kernel's actions into edits of its header. Removing what was inserted gives back the
 * original bytes. */
#ifndef LB_FORMAT_PTX_HEADER_EDIT_H
#define LB_FORMAT_PTX_HEADER_EDIT_H

#include "base/splice.h"
#include "format/ptx/header.h"

/* `text` starts at ".entry" and includes the "{". */
void lbi_header_edit(const struct header *header, struct slice text, const struct lb_kernel *kernel,
                     struct splice *splice);

#endif
