#include "programs/cli/new_string.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *string_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *text = malloc((size_t)length + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

char *escaped_copy(const char *text)
{
    /* Nearly always nothing needs an escape, and the first try fits. */
    const size_t size = strlen(text) + 1;
    char *copy = malloc(size);

    if (!copy)
        return NULL;
    const size_t needed = lb_escape(text, copy, size) + 1;
    if (needed <= size)
        return copy;
    free(copy);
    copy = malloc(needed);
    if (copy)
        lb_escape(text, copy, needed);
    return copy;
}
