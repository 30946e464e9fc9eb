/* The steps of a scenario for SRD. */
#include "forms.h"

#include "protocols/srd/protocol/srd_protocol.h"

#define POST_KEYS "on to qp dest_qp qkey size within buffer second stateless"
#define RDMA_KEYS POST_KEYS " region offset address rkey"
#define MATCH_KEYS "to context like wr port ecn size data"

static const struct form forms[] = {
    {"post", "send", DO_POST_SEND, 0, POST_KEYS " data immediate", IS_WR, false, 0},
    {"post", "write", DO_POST_WRITE, 0, RDMA_KEYS " data immediate", IS_WR, false,
     SRDLAB_CAN_WRITE},
    {"post", "read", DO_POST_READ, 0, RDMA_KEYS, IS_WR, false, SRDLAB_CAN_READ},
    {"create", "qp", DO_CREATE_QP, 0,
     "on qkey number rnr_retry unreliable unsolicited domain state cq_depth", IS_QP, false,
     SRDLAB_CAN_QPS},
    {"create", "region", DO_CREATE_REGION, 0, "on size data readable writable domain stateless",
     IS_REGION, false, 0},
    {"connect", NULL, DO_CONNECT, 0, "on to domain second stateless", BINDS_NOTHING, false, 0},
    {"disconnect", NULL, DO_DISCONNECT, 0, "on to second stateless", BINDS_NOTHING, false,
     SRDLAB_CAN_AHS},
    {"modify", NULL, DO_MODIFY, 0, "qp state", BINDS_NOTHING, false, SRDLAB_CAN_STATES},
    {"pause", NULL, DO_PAUSE, 0, "qp", BINDS_NOTHING, false, SRDLAB_CAN_CQ},
    {"resume", NULL, DO_RESUME, 0, "qp", BINDS_NOTHING, false, SRDLAB_CAN_CQ},
    {"starve", NULL, DO_STARVE, 0, "on skip count", BINDS_NOTHING, false, SRDLAB_CAN_STARVE},
    {"leap", NULL, DO_LEAP, 0, "unit signed since after", IS_WRAP, false, 0},
    {"fault", "send", DO_FAULT_SEND, 0, "on error percent", BINDS_NOTHING, false, 0},
    {"fault", "receive", DO_FAULT_RECEIVE, 0, "on error percent", BINDS_NOTHING, false, 0},
    {"fault", "off", DO_FAULT_OFF, 0, "on", BINDS_NOTHING, false, 0},
    {"stream", NULL, DO_STREAM, 0,
     "on to qp dest_qp op count size max_size depth every buffers repost stateless", BINDS_NOTHING,
     false, 0},
    {"open", NULL, DO_OPEN, WIRE_OPEN, "from port ecn within", IS_PACKET, true, 0},
    {"grant", NULL, DO_GRANT, WIRE_GRANT, "from port ecn after within", IS_PACKET, true, 0},
    {"inject", "TYPE", DO_INJECT, 0,
     "from port ecn context of like copy data size ranges region offset unsolicited "
     "extension " DAMAGE_KEYS,
     IS_PACKET, true, 0},
    {"answer", "open", DO_ANSWER, WIRE_GRANT, "to " ANSWER_KEYS, BINDS_NOTHING, true, 0},
    {"answer", "data", DO_ANSWER, ABOUT_DATA, MATCH_KEYS " verdict marked held modulo " ANSWER_KEYS,
     BINDS_NOTHING, true, 0},
    {"answer", "probe", DO_ANSWER, WIRE_PROBE, "to context " ANSWER_KEYS, BINDS_NOTHING, true,
     SRDLAB_CAN_STATELESS},
    {"clock", NULL, DO_SET_CLOCK, 0, "speed forward value", BINDS_NOTHING, true,
     SRDLAB_CAN_STATELESS},
    {"expect", "TYPE", DO_EXPECT, 0, MATCH_KEYS, IS_PACKET, true, 0},
    {"expect", "data", DO_EXPECT, ABOUT_DATA, MATCH_KEYS, IS_PACKET, true, 0},
    {"expect", "verdict", DO_EXPECT, ABOUT_VERDICT, "to context of psn is", IS_PACKET, true, 0},
    {"expect", "received", DO_EXPECT, ABOUT_RECEIVED,
     "on from qp wr of status size data immediate src_qp written ah", IS_EVENT, false, 0},
    {"expect", "counter", DO_EXPECT_COUNTER, 0, "on name value", BINDS_NOTHING, false,
     SRDLAB_CAN_COUNTERS},
    {"inspect", "counters", DO_INSPECT_COUNTERS, 0, "on", BINDS_NOTHING, false, 0},
    {0},
};

static bool allows(const struct statement *statement, unsigned key, bool is_in_form)
{
    /* The peers' own clock gives these. */
    if (statement->verb == DO_ANSWER && statement->about == WIRE_GRANT &&
        (key == F_COOKIE || key == F_CLOCK))
        return false;
    if (key == K_LEASE)
        return statement->verb == DO_INJECT && statement->about == WIRE_STATELESS_WRITE;
    return is_in_form && (key != K_RANGES || statement->about == WIRE_ACK);
}

static bool answer_matches_on(const struct statement *statement, unsigned key)
{
    return statement->about != WIRE_GRANT && key != F_VERDICT && key != F_MARKED;
}

static uint64_t capabilities(const struct statement *statement)
{
    uint64_t used = wire_is_stateless(statement->about) ? SRDLAB_CAN_STATELESS : 0;

    if (statement->verb == DO_INJECT && statement_argument(statement, K_REGION))
        used |= wire_plain_type(statement->about) == WIRE_READ ? SRDLAB_CAN_READ : SRDLAB_CAN_WRITE;
    return used;
}

static unsigned bound_type(const struct statement *statement)
{
    if (statement->verb == DO_OPEN)
        return WIRE_GRANT;
    return statement->about == ABOUT_VERDICT ? WIRE_ACK : statement->about;
}

const struct language srd_language = {forms, allows, answer_matches_on, capabilities, bound_type};
