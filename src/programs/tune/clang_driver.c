/* What the tuner asks of clang before any tuning.
 *
 * The figures are those of a build only if it runs the build's own clang. An older one refuses the
 * IR, but a newer one reads it without a word, and allocates registers differently. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/cli/llvm.h"
#include "programs/cli/spawn.h"
#include "programs/tune/tuner.h"

/* clang names itself in the metadata, ahead of the libraries that it linked in:
 *
 *     !7 = !{!"Debian clang version 15.0.6"}
 *
 * Returns nothing for IR from another compiler. */
static struct slice release_in_text(struct slice text)
{
    struct slice line;

    while (lbi_text_next_item(&text, '\n', &line)) {
        if (!slice_starts(line, "!"))
            continue;
        const struct slice rest = lbi_text_after(line, "clang version ");
        if (rest.length > 0)
            return slice_head(rest, smaller(slice_find(rest, 0, ' '), slice_find(rest, 0, '"')));
    }
    return slice_of("");
}

static struct slice release_of_writer(const struct module *module)
{
    return module->llvm_release ? slice_of(module->llvm_release)
                                : release_in_text(buf_slice(&module->text));
}

bool clang_find_writer(struct tuner *tuner, struct module *module)
{
    const struct slice release = release_of_writer(module);

    if (options_named_compiler(tuner, &clang_back_end) || lbi_text_leading_number(release) == 0)
        return true;
    char *text = string_of(release);
    const bool ok = llvm_find(&tuner->reporter, "clang", text, NULL, &module->compiler);
    free(text);
    return ok;
}

/* Sets *version to 0 if the answer is no version. */
static bool ask_version(struct tuner *tuner, const struct module *module, uint64_t *version)
{
    struct captured run;
    bool ok = spawn_capture(&tuner->reporter, WORDS(module->compiler, "-dumpversion"), -1, &run);

    if (ok && run.status != 0) {
        spawn_report_failure(&tuner->reporter, LB_ERROR, module->file, module->compiler, run.status,
                             buf_slice(&run.errors));
        ok = false;
    }
    *version = lbi_text_leading_number(buf_slice(&run.output));
    captured_free(&run);
    return ok;
}

static bool check_version(struct tuner *tuner, struct module *module)
{
    const uint64_t writer = lbi_text_leading_number(release_of_writer(module));
    uint64_t reader = 0;

    if (writer > 0 && !ask_version(tuner, module, &reader))
        return false;
    if (reader == 0)
        module->if_compiler_fails = "clang cannot read the IR of a later version; if that is the "
                                    "cause, give --clang the clang or hipcc that wrote it";
    else if (reader != writer)
        report(&tuner->reporter, LB_WARNING, "tool", module->file,
               "clang %" PRIu64 " wrote this, but %s is clang %" PRIu64 ", which may refuse it or "
               "give other figures; pass --clang clang-%" PRIu64 ", or the build's clang or hipcc",
               writer, module->compiler, reader, writer);
    return true;
}

/* The driver has these for HIP source, but not for IR. Each changes which calls are left, or
 * whether a kernel's bounds reach them. clang passes the first, and some versions of hipcc the
 * others. */
static bool add_hip_options(struct tuner *tuner, struct module *module)
{
    static const char *const options[] = {"-amdgpu-internalize-symbols",
                                          "-amdgpu-early-inline-all=true",
                                          "-amdgpu-function-calls=false"};
    char *gpu = string_printf("--offload-arch=%s", module->gpu.name);
    struct captured commands;
    const bool ok =
        spawn_capture(&tuner->reporter,
                      WORDS(module->compiler, "-###", gpu, "--cuda-device-only", "-nogpuinc",
                            "-nogpulib", "-O3", "-c", "-x", "hip", "/dev/null"),
                      -1, &commands);

    for (size_t i = 0; ok && i < COUNT_OF(options); i++)
        if (lbi_text_contains(buf_slice(&commands.errors), options[i]))
            words_add_all(&module->options, WORDS("-mllvm", options[i]));
    captured_free(&commands);
    free(gpu);
    return ok;
}

bool clang_ask_driver(struct tuner *tuner, struct module *module)
{
    /* Only the kernels of OpenCL describe their arguments. */
    const bool is_opencl = lbi_text_contains(buf_slice(&module->text), " !kernel_arg_addr_space ");

    if (!check_version(tuner, module))
        return false;
    if (module->kept_gpu)
        kept_add_clang_options(tuner, module);
    return module->kept_gpu || is_opencl || add_hip_options(tuner, module);
}
