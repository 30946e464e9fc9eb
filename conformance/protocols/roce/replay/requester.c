/* Has an IUT post a recorded requester's messages, and sends it the responses that that one got. */
#include "exchange.h"

/* A repeat that comes sooner, with no NAK, is the network's. */
#define SHORTEST_TIMEOUT MILLISECOND

enum {
    TIMEOUT_UNIT = 4096,
    LONGEST_TIMEOUT_CODE = 20,
    MOST_MISSING = 4096, /* PSNs in a row that are filled in */
};

struct psn_state {
    struct key key; /* the PSN */
    const struct recorded *first;
    uint64_t latest_time;
    uint64_t read_psn; /* of the READ that has this PSN, plus 1; or 0 */
};

struct walk {
    const struct exchange *exchange;
    GHashTable *psn_states;
    uint64_t posted; /* the PSN after those of the WRs so far */
    uint64_t end;    /* the PSN after the highest request */
    uint64_t next;   /* the one after the latest request */
    bool has_nak;    /* that the requester has yet to act on */
    uint64_t rnr_ends_at;
    uint64_t timeout; /* the shortest that shows, or NEVER */
};

static struct psn_state *psn_state_at(const struct walk *walk, uint64_t psn)
{
    return key_table_get(walk->psn_states, NULL, psn, sizeof(struct psn_state));
}

static const struct wire_packet *request_at(const struct walk *walk, uint64_t psn)
{
    const struct recorded *first = psn_state_at(walk, psn)->first;

    return first ? &first->packet : NULL;
}

/* The capture may lack any of its packets. */
static uint64_t post_message(GString *text, const struct walk *walk,
                             const struct wire_packet *first)
{
    const struct wire_packet *last = first;
    uint64_t packets = 1;
    uint64_t mtu = walk->exchange->mtu;

    while (!(last && last->f[R_PART] & PART_LAST) && walk->posted + packets < walk->end &&
           packets * mtu < MOST_REPLAYED_LENGTH) {
        const struct wire_packet *next = request_at(walk, walk->posted + packets);

        if (next && next->f[R_PART] & PART_FIRST)
            break;
        last = next;
        packets++;
    }
    EMIT("post %s size=%" PRIu64, first && first->type == ROCE_WRITE ? "write" : "send",
         (packets - 1) * mtu + (last ? CLAMP(last->body.size, MIN(packets - 1, 1), mtu) : mtu));
    if (last && last->f[F_IMMEDIATE] != SRDLAB_NONE)
        EMIT(" immediate=0x%" PRIx64, last->f[F_IMMEDIATE]);
    return packets;
}

static void post_next(GString *text, struct walk *walk)
{
    const struct wire_packet *first = request_at(walk, walk->posted);
    uint64_t psns = 1;

    if (first && first->type == ROCE_READ) {
        EMIT("post read size=%" PRIu64, first->f[R_LENGTH]);
        psns = psns_of(walk->exchange, first);
        for (uint64_t i = 0; i < psns; i++)
            psn_state_at(walk, walk->posted + i)->read_psn = walk->posted + 1;
    } else if (first && first->type == ROCE_ATOMIC) {
        EMIT("post atomic operand=0x%" PRIx64, first->f[R_OPERAND]);
        if (first->f[R_OPCODE] == ROCE_COMPARE_AND_SWAP)
            EMIT(" compare=0x%" PRIx64, first->f[R_COMPARE]);
    } else {
        psns = post_message(text, walk, first);
    }
    EMIT("\n");
    if (first && first->type == ROCE_READ)
        EMIT("expect read psn=+%" PRIu64 " as read%" PRIu64 "\n", walk->posted, walk->posted);
    walk->posted += psns;
}

/* Whether the requester, and not the network, has sent that PSN again. */
static bool goes_back(struct walk *walk, const struct recorded *request)
{
    uint64_t waited = time_since(psn_state_at(walk, request->psn)->latest_time, request->time);
    bool is_too_early = request->time < walk->rnr_ends_at;

    if (request->psn >= walk->next || (!walk->has_nak && waited < SHORTEST_TIMEOUT))
        return false;
    if ((!walk->has_nak || is_too_early) && waited >= SHORTEST_TIMEOUT)
        walk->timeout = MIN(walk->timeout, waited);
    walk->has_nak = false;
    walk->rnr_ends_at = 0;
    return true;
}

static void take_request(GString *text, struct walk *walk, const struct recorded *request)
{
    bool is_new_read = request->packet.type == ROCE_READ && request->psn >= walk->posted;

    if (request->psn > walk->posted + MOST_MISSING)
        return;
    while (walk->posted <= request->psn)
        post_next(text, walk);
    if (!is_new_read && (request->psn >= walk->next || goes_back(walk, request)))
        EMIT("expect data psn=+%" PRIu64 " within=1s  # frame %" PRIu64 "\n", request->psn,
             request->frame);
    else if (!is_new_read)
        return;
    walk->next = request->psn + psns_of(walk->exchange, &request->packet);
    for (uint64_t psn = request->psn; psn < walk->next; psn++)
        psn_state_at(walk, psn)->latest_time = request->time;
}

static void take_response(GString *text, struct walk *walk, const struct recorded *response)
{
    const struct wire_packet *packet = &response->packet;
    uint64_t read_psn = psn_state_at(walk, response->psn)->read_psn;
    uint64_t verdict = packet->f[R_VERDICT];

    if (packet->type == ROCE_ACK)
        EMIT("inject ack verdict=%" PRIu64 " code=%" PRIu64, verdict,
             verdict == STATUS_SUCCESS ? ROCE_NO_CREDITS : packet->f[R_CODE]);
    else if (packet->type == ROCE_ATOMIC_ACK)
        EMIT("inject atomic_ack original=0x%" PRIx64, packet->f[R_ORIGINAL]);
    else if (read_psn > 0)
        EMIT("inject response of=read%" PRIu64 " part=%s", read_psn - 1,
             part_words[packet->f[R_PART]]);
    else
        return;
    EMIT(" psn=+%" PRIu64 "  # frame %" PRIu64 "\n", response->psn, response->frame);
    walk->has_nak |= verdict != STATUS_SUCCESS;
    if (verdict == ROCE_RNR)
        walk->rnr_ends_at = response->time + roce_rnr_wait((unsigned)packet->f[R_CODE]);
}

void replay_as_requester(GString *scenario, const struct exchange *exchange)
{
    const GArray *packets = exchange->packets;
    g_autoptr(GHashTable) psn_states = key_table_new(g_free);
    g_autoptr(GString) text = g_string_new("\nlenient on\n");
    struct walk walk = {exchange, psn_states, .timeout = NEVER};

    for (guint i = packets->len; i-- > 0;) {
        const struct recorded *recorded = AT(packets, struct recorded, i);

        if (roce_is_request(recorded->packet.type)) {
            psn_state_at(&walk, recorded->psn)->first = recorded;
            walk.end = MAX(walk.end, recorded->psn + 1);
        }
    }
    for (guint i = 0; i < packets->len; i++) {
        const struct recorded *recorded = AT(packets, struct recorded, i);

        (roce_is_request(recorded->packet.type) ? take_request : take_response)(text, &walk,
                                                                                recorded);
    }
    g_string_append_printf(
        scenario, " timeout=%u%swait 2*rto_max\n",
        MIN(g_bit_storage(walk.timeout / TIMEOUT_UNIT) - 1, LONGEST_TIMEOUT_CODE), text->str);
}
