/* The linker sends the tunnel's calls to libsrd through these, which tell the oracle. */
#include "simulation.h"

static struct host *watched;

void taps_watch(struct host *host)
{
    watched = host;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)
 */
__typeof__(srd_ah_create) __real_srd_ah_create, __wrap_srd_ah_create;
__typeof__(srd_post_send) __real_srd_post_send, __wrap_srd_post_send;
__typeof__(srd_post_recv) __real_srd_post_recv, __wrap_srd_post_recv;
__typeof__(srd_cq_poll) __real_srd_cq_poll, __wrap_srd_cq_poll;

int __wrap_srd_ah_create(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah)
{
    int error = __real_srd_ah_create(pd, address, ah);

    for (unsigned i = 0; i < MOST_HOSTS && !error; i++) {
        uint32_t *known = &watched->life.ways[i].ah;

        if (i == host_at(address))
            *known = *ah;
        else if (*known == *ah)
            *known = SRD_NO_AH;
    }
    return error;
}

int __wrap_srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request)
{
    int error = __real_srd_post_send(qp, request);

    if (!error)
        sender_saw_post(watched, request);
    return error;
}

int __wrap_srd_post_recv(struct srd_qp *qp, uint64_t id, const struct srd_sge *sges, size_t count)
{
    g_hash_table_insert(watched->life.receives, (void *)id, (void *)sges[0].address);
    return __real_srd_post_recv(qp, id, sges, count);
}

/* One at a time, so that the oracle sees what each one leads to. */
size_t __wrap_srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    receiver_check_arrival(watched);
    if (__real_srd_cq_poll(cq, completions, MIN(capacity, 1)) == 0)
        return 0;
    if (completions->opcode == SRD_OP_SEND)
        sender_saw_completion(watched, completions);
    else
        receiver_saw_completion(
            watched, completions,
            g_hash_table_lookup(watched->life.receives, (void *)completions->id));
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr) */
