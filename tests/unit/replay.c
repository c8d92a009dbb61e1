/* Gives the fuzz targets what the fuzzers once found, and the test cases. */
#include <glob.h>
#include <stdlib.h>

#include "fuzz/targets.h"
#include "unit/suites.h"

static const struct {
    const char *files;
    const char *target; /* NULL: the file's name up to its first '-' */
} groups[] = {
    {TESTS_DIRECTORY "/fuzz/finds/*", NULL},
    {TESTS_DIRECTORY "/cases/ptx/*.ptx", "ptx"},
    {TESTS_DIRECTORY "/cases/amdgpu/*o", "object"},
    {TESTS_DIRECTORY "/cases/*/*.s", "assembly"},
    {TESTS_DIRECTORY "/cases/ir/*.ll", "ir"},
    {TESTS_DIRECTORY "/cases/rules/*", "rules"},
    {TESTS_DIRECTORY "/cases/stored/*.json", "baseline"},
    {TESTS_DIRECTORY "/cases/*/*.ll", "ir_writer"},
    {TESTS_DIRECTORY "/fuzz/seeds/*", NULL},
    {TESTS_DIRECTORY "/cases/figures/*.cubin", "cubin"},
    {TESTS_DIRECTORY "/cases/*/*.cubin", "spill_lines"},
    {TESTS_DIRECTORY "/cases/amdgpu/*.hsaco", "amdgpu_figures"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.fatbin", "fatbin"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.fatbin", "fatbin_writer"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.offload", "offload"},
    {TESTS_DIRECTORY "/cases/containers/samples/*o", "host"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.a", "archive"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.offload", "images_writer"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.*o", "host_writer"},
    {TESTS_DIRECTORY "/cases/containers/samples/*.a", "archive_writer"},
    {TESTS_DIRECTORY "/cases/containers/samples/plain.hipfb", "bundle"},
    {TESTS_DIRECTORY "/cases/containers/samples/ccob*", "compressed"},
    {TESTS_DIRECTORY "/cases/launches/*.json", "kineto"},
    {TESTS_DIRECTORY "/cases/launches/*.gz", "gzip"},
    {TESTS_DIRECTORY "/cases/launches/nsys*.csv", "nsys_csv"},
    {TESTS_DIRECTORY "/cases/launches/ncu*.csv", "ncu_csv"},
    {TESTS_DIRECTORY "/cases/launches/roc*.csv", "rocprof_csv"},
    {TESTS_DIRECTORY "/cases/launches/*.sqlite", "nsys_sqlite"},
    {TESTS_DIRECTORY "/cases/launches/*.db", "rocpd"},
};

static void replay_file(const char *path, const char *target_name)
{
    const struct fuzz_target *target = fuzz_target_named(target_name);

    ck_assert_msg(target, "%s: there is no target '%s'", path, target_name);
    if (!target->run)
        return;
    const struct slice input = read_whole_file(path);
    const char *broken = fuzz_target_run(target, input);
    ck_assert_msg(!broken, "%s: %s", path, broken);
    free((void *)input.data);
}

START_TEST(replay)
{
    glob_t found;

    ck_assert_int_eq(glob(groups[_i].files, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        char *prefix = strndup(name, strcspn(name, "-"));
        replay_file(found.gl_pathv[i], groups[_i].target ? groups[_i].target : prefix);
        free(prefix);
    }
    globfree(&found);
}
END_TEST

void add_replay_tests(TCase *tests)
{
    tcase_add_loop_test(tests, replay, 0, COUNT_OF(groups));
}
