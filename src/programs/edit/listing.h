/* A listing: a table of the kernels of a run, or one JSON line for each. */
#ifndef LB_PROGRAMS_EDIT_LISTING_H
#define LB_PROGRAMS_EDIT_LISTING_H

#include "programs/cli/report.h"

struct listing_options {
    struct reporter *reporter; /* it also says whether to print JSON */
    enum lb_vendor vendor;     /* of the way in */
    enum lb_stage stage;
    bool with_resources;
    const char *sort; /* as typed, or NULL */
};

struct listing;

/* NULL after a usage error, which it reports. */
struct listing *listing_new(const struct listing_options *options);
void listing_add(struct listing *listing, struct lb_kernel *kernel);
/* These say where the kernels come from, so that a table can show each of them once. */
void listing_start_member(struct listing *listing, const struct lb_member *member);
void listing_end_file(struct listing *listing);
void listing_start_directory(struct listing *listing);
void listing_end_directory(struct listing *listing);
/* Prints the rest, and frees the listing. It is whole if every input could be read. */
void listing_finish(struct listing *listing, bool is_whole);

#endif
