#include "model/bounds.h"

#include <stdio.h>

#include "base/text.h"
#include "base/typo.h"

uint64_t lbi_bound_product(struct bound bound)
{
    uint64_t product = 0;

    if (__builtin_mul_overflow((uint64_t)bound.dim[0] * bound.dim[1], bound.dim[2], &product))
        return UINT64_MAX;
    return product;
}

struct bound lbi_bound_from_values(const uint32_t *values, size_t count, bool sycl_order)
{
    struct bound bound = bound_count(1);
    for (size_t i = 0; i < count; i++)
        bound.dim[i] = values[sycl_order ? count - 1 - i : i];
    return bound;
}

struct bound lbi_bound_for_key(enum lb_key key, const uint32_t *values, size_t count,
                               bool sycl_order)
{
    if (lbi_key(key)->shape == SHAPE_RANGE)
        return (struct bound){{values[0], count > 1 ? values[1] : LB_NO_MAXIMUM, 1}};
    return lbi_bound_from_values(values, count, sycl_order);
}

bool lbi_number_check_typing(struct lb_ctx *ctx, struct lb_location at, const char *name,
                             struct slice text, bool is_list)
{
    const struct look_alike *stray = lbi_look_alike_in(text);

    if (lbi_has_digit_groups(text, is_list))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "invalid %s '%.*s': write a whole number, without a thousands separator",
                         name, SLICE_ARGS(text));
    if (stray)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at, "invalid %s '%.*s': it holds %s; %s", name,
                         SLICE_ARGS(text), stray->name, stray->cure);
    return true;
}

bool lbi_number_parse(struct lb_ctx *ctx, struct lb_location at, const char *name,
                      struct slice text, struct number_range range, uint64_t *value)
{
    struct slice digits = lbi_text_trim(text);

    if (!lbi_number_check_typing(ctx, at, name, text, false))
        return false;
    if (range.is_percent && slice_ends(digits, "%"))
        digits = lbi_text_trim(slice_range(digits, 0, digits.length - 1));
    if (!lbi_text_digits(digits, 10, value) || *value < range.least || *value > range.most)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                         "invalid %s '%.*s': expected a whole %s from %" PRIu64 " to %" PRIu64
                         ", in decimal",
                         name, SLICE_ARGS(text), range.is_percent ? "percentage" : "number",
                         range.least, range.most);
    return true;
}

/* A comma, unless the text has none and is like "16x8" or "16 X 8". */
static uint8_t find_separator(struct slice text)
{
    if (slice_find(text, 0, ',') < text.length)
        return ',';
    for (size_t i = 1; i < text.length; i++) {
        const uint8_t before = text.data[i - 1];
        if (to_lower(text.data[i]) == 'x' && (is_digit(before) || is_blank(before)))
            return text.data[i];
    }
    return ',';
}

struct values {
    uint32_t of[3];
    size_t count;
};

/* Reads from 1 to `width` values. */
static bool parse_values(struct lb_ctx *ctx, struct lb_location at, const char *name, size_t width,
                         struct slice text, struct values *values)
{
    static const char *const most[] = {
        [1] = "one value", [2] = "at most two values", [3] = "at most three values"};
    static const char *const forms[] = {
        [1] = "a whole number", [2] = "MIN[,MAX], each", [3] = "X[,Y[,Z]], each"};
    const uint8_t separator = find_separator(text);
    struct slice item;

    *values = (struct values){.count = 0};
    if (!lbi_number_check_typing(ctx, at, name, text, width > 1))
        return false;
    for (struct slice rest = text; lbi_text_next_item(&rest, separator, &item);) {
        uint64_t value = 0;
        if (values->count == width)
            return diag_fail(ctx, DIAG_INVALID_VALUE, at, "invalid %s '%.*s': it takes %s", name,
                             SLICE_ARGS(text), most[width]);
        if (!lbi_text_digits(item, 10, &value) || value == 0 || value > UINT32_MAX)
            return diag_fail(ctx, DIAG_INVALID_VALUE, at,
                             "invalid %s '%.*s': expected %s from 1 to 4294967295, in decimal",
                             name, SLICE_ARGS(text), forms[width]);
        values->of[values->count++] = (uint32_t)value;
    }
    return true;
}

bool lbi_bound_parse(struct lb_ctx *ctx, struct lb_location at, enum lb_key key, struct slice text,
                     bool sycl_order, struct bound *bound)
{
    struct values values;

    if (!parse_values(ctx, at, lb_key_name(key), lb_key_dimensions(key), text, &values))
        return false;
    *bound = lbi_bound_for_key(key, values.of, values.count, sycl_order);
    if (lbi_key(key)->shape == SHAPE_RANGE && bound->dim[0] > bound->dim[1])
        return diag_fail(ctx, DIAG_INVALID_VALUE, at, "invalid %s '%.*s': MIN is above MAX",
                         lb_key_name(key), SLICE_ARGS(text));
    return true;
}

bool lbi_size_parse(struct lb_ctx *ctx, struct lb_location at, const char *name, struct slice text,
                    bool sycl_order, struct bound *size)
{
    struct values values;

    if (!parse_values(ctx, at, name, lbi_shape_width(SHAPE_SIZE), text, &values))
        return false;
    *size = lbi_bound_from_values(values.of, values.count, sycl_order);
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

struct bound_string lbi_value_format(enum lb_key key, struct bound value)
{
    struct bound_string out;

    if (lbi_key(key)->shape != SHAPE_RANGE)
        return lbi_bound_format(value);
    if (value.dim[1] == LB_NO_MAXIMUM)
        return lbi_bound_format(bound_count(value.dim[0]));
    (void)snprintf(out.text, sizeof out.text, "%" PRIu32 ",%" PRIu32, value.dim[0], value.dim[1]);
    return out;
}
