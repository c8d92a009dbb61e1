/* The rules files that the tuner is given, and the one that it writes. */
#include <stdlib.h>

#include "programs/cli/files.h"
#include "programs/tune/saving.h"

/* ---- Reading ---- */

static void blank_lines(struct buf *text, size_t start, size_t end)
{
    for (size_t at = start; at < end; at++)
        if (text->data[at] != '\n')
            text->data[at] = ' ';
}

/* Keeps what only the rule's text tells. */
static void note_rule(struct tuner *tuner, const struct stored_rule *rule)
{
    const struct node *launches = lbi_node_find(rule->node, "launches");

    tuner->has_launches |= launches && node_first(launches);
    if (!slice_is(rule->mark.author, AUTHOR_TIME) && !slice_is(rule->mark.author, AUTHOR_TRIAL))
        return;
    const char *name = lbi_arena_copy(&tuner->strings, rule->name);
    const char *arch = lbi_arena_copy(&tuner->strings, rule->arch);
    lb_rules_add(tuner->timed, &(struct lb_rule){.size = sizeof(struct lb_rule),
                                                 .pattern = rule->is_symbol ? NULL : name,
                                                 .symbol = rule->is_symbol ? name : NULL,
                                                 .arch = arch[0] != '\0' ? arch : NULL});
}

/* Blanks keep the places of all else. Returns whether the text still has anything to say, which
 * may be an error. */
static bool blank_tuners_rules(struct tuner *tuner, struct buf *text, bool may_be_empty)
{
    struct rules_text file;
    const bool is_valid = rules_text_read(&file, NULL, "", buf_slice(text));
    const size_t count = rules_text_count(&file);
    size_t blanked = 0;

    FOR_EACH_ITEM (const struct stored_rule, rule, file.stored) {
        note_rule(tuner, rule);
        if (rule_is_a_tuners(rule)) {
            blank_lines(text, rule->start, rule->end);
            blanked++;
        }
    }
    rules_text_free(&file);
    return !is_valid || blanked < count || (count == 0 && !may_be_empty);
}

static enum exit_status read_given(struct tuner *tuner, struct lb_rules *rules, const char *path,
                                   bool may_be_empty)
{
    enum lb_status status = LB_ERR_IO;
    struct buf text = new_buf();
    struct input input;

    if (input_open(&input, &tuner->reporter, path, false) && rules_load(&input, &text)) {
        struct lb_input given = {
            .size = sizeof given, .name = input.name, .data = text.data, .length = text.length};
        /* The library warns of an empty file only if it reads that itself. */
        if (text.length == 0)
            given = input_for_library(&input);
        status = blank_tuners_rules(tuner, &text, may_be_empty) ? lb_rules_read_yaml(rules, &given)
                                                                : LB_OK;
        status = input_confirm(&input, status);
    }
    input_close(&input);
    lbi_buf_free(&text);
    return exit_status_of(status);
}

enum exit_status rules_file_read_given(struct tuner *tuner, struct lb_rules *rules)
{
    bool is_output_unread = tuner->rules_path && path_is_regular_file(tuner->rules_path);
    const char *path = NULL;

    if (!tuner->timed)
        tuner->timed = must(lb_rules_new(tuner->quiet));
    for (size_t cursor = 0; (path = arguments_next(&tuner->arguments, OPTION_RULES, &cursor));) {
        const enum exit_status status = read_given(tuner, rules, path, false);
        if (status != EXIT_CLEAN)
            return status;
        if (is_output_unread && output_path_hits(tuner->rules_path, path))
            is_output_unread = false;
    }
    return is_output_unread ? read_given(tuner, rules, tuner->rules_path, true) : EXIT_CLEAN;
}

bool rules_file_has_timed(struct tuner *tuner, const char *symbol, const char *target)
{
    struct buf numbers = new_buf();

    rules_find_numbers(tuner->timed, symbol, target, &numbers);
    const bool has_any = numbers.length > 0;
    lbi_buf_free(&numbers);
    return has_any;
}

/* ---- Writing ---- */

struct writer {
    struct tuner *tuner;
    struct buf groups, old_text;
    struct rule_counts counts;
};

bool rules_file_check(struct tuner *tuner)
{
    const char *input = NULL;

    for (size_t cursor = 0; (input = arguments_next(&tuner->arguments, OPERAND, &cursor));)
        if (output_path_hits(tuner->rules_path, input))
            return report_usage(&tuner->reporter,
                                "--write-rules '%s' is the input; name another file",
                                tuner->rules_path);
    return rules_update_check(
        &(struct rules_update){.reporter = &tuner->reporter, .path = tuner->rules_path});
}

/* The file has been replaced by now, so nothing here may fail for want of memory. */
static void report_counts(struct tuner *tuner, const struct rule_counts *counts)
{
    const bool had_nothing = counts->written + counts->kept + counts->impossible == 0;
    char kept[32] = "";
    char removed[32] = "";

    if (counts->kept > 0)
        (void)snprintf(kept, sizeof kept, ", kept %zu", counts->kept);
    if (counts->removed > 0)
        (void)snprintf(removed, sizeof removed, ", removed %zu", counts->removed);
    report(&tuner->reporter, LB_NOTE, "edit", tuner->rules_path, "wrote %zu rule%s%s%s%s",
           counts->written, plural(counts->written), kept, removed,
           had_nothing ? ": no marked row changes a kernel" : "");
}

static enum exit_status merge(void *user, struct rules_text *file)
{
    struct writer *writer = user;

    lbi_buf_append_slice(&writer->old_text, file->text);
    writer->counts = rules_merge(writer->tuner, &writer->groups, 0, file);
    return EXIT_CLEAN;
}

/* Tuning takes long enough for the file to have changed, so it is read again. */
static enum exit_status update_file(struct writer *writer)
{
    struct tuner *tuner = writer->tuner;
    char *heading =
        string_printf("# Written by %s. Occupancy is not speed: time before you keep a rule.\n",
                      tuner->entry->name);
    const struct rules_update update = {.reporter = &tuner->reporter,
                                        .path = tuner->rules_path,
                                        .heading = heading,
                                        .merge = merge,
                                        .user = writer};
    const enum exit_status status = rules_update_run(&update);

    if (status == EXIT_CLEAN)
        report_counts(tuner, &writer->counts);
    free(heading);
    return status;
}

enum exit_status rules_file_write(struct tuner *tuner)
{
    struct writer writer = {tuner, naming_group_kernels(tuner), .old_text = new_buf()};

    no_rule_warn(tuner, &writer.groups);
    enum exit_status status = tuner->rules_path ? update_file(&writer) : EXIT_CLEAN;
    if (status == EXIT_CLEAN && tuner->trials_path)
        status = trial_files_write(tuner, &writer.groups, buf_slice(&writer.old_text));
    lbi_buf_free(&writer.groups);
    lbi_buf_free(&writer.old_text);
    return exit_worse(status, writer.counts.misses_a_change ? EXIT_FINDING : EXIT_CLEAN);
}
