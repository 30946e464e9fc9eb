#include "commands.h"
#include "common/text.h"
#include "complete.h"
#include "events.h"
#include "post.h"

#include <sys/epoll.h>
#include <unistd.h>

G_STATIC_ASSERT((int)EFA_MAX_CQS == (int)UVERBS_MAX_CQS);

bool efa_capabilities_parse(const char *text, unsigned *capabilities, GError **error)
{
    /* In the order of their bits. */
    static const char *const names[] = {"rdma-read", "rdma-write", "unsolicited-receive",
                                        "direct-queues", NULL};
    g_auto(GStrv) words = g_strsplit(text, ",", G_N_ELEMENTS(names) * 2);

    for (char **word = words; word == words || *word; word++) {
        int bit = *word ? text_index(g_strstrip(*word), names) : -1;

        if (bit < 0)
            return fail(error,
                        "'%.60s' is none of rdma-read, rdma-write, unsolicited-receive and "
                        "direct-queues",
                        *word ? *word : "");
        *capabilities |= 1U << bit;
    }
    return true;
}

struct efa_driver *efa_driver_new(const struct efa_options *options)
{
    struct efa_driver *driver = g_new0(struct efa_driver, 1);

    driver->options = *options;
    if (options->without & EFA_RDMA_WRITE)
        driver->options.without |= EFA_UNSOLICITED_RECEIVE;
    driver->processes = g_hash_table_new(g_int_hash, g_int_equal);
    driver->unmaps = epoll_create1(EPOLL_CLOEXEC);
    return driver;
}

void efa_driver_free(struct efa_driver *driver)
{
    g_hash_table_unref(driver->processes);
    close(driver->unmaps);
    g_free(driver);
}

struct efa_card *efa_card_new(struct efa_driver *driver, const struct efa_card_config *config,
                              struct srd_device *engine)
{
    struct efa_card *card = g_new0(struct efa_card, 1);

    card->driver = driver;
    card->config = *config;
    card->engine = engine;
    card->ahs_by_engine_number = g_hash_table_new(g_int_hash, g_int_equal);
    card->regions = g_hash_table_new(g_int_hash, g_int_equal);
    return card;
}

void efa_card_free(struct efa_card *card)
{
    g_hash_table_unref(card->ahs_by_engine_number);
    g_hash_table_unref(card->regions);
    g_free(card);
}

static void tell_contexts(const struct efa_card *card, uint32_t event)
{
    for (const GList *link = card->contexts; link; link = link->next) {
        const struct efa_context *context = link->data;

        if (!context->is_lost)
            events_send_async(context->events, event);
    }
}

void efa_card_lose_engine(struct efa_card *card)
{
    tell_contexts(card, EFA_EVENT_DEVICE_FATAL);
    for (unsigned i = 0; i < card->qps_end; i++) {
        struct efa_qp *qp = card->qps[i];

        if (qp && !qp->pd->context->is_lost) {
            efa_qp_flush(qp);
            traps_remove_qp(card->config.traps, &qp->trapped);
        }
    }
    for (const GList *link = card->contexts; link; link = link->next)
        ((struct efa_context *)link->data)->is_lost = true;
    efa_card_deliver_completions(card);
    for (unsigned i = 0; i < card->cqs_end; i++) {
        if (card->cqs[i])
            card->cqs[i]->cq = NULL;
    }
    g_hash_table_remove_all(card->ahs_by_engine_number);
    card->engine = NULL;
}

void efa_card_set_engine(struct efa_card *card, struct srd_device *engine)
{
    card->engine = engine;
}

void efa_card_set_port(struct efa_card *card, bool is_up)
{
    if (card->is_port_down == is_up)
        tell_contexts(card, is_up ? EFA_EVENT_PORT_ACTIVE : EFA_EVENT_PORT_ERROR);
    card->is_port_down = !is_up;
}

bool efa_card_has_queues(const struct efa_card *card)
{
    return card->qps_end > 0;
}

static bool post_on_each_qp(struct efa_card *card, bool (*post)(struct efa_qp *qp))
{
    bool has_posted = false;

    for (unsigned i = 0; i < card->qps_end; i++)
        has_posted |=
            card->qps[i] && efa_note_progress(card->qps[i]->pd->context, post(card->qps[i]));
    return has_posted;
}

bool efa_card_post_receives(struct efa_card *card)
{
    return post_on_each_qp(card, post_receives);
}

bool efa_card_post_sends(struct efa_card *card)
{
    return post_on_each_qp(card, post_sends);
}

bool efa_card_deliver_completions(struct efa_card *card)
{
    bool has_delivered = false;

    for (unsigned i = 0; i < card->cqs_end; i++)
        has_delivered |= card->cqs[i] && efa_note_progress(card->cqs[i]->context,
                                                           complete_from_engine(card->cqs[i]));
    return has_delivered;
}
