/* Compares a shipped cubin with one that ptxas has just made. */
#ifndef LB_FORMAT_CUBIN_SAMENESS_H
#define LB_FORMAT_CUBIN_SAMENESS_H

#include "base/table.h"
#include "format/elf/object.h"

struct cubin_origin {
    unsigned release; /* of the ptxas that compiled it: 129 for 12.9; or 0 */
    bool is_from_nvlink;
};

bool lbi_cubin_read_origin(struct object *cubin, struct cubin_origin *origin);

/* Whether all sections are equal, except those that only say how ptxas was started. */
bool lbi_cubin_is_same(const struct object *shipped, const struct object *made);

bool lbi_cubin_has_compat_of_same_length(const struct object *shipped, const struct object *made);

struct changed_code {
    struct slice kernel;   /* its symbol; empty if nothing has changed */
    struct slice function; /* the kernel itself, or one that it calls */
};

/* Finds a kernel that is gone; or one that is not in `edited`, and whose code differs. */
bool lbi_cubin_find_changed_code(struct object *shipped, struct object *made,
                                 const struct table *edited, struct changed_code *changed);

#endif
