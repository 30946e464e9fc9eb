/* srd-device-iut: the emulated device behind the adapter protocol, in real time. Each `configure`
 * starts a new device, and this process is its client. */
#include "adapters/ref/adapter.h"
#include "common/timers.h"
#include "iut/serve.h"
#include "launch.h"

#include <stdlib.h>

enum {
    /* The declared latency is rto_max divided by this. Two processes must be scheduled within
     * it. */
    LATENCY_SHARE = 6,
};

struct instance {
    struct adapter *adapter;
    struct launched launched;
    char *problem;
};

static struct srdlab_timers with_latency(struct srdlab_timers timers)
{
    timers.latency = timers.rto_max / LATENCY_SHARE;
    return timers;
}

static void reset(struct instance *instance)
{
    launch_stop(&instance->launched);
    instance->adapter->device = NULL;
    verbs_forget(instance->adapter);
}

static const char *configure(struct instance *instance, const struct srdlab_request *request,
                             struct srdlab_reply *reply)
{
    struct launch launch = {
        request->address,
        .mtu = request->mtu,
        .max_contexts = FEW_CONTEXTS,
        .timers = launch_timer_problem(&request->timers) ? timers_default : request->timers,
        .extensions = request->extensions & SRD_EXTENSION_ECN,
    };
    g_autoptr(GError) error = NULL;

    reset(instance);
    if (!launch_start(&launch, &instance->launched, &error)) {
        g_free(instance->problem);
        return instance->problem = g_strdup(error->message);
    }
    instance->adapter->device = instance->launched.device;
    reply->timers = with_latency(launch.timers);
    reply->extensions = launch.extensions;
    return verbs_begin(instance->adapter, request, reply);
}

static void call(void *pointer, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    struct instance *instance = pointer;
    struct adapter *adapter = instance->adapter;
    operation_fn *operation = verbs_operation(request->op);

    if (request->op == SRDLAB_HELLO) {
        reply->protocol = SRDLAB_PROTOCOL;
        reply->name = "srd-device";
        reply->clock = "wall";
        reply->timers = with_latency(timers_default);
        reply->capabilities = VERBS_CAPABILITIES | NEWER_CAPABILITIES;
        return;
    }
    if (request->op == SRDLAB_RESET)
        reset(instance);
    else if (request->op == SRDLAB_CONFIGURE)
        reply->error = configure(instance, request, reply);
    else if (!adapter->device)
        reply->error = "not configured";
    else if (operation)
        reply->error = operation(adapter, request, reply);
    reply->now = request->now;
    if (!adapter->device)
        return;
    /* The device is what is under test, so if it is lost the adapter fails as if it had crashed. */
    if (srd_client_status(adapter->device)) {
        g_printerr("%s\n", srd_client_error_text(srd_client_status(adapter->device)));
        exit(EXIT_FAILURE);
    }
    verbs_emit_completions(adapter, reply);
}

static void *open_instance(void)
{
    struct instance *instance = g_new0(struct instance, 1);

    instance->adapter = verbs_new();
    instance->adapter->is_offloaded = true;
    return instance;
}

static void close_instance(void *pointer)
{
    struct instance *instance = pointer;

    reset(instance);
    verbs_free(instance->adapter);
    g_free(instance->problem);
    g_free(instance);
}

int main(int argc, char **argv)
{
    static const struct srdlab_plugin plugin = {SRDLAB_PROTOCOL, open_instance, call,
                                                close_instance};

    return serve_as_program(&plugin, argc, argv);
}
