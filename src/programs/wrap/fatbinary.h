/* Stands in for fatbinary, so that a .ptx source is embedded with the bounds that its cubins have.
 */
#ifndef LB_PROGRAMS_WRAP_FATBINARY_H
#define LB_PROGRAMS_WRAP_FATBINARY_H

#include "programs/wrap/wrapper.h"

/* Returns the status to exit with. */
int wrap_fatbinary(struct stand_in *stand_in, const char *fatbinary);

#endif
