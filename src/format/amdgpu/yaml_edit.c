/* An edit changes as few bytes as it can, and writes new ones as llc would have.
 *
 * YAML has two styles. In block style an entry has lines of its own, and its indentation says which
 * map it belongs to; in flow style entries stand between braces, with commas.
 *
 *   change  each number is replaced where it stands. A value of another shape is replaced whole.
 *   remove  in block style the entry's lines go, and in flow style the entry and one comma.
 *   insert  in block style, lines at LLVM's place for the key, indented like the map's first key.
 *           In flow style, at the end.
 *
 * Nothing here proves that the result means what it should. metadata_yaml.c reads it back. */
#include "format/amdgpu/yaml_edit.h"

#include "base/text.h"

struct map_edit {
    const struct yaml_editor *editor;
    const struct node *map;
    const struct yaml_change *changes;
    size_t count;
};

static struct buf *replace_text(const struct yaml_editor *editor, size_t start, size_t end)
{
    return lbi_splice_replace(editor->splice, start, end);
}

/* The start of the line after the one on which `node` ends. */
static size_t line_after(const struct yaml_editor *editor, const struct node *node)
{
    return (size_t)smaller(slice_find(editor->text, node->end - 1, '\n') + 1, editor->text.length);
}

static void append_flow_value(struct buf *out, const struct yaml_change *change)
{
    if (change->count == 1)
        lbi_buf_printf(out, "%" PRIu32, change->values[0]);
    else
        lbi_buf_printf(out, "[ %" PRIu32 ", %" PRIu32 ", %" PRIu32 " ]", change->values[0],
                       change->values[1], change->values[2]);
}

static void append_flow_entry(struct buf *out, const char *before, const struct yaml_change *change)
{
    lbi_buf_printf(out, "%s%s: ", before, change->name);
    append_flow_value(out, change);
}

/* Starts new lines at `at`, and says how they end. */
static struct buf *insert_lines(const struct yaml_editor *editor, size_t at, const char **line_end)
{
    struct buf *out = replace_text(editor, at, at);

    *line_end = lbi_text_line_end(editor->text, at);
    if (at > 0 && editor->text.data[at - 1] != '\n')
        lbi_buf_append_text(out, *line_end);
    return out;
}

static void append_block_entry(const struct yaml_editor *editor, struct buf *out, uint32_t indent,
                               const char *line_end, const struct yaml_change *change)
{
    lbi_buf_printf(out, "%*s", (int)indent, "");
    if (change->count == 1 || editor->is_v2) {
        append_flow_entry(out, "", change);
    } else {
        lbi_buf_printf(out, "%s:", change->name);
        for (size_t i = 0; i < change->count; i++)
            lbi_buf_printf(out, "%s%*s- %" PRIu32, line_end, (int)indent + 2, "",
                           change->values[i]);
    }
    lbi_buf_append_text(out, line_end);
}

static void replace_number(const struct yaml_editor *editor, const struct node *node,
                           uint32_t value)
{
    uint64_t present = 0;
    if (!lbi_text_integer(node->text, &present) || present != value)
        lbi_buf_printf(replace_text(editor, node->start, node->end), "%" PRIu32, value);
}

static bool is_filled_scalar(const struct node *node)
{
    return node->kind == NODE_SCALAR && node->text.length > 0 && node->end > node->start;
}

static bool is_reusable_list(const struct node *list)
{
    for (const struct node *item = node_first(list); item; item = node_next(item))
        if (!is_filled_scalar(item))
            return false;
    return list->kind == NODE_LIST && list->child_count >= 1 && list->child_count <= 3;
}

/* Item by item, so that a comment on one stays with it. */
static void rewrite_list(const struct yaml_editor *editor, const struct node *list,
                         const struct yaml_change *change)
{
    const struct node *last = list + list->child_count;
    size_t dash = last->start;

    for (size_t i = 0; i < list->child_count; i++)
        replace_number(editor, list + 1 + i, change->values[i]);
    while (!list->flow && dash > 0 && editor->text.data[dash - 1] != '\n')
        dash--;
    for (size_t i = list->child_count; i < change->count; i++) {
        const char *line_end = NULL;
        if (list->flow) {
            lbi_buf_printf(replace_text(editor, last->end, last->end), ", %" PRIu32,
                           change->values[i]);
        } else {
            struct buf *out = insert_lines(editor, line_after(editor, last), &line_end);
            lbi_buf_printf(out, "%*s- %" PRIu32 "%s",
                           (int)(lbi_text_skip_blanks(editor->text, dash) - dash), "",
                           change->values[i], line_end);
        }
    }
}

static void rewrite_value(const struct yaml_editor *editor, const struct node *key,
                          const struct yaml_change *change)
{
    const struct node *value = node_value(key);

    if (change->count == 1 && is_filled_scalar(value)) {
        replace_number(editor, value, change->values[0]);
    } else if (change->count > 1 && is_reusable_list(value)) {
        rewrite_list(editor, value, change);
    } else {
        struct buf *out = replace_text(editor, key->end, value->end);
        lbi_buf_append_text(out, ": ");
        append_flow_value(out, change);
    }
}

static const struct yaml_change *change_for(const struct map_edit *edit, const struct node *key)
{
    for (size_t i = 0; i < edit->count; i++)
        if (slice_is(key->text, edit->changes[i].name))
            return &edit->changes[i];
    return NULL;
}

/* The last entry that stays: of repeated keys that are written, the first does. Fills `firsts` with
 * the first entry for each change, or NULL. */
static const struct node *last_kept(const struct map_edit *edit, const struct node **firsts)
{
    const struct node *kept = NULL;

    for (size_t i = 0; i < edit->count; i++)
        firsts[i] = lbi_node_find_key(edit->map, edit->changes[i].name);
    for (const struct node *key = node_first(edit->map); key; key = node_next_key(key)) {
        const struct yaml_change *change = change_for(edit, key);
        if (!change || (change->count > 0 && firsts[change - edit->changes] == key))
            kept = key;
    }
    return kept;
}

static void remove_entry(const struct map_edit *edit, const struct node *previous,
                         const struct node *key, const struct node *kept)
{
    const struct node *value = node_value(key);
    size_t start = key->start;
    size_t end = value->end;
    size_t line_start = 0;

    /* In braces an entry takes one comma with it. */
    if (edit->map->flow && kept && kept > key) {
        end = node_next_key(key)->start;
    } else if (edit->map->flow && previous) {
        start = node_value(previous)->end;
    } else if (!edit->map->flow && lbi_text_starts_line(edit->editor->text, start, &line_start)) {
        start = line_start;
        end = line_after(edit->editor, value);
    }
    replace_text(edit->editor, start, end);
}

const char *lbi_yaml_v2_group(size_t index)
{
    static const char *const groups[] = {"Attrs", "Args", "CodeProps", "DebugProps"};
    return index < COUNT_OF(groups) ? groups[index] : NULL;
}

/* Ranks the names within one map of v2 as LLVM orders them. What precedes every name that is ever
 * inserted has rank 0. */
static size_t v2_rank(struct slice name)
{
    static const char *const after_bounds[] = {"VecTypeHint", "RuntimeHandle", "IsDynamicCallStack",
                                               "IsXNACKEnabled"};

    for (size_t i = 0; lbi_yaml_v2_group(i); i++)
        if (slice_is(name, lbi_yaml_v2_group(i)))
            return i + 1;
    FOR_EACH_KEY (key) {
        const struct spelling *spelling = key_spelling(key, DIALECT_AMDGPU_V2);
        if (spelling->name && slice_is(name, spelling->name))
            return spelling->order;
    }
    for (size_t i = 0; i < COUNT_OF(after_bounds); i++)
        if (slice_is(name, after_bounds[i]))
            return SIZE_MAX;
    return 0;
}

/* Whether LLVM writes `key` after `name`. From v3 on it sorts them. */
static bool comes_after(const struct yaml_editor *editor, const struct node *key, const char *name)
{
    if (editor->is_v2)
        return v2_rank(key->text) > v2_rank(slice_of(name));
    return key->kind == NODE_SCALAR && strcmp((const char *)key->text.data, name) > 0;
}

/* Right after an entry, so that a comment above the next one stays with that. */
static size_t block_position(const struct yaml_editor *editor, const struct node *map,
                             const char *name)
{
    const struct node *previous = node_first(map);
    size_t line_start = 0;

    if (comes_after(editor, previous, name) &&
        lbi_text_starts_line(editor->text, previous->start, &line_start))
        return line_start;
    for (const struct node *key = node_next_key(previous); key && !comes_after(editor, key, name);
         key = node_next_key(key))
        previous = key;
    return line_after(editor, node_value(previous));
}

static size_t flow_position(const struct node *map)
{
    size_t end = map->end - 1;
    for (const struct node *child = node_first(map); child; child = node_next(child))
        end = child->end;
    return end;
}

static void edit_entries(const struct map_edit *edit)
{
    const struct yaml_editor *editor = edit->editor;
    const struct node *map = edit->map;
    const struct node *firsts[KEY_COUNT];
    const struct node *kept = last_kept(edit, firsts);
    bool filled = kept != NULL;

    for (const struct node *previous = NULL, *key = node_first(map); key;
         previous = key, key = node_next_key(key)) {
        const struct yaml_change *change = change_for(edit, key);
        if (change && change->count > 0 && firsts[change - edit->changes] == key)
            rewrite_value(editor, key, change);
        else if (change)
            remove_entry(edit, previous, key, kept);
    }
    for (size_t i = 0; i < edit->count; i++) {
        const char *line_end = NULL;
        if (edit->changes[i].count == 0 || firsts[i])
            continue;
        if (map->flow) {
            append_flow_entry(replace_text(editor, flow_position(map), flow_position(map)),
                              filled ? ", " : "", &edit->changes[i]);
        } else {
            struct buf *out =
                insert_lines(editor, block_position(editor, map, edit->changes[i].name), &line_end);
            append_block_entry(editor, out, node_first(map)->column, line_end, &edit->changes[i]);
        }
        filled = true;
    }
}

static void append_flow_map(struct buf *out, const struct map_edit *edit)
{
    const char *before = "{ ";

    for (size_t i = 0; i < edit->count; i++) {
        if (edit->changes[i].count > 0) {
            append_flow_entry(out, before, &edit->changes[i]);
            before = ", ";
        }
    }
    lbi_buf_append_text(out, " }");
}

static void add_group(const struct map_edit *edit, const char *group)
{
    const struct node *key = lbi_node_find_key(edit->map, group);
    const char *line_end = NULL;

    /* The group's key is there, with no map under it. */
    if (key) {
        struct buf *out = replace_text(edit->editor, key->end, node_value(key)->end);
        lbi_buf_append_text(out, ": ");
        append_flow_map(out, edit);
        return;
    }
    if (edit->map->flow) {
        const size_t at = flow_position(edit->map);
        struct buf *out = replace_text(edit->editor, at, at);
        lbi_buf_printf(out, ", %s: ", group);
        append_flow_map(out, edit);
        return;
    }
    const uint32_t indent = node_first(edit->map)->column;
    struct buf *out =
        insert_lines(edit->editor, block_position(edit->editor, edit->map, group), &line_end);
    lbi_buf_printf(out, "%*s%s:%s", (int)indent, "", group, line_end);
    for (size_t i = 0; i < edit->count; i++)
        if (edit->changes[i].count > 0)
            append_block_entry(edit->editor, out, indent + 2, line_end, &edit->changes[i]);
}

void lbi_yaml_edit_map(const struct yaml_editor *editor, const struct node *map, const char *group,
                       const struct yaml_change *changes, size_t count)
{
    const struct node *inner = group ? lbi_node_find(map, group) : map;
    const struct node *firsts[KEY_COUNT];
    const struct map_edit edit = {editor, inner, changes, count};
    bool writes = false;

    for (size_t i = 0; i < count; i++)
        if (changes[i].count > 0)
            writes = true;
    if (count == 0)
        return;
    if (!inner || inner->kind != NODE_MAP) {
        if (writes && group)
            add_group(&(struct map_edit){editor, map, changes, count}, group);
    } else if (group && !writes && !last_kept(&edit, firsts)) {
        const struct yaml_change remove_group = {group, NULL, 0};
        edit_entries(&(struct map_edit){editor, map, &remove_group, 1});
    } else {
        edit_entries(&edit);
    }
}
