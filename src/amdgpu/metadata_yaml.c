/* The YAML forms of the metadata: blocks in assembly, and the notes of code object v2. */
#include "amdgpu/metadata.h"
#include "amdgpu/yaml_edit.h"
#include "base/text.h"

struct spelling {
    const char *group, *name;
};

struct reader {
    struct metadata *metadata;
    struct document document;
    struct yaml_editor editor;
};

static struct spelling spelling_of(const struct reader *reader, enum lb_key key)
{
    static const struct spelling v2[KEY_COUNT] = {
        [LB_MAX_THREADS] = {"CodeProps", "MaxFlatWorkGroupSize"},
        [LB_REQUIRED_THREADS] = {"Attrs", "ReqdWorkGroupSize"},
        [LB_HINT_THREADS] = {"Attrs", "WorkGroupSizeHint"},
    };
    return reader->editor.is_v2 ? v2[key] : (struct spelling){NULL, lbi_key_spelling(key, LB_AMD)};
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
        if (is_placeholder(item->text) && reader->metadata->module.format == FORMAT_AMDGPU_ASM) {
            lbi_kernel_declare(kernel, key, (struct declaration){bound_none(), FORM_UNKNOWN, at});
            return;
        }
        if (count < 3 && !lbi_text_integer(item->text, &values[count]))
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
        if (lbi_text_integer(text, &value))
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
    struct yaml_change changes[MOST_YAML_CHANGES];
    size_t count = 0;

    _Static_assert((int)KEY_COUNT <= (int)MOST_YAML_CHANGES, "each key may change");
    FOR_EACH_KEY (key) {
        const struct spelling spelling = spelling_of(reader, key);
        const size_t values = key == LB_MAX_THREADS ? 1 : 3;
        if (kernel->action[key] != ACTION_KEEP && spelling.name &&
            (!group || strcmp(group, spelling.group) == 0))
            changes[count++] =
                (struct yaml_change){spelling.name, kernel->after[key].dim,
                                     kernel->action[key] == ACTION_WRITE ? values : 0};
    }
    lbi_yaml_edit_map(&reader->editor, map, group, changes, count);
}

static bool rewrite_kernel(struct reader *reader, const struct node *map)
{
    struct run *run = reader->metadata->run;
    const struct lb_location at = lbi_document_place(&reader->document, map);
    const bool is_v2 = reader->editor.is_v2;
    const struct slice name = text_of(map, is_v2 ? "Name" : ".name");
    struct lb_kernel kernel;

    if (!lbi_metadata_start_kernel(reader->metadata, &kernel, name,
                                   text_of(map, is_v2 ? "SymbolName" : ".symbol"), at))
        return false;
    kernel.name_is_unknown = reader->metadata->module.format == FORMAT_AMDGPU_ASM &&
                             slice_find(name, 0, '\\') < name.length;
    declare_values(reader, &kernel, map);
    if (!lbi_run_decide(run, &kernel))
        return false;
    edit_group(reader, &kernel, map, is_v2 ? "Attrs" : NULL);
    if (is_v2)
        edit_group(reader, &kernel, map, "CodeProps");
    return true;
}

static bool rewrite_root(struct reader *reader)
{
    struct metadata *metadata = reader->metadata;
    const struct node *root = lbi_document_root(&reader->document);
    const struct node *list =
        lbi_node_find(root, reader->editor.is_v2 ? "Kernels" : "amdhsa.kernels");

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

bool lbi_metadata_rewrite_yaml(struct metadata *metadata, struct slice original, struct slice plain)
{
    struct reader reader = {
        .metadata = metadata,
        .editor = {original, metadata->splice, metadata->base, metadata->module.is_v2}};
    const bool ok =
        lbi_document_read(&reader.document, metadata->run->ctx, metadata->origin, plain) &&
        rewrite_root(&reader);

    lbi_document_free(&reader.document);
    return ok;
}
