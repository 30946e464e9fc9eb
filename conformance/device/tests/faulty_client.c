/* Wraps the client library under srd-stream, and damages one message in the way that $FAULT
 * names. */
#include <srd/client.h>

#include <stdlib.h>
#include <string.h>

enum {
    VICTIM = 100,
};

size_t __real_srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity);
size_t __wrap_srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity);
int __real_srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request);
int __wrap_srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request);

static bool is_fault(const char *name)
{
    const char *fault = getenv("FAULT");

    return fault && strcmp(fault, name) == 0;
}

size_t __wrap_srd_cq_poll(struct srd_cq *cq, struct srd_completion *completions, size_t capacity)
{
    static unsigned received;
    size_t count = __real_srd_cq_poll(cq, completions, 1);

    if (count == 0 || completions->opcode != SRD_OP_RECV || received++ != VICTIM)
        return count;
    if (is_fault("lose"))
        return __real_srd_cq_poll(cq, completions, capacity);
    if (is_fault("shorten"))
        completions->length--;
    if (is_fault("duplicate"))
        completions[count++] = completions[0];
    return count;
}

int __wrap_srd_post_send(struct srd_qp *qp, const struct srd_send_wr *request)
{
    static unsigned sent;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    uint8_t *message = (uint8_t *)(uintptr_t)request->sges->address;

    if (sent == VICTIM && is_fault("change"))
        message[request->sges->length - 1] ^= 1;
    if (sent == VICTIM && is_fault("renumber"))
        memset(message, UINT8_MAX, sizeof(uint64_t));
    sent++;
    return __real_srd_post_send(qp, request);
}
