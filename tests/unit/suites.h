/* Each file of unit tests adds its cases to one suite. */
#ifndef LB_TESTS_UNIT_SUITES_H
#define LB_TESTS_UNIT_SUITES_H

#include <check.h>

#include "support/outcome.h"

void add_allocation_tests(TCase *tests);
void add_api_tests(TCase *tests);
void add_base_tests(TCase *tests);
void add_compare_tests(TCase *tests);
void add_key_tests(TCase *tests);
void add_pack_check_tests(TCase *tests);
void add_policy_tests(TCase *tests);
void add_property_tests(TCase *tests);
void add_replay_tests(TCase *tests);
void add_thread_tests(TCase *tests);
void add_tuning_tests(TCase *tests);

/* In api.c, which wraps the allocator. The allocation after that many fails. */
extern _Thread_local long allocations_left;

/* A file under tests/cases. Free the bytes with free(). */
struct slice read_case(const char *name);

#define PTX_HEADER ".version 8.0\n.target sm_90\n"

#endif
