/* Shows a kernel once for each GPU. It leaves out of a table the PTX or IR that stands beside its
 * own compiled code, and a directory's further copies of a row. */
#ifndef LB_PROGRAMS_EDIT_REPEATS_H
#define LB_PROGRAMS_EDIT_REPEATS_H

#include "base/arena.h"
#include "base/table.h"
#include "programs/edit/resource_table.h"

/* PTX or IR waits for the end of a file or folder, since its compiled code may come after it. */
struct neighbours {
    struct buf sources;  /* of rows, each with its key */
    struct buf compiled; /* of keys */
};

struct repeats {
    /* The caller sets these two as it reads. */
    uint64_t unit; /* of the current member */
    bool is_in_directory;

    uint64_t copies;  /* that were left out */
    struct buf *rows; /* of struct listing_row: it gets those to show */
    struct neighbours in_file, in_folder;
    uint64_t folder;    /* a hash of the current one's path */
    struct table shown; /* hashes of the directory's rows */
    struct arena hashes;
};

struct repeats repeats_new(struct buf *rows);
void repeats_free(struct repeats *repeats);
/* `source_arch` is the target of the PTX that a cubin was assembled from. */
void repeats_add(struct repeats *repeats, const struct listing_row *row, const char *source_arch);
/* Whether rows wait here, so that their texts are still needed. */
bool repeats_hold_rows(const struct repeats *repeats);
void repeats_end_file(struct repeats *repeats);
void repeats_end_directory(struct repeats *repeats);

#endif
