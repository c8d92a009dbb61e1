#include "programs/cli/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/input.h"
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

static bool is_bitcode(const struct input *input)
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
        if (path || errno != ENOENT)
            return path;
    }
    return spawn_find("llvm-dis", NULL);
}

/* Leaves what `program` makes of the input in the file `text`. */
static bool run_disassembler(const struct input *input, struct reporter *reporter,
                             const char *program, int text)
{
    const char *const argv[] = {program, "-", "-o", "-", NULL};
    const int log = scratch_file(reporter);
    int status = -1;

    if (log < 0)
        return false;
    const pid_t child = spawn_start(reporter, argv, (int[]){input->fd, text, log, -1});
    if (child > 0) {
        spawn_wait(child, &status);
        if (status != 0)
            spawn_report_failure(reporter, LB_ERROR, input->name, program, status, log);
    }
    close(log);
    return status == 0;
}

/* Replaces the input with its text. */
static bool disassemble(struct input *input, struct reporter *reporter)
{
    char *program = find_disassembler();

    if (!program) {
        report(reporter, LB_ERROR, "tool", input->name,
               "reading bitcode needs llvm-dis, on PATH or named by LLVM_DIS: %s", strerror(errno));
        return false;
    }
    const int text = scratch_file(reporter);
    bool ok = false;
    if (text >= 0)
        ok = run_disassembler(input, reporter, program, text);
    free(program);
    if (ok)
        ok = input_confirm(input, LB_OK) == LB_OK;
    if (!ok) {
        close_if_open(text);
        return false;
    }
    return input_adopt(input, text);
}

static bool open_ir_as_text(struct input *input, struct reporter *reporter, const char *path)
{
    if (!input_open(input, reporter, path, false))
        return false;
    if (!input_make_seekable(input))
        return false;
    if (is_bitcode(input))
        return disassemble(input, reporter);
    return true;
}

enum exit_status sources_read_ir(struct lb_rules *rules, struct reporter *reporter,
                                 const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    if (open_ir_as_text(&input, reporter, path)) {
        const struct lb_input text = input_for_library(&input);
        status = exit_status_of(input_confirm(&input, lb_rules_read_ir(rules, &text)));
    }
    input_close(&input);
    return status;
}
