/* --baseline: holds the kernels of a run to those that were saved. The library compares them, and
 * this puts its answers into words. */
#ifndef LB_PROGRAMS_EDIT_GATE_H
#define LB_PROGRAMS_EDIT_GATE_H

#include "programs/cli/report.h"

struct gate_counts {
    size_t paired, compiled; /* the second is part of the first */
    size_t improved, added, removed, implied;
};

struct gate {
    struct reporter *reporter;
    bool sees_all_kernels; /* otherwise one that is missing need not have been removed */
    bool prints_all_notes;

    bool reads_directory; /* where an old copy of a kernel may lie beside the new one */
    struct gate_counts counts;
    const char *file;
    struct lb_diff *diff;
    bool has_failed;
};

/* Set the first three fields, and zero the rest. Close the gate whatever this returns. */
enum exit_status gate_open(struct gate *gate, const char *path);
void gate_add(struct gate *gate, const struct lb_kernel *kernel);
/* After the last kernel: reports, and fills the counts. */
enum exit_status gate_judge(struct gate *gate);
void gate_close(struct gate *gate);

#endif
