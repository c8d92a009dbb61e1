/* .nv.callgraph is an array of struct entry, in parts. An entry with no caller starts a part, and
 * its second word says which. This was found by comparing cubins with their sources.
 *
 * Many kernels may call one large tree of functions, so walking it for each could take quadratic
 * time. The walks of one cubin therefore share an allowance of steps that follows the file's size,
 * and that no real code comes near. A walk that runs out says that it is incomplete. */
#include "format/cubin/calls.h"

#include <stdlib.h>

#include "format/cubin/record.h"
#include "format/elf/field.h"

struct entry {
    uint32_t caller; /* 0: a symbol */
    uint32_t callee; /* 4: a symbol in PART_DIRECT, and a prototype in PART_INDIRECT */
};

/* The other parts say whose address is taken, and by whom. */
#define PART_DIRECT UINT32_C(0xffffffff)
#define PART_INDIRECT UINT32_C(0xfffffffd)

enum { STEPS_PER_BYTE = 4 };

/* Edges are numbered from 1, so that 0 ends a list. */
struct call_node {
    size_t first_edge;
    uint32_t last_walk; /* that reached it */
    bool calls_indirectly;
};

struct call_edge {
    size_t next;
    uint32_t callee;
};

static bool allocate(struct calls *calls, struct lb_ctx *ctx, size_t symbols, size_t entries)
{
    calls->nodes = lbi_ctx_allocate(ctx, symbols, sizeof *calls->nodes);
    if (!calls->nodes)
        return false;
    calls->edges = lbi_ctx_allocate(ctx, entries + 1, sizeof *calls->edges);
    if (!calls->edges)
        return false;
    calls->queue = lbi_ctx_allocate(ctx, symbols, sizeof *calls->queue);
    return calls->queue != NULL;
}

static bool fail_at(const struct object *elf, size_t section, size_t offset, const char *cause)
{
    return diag_fail(elf->ctx, DIAG_MALFORMED,
                     at_offset(elf->file, elf->sections[section].sh_offset + offset),
                     "an entry of the call graph is damaged: it %s", cause);
}

bool lbi_cubin_calls_read(struct calls *calls, struct object *elf,
                          const struct symbol_table *symbols)
{
    const size_t section = lbi_object_find_section(elf, SECTION_CUDA_CALLGRAPH);
    uint32_t part = PART_DIRECT;
    size_t edge_count = 0;
    struct slice bytes;

    *calls = (struct calls){.is_recorded = section != SHN_UNDEF,
                            .steps_left = (uint64_t)elf->image.length * STEPS_PER_BYTE};
    if (!calls->is_recorded)
        return true;
    if (!lbi_object_take_section(elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at += sizeof(struct entry)) {
        const struct slice entry = slice_from(bytes, at);
        const uint32_t caller = (uint32_t)FIELD_READ(entry, struct entry, caller);
        const uint32_t callee = (uint32_t)FIELD_READ(entry, struct entry, callee);
        if (entry.length < sizeof(struct entry))
            return fail_at(elf, section, at, "ends past its section");
        if (caller == STN_UNDEF) {
            part = callee;
            continue;
        }
        if (part != PART_DIRECT && part != PART_INDIRECT)
            continue;
        if (caller >= symbols->count || (part == PART_DIRECT && callee >= symbols->count))
            return fail_at(elf, section, at, "names a symbol that does not exist");
        if (!calls->nodes) {
            if (!allocate(calls, elf->ctx, symbols->count, bytes.length / sizeof(struct entry)))
                return false;
        }
        struct call_node *node = &calls->nodes[caller];
        if (part == PART_INDIRECT) {
            node->calls_indirectly = true;
            continue;
        }
        edge_count++;
        calls->edges[edge_count] = (struct call_edge){.next = node->first_edge, .callee = callee};
        node->first_edge = edge_count;
    }
    return true;
}

/* Queues those callees of `caller` that this walk has not met. */
static void visit(struct calls *calls, size_t caller, struct callees *found)
{
    if (calls->nodes[caller].calls_indirectly)
        found->has_indirect_call = true;
    for (size_t i = calls->nodes[caller].first_edge; i != 0; i = calls->edges[i].next) {
        const uint32_t callee = calls->edges[i].callee;
        if (calls->steps_left == 0) {
            found->is_complete = false;
            return;
        }
        calls->steps_left--;
        if (calls->nodes[callee].last_walk == calls->walks)
            continue;
        calls->nodes[callee].last_walk = calls->walks;
        calls->queue[found->count] = callee;
        found->count++;
    }
}

struct callees lbi_cubin_calls_walk(struct calls *calls, size_t caller)
{
    struct callees found = {.symbols = calls->queue, .is_complete = calls->is_recorded};

    if (!calls->nodes)
        return found;
    calls->walks++;
    calls->nodes[caller].last_walk = calls->walks;
    visit(calls, caller, &found);
    for (size_t i = 0; i < found.count; i++)
        visit(calls, calls->queue[i], &found);
    return found;
}

bool lbi_cubin_calls_next(const struct calls *calls, size_t caller, size_t *cursor, size_t *callee)
{
    if (!calls->nodes)
        return false;
    *cursor = *cursor == 0 ? calls->nodes[caller].first_edge : calls->edges[*cursor].next;
    *callee = calls->edges[*cursor].callee;
    return *cursor != 0;
}

bool lbi_cubin_calls_are_direct(const struct calls *calls, size_t caller)
{
    return calls->is_recorded && !(calls->nodes && calls->nodes[caller].calls_indirectly);
}

void lbi_cubin_calls_free(struct calls *calls)
{
    free(calls->nodes);
    free(calls->edges);
    free(calls->queue);
}
