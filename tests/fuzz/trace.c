/* The targets for profilers' traces. A trace is refused with one message, or else its launches are
 * ones that a GPU can have, count twice when it is read twice, are the same when it is packed or
 * arrives in other pieces, and come back from the rules file that is written for them. */
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "fuzz/targets.h"
#include "fuzz/written_rules.h"
#include "programs/cli/files.h"
#include "programs/launches/trace.h"

enum packing { PLAIN, GZIP };

struct reading {
    struct tally tally;
    bool ok;
    size_t errors;
    bool has_raw_message, blames_io;
};

static void reading_open(struct reading *reading)
{
    *reading = (struct reading){.tally = tally_new()};
}

static void reading_close(struct reading *reading)
{
    tally_free(&reading->tally);
}

/* An error's line comes first, and each further one is a note about the same file. */
static void judge_messages(struct reading *reading, char *text, const char *path)
{
    reading->blames_io = strstr(text, "[io]\n") != NULL;
    for (const char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
        if (!slice_starts(slice_of(line), path) || lb_escape(line, NULL, 0) != strlen(line))
            reading->has_raw_message = true;
}

static bool take_trace(void *tally, struct trace *trace)
{
    return trace_merge(trace, tally);
}

/* Through a file with a name, since SQLite needs one. zlib's mode T copies the bytes as they are.
 */
static void read_trace(struct reading *reading, struct slice bytes, enum packing packing)
{
    struct buf messages = new_buf();
    struct reporter reporter = {.program = "fuzzer", .held = &messages, .quiet = true};
    char path[4096];

    (void)snprintf(path, sizeof path, "%s/trace-XXXXXX", temporary_directory());
    gzFile file = gzdopen(mkstemp(path), packing == GZIP ? "wb1" : "wbT");
    if (!file || gzfwrite(bytes.data, 1, bytes.length, file) != bytes.length)
        abort();
    if (gzclose(file) != Z_OK)
        abort();
    reading->ok = traces_read(path, &reporter, take_trace, &reading->tally);
    reading->errors = reporter.printed;
    lbi_buf_append_zeros(&messages, 1);
    judge_messages(reading, (char *)messages.data, path);
    lbi_buf_free(&messages);
    unlink(path);
}

static size_t launch_count(const struct reading *reading)
{
    return BUF_COUNT(reading->tally.launches, struct traced_launch);
}

static bool is_possible(const struct traced_launch *launch)
{
    const struct shape *shape = &launch->shape;
    const uint64_t product = (uint64_t)shape->block[0] * shape->block[1] * shape->block[2];

    if (launch->totals.count == 0 || shape->threads > 1024)
        return false;
    if (!launch->totals.has_time && launch->totals.ns > 0)
        return false;
    return shape->block[0] == 0 || product == shape->threads;
}

/* Whether `b` has the launches of `a`, each that many times. */
static bool is_multiple(const struct reading *a, const struct reading *b, size_t times)
{
    if (!b->ok || launch_count(a) != launch_count(b))
        return false;
    for (size_t i = 0; i < launch_count(a); i++) {
        const struct traced_launch *ours = tally_launch(&a->tally, i);
        const struct traced_launch *theirs = tally_launch(&b->tally, i);
        const char *name = tally_name(&a->tally, ours->name)->text;
        struct totals sum = {0};
        for (size_t n = 0; n < times; n++)
            totals_add(&sum, ours->totals);
        if (strcmp(name, tally_name(&b->tally, theirs->name)->text) != 0)
            return false;
        if (memcmp(&ours->shape, &theirs->shape, sizeof ours->shape) != 0)
            return false;
        if (theirs->totals.count != sum.count || theirs->totals.ns != sum.ns)
            return false;
    }
    return true;
}

static bool reads_as(const struct reading *first, struct slice bytes, enum packing packing,
                     size_t times)
{
    struct reading other;

    reading_open(&other);
    for (size_t n = 0; n < times; n++)
        read_trace(&other, bytes, packing);
    const bool is_same = is_multiple(first, &other, times);
    reading_close(&other);
    return is_same;
}

/* Puts in so much filler that the reader's first chunk ends at byte `split` of the input. JSON
 * takes blanks after its first brace, and CSV a line of them above its header. */
static bool reads_same_when_split(const struct reading *first, struct slice input, size_t split)
{
    const size_t at = slice_starts(input, "{") ? 1 : 0;
    const size_t filler = TRACE_CHUNK_BYTES - split;
    struct buf padded = new_buf();

    lbi_buf_append_slice(&padded, slice_range(input, 0, at));
    lbi_buf_printf(&padded, "%*s\n", (int)filler - 1, "");
    lbi_buf_append_slice(&padded, slice_from(input, at));
    const bool is_same = reads_as(first, buf_slice(&padded), PLAIN, 1);
    lbi_buf_free(&padded);
    return is_same;
}

/* Only the first chunk is searched for a header behind what looks like JSON or binary data. */
static bool can_be_split(struct slice input)
{
    if (input.length >= TRACE_CHUNK_BYTES || slice_find(input, 0, '\0') < input.length)
        return false;
    if (slice_starts(input, "{"))
        return lbi_text_contains(input, "\"traceEvents\"");
    return is_letter(input.data[0]) || slice_starts(input, "\"") || slice_starts(input, "==");
}

/* Each of these reads the input again, so an input gets one of them. */
static const char *check_other_reading(const struct reading *first, struct slice input)
{
    enum { PACKED, SPLIT, WAY_COUNT = 8 };
    struct choices choices = choices_of(input);
    const size_t way = choose(&choices, WAY_COUNT);
    const bool is_text = !slice_starts(input, "SQLite") && !slice_starts(input, "\x1F\x8B");

    if (is_text && way == PACKED)
        return reads_as(first, input, GZIP, 1) ? NULL : "gzip changes the launches";
    if (is_text && way == SPLIT && can_be_split(input)) {
        const bool is_same = reads_same_when_split(first, input, choose(&choices, input.length));
        return is_same ? NULL : "the end of a chunk shows in the launches";
    }
    return reads_as(first, input, PLAIN, 2) ? NULL : "reading twice does not double the launches";
}

static const char *check_reading(struct reading *reading, struct slice input)
{
    if (reading->errors != (reading->ok ? 0 : 1))
        return "a failure has no error or several, or a success has one";
    if (reading->blames_io)
        return "bad input is blamed on something else";
    if (reading->has_raw_message)
        return "a message holds a control character or invalid UTF-8";
    if (!reading->ok)
        return NULL;
    for (size_t i = 0; i < launch_count(reading); i++)
        if (!is_possible(tally_launch(&reading->tally, i)))
            return "a launch is one that no GPU can have";
    const char *broken = check_other_reading(reading, input);
    return broken ? broken : check_written_rules(&reading->tally);
}

const char *fuzz_trace(struct slice input)
{
    struct reading reading;

    reading_open(&reading);
    read_trace(&reading, input, PLAIN);
    const char *broken = check_reading(&reading, input);
    reading_close(&reading);
    return broken;
}
