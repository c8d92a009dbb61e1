/* Where the address of a part is stored depends on the link:
 *
 *     object                     an addend to the section's symbol, or a symbol's value
 *     PIE or library             the addend of a relative relocation, and with GNU ld the word too
 *     RELR, -no-pie, -static     only the word, so the caller has to say where the words are
 *     HIP's -fgpu-rdc library    the value of a dynamic symbol
 *
 * Only a pointer to a part's start can be followed. Any other is a refusal, if the edit could
 * change what it points at. */
#include "format/elf/references.h"

#include "format/elf/field.h"

/* Compact forms of relocations with addends, from LLVM's llvm/include/llvm/BinaryFormat/ELF.h. */
enum { TYPE_CREL = 0x40000014, TYPE_ANDROID_RELA = 0x60000002 };

struct follower {
    const struct object *object;
    struct section_change *change;
    struct splice *splice;
    struct range old_addresses;
    bool is_linked;
    bool moves_any;            /* whether any part gets a new address */
    struct slice long_indexes; /* SHT_SYMTAB_SHNDX */
};

static bool is_symbol_table(const Elf64_Shdr *section)
{
    return section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM;
}

bool lbi_references_check_tables(struct object *object)
{
    struct slice bytes;

    for (size_t i = 1; i < object->section_count; i++)
        if ((is_symbol_table(&object->sections[i]) || object->sections[i].sh_type == SHT_RELA) &&
            !lbi_object_take_section(object, i, &bytes))
            return false;
    return true;
}

static bool is_in_section(const struct follower *follower, uint64_t address)
{
    /* An address below the section wraps, and so fails the same test. */
    return address - follower->old_addresses.offset < follower->old_addresses.length;
}

/* The last part that starts at or before `address`, or else the first. */
static struct moved_part *part_at(const struct follower *follower, uint64_t address)
{
    struct moved_part *parts = BUF_ITEMS(follower->change->parts, struct moved_part);
    size_t low = 0;
    size_t high = BUF_COUNT(follower->change->parts, struct moved_part);

    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        if (parts[middle].old.offset <= address - follower->old_addresses.offset)
            low = middle;
        else
            high = middle;
    }
    return &parts[low];
}

static bool is_start_of_a_part(const struct follower *follower, uint64_t address)
{
    return part_at(follower, address)->old.offset == address - follower->old_addresses.offset;
}

static bool check_inner_pointer(const struct follower *follower, uint64_t address, const char *kind)
{
    if (!follower->moves_any &&
        (!part_at(follower, address)->is_edited || follower->change->keeps_inner_places))
        return true;
    return change_refuse(follower->object, follower->change,
                         "%s points into the middle of its GPU code, at 0x%" PRIx64
                         ", and would point at other bytes afterwards",
                         kind, address);
}

static void store(const struct follower *follower, uint64_t at, uint64_t value)
{
    if (slice_le(follower->object->image, at, sizeof value) != value)
        lbi_splice_le(follower->splice, at, value, sizeof value);
}

/* The word at offset `at` of the file holds an address. Code can use it if `is_used`. */
static bool follow_word(const struct follower *follower, uint64_t at, const char *kind,
                        bool is_used)
{
    const uint64_t address = slice_le(follower->object->image, at, sizeof address);

    if (!is_in_section(follower, address))
        return true;
    if (!is_start_of_a_part(follower, address))
        return check_inner_pointer(follower, address, kind);
    struct moved_part *part = part_at(follower, address);
    part->is_reached |= is_used;
    store(follower, at, follower->change->new_address + part->new.offset);
    return true;
}

/* Empty unless the table has such a symbol, and it is defined in the changed section. */
static struct slice own_symbol(const struct follower *follower, struct slice table, uint64_t number)
{
    struct slice symbol = slice_of("");

    slice_cut(table, number * sizeof(Elf64_Sym), sizeof(Elf64_Sym), &symbol);
    uint64_t index = FIELD_READ(symbol, Elf64_Sym, st_shndx);
    if (index == SHN_XINDEX)
        index = slice_le(follower->long_indexes, number * sizeof(Elf64_Word), sizeof(Elf64_Word));
    else if (index >= SHN_LORESERVE)
        index = SHN_UNDEF;
    return index == follower->change->index ? symbol : slice_of("");
}

static bool is_section_symbol(struct slice symbol)
{
    return ELF64_ST_TYPE(FIELD_READ(symbol, Elf64_Sym, st_info)) == STT_SECTION;
}

static bool follow_symbol(const struct follower *follower, struct slice symbol, bool is_dynamic)
{
    const struct section_change *change = follower->change;
    const uint64_t at = (uint64_t)(symbol.data - follower->object->image.data);
    const uint64_t value_at = at + offsetof(Elf64_Sym, st_value);
    const uint64_t value = FIELD_READ(symbol, Elf64_Sym, st_value);
    const uint64_t size = FIELD_READ(symbol, Elf64_Sym, st_size);

    if (is_section_symbol(symbol)) {
        store(follower, value_at, value + change->new_address - follower->old_addresses.offset);
        return true;
    }
    if (value == range_end(follower->old_addresses)) {
        store(follower, value_at, change->new_address + change->new_size);
        return true;
    }
    if (size > 0 && is_in_section(follower, value) && is_start_of_a_part(follower, value)) {
        const struct moved_part *part = part_at(follower, value);
        if (size >= part->old.length)
            store(follower, at + offsetof(Elf64_Sym, st_size),
                  smaller(size - part->old.length + part->new.length,
                          change->new_size - part->new.offset));
    }
    return follow_word(follower, value_at, "a symbol", is_dynamic);
}

static bool follow_symbols(const struct follower *follower, size_t index)
{
    const struct slice table = lbi_object_section(follower->object, index);
    const bool is_dynamic = follower->object->sections[index].sh_type == SHT_DYNSYM;

    for (size_t i = 1; i < table.length / sizeof(Elf64_Sym); i++) {
        const struct slice symbol = own_symbol(follower, table, i);
        if (symbol.length > 0 && !follow_symbol(follower, symbol, is_dynamic))
            return false;
    }
    return true;
}

static bool is_relative(const struct object *object, uint64_t type)
{
    return (object->header.e_machine == EM_X86_64 && type == R_X86_64_RELATIVE) ||
           (object->header.e_machine == EM_AARCH64 && type == R_AARCH64_RELATIVE);
}

static bool follow_relocation(const struct follower *follower, struct slice relocation,
                              struct slice symbols)
{
    const uint64_t addend_at =
        (uint64_t)(relocation.data - follower->object->image.data) + offsetof(Elf64_Rela, r_addend);
    const uint64_t info = FIELD_READ(relocation, Elf64_Rela, r_info);

    if (follower->is_linked && is_relative(follower->object, ELF64_R_TYPE(info)))
        return follow_word(follower, addend_at, "a relocation", true);
    const struct slice symbol = own_symbol(follower, symbols, ELF64_R_SYM(info));
    if (symbol.length == 0)
        return true;
    if (!follower->is_linked && is_section_symbol(symbol))
        return follow_word(follower, addend_at, "a relocation", true);
    /* The relocation goes with its symbol. */
    const uint64_t addend = FIELD_READ(relocation, Elf64_Rela, r_addend);
    const uint64_t target = FIELD_READ(symbol, Elf64_Sym, st_value) + addend;
    if (addend == 0 || !is_in_section(follower, target))
        return true;
    return check_inner_pointer(follower, target, "a relocation");
}

static bool follow_relocations(const struct follower *follower, size_t index)
{
    const struct object *object = follower->object;
    const struct slice table = lbi_object_section(object, index);
    const struct slice symbols = lbi_object_section(object, object->sections[index].sh_link);

    for (size_t at = 0; slice_holds(table, at, sizeof(Elf64_Rela)); at += sizeof(Elf64_Rela))
        if (!follow_relocation(follower, slice_from(table, at), symbols))
            return false;
    return true;
}

static bool follow_table(const struct follower *follower, size_t index)
{
    const Elf64_Shdr *section = &follower->object->sections[index];
    const uint32_t type = section->sh_type;

    if (is_symbol_table(section))
        return follow_symbols(follower, index);
    /* What --emit-relocs leaves in a linked file has been applied. */
    if (follower->is_linked && !section_is_allocated(section))
        return true;
    if (type == SHT_RELA)
        return follow_relocations(follower, index);
    if (follower->moves_any && (type == SHT_REL || type == TYPE_CREL || type == TYPE_ANDROID_RELA))
        return change_refuse(follower->object, follower->change,
                             "its GPU code has to move, but the relocations in %.*s are in a form "
                             "other than RELA and RELR",
                             SLICE_ARGS(lbi_object_section_name(follower->object, index)));
    return true;
}

/* In an object, whatever uses a part has a relocation. Linked code may hold an address anywhere. */
static bool check_edits_are_reached(const struct follower *follower)
{
    const struct section_change *change = follower->change;

    for (size_t i = 0; i < BUF_COUNT(change->parts, struct moved_part); i++) {
        const struct moved_part *part = &BUF_ITEMS(change->parts, struct moved_part)[i];
        const uint64_t address = follower->old_addresses.offset + part->old.offset;
        if (part->is_edited && !part->is_reached &&
            change->new_address + part->new.offset != address)
            return change_refuse(follower->object, change,
                                 "the GPU code at 0x%" PRIx64 " has to move, but no wrapper points "
                                 "at it, so what uses it is unknown",
                                 address);
    }
    return true;
}

bool lbi_references_follow(const struct object *object, struct section_change *change,
                           const struct buf *pointers, struct splice *splice)
{
    const bool is_linked = object->header.e_type != ET_REL;
    const Elf64_Shdr *section = &object->sections[change->index];
    const struct follower follower = {
        .object = object,
        .change = change,
        .splice = splice,
        .old_addresses = {is_linked ? section->sh_addr : 0, section->sh_size},
        .is_linked = is_linked,
        .moves_any = change->is_moved || change_shifts_parts(change),
        .long_indexes =
            lbi_object_section(object, lbi_object_find_section(object, SHT_SYMTAB_SHNDX))};

    if (is_linked && !section_is_allocated(section))
        return true;
    if (is_linked && follower.moves_any && object->header.e_machine != EM_X86_64 &&
        object->header.e_machine != EM_AARCH64)
        return change_refuse(object, change,
                             "its GPU code has to move, which is supported on x86-64 and AArch64, "
                             "but the file is for machine %u",
                             object->header.e_machine);
    for (size_t i = 0; is_linked && i < BUF_COUNT(*pointers, uint64_t); i++)
        if (!follow_word(&follower, BUF_ITEMS(*pointers, uint64_t)[i], "a wrapper", true))
            return false;
    for (size_t i = 1; i < object->section_count; i++)
        if (!follow_table(&follower, i))
            return false;
    return !is_linked || check_edits_are_reached(&follower);
}
