/* `launchbounds tune --time`: records a program's launches, has the tuner write its cures and
 * trials, times them in edited copies, and confirms the chosen set in fresh runs. */
#include <stdlib.h>

#include "programs/cli/files.h"
#include "programs/cli/scratch.h"
#include "programs/time/copies.h"
#include "programs/time/survey.h"
#include "programs/time/time.h"
#include "programs/tune/tune.h"

/* The cures, each file of trials, the chosen set, and the NULL that ends a list. */
enum { MOST_BUILDS = MOST_TRIALS + 3 };

struct session {
    const struct timed_tuning *tuning;
    struct timing timing;
    struct subject subject;
    size_t kernel_count; /* those that the survey saw */
    struct trial *trials[MOST_TRIALS + 1];

    /* The base's changes are the cures without which a kernel cannot launch. */
    struct build base, cures, of_trials[MOST_TRIALS], chosen;
    struct build *builds[MOST_BUILDS]; /* those that were made */
    size_t build_count;
};

/* ---- Copies ---- */

static void add_rule(struct lb_rules *rules, const struct trial_rule *rule)
{
    char *name = string_of(rule->stored->name);
    char *arch = string_of(rule->stored->arch);

    lb_rules_add(rules, &(struct lb_rule){.size = sizeof(struct lb_rule),
                                          .pattern = rule->stored->is_symbol ? NULL : name,
                                          .symbol = rule->stored->is_symbol ? name : NULL,
                                          .arch = arch[0] != '\0' ? arch : NULL,
                                          .settings = rule->settings,
                                          .setting_count = rule->setting_count});
    free(name);
    free(arch);
}

/* Those of code that is not timed, as for another GPU. No trial takes their place. */
static void add_other_needed_cures(const struct session *session, struct lb_rules *rules)
{
    const struct trial *cures = session->trials[0];

    for (size_t number = 0; number < rules_text_count(&cures->file); number++) {
        const struct trial_rule *cure = &cures->rules[number];
        bool is_wanted = cure->is_needed;
        for (size_t i = 0; is_wanted && i < session->kernel_count; i++)
            is_wanted = cure != build_change(&session->base, i);
        if (is_wanted)
            add_rule(rules, cure);
    }
}

/* The base is a copy too, so that it differs from a trial in nothing but bounds. */
static bool make_copy(struct session *session, struct build *build)
{
    struct reporter *reporter = session->tuning->reporter;
    struct lb_ctx *library = rules_context_new(reporter);
    struct lb_rules *rules = must(lb_rules_new(library));

    if (tune_read_given(session->tuning, rules) == EXIT_CLEAN) {
        add_other_needed_cures(session, rules);
        for (size_t i = 0; i < session->kernel_count; i++) {
            const struct trial_rule *rule = build_change(build, i);
            rule = rule ? rule : build_change(&session->base, i);
            if (rule)
                add_rule(rules, rule);
        }
        build->program = copy_make(reporter, session->subject.path, rules, session->subject.ptxas);
    }
    lb_rules_free(rules);
    lb_ctx_free(library);
    return build->program != NULL;
}

static void add_change(const struct session *session, struct build *build, size_t kernel,
                       const struct trial_rule *rule)
{
    build_add_change(build,
                     trial_rules_agree(rule, build_change(&session->base, kernel)) ? NULL : rule);
}

/* Returns whether it is worth a timing, and could be made. */
static bool enter(struct session *session, struct build *build)
{
    bool is_new = false;

    for (size_t i = 0; i < session->kernel_count; i++) {
        const struct trial_rule *rule = build_change(build, i);
        const bool is_a_cure = trial_rules_agree(rule, build_change(&session->cures, i));
        is_new |= rule && (!is_a_cure || build == &session->cures || build == &session->chosen);
    }
    if (!is_new)
        return false;
    session->builds[session->build_count++] = build;
    if (!make_copy(session, build))
        build_drop(&session->timing, build, "its copy could not be made");
    return !build->is_dropped;
}

/* ---- The builds ---- */

/* Sets *rule to the tuner's rule for the kernel in the Nth file, or to NULL. */
static bool find_proposal(const struct session *session, size_t number, size_t kernel,
                          const struct trial_rule **rule)
{
    const char *doubt = NULL;

    *rule = trial_find(session->trials[number], &session->timing, kernel, &doubt);
    if (*rule && !(*rule)->is_proposal)
        *rule = NULL;
    if (doubt)
        report(session->tuning->reporter, LB_ERROR, "no-rule", session->subject.name,
               "'%.200s' cannot be timed: %s", timing_kernel(&session->timing, kernel)->label.name,
               doubt);
    return !doubt;
}

static bool read_trial(struct session *session, size_t number, const char *path)
{
    struct reporter *reporter = session->tuning->reporter;

    session->trials[number] = trial_read(reporter, path, false);
    return session->trials[number] &&
           trial_match(session->trials[number], reporter, session->subject.path);
}

static bool plan_base(struct session *session)
{
    struct lb_ctx *library = rules_context_new(session->tuning->reporter);
    struct lb_rules *rules = must(lb_rules_new(library));
    const struct trial_rule *cure = NULL;
    bool ok = tune_read_given(session->tuning, rules) == EXIT_CLEAN;

    if (ok)
        survey_mark_needed(&session->subject, rules, session->trials[0]);
    for (size_t i = 0; ok && i < session->kernel_count; i++) {
        ok = find_proposal(session, 0, i, &cure);
        build_add_change(&session->base, cure && cure->is_needed ? cure : NULL);
    }
    lb_rules_free(rules);
    lb_ctx_free(library);
    return ok;
}

static bool plan_build(struct session *session, size_t number, struct build *build)
{
    const struct trial_rule *rule = NULL;

    *build = build_new(number == 0 ? "cures" : kept(string_printf("trial %zu", number)), NULL);
    for (size_t i = 0; i < session->kernel_count; i++) {
        if (!find_proposal(session, number, i, &rule))
            return false;
        add_change(session, build, i, rule);
    }
    enter(session, build);
    return true;
}

static bool make_builds(struct session *session, const char *trials_path)
{
    session->base = build_new(session->subject.name, NULL);
    if (!read_trial(session, 0, session->tuning->rules_path) || !plan_base(session) ||
        !make_copy(session, &session->base) || !plan_build(session, 0, &session->cures))
        return false;
    for (size_t number = 1; number <= MOST_TRIALS; number++) {
        const char *path = kept(string_printf("%s/%zu.yaml", trials_path, number));
        if (path_is_regular_file(path) &&
            !(read_trial(session, number, path) &&
              plan_build(session, number, &session->of_trials[number - 1])))
            return false;
    }
    return true;
}

/* ---- Choosing ---- */

/* A cure is written even without a timing, so a trial must beat it as well as the base. */
static const struct trial_rule *choose(const struct session *session, size_t kernel)
{
    const struct build *fastest = winners_fastest(session->builds, kernel);
    const struct trial_rule *cure = build_change(&session->cures, kernel);
    const struct result cured = result_at(&session->cures.results, kernel);

    if (fastest && cure && cured.runs > 0 &&
        !judge_is_ahead(result_at(&fastest->results, kernel).ns, cured.ns))
        return cure;
    if (fastest)
        return build_change(fastest, kernel);
    /* To take it out of the file needs as much proof as to put a trial in. */
    return cured.verdict == SLOWER ? cure : NULL;
}

/* Runs the chosen set afresh, and adds to `winners` what it confirms. */
static bool confirm(struct session *session, struct buf *winners)
{
    struct build *chosen = &session->chosen;
    const size_t count = session->kernel_count;
    enum verdict *expected = allocate(count, sizeof *expected);
    bool ok = true;

    *chosen = build_new("chosen", NULL);
    for (size_t i = 0; i < count; i++) {
        build_add_change(chosen, choose(session, i));
        expected[i] = winners_fastest(session->builds, i) ? FASTER : SLOWER;
    }
    if (enter(session, chosen)) {
        ok = runs_take(&session->timing, &session->base, (struct build *[]){chosen, NULL});
        if (ok)
            chosen->results = results_judge(&session->timing, &session->base, chosen, ONE_OF_TWO);
    }
    for (size_t i = 0; i < BUF_COUNT(chosen->results, struct result); i++) {
        struct result *result = &BUF_ITEMS(chosen->results, struct result)[i];
        const struct winner winner = {timing_kernel(&session->timing, i), build_change(chosen, i),
                                      *result};
        if (winner.rule && result->verdict == expected[i])
            lbi_buf_append(winners, &winner, sizeof winner);
        else if (result_differs(*result))
            result->verdict = UNSURE;
    }
    free(expected);
    return ok;
}

/* A difference in the first runs is shown only if it was confirmed, or holds `alone`. */
static void settle(const struct session *session, struct build *build, const struct buf *alone)
{
    for (size_t i = 0; i < BUF_COUNT(build->results, struct result); i++) {
        struct result *result = &BUF_ITEMS(build->results, struct result)[i];
        const bool is_confirmed =
            result_at(&session->chosen.results, i).verdict == result->verdict &&
            trial_rules_agree(build_change(build, i), build_change(&session->chosen, i));
        if (result_differs(*result) && !is_confirmed)
            *result = result_at(alone, i);
    }
}

static bool choose_and_confirm(struct session *session, struct buf *winners)
{
    const size_t count = session->build_count;
    struct buf alone[MOST_BUILDS];

    for (size_t i = 0; i < count; i++) {
        struct build *build = session->builds[i];
        build->results = results_judge(&session->timing, &session->base, build, ONE_OF_TWO);
        alone[i] = results_judge(&session->timing, &session->base, build, DECIDES_ALONE);
    }
    const bool ok = confirm(session, winners);
    for (size_t i = 0; i < count; i++) {
        settle(session, session->builds[i], &alone[i]);
        lbi_buf_free(&alone[i]);
    }
    return ok;
}

static enum exit_status time_copies(struct session *session)
{
    const char *path = session->tuning->rules_path;
    struct buf winners = new_buf();
    enum exit_status status = EXIT_TROUBLE;

    if (session->build_count == 0) {
        report(session->tuning->reporter, LB_NOTE, "edit", path,
               "nothing is timed: no kernel that ran has a trial. One with a timed rule gets none, "
               "until you delete that rule");
        return EXIT_CLEAN;
    }
    if (runs_take(&session->timing, &session->base, session->builds) &&
        choose_and_confirm(session, &winners)) {
        results_show(&session->timing, session->builds);
        status = winners_write(&session->timing, &winners, path);
    }
    lbi_buf_free(&winners);
    if (status == EXIT_CLEAN && session->cures.is_dropped) {
        report(session->tuning->reporter, LB_ERROR, "dropped", path,
               "the program was not seen to work with the untimed cures in this file; check them "
               "before you use it");
        return EXIT_FINDING;
    }
    /* To lose some trials is part of the search. To lose all, or the chosen set, is no answer. */
    bool has_answer = false;
    for (size_t i = 0; i < session->build_count; i++)
        has_answer |= !session->builds[i]->is_dropped;
    return exit_worse(status,
                      has_answer && !session->chosen.is_dropped ? EXIT_CLEAN : EXIT_FINDING);
}

static enum exit_status run_session(struct session *session)
{
    const struct timed_tuning *tuning = session->tuning;

    if (!timing_start(&session->timing, tuning->reporter, tuning->rounds, tuning->profiler))
        return EXIT_TROUBLE;
    session->timing.arguments = tuning->arguments;
    session->subject =
        (struct subject){&session->timing, tuning->program, tuning->program, tuning->ptxas};
    if (!survey_check(&session->subject))
        return EXIT_TROUBLE;
    session->subject.path = timing_find_program(&session->timing, tuning->program);
    const char *trials_path =
        session->subject.path ? scratch_name(tuning->reporter, "trials") : NULL;
    if (!trials_path)
        return EXIT_TROUBLE;
    enum exit_status status = survey_launches(&session->subject, tuning->rules_path);
    if (status != EXIT_CLEAN)
        return status;
    session->kernel_count = timing_kernel_count(&session->timing);

    /* A kernel that it could not cure is no reason to leave the others untimed. */
    bool has_written = false;
    status = tune_write_trials(tuning, trials_path, &has_written);
    if (!has_written)
        return status;
    if (!make_builds(session, trials_path))
        return EXIT_TROUBLE;
    return exit_worse(status, time_copies(session));
}

static enum exit_status tune_by_time(const struct timed_tuning *tuning)
{
    static struct session session;

    session.tuning = tuning;
    const enum exit_status status = run_session(&session);
    session.tuning = NULL;
    scratch_remove();
    return status;
}

int tune_and_time_main(const struct entry *entry, int argc, char **argv)
{
    return tune_main_with_timer(entry, argc, argv, tune_by_time);
}
