#include "service.h"

#include "common/text.h"
#include "digest.h"

#include <string.h>

/* Messages are known by their content, so those with the same share one of these. */
struct content {
    struct key key; /* the receiver and a digest */
    struct srdlab_address sender;
    bool has_several_senders;
    uint64_t posted;
    uint64_t delivered;
    uint64_t claimed; /* times that a sender was told that it arrived */
    GQueue unsettled; /* messages that their delivery will settle */
};

struct message {
    struct key key; /* the id */
    struct station *station;
    uint64_t peer;
    struct content *content;
    bool is_settled;
    GList link; /* among its station's */
    GList owed_link;
    uint64_t claimed_at;
};

struct peer {
    struct key key; /* the handle */
    struct srdlab_address address;
};

struct station {
    struct view view;
    enum completions completions;
    GHashTable *peers;
    GQueue messages; /* of which it has not been told the fate, oldest first */
};

struct service {
    struct bench *bench;
    monitor_settle_fn *settle;
    GPtrArray *stations;
    GHashTable *contents;
    GHashTable *messages;
    GQueue owed;
};

static void free_station(void *pointer)
{
    struct station *station = pointer;

    if (station)
        g_hash_table_unref(station->peers);
    g_free(station);
}

static void free_content(void *content)
{
    g_queue_clear(&((struct content *)content)->unsettled);
    g_free(content);
}

struct service *service_new(struct bench *bench, monitor_settle_fn *settle)
{
    struct service *service = g_new(struct service, 1);

    *service = (struct service){bench,
                                settle,
                                g_ptr_array_new_with_free_func(free_station),
                                key_table_new(free_content),
                                key_table_new(g_free),
                                G_QUEUE_INIT};
    return service;
}

void service_free(struct service *service)
{
    g_hash_table_unref(service->messages);
    g_hash_table_unref(service->contents);
    g_ptr_array_unref(service->stations);
    g_free(service);
}

/* For a sender that does not report each message's fate. */
static void settle(struct service *service, struct message *message, uint64_t status)
{
    if (message->is_settled)
        return;
    message->is_settled = true;
    g_queue_remove(&message->content->unsettled, message);
    service->settle(service->bench->context, message->station->view.host, message->key.number,
                    status);
}

static void forget(struct service *service, struct message *message)
{
    if (!message->is_settled)
        g_queue_remove(&message->content->unsettled, message);
    g_queue_unlink(&message->station->messages, &message->link);
    g_hash_table_remove(service->messages, message);
}

/* A stack may acknowledge what it has yet to hand over, so a claim is not false at once. */
static void claim(struct service *service, struct message *message)
{
    struct content *content = message->content;
    struct view *view = &message->station->view;

    if (++content->claimed <= content->delivered) {
        view_count(view, "SRD-WR-2", SIGHT_CALLS);
        settle(service, message, 0);
        forget(service, message);
        return;
    }
    message->claimed_at = view->now;
    message->owed_link.data = message;
    g_queue_unlink(&message->station->messages, &message->link);
    g_queue_push_tail_link(&service->owed, &message->owed_link);
}

static void pay(struct service *service, const struct content *content)
{
    GList *link = service->owed.head;

    while (((struct message *)link->data)->content != content)
        link = link->next;
    struct message *message = link->data;

    view_count(&message->station->view, "SRD-WR-2", SIGHT_CALLS);
    settle(service, message, 0);
    g_queue_unlink(&service->owed, link);
    g_hash_table_remove(service->messages, message);
}

uint64_t service_owed(const struct service *service)
{
    return service->owed.length;
}

void service_call_in(struct service *service, uint64_t now)
{
    const struct message *message = g_queue_peek_head(&service->owed);

    if (!message)
        return;
    message->station->view.now = now;
    view_accuse(&message->station->view, "SRD-WR-2", SIGHT_CALLS,
                "reported at %s that message %" PRIu64 " had arrived, and it was never delivered",
                TIME(message->claimed_at), message->key.number);
}

static void start(struct service *service, const struct event *event)
{
    if (event->host >= service->stations->len)
        g_ptr_array_set_size(service->stations, (int)event->host + 1);
    struct station *station = service->stations->pdata[event->host];

    if (!station) {
        station = service->stations->pdata[event->host] = g_new0(struct station, 1);
        station->peers = key_table_new(g_free);
    }
    while (station->messages.head)
        forget(service, station->messages.head->data);
    station->view = (struct view){service->bench, event->host, event->sight,
                                  event->request->address, .timers = event->reply->timers};
    station->completions =
        (enum completions)MAX(0, text_index(event->reply->completions, completions_names));
}

static void on_send(struct service *service, struct station *station,
                    const struct srdlab_request *request)
{
    const struct peer *peer = key_table_find(station->peers, NULL, request->peer);
    struct content *content = key_table_get(service->contents, &peer->address,
                                            digest_of(NULL, 0, request->data), sizeof *content);
    struct message *message = key_table_get(service->messages, NULL, request->id, sizeof *message);

    content->has_several_senders |=
        content->posted++ > 0 && !address_equal(&content->sender, &station->view.address);
    content->sender = station->view.address;
    *message = (struct message){message->key,
                                station,
                                request->peer,
                                content,
                                station->completions == COMPLETIONS_EACH,
                                .link.data = message};
    g_queue_push_tail_link(&station->messages, &message->link);
    if (!message->is_settled)
        g_queue_push_tail(&content->unsettled, message);
}

static void on_received(struct service *service, struct view *view,
                        const struct srdlab_event *event)
{
    struct content *content =
        key_table_find(service->contents, &view->address, digest_of(NULL, 0, event->data));

    if (!JUDGE_WITH(SIGHT_CALLS, view, "SRD-RCV-6", content,
                    "delivered %zu bytes that nobody had sent to it", event->data.size))
        return;
    if (event->address.port != 0 && !content->has_several_senders)
        JUDGE_WITH(SIGHT_CALLS, view, "SRD-RCV-6",
                   memcmp(event->address.ip, content->sender.ip, sizeof content->sender.ip) == 0,
                   "said that a message from %s was from %s",
                   address_show_ip(&content->sender).text, address_show_ip(&event->address).text);
    JUDGE_WITH(SIGHT_CALLS, view, "SRD-RCV-3", ++content->delivered <= content->posted,
               "delivered a message from %s for the second time",
               address_show(&content->sender).text);
    struct message *message = g_queue_peek_head(&content->unsettled);

    if (content->claimed >= content->delivered) {
        pay(service, content);
    } else if (message) {
        view_count(view, "SRD-SVC-1", SIGHT_CALLS);
        settle(service, message, 0);
        if (message->station->completions == COMPLETIONS_NONE)
            forget(service, message);
    }
}

static void on_completed(struct service *service, struct station *station,
                         const struct srdlab_event *event)
{
    struct message *message = key_table_find(service->messages, NULL, event->id);

    if (!JUDGE_WITH(SIGHT_CALLS, &station->view, "SRD-WR-1",
                    message && message->station == station && !message->owed_link.data &&
                        station->completions == COMPLETIONS_EACH,
                    "completed message %" PRIu64 ", which awaited no completion", event->id))
        return;
    if (event->status == 0)
        claim(service, message);
    else
        forget(service, message);
}

/* `drained` and `lost` speak of all that it has sent to one peer. */
static void on_news_of_a_peer(struct service *service, struct station *station,
                              const struct srdlab_event *event)
{
    for (GList *link = station->messages.head, *next; link; link = next) {
        struct message *message = link->data;

        next = link->next;
        if (message->peer != event->peer || station->completions == COMPLETIONS_EACH)
            continue;
        if (event->event == SRDLAB_DRAINED) {
            claim(service, message);
        } else {
            settle(service, message, STATUS_UNRESPONSIVE);
            forget(service, message);
        }
    }
}

void service_feed(struct service *service, const struct event *event)
{
    const struct srdlab_request *request = event->request;
    const struct srdlab_event *output = event->output;

    if (request && request->op == SRDLAB_CONFIGURE)
        start(service, event);
    struct station *station = service->stations->pdata[event->host];

    station->view.now = event->latest;
    if (request && request->op == SRDLAB_CONNECT)
        ((struct peer *)key_table_get(station->peers, NULL, request->peer, sizeof(struct peer)))
            ->address = request->address;
    if (request && request->op == SRDLAB_SEND)
        on_send(service, station, request);
    if (output && output->event == SRDLAB_RECEIVED && output->status == 0)
        on_received(service, &station->view, output);
    if (output && output->event == SRDLAB_COMPLETED)
        on_completed(service, station, output);
    if (output && (output->event == SRDLAB_DRAINED || output->event == SRDLAB_LOST))
        on_news_of_a_peer(service, station, output);
}
