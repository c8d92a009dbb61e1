/* A build tool knows what a compiler lists as an object's dependencies. A compiler cache knows the
 * compiler's file, its options, and what its preprocessor prints. None of them sees the rules, so
 * the stand-in adds `-include stamp.h -DLAUNCHBOUNDS_STAMP=NAME`, where NAME holds a hash of them:
 *
 *     #line 1 "/path/of/bounds.yaml"
 *     struct LAUNCHBOUNDS_STAMP;
 *
 * The line marker makes the rules file a source of the preprocessed text, so nvcc lists it as a
 * dependency. The real compiler and the wrapper are listed in the same way. The declaration puts
 * the hash into that text, which is the key of ccache and sccache, and it generates no code.
 *
 * The header holds no hash, because ccache does not cache a compile whose header has just been
 * written. It changes only when the toolkit is made again with other settings. */
#include "programs/wrap/stamp.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/table.h"
#include "programs/cli/memory.h"
#include "programs/wrap/entries.h"

#define STAMP_MACRO "LAUNCHBOUNDS_STAMP"
#define COMPILER_MACRO "LAUNCHBOUNDS_COMPILER"

static const char toolkit_header[] = "stamp.h";
/* For rules from the environment, in a toolkit that cannot be written to. */
static const char header_without_files[] = "stamp-without-files.h";

/* As a C string literal. A question mark could start a trigraph. */
static void print_quoted(FILE *stream, const char *text)
{
    (void)fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || strchr("\"\\?", *at))
            (void)fprintf(stream, "\\%03o", *at);
        else
            (void)fputc(*at, stream);
    }
    (void)fputc('"', stream);
}

/* The direct mode of ccache and sccache answers without running the stand-in, so it cannot see the
 * environment, or the compiler behind a script. It stores nothing that mentions the time. */
static bool make_header(struct gathered *header, const char *real, const struct strings *files)
{
    if (!gathered_open(header))
        return false;
    (void)fprintf(header->stream,
                  "/* Makes GPU code depend on its launchbounds rules, and on compiler %016" PRIx64
                  ". */\n",
                  lbi_table_hash(slice_of(real)));
    (void)fputs("/* __TIME__ keeps this out of ccache's direct mode. */\n"
                "#ifndef __ASSEMBLER__\n"
                "#ifdef " COMPILER_MACRO "\n"
                "struct " COMPILER_MACRO ";\n"
                "#endif\n"
                "#if defined __CUDACC__ || defined __HIP__ || defined __AMDGPU__ || "
                "defined __CUDA__ || defined __NVPTX__\n"
                "struct " STAMP_MACRO ";\n",
                header->stream);
    for (size_t i = 0; i < files->count; i++) {
        (void)fputs("#line 1 ", header->stream);
        print_quoted(header->stream, files->list[i]);
        (void)fputs("\nstruct " STAMP_MACRO ";\n", header->stream);
    }
    (void)fputs("#endif\n#endif\n", header->stream);
    return gathered_flush(header);
}

static char *setting_path(const struct wrap_settings *settings, const char *name)
{
    return string_printf("%s/" SETTINGS_DIRECTORY "/%s", settings->toolkit, name);
}

/* Leaves out a program that a toolkit lacks, or that Make could not read: the real compiler does
 * not list itself either. Takes over `path`. */
static void list_program(struct strings *files, char *path, enum depfile_writer writer)
{
    if (!path || path_is_regular_file(path)) {
        char *name = path ? depfile_name(path, writer) : NULL;
        if (name || errno != EILSEQ)
            strings_take(files, name);
    }
    free(path);
}

static void list_programs(const struct wrap_settings *settings, enum depfile_writer writer,
                          struct strings *files)
{
    /* A toolkit of hip-wrap has only the first two. */
    const char *const links[] = {settings->tool->setting, SETTINGS_WRAPPER, "../bin/" REAL_NVCC,
                                 "cicc"};

    for (size_t i = 0; i < COUNT_OF(links); i++)
        list_program(files, setting_path(settings, links[i]), writer);
}

static bool report_unreadable_name(const char *path, enum depfile_writer writer,
                                   struct reporter *reporter)
{
    if (errno != EILSEQ)
        return report_errno(reporter, path, "name it as a dependency");
    report(reporter, LB_ERROR, "usage", path,
           "Make cannot read the '%c' of this path in a dependency file, and would miss a changed "
           "rule; give it another path",
           *strpbrk(path, depfile_bad_characters(writer)));
    return false;
}

static bool list_rules_file(const struct wrap_settings *settings, size_t index,
                            enum depfile_writer writer, struct strings *files,
                            struct reporter *reporter)
{
    char *path = path_absolute(settings->rules.list[index]);

    if (!path)
        return report_errno(reporter, settings->rules.list[index], "find its full path");
    char *name = depfile_name(path, writer);
    if (!name && errno == EILSEQ && !settings->has_rules_from_environment) {
        const struct link_name link_name = wrap_settings_rules_name(index);
        char *link = setting_path(settings, link_name.text);
        name = link ? depfile_name(link, writer) : NULL;
        free(link);
    }
    const bool ok = name || report_unreadable_name(path, writer, reporter);
    strings_take(files, name);
    free(path);
    return ok;
}

/* A device, such as /dev/null, is nothing to depend on. */
static bool list_files(const struct wrap_settings *settings, enum depfile_writer writer,
                       struct strings *files, struct reporter *reporter)
{
    struct stat status;

    /* The time of this one is that of the last change to the settings. */
    char *header = setting_path(settings, toolkit_header);
    strings_take(files, header ? depfile_name(header, writer) : NULL);
    free(header);
    list_programs(settings, writer, files);
    for (size_t i = 0; i < settings->rules.count; i++) {
        if (stat(settings->rules.list[i], &status) == 0 && !S_ISREG(status.st_mode))
            continue;
        if (!list_rules_file(settings, i, writer, files, reporter))
            return false;
    }
    return !files->is_out_of_memory || report_no_memory(reporter);
}

bool stamp_write_headers(const struct wrap_settings *settings, struct reporter *reporter,
                         bool (*write)(void *user, const char *path, struct slice text), void *user)
{
    const char *const names[] = {toolkit_header, header_without_files};
    struct strings files = {0};
    bool ok = list_files(settings, NO_DEPFILE, &files, reporter);

    for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
        struct gathered header = {0};
        char *path = setting_path(settings, names[i]);
        if (path && make_header(&header, settings->real, &files))
            ok = write(user, path, gathered_slice(&header));
        else
            ok = report_no_memory(reporter);
        gathered_free(&header);
        free(path);
        strings_free(&files);
    }
    strings_free(&files);
    return ok;
}

static uint64_t hash_after(uint64_t earlier, struct slice bytes)
{
    const uint64_t both[] = {earlier, lbi_table_hash(bytes)};
    return lbi_table_hash(slice_make(both, sizeof both));
}

/* By size and time, as ccache knows a compiler. */
static uint64_t hash_program(uint64_t earlier, const char *path)
{
    struct stat status;

    if (!path || stat(path, &status) != 0)
        return earlier;
    const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_after(earlier, slice_make(facts, sizeof facts));
}

/* Fails only for lack of memory. A file that cannot be read is reported by the step that needs the
 * rules, and a link needs none. */
static bool hash_rules_file(uint64_t *hash, const char *path)
{
    struct gathered file;
    struct stat status;
    struct timespec now = {0};
    const bool is_read = entry_read(path, &file);
    const bool ok = is_read || errno != ENOMEM;

    if (is_read) {
        *hash = hash_after(*hash, gathered_slice(&file));
    } else if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode)) {
        /* The rules in a pipe are not known yet, so no stored result will do. */
        (void)clock_gettime(CLOCK_REALTIME, &now);
        const int64_t once[] = {now.tv_sec, now.tv_nsec, getpid()};
        *hash = hash_after(*hash, slice_make(once, sizeof once));
    }
    gathered_free(&file);
    return ok;
}

bool stamp_hash(const struct wrap_settings *settings, uint64_t *hash, struct reporter *reporter)
{
    struct strings programs = {0};

    if (settings->toolkit)
        list_programs(settings, NO_DEPFILE, &programs);
    bool ok = !programs.is_out_of_memory;
    *hash = hash_program(hash_after(0, slice_of(lb_version())), settings->real);
    for (size_t i = 0; i < programs.count; i++)
        *hash = hash_program(*hash, programs.list[i]);
    for (size_t i = 0; ok && i < settings->rules.count; i++)
        ok = hash_rules_file(hash, settings->rules.list[i]);
    strings_free(&programs);
    return ok || report_no_memory(reporter);
}

char *stamp_define_compiler(const struct wrap_settings *settings, const char *program)
{
    return string_printf("-D" COMPILER_MACRO "=launchbounds_compiler_%016" PRIx64,
                         hash_program(hash_program(0, settings->real), program));
}

/* The path of a header with this text, or NULL with errno set. Where the toolkit's own will not do,
 * each text gets a file, since builds with different lists may run at once. */
static char *find_header(const struct wrap_settings *settings, struct slice text)
{
    char *path = setting_path(settings, toolkit_header);
    char name[32];

    if (!path || entry_is_file_with(path, text))
        return path;
    free(path);
    (void)snprintf(name, sizeof name, "stamp-%016" PRIx64 ".h", lbi_table_hash(text));
    path = setting_path(settings, name);
    if (!path || entry_write(path, text, 0666))
        return path;
    free(path);
    return NULL;
}

static bool has_full_paths(const struct wrap_settings *settings, enum depfile_writer writer)
{
    for (size_t i = 0; i < settings->rules.count; i++)
        if (strpbrk(settings->rules.list[i], depfile_bad_characters(writer)))
            return false;
    return !strpbrk(settings->toolkit, depfile_bad_characters(writer));
}

static bool choose_header(struct stamp *stamp, const struct wrap_settings *settings,
                          enum depfile_writer writer, struct reporter *reporter)
{
    struct gathered header;
    char *path = NULL;

    if (make_header(&header, settings->real, &stamp->files))
        path = find_header(settings, gathered_slice(&header));
    gathered_free(&header);
    /* The toolkit cannot be written to. Its own header has its own rules, by their full paths. A
     * cache needs only the hash, and clang is given its dependencies as options. */
    if (!path && !settings->has_rules_from_environment && has_full_paths(settings, writer))
        path = setting_path(settings, toolkit_header);
    else if (!path && writer != DEPFILE_OF_NVCC)
        path = setting_path(settings, header_without_files);
    if (!path)
        return report_errno(reporter, settings->toolkit,
                            "write the header that tells Make of the rules");
    stamp->header = depfile_name(path, writer);
    free(path);
    return stamp->header || report_no_memory(reporter);
}

bool stamp_read(struct stamp *stamp, const struct wrap_settings *settings,
                enum depfile_writer writer, struct reporter *reporter)
{
    uint64_t hash = 0;

    *stamp = (struct stamp){.toolkit = depfile_name(settings->toolkit, writer)};
    if (!stamp->toolkit)
        return report_unreadable_name(settings->toolkit, writer, reporter);
    if (!stamp_hash(settings, &hash, reporter))
        return false;
    (void)snprintf(stamp->definition, sizeof stamp->definition,
                   "-D" STAMP_MACRO "=launchbounds_rules_%016" PRIx64, hash);
    if (!list_files(settings, writer, &stamp->files, reporter))
        return false;
    return choose_header(stamp, settings, writer, reporter);
}

void stamp_free(struct stamp *stamp)
{
    strings_free(&stamp->files);
    free(stamp->header);
    free(stamp->toolkit);
}
