/* Magic numbers go first, because they are certain. Text is then told by its first tokens. */
#include "process/detect.h"

#include "base/encoding.h"
#include "base/text.h"
#include "format/container/signs.h"
#include "format/ir/bitcode.h"
#include "format/ir/tokens.h"

enum { FIRST_LOOK = 4 << 10, LONGEST_LOOK = 1 << 20 };

static bool is_empty(struct slice bytes)
{
    return lbi_text_trim_start(lbi_text_without_mark(bytes)).length == 0;
}

/* For an archive, each member's name comes first. */
static bool is_cuobjdump_listing(struct slice bytes)
{
    const struct slice head = slice_head(bytes, FIRST_LOOK);
    return lbi_text_contains(head, "Fatbin ptx code:") ||
           lbi_text_contains(head, "Fatbin elf code:");
}

/* The magic of POSIX or of GNU, with its NUL, since text may have the word "mustard" there. */
static bool is_tar(struct slice bytes)
{
    enum { MAGIC_OFFSET = 257 };
    struct slice magic = slice_from(bytes, MAGIC_OFFSET);

    if (!slice_take_prefix(&magic, "ustar"))
        return false;
    slice_take_prefix(&magic, "  ");
    return magic.length > 0 && magic.data[0] == 0;
}

static bool is_windows_program(struct slice bytes)
{
    enum { PE_OFFSET_FIELD = 0x3C };
    return slice_starts(bytes, "MZ") &&
           slice_le(bytes, slice_le(bytes, PE_OFFSET_FIELD, 4), 4) == 0x4550;
}

/* The names of the sections that nvcc and clang put GPU code in, cut to the 8 bytes of PE. */
static bool has_fatbin_section(struct slice head)
{
    return lbi_text_contains(head, ".nv_fatb") || lbi_text_contains(head, ".hip_fat");
}

/* Shaders have no launch bounds. The module's OpCapability instructions follow its header. */
static bool has_kernel_capability(struct slice spirv)
{
    enum { HEADER_BYTES = 20, OP_CAPABILITY = 0x20011, KERNEL = 6 };

    for (size_t at = HEADER_BYTES; slice_le(spirv, at, 4) == OP_CAPABILITY; at += 8)
        if (slice_le(spirv, at + 4, 4) == KERNEL)
            return true;
    return false;
}

static bool is_binary(struct slice bytes)
{
    const struct slice head = slice_head(bytes, FIRST_LOOK);
    return slice_find(head, 0, 0) < head.length;
}

static bool is_host_bitcode_with_gpu_code(struct slice bytes)
{
    return is_llvm_bitcode(bytes) && lbi_signs_of_registration(bytes);
}

static bool is_damaged_bitcode(struct slice bytes)
{
    return is_llvm_bitcode(bytes) && lbi_bitcode_target(bytes).is_damaged;
}

/* What it was for cannot be told any more. */
static bool may_have_kernels(struct slice head)
{
    (void)head;
    return true;
}

static bool is_mlir(struct slice bytes)
{
    const struct slice head = slice_head(bytes, FIRST_LOOK);
    struct ir_lexer lexer = ir_lexer_new(head);
    const struct ir_token first = lbi_ir_next(&lexer);
    const struct ir_token second = lbi_ir_next(&lexer);

    /* A module, or the alias of an attribute, as in "#loc = loc(...)". */
    if (ir_is_word(first, "module") || ir_is_word(first, "gpu.module"))
        return ir_is_word(second, "attributes") || ir_is_mark(second, '{') ||
               second.kind == IR_GLOBAL;
    return first.kind == IR_GROUP && ir_is_mark(second, '=') && lbi_text_contains(bytes, "module");
}

/* These are certain, so they are tried before the formats that are text. */
static const struct unreadable unreadables[] = {
    {"empty", "did the step that writes it fail?", .is_empty = true, .recognise = is_empty},
    {"damaged LLVM bitcode", "it is cut short, or its blocks do not fit together",
     .recognise = is_damaged_bitcode, .has_kernels = may_have_kernels},
    {"a host object for link-time optimisation",
     .gpu_code = "is inside LLVM's bitcode for link-time optimisation (-flto); use the linked file",
     .recognise = is_host_bitcode_with_gpu_code},
    {"LLVM bitcode for a host", "it is for no GPU that has launch bounds",
     .recognise = is_llvm_bitcode},
    {"SPIR-V", "it has no GPU's code yet, so use what its compiler makes of it",
     .magic = "\x03\x02\x23\x07", .has_kernels = has_kernel_capability},
    {"a thin archive", "it only names its members, so pass those", .magic = "!<thin>\n"},
    {"a zip file, such as a Python wheel", "unpack it with unzip, and pass the files in it",
     .magic = "PK\x03\x04"},
    {"a tar archive", "unpack it with tar -xf, and pass the files in it", .recognise = is_tar},
    {"compressed with gzip", "unpack it with gzip -d", .magic = "\x1F\x8B"},
    {"compressed with xz", "unpack it with xz -d",
     .magic = "\xFD"
              "7zXZ"},
    {"compressed with zstd", "unpack it with zstd -d", .magic = "\x28\xB5\x2F\xFD"},
    {"a Windows program or library",
     "only ELF host files are read; extract its device code with cuobjdump -xelf all or -xptx all",
     .recognise = is_windows_program, .has_kernels = has_fatbin_section},
    {"UTF-16 or UTF-32 text", "no assembler reads that; save it as UTF-8",
     .recognise = is_wide_text},
    {"MLIR",
     "use the LLVM IR, PTX or code object that it is lowered to, or that a gpu.binary holds",
     .recognise = is_mlir},
};

/* These are for what no format has taken. */
static const struct unreadable leftovers[] = {
    {"a listing from cuobjdump, and not a module",
     "pass the binary that it describes, or extract the modules with cuobjdump -xptx all",
     .recognise = is_cuobjdump_listing},
    {"binary data of an unknown kind",
     "it holds a NUL byte, and is no ELF file, fatbin, offload bundle or archive",
     .recognise = is_binary},
};

static const struct unreadable unknown_text = {
    "text of an unknown kind",
    "it does not start with .version as PTX does, and it is no LLVM IR or AMDGPU assembly",
    .is_plain_text = true};

static const struct unreadable *find_unreadable(const struct unreadable *table, size_t count,
                                                struct slice bytes)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].magic ? slice_starts(bytes, table[i].magic) : table[i].recognise(bytes))
            return &table[i];
    return NULL;
}

static struct kind kind_of_format(const struct format *format)
{
    return (struct kind){
        .format = format, .description = format->description, .vendor = format->module.vendor};
}

/* Its triple shows the vendor, so no tool is run on the other vendor's. */
static struct kind kind_of_bitcode(const struct format *format, struct slice bytes)
{
    struct kind kind = kind_of_format(format);

    kind.vendor = lbi_bitcode_target(bytes).vendor;
    if (kind.vendor != LB_ANY_VENDOR)
        kind.description =
            kind.vendor == LB_AMD ? "LLVM bitcode for AMD GPUs" : "LLVM bitcode for NVIDIA GPUs";
    return kind;
}

static struct kind kind_of_unreadable(const struct unreadable *unreadable)
{
    return (struct kind){.unreadable = unreadable, .description = unreadable->description};
}

static const struct format *find_format(struct slice bytes, bool is_text)
{
    const struct format *format = NULL;

    for (size_t i = 0; (format = lbi_format_at(i)); i++)
        if (format->is_text == is_text && format->recognise(bytes))
            return format;
    return NULL;
}

struct kind lbi_detect_bytes(struct slice bytes)
{
    const struct format *binary = find_format(bytes, false);
    if (binary)
        return is_llvm_bitcode(bytes) ? kind_of_bitcode(binary, bytes) : kind_of_format(binary);

    const struct container_kind *container = lbi_container_kind_of(bytes);
    if (container)
        return (struct kind){.container = container,
                             .description = container->description,
                             .vendor = container->vendor};

    const struct unreadable *unreadable =
        find_unreadable(unreadables, COUNT_OF(unreadables), bytes);
    if (unreadable)
        return kind_of_unreadable(unreadable);

    const struct format *text = find_format(bytes, true);
    if (text)
        return kind_of_format(text);

    const struct unreadable *leftover = find_unreadable(leftovers, COUNT_OF(leftovers), bytes);
    return kind_of_unreadable(leftover ? leftover : &unknown_text);
}

/* Reads until the first token shows, or for LONGEST_LOOK bytes. Each look is cut to its length, so
 * that it sees the same bytes however the input arrives. */
static bool guess_format(struct stream *stream, const struct format *format, enum guess *guess)
{
    *guess = GUESS_ONLY_COMMENTS;
    for (size_t look = FIRST_LOOK; *guess == GUESS_ONLY_COMMENTS && look <= LONGEST_LOOK;
         look *= 2) {
        if (!lbi_stream_slide(stream, 0, look))
            return false;
        *guess = format->guess(slice_head(stream->window, look), stream->window.length < look);
    }
    return true;
}

static bool is_read_by(const struct format *format, enum lb_vendor vendor)
{
    return vendor == LB_ANY_VENDOR || vendor == format->module.vendor;
}

/* Leaves *found NULL if the input is of no format that streams. */
static bool find_streamed_format(struct stream *stream, enum lb_vendor vendor,
                                 const struct format **found)
{
    for (size_t i = 0; (*found = lbi_format_at(i)); i++) {
        enum guess guess = GUESS_NO;
        if ((*found)->guess && !guess_format(stream, *found, &guess))
            return false;
        /* A very long opening comment is taken for the format, as it must not be held in memory. */
        const bool is_long_comment =
            guess == GUESS_ONLY_COMMENTS && stream->window.length >= LONGEST_LOOK;
        if (guess == GUESS_YES || (is_long_comment && is_read_by(*found, vendor)))
            break;
    }
    return true;
}

static bool has_known_magic(struct slice head)
{
    return find_format(head, false) || lbi_container_kind_of(head);
}

static bool needs_whole_input(const struct stream *stream, enum lb_vendor vendor)
{
    /* Nothing that is read here starts with a NUL, and /dev/zero never ends. */
    if (stream->window.length > 0 && stream->window.data[0] == 0)
        return false;
    /* What NVIDIA's side does not read is only named. Its start is enough, except for bitcode. */
    return vendor != LB_NVIDIA || is_llvm_bitcode(stream->window) ||
           has_known_magic(stream->window) || lbi_ir_recognise(stream->window);
}

bool lbi_detect_stream(struct stream *stream, enum lb_vendor vendor, struct kind *kind)
{
    const struct format *streamed = NULL;

    if (!find_streamed_format(stream, vendor, &streamed))
        return false;
    if (streamed) {
        *kind = kind_of_format(streamed);
        return true;
    }
    /* IR may open with a long comment too. */
    if (vendor == LB_NVIDIA && !has_known_magic(stream->window) &&
        !lbi_stream_slide(stream, 0, LONGEST_LOOK))
        return false;
    if (!needs_whole_input(stream, vendor)) {
        *kind = lbi_detect_bytes(slice_head(stream->window, LONGEST_LOOK));
        return true;
    }
    if (!lbi_stream_load(stream, SIZE_MAX))
        return false;
    *kind = lbi_detect_bytes(stream->window);
    /* Comments alone are no reason to send someone to the other vendor's tool. */
    if (kind->format && kind->format->guess && !is_read_by(kind->format, vendor) &&
        kind->format->guess(stream->window, true) != GUESS_YES)
        *kind = kind_of_unreadable(&unknown_text);
    return true;
}

bool lbi_detect_other_file(struct stream *stream, bool *is_other)
{
    *is_other = false;
    if (!lbi_stream_slide(stream, 0, FIRST_LOOK))
        return false;
    if (has_known_magic(stream->window) || is_llvm_bitcode(stream->window))
        return true;
    if (!is_binary(stream->window) && !lbi_stream_slide(stream, 0, LONGEST_LOOK))
        return false;
    const struct slice head = slice_head(stream->window, LONGEST_LOOK);
    const struct kind kind = lbi_detect_bytes(head);
    if (kind.format)
        *is_other = !kind.format->confirm(head);
    else if (kind.unreadable)
        *is_other = !kind.unreadable->has_kernels || !kind.unreadable->has_kernels(head);
    return true;
}

/* clang's -save-temps names it NAME-host-TRIPLE.bc, and makes an object with the same GPU code. */
bool lbi_detect_saved_host_bitcode(struct slice path)
{
    for (size_t slash; (slash = slice_find(path, 0, '/')) < path.length;)
        path = slice_from(path, slash + 1);
    return lbi_text_contains(path, "-host-") && slice_ends(path, ".bc");
}
