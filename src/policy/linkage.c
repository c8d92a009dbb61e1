/* Under separate compilation a device function gets its registers with no regard to its callers in
 * other objects. nvlink then refuses a kernel whose cap is below what any function that it reaches
 * uses: "entry function 'k' with max regcount of 64 calls function 'f' with regcount of 254".
 *
 * Objects come in any order. So each function knows the hungriest one that it reaches so far, and
 * passes any rise on to its callers. A count can rise only 255 times, which bounds the work. */
#include "policy/linkage.h"

#include <stdlib.h>

#include "policy/extern_callee.h"

struct linked_function {
    const char *name;   /* a kernel's label, or a function's symbol; NULL for a bare name */
    const char *symbol; /* only of a kernel */
    struct lb_location place;
    uint32_t cap; /* of a kernel that has yet to be reported; otherwise 0 */
    uint32_t sm;  /* of a kernel */
    bool is_defined;
    bool is_global;          /* so it is compiled with no regard to any caller */
    bool has_unknown_callee; /* it calls through a pointer, or is a name with no definition yet */
    uint32_t registers;      /* of `hungriest` */
    size_t hungriest;
    size_t first_caller; /* in linkage.calls, or NO_INDEX */
};

struct linked_call {
    size_t caller;
    size_t next; /* with the same callee */
};

static struct lb_ctx *context_of(const struct linkage *linkage)
{
    return linkage->strings.ctx;
}

static struct linked_function *function_at(const struct linkage *linkage, size_t index)
{
    return &BUF_ITEMS(linkage->functions, struct linked_function)[index];
}

static const char *keep(struct linkage *linkage, const char *text)
{
    return text ? lbi_arena_copy(&linkage->strings, slice_of(text)) : NULL;
}

static size_t add(struct linkage *linkage, struct linked_function function)
{
    const size_t index = BUF_COUNT(linkage->functions, struct linked_function);

    function.place.file = keep(linkage, function.place.file);
    function.place.member = keep(linkage, function.place.member);
    function.hungriest = index;
    function.first_caller = NO_INDEX;
    if (!ctx_can_go_on(context_of(linkage)))
        return NO_INDEX;
    return lbi_buf_append(&linkage->functions, &function, sizeof function) ? index : NO_INDEX;
}

size_t lbi_linkage_add_kernel(struct linkage *linkage, const struct lb_kernel *kernel)
{
    return add(linkage, (struct linked_function){.name = keep(linkage, kernel_label(kernel)),
                                                 .symbol = keep(linkage, lb_kernel_symbol(kernel)),
                                                 .place = kernel->place,
                                                 .cap = kernel->register_cap,
                                                 .sm = kernel->module->target.sm});
}

size_t lbi_linkage_add_function(struct linkage *linkage, struct slice symbol, uint32_t registers,
                                struct lb_location place)
{
    return add(linkage, (struct linked_function){
                            .name = lbi_arena_copy(&linkage->strings, symbol),
                            .place = place,
                            .registers = (uint32_t)smaller(registers, MAX_THREAD_REGISTERS)});
}

static size_t add_key(struct linkage *linkage, struct slice key)
{
    const size_t known = lbi_table_get(&linkage->by_name, key);

    if (known != NO_INDEX)
        return known;
    const char *kept = lbi_arena_copy(&linkage->strings, key);
    const size_t index = add(linkage, (struct linked_function){0});
    if (index == NO_INDEX || !lbi_table_put(&linkage->by_name, slice_of(kept), index))
        return NO_INDEX;
    return index;
}

size_t lbi_linkage_add_name(struct linkage *linkage, uint32_t sm, struct slice symbol)
{
    struct buf key = buf_new(context_of(linkage));
    size_t index = NO_INDEX;

    if (lbi_buf_printf(&key, "%" PRIu32 " ", sm) && lbi_buf_append_slice(&key, symbol))
        index = add_key(linkage, buf_slice(&key));
    lbi_buf_free(&key);
    if (index != NO_INDEX && !function_at(linkage, index)->is_defined)
        function_at(linkage, index)->has_unknown_callee = lbi_extern_callee_is_linked(symbol);
    return index;
}

void lbi_linkage_add_unknown_call(struct linkage *linkage, size_t caller)
{
    function_at(linkage, caller)->has_unknown_callee = true;
}

static void report(const struct linkage *linkage, const struct linked_function *kernel)
{
    struct lb_ctx *ctx = context_of(linkage);
    const struct linked_function *callee = function_at(linkage, kernel->hungriest);
    struct names names = lbi_names_new(ctx);

    if (lbi_names_set(&names, slice_of(callee->name))) {
        lbi_diag_begin(ctx, AS_WARNING, DIAG_EXTERN_CALLEE, kernel->place,
                       "'%s' is capped at %" PRIu32 " registers on sm_%" PRIu32
                       ", but it calls '%s', which uses %" PRIu32 "; nvlink refuses that",
                       kernel->name, kernel->cap, kernel->sm,
                       lbi_names_label_with_parameters(&names), kernel->registers);
        lbi_diag_note(ctx, callee->place,
                      "it is defined here; compile it with at most %" PRIu32
                      " registers, or give the kernel a bound that allows %" PRIu32,
                      kernel->cap, kernel->registers);
        lbi_diag_end(ctx);
    }
    lbi_names_free(&names);
}

/* Returns whether that raised the caller's count. */
static bool inherit(const struct linkage *linkage, size_t caller, size_t callee)
{
    struct linked_function *to = function_at(linkage, caller);
    const struct linked_function *from = function_at(linkage, callee);

    if (from->registers <= to->registers)
        return false;
    to->registers = from->registers;
    to->hungriest = from->hungriest;
    if (to->cap > 0 && to->registers > to->cap) {
        report(linkage, to);
        to->cap = 0;
    }
    return true;
}

static void pass_on(const struct linkage *linkage, size_t raised)
{
    const struct linked_call *calls = BUF_ITEMS(linkage->calls, struct linked_call);
    struct buf queue = buf_new(context_of(linkage));

    lbi_buf_append(&queue, &raised, sizeof raised);
    for (size_t done = 0; done < BUF_COUNT(queue, size_t); done++) {
        const size_t callee = BUF_ITEMS(queue, size_t)[done];
        for (size_t i = function_at(linkage, callee)->first_caller; i != NO_INDEX;
             i = calls[i].next)
            if (inherit(linkage, calls[i].caller, callee))
                lbi_buf_append(&queue, &calls[i].caller, sizeof calls[i].caller);
    }
    lbi_buf_free(&queue);
}

bool lbi_linkage_add_call(struct linkage *linkage, size_t caller, size_t callee)
{
    const struct linked_call call = {caller, function_at(linkage, callee)->first_caller};

    if (!lbi_buf_append(&linkage->calls, &call, sizeof call))
        return false;
    function_at(linkage, callee)->first_caller = BUF_COUNT(linkage->calls, struct linked_call) - 1;
    if (inherit(linkage, caller, callee))
        pass_on(linkage, caller);
    return ctx_can_go_on(context_of(linkage));
}

/* One program has one definition of a name, so the first stands. */
bool lbi_linkage_define(struct linkage *linkage, size_t name, size_t function)
{
    function_at(linkage, function)->is_global = true;
    if (function_at(linkage, name)->is_defined)
        return true;
    function_at(linkage, name)->is_defined = true;
    function_at(linkage, name)->has_unknown_callee = false;
    return lbi_linkage_add_call(linkage, name, function);
}

/* ---- What no bound on a kernel changes ---- */

/* Returns whether that is news for the caller. */
static bool inherit_link(struct lb_link *to, const struct lb_link *from)
{
    const bool is_news = from->registers > to->registers || (to->is_whole && !from->is_whole);

    if (from->registers > to->registers) {
        to->registers = from->registers;
        to->callee = from->callee;
    }
    to->is_whole = to->is_whole && from->is_whole;
    return is_news;
}

/* ptxas fits a static function into its callers' caps, so counts start at the global ones. */
static void fill_links(const struct linkage *linkage, struct lb_link *links, size_t count)
{
    const struct linked_call *calls = BUF_ITEMS(linkage->calls, struct linked_call);
    struct buf queue = buf_new(context_of(linkage));

    for (size_t i = 0; i < count; i++) {
        const struct linked_function *function = function_at(linkage, i);
        links[i] = (struct lb_link){.symbol = function->symbol,
                                    .sm = function->sm,
                                    .all_registers = function->registers,
                                    .is_whole = !function->has_unknown_callee};
        if (function->is_global && function->registers > 0) {
            links[i].registers = function->registers;
            links[i].callee = function_at(linkage, function->hungriest)->name;
        }
        lbi_buf_append(&queue, &i, sizeof i);
    }
    for (size_t done = 0; done < BUF_COUNT(queue, size_t); done++) {
        const size_t callee = BUF_ITEMS(queue, size_t)[done];
        for (size_t i = function_at(linkage, callee)->first_caller; i != NO_INDEX;
             i = calls[i].next)
            if (inherit_link(&links[calls[i].caller], &links[callee]))
                lbi_buf_append(&queue, &calls[i].caller, sizeof calls[i].caller);
    }
    lbi_buf_free(&queue);
}

void lbi_linkage_list(const struct linkage *linkage, lb_link_fn *on_link, void *user)
{
    const size_t count = BUF_COUNT(linkage->functions, struct linked_function);
    struct lb_link *links =
        count > 0 ? lbi_ctx_allocate(context_of(linkage), count, sizeof *links) : NULL;

    if (!links)
        return;
    fill_links(linkage, links, count);
    for (size_t i = 0; i < count && ctx_can_go_on(context_of(linkage)); i++)
        if (links[i].symbol)
            on_link(user, &links[i]);
    free(links);
}
