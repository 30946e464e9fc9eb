#include "deliveries.h"

#include "digest.h"
#include "resources.h"

enum {
    /* Messages that no PSN refers to any more are kept only to name the right rule. */
    PAST_MESSAGES_KEPT = 4096,
};

struct message {
    struct key key; /* the sender and a digest */
    GList past_link;
    size_t references;
    uint64_t possible;
    uint64_t accepted;
    uint64_t delivered;
    const char *forbidden_by;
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

void deliveries_release(struct view *view, struct message *message)
{
    struct deliveries *deliveries = view->deliveries;

    if (!message || --message->references > 0)
        return;
    g_queue_push_tail_link(&deliveries->past, &message->past_link);
    if (deliveries->past.length > PAST_MESSAGES_KEPT)
        g_hash_table_remove(deliveries->messages, g_queue_pop_head_link(&deliveries->past)->data);
}

static struct message *hold_for(struct view *view, const struct seen *seen)
{
    const struct wire_packet *packet = &seen->packet;
    bool has_immediate = packet->f[F_FLAGS] & WIRE_IMMEDIATE;
    bool is_write = packet->type == WIRE_WRITE;

    if (packet->type == WIRE_READ || (is_write && !has_immediate))
        return NULL;
    bool reported = has_immediate && view->capabilities & SRDLAB_CAN_IMMEDIATE;
    const uint64_t numbers[] = {
        packet->f[F_SRC_QP],
        packet->f[F_DEST_QP],
        reported ? packet->f[F_IMMEDIATE] : SRDLAB_NONE,
        is_write ? packet->f[F_EXTENT] : SRDLAB_NONE,
    };
    uint64_t digest = DIGEST(numbers, is_write ? (struct srdlab_bytes){0} : packet->body);

    return hold(view->deliveries, key_table_get(view->deliveries->messages, &seen->peer, digest,
                                                sizeof(struct message)));
}

struct message *deliveries_expect(struct view *view, const struct seen *seen)
{
    struct message *message = hold_for(view, seen);

    if (message)
        message->possible++;
    return message;
}

bool deliveries_has_made(const struct message *message)
{
    return message && message->delivered > 0;
}

void deliveries_forbid(struct view *view, const struct seen *seen, const char *rule)
{
    struct message *message = hold_for(view, seen);

    if (message)
        message->forbidden_by = rule;
    deliveries_release(view, message);
}

void deliveries_on_datagram(struct view *view, const struct seen *seen)
{
    if (resources_destination(view, &seen->packet))
        deliveries_release(view, deliveries_expect(view, seen));
    else
        deliveries_forbid(view, seen, "SRD-UD-2");
    view_should_ignore(view, "SRD-UD-2");
}

static void check_delivered(void *owner, void *subject, uint64_t accepted)
{
    struct message *message = subject;

    JUDGE(owner, "SRD-RCV-4", message->delivered >= accepted,
          "had not delivered a message from %s that it accepted",
          address_show(&message->key.address).text);
    deliveries_release(owner, message);
}

void deliveries_on_verdict(struct view *view, struct message *message, uint64_t verdict,
                           uint64_t arrived_at)
{
    if (!message || !(view->sight & SIGHT_CALLS))
        return;
    if (verdict == WIRE_ACCEPTED) {
        view_due(view, arrived_at, check_delivered, hold(view->deliveries, message),
                 ++message->accepted);
        return;
    }
    message->possible--;
    message->forbidden_by = "SRD-RCV-7";
    JUDGE(view, "SRD-RCV-7", message->delivered <= message->possible,
          "rejected a message (%s) that it had delivered", VERDICT(verdict));
}

static void judge_delivery(struct view *view, const struct qp *qp,
                           const struct srdlab_event *received)
{
    const uint64_t numbers[] = {received->src_qp, qp->number, received->immediate,
                                received->written};
    struct message *message = key_table_find(view->deliveries->messages, &received->address,
                                             DIGEST(numbers, received->data));

    if (!JUDGE(view, message ? "SRD-RCV-6" : view_blame(view, "SRD-RCV-6"), message,
               "delivered %zu bytes from QP %" PRIu64 " of %s on QP %" PRIu64
               ", and no such message had arrived",
               received->data.size, received->src_qp, address_show(&received->address).text,
               qp->number))
        return;
    if (++message->delivered > message->possible && message->possible == 0)
        JUDGE(view, message->forbidden_by, false, "delivered a message that it had to drop");
    else
        JUDGE(view, "SRD-RCV-3", message->delivered <= message->possible,
              "delivered a message from %s for the second time",
              address_show(&received->address).text);
    resources_judge_source(view, received);
}

void deliveries_on_received(struct view *view, const struct srdlab_event *received)
{
    struct qp *qp = resources_qp(view, received->qp);

    if (!JUDGE(view, "SRD-WR-1", qp, "made a receive completion on a QP that it never had"))
        return;
    if (received->status == STATUS_SUCCESS)
        judge_delivery(view, qp, received);
    else
        JUDGE(view, "SRD-WR-3",
              received->status == STATUS_TOO_LONG ||
                  (received->status == STATUS_FLUSHED && !qp->usable),
              "failed a receive WR as %s without cause", wire_status_name(received->status).text);
    resources_use_receive(view, qp, received);
}
