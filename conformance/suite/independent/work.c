#include "work.h"

#include "output.h"
#include "peer.h"
#include "sent.h"

static bool is_rdma(const struct work *work)
{
    return work->type == PACKET_WRITE || work->type == PACKET_READ;
}

struct work *work_new(const struct work *wanted)
{
    struct work *work = g_memdup2(wanted, sizeof *wanted);

    work->qp_link.data = work;
    work->ah_link.data = work;
    work->queue_link.data = work;
    g_queue_push_tail_link(&work->qp->works, &work->qp_link);
    g_queue_push_tail_link(&work->ah->works, &work->ah_link);
    peer_add_work(work->ah->peer, is_rdma(work));
    return work;
}

static void count_completion(struct counters *counters, const struct work *work, bool is_success)
{
    uint64_t bytes = is_success ? work->length : 0;

    if (work->type == PACKET_READ) {
        counters->rdma_read_wrs += is_success;
        counters->rdma_read_wr_err += !is_success;
        counters->rdma_read_bytes += bytes;
    } else if (work->type == PACKET_WRITE) {
        counters->rdma_write_wrs += is_success;
        counters->rdma_write_wr_err += !is_success;
        counters->rdma_write_bytes += bytes;
    } else {
        counters->send_wrs += is_success;
        counters->send_bytes += bytes;
    }
}

static void report_completion(const struct work *work, enum status status)
{
    struct srdlab_event event = event_new(SRDLAB_COMPLETED);

    event.id = work->id;
    event.status = status;
    if (work->type == PACKET_READ && status == STATUS_SUCCESS) {
        if (work->wants_digest)
            event.crc = checksum(work->bytes, work->length);
        else
            event.data = (struct srdlab_bytes){work->bytes, work->length};
    }
    output_completion(work->qp, &event);
}

/* SRD-WR-1: this is the only way in which a send WR ends. */
void work_complete(struct work *work, enum status status)
{
    work_stop_waiting(work);
    while (!g_queue_is_empty(&work->unresolved))
        sent_resolve(g_queue_peek_head(&work->unresolved));
    count_completion(&work->qp->device->counters, work, status == STATUS_SUCCESS);
    report_completion(work, status);
    g_queue_unlink(&work->qp->works, &work->qp_link);
    g_queue_unlink(&work->ah->works, &work->ah_link);
    peer_remove_work(work->ah->peer, is_rdma(work));
    g_free(work->bytes);
    g_free(work);
}

void work_wait_in(struct work *work, GQueue *queue, bool is_first)
{
    work->queue = queue;
    if (is_first)
        g_queue_push_head_link(queue, &work->queue_link);
    else
        g_queue_push_tail_link(queue, &work->queue_link);
}

void work_stop_waiting(struct work *work)
{
    if (work->queue)
        g_queue_unlink(work->queue, &work->queue_link);
    work->queue = NULL;
    if (work->flow)
        peer_leave_flow(work);
}

struct piece work_next_piece(const struct work *work, size_t packet_limit)
{
    const struct choices *choices = work->qp->device->choices;
    struct piece piece = {work->offset, work->length - work->offset, true};

    if (!is_rdma(work))
        return piece;

    /* SRD-PKT-4: a READ is limited by its RESPONSE. */
    enum packet_type carrier = work->type == PACKET_READ ? PACKET_RESPONSE : PACKET_WRITE;
    uint64_t room = MIN(choices->fragment, packet_limit - packet_overhead(carrier));

    if (piece.size > room) {
        piece.size = room;
        piece.is_last = false;
    }
    if (work->immediate != SRDLAB_NONE && choices->immediate_alone && piece.size > 0)
        piece.is_last = false;
    return piece;
}

bool work_piece_is_message(const struct work *work, struct piece piece)
{
    return !is_rdma(work) || (piece.is_last && work->immediate != SRDLAB_NONE);
}

/* SRD-WR-7, SRD-SEQ-2 */
struct packet work_packet(const struct work *work, struct piece piece)
{
    struct packet packet = {
        .type = work->type,
        .dest_qp = work->dest_qp,
        .src_qp = work->qp->number,
        .qkey = work->qkey,
        .address = work->remote_address + piece.offset,
        .rkey = work->rkey,
    };

    if (work->type == PACKET_READ) {
        packet.extent = piece.size;
        return packet;
    }
    packet.body = work->bytes + piece.offset;
    packet.body_size = piece.size;
    if (piece.is_last && work->immediate != SRDLAB_NONE) {
        packet.flags = FLAG_IMMEDIATE;
        packet.immediate = work->immediate;
        packet.extent = work->length;
        if (work->type == PACKET_WRITE && work->qp->is_unsolicited)
            packet.flags |= FLAG_UNSOLICITED;
    }
    return packet;
}
