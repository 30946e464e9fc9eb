/* What the checks of a QP share. */
#include "model.h"

void qp_stop_checking(struct qp *qp)
{
    qp->is_unchecked = true;
    regions_forget(qp->device);
}

void qp_violation(struct qp *qp, struct cause cause, const char *rule, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    checker_report(&qp->device->checker, cause.rule ? cause.rule : rule, VISIBLE_ALL, "%s%s%s",
                   text, cause.rule ? ", after " : "", cause.rule ? cause.what : "");
    qp_stop_checking(qp);
}

void qp_note(struct qp *qp, struct cause *latest, const char *rule, const char *what)
{
    *latest = (struct cause){rule, what};
    checker_count(&qp->device->checker, rule, VISIBLE_ALL);
}

bool qp_is_overdue(const struct qp *qp, uint64_t since)
{
    return qp->device->earliest > since + LONGEST_SILENCE + qp->device->latency;
}

const char *roce_packet_name(const struct wire_packet *packet)
{
    if (packet->type == ROCE_ACK)
        return roce_verdict_phrase(packet->f[R_VERDICT]);
    return roce_opcode_of((uint8_t)packet->f[R_OPCODE])->name;
}

const char *roce_verdict_phrase(uint64_t verdict)
{
    static const char *const phrases[ROCE_STATUS_END] = {
        [STATUS_SUCCESS] = "ACK",
        [ROCE_BAD_RESPONSE] = "NAK of no known kind",
        [ROCE_INVALID_REQUEST] = "NAK Invalid Request",
        [ROCE_REMOTE_ACCESS] = "NAK Remote Access Error",
        [ROCE_REMOTE_OPERATION] = "NAK Remote Operational Error",
        [ROCE_SEQUENCE_ERROR] = "sequence NAK",
        [ROCE_RNR] = "RNR NAK",
    };

    return phrases[verdict];
}
