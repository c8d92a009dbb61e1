/* Where a result goes. A file is replaced whole or not at all; a device or pipe is written to. */
#ifndef LB_PROGRAMS_CLI_OUTPUT_H
#define LB_PROGRAMS_CLI_OUTPUT_H

#include "base/slice.h"
#include "programs/cli/input.h"
#include "programs/cli/unit_writer.h"

/* The caller sets the first group of fields, and zeroes the rest. */
struct output {
    struct reporter *reporter;
    const char *path;           /* "-" is standard output */
    const struct input *source; /* may be NULL */
    bool replaces_source;       /* `path` is the source's file, and must still be in the end */
    bool only_if_changed;       /* in place: nothing is opened until a byte differs from `source` */
    bool is_executable;         /* if it is a new file */

    size_t unchanged; /* bytes passed over so far */
    bool is_open;
    int open_error;
    struct unit_writer writer;
    char *target;    /* `path` with its links followed */
    char *temporary; /* beside `target`, and renamed to it in the end */
};

/* Whether `path` names something that is already open, and so is written to and not replaced. */
bool output_is_descriptor(const char *path);
/* Whether what is written to `path` would appear on standard output. */
bool output_is_stdout(const char *path);
struct lb_output output_for_library(struct output *output);
/* Makes the result visible. Reports its own failure. */
bool output_commit(struct output *output);
/* Drops whatever was not committed. */
void output_close(struct output *output);
/* Writes `text` as the whole result, commits it and closes the output. Reports its own failure. */
bool output_save(struct output *output, struct slice text);

#endif
