/* libiberty's demanglers, kept within a bounded stack, time and output. */
#ifndef LB_MODEL_DEMANGLE_H
#define LB_MODEL_DEMANGLE_H

#include "base/buf.h"

/* Back-references let a short symbol name an exponentially long type. */
enum { LONGEST_NAME = 256 << 10 };

/* Neither has a return type. */
enum demangle_form { DEMANGLE_NAME, DEMANGLE_SIGNATURE /* the name and its parameters */ };

/* Fills `out`, which is empty. Returns whether the symbol could be read; that is not reported, and
 * `out` may then hold a part of the name. */
bool lbi_demangle(struct slice symbol, enum demangle_form form, struct buf *out);

#endif
