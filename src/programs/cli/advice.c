#include "programs/cli/advice.h"

#include <stdio.h>
#include <string.h>

const char *advice_add(const struct advice *table, const struct lb_diag *diag, char *buffer,
                       size_t capacity)
{
    if (!table || !diag->remedy)
        return diag->message;
    for (const struct advice *row = table; row->remedy; row++) {
        if (strcmp(row->remedy, diag->remedy) != 0)
            continue;
        if (row->after_subject)
            (void)snprintf(buffer, capacity, "%s%s%s%s", diag->message, row->text,
                           diag->remedy_subject, row->after_subject);
        else
            (void)snprintf(buffer, capacity, "%s%s", diag->message, row->text);
        return buffer;
    }
    return diag->message;
}
