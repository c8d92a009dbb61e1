/* What a baseline holds of one kernel, and how two such records differ. */
#ifndef LB_PROGRAMS_EDIT_SNAPSHOT_H
#define LB_PROGRAMS_EDIT_SNAPSHOT_H

#include <stdbool.h>

#include "launchbounds.h"

/* Room for every enum lb_key. */
enum { MOST_KEYS = 10 };

struct stated_bound {
    enum lb_presence presence;
    uint32_t value[3];
};

/* An AMDGPU kernel as its metadata alone has it, which is all that 0.2.0 read. */
struct noted {
    struct lb_resources use; /* at the block that the occupancy is for */
    uint32_t spills;
};

/* Each number may be LB_NOT_RECORDED, and all are unless the kernel is compiled. */
struct measures {
    struct stated_bound bounds[MOST_KEYS];
    bool is_compiled;
    bool is_from_0_2; /* saved only */
    uint32_t registers, scalar_registers, shared_bytes, stack_bytes, spills, scalar_spills,
        launchable_threads;
    uint32_t threads, percent; /* the occupancy, and the block that it is for */
    struct noted noted;        /* of the input only; all zero unless it is AMDGPU code */
};

struct snapshot {
    const char *format, *arch, *symbol;
    struct lb_location place;
    struct measures measures;
    struct snapshot *partner; /* the same kernel on the other side, or NULL */
    bool is_unchanged;        /* saved only: the input has its like, so it needs no partner */
};

enum change_kind {
    CHANGE_WORSE,
    CHANGE_BETTER,
    CHANGE_UNKNOWN, /* the baseline has a figure that cannot be compared */
    CHANGE_IMPLIED  /* the same, but other figures stand in for it */
};

struct change {
    enum change_kind kind;
    char text[200];
};

struct changes {
    size_t count;
    struct change
        list[MOST_KEYS + 5]; /* and two kinds of spills, stack, launchable threads and occupancy */
};

struct measures measures_none(void);
struct measures measures_of(const struct lb_kernel *kernel);
bool measures_are_equal(const struct measures *saved, const struct measures *now);
void snapshots_compare(const struct snapshot *saved, const struct snapshot *now,
                       struct changes *changes);
bool changes_include(const struct changes *changes, enum change_kind kind);

static inline bool is_snapshot_key(enum lb_key key)
{
    return (size_t)key < MOST_KEYS && lb_key_name(key);
}

#endif
