/* What a responder has to make of the requests that reach it. */
#include "model.h"

#include <string.h>

#define MOST_LENGTH (UINT64_C(1) << 31)
#define INVALID (UINT64_C(1) << ROCE_INVALID_REQUEST)
#define OPERATIONAL (UINT64_C(1) << ROCE_REMOTE_OPERATION)
#define NO_ACCESS (UINT64_C(1) << ROCE_REMOTE_ACCESS)

void buffer_free(void *buffer)
{
    if (buffer)
        g_byte_array_unref(((struct buffer *)buffer)->data);
    g_free(buffer);
}

void responder_init(struct responder *responder, uint64_t psn)
{
    responder->first = responder->expected = responder->answered = psn;
    responder->accepted = g_array_new(false, false, sizeof(struct accepted));
    responder->allowed_naks = g_array_new(false, false, sizeof(uint64_t));
}

void responder_clear(struct responder *responder)
{
    g_clear_pointer(&responder->accepted, g_array_unref);
    g_clear_pointer(&responder->allowed_naks, g_array_unref);
    buffer_free(responder->filling);
    g_queue_clear_full(&responder->waiting, g_free);
    g_queue_clear_full(&responder->buffers, buffer_free);
    g_queue_clear_full(&responder->deliveries, buffer_free);
    g_queue_clear_full(&responder->obligations, g_free);
    *responder = (struct responder){0};
}

void responder_add_buffer(struct qp *qp, const struct srdlab_request *recv)
{
    struct buffer buffer = {recv->id, recv->length, qp->device->serial, .data = g_byte_array_new()};

    g_queue_push_tail(&qp->responder.buffers, g_memdup2(&buffer, sizeof buffer));
}

static int compare_with_span(const void *psn, const void *element)
{
    const struct accepted *accepted = element;

    return (*(const uint64_t *)psn >= accepted->end) - (*(const uint64_t *)psn < accepted->psn);
}

struct accepted *responder_find(const struct responder *responder, uint64_t psn)
{
    const GArray *all = responder->accepted;

    return all->len ? bsearch(&psn, all->data, all->len, sizeof(struct accepted), compare_with_span)
                    : NULL;
}

static void oblige(struct qp *qp, enum obligation_kind kind, uint64_t psn, const char *rule,
                   const char *request)
{
    struct obligation obligation = {kind, psn, qp->device->checker.now, rule, request, psn, 1};

    g_queue_push_tail(&qp->responder.obligations, g_memdup2(&obligation, sizeof obligation));
}

static void waive(struct responder *responder, enum obligation_kind kind)
{
    for (GList *link = responder->obligations.head, *next; link; link = next) {
        next = link->next;
        if (((const struct obligation *)link->data)->kind == kind) {
            g_free(link->data);
            g_queue_delete_link(&responder->obligations, link);
        }
    }
}

/* Requests that are ahead or behind */

static void take_early(struct qp *qp)
{
    struct responder *responder = &qp->responder;

    qp_note(qp, &responder->cause, "ROCE-RSP-1", "a request beyond the expected PSN");
    if (responder->has_sent_nak)
        return;
    responder->has_sent_nak = true;
    g_array_append_val(responder->allowed_naks, responder->expected);
    if (!responder->is_after_rnr)
        oblige(qp, OWES_NAK, responder->expected, "ROCE-RSP-1", "a request beyond the expected");
}

/* Whether it is the same request as before, or asks for the rest of the same READ. */
static bool repeats(const struct qp *qp, const struct accepted *original,
                    const struct wire_packet *request, uint64_t psn)
{
    uint64_t offset = (psn - original->psn) * qp->attributes.path_mtu;
    const uint64_t *f = request->f;

    return original->operation == request->type && f[F_RKEY] == original->rkey &&
           f[F_ADDRESS] == original->address + offset &&
           (request->type == ROCE_ATOMIC || f[R_LENGTH] == original->length - offset);
}

static void take_duplicate_fetch(struct qp *qp, const struct wire_packet *request, uint64_t psn)
{
    struct responder *responder = &qp->responder;
    struct accepted *original = responder_find(responder, psn);
    bool is_read = request->type == ROCE_READ;

    if (!original || !repeats(qp, original, request, psn) ||
        (original->region &&
         !regions_find(qp->device, original->rkey, original->address, 0, !is_read))) {
        qp_stop_checking(qp);
        return;
    }
    qp_note(qp, &responder->cause, is_read ? "ROCE-RSP-4" : "ROCE-RSP-5",
            is_read ? "a duplicate of a READ" : "a duplicate of an atomic");
    /* It may abandon the responses that are under way, since their requests will come again. */
    waive(responder, OWES_DATA);
    /* It keeps only the latest ones, and no requester asks again for what it has got. */
    if (responder->fetches - original->fetch_number < qp->attributes.max_rd_atomic &&
        psn >= original->repeated_at)
        oblige(qp, OWES_DATA, original->end - 1, responder->cause.rule,
               is_read ? "the duplicate of the READ that ends at"
                       : "the duplicate of the atomic with");
    original->repeated_at = MAX(original->repeated_at, psn);
}

static void take_duplicate(struct qp *qp, const struct wire_packet *request, uint64_t psn)
{
    qp->responder.has_duplicates = true;
    if (is_fetch(request->type)) {
        take_duplicate_fetch(qp, request, psn);
        return;
    }
    qp_note(qp, &qp->responder.cause, "ROCE-RSP-2", "a duplicate request");
    if (request->f[R_ACK_REQUEST])
        oblige(qp, OWES_ANY_RESPONSE, psn, "ROCE-RSP-2", "the duplicate with");
}

/* What is wrong with the expected request */

static bool has_right_size(const struct qp *qp, const struct wire_packet *request)
{
    uint64_t part = request->f[R_PART];
    uint64_t size = request->body.size;

    if (!(part & PART_LAST))
        return size == qp->attributes.path_mtu;
    return size <= qp->attributes.path_mtu && (size > 0 || part == PART_ONLY);
}

static uint64_t left_to_write(const struct responder *responder, const struct wire_packet *write)
{
    return write->f[R_PART] & PART_FIRST ? write->f[R_LENGTH] : responder->write_left;
}

/* The device may refuse such a WRITE at once, or when its Last packet comes. */
static bool leaves_nothing_for_last(const struct responder *responder,
                                    const struct wire_packet *request)
{
    return request->type == ROCE_WRITE && !(request->f[R_PART] & PART_LAST) &&
           request->body.size == left_to_write(responder, request);
}

static bool overruns_buffer(const struct responder *responder, const struct wire_packet *request)
{
    const GList *oldest = responder->buffers.head;
    const struct buffer *buffer = responder->filling || !oldest ? responder->filling : oldest->data;

    return request->type == ROCE_SEND && buffer &&
           buffer->data->len + request->body.size > buffer->length;
}

/* NULL if it is valid. */
static const char *why_invalid(const struct qp *qp, const struct wire_packet *request)
{
    const struct responder *responder = &qp->responder;
    uint64_t part = request->f[R_PART];
    uint64_t size = request->body.size;

    if (responder->open != (part & PART_FIRST ? ROCE_UNKNOWN : request->type))
        return "a request whose opcode is out of order";
    if (!has_right_size(qp, request))
        return "a request whose payload does not suit the MTU";
    if (request->f[R_LENGTH] > MOST_LENGTH)
        return "a request for more than 2^31 bytes";
    if (request->type == ROCE_WRITE &&
        (part & PART_LAST ? size != left_to_write(responder, request)
                          : size > left_to_write(responder, request)))
        return "a WRITE whose payload does not add up to its length";
    if (overruns_buffer(responder, request))
        return "a SEND that is longer than its buffer";
    if (request->type == ROCE_ATOMIC && request->f[F_ADDRESS] % ROCE_ATOMIC_SIZE != 0)
        return "a misaligned atomic";
    return NULL;
}

static uint64_t length_of(const struct wire_packet *request)
{
    return request->type == ROCE_ATOMIC ? ROCE_ATOMIC_SIZE : request->f[R_LENGTH];
}

static struct region *region_of(const struct qp *qp, const struct wire_packet *request)
{
    if (length_of(request) == 0)
        return NULL;
    return regions_find(qp->device, request->f[F_RKEY], request->f[F_ADDRESS], length_of(request),
                        request->type != ROCE_READ);
}

/* The packet is refused, but its bytes may have been placed by then. */
static void forget_write(struct qp *qp, const struct wire_packet *write)
{
    const struct responder *responder = &qp->responder;
    bool is_first = write->f[R_PART] & PART_FIRST;
    struct region *region = is_first ? region_of(qp, write) : responder->write.region;
    uint64_t address = is_first ? write->f[F_ADDRESS] : responder->write.address;

    if (region && responder->open == (is_first ? ROCE_UNKNOWN : ROCE_WRITE))
        regions_write(region, address, NULL,
                      MIN(write->body.size, region->address + region->size - address));
    else
        regions_forget(qp->device);
}

/* Returns whether the request ends the connection. */
static bool refuse_if_wrong(struct qp *qp, const struct wire_packet *request)
{
    struct responder *responder = &qp->responder;
    const char *invalidity = why_invalid(qp, request);
    bool lacks_access = length_of(request) > 0 && !region_of(qp, request);

    responder->fatal = (invalidity ? INVALID : 0) | (lacks_access ? NO_ACCESS : 0) |
                       (overruns_buffer(responder, request) ? OPERATIONAL : 0);
    if (!responder->fatal)
        return false;
    if (leaves_nothing_for_last(responder, request))
        responder->fatal |= INVALID;
    qp_note(qp, &responder->cause, invalidity ? "ROCE-RSP-9" : "ROCE-RSP-10",
            invalidity ? invalidity : "a request with a wrong key, range or access right");
    oblige(qp, OWES_NAK, responder->expected, responder->cause.rule, responder->cause.what);
    if (request->type == ROCE_WRITE && !lacks_access)
        forget_write(qp, request);
    return true;
}

/* Carrying a request out */

static void deliver(struct qp *qp, const struct wire_packet *request, uint64_t written)
{
    struct responder *responder = &qp->responder;
    struct buffer *buffer = g_steal_pointer(&responder->filling);

    buffer->immediate = request->f[F_IMMEDIATE];
    buffer->written = written;
    buffer->time = qp->device->checker.now;
    g_queue_push_tail(&responder->deliveries, buffer);
}

static void note_change(struct qp *qp)
{
    qp->responder.written_psn = qp->responder.expected + 1;
    qp->responder.written_at = qp->device->checker.now;
}

static void carry_out_write(struct qp *qp, const struct wire_packet *request,
                            const struct accepted *accepted)
{
    struct responder *responder = &qp->responder;

    responder->write_left = left_to_write(responder, request) - request->body.size;
    if (request->f[R_PART] & PART_FIRST)
        responder->write = *accepted;
    if (responder->write.region)
        regions_write(responder->write.region, responder->write.address, request->body.data,
                      request->body.size);
    responder->write.address += request->body.size;
    note_change(qp);
    if (responder->filling)
        deliver(qp, request, responder->write.length);
    /* Nothing is left for the Last packet. The device may say so now, or when that comes. */
    if (responder->write_left == 0 && !(request->f[R_PART] & PART_LAST))
        qp_stop_checking(qp);
}

static void carry_out_fetch(struct qp *qp, const struct wire_packet *request,
                            struct accepted *accepted)
{
    bool is_read = request->type == ROCE_READ;

    if (is_read) {
        accepted->end = accepted->psn + roce_packets_for(accepted->length, qp->attributes.path_mtu);
    } else {
        accepted->knows_original =
            regions_apply_atomic(accepted->region, request, &accepted->original);
        note_change(qp);
    }
    accepted->changes = accepted->region ? accepted->region->changes : 0;
    accepted->fetch_number = ++qp->responder.fetches;
    oblige(qp, OWES_DATA, accepted->end - 1, "ROCE-RSP-14",
           is_read ? "all of the READ that ends at" : "the atomic with");
    struct obligation *owed = g_queue_peek_tail(&qp->responder.obligations);

    owed->first_psn = accepted->psn;
    owed->packets = accepted->end - accepted->psn;
}

static void carry_out(struct qp *qp, const struct wire_packet *request)
{
    struct responder *responder = &qp->responder;
    const uint64_t *f = request->f;
    bool is_last = f[R_PART] & PART_LAST;
    struct accepted accepted = {
        responder->expected,
        responder->expected + 1,
        request->type,
        (responder->msn + is_last) % ROCE_WRAP,
        f[F_ADDRESS],
        f[F_RKEY],
        length_of(request),
        .region = region_of(qp, request),
        .cause = responder->cause,
    };

    responder->cause = NO_CAUSE;
    if (roce_needs_buffer(request))
        responder->filling = g_queue_pop_head(&responder->buffers);
    if (request->type == ROCE_SEND)
        g_byte_array_append(responder->filling->data, request->body.data,
                            (guint)request->body.size);
    if (request->type == ROCE_SEND && is_last)
        deliver(qp, request, SRDLAB_NONE);
    if (request->type == ROCE_WRITE)
        carry_out_write(qp, request, &accepted);
    if (is_fetch(request->type))
        carry_out_fetch(qp, request, &accepted);
    else if (f[R_ACK_REQUEST])
        oblige(qp, OWES_ACK, accepted.psn, "ROCE-RSP-6", "the request for an ACK of");
    if (roce_packet_has_field(request, R_LENGTH) && accepted.length == 0)
        qp_note(qp, &responder->cause, "ROCE-RSP-11", "a READ or WRITE of no bytes");
    responder->open = is_last ? ROCE_UNKNOWN : request->type;
    responder->expected = accepted.end;
    responder->msn = accepted.msn;
    g_array_append_val(responder->accepted, accepted);
}

/* The order of arrival */

/* False if the request has to go on waiting. Only a buffer up to that serial counts. */
static bool take(struct qp *qp, const struct wire_packet *request, uint64_t serial)
{
    struct responder *responder = &qp->responder;
    const struct buffer *buffer = g_queue_peek_head(&responder->buffers);
    uint64_t psn = extend(responder->expected, request->f[F_PSN]);

    if (responder->fatal || qp->is_unchecked)
        return true;
    if (psn != responder->expected) {
        if (psn > responder->expected)
            take_early(qp);
        else
            take_duplicate(qp, request, psn);
        return true;
    }
    responder->has_sent_nak = responder->is_after_rnr = false;
    waive(responder, OWES_NAK);
    if (roce_needs_buffer(request) && !(buffer && buffer->serial < serial)) {
        qp_note(qp, &responder->cause, "ROCE-RSP-8", "a request that found no receive buffer");
        return serial == NEVER && refuse_if_wrong(qp, request);
    }
    if (!refuse_if_wrong(qp, request))
        carry_out(qp, request);
    return true;
}

static void take_waiting(struct qp *qp)
{
    GQueue *waiting = &qp->responder.waiting;
    const struct arrival *arrival;

    while ((arrival = g_queue_peek_head(waiting)) && take(qp, &arrival->packet, arrival->serial))
        g_free(g_queue_pop_head(waiting));
}

void responder_take_request(struct qp *qp, const struct wire_packet *request)
{
    struct arrival *arrival = g_malloc(sizeof *arrival + request->body.size);

    *arrival = (struct arrival){*request, qp->device->serial, qp->device->checker.now};
    arrival->packet.body.data = memcpy(arrival + 1, request->body.data, request->body.size);
    g_queue_push_tail(&qp->responder.waiting, arrival);
    if (qp->responder.waiting.length == 1)
        take_waiting(qp);
}

bool responder_accept_waiting(struct qp *qp)
{
    const struct arrival *arrival = g_queue_peek_head(&qp->responder.waiting);

    if (!arrival || !take(qp, &arrival->packet, NEVER))
        return false;
    g_free(g_queue_pop_head(&qp->responder.waiting));
    take_waiting(qp);
    return true;
}

void responder_refuse_waiting(struct qp *qp)
{
    g_autofree struct arrival *arrival = g_queue_pop_head(&qp->responder.waiting);

    if (arrival->packet.type == ROCE_WRITE)
        forget_write(qp, &arrival->packet);
    qp->responder.is_after_rnr = true;
    take_waiting(qp);
}
