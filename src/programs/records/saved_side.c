/* Takes a saved listing through the rules, and into a comparison. */
#include <stdlib.h>

#include "programs/cli/memory.h"
#include "programs/records/kernel_json.h"
#include "programs/records/saved.h"

/* Each call of lb_rules_apply costs as much as the rules are long, so it gets many records. */
enum { BATCH = 1024 };

struct batch {
    const struct saved_side *side;
    enum lb_status status;
    size_t count;
    struct saved_kernel *kernels; /* room for BATCH */
    struct lb_record *records[BATCH];
};

static void add_batch(struct batch *batch)
{
    const struct saved_side *side = batch->side;

    if (batch->status <= LB_ERR_FINDING) {
        const enum lb_status status =
            lb_rules_apply(side->rules, batch->records, batch->count, side->options);
        if (status > batch->status)
            batch->status = status;
    }
    for (size_t i = 0; i < batch->count; i++)
        if (lb_diff_add(side->diff, side->side, batch->records[i]) == LB_ERR_MEMORY)
            out_of_memory();
    batch->count = 0;
}

static void add_to_side(void *user, const struct lb_record *record)
{
    struct batch *batch = user;
    struct saved_kernel *copy = &batch->kernels[batch->count];

    copy->record = *record;
    copy->location = *record->location;
    copy->record.location = &copy->location;
    batch->records[batch->count++] = &copy->record;
    if (batch->count == BATCH)
        add_batch(batch);
}

static void pass_on_error(void *user, const struct lb_diag *diag)
{
    const struct batch *batch = user;

    report_diag(batch->side->reporter, diag);
}

enum lb_status saved_side_add(const struct saved_side *side, const char *file, struct slice text)
{
    struct batch batch = {.side = side, .kernels = allocate(BATCH, sizeof *batch.kernels)};
    struct arena texts = {.ctx = program_memory()};
    const struct saved_sink sink = {add_to_side, pass_on_error, &batch, &texts,
                                    side->side == LB_AFTER};

    if (!saved_read(file, text, &sink))
        batch.status = LB_ERR_INPUT;
    add_batch(&batch);
    free(batch.kernels);
    lbi_arena_free(&texts);
    return batch.status;
}
