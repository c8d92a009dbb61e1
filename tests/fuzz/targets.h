/* The fuzz targets. libFuzzer runs them through main.c, and the unit tests replay their seeds and
 * finds. Each returns the property that its input breaks, or NULL. */
#ifndef LB_TESTS_FUZZ_TARGETS_H
#define LB_TESTS_FUZZ_TARGETS_H

#include "base/slice.h"

typedef const char *fuzz_fn(struct slice input);

struct fuzz_target {
    const char *name;
    fuzz_fn *run;      /* NULL if configure left its code out */
    const char *magic; /* an input without it is another target's, and is passed over */
    bool is_text;
};

/* NULL if there is none of that name. */
const struct fuzz_target *fuzz_target_named(const char *name);
const char *fuzz_target_run(const struct fuzz_target *target, struct slice input);

fuzz_fn fuzz_edit, fuzz_ptx, fuzz_msgpack; /* edits.c */
fuzz_fn fuzz_rules, fuzz_ir;               /* sources.c */
fuzz_fn fuzz_line_table, fuzz_spill_lines; /* spill_lines.c */
fuzz_fn fuzz_fatbin_writer, fuzz_nested;
fuzz_fn fuzz_baseline, fuzz_bitcode, fuzz_figures, fuzz_ir_writer, fuzz_names, fuzz_trace;

/* Reads the calls of PTX or IR, and walks them from each word of the input. */
void walk_calls(struct slice input);

/* Requests and paths are picked by the input itself, so that a find replays from its file alone. */
struct choices {
    size_t state;
};

struct choices choices_of(struct slice input);
/* A number below `count`. */
size_t choose(struct choices *choices, size_t count);

#endif
