/* The files of --write-trials. N.yaml is what --write-rules leaves in its file, but with each
 * kernel's Nth trial, so it takes the place of that file in a build.
 *
 * Its first line has a checksum of the rest. A file that does not match is the user's. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/tune/saving.h"

static char *path_of(const struct tuner *tuner, size_t trial)
{
    char *name = string_printf("%zu.yaml", trial);
    char *path = path_join(tuner->trials_path, name);

    free(name);
    return path;
}

static void append_sealed(struct buf *out, struct slice rest)
{
    lbi_buf_printf(out, "# Trials, which the next --write-trials replaces. [%08" PRIx32 "]\n",
                   mark_checksum(rest));
    lbi_buf_append_slice(out, rest);
}

/* ---- Whose files they are ---- */

static bool is_sealed(struct slice text)
{
    const size_t line_end = slice_find(text, 0, '\n');
    struct buf sealed = new_buf();

    if (line_end < text.length)
        append_sealed(&sealed, slice_from(text, line_end + 1));
    const bool is_same = sealed.length > 0 && slice_equal(buf_slice(&sealed), text);
    lbi_buf_free(&sealed);
    return is_same;
}

static bool check_owner(struct tuner *tuner, const char *path)
{
    struct buf text = new_buf();
    struct stat status;
    bool ok = true;

    if (lstat(path, &status) != 0)
        return errno == ENOENT || report_errno(&tuner->reporter, path, "read");
    if (S_ISREG(status.st_mode) && !read_regular_file(path, &text))
        ok = report_errno(&tuner->reporter, path, "read");
    else if (!is_sealed(buf_slice(&text)))
        ok = report_usage(&tuner->reporter,
                          "'%s' is not as --write-trials left it, so it is not replaced; move it, "
                          "or name another directory",
                          path);
    lbi_buf_free(&text);
    return ok;
}

static bool check_unused(struct tuner *tuner, const char *path)
{
    for (size_t i = 0; i < tuner->arguments.count; i++) {
        const struct argument *argument = &tuner->arguments.list[i];
        if ((argument->id == OPTION_RULES || argument->id == OPTION_WRITE_RULES) &&
            output_path_hits(path, argument->value))
            return report_usage(&tuner->reporter,
                                "--write-trials would replace '%s', which this run uses; name "
                                "another directory",
                                argument->value);
    }
    return true;
}

/* Also those that this run will not write, which would pass for its trials. */
static bool check_files(struct tuner *tuner)
{
    bool ok = true;

    for (size_t trial = 1; ok && trial <= MOST_TRIALS; trial++) {
        char *path = path_of(tuner, trial);
        ok = check_unused(tuner, path) && check_owner(tuner, path);
        free(path);
    }
    return ok;
}

bool trial_files_check(struct tuner *tuner)
{
    const char *directory = tuner->trials_path;

    if (strcmp(directory, "-") == 0)
        return report_usage(&tuner->reporter, "--write-trials needs a directory");
    if (!is_directory(directory) && mkdir(directory, 0777) != 0)
        return report_errno(&tuner->reporter, directory, "make the directory");
    if (access(directory, W_OK) != 0)
        return report_errno(&tuner->reporter, directory, "write in the directory");
    return check_files(tuner);
}

/* ---- Writing ---- */

/* Appends the file's text. */
static struct rule_counts make_text(struct tuner *tuner, const struct buf *groups, struct slice old,
                                    size_t trial, struct buf *out)
{
    struct buf rules = new_buf();
    struct rules_text file;

    /* It has been read once already. */
    rules_text_read(&file, NULL, "", old);
    const struct rule_counts counts = rules_merge(tuner, groups, trial, &file);
    rules_text_write(&file, "", &rules);
    append_sealed(out, lbi_text_without_mark(buf_slice(&rules)));
    rules_text_free(&file);
    lbi_buf_free(&rules);
    return counts;
}

/* An empty text removes the file. One that is the same keeps its time, and so rebuilds nothing. */
static bool save(struct tuner *tuner, size_t trial, struct slice text)
{
    char *path = path_of(tuner, trial);
    struct output output = {.reporter = &tuner->reporter, .path = path};
    struct buf old = new_buf();
    bool ok = true;

    if (text.length == 0)
        ok = unlink(path) == 0 || errno == ENOENT || report_errno(&tuner->reporter, path, "remove");
    else if (!read_regular_file(path, &old) || !slice_equal(buf_slice(&old), text))
        ok = output_save(&output, text);
    lbi_buf_free(&old);
    free(path);
    return ok;
}

static void report_trial_counts(struct tuner *tuner, size_t files, size_t trials)
{
    if (files == 0)
        report(&tuner->reporter, LB_NOTE, "edit", tuner->trials_path,
               "wrote no file: no kernel has a trial");
    else
        report(&tuner->reporter, LB_NOTE, "edit", tuner->trials_path,
               "wrote %zu trial%s in %s%zu.yaml", trials, plural(trials),
               files > 1 ? "1.yaml to " : "", files);
}

enum exit_status trial_files_write(struct tuner *tuner, const struct buf *groups, struct slice old)
{
    struct buf text = new_buf();
    size_t files = 0;
    size_t trials = 0;
    bool misses_a_change = false;
    bool ok = check_files(tuner);

    for (size_t trial = 1; ok && trial <= MOST_TRIALS; trial++) {
        text.length = 0;
        const struct rule_counts counts = make_text(tuner, groups, old, trial, &text);
        misses_a_change |= counts.misses_a_change;
        trials += counts.trials;
        if (counts.trials > 0)
            ok = save(tuner, ++files, buf_slice(&text));
    }
    for (size_t stale = MOST_TRIALS; ok && stale > files; stale--)
        ok = save(tuner, stale, slice_of(""));
    lbi_buf_free(&text);
    if (!ok)
        return EXIT_TROUBLE;
    if (!tuner->is_for_timing)
        report_trial_counts(tuner, files, trials);
    return misses_a_change ? EXIT_FINDING : EXIT_CLEAN;
}
