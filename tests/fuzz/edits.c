/* The targets for what can be edited. Each input gets one of a few requests, and is held to the
 * invariants of support/outcome.h: a failure has a message, an edit shows its bounds when it is
 * read again, and twice equals once. */
#include <elf.h>
#include <stdlib.h>

#include "format/ptx/ptx.h"
#include "format/ptx/scan.h"
#include "fuzz/targets.h"
#include "support/outcome.h"

/* This sets a key that every kernel of either vendor must then show. */
#define MARK "rules: [{kernel: '*', max_registers: 32, hint_threads: 7x3"

/* Reading the rules takes longer than editing a small module, so each is prepared once. */
static struct trial choose_request(struct choices *choices)
{
    static struct trial requests[] = {
        {.rules = MARK "}]"},
        {.rules = MARK ", required_threads: 8x2, min_blocks: 1}]", .flags = LB_FORCE},
        {.rules = MARK ", max_threads: 64, strip: all}]", .flags = LB_CLAMP},
        {.rules = "rules: [{kernel: '*', strip: all}]"},
        {.rules = "rules: [{kernel: '*', if_unset: true, max_threads: 200}]"},
        {.rules = ""},
    };
    struct trial *request = &requests[choose(choices, COUNT_OF(requests))];

    if (!request->prepared)
        trial_prepare(request);
    return *request;
}

static bool has_bound(const struct lb_kernel *kernel, enum lb_key key, uint32_t x, uint32_t y)
{
    uint32_t value[3];

    if (lb_kernel_bound(kernel, LB_AFTER, key, value) != LB_PRESENT)
        return false;
    return value[0] == x && value[1] == y && value[2] == 1;
}

static void count_unmarked(void *user, struct lb_kernel *kernel)
{
    size_t *count = user;

    if (!has_bound(kernel, LB_MAX_REGISTERS, 32, 1) && !has_bound(kernel, LB_HINT_THREADS, 7, 3))
        (*count)++;
}

/* With `chunk` and `scanner` as broken_invariant takes them. */
static const char *check_edit(struct trial trial, struct slice input, size_t chunk, size_t scanner)
{
    struct outcome outcome;
    size_t unmarked = 0;

    if (slice_starts(slice_of(trial.rules), MARK)) {
        trial.on_kernel = count_unmarked;
        trial.user = &unmarked;
    }
    outcome_of(&outcome, trial, input);
    const char *broken = broken_invariant_of(&outcome, trial, input, chunk, scanner);
    if (!broken && outcome.status == LB_OK && unmarked > 0)
        broken = "a kernel lacks a bound that was asked for";
    outcome_free(&outcome);
    return broken;
}

static struct lb_result inspect(struct slice input, unsigned flags)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    const struct lb_input from = {.size = sizeof from, .data = input.data, .length = input.length};
    const struct lb_options options = {.size = sizeof options, .flags = flags};
    struct lb_result result = {.size = sizeof result};

    lb_process(rules, &from, NULL, &options, &result);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return result;
}

static const char *check_as_found(struct slice input)
{
    const struct lb_result found = inspect(input, LB_SKIP_OTHER_FILES | LB_PART_OF_INPUT);

    if (found.modules > 0 && found.kernels != inspect(input, 0).kernels)
        return "a file in a directory is read, but not as it is when it is named";
    return NULL;
}

const char *fuzz_edit(struct slice input)
{
    struct choices choices = choices_of(input);
    const char *broken = check_edit(choose_request(&choices), input, 0, 0);

    /* Only some inputs, since this doubles the work. */
    return broken || input.length % 4 != 0 ? broken : check_as_found(input);
}

/* A block of just that size, so that ASan sees a load past its end. */
static struct slice join(struct slice prefix, struct slice input)
{
    uint8_t *joined = malloc(prefix.length + input.length);

    if (!joined)
        abort();
    memcpy(joined, prefix.data, prefix.length);
    memcpy(joined + prefix.length, input.data, input.length);
    return slice_make(joined, prefix.length + input.length);
}

static const char *check_streamed_edit(struct slice input, size_t first_chunk)
{
    enum { LONGEST_CHUNK = 67 };
    struct choices choices = choices_of(input);
    struct trial trial = choose_request(&choices);
    const size_t chunk = 1 + choose(&choices, LONGEST_CHUNK);
    size_t scanners = 1;

    while (lbi_scan_choose(scanners))
        scanners++;
    trial.first_chunk = first_chunk;
    return check_edit(trial, input, chunk, choose(&choices, scanners));
}

/* The first look reads 4 KiB at once; a comment uses that up, so that the rest really comes in
 * chunks. Some inputs go without it, to reach what only the start of a file may hold; and so does
 * what is not PTX, which is not streamed. */
const char *fuzz_ptx(struct slice input)
{
    char comment[4080];

    walk_calls(input);
    if (input.length % 4 == 0 || !lbi_ptx_recognise(input))
        return check_streamed_edit(input, 0);
    memset(comment, '/', sizeof comment);
    comment[sizeof comment - 1] = '\n';
    const struct slice joined = join(slice_make(comment, sizeof comment), input);
    const char *broken = check_streamed_edit(joined, sizeof comment);
    free((void *)joined.data);
    return broken;
}

/* Makes the input the payload of the one note of a relocatable object. */
const char *fuzz_msgpack(struct slice input)
{
    enum { OSABI_AMDGPU_HSA = 64, ABI_VERSION = 3, MACHINE_AMDGPU = 224, NT_METADATA = 32 };
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2];
        Elf64_Nhdr note;
        char owner[8];
    } front = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT, OSABI_AMDGPU_HSA, ABI_VERSION},
                   .e_type = ET_REL,
                   .e_machine = MACHINE_AMDGPU,
                   .e_version = EV_CURRENT,
                   .e_shoff = sizeof front.header,
                   .e_ehsize = sizeof front.header,
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 2},
        .sections[1] = {.sh_type = SHT_NOTE,
                        .sh_offset = sizeof front.header + sizeof front.sections,
                        .sh_size = sizeof front.note + sizeof front.owner + input.length,
                        .sh_addralign = 4},
        .note = {sizeof "AMDGPU", (uint32_t)input.length, NT_METADATA},
        .owner = "AMDGPU",
    };
    const size_t length = front.sections[1].sh_offset + sizeof front.note + sizeof front.owner;
    const struct slice joined = join(slice_make(&front, length), input);
    const char *broken = fuzz_edit(joined);

    free((void *)joined.data);
    return broken;
}
