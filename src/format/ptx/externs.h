/* The .extern functions of a module, and the calls to them. */
#ifndef LB_FORMAT_PTX_EXTERNS_H
#define LB_FORMAT_PTX_EXTERNS_H

#include "base/arena.h"
#include "base/table.h"
#include "format/ptx/cursor.h"
#include "policy/policy.h"

struct externs {
    struct arena strings;
    struct buf names;     /* const char *, into `strings` */
    struct table by_name; /* indices into `names` */
    size_t longest_name;
};

struct externs lbi_externs_new(struct lb_ctx *ctx);
void lbi_externs_free(struct externs *externs);
/* Adds the function whose name the cursor stands at, and moves past the name. */
bool lbi_externs_read_name(struct externs *externs, struct cursor *cursor);
/* The cursor stands at what may be a call, and stays there. Fills in `call` if it is a call to one
 * of these functions. */
bool lbi_externs_read_call(const struct externs *externs, struct cursor *cursor,
                           struct extern_call *call);

static inline bool externs_are_empty(const struct externs *externs)
{
    return externs->names.length == 0;
}

#endif
