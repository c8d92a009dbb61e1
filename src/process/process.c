/* Takes one input to its format, and the members of a container to theirs.
 *
 * Whether a module can be written is settled here, before it is read, from the table of formats.
 * A request for edits is refused at once if nothing in the input can be written.
 * Otherwise the run refuses the first edit that falls in a read-only module, so a file that needs
 * no change passes, whatever its kind. */
#include <stdio.h>

#include "base/limit.h"
#include "base/sized.h"
#include "format/container/signs.h"
#include "process/detect.h"
#include "process/ptx_member.h"
#include "process/rebuild.h"
#include "run/unread.h"

struct walk {
    struct run run;
    struct slice input;
    size_t depth;
    size_t modules;
    size_t foreign; /* members of the other vendor */
    size_t unread;  /* members that were passed over, and may be GPU code */
    size_t missed;  /* host files whose GPU code cannot be read */
    uint64_t unit;  /* as in struct lb_member */
    bool is_in_device_link;
};

static bool was_found(const struct run *run)
{
    return (run->options.flags & LB_SKIP_OTHER_FILES) != 0;
}

static bool is_foreign(const struct run *run, struct kind kind)
{
    return kind.vendor != LB_ANY_VENDOR && run->options.vendor != LB_ANY_VENDOR &&
           kind.vendor != run->options.vendor;
}

static bool inspect_as_stream(struct run *run, const struct format *format, struct slice text)
{
    struct stream stream;
    struct sink nowhere;

    lbi_stream_open_memory(&stream, run->ctx, run->file, lbi_member_text(text));
    if (!lbi_sink_open(&nowhere, run->ctx, NULL))
        return false;
    return format->stream(run, format->module, &stream, &nowhere);
}

static bool visit_member(const struct container *container, const struct member *member);

static void miss_code(const struct container *container, const char *where)
{
    struct walk *walk = container->user;

    walk->missed++;
    lbi_unread_report_code(&walk->run, where);
}

static void end_unit(struct walk *walk)
{
    if (!walk->is_in_device_link)
        walk->unit++;
}

static bool walk_container(struct walk *walk, const struct container_kind *kind,
                           const struct member *member, struct splice *splice)
{
    struct run *run = &walk->run;
    struct container container = {.ctx = run->ctx,
                                  .file = run->file,
                                  .bytes = member->bytes,
                                  .placement = member->placement,
                                  .visit = visit_member,
                                  .miss = miss_code,
                                  .user = walk,
                                  .was_found = was_found(run),
                                  .splice = run->writing ? splice : NULL};

    if (walk->depth == LIMIT_NESTING)
        return diag_fail(run->ctx, DIAG_LIMIT, at_offset(run->file, 0),
                         "containers are nested deeper than the limit of %u", LIMIT_NESTING);
    walk->depth++;
    end_unit(walk);
    const bool ok = lbi_container_walk(kind, &container);
    end_unit(walk);
    walk->depth--;
    return ok;
}

static bool process_bytes(struct walk *walk, struct kind kind, const struct member *member,
                          struct splice *splice)
{
    const struct slice bytes = member->bytes;

    if (kind.container)
        return walk_container(walk, kind.container, member, splice);
    if (kind.format->stream)
        return inspect_as_stream(&walk->run, kind.format, bytes);
    struct module module = kind.format->module;
    module.is_for_family = member->is_for_family;
    return kind.format->rewrite(&walk->run, module, bytes, splice);
}

static bool is_cubin(struct kind kind)
{
    return kind.format && kind.format->module.dialect == DIALECT_CUBIN;
}

static const struct read_only *member_read_only(struct kind kind)
{
    static const struct read_only cubin = {"a cubin that is not in a fatbin",
                                           "only a fatbin stores the PTX and the options that it "
                                           "came from; apply the bounds before ptxas runs",
                                           REMEDY_EDIT_PTX};

    if (kind.container)
        return NULL;
    return is_cubin(kind) ? &cubin : kind.format->read_only;
}

static void announce_member(const struct walk *walk, const struct member *member)
{
    const struct run *run = &walk->run;
    const struct lb_member public_member = {
        .location = &run->file,
        .bytes = {member->bytes.data, member->bytes.length},
        .options = {member->options.data, member->options.length},
        .unit = walk->unit};

    if (run->options.on_member)
        run->options.on_member(run->options.user, &public_member);
}

/* IR counts only where its vendor shows before it is read, as that of bitcode does. */
static bool is_gpu_code_or_container(struct kind kind)
{
    return kind.container || (kind.format && kind.vendor != LB_ANY_VENDOR);
}

static bool never_runs_on_a_gpu(const struct walk *walk, const struct member *member,
                                struct kind kind)
{
    if (member->is_host_entry && kind.unreadable)
        return true;
    return walk->run.was_linked && !kind.container && !(kind.format && kind.format->stream);
}

/* A search passes over the same in an archive: host bitcode, or a package's parts. */
static bool is_other_file(const struct run *run, const struct member *member, struct kind kind)
{
    return was_found(run) && member->is_file && kind.unreadable && !kind.unreadable->gpu_code &&
           !(kind.unreadable->has_kernels && kind.unreadable->has_kernels(member->bytes)) &&
           !lbi_signs_of_an_image(member->bytes);
}

static void process_member(struct walk *walk, const struct container *container,
                           const struct member *member)
{
    struct run *run = &walk->run;
    const struct kind kind = lbi_detect_bytes(member->bytes);
    struct splice splice = lbi_splice_new(run->ctx, run->file);

    if (never_runs_on_a_gpu(walk, member, kind) || is_other_file(run, member, kind))
        return;
    if (is_foreign(run, kind)) {
        walk->foreign++;
        return;
    }
    if (kind.unreadable && kind.unreadable->gpu_code) {
        miss_code(container, kind.unreadable->gpu_code);
        return;
    }
    if (!is_gpu_code_or_container(kind)) {
        if (!kind.unreadable || !kind.unreadable->is_plain_text)
            walk->unread++;
        lbi_run_skip_member(run, kind.description);
        return;
    }
    if (kind.vendor != LB_ANY_VENDOR)
        walk->modules++;
    if (kind.format)
        announce_member(walk, member);
    if (kind.format == lbi_format_of_ptx() && (member->fatbin || member->edits)) {
        lbi_member_edit_ptx(run, member);
        return;
    }
    if (is_cubin(kind) && member->fatbin) {
        lbi_rebuild_cubin(run, kind.format, member, walk->is_in_device_link);
        return;
    }
    run->read_only = member_read_only(kind);
    const bool ok = process_bytes(walk, kind, member, member->edits ? member->edits : &splice);
    if (ok && member->replacement && !splice_is_empty(&splice))
        lbi_splice_to_buf(&splice, member->bytes, member->replacement);
    lbi_splice_free(&splice);
}

static void show_progress(struct walk *walk, const struct member *member)
{
    const struct lb_options *options = &walk->run.options;
    const uintptr_t done = (uintptr_t)member->stored_at - (uintptr_t)walk->input.data;

    /* What lies in a decompressed copy has no place in the input. */
    if (!options->on_progress || done >= walk->input.length)
        return;
    walk->run.progress_done = done;
    walk->run.progress_total = walk->input.length;
    options->on_progress(options->user, done, walk->input.length);
}

static bool visit_member(const struct container *container, const struct member *member)
{
    struct walk *walk = container->user;
    struct run *run = &walk->run;
    const struct lb_location outer = run->file;
    const bool outer_was_linked = run->was_linked;
    const bool outer_is_in_device_link = walk->is_in_device_link;
    struct buf path = buf_new(run->ctx);

    show_progress(walk, member);
    if (member->starts_fatbin)
        end_unit(walk);
    if (member->bytes.length == 0)
        return true;
    if (outer.member)
        lbi_buf_printf(&path, "%s/", outer.member);
    if (lbi_buf_printf(&path, "%.*s", SLICE_ARGS(member->name))) {
        run->file.member = lbi_buf_string(&path);
        run->was_linked = outer_was_linked || member->was_linked;
        walk->is_in_device_link = outer_is_in_device_link || member->is_of_device_link;
        process_member(walk, container, member);
        walk->is_in_device_link = outer_is_in_device_link;
        run->was_linked = outer_was_linked;
        run->file = outer;
    }
    lbi_buf_free(&path);
    return ctx_can_go_on(run->ctx);
}

static bool end_with_remedy(struct lb_ctx *ctx, const char *remedy)
{
    lbi_diag_remedy(ctx, remedy, "");
    return diag_end_false(ctx);
}

static bool check_readable(const struct run *run, struct kind kind)
{
    if (kind.unreadable)
        return diag_fail(run->ctx, kind.unreadable->is_empty ? DIAG_EMPTY_INPUT : DIAG_WRONG_FORMAT,
                         run->file, "the input is %s; %s", kind.description,
                         kind.unreadable->advice);
    if (!is_foreign(run, kind))
        return true;
    lbi_diag_begin(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file, "the input is %s",
                   kind.description);
    return end_with_remedy(run->ctx,
                           kind.vendor == LB_AMD ? REMEDY_AMD_INPUT : REMEDY_NVIDIA_INPUT);
}

static bool check_writable(struct run *run, struct kind kind)
{
    run->read_only = kind.format ? kind.format->read_only : NULL;
    if (run->read_only && run->writing && lbi_rules_ask_for_edits(run->rules)) {
        lbi_run_refuse_write(run);
        return false;
    }
    return true;
}

static bool found_no_member(const struct walk *walk)
{
    return walk->modules == 0 && walk->foreign == 0 && walk->missed == 0 &&
           walk->run.skipped_members == 0;
}

static bool may_lack_gpu_code(const struct run *run)
{
    return was_found(run) || (run->options.flags & LB_SKIP_HOST_ONLY) != 0;
}

static bool is_passed_over(const struct walk *walk)
{
    return may_lack_gpu_code(&walk->run) && found_no_member(walk);
}

/* For an input whose GPU code is all out of reach, and has been reported. */
static void check_only_missed(const struct run *run)
{
    if (run->ctx->status == LB_OK && !may_lack_gpu_code(run))
        diag_report(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                    "the input has no GPU code that can be read");
}

/* An audit that found nothing to look at must not pass for a clean one. */
static void check_members(const struct walk *walk, struct kind kind)
{
    const struct run *run = &walk->run;
    const bool others_are_amd = run->options.vendor == LB_NVIDIA;
    const char *other_vendor = others_are_amd ? "AMD" : "NVIDIA";

    if (was_found(run) && found_no_member(walk))
        return;
    if (walk->modules == 0 && walk->missed > 0 && run->skipped_members == 0) {
        check_only_missed(run);
    } else if (walk->modules == 0 && walk->foreign > 0 && run->skipped_members == 0) {
        lbi_diag_begin(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                       "the input holds only %s code", other_vendor);
        end_with_remedy(run->ctx, others_are_amd ? REMEDY_AMD_INPUT : REMEDY_NVIDIA_INPUT);
    } else if (found_no_member(walk)) {
        diag_report(run->ctx, is_passed_over(walk) ? AS_NOTE : AS_FATAL,
                    is_passed_over(walk) ? DIAG_SKIPPED_MEMBER : DIAG_WRONG_FORMAT, run->file,
                    "the input is %s with no GPU code in any container that we know",
                    kind.description);
    } else if (walk->modules == 0 && lbi_rules_ask_for_edits(run->rules) && !was_found(run)) {
        diag_report(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                    "every member was passed over, so no bound can be set or checked here; use a "
                    "file from after the device link");
    } else if (walk->foreign > 0) {
        lbi_diag_begin(run->ctx, AS_NOTE, DIAG_SKIPPED_MEMBER, run->file,
                       "passed over %zu member%s with %s code", walk->foreign,
                       walk->foreign == 1 ? "" : "s", other_vendor);
        end_with_remedy(run->ctx, others_are_amd ? REMEDY_AMD_MEMBERS : REMEDY_NVIDIA_MEMBERS);
    }
}

static void process_whole(struct walk *walk, struct kind kind, struct slice bytes,
                          struct sink *sink)
{
    struct splice splice = lbi_splice_new(walk->run.ctx, walk->run.file);

    walk->input = bytes;
    if (process_bytes(walk, kind, &(struct member){.bytes = bytes}, &splice)) {
        walk->modules -= walk->run.unconverted;
        if (kind.container) {
            walk->unread += walk->run.unconverted;
            check_members(walk, kind);
        }
        lbi_unread_check(&walk->run, walk->modules, walk->unread);
        if (!is_passed_over(walk))
            lbi_run_finish(&walk->run);
        lbi_splice_to_sink(&splice, bytes, sink);
        lbi_sink_flush(sink);
    }
    lbi_splice_free(&splice);
}

static void process_stream(struct run *run, const struct format *format, struct stream *stream,
                           struct sink *sink)
{
    if (format->stream(run, format->module, stream, sink)) {
        lbi_run_finish(run);
        lbi_sink_flush(sink);
    }
    if (run->ctx->status != LB_OK)
        lbi_sink_write_after_error(sink, format->failure_mark);
}

static bool check_arch_fits_vendor(const struct run *run)
{
    const struct lb_rules *rules = run->rules;

    if (run->options.vendor != LB_NVIDIA || !rules->amdgpu_arch || rules->arches.length > 0)
        return true;
    return diag_fail(run->ctx, DIAG_INVALID_VALUE, at_nowhere(),
                     "invalid architecture '%s': expected a name such as sm_90",
                     rules->amdgpu_arch);
}

/* Returns whether that is all there is to do with a file that a search found. */
static bool pass_over_found_file(struct run *run, struct kind kind)
{
    char where[256];

    if (!kind.unreadable)
        return false;
    if (kind.unreadable->gpu_code)
        return lbi_detect_saved_host_bitcode(slice_of(run->file.file));
    if (kind.unreadable->has_kernels) {
        (void)snprintf(where, sizeof where, "is out of reach, as it is %s; %s", kind.description,
                       kind.unreadable->advice);
        lbi_unread_report_code(run, where);
    }
    return true;
}

static void process_input(struct walk *walk, struct stream *stream, struct sink *sink)
{
    struct run *run = &walk->run;
    bool is_other = false;
    struct kind kind;

    if (was_found(run) && (!lbi_detect_other_file(stream, &is_other) || is_other))
        return;
    if (!check_arch_fits_vendor(run) || !lbi_detect_stream(stream, run->options.vendor, &kind))
        return;
    if (was_found(run) && pass_over_found_file(run, kind))
        return;
    if (kind.unreadable && kind.unreadable->gpu_code) {
        lbi_unread_report_code(run, kind.unreadable->gpu_code);
        check_only_missed(run);
        return;
    }
    if (!check_readable(run, kind))
        return;
    if (!check_writable(run, kind))
        return;
    if (kind.format)
        walk->modules++;
    lbi_run_choose_arches(run, kind.format && !kind.format->module.has_machine_code);
    if (kind.format && kind.format->stream)
        process_stream(run, kind.format, stream, sink);
    else
        process_whole(walk, kind, stream->window, sink);
}

enum lb_status lb_process(struct lb_rules *rules, const struct lb_input *input,
                          const struct lb_output *output, const struct lb_options *options,
                          struct lb_result *result)
{
    struct walk walk = {0};
    struct stream stream;
    struct sink sink;

    if (!rules)
        return LB_ERR_USAGE;
    struct lb_ctx *ctx = rules->ctx;
    ctx_start_call(ctx);
    bool ok = lbi_stream_open(&stream, ctx, input);
    if (ok)
        ok = lbi_sink_open(&sink, ctx, output);
    if (ok)
        ok = lbi_run_open(&walk.run, rules, options, stream.file, output != NULL);
    if (ok) {
        process_input(&walk, &stream, &sink);
        lbi_run_keep_usage(&walk.run, rules);
    }
    sized_write(result,
                &(struct lb_result){.kernels = walk.run.kernels,
                                    .edits = walk.run.edits,
                                    .modules = walk.modules,
                                    .ruled = walk.run.ruled},
                sizeof(struct lb_result));
    lbi_run_close(&walk.run);
    lbi_stream_close(&stream);
    return ctx->status;
}
