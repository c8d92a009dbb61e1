#include "fuzz/listed.h"

#include <stdio.h>

#include "base/text.h"
#include "model/kernel.h"

static bool is_one_word(const char *text)
{
    for (; *text; text++)
        if (!is_word_character((uint8_t)*text))
            return false;
    return true;
}

static void keep_record(void *user, struct lb_kernel *kernel)
{
    const char *symbol = lb_kernel_symbol(kernel);
    struct listed_kernel record = {.vendor = kernel->module->vendor,
                                   .figures.size = sizeof record.figures,
                                   .occupancy.size = sizeof record.occupancy};

    if (strlen(symbol) < sizeof record.symbol && is_one_word(symbol))
        (void)snprintf(record.symbol, sizeof record.symbol, "%s", symbol);
    FOR_EACH_KEY (key)
        if (lb_kernel_bound(kernel, LB_AFTER, key, record.bounds[key]) != LB_PRESENT)
            memset(record.bounds[key], 0, sizeof record.bounds[key]);
    record.has_figures = lb_kernel_figures(kernel, LB_AFTER, &record.figures) == LB_OK;
    record.has_occupancy = lb_kernel_occupancy(kernel, LB_AFTER, &record.occupancy) == LB_OK;
    lbi_buf_append(user, &record, sizeof record);
}

void listed_of(struct listed *listed, struct trial trial, struct slice input)
{
    listed->records = buf_new(&listed->outcome.own);
    trial.on_kernel = keep_record;
    trial.user = &listed->records;
    outcome_of(&listed->outcome, trial, input);
    listed->kernels = BUF_ITEMS(listed->records, struct listed_kernel);
    listed->count = BUF_COUNT(listed->records, struct listed_kernel);
}

void listed_free(struct listed *listed)
{
    lbi_buf_free(&listed->records);
    outcome_free(&listed->outcome);
}
