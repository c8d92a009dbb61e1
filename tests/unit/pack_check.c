/* The check that an edited kernel's MessagePack says what was decided. No input makes the editor
 * go wrong, so the wrong results are written out here. */
#include "format/amdgpu/pack_check.h"
#include "unit/suites.h"

/* Octal escapes, since a hex escape would run on into the letters after it. */
#define MAP_OF_2 "\202"
#define MAP_OF_3 "\203"
#define MAP_OF_4 "\204"
#define ARGS "\245.args\221\201\245.size\10"
#define OTHER_ARGS "\245.args\221\201\245.size\11"
#define NAME "\245.name\241k"
#define HINT "\264.workgroup_size_hint\223\10\1\1"
#define REQD_KEY "\264.reqd_workgroup_size"
#define REQD REQD_KEY "\223\100\2\1"

static const char original[] = MAP_OF_3 ARGS NAME HINT;

/* The decision is to require 64 x 2 x 1, and to remove the hint. */
static const struct {
    const char *what, *edited;
    bool is_as_decided;
} results[] = {
    {"the right result", MAP_OF_3 ARGS NAME REQD, true},
    {"the new key elsewhere", MAP_OF_3 REQD ARGS NAME, true},
    {"no edit", original, false},
    {"a wrong value", MAP_OF_3 ARGS NAME REQD_KEY "\223\100\1\2", false},
    {"a short size", MAP_OF_3 ARGS NAME REQD_KEY "\222\100\2", false},
    {"a number for a size", MAP_OF_3 ARGS NAME REQD_KEY "\100", false},
    {"the new key missing", MAP_OF_2 ARGS NAME, false},
    {"the new key twice", MAP_OF_4 ARGS NAME REQD REQD, false},
    {"the removed key left", MAP_OF_4 ARGS NAME REQD HINT, false},
    {"another entry changed", MAP_OF_3 OTHER_ARGS NAME REQD, false},
    {"another entry lost", MAP_OF_2 ARGS REQD, false},
    {"another entry repeated", MAP_OF_4 ARGS NAME NAME REQD, false},
    {"a count too low", MAP_OF_2 ARGS NAME REQD, false},
    {"a count too high", MAP_OF_4 ARGS NAME REQD, false},
};

START_TEST(only_the_decided_result_passes)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    const struct pack pack = {ctx, at_nowhere(), slice_of(original), lbi_pack_zone_new(ctx)};
    struct pack_entry entries[3];
    struct decision decision = {0};
    size_t at = strlen(MAP_OF_3);

    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        ck_assert(lbi_pack_read_entry(&pack, at, 1, &entries[i]));
        at = entries[i].value.end;
    }
    decision.action[LB_REQUIRED_THREADS] = ACTION_WRITE;
    decision.after[LB_REQUIRED_THREADS] = (struct bound){{64, 2, 1}};
    decision.action[LB_HINT_THREADS] = ACTION_REMOVE;

    const struct pack_map map = {&pack, entries, COUNT_OF(entries)};
    const bool verdict = lbi_pack_is_as_decided(&map, &decision, slice_of(results[_i].edited));
    ck_assert_msg(verdict == results[_i].is_as_decided, "%s", results[_i].what);
    msgpack_zone_free(pack.zone);
    lb_ctx_free(ctx);
}
END_TEST

void add_pack_check_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_the_decided_result_passes, 0, COUNT_OF(results));
}
