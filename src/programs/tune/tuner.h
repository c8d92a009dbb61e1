/* What the parts of a tuner share. A run goes through these steps, none of which knows a vendor:
 *
 *     collect   the input's modules of PTX or IR, their kernels, and how those are launched;
 *               versions keeps the ones that the GPU would run
 *     plan      for each kernel, a search for each block size; for each search, its rows
 *     search    measures the rows that can still win, round by round; for each round, variant
 *               writes the module with new bounds, and jobs compiles it
 *     choice    marks one row of each kernel: a cure, or else the kernel as it stands
 *     together  confirms the marked rows in one run, where kernels share the functions they call
 *     results   prints the rows
 *     rules     saves the marked rows: naming finds a name for each kernel, obstacles says which
 *               can get no rule, and rules_merge splices the others into the file
 *
 * What belongs to one compiler is in a `struct back_end`. */
#ifndef LB_PROGRAMS_TUNE_TUNER_H
#define LB_PROGRAMS_TUNE_TUNER_H

#include <stdlib.h>

#include "base/arena.h"
#include "programs/cli/arguments.h"
#include "programs/cli/columns.h"
#include "programs/cli/input.h"
#include "programs/cli/json.h"
#include "programs/tune/call_graph.h"

enum {
    MOST_BLOCK_SIZES = 32,
    MOST_BLOCK_THREADS = 1024,
    MOST_NVIDIA_REGISTERS = 255,
    MOST_STEPS = 32, /* no GPU holds more blocks, or more waves per SIMD */
    MOST_GIVEN_SETTINGS = 8,
    VGPR_BYTES = 4,
    BOUNDS_TEXT_BYTES = 96
};

enum goal { GOAL_DEFAULT, GOAL_SPILLS, GOAL_OCCUPANCY };

/* What a kernel's figures rest on, where the input does not say. */
enum guess {
    GUESS_BLOCK_SIZE,
    GUESS_DYNAMIC_SHARED,
    GUESS_BARRIERS,
    GUESS_STACK,
    GUESS_CALLEES,
    GUESS_OPTIONS,
    GUESS_COUNT
};

struct block {
    uint32_t threads, dynamic_shared;
};

/* What the compiler made of one kernel. */
struct measurement {
    bool is_done;
    struct lb_resources use; /* with no threads, and with only the static shared memory */
    uint64_t spill_cost;     /* by which rows are compared: spill stores, or scratch, in bytes */
    uint64_t spill_stores, spill_loads; /* NVIDIA, in bytes */
    /* Any of these may be LB_NOT_RECORDED. The last two are what the rules' budgets limit. */
    uint32_t spilled_vgprs, spill_count, stack_bytes;
};

/* A register budget is min_blocks on NVIDIA, and waves_per_eu on AMDGPU. The kinds go from the
 * smallest change to the largest. */
enum row_kind {
    ROW_AS_IT_STANDS,
    ROW_BOUND_ALONE,    /* a new thread bound, beside the kernel's own budget if it has one */
    ROW_WITHOUT_BUDGET, /* strips the kernel's own budget and register cap */
    ROW_WITH_BUDGET
};
enum row_state { ROW_UNTRIED, ROW_WANTED, ROW_MEASURED, ROW_REFUSED };

/* One candidate. */
struct row {
    const struct search *search;
    enum row_kind kind;
    uint32_t budget;          /* 0 for none */
    uint32_t expected_blocks; /* what the budget secures; without one, the most that is possible */
    uint32_t most_registers;  /* that the budget allows */
    enum row_state state;
    const char *failure; /* how the compiler failed, if it is the compiler that refused the row */

    struct measurement measured;
    bool is_judged; /* the next three are set */
    struct lb_occupancy occupancy;
    bool can_launch;     /* with the search's block, and with every stated launch */
    bool is_over_budget; /* it breaks one of the kernel's `limits` */
    bool was_remeasured; /* beside the marked rows of the module's other kernels */
    const char *victim;  /* another kernel that it makes worse, through a callee; or NULL */
    bool is_merged;      /* into an equal row, which is shown in its place */
    size_t merged_count;
};

/* The rows of one block size: the kernel as it stands, then from most registers to fewest. */
struct search {
    struct block block;    /* at which occupancy is judged */
    uint32_t thread_bound; /* of its candidates; 0 if it has none */
    bool sets_thread_bound;
    bool first_budget_is_loosest;
    struct row *rows;
    size_t row_count;
};

struct tuned_kernel {
    struct module *module;
    const char *symbol, *name, *signature;
    const char *label; /* for people: the name, or the signature where overloads share that */

    /* What the user's own rules change. Every row has these, and "own" below includes them. */
    struct lb_setting given[MOST_GIVEN_SETTINGS];
    size_t given_count;
    uint32_t own_threads;    /* 0 without a thread bound */
    uint32_t own_budget;     /* 0 without one */
    uint32_t own_most_waves; /* the upper end of its waves_per_eu; 0 without one */
    bool is_required, has_register_cap;
    bool has_authors_budget;          /* someone chose its registers, by a bound or by an option */
    bool keeps_threads, keeps_budget; /* the user's rules have settled them, so no row does */
    const char *bound_refusal;        /* why the library gives it no new thread bound; or NULL */
    struct {
        uint32_t max_spills, max_stack_bytes, min_occupancy;
    } limits; /* the rules' budgets; without one, a limit that nothing can break */

    struct buf stated;    /* of struct lb_launch: those whose size is known */
    struct buf launches;  /* of struct block: the same, each once; the plan fills it */
    struct block hottest; /* of no threads if there is none */
    bool has_unknown_launch;
    bool knows_launches; /* all of them: from the rules, or from --threads and an exact -k */
    const char
        *failing_arch; /* of machine code from this source that cannot run a launch; or NULL */
    uint32_t built_registers;  /* of the input's machine code for this GPU; 0 if it has none */
    uint32_t callee_registers; /* 0 unless that code shows that a callee has the most */
    uint64_t ns, launch_count;
    bool uses_dynamic_shared;
    bool guesses[GUESS_COUNT];

    struct row standing;
    struct search *searches;
    size_t search_count;
    struct row *best;    /* the marked row; NULL if none may be marked */
    struct row together; /* the best, compiled along with the best of the module's other kernels */
    struct measurement reading; /* where a back end leaves what it reads of one run */
};

/* Any kernel of a module that shares callees, be it tuned or not. */
struct neighbour {
    const char *symbol, *name;
    struct lb_figures before, now; /* from the first run of the compiler, and from the latest */
};

/* What the compiler is given in one run. */
struct module {
    const char *member; /* its place in a container, or NULL */
    struct buf text;
    const char *stored_options;
    const char *target;    /* as the module states it; may be empty */
    const char *gpu;       /* that it is tuned for */
    const char *code_arch; /* of the machine code that this GPU runs; NULL if it compiles its own */
    struct tuned_kernel *kernels; /* in the order of the text */
    size_t kernel_count;
    struct table by_symbol;
    struct call_graph graph;
    struct buf neighbours;
    struct table neighbour_by_symbol;

    /* The back end sets these. */
    struct buf options;  /* of const char *, for the compiler */
    bool shares_callees; /* a function is compiled once, for all the kernels that call it */
    const char *if_compiler_fails; /* advice where it refuses the module as it stands; or NULL */

    bool has_reported_callees;
};

struct trial {
    struct tuned_kernel *kernel;
    struct row *row;
};

/* One run of the compiler. It tries one row each for some of a module's kernels, in their order. */
struct job {
    struct module *module;
    struct buf trials;
};

struct tuner {
    const struct back_end *back_end;
    struct reporter *reporter;
    struct arguments arguments;
    const char *input_path, *rules_path, *arch;
    char *compiler;
    uint32_t block_sizes[MOST_BLOCK_SIZES];
    size_t block_size_count;
    uint32_t dynamic_shared;
    bool has_dynamic_shared, has_launch_files, tries_all;
    enum goal goal;
    size_t jobs;

    /* Every buffer and table reports to this context. No call of the library resets its status, so
     * it tells whether any allocation has failed. */
    struct lb_ctx *memory;
    struct arena strings;
    struct input input;
    struct buf modules, kernels;
    struct buf by_time; /* of struct tuned_kernel *, hottest first */
    bool has_finding;   /* an error has been reported that does not stop the run */
};

enum tuner_option {
    OPTION_KERNEL = 1,
    OPTION_ARCH,
    OPTION_THREADS,
    OPTION_DYNAMIC_SMEM,
    OPTION_RULES,
    OPTION_GOAL,
    OPTION_ALL,
    OPTION_WRITE_RULES,
    OPTION_JSON,
    OPTION_JOBS,
    OPTION_COMPILER,
    OPTION_COMPILER_OPTION
};

/* The register budgets that a search can try, from the most registers to the fewest. */
struct steps {
    struct {
        uint32_t budget, blocks, registers;
    } list[MOST_STEPS];
    size_t count;
    uint32_t most_blocks;  /* that any candidate can reach */
    bool first_is_loosest; /* it may give more registers than the bound alone does */
};

/* A run of the compiler that has succeeded. */
struct products {
    struct slice log;
    struct slice object; /* empty if it wrote none */
};

struct back_end {
    const char *program, *synopsis, *summary, *closing;
    const struct option_spec *options; /* besides those of every tuner */
    size_t option_count;
    const struct advice *advice;

    enum lb_vendor vendor;
    const char *format;         /* as lb_kernel_format names it */
    const char *source_name;    /* as people do */
    const char *how_to_get_one; /* advice where the input holds none */
    const char *compiler, *how_to_find_compiler;
    bool writes_to_stdout; /* and not to descriptor 3 */
    enum lb_key budget_key;
    uint32_t default_threads; /* a maximum that every kernel has, and so says nothing; or 0 */

    /* May be NULL. Turns tuner->input, which is seekable, into a form that the library reads. */
    bool (*prepare_input)(struct tuner *tuner);
    /* Sets tuner->arch from what was typed, and tells `rules` of it. */
    bool (*take_arch)(struct tuner *tuner, struct lb_rules *rules, const char *typed);
    /* Settles the module's GPU and options, and reads its call graph. */
    bool (*open_module)(struct tuner *tuner, struct module *module);
    /* Only after the kernel has been measured as it stands. */
    void (*list_steps)(const struct tuned_kernel *kernel, const struct search *search,
                       struct steps *steps);
    /* Appends the words that follow the compiler's name. It reads its standard input. */
    void (*add_arguments)(const struct job *job, struct arena *strings, struct buf *argv);
    /* Fills the `reading` of the job's kernels. */
    bool (*read_products)(struct tuner *tuner, const struct job *job,
                          const struct products *products);
    /* May be NULL. Whether the block fits limits that occupancy does not show. */
    bool (*fits)(const struct module *module, const struct measurement *use, struct block block);
    /* May be NULL, for a compiler that fails where it cannot keep to a budget. */
    bool (*meets_budget)(const struct module *module, const struct measurement *use,
                         uint32_t budget);

    const char *const *headings; /* of the columns between BOUNDS and OCCUPANCY */
    size_t heading_count;
    const char *legend;
    const char *lower_cost; /* continues "2 kernels would " */
    void (*describe_bounds)(const struct tuned_kernel *kernel, const struct row *row, char *out,
                            size_t capacity);
    void (*add_cells)(struct columns *columns, const struct row *row);
    void (*add_fields)(struct record *record, const struct row *row);
    /* For the comment above a rule. */
    void (*describe_change)(const struct row *from, const struct row *to, struct buf *out);
};

#define FOR_EACH_ITEM(type, item, buf)                                                       \
    for (type *item = BUF_ITEMS(buf, type); /* NOLINT(bugprone-macro-parentheses): a type */ \
         (item) && (item) < BUF_ITEMS(buf, type) + BUF_COUNT(buf, type); (item)++)

static inline bool tuner_has_memory(const struct tuner *tuner)
{
    return ctx_can_go_on(tuner->memory);
}

/* For a buffer of const char *. */
static inline void argv_add(struct buf *argv, const char *word)
{
    lbi_buf_append(argv, (const void *)&word, sizeof word);
}

static inline bool kernel_has_launches(const struct tuned_kernel *kernel)
{
    return kernel->stated.length > 0 || kernel->has_unknown_launch;
}

/* Whether the block of its search is one that the program is known to launch. */
static inline bool kernel_must_launch(const struct tuned_kernel *kernel)
{
    return kernel->stated.length > 0 || kernel->knows_launches || kernel->is_required;
}

static inline void kernel_free(struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++)
        free(kernel->searches[i].rows);
    free(kernel->searches);
    lbi_buf_free(&kernel->stated);
    lbi_buf_free(&kernel->launches);
}

/* Whether its marked row is other than the kernel as it stands. */
static inline bool kernel_would_change(const struct tuned_kernel *kernel)
{
    return kernel->best && kernel->best->kind != ROW_AS_IT_STANDS;
}

static inline bool row_sets_thread_bound(const struct row *row)
{
    return row->kind != ROW_AS_IT_STANDS && row->search->sets_thread_bound;
}

/* The budget that the kernel has in this row; 0 for none. */
static inline uint32_t row_budget(const struct tuned_kernel *kernel, const struct row *row)
{
    return row->kind < ROW_WITHOUT_BUDGET ? kernel->own_budget : row->budget;
}

static inline bool row_strips_budget(const struct tuned_kernel *kernel, const struct row *row)
{
    return row->kind == ROW_WITHOUT_BUDGET && kernel->own_budget > 0;
}

static inline bool row_strips_cap(const struct tuned_kernel *kernel, const struct row *row)
{
    return row->kind == ROW_WITHOUT_BUDGET && kernel->has_register_cap;
}

static inline bool have_equal_figures(const struct measurement *a, const struct measurement *b)
{
    return a->use.registers == b->use.registers && a->spill_cost == b->spill_cost &&
           a->spill_stores == b->spill_stores && a->spilled_vgprs == b->spilled_vgprs;
}

/* Only for a row that has been judged. */
static inline bool row_is_usable(const struct row *row)
{
    return row->state == ROW_MEASURED && row->can_launch && !row->is_over_budget && !row->victim;
}

/* False if it has more occupancy than its budget secures, which the next edit of the source may
 * lose. */
static inline bool row_is_secured(const struct row *row)
{
    return row->kind != ROW_WITH_BUDGET || row->occupancy.blocks <= row->expected_blocks;
}

/* A row that would be marked, but for what it does to another kernel; or NULL. */
static inline const struct row *kernel_withdrawn_row(const struct tuned_kernel *kernel)
{
    for (size_t i = 0; i < kernel->search_count; i++)
        for (size_t row = 0; row < kernel->searches[i].row_count; row++)
            if (kernel->searches[i].rows[row].victim)
                return &kernel->searches[i].rows[row];
    return NULL;
}

/* NULL if it is not among those that are tuned. */
static inline struct tuned_kernel *module_find_kernel(const struct module *module,
                                                      struct slice symbol)
{
    const size_t index = lbi_table_get(&module->by_symbol, symbol);
    return index == NO_INDEX ? NULL : &module->kernels[index];
}

/* Its `max_waves` is 0 where the GPU's limits are not known. */
static inline struct lb_occupancy module_occupancy(const struct module *module,
                                                   struct lb_resources use, struct block block)
{
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    use.size = sizeof use;
    use.threads = block.threads;
    use.shared_bytes =
        (uint32_t)smaller((uint64_t)use.shared_bytes + block.dynamic_shared, UINT32_MAX);
    lb_occupancy_compute(module->gpu, &use, &occupancy);
    return occupancy;
}

#endif
