/* --keep. The steps of a compile are processes of their own, and may run at once. So each sets its
 * module aside in a file, in a private directory that a variable names:
 *
 *     HASH         as the front end made it; HASH is of the path that the build knows it by
 *     HASH-GPU     the same PTX with the options of one run of ptxas, which stands in its place
 *
 * When the compile ends, the launcher joins them in one file, which is named for the compile's
 * output and replaced whole. So a recompile leaves no earlier module, and nothing needs a lock. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/table.h"
#include "base/text.h"
#include "programs/cli/keep_file.h"
#include "programs/cli/output.h"
#include "programs/cli/ptxas_options.h"
#include "programs/wrap/launcher.h"

#define STAGE_VARIABLE "LAUNCHBOUNDS_KEEPING"

/* Modules, with all that they point into. */
struct modules {
    struct buf list; /* of struct kept_module */
    struct arena strings;
};

static struct modules modules_new(void)
{
    return (struct modules){new_buf(), {.ctx = program_memory()}};
}

static void modules_free(struct modules *modules)
{
    lbi_buf_free(&modules->list);
    lbi_arena_free(&modules->strings);
}

static bool modules_read(struct modules *modules, const char *path, struct reporter *reporter)
{
    struct buf bytes = new_buf();
    bool ok = read_regular_file(path, &bytes) || report_errno(reporter, path, "read");

    if (ok) {
        const char *copy = lbi_arena_copy(&modules->strings, buf_slice(&bytes));
        ok = keep_file_read(path, slice_make(copy, bytes.length), &modules->list, &modules->strings,
                            reporter);
    }
    lbi_buf_free(&bytes);
    return ok;
}

static bool save(const char *path, const struct kept_module *modules, size_t count,
                 struct reporter *reporter)
{
    struct buf text = new_buf();

    lbi_buf_append_text(&text, KEEP_FIRST_LINE);
    for (size_t i = 0; i < count; i++)
        keep_file_append(&text, &modules[i]);
    lbi_buf_append_text(&text, KEEP_LAST_LINE);
    const bool ok =
        output_save(&(struct output){.reporter = reporter, .path = path}, buf_slice(&text));
    lbi_buf_free(&text);
    return ok;
}

/* The same for every way to its directory. The file need not exist. */
static const char *full_path(const char *path)
{
    const char *directory = kept(path_resolve(kept(path_beside(path, "."))));

    return directory ? path_in(directory, path_last_name(path)) : path;
}

/* ---- In a step ---- */

bool keep_is_wanted(void)
{
    return getenv(STAGE_VARIABLE) != NULL;
}

static const char *staged_path(const char *known_as)
{
    return kept(string_printf("%s/%016" PRIx64, getenv(STAGE_VARIABLE),
                              lbi_table_hash(slice_of(known_as))));
}

bool keep_has_module(const char *known_as)
{
    return keep_is_wanted() && access(staged_path(known_as), F_OK) == 0;
}

/* Empty for what is no GPU's name. */
static const char *gpu_name(const char *arch)
{
    struct lb_gpu gpu = {.size = sizeof gpu};

    return arch && lb_gpu_describe(arch, &gpu) == LB_OK ? kept(string_copy(gpu.name)) : "";
}

/* Takes what precedes the path from a marker that enters a header: # 1 "k.h" 1
 * A system header has further flags. It counts too, as CMake makes a library's headers such. */
static bool take_header_marker(struct slice *line)
{
    return slice_take_prefix(line, "# 1 \"") &&
           (slice_ends(*line, "\" 1") || slice_ends(*line, "\" 1 3") ||
            slice_ends(*line, "\" 1 3 4"));
}

static const char *describe_headers(const struct made_module *made)
{
    const char *file = made->preprocessed ? made->preprocessed : made->header_list;
    struct buf text = new_buf();
    struct buf out = new_buf();
    struct words seen = {0};
    struct slice line;

    /* clang writes no list for a source with no header. */
    struct slice rest = file && read_regular_file(file, &text) ? buf_slice(&text) : slice_of("");
    while (lbi_text_next_item(&rest, '\n', &line)) {
        if (made->preprocessed && !take_header_marker(&line))
            continue;
        char *path = take_quoted(&line);
        const char *checksum = has_word(seen.list, path) ? "" : keep_file_checksum(path);
        if (checksum[0]) {
            lbi_buf_printf(&out, "%s %s\n", checksum, full_path(path));
            words_add(&seen, path);
        }
        free(path);
    }
    words_free(&seen);
    lbi_buf_free(&text);
    return kept_text(&out);
}

int keep_module(const struct stand_in *stand_in, const struct made_module *made)
{
    struct buf text = new_buf();

    if (!keep_is_wanted())
        return 0;
    bool ok = read_regular_file(made->path, &text) ||
              report_errno(stand_in->reporter, made->path, "read");
    const struct kept_module module = {.source = full_path(made->source),
                                       .checksum = keep_file_checksum(made->source),
                                       .gpu = gpu_name(made->arch),
                                       .compiler = made->compiler ? made->compiler : "",
                                       .options = made->options ? made->options : "",
                                       .headers = describe_headers(made),
                                       .text = buf_slice(&text)};
    if (ok && text.length > 0)
        ok = save(staged_path(made->known_as), &module, 1, stand_in->reporter);
    lbi_buf_free(&text);
    return ok ? 0 : EXIT_TROUBLE;
}

/* All but those that the tuner sets by itself, as in a fatbin. */
static const char *options_to_store(const char *const *arguments)
{
    struct buf text = new_buf();
    struct ptxas_argument argument;

    while (ptxas_next_argument(&arguments, &argument)) {
        if ((argument.flags & PTXAS_IS_INPUT) || strcmp(argument.words[0], "-m64") == 0 ||
            has_word(WORDS("--gpu-name", "--output-file", "--machine"), argument.name))
            continue;
        for (size_t i = 0; i < argument.word_count; i++)
            lbi_buf_printf(&text, "%s%s", text.length > 0 ? " " : "", argument.words[i]);
    }
    return kept_text(&text);
}

int keep_assembly(const struct stand_in *stand_in, const char *known_as, const char *ptxas,
                  const char *const *arguments)
{
    const char *arch = ptxas_option_value(arguments, "--gpu-name");
    struct modules modules = modules_new();

    /* LTO's PTX is not set aside, since no rule would reach it. */
    if (!keep_has_module(known_as))
        return 0;
    const char *path = staged_path(known_as);
    bool ok = modules_read(&modules, path, stand_in->reporter);
    FOR_EACH_ITEM (struct kept_module, module, modules.list) {
        module->compiler = ptxas[0] == '/' ? ptxas : "";
        module->options = options_to_store(arguments);
        /* For compute_NN, nvcc has ptxas only check the PTX that is embedded. */
        if (arch && !slice_starts(slice_of(arch), "compute_")) {
            module->gpu = gpu_name(arch);
            path = kept(string_printf("%s-%s", path, module->gpu));
        }
        ok = ok && save(path, module, 1, stand_in->reporter);
    }
    modules_free(&modules);
    return ok ? 0 : EXIT_TROUBLE;
}

/* ---- In the launcher ---- */

/* NULL if the command names none, or only a device or a pipe. */
static const char *find_output(const char *const *arguments, enum toolkit_kind kind)
{
    const char *const *joined =
        kind == TOOLKIT_OF_NVCC ? WORDS("-o=", "--output-file=") : WORDS("--output=", "-o");
    const char *output = NULL;
    struct stat status;

    for (const char *const *word = arguments; *word; word++) {
        const char *prefix = starts_with_any(slice_of(*word), joined);
        if (word[1] && has_word(WORDS("-o", "--output", "--output-file"), *word))
            output = *++word;
        else if (word[1] && slice_starts(slice_of(*word), "-X") && !strchr(*word, '='))
            word++;
        else if (prefix)
            output = *word + strlen(prefix);
    }
    if (!output || output_is_descriptor(output))
        return NULL;
    return stat(output, &status) != 0 || S_ISREG(status.st_mode) ? output : NULL;
}

static int compare_modules(const void *left, const void *right)
{
    const struct kept_module *a = left;
    const struct kept_module *b = right;
    const int order = strcmp(a->source, b->source);

    return order != 0 ? order : strcmp(a->gpu, b->gpu);
}

static bool was_assembled(const struct words *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (slice_starts(slice_of(names->list[i]), name) && names->list[i][strlen(name)] == '-')
            return true;
    return false;
}

static bool read_stage(const char *stage, struct modules *modules, struct reporter *reporter)
{
    struct words names = {0};
    bool ok = directory_list(stage, &names) || report_errno(reporter, stage, "read the directory");

    /* A step that was killed may have left a temporary file. */
    for (size_t i = 0; ok && i < names.count; i++)
        if (!strchr(names.list[i], '.') && !was_assembled(&names, names.list[i]))
            ok = modules_read(modules, path_in(stage, names.list[i]), reporter);
    lbi_buf_sort(&modules->list, sizeof(struct kept_module), compare_modules);
    words_free(&names);
    return ok;
}

/* `path` tells compiles apart, and its last name is for people. */
static const char *file_for(const char *directory, const char *path)
{
    return kept(string_printf("%s/%.100s-%s" KEEP_SUFFIX, directory, path_last_name(path),
                              keep_file_hash(slice_of(path))));
}

/* With no output named, each source has its own, in the working directory. */
static bool save_by_source(const char *directory, const struct modules *modules,
                           struct reporter *reporter)
{
    const struct kept_module *list = BUF_ITEMS(modules->list, const struct kept_module);
    const size_t count = BUF_COUNT(modules->list, struct kept_module);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(list[end].source, list[first].source) == 0)
            end++;
        const char *path = path_in(full_path("."), list[first].source);
        if (!save(file_for(directory, path), list + first, end - first, reporter))
            return false;
    }
    return true;
}

static bool commit(const char *directory, const struct modules *modules, const char *output,
                   struct reporter *reporter)
{
    FOR_EACH_ITEM (const struct kept_module, module, modules->list)
        if (module->compiler[0] && !keep_file_trust_compiler(module->compiler, reporter))
            return false;
    if (!output)
        return save_by_source(directory, modules, reporter);
    return save(file_for(directory, full_path(output)),
                BUF_ITEMS(modules->list, const struct kept_module),
                BUF_COUNT(modules->list, struct kept_module), reporter);
}

/* An output that has been written with no device code, or removed, has lost its modules. A dry run
 * leaves both alone. */
static bool forget(const char *directory, const char *output, const struct stat *before,
                   struct reporter *reporter)
{
    const char *path = file_for(directory, full_path(output));
    struct stat now = {0};

    (void)stat(output, &now);
    if (same_file(&now, before) && same_time(now.st_ctim, before->st_ctim))
        return true;
    return unlink(path) == 0 || errno == ENOENT || report_errno(reporter, path, "remove it");
}

/* What a failed compile has set aside is kept too: the tuner may cure what ptxas refuses. */
int keep_compile(const char *directory, const char *const *command, enum toolkit_kind kind,
                 struct reporter *reporter)
{
    const char *output = find_output(command + 1, kind);
    struct modules modules = modules_new();
    struct stat before = {0};

    /* CMake names the targets of its own test compiles so. */
    if (output && strstr(output, "CMakeFiles/cmTC_"))
        return spawn_become(reporter, command[0], command);
    if (!make_directories(directory, 0777) || access(directory, W_OK) != 0) {
        report_io(reporter, directory, "keep modules there");
        return EXIT_TROUBLE;
    }
    const char *stage = scratch_directory(reporter);
    if (!stage)
        return EXIT_TROUBLE;
    if (output)
        (void)stat(output, &before);
    spawn_set_variable(STAGE_VARIABLE, full_path(stage));
    const int status = spawn_run(reporter, command, NULL);
    bool ok = read_stage(stage, &modules, reporter);
    if (ok && modules.list.length > 0)
        ok = commit(directory, &modules, output, reporter);
    else if (ok && output)
        ok = forget(directory, output, &before, reporter);
    modules_free(&modules);
    scratch_remove();
    if (ok || status != 0)
        return status;
    /* Make would not run this compile again. */
    remove_failed_output(output);
    return EXIT_TROUBLE;
}
