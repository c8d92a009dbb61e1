/* A launch that the GPU refuses leaves no record, so a trace hides the very kernels that most need
 * a bound. Where a kernel was not seen, and has too many registers for the largest block, a second
 * run is of a copy in which it is bounded to that block. No launch can break that bound. */
#include "programs/time/survey.h"

#include "programs/cli/edit_file.h"
#include "programs/launches/rules_writer.h"
#include "programs/time/copies.h"

enum { LARGEST_BLOCK = 1024 };

static bool visit_kernels(const struct subject *subject, struct lb_rules *rules, unsigned flags,
                          void (*on_kernel)(void *user, struct lb_kernel *kernel), void *user)
{
    const struct lb_options options = {
        .size = sizeof options, .flags = flags, .on_kernel = on_kernel, .user = user};
    struct file_job job = {.path = subject->path, .inspect_only = true};

    return edit_file(&job, rules, &options, subject->timing->reporter) == LB_OK;
}

static bool visit_without_rules(const struct subject *subject,
                                void (*on_kernel)(void *user, struct lb_kernel *kernel), void *user)
{
    struct lb_ctx *library = rules_context_new(subject->timing->reporter);
    struct lb_rules *rules = must(lb_rules_new(library));
    const bool ok =
        visit_kernels(subject, rules, LB_FOR_TUNING | LB_SKIP_OTHER_FILES, on_kernel, user);

    lb_rules_free(rules);
    lb_ctx_free(library);
    return ok;
}

/* A cubin runs only on GPUs of its own major version. */
static bool may_run(const struct timing *timing, const struct lb_kernel *kernel)
{
    struct lb_gpu code = {.size = sizeof code};

    return timing->gpu.name[0] == '\0' || lb_gpu_describe(lb_kernel_arch(kernel), &code) != LB_OK ||
           code.number / 10 == timing->gpu.number / 10;
}

/* ---- What it holds ---- */

struct contents {
    bool has_ptx, has_cubin, has_amd;
};

static void note_format(void *user, struct lb_kernel *kernel)
{
    struct contents *contents = user;
    const struct slice format = slice_of(lb_kernel_format(kernel));

    contents->has_ptx |= slice_is(format, "ptx");
    contents->has_cubin |= slice_is(format, "cubin");
    contents->has_amd |= slice_starts(format, "amdgpu");
}

#define BY_REBUILDING                                                                           \
    "build it through launchbounds wrap --keep KEPT, run launchbounds tune --write-trials DIR " \
    "KEPT, build it with each DIR/N.yaml, and give those builds to launchbounds time --trials DIR"

bool survey_check(const struct subject *subject)
{
    struct contents contents = {0};
    const char *fault = "it holds no kernel; name the program itself, and not a script that starts "
                        "it. If its kernels are in a library, " BY_REBUILDING;

    if (!visit_without_rules(subject, note_format, &contents))
        return false;
    if (contents.has_ptx)
        return true;
    if (contents.has_amd)
        fault = "AMD code cannot be compiled again from a finished program; " BY_REBUILDING;
    else if (contents.has_cubin)
        fault = "it holds no PTX to assemble again; compile it with -arch=sm_NN, or " BY_REBUILDING;
    report(subject->timing->reporter, LB_ERROR, "unsupported", subject->name,
           "--time cannot tune this program: %s", fault);
    return false;
}

/* ---- How it launches them ---- */

struct probe {
    const struct timing *timing;
    struct lb_rules *rules;
    const char *first; /* the name of a kernel that gets the bound, or NULL */
};

static void bound_if_hidden(void *user, struct lb_kernel *kernel)
{
    struct probe *probe = user;
    struct lb_figures figures = {.size = sizeof figures};
    const struct lb_setting setting = {.key = LB_MAX_THREADS, .value = {LARGEST_BLOCK, 1, 1}};
    uint32_t value[3];

    if (lb_kernel_figures(kernel, LB_BEFORE, &figures) != LB_OK ||
        figures.launchable_threads >= LARGEST_BLOCK || !may_run(probe->timing, kernel) ||
        lb_kernel_bound(kernel, LB_BEFORE, LB_MAX_THREADS, value) != LB_ABSENT ||
        lb_kernel_bound(kernel, LB_BEFORE, LB_REQUIRED_THREADS, value) != LB_ABSENT ||
        lbi_table_get(&probe->timing->by_signature, slice_of(lb_kernel_signature(kernel))) !=
            NO_INDEX)
        return;
    lb_rules_add(probe->rules, &(struct lb_rule){.size = sizeof(struct lb_rule),
                                                 .symbol = lb_kernel_symbol(kernel),
                                                 .arch = lb_kernel_rule_arch(kernel),
                                                 .settings = &setting,
                                                 .setting_count = 1});
    if (!probe->first)
        probe->first = kept(string_copy(lb_kernel_name(kernel)));
}

/* Fills `profile`, and returns true, if there is such a kernel and the copy has run to its end. */
static bool run_probe(const struct subject *subject, struct profile *profile)
{
    struct timing *timing = subject->timing;
    struct lb_ctx *silent = rules_context_new(NULL);
    struct probe probe = {timing, must(lb_rules_new(silent)), NULL};
    const char *copy = NULL;

    visit_without_rules(subject, bound_if_hidden, &probe);
    if (probe.first)
        copy = copy_make(timing->reporter, subject->path, probe.rules, subject->ptxas);
    lb_rules_free(probe.rules);
    lb_ctx_free(silent);
    if (copy && runs_profile(timing, copy, profile) == PROFILE_WHOLE)
        return true;
    if (copy)
        profile_free(profile);
    else if (probe.first)
        report(timing->reporter, LB_WARNING, "missing-launches", subject->name,
               "'%.200s' was not seen to run, and has too many registers for some blocks; if the "
               "program launches it, state that launch in a rule",
               probe.first);
    return false;
}

static enum exit_status save_launches(struct reporter *reporter, const struct tally *tally,
                                      const char *path)
{
    struct kernels kernels = {0};
    struct rules_writer writer = {.reporter = reporter, .path = path, .kernels = &kernels};
    enum exit_status status = EXIT_TROUBLE;

    if (kernels_gather(&kernels, tally, reporter)) {
        for (size_t i = 0; i < kernels.count; i++)
            kernels.list[i].is_selected = true;
        status = rules_writer_save(&writer);
    }
    kernels_free(&kernels);
    return status;
}

enum exit_status survey_launches(const struct subject *subject, const char *rules_path)
{
    struct timing *timing = subject->timing;
    struct profile profile;
    struct profile probed;
    enum profile_outcome outcome = runs_profile(timing, subject->path, &profile);
    enum exit_status status = EXIT_TROUBLE;

    /* A program that failed may have lost a large launch of a kernel whose small ones ran. */
    if (outcome == PROFILE_WHOLE)
        runs_note(timing, &profile);
    if (outcome != PROFILE_TROUBLE && run_probe(subject, &probed)) {
        profile_free(&profile);
        profile = probed;
        outcome = PROFILE_WHOLE;
        runs_note(timing, &profile);
    }
    if (outcome == PROFILE_WHOLE)
        status = save_launches(timing->reporter, &profile.tally, rules_path);
    else if (outcome != PROFILE_TROUBLE)
        report(timing->reporter, LB_ERROR, "dropped", subject->name,
               "the program cannot be timed: %s", profile.problem);
    profile_free(&profile);
    return status;
}

/* ---- What cannot run as it stands ---- */

/* On any GPU, and not only on the one that ran: a rule reaches every cubin of its PTX, and a copy
 * in which one cannot launch is refused. */
static void mark_if_unfit(void *user, struct lb_kernel *kernel)
{
    struct trial *cures = user;
    struct lb_figures figures = {.size = sizeof figures};
    struct buf numbers = new_buf();

    if (lb_kernel_figures(kernel, LB_BEFORE, &figures) == LB_OK && figures.cannot_launch)
        rules_find_numbers(cures->file.rules, lb_kernel_symbol(kernel), lb_kernel_rule_arch(kernel),
                           &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers)
        cures->rules[*number].is_needed = cures->rules[*number].is_proposal;
    lbi_buf_free(&numbers);
}

void survey_mark_needed(const struct subject *subject, struct lb_rules *rules, struct trial *cures)
{
    visit_kernels(subject, rules, LB_FOR_COMPARING, mark_if_unfit, cures);
}
