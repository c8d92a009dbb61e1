/* Calls all that the newest release exports, and prints what comes back. It is compiled against
 * that release's header, and then run against that release's library and against ours. */
#include <launchbounds.h>
#include <stdio.h>
#include <string.h>

static const char ptx[] = ".version 8.0\n.target sm_80\n"
                          ".entry _ZN3app4fillEv()\n.maxntid 256\n.maxnreg 40\n{\n}\n";

static void print_diag(void *user, const struct lb_diag *diag)
{
    char place[256];

    (void)user;
    lb_location_format(diag->location, place, sizeof place);
    (void)printf("diagnostic %d %s at '%s'\n", (int)diag->severity, diag->id, place);
}

static void print_figures(const struct lb_kernel *kernel)
{
    struct lb_figures figures = {.size = sizeof figures};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};
    struct lb_launch launch = {.size = sizeof launch};

    if (lb_kernel_figures(kernel, LB_AFTER, &figures) == LB_OK)
        (void)printf("  %u spills, up to %u threads\n", figures.spills, figures.launchable_threads);
    if (lb_kernel_occupancy(kernel, LB_AFTER, &occupancy) == LB_OK)
        (void)printf("  %u%% at %u threads\n", occupancy.percent, occupancy.threads);
    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++)
        (void)printf("  launch of %u threads, %u bytes\n", launch.threads, launch.dynamic_shared);
}

static void print_kernel(void *user, struct lb_kernel *kernel)
{
    struct lb_resources resources = {.size = sizeof resources};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    (void)user;
    (void)printf("kernel %s %s %s %s line %d\n", lb_kernel_symbol(kernel), lb_kernel_name(kernel),
                 lb_kernel_format(kernel), lb_kernel_arch(kernel),
                 (int)lb_kernel_location(kernel)->line);
    for (enum lb_key key = LB_MAX_THREADS; key <= LB_REQUIRED_CLUSTER_BLOCKS; key++) {
        uint32_t value[3];
        if (lb_kernel_bound(kernel, LB_AFTER, key, value) == LB_PRESENT)
            (void)printf("  %s/%u %u %u %u\n", lb_key_name(key), lb_key_dimensions(key), value[0],
                         value[1], value[2]);
    }
    if (lb_kernel_resources(kernel, LB_AFTER, &resources) == LB_OK &&
        lb_occupancy_compute(lb_kernel_arch(kernel), &resources, &occupancy) == LB_OK)
        (void)printf("  %u registers, %u waves, by %s\n", resources.registers, occupancy.waves,
                     occupancy.limit);
    (void)printf("  %s\n", lb_kernel_signature(kernel));
    print_figures(kernel);
}

static int print_output(void *user, const struct lb_span *spans, size_t count, int changed)
{
    (void)user, (void)changed;
    for (size_t i = 0; i < count; i++)
        (void)fwrite(spans[i].data, 1, spans[i].length, stdout);
    return 0;
}

static void print_status(enum lb_status status)
{
    (void)puts(lb_status_string(status));
}

static struct lb_input input_of(const char *text)
{
    return (struct lb_input){.size = sizeof(struct lb_input), .data = text, .length = strlen(text)};
}

static void add_whole_rule(struct lb_rules *rules)
{
    const struct lb_launch launch = {
        .size = sizeof launch, .block = {8, 4, 1}, .dynamic_shared = 96};
    const struct lb_launch *const launches[] = {&launch};
    const struct lb_budget budget = {LB_MAX_SPILLS, 0};
    struct lb_key_info info = {.size = sizeof info};
    char pattern[64];

    lb_pattern_from_name("void app::fill()", 1, pattern, sizeof pattern);
    const struct lb_rule rule = {.size = sizeof rule,
                                 .pattern = pattern,
                                 .launches = launches,
                                 .launch_count = 1,
                                 .budgets = &budget,
                                 .budget_count = 1};
    print_status(lb_rules_add(rules, &rule));
    print_status(lb_key_describe(LB_MAX_THREADS, LB_NVIDIA, &info));
    (void)printf("%s %s %s %d\n", pattern, info.spelling, lb_rules_arch(rules, 0),
                 lb_rules_selects(rules, "other"));
}

static void edit_ptx(struct lb_ctx *ctx, const struct lb_options *options)
{
    const struct lb_input yaml = input_of("rules: [{kernel: absent, max_threads: 32}]");
    const struct lb_input ir = input_of("define ptx_kernel void @_ZN3app4fillEv() "
                                        "\"nvvm.maxclusterrank\"=\"2\" {\n}\n");
    const struct lb_input input = input_of(ptx);
    const struct lb_output output = {.size = sizeof output, .write = print_output};
    struct lb_result result = {.size = sizeof result};
    struct lb_rules *rules = lb_rules_new(ctx);

    lb_rules_set_flags(rules, LB_CLAMP);
    print_status(lb_rules_select(rules, "app::*"));
    print_status(lb_rules_set(rules, "app::fill", LB_MAX_THREADS, (uint32_t[]){64, 1, 1}));
    print_status(lb_rules_strip(rules, NULL, LB_MAX_REGISTERS));
    print_status(lb_rules_parse_launch_bounds(rules, "0,99"));
    print_status(lb_rules_add_arch(rules, "sm_90"));
    print_status(lb_rules_set_target(rules, "sm_90"));
    print_status(lb_rules_read_yaml(rules, &yaml));
    print_status(lb_rules_read_ir(rules, &ir));
    add_whole_rule(rules);
    print_status(lb_process(rules, &input, &output, options, &result));
    (void)printf("%d kernels, %d edits\n", (int)result.kernels, (int)result.edits);
    print_status(lb_rules_report_unused(rules));
    lb_rules_free(rules);
}

static void inspect_object(struct lb_ctx *ctx, const struct lb_options *options, FILE *file)
{
    static char image[1 << 20];
    const struct lb_input input = {
        .size = sizeof input, .data = image, .length = fread(image, 1, sizeof image, file)};
    struct lb_rules *rules = lb_rules_new(ctx);

    print_status(lb_rules_parse(rules, LB_HINT_THREADS, "4x2"));
    print_status(lb_rules_parse_strip(rules, "reqd", LB_AMD));
    print_status(lb_process(rules, &input, NULL, options, NULL));
    lb_rules_free(rules);
}

int main(int argc, char **argv)
{
    const struct lb_options options = {
        .size = sizeof options, .flags = LB_REPORT_EDITS, .on_kernel = print_kernel};
    FILE *object = argc == 2 ? fopen(argv[1], "rb") : NULL;
    char *edited = NULL;
    char escaped[16];

    if (!object)
        return 2;
    struct lb_ctx *ctx = lb_ctx_new(print_diag, NULL);
    print_status(lb_ctx_set_warning(ctx, "unused-rule"));
    edit_ptx(ctx, &options);
    inspect_object(ctx, &options, object);
    lb_ctx_free(ctx);
    (void)fclose(object);
    print_status(
        lb_rewrite(ptx, sizeof ptx, "rules: [{kernel: '*', reqntid: 8}]", &edited, NULL, NULL));
    lb_escape("a\tb", escaped, sizeof escaped);
    (void)printf("%s%s\n", edited ? edited : "", escaped);
    lb_free(edited);
    return lb_version()[0] == '\0';
}
