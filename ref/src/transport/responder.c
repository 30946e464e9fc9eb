#include "transport/responder.h"

#include "support/bytes.h"
#include "support/siphash.h"
#include "transport/deliver.h"

/* A cookie's lowest bit is that of its period's number. The rest is the hash. */
#define PERIOD_BIT UINT64_C(1)
#define TOKEN_PERIOD UINT64_MAX /* No period has this number, so no token is a cookie. */

static bool is_turned_on(const struct srd_device *device)
{
    return device->config.extensions & SRD_EXTENSION_STATELESS;
}

void srd_responder_init(struct srd_device *device)
{
    const struct srd_env *env = &device->env;

    if (!is_turned_on(device))
        return;
    device->responder.key[0] = env->random(env->context);
    device->responder.key[1] = env->random(env->context);
    /* The clock then says nothing of how long the host has been up. */
    device->responder.clock_start = env->random(env->context) >> 3;
}

/* The device's time never goes back, and it is the same for the checks and for the replies. So a
 * WRITE that passes the check is placed before any later clock is sent (SRD-STL-7, SRD-STL-8). */
static uint64_t clock_of(const struct srd_device *device)
{
    return device->responder.clock_start + device->now;
}

static uint64_t hash(const struct srd_device *device, const struct srd_address *peer, uint64_t name,
                     uint64_t period)
{
    const uint64_t words[] = {get64(peer->ip), get64(peer->ip + 8), peer->port, name, period};

    return srd_siphash(device->responder.key, words, sizeof words / sizeof *words);
}

static uint64_t current_period(const struct srd_device *device)
{
    return device->now / device->config.idle;
}

static uint64_t cookie_for(const struct srd_device *device, const struct srd_address *peer,
                           uint64_t token, uint64_t period)
{
    return (hash(device, peer, token, period) & ~PERIOD_BIT) | (period & PERIOD_BIT);
}

/* It takes the cookies of this period and of the one before (SRD-STL-4, SRD-STL-5). */
static bool has_valid_cookie(const struct srd_device *device, const struct srd_address *from,
                             const struct srd_packet *request)
{
    uint64_t period = current_period(device);
    uint64_t age = (period ^ request->cookie) & PERIOD_BIT;

    return age <= period &&
           request->cookie == cookie_for(device, from, request->token, period - age);
}

bool srd_responder_on_open(struct srd_device *device, const struct srd_address *from,
                           const struct srd_packet *open)
{
    if (!is_turned_on(device) || !open->is_stateless) /* SRD-STL-1 */
        return false;
    srd_reply_enqueue(device, &device->responder.replies, from, open); /* SRD-STL-2 */
    return true;
}

bool srd_responder_on_request(struct srd_device *device, const struct srd_address *from,
                              const struct srd_packet *request)
{
    if (!is_turned_on(device)) /* SRD-EXT-3 */
        return false;
    if (!has_valid_cookie(device, from, request)) {
        srd_reply_reset(device, from, request);
        return false;
    }
    struct srd_reply *reply = srd_reply_enqueue(device, &device->responder.replies, from, request);

    if (reply && request->type == SRD_TYPE_STATELESS_WRITE)
        reply->packet.verdict =
            clock_of(device) >= request->expires ? SRD_EXPIRED : srd_deliver(device, from, request);
    return reply != NULL;
}

/* SRD-STL-3. A repeated OPEN gets the same token, and the first PSN means nothing here. */
static struct srd_packet grant_for(const struct srd_device *device, const struct srd_reply *reply)
{
    uint64_t token = hash(device, &reply->to, reply->packet.nonce, TOKEN_PERIOD) | 1;
    struct srd_packet grant =
        srd_reply_grant_header(device, &reply->packet, token, token >> 32, SRD_EXTENSION_STATELESS);

    grant.is_stateless = true;
    return grant;
}

/* A READ is checked and its bytes are read only now, as in an ordinary context (SRD-STL-6). */
static struct srd_packet answer_for(struct srd_device *device, const struct srd_reply *reply,
                                    struct srd_datagram *datagram)
{
    const struct srd_packet *request = &reply->packet;
    struct srd_packet answer = srd_reply_header(request, SRD_TYPE_STATELESS_REPLY);

    answer.verdict = request->verdict;
    if (request->type == SRD_TYPE_PROBE) {
        answer.type = SRD_TYPE_CLOCK;
        answer.attempt = 1; /* It has no path to go back on, so it takes any. */
    } else if (request->type == SRD_TYPE_STATELESS_READ) {
        answer.verdict = srd_deliver_read(device, &reply->to, request,
                                          srd_packet_body(answer.type, datagram->bytes));
        answer.body_size = answer.verdict == SRD_ACCEPTED ? request->extent : 0;
    }
    return answer;
}

bool srd_responder_next(struct srd_device *device, struct srd_datagram *datagram)
{
    struct srd_reply *reply = SRD_LIST_FIRST(&device->responder.replies, struct srd_reply, link);

    if (!reply)
        return false;
    bool is_open = reply->packet.type == SRD_TYPE_OPEN;
    struct srd_packet packet =
        is_open ? grant_for(device, reply) : answer_for(device, reply, datagram);
    uint64_t period = current_period(device);
    /* That saves a hash for nearly every request. */
    bool is_cookie_current = !is_open && reply->trigger_arrived >= period * device->config.idle &&
                             ((reply->packet.cookie ^ period) & PERIOD_BIT) == 0;

    packet.cookie = is_cookie_current ? reply->packet.cookie
                                      : cookie_for(device, &reply->to, packet.token, period);
    packet.clock = clock_of(device);
    srd_reply_send(device, reply, &packet, datagram);
    return true;
}
