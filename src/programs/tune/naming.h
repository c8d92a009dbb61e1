/* How a rule names a kernel, so that it reaches no other, and holds in another checkout. */
#ifndef LB_PROGRAMS_TUNE_NAMING_H
#define LB_PROGRAMS_TUNE_NAMING_H

#include "programs/tune/tuner.h"

/* From the most readable to the most exact. */
enum name_form { FORM_NAME, FORM_SIGNATURE, FORM_SYMBOL, FORM_COUNT };

/* The kernels of one signature and target, as a template has in each file that uses it. No rule
 * that holds in another checkout can tell them apart. */
struct family {
    const struct tuned_kernel *first;
    size_t count;
    bool is_divided; /* their marked rows have different bounds */
    const char *names[FORM_COUNT];
    enum name_form form; /* FORM_COUNT if none of the names reaches just this family */
};

/* Fills a buffer of struct family, hottest first. */
bool naming_find_families(struct tuner *tuner, struct buf *families);

#endif
