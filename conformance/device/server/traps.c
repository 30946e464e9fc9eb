#include "traps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A forced status is kept in the top byte of the WR's id, which the client library never uses. */
#define STATUS_SHIFT 56
#define ID_MASK ((UINT64_C(1) << STATUS_SHIFT) - 1)

struct caught {
    TAILQ_ENTRY(caught) link;
    uint64_t id;
    const struct trapped_qp *qp;
    struct srd_send_wr wr;
    struct srd_sge sges[SRD_MAX_SEND_SGE];
    uint8_t inline_data[SRD_MAX_INLINE];
};

void traps_init(struct traps *traps)
{
    *traps = (struct traps){.socket = -1};
    TAILQ_INIT(&traps->caught);
    LIST_INIT(&traps->qps);
}

void traps_close(struct traps *traps)
{
    if (traps->socket >= 0)
        close(traps->socket);
    traps->socket = -1;
}

int traps_open(struct traps *traps, int *descriptor)
{
    int ends[2];

    if (traps->socket >= 0)
        return EBUSY;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    traps->socket = ends[0];
    *descriptor = ends[1];
    return 0;
}

int traps_set(struct traps *traps, uint32_t number, const struct srd_trap *trap)
{
    if (traps->socket < 0 || number >= SRD_MAX_TRAPS || trap->every == 0)
        return EINVAL;
    traps->set[number] = *trap;
    traps->counts[number] = 0;
    if (number >= traps->end)
        traps->end = number + 1;
    return 0;
}

static bool matches(const struct srd_trap *trap, const struct srd_send_wr *wr)
{
    uint64_t size = wr->inline_size;

    for (size_t i = 0; i < wr->sge_count; i++)
        size += wr->sges[i].length;
    return trap->opcodes >> wr->opcode & 1 && size >= trap->min_size && size <= trap->max_size;
}

static bool is_chosen(const struct srd_trap *trap, uint64_t count)
{
    return count >= trap->first && count <= trap->last && (count - trap->first) % trap->every == 0;
}

static int hold_wr(struct traps *traps, struct trapped_qp *qp, const struct srd_send_wr *wr,
                   const struct srd_address *peer, uint64_t chosen_by)
{
    struct caught *caught = malloc(sizeof *caught);
    struct srd_catch notice;

    memset(&notice, 0, sizeof notice);
    notice.id = ++traps->catches;
    notice.traps = chosen_by;
    notice.peer = *peer;
    notice.dest_qp = wr->dest_qp;
    int error =
        caught ? abi_send_message(traps->socket, &notice, sizeof notice, -1, MSG_DONTWAIT) : EAGAIN;

    if (error) {
        free(caught);
        return error == EAGAIN ? ENOMEM : srd_post_send(qp->qp, wr);
    }
    *caught = (struct caught){.id = notice.id, .qp = qp, .wr = *wr};
    caught->wr.sges = memcpy(caught->sges, wr->sges, wr->sge_count * sizeof *wr->sges);
    if (wr->inline_data)
        caught->wr.inline_data = memcpy(caught->inline_data, wr->inline_data, wr->inline_size);
    TAILQ_INSERT_TAIL(&traps->caught, caught, link);
    return 0;
}

int traps_post(struct traps *traps, struct trapped_qp *qp, const struct srd_send_wr *wr,
               const struct srd_address *peer)
{
    unsigned end = traps->end;
    uint64_t chosen_by = 0;

    if (wr->id > ID_MASK || !srd_send_wr_is_valid(wr))
        return EINVAL;
    for (unsigned i = 0; i < end && !qp->is_exempt; i++) {
        if (matches(&traps->set[i], wr) && is_chosen(&traps->set[i], traps->counts[i] + 1))
            chosen_by |= UINT64_C(1) << i;
    }
    int error = chosen_by ? hold_wr(traps, qp, wr, peer, chosen_by) : srd_post_send(qp->qp, wr);

    for (unsigned i = 0; i < end && !error; i++)
        traps->counts[i] += matches(&traps->set[i], wr);
    return error;
}

static void post_held_wr(struct traps *traps, struct caught *caught)
{
    if (srd_post_send(caught->qp->qp, &caught->wr) != 0)
        *caught->qp->violation = "a WR of it that was held back could not be posted";
    TAILQ_REMOVE(&traps->caught, caught, link);
    free(caught);
}

int traps_release(struct traps *traps, uint64_t id, uint32_t status, bool is_sent)
{
    struct caught *caught = TAILQ_FIRST(&traps->caught);

    while (caught && caught->id != id)
        caught = TAILQ_NEXT(caught, link);
    if (!caught)
        return ENOENT;
    caught->wr.id |= (uint64_t)status << STATUS_SHIFT;
    /* With no AH, libsrd fails the WR at once and sends nothing. */
    if (status != SRD_SUCCESS && !is_sent)
        caught->wr.ah = SRD_NO_AH;
    post_held_wr(traps, caught);
    return 0;
}

int traps_set_busy(struct traps *traps, uint16_t qp_number, bool is_busy)
{
    struct trapped_qp *qp = LIST_FIRST(&traps->qps);

    while (qp && srd_qp_number(qp->qp) != qp_number)
        qp = LIST_NEXT(qp, link);
    if (!qp)
        return ENOENT;
    if (is_busy || qp->busy_requests > 0)
        qp->busy_requests += is_busy ? 1 : -1;
    srd_qp_set_busy(qp->qp, qp->busy_requests > 0);
    return 0;
}

void traps_add_qp(struct traps *traps, struct trapped_qp *qp)
{
    LIST_INSERT_HEAD(&traps->qps, qp, link);
}

void traps_release_qp(struct traps *traps, const struct trapped_qp *qp)
{
    struct caught *next = TAILQ_FIRST(&traps->caught);

    for (struct caught *caught; (caught = next);) {
        next = TAILQ_NEXT(caught, link);
        if (caught->qp == qp)
            post_held_wr(traps, caught);
    }
}

void traps_remove_qp(struct traps *traps, struct trapped_qp *qp)
{
    traps_release_qp(traps, qp);
    LIST_REMOVE(qp, link);
}

void traps_override_status(struct srd_completion *completion)
{
    if (completion->opcode > SRD_OP_READ || completion->id <= ID_MASK)
        return;
    completion->status = (enum srd_status)(completion->id >> STATUS_SHIFT);
    completion->id &= ID_MASK;
}
