/* A second implementation of SRD, written from the specification alone, as a plugin for srdlab.
 * This file has the life of an instance and its stepped clock (adapter.md). */
#include "objects.h"
#include "operations.h"
#include "output.h"
#include "timers.h"

#include <stdio.h>
#include <string.h>

#define NAME "srd-independent"

/* Those that the shorter structs of srdlab 1.0.0 can express. */
enum {
    EARLY_CAPABILITIES = SRDLAB_CAN_ECN - 1
};

struct instance {
    struct choices choices;
    char *choices_error;
    char *name;
    size_t request_size;
    struct device *device; /* NULL until `configure` */
};

/* The runner keeps a plugin's standard error to itself, so the name shows the choices too. */
static char *show_choices(const struct choices *choices)
{
    static bool is_printed; /* all instances have the same choices */
    g_autofree char *line = choices_describe(choices);

    if (!is_printed)
        (void)fprintf(stderr, "%s\n", line);
    is_printed = true;
    return g_strdup_printf("%s (%s)", NAME, line);
}

static void *open_instance(void)
{
    struct instance *instance = g_new0(struct instance, 1);

    instance->choices_error = choices_load(&instance->choices);
    instance->name =
        g_getenv("SRDLAB_CHOICES_SHOW") ? show_choices(&instance->choices) : g_strdup(NAME);
    instance->request_size = offsetof(struct srdlab_request, extensions);
    return instance;
}

static void power_off(struct instance *instance)
{
    if (instance->device)
        device_free(instance->device);
    instance->device = NULL;
}

static void close_instance(void *data)
{
    struct instance *instance = data;

    power_off(instance);
    g_free(instance->choices_error);
    g_free(instance->name);
    g_free(instance);
}

static void say_hello(struct instance *instance, const struct srdlab_request *hello,
                      struct srdlab_reply *reply)
{
    if (srdlab_has_extensions(hello))
        instance->request_size = MIN(hello->length, sizeof *hello);
    else
        instance->choices.capabilities &= EARLY_CAPABILITIES;
    reply->error = instance->choices_error;
    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = instance->name;
    reply->capabilities = instance->choices.capabilities;
    reply->timers = timers_choose(&instance->choices, NULL);
}

static void configure(struct instance *instance, const struct srdlab_request *request,
                      struct srdlab_reply *reply)
{
    struct qp first = {.number = SRDLAB_NONE,
                       .qkey = request->qkey,
                       .rnr_retry = RNR_RETRY_FOREVER,
                       .state = QP_RTS};

    power_off(instance);
    instance->device = device_new(&instance->choices, request);
    reply->number = qp_create(instance->device, &first)->number;
    reply->timers = instance->device->timers;
    if (device_can(instance->device, SRDLAB_CAN_ECN))
        reply->extensions = instance->device->extensions;
}

static void run_due(struct device *device)
{
    while (!output_is_full(device) && clock_ring(&device->clock))
        ;
}

/* Stops at the first events. */
static void advance(struct device *device, uint64_t until)
{
    run_due(device);
    while (device->emitted == 0 && device->clock.now < until) {
        uint64_t next = clock_next(&device->clock);

        device->clock.now = MIN(next, until);
        run_due(device);
    }
}

static void run_request(struct device *device, const struct srdlab_request *request,
                        struct srdlab_reply *reply)
{
    device->reply = reply;
    device->emitted = 0;
    device->clock.now = request->now;
    if (request->op == SRDLAB_ADVANCE) {
        advance(device, request->until);
        reply->now = device->clock.now;
    } else {
        reply->error = operation_run(device, request, reply);
        run_due(device);
    }
    device->reply = NULL;
}

static void promise_next(const struct device *device, struct srdlab_reply *reply)
{
    uint64_t next = clock_next(&device->clock);

    reply->next = CLAMP(next, device->clock.now, SRDLAB_NEVER);
}

static void call_instance(void *data, const struct srdlab_request *given,
                          struct srdlab_reply *reply)
{
    struct instance *instance = data;
    struct srdlab_request request = {0}; /* members that the runner lacks stay absent */

    memcpy(&request, given, instance->request_size);
    if (request.op == SRDLAB_HELLO)
        say_hello(instance, &request, reply);
    else if (request.op == SRDLAB_CONFIGURE)
        configure(instance, &request, reply);
    else if (request.op == SRDLAB_RESET)
        power_off(instance);
    else if (instance->device)
        run_request(instance->device, &request, reply);
    else
        reply->error = "the device is not configured";
    if (instance->device && instance->choices.gives_next)
        promise_next(instance->device, reply);
}

__attribute__((visibility("default"))) const struct srdlab_plugin srdlab_plugin = {
    .protocol = SRDLAB_PROTOCOL,
    .open = open_instance,
    .call = call_instance,
    .close = close_instance,
};
