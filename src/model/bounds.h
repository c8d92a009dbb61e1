/* The value of a key. */
#ifndef LB_MODEL_BOUNDS_H
#define LB_MODEL_BOUNDS_H

#include "base/diag.h"
#include "model/keys.h"

enum { MAX_BLOCK_THREADS = 1024 };

/* A size in x, y, z order; a count is {N, 1, 1}. An x of 0 means absent. */
struct bound {
    uint32_t dim[3];
};

static inline struct bound bound_none(void)
{
    return (struct bound){{0, 0, 0}};
}

static inline struct bound bound_count(uint64_t count)
{
    return (struct bound){{(uint32_t)smaller(count, UINT32_MAX), 1, 1}};
}

static inline bool bound_is_set(struct bound bound)
{
    return bound.dim[0] != 0;
}

static inline bool bound_equal(struct bound a, struct bound b)
{
    return a.dim[0] == b.dim[0] && a.dim[1] == b.dim[1] && a.dim[2] == b.dim[2];
}

/* Saturates at UINT64_MAX. */
uint64_t lbi_bound_product(struct bound bound);
/* Pads 1 to 3 values with 1s. SYCL's order is reversed first. */
struct bound lbi_bound_from_values(const uint32_t *values, size_t count, bool sycl_order);
/* The same for a value of `key`. A range of one value has no upper end. */
struct bound lbi_bound_for_key(enum lb_key key, const uint32_t *values, size_t count,
                               bool sycl_order);
/* Reads "16", "16,8" or "16x8x2" for `key`, and reports what is wrong with it. */
bool lbi_bound_parse(struct lb_ctx *ctx, struct lb_location at, enum lb_key key, struct slice text,
                     bool sycl_order, struct bound *bound);
/* The same for a size that is no key's. Messages call it `name`. */
bool lbi_size_parse(struct lb_ctx *ctx, struct lb_location at, const char *name, struct slice text,
                    bool sycl_order, struct bound *size);

struct number_range {
    uint64_t least, most;
    bool is_percent; /* a '%' may follow */
};

bool lbi_number_parse(struct lb_ctx *ctx, struct lb_location at, const char *name,
                      struct slice text, struct number_range range, uint64_t *value);
/* Refuses a thousands separator, and characters that only look right. In a list, commas may also
 * part values. */
bool lbi_number_check_typing(struct lb_ctx *ctx, struct lb_location at, const char *name,
                             struct slice text, bool is_list);

struct bound_string {
    char text[36];
};

/* "256" or "16,8,1". */
struct bound_string lbi_bound_format(struct bound bound);
#define BOUND_TEXT(bound) (lbi_bound_format(bound).text)
/* The same for a value of any shape. A range is "2" or "2,4". */
struct bound_string lbi_value_format(enum lb_key key, struct bound value);
#define VALUE_TEXT(key, value) (lbi_value_format(key, value).text)

#endif
