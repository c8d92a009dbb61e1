#include "process/detect.h"

#include "base/text.h"
#include "format/amdgpu/amdgpu.h"
#include "format/container/container.h"
#include "format/elf/object.h"
#include "format/ir/ir.h"
#include "format/ptx/ptx.h"

enum { FIRST_LOOK = 4 << 10, LONGEST_LOOK = 1 << 20 };

#define BEFORE_PTXAS                                                                            \
    "edit the PTX before ptxas runs: with ptx-fix after llc, or with ptxas-wrap under nvcc or " \
    "clang"
#define BEFORE_EMBEDDING                                                                         \
    "edit the device code before it is embedded: the PTX before ptxas (see ptxas-wrap), or the " \
    "code object or bundle before the host compile"

const struct lbi_kind_traits *lbi_kind_traits(enum kind kind)
{
    static const struct lbi_kind_traits traits[] = {
        [KIND_UNKNOWN] = {"of an unknown kind", LB_ANY_VENDOR, false,
                          "source code has to be compiled first, and PTX starts with .version"},
        [KIND_EMPTY] = {"empty", LB_ANY_VENDOR, false, "did the step that writes it fail?"},
        [KIND_PTX] = {"PTX", LB_NVIDIA, true, NULL},
        [KIND_CUBIN] = {"a cubin", LB_NVIDIA, true,
                        "its registers are already allocated; " BEFORE_PTXAS},
        [KIND_FATBIN] = {"a fatbin", LB_NVIDIA, true,
                         "a matching cubin would win over edited PTX; " BEFORE_PTXAS},
        [KIND_CODE_OBJECT] = {"an AMDGPU code object", LB_AMD, true, NULL},
        [KIND_ASSEMBLY] = {"AMDGPU assembly", LB_AMD, true, NULL},
        [KIND_IR] = {"LLVM IR", LB_AMD, true,
                     "IR is only repaired; compile it with llc, then edit the output, passing the "
                     "IR with --from-ir"},
        [KIND_BITCODE] =
            {"LLVM bitcode", LB_ANY_VENDOR, false,
             "turn it into text with llvm-dis, or pass it with --from-ir beside llc's output"},
        [KIND_BUNDLE] = {"an offload bundle", LB_ANY_VENDOR, true, NULL},
        [KIND_OFFLOAD] = {"an LLVM offload binary", LB_ANY_VENDOR, true,
                          "edit each image before llvm-offload-binary packs it"},
        [KIND_HOST] = {"a host object, library or executable", LB_ANY_VENDOR, true,
                       "linked code has no room to grow; " BEFORE_EMBEDDING},
        [KIND_ARCHIVE] = {"a static archive", LB_ANY_VENDOR, true, BEFORE_EMBEDDING},
        [KIND_THIN_ARCHIVE] = {"a thin archive", LB_ANY_VENDOR, false,
                               "it only names its members, so pass those"},
        [KIND_UTF16] = {"UTF-16 text", LB_ANY_VENDOR, false,
                        "no assembler reads that; save it as UTF-8"},
    };
    return &traits[kind];
}

static enum kind detect_magic(struct slice head)
{
    static const struct {
        const char *magic;
        enum kind kind;
    } magics[] = {
        {FATBIN_MAGIC, KIND_FATBIN},
        {BUNDLE_MAGIC, KIND_BUNDLE},
        {COMPRESSED_BUNDLE_MAGIC, KIND_BUNDLE},
        {OFFLOAD_MAGIC, KIND_OFFLOAD},
        {ARCHIVE_MAGIC, KIND_ARCHIVE},
        {"!<thin>\n", KIND_THIN_ARCHIVE},
        {"\xFF\xFE", KIND_UTF16},
        {"\xFE\xFF", KIND_UTF16},
    };

    if (slice_starts(head, ELFMAG)) {
        const uint64_t machine = slice_le(head, offsetof(Elf64_Ehdr, e_machine), 2);
        if (machine == MACHINE_AMDGPU)
            return KIND_CODE_OBJECT;
        return machine == MACHINE_CUDA ? KIND_CUBIN : KIND_HOST;
    }
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (slice_starts(head, magics[i].magic))
            return magics[i].kind;
    return lbi_ir_is_bitcode(head) ? KIND_BITCODE : KIND_UNKNOWN;
}

enum kind lbi_detect_bytes(struct slice bytes)
{
    const enum kind kind = detect_magic(bytes);

    if (kind != KIND_UNKNOWN)
        return kind;
    if (lbi_text_trim(lbi_text_without_mark(bytes)).length == 0)
        return KIND_EMPTY;
    if (lbi_ptx_recognise(bytes, true) != PTX_NO)
        return KIND_PTX;
    if (lbi_ir_recognise(bytes))
        return KIND_IR;
    return lbi_amdgpu_recognise_assembly(bytes) ? KIND_ASSEMBLY : KIND_UNKNOWN;
}

/* Looks at the same bytes however the input arrives. */
static struct slice head_of(const struct stream *stream, size_t look)
{
    return slice_range(stream->window, 0, (size_t)smaller(stream->window.length, look));
}

bool lbi_detect_stream(struct stream *stream, enum lb_vendor vendor, enum kind *kind)
{
    enum ptx_guess guess = PTX_ONLY_COMMENTS;
    size_t look = FIRST_LOOK / 2;

    while (guess == PTX_ONLY_COMMENTS && look < LONGEST_LOOK) {
        look *= 2;
        if (!lbi_stream_slide(stream, 0, look))
            return false;
        guess = lbi_ptx_recognise(head_of(stream, look), stream->window.length < look);
    }
    /* A very long opening comment is taken for PTX, which must not be held in memory. */
    if (guess == PTX_YES ||
        (guess == PTX_ONLY_COMMENTS && vendor != LB_AMD && stream->window.length >= look)) {
        *kind = KIND_PTX;
        return true;
    }
    /* Text other than PTX is only named for NVIDIA, and its start is enough for that. */
    if (vendor == LB_NVIDIA && detect_magic(stream->window) == KIND_UNKNOWN) {
        const bool ok = lbi_stream_slide(stream, 0, LONGEST_LOOK);
        *kind = lbi_detect_bytes(head_of(stream, LONGEST_LOOK));
        return ok;
    }
    /* Nothing that is read here starts with a NUL, and /dev/zero never ends. */
    const bool ok = (stream->window.length > 0 && stream->window.data[0] == 0) ||
                    lbi_stream_load(stream, SIZE_MAX);
    *kind = lbi_detect_bytes(stream->window);
    /* Comments alone are no reason to send someone to the other program. */
    if (*kind == KIND_PTX && vendor == LB_AMD && lbi_ptx_recognise(stream->window, true) != PTX_YES)
        *kind = KIND_UNKNOWN;
    return ok;
}
