#include "programs/tune/variant.h"

#include <unistd.h>

#include "programs/cli/files.h"

struct writer {
    struct tuner *tuner;
    const struct job *job;
    size_t next_trial;
    struct row *current; /* of the kernel whose body is being read; NULL if it has none */
    struct buf finding;  /* the first since the last kernel, if it was a warning or an error */
    bool has_refused_row, has_reported_callees;
};

enum { MOST_SETTINGS = MOST_GIVEN_SETTINGS + 3 };

struct settings {
    struct lb_setting list[MOST_SETTINGS];
    size_t count;
};

static void put(struct settings *settings, struct lb_setting setting)
{
    size_t place = 0;

    while (place < settings->count && settings->list[place].key != setting.key)
        place++;
    settings->list[place] = setting;
    settings->count = (size_t)larger(settings->count, place + 1);
}

static struct settings settings_of(const struct tuner *tuner, const struct trial *trial)
{
    const struct row *row = trial->row;
    const enum lb_key key = tuner->back_end->budget_key;
    const uint32_t maximum = lb_key_dimensions(key) == 2 ? LB_NO_MAXIMUM : 1;
    struct settings settings = {0};

    for (size_t i = 0; i < trial->kernel->given_count; i++)
        put(&settings, trial->kernel->given[i]);
    if (row_sets_thread_bound(row))
        put(&settings,
            (struct lb_setting){.key = LB_MAX_THREADS, .value = {row->search->thread_bound, 1, 1}});
    if (row->kind == ROW_WITH_BUDGET)
        put(&settings, (struct lb_setting){.key = key, .value = {row->budget, maximum, 1}});
    if (row_strips_budget(trial->kernel, row))
        put(&settings, (struct lb_setting){.key = key, .strip = 1});
    if (row_strips_cap(trial->kernel, row))
        put(&settings, (struct lb_setting){.key = LB_MAX_REGISTERS, .strip = 1});
    return settings;
}

/* A kernel that is not tried has the user's own bounds too, since they reach shared callees. */
static enum lb_status add_rules(const struct writer *writer, struct lb_rules *rules)
{
    const struct job *job = writer->job;
    const struct trial *trials = BUF_ITEMS(job->trials, struct trial);
    size_t next = 0;

    for (size_t i = 0; i < job->module->kernel_count; i++) {
        struct tuned_kernel *kernel = &job->module->kernels[i];
        const struct trial untried = {kernel, &kernel->standing};
        const bool is_tried =
            next < BUF_COUNT(job->trials, struct trial) && trials[next].kernel == kernel;
        const struct trial *trial = is_tried ? &trials[next++] : &untried;
        const struct settings settings = settings_of(writer->tuner, trial);
        /* A given bound that is a raise has been allowed already. */
        const struct lb_rule rule = {.size = sizeof rule,
                                     .symbol = trial->kernel->symbol,
                                     .settings = settings.list,
                                     .setting_count = settings.count,
                                     .flags = trial->kernel->given_count > 0 ? LB_RULE_FORCE : 0};
        if (rule.setting_count == 0)
            continue;
        const enum lb_status status = lb_rules_add(rules, &rule);
        if (status != LB_OK)
            return status;
    }
    return LB_OK;
}

/* The policy may give a kernel no new thread bound, as it does those of OpenMP. */
static void check_bound_arrived(struct writer *writer, const struct trial *trial,
                                const struct lb_kernel *kernel)
{
    uint32_t size[3];

    lb_kernel_bound(kernel, LB_AFTER, LB_MAX_THREADS, size);
    if (!row_sets_thread_bound(trial->row) || size[0] == trial->row->search->thread_bound)
        return;
    trial->row->state = ROW_REFUSED;
    writer->has_refused_row = true;
    if (trial->row->kind == ROW_BOUND_ALONE)
        trial->kernel->bound_refusal =
            lbi_arena_copy(&writer->tuner->strings, buf_slice(&writer->finding));
}

/* The library reports a kernel after the findings about its bounds and before those in its body,
 * and trials are in that order. */
static void follow_kernel(void *user, struct lb_kernel *kernel)
{
    struct writer *writer = user;
    const struct trial *trials = BUF_ITEMS(writer->job->trials, struct trial);

    writer->current = NULL;
    if (writer->next_trial < BUF_COUNT(writer->job->trials, struct trial) &&
        strcmp(trials[writer->next_trial].kernel->symbol, lb_kernel_symbol(kernel)) == 0) {
        const struct trial *trial = &trials[writer->next_trial++];
        writer->current = trial->row;
        check_bound_arrived(writer, trial, kernel);
    }
    writer->finding.length = 0;
}

/* The input's own findings were shown when its kernels were collected. */
static void take_diag(void *user, const struct lb_diag *diag)
{
    struct writer *writer = user;

    if (strcmp(diag->id, "io") == 0) {
        report_diag(writer->tuner->reporter, diag);
    } else if (strcmp(diag->id, "callees") == 0 && !writer->job->module->has_reported_callees) {
        report_diag(writer->tuner->reporter, diag);
        writer->has_reported_callees = true;
    } else if (strcmp(diag->id, "setmaxnreg") == 0 && writer->current &&
               writer->current->kind != ROW_AS_IT_STANDS) {
        /* A bound that upsets setmaxnreg is no candidate. */
        writer->current->state = ROW_REFUSED;
        writer->has_refused_row = true;
    } else if (diag->severity != LB_NOTE && writer->finding.length == 0) {
        lbi_buf_append_text(&writer->finding, diag->message);
    }
}

static enum lb_status write_with(struct writer *writer, struct lb_rules *rules, int fd)
{
    const struct slice text = buf_slice(&writer->job->module->text);
    const struct lb_input input = {.size = sizeof input,
                                   .name = writer->tuner->input.name,
                                   .data = text.data,
                                   .length = text.length};
    const struct lb_output output = scratch_output(&fd);
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = follow_kernel, .user = writer};

    /* A kernel that is not being tuned must not stop the others. */
    lb_rules_set_flags(rules, LB_IN_BUILD);
    const enum lb_status status = add_rules(writer, rules);
    if (status != LB_OK)
        return status;
    return lb_process(rules, &input, &output, &options, NULL);
}

enum variant_outcome variant_write(struct tuner *tuner, const struct job *job, int fd)
{
    struct writer writer = {.tuner = tuner, .job = job, .finding = buf_new(tuner->memory)};
    struct lb_ctx *ctx = lb_ctx_new(take_diag, &writer);
    struct lb_rules *rules = lb_rules_new(ctx);
    const enum lb_status status = rules ? write_with(&writer, rules, fd) : LB_ERR_MEMORY;

    lb_rules_free(rules);
    lb_ctx_free(ctx);
    lbi_buf_free(&writer.finding);
    lseek(fd, 0, SEEK_SET);
    if (writer.has_reported_callees)
        job->module->has_reported_callees = true;
    if (status != LB_OK && status != LB_ERR_FINDING) {
        if (status != LB_ERR_IO)
            report(tuner->reporter, LB_ERROR, "io", tuner->input.name, "cannot write a variant: %s",
                   lb_status_string(status));
        return VARIANT_FAILED;
    }
    if (writer.has_refused_row)
        return VARIANT_THINNED;
    return status == LB_OK ? VARIANT_WRITTEN : VARIANT_REFUSED;
}
