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
 * clang takes its dependencies as -fdepfile-entry, so it gets the header only for a cache's -E.
 *
 * The header holds no hash of the rules, because ccache does not cache a compile whose header has
 * just been written. It changes only when the toolkit is made again with other settings. */
#include <time.h>
#include <unistd.h>

#include "base/table.h"
#include "programs/cli/output.h"
#include "programs/wrap/toolkit.h"

#define STAMP_MACRO "LAUNCHBOUNDS_STAMP"
#define COMPILER_MACRO "LAUNCHBOUNDS_COMPILER"

static const char toolkit_header[] = "stamp.h";
/* For rules from the environment, in a toolkit that cannot be written to. */
static const char header_without_files[] = "stamp-without-files.h";

/* ---- The files that an object depends on ---- */

/* Make reads a dependency file as a makefile, where a path with = in it turns the whole list into
 * an assignment. Both compilers escape a space. clang also escapes # and $, and writes a backslash
 * as a slash. */
static const char *find_unreadable(const char *path, enum depfile_writer writer)
{
    static const char *const characters[] = {
        [NO_DEPFILE] = "", [DEPFILE_OF_CLANG] = "=:;|\\\t\n", [DEPFILE_OF_NVCC] = "=:;|\\\t\n#$"};

    return strpbrk(path, characters[writer]);
}

/* `here` has no links in it, so ".." leads where its text says. Both end with a slash. */
static const char *relative_path(const char *path, const char *here)
{
    /* The dot keeps a leading - or ~ from meaning anything. */
    const char *up = "./";
    size_t shared = 0;

    for (size_t i = 0; here[i] && here[i] == path[i]; i++)
        if (here[i] == '/')
            shared = i + 1;
    for (const char *at = strchr(here + shared, '/'); at; at = strchr(at + 1, '/'))
        up = kept(string_printf("%s../", up));
    char *way = string_printf("%s%s", up, path + shared);
    way[strlen(way) - 1] = '\0';
    return kept(way);
}

/* The absolute `path` if Make can read it, or else the way there from the working directory. NULL
 * if it can read neither. */
static const char *depfile_name(const char *path, enum depfile_writer writer)
{
    if (!find_unreadable(path, writer))
        return path;
    const char *here = kept(path_resolve("."));
    const char *way = here ? relative_path(path_in(path, ""), path_in(here, "")) : path;
    return find_unreadable(way, writer) ? NULL : way;
}

static bool report_unreadable(const char *path, enum depfile_writer writer,
                              struct reporter *reporter)
{
    report(reporter, LB_ERROR, "usage", path,
           "Make cannot read the '%c' of this path in a dependency file, and would miss a changed "
           "rule; give it another path",
           *find_unreadable(path, writer));
    return false;
}

/* Leaves out a program that a toolkit lacks, or that Make could not read: the real compiler does
 * not list itself either. */
static void list_programs(const struct settings *settings, enum depfile_writer writer,
                          struct words *files)
{
    /* A toolkit of clang has only the first two. */
    const char *const links[] = {real_tool_link(settings->kind), "wrapper", "../bin/" REAL_NVCC,
                                 "cicc"};

    for (size_t i = 0; i < COUNT_OF(links); i++) {
        const char *path = setting_path(settings->toolkit, links[i]);
        const char *name = path_is_regular_file(path) ? depfile_name(path, writer) : NULL;
        if (name)
            words_add(files, name);
    }
}

static bool list_rules_file(const struct settings *settings, size_t index,
                            enum depfile_writer writer, struct words *files,
                            struct reporter *reporter)
{
    const char *path = absolute_path(settings->rules.list[index], reporter);
    struct stat status;

    if (!path)
        return false;
    /* A device, such as /dev/null, is nothing to depend on. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return true;
    const char *name = depfile_name(path, writer);
    if (!name && !settings->has_rules_from_environment)
        name = depfile_name(setting_path(settings->toolkit, rules_link(index)), writer);
    if (!name)
        return report_unreadable(path, writer, reporter);
    words_add(files, name);
    return true;
}

static bool list_files(const struct settings *settings, enum depfile_writer writer,
                       struct words *files, struct reporter *reporter)
{
    /* The time of this one is that of the last change to the settings. */
    const char *header = depfile_name(setting_path(settings->toolkit, toolkit_header), writer);

    if (!header)
        return report_unreadable(settings->toolkit, writer, reporter);
    words_add(files, header);
    list_programs(settings, writer, files);
    for (size_t i = 0; i < settings->rules.count; i++)
        if (!list_rules_file(settings, i, writer, files, reporter))
            return false;
    return true;
}

/* ---- The hash ---- */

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

/* Of what the text says, so that a new comment still hits a cache. 0 if it has a mistake. */
static uint64_t fingerprint_of(struct slice text)
{
    const struct lb_input input = {
        .size = sizeof input, .name = "", .data = text.data, .length = text.length};
    struct lb_ctx *ctx = must(lb_ctx_new(NULL, NULL));
    struct lb_rules *rules = must(lb_rules_new(ctx));

    if (lb_rules_read_yaml(rules, &input) == LB_ERR_MEMORY)
        out_of_memory();
    const uint64_t fingerprint = lb_rules_fingerprint(rules);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return fingerprint;
}

/* A file that is wrong or cannot be read is reported by the step that needs the rules; a link needs
 * none. */
static uint64_t hash_rules_file(uint64_t hash, const char *path)
{
    struct buf text = new_buf();
    struct stat status;
    struct timespec now = {0};

    if (read_regular_file(path, &text)) {
        const uint64_t fingerprint = fingerprint_of(buf_slice(&text));
        hash = hash_after(hash, slice_make(&fingerprint, sizeof fingerprint));
    } else if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode)) {
        /* The rules in a pipe are not known yet, so no stored result will do. */
        (void)clock_gettime(CLOCK_REALTIME, &now);
        const int64_t once[] = {now.tv_sec, now.tv_nsec, getpid()};
        hash = hash_after(hash, slice_make(once, sizeof once));
    }
    lbi_buf_free(&text);
    return hash;
}

uint64_t stamp_hash(const struct settings *settings)
{
    uint64_t hash = hash_program(hash_after(0, slice_of(lb_version())), settings->real);
    struct words programs = {0};

    if (settings->toolkit)
        list_programs(settings, NO_DEPFILE, &programs);
    for (size_t i = 0; i < programs.count; i++)
        hash = hash_program(hash, programs.list[i]);
    for (size_t i = 0; i < settings->rules.count; i++)
        hash = hash_rules_file(hash, settings->rules.list[i]);
    words_free(&programs);
    return hash;
}

const char *stamp_define_compiler(const struct settings *settings, const char *program)
{
    return kept(string_printf("-D" COMPILER_MACRO "=launchbounds_compiler_%016" PRIx64,
                              hash_program(hash_program(0, settings->real), program)));
}

/* ---- The header ---- */

/* For the inside of a C string literal. A question mark could start a trigraph. */
static void append_escaped(struct buf *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || strchr("\"\\?", *at))
            lbi_buf_printf(out, "\\%03o", *at);
        else
            lbi_buf_append(out, at, 1);
    }
}

/* The direct mode of ccache and sccache answers without running the stand-in, so it cannot see the
 * environment, or the compiler behind a script. It stores nothing that mentions the time. */
static struct slice header_text(const struct settings *settings, const char *const *files)
{
    struct buf text = new_buf();

    lbi_buf_printf(&text,
                   "/* Makes GPU code depend on its launchbounds rules, and on compiler %016" PRIx64
                   ". */\n"
                   "/* __TIME__ keeps this out of ccache's direct mode. */\n"
                   "#ifndef __ASSEMBLER__\n"
                   "#ifdef " COMPILER_MACRO "\n"
                   "struct " COMPILER_MACRO ";\n"
                   "#endif\n"
                   "#if defined __CUDACC__ || defined __HIP__ || defined __AMDGPU__ || "
                   "defined __CUDA__ || defined __NVPTX__\n"
                   "struct " STAMP_MACRO ";\n",
                   lbi_table_hash(slice_of(settings->real)));
    for (; files && *files; files++) {
        lbi_buf_append_text(&text, "#line 1 \"");
        append_escaped(&text, *files);
        lbi_buf_append_text(&text, "\"\nstruct " STAMP_MACRO ";\n");
    }
    lbi_buf_append_text(&text, "#endif\n#endif\n");
    return slice_of(kept_text(&text));
}

bool stamp_write_headers(const struct settings *settings, struct journal *journal)
{
    struct words files = {0};
    const bool ok = list_files(settings, NO_DEPFILE, &files, journal->reporter) &&
                    journal_write(journal, setting_path(settings->toolkit, toolkit_header),
                                  header_text(settings, files.list), false) &&
                    journal_write(journal, setting_path(settings->toolkit, header_without_files),
                                  header_text(settings, NULL), false);

    words_free(&files);
    return ok;
}

/* The path of a header with this text, or NULL with errno set. Where the toolkit's own will not do,
 * each text gets a file, since builds with different lists may run at once. */
static const char *find_header(const char *toolkit, struct slice text)
{
    const char *path = setting_path(toolkit, toolkit_header);
    struct buf unshown = new_buf();
    struct reporter silent = {.program = "", .held = &unshown};

    if (is_file_with(path, text))
        return path;
    path =
        setting_path(toolkit, kept(string_printf("stamp-%016" PRIx64 ".h", lbi_table_hash(text))));
    if (is_file_with(path, text))
        return path;
    const bool ok = output_save(&(struct output){.reporter = &silent, .path = path}, text);
    lbi_buf_free(&unshown);
    return ok ? path : NULL;
}

static bool has_full_paths(const struct settings *settings, enum depfile_writer writer)
{
    for (size_t i = 0; i < settings->rules.count; i++)
        if (find_unreadable(settings->rules.list[i], writer))
            return false;
    return !find_unreadable(settings->toolkit, writer);
}

bool stamp_make(struct stamp *stamp, const struct settings *settings, enum depfile_writer writer,
                struct reporter *reporter)
{
    const char *toolkit = settings->toolkit;

    *stamp = (struct stamp){.toolkit = depfile_name(toolkit, writer)};
    if (!stamp->toolkit)
        return report_unreadable(toolkit, writer, reporter);
    stamp->definition = kept(
        string_printf("-D" STAMP_MACRO "=launchbounds_rules_%016" PRIx64, stamp_hash(settings)));
    if (!list_files(settings, writer, &stamp->files, reporter))
        return false;
    const char *header = find_header(toolkit, header_text(settings, stamp->files.list));
    /* The toolkit cannot be written to. Its own header has its own rules, by their full paths. A
     * cache needs only the hash, and clang is given its dependencies as options. */
    if (!header && !settings->has_rules_from_environment && has_full_paths(settings, writer))
        header = setting_path(toolkit, toolkit_header);
    else if (!header && writer != DEPFILE_OF_NVCC)
        header = setting_path(toolkit, header_without_files);
    if (!header)
        return report_errno(reporter, toolkit, "write the header that tells Make of the rules");
    stamp->header = depfile_name(header, writer);
    return stamp->header || report_unreadable(toolkit, writer, reporter);
}
