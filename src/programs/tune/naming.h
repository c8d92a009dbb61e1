/* How a rule names a kernel, so that it reaches no other, and holds in another checkout. */
#ifndef LB_PROGRAMS_TUNE_NAMING_H
#define LB_PROGRAMS_TUNE_NAMING_H

#include "programs/tune/tuner.h"

/* They are tried in this order, from the most readable to the most exact. */
enum name_form { FORM_NAME, FORM_SIGNATURE, FORM_SYMBOL, FORM_COUNT };

/* The kernels of one signature and target, as a template has in each file that uses it. No rule
 * that holds in another checkout can tell them apart. */
struct family {
    const struct tuned_kernel *first;
    bool is_divided; /* their marked rows have different bounds */
    size_t count;
    const char *names[FORM_COUNT];

    /* These three are set only if the marked row changes the kernel. */
    bool has_exact_name; /* one of the names reaches just this family */
    enum name_form form; /* the first that does */
    /* A rule for sm_90 also reaches the kernel's version for sm_90a, which may be other code. True
     * if there is such a version, and it is not known to need the same bounds. */
    bool has_unlike_version;
};

/* Fills a buffer of struct family, hottest first. */
bool naming_find_families(struct tuner *tuner, struct buf *families);
/* The key of a table of families, in `key`; valid until that buffer next changes. */
struct slice naming_key(struct buf *key, struct slice target, struct slice name);

#endif
