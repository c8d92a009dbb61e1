#include "format/cubin/cubin.h"

#include <stdio.h>

#include "format/elf/object.h"

enum {
    SECTION_CUDA_INFO = 0x70000000,
    SECTION_CUDA_COMPAT = 0x70000086,
    SYMBOL_IS_KERNEL = 0x10,
    FORMAT_SIZED = 4,
    RECORD_HEADER = 4
};

/* The "a" of sm_90a: CUDA 12 sets a bit of e_flags, and CUDA 13 writes a record in .nv.compat. */
enum { FLAG_SPECIFIC_ABI_7 = 0x800, FLAG_SPECIFIC_ABI_8 = 0x8, RECORD_SPECIFIC = 0x09 };

/* A format byte, an id byte and a 16-bit field: its value, or the size of the payload. */
struct record {
    uint8_t id;
    uint16_t field;
    struct slice payload;
    struct lb_location place;
};

struct reader {
    struct run *run;
    struct object object;
    struct module module;
    struct table info; /* kernel -> its section */
};

/* Reads the record at *at of the section's `bytes`, and moves past it. */
static bool take_record(const struct reader *reader, size_t section, struct slice bytes, size_t *at,
                        struct record *record)
{
    const uint8_t format = bytes.data[*at];

    record->id = slice_at(bytes, *at + 1);
    record->field = (uint16_t)slice_le(bytes, *at + 2, 2);
    record->place =
        at_offset(reader->object.file, reader->object.sections[section].sh_offset + *at);
    if (format == 0 || format > FORMAT_SIZED ||
        !slice_cut(bytes, *at + RECORD_HEADER, format == FORMAT_SIZED ? record->field : 0,
                   &record->payload))
        return diag_fail(reader->run->ctx, DIAG_MALFORMED, record->place,
                         "a record in %.*s is damaged",
                         SLICE_ARGS(lbi_object_section_name(&reader->object, section)));
    *at += RECORD_HEADER + round_up(record->payload.length, 4);
    return true;
}

static bool read_compatibility(struct reader *reader, bool *is_specific)
{
    const size_t section = lbi_object_find_section(&reader->object, SECTION_CUDA_COMPAT);
    struct slice bytes = {0};
    struct record record;

    if (section != 0 && !lbi_object_take_section(&reader->object, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length;) {
        if (!take_record(reader, section, bytes, &at, &record))
            return false;
        *is_specific |= record.id == RECORD_SPECIFIC && record.field != 0;
    }
    return true;
}

static bool read_arch(struct reader *reader)
{
    const uint32_t flags = reader->object.header.e_flags;
    const bool is_abi_8 = reader->object.header.e_ident[EI_ABIVERSION] >= 8;
    const uint32_t sm = (is_abi_8 ? flags >> 8 : flags) & 0xFF;
    bool is_specific = (flags & (is_abi_8 ? FLAG_SPECIFIC_ABI_8 : FLAG_SPECIFIC_ABI_7)) != 0;

    if (!read_compatibility(reader, &is_specific))
        return false;
    (void)snprintf(reader->module.arch, sizeof reader->module.arch, "sm_%" PRIu32 "%s", sm,
                   is_specific ? "a" : "");
    return lbi_nvidia_arch_parse(slice_of(reader->module.arch), &reader->module.target) ||
           diag_fail(reader->run->ctx, DIAG_MALFORMED, reader->object.file,
                     "the cubin names no architecture");
}

static void declare(struct lb_kernel *kernel, const struct record *record)
{
    FOR_EACH_KEY (key) {
        const struct spelling *spelling = key_spelling(key, DIALECT_CUBIN);
        const size_t width = lbi_key_width(key, DIALECT_CUBIN);
        struct bound value = bound_count(1);
        if (!spelling->name || spelling->record != record->id)
            continue;
        if (spelling->conditions & AS_REGISTER_CAP) {
            kernel->register_cap = record->field;
        } else if (record->payload.length >= 4 * width) {
            for (size_t i = 0; i < width; i++)
                value.dim[i] = (uint32_t)slice_le(record->payload, 4 * i, 4);
            lbi_kernel_declare(kernel, key, value, FORM_PLAIN, record->place);
        }
    }
}

static bool read_records(struct reader *reader, size_t section, struct lb_kernel *kernel)
{
    struct slice bytes;
    struct record record;

    if (!lbi_object_take_section(&reader->object, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length;) {
        if (!take_record(reader, section, bytes, &at, &record))
            return false;
        declare(kernel, &record);
    }
    return true;
}

static bool read_kernels(struct reader *reader)
{
    static const char prefix[] = ".nv.info.";
    const struct object *object = &reader->object;
    const size_t symbols = lbi_object_find_section(object, SHT_SYMTAB);
    struct slice table;

    if (symbols == 0)
        return diag_fail(object->ctx, DIAG_MALFORMED, object->file,
                         "the cubin has no symbol table");
    if (!lbi_object_take_section(&reader->object, symbols, &table))
        return false;
    for (size_t i = 1; i < object->section_count; i++) {
        const struct slice name = object->sections[i].sh_type == SECTION_CUDA_INFO
                                      ? lbi_object_section_name(object, i)
                                      : slice_of("");
        if (slice_starts(name, prefix) &&
            !lbi_table_put(&reader->info, slice_from(name, strlen(prefix)), i))
            return false;
    }
    for (size_t i = 0; i < lbi_object_symbol_count(object, symbols); i++) {
        const struct symbol symbol = lbi_object_symbol(object, symbols, i);
        struct lb_kernel kernel;
        if (symbol.type != STT_FUNC || !(symbol.other & SYMBOL_IS_KERNEL) ||
            symbol.section == SHN_UNDEF)
            continue;
        const size_t section = lbi_table_get(&reader->info, symbol.name);
        if (!lbi_run_start_kernel(reader->run, &kernel, &reader->module, symbol.name, object->file))
            return false;
        kernel.register_cap = MAX_THREAD_REGISTERS;
        if ((section != NO_INDEX && !read_records(reader, section, &kernel)) ||
            !lbi_run_decide(reader->run, &kernel))
            return false;
    }
    return true;
}

bool lbi_cubin_recognise(struct slice bytes)
{
    return slice_starts(bytes, ELFMAG) &&
           slice_le(bytes, offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half)) == MACHINE_CUDA;
}

bool lbi_cubin_inspect(struct run *run, struct module module, struct slice image,
                       struct splice *splice)
{
    (void)splice;
    struct reader reader = {.run = run, .module = module, .info = {.ctx = run->ctx}};
    const bool ok = lbi_object_open(&reader.object, run->ctx, run->file, image) &&
                    lbi_object_require_gpu_class(&reader.object) && read_arch(&reader) &&
                    read_kernels(&reader);

    lbi_table_free(&reader.info);
    lbi_object_close(&reader.object);
    return ok;
}
