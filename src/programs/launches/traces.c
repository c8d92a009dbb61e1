/* Finds the traces below a directory. A profiler's folder holds more than those: summaries, logs,
 * and often one run in several forms, such as a database and the CSV that was exported from it. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/launches/trace.h"

/* How profilers name their traces: RUN, a mark, maybe more, and an ending. Of one run's files the
 * first here says the most, and is the one that counts. */
static const struct form {
    const char *mark, *ending;
    bool is_report; /* only the profiler can read it, so its run needs another file too */
} forms[] = {
    {".sqlite", ".sqlite", false},
    {"_results.db", ".db", false},
    {"trace.json", ".json", false},
    {"_cuda_gpu_trace", ".csv", false},
    {"_kernel_trace", ".csv", false},
    {"_cuda_kern_exec_trace", ".csv", false},
    {"_cuda_gpu_kern_gb_sum", ".csv", false},
    {"_counter_collection", ".csv", false},
    {NULL, NULL, false}, /* any other name */
    {".nsys-rep", ".nsys-rep", true},
    {".ncu-rep", ".ncu-rep", true},
};

struct file {
    const char *path;
    struct slice run;  /* the start of the path */
    struct slice tail; /* what a user has put after the mark, as in RUN_kernel_trace_2.csv */
    const struct form *form;
};

/* What is kept of a trace, to know its run again. */
struct run {
    struct slice name, tail;
    const struct profiler *profiler;
    uint64_t sizes; /* a sum over its launches' thread counts */
    uint64_t ns;
};

/* nsys puts a report's options after its mark, and those make no other run. */
static struct slice tail_of(struct slice name, const struct form *form)
{
    struct slice tail = lbi_text_after(name, form->mark);

    slice_take_suffix(&tail, form->ending);
    while (slice_take_prefix(&tail, "_base") || slice_take_prefix(&tail, "_mangled") ||
           slice_take_prefix(&tail, "_nvtx-name"))
        continue;
    return tail;
}

static struct file file_named(const char *path)
{
    struct slice name = slice_of(path_last_name(path));
    const size_t start = strlen(path) - name.length;
    const struct form *any_other = NULL;

    slice_take_suffix(&name, ".gz");
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!form->mark)
            any_other = form;
        else if (slice_ends(name, form->ending) && lbi_text_contains(name, form->mark))
            return (struct file){path,
                                 slice_make(path, start + lbi_text_search(name, 0, form->mark)),
                                 tail_of(name, form), form};
    }
    size_t dot = name.length;
    while (dot > 0 && slice_at(name, dot) != '.')
        dot--;
    return (struct file){path, slice_make(path, start + (dot > 0 ? dot : name.length)),
                         slice_of(""), any_other};
}

static int compare_files(const void *left, const void *right)
{
    const struct file *a = left;
    const struct file *b = right;

    return a->form != b->form ? (int)(a->form - b->form) : strcmp(a->path, b->path);
}

/* A file with a trace's name must be one, so that damage cannot hide it among the others. */
static bool may_be_other(const struct buf *runs, const struct file *file)
{
    if (!file->form->is_report)
        return !file->form->mark;
    FOR_EACH_ITEM (const struct run, run, *runs)
        if (slice_equal(run->name, file->run))
            return true;
    return false;
}

/* A name alone is no proof, and a run that is left out may have had the largest block. So the
 * launches must agree too. Under another name it takes another format, and the very same time. */
static bool is_new_run(struct buf *runs, const struct file *file, const struct trace *trace)
{
    struct run run = {file->run, file->tail, trace->profiler, 0, trace->all.ns};
    bool is_new = true;

    FOR_EACH_ITEM (const struct traced_launch, launch, trace->tally.launches)
        run.sizes +=
            launch->totals.count *
            lbi_table_hash(slice_make(&launch->shape.threads, sizeof launch->shape.threads));
    FOR_EACH_ITEM (const struct run, earlier, *runs)
        if (earlier->sizes == run.sizes &&
            ((slice_equal(earlier->name, run.name) && slice_equal(earlier->tail, run.tail)) ||
             (earlier->profiler != run.profiler && earlier->ns == run.ns && run.ns > 0)))
            is_new = false;
    lbi_buf_append(runs, &run, sizeof run);
    return is_new;
}

static bool read_directory(const char *path, struct reporter *reporter, trace_fn *take, void *user)
{
    struct directory directory;
    struct buf files = new_buf();
    struct buf runs = new_buf();
    bool ok = directory_read(&directory, path, reporter);
    size_t others = directory.others;
    size_t copies = 0;

    for (size_t i = 0; i < directory.count; i++) {
        const struct file file = file_named(directory.paths[i]);
        lbi_buf_append(&files, &file, sizeof file);
    }
    lbi_buf_sort(&files, sizeof(struct file), compare_files);
    FOR_EACH_ITEM (const struct file, file, files) {
        struct trace *trace = trace_read(reporter, file->path, may_be_other(&runs, file));
        if (trace->is_other && !file->form->is_report)
            others++;
        else if (trace->is_other || (!trace->has_failed && !is_new_run(&runs, file, trace)))
            copies++;
        else if (trace->has_failed || !take(user, trace))
            ok = false;
        trace_free(trace);
    }
    if (ok && runs.length == 0) {
        report(reporter, LB_ERROR, "empty-input", path, "no file below this directory is a trace");
        ok = false;
    }
    if (others > 0)
        report(reporter, LB_NOTE, "passed-over", path, "passed over %zu file%s with no trace",
               others, plural(others));
    if (copies > 0)
        report(reporter, LB_NOTE, "passed-over", path,
               "passed over %zu file%s whose run another file has too", copies, plural(copies));
    directory_free(&directory);
    lbi_buf_free(&files);
    lbi_buf_free(&runs);
    return ok;
}

bool traces_read(const char *path, struct reporter *reporter, trace_fn *take, void *user)
{
    if (is_directory(path))
        return read_directory(path, reporter, take, user);
    struct trace *trace = trace_read(reporter, path, false);
    const bool ok = !trace->has_failed && take(user, trace);

    trace_free(trace);
    return ok;
}
