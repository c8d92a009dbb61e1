/* A build tool knows what a compiler lists as an object's dependencies. A compiler cache knows the
 * compiler's file, its options, and what its preprocessor prints. None of them sees the rules, so
 * the stand-in adds `-include stamp.h -DLAUNCHBOUNDS_STAMP=NAME`, where NAME holds a hash of them:
 *
 *     #line 1 "/path/of/bounds.yaml"
 *     struct LAUNCHBOUNDS_STAMP;
 *
 * The line marker makes the rules file a source of the preprocessed text. nvcc lists it as a
 * dependency, and ccache's direct mode watches it. The declaration puts the hash into that text,
 * which is the key of ccache's other mode and of sccache, and it generates no code.
 *
 * The header holds no hash, because ccache does not cache a compile whose header has just been
 * written. It changes only when the toolkit is made again with other rules files. */
#include "programs/wrap/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/table.h"
#include "programs/cli/new_string.h"
#include "programs/wrap/entries.h"

#define STAMP_MACRO "LAUNCHBOUNDS_STAMP"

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

static void print_header(FILE *stream, const struct words *rules, bool is_for_environment)
{
    (void)fputs("/* Makes GPU code depend on its launchbounds rules. */\n", stream);
    /* ccache's direct mode does not see the environment, and would give this result to a compile
     * with other rules. It stores nothing that mentions the time. */
    if (is_for_environment)
        (void)fputs("/* __TIME__ keeps this out of ccache's direct mode. */\n", stream);
    (void)fputs("#if defined __CUDACC__ || defined __HIP__ || defined __AMDGPU__ || "
                "defined __CUDA__ || defined __NVPTX__\n"
                "#ifndef __ASSEMBLER__\n"
                "struct " STAMP_MACRO ";\n",
                stream);
    for (size_t i = 0; i < rules->count; i++) {
        (void)fputs("#line 1 ", stream);
        print_quoted(stream, rules->list[i]);
        (void)fputs("\nstruct " STAMP_MACRO ";\n", stream);
    }
    (void)fputs("#endif\n#endif\n", stream);
}

/* This and the next leave the cause of a failure in errno. */
static bool write_header(const char *path, const struct words *rules, bool is_for_environment)
{
    struct gathered header;

    if (!path || !gathered_open(&header))
        return false;
    print_header(header.stream, rules, is_for_environment);
    bool ok = gathered_flush(&header);
    if (ok)
        ok = entry_write(AT_FDCWD, path, gathered_slice(&header), 0666);
    gathered_free(&header);
    return ok;
}

/* A device, such as /dev/null, is nothing to depend on. */
static bool list_rules_files(const struct wrap_settings *settings, struct words *rules)
{
    struct stat status;

    for (size_t i = 0; i < settings->rules.count; i++) {
        const char *path = settings->rules.list[i];
        if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
            words_take(rules, path_absolute(path));
    }
    return !rules->is_out_of_memory;
}

static char *header_path(const struct wrap_settings *settings, const char *name)
{
    return string_printf("%s/" SETTINGS_DIRECTORY "/%s", settings->toolkit, name);
}

bool stamp_write_headers(const struct wrap_settings *settings, struct reporter *reporter)
{
    char *own = header_path(settings, toolkit_header);
    char *without_files = header_path(settings, header_without_files);
    const struct words none = {0};
    struct words rules = {0};
    bool ok = list_rules_files(settings, &rules);

    if (ok)
        ok = write_header(own, &rules, false);
    if (ok)
        ok = write_header(without_files, &none, true);
    if (!ok)
        report_io(reporter, settings->toolkit, "write the stamp");
    words_free(&rules);
    free(without_files);
    free(own);
    return ok;
}

static uint64_t hash_after(uint64_t earlier, struct slice bytes)
{
    const uint64_t both[] = {earlier, lbi_table_hash(bytes)};
    return lbi_table_hash(slice_make(both, sizeof both));
}

/* Each list of files gets a header of its own, since builds with different lists may run at once.
 */
static char *header_for_environment(const struct wrap_settings *settings, const struct words *rules)
{
    uint64_t hash = 0;
    char name[32];

    for (size_t i = 0; i < rules->count; i++)
        hash = hash_after(hash, slice_of(rules->list[i]));
    (void)snprintf(name, sizeof name, "stamp-%016" PRIx64 ".h", hash);
    char *path = header_path(settings, name);
    if (write_header(path, rules, true))
        return path;
    free(path);
    return header_path(settings, header_without_files);
}

/* A file that cannot be read is reported by the step that needs the rules, and a link needs none.
 */
static bool hash_rules(const struct words *rules, uint64_t *hash)
{
    *hash = hash_after(0, slice_of(lb_version()));
    for (size_t i = 0; i < rules->count; i++) {
        struct gathered file;
        bool is_out_of_memory = false;
        if (entry_read(AT_FDCWD, rules->list[i], &file))
            *hash = hash_after(*hash, gathered_slice(&file));
        else
            is_out_of_memory = errno == ENOMEM;
        gathered_free(&file);
        if (is_out_of_memory)
            return false;
    }
    return true;
}

bool stamp_read(struct stamp *stamp, const struct wrap_settings *settings,
                struct reporter *reporter)
{
    struct words rules = {0};

    *stamp = (struct stamp){0};
    bool ok = list_rules_files(settings, &rules);
    if (ok)
        ok = hash_rules(&rules, &stamp->hash);
    if (ok) {
        (void)snprintf(stamp->definition, sizeof stamp->definition,
                       "-D" STAMP_MACRO "=launchbounds_rules_%016" PRIx64, stamp->hash);
        if (settings->has_rules_from_environment)
            words_take(&stamp->files, header_for_environment(settings, &rules));
        else
            words_take(&stamp->files, header_path(settings, toolkit_header));
        for (size_t i = 0; i < rules.count; i++)
            words_add(&stamp->files, rules.list[i]);
        ok = !stamp->files.is_out_of_memory;
    }
    if (!ok)
        report_io(reporter, NULL, "make the stamp of the rules");
    words_free(&rules);
    return ok;
}

const char *stamp_header(const struct stamp *stamp)
{
    return stamp->files.list[0];
}

void stamp_free(struct stamp *stamp)
{
    words_free(&stamp->files);
}
