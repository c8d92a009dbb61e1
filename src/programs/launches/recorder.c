/* Chooses the profiler for a program. */
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/spawn.h"
#include "programs/launches/profile.h"
#include "programs/launches/recipes.h"

struct vendors {
    bool nvidia, amd;
};

static void note_vendor(void *user, struct lb_kernel *kernel)
{
    struct vendors *vendors = user;
    struct lb_gpu gpu = {.size = sizeof gpu};
    const char *arch = lb_kernel_arch(kernel);

    if (arch && lb_gpu_describe(arch, &gpu) == LB_OK)
        *(gpu.vendor == LB_AMD ? &vendors->amd : &vendors->nvidia) = true;
}

/* A script, or a program whose kernels are in libraries, does not tell. That is no fault. */
static enum lb_vendor vendor_of(const char *path)
{
    struct buf unheard = new_buf();
    struct reporter silent = {.program = "", .held = &unheard, .quiet = true};
    struct vendors vendors = {0};
    struct lb_ctx *ctx = must(lb_ctx_new(report_diag, &silent));
    struct lb_rules *rules = must(lb_rules_new(ctx));
    const struct lb_options options = {.size = sizeof options,
                                       .flags = LB_SKIP_OTHER_FILES,
                                       .on_kernel = note_vendor,
                                       .user = &vendors};

    (void)edit_file(&(struct file_job){.path = path, .inspect_only = true}, rules, &options,
                    &silent);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    lbi_buf_free(&unheard);
    if (vendors.nvidia == vendors.amd)
        return LB_ANY_VENDOR;
    return vendors.amd ? LB_AMD : LB_NVIDIA;
}

static bool find(struct recorder *recorder, const struct recipe *recipe)
{
    *recorder = (struct recorder){recipe->name, kept(spawn_find(recipe->name, NULL)), recipe};
    return recorder->path != NULL;
}

static bool find_for_vendor(struct recorder *recorder, enum lb_vendor vendor)
{
    for (size_t i = 0; i < RECIPE_COUNT; i++)
        if (recipes[i].vendor == vendor && find(recorder, &recipes[i]))
            return true;
    return false;
}

static bool report_missing(struct reporter *reporter, const char *names, enum lb_vendor vendor)
{
    static const char *const homes[] = {
        [LB_ANY_VENDOR] = "/usr/local/cuda/bin or /opt/rocm/bin",
        [LB_NVIDIA] = "/usr/local/cuda/bin",
        [LB_AMD] = "/opt/rocm/bin",
    };
    static const char *const packages[] = {
        [LB_ANY_VENDOR] = "Nsight Systems, Nsight Compute or ROCprofiler-SDK",
        [LB_NVIDIA] = "Nsight Systems (nsys) or Nsight Compute (ncu)",
        [LB_AMD] = "ROCprofiler-SDK",
    };

    report(reporter, LB_ERROR, "profiler", NULL,
           "there is no %s on PATH; install %s, or add its directory, often %s", names,
           packages[vendor], homes[vendor]);
    return false;
}

static bool choose_by_name(struct recorder *recorder, const char *name, struct reporter *reporter)
{
    for (size_t i = 0; i < RECIPE_COUNT; i++)
        if (strcmp(name, recipes[i].name) == 0)
            return find(recorder, &recipes[i]) || report_missing(reporter, name, recipes[i].vendor);
    return report_usage(reporter, "unknown profiler '%s'; expected " PROFILER_NAMES, name);
}

static bool choose_by_program(struct recorder *recorder, const char *path,
                              struct reporter *reporter)
{
    const enum lb_vendor vendor = vendor_of(path);
    struct recorder amd;

    if (vendor != LB_ANY_VENDOR)
        return find_for_vendor(recorder, vendor) ||
               report_missing(reporter, vendor == LB_AMD ? "rocprofv3" : "nsys or ncu", vendor);
    const bool has_nvidia = find_for_vendor(recorder, LB_NVIDIA);
    if (!find_for_vendor(&amd, LB_AMD))
        return has_nvidia || report_missing(reporter, PROFILER_NAMES, vendor);
    if (has_nvidia)
        return report_usage(reporter,
                            "%s and %s are both on PATH, and '%s' does not show which vendor's GPU "
                            "it uses; choose with --profiler",
                            recorder->name, amd.name, path);
    *recorder = amd;
    return true;
}

char *profile_find_program(const char *program, struct reporter *reporter)
{
    char *path = spawn_find(program, NULL);
    const char *cause = "there is no such file";

    if (path)
        return path;
    if (!strchr(program, '/'))
        cause = access(program, X_OK) == 0 ? "it is not on PATH; put ./ before its name"
                                           : "there is no such program on PATH";
    else if (access(program, F_OK) == 0)
        cause = "it is not an executable file";
    report(reporter, LB_ERROR, "io", program, "cannot run it: %s", cause);
    return NULL;
}

bool recorder_choose(struct recorder *recorder, const char *name, const char *program,
                     struct reporter *reporter)
{
    char *path = profile_find_program(program, reporter);
    const bool ok = path && (name ? choose_by_name(recorder, name, reporter)
                                  : choose_by_program(recorder, path, reporter));

    free(path);
    return ok;
}
