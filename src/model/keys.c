#include "model/keys.h"

#include "base/sized.h"
#include "base/text.h"
#include "base/typo.h"

const struct key_row lbi_key_rows[KEY_COUNT] = {
#define KEY(constant, ...) [constant] = {__VA_ARGS__},
#include "model/keys.def"
#undef KEY
};

const struct spelling *lbi_key_for_vendor(enum lb_key key, enum lb_vendor vendor)
{
    const struct spelling *usual =
        key_spelling(key, vendor == LB_NVIDIA ? DIALECT_PTX : DIALECT_AMDGPU);

    if (usual->name)
        return usual;
    return key_spelling(key, vendor == LB_NVIDIA ? DIALECT_NVPTX_IR : DIALECT_AMDGPU_IR);
}

size_t lbi_shape_width(enum key_shape shape)
{
    static const size_t widths[] = {[SHAPE_COUNT] = 1, [SHAPE_RANGE] = 2, [SHAPE_SIZE] = 3};
    return widths[shape];
}

size_t lbi_key_width(enum lb_key key, enum dialect dialect)
{
    if (key_spelling(key, dialect)->conditions & AS_PRODUCT)
        return 1;
    return lbi_shape_width(lbi_key(key)->shape);
}

const char *lb_key_name(enum lb_key key)
{
    return (unsigned)key < KEY_COUNT ? lbi_key(key)->name : NULL;
}

unsigned lb_key_dimensions(enum lb_key key)
{
    return lb_key_name(key) ? (unsigned)lbi_shape_width(lbi_key(key)->shape) : 0;
}

enum lb_status lb_key_describe(enum lb_key key, enum lb_vendor vendor, struct lb_key_info *info)
{
    if (!lb_key_name(key) || (vendor != LB_NVIDIA && vendor != LB_AMD))
        return LB_ERR_USAGE;
    const struct spelling *spelling = lbi_key_for_vendor(key, vendor);
    const struct lb_key_info found = {
        .spelling = spelling->name,
        .summary = spelling->summary,
        .values = spelling->conditions & AS_PRODUCT ? 1 : lb_key_dimensions(key),
        .can_set = spelling->name && !(spelling->conditions & READ_ONLY)};
    return sized_write(info, &found, sizeof found) ? LB_OK : LB_ERR_USAGE;
}

static struct slice without_dot(struct slice name)
{
    return slice_starts(name, ".") ? slice_from(name, 1) : name;
}

enum { NAMES_PER_KEY = 3 };

/* The key's own name and each vendor's, without the dot. Returns how many there are. */
static size_t list_names(enum lb_key key, const char *names[NAMES_PER_KEY])
{
    const char *const all[NAMES_PER_KEY] = {lbi_key(key)->name,
                                            lbi_key_for_vendor(key, LB_NVIDIA)->name,
                                            lbi_key_for_vendor(key, LB_AMD)->name};
    size_t count = 0;

    for (size_t i = 0; i < NAMES_PER_KEY; i++)
        if (all[i])
            names[count++] = (const char *)without_dot(slice_of(all[i])).data;
    return count;
}

static bool is_name_of(struct slice typed, enum lb_key key)
{
    const char *names[NAMES_PER_KEY];
    const size_t count = list_names(key, names);

    for (size_t i = 0; i < count; i++)
        if (lbi_is_spelling_of(without_dot(typed), slice_of(names[i])))
            return true;
    return lbi_key(key)->alias && slice_is(typed, lbi_key(key)->alias);
}

bool lbi_key_parse(struct slice name, enum lb_key *key)
{
    FOR_EACH_KEY (candidate) {
        if (is_name_of(name, candidate)) {
            *key = candidate;
            return true;
        }
    }
    return false;
}

const char *lbi_key_nearest(struct slice name)
{
    const char *names[KEY_COUNT * NAMES_PER_KEY];
    size_t count = 0;

    FOR_EACH_KEY (key)
        count += list_names(key, names + count);
    const char *nearest = lbi_nearest(without_dot(name), names, count);
    return nearest ? nearest : names[0];
}

const struct ir_form *lbi_key_find_ir_form(enum ir_syntax syntax, struct slice name,
                                           enum lb_key *key)
{
    FOR_EACH_KEY (candidate) {
        const struct ir_form *forms = lbi_key(candidate)->ir;
        for (size_t i = 0; i < MOST_IR_FORMS && forms[i].name; i++) {
            if (forms[i].syntax == syntax && slice_is(name, forms[i].name)) {
                *key = candidate;
                return &forms[i];
            }
        }
    }
    return NULL;
}
