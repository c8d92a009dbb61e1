/* Two respelled forms of one name are equal but for blanks, and for what one of the demanglers left
 * out. cu++filt does not put in a template's arguments: it writes "T1 *" where we have "float*",
 * and "T2..." for any number of parameters. It also gives the address of a function without that
 * function's parameters. A profiler's name may stand on either side of a comparison. */
#include "rules/pasted.h"

#include "base/text.h"
#include "model/printed.h"

/* A word such as "T1" or "T2...". Both are the text's length if there is none. */
struct placeholder {
    size_t start, end;
};

static struct placeholder find_placeholder(struct slice text, size_t from)
{
    for (size_t at = slice_find(text, from, 'T'); at < text.length;
         at = slice_find(text, at + 1, 'T')) {
        size_t end = at + 1;
        while (is_digit(slice_at(text, end)))
            end++;
        const bool starts_word = at == 0 || !is_word_character(text.data[at - 1]);
        if (!starts_word || end == at + 1 || is_word_character(slice_at(text, end)))
            continue;
        if (slice_starts(slice_from(text, end), "..."))
            end += strlen("...");
        return (struct placeholder){at, end};
    }
    return (struct placeholder){text.length, text.length};
}

static bool has_placeholder(struct slice text)
{
    return find_placeholder(text, 0).start < text.length;
}

/* ---- Names ---- */

struct cursor {
    struct slice text;
    size_t at;
};

static uint8_t peek(const struct cursor *cursor)
{
    return slice_at(cursor->text, cursor->at);
}

/* Also skips the number that we give the parameter of a generic lambda: "auto:1". */
static void skip_noise(struct cursor *cursor)
{
    if (peek(cursor) == ':' && is_digit(slice_at(cursor->text, cursor->at + 1))) {
        cursor->at++;
        while (is_digit(peek(cursor)))
            cursor->at++;
    }
    cursor->at = lbi_text_skip_blanks(cursor->text, cursor->at);
}

/* The parentheses at the cursor, with what is in them. */
static struct slice group_at(const struct cursor *cursor)
{
    const size_t close = lbi_printed_find_close(cursor->text, cursor->at);
    return slice_range(cursor->text, cursor->at, (size_t)smaller(close + 1, cursor->text.length));
}

static size_t optional_length(const struct cursor *cursor)
{
    return lbi_printed_tag_length(cursor->text, cursor->at) +
           lbi_printed_internal_length(cursor->text, cursor->at);
}

struct comparison {
    struct cursor pasted, kernel;
    bool has_placeholders;
    bool saw_address;
};

/* Moves past a difference that does not count. Returns whether there was one. */
static bool skip_difference(struct comparison *both)
{
    struct cursor *pasted = &both->pasted;
    struct cursor *kernel = &both->kernel;

    if (optional_length(kernel) > 0 && optional_length(pasted) == 0) {
        kernel->at += optional_length(kernel);
        return true;
    }
    if (peek(pasted) == '(' && peek(kernel) == '(') {
        if (!both->has_placeholders)
            return false;
        if (!has_placeholder(group_at(pasted)) && !has_placeholder(group_at(kernel)))
            return false;
        pasted->at += group_at(pasted).length;
        kernel->at += group_at(kernel).length;
        return true;
    }
    struct cursor *longer = peek(pasted) == '(' ? pasted : kernel;
    if (!both->saw_address || peek(longer) != '(')
        return false;
    longer->at += group_at(longer).length;
    return true;
}

bool lbi_pasted_is_same_name(struct slice pasted, struct slice name)
{
    struct comparison both = {.pasted = {pasted, 0},
                              .kernel = {name, 0},
                              .has_placeholders = has_placeholder(pasted) || has_placeholder(name)};
    uint8_t previous = 0;

    for (;;) {
        skip_noise(&both.pasted);
        skip_noise(&both.kernel);
        if (skip_difference(&both))
            continue;
        if (both.pasted.at == pasted.length || both.kernel.at == name.length)
            return both.pasted.at == pasted.length && both.kernel.at == name.length;
        if (peek(&both.pasted) != peek(&both.kernel))
            return false;
        if (peek(&both.pasted) == '&' && (previous == '<' || previous == ','))
            both.saw_address = true;
        previous = peek(&both.pasted);
        both.pasted.at++;
        both.kernel.at++;
    }
}

static bool follows_lambda(const struct cursor *cursor)
{
    return slice_ends(slice_head(cursor->text, cursor->at), "{lambda");
}

/* This and the next follow skip_difference. */
enum detail lbi_pasted_detail(struct slice name)
{
    enum detail detail = ALL_PARENTHESES;

    if (lbi_text_contains(name, "<&") || lbi_text_contains(name, ", &"))
        return NO_PARENTHESES;
    for (struct cursor cursor = {name, slice_find(name, 0, '(')}; cursor.at < name.length;) {
        const struct slice group = group_at(&cursor);
        if (has_placeholder(group) && !follows_lambda(&cursor))
            return NO_PARENTHESES;
        if (has_placeholder(group))
            detail = ALL_BUT_LAMBDAS_PARAMETERS;
        cursor.at = slice_find(name, cursor.at + group.length, '(');
    }
    return detail;
}

uint64_t lbi_pasted_hash(struct slice name, enum detail detail)
{
    struct cursor cursor = {name, 0};
    uint64_t hash = 0;

    for (skip_noise(&cursor); cursor.at < name.length; skip_noise(&cursor)) {
        const bool may_differ =
            detail == NO_PARENTHESES || (detail != ALL_PARENTHESES && follows_lambda(&cursor));
        if (optional_length(&cursor) > 0)
            cursor.at += optional_length(&cursor);
        else if (peek(&cursor) == '(' && may_differ)
            cursor.at += group_at(&cursor).length;
        else
            hash = (hash ^ name.data[cursor.at++]) * 0x100000001B3; /* FNV's prime */
    }
    return hash;
}

/* ---- Parameters ---- */

/* The length of a '>', '>=', '>>' or '<<' that is an operator of an expression, or 0. Demanglers
 * put its operand right behind it, while a word after a closing bracket has a blank before it. */
static size_t operator_length(struct slice text, size_t at)
{
    const struct slice rest = slice_from(text, at);

    if (slice_starts(rest, "<<") || slice_starts(rest, "<="))
        return 2;
    if (!slice_starts(rest, ">"))
        return 0;
    const size_t length = slice_starts(rest, ">>") || slice_starts(rest, ">=") ? 2 : 1;
    const uint8_t next = slice_at(rest, length);
    return next == '(' || is_word_character(next) ? length : 0;
}

/* Takes the text before the next comma or '>' that is in no brackets. False after the last item. */
static bool take_item(struct slice *list, struct slice *item)
{
    size_t depth = 0;
    size_t at = 0;

    if (list->length == 0)
        return false;
    for (; at < list->length; at++) {
        const uint8_t c = list->data[at];
        if (operator_length(*list, at) > 0) {
            at += operator_length(*list, at) - 1;
            continue;
        }
        if (depth == 0 && (c == ',' || c == '>'))
            break;
        if (c == '(')
            at = (size_t)smaller(lbi_printed_find_close(*list, at), list->length - 1);
        else if (c == '<')
            depth++;
        else if (c == '>')
            depth--;
    }
    *item = lbi_text_trim(slice_range(*list, 0, at));
    *list = slice_from(*list, at + 1);
    return true;
}

static size_t count_items(struct slice list)
{
    struct slice item;
    size_t count = 0;

    while (take_item(&list, &item))
        count++;
    return count;
}

/* The number in "T2" does not tell which argument it is, since a pack counts as one. */
static bool is_template_argument(struct slice type, struct slice name)
{
    struct slice arguments = slice_from(name, slice_find(name, 0, '<') + 1);
    struct slice argument;

    while (take_item(&arguments, &argument)) {
        if (slice_equal(argument, type))
            return true;
        /* "T1 const" has only one const if T1 has its own. */
        slice_take_suffix(&argument, " const");
        if (slice_equal(argument, type))
            return true;
    }
    return false;
}

/* Whether `type` can be what `generic`, which has a placeholder, stands for. */
static bool can_stand_for(struct slice generic, struct slice type, struct slice name)
{
    const struct placeholder first = find_placeholder(generic, 0);
    struct placeholder last = first;

    /* Arrays, functions and expressions do not keep the text around the placeholder. */
    if (slice_find(type, 0, '(') < type.length && !slice_starts(type, ANONYMOUS_NAMESPACE))
        return true;
    while (find_placeholder(generic, last.end).start < generic.length)
        last = find_placeholder(generic, last.end);
    struct slice before = slice_range(generic, 0, first.start);
    const struct slice after = slice_from(generic, last.end);
    /* A pack may be empty. */
    slice_take_suffix(&before, ", ");
    if (before.length + after.length > type.length)
        return false;
    const size_t middle_end = type.length - after.length;
    if (!slice_equal(slice_range(type, 0, before.length), before) ||
        !slice_equal(slice_from(type, middle_end), after))
        return false;
    if (first.start > 0 || last.start > 0)
        return true;
    return is_template_argument(slice_range(type, 0, middle_end), name);
}

static bool is_same_type(struct slice pasted, struct slice type, struct slice name)
{
    if (lbi_pasted_is_same_name(pasted, type))
        return true;
    if (has_placeholder(pasted))
        return can_stand_for(pasted, type, name);
    return has_placeholder(type) && can_stand_for(type, pasted, name);
}

/* Such a parameter stands for any number of them. */
static bool is_pack(struct slice parameter)
{
    return slice_is(parameter, "*") || (slice_ends(parameter, "...") && has_placeholder(parameter));
}

bool lbi_pasted_may_mislead_llvm(struct slice name)
{
    return lbi_text_contains(name, ">(") || lbi_text_contains(name, "(auto") ||
           lbi_text_contains(name, " auto");
}

bool lbi_pasted_has_firm_parameters(struct overload overload)
{
    struct slice item;

    if (has_placeholder(overload.parameters) || lbi_pasted_may_mislead_llvm(overload.name) ||
        lbi_pasted_detail(overload.parameters) != ALL_PARENTHESES)
        return false;
    while (take_item(&overload.parameters, &item))
        if (is_pack(item) || slice_is(item, "void"))
            return false;
    return true;
}

uint64_t lbi_pasted_hash_overload(struct overload overload)
{
    return lbi_pasted_hash(overload.name, ALL_PARENTHESES) * 31 +
           lbi_pasted_hash(overload.parameters, ALL_PARENTHESES);
}

bool lbi_pasted_are_same_parameters(struct slice pasted, struct overload kernel, bool is_foreign)
{
    const bool can_trust_types = !is_foreign || !lbi_pasted_may_mislead_llvm(kernel.name);
    struct slice parameters = kernel.parameters;

    if (slice_is(pasted, "void"))
        pasted.length = 0;
    for (;;) {
        struct slice ours = slice_of("");
        struct slice theirs = slice_of("");
        const bool has_theirs = take_item(&pasted, &theirs);
        const bool has_ours = take_item(&parameters, &ours);

        if (is_pack(theirs))
            return !has_ours || count_items(parameters) + 1 >= count_items(pasted);
        if (is_pack(ours))
            return true;
        if (!has_theirs || !has_ours)
            return has_theirs == has_ours;
        if (can_trust_types && !is_same_type(theirs, ours, kernel.name))
            return false;
    }
}
