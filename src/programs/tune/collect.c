/* Reads each input once, through the library and under the user's rules. It keeps the text of each
 * module of PTX or IR, the kernels to tune, and a note of every other kernel. */
#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/keep_file.h"
#include "programs/cli/spawn.h"
#include "programs/cli/tools.h"
#include "programs/tune/tuner.h"

/* What one input has turned out to hold. */
struct contents {
    const char *file;
    bool is_named; /* on the command line, and not found in a directory */
    bool has_module, has_other_gpu, has_selected_kernel;
    const struct source *missing; /* what its machine code was compiled from; or NULL */
};

struct collector {
    struct tuner *tuner;
    struct lb_rules *rules;
    enum exit_status status;
    bool has_error;    /* from any call of the library */
    struct buf inputs; /* of struct contents */
    size_t other_entries;
    struct module **end_of_modules;
    struct tools tools;

    /* About the input that is being read. */
    struct contents contents;
    struct lb_member member;        /* the current one; without a location outside a container */
    const struct kept_module *kept; /* that member, in a file of `wrap --keep`; or NULL */
    struct module *module;          /* the latest */
    bool is_in_module;              /* `module` is what is being read */
    bool is_of_wrong_kind;
    bool is_bitcode; /* so the text of what is being read is the output of `tools` */
    const char *llvm_release;
};

/* ---- One input ---- */

static void take_diag(void *user, const struct lb_diag *diag)
{
    struct collector *collector = user;

    /* An error with no place in the input is about its kind. One with a remedy already names the
     * program to use, and needs no note on what can be tuned. */
    collector->is_of_wrong_kind = diag->location->line == 0 && !diag->location->has_offset &&
                                  !diag->remedy && strcmp(diag->id, "tool") != 0;
    collector->has_error |= diag->severity == LB_ERROR;
    /* Such as a host object for LTO. These files are counted. */
    if (diag->severity == LB_WARNING && strcmp(diag->id, "skipped-member") == 0 &&
        !diag->location->member && !collector->contents.is_named &&
        !collector->contents.has_module && !collector->is_bitcode)
        return;
    report_diag(&collector->tuner->reporter, diag);
}

static void take_member(void *user, const struct lb_member *member)
{
    struct collector *collector = user;

    collector->member = *member;
    collector->is_in_module = collector->is_bitcode = false;
}

static void run_tool(void *user, struct lb_tool_job *job)
{
    struct collector *collector = user;

    tools_run(&collector->tools, job);
    if (job->tool != LB_LLVM_DIS)
        return;
    collector->is_in_module = false;
    collector->is_bitcode = true;
    collector->llvm_release =
        job->llvm_version > 0 ? tuner_keep(collector->tuner, job->llvm_release) : NULL;
}

static void add_module(struct collector *collector, const struct version *first)
{
    struct tuner *tuner = collector->tuner;
    const struct lb_member *member = &collector->member;
    struct module *module = allocate(1, sizeof *module);
    struct slice text = slice_make(member->bytes.data, member->bytes.length);

    *module = (struct module){.back_end = back_end_of(first->gpu.vendor),
                              .file = first->file,
                              .text = new_buf(),
                              .unbounded = new_buf(),
                              .stored_options = "",
                              .first_kernel = BUF_COUNT(tuner->kernels, struct tuned_kernel),
                              .target = first->arch,
                              .gpu = first->gpu,
                              .first_gpu = module,
                              .by_symbol = {.ctx = program_memory()},
                              .neighbours = new_buf(),
                              .neighbour_by_symbol = {.ctx = program_memory()}};
    if (collector->is_bitcode) {
        text = buf_slice(&collector->tools.output);
        module->llvm_release = collector->llvm_release;
    }
    while (text.length > 0 && text.data[text.length - 1] == '\0')
        text.length--;
    lbi_buf_append_slice(&module->text, text);
    if (member->location) {
        module->member = tuner_keep(tuner, member->location->member);
        module->stored_options = lbi_arena_copy(
            &tuner->strings, slice_make(member->options.data, member->options.length));
    }
    if (collector->kept) {
        module->kept_gpu = collector->kept->gpu;
        module->kept_compiler = collector->kept->compiler;
        module->kept_source = path_last_name(collector->kept->source);
        if (lb_gpu_compiles(module->kept_gpu, module->target))
            lb_gpu_describe(module->kept_gpu, &module->gpu);
    }
    if (collector->module)
        collector->module->has_siblings = module->has_siblings = true;
    *collector->end_of_modules = collector->module = module;
    collector->end_of_modules = &module->next;
    collector->is_in_module = collector->contents.has_module = true;
}

/* The result is valid until the next is added. */
static struct version *add_version(struct collector *collector, struct lb_kernel *kernel)
{
    struct tuner *tuner = collector->tuner;
    struct lb_record record = {.size = sizeof record};
    struct version version = {.file = collector->contents.file,
                              .symbol = tuner_keep(tuner, lb_kernel_symbol(kernel)),
                              .signature = tuner_keep(tuner, lb_kernel_signature(kernel)),
                              .arch = tuner_keep(tuner, lb_kernel_arch(kernel)),
                              .target = tuner_keep(tuner, lb_kernel_rule_arch(kernel)),
                              .gpu = {.size = sizeof version.gpu},
                              .kernel = NO_INDEX};

    lb_kernel_record(kernel, LB_BEFORE, &record);
    lb_gpu_describe(version.arch, &version.gpu);
    version.gpu.vendor = record.vendor;
    version.is_source = strcmp(record.format, back_end_of(record.vendor)->format) == 0;
    version.is_compiled = (record.flags & LB_COMPILED) != 0;
    if (version.is_compiled) {
        const uint32_t *figures = record.figures;
        if (figures[LB_FIELD_REGISTERS] != LB_NOT_RECORDED)
            version.registers = figures[LB_FIELD_REGISTERS];
        version.spills =
            figures[LB_FIELD_SPILLS] != LB_NOT_RECORDED && figures[LB_FIELD_SPILLS] > 0;
        struct lb_launch launch = {.size = sizeof launch};
        for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++)
            version.breaks_launch |= launch.threads > figures[LB_FIELD_LAUNCHABLE_THREADS];
    }
    lbi_buf_append(&tuner->versions, &version, sizeof version);
    return &BUF_ITEMS(tuner->versions,
                      struct version)[BUF_COUNT(tuner->versions, struct version) - 1];
}

static void take_unselected(void *user, struct lb_kernel *kernel)
{
    add_version(user, kernel);
}

/* --arch picks among many modules. One that stands alone is kept, and gets a fuller error. */
static bool is_for_other_gpu(const struct collector *collector, const struct version *version)
{
    const struct tuner *tuner = collector->tuner;
    const bool stands_alone = tuner->only_file && !collector->member.location &&
                              tuner->sought == &back_end_of(version->gpu.vendor)->source;

    return tuner->arch && !stands_alone && !lb_gpu_compiles(tuner->arch, version->arch);
}

static void take_kernel(void *user, struct lb_kernel *kernel)
{
    struct collector *collector = user;
    struct tuner *tuner = collector->tuner;
    struct version *version = add_version(collector, kernel);

    version->is_selected = collector->contents.has_selected_kernel = true;
    if (version->is_compiled)
        collector->contents.missing = &back_end_of(version->gpu.vendor)->source;
    if (!version->is_source)
        return;
    if (is_for_other_gpu(collector, version)) {
        collector->contents.has_other_gpu = true;
        return;
    }
    if (!collector->is_in_module)
        add_module(collector, version);
    struct tuned_kernel tuned = {.module = collector->module,
                                 .symbol = version->symbol,
                                 .signature = version->signature,
                                 .label = {.name = tuner_keep(tuner, lb_kernel_name(kernel)),
                                           .identity = version->signature},
                                 .stated = new_buf(),
                                 .launches = new_buf()};
    bounds_read(&tuned, kernel);
    tuned.is_timed = rules_file_has_timed(tuner, version->symbol, version->target);
    version->kernel = BUF_COUNT(tuner->kernels, struct tuned_kernel);
    lbi_buf_append(&tuner->kernels, &tuned, sizeof tuned);
}

static enum lb_status read_kernels(struct collector *collector, const struct lb_input *bytes,
                                   unsigned flags)
{
    const struct tuner *tuner = collector->tuner;
    /* The kernels that -k leaves out matter only in that a new rule must not reach them. */
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = tuner->entry->vendor,
                                       .flags = flags | LB_FOR_TUNING,
                                       .on_kernel = take_kernel,
                                       .on_member = take_member,
                                       .on_unselected =
                                           tuner_writes_rules(tuner) ? take_unselected : NULL,
                                       .user = collector,
                                       .run_tool = run_tool,
                                       .tool_user = collector};

    return lb_process(collector->rules, bytes, NULL, &options, NULL);
}

/* Such a file is a container that only the programs know, so its modules are shown as members. */
static enum lb_status read_keep_file(void *user, const char *name, struct slice bytes)
{
    struct collector *collector = user;
    struct tuner *tuner = collector->tuner;
    struct buf modules = new_buf();
    const bool ok = keep_file_read(name, bytes, &modules, &tuner->strings, &tuner->reporter);
    enum lb_status status = ok ? LB_OK : LB_ERR_INPUT;

    FOR_EACH_ITEM (const struct kept_module, module, modules) {
        if (status != LB_OK || !kept_is_current(tuner, name, module))
            continue;
        const struct lb_location place = {
            .file = name,
            .member =
                kept(string_printf("%s for %s", path_last_name(module->source), module->gpu))};
        const struct lb_input text = {.size = sizeof text,
                                      .name = kept(string_printf("%s(%s)", name, place.member)),
                                      .data = module->text.data,
                                      .length = module->text.length};
        take_member(collector,
                    &(struct lb_member){.location = &place,
                                        .bytes = {text.data, text.length},
                                        .options = {module->options, strlen(module->options)}});
        collector->kept = module;
        status = read_kernels(collector, &text, LB_PART_OF_INPUT);
        collector->kept = NULL;
    }
    lbi_buf_free(&modules);
    return status;
}

static enum lb_status process(struct collector *collector, struct input *input, unsigned flags)
{
    struct tuner *tuner = collector->tuner;

    if (is_keep_file(input->name))
        return input_use_whole(input, INT32_MAX, read_keep_file, collector);
    const struct lb_input bytes = input_for_library(input);
    const enum lb_status status = read_kernels(collector, &bytes, flags);

    if (status == LB_ERR_INPUT && collector->is_of_wrong_kind)
        report(&tuner->reporter, LB_NOTE, "wrong-format", input->name, "only %s can be tuned; %s",
               tuner->sought->name, tuner->sought->how_to_get);
    if (status == LB_OK && collector->module && !collector->member.location &&
        !collector->is_bitcode && !read_fully(input->fd, &collector->module->text)) {
        report_io(&tuner->reporter, input->name, "read");
        return LB_ERR_IO;
    }
    return input_confirm(input, status);
}

static void read_input(struct collector *collector, const char *path, bool is_named)
{
    struct tuner *tuner = collector->tuner;
    const unsigned flags = tuner->only_file ? 0 : LB_PART_OF_INPUT;
    enum lb_status status = LB_ERR_IO;
    struct input input;

    collector->member = (struct lb_member){0};
    collector->module = NULL;
    collector->is_in_module = collector->is_bitcode = false;
    if (input_open(&input, &tuner->reporter, path, false) && input_make_seekable(&input)) {
        collector->contents =
            (struct contents){.file = tuner_keep(tuner, input.name), .is_named = is_named};
        if (tuner->only_file)
            tuner->only_file = collector->contents.file;
        /* As in "tune *.o", where some objects are the host's alone. */
        const bool may_pass = !is_named || (!tuner->only_file && file_is_object(input.fd));
        status = process(collector, &input, may_pass ? directory_flags(path) : flags);
        lbi_buf_append(&collector->inputs, &collector->contents, sizeof collector->contents);
    }
    input_close(&input);
    collector->status = exit_worse(collector->status, exit_status_of(status));
}

static void read_directory(struct collector *collector, const char *path)
{
    struct directory directory;

    if (!directory_read(&directory, path, &collector->tuner->reporter))
        collector->status = EXIT_TROUBLE;
    for (size_t i = 0; i < directory.count; i++)
        read_input(collector, directory.paths[i], false);
    collector->other_entries += directory.others;
    directory_free(&directory);
}

static void read_inputs(struct collector *collector)
{
    struct tuner *tuner = collector->tuner;
    const char *path = NULL;

    for (size_t cursor = 0; (path = arguments_next(&tuner->arguments, OPERAND, &cursor));)
        if (tuner->only_file || !is_directory(path))
            read_input(collector, path, true);
        else
            read_directory(collector, path);
    if (collector->status == EXIT_CLEAN && (!tuner->only_file || is_keep_file(tuner->only_file)))
        collector->status = exit_status_of(lb_rules_report_unused(collector->rules));
    /* One --threads size is taken for the launch of the kernels that -k names with no wildcard. */
    FOR_EACH_ITEM (struct tuned_kernel, kernel, tuner->kernels)
        if (tuner->block_size_count == 1 && !kernel_has_launches(kernel))
            kernel->knows_launches = lb_rules_names(collector->rules, kernel->symbol);
}

/* ---- Inputs with nothing to tune ---- */

static bool refuse_input(struct tuner *tuner, const struct contents *input)
{
    struct reporter *reporter = &tuner->reporter;
    const struct source *sought = tuner->sought;

    if (input->has_module)
        return report_usage(reporter,
                            "%s would run code that was not compiled from the %s in '%s'; %s",
                            tuner->arch, sought->name, input->file, sought->how_to_get);
    if (input->has_other_gpu)
        return report_usage(reporter, "'%s' holds no %s that can be compiled for %s", input->file,
                            sought->name, tuner->arch);
    if (input->missing)
        return report_usage(reporter, "'%s' holds no %s, and only that can be tuned; %s",
                            input->file, input->missing->name, input->missing->how_to_get);
    if (input->has_selected_kernel)
        return report_usage(reporter, "only %s can be tuned, and '%s' is none; %s", sought->name,
                            input->file, sought->how_to_get);
    return report_usage(reporter, "'%s' has no kernels", input->file);
}

/* A file that was named must have something to tune, unless it has no kernel that was asked for. */
static bool check_inputs(const struct collector *collector)
{
    struct tuner *tuner = collector->tuner;
    const struct module *module = tuner->modules;
    size_t passed_over = collector->other_entries;

    FOR_EACH_ITEM (const struct contents, input, collector->inputs) {
        bool is_tuned = false;
        for (; module && module->file == input->file; module = module->next)
            is_tuned |= module->kernel_count > 0 || module->original;
        if (is_tuned)
            continue;
        if (tuner->only_file || (input->is_named && input->has_selected_kernel))
            return refuse_input(tuner, input);
        passed_over++;
    }
    if (passed_over > 0)
        report(&tuner->reporter, LB_NOTE, "skipped-member", NULL,
               "passed over %zu file%s with nothing to tune", passed_over, plural(passed_over));
    return tuner->kernels.length > 0 ||
           report_usage(&tuner->reporter, "no input holds %s with a kernel to tune%s%s; %s",
                        tuner->sought->name, tuner->arch ? " for " : "",
                        tuner->arch ? tuner->arch : "", tuner->sought->how_to_get);
}

/* ---- All of them ---- */

static bool choose_and_open_modules(const struct collector *collector)
{
    struct tuner *tuner = collector->tuner;

    copies_find(tuner);
    if (tuner->kernels.length > 0)
        versions_choose(tuner);
    modules_take_kernels(tuner);
    return check_inputs(collector) && options_check_vendors(tuner) &&
           modules_open(tuner, collector->rules);
}

enum exit_status collect_kernels(struct tuner *tuner)
{
    struct collector collector = {.tuner = tuner,
                                  .inputs = new_buf(),
                                  .end_of_modules = &tuner->modules,
                                  .tools = tools_new(&tuner->reporter)};
    struct lb_ctx *ctx = must(lb_ctx_new(take_diag, &collector));
    const char *clang = options_named_compiler(tuner, &clang_back_end);

    /* A stand-in from hip-wrap, which may well be first on PATH, would apply its rules to every
     * candidate. */
    spawn_set_variable("LAUNCHBOUNDS_RULES", "/dev/null");
    collector.tools.takes_clang = true;
    if (clang)
        collector.tools.clang = kept(spawn_find(clang, NULL));
    /* This warning is about a new bound, so variant.c gives it. */
    lb_ctx_set_warning(ctx, "no-callees");
    collector.rules = must(lb_rules_new(ctx));
    collector.status = options_apply(tuner, collector.rules)
                           ? rules_file_read_given(tuner, collector.rules)
                           : EXIT_TROUBLE;
    if (collector.status == EXIT_CLEAN)
        read_inputs(&collector);
    if (collector.status == EXIT_CLEAN &&
        (collector.has_error || !choose_and_open_modules(&collector)))
        collector.status = EXIT_TROUBLE;
    lb_rules_free(collector.rules);
    lb_ctx_free(ctx);
    lbi_buf_free(&collector.inputs);
    tools_free(&collector.tools);
    return collector.status;
}
