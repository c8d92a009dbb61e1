/* --baseline: holds the kernels of a run to those that were saved. */
#ifndef LB_PROGRAMS_EDIT_GATE_H
#define LB_PROGRAMS_EDIT_GATE_H

#include "base/table.h"
#include "programs/cli/report.h"
#include "programs/edit/baseline.h"

struct gate_counts {
    size_t paired, compiled; /* the second is part of the first */
    size_t improved, added, removed, implied;
};

struct gate {
    struct lb_ctx *ctx;
    struct reporter *reporter;
    bool sees_all_kernels; /* otherwise one that is missing need not have been removed */
    bool prints_all_notes;

    struct gate_counts counts;
    const char *file;
    struct baseline baseline;
    /* The saved kernels with one symbol form a list, in the file's order. */
    struct table by_symbol; /* to the head of its list */
    size_t *next_of_symbol; /* for each saved kernel; NO_INDEX ends a list */
    struct buf changed;     /* of struct snapshot: the input's kernels that differ, or are new */
    struct arena strings;
};

/* Set the first four fields, and zero the rest. Close the gate whatever this returns. */
enum exit_status gate_open(struct gate *gate, const char *path);
void gate_add(struct gate *gate, const struct lb_kernel *kernel);
/* After the last kernel: reports, and fills the counts. */
enum exit_status gate_judge(struct gate *gate);
void gate_close(struct gate *gate);

#endif
