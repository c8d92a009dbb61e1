/* A profiler exits with its command's status, and with 1 for its own faults too. So its messages
 * and the files that it left must tell which of the two has failed. */
#include "programs/launches/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/keeper.h"
#include "programs/cli/scratch.h"
#include "programs/cli/spawn.h"
#include "programs/launches/recipes.h"
#include "programs/launches/trace.h"

struct session {
    struct profile *profile;
    const struct recorder *recorder;
    const struct recipe *recipe;
    struct reporter *reporter;
    char *directory;
    int nothing;     /* /dev/null */
    struct buf said; /* the profiler's log, and then standard error */
    char *remark;    /* from a trace without launches; or NULL */
    bool may_lack_launches;
    bool has_failed_launch;
};

/* ---- Messages ---- */

static struct slice last_line(struct slice text)
{
    struct slice last = {0};
    struct slice line;

    while (lbi_text_next_item(&text, '\n', &line))
        if (lbi_text_trim(line).length > 0)
            last = lbi_text_trim(line);
    return last;
}

/* Takes `text` up to the profiler's next line with one of `starts`, and gives the rest of that. */
static bool next_message(const struct recipe *recipe, struct slice *text, const char *const *starts,
                         struct slice *message)
{
    struct slice line;

    while (starts && lbi_text_next_item(text, '\n', &line)) {
        const char *start = starts_with_any(line, starts);
        *message = lbi_text_trim(slice_from(line, start ? strlen(start) : 0));
        if (start && !(recipe->harmless && starts_with_any(*message, recipe->harmless)))
            return true;
    }
    return false;
}

static bool tells_of_failed_launch(const struct recipe *recipe, struct slice text)
{
    struct slice message;

    while (recipe->launch_failure && next_message(recipe, &text, recipe->error_starts, &message))
        if (slice_starts(message, recipe->launch_failure))
            return true;
    return false;
}

static void append_quote(struct buf *text, struct slice quote)
{
    if (quote.length > 0)
        lbi_buf_printf(text, ": \"%.*s\"", SLICE_ARGS(quote));
}

/* One profiler often works where the other does not, as in a container. */
static void append_alternative(const struct session *session, struct buf *text)
{
    for (const struct recipe *other = recipes; other < recipes + RECIPE_COUNT; other++) {
        if (other == session->recipe || other->vendor != session->recipe->vendor)
            continue;
        char *path = spawn_find(other->name, NULL);
        lbi_buf_printf(text, "; or %stry --profiler %s",
                       path ? "" : "install the other profiler and ", other->name);
        free(path);
    }
}

static enum profile_outcome fail(const struct session *session, const char *what, int status,
                                 struct slice quote)
{
    struct buf text = new_buf();

    if (lbi_text_contains(quote, "ERR_NVGPUCTRPERM")) {
        lbi_buf_append_text(&text,
                            "may not read the GPU's counters (ERR_NVGPUCTRPERM); run as root, with "
                            "CAP_SYS_ADMIN in a container, or have the nvidia module loaded with "
                            "NVreg_RestrictProfilingToAdminUsers=0");
    } else {
        lbi_buf_printf(&text, "%s (status %d)", what, status);
        append_quote(&text, quote);
        lbi_buf_append_text(&text, "; check that the GPU's driver is loaded, and that this version "
                                   "of the profiler supports it");
    }
    append_alternative(session, &text);
    report(session->reporter, LB_ERROR, "profiler", NULL, "%s %s", session->recorder->path,
           kept_text(&text));
    return PROFILE_TROUBLE;
}

/* The log is the only place where ncu says that it could not look into a graph. */
static void pass_on_warnings(struct session *session)
{
    const struct recipe *recipe = session->recipe;
    struct slice rest = buf_slice(&session->said);
    struct slice previous = {0};
    struct slice message;

    while (next_message(recipe, &rest, WORDS(recipe->warning_start), &message)) {
        const bool is_gap =
            lbi_text_contains(message, "graph") || lbi_text_contains(message, "Graph");
        if (!slice_equal(message, previous))
            report(session->reporter, LB_WARNING, is_gap ? "missing-launches" : "tool", NULL,
                   "%s says: \"%.*s\"%s", recipe->name, SLICE_ARGS(message),
                   is_gap ? "; launches may be missing, so no kernel gets a new thread bound" : "");
        session->may_lack_launches |= is_gap;
        previous = message;
    }
}

/* Returns whether the device is a cause. */
static bool append_device_fault(const char *device, struct buf *text)
{
    if (!device || access(device, R_OK | W_OK) == 0)
        return false;
    if (errno == ENOENT)
        lbi_buf_printf(text,
                       "; there is no %s, so load the amdgpu driver, or start the container with "
                       "--device %s --device /dev/dri",
                       device, device);
    else
        lbi_buf_printf(text,
                       "; you may not open %s, so join the group that owns it, usually render, "
                       "and log in again",
                       device);
    return true;
}

static enum profile_outcome conclude(const struct session *session, struct slice hidden_errors)
{
    struct profile *profile = session->profile;
    const bool has_launches = profile->tally.launches.length > 0;
    struct buf text = new_buf();

    if (session->has_failed_launch && profile->status == 0)
        profile->status = EXIT_FINDING;
    if (profile->status == 0 && has_launches)
        return PROFILE_WHOLE;
    if (session->has_failed_launch) {
        lbi_buf_printf(&text, "a kernel faulted or could not launch under %s",
                       session->recipe->name);
        append_quote(&text, slice_of(session->recipe->launch_failure));
    } else if (profile->status != 0) {
        lbi_buf_printf(&text, "it failed with status %d under %s", profile->status,
                       session->recipe->name);
        append_quote(&text, last_line(hidden_errors));
    } else {
        lbi_buf_printf(&text, "%s recorded no kernel launch", session->recipe->name);
        append_quote(&text, lbi_text_trim(slice_of(session->remark ? session->remark : "")));
    }
    if (!has_launches && !append_device_fault(session->recipe->device, &text) &&
        profile->status == 0) {
        lbi_buf_append_text(&text, "; check that the command finds a GPU, reaches a kernel with "
                                   "these arguments, and ends by exit");
        append_alternative(session, &text);
    }
    profile->problem = string_of(buf_slice(&text));
    lbi_buf_free(&text);
    return profile->status != 0 ? PROFILE_COMMAND_FAILED : PROFILE_NO_LAUNCHES;
}

/* ---- Running ---- */

static struct words profiler_line(const struct session *session, const char *const *arguments)
{
    struct words line = {0};

    words_add(&line, session->recorder->path);
    for (; *arguments; arguments++) {
        if (slice_starts(slice_of(*arguments), RUN_DIRECTORY))
            words_printf(&line, "%s%s", session->directory, *arguments + strlen(RUN_DIRECTORY));
        else
            words_add(&line, *arguments);
    }
    return line;
}

/* A profiler that is interrupted leaves its temporary files, so they go among ours. */
static bool run_profiler(const struct session *session, const struct words *line,
                         struct command_run *run)
{
    const char *variable = session->recipe->temporary_variable;
    const char *value = variable ? getenv(variable) : NULL;
    char *saved = value ? string_copy(value) : NULL;

    if (variable)
        spawn_set_variable(variable, session->directory);
    const bool ok = keeper_run(run, line->list, session->reporter);
    if (variable)
        spawn_set_variable(variable, saved);
    free(saved);
    return ok;
}

static bool record(struct session *session, const char *const *command, struct command_run *run)
{
    const struct recipe *recipe = session->recipe;
    char *program = profile_find_program(command[0], session->reporter);

    if (!program)
        return false;
    struct words line = profiler_line(session, recipe->record);
    if (recipe->variable_option)
        words_printf(&line, "%sTMPDIR=%s", recipe->variable_option, temporary_directory());
    words_add(&line, "--");
    words_take(&line, program);
    words_add_all(&line, command + 1);
    for (const char *const *name = recipe->unwanted_variables; name && *name; name++)
        spawn_set_variable(*name, NULL);
    const bool ok = run_profiler(session, &line, run);
    words_free(&line);

    char *log = path_join(session->directory, RUN_LOG);
    if (read_regular_file(log, &session->said))
        lbi_buf_append_text(&session->said, "\n");
    lbi_buf_append_slice(&session->said, buf_slice(&run->errors));
    free(log);
    session->profile->status = run->status;
    return ok;
}

static bool export_report(const struct session *session)
{
    struct words line = profiler_line(session, session->recipe->export);
    struct command_run run = {.input = session->nothing, .output = session->nothing};
    const bool has_run = run_profiler(session, &line, &run);

    if (has_run && run.status != 0)
        fail(session, "could not export its report", run.status, last_line(buf_slice(&run.errors)));
    lbi_buf_free(&run.errors);
    words_free(&line);
    return has_run && run.status == 0;
}

static bool has_report(const struct session *session)
{
    if (!session->recipe->report)
        return false;
    char *path = path_join(session->directory, session->recipe->report);
    const bool is_there = path_is_regular_file(path);

    free(path);
    return is_there;
}

/* Every recipe asks for symbols, so a bare name is a C kernel's, and is whole. */
static void trust_bare_names(struct trace *trace)
{
    bool has_short_name = false;

    FOR_EACH_ITEM (struct traced_name, name, trace->tally.names) {
        if (lb_name_classify(name->text) == LB_NAME_PLAIN &&
            !name_may_be_altered(slice_of(name->text)))
            name->may_be_short = false;
        has_short_name |= name->may_be_short;
    }
    if (!has_short_name)
        trace->name_gap = NULL;
}

static bool read_trace(struct session *session, const char *path)
{
    struct profile *profile = session->profile;
    struct trace *trace = trace_read(session->reporter, path, false);
    bool ok = !trace->has_failed;

    trust_bare_names(trace);
    /* The user never sees this file. */
    trace->input.name = session->recipe->name;
    if (ok && (trace->all.count > 0 || trace->missing_launches || trace->nameless > 0))
        ok = trace_merge(trace, &profile->tally);
    if (trace->gpu && !trace->has_several_gpus && !profile->gpu)
        profile->gpu = string_copy(trace->gpu);
    if (trace->arch.name[0] != '\0' && !trace->has_several_gpus)
        profile->arch = trace->arch;
    if (trace->remark && !session->remark)
        session->remark = string_copy(trace->remark);
    trace_free(trace);
    return ok;
}

/* Each process may have its own, and equal ones all count. Every file is then removed, since
 * many runs may follow. */
static bool read_traces(struct session *session, bool must_have_one)
{
    struct directory directory;
    bool ok = directory_read(&directory, session->directory, session->reporter);
    size_t count = 0;

    for (size_t i = 0; i < directory.count; i++) {
        if (ok && slice_ends(slice_of(directory.paths[i]), session->recipe->trace_ending)) {
            ok = read_trace(session, directory.paths[i]);
            count++;
        }
        (void)unlink(directory.paths[i]);
    }
    directory_free(&directory);
    if (ok && must_have_one && count == 0) {
        fail(session, "exported nothing from its report", 0, slice_of(""));
        return false;
    }
    FOR_EACH_ITEM (struct traced_name, name, session->profile->tally.names)
        name->may_lack_launches |= session->may_lack_launches;
    return ok;
}

static enum profile_outcome judge(struct session *session, const struct command_run *run)
{
    const struct recipe *recipe = session->recipe;
    const struct slice errors = buf_slice(&run->errors);
    const bool is_reported = has_report(session);
    struct slice rest = buf_slice(&session->said);
    struct slice message;

    session->has_failed_launch = tells_of_failed_launch(recipe, rest);
    if (!session->has_failed_launch && next_message(recipe, &rest, recipe->error_starts, &message))
        return fail(session, "failed", run->status, message);
    /* A profiler that wrote no file at all has not come as far as the command. */
    const bool has_log = session->said.length > errors.length;
    if (recipe->report && !is_reported && (recipe->always_reports || !has_log))
        return fail(session, "wrote no report", run->status, last_line(errors));
    pass_on_warnings(session);
    if ((is_reported && !export_report(session)) || !read_traces(session, is_reported))
        return PROFILE_TROUBLE;
    return conclude(session, run->shows_errors ? slice_of("") : errors);
}

/* Absolute, since the command may change its directory. */
static bool make_directory(struct session *session)
{
    const char *path = scratch_name(session->reporter, "run");

    if (!path)
        return false;
    session->directory = mkdir(path, 0700) == 0 ? path_absolute(path) : NULL;
    if (!session->directory)
        return report_errno(session->reporter, path, "create a temporary directory");
    if (strpbrk(session->directory, "%,"))
        return report_usage(
            session->reporter,
            "a profiler would misread the %% or the comma in '%s'; set TMPDIR to another directory",
            session->directory);
    return true;
}

enum profile_outcome profile_take(struct profile *profile, const struct recorder *recorder,
                                  const char *const *command, enum command_output output,
                                  struct reporter *reporter)
{
    struct session session = {.profile = profile,
                              .recorder = recorder,
                              .recipe = recorder->recipe,
                              .reporter = reporter,
                              .nothing = open("/dev/null", O_RDWR | O_CLOEXEC),
                              .said = new_buf()};
    struct command_run run = {.input = -1, .output = -1, .shows_errors = output != OUTPUT_HIDDEN};
    enum profile_outcome outcome = PROFILE_TROUBLE;

    *profile = (struct profile){.tally = tally_new()};
    if (output == OUTPUT_HIDDEN)
        run.input = run.output = session.nothing;
    else if (output == OUTPUT_TO_STDERR)
        run.output = STDERR_FILENO;
    if (session.nothing < 0)
        report_io(reporter, "/dev/null", "open it");
    else if (make_directory(&session) && record(&session, command, &run))
        outcome = judge(&session, &run);
    close_if_open(session.nothing);
    lbi_buf_free(&run.errors);
    lbi_buf_free(&session.said);
    free(session.remark);
    free(session.directory);
    return outcome;
}

void profile_free(struct profile *profile)
{
    tally_free(&profile->tally);
    free(profile->gpu);
    free(profile->problem);
}
