#include "inbound.h"

#include "acks.h"
#include "address.h"

static guint hash_key(const void *data)
{
    const struct inbound_key *key = data;

    return address_hash(&key->address) ^ g_int64_hash(&key->number);
}

static gboolean keys_equal(const void *left, const void *right)
{
    const struct inbound_key *a = left;
    const struct inbound_key *b = right;

    return a->number == b->number && address_equal(&a->address, &b->address);
}

static void free_inbound(struct inbound *inbound)
{
    struct device *device = inbound->device;

    if (!inbound->verdicts)
        g_queue_unlink(&device->half_open, &inbound->half_open_link);
    g_hash_table_remove(device->inbound_by_token, &inbound->token);
    g_hash_table_remove(device->inbound_by_nonce, &inbound->nonce);
    alarm_cancel(&inbound->expiry);
    acks_clear(inbound);
    g_free(inbound->verdicts);
    g_free(inbound);
}

void inbound_table_init(struct device *device)
{
    device->inbound_by_token = g_hash_table_new(hash_key, keys_equal);
    device->inbound_by_nonce = g_hash_table_new(hash_key, keys_equal);
}

void inbound_table_clear(struct device *device)
{
    g_autoptr(GList) all = g_hash_table_get_values(device->inbound_by_token);

    for (GList *link = all; link; link = link->next)
        free_inbound(link->data);
    g_hash_table_destroy(device->inbound_by_token);
    g_hash_table_destroy(device->inbound_by_nonce);
}

struct inbound *inbound_by_token(const struct device *device, const struct arrival *arrival)
{
    struct inbound_key key = {arrival->from, arrival->packet.token};

    return g_hash_table_lookup(device->inbound_by_token, &key);
}

struct inbound *inbound_by_nonce(const struct device *device, const struct arrival *arrival)
{
    struct inbound_key key = {arrival->from, arrival->packet.nonce};

    return g_hash_table_lookup(device->inbound_by_nonce, &key);
}

/* SRD-CTX-12, SRD-CTX-13. A use does not move the alarm, which is cheaper. */
static void expire_if_unused(void *owner)
{
    struct inbound *inbound = owner;
    const struct device *device = inbound->device;
    uint64_t end =
        inbound->used_at + percent_of(device->timers.idle, device->choices->expiry_percent);

    if (device->clock.now >= end)
        free_inbound(inbound);
    else
        alarm_set(&inbound->expiry, end);
}

/* SRD-CTX-9, SRD-CTX-12: only a half-open context makes way. */
static bool make_room(struct device *device)
{
    GList *victim =
        device->choices->evicts_newest ? device->half_open.tail : device->half_open.head;

    if (g_hash_table_size(device->inbound_by_token) < device->choices->contexts)
        return true;
    if (!victim)
        return false;
    free_inbound(victim->data);
    return true;
}

struct inbound *inbound_new(struct device *device, const struct arrival *open)
{
    const struct choices *choices = device->choices;

    if (!device_may_allocate(device) || !make_room(device))
        return NULL;

    struct inbound *inbound = g_new0(struct inbound, 1);
    size_t packet_limit = address_packet_limit(&open->from, device->mtu);

    inbound->device = device;
    inbound->token = (struct inbound_key){open->from, device_random(device)}; /* SRD-CTX-11 */
    inbound->nonce = (struct inbound_key){open->from, open->packet.nonce};
    inbound->first_psn =
        choices->random_psn ? device_random(device) % FIRST_PSN_LIMIT : choices->first_psn;
    inbound->floor = inbound->first_psn;
    inbound->max_packet = MIN(choices->max_packet, packet_limit);
    inbound->has_ecn = open->packet.extensions & device->extensions & EXTENSION_ECN; /* SRD-EXT-8 */
    inbound->half_open_link.data = inbound;
    acks_init(inbound);
    alarm_init(&inbound->expiry, &device->clock, expire_if_unused, inbound);
    alarm_set(&inbound->expiry, device->clock.now + device->timers.idle);
    g_queue_push_tail_link(&device->half_open, &inbound->half_open_link);
    g_hash_table_insert(device->inbound_by_token, &inbound->token, inbound);
    g_hash_table_insert(device->inbound_by_nonce, &inbound->nonce, inbound);
    return inbound;
}

void inbound_establish(struct inbound *inbound)
{
    if (inbound->verdicts)
        return;
    g_queue_unlink(&inbound->device->half_open, &inbound->half_open_link);
    inbound->verdicts = g_malloc0(inbound->device->choices->window);
}

/* An entry is one more than its verdict, so that 0 means none. */
static uint8_t *entry_of(const struct inbound *inbound, uint64_t psn)
{
    return &inbound->verdicts[psn % inbound->device->choices->window];
}

/* SRD-RCV-1 */
void inbound_raise_floor(struct inbound *inbound, uint64_t floor)
{
    if (floor <= inbound->floor)
        return;
    for (uint64_t psn = inbound->floor; psn < floor && inbound_in_window(inbound, psn); psn++)
        *entry_of(inbound, psn) = 0;
    inbound->floor = floor;
}

bool inbound_in_window(const struct inbound *inbound, uint64_t psn)
{
    return psn >= inbound->floor && psn < inbound->floor + inbound->device->choices->window;
}

int inbound_verdict(const struct inbound *inbound, uint64_t psn)
{
    return inbound_in_window(inbound, psn) ? *entry_of(inbound, psn) - 1 : NO_VERDICT;
}

void inbound_record(struct inbound *inbound, uint64_t psn, enum status verdict)
{
    *entry_of(inbound, psn) = (uint8_t)(verdict + 1);
}
