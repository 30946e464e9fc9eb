/* A plugin that wraps $LATE_PLUGIN, declares a latency, and delays only some of its output by that,
 * as a device with several queues may. $LATE_OUTPUT is "completions", "packets" or "some-acks". */
#include <srdlab/iut.h>

#include <dlfcn.h>
#include <glib.h>

enum {
    LATENCY = 200000,
    TYPE_AT = 1,
    TYPE_ACK = 4,
};

struct late_event {
    uint64_t due;
    struct srdlab_event event;
    uint8_t data[];
};

struct wrapper {
    const struct srdlab_plugin *plugin;
    void *inner;
    GQueue late;
    GPtrArray *emitted; /* late events, whose data has to last until the next call */
    struct srdlab_reply *reply;
    uint64_t now;
    bool has_output;
};

static bool is_late(const struct srdlab_event *event)
{
    const char *kind = g_getenv("LATE_OUTPUT");

    if (event->event != SRDLAB_SENT)
        return g_str_equal(kind, "completions");
    return g_str_equal(kind, "packets") ||
           (g_str_equal(kind, "some-acks") && event->data.data[TYPE_AT] == TYPE_ACK &&
            event->source_port % 2);
}

static void emit_now(struct wrapper *wrapper, const struct srdlab_event *event)
{
    wrapper->reply->emit(wrapper->reply, event);
    wrapper->has_output = true;
}

static void on_event(struct srdlab_reply *reply, const struct srdlab_event *event)
{
    struct wrapper *wrapper = reply->owner;

    if (!is_late(event)) {
        emit_now(wrapper, event);
        return;
    }
    struct late_event *late = g_malloc(sizeof *late + event->data.size);

    *late = (struct late_event){wrapper->now + LATENCY, *event};
    for (size_t i = 0; i < event->data.size; i++)
        late->data[i] = event->data.data[i];
    late->event.data.data = event->data.data ? late->data : NULL;
    g_queue_push_tail(&wrapper->late, late);
}

static uint64_t next_due(const struct wrapper *wrapper)
{
    const struct late_event *late = wrapper->late.head ? wrapper->late.head->data : NULL;

    return late ? late->due : SRDLAB_NEVER;
}

/* Gives the inner plugin a request for one instant, and takes over all of its reply. */
static void step(struct wrapper *wrapper, struct srdlab_request request)
{
    struct srdlab_reply *reply = wrapper->reply;
    struct srdlab_reply inner = *reply;

    while (next_due(wrapper) <= wrapper->now) {
        struct late_event *late = g_queue_pop_head(&wrapper->late);

        emit_now(wrapper, &late->event);
        g_ptr_array_add(wrapper->emitted, late);
    }
    request.now = request.until = wrapper->now;
    inner.emit = on_event;
    inner.owner = wrapper;
    wrapper->plugin->call(wrapper->inner, &request, &inner);
    inner.emit = reply->emit;
    inner.owner = reply->owner;
    inner.next = MIN(inner.next, next_due(wrapper));
    inner.timers.latency = LATENCY;
    *reply = inner;
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct wrapper *wrapper = instance;

    if (request->op == SRDLAB_RESET || request->op == SRDLAB_CONFIGURE)
        g_queue_clear_full(&wrapper->late, g_free);
    g_ptr_array_set_size(wrapper->emitted, 0);
    wrapper->reply = reply;
    wrapper->now = request->now;
    wrapper->has_output = false;
    step(wrapper, *request);
    while (request->op == SRDLAB_ADVANCE && !wrapper->has_output && wrapper->now < request->until) {
        wrapper->now = MAX(wrapper->now + 1, MIN(reply->next, request->until));
        step(wrapper, *request);
    }
}

static void *open_wrapper(void)
{
    struct wrapper *wrapper = g_new0(struct wrapper, 1);

    wrapper->plugin = dlsym(dlopen(g_getenv("LATE_PLUGIN"), RTLD_NOW), "srdlab_plugin");
    wrapper->inner = wrapper->plugin->open();
    wrapper->emitted = g_ptr_array_new_with_free_func(g_free);
    return wrapper;
}

static void close_wrapper(void *instance)
{
    struct wrapper *wrapper = instance;

    wrapper->plugin->close(wrapper->inner);
    g_queue_clear_full(&wrapper->late, g_free);
    g_ptr_array_unref(wrapper->emitted);
    g_free(wrapper);
}

const struct srdlab_plugin srdlab_plugin = {SRDLAB_PROTOCOL, open_wrapper, call, close_wrapper};
