/* Comparing two builds. diff.c gathers the kernels of both, pairing.c finds each one's partner by
 * the keys of keys.c, and changes.c says how two partners differ. namesakes.c pairs kernels that no
 * key tells apart, instances.c those that no key brings together, and strays.c looks again at those
 * that are left. */
#ifndef LB_COMPARE_COMPARE_H
#define LB_COMPARE_COMPARE_H

#include "base/arena.h"
#include "base/table.h"
#include "model/keys.h"
#include "model/names.h"
#include "model/record.h"

/* ---- changes.c ---- */

enum { MOST_CHANGES = KEY_COUNT + FIELD_COUNT }; /* at most one for each */

struct changes {
    size_t count;
    enum lb_verdict verdict; /* of the pair */
    enum lb_block_source block_source;
    uint32_t threads, dynamic_shared, percent;
    struct lb_change list[MOST_CHANGES];
};

void lbi_changes_of_pair(const struct lb_record *before, const struct lb_record *after,
                         struct changes *changes);
/* A copy of a kernel that the earlier build has is not held to what a new one is. */
void lbi_changes_of_new(const struct lb_record *after, bool is_copy, struct changes *changes);
void lbi_changes_of_gone(const struct lb_record *before, bool lacks_code, struct changes *changes);

/* ---- diff.c ---- */

enum { SIDES = LB_AFTER + 1 };

/* A kernel of either build. Its texts are numbers from lbi_diff_intern, or NO_INDEX. */
struct diff_kernel {
    size_t record; /* in `records` */
    size_t symbol, format, arch, file, member;
    size_t origin; /* its file, and its object if that is an archive */
    uint64_t line, saved_line;
    size_t stack; /* in `stacks`, or NO_INDEX */

    struct diff_kernel *partner; /* the same kernel in the other build, or NULL */
    bool is_guess;
    bool kept_its_file; /* its partner has the same path in the other build */
    bool is_copy;       /* it has no partner, but is no worse than an earlier namesake */
    bool is_odd_lambda; /* its place shows that it is new or gone, whatever has its number */
    bool is_unlinked;   /* the device linker has dropped or replaced it */
    bool lacks_code;    /* it is gone only as code for its GPU */
};

/* What a kernel can be paired by. */
enum key {
    KEY_NONE,
    KEY_SYMBOL,
    KEY_SIGNATURE,
    KEY_REGION,       /* of an OpenMP kernel: the function that it stands in */
    KEY_NAME,         /* without parameters */
    KEY_SHORTER_NAME, /* and without its last template argument */
    KEY_LOOSE_NAME,   /* the name without any namespace, or any list of parameters in it */
    KEY_TEMPLATE,     /* and without its template arguments */
    KEY_LAMBDAS,      /* the signature without the numbers of its lambdas, if it has any */
    KEY_ARCH,
    KEY_GPU,  /* sm_90 for sm_90a */
    KEY_PATH, /* below the folder that all the build's files share */
    KEY_STEM, /* "k" for "src/k.cu.o" */
    KEY_KINDS
};

struct lb_diff {
    /* Its own, so that on_kernel may add to it. Only a failure to allocate is ever reported. */
    struct lb_ctx ctx;
    struct buf kernels[SIDES]; /* of struct diff_kernel */
    /* Few kernels of a library differ in more than their names, so they share their records. */
    struct table records; /* its keys are each a struct lb_record, with no symbol and no location */
    struct buf stacks;    /* of struct lb_stack_use */
    struct table texts;
    struct arena bytes;
    struct buf scratch;
    bool is_finished;

    /* For keys.c. */
    struct names names;
    size_t *keys[SIDES][KEY_KINDS]; /* by the text that each is made from */
    size_t source_count, shared_folder[SIDES];
};

/* Equal texts get equal numbers. NO_INDEX when out of memory. */
size_t lbi_diff_intern(struct lb_diff *diff, struct slice text);

/* Empty for NO_INDEX. A NUL follows it. */
static inline struct slice diff_text(const struct lb_diff *diff, size_t number)
{
    return number == NO_INDEX ? slice_of("") : lbi_table_key(&diff->texts, number);
}

static inline size_t diff_count(const struct lb_diff *diff, enum lb_stage side)
{
    return BUF_COUNT(diff->kernels[side], struct diff_kernel);
}

static inline struct diff_kernel *diff_kernel_at(const struct lb_diff *diff, enum lb_stage side,
                                                 size_t index)
{
    return &BUF_ITEMS(diff->kernels[side], struct diff_kernel)[index];
}

static inline const struct lb_record *diff_record(const struct lb_diff *diff,
                                                  const struct diff_kernel *kernel)
{
    return (const void *)lbi_table_key(&diff->records, kernel->record).data;
}

static inline bool diff_has_stray(const struct lb_diff *diff, enum lb_stage side)
{
    for (size_t i = 0; i < diff_count(diff, side); i++)
        if (!diff_kernel_at(diff, side, i)->partner)
            return true;
    return false;
}

/* ---- keys.c ---- */

/* After the last kernel. */
void lbi_keys_start(struct lb_diff *diff);
/* The number of a text. NO_INDEX if the kernel has no such key, and when out of memory. */
size_t lbi_keys_get(struct lb_diff *diff, enum lb_stage side, const struct diff_kernel *kernel,
                    enum key key);
void lbi_keys_free(struct lb_diff *diff);

/* ---- pairing.c ---- */

/* The keys that a group of kernels has in common. With a target, they also share their format. */
struct likeness {
    enum key name[SIDES], target, origin;
};

struct group_entry {
    size_t name, format, target, origin;
    enum lb_stage side;
    struct diff_kernel *kernel;
    const struct lb_record *record;
};

struct group {
    struct lb_diff *diff;
    struct group_entry *of[SIDES];
    size_t count[SIDES];
};

enum which { UNPAIRED, PAIRED_TOO };
typedef void group_fn(const struct group *group, const void *user);

/* Calls `on_group` for each group that has kernels of both builds. */
void lbi_for_each_group(struct lb_diff *diff, struct likeness likeness, enum which which,
                        group_fn *on_group, const void *user);
void lbi_pair_kernels(struct lb_diff *diff);

/* ---- namesakes.c ---- */

/* Pairs as many as it can. It may reorder the entries. */
void lbi_pair_namesakes(const struct group *group);
/* Equal records end up side by side, and similar ones close. */
void lbi_sort_namesakes(struct group_entry *entries, size_t count);

/* ---- instances.c ---- */

group_fn lbi_pair_instances;
void lbi_pair_lambdas(struct lb_diff *diff, struct likeness likeness);

/* ---- counts.c ---- */

struct lb_diff_result lbi_count_pairs(struct lb_diff *diff);

/* ---- strays.c ---- */

void lbi_judge_strays(struct lb_diff *diff);

#endif
