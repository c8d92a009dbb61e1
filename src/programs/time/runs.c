/* Gets each build's runs, from its traces or by running it, and drops those that cannot be
 * compared. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/launches/trace.h"
#include "programs/time/timing.h"

/* With fewer than the least, not even a win in every round is more than chance. */
enum { LEAST_ROUNDS = 3, USUAL_ROUNDS = 5, MOST_ROUNDS = 1000 };

bool timing_start(struct timing *timing, struct reporter *reporter, const char *rounds,
                  const char *profiler)
{
    uint64_t count = USUAL_ROUNDS;

    if (rounds && (!lbi_text_digits(lbi_text_trim(slice_of(rounds)), 10, &count) || count < 1 ||
                   count > MOST_ROUNDS))
        return report_usage(reporter, "invalid --rounds '%s': expected a whole number from 1 to %d",
                            rounds, MOST_ROUNDS);
    if (count < LEAST_ROUNDS)
        report(reporter, LB_WARNING, "unsure", NULL,
               "with fewer than %d rounds, every verdict is unsure", LEAST_ROUNDS);
    *timing = (struct timing){.reporter = reporter,
                              .profiler = profiler,
                              .rounds = (uint32_t)count,
                              .random = ((uint64_t)time(NULL) << 20) ^ (uint64_t)getpid(),
                              .kernels = new_buf(),
                              .by_signature.ctx = program_memory()};
    return true;
}

const char *timing_find_program(struct timing *timing, const char *name)
{
    /* It is a file, as every other command's operand is; a shell would not look here. */
    if (!strchr(name, '/') && access(name, F_OK) == 0)
        name = kept(path_join(".", name));
    const char *path = kept(profile_find_program(name, timing->reporter));

    if (path && !timing->recorder.path &&
        !recorder_choose(&timing->recorder, timing->profiler, path, timing->reporter))
        return NULL;
    return path;
}

struct build build_new(const char *name, const char *program)
{
    return (struct build){name, program, new_buf(), .changes = new_buf(), .results = new_buf()};
}

void build_drop(struct timing *timing, struct build *build, const char *reason)
{
    report(timing->reporter, LB_WARNING, "dropped", build->name, "this build is dropped: %s",
           reason);
    build->is_dropped = true;
}

/* ---- One run ---- */

static size_t find_kernel(struct timing *timing, const char *traced_name)
{
    struct lb_name *name = must(lb_name_read(traced_name));
    size_t index = lbi_table_get(&timing->by_signature, slice_of(name->signature));

    if (index == NO_INDEX) {
        const struct timed_kernel kernel = {
            .traced_name = string_copy(traced_name),
            .label = {.name = string_copy(name->name), .identity = string_copy(name->signature)}};
        index = timing_kernel_count(timing);
        lbi_buf_append(&timing->kernels, &kernel, sizeof kernel);
        lbi_table_put(&timing->by_signature, slice_of(kernel.label.identity), index);
    }
    lb_free(name);
    return index;
}

/* Returns whether every kernel has a time. */
static bool add_up(struct timing *timing, const struct tally *tally, struct buf *run)
{
    bool has_times = true;

    FOR_EACH_ITEM (const struct traced_launch, launch, tally->launches) {
        const size_t kernel = find_kernel(timing, tally_name(tally, launch->name)->text);
        lbi_buf_append_zeros(run,
                             (timing_kernel_count(timing) * sizeof(struct totals)) - run->length);
        totals_add(&BUF_ITEMS(*run, struct totals)[kernel], launch->totals);
        has_times &= launch->totals.has_time;
    }
    return has_times;
}

/* Returns why this run cannot be compared with the earlier ones, or NULL. */
static const char *note_gpu(struct timing *timing, const char *product, const struct lb_gpu *gpu)
{
    if (product && timing->product && strcmp(product, timing->product) != 0)
        return kept(string_printf("it ran on the GPU '%.100s', and an earlier run on '%.100s'",
                                  product, timing->product));
    if (product && !timing->product)
        timing->product = kept(string_copy(product));
    if (timing->gpu.name[0] == '\0')
        timing->gpu = *gpu;
    return NULL;
}

#define NO_TIMES "its trace has launches without a time"

void runs_note(struct timing *timing, const struct profile *profile)
{
    struct buf run = new_buf();

    add_up(timing, &profile->tally, &run);
    note_gpu(timing, profile->gpu, &profile->arch);
    lbi_buf_free(&run);
}

/* What one trace lacks, all do, so only the first that has launches gives warnings. */
enum profile_outcome runs_profile(struct timing *timing, const char *program,
                                  struct profile *profile)
{
    struct words command = {0};

    words_add(&command, program);
    words_add_all(&command, timing->arguments);
    struct reporter errors = *timing->reporter;
    errors.quiet = true;
    const enum profile_outcome outcome =
        profile_take(profile, &timing->recorder, command.list, OUTPUT_HIDDEN,
                     timing->has_shown_warnings ? &errors : timing->reporter);
    timing->has_shown_warnings |= outcome == PROFILE_WHOLE;
    words_free(&command);
    return outcome;
}

/* Returns why it failed, or NULL. */
static const char *run_once(struct timing *timing, const struct build *build, struct buf *run)
{
    struct profile profile;
    const char *failure = NULL;

    if (runs_profile(timing, build->program, &profile) != PROFILE_WHOLE)
        failure = profile.problem ? kept(string_copy(profile.problem)) : "it could not be profiled";
    else if (!add_up(timing, &profile.tally, run))
        failure = NO_TIMES;
    else
        failure = note_gpu(timing, profile.gpu, &profile.arch);
    profile_free(&profile);
    return failure;
}

/* ---- Directories ---- */

struct reader {
    struct timing *timing;
    struct build *build;
    const char *failure;
};

static bool take_trace(void *user, struct trace *trace)
{
    struct reader *reader = user;
    struct buf run = new_buf();
    const char *failure =
        trace->has_several_gpus ? NULL : note_gpu(reader->timing, trace->gpu, &trace->arch);

    if (!add_up(reader->timing, &trace->tally, &run) || trace->untimed.count > 0)
        failure = NO_TIMES;
    if (trace->all.count == 0)
        failure = "its trace has no kernel launch";
    if (failure && !reader->failure)
        reader->failure = kept(string_printf("%s (%s)", failure, trace->input.name));
    lbi_buf_append(&reader->build->runs, &run, sizeof run);
    return true;
}

static bool fail_for_base(struct timing *timing, const struct build *base, const char *reason)
{
    report(timing->reporter, LB_ERROR, "dropped", base->name, "the base cannot be timed: %s",
           reason);
    return false;
}

/* Returns false if the timing cannot go on. */
static bool take_failure(struct timing *timing, const struct build *base, struct build *build,
                         const char *failure)
{
    if (failure && build == base)
        return fail_for_base(timing, base, failure);
    if (failure)
        build_drop(timing, build, failure);
    return true;
}

static bool prepare(struct timing *timing, const struct build *base, struct build *build)
{
    struct reader reader = {timing, build, NULL};

    FOR_EACH_ITEM (struct buf, run, build->runs)
        lbi_buf_free(run);
    build->runs.length = 0;
    /* One whose copy could not be made has no program either, and its name is no directory. */
    if (build->program || build->is_dropped)
        return true;
    return traces_read(build->name, timing->reporter, take_trace, &reader) &&
           take_failure(timing, base, build, reader.failure);
}

/* ---- Rounds ---- */

/* A build's place in each round. The base has two. */
struct entrant {
    struct build *build;
    struct buf run;
};

/* Knuth's linear congruential generator, whose high bits are good enough for a shuffle. */
static size_t random_below(struct timing *timing, size_t limit)
{
    timing->random = (timing->random * 6364136223846793005U) + 1442695040888963407U;
    return (size_t)(timing->random >> 33) % limit;
}

/* A GPU's clock and heat depend on what ran before, so no build may keep one place. */
static bool run_round(struct timing *timing, const struct build *base, const struct buf *entrants,
                      uint32_t round)
{
    const size_t count = BUF_COUNT(*entrants, struct entrant);
    size_t *order = allocate(count + 1, sizeof *order);
    bool ok = true;

    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(timing, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; ok && i < count; i++) {
        struct entrant *entrant = &BUF_ITEMS(*entrants, struct entrant)[order[i]];
        report_progress(timing->reporter, "timing", (round * count) + i, timing->rounds * count);
        if (!entrant->build->is_dropped)
            ok = take_failure(timing, base, entrant->build,
                              run_once(timing, entrant->build, &entrant->run));
    }
    FOR_EACH_ITEM (struct entrant, entrant, *entrants) {
        lbi_buf_append(&entrant->build->runs, &entrant->run, sizeof entrant->run);
        entrant->run = new_buf();
    }
    free(order);
    return ok;
}

/* A first run fills the driver's cache of compiled code, and wakes the GPU. */
static bool warm_up(struct timing *timing, const struct build *base, struct build *build)
{
    struct buf run = new_buf();
    const char *failure = build->is_warm ? NULL : run_once(timing, build, &run);

    build->is_warm = true;
    lbi_buf_free(&run);
    return take_failure(timing, base, build, failure);
}

static void add_entrant(struct buf *entrants, struct build *build)
{
    if (build->program && !build->is_dropped)
        lbi_buf_append(entrants, &(struct entrant){build, new_buf()}, sizeof(struct entrant));
}

static bool is_any_left(struct build *const *builds)
{
    while (*builds && (*builds)->is_dropped)
        builds++;
    return *builds != NULL;
}

static bool run_programs(struct timing *timing, struct build *base, struct build *const *builds)
{
    struct buf entrants = new_buf();
    bool ok = true;

    add_entrant(&entrants, base);
    add_entrant(&entrants, base);
    for (struct build *const *build = builds; *build; build++)
        add_entrant(&entrants, *build);
    FOR_EACH_ITEM (struct entrant, entrant, entrants)
        ok = ok && warm_up(timing, base, entrant->build);
    for (uint32_t round = 0; ok && round < timing->rounds && is_any_left(builds); round++)
        ok = run_round(timing, base, &entrants, round);
    lbi_buf_free(&entrants);
    return ok;
}

/* ---- Whether the runs did the same work ---- */

/* A run whose count of this kernel is not `count`, or NULL. */
static const struct buf *find_other_count(const struct build *build, size_t kernel, uint64_t count)
{
    FOR_EACH_ITEM (const struct buf, run, build->runs)
        if (run_totals(run, kernel).count != count)
            return run;
    return NULL;
}

/* A launch that fails leaves no record, and would pass for a gain. */
static void check_counts(struct timing *timing, const struct build *base,
                         struct build *const *builds, size_t index)
{
    struct timed_kernel *kernel = timing_kernel(timing, index);
    const uint64_t count = run_totals(BUF_ITEMS(base->runs, struct buf), index).count;

    if (!kernel->is_unsteady && find_other_count(base, index, count)) {
        report(timing->reporter, LB_WARNING, "unsure", base->name,
               "its runs differ in how often they launch '%.200s', so that kernel's times cannot "
               "be compared; give the program a fixed input and seed",
               kernel->label.name);
        kernel->is_unsteady = true;
    }
    for (; *builds && !kernel->is_unsteady; builds++) {
        const struct buf *run = find_other_count(*builds, index, count);
        if (run && !(*builds)->is_dropped)
            build_drop(timing, *builds,
                       kept(string_printf(
                           "its launches of '%.200s' number %" PRIu64 ", and the base's %" PRIu64,
                           kernel->label.name, run_totals(run, index).count, count)));
    }
}

bool runs_take(struct timing *timing, struct build *base, struct build *const *builds)
{
    bool ok = prepare(timing, base, base);

    for (struct build *const *build = builds; ok && *build; build++)
        ok = prepare(timing, base, *build);
    if (!ok || !run_programs(timing, base, builds))
        return false;
    for (size_t i = 0; i < timing_kernel_count(timing) && is_any_left(builds); i++)
        check_counts(timing, base, builds, i);
    return true;
}
