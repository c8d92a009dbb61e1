/* Signs of GPU code in a host file, where it is in no container that can be read. */
#ifndef LB_FORMAT_CONTAINER_SIGNS_H
#define LB_FORMAT_CONTAINER_SIGNS_H

#include "base/slice.h"

/* Whether an object for link-time optimisation has the symbols that hand GPU code to a runtime. */
bool lbi_signs_of_registration(struct slice bytes);
/* Whether a cubin, a code object, a fatbin, a bundle or PTX starts anywhere in the bytes. */
bool lbi_signs_of_an_image(struct slice bytes);

#endif
