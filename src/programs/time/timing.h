/* The steps that `time` and `tune --time` share. What a timing holds is needed to its end, and is
 * never freed. */
#ifndef LB_PROGRAMS_TIME_TIMING_H
#define LB_PROGRAMS_TIME_TIMING_H

#include "programs/cli/labels.h"
#include "programs/cli/rules.h"
#include "programs/cli/words.h"
#include "programs/launches/profile.h"
#include "programs/time/judge.h"

/* Builds share a kernel by its signature, which no checkout changes. */
struct timed_kernel {
    const char *traced_name;
    struct label label;
    bool is_unsteady; /* the base's runs launch it more often or less */
};

struct trial_rule {
    struct lb_setting settings[LB_KEY_ROOM];
    size_t setting_count;
    const struct stored_rule *stored;
    bool is_proposal; /* it could win; the others only come with it, as the user's do */
    bool is_plain;    /* as a tuner writes them: a new rule can say the same */
    bool is_needed;   /* a cure without which some GPU cannot launch the kernel */

    /* What trial_match found in the build. */
    char *signature; /* NULL if it selects nothing there */
    bool selects_several;
    uint32_t built[LB_KEY_ROOM]; /* the first number of each bound, or 0 */
};

/* A rules file that a build was made with. */
struct trial {
    const char *path;
    struct buf text;
    struct rules_text file;
    struct trial_rule *rules; /* numbered as the file's are */
};

struct result {
    uint64_t base_ns, ns; /* the medians */
    size_t runs;          /* 0 if there is no result */
    enum verdict verdict;
};

struct build {
    const char *name;    /* as it is shown */
    const char *program; /* NULL for a directory of traces */
    struct buf runs;     /* each is a struct buf of struct totals, by kernel */
    bool is_warm, is_dropped;
    /* By kernel, the const struct trial_rule * that sets it apart from the base, or NULL. Empty
     * where that is not known. */
    struct buf changes;
    struct buf results; /* by kernel */
};

struct timing {
    struct reporter *reporter;
    const char *profiler;         /* as asked for, or NULL */
    struct recorder recorder;     /* once timing_find_program has been called */
    const char *const *arguments; /* for each program; may be NULL */
    uint32_t rounds;
    uint64_t random;

    struct buf kernels;
    struct table by_signature;
    const char *product; /* the GPU that ran; NULL if no trace tells */
    struct lb_gpu gpu;   /* its architecture; likewise with an empty name */
    bool has_shown_warnings;
};

static inline size_t timing_kernel_count(const struct timing *timing)
{
    return BUF_COUNT(timing->kernels, struct timed_kernel);
}

static inline struct timed_kernel *timing_kernel(const struct timing *timing, size_t index)
{
    return &BUF_ITEMS(timing->kernels, struct timed_kernel)[index];
}

static inline const char *timed_kernel_title(const struct timed_kernel *kernel)
{
    return kernel->label.is_overload ? kernel->label.identity : kernel->label.name;
}

static inline struct totals run_totals(const struct buf *run, size_t kernel)
{
    if (kernel >= BUF_COUNT(*run, struct totals))
        return (struct totals){0};
    return BUF_ITEMS(*run, struct totals)[kernel];
}

static inline const struct trial_rule *build_change(const struct build *build, size_t kernel)
{
    if (kernel >= BUF_COUNT(build->changes, const struct trial_rule *))
        return NULL;
    return BUF_ITEMS(build->changes, const struct trial_rule *)[kernel];
}

static inline void build_add_change(struct build *build, const struct trial_rule *rule)
{
    lbi_buf_append(&build->changes, (const void *)&rule, sizeof(const struct trial_rule *));
}

static inline bool result_differs(struct result result)
{
    return result.verdict == FASTER || result.verdict == SLOWER;
}

static inline struct result result_at(const struct buf *results, size_t kernel)
{
    if (kernel >= BUF_COUNT(*results, struct result))
        return (struct result){0};
    return BUF_ITEMS(*results, struct result)[kernel];
}

/* ---- runs.c: gets the runs ---- */

/* Takes the values of --rounds and --profiler, which may be NULL. */
bool timing_start(struct timing *timing, struct reporter *reporter, const char *rounds,
                  const char *profiler);
/* The path of a program that the command line names; or NULL after a report. */
const char *timing_find_program(struct timing *timing, const char *name);
struct build build_new(const char *name, const char *program);
/* Runs a program once. Free the profile whatever the outcome. */
enum profile_outcome runs_profile(struct timing *timing, const char *program,
                                  struct profile *profile);
/* Makes the profile's kernels and GPU known to the timing. */
void runs_note(struct timing *timing, const struct profile *profile);
/* Gives the base, and each build that is not dropped, new runs in the place of any earlier ones.
 * Fails only for the base. `builds` ends with NULL. */
bool runs_take(struct timing *timing, struct build *base, struct build *const *builds);
void build_drop(struct timing *timing, struct build *build, const char *reason);

/* ---- results.c: judges and prints them ---- */

/* Returns a struct result for each kernel; none for a build that is dropped. */
struct buf results_judge(const struct timing *timing, const struct build *base,
                         const struct build *build, enum evidence evidence);
void results_show(struct timing *timing, struct build *const *builds);

/* ---- trials.c: which rule a build gave to a kernel ---- */

/* With `takes_own`, a file without a tuner's rule proposes the user's. NULL after a report. */
struct trial *trial_read(struct reporter *reporter, const char *path, bool takes_own);
void trial_free(struct trial *trial);
/* Finds what each rule selects in the GPU code of a file or directory. */
bool trial_match(struct trial *trial, struct reporter *reporter, const char *path);
/* The same, but it fails unless that code is shown to have the rules' bounds. */
bool trial_audit(struct trial *trial, struct reporter *reporter, const char *path);
/* The proposal that reached the kernel on the GPU that ran, else any rule with bounds that did; or
 * NULL. If a proposal's time cannot become a rule, *doubt says why; otherwise that is NULL. */
const struct trial_rule *trial_find(const struct trial *trial, const struct timing *timing,
                                    size_t kernel, const char **doubt);
/* Whether a tuner or a timing wrote it, so that a winner may take its place. */
bool trial_may_replace(const struct stored_rule *rule);
/* Either may be NULL. */
bool trial_rules_agree(const struct trial_rule *a, const struct trial_rule *b);

/* ---- winners.c: chooses, and writes ---- */

struct winner {
    const struct timed_kernel *kernel;
    const struct trial_rule *rule;
    struct result result; /* if that is SLOWER, the kernel as it stands has won against the rule */
};

/* The fastest of the builds that are FASTER with a proposal for the kernel; or NULL. */
const struct build *winners_fastest(struct build *const *builds, size_t kernel);
/* `winners` holds struct winner. */
enum exit_status winners_write(struct timing *timing, const struct buf *winners, const char *path);

#endif
