#include "programs/cli/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/spawn.h"

enum { NEWEST_LLVM = 40, OLDEST_LLVM = 10 };

enum exit_status sources_read_rules(struct lb_rules *rules, struct reporter *reporter,
                                    const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    if (input_open(&input, reporter, path, false)) {
        const struct lb_input text = input_for_library(&input);
        status = exit_status_of(input_confirm(&input, lb_rules_read_yaml(rules, &text)));
    }
    input_close(&input);
    return status;
}

enum exit_status sources_read_all_rules(struct lb_rules *rules, struct reporter *reporter,
                                        const char *const *paths, size_t count)
{
    enum exit_status status = EXIT_CLEAN;

    for (size_t i = 0; status == EXIT_CLEAN && i < count; i++)
        status = sources_read_rules(rules, reporter, paths[i]);
    return status;
}

bool sources_is_bitcode(const struct input *input)
{
    char start[8];
    const ssize_t length = pread(input->fd, start, sizeof start, 0);

    return length > 0 && is_llvm_bitcode(slice_make(start, (size_t)length));
}

/* The newest, because it reads the bitcode of all that came before. */
static char *find_disassembler(void)
{
    const char *chosen = getenv("LLVM_DIS");

    if (chosen && chosen[0])
        return spawn_find(chosen, NULL);
    for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
        char name[32];
        (void)snprintf(name, sizeof name, "llvm-dis-%d", version);
        char *path = spawn_find(name, NULL);
        if (path)
            return path;
    }
    return spawn_find("llvm-dis", NULL);
}

/* Replaces the input with what the command makes of it. */
static bool convert(struct input *input, const char *const *argv)
{
    struct captured run;
    bool ok = spawn_capture(input->reporter, argv, input->fd, &run);

    if (ok && run.status != 0)
        spawn_report_failure(input->reporter, LB_ERROR, input->name, argv[0], run.status,
                             buf_slice(&run.errors));
    ok = ok && run.status == 0 && input_confirm(input, LB_OK) == LB_OK &&
         input_replace(input, buf_slice(&run.output));
    captured_free(&run);
    return ok;
}

bool sources_bitcode_to_text(struct input *input, const char *clang)
{
    if (!sources_is_bitcode(input))
        return true;
    /* clang could not read the text of a later llvm-dis. It would only warn of bitcode for another
     * target, such as the host's, which -save-temps leaves too. */
    if (clang)
        return convert(input, WORDS(clang, "--target=amdgcn-amd-amdhsa", "-Werror=override-module",
                                    "-nogpulib", "-S", "-emit-llvm", "-Xclang",
                                    "-disable-llvm-passes", "-x", "ir", "-", "-o", "-"));
    char *program = find_disassembler();
    if (!program)
        report(input->reporter, LB_ERROR, "tool", input->name,
               "reading bitcode needs llvm-dis, on PATH or named by LLVM_DIS: %s", strerror(errno));
    const bool ok = program && convert(input, WORDS(program, "-", "-o", "-"));
    free(program);
    return ok;
}

enum exit_status sources_read_ir(struct lb_rules *rules, struct reporter *reporter,
                                 const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    if (input_open(&input, reporter, path, false) && input_make_seekable(&input) &&
        sources_bitcode_to_text(&input, NULL)) {
        const struct lb_input text = input_for_library(&input);
        status = exit_status_of(input_confirm(&input, lb_rules_read_ir(rules, &text)));
    }
    input_close(&input);
    return status;
}
