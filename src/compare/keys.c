/* The texts that kernels are paired by. Demangling is slow, so each is made only when it is asked
 * for, and once for each symbol, architecture or file. */
#include <stdlib.h>

#include "base/text.h"
#include "compare/compare.h"
#include "model/kernel.h"

/* The length of the folder that all of a build's files share. A build of one file is known by no
 * name at all, so that old.so and new.so are the same place. */
static size_t measure_shared_folder(const struct lb_diff *diff, enum lb_stage side)
{
    const size_t first =
        diff_count(diff, side) > 0 ? diff_kernel_at(diff, side, 0)->file : NO_INDEX;
    const struct slice name = diff_text(diff, first);
    size_t length = name.length;

    for (size_t i = 1; i < diff_count(diff, side); i++) {
        const size_t file = diff_kernel_at(diff, side, i)->file;
        if (file == first || file == diff_kernel_at(diff, side, i - 1)->file)
            continue;
        while (length > 0 &&
               (name.data[length - 1] != '/' ||
                !slice_equal(slice_head(name, length), slice_head(diff_text(diff, file), length))))
            length--;
    }
    return length;
}

void lbi_keys_start(struct lb_diff *diff)
{
    diff->source_count = diff->texts.count;
    diff->shared_folder[LB_BEFORE] = measure_shared_folder(diff, LB_BEFORE);
    diff->shared_folder[LB_AFTER] = measure_shared_folder(diff, LB_AFTER);
}

void lbi_keys_free(struct lb_diff *diff)
{
    for (size_t side = 0; side < SIDES; side++)
        for (size_t key = 0; key < KEY_KINDS; key++)
            free(diff->keys[side][key]);
    lbi_names_free(&diff->names);
}

/* JSON can hold only the escaped form of text that is not UTF-8, so keys are made of that. */
static struct slice escaped(struct lb_diff *diff, size_t number)
{
    const char *text = (const char *)diff_text(diff, number).data;
    const size_t length = lb_escape(text, NULL, 0);
    struct buf *out = &diff->scratch;

    out->length = 0;
    if (lbi_buf_reserve(out, length))
        out->length = lb_escape(text, (char *)out->data, length + 1);
    return buf_slice(out);
}

/* "__omp_offloading_DEVICE_FILE_FUNCTION_lLINE" has the numbers of the source's disk and inode,
 * from LLVM's OpenMPIRBuilder. This gives all after them. */
static struct slice without_file_ids(struct slice symbol)
{
    const size_t device_end = slice_find(symbol, strlen("__omp_offloading_"), '_');

    return slice_from(symbol,
                      slice_find(symbol, (size_t)smaller(device_end + 1, symbol.length), '_'));
}

/* A second region on one line has "_1" after it. */
static struct slice without_line(struct slice region)
{
    size_t end = region.length;

    while (end > 0 && (is_digit(region.data[end - 1]) || region.data[end - 1] == '_'))
        end--;
    return slice_head(region, end);
}

/* "gemm<float>" for "gemm<float, 4>", and "gemm" for that. NO_INDEX for a name with no arguments.
 */
static size_t intern_shorter_name(struct lb_diff *diff, struct slice name)
{
    size_t depth = 0;

    for (size_t at = slice_ends(name, ">") ? name.length : 0; at-- > 0;) {
        const uint8_t c = name.data[at];
        if (c == '>' || c == ')')
            depth++;
        else if ((c == '<' || c == '(') && --depth == 0)
            return lbi_diff_intern(diff, slice_head(name, at));
        if (c == ',' && depth == 1) {
            diff->scratch.length = 0;
            lbi_buf_append(&diff->scratch, name.data, at);
            /* As the demangler closes nested templates. */
            lbi_buf_append_text(&diff->scratch, slice_ends(slice_head(name, at), ">") ? " >" : ">");
            return lbi_diff_intern(diff, buf_slice(&diff->scratch));
        }
    }
    return NO_INDEX;
}

static bool is_in_identifier(uint8_t c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

/* "each<step{lambda#1}>" for "app::each<step(float*)::{lambda()#1}>". A lambda is named after its
 * function's parameters, and the namespaces of CUB and Thrust after their version and the GPUs. */
static struct slice loosen(struct lb_diff *diff, struct slice name)
{
    struct buf *out = &diff->scratch;
    size_t depth = 0;
    size_t word = 0; /* where the identifier starts that `out` ends with */

    out->length = 0;
    for (size_t at = 0; at < name.length; at++) {
        const uint8_t c = name.data[at];
        if (c == '(')
            depth++;
        else if (c == ')' && depth > 0)
            depth--;
        else if (c == ':')
            out->length = word;
        else if (depth == 0)
            lbi_buf_append(out, &c, 1);
        if (!is_in_identifier(c))
            word = out->length;
    }
    return buf_slice(out);
}

static size_t intern_without_numbers(struct lb_diff *diff, struct slice signature)
{
    bool is_number = false;

    diff->scratch.length = 0;
    for (size_t at = 0; at < signature.length; at++) {
        const uint8_t c = signature.data[at];
        is_number = c == '#' || (is_number && is_digit(c));
        if (!is_number)
            lbi_buf_append(&diff->scratch, &c, 1);
    }
    return diff->scratch.length == signature.length
               ? NO_INDEX
               : lbi_diff_intern(diff, buf_slice(&diff->scratch));
}

static size_t make_name(struct lb_diff *diff, struct slice symbol, enum key key)
{
    /* In a symbol, a lambda's type starts with "Ul". */
    if (key == KEY_LAMBDAS && lbi_text_search(symbol, 0, "Ul") == symbol.length)
        return NO_INDEX;
    if (symbol_is_openmp(symbol)) {
        const struct slice region = without_file_ids(symbol);
        return lbi_diff_intern(diff, key == KEY_REGION ? without_line(region) : region);
    }
    if (key == KEY_REGION || !lbi_names_set(&diff->names, symbol))
        return NO_INDEX;
    struct slice name = lbi_names_get(
        &diff->names, key == KEY_SIGNATURE || key == KEY_LAMBDAS ? NAME_SIGNATURE : NAME_PORTABLE);
    if (key == KEY_SHORTER_NAME)
        return intern_shorter_name(diff, name);
    if (key == KEY_LAMBDAS)
        return intern_without_numbers(diff, name);
    if (key == KEY_LOOSE_NAME || key == KEY_TEMPLATE)
        name = loosen(diff, name);
    if (key == KEY_TEMPLATE)
        name = slice_head(name, slice_find(name, 0, '<'));
    return lbi_diff_intern(diff, name);
}

static struct slice stem_of(struct slice path)
{
    size_t start = path.length;

    while (start > 0 && path.data[start - 1] != '/')
        start--;
    return slice_range(path, start, slice_find(path, start, '.'));
}

static size_t make_key(struct lb_diff *diff, enum lb_stage side, size_t source, enum key key)
{
    switch (key) {
    case KEY_ARCH:
        return lbi_diff_intern(diff, escaped(diff, source));
    case KEY_GPU:
        return lbi_diff_intern(diff, lbi_arch_without_suffix(escaped(diff, source)));
    case KEY_PATH:
        return lbi_diff_intern(diff,
                               slice_from(diff_text(diff, source), diff->shared_folder[side]));
    case KEY_STEM:
        return lbi_diff_intern(diff, stem_of(diff_text(diff, source)));
    default:
        return make_name(diff, escaped(diff, source), key);
    }
}

static size_t source_of(const struct diff_kernel *kernel, enum key key)
{
    if (key == KEY_PATH || key == KEY_STEM)
        return kernel->origin;
    return key == KEY_ARCH || key == KEY_GPU ? kernel->arch : kernel->symbol;
}

size_t lbi_keys_get(struct lb_diff *diff, enum lb_stage side, const struct diff_kernel *kernel,
                    enum key key)
{
    const size_t source = source_of(kernel, key);

    if (key == KEY_NONE)
        return 0;
    if (key == KEY_SYMBOL || source == NO_INDEX)
        return source;
    size_t **made = &diff->keys[key == KEY_PATH ? side : LB_BEFORE][key];
    if (!*made)
        *made = lbi_ctx_allocate(&diff->ctx, diff->source_count, sizeof **made);
    if (!*made)
        return NO_INDEX;
    /* Each is stored plus 2, so that 0 is one not yet made, and NO_INDEX becomes 1. */
    if ((*made)[source] == 0)
        (*made)[source] = make_key(diff, side, source, key) + 2;
    return (*made)[source] - 2;
}
