/* Allocation that does not return on failure. A program has no use for half a result, so when
 * memory runs out it removes its temporary files, stops its children, and exits with status 2. */
#ifndef LB_PROGRAMS_CLI_MEMORY_H
#define LB_PROGRAMS_CLI_MEMORY_H

#include "base/buf.h"

/* `program` is the name for the message. */
void memory_start(const char *program);
/* `undo` is called before that exit, and must not allocate. One at a time; NULL for none. */
void memory_on_failure(void (*undo)(void *user), void *user);
_Noreturn void out_of_memory(void);
/* For what another library has allocated: returns `pointer`, which is then not NULL. */
void *must(void *pointer);

/* A context for base's readers, which free releases. A program has its own copy of base, so that
 * must never get a context from the shared library, where another version may lay it out otherwise.
 */
struct lb_ctx *base_context_new(lb_diag_fn *on_diag, void *user);
/* The one for base's buffers, tables and arenas, whose calls then cannot fail. */
struct lb_ctx *program_memory(void);

static inline struct buf new_buf(void)
{
    return buf_new(program_memory());
}

/* `item` points to each item of the buffer in turn. The buffer must not grow meanwhile. */
#define FOR_EACH_ITEM(type, item, buf)                                                       \
    for (type *item = BUF_ITEMS(buf, type); /* NOLINT(bugprone-macro-parentheses): a type */ \
         (item) && (item) < BUF_ITEMS(buf, type) + BUF_COUNT(buf, type); (item)++)

/* Free what these return. */
void *allocate(size_t count, size_t size); /* zeroed */
char *string_copy(const char *text);
char *string_of(struct slice text);
char *string_printf(const char *format, ...) PRINTF_LIKE(1, 2);
/* `text` with control characters escaped. */
char *escaped_copy(const char *text);

#endif
