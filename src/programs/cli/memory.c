#include "programs/cli/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/signals.h"
#include "programs/cli/status.h"

static const char *program_name = "launchbounds";
static void (*undo_work)(void *user);
static void *undo_user;

void memory_start(const char *program)
{
    program_name = program;
}

void memory_on_failure(void (*undo)(void *user), void *user)
{
    undo_work = undo;
    undo_user = user;
}

void out_of_memory(void)
{
    signals_clean_up();
    if (undo_work)
        undo_work(undo_user);
    (void)fprintf(stderr, "%s: error: out of memory [out-of-memory]\n", program_name);
    /* Not exit: what waits in a stream's buffer may end in half a record. */
    _Exit(EXIT_TROUBLE);
}

void *must(void *pointer)
{
    if (!pointer)
        out_of_memory();
    return pointer;
}

struct lb_ctx *base_context_new(lb_diag_fn *on_diag, void *user)
{
    return must(lbi_context_new(on_diag, user));
}

static void give_up(void *user, const struct lb_diag *diag)
{
    (void)user, (void)diag;
    out_of_memory();
}

struct lb_ctx *program_memory(void)
{
    static struct lb_ctx *memory;

    if (!memory)
        memory = base_context_new(give_up, NULL);
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size));
}

char *string_copy(const char *text)
{
    return string_of(slice_of(text));
}

char *string_of(struct slice text)
{
    char *copy = allocate(text.length + 1, 1);

    if (text.length > 0)
        memcpy(copy, text.data, text.length);
    return copy;
}

char *string_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        out_of_memory();
    char *text = allocate((size_t)length + 1, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

char *escaped_copy(const char *text)
{
    /* Nearly always nothing needs an escape, and the first try fits. */
    const size_t size = strlen(text) + 1;
    char *copy = must(malloc(size));
    const size_t needed = lb_escape(text, copy, size) + 1;

    if (needed > size) {
        copy = must(realloc(copy, needed));
        lb_escape(text, copy, needed);
    }
    return copy;
}
