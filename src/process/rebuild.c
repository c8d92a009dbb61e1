/* A fatbin's PTX is edited like any other. A cubin cannot be, so it is assembled again:
 *
 *   1. A survey of the cubin finds its selected kernels, and whether it shows an edit to be due.
 *   2. A rehearsal on each PTX beside it, likeliest first, edits a copy for the cubin's own target
 *      and GPU. So rules with an arch, and clamping, act as they would have in the build.
 *   3. The proof: ptxas must give back the cubin from that PTX, unedited.
 *   4. ptxas assembles the edited PTX, and every other kernel's code must come out the same.
 *   5. The new cubin goes through the run in place of the old, and may need no further edit.
 *
 * Whether the edit is safe is thus decided on the PTX, and whether it launches on the new cubin. */
#include "process/rebuild.h"

#include <stdio.h>

#include "format/cubin/cubin.h"
#include "format/ptx/ptx.h"
#include "process/ptx_member.h"
#include "process/rebuild_refusals.h"
#include "run/rehearsal.h"

/* nvcc stores at most two for one target, and each try costs a run of ptxas. */
enum { MOST_SOURCES_TRIED = 4 };

struct rebuild {
    struct run *run;
    const struct member *member;
    struct module module;
    struct survey survey;

    /* The PTX that is being tried. */
    const struct fatbin_ptx *source;
    struct slice unedited;
    struct buf retargeted, edited;
    struct table edited_kernels;
    bool has_kernel, needs_assembly, has_other_bounds;

    struct object shipped;
    struct refusal refusal;
};

/* ---- Its source ---- */

static uint64_t distance_of(const struct rebuild *rebuild, const struct fatbin_ptx *ptx)
{
    const struct nvidia_arch *target = &rebuild->survey.arches[SOURCE_TARGET];
    const uint64_t apart = larger(ptx->sm, target->sm) - smaller(ptx->sm, target->sm);

    return 2 * apart + (ptx->suffix != target->suffix);
}

static bool is_likelier(const struct rebuild *rebuild, const struct fatbin_ptx *a,
                        const struct fatbin_ptx *b)
{
    const int order = compare_numbers(distance_of(rebuild, a), distance_of(rebuild, b));
    return order < 0 || (order == 0 && a < b);
}

/* The likeliest after the current one, or NULL. */
static const struct fatbin_ptx *next_source(const struct rebuild *rebuild)
{
    const struct fatbin_contents *fatbin = rebuild->member->fatbin;
    const struct fatbin_ptx *next = NULL;

    for (size_t i = 0; i < fatbin->ptx_count; i++) {
        const struct fatbin_ptx *ptx = &fatbin->ptx[i];
        if ((!rebuild->source || is_likelier(rebuild, rebuild->source, ptx)) &&
            (!next || is_likelier(rebuild, ptx, next)) && lbi_ptx_confirm(ptx->text))
            next = ptx;
    }
    return next;
}

/* A fatbin often has PTX for its newest GPU only. With another .target it may still be the cubin's
 * source, and the proof will tell. */
static bool aim_at_target(struct rebuild *rebuild)
{
    const struct slice text = lbi_member_text(rebuild->source->text);
    const struct slice name = lbi_ptx_find_target(text);
    const size_t start = (size_t)(name.data - text.data);
    struct buf *copy = &rebuild->retargeted;

    rebuild->unedited = text;
    if (distance_of(rebuild, rebuild->source) == 0)
        return true;
    copy->length = 0;
    const bool ok = lbi_buf_append_slice(copy, slice_head(text, start)) &&
                    lbi_buf_append_text(copy, rebuild->survey.target_name) &&
                    lbi_buf_append_slice(copy, slice_from(text, start + name.length));
    rebuild->unedited = buf_slice(copy);
    return ok;
}

static bool shows_in_cubin(enum lb_key key)
{
    const struct spelling *spelling = key_spelling(key, DIALECT_CUBIN);
    return spelling->name && !(spelling->conditions & AS_REGISTER_CAP);
}

static void match_source_kernel(void *user, struct lb_kernel *kernel)
{
    struct rebuild *rebuild = user;
    const size_t index =
        lbi_table_get(&rebuild->survey.by_symbol, buf_slice(&kernel->names->symbol));
    bool changes = kernel->decision.add_explicit_cluster;
    bool changes_unseen = changes;

    if (index == NO_INDEX)
        return;
    const struct selected *selected = &BUF_ITEMS(rebuild->survey.kernels, struct selected)[index];
    FOR_EACH_KEY (key) {
        const bool has_action = kernel->decision.action[key] != ACTION_KEEP;
        changes |= has_action;
        if (!shows_in_cubin(key))
            changes_unseen |= has_action;
        else if (!bound_equal(kernel_before(kernel, key), selected->bounds.of[key]))
            rebuild->has_other_bounds = true;
    }
    rebuild->has_kernel = true;
    if (changes)
        lbi_table_put(&rebuild->edited_kernels, lbi_table_key(&rebuild->survey.by_symbol, index),
                      index);
    if (rebuild->needs_assembly || !(changes_unseen || (changes && selected->is_refused)))
        return;
    rebuild->needs_assembly = true;
    lbi_survey_name_kernel(&rebuild->survey, kernel);
}

static bool rehearse_source(struct rebuild *rebuild, struct rehearsal *rehearsal)
{
    struct run *run = rebuild->run;
    struct buf path = buf_new(run->ctx);
    const int folder = (int)(strlen(run->file.member) - rebuild->member->name.length);

    if (!lbi_buf_printf(&path, "%.*s%s", folder, run->file.member, rebuild->source->name))
        return false;
    rehearsal->kind = REHEARSAL_OF_SOURCE;
    lbi_rehearsal_begin(run, rehearsal);
    run->file.member = lbi_buf_string(&path);
    /* As in a build, a clamp is for the target too, so that the stored PTX stays the source. */
    run->target = (struct target){rebuild->survey.arches,
                                  rebuild->survey.arches[SOURCE_TARGET].sm > 0 ? 2 : 1};
    const bool ok = lbi_member_edit_text(run, rebuild->unedited, &rebuild->edited);
    lbi_rehearsal_end(run, rehearsal);
    lbi_buf_free(&path);
    return ok;
}

/* In silence, since what is wrong with PTX that is not the source is nobody's concern. */
static bool try_edit(struct rebuild *rebuild)
{
    lbi_table_free(&rebuild->edited_kernels);
    rebuild->edited_kernels = (struct table){.ctx = rebuild->run->ctx};
    rebuild->has_kernel = rebuild->has_other_bounds = false;
    rebuild->needs_assembly = rebuild->survey.is_due;
    return aim_at_target(rebuild) &&
           rehearse_source(rebuild, &(struct rehearsal){.least_level = AS_FATAL,
                                                        .on_kernel = match_source_kernel,
                                                        .user = rebuild});
}

/* Says what the edit of the stored PTX has not said already. Returns whether the edit stands. */
static bool edit_aloud(struct rebuild *rebuild)
{
    const bool was_told = rebuild->source->was_edited && distance_of(rebuild, rebuild->source) == 0;
    const bool is_own_gpu =
        rebuild->survey.arches[CUBIN_GPU].sm == rebuild->survey.arches[SOURCE_TARGET].sm;

    return rehearse_source(
               rebuild,
               &(struct rehearsal){.least_level = was_told && is_own_gpu ? AS_ERROR : AS_NOTE,
                                   .reports_edits = !was_told}) &&
           rebuild->run->ctx->status == LB_OK;
}

/* ---- ptxas ---- */

/* Keeps the first, which is about the likeliest source. */
static void meet_obstacle(struct rebuild *rebuild, enum obstacle obstacle,
                          const struct lb_tool_job *job)
{
    struct refusal *refusal = &rebuild->refusal;

    if (refusal->obstacle != NO_OBSTACLE)
        return;
    refusal->obstacle = obstacle;
    refusal->source = rebuild->source;
    refusal->is_own_target =
        rebuild->source && rebuild->source->sm == rebuild->survey.arches[SOURCE_TARGET].sm;
    refusal->has_other_bounds = rebuild->has_other_bounds && refusal->is_own_target;
    if (!job)
        return;
    refusal->ptxas_release = job->release;
    refusal->lacks_ptxas = job->is_missing;
    (void)snprintf(refusal->failure, sizeof refusal->failure, "%s",
                   job->failure ? job->failure : "ptxas wrote no cubin");
}

/* Returns whether job->output is a cubin. */
static bool assemble(const struct rebuild *rebuild, struct slice text, struct lb_tool_job *job)
{
    const struct run *run = rebuild->run;
    const struct slice options = rebuild->source->options;

    *job = (struct lb_tool_job){.tool = LB_PTXAS,
                                .location = &run->file,
                                .input = {text.data, text.length},
                                .arch = rebuild->survey.gpu.text,
                                .options = {options.data, options.length}};
    if (run->options.on_progress && run->progress_total > 0)
        run->options.on_progress(run->options.user, run->progress_done, run->progress_total);
    run->options.run_tool(run->options.tool_user, job);
    if (job->error != 0)
        return lbi_diag_io(run->ctx, run->file.file, "run ptxas", job->error);
    return !job->failure && job->output.data &&
           lbi_cubin_recognise(slice_make(job->output.data, job->output.length));
}

static bool is_shipped_cubin(const struct rebuild *rebuild, struct lb_span bytes)
{
    struct object made;
    const bool is_same = lbi_object_open(&made, rebuild->run->ctx, rebuild->run->file,
                                         slice_make(bytes.data, bytes.length)) &&
                         lbi_cubin_is_same(&rebuild->shipped, &made);

    lbi_object_close(&made);
    return is_same;
}

static bool is_proved(struct rebuild *rebuild)
{
    struct lb_tool_job job;

    if (!assemble(rebuild, rebuild->unedited, &job))
        meet_obstacle(rebuild, PROOF_FAILED, &job);
    else if (!is_shipped_cubin(rebuild, job.output))
        meet_obstacle(rebuild, OTHER_CODE, &job);
    else
        return true;
    return false;
}

/* An earlier run may have made the cubin from a copy of the PTX, and left the stored PTX as it was.
 * Where the cubin cannot show that, as with min_blocks, ptxas does. */
static bool was_done_before(const struct rebuild *rebuild)
{
    struct lb_tool_job job;

    return !rebuild->survey.is_due && ctx_can_go_on(rebuild->run->ctx) &&
           rebuild->refusal.obstacle == OTHER_CODE &&
           assemble(rebuild, buf_slice(&rebuild->edited), &job) &&
           is_shipped_cubin(rebuild, job.output);
}

static void check_new_cubin(struct rebuild *rebuild, struct slice cubin)
{
    struct changed_code *changed = &rebuild->refusal.changed;
    struct object made;

    if (lbi_object_open(&made, rebuild->run->ctx, rebuild->run->file, cubin) &&
        lbi_cubin_find_changed_code(&rebuild->shipped, &made, &rebuild->edited_kernels, changed)) {
        if (changed->kernel.length > 0)
            meet_obstacle(rebuild, CODE_CHANGED, NULL);
        else if (!lbi_cubin_has_compat_of_same_length(&rebuild->shipped, &made))
            meet_obstacle(rebuild, COMPAT_CHANGED, NULL);
    }
    lbi_object_close(&made);
}

static void assemble_edited(struct rebuild *rebuild)
{
    struct buf *cubin = rebuild->member->replacement;
    struct lb_tool_job job;

    if (!assemble(rebuild, buf_slice(&rebuild->edited), &job))
        meet_obstacle(rebuild, EDIT_FAILED, &job);
    else if (lbi_buf_append(cubin, job.output.data, job.output.length))
        check_new_cubin(rebuild, buf_slice(cubin));
}

/* Returns whether that settles it, one way or the other. Otherwise another source may do. */
static bool use_source(struct rebuild *rebuild)
{
    if (!rebuild->needs_assembly)
        return rebuild->refusal.obstacle == NO_OBSTACLE;
    if (rebuild->edited.length == 0) {
        if (rebuild->refusal.obstacle == NO_OBSTACLE && edit_aloud(rebuild))
            meet_obstacle(rebuild, SOURCE_AHEAD, NULL);
        return true;
    }
    if (!rebuild->run->options.run_tool) {
        meet_obstacle(rebuild, NO_RUNNER, NULL);
        return true;
    }
    const bool is_source = is_proved(rebuild);
    if (!is_source && !was_done_before(rebuild))
        return !ctx_can_go_on(rebuild->run->ctx);
    rebuild->refusal.obstacle = NO_OBSTACLE;
    if (is_source && edit_aloud(rebuild))
        assemble_edited(rebuild);
    return true;
}

static void try_sources(struct rebuild *rebuild)
{
    for (size_t tried = 0; tried < MOST_SOURCES_TRIED; tried++) {
        const struct fatbin_ptx *source = next_source(rebuild);
        if (!source)
            break;
        rebuild->source = source;
        if (!try_edit(rebuild) || (rebuild->has_kernel && use_source(rebuild)))
            return;
    }
    rebuild->source = NULL;
    if (rebuild->survey.is_due || rebuild->survey.is_in_doubt)
        meet_obstacle(rebuild, NO_SOURCE, NULL);
}

/* ---- The whole ---- */

static void inspect(const struct rebuild *rebuild, struct slice cubin)
{
    lbi_cubin_inspect(rebuild->run, rebuild->module, cubin, NULL);
}

static void inspect_new_cubin(struct rebuild *rebuild)
{
    static const struct read_only overridden = {
        "a cubin to which ptxas does not give the bounds of its PTX",
        "a stored option of ptxas, or the kernel's own max_registers, overrides them; change that "
        "in the build",
        NULL};
    char change[128];

    (void)snprintf(change, sizeof change, "assemble this cubin again, from %s",
                   rebuild->source->name);
    rebuild->run->read_only = NULL;
    lbi_run_count_edit(rebuild->run, rebuild->run->file, change);
    rebuild->run->read_only = &overridden;
    inspect(rebuild, buf_slice(rebuild->member->replacement));
}

static void replace_or_refuse(struct rebuild *rebuild, bool is_linked)
{
    struct run *run = rebuild->run;
    const struct member *member = rebuild->member;

    if (!lbi_object_open(&rebuild->shipped, run->ctx, run->file, member->bytes))
        return;
    try_sources(rebuild);
    if (rebuild->refusal.obstacle != NO_OBSTACLE &&
        lbi_cubin_read_origin(&rebuild->shipped, &rebuild->refusal.origin)) {
        rebuild->refusal.origin.is_from_nvlink |= is_linked;
        lbi_rebuild_refuse(run, &rebuild->refusal);
    }
    if (run->ctx->status != LB_OK)
        return;
    if (rebuild->source && member->replacement->length > 0)
        inspect_new_cubin(rebuild);
    else
        inspect(rebuild, member->bytes);
}

static void edit_cubin(struct rebuild *rebuild, bool is_linked)
{
    struct run *run = rebuild->run;
    struct survey *survey = &rebuild->survey;
    const struct read_only *read_only = lbi_member_read_only(run, rebuild->member);

    if (read_only)
        run->read_only = read_only;
    if (!lbi_survey_cubin(survey, run, rebuild->module, rebuild->member->bytes))
        return;
    if (read_only && survey->is_due)
        lbi_run_refuse_write(run);
    /* After an error nothing is written, so ptxas is spared, and the old code is not judged. */
    if (run->ctx->status != LB_OK && survey->is_due)
        return;
    if (run->ctx->status != LB_OK || read_only || !(survey->is_ruled || survey->is_due))
        inspect(rebuild, rebuild->member->bytes);
    else
        replace_or_refuse(rebuild, is_linked);
}

void lbi_rebuild_cubin(struct run *run, const struct format *format, const struct member *member,
                       bool is_linked)
{
    struct lb_ctx *ctx = run->ctx;
    struct rebuild rebuild = {.run = run,
                              .member = member,
                              .module = format->module,
                              .retargeted = buf_new(ctx),
                              .edited = buf_new(ctx),
                              .edited_kernels = {.ctx = ctx}};

    rebuild.module.is_for_family = member->is_for_family;
    rebuild.refusal.survey = &rebuild.survey;
    run->read_only = format->read_only;
    edit_cubin(&rebuild, is_linked);
    lbi_object_close(&rebuild.shipped);
    lbi_table_free(&rebuild.edited_kernels);
    lbi_buf_free(&rebuild.edited);
    lbi_buf_free(&rebuild.retargeted);
    lbi_survey_free(&rebuild.survey);
}
