/* The steps of a scenario for RoCE. */
#include "forms.h"

#include "protocols/roce/codec/fields.h"

#define POST_KEYS "on to qp within fence"
#define RDMA_KEYS POST_KEYS " region offset address rkey"
#define MATCH_KEYS "to qp like port ecn size data"

static const struct form forms[] = {
    {"post", "send", DO_POST_SEND, 0, POST_KEYS " size data immediate", IS_WR, false, 0},
    {"post", "write", DO_POST_WRITE, 0, RDMA_KEYS " size data immediate", IS_WR, false,
     SRDLAB_CAN_WRITE},
    {"post", "read", DO_POST_READ, 0, RDMA_KEYS " size", IS_WR, false, SRDLAB_CAN_READ},
    {"post", "atomic", DO_POST_ATOMIC, 0, RDMA_KEYS " operand compare", IS_WR, false,
     SRDLAB_CAN_ATOMICS},
    {"create", "qp", DO_CREATE_QP, 0, "", IS_QP, true, SRDLAB_CAN_QPS},
    {"create", "region", DO_CREATE_REGION, 0, "on size data readable writable domain", IS_REGION,
     false, 0},
    {"connect", NULL, DO_CONNECT, 0,
     "on to qp send_psn receive_psn path_mtu timeout retry_cnt rnr_retry min_rnr_timer "
     "max_rd_atomic",
     BINDS_NOTHING, false, 0},
    {"stream", NULL, DO_STREAM, 0, "on to qp op count size max_size depth every buffers repost",
     BINDS_NOTHING, false, 0},
    {"inject", "TYPE", DO_INJECT, 0,
     "from qp port ecn of copy data size region offset " DAMAGE_KEYS, IS_PACKET, true, 0},
    {"answer", "data", DO_ANSWER, ABOUT_DATA, MATCH_KEYS " " ANSWER_KEYS, BINDS_NOTHING, true, 0},
    {"expect", "TYPE", DO_EXPECT, 0, MATCH_KEYS, IS_PACKET, true, 0},
    {"expect", "data", DO_EXPECT, ABOUT_DATA, MATCH_KEYS, IS_PACKET, true, 0},
    {"expect", "verdict", DO_EXPECT, ABOUT_VERDICT, "qp of psn is", IS_PACKET, true, 0},
    {"expect", "received", DO_EXPECT, ABOUT_RECEIVED,
     "on qp wr of status size data immediate written", IS_EVENT, false, 0},
    {0},
};

static bool allows(const struct statement *statement, unsigned key, bool is_in_form)
{
    (void)statement;
    (void)key;
    return is_in_form;
}

static bool answer_matches_on(const struct statement *statement, unsigned key)
{
    (void)statement;
    (void)key;
    return true;
}

static uint64_t capabilities(const struct statement *statement)
{
    static const uint64_t needed[MAX_PACKET_TYPES] = {
        [ROCE_WRITE] = SRDLAB_CAN_WRITE,
        [ROCE_READ] = SRDLAB_CAN_READ,
        [ROCE_ATOMIC] = SRDLAB_CAN_ATOMICS,
    };

    return statement->verb == DO_INJECT ? needed[statement->about] : 0;
}

static unsigned bound_type(const struct statement *statement)
{
    return statement->about == ABOUT_VERDICT ? ROCE_ACK : statement->about;
}

const struct language roce_language = {forms, allows, answer_matches_on, capabilities, bound_type};
