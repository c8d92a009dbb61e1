/* Separate contexts are independent. ThreadSanitizer runs this too. */
#include <pthread.h>
#include <stdlib.h>

#include "unit/suites.h"

enum { THREADS = 4, ROUNDS = 20 };

static const char *const cases[] = {"ptx/lex-identifiers.ptx", "amdgpu/hip.hsaco", "amdgpu/v5.s",
                                    "ir/12-short-reqd-amdgpu.ll",
                                    "containers/samples/ccob-v3.hipfb"};

struct work {
    const struct slice *inputs;
    struct outcome outcomes[ROUNDS][COUNT_OF(cases)];
};

static void *process_all(void *user)
{
    struct work *work = user;

    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            outcome_of(&work->outcomes[round][i],
                       (struct trial){
                           .rules = strstr(cases[i], ".ll")
                                        ? NULL
                                        : "rules: [{kernel: '*', maxnreg: 32, hint_threads: 8}]",
                           .chunk = round},
                       work->inputs[i]);
    return NULL;
}

START_TEST(threads_get_the_same_results)
{
    static struct work work[THREADS];
    struct slice inputs[COUNT_OF(cases)];
    pthread_t threads[THREADS];

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        inputs[i] = read_case(cases[i]);
    for (size_t t = 0; t < THREADS; t++) {
        work[t].inputs = inputs;
        ck_assert_int_eq(pthread_create(&threads[t], NULL, process_all, &work[t]), 0);
    }
    for (size_t t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        /* Downwards, so that the one that all are compared with is freed last. */
        for (size_t n = (size_t)THREADS * ROUNDS; n-- > 0;) {
            struct outcome *outcome = &work[n / ROUNDS].outcomes[n % ROUNDS][i];
            ck_assert_int_eq(outcome->status, LB_OK);
            ck_assert_uint_gt(outcome->result.edits, 0);
            ck_assert(slice_equal(buf_slice(&outcome->output),
                                  buf_slice(&work[0].outcomes[0][i].output)));
            outcome_free(outcome);
        }
        free((void *)inputs[i].data);
    }
}
END_TEST

void add_thread_tests(TCase *tests)
{
    tcase_add_test(tests, threads_get_the_same_results);
}
