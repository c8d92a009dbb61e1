/* The YAML forms of the metadata: blocks in assembly, and the notes of code object v2.
 *
 * libyaml reads the text into a tree whose nodes know their bytes. Each kernel's map declares its
 * bounds, and yaml_edit.h turns the decision into splices. YAML has more layouts than an editor can
 * foresee, so the edited text is read again before it is used. Both readings are reduced to a
 * summary: the bounds of each kernel, then every other word. The two must be equal. */
#include "base/limit.h"
#include "base/text.h"
#include "format/amdgpu/assembly_yaml.h"
#include "format/amdgpu/metadata.h"
#include "format/amdgpu/yaml_edit.h"

struct yaml_metadata {
    struct metadata *metadata;
    struct document document;
    struct yaml_editor editor;
    struct buf intended; /* what the edited text has to say, as the summarise functions put it */
};

static struct spelling spelling_of(const struct yaml_metadata *yaml, enum lb_key key)
{
    return *key_spelling(key, yaml->metadata->module.dialect);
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

/* LLVM writes a flag as a number or as a boolean. */
static bool read_number(struct slice text, uint64_t *value)
{
    if (slice_is(text, "true") || slice_is(text, "false")) {
        *value = slice_is(text, "true") ? 1 : 0;
        return true;
    }
    return read_integer(text, value);
}

/* A list has its items. A bare value is one item, unless it is empty. */
static const struct node *first_item(const struct node *value)
{
    if (value->kind == NODE_LIST)
        return node_first(value);
    return value->kind == NODE_SCALAR && value->text.length == 0 ? NULL : value;
}

static void declare(const struct yaml_metadata *yaml, struct lb_kernel *kernel, enum lb_key key,
                    const struct node *entry)
{
    const struct lb_location at = lbi_document_place(&yaml->document, entry);
    const struct node *value = node_value(entry);
    const bool is_list = value->kind == NODE_LIST;
    uint64_t values[3] = {0};
    size_t count = 0;

    for (const struct node *item = first_item(value); item;
         item = is_list ? node_next(item) : NULL) {
        if (is_placeholder(item->text) && yaml->metadata->is_assembly) {
            lbi_kernel_declare(kernel, key, bound_none(), FORM_MACRO, at);
            return;
        }
        if (count < COUNT_OF(values) && !read_integer(item->text, &values[count]))
            values[count] = UINT64_MAX;
        count++;
    }
    lbi_kernel_declare_values(kernel, key, values, count, is_list, at);
}

static void declare_bounds(const struct yaml_metadata *yaml, struct lb_kernel *kernel,
                           const struct node *map)
{
    FOR_EACH_KEY (key) {
        const struct spelling spelling = spelling_of(yaml, key);
        if (!spelling.name)
            continue;
        const struct node *parent = spelling.group ? lbi_node_find(map, spelling.group) : map;
        for (const struct node *entry = lbi_node_find_key(parent, spelling.name); entry;
             entry = node_next_key(entry))
            if (slice_is(entry->text, spelling.name))
                declare(yaml, kernel, key, entry);
    }
}

/* In v2, LLVM leaves out a count that is 0. Hand-written metadata may leave out all counts, so
 * this holds only where it has one for the registers. */
static void assume_v2_zeros(struct lb_kernel *kernel, const struct node *properties)
{
    if (!lbi_node_find(properties, "NumVGPRs") && !lbi_node_find(properties, "NumSGPRs"))
        return;
    if (!lbi_node_find(properties, "NumVGPRs"))
        kernel->resources.registers = 0;
    if (!lbi_node_find(properties, "NumSGPRs"))
        kernel->resources.scalar_registers = 0;
    if (!lbi_node_find(properties, "NumSpilledVGPRs"))
        kernel->resources.spills = 0;
    if (!lbi_node_find(properties, "NumSpilledSGPRs"))
        kernel->resources.scalar_spills = 0;
}

/* The first kind is HIP's, and the other is a local pointer of OpenCL. */
static bool has_dynamic_lds_argument(const struct node *map, bool is_v2)
{
    for (const struct node *argument = node_first(lbi_node_find(map, is_v2 ? "Args" : ".args"));
         argument; argument = node_next(argument)) {
        const struct slice kind = text_of(argument, is_v2 ? "ValueKind" : ".value_kind");
        if (slice_is(kind, "hidden_dynamic_lds_size") ||
            slice_is(kind, is_v2 ? "DynamicSharedPointer" : "dynamic_shared_pointer"))
            return true;
    }
    return false;
}

static void read_resources(const struct yaml_metadata *yaml, struct lb_kernel *kernel,
                           const struct node *map)
{
    const bool is_v2 = yaml->editor.is_v2;
    const struct node *parent = is_v2 ? lbi_node_find(map, "CodeProps") : map;
    const struct resource_key *key = NULL;
    bool has_occupancy = true;

    for (size_t i = 0; (key = lbi_metadata_resource_key(i)); i++) {
        const char *name = is_v2 ? key->v2_name : key->name;
        if (!name)
            continue;
        const struct slice text = text_of(parent, name);
        uint64_t value = 0;
        if (read_number(text, &value))
            lbi_metadata_set_resource(kernel, key->resource, value);
        else if (text.length > 0 && key->decides_occupancy)
            has_occupancy = false;
        else if (text.length > 0 && key->resource == RESOURCE_DYNAMIC_STACK)
            kernel->resources.stack_bytes = LB_NOT_RECORDED;
    }
    if (is_v2)
        assume_v2_zeros(kernel, parent);
    kernel->resources.uses_dynamic_shared = has_dynamic_lds_argument(map, is_v2);
    if (!has_occupancy)
        kernel->resources.wave_size = LB_NOT_RECORDED;
}

/* Edits the keys that are under `group`; or all, if that is NULL. */
static void edit_group(const struct yaml_metadata *yaml, const struct lb_kernel *kernel,
                       const struct node *map, const char *group)
{
    struct yaml_change changes[KEY_COUNT];
    size_t count = 0;

    FOR_EACH_KEY (key) {
        const struct spelling spelling = spelling_of(yaml, key);
        const enum action action = kernel->decision.action[key];
        if (action == ACTION_KEEP || !spelling.name)
            continue;
        if (group && spelling.group && strcmp(group, spelling.group) != 0)
            continue;
        const size_t width = lbi_key_width(key, kernel->module->dialect);
        changes[count++] = (struct yaml_change){spelling.name, kernel->decision.after[key].dim,
                                                action == ACTION_WRITE ? width : 0};
    }
    lbi_yaml_edit_map(&yaml->editor, map, group, changes, count);
}

static void edit_kernel(const struct yaml_metadata *yaml, const struct lb_kernel *kernel,
                        const struct node *map)
{
    const char *group = NULL;

    if (!yaml->editor.is_v2) {
        edit_group(yaml, kernel, map, NULL);
        return;
    }
    for (size_t i = 0; (group = lbi_yaml_v2_group(i)); i++)
        edit_group(yaml, kernel, map, group);
}

static void summarise_key(struct buf *out, size_t count, enum form form, struct bound value)
{
    lbi_buf_append_le(out, count, 4);
    lbi_buf_append_le(out, form, 1);
    lbi_buf_append(out, value.dim, sizeof value.dim);
}

/* What the kernel declares once its decision is carried out. */
static void summarise_bounds(struct buf *out, const struct lb_kernel *kernel)
{
    FOR_EACH_KEY (key) {
        const struct declarations *declared = &kernel->declared[key];
        switch (kernel->decision.action[key]) {
        case ACTION_KEEP:
            summarise_key(out, declared->count, declared->last.form, declared->last.value);
            break;
        case ACTION_WRITE:
            summarise_key(out, 1, FORM_PLAIN, kernel->decision.after[key]);
            break;
        case ACTION_REMOVE:
            summarise_key(out, 0, FORM_PLAIN, kernel->decision.after[key]);
            break;
        }
    }
}

static struct slice lasting_text_of(const struct yaml_metadata *yaml, const struct node *map,
                                    const char *name)
{
    const struct slice text = text_of(map, name);
    const char *copy = lbi_arena_copy(&yaml->metadata->strings, text);
    return copy ? slice_make(copy, text.length) : slice_of("");
}

static bool rewrite_kernel(struct yaml_metadata *yaml, const struct node *map)
{
    const struct lb_location at = lbi_document_place(&yaml->document, map);
    const bool is_v2 = yaml->editor.is_v2;
    const struct slice name = lasting_text_of(yaml, map, is_v2 ? "Name" : ".name");
    struct lb_kernel kernel;

    if (!lbi_metadata_start_kernel(yaml->metadata, &kernel, name,
                                   lasting_text_of(yaml, map, is_v2 ? "SymbolName" : ".symbol"),
                                   at))
        return false;
    kernel.name_is_unknown = yaml->metadata->is_assembly && slice_find(name, 0, '\\') < name.length;
    declare_bounds(yaml, &kernel, map);
    read_resources(yaml, &kernel, map);
    if (!lbi_metadata_decide(yaml->metadata, &kernel))
        return false;
    summarise_bounds(&yaml->intended, &kernel);
    edit_kernel(yaml, &kernel, map);
    return true;
}

static const struct node *kernel_list(const struct yaml_metadata *yaml)
{
    return lbi_node_find(lbi_document_root(&yaml->document),
                         yaml->editor.is_v2 ? "Kernels" : "amdhsa.kernels");
}

static bool rewrite_root(struct yaml_metadata *yaml)
{
    struct metadata *metadata = yaml->metadata;
    const struct node *root = lbi_document_root(&yaml->document);
    const struct node *list = kernel_list(yaml);

    if (lbi_node_find(root, "amdpal.pipelines"))
        return lbi_metadata_refuse_foreign(metadata, metadata->origin, true);
    /* Version 2 leaves an empty list out. */
    const bool is_empty_v2 = !list && yaml->editor.is_v2 && lbi_node_find(root, "Version");
    const bool has_list = list && list->kind == NODE_LIST;
    if (!has_list && !is_empty_v2)
        return diag_fail(metadata->run->ctx, DIAG_MALFORMED, metadata->origin,
                         "the metadata has no list of kernels");
    if (metadata->module.arch[0] == '\0')
        lbi_metadata_set_arch(metadata, text_of(root, "amdhsa.target"));
    for (const struct node *map = node_first(list); map; map = node_next(map))
        if (!rewrite_kernel(yaml, map))
            return false;
    return true;
}

static bool read_document(struct yaml_metadata *yaml, struct lb_ctx *ctx, struct slice text)
{
    const struct metadata *metadata = yaml->metadata;
    struct buf plain = buf_new(ctx);

    if (metadata->is_assembly && text.length <= LIMIT_DOCUMENT) {
        if (!lbi_buf_append_slice(&plain, text))
            return false;
        lbi_assembly_make_yaml(&plain, metadata->in_macro);
        text = buf_slice(&plain);
    }
    const bool ok = lbi_document_read(&yaml->document, ctx, metadata->origin, text);
    lbi_buf_free(&plain);
    return ok;
}

/* Every word of the document but the launch keys and their groups. */
static void summarise_the_rest(const struct yaml_metadata *yaml, struct buf *out)
{
    const struct node *nodes = BUF_ITEMS(yaml->document.nodes, struct node);
    size_t skip_to = 0;

    for (size_t i = 0; i < BUF_COUNT(yaml->document.nodes, struct node); i++) {
        bool is_group = false;
        FOR_EACH_KEY (key) {
            const struct spelling spelling = spelling_of(yaml, key);
            if (spelling.group && slice_is(nodes[i].text, spelling.group))
                is_group = true;
            if (spelling.name && slice_is(nodes[i].text, spelling.name) && node_next(&nodes[i]))
                skip_to = (size_t)larger(skip_to, node_value(&nodes[i])->end);
        }
        if (nodes[i].start >= skip_to && !is_group)
            lbi_buf_append_slice(out, nodes[i].text);
    }
}

static bool verify(struct yaml_metadata *yaml, struct slice edited)
{
    struct lb_ctx *ctx = yaml->metadata->run->ctx;
    struct lb_ctx *silent = lb_ctx_new(NULL, NULL);
    struct yaml_metadata again = {.metadata = yaml->metadata, .editor = yaml->editor};
    struct buf found = buf_new(ctx);

    if (!silent)
        return lbi_diag_no_memory(ctx);
    if (read_document(&again, silent, edited)) {
        for (const struct node *map = node_first(kernel_list(&again)); map; map = node_next(map)) {
            struct lb_kernel kernel = {.module = &yaml->metadata->module};
            declare_bounds(&again, &kernel, map);
            summarise_bounds(&found, &kernel);
        }
        summarise_the_rest(&again, &found);
    }
    summarise_the_rest(yaml, &yaml->intended);
    if (silent->status == LB_ERR_MEMORY)
        lbi_diag_no_memory(ctx);
    else if (!slice_equal(buf_slice(&found), buf_slice(&yaml->intended)))
        diag_report(ctx, AS_FATAL, DIAG_UNSUPPORTED, yaml->metadata->origin,
                    "cannot edit this metadata safely in the layout that it has; write it as llc "
                    "does, one key to a line");
    lbi_buf_free(&found);
    lbi_document_free(&again.document);
    lb_ctx_free(silent);
    return ctx_can_go_on(ctx);
}

static bool rewrite(struct yaml_metadata *yaml, struct slice payload, struct buf *edited)
{
    struct splice *edits = &yaml->metadata->edits;
    const size_t start = edited->length;

    lbi_splice_clear(edits);
    if (!read_document(yaml, yaml->metadata->run->ctx, payload))
        return false;
    if (!rewrite_root(yaml))
        return false;
    if (splice_is_empty(edits))
        return true;
    if (!lbi_splice_to_buf(edits, payload, edited))
        return false;
    return verify(yaml, slice_from(buf_slice(edited), start));
}

bool lbi_metadata_rewrite_yaml(struct metadata *metadata, struct slice payload, struct buf *edited)
{
    struct lb_ctx *ctx = metadata->run->ctx;
    struct yaml_metadata yaml = {
        .metadata = metadata,
        .editor = {payload, &metadata->edits, metadata->module.dialect == DIALECT_AMDGPU_V2},
        .intended = buf_new(ctx)};

    const bool ok = rewrite(&yaml, payload, edited);
    lbi_buf_free(&yaml.intended);
    lbi_document_free(&yaml.document);
    return ok;
}
