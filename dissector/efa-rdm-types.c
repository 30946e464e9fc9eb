// SPDX-License-Identifier: GPL-2.0-or-later
#include "efa-rdm-types.h"

#include <stddef.h>

#define MEDIUM EFA_F_MSG_LENGTH, EFA_F_SEG_OFFSET
#define LONGCTS EFA_F_MSG_LENGTH, EFA_F_SEND_ID, EFA_F_CREDIT_REQUEST
#define LONGREAD EFA_F_MSG_LENGTH, EFA_F_SEND_ID, EFA_F_READ_IOV_COUNT
#define RUNT EFA_F_SEG_OFFSET, EFA_F_RUNT_LENGTH
#define DC EFA_F_SEND_ID, EFA_F_PADDING
#define RTR EFA_F_MSG_LENGTH, EFA_F_RECV_ID, EFA_F_RTR_RECV_LENGTH
#define RTA EFA_F_MSG_ID, EFA_F_RMA_IOV_COUNT, EFA_F_ATOMIC_DATATYPE, EFA_F_ATOMIC_OP

// clang-format off
static const efa_rdm_type_t types[UINT8_MAX + 1] = {
    [3] = {"CTS", EFA_RDM_CTS, false,
           {EFA_F_CONNID, EFA_F_SEND_ID, EFA_F_RECV_ID, EFA_F_RECV_LENGTH}},
    [4] = {"CTSDATA", EFA_RDM_CTSDATA, true, {EFA_F_RECV_ID, EFA_F_SEG_LENGTH, EFA_F_SEG_OFFSET}},
    [5] = {"READRSP", EFA_RDM_PLAIN, true,
           {EFA_F_CONNID, EFA_F_RECV_ID, EFA_F_SEND_ID, EFA_F_SEG_LENGTH}},
    [7] = {"EOR", EFA_RDM_PLAIN, false, {EFA_F_SEND_ID, EFA_F_RECV_ID, EFA_F_CONNID}},
    [8] = {"ATOMRSP", EFA_RDM_PLAIN, true,
           {EFA_F_CONNID, EFA_F_PADDING, EFA_F_RECV_ID, EFA_F_SEG_LENGTH}},
    [9] = {"HANDSHAKE", EFA_RDM_HANDSHAKE, false, {EFA_F_NEXTRA_P3, EFA_F_EXTRA_INFO}},
    [10] = {"RECEIPT", EFA_RDM_PLAIN, false, {EFA_F_SEND_ID, EFA_F_MSG_ID, EFA_F_CONNID}},
    [11] = {"READ_NACK", EFA_RDM_PLAIN, false, {EFA_F_SEND_ID, EFA_F_RECV_ID, EFA_F_CONNID}},
    [12] = {"PEER_ERROR", EFA_RDM_PLAIN, false,
            {EFA_F_OP_ID, EFA_F_REF_KIND, EFA_F_PROV_ERRNO, EFA_F_CONNID}},
    [64] = {"EAGER_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID}},
    [65] = {"EAGER_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, EFA_F_TAG}},
    [66] = {"MEDIUM_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, MEDIUM}},
    [67] = {"MEDIUM_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, MEDIUM, EFA_F_TAG}},
    [68] = {"LONGCTS_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, LONGCTS}},
    [69] = {"LONGCTS_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, LONGCTS, EFA_F_TAG}},
    [70] = {"EAGER_RTW", EFA_RDM_RMA, true, {EFA_F_RMA_IOV_COUNT, EFA_F_RMA_IOV}},
    [71] = {"LONGCTS_RTW", EFA_RDM_RMA, true, {EFA_F_RMA_IOV_COUNT, LONGCTS, EFA_F_RMA_IOV}},
    [72] = {"SHORT_RTR", EFA_RDM_RMA, false, {EFA_F_RMA_IOV_COUNT, RTR, EFA_F_RMA_IOV}},
    [73] = {"LONGCTS_RTR", EFA_RDM_RMA, false, {EFA_F_RMA_IOV_COUNT, RTR, EFA_F_RMA_IOV}},
    [74] = {"WRITE_RTA", EFA_RDM_RTA, true, {RTA, EFA_F_PADDING, EFA_F_RMA_IOV}},
    [75] = {"FETCH_RTA", EFA_RDM_RTA, true, {RTA, EFA_F_RECV_ID, EFA_F_RMA_IOV}},
    [76] = {"COMPARE_RTA", EFA_RDM_RTA, true, {RTA, EFA_F_RECV_ID, EFA_F_RMA_IOV}},
    [128] = {"LONGREAD_MSGRTM", EFA_RDM_MSGRTM, false, {EFA_F_MSG_ID, LONGREAD}},
    [129] = {"LONGREAD_TAGRTM", EFA_RDM_TAGRTM, false, {EFA_F_MSG_ID, LONGREAD, EFA_F_TAG}},
    [130] = {"LONGREAD_RTW", EFA_RDM_RMA, false, {EFA_F_RMA_IOV_COUNT, LONGREAD, EFA_F_RMA_IOV}},
    [133] = {"DC_EAGER_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, DC}},
    [134] = {"DC_EAGER_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, DC, EFA_F_TAG}},
    [135] = {"DC_MEDIUM_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, DC, MEDIUM}},
    [136] = {"DC_MEDIUM_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, DC, MEDIUM, EFA_F_TAG}},
    [137] = {"DC_LONGCTS_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, LONGCTS}},
    [138] = {"DC_LONGCTS_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, LONGCTS, EFA_F_TAG}},
    [139] = {"DC_EAGER_RTW", EFA_RDM_RMA, true, {EFA_F_RMA_IOV_COUNT, DC, EFA_F_RMA_IOV}},
    [140] = {"DC_LONGCTS_RTW", EFA_RDM_RMA, true, {EFA_F_RMA_IOV_COUNT, LONGCTS, EFA_F_RMA_IOV}},
    [141] = {"DC_WRITE_RTA", EFA_RDM_RTA, true, {RTA, EFA_F_SEND_ID, EFA_F_RMA_IOV}},
    [142] = {"RUNTCTS_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, LONGCTS, RUNT}},
    [143] = {"RUNTCTS_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, LONGCTS, RUNT, EFA_F_TAG}},
    [144] = {"RUNTCTS_RTW", EFA_RDM_RMA, true, {EFA_F_RMA_IOV_COUNT, LONGCTS, RUNT, EFA_F_RMA_IOV}},
    [145] = {"RUNTREAD_MSGRTM", EFA_RDM_MSGRTM, true, {EFA_F_MSG_ID, LONGREAD, RUNT}},
    [146] = {"RUNTREAD_TAGRTM", EFA_RDM_TAGRTM, true, {EFA_F_MSG_ID, LONGREAD, RUNT, EFA_F_TAG}},
    [147] = {"RUNTREAD_RTW", EFA_RDM_RMA, true,
             {EFA_F_RMA_IOV_COUNT, LONGREAD, RUNT, EFA_F_RMA_IOV}},
};
// clang-format on

static const efa_rdm_option_t no_options[] = {{0}};

static const efa_rdm_option_t ctsdata_options[] = {
    {EFA_RDM_FLAG_CONNID, {EFA_F_CONNID}, EFA_RDM_WORD_SIZE},
    {0},
};

static const efa_rdm_option_t handshake_options[] = {
    {EFA_RDM_FLAG_CONNID, {EFA_F_CONNID}, EFA_RDM_WORD_SIZE},
    {EFA_RDM_HANDSHAKE_HOST_ID, {EFA_F_HOST_ID}, EFA_RDM_WORD_SIZE},
    {EFA_RDM_HANDSHAKE_DEVICE_VERSION, {EFA_F_DEVICE_VERSION}, EFA_RDM_WORD_SIZE},
    {EFA_RDM_HANDSHAKE_USER_RECV_QP,
     {EFA_F_USER_RECV_QPN, EFA_F_USER_RECV_QKEY},
     EFA_RDM_WORD_SIZE},
    {EFA_RDM_HANDSHAKE_HMEM_P2P, {EFA_F_P2P_SUPPORTED}, EFA_RDM_WORD_SIZE},
    {0},
};

static const efa_rdm_option_t req_options[] = {
    {EFA_RDM_REQ_RAW_ADDR, {EFA_F_RAW_ADDR_SIZE, EFA_F_RAW_ADDR}, 1},
    {EFA_RDM_REQ_CQ_DATA, {EFA_F_CQ_DATA}, 1},
    {EFA_RDM_FLAG_CONNID, {EFA_F_CONNID}, 1},
    {0},
};

enum {
    ANY_REQ =
        EFA_RDM_FLAG_CONNID | EFA_RDM_REQ_RAW_ADDR | EFA_RDM_REQ_CQ_DATA | EFA_RDM_REQ_READ_NACK,
    ANY_HANDSHAKE = EFA_RDM_FLAG_CONNID | EFA_RDM_HANDSHAKE_HOST_ID |
                    EFA_RDM_HANDSHAKE_DEVICE_VERSION | EFA_RDM_HANDSHAKE_USER_RECV_QP |
                    EFA_RDM_HANDSHAKE_HMEM_P2P,
};

static const efa_rdm_rules_t rules[] = {
    [EFA_RDM_PLAIN] = {0, EFA_RDM_FLAG_CONNID, no_options},
    [EFA_RDM_CTS] = {0, EFA_RDM_FLAG_CONNID | EFA_RDM_CTS_READ_REQ, no_options},
    [EFA_RDM_CTSDATA] = {0, EFA_RDM_FLAG_CONNID, ctsdata_options},
    [EFA_RDM_HANDSHAKE] = {0, ANY_HANDSHAKE, handshake_options},
    [EFA_RDM_MSGRTM] = {EFA_RDM_REQ_MSG, ANY_REQ, req_options},
    [EFA_RDM_TAGRTM] = {EFA_RDM_REQ_TAGGED, ANY_REQ | EFA_RDM_REQ_MSG, req_options},
    // libfabric defines REQ_RMA, but sends these without it.
    [EFA_RDM_RMA] = {0, ANY_REQ | EFA_RDM_REQ_RMA, req_options},
    [EFA_RDM_RTA] = {EFA_RDM_REQ_ATOMIC, ANY_REQ, req_options},
};

const efa_rdm_type_t *efa_rdm_type(uint8_t id)
{
    return types[id].name != NULL ? &types[id] : NULL;
}

const efa_rdm_rules_t *efa_rdm_rules(const efa_rdm_type_t *type)
{
    return &rules[type->kind];
}
