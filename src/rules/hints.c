/* Most runs end with no miss, so symbols only wait in a buffer, and are compared when a miss is
 * reported. If the buffer fills first, they are compared then. Only the first few misses are ever
 * compared, so the time stays linear in the kernels however many patterns miss.
 *
 * The name before the template arguments decides whether a kernel is near. Among equally near ones
 * the arguments decide, and then the parameters. */
#include "rules/hints.h"

#include <stdio.h>

#include "base/text.h"
#include "rules/glob.h"

enum {
    MOST_HINTS = 20,
    /* Many patterns get more room, so that most have found their kernels before it is full. */
    WAITING_BYTES = 2 << 20,
    WAITING_BYTES_PER_PATTERN = 1024,
    /* Instantiations may differ only near their end, so this is as much as a message can hold. */
    LONGEST_HINT = 1500,
    COMPARED_BYTES = 128
};

/* In order of weight. All are 0 for a kernel that the pattern matches. */
enum { BY_STEM, BY_ARGUMENTS, BY_PARAMETERS, BY_MATCH, MEASURES };

struct distance {
    size_t by[MEASURES];
};

struct nearest {
    size_t number;
    const struct pattern *pattern; /* valid during lbi_hints_compare */
    struct distance distance;
    char name[LONGEST_HINT + sizeof "..."]; /* empty until a kernel is near */
};

struct hints lbi_hints_new(struct lb_ctx *ctx)
{
    return (struct hints){buf_new(ctx), buf_new(ctx)};
}

bool lbi_hints_copy(struct hints *to, const struct hints *from)
{
    if (from->waiting.length > 0 && !lbi_buf_append_slice(&to->waiting, buf_slice(&from->waiting)))
        return false;
    if (from->nearest.length == 0)
        return true;
    return lbi_buf_append_slice(&to->nearest, buf_slice(&from->nearest));
}

void lbi_hints_free(struct hints *hints)
{
    lbi_buf_free(&hints->waiting);
    lbi_buf_free(&hints->nearest);
}

static struct slice stem_of(struct slice name)
{
    return slice_range(name, 0, slice_find(name, 0, '<'));
}

static struct slice without_outer_stars(struct slice glob)
{
    while (slice_starts(glob, "*"))
        glob = slice_from(glob, 1);
    while (slice_ends(glob, "*"))
        glob.length--;
    return glob;
}

/* SIZE_MAX if the name is not near. */
static size_t measure_stem(struct slice wanted, struct slice name)
{
    const struct slice literal = without_outer_stars(wanted);
    const size_t too_far = (size_t)smaller(literal.length, (smaller(literal.length, 60) + 5) / 3);
    char word[COMPARED_BYTES + 1];

    if (lbi_glob_matches(wanted, name))
        return 0;
    /* Someone left out the namespace, or a part of the name. */
    (void)snprintf(word, sizeof word, "%.*s", SLICE_ARGS(literal));
    if (literal.length > 0 && literal.length < sizeof word) {
        if (slice_ends(name, word))
            return 1;
        if (too_far > 2 && lbi_text_contains(name, word))
            return 2;
    }
    if (name.length > literal.length && slice_ends(wanted, "*"))
        name.length = literal.length;
    else if (name.length > literal.length && slice_starts(wanted, "*"))
        name = slice_from(name, name.length - literal.length);
    const size_t distance = lbi_text_distance_up_to(literal, name, too_far);
    return distance < too_far ? distance : SIZE_MAX;
}

/* The edit distance of what lies between the common start and the common end. Only the start of
 * that is compared, and every byte past it counts as different. */
static size_t measure_list(struct slice a, struct slice b)
{
    while (a.length > 0 && b.length > 0 && a.data[0] == b.data[0]) {
        a = slice_from(a, 1);
        b = slice_from(b, 1);
    }
    while (a.length > 0 && b.length > 0 && a.data[a.length - 1] == b.data[b.length - 1]) {
        a.length--;
        b.length--;
    }
    const size_t longer = (size_t)larger(larger(a.length, b.length), COMPARED_BYTES);
    return lbi_text_distance(a, b) + longer - COMPARED_BYTES;
}

/* Stops after the stem if that is further than `furthest`. */
static struct distance measure(const struct pattern *pattern, struct names *names, size_t furthest)
{
    const struct slice wanted = pattern_name(pattern);
    struct distance distance = {{0}};

    if (!lbi_pattern_needs_names(pattern)) {
        distance.by[BY_STEM] = measure_stem(wanted, buf_slice(&names->symbol));
    } else if (!has_template_arguments(wanted)) {
        distance.by[BY_STEM] = measure_stem(wanted, lbi_names_get(names, NAME_BARE_KEY));
    } else {
        const struct slice key = lbi_names_get(names, NAME_KEY);
        distance.by[BY_STEM] = measure_stem(stem_of(wanted), stem_of(key));
        if (distance.by[BY_STEM] <= furthest)
            distance.by[BY_ARGUMENTS] = measure_list(slice_from(wanted, stem_of(wanted).length),
                                                     slice_from(key, stem_of(key).length));
    }
    if (distance.by[BY_STEM] > furthest)
        return distance;
    if (lbi_pattern_matches(pattern, names))
        return (struct distance){{0}};
    if (pattern->pasted.has_parameters)
        distance.by[BY_PARAMETERS] =
            measure_list(pattern->pasted.parameters, lbi_names_get(names, NAME_PARAMETERS));
    distance.by[BY_MATCH] = 1;
    return distance;
}

static bool is_less(struct distance a, struct distance b)
{
    for (size_t i = 0; i < MEASURES; i++)
        if (a.by[i] != b.by[i])
            return a.by[i] < b.by[i];
    return false;
}

/* The kernel's name in the form that the pattern has. */
static struct slice name_to_show(const struct pattern *pattern, struct names *names)
{
    lbi_names_demangle(names);
    if (!lbi_pattern_needs_names(pattern))
        return buf_slice(&names->symbol);
    if (pattern->pasted.has_parameters && !names->unreadable)
        return lbi_names_get(names, NAME_SIGNATURE);
    return buf_slice(&names->full);
}

static void compare_with(struct nearest *nearest, struct names *names)
{
    const bool has_one = nearest->name[0] != '\0';
    const size_t furthest = has_one ? nearest->distance.by[BY_STEM] : SIZE_MAX - 1;
    const struct distance distance = measure(nearest->pattern, names, furthest);

    if (distance.by[BY_STEM] > furthest || (has_one && !is_less(distance, nearest->distance)))
        return;
    const struct slice name = name_to_show(nearest->pattern, names);
    nearest->distance = distance;
    (void)snprintf(nearest->name, sizeof nearest->name, "%.*s%s",
                   (int)smaller(name.length, LONGEST_HINT), (const char *)name.data,
                   name.length > LONGEST_HINT ? "..." : "");
}

static const struct nearest *find_nearest(const struct hints *hints, size_t number)
{
    const struct nearest *all = BUF_ITEMS(hints->nearest, struct nearest);

    for (size_t i = 0; i < BUF_COUNT(hints->nearest, struct nearest); i++)
        if (all[i].number == number)
            return &all[i];
    return NULL;
}

/* Lists the first misses, each with what has been found for it so far. */
static void choose_patterns(struct hints *hints, const struct misses *misses)
{
    struct buf chosen = buf_new(hints->nearest.ctx);

    for (size_t number = 0; number < misses->pattern_count; number++) {
        const struct pattern *pattern = misses->pattern(misses->user, number);
        if (!pattern)
            continue;
        const struct nearest *earlier = find_nearest(hints, number);
        struct nearest nearest = earlier ? *earlier : (struct nearest){.number = number};
        nearest.pattern = pattern;
        lbi_buf_append(&chosen, &nearest, sizeof nearest);
        if (BUF_COUNT(chosen, struct nearest) == MOST_HINTS)
            break;
    }
    lbi_buf_free(&hints->nearest);
    hints->nearest = chosen;
}

void lbi_hints_compare(struct hints *hints, const struct misses *misses)
{
    struct slice rest = buf_slice(&hints->waiting);
    struct slice symbol;

    if (rest.length == 0)
        return;
    choose_patterns(hints, misses);
    struct names names = lbi_names_new(hints->waiting.ctx);
    while (hints->nearest.length > 0 && lbi_text_next_item(&rest, 0, &symbol)) {
        if (symbol.length == 0 || !lbi_names_set(&names, symbol))
            continue;
        for (size_t i = 0; i < BUF_COUNT(hints->nearest, struct nearest); i++)
            compare_with(&BUF_ITEMS(hints->nearest, struct nearest)[i], &names);
    }
    hints->waiting.length = 0;
    lbi_names_free(&names);
}

void lbi_hints_add_kernel(struct hints *hints, struct names *names, const struct misses *misses)
{
    lbi_buf_append(&hints->waiting, lbi_buf_string(&names->symbol), names->symbol.length + 1);
    if (hints->waiting.length > WAITING_BYTES + misses->pattern_count * WAITING_BYTES_PER_PATTERN)
        lbi_hints_compare(hints, misses);
}

struct hint lbi_hints_get(const struct hints *hints, size_t number)
{
    const struct nearest *nearest = find_nearest(hints, number);

    if (!nearest || nearest->name[0] == '\0')
        return (struct hint){0};
    return (struct hint){nearest->name, nearest->distance.by[BY_MATCH] == 0};
}
