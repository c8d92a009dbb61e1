/* Reads architectures as people copy them from a compiler's options, CMake or PyTorch. */
#ifndef LB_MODEL_ARCH_LIST_H
#define LB_MODEL_ARCH_LIST_H

#include "base/buf.h"

enum arch_list_kind {
    /* Names for ptxas: "sm_90a", "compute_90". */
    ARCHES_FOR_PTXAS,
    /* The same, and names such as "gfx90a". */
    ARCHES_OF_GPUS,
    /* Names and globs of both vendors, to match targets with. "compute_90" becomes "sm_90". */
    ARCHES_TO_MATCH
};

enum { LONGEST_ARCH = 80 };

struct arch_name {
    char text[LONGEST_ARCH + sizeof "compute_"];
};

/* One GPU's name, without the features that may follow an AMD one. */
bool lbi_arch_clean(struct slice typed, struct arch_name *clean);
/* Appends the clean names to `out`, which is empty, each once and with commas between them. */
bool lbi_arch_list_read(struct lb_location at, struct slice text, enum arch_list_kind kind,
                        struct buf *out);

#endif
