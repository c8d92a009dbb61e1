/* Remembers recent names. A library has each kernel once for each GPU, and demangling it every time
 * takes a fifth of a listing. */
#ifndef LB_PROGRAMS_EDIT_NAME_CACHE_H
#define LB_PROGRAMS_EDIT_NAME_CACHE_H

#include "launchbounds.h"

enum { CACHED_NAMES = 4096 };

struct name_cache {
    char *entries[CACHED_NAMES]; /* by the symbol's hash: the symbol, a NUL and the name; or NULL */
};

/* As lb_kernel_name. The text is valid until the next call. */
const char *name_cache_get(struct name_cache *cache, struct lb_kernel *kernel);
void name_cache_free(struct name_cache *cache);

#endif
