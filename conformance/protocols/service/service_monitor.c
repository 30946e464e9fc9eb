#include "service_monitor.h"

#include "common/address.h"
#include "common/profile.h"
#include "common/text.h"
#include "protocols/monitor/digest.h"

/* Only its content identifies a delivered message, so equal messages are counted together. */
struct content {
    struct key key; /* the receiver and a digest */
    struct srdlab_address sender;
    bool has_several_senders;
    uint64_t latest_id;
    uint64_t posted;
    uint64_t delivered;
    uint64_t reported; /* how often a sender has reported that it arrived */
    GQueue incomplete; /* messages whose completion is inferred from their delivery */
};

struct message {
    struct key key; /* the id */
    struct service_host *sender;
    uint64_t peer;
    struct content *content;
    bool is_completed;      /* it needs no inferred completion, or has had it */
    GList link;             /* in its sender's `messages` */
    GList undelivered_link; /* its data is NULL unless the message is in `undelivered` */
    uint64_t reported_at;
};

struct peer {
    struct key key; /* the handle */
    struct srdlab_address address;
};

struct service_host {
    struct checker checker;
    enum completions completions;
    GHashTable *peers;
    GQueue messages; /* whose outcome it has not reported yet, oldest first */
};

struct service {
    struct monitor monitor;
    struct check_log *log;
    inferred_completion_fn *on_inferred_completion;
    void *context;
    GPtrArray *hosts;
    GHashTable *contents;
    GHashTable *messages;
    GQueue undelivered; /* messages that were reported as arrived, oldest first */
};

static void free_host(void *pointer)
{
    struct service_host *host = pointer;

    if (host)
        g_hash_table_unref(host->peers);
    g_free(host);
}

static void free_content(void *content)
{
    g_queue_clear(&((struct content *)content)->incomplete);
    g_free(content);
}

static void free_service(struct monitor *monitor)
{
    struct service *service = (struct service *)monitor;

    g_hash_table_unref(service->messages);
    g_hash_table_unref(service->contents);
    g_ptr_array_unref(service->hosts);
    g_free(service);
}

/* Does nothing for a sender that completes each message itself. */
static void infer_completion(struct service *service, struct message *message, bool has_arrived)
{
    if (message->is_completed)
        return;
    message->is_completed = true;
    g_queue_remove(&message->content->incomplete, message);
    service->on_inferred_completion(service->context, message->sender->checker.host,
                                    message->key.number, has_arrived);
}

static void forget(struct service *service, struct message *message)
{
    if (!message->is_completed)
        g_queue_remove(&message->content->incomplete, message);
    g_queue_unlink(&message->sender->messages, &message->link);
    g_hash_table_remove(service->messages, message);
}

/* The sender reports that the message has arrived. A receiver may acknowledge a message before it
 * delivers it, so the report is not false at once. */
static void on_reported_arrival(struct service *service, struct message *message)
{
    struct content *content = message->content;
    struct checker *checker = &message->sender->checker;

    if (++content->reported <= content->delivered) {
        checker_count(checker, "SRD-WR-2", VISIBLE_CALLS);
        infer_completion(service, message, true);
        forget(service, message);
        return;
    }
    message->reported_at = checker->now;
    message->undelivered_link.data = message;
    g_queue_unlink(&message->sender->messages, &message->link);
    g_queue_push_tail_link(&service->undelivered, &message->undelivered_link);
}

/* Matches a delivery with the oldest report that a message with this content has arrived. */
static void confirm_arrival(struct service *service, const struct content *content)
{
    GList *link = service->undelivered.head;

    while (((struct message *)link->data)->content != content)
        link = link->next;
    struct message *message = link->data;

    checker_count(&message->sender->checker, "SRD-WR-2", VISIBLE_CALLS);
    infer_completion(service, message, true);
    g_queue_unlink(&service->undelivered, link);
    g_hash_table_remove(service->messages, message);
}

static bool awaits_deliveries(const struct monitor *monitor)
{
    return ((const struct service *)monitor)->undelivered.length > 0;
}

static void expire_deliveries(struct monitor *monitor, uint64_t now)
{
    struct service *service = (struct service *)monitor;
    const struct message *message = g_queue_peek_head(&service->undelivered);

    if (!message)
        return;
    message->sender->checker.now = now;
    message->sender->checker.wr = message->key.number;
    checker_report(&message->sender->checker, "SRD-WR-2", VISIBLE_CALLS,
                   "reported at %s that message %" PRIu64
                   " had arrived, and it was never delivered",
                   TIME(message->reported_at), message->key.number);
}

static void start(struct service *service, const struct event *event)
{
    if (event->host >= service->hosts->len)
        g_ptr_array_set_size(service->hosts, (int)event->host + 1);
    struct service_host *host = service->hosts->pdata[event->host];

    if (!host) {
        host = service->hosts->pdata[event->host] = g_new0(struct service_host, 1);
        host->peers = key_table_new(g_free);
    }
    while (host->messages.head)
        forget(service, host->messages.head->data);
    host->checker = (struct checker){service->log, event->host, event->visibility,
                                     .address = event->request->address};
    host->completions =
        (enum completions)MAX(0, text_index(event->reply->completions, completions_names));
}

static void on_send(struct service *service, struct service_host *host,
                    const struct srdlab_request *request)
{
    const struct peer *peer = key_table_find(host->peers, NULL, request->peer);
    struct content *content = key_table_get(service->contents, &peer->address,
                                            digest_of(NULL, 0, request->data), sizeof *content);
    struct message *message = key_table_get(service->messages, NULL, request->id, sizeof *message);

    content->has_several_senders |=
        content->posted++ > 0 && !address_equal(&content->sender, &host->checker.address);
    content->sender = host->checker.address;
    content->latest_id = request->id;
    *message = (struct message){
        message->key,        host, request->peer, content, host->completions == COMPLETIONS_EACH,
        .link.data = message};
    g_queue_push_tail_link(&host->messages, &message->link);
    if (!message->is_completed)
        g_queue_push_tail(&content->incomplete, message);
}

static void on_received(struct service *service, struct checker *checker,
                        const struct srdlab_event *event)
{
    struct content *content =
        key_table_find(service->contents, &checker->address, digest_of(NULL, 0, event->data));

    if (!CHECK_NEEDING(VISIBLE_CALLS, checker, "SRD-RCV-6", content,
                       "delivered %zu bytes that nobody had sent to it", event->data.size))
        return;
    checker->wr = content->latest_id;
    if (event->address.port != 0 && !content->has_several_senders)
        CHECK_NEEDING(
            VISIBLE_CALLS, checker, "SRD-RCV-6", address_same_ip(&event->address, &content->sender),
            "said that message %" PRIu64 " from %s was from %s", content->latest_id,
            address_show_ip(&content->sender).text, address_show_ip(&event->address).text);
    CHECK_NEEDING(VISIBLE_CALLS, checker, "SRD-RCV-3", ++content->delivered <= content->posted,
                  "delivered message %" PRIu64 " from %s for the second time", content->latest_id,
                  address_show(&content->sender).text);
    struct message *message = g_queue_peek_head(&content->incomplete);

    if (content->reported >= content->delivered) {
        confirm_arrival(service, content);
    } else if (message) {
        checker_count(checker, "SRD-SVC-1", VISIBLE_CALLS);
        infer_completion(service, message, true);
        if (message->sender->completions == COMPLETIONS_NONE)
            forget(service, message);
    }
}

static void on_completed(struct service *service, struct service_host *host,
                         const struct srdlab_event *event)
{
    struct message *message = key_table_find(service->messages, NULL, event->id);

    host->checker.wr = event->id;
    if (!CHECK_NEEDING(VISIBLE_CALLS, &host->checker, "SRD-WR-1",
                       message && message->sender == host && !message->undelivered_link.data &&
                           host->completions == COMPLETIONS_EACH,
                       "completed message %" PRIu64 ", which awaited no completion", event->id))
        return;
    if (event->status == 0)
        on_reported_arrival(service, message);
    else
        forget(service, message);
}

/* The events `drained` and `lost` apply to all messages that the host has sent to one peer. */
static void on_peer_event(struct service *service, struct service_host *host,
                          const struct srdlab_event *event)
{
    for (GList *link = host->messages.head, *next; link; link = next) {
        struct message *message = link->data;

        next = link->next;
        if (message->peer != event->peer || host->completions == COMPLETIONS_EACH)
            continue;
        if (event->event == SRDLAB_DRAINED) {
            on_reported_arrival(service, message);
        } else {
            infer_completion(service, message, false);
            forget(service, message);
        }
    }
}

static void feed(struct monitor *monitor, const struct event *event)
{
    struct service *service = (struct service *)monitor;
    const struct srdlab_request *request = event->request;
    const struct srdlab_event *output = event->output;

    if (request && request->op == SRDLAB_CONFIGURE)
        start(service, event);
    struct service_host *host = service->hosts->pdata[event->host];

    host->checker.now = event->latest;
    host->checker.wr = 0;
    if (request && request->op == SRDLAB_CONNECT)
        ((struct peer *)key_table_get(host->peers, NULL, request->peer, sizeof(struct peer)))
            ->address = request->address;
    if (request && request->op == SRDLAB_SEND)
        on_send(service, host, request);
    if (output && output->event == SRDLAB_RECEIVED && output->status == 0)
        on_received(service, &host->checker, output);
    if (output && output->event == SRDLAB_COMPLETED)
        on_completed(service, host, output);
    if (output && (output->event == SRDLAB_DRAINED || output->event == SRDLAB_LOST))
        on_peer_event(service, host, output);
}

struct monitor *service_monitor_new(struct check_log *log, inferred_completion_fn *complete,
                                    void *context)
{
    struct service *service = g_new0(struct service, 1);

    service->monitor = (struct monitor){feed, free_service, awaits_deliveries, expire_deliveries};
    service->log = log;
    service->on_inferred_completion = complete;
    service->context = context;
    service->hosts = g_ptr_array_new_with_free_func(free_host);
    service->contents = key_table_new(free_content);
    service->messages = key_table_new(g_free);
    return &service->monitor;
}
