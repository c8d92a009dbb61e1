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
};

START_TEST(replay)
{
    glob_t found;

    ck_assert_int_eq(glob(groups[_i].files, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        char *target =
            groups[_i].target ? strdup(groups[_i].target) : strndup(name, strcspn(name, "-"));
        const struct slice input = read_whole_file(found.gl_pathv[i]);
        const char *broken = fuzz_one(target, input);
        ck_assert_msg(!broken, "%s: %s", name, broken);
        free((void *)input.data);
        free(target);
    }
    globfree(&found);
}
END_TEST

void add_replay_tests(TCase *tests)
{
    tcase_add_loop_test(tests, replay, 0, COUNT_OF(groups));
}
