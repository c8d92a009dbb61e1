/* libdw is loaded on first use. Few runs need it, and linking it would load liblzma and libbz2 too
 * at the start of each. Its licence is that of libelf, so the programs cannot hold a copy.
 *
 * It takes only a whole ELF file, so it gets a small one with the table alone. That also keeps it
 * from the input's other debug sections, which it would unpack and search. */
#include "format/elf/line_table.h"

#ifdef HAVE_LIBDW
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <setjmp.h>

#include "format/elf/field.h"

#define LIBDW_FUNCTIONS(X)   \
    X(dwarf_begin_elf)       \
    X(dwarf_end)             \
    X(dwarf_errmsg)          \
    X(dwarf_filesrc)         \
    X(dwarf_line_file)       \
    X(dwarf_lineaddr)        \
    X(dwarf_lineendsequence) \
    X(dwarf_lineno)          \
    X(dwarf_new_oom_handler) \
    X(dwarf_next_lines)      \
    X(dwarf_onesrcline)

struct libdw {
#define X(name) __typeof__(name) *(name);
    LIBDW_FUNCTIONS(X)
#undef X
};

struct reader {
    struct lb_ctx *ctx;
    struct line_table *table;
    struct libdw libdw;
    struct lb_location at; /* of the unit that is being read */
    struct buf files;      /* const char *: that unit's, by their numbers */
};

/* ISO C has no conversion from what dlsym returns to a pointer to a function. */
static bool find_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);

    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

/* The caller's next dlerror must not get our failure. The second call frees the message. */
static void forget_loader_error(void)
{
    const int error = errno;

    (void)dlerror();
    (void)dlerror();
    errno = error;
}

static bool load_libdw(struct libdw *libdw)
{
    /* It stays loaded, so that the next table does not pay again. */
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    bool is_whole = true;

    if (!library) {
        forget_loader_error();
        return false;
    }
#define X(name) is_whole &= find_function(library, #name, (void *)&libdw->name);
    LIBDW_FUNCTIONS(X)
#undef X
    dlclose(library);
    return is_whole;
}

#define SECTION_NAMES "\0.debug_line"

/* What goes before the table, to make an ELF file of it. */
struct wrapper {
    Elf64_Ehdr header;
    Elf64_Shdr no_section, names_section, lines_section;
    char names[16];
};

static bool wrap_in_elf(struct buf *image, struct slice bytes)
{
    static const uint8_t ident[] = {ELFMAG0,    ELFMAG1,     ELFMAG2,   ELFMAG3,
                                    ELFCLASS64, ELFDATA2LSB, EV_CURRENT};
    uint8_t start[sizeof(struct wrapper)] = {0};

    memcpy(start, ident, sizeof ident);
    FIELD_STORE(start, struct wrapper, header.e_version, EV_CURRENT);
    FIELD_STORE(start, struct wrapper, header.e_shoff, offsetof(struct wrapper, no_section));
    FIELD_STORE(start, struct wrapper, header.e_shentsize, sizeof(Elf64_Shdr));
    FIELD_STORE(start, struct wrapper, header.e_shnum, 3);
    FIELD_STORE(start, struct wrapper, header.e_shstrndx, 1);
    FIELD_STORE(start, struct wrapper, names_section.sh_type, SHT_STRTAB);
    FIELD_STORE(start, struct wrapper, names_section.sh_offset, offsetof(struct wrapper, names));
    FIELD_STORE(start, struct wrapper, names_section.sh_size, sizeof SECTION_NAMES);
    FIELD_STORE(start, struct wrapper, lines_section.sh_name, 1);
    FIELD_STORE(start, struct wrapper, lines_section.sh_type, SHT_PROGBITS);
    FIELD_STORE(start, struct wrapper, lines_section.sh_offset, sizeof start);
    FIELD_STORE(start, struct wrapper, lines_section.sh_size, bytes.length);
    memcpy(start + offsetof(struct wrapper, names), SECTION_NAMES, sizeof SECTION_NAMES);
    return lbi_buf_append(image, start, sizeof start) && lbi_buf_append_slice(image, bytes);
}

static bool fail_because(const struct reader *reader, const char *cause)
{
    return diag_fail(reader->ctx, DIAG_MALFORMED, reader->at, "the line table is damaged: %s",
                     cause);
}

/* libdw's error numbers are private, so a failed allocation is told by errno. */
static bool fail_in_libdw(const struct reader *reader)
{
    if (errno == ENOMEM)
        return lbi_diag_no_memory(reader->ctx);
    const char *cause = reader->libdw.dwarf_errmsg(0);
    return fail_because(reader, cause ? cause : "it is cut short");
}

/* After a link, each object's unit names the headers again. */
static bool add_file(struct reader *reader, const char *name)
{
    struct line_table *table = reader->table;
    const size_t number = lbi_table_get(&table->name_numbers, slice_of(name));
    const char *kept = number == NO_INDEX
                           ? lbi_arena_copy(&table->names, slice_of(name))
                           : (const char *)lbi_table_key(&table->name_numbers, number).data;

    if (!kept)
        return false;
    if (number == NO_INDEX &&
        !lbi_table_put(&table->name_numbers, slice_of(kept), table->name_numbers.count))
        return false;
    return lbi_buf_append(&reader->files, (const void *)&kept, sizeof kept);
}

static bool add_row(struct reader *reader, Dwarf_Line *line)
{
    const struct libdw *libdw = &reader->libdw;
    struct line_row row = {.order = BUF_COUNT(reader->table->rows, struct line_row)};
    Dwarf_Files *files = NULL;
    size_t file = 0;
    int number = 0;

    if (libdw->dwarf_lineaddr(line, &row.address) != 0 || libdw->dwarf_lineno(line, &number) != 0 ||
        libdw->dwarf_lineendsequence(line, &row.is_end) != 0)
        return fail_in_libdw(reader);
    if (!row.is_end) {
        if (libdw->dwarf_line_file(line, &files, &file) != 0 ||
            file >= BUF_COUNT(reader->files, const char *))
            return fail_because(reader, "a row names a file that it does not list");
        if (number < 0)
            return fail_because(reader, "a row has a negative line number");
        row.file = BUF_ITEMS(reader->files, const char *)[file];
        row.line = (uint32_t)number;
    }
    return lbi_buf_append(&reader->table->rows, &row, sizeof row);
}

/* Moves *offset to the next unit. */
static bool read_unit(struct reader *reader, Dwarf *dwarf, Dwarf_Off *offset)
{
    const struct libdw *libdw = &reader->libdw;
    Dwarf_CU *no_unit = NULL;
    Dwarf_Files *files = NULL;
    Dwarf_Lines *lines = NULL;
    size_t file_count = 0;
    size_t line_count = 0;

    errno = 0;
    if (libdw->dwarf_next_lines(dwarf, *offset, offset, &no_unit, &files, &file_count, &lines,
                                &line_count) != 0)
        return fail_in_libdw(reader);
    reader->files.length = 0;
    for (size_t i = 0; i < file_count; i++) {
        const char *name = libdw->dwarf_filesrc(files, i, NULL, NULL);
        if (!name)
            return fail_in_libdw(reader);
        if (!add_file(reader, name))
            return false;
    }
    for (size_t i = 0; i < line_count; i++)
        if (!add_row(reader, libdw->dwarf_onesrcline(lines, i)))
            return false;
    return true;
}

static bool read_units(struct reader *reader, Dwarf *dwarf, size_t length)
{
    const uint64_t start = reader->at.offset;

    for (Dwarf_Off offset = 0; offset < length;) {
        reader->at.offset = start + offset;
        if (!read_unit(reader, dwarf, &offset))
            return false;
    }
    return true;
}

/* When memory runs out, libdw exits, unless it has a handler. That takes no argument and must not
 * return, so it needs this variable, which means nothing outside read_without_exit. */
static _Thread_local jmp_buf *way_out;

__attribute__((noreturn)) static void leave_libdw(void)
{
    longjmp(*way_out, 1);
}

static bool read_without_exit(struct reader *reader, Dwarf *dwarf, size_t length)
{
    jmp_buf here;

    if (setjmp(here) != 0) {
        way_out = NULL;
        return lbi_diag_no_memory(reader->ctx);
    }
    way_out = &here;
    reader->libdw.dwarf_new_oom_handler(dwarf, leave_libdw);
    const bool ok = read_units(reader, dwarf, length);
    way_out = NULL;
    return ok;
}

static bool read_image(struct reader *reader, const struct buf *image)
{
    errno = 0;
    Elf *elf = elf_memory((char *)image->data, image->length);
    Dwarf *dwarf = elf ? reader->libdw.dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    /* The headers are our own, so they cannot be at fault. */
    const bool ok = dwarf ? read_without_exit(reader, dwarf, image->length - sizeof(struct wrapper))
                          : lbi_diag_no_memory(reader->ctx);

    reader->libdw.dwarf_end(dwarf);
    elf_end(elf);
    return ok;
}

static bool read_rows(struct line_table *table, struct slice bytes, struct lb_location at)
{
    struct lb_ctx *ctx = table->rows.ctx;
    struct reader reader = {.ctx = ctx, .table = table, .at = at, .files = buf_new(ctx)};
    struct buf image = buf_new(ctx);

    errno = 0;
    table->lacks_libdw = !load_libdw(&reader.libdw);
    if (table->lacks_libdw)
        return errno != ENOMEM || lbi_diag_no_memory(ctx);
    const bool ok = wrap_in_elf(&image, bytes) && read_image(&reader, &image);
    lbi_buf_free(&image);
    lbi_buf_free(&reader.files);
    return ok;
}
#else
static bool read_rows(struct line_table *table, struct slice bytes, struct lb_location at)
{
    (void)bytes;
    (void)at;
    table->lacks_libdw = true;
    return true;
}
#endif

/* Of the rows at one address, the last one counts. So an end goes before a start. */
static int compare_rows(const void *left, const void *right)
{
    const struct line_row *a = left;
    const struct line_row *b = right;

    if (a->address != b->address)
        return compare_numbers(a->address, b->address);
    if (a->is_end != b->is_end)
        return a->is_end ? -1 : 1;
    return compare_numbers(a->order, b->order);
}

bool lbi_line_table_read(struct line_table *table, struct lb_ctx *ctx, struct slice bytes,
                         struct lb_location at)
{
    *table = (struct line_table){
        .rows = buf_new(ctx), .names = {.ctx = ctx}, .name_numbers = {.ctx = ctx}};
    if (bytes.length > 0 && !read_rows(table, bytes, at))
        return false;
    lbi_buf_sort(&table->rows, sizeof(struct line_row), compare_rows);
    return true;
}

const struct line_row *lbi_line_table_find(const struct line_table *table, uint64_t address)
{
    const struct line_row *rows = BUF_ITEMS(table->rows, struct line_row);
    size_t low = 0;
    size_t high = BUF_COUNT(table->rows, struct line_row);

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && !rows[low - 1].is_end ? &rows[low - 1] : NULL;
}

void lbi_line_table_free(struct line_table *table)
{
    lbi_buf_free(&table->rows);
    lbi_arena_free(&table->names);
    lbi_table_free(&table->name_numbers);
}
