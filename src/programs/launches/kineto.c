/* The JSON of PyTorch's profiler, Kineto, in Chrome's trace event format:
 *
 *   {"traceEvents": [
 *     {"ph": "X", "cat": "kernel", "name": "k(float*)", "dur": 2.5,
 *      "args": {"correlation": 7, "block": [16, 8, 1], "shared memory": 0}}, ...
 *
 * `dur` is in microseconds. On CUDA a kernel's event has it all, and its shared memory is the
 * static and the dynamic part together. On ROCm the dynamic part is on the "cuda_runtime" event
 * with the same correlation, and in ROCm 6.2 so is the block.
 *
 * Tools reformat these files, so keys may come in any order: an event is judged when it ends. Most
 * events are of other categories, and once that is known their tokens cost one comparison each. */
#include "programs/launches/kineto.h"
#include "programs/launches/number.h"
#include "programs/launches/profilers.h"

enum { MOST_DEPTH = 64, NS_PER_US = 1000 };
#define NO_DEPTH SIZE_MAX

enum category { UNSEEN, KERNEL, RUNTIME_CALL, IRRELEVANT };

/* The key whose value comes next. */
enum key { OTHER, EVENTS, PHASE, CATEGORY, NAME, DURATION, ARGS, BLOCK, SHARED, CORRELATION };

/* A number is converted only if its event turns out to matter. */
struct held_number {
    bool is_present;
    size_t length; /* 0 for a value that is no number */
    char text[LONGEST_NUMBER];
};

struct event {
    enum category category;
    bool in_args, in_block;
    size_t side_count; /* of `block`, counting values of every kind */
    struct held_number sides[3], duration, shared, correlation;
};

struct kineto {
    struct trace *trace;
    struct json_stream stream;
    struct correlation correlation;
    size_t depth;       /* open objects and arrays */
    size_t event_depth; /* the depth inside an event, or NO_DEPTH outside the list of events */
    enum key key;
    struct event event;
    struct buf name;
};

static const struct profiler profiler = {
    .for_launches = "PyTorch records them if its activities include ProfilerActivity.CUDA",
    .for_sizes = "on ROCm, they are recorded by: " ROCPROF_CSV_COMMAND};

static bool parse_whole(const struct held_number *held, uint64_t *value)
{
    struct number number;

    if (!number_parse(slice_make(held->text, held->length), DIVISIBLE, &number))
        return false;
    return number_to_whole(number, value);
}

static uint64_t read_held(struct trace *trace, const struct held_number *held, const char *key)
{
    uint64_t value = 0;

    if (!parse_whole(held, &value))
        trace_fail(trace, "invalid-value",
                   "invalid \"%s\" in the event that ends here: expected whole numbers", key);
    return value;
}

static void read_block(struct kineto *kineto, struct traced_launch *launch)
{
    const struct event *event = &kineto->event;
    uint64_t sides[3] = {0};

    if (event->side_count != 0 && event->side_count != 3)
        trace_fail(kineto->trace, "invalid-value",
                   "invalid \"block\" in the event that ends here: expected three numbers");
    for (size_t i = 0; i < 3 && event->side_count == 3; i++)
        sides[i] = read_held(kineto->trace, &event->sides[i], "block");
    trace_set_block(kineto->trace, launch, sides);
}

static void read_duration(struct kineto *kineto, struct traced_launch *launch)
{
    const struct held_number *held = &kineto->event.duration;
    const struct slice text = slice_make(held->text, held->length);
    struct number number;
    uint64_t ns = 0;

    /* A time that makes no sense is no reason to lose the size. */
    if (!held->is_present || slice_starts(text, "-"))
        return;
    if (!number_parse(text, DIVISIBLE, &number) || !number_scale(number, NS_PER_US, &ns))
        trace_fail(kineto->trace, "invalid-value",
                   "invalid \"dur\" in the event that ends here: expected microseconds");
    launch_set_time(launch, ns);
}

/* Ids count up from 1, so 0 stands for an event that cannot be joined. */
static uint32_t correlation_id(const struct event *event)
{
    uint64_t id = 0;

    if (!parse_whole(&event->correlation, &id) || id > UINT32_MAX)
        return 0;
    return (uint32_t)id;
}

static void add_kernel(struct kineto *kineto)
{
    const struct event *event = &kineto->event;
    struct trace *trace = kineto->trace;
    struct traced_launch launch = launch_of_unknown_shape();

    json_stream_locate(&kineto->stream);
    trace_set_name(trace, &launch, buf_slice(&kineto->name));
    read_block(kineto, &launch);
    read_duration(kineto, &launch);
    if (event->shared.is_present)
        trace_set_total_shared(trace, &launch, read_held(trace, &event->shared, "shared memory"));

    const bool is_complete = launch.shape.threads > 0 && event->shared.is_present;
    const uint32_t id = is_complete ? 0 : correlation_id(event);
    if (id == 0)
        trace_add(trace, &launch);
    else
        correlation_add_kernel(&kineto->correlation, id, &launch);
}

static void add_call(struct kineto *kineto)
{
    const struct event *event = &kineto->event;
    struct trace *trace = kineto->trace;
    struct traced_launch launch = launch_of_unknown_shape();

    json_stream_locate(&kineto->stream);
    read_block(kineto, &launch);
    if (launch.shape.threads == 0)
        return;
    if (event->shared.is_present)
        trace_set_dynamic_shared(trace, &launch, read_held(trace, &event->shared, "shared memory"));
    correlation_add_call(&kineto->correlation, correlation_id(event), &launch.shape);
}

static bool end_event(struct kineto *kineto)
{
    if (kineto->event.category == KERNEL)
        add_kernel(kineto);
    else if (kineto->event.category == RUNTIME_CALL && kineto->event.side_count > 0)
        add_call(kineto);
    kineto->event.category = UNSEEN;
    return !kineto->trace->has_failed;
}

/* The capitals are from 2021. */
static enum category category_named(struct slice name)
{
    if (slice_is(name, "kernel") || slice_is(name, "Kernel"))
        return KERNEL;
    if (slice_is(name, "cuda_runtime") || slice_is(name, "Runtime"))
        return RUNTIME_CALL;
    return IRRELEVANT;
}

static enum key key_of_event(struct slice name)
{
    if (slice_is(name, "ph"))
        return PHASE;
    if (slice_is(name, "cat"))
        return CATEGORY;
    if (slice_is(name, "name"))
        return NAME;
    if (slice_is(name, "dur"))
        return DURATION;
    return slice_is(name, "args") ? ARGS : OTHER;
}

static enum key key_of_args(struct slice name)
{
    if (slice_is(name, "block"))
        return BLOCK;
    if (slice_is(name, "shared memory"))
        return SHARED;
    return slice_is(name, "correlation") ? CORRELATION : OTHER;
}

static int on_key(void *user, const unsigned char *text, size_t length)
{
    struct kineto *kineto = user;
    const struct slice name = slice_make(text, length);

    kineto->stream.saw_token = true;
    kineto->key = OTHER;
    if (kineto->event.category == IRRELEVANT)
        return 1;
    if (kineto->depth == kineto->event_depth)
        kineto->key = key_of_event(name);
    else if (kineto->event.in_args && kineto->depth - 1 == kineto->event_depth)
        kineto->key = key_of_args(name);
    else if (kineto->depth == 1 && slice_is(name, "traceEvents"))
        kineto->key = EVENTS;
    else if (kineto->depth == 1 && slice_is(name, "deviceProperties"))
        kineto->trace->may_be_other = false; /* PyTorch writes this before the events */
    return 1;
}

/* Where the next value belongs if it should be a number, or NULL. */
static struct held_number *place_for_number(struct event *event, enum key key)
{
    if (event->in_block || key == BLOCK) {
        event->side_count++;
        return event->side_count <= 3 ? &event->sides[event->side_count - 1] : NULL;
    }
    if (key == DURATION)
        return &event->duration;
    if (key == SHARED)
        return &event->shared;
    return key == CORRELATION ? &event->correlation : NULL;
}

static void hold_number(struct kineto *kineto, const char *text, size_t length)
{
    struct held_number *held = place_for_number(&kineto->event, kineto->key);

    if (!held)
        return;
    held->is_present = true;
    held->length = length <= sizeof held->text ? length : 0;
    memcpy(held->text, text, held->length);
}

static int on_number(void *user, const char *text, size_t length)
{
    struct kineto *kineto = user;

    kineto->stream.saw_token = true;
    if (kineto->key != OTHER || kineto->event.in_block)
        hold_number(kineto, text, length);
    return 1;
}

static int on_string(void *user, const unsigned char *text, size_t length)
{
    struct kineto *kineto = user;
    const struct slice value = slice_make(text, length);

    kineto->stream.saw_token = true;
    switch (kineto->key) {
    case PHASE:
        /* "X" is a complete event, and "B" the start of one. The rest mark no launch. */
        if (!slice_is(value, "X") && !slice_is(value, "B"))
            kineto->event.category = IRRELEVANT;
        return 1;
    case CATEGORY:
        kineto->event.category = category_named(value);
        if (kineto->event.category != IRRELEVANT)
            kineto->trace->profiler = &profiler;
        return 1;
    case NAME:
        kineto->name.length = 0;
        return lbi_buf_append_slice(&kineto->name, value);
    default:
        return on_number(user, "", 0);
    }
}

static int on_boolean(void *user, int value)
{
    (void)value;
    return on_number(user, "", 0);
}

static int on_null(void *user)
{
    struct kineto *kineto = user;

    kineto->stream.saw_token = true;
    return 1;
}

static bool descend(struct kineto *kineto)
{
    kineto->stream.saw_token = true;
    kineto->key = OTHER;
    kineto->depth++;
    if (kineto->depth <= MOST_DEPTH)
        return true;
    json_stream_locate(&kineto->stream);
    return trace_reject(kineto->trace, "limit", "the JSON nests deeper than the limit of %d",
                        MOST_DEPTH);
}

static void ascend(struct kineto *kineto)
{
    kineto->stream.saw_token = true;
    kineto->key = OTHER;
    kineto->depth--;
}

static void start_event(struct kineto *kineto)
{
    struct event *event = &kineto->event;

    event->side_count = 0;
    event->duration.is_present = false;
    event->shared.is_present = false;
    event->correlation.length = 0;
    kineto->name.length = 0;
}

static int on_object_start(void *user)
{
    struct kineto *kineto = user;

    if (kineto->depth + 1 == kineto->event_depth)
        start_event(kineto);
    if (kineto->key == ARGS)
        kineto->event.in_args = true;
    return descend(kineto);
}

static int on_object_end(void *user)
{
    struct kineto *kineto = user;
    const bool ends_event = kineto->depth == kineto->event_depth;

    ascend(kineto);
    if (kineto->depth == kineto->event_depth)
        kineto->event.in_args = false;
    return ends_event ? end_event(kineto) : 1;
}

/* The format also allows a bare list of events. */
static int on_array_start(void *user)
{
    struct kineto *kineto = user;

    if (kineto->depth == 0 || kineto->key == EVENTS) {
        kineto->event_depth = kineto->depth + 2;
        /* Among other files, a bare list is a trace only once it shows a GPU's event. */
        if (kineto->key == EVENTS || !kineto->trace->may_be_other)
            kineto->trace->profiler = &profiler;
    }
    if (kineto->key == BLOCK) {
        kineto->event.in_block = true;
        kineto->event.side_count = 0;
    }
    return descend(kineto);
}

static int on_array_end(void *user)
{
    struct kineto *kineto = user;

    if (kineto->depth + 1 == kineto->event_depth)
        kineto->event_depth = NO_DEPTH;
    kineto->event.in_block = false;
    ascend(kineto);
    return 1;
}

static bool read_events(struct kineto *kineto)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object_start,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_object_end,
                                             .yajl_start_array = on_array_start,
                                             .yajl_end_array = on_array_end};
    const struct lb_location file = kineto->trace->place;

    if (!json_stream_parse(&kineto->stream, &callbacks, kineto))
        return false;
    if (!kineto->trace->profiler) {
        kineto->trace->place = file;
        return trace_reject(kineto->trace, "wrong-format",
                            "this JSON is no PyTorch trace: it has no list \"traceEvents\"");
    }
    correlation_finish(&kineto->correlation);
    return true;
}

bool kineto_read(struct trace *trace)
{
    struct kineto kineto = {.trace = trace,
                            .stream.trace = trace,
                            .correlation = correlation_new(trace),
                            .event_depth = NO_DEPTH,
                            .name = new_buf()};

    const bool ok = read_events(&kineto);
    correlation_free(&kineto.correlation);
    lbi_buf_free(&kineto.name);
    return ok;
}
