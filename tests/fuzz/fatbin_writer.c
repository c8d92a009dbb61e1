/* The target for edits of fatbins. A stand-in for ptxas gives back the shipped cubin for unedited
 * PTX, and for edited PTX the same with a lower register cap and some bytes more. An edit must then
 * list with its bound, hold the stand-in's cubins, and leave every other member as it was. */
#include "base/text.h"
#include "format/cubin/record.h"
#include "fuzz/targets.h"

enum { CAP = 29, ATTRIBUTE_REGISTER_CAP = 0x1B };
#define CAP_DIRECTIVE ".maxnreg 29"

struct seen_member {
    struct buf name, bytes;
    bool may_change; /* it is PTX with a selected kernel */
};

struct listing {
    struct lb_ctx *memory;
    struct buf members; /* struct seen_member */
    size_t kernels, uncapped;
};

struct stand_in {
    const struct listing *shipped;
    struct listing made, sources; /* the cubins with the cap, and the PTX of each */
    size_t growth;
};

static struct listing listing_new(struct lb_ctx *memory)
{
    return (struct listing){.memory = memory, .members = buf_new(memory)};
}

static size_t count_of(const struct listing *listing)
{
    return BUF_COUNT(listing->members, struct seen_member);
}

static struct seen_member *member_at(const struct listing *listing, size_t index)
{
    return &BUF_ITEMS(listing->members, struct seen_member)[index];
}

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < count_of(listing); i++) {
        lbi_buf_free(&member_at(listing, i)->name);
        lbi_buf_free(&member_at(listing, i)->bytes);
    }
    lbi_buf_free(&listing->members);
}

static struct seen_member *add_member(struct listing *listing, const char *name, struct slice bytes)
{
    struct seen_member member = {buf_new(listing->memory), buf_new(listing->memory), false};

    lbi_buf_append_text(&member.name, name);
    lbi_buf_append_slice(&member.bytes, bytes);
    lbi_buf_append(&listing->members, &member, sizeof member);
    return member_at(listing, count_of(listing) - 1);
}

/* The last of that name, or NULL. */
static const struct seen_member *find_member(const struct listing *listing, struct slice name)
{
    for (size_t i = count_of(listing); i-- > 0;)
        if (slice_equal(buf_slice(&member_at(listing, i)->name), name))
            return member_at(listing, i);
    return NULL;
}

static void see_member(void *user, const struct lb_member *member)
{
    add_member(user, member->location->member,
               slice_make(member->bytes.data, member->bytes.length));
}

static void see_kernel(void *user, struct lb_kernel *kernel)
{
    struct listing *listing = user;
    uint32_t value[3] = {0};

    listing->kernels++;
    if (strcmp(lb_kernel_format(kernel), "ptx") != 0 || count_of(listing) == 0)
        return;
    member_at(listing, count_of(listing) - 1)->may_change = true;
    if (lb_kernel_bound(kernel, LB_BEFORE, LB_MAX_REGISTERS, value) != LB_PRESENT ||
        value[0] != CAP)
        listing->uncapped++;
}

static void lower_caps(struct buf *cubin)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct object elf;
    struct record record;
    const bool ok = lbi_object_open(&elf, ctx, (struct lb_location){0}, buf_slice(cubin));

    for (size_t i = 1; ok && i < elf.section_count; i++) {
        const struct slice bytes = lbi_object_section(&elf, i);
        if (elf.sections[i].sh_type != SECTION_CUDA_INFO)
            continue;
        for (size_t at = 0; at < bytes.length && lbi_cubin_record_read(&elf, i, bytes, at, &record);
             at = record.end)
            if (record.attribute == ATTRIBUTE_REGISTER_CAP && record.payload.length == 0)
                store_le(cubin->data + elf.sections[i].sh_offset + at + 2, CAP, 2);
    }
    lbi_object_close(&elf);
    lb_ctx_free(ctx);
}

/* They hardly compress, so the image may outgrow its place. */
static void append_noise(struct buf *cubin, size_t count)
{
    uint32_t state = 1;

    for (size_t i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        lbi_buf_append_le(cubin, state >> 24, 1);
    }
}

static void run_stand_in(void *user, struct lb_tool_job *job)
{
    struct stand_in *stand_in = user;
    const char *name = job->location->member;
    const struct slice text = slice_make(job->input.data, job->input.length);
    const struct seen_member *cubin =
        job->tool == LB_PTXAS ? find_member(stand_in->shipped, slice_of(name)) : NULL;

    if (!cubin) {
        job->failure = "the stand-in has no such cubin";
        return;
    }
    if (lbi_text_contains(text, CAP_DIRECTIVE)) {
        add_member(&stand_in->sources, name, text);
        struct seen_member *made = add_member(&stand_in->made, name, buf_slice(&cubin->bytes));
        lower_caps(&made->bytes);
        /* The proof could not tell the two apart, so every edit would assemble it again. */
        if (slice_equal(buf_slice(&made->bytes), buf_slice(&cubin->bytes)))
            job->failure = "the cubin has that cap already";
        append_noise(&made->bytes, stand_in->growth);
        cubin = made;
    }
    job->output = (struct lb_span){cubin->bytes.data, cubin->bytes.length};
}

static int collect(void *user, const struct lb_span *spans, size_t count, int changed)
{
    (void)changed;
    for (size_t i = 0; i < count; i++)
        lbi_buf_append(user, spans[i].data, spans[i].length);
    return 0;
}

struct pass {
    const char *arch; /* to select, or NULL */
    bool asks_for_cap;
    struct lb_options options;
    struct buf *output;
    struct lb_result result;
};

static enum lb_status run_pass(struct pass *pass, struct slice bytes)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input input = {
        .size = sizeof input, .data = bytes.data, .length = bytes.length};
    const struct lb_output output = {.size = sizeof output, .write = collect, .user = pass->output};

    lb_rules_set_flags(rules, LB_ARCH_SELECTS);
    if (pass->arch)
        lb_rules_add_arch(rules, pass->arch);
    if (pass->asks_for_cap)
        lb_rules_set(rules, "*", LB_MAX_REGISTERS, (const uint32_t[]){CAP, 1, 1});
    pass->options.size = sizeof pass->options;
    pass->options.vendor = LB_NVIDIA;
    pass->result.size = sizeof pass->result;
    const enum lb_status status =
        lb_process(rules, &input, pass->output ? &output : NULL, &pass->options, &pass->result);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

static bool list(struct slice bytes, const char *arch, struct listing *listing)
{
    struct pass pass = {
        .arch = arch,
        .options = {.on_member = see_member, .on_kernel = see_kernel, .user = listing}};

    return run_pass(&pass, bytes) <= LB_ERR_FINDING;
}

/* A fatbin pads what it does not compress. */
static bool has_same_bytes(const struct buf *stored, const struct buf *wanted)
{
    return slice_equal(slice_head(buf_slice(stored), wanted->length), buf_slice(wanted)) &&
           lbi_text_skip_zeros(buf_slice(stored), wanted->length) >= stored->length;
}

static const char *compare_members(const struct stand_in *stand_in, const struct listing *after)
{
    const struct listing *before = stand_in->shipped;

    if (count_of(after) != count_of(before) || after->kernels != before->kernels)
        return "an edit adds or loses a member or a kernel";
    if (after->uncapped > 0)
        return "a kernel lacks a bound that was asked for";
    for (size_t i = 0; i < count_of(before); i++) {
        const struct seen_member *old = member_at(before, i);
        const struct seen_member *new = member_at(after, i);
        const struct seen_member *made = find_member(&stand_in->made, buf_slice(&old->name));
        if (!slice_equal(buf_slice(&old->name), buf_slice(&new->name)))
            return "an edit renames a member";
        if (made && !has_same_bytes(&new->bytes, &made->bytes))
            return "a cubin is not the one that ptxas made";
        if (!made && !old->may_change &&
            !slice_equal(buf_slice(&new->bytes), buf_slice(&old->bytes)))
            return "an edit changes another member";
    }
    return NULL;
}

static bool holds(const struct listing *listing, const struct buf *bytes)
{
    for (size_t i = 0; i < count_of(listing); i++)
        if (has_same_bytes(&member_at(listing, i)->bytes, bytes))
            return true;
    return false;
}

/* PTX that --arch leaves out stays as it is, and a cubin is made from an edited copy. Only ptxas
 * can then show a second edit that the cubin has the bound. */
static bool holds_every_source(const struct stand_in *stand_in, const struct listing *after)
{
    for (size_t i = 0; i < count_of(&stand_in->sources); i++)
        if (!holds(after, &member_at(&stand_in->sources, i)->bytes))
            return false;
    return true;
}

static const char *check_output(struct stand_in *stand_in, const char *arch, struct slice output)
{
    struct listing after = listing_new(stand_in->made.memory);
    struct buf again = buf_new(after.memory);
    struct pass second = {.arch = arch, .asks_for_cap = true, .output = &again};
    const char *broken =
        list(output, arch, &after) ? compare_members(stand_in, &after) : "an edit cannot be listed";

    if (!holds_every_source(stand_in, &after))
        second.options = (struct lb_options){.run_tool = run_stand_in, .tool_user = stand_in};
    if (!broken && (run_pass(&second, output) != LB_OK || second.result.edits > 0 ||
                    !slice_equal(buf_slice(&again), output)))
        broken = "a second edit does not leave the file as it is";
    lbi_buf_free(&again);
    listing_free(&after);
    return broken;
}

/* The stand-in goes by names. It also takes the cap for a sign of the edit. */
static bool suits_stand_in(const struct listing *listing)
{
    for (size_t i = 0; i < count_of(listing); i++) {
        const struct seen_member *member = member_at(listing, i);
        if (find_member(listing, buf_slice(&member->name)) != member ||
            lbi_text_contains(buf_slice(&member->bytes), CAP_DIRECTIVE))
            return false;
    }
    return count_of(listing) > 0;
}

const char *fuzz_fatbin_writer(struct slice input)
{
    static const size_t growths[] = {0, 3, 700, 2600, 5000};
    struct choices choices = choices_of(input);
    const char *arch = choose(&choices, 3) == 0 ? "sm_80" : NULL;
    struct lb_ctx *memory = lb_ctx_new(NULL, NULL);
    struct listing shipped = listing_new(memory);
    struct stand_in stand_in = {&shipped, listing_new(memory), listing_new(memory),
                                growths[choose(&choices, COUNT_OF(growths))]};
    struct buf output = buf_new(memory);
    struct pass edit = {.arch = arch,
                        .asks_for_cap = true,
                        .options = {.run_tool = run_stand_in, .tool_user = &stand_in},
                        .output = &output};
    const char *broken = NULL;

    if (list(input, arch, &shipped) && suits_stand_in(&shipped) && run_pass(&edit, input) == LB_OK)
        broken = check_output(&stand_in, arch, buf_slice(&output));
    lbi_buf_free(&output);
    listing_free(&stand_in.made);
    listing_free(&stand_in.sources);
    listing_free(&shipped);
    lb_ctx_free(memory);
    return broken;
}
