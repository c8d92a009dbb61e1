/* Bitcode cannot be spliced: llvm-as writes the whole module anew. So an edit first takes the
 * unedited text through llvm-as and llvm-dis, and is refused unless the same text comes back. */
#include "format/ir/bitcode.h"

#include "base/text.h"
#include "format/ir/ir.h"
#include "run/unread.h"

/* ---- Telling it ---- */

static enum lb_vendor vendor_of_triple(struct slice triple)
{
    if (slice_starts(triple, "nvptx"))
        return LB_NVIDIA;
    return slice_starts(triple, "amdg") || slice_ends(triple, "-amd-amdhsa") ? LB_AMD
                                                                             : LB_ANY_VENDOR;
}

struct bitcode_target lbi_bitcode_target(struct slice bytes)
{
    struct bitcode_file file = lbi_bitcode_open(bytes);
    struct bitcode_target target = {.is_for_host = true};
    struct bitcode_module module;
    unsigned vendors = 0;

    while (lbi_bitcode_next(&file, &module)) {
        const struct slice triple = slice_of(module.triple);
        const enum lb_vendor vendor = vendor_of_triple(triple);
        if (vendor == LB_ANY_VENDOR && triple.length > 0 && !slice_starts(triple, "spir"))
            continue;
        target.is_for_host = false;
        vendors |= 1U << vendor;
        target.vendor = vendors == 1U << vendor ? vendor : LB_ANY_VENDOR;
    }
    return file.is_damaged ? (struct bitcode_target){.is_damaged = true} : target;
}

bool lbi_bitcode_recognise(struct slice bytes)
{
    const struct bitcode_target target = lbi_bitcode_target(bytes);

    return !target.is_damaged && !target.is_for_host;
}

/* ---- The tools ---- */

static bool run_tool(struct converter *converter, enum lb_tool tool, struct slice input,
                     struct buf *output)
{
    const struct bitcode_module *module = &converter->module;
    struct lb_tool_job job = {
        .tool = tool,
        .location = &converter->file,
        .input = {input.data, input.length},
        .llvm_version = module->version,
        .llvm_release = module->version > 0 ? module->producer + strlen("LLVM") : "",
        .llvm_flags = converter->flags | (module->has_hash ? LB_LLVM_HASH : 0U)};

    if (!ctx_can_go_on(output->ctx))
        return false;
    if (!converter->options->run_tool) {
        lbi_buf_append_text(&converter->failure, "it needs llvm-dis");
        if (module->version > 0)
            lbi_buf_printf(&converter->failure, " of LLVM %u", module->version);
        lbi_buf_append_text(&converter->failure, ", and this call runs no program; pass the text "
                                                 "that llvm-dis makes, or use launchbounds(1)");
        return false;
    }
    converter->options->run_tool(converter->options->tool_user, &job);
    if (job.failure || job.output.length == 0) {
        lbi_buf_append_text(&converter->failure,
                            job.failure ? job.failure : "LLVM's tool wrote nothing");
        return false;
    }
    output->length = 0;
    return lbi_buf_append(output, job.output.data, job.output.length);
}

/* The module goes alone, since llvm-dis would write several to files that it names itself. */
bool lbi_bitcode_disassemble(struct converter *converter, struct buf *text)
{
    struct buf alone = buf_new(text->ctx);

    lbi_buf_append_text(&alone, BITCODE_MAGIC);
    lbi_buf_append_slice(&alone, converter->module.blocks);
    lbi_buf_append_slice(&alone, converter->module.strings);
    bool ok = run_tool(converter, LB_LLVM_DIS, buf_slice(&alone), text);
    lbi_buf_free(&alone);
    if (ok && !slice_starts(buf_slice(text), "; ModuleID")) {
        lbi_buf_append_text(&converter->failure, "what llvm-dis wrote is not LLVM IR");
        ok = false;
    }
    return ok;
}

bool lbi_bitcode_fail(struct converter *converter, const char *verb)
{
    struct lb_ctx *ctx = converter->failure.ctx;

    if (!ctx_can_go_on(ctx))
        return false;
    return diag_fail(ctx, converter->options->run_tool ? DIAG_TOOL : DIAG_WRONG_FORMAT,
                     converter->file, "cannot %s this LLVM bitcode: %s", verb,
                     lbi_buf_string(&converter->failure));
}

/* ---- Writing it ---- */

/* A release's bitcode suits every release with the same major version. One between releases, as
 * ROCm's is, may not read what the next release writes. */
static bool is_same_llvm(const struct bitcode_module *old, const struct bitcode_module *written)
{
    if (old->version == 0 || lbi_text_contains(slice_of(old->producer), "git"))
        return strcmp(old->producer, written->producer) == 0;
    return old->version == written->version;
}

/* `written` then describes `bitcode`. */
static bool assemble(struct converter *converter, struct slice text, struct buf *bitcode,
                     struct bitcode_module *written)
{
    const struct bitcode_module *old = &converter->module;
    struct buf named = buf_new(bitcode->ctx);

    /* llvm-dis leaves out an empty name, and llvm-as would then record that of its input. */
    lbi_buf_append_text(&named, "source_filename = \"\" ");
    lbi_buf_append_slice(&named, text);
    const bool has_run = run_tool(converter, LB_LLVM_AS, buf_slice(&named), bitcode);
    lbi_buf_free(&named);
    if (!has_run)
        return false;

    struct bitcode_file file = lbi_bitcode_open(buf_slice(bitcode));
    if (!lbi_bitcode_next(&file, written) || file.is_wrapped)
        lbi_buf_append_text(&converter->failure, "what llvm-as wrote is not bitcode");
    else if (!is_same_llvm(old, written))
        lbi_buf_printf(&converter->failure,
                       "'%s' wrote it, and may not read what the llvm-as of '%s' writes; put its "
                       "own llvm-dis and llvm-as on PATH, or name that llvm-dis in LLVM_DIS",
                       old->producer, written->producer);
    else if (old->summary != written->summary || old->has_hash != written->has_hash)
        lbi_buf_append_text(&converter->failure,
                            "llvm-as does not keep its summary for link-time optimisation");
    else
        return true;
    return false;
}

/* Returns its number, or 0. A summary's first line has the hash of the module's bytes. */
static uint64_t first_different_line(struct slice one, struct slice other)
{
    struct slice a;
    struct slice b;

    for (uint64_t line = 1;; line++) {
        const bool has_a = lbi_text_next_item(&one, '\n', &a);
        const bool has_b = lbi_text_next_item(&other, '\n', &b);
        if (!has_a || !has_b)
            return has_a == has_b ? 0 : line;
        if (!slice_equal(a, b) &&
            !(slice_starts(a, "^0 = module:") && slice_starts(b, "^0 = module:")))
            return line;
    }
}

static bool prove(struct converter *converter, struct slice text)
{
    const struct bitcode_module old = converter->module;
    struct buf bitcode = buf_new(converter->failure.ctx);
    struct buf again = buf_new(bitcode.ctx);
    struct bitcode_module written;
    bool ok = assemble(converter, text, &bitcode, &written);

    if (ok) {
        converter->module = written;
        ok = lbi_bitcode_disassemble(converter, &again);
        converter->module = old;
    }
    const uint64_t line = ok ? first_different_line(text, buf_slice(&again)) : 0;
    if (line > 0)
        lbi_buf_printf(&converter->failure,
                       "llvm-as would change more than the bounds, first in line %" PRIu64
                       " of its text; have the compiler write text, and edit that",
                       line);
    lbi_buf_free(&bitcode);
    lbi_buf_free(&again);
    return ok && line == 0;
}

/* The wrapper, and any padding, stay as they are. */
static bool write_back(struct converter *converter, struct slice bytes, struct slice text,
                       struct splice *edits, struct splice *splice)
{
    struct bitcode_file file = lbi_bitcode_open(bytes);
    struct buf edited = buf_new(converter->failure.ctx);
    struct buf bitcode = buf_new(edited.ctx);
    struct bitcode_module module;
    const bool ok = prove(converter, text) && lbi_splice_to_buf(edits, text, &edited) &&
                    assemble(converter, buf_slice(&edited), &bitcode, &module);

    while (lbi_bitcode_next(&file, &module))
        continue;
    if (ok) {
        const size_t start = (size_t)(file.body.data - bytes.data);
        lbi_splice_zero_copy(splice, start, start + file.end, buf_slice(&bitcode));
        if (file.is_wrapped)
            lbi_splice_le(splice, BITCODE_WRAPPER_SIZE_FIELD,
                          file.body.length - file.end + bitcode.length, 4);
    }
    lbi_splice_keep(splice, &bitcode);
    lbi_buf_free(&edited);
    return ok || lbi_bitcode_fail(converter, "edit");
}

static const struct read_only *why_read_only(const struct run *run, struct slice bytes)
{
    static const struct read_only member = {
        "LLVM bitcode inside a container",
        "its code is made by a later link; edit the linked file, or apply the rules as it is "
        "compiled",
        NULL};
    static const struct read_only several = {
        "a file of several LLVM modules",
        "llvm-as writes only one; take them apart with llvm-modextract, and edit each", NULL};
    static const struct read_only unknown = {"LLVM bitcode with a block of an unknown kind",
                                             "llvm-as would drop that block", NULL};
    struct bitcode_file file = lbi_bitcode_open(bytes);
    struct bitcode_module module;

    if (run->file.member)
        return &member;
    while (lbi_bitcode_next(&file, &module))
        continue;
    if (file.modules > 1)
        return &several;
    return file.has_unknown_block ? &unknown : NULL;
}

/* ---- Reading it ---- */

/* As with text, a search takes no IR that names another target, such as SPIR. */
static bool is_passed_over(const struct run *run, const struct bitcode_module *module)
{
    return (run->options.flags & LB_SKIP_OTHER_FILES) && module->triple[0] != '\0' &&
           vendor_of_triple(slice_of(module->triple)) == LB_ANY_VENDOR;
}

/* Only a file that the user named ends the call. The rest of a container or a directory can still
 * be listed, and no gate or edit passes over what was not read. */
static bool give_up(struct run *run, struct converter *converter)
{
    struct buf what = buf_new(run->ctx);

    if (!ctx_can_go_on(run->ctx) ||
        (!run->file.member && !(run->options.flags & LB_SKIP_OTHER_FILES)))
        return lbi_bitcode_fail(converter, "read");
    run->unconverted++;
    if (run->file.member) {
        lbi_buf_printf(&what, "LLVM bitcode that cannot be read (%s)",
                       lbi_buf_string(&converter->failure));
        lbi_run_skip_member(run, lbi_buf_string(&what));
    } else {
        lbi_buf_printf(&what, "is LLVM bitcode, and %s", lbi_buf_string(&converter->failure));
        lbi_unread_report_code(run, lbi_buf_string(&what));
    }
    lbi_buf_free(&what);
    return ctx_can_go_on(run->ctx);
}

bool lbi_bitcode_rewrite(struct run *run, struct module module, struct slice bytes,
                         struct splice *splice)
{
    struct bitcode_file file = lbi_bitcode_open(bytes);
    struct buf text = buf_new(run->ctx);
    struct converter converter = {
        .options = &run->options, .file = run->file, .failure = buf_new(run->ctx)};
    bool ok = true;

    run->read_only = why_read_only(run, bytes);
    const bool may_write = run->writing && !run->read_only;
    converter.flags = may_write ? LB_LLVM_EXACT : 0U;
    while (ok && lbi_bitcode_next(&file, &converter.module)) {
        if (is_passed_over(run, &converter.module))
            continue;
        if (!lbi_bitcode_disassemble(&converter, &text)) {
            ok = give_up(run, &converter);
            break;
        }
        struct splice edits = lbi_splice_new(run->ctx, run->file);
        ok = lbi_ir_rewrite(run, module, buf_slice(&text), &edits);
        if (ok && may_write && run->ctx->status == LB_OK && !splice_is_empty(&edits))
            ok = write_back(&converter, bytes, buf_slice(&text), &edits, splice);
        lbi_splice_free(&edits);
    }
    lbi_buf_free(&converter.failure);
    lbi_buf_free(&text);
    return ok;
}
