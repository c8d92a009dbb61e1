/* The stamp: how build tools and compiler caches learn that an object depends on the rules. */
#ifndef LB_PROGRAMS_WRAP_STAMP_H
#define LB_PROGRAMS_WRAP_STAMP_H

#include "programs/wrap/settings.h"
#include "programs/wrap/words.h"

/* The files that an object depends on: the header, and then the rules files that it names. */
struct stamp {
    struct words files;
    uint64_t hash;       /* of the rules */
    char definition[64]; /* a -D option that holds it */
};

/* For --make-toolkit: writes the toolkit's own headers. */
bool stamp_write_headers(const struct wrap_settings *settings, struct reporter *reporter);
/* For a compile in a toolkit. Free the stamp even after a failure. */
bool stamp_read(struct stamp *stamp, const struct wrap_settings *settings,
                struct reporter *reporter);
const char *stamp_header(const struct stamp *stamp);
void stamp_free(struct stamp *stamp);

#endif
