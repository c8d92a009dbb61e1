/* libiberty's demanglers, kept within a bounded stack, time and output. */
#ifndef LB_MODEL_DEMANGLE_H
#define LB_MODEL_DEMANGLE_H

#include "base/buf.h"

/* Appends the name without return type and parameters. On failure `out` may hold part of it. */
bool lbi_demangle(const char *symbol, struct buf *out);

#endif
