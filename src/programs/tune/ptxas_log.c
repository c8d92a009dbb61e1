/* Reads the statistics that `ptxas -v` prints. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/tune/tune.h"

/* The number that stands right before `unit` in the line, or 0. */
static uint32_t figure_before(const char *line, const char *unit)
{
    const char *end = strstr(line, unit);
    const char *start = end;
    uint64_t figure = 0;

    if (!end)
        return 0;
    while (start > line && is_digit((uint8_t)start[-1]))
        start--;
    lbi_text_digits(slice_make(start, (size_t)(end - start)), 10, &figure);
    return (uint32_t)smaller(figure, UINT32_MAX);
}

static struct measurement *measurement_for(const struct tuner *tuner, const char *quoted,
                                           size_t round, const struct tuned_kernel *only)
{
    const struct tuned_kernel *kernel = tune_find_kernel(tuner, quoted, strcspn(quoted, "'"));
    struct candidate *candidate =
        kernel && (!only || only == kernel) ? candidate_in_round(kernel, round) : NULL;

    return candidate ? &candidate->measured : NULL;
}

/* Without -c, the functions that a kernel calls follow it, and their spills count as its own. */
static void read_line(const char *line, struct measurement *current)
{
    current->spill_stores += figure_before(line, " bytes spill stores");
    current->spill_loads += figure_before(line, " bytes spill loads");
    if (current->done || !strstr(line, ": Used "))
        return;
    current->done = true;
    current->registers = figure_before(line, " registers");
    current->barriers = figure_before(line, " barriers");
    current->shared_bytes = figure_before(line, " bytes smem");
}

bool tune_read_log(struct tuner *tuner, int log, size_t round, const struct tuned_kernel *only)
{
    static const char entry[] = "Compiling entry function '";
    FILE *stream = reread(log);
    struct measurement *current = NULL;
    char *line = NULL;
    size_t size = 0;

    while (stream && getline(&line, &size, stream) > 0) {
        const char *start = strstr(line, entry);
        if (start)
            current = measurement_for(tuner, start + strlen(entry), round, only);
        else if (current)
            read_line(line, current);
    }
    const bool ok =
        (stream && feof(stream)) || report_errno(tuner->reporter, tuner->ptxas, "read its output");
    free(line);
    if (stream)
        (void)fclose(stream);
    return ok;
}
