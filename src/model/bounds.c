#include "model/bounds.h"

#include <stdio.h>

#include "base/text.h"

/* Indexed by enum lb_vendor. */
enum { SPELLINGS = 3 };

static const char *const key_names[KEY_COUNT][SPELLINGS] = {
    [LB_MAX_THREADS] = {"max_threads", ".maxntid", ".max_flat_workgroup_size"},
    [LB_REQUIRED_THREADS] = {"required_threads", ".reqntid", ".reqd_workgroup_size"},
    [LB_HINT_THREADS] = {"hint_threads", NULL, ".workgroup_size_hint"},
    [LB_MIN_BLOCKS] = {"min_blocks", ".minnctapersm", NULL},
    [LB_MAX_REGISTERS] = {"max_registers", ".maxnreg", NULL},
    [LB_MAX_CLUSTER_BLOCKS] = {"max_cluster_blocks", ".maxclusterrank", NULL},
    [LB_REQUIRED_CLUSTER_BLOCKS] = {"required_cluster_blocks", ".reqnctapercluster",
                                    ".cluster_dims"},
};

const char *lb_key_name(enum lb_key key)
{
    return (unsigned)key < KEY_COUNT ? key_names[key][LB_ANY_VENDOR] : NULL;
}

unsigned lb_key_dimensions(enum lb_key key)
{
    return key == LB_MIN_BLOCKS || key == LB_MAX_REGISTERS || key == LB_MAX_CLUSTER_BLOCKS ? 1 : 3;
}

const char *lbi_key_spelling(enum lb_key key, enum lb_vendor vendor)
{
    return key_names[key][vendor];
}

static struct slice without_dot(struct slice name)
{
    return slice_starts(name, ".") ? slice_from(name, 1) : name;
}

static bool same_name(struct slice typed, struct slice name)
{
    if (typed.length != name.length)
        return false;
    for (size_t i = 0; i < name.length; i++)
        if ((typed.data[i] == '-' ? '_' : typed.data[i]) != name.data[i])
            return false;
    return true;
}

bool lbi_key_parse(struct slice name, enum lb_key *key)
{
    FOR_EACH_KEY (candidate) {
        for (size_t i = 0; i < SPELLINGS; i++) {
            const char *spelling = key_names[candidate][i];
            if (spelling && same_name(without_dot(name), without_dot(slice_of(spelling)))) {
                *key = candidate;
                return true;
            }
        }
    }
    /* The short option is a spelling that users will know. */
    *key = LB_REQUIRED_THREADS;
    return slice_is(name, "reqd");
}

const char *lbi_key_nearest(struct slice name)
{
    const char *names[KEY_COUNT * SPELLINGS];
    size_t count = 0;

    FOR_EACH_KEY (key)
        for (size_t i = 0; i < SPELLINGS; i++)
            if (key_names[key][i])
                names[count++] = (const char *)without_dot(slice_of(key_names[key][i])).data;
    return lbi_text_nearest(without_dot(name), names, count);
}

enum lb_key lbi_key_partner(enum lb_key key)
{
    switch (key) {
    case LB_MAX_THREADS:
        return LB_REQUIRED_THREADS;
    case LB_REQUIRED_THREADS:
        return LB_MAX_THREADS;
    case LB_MAX_CLUSTER_BLOCKS:
        return LB_REQUIRED_CLUSTER_BLOCKS;
    case LB_REQUIRED_CLUSTER_BLOCKS:
        return LB_MAX_CLUSTER_BLOCKS;
    default:
        return key;
    }
}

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
