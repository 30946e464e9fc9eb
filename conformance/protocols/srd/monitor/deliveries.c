#include "deliveries.h"

#include "counters.h"
#include "packet_name.h"
#include "protocols/monitor/digest.h"
#include "resources.h"

enum {
    /* Messages that no PSN refers to any more are kept only to name the right rule. */
    PAST_MESSAGES_KEPT = 4096,
};

struct message {
    struct key key; /* the sender and a digest */
    GList past_link;
    size_t references; /* from PSNs and deadlines; with none it is in `past` */
    uint64_t possible; /* copies that arrived and were not rejected */
    uint64_t due;      /* copies that it accepted, and has had the time to deliver */
    uint64_t delivered;
    struct qp *qp;            /* the latest that could take a copy, or NULL */
    const char *forbidden_by; /* the rule to cite if it is delivered while none is possible */
    enum wire_type type;      /* these three are of its latest copy, and name it in a violation */
    uint64_t token;
    uint64_t psn;
};

struct deliveries {
    GHashTable *messages;
    GQueue past;
};

struct deliveries *deliveries_new(void)
{
    struct deliveries *deliveries = g_new0(struct deliveries, 1);

    deliveries->messages = key_table_new(g_free);
    return deliveries;
}

void deliveries_free(struct deliveries *deliveries)
{
    g_hash_table_unref(deliveries->messages);
    g_free(deliveries);
}

static struct message *hold(struct deliveries *deliveries, struct message *message)
{
    if (message->references++ == 0 && message->past_link.data)
        g_queue_unlink(&deliveries->past, &message->past_link);
    message->past_link.data = message;
    return message;
}

void deliveries_release(struct host_state *host, struct message *message)
{
    struct deliveries *deliveries = host->deliveries;

    if (!message || --message->references > 0)
        return;
    g_queue_push_tail_link(&deliveries->past, &message->past_link);
    if (deliveries->past.length > PAST_MESSAGES_KEPT)
        g_hash_table_remove(deliveries->messages, g_queue_pop_head_link(&deliveries->past)->data);
}

static struct message *hold_for(struct host_state *host, const struct host_packet *decoded)
{
    const struct wire_packet *packet = &decoded->packet;
    bool has_immediate = packet->f[F_FLAGS] & WIRE_IMMEDIATE;
    bool is_write = packet->type == WIRE_WRITE;

    if (packet->type == WIRE_READ || (is_write && !has_immediate))
        return NULL;
    bool reported = has_immediate && host->capabilities & SRDLAB_CAN_IMMEDIATE;
    const uint64_t numbers[] = {
        packet->f[F_SRC_QP],
        packet->f[F_DEST_QP],
        reported ? packet->f[F_IMMEDIATE] : SRDLAB_NONE,
        is_write ? packet->f[F_EXTENT] : SRDLAB_NONE,
    };
    uint64_t digest = DIGEST(numbers, is_write ? (struct srdlab_bytes){0} : packet->body);
    struct message *message =
        key_table_get(host->deliveries->messages, &decoded->peer, digest, sizeof *message);

    message->type = packet->type;
    message->token = packet->f[F_TOKEN];
    message->psn = packet->f[F_PSN];
    return hold(host->deliveries, message);
}

static struct label packet_name_of(const struct host_state *host, const struct message *message)
{
    struct host_packet copy = {
        .packet = {.type = message->type,
                   .f = {[F_TOKEN] = message->token, [F_PSN] = message->psn}},
        .peer = message->key.address,
    };

    return message->type == WIRE_UD ? (struct label){"a UD packet"}
                                    : host_name_arrival(host, &copy);
}

struct message *deliveries_expect(struct host_state *host, const struct host_packet *decoded)
{
    struct message *message = hold_for(host, decoded);

    if (!message)
        return NULL;
    struct qp *qp = resources_destination(host, &decoded->packet);

    message->possible++;
    if (qp)
        message->qp = qp;
    return message;
}

bool deliveries_was_delivered(const struct message *message)
{
    return message && message->delivered >= message->possible;
}

void deliveries_forbid(struct host_state *host, const struct host_packet *decoded, const char *rule)
{
    struct message *message = hold_for(host, decoded);

    if (message)
        message->forbidden_by = rule;
    deliveries_release(host, message);
}

void deliveries_allow_other(struct host_state *host, const struct host_packet *decoded,
                            const struct message *first)
{
    struct message *message = hold_for(host, decoded);

    if (message && message != first)
        message->possible++;
    deliveries_release(host, message);
}

void deliveries_on_datagram(struct host_state *host, const struct host_packet *decoded)
{
    struct qp *qp = resources_destination(host, &decoded->packet);

    if (qp) {
        receive_queue_on_message(host, qp, decoded->packet.body.size);
        deliveries_release(host, deliveries_expect(host, decoded));
    } else {
        deliveries_forbid(host, decoded, "SRD-UD-2");
    }
    host_should_ignore(host, "SRD-UD-2");
}

static void check_delivered(void *owner, void *subject, uint64_t unused)
{
    struct host_state *host = owner;
    struct message *message = subject;

    (void)unused;
    if (receive_queue_postpones(host, message->qp,
                                (struct timed_event){.run = check_delivered, message}))
        return;
    bool was_paused = message->qp && message->qp->receives.resumed_at != NEVER;

    message->due++;
    CHECK(&host->checker, was_paused ? "SRD-WR-18" : "SRD-RCV-4",
          message->delivered >= message->due,
          "had not delivered the message in %s from %s, which it accepted",
          packet_name_of(host, message).text, address_show(&message->key.address).text);
    deliveries_release(host, message);
}

void deliveries_on_verdict(struct host_state *host, struct message *message, uint64_t verdict,
                           uint64_t arrived_at)
{
    if (!message || !(host->checker.visibility & VISIBLE_CALLS))
        return;
    if (verdict == WIRE_ACCEPTED) {
        host_set_deadline(host, arrived_at, check_delivered, hold(host->deliveries, message), 0);
        return;
    }
    message->possible--;
    message->forbidden_by = "SRD-RCV-7";
    CHECK(&host->checker, "SRD-RCV-7", message->delivered <= message->possible,
          "rejected %s (%s), whose message it had delivered", packet_name_of(host, message).text,
          VERDICT(verdict));
}

static void check_delivery(struct host_state *host, const struct qp *qp,
                           const struct srdlab_event *received)
{
    uint64_t immediate =
        host->capabilities & SRDLAB_CAN_IMMEDIATE ? received->immediate : SRDLAB_NONE;
    const uint64_t numbers[] = {received->src_qp, qp->number, immediate, received->written};
    struct message *message = key_table_find(host->deliveries->messages, &received->address,
                                             DIGEST(numbers, received->data));

    if (!CHECK(&host->checker, message ? "SRD-RCV-6" : host_rule_to_cite(host, "SRD-RCV-6"),
               message,
               "delivered %zu bytes from QP %" PRIu64 " of %s on QP %" PRIu64
               ", and no such message had arrived",
               received->data.size, received->src_qp, address_show(&received->address).text,
               qp->number))
        return;
    if (++message->delivered > message->possible && message->possible == 0)
        CHECK(&host->checker, message->forbidden_by, false,
              "delivered the message in %s from %s, which it had to drop",
              packet_name_of(host, message).text, address_show(&received->address).text);
    else
        CHECK(&host->checker, "SRD-RCV-3", message->delivered <= message->possible,
              "delivered the message in %s from %s for the second time",
              packet_name_of(host, message).text, address_show(&received->address).text);
    resources_check_source(host, qp, received);
    /* The spec does not say whether a WRITE's immediate data or a UD packet counts. */
    bool is_send = received->written == SRDLAB_NONE;
    bool counts = is_send && !qp->unreliable;

    counters_settle(host, RX_DROPS, qp->unreliable, false);
    counters_add_between(host, RECV_WRS, counts, 1);
    counters_add_between(host, RECV_BYTES, counts ? received->data.size : 0,
                         is_send ? received->data.size : received->written);
}

void deliveries_on_received(struct host_state *host, const struct srdlab_event *received)
{
    struct qp *qp = resources_qp(host, received->qp);

    if (!CHECK(&host->checker, "SRD-WR-1", qp,
               "made a receive completion on the QP with handle %" PRIu64 ", which it never had",
               received->qp))
        return;
    if (received->status == STATUS_SUCCESS)
        check_delivery(host, qp, received);
    else
        CHECK(&host->checker, "SRD-WR-3",
              received->status == STATUS_TOO_LONG ||
                  (received->status == STATUS_FLUSHED && !qp->usable),
              "failed receive WR %" PRIu64 " as %s without cause", received->id,
              wire_status_name(received->status).text);
    qp->has_had_failure |= received->status != STATUS_SUCCESS;
    receive_queue_on_completion(host, qp, received);
}
