#include "fuzz/targets.h"

#include <elf.h>
#include <stdlib.h>

#include "format/container/container.h"
#include "format/ptx/scan.h"
#include "fuzz/baseline.h"
#include "support/outcome.h"

/* Each of the first three sets a key that every kernel of either vendor must then show. */
#define MARK "rules: [{kernel: '*', max_registers: 32, hint_threads: 7x3"

static const struct trial requests[] = {
    {.rules = MARK "}]"},
    {.rules = MARK ", required_threads: 8x2, min_blocks: 1}]", .flags = LB_FORCE},
    {.rules = MARK ", max_threads: 64, strip: all}]", .flags = LB_CLAMP},
    {.rules = "rules: [{kernel: '*', strip: all}]"},
    {.rules = "rules: [{kernel: '*', if_unset: true, max_threads: 200}]"},
    {0},
};

static const char kernels[] =
    ".version 8.0 .target sm_90\n"
    ".entry k() {}\n.entry plain() .maxntid 256 {}\n.entry one() .reqntid 64 {}\n"
    ".entry _ZN3app4gemmIfLi128EEEvPT_() .maxntid 512 .minnctapersm 2 {}\n.entry _ZTS3Box() {}\n";

static bool marks_every_kernel(struct trial trial, struct slice input)
{
    struct outcome outcome;

    outcome_of(&outcome, trial, input);
    const struct slice lines = buf_slice(&outcome.after);
    uint64_t marks = 0;
    for (size_t at = 0; at < lines.length; at++)
        marks += slice_starts(slice_from(lines, at), " max_registers=32,") ||
                 slice_starts(slice_from(lines, at), " hint_threads=7,3,1");
    const bool marked = outcome.status != LB_OK || marks >= outcome.result.kernels;
    outcome_free(&outcome);
    return marked;
}

static const char *fuzz_module(struct slice input, bool editable, bool streams)
{
    size_t choice = input.length;
    size_t scanners = 1;

    for (size_t i = 0; i < input.length; i += 1 + input.length / 64)
        choice = choice * 31 + input.data[i];
    while (lbi_scan_choose(scanners))
        scanners++;
    const size_t which = choice % COUNT_OF(requests);
    struct trial trial = requests[which];
    trial.inspect_only = !editable;
    choice /= COUNT_OF(requests);
    const char *broken =
        broken_invariant(trial, input, streams ? 1 + choice % 67 : 0, choice / 67 % scanners);
    if (!broken && editable && which < 3 && !marks_every_kernel(trial, input))
        broken = "a kernel lacks a bound that was asked for";
    return broken;
}

/* Puts the input behind a prefix, and checks the result as a module. */
static const char *fuzz_prefixed(struct slice prefix, struct slice input, bool streams)
{
    uint8_t *joined = malloc(prefix.length + input.length);

    if (!joined)
        abort();
    memcpy(joined, prefix.data, prefix.length);
    memcpy(joined + prefix.length, input.data, input.length);
    const char *broken =
        fuzz_module(slice_make(joined, prefix.length + input.length), true, streams);
    free(joined);
    return broken;
}

/* The first look reads 4 KiB at once; a comment uses that up, so that the rest really comes in
 * chunks. */
static const char *fuzz_ptx(struct slice input)
{
    char prefix[4080];

    memset(prefix, '/', sizeof prefix);
    prefix[sizeof prefix - 1] = '\n';
    return input.length % 4 == 0 ? fuzz_module(input, true, true)
                                 : fuzz_prefixed(slice_make(prefix, sizeof prefix), input, true);
}

/* Makes the input the payload of the one note of a relocatable object. */
static const char *fuzz_msgpack(struct slice input)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2];
        uint32_t note[3];
        char owner[8];
    } front = {
        {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, 64,
                     3},
         .e_type = ET_REL,
         .e_machine = 224,
         .e_version = EV_CURRENT,
         .e_shoff = sizeof front.header,
         .e_ehsize = sizeof front.header,
         .e_shentsize = sizeof(Elf64_Shdr),
         .e_shnum = 2},
        {{0},
         {.sh_type = SHT_NOTE,
          .sh_offset = sizeof front.header + sizeof front.sections,
          .sh_size = 20 + input.length,
          .sh_addralign = 4}},
        {7, (uint32_t)input.length, 32},
        "AMDGPU",
    };
    return fuzz_prefixed(slice_make(&front, front.sections[1].sh_offset + 20), input, false);
}

static const char *fuzz_rules(struct slice input)
{
    char *text = strndup((const char *)input.data, input.length);

    if (!text)
        abort();
    const unsigned flags = (unsigned)input.length % 8;
    const char *broken =
        broken_invariant((struct trial){.rules = text, .flags = flags}, slice_of(kernels), 0, 0);
    free(text);
    return broken;
}

static const char *fuzz_ir(struct slice input)
{
    const char *broken = broken_invariant((struct trial){.ir = input}, slice_of(kernels), 0, 0);
    return broken ? broken : fuzz_module(input, true, false);
}

const char *fuzz_one(const char *target, struct slice input)
{
    static const struct {
        const char *name, *magic;
        bool editable;
    } modules[] = {
        {"object", ELFMAG, true},          {"assembly", "", true},
        {"bundle", BUNDLE_MAGIC, true},    {"compressed", COMPRESSED_BUNDLE_MAGIC, true},
        {"cubin", ELFMAG, false},          {"fatbin", FATBIN_MAGIC, false},
        {"offload", OFFLOAD_MAGIC, false}, {"host", ELFMAG, false},
        {"archive", ARCHIVE_MAGIC, false},
    };
    static const struct {
        const char *name;
        const char *(*run)(struct slice);
    } others[] = {{"ptx", fuzz_ptx},
                  {"msgpack", fuzz_msgpack},
                  {"rules", fuzz_rules},
                  {"ir", fuzz_ir},
                  {"baseline", fuzz_baseline}};

    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (strcmp(target, modules[i].name) == 0)
            return slice_starts(input, modules[i].magic)
                       ? fuzz_module(input, modules[i].editable, false)
                       : NULL;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(target, others[i].name) == 0)
            return others[i].run(input);
    abort();
}
