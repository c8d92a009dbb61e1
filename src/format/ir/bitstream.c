/* The layout is that of LLVM's "Bitcode File Format":
 *
 *     wrapper   optional; five words: magic, version, offset and size of the body, CPU type
 *     body      the magic, and blocks. Each module has an identification block and a module block.
 *               A table of strings serves all the modules before it.
 *
 * A block starts on a word and states its length, so those within a module are stepped over. */
#include "format/ir/bitstream.h"

#include "base/text.h"

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum encoding { LITERAL, FIXED, VBR, ARRAY, CHAR6, BLOB };
enum {
    MODULE_BLOCK = 8,
    IDENTIFICATION_BLOCK = 13,
    THIN_SUMMARY_BLOCK = 20,
    STRINGS_BLOCK = 23,
    FULL_SUMMARY_BLOCK = 24,
    SYMBOLS_BLOCK = 25
};
enum { PRODUCER_RECORD = 1, TRIPLE_RECORD = 2, HASH_RECORD = 17 };
/* In the two blocks that are read, LLVM defines at most 4 abbreviations, of about 10 operands. */
enum { MOST_ABBREVIATIONS = 16, MOST_OPERANDS = 32, TOP_WIDTH = 2, WORD_BITS = 32 };

/* ---- Bits ---- */

/* Once it has failed, every read gives 0. */
struct bits {
    struct slice bytes;
    uint64_t at;
    bool has_failed;
};

static uint64_t fail(struct bits *bits)
{
    bits->has_failed = true;
    bits->at = (uint64_t)bits->bytes.length * 8;
    return 0;
}

static uint64_t bits_left(const struct bits *bits)
{
    return (uint64_t)bits->bytes.length * 8 - bits->at;
}

static uint64_t read_fixed(struct bits *bits, uint64_t width)
{
    uint64_t value = 0;

    if (width > WORD_BITS || width > bits_left(bits))
        return fail(bits);
    for (uint64_t i = 0; i < width; i++, bits->at++)
        value |= (uint64_t)(bits->bytes.data[bits->at / 8] >> (bits->at % 8) & 1) << i;
    return value;
}

static uint64_t read_vbr(struct bits *bits, uint64_t width)
{
    uint64_t value = 0;

    if (width < 2 || width > WORD_BITS)
        return fail(bits);
    const uint64_t more = UINT64_C(1) << (width - 1);
    for (uint64_t shift = 0; shift < 64; shift += width - 1) {
        const uint64_t chunk = read_fixed(bits, width);
        value |= (chunk & (more - 1)) << shift;
        if (!(chunk & more))
            return value;
    }
    return fail(bits);
}

static void align(struct bits *bits)
{
    read_fixed(bits, round_up(bits->at, WORD_BITS) - bits->at);
}

/* Only on a word's boundary. */
static struct slice take_bytes(struct bits *bits, uint64_t count)
{
    struct slice part = slice_head(bits->bytes, 0);

    if (slice_cut(bits->bytes, bits->at / 8, count, &part))
        bits->at += count * 8;
    else
        fail(bits);
    return part;
}

/* ---- Blocks and records ---- */

struct block {
    uint64_t id, width;
    struct bits bits;
};

struct abbreviation {
    struct operand {
        enum encoding encoding;
        uint64_t value; /* a literal, or a width */
    } operands[MOST_OPERANDS];
    size_t count;
};

/* Its code, and its first operands as characters. */
struct record {
    uint64_t code;
    size_t count;
    char text[BITCODE_NAME_BYTES];
};

/* What follows ENTER_BLOCK. */
static struct block take_block(struct bits *bits)
{
    struct block block = {.id = read_vbr(bits, 8)};

    block.width = read_vbr(bits, 4);
    align(bits);
    block.bits.bytes = take_bytes(bits, read_fixed(bits, WORD_BITS) * 4);
    return block;
}

static void define_abbreviation(struct bits *bits, struct abbreviation *abbreviation)
{
    const uint64_t count = read_vbr(bits, 5);

    abbreviation->count = count <= MOST_OPERANDS ? (size_t)count : (size_t)fail(bits);
    for (size_t i = 0; i < abbreviation->count; i++) {
        struct operand *operand = &abbreviation->operands[i];
        if (read_fixed(bits, 1)) {
            *operand = (struct operand){LITERAL, read_vbr(bits, 8)};
            continue;
        }
        const uint64_t encoding = read_fixed(bits, 3);
        if (encoding < FIXED || encoding > BLOB) {
            fail(bits);
            return;
        }
        *operand = (struct operand){(enum encoding)encoding,
                                    encoding == FIXED || encoding == VBR ? read_vbr(bits, 5) : 0};
    }
}

static uint64_t read_scalar(struct bits *bits, struct operand operand)
{
    static const char char6[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

    switch (operand.encoding) {
    case LITERAL:
        return operand.value;
    case FIXED:
        return read_fixed(bits, operand.value);
    case VBR:
        return operand.value == 0 ? 0 : read_vbr(bits, operand.value);
    case CHAR6:
        return (uint8_t)char6[read_fixed(bits, 6)];
    default:
        return fail(bits);
    }
}

static void add_value(struct record *record, uint64_t value)
{
    if (record->count == 0)
        record->code = value;
    else if (record->count < sizeof record->text)
        record->text[record->count - 1] = (char)(value >= ' ' && value <= '~' ? value : '?');
    record->count++;
}

/* An element must take up bits, or a short file could keep this busy for ever. */
static void read_array(struct bits *bits, struct operand element, struct record *record)
{
    for (uint64_t count = read_vbr(bits, 6); count > 0 && !bits->has_failed; count--) {
        const uint64_t before = bits->at;
        add_value(record, read_scalar(bits, element));
        if (bits->at == before)
            fail(bits);
    }
}

static void read_abbreviated(struct bits *bits, const struct abbreviation *abbreviation,
                             struct record *record)
{
    for (size_t i = 0; i < abbreviation->count; i++) {
        const struct operand operand = abbreviation->operands[i];
        if (operand.encoding == ARRAY && i + 2 == abbreviation->count) {
            read_array(bits, abbreviation->operands[i + 1], record);
            return;
        }
        if (operand.encoding == BLOB) {
            const uint64_t length = read_vbr(bits, 6);
            align(bits);
            take_bytes(bits, length);
            align(bits);
        } else {
            add_value(record, read_scalar(bits, operand));
        }
    }
}

static void note_record(struct bitcode_module *module, uint64_t block, const struct record *record)
{
    if (block == IDENTIFICATION_BLOCK && record->code == PRODUCER_RECORD)
        memcpy(module->producer, record->text, sizeof module->producer);
    else if (block == MODULE_BLOCK && record->code == TRIPLE_RECORD)
        memcpy(module->triple, record->text, sizeof module->triple);
    else if (block == MODULE_BLOCK && record->code == HASH_RECORD)
        module->has_hash = true;
}

static bool read_block(struct block block, struct bitcode_module *module)
{
    struct abbreviation abbreviations[MOST_ABBREVIATIONS];
    struct bits *bits = &block.bits;
    size_t defined = 0;

    for (uint64_t id; (id = read_fixed(bits, block.width)) != END_BLOCK;) {
        struct record record = {0};
        if (id == ENTER_BLOCK) {
            const uint64_t inner = take_block(bits).id;
            if (inner == THIN_SUMMARY_BLOCK || inner == FULL_SUMMARY_BLOCK)
                module->summary = (unsigned)inner;
        } else if (id == DEFINE_ABBREVIATION && defined < MOST_ABBREVIATIONS) {
            define_abbreviation(bits, &abbreviations[defined++]);
        } else if (id == PLAIN_RECORD) {
            add_value(&record, read_vbr(bits, 6));
            read_array(bits, (struct operand){VBR, 6}, &record);
        } else if (id >= FIRST_ABBREVIATION && id - FIRST_ABBREVIATION < defined) {
            read_abbreviated(bits, &abbreviations[id - FIRST_ABBREVIATION], &record);
        } else {
            return false;
        }
        note_record(module, block.id, &record);
    }
    return !bits->has_failed && bits_left(bits) < WORD_BITS;
}

/* ---- The file ---- */

struct bitcode_file lbi_bitcode_open(struct slice bytes)
{
    enum { OFFSET_FIELD = 8, WRAPPER_BYTES = 20 };
    struct bitcode_file file = {.body = bytes, .is_wrapped = !slice_starts(bytes, BITCODE_MAGIC)};
    const uint64_t offset = slice_le(bytes, OFFSET_FIELD, 4);

    if (file.is_wrapped)
        file.is_damaged =
            !is_llvm_bitcode(bytes) || offset < WRAPPER_BYTES ||
            !slice_cut(bytes, offset, slice_le(bytes, BITCODE_WRAPPER_SIZE_FIELD, 4), &file.body) ||
            !slice_starts(file.body, BITCODE_MAGIC);
    file.strings = slice_head(file.body, 0);
    return file;
}

/* The block at the top level that comes next after *end, which moves behind it. A linker joins the
 * files in a section end to end, so zeros and a further magic may come first. An archiver may add
 * newlines. At the end of the file, `whole` is empty. */
static bool next_block(struct slice body, size_t *end, struct block *block, struct slice *whole)
{
    size_t start = *end;

    while (start < body.length && (body.data[start] == 0 || body.data[start] == '\n'))
        start++;
    *whole = slice_from(body, start);
    if (whole->length == 0)
        return true;
    slice_take_prefix(whole, BITCODE_MAGIC);
    struct bits bits = {.bytes = *whole};
    if (read_fixed(&bits, TOP_WIDTH) != ENTER_BLOCK)
        return false;
    *block = take_block(&bits);
    whole->length = (size_t)(bits.at / 8);
    *end = (size_t)(whole->data - body.data) + whole->length;
    return !bits.has_failed;
}

/* Each search starts behind the last one's result, so all of them read the file once. */
static struct slice find_strings(struct bitcode_file *file)
{
    struct block block = {0};
    struct slice whole;

    if (file->strings.data >= file->body.data + file->end)
        return file->strings;
    file->strings = slice_from(file->body, file->body.length);
    for (size_t end = file->end; next_block(file->body, &end, &block, &whole) && whole.length > 0;)
        if (block.id == STRINGS_BLOCK) {
            file->strings = whole;
            break;
        }
    return file->strings;
}

static unsigned version_of(struct slice producer)
{
    uint64_t version = 0;

    if (!slice_take_prefix(&producer, "LLVM") ||
        !lbi_text_digits(slice_head(producer, slice_find(producer, 0, '.')), 10, &version))
        return 0;
    return version <= UINT16_MAX ? (unsigned)version : 0;
}

bool lbi_bitcode_next(struct bitcode_file *file, struct bitcode_module *module)
{
    const uint8_t *start = NULL;
    struct block block = {0};
    struct slice whole;

    *module = (struct bitcode_module){0};
    while (!file->is_damaged && next_block(file->body, &file->end, &block, &whole)) {
        if (whole.length == 0) {
            file->is_damaged = start || file->modules == 0;
            return false;
        }
        if (block.id != IDENTIFICATION_BLOCK && block.id != MODULE_BLOCK) {
            file->has_unknown_block |= block.id != STRINGS_BLOCK && block.id != SYMBOLS_BLOCK;
            continue;
        }
        if (!read_block(block, module))
            break;
        start = start ? start : whole.data;
        if (block.id == MODULE_BLOCK) {
            module->blocks = slice_make(start, (size_t)(whole.data - start) + whole.length);
            module->strings = find_strings(file);
            module->version = version_of(slice_of(module->producer));
            file->modules++;
            return true;
        }
    }
    file->is_damaged = true;
    return false;
}
