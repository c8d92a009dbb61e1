/* How a rule names a kernel, so that it reaches no other, and holds in another checkout. */
#ifndef LB_PROGRAMS_TUNE_NAMING_H
#define LB_PROGRAMS_TUNE_NAMING_H

#include "programs/tune/tuner.h"

/* A rule has the first of the first two that reaches only its family. A bare name would also reach
 * the overloads in other source files; version 0.2 wrote it all the same. */
enum name_form { FORM_SIGNATURE, FORM_SYMBOL, FORM_BARE, FORM_COUNT };

/* The kernels of one signature and target, as a template has in each file that uses it. No rule
 * that holds in another checkout can tell them apart. */
struct family {
    const struct tuned_kernel *first;
    bool is_divided; /* their marked rows have different bounds */
    size_t count;
    const char *names[FORM_COUNT];

    bool is_exact[FORM_COUNT]; /* that name reaches just this family */
    bool has_exact_name;       /* one that a rule may have */
    enum name_form form;       /* the first such */
    /* A rule for sm_90 also reaches the kernel's version for sm_90a, which may be other code. True
     * if there is such a version, and it is not known to need the same bounds. */
    bool has_unlike_version;
};

/* Fills a buffer of struct family, hottest first. */
bool naming_find_families(struct tuner *tuner, struct buf *families);

#endif
