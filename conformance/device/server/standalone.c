#include "standalone.h"

#include "device.h"
#include "memory.h"

#include <errno.h>
#include <poll.h>
#include <srd/udp.h>

enum {
    WATCH_NETWORK,
    WATCH_CLIENTS,
    WATCH_SIGNALS,
    WATCHES,
};

struct standalone {
    const struct standalone_options *options;
    struct srd_udp *udp;
    struct device *device;
    bool was_signalled;
};

static void post_wrs(void *context)
{
    device_post_wrs(((struct standalone *)context)->device);
}

static void send_packets(void *context)
{
    srd_udp_poll(((struct standalone *)context)->udp, 0);
}

static int start_engine(struct standalone *self)
{
    const struct srd_udp_host host = {self, memory_read, memory_write, post_wrs};

    return srd_udp_open_hosted(&self->options->config, &host, &self->udp);
}

static int reset(struct standalone *self)
{
    device_reset(self->device);
    srd_udp_close(self->udp);
    self->udp = NULL;
    int error = start_engine(self);

    if (!error)
        device_set_engine(self->device, srd_udp_device(self->udp));
    return error;
}

static int wait_and_serve(struct standalone *self)
{
    bool may_sleep = device_deliver_completions(self->device);
    srd_time deadline = srd_device_deadline(srd_udp_device(self->udp));
    srd_time now = srd_udp_now();
    srd_time wait = may_sleep && deadline > now ? deadline - now : 0;
    struct timespec limit = {(time_t)(wait / SRD_SECOND), (long)(wait % SRD_SECOND)};
    struct pollfd watch[WATCHES] = {
        [WATCH_NETWORK] = {srd_udp_descriptor(self->udp), POLLIN, 0},
        [WATCH_CLIENTS] = {device_descriptor(self->device), POLLIN, 0},
        [WATCH_SIGNALS] = {self->options->signals, POLLIN, 0},
    };

    if (ppoll(watch, WATCHES, &limit, NULL) < 0 && errno != EINTR)
        return errno;
    device_wake(self->device);
    if (watch[WATCH_CLIENTS].revents)
        device_serve(self->device);
    self->was_signalled = watch[WATCH_SIGNALS].revents;
    return device_wants_reset(self->device) ? reset(self) : 0;
}

static int serve(struct standalone *self)
{
    const struct standalone_options *options = self->options;
    struct device_options own = {options->config, options->listener, options->client, send_packets,
                                 self};
    int error = 0;

    if (options->public_address.port != 0)
        own.config.address = options->public_address;
    self->device = device_open(&own, srd_udp_device(self->udp));
    if (!self->device)
        return errno;
    while (!error && !self->was_signalled && !device_has_ended(self->device)) {
        error = srd_udp_poll(self->udp, 0);
        if (!error)
            error = wait_and_serve(self);
    }
    device_close(self->device);
    return error;
}

int standalone_run(const struct standalone_options *options, const char **what_failed)
{
    struct standalone self = {.options = options};
    int error = start_engine(&self);

    *what_failed = error ? "cannot open its UDP ports at that address" : "failed";
    if (!error)
        error = serve(&self);
    srd_udp_close(self.udp);
    return error;
}
