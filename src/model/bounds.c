#include "model/bounds.h"

#include <stdio.h>

#include "base/text.h"

uint64_t lbi_bound_product(struct bound bound)
{
    uint64_t product = 0;
    return __builtin_mul_overflow((uint64_t)bound.dim[0] * bound.dim[1], bound.dim[2], &product)
               ? UINT64_MAX
               : product;
}

struct bound lbi_bound_from_values(const uint32_t *values, size_t count, bool sycl_order)
{
    struct bound bound = bound_count(1);
    for (size_t i = 0; i < count; i++)
        bound.dim[i] = values[sycl_order ? count - 1 - i : i];
    return bound;
}

bool lbi_bound_parse(struct lb_ctx *ctx, struct lb_location at, enum lb_key key, struct slice text,
                     bool sycl_order, struct bound *bound)
{
    uint8_t separator = ',';
    uint32_t values[3];
    size_t count = 0;
    struct slice rest = text;
    struct slice item;

    const bool has_comma = slice_find(text, 0, ',') < text.length;
    for (size_t i = 0; i < text.length && !has_comma; i++)
        if ((text.data[i] | 32) == 'x' && i > 0 &&
            (is_digit(text.data[i - 1]) || is_blank(text.data[i - 1])))
            separator = text.data[i];
    while (lbi_text_next_item(&rest, separator, &item)) {
        uint64_t value = 0;
        if (count == lb_key_dimensions(key))
            return diag_fail(ctx, DIAG_INVALID_VALUE, at, "invalid %s '%.*s': it takes %s",
                             lb_key_name(key), SLICE_ARGS(text),
                             count == 1 ? "one value" : "at most three values");
        if (!lbi_text_digits(item, 10, &value) || value == 0 || value > UINT32_MAX)
            return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                             "invalid %s '%.*s': expected %s from 1 to 4294967295, in decimal",
                             lb_key_name(key), SLICE_ARGS(text),
                             lb_key_dimensions(key) == 1 ? "a whole number" : "X[,Y[,Z]], each");
        values[count++] = (uint32_t)value;
    }
    *bound = lbi_bound_from_values(values, count, sycl_order);
    return true;
}

struct bound_string lbi_bound_format(struct bound bound)
{
    struct bound_string out;
    if (bound.dim[1] == 1 && bound.dim[2] == 1)
        (void)snprintf(out.text, sizeof out.text, "%" PRIu32, bound.dim[0]);
    else
        (void)snprintf(out.text, sizeof out.text, "%" PRIu32 ",%" PRIu32 ",%" PRIu32, bound.dim[0],
                       bound.dim[1], bound.dim[2]);
    return out;
}
