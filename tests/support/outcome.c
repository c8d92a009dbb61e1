#include "support/outcome.h"

#include <stdio.h>
#include <stdlib.h>

struct reading {
    struct slice rest;
    size_t chunk;
};

static ptrdiff_t read_chunk(void *user, void *buffer, size_t capacity)
{
    struct reading *reading = user;
    const size_t count = smaller(smaller(reading->chunk, capacity), reading->rest.length);

    memcpy(buffer, reading->rest.data, count);
    reading->rest = slice_from(reading->rest, count);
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
    for (; diag; diag = diag->next_note) {
        char place[256];
        lb_location_format(diag->location, place, sizeof place);
        lbi_buf_printf(user, "%s: %s [%s]\n", place, diag->message, diag->id);
    }
}

static void keep_kernel(void *user, struct lb_kernel *kernel)
{
    struct outcome *outcome = user;

    for (enum lb_stage stage = LB_BEFORE; stage <= LB_AFTER; stage++) {
        struct buf *line = stage == LB_BEFORE ? &outcome->before : &outcome->after;
        lbi_buf_append_text(line, lb_kernel_name(kernel));
        for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
            uint32_t v[3];
            if (lb_kernel_bound(kernel, stage, key, v) == LB_PRESENT)
                lbi_buf_printf(line, " %s=%" PRIu32 ",%" PRIu32 ",%" PRIu32, lb_key_name(key), v[0],
                               v[1], v[2]);
        }
        lbi_buf_append_text(line, "\n");
    }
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

void outcome_of(struct outcome *outcome, struct trial trial, struct slice input)
{
    struct reading reading = {input, trial.chunk};
    struct lb_input from = memory_input("input", input);
    const struct lb_output to = {.size = sizeof to, .write = keep_output, .user = &outcome->output};
    const struct lb_options options = {
        .size = sizeof options, .on_kernel = keep_kernel, .user = outcome};

    *outcome = (struct outcome){.status = LB_ERR_MEMORY,
                                .result = {.size = sizeof outcome->result},
                                .own = lb_ctx_new(NULL, NULL)};
    outcome->output = outcome->messages = outcome->before = outcome->after = buf_new(outcome->own);
    if (trial.chunk > 0)
        from = (struct lb_input){
            .size = sizeof from, .name = "input", .read = read_chunk, .user = &reading};
    struct lb_ctx *ctx = outcome->own ? lb_ctx_new(keep_message, &outcome->messages) : NULL;
    struct lb_rules *rules = lb_rules_new(ctx);
    if (ctx && rules) {
        ctx->scanner = trial.scanner;
        outcome->status = build_rules(rules, trial);
    }
    if (outcome->status == LB_OK)
        outcome->status =
            lb_process(rules, &from, trial.inspect_only ? NULL : &to, &options, &outcome->result);
    if (outcome->own && outcome->own->status != LB_OK)
        outcome->status = LB_ERR_MEMORY;
    lb_rules_free(rules);
    lb_ctx_free(ctx);
}

void outcome_free(struct outcome *outcome)
{
    lbi_buf_free(&outcome->output);
    lbi_buf_free(&outcome->messages);
    lbi_buf_free(&outcome->before);
    lbi_buf_free(&outcome->after);
    lb_ctx_free(outcome->own);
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

const char *broken_invariant(struct trial trial, struct slice input, size_t chunk, size_t scanner)
{
    const char *broken = NULL;
    struct outcome first;

    outcome_of(&first, trial, input);
    if (first.status != LB_OK && first.messages.length == 0)
        broken = "a failure has no message";
    else if (first.status == LB_ERR_USAGE || first.status > LB_ERR_INPUT)
        broken = "bad input is blamed on something else";
    else if (first.status == LB_OK && !trial.inspect_only &&
             (first.result.edits == 0) != slice_equal(buf_slice(&first.output), input))
        broken = "the bytes change without an edit, or an edit changes none";
    else if (first.status == LB_OK && !trial.inspect_only)
        broken = check_second_run(trial, &first);
    trial.chunk = chunk;
    trial.scanner = scanner;
    if (!broken && chunk > 0)
        broken = check_other_path(trial, input, &first);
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
