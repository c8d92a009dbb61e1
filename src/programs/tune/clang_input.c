/* The figures are those of a build only if the tuner runs the build's own clang. An older one
 * refuses the IR, but a newer one reads it without a word, and allocates registers differently. */
#include "programs/tune/clang_input.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/sources.h"
#include "programs/cli/spawn.h"
#include "programs/tune/whole_file.h"

static const char if_too_old[] = "clang cannot read the IR of a later version; if that is the "
                                 "cause, give --clang the clang or hipcc that wrote it";

bool clang_input_prepare(struct tuner *tuner)
{
    /* A stand-in from hip-wrap, which may well be first on PATH, would apply its rules to every
     * candidate. This overrides them. */
    if (setenv("LAUNCHBOUNDS_RULES", "/dev/null", 1) != 0)
        return report_no_memory(tuner->reporter);
    if (sources_bitcode_to_text(&tuner->input, tuner->compiler))
        return true;
    report(tuner->reporter, LB_NOTE, "tool", tuner->input.name,
           "bitcode must be that of the device, and --clang the clang or hipcc that wrote it");
    return false;
}

/* The number that the text starts with, or 0. */
static uint64_t major_version(struct slice text)
{
    uint64_t version = 0;
    size_t end = 0;

    while (is_digit(slice_at(text, end)))
        end++;
    return lbi_text_digits(slice_range(text, 0, end), 10, &version) ? version : 0;
}

/* clang names itself in the metadata, ahead of the libraries that it linked in:
 *
 *     !7 = !{!"Debian clang version 15.0.6"}
 *
 * Returns 0 for IR from another compiler. */
static uint64_t version_of_writer(struct slice text)
{
    static const char words[] = "clang version ";
    struct slice line;

    while (lbi_text_next_item(&text, '\n', &line)) {
        if (!slice_starts(line, "!"))
            continue;
        const size_t at = lbi_text_search(line, 0, words);
        if (at < line.length)
            return major_version(slice_from(line, at + strlen(words)));
    }
    return 0;
}

/* Sets *version to 0 if the answer is no version. */
static bool ask_version(struct tuner *tuner, uint64_t *version)
{
    const char *const argv[] = {tuner->compiler, "-dumpversion", NULL};
    struct captured run;
    bool ok = spawn_capture(tuner->reporter, argv, -1, &run);

    if (ok && run.status != 0) {
        spawn_report_failure(tuner->reporter, LB_ERROR, tuner->input.name, argv[0], run.status,
                             buf_slice(&run.errors));
        ok = false;
    }
    *version = major_version(buf_slice(&run.output));
    captured_free(&run);
    return ok;
}

bool clang_input_check_version(struct tuner *tuner, struct module *module)
{
    const uint64_t writer = version_of_writer(buf_slice(&module->text));
    uint64_t reader = 0;

    if (writer > 0 && !ask_version(tuner, &reader))
        return false;
    if (reader == 0)
        module->if_compiler_fails = if_too_old;
    else if (reader != writer)
        report(tuner->reporter, LB_WARNING, "tool", tuner->input.name,
               "clang %" PRIu64 " wrote this, but %s is clang %" PRIu64 ", which may refuse it or "
               "give other figures; pass --clang clang-%" PRIu64 ", or the build's clang or hipcc",
               writer, tuner->compiler, reader, writer);
    return true;
}

/* The commands that the driver would run for a HIP source. It prints them on standard error. */
static bool ask_commands(struct tuner *tuner, const struct module *module, struct buf *commands)
{
    char gpu[96];
    const char *const argv[] = {tuner->compiler,
                                "-###",
                                gpu,
                                "--cuda-device-only",
                                "-nogpuinc",
                                "-nogpulib",
                                "-O3",
                                "-c",
                                "-x",
                                "hip",
                                "/dev/null",
                                NULL};
    const int log = scratch_file(tuner->reporter);

    if (log < 0)
        return false;
    (void)snprintf(gpu, sizeof gpu, "--offload-arch=%s", module->gpu);
    const pid_t id = spawn_start(tuner->reporter, argv, (const int[]){log, log, log, -1});
    const bool ok = id > 0 &&
                    (spawn_wait(id, NULL) == id ||
                     report_errno(tuner->reporter, tuner->compiler, "wait for it")) &&
                    whole_file_read(tuner->reporter, tuner->compiler, log, commands);
    close(log);
    return ok;
}

/* Each changes which calls are left, or whether a kernel's bounds reach them. clang passes the
 * first, and some versions of hipcc the others. */
bool clang_input_add_hip_options(struct tuner *tuner, struct module *module)
{
    static const char *const options[] = {"-amdgpu-internalize-symbols",
                                          "-amdgpu-early-inline-all=true",
                                          "-amdgpu-function-calls=false"};
    struct buf commands = buf_new(tuner->memory);

    /* Only the kernels of OpenCL describe their arguments. */
    if (lbi_text_contains(buf_slice(&module->text), " !kernel_arg_addr_space "))
        return true;
    const bool ok = ask_commands(tuner, module, &commands);
    for (size_t i = 0; ok && i < COUNT_OF(options); i++) {
        if (lbi_text_contains(buf_slice(&commands), options[i])) {
            argv_add(&module->options, "-mllvm");
            argv_add(&module->options, options[i]);
        }
    }
    lbi_buf_free(&commands);
    return ok;
}
