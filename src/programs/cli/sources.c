#include "programs/cli/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
        status = exit_status_of(lb_rules_read_yaml(rules, &text));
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
    char magic[4];
    return pread(input->fd, magic, sizeof magic, 0) == (ssize_t)sizeof magic &&
           (memcmp(magic, "BC\xC0\xDE", sizeof magic) == 0 ||
            memcmp(magic, "\xDE\xC0\x17\x0B", sizeof magic) == 0);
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
    const int log = text >= 0 ? scratch_file(reporter) : -1;
    const pid_t child = log >= 0
                            ? spawn_start(reporter, (const char *[]){program, "-", "-o", "-", NULL},
                                          (int[]){input->fd, text, log, -1})
                            : -1;
    int status = -1;
    if (child > 0 && (spawn_wait(child, &status) < 0 || status != 0))
        spawn_report_failure(reporter, LB_ERROR, input->name, program, status, log);
    free(program);
    if (log >= 0)
        close(log);
    if (status != 0 && text >= 0)
        close(text);
    return status == 0 && input_adopt(input, reporter, input->name, text);
}

enum exit_status sources_read_ir(struct lb_rules *rules, struct reporter *reporter,
                                 const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    if (input_open(&input, reporter, path, false) && input_make_seekable(&input, reporter) &&
        (!is_bitcode(&input) || disassemble(&input, reporter))) {
        const struct lb_input text = input_for_library(&input);
        status = exit_status_of(lb_rules_read_ir(rules, &text));
    }
    input_close(&input);
    return status;
}
