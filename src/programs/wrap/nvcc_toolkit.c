/* nvcc runs the programs that it finds from the path that it was called by, whatever PATH says. So
 * the toolkit is a mirror of the real one, in links, except for these:
 *
 *     bin/nvcc         the stand-in, which adds the stamp and runs bin/nvcc.real
 *     bin/nvcc.real    a link to the real nvcc, which thus takes this toolkit for its own
 *     nvvm/bin/cicc    the wrapper, which edits the PTX that cicc writes
 *     bin/ptxas        the wrapper, which edits the PTX that ptxas reads
 *     bin/fatbinary    the wrapper, which edits the PTX that is embedded */
#include <fnmatch.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/wrap/nvcc.h"

/* ---- Asking nvcc ---- */

struct dry_run {
    int status;        /* as from waitpid */
    const char *lines; /* each variable as "#$ NAME=VALUE", and then each step */
};

/* Under --keep the steps name no temporary file, so two runs can be compared. */
static bool ask_nvcc(const struct maker *maker, const char *nvcc, struct dry_run *answer)
{
    struct captured run;
    const bool ok =
        spawn_capture(maker->reporter,
                      WORDS(nvcc, "--dryrun", "--keep", "-c", "-x", "cu", "/dev/null"), -1, &run);

    lbi_buf_append_slice(&run.errors, buf_slice(&run.output));
    *answer = (struct dry_run){run.status, kept_text(&run.errors)};
    captured_free(&run);
    return ok;
}

/* Its last value, or NULL. `start` is "#$ NAME=". */
static const char *variable_in(const struct dry_run *answer, const char *start)
{
    const char *value = NULL;
    struct slice line;

    for (struct slice rest = slice_of(answer->lines); lbi_text_next_item(&rest, '\n', &line);)
        if (slice_take_prefix(&line, start))
            value = kept(string_of(line));
    return value;
}

/* All but the variables, which also show the environment that it was run in. */
static const char *steps_in(const struct dry_run *answer)
{
    struct buf steps = new_buf();
    struct slice line;

    for (struct slice rest = slice_of(answer->lines); lbi_text_next_item(&rest, '\n', &line);)
        if (slice_take_prefix(&line, "#$ ") && slice_find(line, 0, ' ') < slice_find(line, 0, '='))
            lbi_buf_append_slice(&steps, line);
    return kept_text(&steps);
}

/* ---- The mirror ---- */

enum mirrored_as { AS_LINK, AS_DIRECTORY, AS_STAND_IN, AS_PTXAS, AS_STEP };

struct special_entry {
    const char *place; /* a pattern for the path within the toolkit */
    enum mirrored_as as;
    const char *way_to_ptxas; /* for a step of nvcc's: the wrapper finds its settings from there */
};

/* conda's nvcc has its top in targets/ARCH, and reaches ptxas through targets/ARCH/../../bin.
 * After a link, ".." would lead into the real toolkit. */
static const struct special_entry special_entries[] = {
    {"/bin", AS_DIRECTORY, NULL},
    {"/bin/nvcc", AS_STAND_IN, NULL},
    {"/bin/ptxas", AS_PTXAS, NULL},
    {"/bin/fatbinary", AS_STEP, "ptxas"},
    {"/nvvm", AS_DIRECTORY, NULL},
    {"/nvvm/bin", AS_DIRECTORY, NULL},
    {"/nvvm/bin/cicc", AS_STEP, "../../bin/ptxas"},
    {"/targets", AS_DIRECTORY, NULL},
    {"/targets/*", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm/bin", AS_DIRECTORY, NULL},
    {"/targets/*/nvvm/bin/cicc", AS_STEP, "../../../../bin/ptxas"},
};

/* `real` is a path in the real toolkit. */
static struct special_entry how_to_mirror(const struct maker *maker, const char *real)
{
    const struct special_entry plain = {.as = AS_LINK};
    struct stat status;

    for (size_t i = 0; i < COUNT_OF(special_entries); i++) {
        const struct special_entry *entry = &special_entries[i];
        if (fnmatch(entry->place, real + strlen(maker->cuda), FNM_PATHNAME) != 0)
            continue;
        if (stat(real, &status) != 0)
            return plain;
        if (entry->as == AS_DIRECTORY && !S_ISDIR(status.st_mode))
            return plain;
        return *entry;
    }
    return plain;
}

/* All the names are read first, since the caller goes on to change the directory. */
static bool list_entries(const struct maker *maker, const char *path, struct words *names)
{
    return directory_list(path, names) || report_errno(maker->reporter, path, "list the toolkit");
}

/* Removes a link, or a directory of links. A file is not ours, and stays. */
static bool remove_mirrored(struct maker *maker, const char *path)
{
    struct words names = {0};
    struct stat status;

    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return journal_set_link(&maker->journal, path, NULL);
    bool ok = list_entries(maker, path, &names);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = remove_mirrored(maker, path_in(path, names.list[i]));
    words_free(&names);
    return ok && (!is_empty_directory(path) || journal_remove(&maker->journal, path));
}

static bool mirror(struct maker *maker, const char *to, const char *from);

static bool mirror_entry(struct maker *maker, const char *path, const char *real)
{
    const struct special_entry how = how_to_mirror(maker, real);
    const char *toolkit = maker->settings.toolkit;
    struct journal *journal = &maker->journal;

    switch (how.as) {
    case AS_DIRECTORY:
        return journal_set_link(journal, path, NULL) && journal_make_directory(journal, path) &&
               mirror(maker, path, real);
    case AS_STAND_IN:
        return journal_set_link(journal, path_in(toolkit, "bin/" REAL_NVCC), real) &&
               toolkit_write_stand_in(maker, path, real);
    case AS_PTXAS:
        return journal_set_link(journal, path, maker->self);
    case AS_STEP:
        return journal_set_link(journal, setting_path(toolkit, path_last_name(path)), real) &&
               journal_set_link(journal, path, how.way_to_ptxas);
    case AS_LINK:
        break;
    }
    return (path_is_link(path) || remove_mirrored(maker, path)) &&
           journal_set_link(journal, path, real);
}

/* An earlier run may have mirrored another toolkit, with entries that this one lacks. */
static bool remove_stale_entry(struct maker *maker, const char *directory, const char *name)
{
    const char *path = path_in(directory, name);

    /* At the top, any other directory is the user's. */
    if (strcmp(directory, maker->settings.toolkit) == 0 &&
        !has_word(WORDS("nvvm", "targets"), name))
        return journal_set_link(&maker->journal, path, NULL);
    if (strcmp(name, "nvcc") == 0 && path_is_regular_file(path))
        return journal_remove(&maker->journal, path);
    return remove_mirrored(maker, path);
}

static bool mirror(struct maker *maker, const char *to, const char *from)
{
    struct words wanted = {0};
    struct words present = {0};
    bool ok = list_entries(maker, from, &wanted) && list_entries(maker, to, &present);

    for (size_t i = 0; ok && i < present.count; i++) {
        const char *name = present.list[i];
        if (strcmp(name, SETTINGS_DIRECTORY) != 0 &&
            !has_word(wanted.list, strcmp(name, REAL_NVCC) == 0 ? "nvcc" : name))
            ok = remove_stale_entry(maker, to, name);
    }
    for (size_t i = 0; ok && i < wanted.count; i++)
        if (strcmp(wanted.list[i], SETTINGS_DIRECTORY) != 0)
            ok = mirror_entry(maker, path_in(to, wanted.list[i]), path_in(from, wanted.list[i]));
    words_free(&present);
    words_free(&wanted);
    return ok;
}

static bool add_cuda_programs(struct maker *maker)
{
    return mirror(maker, maker->settings.toolkit, maker->cuda);
}

/* ---- Trying it ---- */

/* The ptxas or cicc that nvcc would run in place of the wrapper, or NULL. Its nvcc.profile decides
 * that, and packagers change it. */
static const char *find_bypass(const struct maker *maker, const struct dry_run *answer)
{
    const char *path = variable_in(answer, "#$ PATH=");
    const char *ptxas = kept(spawn_find_in(path, "ptxas", NULL));
    const char *cicc = nvcc_find_cicc(path, variable_in(answer, "#$ CICC_PATH="));

    if (!ptxas || !paths_reach_same_file(ptxas, maker->self))
        return ptxas ? ptxas : "the ptxas on PATH";
    return cicc && !paths_reach_same_file(cicc, maker->self) ? cicc : NULL;
}

/* An nvcc that passes the wrapper by would build without the bounds. */
static bool try_programs(const struct maker *maker)
{
    const char *nvcc = path_in(maker->settings.toolkit, "bin/nvcc");
    struct reporter *reporter = maker->reporter;
    struct dry_run answer;

    if (access(nvcc, F_OK) != 0)
        return true;
    if (strchr(nvcc, ':'))
        return report_usage(reporter,
                            "nvcc finds its steps through PATH, which cannot hold the colon in "
                            "'%s'; make the toolkit elsewhere",
                            maker->settings.toolkit);
    if (!ask_nvcc(maker, nvcc, &answer))
        return false;
    /* It fails without a gcc on PATH, but the build may name another host compiler. */
    if (answer.status != 0) {
        spawn_report_failure(reporter, LB_WARNING, nvcc,
                             "cannot check that this nvcc runs the wrapper: it", answer.status,
                             slice_of(answer.lines));
        return true;
    }
    const char *other = find_bypass(maker, &answer);
    if (!other)
        return true;
    report(reporter, LB_ERROR, "tool", nvcc,
           "this nvcc would run %s and not the wrapper, so bounds would be lost", other);
    report(reporter, LB_NOTE, "tool", nvcc, "%sits nvcc.profile must name that program from $(TOP)",
           maker->request->is_subcommand
               ? ""
               : "if it is a script that starts another nvcc, give that one's toolkit to --cuda; "
                 "otherwise ");
    return false;
}

/* ---- Finding the real toolkit ---- */

static bool is_within(const char *path, const char *directory)
{
    return slice_starts(slice_of(path_in(path, "")), path_in(directory, ""));
}

/* `cure` ends the message for a directory that is itself a toolkit of ours. */
static bool take_real_toolkit(struct maker *maker, const char *directory, const char *cure)
{
    struct settings *settings = &maker->settings;

    settings->kind = TOOLKIT_OF_NVCC;
    maker->add_programs = add_cuda_programs;
    maker->try_programs = try_programs;
    maker->cuda = kept(path_resolve(directory));
    settings->real = maker->cuda ? path_in(maker->cuda, "bin/ptxas") : NULL;
    if (!maker->cuda || !settings->real || access(settings->real, F_OK) != 0)
        return report_errno(maker->reporter, directory, "find bin/ptxas in this toolkit");
    if (find_toolkit(TOOLKIT_OF_NVCC, settings->real) ||
        paths_reach_same_file(settings->real, maker->self))
        return report_usage(maker->reporter, "the ptxas in '%s' is this wrapper; %s", directory,
                            cure);
    if (is_within(settings->toolkit, maker->cuda))
        return report_usage(maker->reporter,
                            "'%s' lies inside the real toolkit, which is never written to",
                            maker->request->directory);
    return true;
}

bool nvcc_toolkit_find_by_directory(struct maker *maker)
{
    return take_real_toolkit(maker, maker->request->real, "--cuda takes the real toolkit");
}

/* nvcc does not follow a link to find its profile. NULL if no link on the way has one beside it. */
static const char *follow_to_profile(const char *nvcc)
{
    for (size_t links = 0; nvcc && links < MOST_LINKS; links++) {
        if (access(kept(path_beside(nvcc, "nvcc.profile")), F_OK) == 0)
            return nvcc;
        nvcc = kept(path_read_link(nvcc));
    }
    return NULL;
}

/* The toolkit runs the real nvcc, and no script in front of it, such as one that adds -ccbin. A
 * launcher would warn in only one compile of one build, so there it is an error. */
static bool check_for_lost_options(const struct maker *maker, const char *script,
                                   const struct dry_run *through_script, const char *real)
{
    const bool is_error = maker->request->is_for_launcher;
    struct dry_run direct;

    if (!ask_nvcc(maker, real, &direct))
        return false;
    if (strcmp(steps_in(through_script), steps_in(&direct)) == 0)
        return true;
    report(maker->reporter, is_error ? LB_ERROR : LB_WARNING, "tool", script,
           "this starts %s with options of its own, and the %s pass them in the build, or in "
           "NVCC_APPEND_FLAGS",
           real, is_error ? "launcher cannot; name that nvcc, and" : "toolkit will not;");
    return !is_error;
}

bool nvcc_toolkit_find_by_compiler(struct maker *maker, const char *nvcc)
{
    const char *taker = maker->request->is_for_launcher ? "the launcher" : "--compiler";
    struct dry_run answer;

    if (!ask_nvcc(maker, nvcc, &answer))
        return false;
    /* nvcc tells which directory it was started in, also from behind a script. */
    const char *here = variable_in(&answer, "#$ _HERE_=");
    const char *real = here ? follow_to_profile(path_in(here, "nvcc")) : NULL;
    if (!real)
        real = follow_to_profile(nvcc);
    /* With no profile, its word must do. An nvcc that answers can be tried in the toolkit. */
    if (!real && here && answer.status == 0)
        real = kept(path_resolve(path_in(here, "nvcc")));
    const char *cuda = real ? kept(path_resolve(kept(path_beside(real, "..")))) : NULL;
    if (!cuda || !paths_reach_same_file(path_in(cuda, "bin/nvcc"), real)) {
        if (answer.status != 0)
            spawn_report_failure(maker->reporter, LB_NOTE, nvcc, "asked with --dryrun, it",
                                 answer.status, slice_of(answer.lines));
        report(maker->reporter, LB_ERROR, "tool", nvcc,
               "cannot tell which CUDA toolkit this nvcc is of; give %s the bin/nvcc that "
               "has nvcc.profile beside it",
               taker);
        return false;
    }
    if (!take_real_toolkit(maker, cuda, kept(string_printf("%s takes the real nvcc", taker))))
        return false;
    return paths_reach_same_file(nvcc, real) || check_for_lost_options(maker, nvcc, &answer, real);
}
