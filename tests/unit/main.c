/* Runs the unit tests. CK_RUN_CASE picks one group. */
#include <stdio.h>
#include <stdlib.h>

#include "unit/suites.h"

struct slice read_case(const char *name)
{
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/cases/%s", TESTS_DIRECTORY, name);
    return read_whole_file(path);
}

int main(void)
{
    static const struct {
        const char *name;
        void (*add)(TCase *);
    } groups[] = {{"allocations", add_allocation_tests},
                  {"api", add_api_tests},
                  {"base", add_base_tests},
                  {"compare", add_compare_tests},
                  {"keys", add_key_tests},
                  {"pack-check", add_pack_check_tests},
                  {"policy", add_policy_tests},
                  {"properties", add_property_tests},
                  {"replay", add_replay_tests},
                  {"threads", add_thread_tests},
                  {"tuning", add_tuning_tests}};
    Suite *suite = suite_create("launchbounds");

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        TCase *tests = tcase_create(groups[i].name);
        tcase_set_timeout(tests, 600);
        groups[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    const int failed = srunner_ntests_failed(runner);
    (void)printf("cases: %d %d 0\n", srunner_ntests_run(runner) - failed, failed);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
