/* The source lines of a kernel's spills, in a cubin that was built with -lineinfo or -G. */
#ifndef LB_FORMAT_CUBIN_SPILL_LINES_H
#define LB_FORMAT_CUBIN_SPILL_LINES_H

#include "format/cubin/figures.h"
#include "format/elf/line_table.h"

/* Starts all zero. The table is read when the first kernel asks. */
struct spill_lines {
    bool was_read;
    struct line_table table;
};

/* Fills in the lines and the remark for the kernel that lbi_cubin_figures_of saw last. */
bool lbi_cubin_spill_lines_find(struct spill_lines *lines, const struct figures *figures,
                                struct lb_stack_use *use);
void lbi_cubin_spill_lines_free(struct spill_lines *lines);

#endif
