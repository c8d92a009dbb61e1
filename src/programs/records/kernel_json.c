#include "programs/records/kernel_json.h"

#include <stdio.h>

#include "programs/records/bound_text.h"

#define FOR_EACH_FIELD(field) \
    for (enum lb_field field = LB_FIELD_REGISTERS; lb_field_describe(field); (field)++)

json_t *kernel_json_bound(enum lb_key key, const uint32_t value[3])
{
    if (lb_key_dimensions(key) == 1)
        return json_count(value[0]);
    json_t *size = json_array();
    for (size_t i = 0; i < value_length(key, value); i++)
        record_append(size, json_count(value[i]));
    return size;
}

static void add_bounds(json_t *record, const struct lb_record *kernel)
{
    json_t *bounds = record_set(record, "bounds", json_object());
    json_t *unknown = NULL;

    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        const struct lb_bound *bound = &kernel->bounds[key];
        if (bound->presence == LB_UNKNOWN) {
            if (!unknown)
                unknown = record_set(record, "unknown", json_array());
            record_append(unknown, json_text(lb_key_name(key)));
        } else if (bound->presence == LB_PRESENT) {
            record_set(bounds, lb_key_name(key), kernel_json_bound(key, bound->value));
        }
    }
}

static json_t *json_figure(const struct lb_record *kernel, enum lb_field field)
{
    return json_number_if(kernel->figures[field] != LB_NOT_RECORDED, kernel->figures[field]);
}

static void add_amdgpu_occupancy(json_t *object, const struct lb_record *kernel)
{
    const bool is_at_flat_limit =
        kernel->bounds[LB_REQUIRED_THREADS].presence != LB_PRESENT &&
        kernel->figures[LB_FIELD_THREADS] == kernel->bounds[LB_MAX_THREADS].value[0];

    record_set(object, "at_flat_limit", json_boolean(is_at_flat_limit));
    record_set(object, "vgprs", json_figure(kernel, LB_FIELD_REGISTERS));
    record_set(object, "sgprs", json_figure(kernel, LB_FIELD_SCALAR_REGISTERS));
    record_set(object, "lds_bytes", json_figure(kernel, LB_FIELD_SHARED_BYTES));
}

static void add_figures(json_t *record, const struct lb_record *kernel)
{
    const bool is_compiled = kernel->flags & LB_COMPILED;
    const bool has_occupancy = kernel->figures[LB_FIELD_PERCENT] != LB_NOT_RECORDED;
    json_t *resources = record_set(record, "resources", is_compiled ? json_object() : json_null());
    json_t *occupancy =
        record_set(record, "occupancy", has_occupancy ? json_object() : json_null());

    FOR_EACH_FIELD (field) {
        const struct lb_field_info *info = lb_field_describe(field);
        if (info->group == LB_IN_RESOURCES && is_compiled)
            record_set(resources, info->name, json_figure(kernel, field));
        if (info->group == LB_IN_OCCUPANCY && has_occupancy)
            record_set(occupancy, info->name, json_figure(kernel, field));
        if (field == LB_FIELD_THREADS && has_occupancy && kernel->vendor == LB_AMD)
            add_amdgpu_occupancy(occupancy, kernel);
    }
    if (has_occupancy)
        record_set(occupancy, "limit", json_text(kernel->limit));
}

static void add_basis(json_t *record, const struct lb_record *kernel)
{
    json_t *basis = record_set(record, "basis", json_object());

    FOR_EACH_FIELD (field) {
        const struct lb_field_info *info = lb_field_describe(field);
        if (info->group == LB_IN_BASIS && kernel->figures[field] != LB_NOT_RECORDED)
            record_set(basis, info->name, json_count(kernel->figures[field]));
    }
    if (kernel->ptx_target)
        record_set(basis, "ptx_target", json_text(kernel->ptx_target));
}

/* saved.c is fastest if the fields keep their order. */
json_t *kernel_json_new(const struct lb_record *kernel, const char *name, bool with_resources)
{
    const struct lb_location *at = kernel->location;
    json_t *record = record_new("kernel");

    record_set(record, "file", json_text(at->file));
    record_set(record, "member", json_text(at->member));
    record_set(record, "format", json_text(kernel->format));
    record_set(record, "arch", json_text(kernel->arch[0] ? kernel->arch : NULL));
    record_set(record, "symbol", json_text(kernel->symbol));
    record_set(record, "name", json_text(name));
    record_set(record, "line", json_number_if(at->line > 0, at->line));
    add_bounds(record, kernel);
    if (with_resources)
        add_figures(record, kernel);
    if (with_resources && !(kernel->flags & LB_SAVED_BY_0_2))
        add_basis(record, kernel);
    return record;
}

static const struct {
    const char *name;
    enum record_part part;
} fields[] = {
    {"type", PART_ORIGIN},    {"file", PART_ORIGIN},       {"member", PART_ORIGIN},
    {"format", PART_ORIGIN},  {"arch", PART_ORIGIN},       {"symbol", PART_NAMES},
    {"name", PART_NAMES},     {"line", PART_BOUNDS},       {"bounds", PART_BOUNDS},
    {"unknown", PART_BOUNDS}, {"resources", PART_FIGURES}, {"occupancy", PART_FIGURES},
    {"basis", PART_BASIS},
};

bool kernel_json_is_of_part(const json_t *object, enum record_part part)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].part != part && json_object_get(object, fields[i].name))
            return false;
    return true;
}

/* NULL if the field is missing or no string. */
static const char *copy_string(const json_t *record, const char *name, struct arena *texts)
{
    const char *text = json_string_value(json_object_get(record, name));

    return text ? lbi_arena_copy(texts, slice_of(text)) : NULL;
}

static const char *read_origin(const json_t *record, struct arena *texts,
                               struct saved_kernel *saved)
{
    struct lb_record *kernel = &saved->record;
    const char *type = json_string_value(json_object_get(record, "type"));

    if (!type || strcmp(type, "kernel") != 0)
        return "has no \"type\" that is \"kernel\", \"diagnostic\" or \"end\"";
    saved->location.file = copy_string(record, "file", texts);
    saved->location.member = copy_string(record, "member", texts);
    kernel->format = copy_string(record, "format", texts);
    if (!kernel->format)
        return "needs a string for \"format\"";
    if (json_is_null(json_object_get(record, "arch")))
        kernel->arch = "";
    else
        kernel->arch = copy_string(record, "arch", texts);
    return kernel->arch ? NULL : "needs a string or null for \"arch\"";
}

static const char *read_names(const json_t *record, struct arena *texts, struct lb_record *kernel)
{
    kernel->symbol = copy_string(record, "symbol", texts);
    if (!kernel->symbol)
        return "needs a string for \"symbol\"";
    return json_is_string(json_object_get(record, "name")) ? NULL : "needs a string for \"name\"";
}

static bool is_count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) <= UINT32_MAX;
}

static bool is_size(const json_t *value)
{
    const size_t length = json_array_size(value);

    for (size_t i = 0; i < length; i++)
        if (!is_count(json_array_get(value, i)))
            return false;
    return length >= 1 && length <= 3;
}

static struct lb_bound bound_of(enum lb_key key, const json_t *value)
{
    struct lb_bound bound = {LB_PRESENT, {(uint32_t)json_integer_value(value), 1, 1}};

    if (lb_key_dimensions(key) == 2)
        bound.value[1] = LB_NO_MAXIMUM;
    for (size_t i = 0; i < json_array_size(value); i++)
        bound.value[i] = (uint32_t)json_integer_value(json_array_get(value, i));
    return bound;
}

static bool lists(const json_t *array, const char *name)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        if (item && strcmp(item, name) == 0)
            return true;
    }
    return false;
}

static const char *read_bounds(const json_t *record, struct saved_kernel *saved)
{
    struct lb_record *kernel = &saved->record;
    const json_t *line = json_object_get(record, "line");
    const json_t *bounds = json_object_get(record, "bounds");
    const json_t *unknown = json_object_get(record, "unknown");
    size_t taken = 0;

    saved->location.line = is_count(line) ? (uint64_t)json_integer_value(line) : 0;
    if (!json_is_object(bounds))
        return "needs an object for \"bounds\"";
    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        const json_t *value = json_object_get(bounds, lb_key_name(key));
        if (lists(unknown, lb_key_name(key)))
            kernel->bounds[key].presence = LB_UNKNOWN;
        if (!value)
            continue;
        if (!is_count(value) && !is_size(value))
            return "has a bound that is no whole number, and no list of one to three";
        kernel->bounds[key] = bound_of(key, value);
        taken++;
    }
    /* To pass over it would be to miss its loss. */
    return taken == json_object_size(bounds) ? NULL : "has a key in \"bounds\" that is not known";
}

static const char *fault_in_figure(const char *name, const char *object, struct arena *texts)
{
    char fault[128];

    (void)snprintf(fault, sizeof fault, "needs a whole number or null for \"%s\" in \"%s\"", name,
                   object);
    return lbi_arena_copy(texts, slice_of(fault));
}

static const char *read_resources(const json_t *resources, struct arena *texts,
                                  struct lb_record *kernel)
{
    if (!resources)
        return "has no \"resources\": it was saved without --resources";
    if (json_is_null(resources))
        return NULL;
    kernel->flags |= LB_COMPILED;
    FOR_EACH_FIELD (field) {
        const struct lb_field_info *info = lb_field_describe(field);
        if (info->group != LB_IN_RESOURCES)
            continue;
        const json_t *value = json_object_get(resources, info->name);
        /* 0.2.0 wrote only the fields before that one. */
        if (json_is_null(value) || (!value && field >= LB_FIELD_SCALAR_SPILLS))
            continue;
        if (!is_count(value))
            return fault_in_figure(info->name, "resources", texts);
        kernel->figures[field] = (uint32_t)json_integer_value(value);
    }
    return NULL;
}

static const char *read_basis(const json_t *basis, struct arena *texts, struct lb_record *kernel)
{
    if (!basis)
        kernel->flags |= LB_SAVED_BY_0_2;
    else if (!json_is_object(basis))
        return "needs an object for \"basis\"";
    kernel->ptx_target = copy_string(basis, "ptx_target", texts);
    FOR_EACH_FIELD (field) {
        const struct lb_field_info *info = lb_field_describe(field);
        const json_t *value =
            info->group == LB_IN_BASIS ? json_object_get(basis, info->name) : NULL;
        if (!value || json_is_null(value))
            continue;
        if (!is_count(value))
            return fault_in_figure(info->name, "basis", texts);
        kernel->figures[field] = (uint32_t)json_integer_value(value);
    }
    return NULL;
}

static const char *read_occupancy(const json_t *occupancy, uint32_t *figures)
{
    if (json_is_null(occupancy))
        return NULL;
    FOR_EACH_FIELD (field) {
        const struct lb_field_info *info = lb_field_describe(field);
        const json_t *value =
            info->group == LB_IN_OCCUPANCY ? json_object_get(occupancy, info->name) : NULL;
        if (is_count(value))
            figures[field] = (uint32_t)json_integer_value(value);
    }
    const uint64_t used = figures[LB_FIELD_WAVES];
    const uint64_t slots = figures[LB_FIELD_MAX_WAVES];
    if (figures[LB_FIELD_THREADS] == LB_NOT_RECORDED || used == LB_NOT_RECORDED ||
        slots == LB_NOT_RECORDED)
        return "needs null for \"occupancy\", or its \"threads\", \"waves\" and \"max_waves\"";
    /* 0.2.0 wrote no "percent". */
    if (slots > 0 && used <= slots && !json_object_get(occupancy, "percent"))
        figures[LB_FIELD_PERCENT] = (uint32_t)((200 * used + slots) / (2 * slots));
    if (slots == 0 || used > slots || figures[LB_FIELD_PERCENT] > 100)
        return "has an \"occupancy\" that is not between 0 and 100%";
    return NULL;
}

static const char *read_figures(const json_t *record, struct arena *texts, struct lb_record *kernel)
{
    const json_t *occupancy = json_object_get(record, "occupancy");
    const char *fault = read_resources(json_object_get(record, "resources"), texts, kernel);

    kernel->limit = copy_string(occupancy, "limit", texts);
    return fault ? fault : read_occupancy(occupancy, kernel->figures);
}

const char *kernel_json_read(const json_t *record, enum record_part part, struct arena *texts,
                             struct saved_kernel *kernel)
{
    switch (part) {
    case PART_ORIGIN:
        return read_origin(record, texts, kernel);
    case PART_NAMES:
        return read_names(record, texts, &kernel->record);
    case PART_BOUNDS:
        return read_bounds(record, kernel);
    case PART_FIGURES:
        return read_figures(record, texts, &kernel->record);
    default:
        return read_basis(json_object_get(record, "basis"), texts, &kernel->record);
    }
}

static void copy_figures(const struct lb_record *from, enum record_part part, struct lb_record *to)
{
    const struct lb_field_info *info = NULL;

    for (enum lb_field field = LB_FIELD_REGISTERS; (info = lb_field_describe(field)); field++)
        if ((info->group == LB_IN_BASIS) == (part == PART_BASIS))
            to->figures[field] = from->figures[field];
}

void kernel_json_copy(const struct saved_kernel *from, enum record_part part,
                      struct saved_kernel *to)
{
    switch (part) {
    case PART_ORIGIN:
        to->record.format = from->record.format;
        to->record.arch = from->record.arch;
        to->location.file = from->location.file;
        to->location.member = from->location.member;
        break;
    case PART_NAMES:
        to->record.symbol = from->record.symbol;
        break;
    case PART_BOUNDS:
        to->location.line = from->location.line;
        memcpy(to->record.bounds, from->record.bounds, sizeof to->record.bounds);
        break;
    case PART_FIGURES:
        to->record.limit = from->record.limit;
        to->record.flags |= from->record.flags & LB_COMPILED;
        copy_figures(&from->record, part, &to->record);
        break;
    default:
        to->record.ptx_target = from->record.ptx_target;
        to->record.flags |= from->record.flags & LB_SAVED_BY_0_2;
        copy_figures(&from->record, part, &to->record);
    }
}

void kernel_json_finish(struct saved_kernel *saved)
{
    struct lb_record *kernel = &saved->record;

    /* 0.2.0 saved no count of barriers, but it did say whether they mattered. */
    if ((kernel->flags & LB_SAVED_BY_0_2) && kernel->limit &&
        strcmp(kernel->limit, "barriers") != 0)
        kernel->figures[LB_FIELD_BARRIERS] = 0;
    kernel->location = &saved->location;
}
