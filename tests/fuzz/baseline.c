/* The target for the reader of baselines, and for the pairing of their kernels. */
#include <stdlib.h>

#include "base/encoding.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "programs/edit/baseline.h"
#include "programs/edit/pairing.h"

struct reading {
    struct lb_ctx *ctx;
    struct baseline baseline;
    bool ok;
    size_t errors;
    uint64_t error_line;
};

static void count_error(void *user, const struct lb_diag *diag)
{
    struct reading *reading = user;

    reading->errors++;
    reading->error_line = diag->location->line;
}

static void read_text(struct reading *reading, struct slice text)
{
    *reading = (struct reading){.ctx = lb_ctx_new(count_error, reading)};
    if (!reading->ctx)
        abort();
    reading->ok = baseline_read(&reading->baseline, reading->ctx, "baseline", text);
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

static bool is_same_kernel(const struct snapshot *a, const struct snapshot *b)
{
    struct changes there;
    struct changes back;

    snapshots_compare(a, b, &there);
    snapshots_compare(b, a, &back);
    return there.count == 0 && back.count == 0 && a->place.line == b->place.line &&
           strcmp(a->symbol, b->symbol) == 0 && strcmp(a->format, b->format) == 0 &&
           strcmp(a->arch, b->arch) == 0;
}

static const char *compare_readings(const struct reading *a, const struct reading *b)
{
    if (a->ok != b->ok || a->error_line != b->error_line ||
        a->baseline.kernels.length != b->baseline.kernels.length)
        return "the shortcut changes the outcome";
    for (size_t i = 0; i < BUF_COUNT(a->baseline.kernels, struct snapshot); i++)
        if (!is_same_kernel(&BUF_ITEMS(a->baseline.kernels, struct snapshot)[i],
                            &BUF_ITEMS(b->baseline.kernels, struct snapshot)[i]))
            return "the shortcut changes a kernel";
    return NULL;
}

static const char *check_passes_in_reverse(struct reading *saved, struct reading *now)
{
    struct snapshot *kernels = BUF_ITEMS(now->baseline.kernels, struct snapshot);
    const size_t count = BUF_COUNT(now->baseline.kernels, struct snapshot);

    for (size_t i = 0; i < count / 2; i++) {
        const struct snapshot first = kernels[i];
        kernels[i] = kernels[count - 1 - i];
        kernels[count - 1 - i] = first;
    }
    if (!pair_kernels(saved->ctx, &saved->baseline.kernels, &now->baseline.kernels))
        return "pairing failed";
    for (size_t i = 0; i < count; i++) {
        struct changes changes;
        if (!kernels[i].partner || kernels[i].partner->partner != &kernels[i])
            return "a kernel has no partner of its own in its own baseline";
        snapshots_compare(kernels[i].partner, &kernels[i], &changes);
        if (changes_include(&changes, CHANGE_WORSE) || changes_include(&changes, CHANGE_UNKNOWN))
            return "a kernel fails against its own baseline";
    }
    return NULL;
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
    baseline_free(&usual.baseline);
    baseline_free(&whole.baseline);
    lb_ctx_free(usual.ctx);
    lb_ctx_free(whole.ctx);
    return broken;
}
