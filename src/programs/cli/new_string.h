/* Strings on the heap. Each function returns NULL when out of memory. */
#ifndef LB_PROGRAMS_CLI_NEW_STRING_H
#define LB_PROGRAMS_CLI_NEW_STRING_H

#include "base/diag.h"

char *string_printf(const char *format, ...) PRINTF_LIKE(1, 2);
/* `text` with control characters escaped. */
char *escaped_copy(const char *text);

#endif
