/* The target for the reader of baselines, and for the pairing of their kernels. */
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "programs/cli/memory.h"
#include "programs/edit/baseline.h"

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
    *reading = (struct reading){.kernels = new_buf()};
    reading->ok =
        baseline_read("baseline", text, &(struct baseline_sink){keep_kernel, count_error, reading});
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

static bool is_same_kernel(const struct lb_record *a, const struct lb_record *b)
{
    return memcmp(a->bounds, b->bounds, sizeof a->bounds) == 0 &&
           memcmp(a->figures, b->figures, sizeof a->figures) == 0 && a->flags == b->flags &&
           lb_record_compare(a, b, NULL, NULL) == 0 && a->location->line == b->location->line &&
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

static void check_pair(void *user, const struct lb_pair *pair)
{
    const char **broken = user;

    if (!pair->before || !pair->after)
        *broken = "a kernel has no partner of its own in its own baseline";
    else if (lb_record_compare(pair->before, pair->after, NULL, NULL) & (LB_WORSE | LB_UNCHECKED))
        *broken = "a kernel fails against its own baseline";
}

static const char *check_passes_in_reverse(const struct reading *saved, const struct reading *now)
{
    struct lb_diff *diff = must(lb_diff_new());
    struct lb_diff_result result = {.size = sizeof result};
    const char *broken = NULL;

    for (size_t i = 0; i < count_of(saved); i++)
        lb_diff_add(diff, LB_BEFORE, kernel_at(saved, i));
    for (size_t i = count_of(now); i-- > 0;) {
        /* No verdict depends on it, but a kernel that is just as it was would skip the pairing. */
        kernel_at(now, i)->figures[LB_FIELD_BLOCKS] ^= 1;
        lb_diff_add(diff, LB_AFTER, kernel_at(now, i));
    }
    if (lb_diff_finish(diff, check_pair, (void *)&broken, &result) != LB_OK ||
        result.paired != count_of(saved))
        broken = "pairing failed";
    lb_diff_free(diff);
    return broken;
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
        broken = check_passes_in_reverse(&usual, &whole);
    free_reading(&usual);
    free_reading(&whole);
    return broken;
}
