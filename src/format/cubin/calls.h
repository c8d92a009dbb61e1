/* Which functions a kernel calls, from .nv.callgraph. Inner functions are not in it. */
#ifndef LB_FORMAT_CUBIN_CALLS_H
#define LB_FORMAT_CUBIN_CALLS_H

#include "format/elf/symbols.h"

struct calls {
    bool is_recorded;
    struct call_node *nodes; /* by symbol; NULL if nothing calls anything */
    struct call_edge *edges;
    uint32_t *queue;
    uint32_t walks;
    uint64_t steps_left;
};

/* All that one function calls, directly or through others. Valid until the next walk. */
struct callees {
    const uint32_t *symbols; /* each one once */
    size_t count;
    bool has_indirect_call; /* whose targets are not among them */
    bool is_complete;
};

/* Free `calls` whether or not this succeeds. */
bool lbi_cubin_calls_read(struct calls *calls, struct object *elf,
                          const struct symbol_table *symbols);
struct callees lbi_cubin_calls_walk(struct calls *calls, size_t caller);
/* Gives the direct callees in turn. Start with a cursor of 0. */
bool lbi_cubin_calls_next(const struct calls *calls, size_t caller, size_t *cursor, size_t *callee);
/* Whether those are known to be all that it calls. */
bool lbi_cubin_calls_are_direct(const struct calls *calls, size_t caller);
void lbi_cubin_calls_free(struct calls *calls);

#endif
