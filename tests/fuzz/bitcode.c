/* The reader of bitcode's blocks, which runs before any tool. */
#include "format/ir/bitstream.h"
#include "fuzz/targets.h"

static bool lies_in(struct slice part, struct slice whole)
{
    return part.data >= whole.data &&
           slice_holds(whole, (uint64_t)(part.data - whole.data), part.length);
}

static bool is_printable(const char name[BITCODE_NAME_BYTES])
{
    for (size_t i = 0; i < BITCODE_NAME_BYTES; i++)
        if (name[i] < ' ' || name[i] > '~')
            return name[i] == '\0';
    return false;
}

const char *fuzz_bitcode(struct slice input)
{
    struct bitcode_file file = lbi_bitcode_open(input);
    struct bitcode_module module;

    while (lbi_bitcode_next(&file, &module)) {
        if (!lies_in(module.blocks, input) || !lies_in(module.strings, input))
            return "a module lies within its file";
        if (!is_printable(module.producer) || !is_printable(module.triple))
            return "a producer and a triple are printable strings";
        if (module.version > 0 && !slice_starts(slice_of(module.producer), "LLVM"))
            return "a version comes from a producer that names LLVM";
    }
    return file.is_damaged || file.modules > 0 ? NULL : "a file has a module, or is damaged";
}
