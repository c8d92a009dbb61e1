/* --baseline: holds the kernels of a run to those that were saved. The library compares them, and
 * this turns its answers into diagnostics. */
#ifndef LB_PROGRAMS_EDIT_GATE_H
#define LB_PROGRAMS_EDIT_GATE_H

#include "programs/cli/report.h"

struct gate_counts {
    size_t paired, compiled; /* the second is part of the first */
    size_t of[LB_GONE + 1];  /* by enum lb_verdict */
};

struct gate {
    struct reporter *reporter;
    bool prints_all_notes;

    struct gate_counts counts;
    size_t without_code, unshown;
    const char *file;
    struct lb_diff *diff;
};

/* Set the first two fields, and zero the rest. Close the gate whatever this returns. */
enum exit_status gate_open(struct gate *gate, const char *path, struct lb_rules *rules,
                           enum lb_vendor vendor);
void gate_add(struct gate *gate, struct lb_kernel *kernel);
/* After the last kernel: reports, and fills the counts. */
enum exit_status gate_judge(struct gate *gate);
void gate_close(struct gate *gate);

#endif
