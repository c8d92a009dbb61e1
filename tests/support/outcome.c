#include "support/outcome.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "rules/rules.h"

struct reading {
    struct slice rest;
    size_t next_chunk, chunk;
};

struct listener {
    struct outcome *outcome;
    const struct trial *trial;
};

static ptrdiff_t read_chunk(void *user, void *buffer, size_t capacity)
{
    struct reading *reading = user;
    const size_t count = smaller(smaller(reading->next_chunk, capacity), reading->rest.length);

    memcpy(buffer, reading->rest.data, count);
    reading->rest = slice_from(reading->rest, count);
    reading->next_chunk = reading->chunk;
    return (ptrdiff_t)count;
}

static int keep_output(void *user, const struct lb_span *spans, size_t count, int changed)
{
    (void)changed;
    for (size_t i = 0; i < count; i++)
        lbi_buf_append(user, spans[i].data, spans[i].length);
    return 0;
}

static void keep_message(void *user, const struct lb_diag *diag)
{
    struct outcome *outcome = user;

    for (; diag; diag = diag->next_note) {
        char place[256];
        lb_location_format(diag->location, place, sizeof place);
        const char *const parts[] = {place, ": ", diag->message, " [", diag->id, "]\n"};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            lbi_buf_append_text(&outcome->messages, parts[i]);
        if (lb_escape(diag->message, NULL, 0) != strlen(diag->message))
            outcome->has_raw_message = true;
    }
}

static void append_line(struct buf *lines, struct lb_kernel *kernel, enum lb_stage stage)
{
    lbi_buf_append_text(lines, lb_kernel_name(kernel));
    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        uint32_t v[3];
        if (lb_kernel_bound(kernel, stage, key, v) == LB_PRESENT)
            lbi_buf_printf(lines, " %s=%" PRIu32 ",%" PRIu32 ",%" PRIu32, lb_key_name(key), v[0],
                           v[1], v[2]);
    }
    lbi_buf_append_text(lines, "\n");
}

static void keep_kernel(void *user, struct lb_kernel *kernel)
{
    const struct listener *listener = user;

    append_line(&listener->outcome->before, kernel, LB_BEFORE);
    append_line(&listener->outcome->after, kernel, LB_AFTER);
    if (listener->trial->on_kernel)
        listener->trial->on_kernel(listener->trial->user, kernel);
}

static struct lb_input memory_input(const char *name, struct slice bytes)
{
    return (struct lb_input){
        .size = sizeof(struct lb_input), .name = name, .data = bytes.data, .length = bytes.length};
}

static enum lb_status build_rules(struct lb_rules *rules, struct trial trial)
{
    const struct lb_input yaml = memory_input("rules", slice_of(trial.rules ? trial.rules : ""));
    const struct lb_input ir = memory_input("ir", trial.ir);
    enum lb_status status = lb_rules_read_yaml(rules, &yaml);

    lb_rules_set_flags(rules, trial.flags);
    if (status == LB_OK && trial.select)
        status = lb_rules_select(rules, trial.select);
    return status == LB_OK && trial.ir.length > 0 ? lb_rules_read_ir(rules, &ir) : status;
}

void trial_prepare(struct trial *trial)
{
    trial->prepared = lb_rules_new(lb_ctx_new(keep_message, NULL));
    if (!trial->prepared || build_rules(trial->prepared, *trial) != LB_OK)
        abort();
}

static enum lb_status process(struct outcome *outcome, struct lb_rules *rules,
                              const struct trial *trial, struct slice input)
{
    struct reading reading = {input, larger(trial->first_chunk, trial->chunk), trial->chunk};
    struct listener listener = {outcome, trial};
    struct lb_input from = memory_input("input", input);
    const struct lb_output to = {.size = sizeof to, .write = keep_output, .user = &outcome->output};
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = keep_kernel, .user = &listener};

    if (trial->chunk > 0)
        from = (struct lb_input){
            .size = sizeof from, .name = "input", .read = read_chunk, .user = &reading};
    rules->ctx->user = outcome;
    rules->ctx->scanner = trial->scanner;
    const enum lb_status status =
        lb_process(rules, &from, trial->inspect_only ? NULL : &to, &options, &outcome->result);
    rules->ctx->user = NULL;
    return status;
}

static enum lb_status build_and_process(struct outcome *outcome, const struct trial *trial,
                                        struct slice input)
{
    struct lb_ctx *ctx = lb_ctx_new(keep_message, outcome);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? build_rules(rules, *trial) : LB_ERR_MEMORY;

    if (status == LB_OK)
        status = process(outcome, rules, trial, input);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

void outcome_of(struct outcome *outcome, struct trial trial, struct slice input)
{
    memset(outcome, 0, sizeof *outcome);
    outcome->result.size = sizeof outcome->result;
    outcome->output = outcome->messages = outcome->before = outcome->after = buf_new(&outcome->own);
    if (trial.prepared)
        outcome->status = process(outcome, trial.prepared, &trial, input);
    else
        outcome->status = build_and_process(outcome, &trial, input);
    if (outcome->own.status != LB_OK)
        outcome->status = LB_ERR_MEMORY;
}

void outcome_free(struct outcome *outcome)
{
    lbi_buf_free(&outcome->output);
    lbi_buf_free(&outcome->messages);
    lbi_buf_free(&outcome->before);
    lbi_buf_free(&outcome->after);
}

bool outcome_has(const struct outcome *outcome, const char *id)
{
    const struct slice messages = buf_slice(&outcome->messages);
    char ending[64];

    (void)snprintf(ending, sizeof ending, " [%s]\n", id);
    return lbi_text_contains(messages, ending);
}

static bool same(const struct buf *a, const struct buf *b)
{
    return slice_equal(buf_slice(a), buf_slice(b));
}

static const char *check_second_run(struct trial trial, const struct outcome *first)
{
    const char *broken = NULL;
    struct outcome second;

    outcome_of(&second, trial, buf_slice(&first->output));
    if (second.status != LB_OK)
        broken = "the output of a successful edit is refused";
    else if (second.result.edits > 0 || !same(&second.output, &first->output))
        broken = "a second run changes the output again";
    else if (!same(&second.before, &first->after))
        broken = "the output does not show the bounds that were decided";
    outcome_free(&second);
    return broken;
}

static const char *check_other_path(struct trial trial, struct slice input,
                                    const struct outcome *first)
{
    struct outcome other;

    outcome_of(&other, trial, input);
    const bool equal = other.status == first->status && same(&other.messages, &first->messages) &&
                       same(&other.after, &first->after) &&
                       (first->status != LB_OK || same(&other.output, &first->output));
    outcome_free(&other);
    return equal ? NULL : "the chunk size or the scanner shows in the result";
}

static const char *check_output(struct trial trial, struct slice input, const struct outcome *first)
{
    if ((first->result.edits == 0) != slice_equal(buf_slice(&first->output), input))
        return "the bytes change without an edit, or an edit changes none";
    /* Where no byte changed, a second run would be the first again. */
    if (first->result.edits > 0)
        return check_second_run(trial, first);
    if (!same(&first->before, &first->after))
        return "the output does not show the bounds that were decided";
    return NULL;
}

const char *broken_invariant_of(const struct outcome *first, struct trial trial, struct slice input,
                                size_t chunk, size_t scanner)
{
    const char *broken = NULL;

    trial.on_kernel = NULL;
    if (first->status != LB_OK && first->messages.length == 0)
        return "a failure has no message";
    if (first->status == LB_ERR_USAGE || first->status > LB_ERR_INPUT)
        return "bad input is blamed on something else";
    if (first->has_raw_message)
        return "a message holds a control character or invalid UTF-8";
    if (first->status == LB_OK && !trial.inspect_only)
        broken = check_output(trial, input, first);
    if (broken || chunk == 0)
        return broken;
    trial.chunk = chunk;
    trial.scanner = scanner;
    return check_other_path(trial, input, first);
}

const char *broken_invariant(struct trial trial, struct slice input, size_t chunk, size_t scanner)
{
    struct outcome first;

    outcome_of(&first, trial, input);
    const char *broken = broken_invariant_of(&first, trial, input, chunk, scanner);
    outcome_free(&first);
    return broken;
}

struct slice read_whole_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *data = length >= 0 ? malloc(larger((size_t)length, 1)) : NULL;

    if (!data || fseek(file, 0, SEEK_SET) != 0 ||
        fread(data, 1, (size_t)length, file) != (size_t)length) {
        perror(path);
        abort();
    }
    (void)fclose(file);
    return slice_make(data, (size_t)length);
}
