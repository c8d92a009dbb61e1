/* The target for the reader of baselines, and for the pairing of their kernels. */
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "programs/cli/memory.h"
#include "programs/records/saved.h"

struct reading {
    struct buf kernels; /* of struct lb_record *, each a copy */
    bool ok;
    size_t errors;
    uint64_t error_line;
};

static size_t count_of(const struct reading *reading)
{
    return BUF_COUNT(reading->kernels, struct lb_record *);
}

static struct lb_record *kernel_at(const struct reading *reading, size_t index)
{
    return BUF_ITEMS(reading->kernels, struct lb_record *)[index];
}

static void keep_kernel(void *user, const struct lb_record *record)
{
    struct reading *reading = user;
    const struct lb_record *copy = must(lb_record_copy(record));

    lbi_buf_append(&reading->kernels, (const void *)&copy, sizeof(struct lb_record *));
}

static void count_error(void *user, const struct lb_diag *diag)
{
    struct reading *reading = user;

    reading->errors++;
    reading->error_line = diag->location->line;
}

static void read_text(struct reading *reading, struct slice text)
{
    struct arena texts = {.ctx = program_memory()};

    *reading = (struct reading){.kernels = new_buf()};
    reading->ok = saved_read(
        "baseline", text, &(struct saved_sink){keep_kernel, count_error, reading, &texts, false});
    lbi_arena_free(&texts);
}

static void free_reading(struct reading *reading)
{
    for (size_t i = 0; i < count_of(reading); i++)
        lb_free(kernel_at(reading, i));
    lbi_buf_free(&reading->kernels);
}

/* A blank at the end of each line means nothing in JSON, but has every record parsed whole. */
static void read_without_shortcut(struct reading *reading, struct slice text)
{
    uint8_t *padded = malloc(2 * text.length + 1);
    size_t length = 0;

    if (!padded)
        abort();
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\n' && i > 0 && (text.data[i - 1] == '}' || text.data[i - 1] == '\r'))
            padded[length++] = ' ';
        padded[length++] = text.data[i];
    }
    padded[length++] = ' ';
    read_text(reading, slice_make(padded, length));
    free(padded);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_kernel(const struct lb_record *a, const struct lb_record *b)
{
    return memcmp(a->bounds, b->bounds, sizeof a->bounds) == 0 &&
           memcmp(a->figures, b->figures, sizeof a->figures) == 0 && a->flags == b->flags &&
           a->saved_line == b->saved_line && a->location->line == b->location->line &&
           is_same_text(a->location->file, b->location->file) &&
           is_same_text(a->location->member, b->location->member) &&
           is_same_text(a->ptx_target, b->ptx_target) && is_same_text(a->limit, b->limit) &&
           strcmp(a->symbol, b->symbol) == 0 && strcmp(a->format, b->format) == 0 &&
           strcmp(a->arch, b->arch) == 0;
}

static const char *compare_readings(const struct reading *a, const struct reading *b)
{
    if (a->ok != b->ok || a->error_line != b->error_line || count_of(a) != count_of(b))
        return "the shortcut changes the outcome";
    for (size_t i = 0; i < count_of(a); i++)
        if (!is_same_kernel(kernel_at(a, i), kernel_at(b, i)))
            return "the shortcut changes a kernel";
    return NULL;
}

static void refuse_pair(void *user, const struct lb_pair *pair)
{
    (void)pair;
    *(const char **)user = "a listing differs from itself";
}

static const char *check_equals_its_reverse(const struct reading *saved, const struct reading *now)
{
    struct lb_diff *diff = must(lb_diff_new());
    struct lb_diff_result result = {.size = sizeof result};
    const char *broken = NULL;

    for (size_t i = 0; i < count_of(saved); i++)
        lb_diff_add(diff, LB_BEFORE, kernel_at(saved, i));
    for (size_t i = count_of(now); i-- > 0;)
        lb_diff_add(diff, LB_AFTER, kernel_at(now, i));
    if (lb_diff_finish(diff, refuse_pair, (void *)&broken, &result) != LB_OK ||
        result.paired != count_of(saved))
        broken = "pairing failed";
    lb_diff_free(diff);
    return broken;
}

struct strays {
    size_t gone;
    const char *broken;
};

static void count_stray(void *user, const struct lb_pair *pair)
{
    struct strays *strays = user;

    strays->gone += !pair->after;
    if (pair->change_count == 0 && pair->verdict != (pair->after ? LB_NEW : LB_GONE))
        strays->broken = "a verdict has no cause";
}

/* Kernels that really differ take every way through the pairing. */
static const char *check_halves(const struct reading *reading)
{
    struct lb_diff *diff = must(lb_diff_new());
    struct lb_diff_result result = {.size = sizeof result};
    struct strays strays = {0};

    for (size_t i = 0; i < count_of(reading); i++)
        lb_diff_add(diff, i % 2 ? LB_AFTER : LB_BEFORE, kernel_at(reading, i));
    if (lb_diff_finish(diff, count_stray, &strays, &result) != LB_OK ||
        result.paired + strays.gone > (count_of(reading) + 1) / 2)
        strays.broken = "an earlier kernel is both paired and gone";
    lb_diff_free(diff);
    return strays.broken;
}

const char *fuzz_baseline(struct slice input)
{
    struct reading usual;
    struct reading whole;
    const char *broken = NULL;

    read_text(&usual, input);
    read_without_shortcut(&whole, input);
    if (usual.errors != (usual.ok ? 0 : 1))
        broken = "a failure has no error or several, or a success has one";
    else if (usual.error_line > lbi_text_count_lines(input) + 1)
        broken = "an error lies past the last line";
    /* The test for UTF-16 looks at the first 8 bytes, which a blank can shift. */
    else if (!is_wide_text(input) && slice_find(input, 0, '\0') >= smaller(input.length, 8))
        broken = compare_readings(&usual, &whole);
    if (!broken && usual.ok && whole.ok)
        broken = check_equals_its_reverse(&usual, &whole);
    if (!broken)
        broken = check_halves(&usual);
    free_reading(&usual);
    free_reading(&whole);
    return broken;
}
