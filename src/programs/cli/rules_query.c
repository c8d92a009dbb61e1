/* Asks the library what the rules of a file say. */
#include "programs/cli/memory.h"
#include "programs/cli/rules.h"

bool rules_text_request(const struct rules_text *file, size_t number, enum lb_key key,
                        struct lb_request *request)
{
    struct lb_request found = {.size = sizeof found};
    const bool is_asked = lb_rules_request(file->rules, number, key, &found) == LB_OK;

    if (request)
        *request = found;
    return is_asked;
}

bool rules_text_strips(const struct rules_text *file, size_t number, enum lb_key key)
{
    struct lb_request request;

    return rules_text_request(file, number, key, &request) && request.setting.strip;
}

uint32_t rules_text_value(const struct rules_text *file, size_t number, enum lb_key key)
{
    struct lb_request request;

    if (!rules_text_request(file, number, key, &request) || request.setting.strip)
        return 0;
    return request.setting.value[0];
}

uint32_t rules_text_largest_launch(const struct rules_text *file, size_t number)
{
    struct lb_launch launch = {.size = sizeof launch};
    uint32_t largest = 0;

    for (size_t i = 0; lb_rules_launch(file->rules, number, i, &launch) == LB_OK; i++)
        largest = (uint32_t)larger(largest, launch.threads);
    return largest;
}

bool rules_text_contradicts(const struct rules_text *file, size_t number, struct lb_setting setting)
{
    if (setting.key == LB_MAX_THREADS &&
        (rules_text_largest_launch(file, number) > setting.value[0] ||
         rules_text_value(file, number, LB_REQUIRED_THREADS) > 0))
        return true;
    return rules_text_request(file, number, setting.key, NULL) &&
           rules_text_value(file, number, setting.key) != setting.value[0];
}

static void take_number(void *numbers, size_t number, const struct lb_location *location)
{
    (void)location;
    lbi_buf_append(numbers, &number, sizeof number);
}

void rules_find_numbers(struct lb_rules *rules, const char *name, const char *arch,
                        struct buf *numbers)
{
    if (lb_rules_find(rules, name, arch, take_number, numbers) == LB_ERR_MEMORY)
        out_of_memory();
}
