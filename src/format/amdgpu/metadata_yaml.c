/* The YAML forms of the metadata: blocks in assembly, and the notes of code object v2. */
#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/assembly_yaml.h"
#include "format/amdgpu/metadata.h"
#include "format/amdgpu/yaml_edit.h"

struct reader {
    struct metadata *metadata;
    struct document document;
    struct yaml_editor editor;
    struct buf intended; /* what the edited text has to say, as the summarise functions put it */
};

static struct spelling spelling_of(const struct reader *reader, enum lb_key key)
{
    return *key_spelling(key, reader->metadata->module.dialect);
}

static struct slice text_of(const struct node *map, const char *name)
{
    const struct node *value = lbi_node_find(map, name);
    return value ? value->text : slice_of("");
}

/* A macro argument, or a placeholder of some other preprocessor. */
static bool is_placeholder(struct slice text)
{
    const uint8_t first = slice_at(text, 0);
    return slice_find(text, 0, '\\') < text.length ||
           (text.length > 0 && !is_digit(first) && first != '-' && first != '+');
}

static bool read_integer(struct slice text, uint64_t *value)
{
    return slice_starts(text, "0o") ? lbi_text_digits(slice_from(text, 2), 8, value)
                                    : lbi_text_integer(text, value);
}

static void declare(const struct reader *reader, struct lb_kernel *kernel, enum lb_key key,
                    const struct node *entry)
{
    const struct lb_location at = lbi_document_place(&reader->document, entry);
    const struct node *value = node_value(entry);
    const bool is_list = value->kind == NODE_LIST;
    const bool is_empty = value->kind == NODE_SCALAR && value->text.length == 0;
    uint64_t values[3] = {0};
    size_t count = 0;

    for (const struct node *item = is_list ? node_first(value) : value; item && !is_empty;
         item = is_list ? node_next(item) : NULL) {
        if (is_placeholder(item->text) && reader->metadata->is_assembly) {
            lbi_kernel_declare(kernel, key, bound_none(), FORM_MACRO, at);
            return;
        }
        if (count < 3 && !read_integer(item->text, &values[count]))
            values[count] = UINT64_MAX;
        count++;
    }
    lbi_kernel_declare_values(kernel, key, values, count, is_list, at);
}

static void declare_values(const struct reader *reader, struct lb_kernel *kernel,
                           const struct node *map)
{
    const bool is_v2 = reader->editor.is_v2;
    bool resources_known = true;

    FOR_EACH_KEY (key) {
        const struct spelling spelling = spelling_of(reader, key);
        const struct node *parent = spelling.group ? lbi_node_find(map, spelling.group) : map;
        for (const struct node *entry = spelling.name ? lbi_node_find_key(parent, spelling.name)
                                                      : NULL;
             entry; entry = node_next_key(entry))
            if (slice_is(entry->text, spelling.name))
                declare(reader, kernel, key, entry);
    }
    for (size_t i = 0; i < RESOURCE_KEY_COUNT; i++) {
        const struct resource_key *key = lbi_metadata_resource_key(i);
        const struct slice text = is_v2 ? text_of(lbi_node_find(map, "CodeProps"), key->v2_name)
                                        : text_of(map, key->name);
        uint64_t value = 0;
        if (read_integer(text, &value))
            lbi_metadata_set_resource(kernel, key, value);
        else if (text.length > 0)
            resources_known = false;
    }
    if (!resources_known)
        kernel->resources.wave_size = 0;
}

static void edit_group(const struct reader *reader, const struct lb_kernel *kernel,
                       const struct node *map, const char *group)
{
    struct yaml_change changes[KEY_COUNT];
    size_t count = 0;

    FOR_EACH_KEY (key) {
        const struct spelling spelling = spelling_of(reader, key);
        const size_t values = lbi_key_width(key, kernel->module->dialect);
        if (kernel->decision.action[key] != ACTION_KEEP && spelling.name &&
            (!group || !spelling.group || strcmp(group, spelling.group) == 0))
            changes[count++] =
                (struct yaml_change){spelling.name, kernel->decision.after[key].dim,
                                     kernel->decision.action[key] == ACTION_WRITE ? values : 0};
    }
    lbi_yaml_edit_map(&reader->editor, map, group, changes, count);
}

static void summarise_bounds(struct buf *out, const struct lb_kernel *kernel)
{
    FOR_EACH_KEY (key) {
        const struct declarations *declared = &kernel->declared[key];
        const bool kept = kernel->decision.action[key] == ACTION_KEEP;
        const struct bound value = kept ? declared->last.value : kernel->decision.after[key];
        lbi_buf_append_le(out,
                          kept ? declared->count : kernel->decision.action[key] == ACTION_WRITE, 4);
        lbi_buf_append_le(out, kept ? declared->last.form : FORM_PLAIN, 1);
        lbi_buf_append(out, value.dim, sizeof value.dim);
    }
}

static struct slice lasting_text_of(const struct reader *reader, const struct node *map,
                                    const char *name)
{
    const struct slice text = text_of(map, name);
    const char *copy = lbi_arena_copy(&reader->metadata->strings, text);
    return copy ? slice_make(copy, text.length) : slice_of("");
}

static bool rewrite_kernel(struct reader *reader, const struct node *map)
{
    struct run *run = reader->metadata->run;
    const struct lb_location at = lbi_document_place(&reader->document, map);
    const bool is_v2 = reader->editor.is_v2;
    const struct slice name = lasting_text_of(reader, map, is_v2 ? "Name" : ".name");
    struct lb_kernel kernel;

    if (!lbi_metadata_start_kernel(reader->metadata, &kernel, name,
                                   lasting_text_of(reader, map, is_v2 ? "SymbolName" : ".symbol"),
                                   at))
        return false;
    kernel.name_is_unknown =
        reader->metadata->is_assembly && slice_find(name, 0, '\\') < name.length;
    declare_values(reader, &kernel, map);
    if (!lbi_run_decide(run, &kernel))
        return false;
    summarise_bounds(&reader->intended, &kernel);
    edit_group(reader, &kernel, map, is_v2 ? "Attrs" : NULL);
    if (is_v2)
        edit_group(reader, &kernel, map, "CodeProps");
    return true;
}

static const struct node *kernel_list(const struct reader *reader)
{
    return lbi_node_find(lbi_document_root(&reader->document),
                         reader->editor.is_v2 ? "Kernels" : "amdhsa.kernels");
}

static bool rewrite_root(struct reader *reader)
{
    struct metadata *metadata = reader->metadata;
    const struct node *root = lbi_document_root(&reader->document);
    const struct node *list = kernel_list(reader);

    if (lbi_node_find(root, "amdpal.pipelines"))
        return lbi_metadata_refuse_foreign(metadata, metadata->origin, true);
    /* Version 2 leaves an empty list out. */
    if (list ? list->kind != NODE_LIST : !(reader->editor.is_v2 && lbi_node_find(root, "Version")))
        return diag_fail(metadata->run->ctx, DIAG_MALFORMED, metadata->origin,
                         "the metadata has no list of kernels");
    if (metadata->module.arch[0] == '\0')
        lbi_metadata_set_arch(metadata, text_of(root, "amdhsa.target"));
    for (const struct node *map = node_first(list); map; map = node_next(map))
        if (!rewrite_kernel(reader, map))
            return false;
    return true;
}

static bool read_document(struct reader *reader, struct lb_ctx *ctx, struct slice text)
{
    const struct metadata *metadata = reader->metadata;
    struct buf plain = buf_new(ctx);

    if (metadata->is_assembly && text.length <= LIMIT_DOCUMENT) {
        if (!lbi_buf_append_slice(&plain, text))
            return false;
        lbi_assembly_make_yaml(&plain, metadata->in_macro);
        text = buf_slice(&plain);
    }
    const bool ok = lbi_document_read(&reader->document, ctx, metadata->origin, text);
    lbi_buf_free(&plain);
    return ok;
}

/* Every word of the document but the launch keys and their groups. */
static void summarise_the_rest(const struct reader *reader, struct buf *out)
{
    const struct node *nodes = BUF_ITEMS(reader->document.nodes, struct node);
    size_t skip_to = 0;

    for (size_t i = 0; i < BUF_COUNT(reader->document.nodes, struct node); i++) {
        bool is_group = false;
        FOR_EACH_KEY (key) {
            const struct spelling spelling = spelling_of(reader, key);
            is_group |= spelling.group && slice_is(nodes[i].text, spelling.group);
            if (spelling.name && slice_is(nodes[i].text, spelling.name) && node_next(&nodes[i]))
                skip_to = (size_t)larger(skip_to, node_value(&nodes[i])->end);
        }
        if (nodes[i].start >= skip_to && !is_group)
            lbi_buf_append_slice(out, nodes[i].text);
    }
}

/* YAML has more layouts than any editor can foresee, so the result is read back before it is used.
 */
static bool verify(struct reader *reader, struct slice edited)
{
    struct lb_ctx *ctx = reader->metadata->run->ctx;
    struct lb_ctx *silent = lb_ctx_new(NULL, NULL);
    struct reader again = {.metadata = reader->metadata, .editor = reader->editor};
    struct buf found = buf_new(ctx);

    if (silent && read_document(&again, silent, edited)) {
        for (const struct node *map = node_first(kernel_list(&again)); map; map = node_next(map)) {
            struct lb_kernel kernel = {.module = &reader->metadata->module};
            declare_values(&again, &kernel, map);
            summarise_bounds(&found, &kernel);
        }
        summarise_the_rest(&again, &found);
    }
    summarise_the_rest(reader, &reader->intended);
    if (!silent || silent->status == LB_ERR_MEMORY)
        lbi_diag_no_memory(ctx);
    else if (!slice_equal(buf_slice(&found), buf_slice(&reader->intended)))
        diag_report(ctx, AS_FATAL, DIAG_UNSUPPORTED, reader->metadata->origin,
                    "cannot edit this metadata safely in the layout that it has; write it as llc "
                    "does, one key to a line");
    lbi_buf_free(&found);
    lbi_document_free(&again.document);
    lb_ctx_free(silent);
    return ctx_can_go_on(ctx);
}

bool lbi_metadata_rewrite_yaml(struct metadata *metadata, struct slice payload, struct buf *edited)
{
    struct lb_ctx *ctx = metadata->run->ctx;
    struct reader reader = {
        .metadata = metadata,
        .editor = {payload, &metadata->edits, metadata->module.dialect == DIALECT_AMDGPU_V2},
        .intended = buf_new(ctx)};
    const size_t start = edited->length;

    lbi_splice_clear(&metadata->edits);
    bool ok = read_document(&reader, ctx, payload) && rewrite_root(&reader);
    if (ok && !splice_is_empty(&metadata->edits))
        ok = lbi_splice_to_buf(&metadata->edits, payload, edited) &&
             verify(&reader, slice_from(buf_slice(edited), start));
    lbi_buf_free(&reader.intended);
    lbi_document_free(&reader.document);
    return ok;
}
