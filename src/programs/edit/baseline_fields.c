#include "programs/edit/baseline_fields.h"

static const struct {
    const char *name;
    enum record_part part;
} fields[] = {
    {"type", PART_ORIGIN},      {"format", PART_ORIGIN},      {"arch", PART_ORIGIN},
    {"symbol", PART_NAMES},     {"name", PART_NAMES},         {"bounds", PART_MEASURES},
    {"unknown", PART_MEASURES}, {"resources", PART_MEASURES}, {"occupancy", PART_MEASURES},
};

bool fields_are_of_part(const json_t *object, enum record_part part)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].part != part && json_object_get(object, fields[i].name))
            return false;
    return true;
}

/* NULL if the field is missing or no string, and when out of memory. */
static const char *copy_string(const json_t *record, const char *name, struct arena *strings)
{
    const char *text = json_string_value(json_object_get(record, name));

    return text ? lbi_arena_copy(strings, slice_of(text)) : NULL;
}

static const char *read_origin(const json_t *record, struct arena *strings, struct snapshot *kernel)
{
    const char *type = json_string_value(json_object_get(record, "type"));

    if (!type || strcmp(type, "kernel") != 0)
        return "has no \"type\" that is \"kernel\" or \"diagnostic\"";
    kernel->format = copy_string(record, "format", strings);
    if (!kernel->format)
        return "needs a string for \"format\"";
    if (json_is_null(json_object_get(record, "arch")))
        kernel->arch = "";
    else
        kernel->arch = copy_string(record, "arch", strings);
    return kernel->arch ? NULL : "needs a string or null for \"arch\"";
}

static const char *read_names(const json_t *record, struct arena *strings, struct snapshot *kernel)
{
    kernel->symbol = copy_string(record, "symbol", strings);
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

static struct stated_bound bound_of(enum lb_key key, const json_t *value)
{
    struct stated_bound bound = {LB_PRESENT, {(uint32_t)json_integer_value(value), 1, 1}};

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

static const char *read_bounds(const json_t *record, struct measures *measures)
{
    const json_t *bounds = json_object_get(record, "bounds");
    const json_t *unknown = json_object_get(record, "unknown");
    size_t taken = 0;

    if (!json_is_object(bounds))
        return "needs an object for \"bounds\"";
    for (enum lb_key key = LB_MAX_THREADS; is_snapshot_key(key); key++) {
        const json_t *value = json_object_get(bounds, lb_key_name(key));
        if (lists(unknown, lb_key_name(key)))
            measures->bounds[key].presence = LB_UNKNOWN;
        if (!value)
            continue;
        if (!is_count(value) && !is_size(value))
            return "has a bound that is no whole number, and no list of one to three";
        measures->bounds[key] = bound_of(key, value);
        taken++;
    }
    /* To pass over it would be to miss its loss. */
    return taken == json_object_size(bounds) ? NULL : "has a key in \"bounds\" that is not known";
}

static const char *read_resources(const json_t *resources, struct measures *measures)
{
#define FIGURE(name) \
    {#name, &measures->name, "needs a whole number or null for \"" #name "\" in \"resources\""}
    const struct {
        const char *name;
        uint32_t *figure;
        const char *fault;
    } figures[] = {FIGURE(registers),    FIGURE(scalar_registers), FIGURE(shared_bytes),
                   FIGURE(stack_bytes),  FIGURE(spills),           FIGURE(launchable_threads),
                   FIGURE(scalar_spills)};
#undef FIGURE

    if (!resources)
        return "has no \"resources\": it was saved without --resources";
    if (json_is_null(resources))
        return NULL;
    measures->is_compiled = true;
    /* 0.2.0 wrote all but the last. */
    measures->is_from_0_2 = !json_object_get(resources, "scalar_spills");
    for (size_t i = 0; i < COUNT_OF(figures) - (measures->is_from_0_2 ? 1 : 0); i++) {
        const json_t *value = json_object_get(resources, figures[i].name);
        if (is_count(value))
            *figures[i].figure = (uint32_t)json_integer_value(value);
        else if (!json_is_null(value))
            return figures[i].fault;
    }
    return NULL;
}

static const char *read_occupancy(const json_t *occupancy, struct measures *measures)
{
    const json_t *threads = json_object_get(occupancy, "threads");
    const json_t *waves = json_object_get(occupancy, "waves");
    const json_t *percent = json_object_get(occupancy, "percent");
    const json_t *max_waves = json_object_get(occupancy, "max_waves");

    if (json_is_null(occupancy))
        return NULL;
    if (!is_count(threads) || !is_count(waves) || !is_count(max_waves))
        return "needs null for \"occupancy\", or its \"threads\", \"waves\" and \"max_waves\"";
    measures->threads = (uint32_t)json_integer_value(threads);
    const json_int_t used = json_integer_value(waves);
    const json_int_t slots = json_integer_value(max_waves);
    if (slots == 0 || used > slots ||
        (percent && (!is_count(percent) || json_integer_value(percent) > 100)))
        return "has an \"occupancy\" that is not between 0 and 100%";
    /* 0.2.0 wrote no "percent". */
    measures->percent =
        (uint32_t)(percent ? json_integer_value(percent) : (200 * used + slots) / (2 * slots));
    return NULL;
}

static const char *read_measures(const json_t *record, struct measures *measures)
{
    *measures = measures_none();
    const char *fault = read_bounds(record, measures);
    if (!fault)
        fault = read_resources(json_object_get(record, "resources"), measures);
    if (!fault)
        fault = read_occupancy(json_object_get(record, "occupancy"), measures);
    return fault;
}

const char *fields_read(const json_t *record, enum record_part part, struct arena *strings,
                        struct snapshot *kernel)
{
    if (part == PART_ORIGIN)
        return read_origin(record, strings, kernel);
    if (part == PART_NAMES)
        return read_names(record, strings, kernel);
    return read_measures(record, &kernel->measures);
}
