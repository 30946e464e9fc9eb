/* The public functions that need no device: validation, and the texts of statuses. The emulated
 * device's client compiles this file too, so it includes no other module. */
#include "config.h"

#include <string.h>

#define MIN_LINK_RATE UINT64_C(1000000)
#define MAX_LINK_RATE UINT64_C(10000000000000)

bool srd_address_is_ipv4(const struct srd_address *address)
{
    static const uint8_t mapped[12] = {[10] = 0xFF, [11] = 0xFF};

    return memcmp(address->ip, mapped, sizeof mapped) == 0;
}

static bool within(uint64_t value, uint64_t least, uint64_t most)
{
    return value >= least && value <= most;
}

/* SRD-TIME-1 */
static const char *timer_problem(const struct srd_config *config)
{
    if (!within(config->deadline, 100 * SRD_MS, 60 * SRD_SECOND))
        return "deadline is not between 100 ms and 60 s";
    if (!within(config->idle, 2 * config->deadline, 3600 * SRD_SECOND))
        return "idle is not between twice the deadline and an hour";
    if (!within(config->rto_max, SRD_MS, config->deadline / 16))
        return "rto_max is not between 1 ms and a sixteenth of the deadline";
    if (!within(config->rto_min, SRD_US, config->rto_max))
        return "rto_min is not between 1 us and rto_max";
    if (config->ack_delay > 10 * SRD_MS || config->ack_delay > config->rto_max / 4)
        return "ack_delay is above 10 ms or a quarter of rto_max";
    if (!within(config->rnr_min, 10 * SRD_US, config->rnr_max) || config->rnr_max > SRD_SECOND)
        return "rnr_min and rnr_max are not in order between 10 us and 1 s";
    if (config->queue_delay > config->rto_max)
        return "queue_delay is above rto_max";
    return NULL;
}

static const char *controller_problem(const struct srd_config *config)
{
    switch (config->controller) {
    case SRD_CC_DEFAULT:
        return NULL;
    case SRD_CC_NSCC:
        if (!within(config->link_rate, MIN_LINK_RATE, MAX_LINK_RATE))
            return "NSCC needs a link_rate between 1 Mb/s and 10 Tb/s";
        if (!within(config->base_rtt, SRD_US, SRD_SECOND))
            return "NSCC needs a base_rtt between 1 us and 1 s";
        return NULL;
    case SRD_CC_FIXED:
        if (!within(config->fixed_window, 1, SRD_MAX_WINDOW))
            return "the fixed controller needs a fixed_window between 1 and 4032";
        return NULL;
    }
    return "controller is not one that this library knows";
}

struct srd_config srd_config_upgraded(const struct srd_config *given)
{
    struct srd_config config = {0};

    if (given->api_version == SRD_API_VERSION)
        return *given;
    memcpy(&config, given, offsetof(struct srd_config, extensions));
    if (config.api_version == 1)
        config.api_version = SRD_API_VERSION;
    return config;
}

static const char *problem(const struct srd_config *config)
{
    if (config->api_version != SRD_API_VERSION)
        return "api_version is not one that this library knows";
    if (config->address.port == 0)
        return "the service port is 0";
    if (config->mtu < 1280)
        return "mtu is below 1280";
    if (!within(config->window, 1, SRD_MAX_WINDOW))
        return "window is not between 1 and 4032";
    if (!within(config->paths, 4, SRD_MAX_PATHS))
        return "paths is not between 4 and 256";
    if (!within(config->burst, 1, 64))
        return "burst is not between 1 and 64";
    if (config->max_contexts < 64)
        return "max_contexts is below 64";
    if (config->extensions & ~(uint32_t)(SRD_EXTENSION_ECN | SRD_EXTENSION_STATELESS))
        return "extensions has a bit that this library does not know";
    return controller_problem(config) ? controller_problem(config) : timer_problem(config);
}

const char *srd_config_problem(const struct srd_config *config)
{
    struct srd_config upgraded = srd_config_upgraded(config);

    return problem(&upgraded);
}

const char *srd_status_text(enum srd_status status)
{
    static const char *const texts[] = {
        [SRD_SUCCESS] = "success",
        [SRD_FLUSHED] = "flushed",
        [SRD_INTERNAL] = "the device ran out of memory or could not reach a buffer",
        [SRD_UNSUPPORTED] = "the QP cannot do that operation",
        [SRD_INVALID_AH] = "invalid address handle",
        [SRD_INVALID_LKEY] = "invalid local key",
        [SRD_TOO_LONG] = "the message is too long",
        [SRD_BAD_RKEY] = "bad remote key, range or permission",
        [SRD_RESET] = "reset by the peer",
        [SRD_BAD_QP] = "the peer has no such QP",
        [SRD_RNR] = "the peer has no receive buffer",
        [SRD_TOO_SHORT] = "the peer's receive buffer is too short",
        [SRD_BAD_RESPONSE] = "the peer's answer makes no sense",
        [SRD_UNRESPONSIVE] = "the peer stopped answering",
        [SRD_NO_AH_AT_PEER] = "the peer has no address handle for this device",
        [SRD_UNREACHABLE] = "the peer never answered",
        [SRD_MISMATCH] = "the peer disagrees on a feature",
    };

    if ((size_t)status >= sizeof texts / sizeof *texts || !texts[status])
        return "unknown status";
    return texts[status];
}

bool srd_send_wr_is_valid(const struct srd_send_wr *request)
{
    if (request->opcode != SRD_OP_SEND && request->opcode != SRD_OP_WRITE &&
        request->opcode != SRD_OP_READ)
        return false;
    if (request->opcode != SRD_OP_SEND)
        return !request->inline_data && request->sge_count <= SRD_MAX_RDMA_SGE;
    if (request->inline_data)
        return request->inline_size <= SRD_MAX_INLINE && request->sge_count == 0;
    return request->sge_count <= SRD_MAX_SEND_SGE;
}
