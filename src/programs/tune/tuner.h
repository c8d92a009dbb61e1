/* One run of the tuner, and its steps in their order. How a compiler is run and read is behind
 * back_end.h. What a run holds is needed to its end, and is never freed. */
#ifndef LB_PROGRAMS_TUNE_TUNER_H
#define LB_PROGRAMS_TUNE_TUNER_H

#include "base/arena.h"
#include "base/table.h"
#include "programs/cli/arguments.h"
#include "programs/cli/entry.h"
#include "programs/cli/words.h"
#include "programs/tune/back_end.h"

enum { MOST_BLOCK_SIZES = 32 };

enum tuner_option {
    OPTION_KERNEL = 1,
    OPTION_ARCH,
    OPTION_THREADS,
    OPTION_DYNAMIC_SMEM,
    OPTION_RULES,
    OPTION_GOAL,
    OPTION_ALL,
    OPTION_WRITE_RULES,
    OPTION_WRITE_TRIALS,
    OPTION_TIME,
    OPTION_ROUNDS,
    OPTION_PROFILER,
    OPTION_JSON,
    OPTION_JOBS,
    OPTION_PTXAS,
    OPTION_PTXAS_OPTION,
    OPTION_CLANG
};

/* One text of PTX or IR, which the compiler is given as a whole. */
struct module {
    struct module *next;
    const struct back_end *back_end;
    const char *file, *member; /* `member` is its place in a container, or NULL */
    bool has_siblings;         /* in that container */
    struct buf text;
    const char *stored_options;    /* of its compiler, as its container has them; or empty */
    const struct module *original; /* that is tuned in its place, if it is a copy */
    struct buf unbounded;          /* the text with no bounds, while copies are sought */
    size_t first_kernel;           /* among the tuner's, before any is dropped */
    const char *target;            /* as the module states it */
    struct lb_gpu gpu;             /* that it is tuned for */
    const char *code_arch; /* of the machine code that this GPU runs; NULL if it compiles its own */
    /* The same PTX for its other GPUs: a chain, from the first module that has it. */
    struct module *first_gpu, *next_gpu;
    bool is_clone;                /* made for that chain, and in no input */
    struct tuned_kernel *kernels; /* in the order of the text */
    size_t kernel_count;
    struct table by_symbol;
    struct lb_calls *calls;

    /* What `wrap --keep` recorded: the GPU, the build's own compiler, and the source's last name.
     * Each is NULL for any other module, and may be empty. */
    const char *kept_gpu, *kept_compiler, *kept_source;

    const char *compiler;
    const char *llvm_release; /* that wrote it, if it was bitcode that names one; or NULL */
    struct words options;
    const char *if_compiler_fails; /* advice where it refuses the module as it stands; or NULL */
    bool shares_callees;           /* a function is compiled once, for all its callers */
    struct buf neighbours;         /* only if so */
    struct table neighbour_by_symbol;
    struct bystander *bystanders;
    bool has_warned; /* for one variant, so the others need not repeat it */
};

/* A kernel that is not tuned, and that ptxas refuses. It must not cost the others their figures. */
struct bystander {
    struct bystander *next;
    const char *symbol;
    struct register_need need;
};

/* Any kernel of a module that shares callees, be it tuned or not. */
struct neighbour {
    const char *symbol, *name;
    struct lb_figures before, now; /* from the first run of the compiler, and from the latest */
};

/* A kernel in any form that an input holds: source or machine code, tuned or not. */
struct version {
    const char *file, *symbol, *signature;
    const char *arch, *target; /* that it is for, and that it was compiled from */
    struct lb_gpu gpu;         /* the first of those */
    size_t kernel;             /* among the tuner's, before any is dropped; or NO_INDEX */
    bool is_source, is_selected, is_copy, is_tuned;
    bool has_other_bounds; /* than its original, so the code from it shows nothing of that one */
    bool lacks_source;     /* its file has none for this kernel that can be tuned */
    bool is_compiled;      /* only then are the rest set */
    uint32_t registers;
    bool spills, breaks_launch;
};

/* A module with new bounds: one candidate each for some of its kernels, in their order. It is what
 * one run of the compiler measures. */
struct variant {
    struct module *module;
    struct buf candidates; /* of struct candidate * */
};

struct tuner {
    const struct entry *entry;
    struct reporter reporter;
    struct arguments arguments;
    const char *rules_path;  /* to write; or NULL */
    const char *trials_path; /* a directory; or NULL */
    const char *arch;        /* the clean name of --arch; or NULL */
    uint32_t block_sizes[MOST_BLOCK_SIZES];
    size_t block_size_count;
    uint32_t dynamic_shared, jobs;
    bool has_dynamic_shared, tries_all; /* --dynamic-smem, --all */
    bool is_brief;                      /* it prints no tables, and no JSON */
    bool has_launches;                  /* some given rule states one */
    struct lb_rules *timed;             /* the names in those that are from a timing or a trial */
    enum { GOAL_CURES, GOAL_SPILLS, GOAL_OCCUPANCY } goal;
    const char *only_file;       /* the input's name, if there is just one and it is no directory */
    const struct source *sought; /* for messages: what can be tuned, as far as the options say */

    struct arena strings;
    struct lb_ctx *quiet; /* for calls of the library whose findings are of no interest */
    struct compiler {
        bool was_sought;
        const char *path;
    } compilers[LB_AMD + 1];
    struct module *modules;
    struct buf versions, kernels;
    struct buf by_time;    /* of struct tuned_kernel *, hottest first */
    size_t runs, explored; /* for progress: of the compilers, and kernels whose search is over */
    bool is_for_timing;    /* --time */
    bool has_verdict;      /* the run has come as far as that */
    bool has_finding;      /* an error has been reported that does not stop the run */
};

/* ---- 1. options.c ---- */

enum arguments_outcome options_read(struct tuner *tuner, int argc, char **argv);
/* Gives `rules` the patterns of --kernel, and the GPU of --arch. */
bool options_apply(struct tuner *tuner, struct lb_rules *rules);
/* What --ptxas or --clang says, or NULL. */
const char *options_named_compiler(const struct tuner *tuner, const struct back_end *back_end);
/* The path of that program, or else of the usual one on PATH. NULL after an error. */
const char *options_compiler(struct tuner *tuner, const struct back_end *back_end);
/* Fails for an option that is about a vendor of which nothing is tuned. */
bool options_check_vendors(struct tuner *tuner);

/* ---- 2. collect.c, and the files that it calls: what there is to tune ---- */

enum exit_status collect_kernels(struct tuner *tuner);
/* Fills in the kernel's own bounds, and what the rules say of it. */
void bounds_read(struct tuned_kernel *tuned, const struct lb_kernel *kernel);
/* Gives a kept module the compiler of its build, unless an option names another. */
void kept_choose_compiler(struct tuner *tuner, struct module *module);
struct kept_module;
/* Reports one whose source or header has changed, or whose source is gone. */
bool kept_is_current(struct tuner *tuner, const char *file, const struct kept_module *module);
/* Gives a kept module of IR the options of its build. */
void kept_add_clang_options(struct tuner *tuner, struct module *module);
/* Sets each copy's `original`. Its own kernels are then never chosen. */
void copies_find(struct tuner *tuner);
/* Chooses the kernels that their GPU would run, and reports the machine code that no rule of this
 * run can reach. */
void versions_choose(struct tuner *tuner);
/* gpus.c: has the kernel of this index tuned for the GPU of `code` too. Returns its twin for that
 * GPU, which is valid until the next call. */
struct tuned_kernel *gpus_add_twin(struct tuner *tuner, size_t kernel, const struct version *code);
/* Drops the kernels that are not chosen, which voids every index of one. After this the others stay
 * where they are. */
void modules_take_kernels(struct tuner *tuner);
/* `rules` are those that the inputs were read with. */
bool modules_open(struct tuner *tuner, struct lb_rules *rules);

/* ---- 3. explore.c, with plan.c and choice.c: which candidates are measured ---- */

bool explore(struct tuner *tuner);
/* Makes the kernel's sweeps, once it has been measured as it stands. */
void plan_kernel(struct tuner *tuner, struct tuned_kernel *kernel);
/* Starts the sweep again, where its thread bound has been refused. */
void plan_without_new_bound(struct tuned_kernel *kernel, struct sweep *sweep);
/* Works out the occupancy of a measured candidate, and whether it is usable. */
void choice_judge(struct candidate *candidate);
/* Does so for those that are newly measured. */
void choice_judge_sweep(const struct sweep *sweep);
/* The most spills that a candidate may have and still win, as far as those so far show. */
uint64_t choice_spill_limit(const struct tuner *tuner, const struct sweep *sweep);
/* The usable one with the most occupancy within that limit, be it a cure or a trial; or NULL. */
const struct candidate *choice_leader(const struct tuner *tuner, const struct sweep *sweep);
/* The one that would be marked, as far as those so far show; or NULL. */
struct candidate *choice_best(const struct tuner *tuner, const struct sweep *sweep);
/* Sets kernel->best. */
void choice_mark(const struct tuner *tuner, struct tuned_kernel *kernel);

/* ---- 4. compile.c, with variant.c: how they are measured ---- */

/* Adds the candidate to the variant of this index, which may be the next new one. */
void compile_queue(struct buf *variants, size_t index, struct candidate *candidate);
/* Leaves each candidate measured or refused, and frees the variants. */
bool compile_variants(struct tuner *tuner, struct buf *variants);
/* The same, but whenever a module has no variant left, `next_round` may queue more for it. */
typedef void round_fn(struct tuner *tuner, struct module *module, struct buf *variants);
bool compile_in_rounds(struct tuner *tuner, struct buf *variants, round_fn *next_round);

enum variant_outcome {
    VARIANT_WRITTEN,
    VARIANT_THINNED, /* some candidates are now REFUSED, so it must be written again without them */
    VARIANT_REFUSED, /* for one of them, and it is not known which */
    VARIANT_FAILED   /* an error was reported */
};

/* Leaves `fd` at its start. */
enum variant_outcome variant_write(struct tuner *tuner, const struct variant *variant, int fd);
/* Takes the figures of its candidates from what a successful run of the compiler wrote. */
bool variant_measure(struct tuner *tuner, const struct variant *variant, struct slice log,
                     struct slice object);
/* NULL if it has no candidate for the kernel of this symbol. */
struct candidate *variant_find(const struct variant *variant, struct slice symbol);

/* ---- need.c, beside steps 2 to 6: kernels that need more registers than a bound allows ---- */

/* Takes the registers of callees in unlinked objects, once all modules are open. */
void need_read_links(struct tuner *tuner, struct lb_rules *rules);
/* Reads the log of a failed run on kernels as they stand. Returns whether another run can help. */
bool need_take_refusal(struct tuner *tuner, const struct variant *variant, struct slice log);
/* Adds the settings under which a refused kernel compiles. */
void need_lift_cap(const struct register_need *need, bool keeps_size, struct settings *settings);
bool need_rules_out(const struct candidate *candidate);
bool need_rules_out_own_size(const struct tuned_kernel *kernel);
uint32_t need_largest_block(const struct tuned_kernel *kernel);
/* Returns whether it has said all that is wrong with the kernel. */
bool need_report(struct tuner *tuner, const struct tuned_kernel *kernel);
void need_warn_of_bystanders(struct tuner *tuner);

/* ---- 5. together.c: marks candidates that hold together, and harm no other kernel ---- */

/* It marks every kernel, whether or not its module shares callees. */
bool together_mark(struct tuner *tuner);

/* gpus.c: measures for each twin what the others want, and calls `agree` for each set of twins. The
 * two below give a set the same best candidate, and the same trials. */
bool gpus_agree(struct tuner *tuner, void (*agree)(const struct tuned_kernel *first));
void gpus_share_best(const struct tuned_kernel *kernel);
void gpus_share_trials(const struct tuned_kernel *kernel);
/* The kernel's twin for the GPU of `module`, which is in its module's chain; or NULL. */
struct tuned_kernel *gpus_twin(const struct tuned_kernel *kernel, const struct module *module);
/* trials.c: sets kernel->trials, once its best candidate is settled. */
void trials_choose(const struct tuner *tuner, struct tuned_kernel *kernel);
/* Whether it could have any. */
bool trials_are_possible(const struct tuner *tuner, const struct tuned_kernel *kernel);

/* ---- 6. results.c, with brief.c, and verdict.c ---- */

/* Of the candidates that the compiler refused. */
void verdict_warn_of_failures(struct tuner *tuner);
void results_print(struct tuner *tuner);
void results_print_heading(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const char *name, double total_ns);
/* In place of the tables. `total_ns` is the time of all kernels. */
void brief_print(struct tuner *tuner, double total_ns);
/* The candidate's bounds as a programmer writes them, in a new string; or NULL where CUDA or HIP
 * has no way to. */
char *brief_source_text(const struct candidate *candidate);
/* A sentence that says what is assumed, and how to do better. */
const char *results_explain(enum caveat caveat);
/* Reports each kernel that is left unable to launch, or over a budget. */
enum exit_status verdict_report(struct tuner *tuner);

/* ---- 7. rules_file.c, with what saving.h lists ---- */

/* Before the long work: fails for a file that rules cannot be merged into. */
bool rules_file_check(struct tuner *tuner);
/* The same for --write-trials, whose directory it makes. */
bool trial_files_check(struct tuner *tuner);
/* Reads what the user has decided: the files of --rules and then that of --write-rules, each
 * without the rules that a tuner wrote. */
enum exit_status rules_file_read_given(struct tuner *tuner, struct lb_rules *rules);
bool rules_file_has_timed(struct tuner *tuner, const char *symbol, const char *target);
/* Does what --write-rules and --write-trials ask for. */
enum exit_status rules_file_write(struct tuner *tuner);

static inline bool tuner_writes_rules(const struct tuner *tuner)
{
    return tuner->rules_path || tuner->trials_path;
}

static inline const char *tuner_keep(struct tuner *tuner, const char *text)
{
    return lbi_arena_copy(&tuner->strings, slice_of(text));
}

/* NULL if it is not among those that are tuned. */
static inline struct tuned_kernel *module_find(const struct module *module, struct slice symbol)
{
    const size_t index = lbi_table_get(&module->by_symbol, symbol);
    return index == NO_INDEX ? NULL : &module->kernels[index];
}

#endif
