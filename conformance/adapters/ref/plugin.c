/* Creates and resets the device, advances its clock and moves its packets. */
#include "adapter.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_DYNAMIC_PORT = 49152,
};

static void *allocate(void *context, size_t size)
{
    struct adapter *adapter = context;

    if (adapter->allocations_to_pass > 0) {
        adapter->allocations_to_pass--;
    } else if (adapter->allocations_to_fail > 0) {
        adapter->allocations_to_fail--;
        return NULL;
    }
    return malloc(size);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

static uint64_t next_random(void *context)
{
    struct adapter *adapter = context;
    uint64_t high = g_rand_int(adapter->prng);

    return high << 32 | g_rand_int(adapter->prng);
}

static struct srdlab_timers timers_of(const struct srd_config *config)
{
    return (struct srdlab_timers){
        .deadline = config->deadline,
        .idle = config->idle,
        .rto_max = config->rto_max,
        .ack_delay = config->ack_delay,
        .rnr_min = config->rnr_min,
        .rnr_max = config->rnr_max,
    };
}

static void hello(struct adapter *adapter, const struct srdlab_request *request,
                  struct srdlab_reply *reply)
{
    const struct srd_config config = SRD_CONFIG_DEFAULT;

    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = "libsrd";
    reply->timers = timers_of(&config);
    reply->capabilities = VERBS_CAPABILITIES | SRDLAB_CAN_STARVE;
    adapter->has_extensions = srdlab_has_extensions(request);
    if (adapter->has_extensions)
        reply->capabilities |= NEWER_CAPABILITIES | SRDLAB_CAN_STATELESS;
    adapter->create_stateless_ah = srd_ah_create_stateless;
}

static void reset(struct adapter *adapter)
{
    srd_device_destroy(g_steal_pointer(&adapter->device));
    verbs_forget(adapter);
    event_log_close(&adapter->log);
    adapter->allocations_to_fail = 0;
}

static struct srd_config config_for(const struct srdlab_request *request)
{
    struct srd_config config = SRD_CONFIG_DEFAULT;

    config.address = to_srd(&request->address);
    config.mtu = (uint32_t)MIN(request->mtu, UINT32_MAX);
    config.max_contexts = FEW_CONTEXTS;
    struct srd_config requested = config;

    requested.deadline = request->timers.deadline;
    requested.idle = request->timers.idle;
    requested.rto_max = request->timers.rto_max;
    requested.ack_delay = request->timers.ack_delay;
    requested.rnr_min = request->timers.rnr_min;
    requested.rnr_max = request->timers.rnr_max;
    return srd_config_problem(&requested) ? config : requested;
}

static const char *configure(struct adapter *adapter, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    const guint32 seed[] = {(guint32)request->seed, (guint32)(request->seed >> 32)};
    struct srd_config config = config_for(request);
    struct srd_env env = {adapter,     allocate,          release,
                          next_random, verbs_read_memory, verbs_write_memory};
    const char *problem = environment_choose_controller(&config);

    reset(adapter);
    if (problem)
        return problem;
    if (adapter->has_extensions)
        reply->extensions = config.extensions =
            request->extensions & (SRD_EXTENSION_ECN | SRD_EXTENSION_STATELESS);
    if (srd_config_problem(&config))
        return srd_config_problem(&config);
    g_rand_set_seed_array(adapter->prng, seed, G_N_ELEMENTS(seed));
    adapter->first_port =
        (uint32_t)g_rand_int_range(adapter->prng, FIRST_DYNAMIC_PORT, UINT16_MAX - SRD_MAX_PATHS);
    if (srd_device_create(&config, &env, &adapter->device))
        return "out of memory";
    reply->timers = timers_of(&config);
    problem = event_log_start(&adapter->log, adapter->device, request->name, &config.address,
                              request->now > 0);

    return problem ? problem : verbs_begin(adapter, request, reply);
}

/* Emits all that is due at adapter->now, and returns whether there was anything. */
static bool emit_due(struct adapter *adapter, struct srdlab_reply *reply)
{
    struct srd_datagram *datagram = &adapter->datagram;
    bool any = false;

    while (srd_device_output(adapter->device, adapter->now, datagram)) {
        struct srdlab_event sent = {
            .event = SRDLAB_SENT,
            .address = to_srdlab(&datagram->to),
            .source_port = adapter->first_port + datagram->path,
            .data = {datagram->bytes, datagram->size},
            .ecn = datagram->ecn,
        };

        reply->emit(reply, &sent);
        any = true;
    }
    return verbs_emit_completions(adapter, reply) > 0 || any;
}

static const char *handle_request(struct adapter *adapter, const struct srdlab_request *request,
                                  struct srdlab_reply *reply)
{
    operation_fn *operation = verbs_operation(request->op);

    if (request->op == SRDLAB_CONFIGURE)
        return configure(adapter, request, reply);
    if (!adapter->device)
        return "not configured";
    if (operation)
        return operation(adapter, request, reply);
    if (request->op == SRDLAB_STARVE) {
        adapter->allocations_to_pass = request->skip;
        adapter->allocations_to_fail = request->count;
    }
    if (request->op == SRDLAB_PACKET)
        srd_device_input_ecn(adapter->device, request->now, request->address.ip, request->data.data,
                             request->data.size, request->ecn & SRD_CE);
    return NULL;
}

static void answer(struct adapter *adapter, const struct srdlab_request *request,
                   struct srdlab_reply *reply)
{
    reply->error = handle_request(adapter, request, reply);
    if (reply->error)
        return;
    adapter->now = request->now;
    while (!emit_due(adapter, reply) && request->op == SRDLAB_ADVANCE &&
           adapter->now < request->until)
        adapter->now = MIN(srd_device_deadline(adapter->device), request->until);
    reply->error = event_log_flush(&adapter->log);
    reply->now = adapter->now;
    reply->next = MIN(srd_device_deadline(adapter->device), SRDLAB_NEVER);
}

static void call(void *instance, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct adapter *adapter = instance;
    struct srdlab_request whole = {0};

    memcpy(&whole, request,
           adapter->has_extensions ? sizeof whole : offsetof(struct srdlab_request, extensions));
    if (whole.op == SRDLAB_HELLO)
        hello(adapter, &whole, reply);
    else if (whole.op == SRDLAB_RESET)
        reset(adapter);
    else
        answer(adapter, &whole, reply);
}

static void *open_adapter(void)
{
    struct adapter *adapter = verbs_new();

    adapter->prng = g_rand_new_with_seed(0);
    return adapter;
}

static void close_adapter(void *instance)
{
    struct adapter *adapter = instance;

    reset(adapter);
    g_rand_free(adapter->prng);
    verbs_free(adapter);
}

const struct srdlab_plugin srdlab_plugin = {SRDLAB_PROTOCOL, open_adapter, call, close_adapter};
