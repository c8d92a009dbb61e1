/* Reads a rules file. The format is in launchbounds-rules(5).
 *
 * The entries of each rule are first sorted by their keys and then read, so their order does not
 * count. Much of this file is about slips that are valid YAML and would switch a rule off. */
#include "base/limit.h"
#include "base/stream.h"
#include "base/text.h"
#include "base/typo.h"
#include "rules/fields.h"

enum field {
    FIELD_KERNEL,
    FIELD_SYMBOL,
    FIELD_ARCH,
    FIELD_IF_UNSET,
    FIELD_CLAMP,
    FIELD_FORCE,
    FIELD_TRACED,
    FIELD_ORDER,
    FIELD_STRIP,
    FIELD_LAUNCHES,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT] = {
    [FIELD_KERNEL] = "kernel",     [FIELD_SYMBOL] = "symbol", [FIELD_ARCH] = "arch",
    [FIELD_IF_UNSET] = "if_unset", [FIELD_CLAMP] = "clamp",   [FIELD_FORCE] = "force",
    [FIELD_TRACED] = "traced",     [FIELD_ORDER] = "order",   [FIELD_STRIP] = "strip",
    [FIELD_LAUNCHES] = "launches"};

/* Words that people reach for, and that are no slip for any key. */
static const struct {
    const char *words, *advice;
} other_words[] = {
    {"name match pattern function entry", "; did you mean 'kernel'?"},
    {"launch_bounds launch-bounds launchbounds __launch_bounds__",
     "; write launch bounds as max_threads, min_blocks and max_cluster_blocks"},
    {"maxrregcount", "; did you mean 'max_registers'?"},
    {"block cluster cluster_blocks dynamic_shared shared count ns",
     "; it belongs to an entry of 'launches'"},
    {"threads", "; did you mean 'max_threads', or an entry of 'launches'?"},
};

/* The key nodes of one rule. */
struct entries {
    const struct node *fields[FIELD_COUNT];
    const struct node *bounds[KEY_COUNT];
    const struct node *budgets[BUDGET_COUNT];
};

/* Where an entry with this key belongs, or NULL. */
static const struct node **find_slot(struct entries *entries, const struct node *key)
{
    const size_t field = lbi_field_find(key, field_names, FIELD_COUNT);
    enum lb_key bound = (enum lb_key)0;

    if (field != NO_INDEX)
        return &entries->fields[field];
    if (lbi_key_parse(key->text, &bound))
        return &entries->bounds[bound];
    FOR_EACH_BUDGET (kind) {
        const char *name = budget_name(kind);
        if (lbi_field_find(key, &name, 1) != NO_INDEX)
            return &entries->budgets[kind];
    }
    return NULL;
}

static bool is_key_of_rule(struct slice word)
{
    struct entries unused;
    return find_slot(&unused, &(struct node){.text = word}) != NULL;
}

static bool fail_on_unknown_key(struct rules_file *file, const struct node *map,
                                const struct node *previous, const struct node *key)
{
    const struct slice word = slice_range(key->text, 0, slice_find(key->text, 0, ':'));
    const char *names[1 + FIELD_COUNT + BUDGET_COUNT] = {lbi_key_nearest(word)};
    size_t count = 1;

    for (size_t i = 0; i < COUNT_OF(other_words); i++)
        if (lbi_is_one_of(word, other_words[i].words))
            return lbi_field_fail_unknown(file, map, previous, key, other_words[i].advice);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        names[count++] = field_names[field];
    FOR_EACH_BUDGET (kind)
        names[count++] = budget_name(kind);
    return lbi_field_fail_unknown(file, map, previous, key, lbi_suggest(word, names, count).text);
}

static bool sort_entries(struct rules_file *file, const struct node *map, struct entries *entries)
{
    const struct node *previous = NULL;

    for (const struct node *key = node_first(map); key; key = node_next_key(key)) {
        const struct node **slot = find_slot(entries, key);
        if (!slot)
            return fail_on_unknown_key(file, map, previous, key);
        if (!lbi_field_take(file, key, slot))
            return false;
        previous = key;
    }
    return true;
}

/* Whether `text` starts like "max_threads:64", "max_threads=64" or "max_threads 64". */
static bool starts_like_entry(struct slice text, struct slice *key)
{
    size_t end = 0;

    while (is_word_character(slice_at(text, end)) || slice_at(text, end) == '-' ||
           slice_at(text, end) == '.')
        end++;
    *key = slice_range(text, 0, end);
    const struct slice rest = slice_from(text, lbi_text_skip_blanks(text, end));
    if (slice_starts(rest, "::") || !is_key_of_rule(*key))
        return false;
    return slice_starts(rest, ":") || slice_starts(rest, "=") || is_digit(slice_at(rest, 0));
}

/* YAML folds a line that is indented further, and is no entry, into the value above it. */
static bool check_nothing_folded(struct rules_file *file, const struct node *name)
{
    struct slice key;

    for (size_t at = slice_find(name->text, 0, ' '); at < name->text.length;
         at = slice_find(name->text, at + 1, ' '))
        if (starts_like_entry(slice_from(name->text, at + 1), &key))
            return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, name),
                             "'%.*s' has become part of the name '%.*s'; give it a line of its "
                             "own, indented like the other keys, with a colon and a space",
                             SLICE_ARGS(key), SLICE_ARGS(name->text));
    return true;
}

/* A name has a comma only between brackets, which a star may stand for. */
static bool is_list_of_names(const struct node *name)
{
    const char *text = (const char *)name->text.data;
    return strpbrk(text, ",;") && !strpbrk(text, "<(*?\\");
}

static bool read_pattern(struct rules_file *file, const struct entries *entries, struct rule *rule)
{
    const struct node *kernel = entries->fields[FIELD_KERNEL];
    const struct node *symbol = entries->fields[FIELD_SYMBOL];

    if (!kernel && !symbol)
        return diag_fail(file->ctx, DIAG_SYNTAX, rule->place,
                         "this rule has no 'kernel'; for every kernel, write kernel: \"*\"");
    if (kernel && symbol)
        return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, symbol),
                         "a rule has 'kernel' or 'symbol', not both; start each rule with '- '");
    const struct node *name = node_value(kernel ? kernel : symbol);
    const struct lb_location at = file_place(file, name);
    if (name->kind != NODE_SCALAR || (kernel && is_list_of_names(name)))
        return diag_fail(file->ctx, DIAG_INVALID_VALUE, at, "%s, in quotes; write a rule for each",
                         kernel ? "'kernel' takes one pattern" : "'symbol' takes one symbol");
    if (kernel && slice_ends(name->text, ".") && !slice_ends(name->text, "\\."))
        return diag_fail(file->ctx, DIAG_INVALID_VALUE, at,
                         "no kernel's name ends in a dot; delete it, or if the name was cut "
                         "short, end it with a *");
    if (!check_nothing_folded(file, name))
        return false;
    if (symbol)
        return lbi_pattern_for_symbol(&file->rules->strings, at, name->text, &rule->pattern);
    return lbi_pattern_compile(&file->rules->strings, at, name->text, &rule->pattern);
}

static bool read_arches(struct rules_file *file, const struct node *key, struct rule *rule)
{
    struct slice text;

    if (!key)
        return true;
    if (!lbi_field_join(file, key, &text))
        return false;
    return lbi_rule_set_arches(file->rules, file_place(file, node_value(key)), text, rule);
}

static bool read_bounds(struct rules_file *file, const struct entries *entries, bool sycl_order,
                        struct setting settings[KEY_COUNT])
{
    FOR_EACH_KEY (key) {
        const struct node *node = entries->bounds[key];
        struct bound value;
        struct slice text;

        if (!node)
            continue;
        if (!lbi_field_join(file, node, &text))
            return false;
        if (!lbi_bound_parse(file->ctx, file_place(file, node_value(node)), key, text, sycl_order,
                             &value))
            return false;
        settings[key] = setting_make(key, value, SOURCE_RULE, file_place(file, node));
    }
    return true;
}

static bool read_strip(struct rules_file *file, const struct node *key,
                       struct setting settings[KEY_COUNT])
{
    struct slice text;
    struct slice name;

    if (!key)
        return true;
    if (!lbi_field_join(file, key, &text))
        return false;
    if (text.length == 0)
        return true;
    while (lbi_text_next_item(&text, ',', &name))
        if (!lbi_settings_strip(file->ctx, file_place(file, node_value(key)), name, SOURCE_RULE,
                                settings))
            return false;
    return true;
}

static bool read_budgets(struct rules_file *file, const struct entries *entries, struct rule *rule)
{
    FOR_EACH_BUDGET (kind) {
        const struct node *key = entries->budgets[kind];
        uint64_t limit = 0;

        if (!key)
            continue;
        if (!lbi_field_read_number(file, key, budget_range(kind), &limit))
            return false;
        rule->budgets[kind] = (struct budget){
            .is_set = true, .limit = (uint32_t)limit, .place = file_place(file, key)};
    }
    return true;
}

static bool read_switch(struct rules_file *file, const struct node *key, bool *is_on)
{
    return lbi_field_read_choice(file, key, "true yes on", "false no off", is_on);
}

/* Which kernels the rule is for, and when. */
static bool read_conditions(struct rules_file *file, const struct entries *entries,
                            struct rule *rule)
{
    const struct node *const *fields = entries->fields;

    return read_pattern(file, entries, rule) &&
           read_switch(file, fields[FIELD_CLAMP], &rule->clamp) &&
           read_switch(file, fields[FIELD_IF_UNSET], &rule->if_unset) &&
           read_switch(file, fields[FIELD_FORCE], &rule->force) &&
           read_switch(file, fields[FIELD_TRACED], &rule->traced) &&
           read_arches(file, fields[FIELD_ARCH], rule);
}

/* What the rule says about them. */
static bool read_statements(struct rules_file *file, const struct entries *entries,
                            struct rule *rule, struct setting settings[KEY_COUNT])
{
    bool sycl_order = false;

    if (!lbi_field_read_choice(file, entries->fields[FIELD_ORDER], "sycl", "xyz", &sycl_order))
        return false;
    if (!read_bounds(file, entries, sycl_order, settings))
        return false;
    if (!read_strip(file, entries->fields[FIELD_STRIP], settings))
        return false;
    if (!read_budgets(file, entries, rule))
        return false;
    return lbi_field_read_launches(file, entries->fields[FIELD_LAUNCHES], sycl_order, rule);
}

/* A file that a failed step left empty or cut short must not let an audit pass. */
static enum diag_level empty_file_level(const struct rules_file *file)
{
    return file->rules->flags & LB_AUDIT ? AS_ERROR : AS_WARNING;
}

static void report_if_empty(const struct rules_file *file, const struct rule *rule)
{
    struct lb_ctx *ctx = file->ctx;

    /* To someone who asks for `unused-rule` by name, it checks that a kernel exists. */
    if (ctx->was_named[DIAG_UNUSED_RULE] && ctx->enabled[DIAG_UNUSED_RULE])
        return;
    if (!rule_has_requests(rule) && rule->launches.count == 0)
        diag_report(ctx, empty_file_level(file), DIAG_EMPTY_RULE, rule->place,
                    "the rule for '%.200s' has no keys, so it does nothing", rule->pattern.text);
}

/* Files from 0.2.0 have no `traced`, but they have this heading, and a count in each launch that a
 * trace gave. */
static const char unmarked_trace_heading[] = "# Written by kernel-launches. A trace is a sample";

static bool has_only_counted_launches(const struct rules_file *file, const struct rule *rule)
{
    for (size_t i = 0; i < rule->launches.count; i++)
        if (rule_launch_at(file->rules, rule, i)->count == 0)
            return false;
    return rule->launches.count > 0;
}

static bool read_rule(struct rules_file *file, const struct node *map)
{
    struct entries entries = {0};
    struct setting settings[KEY_COUNT] = {{0}};
    struct rule rule = {.place = file_place(file, map), .file_number = file->rules->files_read};

    if (map->kind != NODE_MAP)
        return diag_fail(
            file->ctx, DIAG_SYNTAX, rule.place,
            "expected a rule, such as '- kernel: \"name\"' (with a space after the colon)");
    if (!sort_entries(file, map, &entries) || !read_conditions(file, &entries, &rule))
        return false;
    if (!read_statements(file, &entries, &rule, settings))
        return false;
    if (file->is_unmarked_trace && has_only_counted_launches(file, &rule))
        rule.traced = true;
    if (!lbi_rules_add(file->rules, &rule, settings))
        return false;
    report_if_empty(file, &rule);
    return true;
}

static bool read_list(struct rules_file *file, const struct node *list)
{
    /* With nothing after "rules:", the value is an empty scalar. */
    if (list->kind == NODE_MAP || list->text.length > 0)
        return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, list),
                         "'rules' takes a list; start each rule with '- '");
    if (list->kind == NODE_SCALAR)
        diag_report(file->ctx, empty_file_level(file), DIAG_EMPTY_RULE, file_place(file, list),
                    "nothing follows 'rules:'; if that is meant, write rules: []");
    for (const struct node *rule = node_first(list); rule; rule = node_next(rule))
        if (!read_rule(file, rule))
            return false;
    return true;
}

static bool read_top_level(struct rules_file *file, const struct node *root)
{
    enum { TOP_VERSION, TOP_RULES, TOP_COUNT };
    static const char *const names[TOP_COUNT] = {[TOP_VERSION] = "version", [TOP_RULES] = "rules"};
    const struct node *keys[TOP_COUNT] = {0};

    if (root->kind != NODE_MAP)
        return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, root),
                         "a rules file starts with the line 'rules:', and then lists its rules");
    /* The version goes first: a later format may have keys that this one lacks. */
    const struct node *version = lbi_node_find(root, names[TOP_VERSION]);
    if (version && !lbi_is_one_of(version->text, "1 1.0"))
        return diag_fail(file->ctx, DIAG_UNSUPPORTED, file_place(file, version),
                         "rules version '%.*s' is not supported; this release reads version 1",
                         SLICE_ARGS(version->text));
    for (const struct node *key = node_first(root); key; key = node_next_key(key)) {
        const size_t field = lbi_field_find(key, names, TOP_COUNT);
        if (field == NO_INDEX && is_key_of_rule(key->text))
            return lbi_field_fail_unknown(file, root, NULL, key,
                                          " here; a rule's keys are indented under 'rules:'");
        if (field == NO_INDEX)
            return lbi_field_fail_unknown(file, root, NULL, key,
                                          lbi_suggest(key->text, names, TOP_COUNT).text);
        if (!lbi_field_take(file, key, &keys[field]))
            return false;
    }
    if (!keys[TOP_RULES]) {
        diag_report(file->ctx, empty_file_level(file), DIAG_EMPTY_RULE, file_place(file, root),
                    "the rules file has no 'rules'; if that is meant, write rules: []");
        return true;
    }
    return read_list(file, node_value(keys[TOP_RULES]));
}

/* To YAML these are letters, in a key or a value alike. */
static bool check_no_look_alikes(struct rules_file *file)
{
    const struct node *nodes = BUF_ITEMS(file->document.nodes, struct node);

    for (size_t i = 0; i < BUF_COUNT(file->document.nodes, struct node); i++) {
        const struct look_alike *stray = lbi_look_alike_in(nodes[i].text);
        if (stray)
            return diag_fail(file->ctx, DIAG_SYNTAX, file_place(file, &nodes[i]),
                             "'%.*s' holds %s; %s", SLICE_ARGS(nodes[i].text), stray->name,
                             stray->cure);
    }
    return true;
}

/* A file that a failed step left empty looks like one that asks for nothing. Text from memory and
 * /dev/null are how a caller says "no rules". */
static bool is_empty_on_purpose(const struct stream *stream)
{
    return !stream->input.read || strcmp(stream->file.file, "/dev/null") == 0;
}

static void read_stream(struct rules_file *file, const struct stream *stream)
{
    const struct lb_location origin = {
        .file = lbi_arena_copy(&file->rules->strings, slice_of(stream->file.file)),
        .line = 1,
        .column = 1};

    if (!origin.file || !lbi_document_read(&file->document, file->ctx, origin, stream->window))
        return;
    if (!check_no_look_alikes(file))
        return;
    file->rules->files_read++;
    file->is_unmarked_trace =
        slice_starts(lbi_text_without_mark(stream->window), unmarked_trace_heading);
    const struct node *root = lbi_document_root(&file->document);
    if (root)
        read_top_level(file, root);
    else if (!is_empty_on_purpose(stream))
        diag_report(file->ctx, empty_file_level(file), DIAG_EMPTY_RULE, origin,
                    "the rules file is empty; if that is meant, write rules: []");
}

enum lb_status lb_rules_read_yaml(struct lb_rules *rules, const struct lb_input *input)
{
    struct stream stream;

    if (!lbi_rules_start_call(rules))
        return LB_ERR_USAGE;
    struct rules_file file = {.ctx = rules->ctx, .rules = rules, .joined = buf_new(rules->ctx)};
    if (lbi_stream_open(&stream, rules->ctx, input) && lbi_stream_load(&stream, LIMIT_DOCUMENT))
        read_stream(&file, &stream);
    lbi_document_free(&file.document);
    lbi_buf_free(&file.joined);
    lbi_stream_close(&stream);
    return lbi_rules_end_call(rules);
}
