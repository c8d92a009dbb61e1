/* Walks module scope, where only .version, .target and .entry matter.
 *
 * There is no grammar here. The walk takes one word or mark at a time, and skips all that lies
 * between brackets (body.h), so declarations that a later ISA adds pass through unharmed. A few
 * directives set `expecting`, which says how to read the next word. At ".entry", entry.h takes over
 * until the kernel's body has ended. */
#include "format/ptx/ptx.h"

#include <stdio.h>

#include "format/ptx/entry.h"
#include "policy/extern_callee.h"
#include "policy/nvidia.h"
#include "run/module.h"

/* Longer than any word that has to be recognised. */
enum { LOOKAHEAD = 64 };

/* Old compilers start each line of debug data with this. */
#define DWARF_MARK "@@DWARF"

enum expecting { ANYTHING, VERSION_NUMBER, TARGET_WORD, TARGET_COMMA, DWARF_DIRECTIVE };

struct walker {
    struct run *run;
    struct cursor cursor;
    struct module module;
    struct entry_rewriter entries;
    enum expecting expecting;

    struct lb_location target_place;
    bool target_checked;
    bool warned_of_order;

    /* A declaration that has started and not ended tells that the input was cut short. */
    bool in_declaration;
    struct lb_location declaration_start;
    bool is_extern;
    bool extern_name_next; /* the next name outside brackets is that of an .extern function */

    /* A source section's braces hold arbitrary text, which the scanner must not see. */
    bool source_section_next;
    uint64_t source_depth;
};

enum guess lbi_ptx_guess(struct slice head, bool complete)
{
    struct lexer lexer = {.text = lbi_text_without_mark(head), .complete = complete};
    const struct token first = lbi_lexer_next(&lexer);

    if (first.kind == TOKEN_END)
        return GUESS_ONLY_COMMENTS;
    return slice_is(token_text(&lexer, first), ".version") ? GUESS_YES : GUESS_NO;
}

bool lbi_ptx_recognise(struct slice text)
{
    return lbi_ptx_guess(text, true) != GUESS_NO;
}

struct slice lbi_ptx_find_target(struct slice head)
{
    for (size_t at = lbi_text_search(head, 0, ".target"); at < head.length;
         at = lbi_text_search(head, at + 1, ".target")) {
        const struct slice rest = lbi_text_trim_start(slice_from(head, at + strlen(".target")));
        if (arch_has_nvidia_prefix(rest))
            return slice_head(rest, ptx_word_end(rest, 0));
    }
    return slice_head(head, 0);
}

/* Host assembly and style sheets can start with .version too. */
bool lbi_ptx_confirm(struct slice head)
{
    return lbi_ptx_find_target(head).length > 0 && lbi_ptx_guess(head, false) == GUESS_YES;
}

static struct slice visible_rest(const struct walker *walker)
{
    return cursor_peek(&walker->cursor, LOOKAHEAD);
}

static struct slice word_here(const struct walker *walker)
{
    const struct slice rest = visible_rest(walker);
    return slice_range(rest, 0, ptx_word_end(rest, 1));
}

static bool fail_here(struct walker *walker, const char *message)
{
    return diag_fail(walker->run->ctx, DIAG_SYNTAX, lbi_cursor_place(&walker->cursor), "%s",
                     message);
}

static bool read_version_number(struct walker *walker)
{
    const struct slice rest = visible_rest(walker);
    const size_t dot = ptx_word_end(rest, 0);
    const size_t end = ptx_word_end(rest, dot + 1);
    uint64_t major = 0;
    uint64_t minor = 0;

    if (slice_at(rest, dot) != '.' || !lbi_text_digits(slice_range(rest, 0, dot), 10, &major) ||
        !lbi_text_digits(slice_range(rest, dot + 1, end), 10, &minor) || major > 99 || minor > 99)
        return fail_here(walker, "expected a version such as 8.0 after .version");

    const uint32_t written = (uint32_t)(major * 100 + minor);
    walker->module.isa =
        lbi_module_choose_isa(walker->run, written, lbi_cursor_place(&walker->cursor));
    walker->expecting = ANYTHING;
    if (walker->module.isa == written) {
        walker->cursor.at += end;
    } else {
        char text[24];
        (void)snprintf(text, sizeof text, "%" PRIu32 ".%" PRIu32, walker->module.isa / 100,
                       walker->module.isa % 100);
        lbi_cursor_replace(&walker->cursor, end, text);
    }
    return true;
}

/* Of several architectures the last wins. Other words are options. */
static bool read_target_word(struct walker *walker)
{
    const struct slice word = word_here(walker);
    struct nvidia_arch written;

    if (!is_letter(word.data[0]))
        return fail_here(walker, "expected an architecture such as sm_90 after .target");
    walker->expecting = TARGET_COMMA;
    if (!lbi_nvidia_arch_parse(word, &written)) {
        walker->cursor.at += word.length;
        return true;
    }
    walker->target_place = lbi_cursor_place(&walker->cursor);
    const struct nvidia_arch *chosen =
        lbi_module_choose_target(walker->run, &written, walker->target_place);
    walker->module.target = *chosen;
    memcpy(walker->module.arch, chosen->name, sizeof chosen->name);
    if (chosen == &written)
        walker->cursor.at += word.length;
    else
        lbi_cursor_replace(&walker->cursor, word.length, chosen->name);
    return true;
}

static bool check_target_once(struct walker *walker)
{
    if (walker->module.target.sm == 0)
        return fail_here(walker, "the module has no .target with an architecture such as sm_90");
    if (walker->target_checked)
        return true;
    /* A tuner takes the modules that its GPU can use, and leaves the others. */
    const struct run *run = walker->run;
    const bool may_be_left = (run->options.flags & LB_FOR_TUNING) &&
                             (run->file.member || (run->options.flags & LB_PART_OF_INPUT));
    lbi_nvidia_check_target(run->ctx, &walker->module,
                            may_be_left ? &(struct target){0} : &run->target, walker->target_place);
    walker->target_checked = true;
    return true;
}

static void warn_of_order(struct walker *walker, struct slice name)
{
    if (!walker->warned_of_order)
        diag_report(
            walker->run->ctx, AS_WARNING, DIAG_MISPLACED_DIRECTIVE,
            lbi_cursor_place(&walker->cursor),
            "ptxas will refuse %.*s here, after the module has started; were two modules joined?",
            SLICE_ARGS(name));
    walker->warned_of_order = true;
}

static bool starts_declaration(struct slice name)
{
    static const char *const names[] = {".visible", ".extern", ".weak",   ".func",
                                        ".global",  ".const",  ".shared", ".section"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i]))
            return true;
    return false;
}

static void end_declaration(struct walker *walker)
{
    walker->in_declaration = walker->is_extern = false;
}

static void start_declaration(struct walker *walker)
{
    if (walker->in_declaration)
        return;
    walker->in_declaration = true;
    walker->declaration_start = lbi_cursor_place(&walker->cursor);
}

static bool read_entry(struct walker *walker, bool is_extern)
{
    end_declaration(walker);
    walker->extern_name_next = false;
    if (!check_target_once(walker))
        return false;
    return lbi_entry_rewrite(&walker->entries, is_extern);
}

static bool read_directive(struct walker *walker)
{
    struct cursor *cursor = &walker->cursor;
    const struct slice name = word_here(walker);
    const bool follows_extern = walker->is_extern;
    enum lb_key key = (enum lb_key)0;
    enum form form = FORM_PLAIN;

    walker->is_extern = slice_is(name, ".extern");
    if (slice_is(name, ".entry"))
        return read_entry(walker, follows_extern);
    if (slice_is(name, ".source_begin"))
        return lbi_ptx_skip_enclosed(cursor, ".source_begin", ".source_end", "source text");
    if (follows_extern && slice_is(name, ".func"))
        walker->extern_name_next = lbi_extern_callee_is_wanted(cursor->ctx);

    if (slice_is(name, ".version")) {
        walker->expecting = VERSION_NUMBER;
        if (walker->module.isa > 0)
            warn_of_order(walker, name);
    } else if (slice_is(name, ".target")) {
        walker->expecting = TARGET_WORD;
        if (walker->target_checked)
            warn_of_order(walker, name);
    } else if (starts_declaration(name)) {
        start_declaration(walker);
    } else if (slice_is(name, ".nv_intermediate_source_section")) {
        walker->source_section_next = true;
    } else if (lbi_directive_is_bound(name, &key, &form)) {
        return diag_fail(cursor->ctx, DIAG_SYNTAX, lbi_cursor_place(cursor),
                         "%.*s belongs between a kernel's parameters and its body",
                         SLICE_ARGS(name));
    } else if (slice_starts(name, ".entry")) {
        return diag_fail(cursor->ctx, DIAG_SYNTAX, lbi_cursor_place(cursor),
                         "'%.*s' needs a space after .entry", SLICE_ARGS(name));
    }
    cursor->at += name.length;
    return true;
}

/* A word that is no directive, or a mark that means nothing here. */
static bool read_other(struct walker *walker, uint8_t c)
{
    struct cursor *cursor = &walker->cursor;

    if (walker->extern_name_next && (is_word_character(c) || c == '%')) {
        walker->extern_name_next = false;
        return lbi_externs_read_name(&walker->entries.externs, cursor);
    }
    if (c == '@' && slice_starts(visible_rest(walker), DWARF_MARK)) {
        walker->expecting = DWARF_DIRECTIVE;
        cursor->at += strlen(DWARF_MARK);
        return true;
    }
    cursor->at += is_word_character(c) ? word_here(walker).length : 1;
    return true;
}

static bool read_bracket(struct walker *walker, uint8_t c)
{
    /* A function's prototype may end with its parameters. */
    end_declaration(walker);
    if (c == '(' || (c == '{' && !walker->source_section_next && walker->source_depth == 0))
        return lbi_ptx_skip_brackets(&walker->cursor, walker->entries.scan, NULL);
    if (c == '}' && walker->source_depth == 0)
        return fail_here(walker, "this '}' closes nothing");
    walker->source_section_next = false;
    walker->source_depth = c == '{' ? walker->source_depth + 1 : walker->source_depth - 1;
    walker->cursor.at++;
    return true;
}

static bool read_token(struct walker *walker, uint8_t c)
{
    if (walker->expecting == VERSION_NUMBER)
        return read_version_number(walker);
    if (walker->expecting == TARGET_WORD)
        return read_target_word(walker);
    if (walker->module.isa == 0 && !slice_is(word_here(walker), ".version"))
        return fail_here(walker, "expected .version, with which PTX starts");
    const enum expecting expected = walker->expecting;
    walker->expecting = expected == TARGET_COMMA && c == ',' ? TARGET_WORD : ANYTHING;
    /* Such a .section has no braces and no semicolon, so it starts no declaration. */
    if (expected == DWARF_DIRECTIVE && slice_is(word_here(walker), ".section")) {
        walker->cursor.at += strlen(".section");
        return true;
    }
    switch (c) {
    case '.':
        return read_directive(walker);
    case '"':
        return lbi_ptx_skip_opaque(&walker->cursor);
    case '{':
    case '}':
    case '(':
        return read_bracket(walker, c);
    case '#':
        return fail_here(walker, "PTX allows '#' only in line markers; run the preprocessor first");
    case ';':
        end_declaration(walker);
        walker->cursor.at++;
        return true;
    default:
        return read_other(walker, c);
    }
}

/* Takes the space, comment or token that starts with `c`. */
static bool step(struct walker *walker, uint8_t c)
{
    struct cursor *cursor = &walker->cursor;

    if (ptx_is_space(c)) {
        if (c == '\n')
            cursor->line++;
        cursor->at++;
        return true;
    }
    if (c == '/')
        return lbi_ptx_skip_opaque(cursor);
    if (c == '#' && lbi_ptx_is_line_marker(visible_rest(walker), 0))
        return lbi_cursor_skip_past(cursor, "\n") != SEARCH_FAILED;
    return read_token(walker, c);
}

static bool walk(struct walker *walker)
{
    struct cursor *cursor = &walker->cursor;

    while (ctx_can_go_on(cursor->ctx)) {
        if (!cursor_need(cursor, LOOKAHEAD))
            return false;
        if (cursor->at == cursor->text.length)
            return true;
        if (!step(walker, cursor->text.data[cursor->at]))
            return false;
    }
    return false;
}

static bool finish(struct walker *walker)
{
    struct cursor *cursor = &walker->cursor;
    const struct lb_location end = lbi_cursor_place(cursor);

    if (walker->module.isa == 0 && lbi_cursor_at_nul(cursor))
        return fail_here(walker, "a NUL byte ends the text before any PTX");
    if (walker->module.isa == 0)
        return diag_fail(
            cursor->ctx, DIAG_EMPTY_INPUT, end,
            "the input has only comments; did the compiler fail, or do its lines end without LF?");
    if (walker->in_declaration)
        return lbi_ptx_fail_at_end(cursor, walker->declaration_start, "declaration");
    if (walker->source_depth > 0 || walker->expecting == TARGET_WORD ||
        walker->expecting == VERSION_NUMBER)
        return fail_here(walker, "the input ends in the middle of a directive; was it cut short?");
    if (!check_target_once(walker))
        return false;
    lbi_cursor_send(cursor);
    if (!lbi_cursor_at_nul(cursor))
        return true;
    if (!lbi_cursor_drop_tail(cursor))
        return false;
    lbi_module_drop_stray_bytes(walker->run, end, "the NUL at the end");
    return true;
}

bool lbi_ptx_rewrite(struct run *run, struct module module, struct stream *stream,
                     struct sink *sink)
{
    struct walker walker = {.run = run, .module = module};

    walker.entries = (struct entry_rewriter){.run = run,
                                             .cursor = &walker.cursor,
                                             .module = &walker.module,
                                             .scan = lbi_scan_choose(run->ctx->scanner),
                                             .externs = lbi_externs_new(run->ctx),
                                             .header = {.directives = buf_new(run->ctx)},
                                             .splice = lbi_splice_new(run->ctx, run->file)};
    lbi_cursor_open(&walker.cursor, stream, sink);
    const bool has_mark = slice_starts(walker.cursor.text, BYTE_ORDER_MARK);
    if (has_mark && run->file.member) {
        /* A member changes only for the sake of a selected kernel. */
        diag_report(run->ctx, AS_WARNING, DIAG_STRAY_BYTES, lbi_cursor_place(&walker.cursor),
                    "ptxas refuses the byte order mark; remove it before the PTX is packed");
        walker.cursor.at += strlen(BYTE_ORDER_MARK);
    } else if (has_mark) {
        lbi_module_drop_stray_bytes(run, lbi_cursor_place(&walker.cursor), "the byte order mark");
        lbi_cursor_replace(&walker.cursor, strlen(BYTE_ORDER_MARK), "");
    }
    bool ok = walk(&walker);
    if (ok)
        ok = finish(&walker);
    lbi_externs_free(&walker.entries.externs);
    lbi_buf_free(&walker.entries.header.directives);
    lbi_splice_free(&walker.entries.splice);
    return ok;
}
