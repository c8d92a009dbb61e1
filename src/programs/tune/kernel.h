/* A kernel that is tuned, and its candidates. A candidate is one set of bounds, with the figures
 * that the compiler gave for it. A sweep is all the candidates for one block size.
 *
 * Besides a thread bound, a candidate may ask the compiler to leave registers for a number of
 * resident blocks (min_blocks on NVIDIA) or waves (waves_per_eu on AMDGPU). That number is called
 * `min_resident` here. A "budget" is always a limit in the rules, on spills, stack or occupancy. */
#ifndef LB_PROGRAMS_TUNE_KERNEL_H
#define LB_PROGRAMS_TUNE_KERNEL_H

#include "programs/cli/labels.h"
#include "programs/cli/memory.h"
#include "programs/cli/rules.h"

enum {
    MOST_BLOCK_THREADS = 1024,
    MOST_STEPS = 32, /* of min_resident: no GPU holds more blocks, or more waves per SIMD */
    VGPR_BYTES = 4,
    /* Spill costs that differ by no more bytes count as equal. The number is chosen, not fitted.
     * It lies between two published timings: to remove 4 bytes changed nothing (kekzl/imp#1482),
     * and to remove 36 saved a quarter of the time (halide/Halide#9284). */
    SPILL_TOLERANCE = 32
};

struct launch_config {
    uint32_t threads, dynamic_shared;
};

/* What the compiler made of one kernel. */
struct measurement {
    struct lb_record record; /* it has an occupancy once the candidate is judged */
    uint64_t spill_cost;     /* by which candidates are compared: spill stores, or scratch */
    uint64_t spill_stores, spill_loads; /* NVIDIA only. All three are in bytes */
    uint32_t spill_count;               /* what max_spills limits; may be LB_NOT_RECORDED */
};

/* From the smallest change to the largest. */
enum candidate_kind {
    AS_IT_STANDS,
    THREAD_BOUND_ALONE, /* beside the kernel's own min_resident, if it has one */
    WITHOUT_OWN_LIMITS, /* strips its own min_resident and register cap */
    WITH_MIN_RESIDENT
};

struct candidate {
    struct tuned_kernel *kernel;
    const struct sweep *sweep;
    enum candidate_kind kind;
    uint32_t min_resident;    /* 0 for none */
    uint32_t expected_blocks; /* what min_resident secures; without it, the most that can be */
    uint32_t most_registers;  /* that min_resident allows; 0 if that is not worked out */

    enum { UNTRIED, QUEUED, MEASURED, REFUSED } state;
    const char *failure; /* how the compiler failed, if it is the compiler that refused it */
    struct measurement measured;

    bool is_judged;      /* the next two are set */
    bool can_launch;     /* with the sweep's block, and with every stated launch */
    bool is_over_budget; /* of the rules */
    bool was_remeasured; /* beside the best candidates of the module's other kernels */
    const char *victim;  /* another kernel that it makes worse, through a callee; or NULL */
};

/* Its candidates are the kernel as it stands, and then from the most registers to the fewest. */
struct sweep {
    struct launch_config config; /* at which occupancy is judged */
    uint32_t thread_bound;       /* of its candidates; 0 if it has none */
    bool sets_thread_bound;      /* that is not the one which the kernel has */
    struct candidate *candidates;
    size_t count;
};

/* What a kernel's figures assume or leave out. JSON calls these "guesses". */
enum caveat {
    CAVEAT_BLOCK_SIZE,
    CAVEAT_DYNAMIC_SHARED,
    CAVEAT_BARRIERS,
    CAVEAT_STACK,
    CAVEAT_CALLEES,
    CAVEAT_OPTIONS,
    CAVEAT_COUNT
};

/* At most one for each key. A value of 0 strips it. */
struct settings {
    struct lb_setting list[LB_KEY_ROOM];
    size_t count;
};

/* The registers that a kernel cannot do without, whatever it spills. NVIDIA only. */
struct register_need {
    uint32_t registers;  /* 0 if none is known */
    const char *callee;  /* the symbol of the function that has them; NULL for an instruction */
    const char *refuser; /* the tool that refuses the kernel as it stands; or NULL */
    uint32_t allowed;    /* the cap that it refuses */
    bool knows_callees;  /* the inputs hold every function that will be linked to it */
};

struct tuned_kernel {
    struct module *module;
    const char *symbol, *signature;
    struct label label;
    struct lb_reach reach; /* without its list of callees */

    /* Its own bounds, after the user's rules. Each is 0 where it has none. */
    uint32_t own_threads, own_min_resident, own_max_resident, own_register_cap;
    uint32_t own_cluster_blocks;
    bool is_required, has_register_cap;
    bool author_chose_registers; /* by a bound or by an option, so its spills are meant */

    /* What the user's rules say of it. */
    struct settings given;                  /* every candidate has these */
    bool keeps_threads, keeps_min_resident; /* so no candidate changes them */
    bool is_timed;                          /* a rule from a timing or a trial reaches it */
    uint32_t max_spills, max_stack_bytes, min_occupancy;
    struct buf stated; /* of struct lb_launch: those whose size is known */
    struct lb_launch hottest;
    uint64_t ns, launch_count;
    bool has_unknown_launch;
    bool knows_launches; /* all of them: from the rules, or from --threads and an exact -k */

    /* What the machine code beside its source shows. */
    bool is_chosen;            /* the GPU would run code from this source, which is no copy */
    const char *failing_arch;  /* of code that cannot run a stated launch; or NULL */
    uint32_t built_registers;  /* of the code for this GPU; 0 if there is none */
    uint32_t callee_registers; /* 0 unless that code shows that a callee has the most */

    /* What tuning finds. */
    struct register_need need;
    struct candidate original; /* as it stands; each sweep starts with a copy */
    struct buf launches;       /* of struct launch_config: the stated ones, smallest first */
    struct sweep *sweeps;
    size_t sweep_count;
    const char *bound_refusal; /* why the library gives it no new thread bound; or NULL */
    bool caveats[CAVEAT_COUNT];
    struct candidate *best;    /* the marked one; NULL if none may be marked */
    struct candidate together; /* the best, compiled with the best of the module's others */
    bool follows_twin;         /* its best is a change only because another GPU needs that */
    const struct candidate *trials[MOST_TRIALS]; /* the best prospect first */
    size_t trial_count;
};

#define FOR_EACH_SWEEP(item, kernel)                                                     \
    for (struct sweep *item = (kernel)->sweeps; /* NOLINT(bugprone-macro-parentheses) */ \
         (item) < (kernel)->sweeps + (kernel)->sweep_count; (item)++)
#define FOR_EACH_CANDIDATE(item, sweep)                                                         \
    for (struct candidate *item = (sweep)->candidates; /* NOLINT(bugprone-macro-parentheses) */ \
         (item) < (sweep)->candidates + (sweep)->count; (item)++)

/* The first candidate of any sweep that passes the test, or NULL. */
const struct candidate *kernel_find(const struct tuned_kernel *kernel,
                                    bool (*test)(const struct candidate *candidate));
/* A candidate that would be marked, but for what it does to another kernel; or NULL. */
const struct candidate *kernel_withdrawn(const struct tuned_kernel *kernel);
/* Whether the block of its sweep is one that the program is known to launch. */
bool kernel_must_launch(const struct tuned_kernel *kernel);
bool kernel_has_launches(const struct tuned_kernel *kernel);
/* Whether its best candidate is other than the kernel as it stands. */
bool kernel_would_change(const struct tuned_kernel *kernel);
const char *kernel_title(const struct tuned_kernel *kernel);

/* What it does to the kernel's own bounds. */
bool sets_thread_bound(const struct candidate *candidate);
bool strips_min_resident(const struct candidate *candidate);
bool strips_register_cap(const struct candidate *candidate);
/* The cure for a refused kernel that can have no thread bound; otherwise 0. */
uint32_t raised_register_cap(const struct candidate *candidate);
uint32_t min_resident_of(const struct candidate *candidate);
/* Whether the rule for one of them would be right for the other. Either may be NULL. */
bool have_same_rule(const struct candidate *a, const struct candidate *b);
/* Whether no launch can fail for its bounds, as far as they are known. */
bool is_safe_to_write(const struct candidate *candidate);

/* Whether it is the kernel as it stands, and ptxas or nvlink refuses that. */
bool does_not_build(const struct candidate *candidate);

/* Only once it has been judged. */
bool is_usable(const struct candidate *candidate);
bool fails_only_a_budget(const struct candidate *candidate);
/* False if it has more occupancy than its min_resident secures, which the next edit of the source
 * may lose. */
bool is_secured(const struct candidate *candidate);
/* LB_NOT_RECORDED on NVIDIA. */
uint32_t spilled_vgprs(const struct candidate *candidate);
bool have_equal_figures(const struct candidate *a, const struct candidate *b);
/* The figures of its code, with the occupancy of another launch. */
struct lb_record record_at(const struct candidate *candidate, struct launch_config config);
void settings_put(struct settings *settings, struct lb_setting setting);

static inline uint32_t figure(const struct candidate *candidate, enum lb_field field)
{
    return candidate->measured.record.figures[field];
}

static inline uint32_t blocks_of(const struct candidate *candidate)
{
    return figure(candidate, LB_FIELD_BLOCKS);
}

/* The kernel as it stands, judged at the same block size. */
static inline const struct candidate *original_of(const struct candidate *candidate)
{
    return &candidate->sweep->candidates[0];
}

#endif
