/* Takes one input to its format, and the members of a container to theirs. */
#include "base/limit.h"
#include "base/sized.h"
#include "format/amdgpu/amdgpu.h"
#include "format/container/container.h"
#include "format/cubin/cubin.h"
#include "format/ir/ir.h"
#include "format/ptx/ptx.h"
#include "process/detect.h"

struct walk {
    struct run run;
    struct slice input;
    size_t depth;
    size_t images;                    /* at the top level */
    size_t modules, skipped, foreign; /* among the members */
    uint64_t edits_written;           /* into members */
};

static bool is_foreign(const struct walk *walk, enum kind kind)
{
    const enum lb_vendor vendor = lbi_kind_traits(kind)->vendor;
    return vendor != LB_ANY_VENDOR && walk->run.options.vendor != LB_ANY_VENDOR &&
           vendor != walk->run.options.vendor;
}

static const char *other_program(const struct walk *walk)
{
    return walk->run.options.vendor == LB_NVIDIA ? "amdgpu-note-patch" : "ptx-fix";
}

static bool inspect_ptx_member(struct run *run, struct slice text)
{
    struct stream stream;
    struct sink nowhere;

    /* Containers end PTX with NULs, and that needs no repair. */
    while (text.length > 0 && text.data[text.length - 1] == 0)
        text.length--;
    lbi_stream_open_memory(&stream, run->ctx, run->file, text);
    return lbi_sink_open(&nowhere, run->ctx, NULL) && lbi_ptx_rewrite(run, &stream, &nowhere);
}

static bool visit_member(void *user, const struct member *member);

static bool walk_container(struct walk *walk, enum kind kind, struct slice bytes,
                           struct splice *splice)
{
    struct run *run = &walk->run;
    struct container container = {
        .ctx = run->ctx, .file = run->file, .bytes = bytes, .visit = visit_member, .user = walk};
    bool ok = false;

    if (walk->depth == LIMIT_NESTING)
        return diag_fail(run->ctx, DIAG_LIMIT, at_offset(run->file, 0),
                         "containers are nested deeper than the limit of %u", LIMIT_NESTING);
    container.splice = kind == KIND_BUNDLE && walk->depth == 0 && run->writing ? splice : NULL;
    walk->depth++;
    if (kind == KIND_HOST)
        ok = lbi_container_walk_host(&container);
    else if (kind == KIND_ARCHIVE)
        ok = lbi_container_walk_archive(&container);
    else
        ok = lbi_container_walk_images(&container);
    walk->depth--;
    walk->images = container.images;
    return ok;
}

static bool process_bytes(struct walk *walk, enum kind kind, struct slice bytes,
                          struct splice *splice)
{
    switch (kind) {
    case KIND_PTX:
        return inspect_ptx_member(&walk->run, bytes);
    case KIND_CUBIN:
        return lbi_cubin_inspect(&walk->run, bytes);
    case KIND_CODE_OBJECT:
        return lbi_amdgpu_rewrite_object(&walk->run, bytes, splice);
    case KIND_ASSEMBLY:
        return lbi_amdgpu_rewrite_assembly(&walk->run, bytes, splice);
    case KIND_IR:
        return lbi_ir_repair(&walk->run, bytes, splice);
    default:
        return walk_container(walk, kind, bytes, splice);
    }
}

static void process_member(struct walk *walk, const struct member *member)
{
    struct run *run = &walk->run;
    const enum kind kind = lbi_detect_bytes(member->bytes);
    const uint64_t edits_before = run->edits;
    struct splice splice = lbi_splice_new(run->ctx);

    if (!lbi_kind_traits(kind)->readable || kind == KIND_IR) {
        walk->skipped++;
        diag_report(run->ctx, AS_WARNING, DIAG_SKIPPED_MEMBER, run->file,
                    "this member is %s, and is passed over", lbi_kind_traits(kind)->description);
        return;
    }
    if (is_foreign(walk, kind)) {
        walk->foreign++;
        return;
    }
    walk->modules += lbi_kind_traits(kind)->vendor != LB_ANY_VENDOR;
    if (process_bytes(walk, kind, member->bytes, &splice) && member->replacement &&
        !splice_is_empty(&splice) && lbi_splice_to_buf(&splice, member->bytes, member->replacement))
        walk->edits_written += run->edits - edits_before;
    lbi_splice_free(&splice);
}

static bool visit_member(void *user, const struct member *member)
{
    struct walk *walk = user;
    struct run *run = &walk->run;
    const struct lb_location outer = run->file;
    const uintptr_t done = (uintptr_t)member->stored_at - (uintptr_t)walk->input.data;
    struct buf path = buf_new(run->ctx);

    /* What lies in a decompressed copy has no place in the input. */
    if (run->options.on_progress && done < walk->input.length)
        run->options.on_progress(run->options.user, done, walk->input.length);
    if (member->bytes.length > 0 &&
        lbi_buf_printf(&path, "%s%s%.*s", outer.member ? outer.member : "", outer.member ? "/" : "",
                       SLICE_ARGS(member->name))) {
        run->file.member = lbi_buf_string(&path);
        process_member(walk, member);
        run->file = outer;
    }
    lbi_buf_free(&path);
    return ctx_can_go_on(run->ctx);
}

static bool refuse_edit(const struct run *run, const char *what, const char *advice)
{
    lbi_diag_begin(run->ctx, AS_ERROR, DIAG_READ_ONLY, run->file,
                   "cannot edit %s; --list and --check can read it", what);
    lbi_diag_note(run->ctx, run->file, "%s", advice);
    return diag_end_false(run->ctx);
}

static bool check_kind(const struct walk *walk, enum kind kind)
{
    const struct run *run = &walk->run;
    const struct lbi_kind_traits *traits = lbi_kind_traits(kind);

    if (!traits->readable)
        return diag_fail(run->ctx, kind == KIND_EMPTY ? DIAG_EMPTY_INPUT : DIAG_WRONG_FORMAT,
                         run->file, "the input is %s; %s", traits->description, traits->advice);
    if (is_foreign(walk, kind) && kind == KIND_IR)
        return diag_fail(run->ctx, DIAG_WRONG_FORMAT, run->file,
                         "the input is LLVM IR; compile it with llc, then edit the PTX, passing "
                         "the IR with --from-ir");
    if (is_foreign(walk, kind))
        return diag_fail(run->ctx, DIAG_WRONG_FORMAT, run->file, "the input is %s; use %s",
                         traits->description, other_program(walk));
    return !(run->writing && traits->advice && lbi_rules_ask_for_edits(run->rules)) ||
           refuse_edit(run, traits->description, traits->advice);
}

/* An audit that found nothing to look at must not pass for a clean one. */
static void check_members(const struct walk *walk, enum kind kind)
{
    const struct run *run = &walk->run;
    const char *other_vendor = run->options.vendor == LB_NVIDIA ? "AMD" : "NVIDIA";

    if (walk->modules == 0 && walk->foreign > 0)
        diag_report(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                    "the input holds only %s code; use %s", other_vendor, other_program(walk));
    else if (walk->modules == 0 && walk->skipped == 0)
        diag_report(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                    "the input is %s with no GPU code in it", lbi_kind_traits(kind)->description);
    else if (walk->modules == 0 && lbi_rules_ask_for_edits(run->rules))
        diag_report(run->ctx, AS_FATAL, DIAG_WRONG_FORMAT, run->file,
                    "every member was passed over, so no bound can be set or checked here; use a "
                    "file from after the device link");
    else if (walk->foreign > 0)
        diag_report(run->ctx, AS_NOTE, DIAG_SKIPPED_MEMBER, run->file,
                    "passed over %zu member%s with %s code; use %s for that", walk->foreign,
                    walk->foreign == 1 ? "" : "s", other_vendor, other_program(walk));
}

/* Repairs, and edits to a bundle, only show that they cannot be written once they are due. */
static void check_edits_are_written(const struct walk *walk, enum kind kind)
{
    const struct run *run = &walk->run;
    const struct lbi_kind_traits *traits = lbi_kind_traits(kind);

    if (!run->writing || run->edits == 0 || kind == KIND_IR)
        return;
    if (traits->advice)
        refuse_edit(run, traits->description, traits->advice);
    else if (kind == KIND_BUNDLE && walk->images > 1)
        refuse_edit(run, "several bundles laid end to end",
                    "a host file points at each; edit every bundle before it is embedded");
    else if (kind == KIND_BUNDLE && walk->edits_written < run->edits)
        refuse_edit(run, "a bundle's members other than AMDGPU code",
                    "edit them before they are bundled");
}

static void process_whole(struct walk *walk, enum kind kind, struct slice bytes, struct sink *sink)
{
    struct splice splice = lbi_splice_new(walk->run.ctx);

    walk->input = bytes;
    if (process_bytes(walk, kind, bytes, &splice)) {
        if (lbi_kind_traits(kind)->vendor == LB_ANY_VENDOR || kind == KIND_FATBIN)
            check_members(walk, kind);
        check_edits_are_written(walk, kind);
        lbi_run_finish(&walk->run);
        lbi_splice_to_sink(&splice, bytes, sink);
        lbi_sink_flush(sink);
    }
    lbi_splice_free(&splice);
}

static void process_ptx(struct run *run, struct stream *stream, struct sink *sink)
{
    if (lbi_ptx_rewrite(run, stream, sink)) {
        lbi_run_finish(run);
        lbi_sink_flush(sink);
    }
    if (run->ctx->status != LB_OK)
        lbi_sink_write_after_error(sink, PTX_FAILURE_LINE);
}

enum lb_status lb_process(struct lb_rules *rules, const struct lb_input *input,
                          const struct lb_output *output, const struct lb_options *options,
                          struct lb_result *result)
{
    struct lb_ctx *ctx = rules->ctx;
    struct walk walk = {0};
    struct stream stream;
    struct sink sink;
    enum kind kind = KIND_UNKNOWN;

    ctx_start_call(ctx);
    if (lbi_stream_open(&stream, ctx, input) && lbi_sink_open(&sink, ctx, output) &&
        lbi_run_open(&walk.run, rules, options, stream.file, output != NULL) &&
        lbi_detect_stream(&stream, walk.run.options.vendor, &kind) && check_kind(&walk, kind)) {
        if (kind == KIND_PTX)
            process_ptx(&walk.run, &stream, &sink);
        else
            process_whole(&walk, kind, stream.window, &sink);
    }
    sized_write(result, &(struct lb_result){.kernels = walk.run.kernels, .edits = walk.run.edits},
                sizeof(struct lb_result));
    lbi_run_close(&walk.run);
    lbi_stream_close(&stream);
    return ctx->status;
}
