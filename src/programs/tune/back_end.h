/* What the tuner needs to know of one vendor's compiler: ptxas.c and clang.c. */
#ifndef LB_PROGRAMS_TUNE_BACK_END_H
#define LB_PROGRAMS_TUNE_BACK_END_H

#include "programs/cli/columns.h"
#include "programs/cli/input.h"
#include "programs/cli/json.h"
#include "programs/cli/words.h"
#include "programs/tune/kernel.h"

struct tuner;
struct variant;

/* For messages: a form of code that can be tuned, and advice where an input holds none. */
struct source {
    const char *name, *how_to_get;
};

/* The values of min_resident that a sweep can try, from the most registers to the fewest. */
struct steps {
    struct step {
        uint32_t min_resident, blocks, registers;
    } list[MOST_STEPS];
    size_t count;
    uint32_t most_blocks; /* that any candidate can reach */
};

struct back_end {
    enum lb_vendor vendor;
    const char *format; /* as lb_kernel_format names it */
    struct source source;
    const char *author; /* in the marks of its rules, which are a stored format */
    const char *compiler, *how_to_find_compiler;
    enum lb_key min_resident_key;
    uint32_t default_threads; /* a maximum that every kernel has, and so says nothing; or 0 */
    /* Whether a kernel may get fewer registers with no min_resident than with the lowest. */
    bool spills_by_choice;
    bool writes_to_stdout; /* and not to descriptor 3 */

    /* Checks the module's GPU, settles its options, and notes what they mean for its kernels. */
    bool (*open_module)(struct tuner *tuner, struct module *module);
    /* Only after the kernel has been measured as it stands. */
    void (*list_steps)(const struct tuned_kernel *kernel, const struct sweep *sweep,
                       struct steps *steps);
    /* Appends the words that follow the compiler's name. It reads its standard input. */
    void (*add_arguments)(const struct variant *variant, struct words *argv);
    /* Completes the measurements, which have the figures of the machine code so far. */
    void (*finish_measuring)(const struct variant *variant, struct slice log);
    /* May be NULL, for a compiler that fails where it cannot keep to a min_resident. */
    bool (*keeps_min_resident)(const struct candidate *candidate, uint32_t min_resident);

    const char *const *headings; /* of the columns between BOUNDS and OCCUPANCY; ends with NULL */
    const char *legend;
    const char *lower_cost; /* continues "2 would " */
    void (*add_cells)(struct columns *columns, const struct candidate *candidate);
    void (*add_fields)(json_t *record, const struct candidate *candidate);
    /* These two return a new string. The second is also for the mark of a rule, where a later run
     * reads its first two "A -> B" as the registers and the spills. */
    char *(*describe_bounds)(const struct candidate *candidate);
    char *(*describe_change)(const struct candidate *from, const struct candidate *to);
};

extern const struct back_end ptxas_back_end, clang_back_end;

static inline const struct back_end *back_end_of(enum lb_vendor vendor)
{
    return vendor == LB_AMD ? &clang_back_end : &ptxas_back_end;
}

/* Gives each candidate of the variant the registers, shared memory and spills in `ptxas -v`. */
void ptxas_log_read(const struct variant *variant, struct slice log);
/* Unless --clang names one, gives the module any clang of the version that wrote it. */
bool clang_find_writer(struct tuner *tuner, struct module *module);
/* Warns if another version wrote the module, and gives it the options that HIP source gets. */
bool clang_ask_driver(struct tuner *tuner, struct module *module);

#endif
