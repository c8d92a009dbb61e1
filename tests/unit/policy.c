/* The policy alone, with no file and no pattern. The groups of rows follow docs/safety.md. */
#include "base/text.h"
#include "policy/decide.h"
#include "unit/suites.h"

enum gpu { SM_90, SM_80, GFX90A };

/* Each list of bounds is "KEY=VALUE KEY=VALUE", where a value of "-" strips the key. */
struct row {
    const char *edit; /* as docs/safety.md words it */
    enum gpu gpu;
    const char *declared;
    const char *option, *rule, *if_unset, *ir;
    unsigned flags;
    const char *result;
    const char *findings; /* "error:NAME" or "warning:NAME" */
};

/* clang-format off */
static const struct row rows[] = {
    {"add a bound", SM_90, "", .option = "maxntid=128", .result = "maxntid=128"},
    {"add a bound", SM_90, "", .option = "reqntid=16,8", .result = "reqntid=16,8"},
    {"add a bound", GFX90A, "max_threads=256", .option = "reqd=16,8",
     .result = "max_threads=256 reqd=16,8"},
    {"lower a maximum", SM_90, "maxntid=256", .option = "maxntid=128", .result = "maxntid=128"},
    {"lower a maximum", GFX90A, "max_threads=256", .option = "max_threads=16,4",
     .result = "max_threads=64"},

    {"replace a maximum with a required size that fits it", SM_90, "maxntid=256",
     .option = "reqntid=16,16", .result = "reqntid=16,16"},
    {"replace a maximum with a required size that fits it", SM_90, "maxclusterrank=4",
     .option = "reqnctapercluster=2,2", .result = "reqnctapercluster=2,2"},

    {"change a hint", GFX90A, "max_threads=64 hint_threads=32", .option = "hint_threads=512",
     .result = "max_threads=64 hint_threads=512"},
    {"change min_blocks or max_registers", SM_90, "maxntid=64 minnctapersm=4 maxnreg=32",
     .option = "minnctapersm=1 maxnreg=99", .result = "maxntid=64 minnctapersm=1 maxnreg=99"},

    {"a rule gives a looser maximum", SM_90, "maxntid=128", .rule = "maxntid=256",
     .result = "maxntid=128", .findings = "warning:kept-tighter"},
    {"IR gives a looser maximum", SM_90, "maxntid=128", .ir = "maxntid=256",
     .result = "maxntid=128", .findings = "warning:kept-tighter"},
    {"a rule gives a looser maximum than the IR", SM_90, "", .rule = "maxntid=256",
     .ir = "maxntid=64", .result = "maxntid=64", .findings = "warning:kept-tighter"},
    {"a rule gives a looser maximum, forced", SM_90, "maxntid=128", .rule = "maxntid=256",
     .flags = LB_FORCE, .result = "maxntid=256"},

    {"raise a maximum by option", SM_90, "maxntid=128", .option = "maxntid=256",
     .result = "maxntid=128", .findings = "error:loosen"},
    {"raise a maximum by option", SM_90, "maxclusterrank=2", .option = "maxclusterrank=4",
     .result = "maxclusterrank=2", .findings = "error:loosen"},
    {"raise a maximum by option, forced", SM_90, "maxntid=128", .option = "maxntid=256",
     .flags = LB_FORCE, .result = "maxntid=256"},
    {"require more than a maximum", GFX90A, "max_threads=64", .rule = "reqd=128",
     .result = "max_threads=64", .findings = "error:loosen"},
    {"require more than the IR's maximum", SM_90, "", .option = "reqntid=128", .ir = "maxntid=64",
     .result = "", .findings = "error:loosen"},
    {"require more than a maximum, forced", SM_90, "maxntid=64", .option = "reqntid=128",
     .flags = LB_FORCE, .result = "reqntid=128"},
    {"require more than a maximum, forced", GFX90A, "max_threads=64", .option = "reqd=16,8",
     .flags = LB_FORCE, .result = "max_threads=128 reqd=16,8"},
    {"change a required size", SM_90, "reqntid=16,8", .option = "reqntid=8,16",
     .result = "reqntid=16,8", .findings = "error:loosen"},
    {"change a required size, forced", SM_90, "reqntid=16,8", .option = "reqntid=8,16",
     .flags = LB_FORCE, .result = "reqntid=8,16"},
    {"a refusal takes the kernel's other edits with it", SM_90, "maxntid=128",
     .option = "maxntid=256 maxnreg=32", .result = "maxntid=128", .findings = "error:loosen"},

    {"strip a thread bound", SM_90, "maxntid=128", .option = "maxntid=-", .result = "",
     .findings = "warning:loosen"},
    {"strip a cluster bound, forced", SM_90, "maxclusterrank=2", .option = "maxclusterrank=-",
     .flags = LB_FORCE, .result = ""},
    {"the flat limit is never stripped", GFX90A, "max_threads=64", .rule = "max_threads=-",
     .result = "max_threads=64", .findings = "warning:read-only"},

    {"set a maximum that the required size already fits", SM_90, "reqntid=64",
     .option = "maxntid=128", .result = "reqntid=64"},
    {"set a maximum that the required size already fits", GFX90A, "max_threads=64 reqd=64",
     .option = "max_threads=128", .result = "max_threads=64 reqd=64"},
    {"... unless it lowers the flat limit", GFX90A, "max_threads=256 reqd=64",
     .option = "max_threads=128", .result = "max_threads=128 reqd=64"},

    {"set a maximum below the required size, even forced", SM_90, "reqntid=128",
     .option = "maxntid=64", .flags = LB_FORCE, .result = "reqntid=128",
     .findings = "error:conflict"},
    {"require a block that can never launch, even forced", SM_90, "", .option = "reqntid=2048",
     .flags = LB_FORCE, .result = "", .findings = "error:block-size"},

    {".cluster_dims is never edited", GFX90A, "max_threads=64", .rule = "cluster_dims=2",
     .result = "max_threads=64"},
    {".cluster_dims is never edited", GFX90A, "max_threads=64 cluster_dims=4",
     .rule = "cluster_dims=2", .result = "max_threads=64 cluster_dims=4",
     .findings = "warning:read-only"},

    {"drop .maxclusterrank below sm_90", SM_80, "maxclusterrank=4", .result = "",
     .findings = "warning:cluster-target"},
    {"drop a maximum that its required form satisfies", SM_90, "maxntid=128 reqntid=64",
     .result = "reqntid=64", .findings = "warning:redundant-max"},
    {"merge equal duplicates", SM_90, "maxnreg=32 maxnreg=32", .result = "maxnreg=32",
     .findings = "warning:duplicate"},
    {"but not unequal ones", SM_90, "maxnreg=32 maxnreg=40", .result = "maxnreg=40",
     .findings = "error:conflict"},
    {"drop a directive with a 0 in it", SM_90, "maxntid=64,0", .result = "",
     .findings = "warning:zero-bound"},

    {"options override rules", SM_90, "", .option = "maxnreg=32", .rule = "maxnreg=40",
     .ir = "maxnreg=48", .result = "maxnreg=32"},
    {"rules override IR", SM_90, "", .rule = "maxnreg=40", .ir = "maxnreg=48", .result = "maxnreg=40"},
    {"if_unset yields to IR", SM_90, "", .if_unset = "maxnreg=40", .ir = "maxnreg=48",
     .result = "maxnreg=48"},
    {"if_unset yields to a bound of its kind", SM_90, "reqntid=128", .if_unset = "maxntid=64",
     .result = "reqntid=128"},
    {"the default flat limit is no bound", GFX90A, "max_threads=1024", .if_unset = "max_threads=64",
     .result = "max_threads=64"},
    {"clamp", SM_90, "maxntid=512", .rule = "minnctapersm=9", .flags = LB_CLAMP,
     .result = "maxntid=512 minnctapersm=4"},
};
/* clang-format on */

struct settings {
    struct setting list[2 * KEY_COUNT];
    size_t count;
};

static struct bound parse_value(struct slice text)
{
    struct bound value = bound_count(1);
    struct slice item;

    for (size_t axis = 0; lbi_text_next_item(&text, ',', &item); axis++) {
        uint64_t number = 0;
        ck_assert(lbi_text_digits(item, 10, &number));
        value.dim[axis] = (uint32_t)number;
    }
    return value;
}

static struct settings parse_settings(const char *text, enum source source)
{
    struct settings settings = {0};
    struct slice item;

    for (struct slice rest = slice_of(text ? text : "");
         lbi_text_next_item(&rest, ' ', &item) && item.length > 0;) {
        const size_t equals = slice_find(item, 0, '=');
        const struct slice value = slice_from(item, equals + 1);
        enum lb_key key = (enum lb_key)0;
        ck_assert(lbi_key_parse(slice_range(item, 0, equals), &key));
        settings.list[settings.count++] =
            slice_is(value, "-") ? setting_strip(key, source, at_nowhere())
                                 : setting_make(key, parse_value(value), source, at_nowhere());
    }
    return settings;
}

static void index_by_key(const struct settings *settings, const struct setting *by_key[KEY_COUNT])
{
    for (size_t i = 0; i < settings->count; i++)
        by_key[settings->list[i].key] = &settings->list[i];
}

static struct module module_for(enum gpu gpu)
{
    struct module module = {.vendor = LB_NVIDIA, .dialect = DIALECT_PTX, .isa = 800};

    if (gpu == GFX90A)
        return (struct module){.vendor = LB_AMD, .dialect = DIALECT_AMDGPU, .arch = "gfx90a"};
    ck_assert(lbi_nvidia_arch_parse(slice_of(gpu == SM_90 ? "sm_90" : "sm_80"), &module.target));
    return module;
}

static void keep_finding(void *findings, const struct lb_diag *diag)
{
    lbi_buf_printf(findings, "%s:%s", diag->severity == LB_ERROR ? "error" : "warning", diag->id);
}

static struct decision decide(struct lb_ctx *ctx, const struct row *row, struct lb_kernel *kernel)
{
    const struct settings declared = parse_settings(row->declared, SOURCE_INPUT);
    const struct settings option = parse_settings(row->option, SOURCE_OPTION);
    const struct settings rule = parse_settings(row->rule, SOURCE_RULE);
    const struct settings if_unset = parse_settings(row->if_unset, SOURCE_RULE);
    const struct settings ir = parse_settings(row->ir, SOURCE_IR);
    struct requests requests = {.ir = ir.list, .ir_count = ir.count, .flags = row->flags};

    for (size_t i = 0; i < declared.count; i++)
        lbi_kernel_declare(kernel, declared.list[i].key, declared.list[i].value, FORM_PLAIN,
                           at_nowhere());
    index_by_key(&option, requests.option);
    index_by_key(&rule, requests.rule);
    index_by_key(&if_unset, requests.fallback);
    return lbi_decide(ctx, kernel, &requests, &(struct target){0});
}

START_TEST(each_edit_has_its_documented_result)
{
    const struct row *row = &rows[_i];
    const struct module module = module_for(row->gpu);
    const struct settings result = parse_settings(row->result, SOURCE_INPUT);
    const struct setting *expected[KEY_COUNT] = {0};
    struct buf findings;
    struct lb_ctx *ctx = lb_ctx_new(keep_finding, &findings);
    struct names names = lbi_names_new(ctx);
    struct lb_kernel kernel = {.module = &module, .names = &names};

    findings = buf_new(ctx);
    lbi_names_set(&names, slice_of("k"));
    const struct decision decision = decide(ctx, row, &kernel);
    ck_assert_msg(slice_is(buf_slice(&findings), row->findings ? row->findings : ""),
                  "%s: found '%s'", row->edit, lbi_buf_string(&findings));
    index_by_key(&result, expected);
    FOR_EACH_KEY (key) {
        const struct bound value = expected[key] ? expected[key]->value : bound_none();
        ck_assert_msg(bound_equal(decision.after[key], value), "%s: %s is %s", row->edit,
                      lb_key_name(key), BOUND_TEXT(decision.after[key]));
        if (!bound_equal(kernel_before(&kernel, key), value))
            ck_assert_int_eq(decision.action[key], expected[key] ? ACTION_WRITE : ACTION_REMOVE);
        else if (kernel.declared[key].count < 2 || ctx->status != LB_OK)
            ck_assert_int_eq(decision.action[key], ACTION_KEEP);
    }
    lbi_buf_free(&findings);
    lbi_names_free(&names);
    lb_ctx_free(ctx);
}
END_TEST

void add_policy_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_edit_has_its_documented_result, 0, COUNT_OF(rows));
}
