/* Reads a rules file. The format is in launchbounds-rules(5). */
#include "base/document.h"
#include "base/limit.h"
#include "base/stream.h"
#include "base/text.h"
#include "rules/rules.h"

enum field { FIELD_KERNEL, FIELD_ARCH, FIELD_IF_UNSET, FIELD_ORDER, FIELD_STRIP, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"kernel", "arch", "if_unset", "order",
                                                     "strip"};

/* The key nodes of one rule. */
struct entries {
    const struct node *fields[FIELD_COUNT];
    const struct node *bounds[KEY_COUNT];
};

struct reader {
    struct lb_ctx *ctx;
    struct lb_rules *rules;
    struct document document;
    struct buf joined;
};

static struct lb_location place(const struct reader *reader, const struct node *node)
{
    return lbi_document_place(&reader->document, node);
}

/* Joins a list with commas, so that [16, 8] and "16, 8" are read alike. */
static bool join_values(struct reader *reader, const struct node *key, struct slice *text)
{
    const struct node *value = node_value(key);
    const bool is_list = value->kind == NODE_LIST;

    reader->joined.length = 0;
    for (const struct node *item = is_list ? node_first(value) : value; item;
         item = is_list ? node_next(item) : NULL) {
        if (item->kind != NODE_SCALAR)
            return diag_fail(reader->ctx, DIAG_INVALID_VALUE, place(reader, item),
                             "'%.*s' takes a value or a list of values", SLICE_ARGS(key->text));
        if (is_list && item != node_first(value))
            lbi_buf_append_text(&reader->joined, ",");
        lbi_buf_append_slice(&reader->joined, item->text);
    }
    *text = buf_slice(&reader->joined);
    return ctx_can_go_on(reader->ctx);
}

static bool take_once(struct reader *reader, const struct node *key, const struct node **slot)
{
    if (!*slot) {
        *slot = key;
        return true;
    }
    lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_SYNTAX, place(reader, key),
                   "'%.*s' is given twice%s", SLICE_ARGS(key->text),
                   slice_is(key->text, "kernel") ? "; start each rule with '- '" : "");
    lbi_diag_note(reader->ctx, place(reader, *slot), "it is first given here");
    return diag_end_false(reader->ctx);
}

static bool is_one_of(struct slice word, const char *words)
{
    struct slice candidate;
    for (struct slice rest = slice_of(words); lbi_text_next_item(&rest, ' ', &candidate);) {
        size_t same = 0;
        while (same < word.length && (word.data[same] | 32) == slice_at(candidate, same))
            same++;
        if (same == word.length && same == candidate.length)
            return true;
    }
    return false;
}

static bool fail_on_unknown_key(struct reader *reader, const struct node *rule,
                                const struct node *key)
{
    const char *const candidates[] = {lbi_key_nearest(key->text),
                                      lbi_text_nearest(key->text, field_names, FIELD_COUNT)};
    const char *hint = NULL;

    if (rule->flow && node_value(key)->text.length == 0)
        hint = "inside { }, a comma ends a value: put a pattern or size that holds one in quotes";
    else if (slice_find(key->text, 0, ':') < key->text.length)
        hint = "put a space after the colon";
    else if (lbi_text_distance(key->text, slice_of("launch_bounds")) <= 1)
        hint = "write launch bounds as max_threads, min_blocks and max_cluster_blocks";
    lbi_diag_begin(reader->ctx, AS_FATAL, DIAG_UNKNOWN_KEY, place(reader, key),
                   "unknown key '%.*s'; did you mean '%s'?", SLICE_ARGS(key->text),
                   is_one_of(key->text, "name match pattern symbol function entry")
                       ? "kernel"
                       : lbi_text_nearest(key->text, candidates, COUNT_OF(candidates)));
    if (hint)
        lbi_diag_note(reader->ctx, place(reader, key), "%s", hint);
    return diag_end_false(reader->ctx);
}

static bool sort_entries(struct reader *reader, const struct node *rule, struct entries *entries)
{
    for (const struct node *key = node_first(rule); key; key = node_next_key(key)) {
        const struct node **slot =
            slice_is(key->text, "if-unset") ? &entries->fields[FIELD_IF_UNSET] : NULL;
        enum lb_key bound = (enum lb_key)0;
        for (size_t field = 0; field < FIELD_COUNT; field++)
            if (slice_is(key->text, field_names[field]))
                slot = &entries->fields[field];
        if (!slot && lbi_key_parse(key->text, &bound))
            slot = &entries->bounds[bound];
        if (!slot)
            return fail_on_unknown_key(reader, rule, key);
        if (!take_once(reader, key, slot))
            return false;
    }
    return true;
}

/* `yes` and `no` list the words for each answer, the usual one first. */
static bool read_choice(struct reader *reader, const struct node *key, const char *yes,
                        const char *no, bool *answer)
{
    if (!key)
        return true;
    const struct node *value = node_value(key);
    *answer = is_one_of(value->text, yes);
    return *answer || is_one_of(value->text, no) ||
           diag_fail(reader->ctx, DIAG_INVALID_VALUE, place(reader, value),
                     "'%.*s' takes %.*s or %.*s", SLICE_ARGS(key->text), (int)strcspn(yes, " "),
                     yes, (int)strcspn(no, " "), no);
}

static bool read_arches(struct reader *reader, const struct node *key, struct rule *rule)
{
    struct slice text;

    if (!key)
        return true;
    if (!join_values(reader, key, &text))
        return false;
    return lbi_rule_set_arches(reader->rules, place(reader, node_value(key)), text, rule);
}

static bool read_settings(struct reader *reader, const struct entries *entries,
                          struct setting settings[KEY_COUNT])
{
    const struct node *strip = entries->fields[FIELD_STRIP];
    bool sycl_order = false;
    struct slice text;
    struct slice name;

    if (!read_choice(reader, entries->fields[FIELD_ORDER], "sycl", "xyz", &sycl_order))
        return false;
    FOR_EACH_KEY (key) {
        const struct node *node = entries->bounds[key];
        if (!node)
            continue;
        settings[key] = setting_make(key, bound_none(), SOURCE_RULE, place(reader, node));
        if (!join_values(reader, node, &text) ||
            !lbi_bound_parse(reader->ctx, place(reader, node_value(node)), key, text, sycl_order,
                             &settings[key].value))
            return false;
    }
    if (!strip || !join_values(reader, strip, &text))
        return !strip;
    for (struct slice rest = text; text.length > 0 && lbi_text_next_item(&rest, ',', &name);)
        if (!lbi_settings_strip(reader->ctx, place(reader, node_value(strip)), name, SOURCE_RULE,
                                settings))
            return false;
    return true;
}

static bool read_rule(struct reader *reader, const struct node *node)
{
    struct entries entries = {0};
    struct setting settings[KEY_COUNT] = {{0}};
    struct rule rule = {.place = place(reader, node)};

    if (node->kind != NODE_MAP)
        return diag_fail(
            reader->ctx, DIAG_SYNTAX, rule.place,
            "expected a rule, such as '- kernel: \"name\"' (with a space after the colon)");
    if (!sort_entries(reader, node, &entries))
        return false;
    if (!entries.fields[FIELD_KERNEL])
        return diag_fail(reader->ctx, DIAG_SYNTAX, rule.place,
                         "this rule has no 'kernel'; for every kernel, write kernel: \"*\"");
    const struct node *pattern = node_value(entries.fields[FIELD_KERNEL]);
    if (pattern->kind != NODE_SCALAR)
        return diag_fail(reader->ctx, DIAG_INVALID_VALUE, place(reader, pattern),
                         "'kernel' takes one pattern, in quotes; write a rule for each");
    return lbi_pattern_compile(&reader->rules->strings, place(reader, pattern), pattern->text,
                               &rule.pattern) &&
           read_choice(reader, entries.fields[FIELD_IF_UNSET], "true yes on", "false no off",
                       &rule.if_unset) &&
           read_arches(reader, entries.fields[FIELD_ARCH], &rule) &&
           read_settings(reader, &entries, settings) &&
           lbi_rules_add(reader->rules, rule, settings);
}

static bool read_top_level(struct reader *reader, const struct node *root)
{
    static const char *const names[] = {"version", "rules"};
    const struct node *keys[COUNT_OF(names)] = {0};

    if (root->kind != NODE_MAP)
        return diag_fail(reader->ctx, DIAG_SYNTAX, place(reader, root),
                         "a rules file starts with the line 'rules:', and then lists its rules");
    /* The version goes first: a later format may have keys that this one lacks. */
    const struct node *version = lbi_node_find(root, names[0]);
    if (version && !slice_is(version->text, "1") && !slice_is(version->text, "1.0"))
        return diag_fail(reader->ctx, DIAG_UNSUPPORTED, place(reader, version),
                         "rules version '%.*s' is not supported; this release reads version 1",
                         SLICE_ARGS(version->text));
    for (const struct node *key = node_first(root); key; key = node_next_key(key)) {
        const size_t which = slice_is(key->text, names[1]);
        if (!slice_is(key->text, names[which]))
            return diag_fail(
                reader->ctx, DIAG_UNKNOWN_KEY, place(reader, key),
                "unknown key '%.*s'; did you mean '%s'? A rule's keys are indented under 'rules:'",
                SLICE_ARGS(key->text), lbi_text_nearest(key->text, names, COUNT_OF(names)));
        if (!take_once(reader, key, &keys[which]))
            return false;
    }
    const struct node *list = keys[1] ? node_value(keys[1]) : NULL;
    if (list && list->kind != NODE_LIST && (list->kind == NODE_MAP || list->text.length > 0))
        return diag_fail(reader->ctx, DIAG_SYNTAX, place(reader, list),
                         "'rules' takes a list; start each rule with '- '");
    for (const struct node *rule = node_first(list); rule; rule = node_next(rule))
        if (!read_rule(reader, rule))
            return false;
    return true;
}

enum lb_status lb_rules_read_yaml(struct lb_rules *rules, const struct lb_input *input)
{
    struct reader reader = {.ctx = rules->ctx, .rules = rules, .joined = buf_new(rules->ctx)};
    struct stream stream;

    ctx_start_call(rules->ctx);
    if (lbi_stream_open(&stream, rules->ctx, input) && lbi_stream_load(&stream, LIMIT_DOCUMENT)) {
        const struct lb_location file = {
            .file = lbi_arena_copy(&rules->strings, slice_of(stream.file.file)),
            .line = 1,
            .column = 1};
        if (file.file && lbi_document_read(&reader.document, rules->ctx, file, stream.window) &&
            lbi_document_root(&reader.document))
            read_top_level(&reader, lbi_document_root(&reader.document));
    }
    lbi_document_free(&reader.document);
    lbi_buf_free(&reader.joined);
    lbi_stream_close(&stream);
    return lbi_rules_end_call(rules);
}
