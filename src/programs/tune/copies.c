/* A build directory holds one module many times: in an object, in the archive and the program made
 * from that, and as the PTX that nvcc --keep or wrap --keep leaves. One archive may repeat it too.
 * It is tuned once.
 *
 * A module is kept before the rules are applied, so its copies in a build may have other bounds. */
#include "base/text.h"
#include "programs/cli/ptxas_options.h"
#include "programs/tune/tuner.h"

/* fatbinary stores PTX without its comments, and with other blanks. */
static bool is_stored_as(struct slice ptx, struct slice stored)
{
    size_t other = 0;

    for (size_t at = 0; at < ptx.length;) {
        if (ptx.data[at] == slice_at(stored, other)) {
            at++;
            other++;
        } else if (is_space(ptx.data[at])) {
            at++;
        } else if (is_space(slice_at(stored, other))) {
            other++;
        } else if (slice_starts(slice_from(ptx, at), "//")) {
            at = slice_find(ptx, at, '\n');
        } else {
            return false;
        }
    }
    return lbi_text_trim(slice_from(stored, other)).length == 0;
}

/* A fatbin has the options as nvcc spelled them, with other blanks than a kept module has. */
static bool has_same_options(const char *stored, const char *other_stored)
{
    struct words own = {0};
    struct words other = {0};

    ptxas_sort_stored_options(stored, &own, &own);
    ptxas_sort_stored_options(other_stored, &other, &other);
    bool is_same = own.count == other.count;
    for (size_t i = 0; is_same && i < own.count; i++)
        is_same = strcmp(own.list[i], other.list[i]) == 0;
    words_free(&own);
    words_free(&other);
    return is_same;
}

static bool is_for_same_gpu(const struct tuner *tuner, const struct module *module,
                            const struct module *other)
{
    return tuner->arch || strcmp(other->gpu.name, module->gpu.name) == 0;
}

static int append_spans(void *text, const struct lb_span *spans, size_t count, int changed)
{
    (void)changed;
    for (size_t i = 0; i < count; i++)
        lbi_buf_append(text, spans[i].data, spans[i].length);
    return 0;
}

/* The whole text where they cannot be stripped. A fatbin holds no IR, so that is left as it is. */
static struct slice without_bounds(const struct tuner *tuner, struct module *module)
{
    if (module->back_end != &ptxas_back_end)
        return buf_slice(&module->text);
    if (module->unbounded.length > 0)
        return buf_slice(&module->unbounded);
    const struct lb_input input = {
        .size = sizeof input, .data = module->text.data, .length = module->text.length};
    const struct lb_output output = {
        .size = sizeof output, .write = append_spans, .user = &module->unbounded};
    struct lb_rules *rules = must(lb_rules_new(tuner->quiet));
    struct settings strips = {0};

    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++)
        settings_put(&strips, (struct lb_setting){.key = key});
    lb_rules_set_flags(rules, LB_FORCE | LB_IN_BUILD);
    lb_rules_add(rules, &(struct lb_rule){.size = sizeof(struct lb_rule),
                                          .pattern = "*",
                                          .settings = strips.list,
                                          .setting_count = strips.count});
    if (lb_process(rules, &input, &output, NULL, NULL) != LB_OK) {
        module->unbounded.length = 0;
        lbi_buf_append_slice(&module->unbounded, buf_slice(&module->text));
    }
    lb_rules_free(rules);
    return buf_slice(&module->unbounded);
}

/* `text` is that of `module`. A bare file has all the comments of the kept one, and may have more.
 */
static bool is_same_text(const struct module *module, struct slice text, struct slice kept)
{
    return module->member ? is_stored_as(kept, text) : is_stored_as(text, kept);
}

/* The kept module with the same code: by preference for the same GPU, then with the same bounds. */
static const struct module *find_kept(const struct tuner *tuner, struct module *module)
{
    const struct module *found = NULL;
    int best = -1;

    for (struct module *kept = tuner->modules; kept; kept = kept->next) {
        if (!kept->kept_gpu ||
            !is_same_text(module, without_bounds(tuner, module), without_bounds(tuner, kept)) ||
            (module->member && !has_same_options(kept->stored_options, module->stored_options)))
            continue;
        const int likeness = (2 * is_for_same_gpu(tuner, module, kept)) +
                             is_same_text(module, buf_slice(&module->text), buf_slice(&kept->text));
        if (likeness > best) {
            best = likeness;
            found = kept;
        }
    }
    return found;
}

/* Of equal ones the first stays. A bare file gives way to a container, which has the options of the
 * build too; and that to a kept module, which also names the build's compiler. */
static const struct module *find_original(const struct tuner *tuner, struct module *module)
{
    const struct module *kept = module->kept_gpu ? NULL : find_kept(tuner, module);
    const struct slice text = buf_slice(&module->text);
    bool is_earlier = true;

    if (kept)
        return kept;
    for (const struct module *other = tuner->modules; other; other = other->next) {
        is_earlier = is_earlier && other != module;
        if (other->member && !module->member && is_stored_as(text, buf_slice(&other->text)))
            return other;
        if (is_earlier && !other->member == !module->member &&
            is_for_same_gpu(tuner, module, other) &&
            strcmp(other->stored_options, module->stored_options) == 0 &&
            slice_equal(text, buf_slice(&other->text)))
            return other;
    }
    return NULL;
}

/* wrap --keep saves one PTX once for each GPU that it is compiled for. Those are twins. */
static void join_other_gpus(const struct tuner *tuner, struct module *module)
{
    for (struct module *other = tuner->modules; other != module; other = other->next) {
        if (other->original || other->next_gpu || strcmp(other->gpu.name, module->gpu.name) == 0 ||
            strcmp(other->stored_options, module->stored_options) != 0 ||
            !slice_equal(buf_slice(&other->text), buf_slice(&module->text)))
            continue;
        other->next_gpu = module;
        module->first_gpu = other->first_gpu;
        return;
    }
}

static bool have_same_bounds(const struct tuned_kernel *a, const struct tuned_kernel *b)
{
    return a->own_threads == b->own_threads && a->is_required == b->is_required &&
           a->own_min_resident == b->own_min_resident && a->own_register_cap == b->own_register_cap;
}

void copies_find(struct tuner *tuner)
{
    const struct tuned_kernel *kernels = BUF_ITEMS(tuner->kernels, struct tuned_kernel);

    for (struct module *module = tuner->modules; module; module = module->next) {
        module->original = find_original(tuner, module);
        if (!module->original)
            join_other_gpus(tuner, module);
    }
    for (struct module *module = tuner->modules; module; module = module->next)
        lbi_buf_free(&module->unbounded);
    FOR_EACH_ITEM (struct version, version, tuner->versions) {
        if (version->kernel == NO_INDEX || !kernels[version->kernel].module->original)
            continue;
        const struct tuned_kernel *copy = &kernels[version->kernel];
        version->is_copy = true;
        /* A bare file has no machine code beside it. */
        if (!copy->module->member) {
            version->kernel = NO_INDEX;
            continue;
        }
        /* That beside any other copy, as in a linked program, still counts. So its version moves to
         * the original's kernel: equal texts have their kernels in one order. */
        version->kernel -= copy->module->first_kernel - copy->module->original->first_kernel;
        version->has_other_bounds = !have_same_bounds(copy, &kernels[version->kernel]);
    }
}
