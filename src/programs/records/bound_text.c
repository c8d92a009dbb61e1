#include "programs/records/bound_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

unsigned value_length(enum lb_key key, const uint32_t value[3])
{
    const unsigned dimensions = lb_key_dimensions(key);

    return dimensions == 2 && value[1] == LB_NO_MAXIMUM ? 1 : dimensions;
}

struct value_text value_text(enum lb_key key, const uint32_t value[3])
{
    const unsigned length = value_length(key, value);
    struct value_text out;

    if (length == 2)
        (void)snprintf(out.text, sizeof out.text, "%" PRIu32 ",%" PRIu32, value[0], value[1]);
    else if (length == 1 || (value[1] == 1 && value[2] == 1))
        (void)snprintf(out.text, sizeof out.text, "%" PRIu32, value[0]);
    else
        (void)snprintf(out.text, sizeof out.text, "%" PRIu32 ",%" PRIu32 ",%" PRIu32, value[0],
                       value[1], value[2]);
    return out;
}

struct bounds_text bounds_text(const struct lb_bound bounds[LB_KEY_ROOM])
{
    struct bounds_text out = {"-"};
    size_t length = 0;

    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        const enum lb_presence presence = bounds[key].presence;
        if (presence == LB_ABSENT)
            continue;
        (void)snprintf(out.text + length, sizeof out.text - length, "%s%s=%s",
                       length > 0 ? " " : "", lb_key_name(key),
                       presence == LB_UNKNOWN ? "unknown"
                                              : value_text(key, bounds[key].value).text);
        length = strlen(out.text);
    }
    return out;
}
