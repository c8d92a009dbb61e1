/* The kernels of one binary module, as far as a message must tell them apart. */
#ifndef LB_MODEL_SIBLINGS_H
#define LB_MODEL_SIBLINGS_H

#include "base/arena.h"
#include "base/table.h"
#include "model/names.h"

/* Zero it, and set `symbols`. The rest is only filled in once a message needs it. */
struct siblings {
    const struct table *symbols;
    struct table labels; /* short and whole ones, to the number of symbols that have each */
    struct arena strings;
};

void lbi_siblings_free(struct siblings *siblings);
/* The name with its parameters, unless that is long. Then the first that no sibling shares of the
 * short label, the whole name, and the name with its parameters. `siblings` may be NULL. */
const char *lbi_siblings_label(struct siblings *siblings, struct names *names);

#endif
