#include "programs/wrap/clang_toolkit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/scratch.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/clang_plan.h"
#include "programs/wrap/entries.h"

/* Any other program would compile without the bounds, and without a word. */
static bool check_lists_its_jobs(const struct maker *maker)
{
    static char *const trial[] = {
        "-x", "hip",       "-nogpuinc", "-nogpulib", "--offload-arch=gfx900",
        "-c", "/dev/null", "-o",        "/dev/null", NULL};
    const char *compiler = maker->settings.real;
    struct plan plan = {0};
    bool ok = scratch_directory(maker->reporter);

    if (ok)
        ok = plan_read(&plan, compiler, trial, scratch_directory(maker->reporter), maker->reporter);
    if (ok && (plan.status != 0 || !plan_has_job(&plan, JOB_DEVICE_CODE))) {
        plan_show_messages(&plan, false);
        report(maker->reporter, LB_ERROR, "tool", compiler,
               "with -###, this lists no job that compiles HIP for AMDGPU; --compiler takes a real "
               "clang or hipcc");
        ok = false;
    }
    plan_free(&plan);
    scratch_remove();
    return ok;
}

/* Links are not resolved, because clang's name chooses its language. */
static bool find_compiler(struct maker *maker)
{
    const char *name = maker->request->source;

    maker->source = spawn_find(name, NULL);
    if (maker->source)
        maker->settings.real = path_absolute(maker->source);
    if (!maker->settings.real) {
        report(maker->reporter, LB_ERROR, "tool", NULL, "cannot find the compiler '%s': %s", name,
               strerror(errno));
        return false;
    }
    return check_lists_its_jobs(maker);
}

/* It would run the new compiler under the old one's name. */
static bool remove_earlier_stand_in(struct maker *maker, const char *bin, const char *name)
{
    if (!maker->earlier_real || strcmp(path_last_name(maker->earlier_real), name) == 0)
        return true;
    char *path = toolkit_path(maker, bin, path_last_name(maker->earlier_real));
    const bool ok = path && (!path_is_regular_file(path) || journal_remove(&maker->journal, path));
    free(path);
    return ok;
}

static bool add_stand_in(struct maker *maker)
{
    const char *name = path_last_name(maker->settings.real);
    char *bin = toolkit_path(maker, maker->settings.toolkit, "bin");
    char *path = bin ? toolkit_path(maker, bin, name) : NULL;
    bool ok = path && journal_make_directory(&maker->journal, bin);

    if (ok)
        ok = remove_earlier_stand_in(maker, bin, name);
    if (ok)
        ok = toolkit_write_stand_in(maker, path, maker->settings.real);
    free(path);
    free(bin);
    return ok;
}

/* HIP's CMake packages look for clang's headers and runtime in ../lib/clang, from the compiler. */
static bool link_libraries(struct maker *maker)
{
    char *program = realpath(maker->settings.real, NULL);
    char *lib = program ? path_beside(program, "../lib") : NULL;
    bool ok = false;

    if (lib)
        ok = toolkit_set_link(maker, maker->settings.toolkit, "lib",
                              access(lib, F_OK) == 0 ? lib : NULL);
    else
        report_io(maker->reporter, maker->settings.real, "find its full path");
    free(lib);
    free(program);
    return ok;
}

static bool add_programs(struct maker *maker)
{
    if (!add_stand_in(maker))
        return false;
    return link_libraries(maker);
}

const struct toolkit_steps clang_toolkit_steps = {find_compiler, add_programs, NULL};
