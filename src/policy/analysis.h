/* What the steps of one decision share. decide.c says which step fills in what. */
#ifndef LB_POLICY_ANALYSIS_H
#define LB_POLICY_ANALYSIS_H

#include "policy/policy.h"

struct analysis {
    struct lb_ctx *ctx;
    const struct lb_kernel *kernel;
    const struct vendor_policy *vendor;
    const struct requests *requests;
    const struct target *target;

    struct setting ir[KEY_COUNT]; /* what the IR files state; the code was compiled under these */
    struct setting ir_dimensions; /* IR's maximum for each of x, y and z */
    struct setting ir_least;      /* IR's minimum of threads */
    struct setting ir_blocks_are_clusters;
    struct setting request[KEY_COUNT]; /* from the strongest source that names the key */
    struct setting own[KEY_COUNT];     /* the declarations, repaired */
    bool needs_rewrite[KEY_COUNT];     /* even if the value stays */
    bool refused;                      /* set by begin_refusal: no key of the kernel changes */
};

/* What differs between vendors. */
struct vendor_policy {
    /* Words for messages. */
    const char *thread_hazard;     /* what the compiler may have done with a thread bound */
    const char *wrong_size_hazard; /* what a launch of another size does, unless it simply fails */
    const char *shared_memory;
    const char *spill_unit;
    /* Writes why the kernel's registers do not fit a block of `threads`. Its GPU is a known one. */
    void (*explain_registers)(const struct lb_kernel *kernel, uint64_t threads, char *out,
                              size_t capacity);

    /* Whether the assembler refuses a maximum beside its required form. */
    bool required_replaces_maximum;
    /* Whether a declaration with a 0 in it is dropped. If not, the format has judged it. */
    bool drops_zero;

    /* Whether the target lacks the key, and dropping it changes no launch. May be NULL. */
    bool (*lacks)(const struct analysis *analysis, enum lb_key key);
    /* Completes the bounds that the common rules chose. */
    void (*complete)(const struct analysis *analysis, struct decision *decision);
    /* Refuses a block that only this vendor cannot take. May be NULL. */
    void (*check_block)(struct analysis *analysis, const struct decision *decision);
    /* All other findings about the final bounds. */
    void (*check)(struct analysis *analysis, const struct decision *decision);
};

static inline bool analysis_has_flag(const struct analysis *analysis, enum lb_rules_flag flag)
{
    return (analysis->requests->flags & flag) != 0;
}

static inline bool analysis_target_lacks(const struct analysis *analysis, enum lb_key key)
{
    return analysis->vendor->lacks && analysis->vendor->lacks(analysis, key);
}

/* The request for `key` if there is one, and otherwise what the kernel has. */
static inline struct setting analysis_wanted(const struct analysis *analysis, enum lb_key key)
{
    return analysis->request[key].verb != VERB_NONE ? analysis->request[key] : analysis->own[key];
}

/* What an option or a plain rule asks, even of a format with no place for the key; or NULL. Any
 * other request may have yielded to the source's own value. */
static inline const struct setting *analysis_firm_request(const struct analysis *analysis,
                                                          enum lb_key key)
{
    const struct requests *requests = analysis->requests;
    return requests_default(requests, key) ? NULL : requests_firm(requests, key);
}

/* For a bound that stays other than it was asked for, which an audit must not pass. */
static inline enum diag_level analysis_mismatch_level(const struct analysis *analysis)
{
    return analysis_has_flag(analysis, LB_AUDIT) ? AS_ERROR : AS_WARNING;
}

/* A gate has three answers, and "it could not be told" is no pass. */
static inline void begin_unchecked(const struct analysis *analysis, const char *what,
                                   const char *cause)
{
    lbi_diag_begin(analysis->ctx, analysis->requests->is_gate ? AS_ERROR : AS_NOTE, DIAG_UNCHECKED,
                   analysis->kernel->place, "cannot check %s of '%s': %s", what,
                   kernel_label(analysis->kernel), cause);
}

/* Start a finding about the kernel. Notes may follow, and then end_finding or lbi_diag_end must.
 * After a refusal the kernel stays as it is. */
#define begin_warning(analysis, ...) lbi_diag_begin((analysis)->ctx, AS_WARNING, __VA_ARGS__)
#define begin_refusal(analysis, ...) \
    ((analysis)->refused = true, lbi_diag_begin((analysis)->ctx, AS_ERROR, __VA_ARGS__))

/* Points at a "launch" or a "budget". One that a call added may have no place. */
static inline void note_where_stated(const struct analysis *analysis, struct lb_location place,
                                     const char *what)
{
    if (place.file)
        lbi_diag_note(analysis->ctx, place, "the %s is stated here", what);
}

/* Ends a finding, and points at the rule or IR that caused it if `asked_at` has a file. */
static inline void end_finding(const struct analysis *analysis, struct lb_location asked_at)
{
    if (asked_at.file)
        lbi_diag_note(analysis->ctx, asked_at, "asked for here");
    lbi_diag_end(analysis->ctx);
}

#endif
