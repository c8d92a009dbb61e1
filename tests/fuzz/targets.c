#include "fuzz/targets.h"

#include <elf.h>

#include "base/text.h"
#include "format/container/container.h"

#ifdef WITH_TRACES
#define TRACE fuzz_trace
#else
#define TRACE NULL
#endif

enum { BINARY = false, TEXT = true };

/* A name has no '-', since that ends it in the name of a find. Targets that share a function differ
 * in their seeds, and so in the reader that they reach. */
static const struct fuzz_target targets[] = {
    {"ptx", fuzz_ptx, "", TEXT},
    {"object", fuzz_edit, ELFMAG, BINARY},
    {"msgpack", fuzz_msgpack, "", BINARY},
    {"assembly", fuzz_edit, "", TEXT},
    {"bundle", fuzz_edit, BUNDLE_MAGIC, BINARY},
    {"compressed", fuzz_edit, COMPRESSED_BUNDLE_MAGIC, BINARY},
    {"rules", fuzz_rules, "", TEXT},
    {"ir", fuzz_ir, "", TEXT},
    {"ir_writer", fuzz_ir_writer, "", TEXT},
    {"bitcode", fuzz_bitcode, "", BINARY},
    {"cubin", fuzz_figures, ELFMAG, BINARY},
    {"spill_lines", fuzz_spill_lines, ELFMAG, BINARY},
    {"line_table", fuzz_line_table, "", BINARY},
    {"amdgpu_figures", fuzz_figures, ELFMAG, BINARY},
    {"fatbin", fuzz_figures, FATBIN_MAGIC, BINARY},
    {"fatbin_writer", fuzz_fatbin_writer, "", BINARY},
    {"offload", fuzz_figures, OFFLOAD_MAGIC, BINARY},
    {"host", fuzz_figures, ELFMAG, BINARY},
    {"archive", fuzz_figures, ARCHIVE_MAGIC, BINARY},
    {"images_writer", fuzz_nested, "", BINARY},
    {"host_writer", fuzz_nested, ELFMAG, BINARY},
    {"archive_writer", fuzz_nested, ARCHIVE_MAGIC, BINARY},
    {"baseline", fuzz_baseline, "", TEXT},
    {"names", fuzz_names, "", TEXT},
    {"kineto", TRACE, "", TEXT},
    {"gzip", TRACE, "\x1F\x8B", BINARY},
    {"nsys_csv", TRACE, "", TEXT},
    {"ncu_csv", TRACE, "", TEXT},
    {"rocprof_csv", TRACE, "", TEXT},
    {"nsys_sqlite", TRACE, "SQLite", BINARY},
    {"rocpd", TRACE, "SQLite", BINARY},
};

const struct fuzz_target *fuzz_target_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i].name) == 0)
            return &targets[i];
    return NULL;
}

const char *fuzz_target_run(const struct fuzz_target *target, struct slice input)
{
    return slice_starts(input, target->magic) ? target->run(input) : NULL;
}

struct choices choices_of(struct slice input)
{
    struct choices choices = {input.length};

    for (size_t i = 0; i < input.length; i += 1 + input.length / 64)
        choices.state = choices.state * 31 + input.data[i];
    return choices;
}

size_t choose(struct choices *choices, size_t count)
{
    const size_t choice = choices->state % count;

    choices->state /= count;
    return choice;
}

void walk_calls(struct slice input)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_calls *calls = lb_calls_read(ctx, input.data, input.length);
    struct lb_reach reach = {.size = sizeof reach};
    char word[64];
    size_t length = 0;

    for (size_t i = 0; calls && i < input.length; i++) {
        if (is_word_character(input.data[i]) && length + 1 < sizeof word) {
            word[length++] = (char)input.data[i];
            continue;
        }
        word[length] = '\0';
        lb_calls_reach(calls, word, &reach);
        length = 0;
    }
    lb_calls_free(calls);
    lb_ctx_free(ctx);
}
