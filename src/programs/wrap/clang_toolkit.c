/* The toolkit of clang or hipcc: one stand-in, under the name of the real compiler. */
#include <unistd.h>

#include "programs/wrap/clang.h"

/* It would run the new compiler under the old one's name. */
static bool remove_earlier_stand_in(struct maker *maker, const char *bin, const char *name)
{
    if (!maker->earlier_real || strcmp(path_last_name(maker->earlier_real), name) == 0)
        return true;
    const char *path = path_in(bin, path_last_name(maker->earlier_real));
    return !path_is_regular_file(path) || journal_remove(&maker->journal, path);
}

/* HIP's CMake packages look for clang's headers and runtime in ../lib/clang, from the compiler. */
static bool link_libraries(struct maker *maker)
{
    const char *program = kept(path_resolve(maker->settings.real));

    if (!program)
        return report_errno(maker->reporter, maker->settings.real, "find its full path");
    const char *lib = kept(path_beside(program, "../lib"));
    return journal_set_link(&maker->journal, path_in(maker->settings.toolkit, "lib"),
                            access(lib, F_OK) == 0 ? lib : NULL);
}

static bool add_clang_programs(struct maker *maker)
{
    const char *name = path_last_name(maker->settings.real);
    const char *bin = path_in(maker->settings.toolkit, "bin");

    return journal_make_directory(&maker->journal, bin) &&
           remove_earlier_stand_in(maker, bin, name) &&
           toolkit_write_stand_in(maker, path_in(bin, name), maker->settings.real) &&
           link_libraries(maker);
}

/* A program that does not list its jobs would compile without the bounds, and without a word. */
bool clang_toolkit_find(struct maker *maker)
{
    const bool takes_nvcc = maker->request->is_subcommand;
    const char *compiler = find_program(maker->request->real, NULL, maker->reporter);
    struct plan plan;

    if (!compiler)
        return false;
    maker->settings.kind = TOOLKIT_OF_CLANG;
    maker->settings.real = compiler;
    maker->add_programs = add_clang_programs;
    bool ok = plan_read(&plan, compiler, NULL,
                        WORDS("-x", "hip", "-nogpuinc", "-nogpulib", "--offload-arch=gfx900", "-c",
                              "/dev/null", "-o", "/dev/null"),
                        maker->reporter);
    if (ok && (plan.status != 0 || !plan_has_job(&plan, JOB_DEVICE_CODE))) {
        plan_show_messages(&plan, false);
        report(maker->reporter, LB_ERROR, "tool", compiler,
               "%s lists no job that compiles HIP for AMDGPU; %s takes a real %sclang or hipcc",
               takes_nvcc ? "this is not nvcc, and with -### it" : "with -###, this",
               maker->request->is_for_launcher ? "the launcher" : "--compiler",
               takes_nvcc ? "nvcc, " : "");
        ok = false;
    }
    plan_free(&plan);
    scratch_remove();
    return ok;
}
