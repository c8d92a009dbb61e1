/* What the tuner takes from the record of a compile that `wrap --keep` has made. */
#include "programs/cli/clang_options.h"
#include "programs/cli/keep_file.h"
#include "programs/tune/tuner.h"

bool kept_is_current(struct tuner *tuner, const char *file, const struct kept_module *module)
{
    if (kept_source_is_gone(module)) {
        report(&tuner->reporter, LB_WARNING, "skipped-member", file,
               "passed over the module for %s, since its source '%.300s' is gone; build again with "
               "--keep, or delete this file",
               module->gpu, module->source);
        return false;
    }
    const char *changed = kept_changed_file(module);
    if (!changed)
        return true;
    /* Its kernels are still in the build, and may need a cure. */
    report(&tuner->reporter, LB_ERROR, "skipped-member", file,
           "cannot tune the module for %s, since '%.300s' has changed; compile it again with "
           "--keep, or delete this file",
           module->gpu, changed);
    tuner->has_finding = true;
    return false;
}

/* Only the first module that has to do without its compiler says so. */
static bool is_first_with_its_compiler(const struct tuner *tuner, const struct module *module)
{
    for (const struct module *other = tuner->modules; other != module; other = other->next)
        if (other->kernel_count > 0 && other->kept_compiler &&
            strcmp(other->kept_compiler, module->kept_compiler) == 0)
            return false;
    return true;
}

void kept_choose_compiler(struct tuner *tuner, struct module *module)
{
    if (!module->kept_compiler || !module->kept_compiler[0] ||
        options_named_compiler(tuner, module->back_end))
        return;
    if (keep_file_trusts_compiler(module->kept_compiler))
        module->compiler = module->kept_compiler;
    else if (is_first_with_its_compiler(tuner, module))
        report(&tuner->reporter, LB_NOTE, "tool", module->file,
               "this was built with '%.300s', which no build of yours has run here, so the %s on "
               "PATH is used; to choose one, pass --%s",
               module->kept_compiler, module->back_end->compiler, module->back_end->compiler);
}

void kept_add_clang_options(struct tuner *tuner, struct module *module)
{
    struct words unknown = {0};
    struct buf left_out = new_buf();

    clang_sort_stored_options(module->stored_options, &module->options, &unknown);
    for (size_t i = 0; i < unknown.count; i++)
        lbi_buf_printf(&left_out, " %.200s", unknown.list[i]);
    if (unknown.count > 0)
        report(&tuner->reporter, LB_WARNING, "unsupported", module->file,
               "%s was built with options that are not known, so they are left out, and the "
               "figures may not be the build's:%.200s",
               module->member, lbi_buf_string(&left_out));
    words_free(&unknown);
    lbi_buf_free(&left_out);
}
