/* The table of a listing with resources. */
#ifndef LB_PROGRAMS_EDIT_RESOURCE_TABLE_H
#define LB_PROGRAMS_EDIT_RESOURCE_TABLE_H

#include "programs/cli/columns.h"
#include "programs/cli/labels.h"

enum { RANK_PARTS = 4 };

struct listing_row {
    struct lb_record record; /* its `location` is stale, since rows move */
    struct lb_location location;
    const char *place; /* the file and member as text. The rows of one module share the pointer */
    struct label label;
    bool shows_request;        /* its bounds are not yet the input's */
    uint32_t rank[RANK_PARTS]; /* in a sorted listing, the highest comes first */
    size_t number;             /* and among equals, the lowest of these */
};

struct resource_table {
    /* The caller sets these four, and zeroes the rest. */
    struct columns *columns;
    uint64_t copies; /* rows that were left out, for the closing line */
    bool is_sorted;
    bool only_counts_source; /* on a terminal, a module of PTX or IR takes one line */

    const struct column *shown[MOST_COLUMNS];
    unsigned vendors; /* those that the headings are for; a bit for each enum lb_vendor */
    uint64_t kernels, spilling, unlaunchable, without_spills, requested, uncompiled;
};

/* A sorted table gets all its rows at once, and any other gets whole modules. */
void resource_table_print(struct resource_table *table, struct listing_row *rows, size_t count);
/* Prints the closing line. */
void resource_table_finish(struct resource_table *table);

/* Where the spills of callees are not known, the kernel's own may still be. Otherwise 0. */
uint32_t known_spills(const struct lb_record *record);
uint32_t known_scalar_spills(const struct lb_record *record);

#endif
