// SPDX-License-Identifier: GPL-2.0-or-later
#include "efa-rdm-tree.h"

#include <epan/expert.h>
#include <epan/tfs.h>

enum {
    IOV_ADDR,
    IOV_LEN,
    IOV_KEY,
    IOV_MEMBERS
};

enum {
    GID_SIZE = 16,
    QPN_AT = 16,
    RAW_PADDING_AT = 18,
    RAW_CONNID_AT = 20,
    EXTRA_BITS = 10,
};

static int proto_efa_rdm;

static int hf_wire[EFA_FIELD_COUNT];
static int hf_rma_iov[IOV_MEMBERS];
static int hf_read_iov[IOV_MEMBERS];
static int hf_extra[EXTRA_BITS];
static int hf_flag_connid;
static int hf_flag_raw_addr;
static int hf_flag_cq_data;
static int hf_flag_msg;
static int hf_flag_tagged;
static int hf_flag_rma;
static int hf_flag_atomic;
static int hf_flag_read_nack;
static int hf_flag_read_req;
static int hf_flag_host_id;
static int hf_flag_device_version;
static int hf_flag_user_recv_qp;
static int hf_flag_hmem_p2p;
static int hf_gid;
static int hf_qpn;
static int hf_raw_connid;
static int hf_data_length;

static int ett_efa_rdm = -1;
static int ett_flags = -1;
static int ett_iov = -1;
static int ett_raw_addr = -1;
static int ett_extra_info = -1;

static expert_field ei_found[EFA_RDM_FINDING_COUNT];

// Filled from the table of types, with room for the end mark.
static value_string type_names[UINT8_MAX + 2];

static const value_string datatype_names[] = {
    {0, "FI_INT8"},
    {1, "FI_UINT8"},
    {2, "FI_INT16"},
    {3, "FI_UINT16"},
    {4, "FI_INT32"},
    {5, "FI_UINT32"},
    {6, "FI_INT64"},
    {7, "FI_UINT64"},
    {8, "FI_FLOAT"},
    {9, "FI_DOUBLE"},
    {10, "FI_FLOAT_COMPLEX"},
    {11, "FI_DOUBLE_COMPLEX"},
    {12, "FI_LONG_DOUBLE"},
    {13, "FI_LONG_DOUBLE_COMPLEX"},
    {14, "FI_INT128"},
    {15, "FI_UINT128"},
    {16, "FI_FLOAT16"},
    {17, "FI_BFLOAT16"},
    {18, "FI_FLOAT8_E4M3"},
    {19, "FI_FLOAT8_E5M2"},
    {0, NULL},
};

static const value_string op_names[] = {
    {0, "FI_MIN"},       {1, "FI_MAX"},       {2, "FI_SUM"},          {3, "FI_PROD"},
    {4, "FI_LOR"},       {5, "FI_LAND"},      {6, "FI_BOR"},          {7, "FI_BAND"},
    {8, "FI_LXOR"},      {9, "FI_BXOR"},      {10, "FI_ATOMIC_READ"}, {11, "FI_ATOMIC_WRITE"},
    {12, "FI_CSWAP"},    {13, "FI_CSWAP_NE"}, {14, "FI_CSWAP_LE"},    {15, "FI_CSWAP_LT"},
    {16, "FI_CSWAP_GE"}, {17, "FI_CSWAP_GT"}, {18, "FI_MSWAP"},       {19, "FI_DIFF"},
    {0, NULL},
};

static const value_string ref_kind_names[] = {
    {0, "OPE_INDEX"},
    {1, "MSG_ID"},
    {2, "MSG_ID_SKIP"},
    {0, NULL},
};

// clang-format off
static hf_register_info fields[] = {
    {&hf_wire[EFA_F_TYPE],
     {"Type", "efa_rdm.type", FT_UINT8, BASE_DEC, VALS(type_names), 0, NULL, HFILL}},
    {&hf_wire[EFA_F_VERSION],
     {"Version", "efa_rdm.version", FT_UINT8, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_FLAGS],
     {"Flags", "efa_rdm.flags", FT_UINT16, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_flag_connid,
     {"Connection ID", "efa_rdm.flags.connid", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_FLAG_CONNID, NULL, HFILL}},
    {&hf_flag_raw_addr,
     {"Raw address", "efa_rdm.flags.raw_addr", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_REQ_RAW_ADDR, NULL, HFILL}},
    {&hf_flag_cq_data,
     {"CQ data", "efa_rdm.flags.cq_data", FT_BOOLEAN, 16, TFS(&tfs_set_notset), EFA_RDM_REQ_CQ_DATA,
      NULL, HFILL}},
    {&hf_flag_msg,
     {"Message", "efa_rdm.flags.msg", FT_BOOLEAN, 16, TFS(&tfs_set_notset), EFA_RDM_REQ_MSG, NULL,
      HFILL}},
    {&hf_flag_tagged,
     {"Tagged", "efa_rdm.flags.tagged", FT_BOOLEAN, 16, TFS(&tfs_set_notset), EFA_RDM_REQ_TAGGED,
      NULL, HFILL}},
    {&hf_flag_rma,
     {"RMA", "efa_rdm.flags.rma", FT_BOOLEAN, 16, TFS(&tfs_set_notset), EFA_RDM_REQ_RMA, NULL,
      HFILL}},
    {&hf_flag_atomic,
     {"Atomic", "efa_rdm.flags.atomic", FT_BOOLEAN, 16, TFS(&tfs_set_notset), EFA_RDM_REQ_ATOMIC,
      NULL, HFILL}},
    {&hf_flag_read_nack,
     {"After READ_NACK", "efa_rdm.flags.read_nack", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_REQ_READ_NACK, NULL, HFILL}},
    {&hf_flag_read_req,
     {"For an emulated read", "efa_rdm.flags.read_req", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_CTS_READ_REQ, NULL, HFILL}},
    {&hf_flag_host_id,
     {"Host ID", "efa_rdm.flags.host_id", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_HANDSHAKE_HOST_ID, NULL, HFILL}},
    {&hf_flag_device_version,
     {"Device version", "efa_rdm.flags.device_version", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_HANDSHAKE_DEVICE_VERSION, NULL, HFILL}},
    {&hf_flag_user_recv_qp,
     {"User receive QP", "efa_rdm.flags.user_recv_qp", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_HANDSHAKE_USER_RECV_QP, NULL, HFILL}},
    {&hf_flag_hmem_p2p,
     {"HMEM peer-to-peer", "efa_rdm.flags.hmem_p2p", FT_BOOLEAN, 16, TFS(&tfs_set_notset),
      EFA_RDM_HANDSHAKE_HMEM_P2P, NULL, HFILL}},
    {&hf_wire[EFA_F_MSG_ID],
     {"Message ID", "efa_rdm.msg_id", FT_UINT32, BASE_DEC, NULL, 0,
      "The place in the order of messages and atomics to this peer", HFILL}},
    {&hf_wire[EFA_F_SEND_ID],
     {"Send ID", "efa_rdm.send_id", FT_UINT32, BASE_DEC, NULL, 0,
      "The operation at the end that has the data", HFILL}},
    {&hf_wire[EFA_F_RECV_ID],
     {"Receive ID", "efa_rdm.recv_id", FT_UINT32, BASE_DEC, NULL, 0,
      "The operation at the end that gets the data", HFILL}},
    {&hf_wire[EFA_F_CONNID],
     {"Connection ID", "efa_rdm.connid", FT_UINT32, BASE_HEX, NULL, 0,
      "Tells the sender from earlier users of its GID and QP number", HFILL}},
    {&hf_wire[EFA_F_TAG],
     {"Tag", "efa_rdm.tag", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_MSG_LENGTH],
     {"Message length", "efa_rdm.msg_length", FT_UINT64, BASE_DEC, NULL, 0,
      "Bytes in the whole transfer", HFILL}},
    {&hf_wire[EFA_F_SEG_OFFSET],
     {"Segment offset", "efa_rdm.seg_offset", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_SEG_LENGTH],
     {"Segment length", "efa_rdm.seg_length", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_RUNT_LENGTH],
     {"Runt length", "efa_rdm.runt_length", FT_UINT64, BASE_DEC, NULL, 0,
      "Bytes of the message that go in REQ packets", HFILL}},
    {&hf_wire[EFA_F_CREDIT_REQUEST],
     {"Credit request", "efa_rdm.credit_request", FT_UINT32, BASE_DEC, NULL, 0,
      "CTSDATA packets that the sender would like to send", HFILL}},
    {&hf_wire[EFA_F_RECV_LENGTH],
     {"Receive length", "efa_rdm.recv_length", FT_UINT64, BASE_DEC, NULL, 0,
      "Bytes that the receiver is ready for", HFILL}},
    {&hf_wire[EFA_F_RTR_RECV_LENGTH],
     {"Receive length", "efa_rdm.recv_length", FT_UINT64, BASE_DEC, NULL, 0,
      "Bytes that the receiver is ready for", HFILL}},
    {&hf_wire[EFA_F_CQ_DATA],
     {"CQ data", "efa_rdm.cq_data", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_ATOMIC_DATATYPE],
     {"Atomic datatype", "efa_rdm.atomic_datatype", FT_UINT32, BASE_DEC, VALS(datatype_names), 0,
      NULL, HFILL}},
    {&hf_wire[EFA_F_ATOMIC_OP],
     {"Atomic operation", "efa_rdm.atomic_op", FT_UINT32, BASE_DEC, VALS(op_names), 0, NULL,
      HFILL}},
    {&hf_wire[EFA_F_RMA_IOV_COUNT],
     {"RMA IOV count", "efa_rdm.rma_iov_count", FT_UINT32, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_RMA_IOV],
     {"RMA IOV", "efa_rdm.rma_iov", FT_NONE, BASE_NONE, NULL, 0, "Memory of the responder",
      HFILL}},
    {&hf_wire[EFA_F_READ_IOV_COUNT],
     {"Read IOV count", "efa_rdm.read_iov_count", FT_UINT32, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_READ_IOV],
     {"Read IOV", "efa_rdm.read_iov", FT_NONE, BASE_NONE, NULL, 0,
      "Memory of the sender, for the receiver to read", HFILL}},
    {&hf_rma_iov[IOV_ADDR],
     {"Address", "efa_rdm.rma_iov.addr", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_rma_iov[IOV_LEN],
     {"Length", "efa_rdm.rma_iov.len", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_rma_iov[IOV_KEY],
     {"Key", "efa_rdm.rma_iov.key", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_read_iov[IOV_ADDR],
     {"Address", "efa_rdm.read_iov.addr", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_read_iov[IOV_LEN],
     {"Length", "efa_rdm.read_iov.len", FT_UINT64, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_read_iov[IOV_KEY],
     {"Key", "efa_rdm.read_iov.key", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_RAW_ADDR_SIZE],
     {"Raw address size", "efa_rdm.raw_addr.size", FT_UINT32, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_RAW_ADDR],
     {"Raw address", "efa_rdm.raw_addr", FT_NONE, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_gid,
     {"GID", "efa_rdm.raw_addr.gid", FT_IPv6, BASE_NONE, NULL, 0, NULL, HFILL}},
    {&hf_qpn,
     {"QP number", "efa_rdm.raw_addr.qpn", FT_UINT16, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_raw_connid,
     {"Connection ID", "efa_rdm.raw_addr.connid", FT_UINT32, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_NEXTRA_P3],
     {"Words of extra info, plus 3", "efa_rdm.nextra_p3", FT_UINT32, BASE_DEC, NULL, 0, NULL,
      HFILL}},
    {&hf_wire[EFA_F_EXTRA_INFO],
     {"Extra info", "efa_rdm.extra_info", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_extra[0],
     {"RDMA read", "efa_rdm.extra_info.rdma_read", FT_BOOLEAN, 64, TFS(&tfs_set_notset),
      0x0000000000000001, NULL, HFILL}},
    {&hf_extra[1],
     {"Delivery complete", "efa_rdm.extra_info.delivery_complete", FT_BOOLEAN, 64,
      TFS(&tfs_set_notset), 0x0000000000000002, NULL, HFILL}},
    {&hf_extra[2],
     {"Constant header length", "efa_rdm.extra_info.constant_header_length", FT_BOOLEAN, 64,
      TFS(&tfs_set_notset), 0x0000000000000004, NULL, HFILL}},
    {&hf_extra[3],
     {"Connection ID header", "efa_rdm.extra_info.connid_header", FT_BOOLEAN, 64,
      TFS(&tfs_set_notset), 0x0000000000000008, NULL, HFILL}},
    {&hf_extra[4],
     {"Runt", "efa_rdm.extra_info.runt", FT_BOOLEAN, 64, TFS(&tfs_set_notset), 0x0000000000000010,
      NULL, HFILL}},
    {&hf_extra[5],
     {"RDMA write", "efa_rdm.extra_info.rdma_write", FT_BOOLEAN, 64, TFS(&tfs_set_notset),
      0x0000000000000020, NULL, HFILL}},
    {&hf_extra[6],
     {"READ_NACK", "efa_rdm.extra_info.read_nack", FT_BOOLEAN, 64, TFS(&tfs_set_notset),
      0x0000000000000040, NULL, HFILL}},
    {&hf_extra[7],
     {"User receive QP", "efa_rdm.extra_info.user_recv_qp", FT_BOOLEAN, 64, TFS(&tfs_set_notset),
      0x0000000000000080, NULL, HFILL}},
    {&hf_extra[8],
     {"Unsolicited write receive", "efa_rdm.extra_info.unsolicited_write_recv", FT_BOOLEAN, 64,
      TFS(&tfs_set_notset), 0x0000000000000100, NULL, HFILL}},
    {&hf_extra[9],
     {"PEER_ERROR", "efa_rdm.extra_info.peer_error", FT_BOOLEAN, 64, TFS(&tfs_set_notset),
      0x0000000000000200, NULL, HFILL}},
    {&hf_wire[EFA_F_HOST_ID],
     {"Host ID", "efa_rdm.host_id", FT_UINT64, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_DEVICE_VERSION],
     {"Device version", "efa_rdm.device_version", FT_UINT32, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_USER_RECV_QPN],
     {"User receive QP number", "efa_rdm.user_recv_qpn", FT_UINT32, BASE_DEC, NULL, 0, NULL,
      HFILL}},
    {&hf_wire[EFA_F_USER_RECV_QKEY],
     {"User receive Q_Key", "efa_rdm.user_recv_qkey", FT_UINT32, BASE_HEX, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_P2P_SUPPORTED],
     {"Peer-to-peer supported", "efa_rdm.p2p_supported", FT_UINT8, BASE_DEC, NULL, 0, NULL,
      HFILL}},
    {&hf_wire[EFA_F_OP_ID],
     {"Operation ID", "efa_rdm.op_id", FT_UINT32, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_REF_KIND],
     {"Kind of operation ID", "efa_rdm.ref_kind", FT_UINT32, BASE_DEC, VALS(ref_kind_names), 0,
      NULL, HFILL}},
    {&hf_wire[EFA_F_PROV_ERRNO],
     {"Provider error", "efa_rdm.prov_errno", FT_UINT32, BASE_DEC, NULL, 0, NULL, HFILL}},
    {&hf_wire[EFA_F_PADDING],
     {"Padding", "efa_rdm.padding", FT_BYTES, BASE_NONE, NULL, 0, "Not cleared by libfabric",
      HFILL}},
    {&hf_data_length,
     {"Data length", "efa_rdm.data_length", FT_UINT32, BASE_DEC, NULL, 0,
      "Bytes of application data in this packet", HFILL}},
};

static ei_register_info findings[] = {
    {&ei_found[EFA_RDM_CUT],
     {"efa_rdm.cut", PI_UNDECODED, PI_NOTE,
      "The capture ends within the header", EXPFILL}},
    {&ei_found[EFA_RDM_TRUNCATED],
     {"efa_rdm.truncated", PI_MALFORMED, PI_ERROR,
      "The packet ends within its header", EXPFILL}},
    {&ei_found[EFA_RDM_UNKNOWN_VERSION],
     {"efa_rdm.unknown_version", PI_UNDECODED, PI_WARN,
      "The version is not 4", EXPFILL}},
    {&ei_found[EFA_RDM_UNKNOWN_TYPE],
     {"efa_rdm.unknown_type", PI_UNDECODED, PI_WARN,
      "The type is unknown, retired or reserved", EXPFILL}},
    {&ei_found[EFA_RDM_BAD_NEXTRA],
     {"efa_rdm.bad_nextra_p3", PI_MALFORMED, PI_ERROR,
      "nextra_p3 is less than 3", EXPFILL}},
    {&ei_found[EFA_RDM_BAD_FLAGS],
     {"efa_rdm.bad_flags", PI_PROTOCOL, PI_WARN,
      "The flags do not fit the type", EXPFILL}},
    {&ei_found[EFA_RDM_BAD_RAW_ADDR],
     {"efa_rdm.bad_raw_addr", PI_MALFORMED, PI_ERROR,
      "The raw address is too short", EXPFILL}},
    {&ei_found[EFA_RDM_BAD_SEG_LENGTH],
     {"efa_rdm.bad_seg_length", PI_MALFORMED, PI_ERROR,
      "seg_length is not the length of the data", EXPFILL}},
    {&ei_found[EFA_RDM_OVERRUN],
     {"efa_rdm.overrun", PI_MALFORMED, PI_ERROR,
      "The data or the runt ends beyond what it is a part of", EXPFILL}},
    {&ei_found[EFA_RDM_TRAILING],
     {"efa_rdm.trailing", PI_PROTOCOL, PI_WARN,
      "Bytes follow the header of a type without data", EXPFILL}},
};
// clang-format on

void efa_rdm_tree_register(int proto)
{
    static int *subtrees[] = {&ett_efa_rdm, &ett_flags, &ett_iov, &ett_raw_addr, &ett_extra_info};
    value_string *name = type_names;
    for (unsigned id = 0; id <= UINT8_MAX; id++) {
        const efa_rdm_type_t *type = efa_rdm_type((uint8_t)id);
        if (type != NULL) {
            *name++ = (value_string){id, type->name};
        }
    }
    for (int finding = 0; finding < EFA_RDM_FINDING_COUNT; finding++) {
        ei_found[finding] = (expert_field)EI_INIT;
    }
    proto_efa_rdm = proto;
    proto_register_field_array(proto, fields, G_N_ELEMENTS(fields));
    proto_register_subtree_array(subtrees, G_N_ELEMENTS(subtrees));
    expert_register_field_array(expert_register_protocol(proto), findings, G_N_ELEMENTS(findings));
}

static int *const *flags_of(const efa_rdm_type_t *type)
{
    static int *const plain[] = {&hf_flag_connid, NULL};
    static int *const cts[] = {&hf_flag_read_req, &hf_flag_connid, NULL};
    static int *const handshake[] = {&hf_flag_host_id,      &hf_flag_device_version,
                                     &hf_flag_user_recv_qp, &hf_flag_hmem_p2p,
                                     &hf_flag_connid,       NULL};
    static int *const req[] = {&hf_flag_raw_addr,  &hf_flag_cq_data, &hf_flag_msg,
                               &hf_flag_tagged,    &hf_flag_rma,     &hf_flag_atomic,
                               &hf_flag_read_nack, &hf_flag_connid,  NULL};
    switch (type->kind) {
    case EFA_RDM_PLAIN:
    case EFA_RDM_CTSDATA:
        return plain;
    case EFA_RDM_CTS:
        return cts;
    case EFA_RDM_HANDSHAKE:
        return handshake;
    default:
        return req;
    }
}

static void add_iovs(proto_tree *tree, tvbuff_t *tvb, const efa_rdm_item_t *item,
                     const int *members)
{
    for (int at = item->offset; at < item->offset + item->size; at += EFA_RDM_IOV_SIZE) {
        proto_item *iov =
            proto_tree_add_item(tree, hf_wire[item->field], tvb, at, EFA_RDM_IOV_SIZE, ENC_NA);
        proto_tree *subtree = proto_item_add_subtree(iov, ett_iov);
        for (int i = 0; i < IOV_MEMBERS; i++) {
            proto_tree_add_item(subtree, members[i], tvb, at + i * EFA_RDM_WORD_SIZE,
                                EFA_RDM_WORD_SIZE, ENC_LITTLE_ENDIAN);
        }
    }
}

static void add_raw_addr(proto_tree *tree, tvbuff_t *tvb, const efa_rdm_item_t *item)
{
    int at = item->offset;
    proto_item *whole =
        proto_tree_add_item(tree, hf_wire[EFA_F_RAW_ADDR], tvb, at, item->size, ENC_NA);
    if (item->size < EFA_RDM_RAW_ADDR_USED) {
        return;
    }
    proto_tree *subtree = proto_item_add_subtree(whole, ett_raw_addr);
    proto_tree_add_item(subtree, hf_gid, tvb, at, GID_SIZE, ENC_NA);
    proto_tree_add_item(subtree, hf_qpn, tvb, at + QPN_AT, 2, ENC_LITTLE_ENDIAN);
    proto_tree_add_item(subtree, hf_wire[EFA_F_PADDING], tvb, at + RAW_PADDING_AT, 2, ENC_NA);
    proto_tree_add_item(subtree, hf_raw_connid, tvb, at + RAW_CONNID_AT, 4, ENC_LITTLE_ENDIAN);
    if (item->size > EFA_RDM_RAW_ADDR_USED) {
        proto_tree_add_item(subtree, hf_wire[EFA_F_PADDING], tvb, at + EFA_RDM_RAW_ADDR_USED,
                            item->size - EFA_RDM_RAW_ADDR_USED, ENC_NA);
    }
}

static void add_extra_info(proto_tree *tree, tvbuff_t *tvb, const efa_rdm_item_t *item)
{
    for (int at = item->offset; at < item->offset + item->size; at += EFA_RDM_WORD_SIZE) {
        proto_item *word = proto_tree_add_item(tree, hf_wire[EFA_F_EXTRA_INFO], tvb, at,
                                               EFA_RDM_WORD_SIZE, ENC_LITTLE_ENDIAN);
        // Only bits of the first word have been given a meaning.
        if (at == item->offset) {
            proto_tree *subtree = proto_item_add_subtree(word, ett_extra_info);
            for (int bit = 0; bit < EXTRA_BITS; bit++) {
                proto_tree_add_item(subtree, hf_extra[bit], tvb, at, EFA_RDM_WORD_SIZE,
                                    ENC_LITTLE_ENDIAN);
            }
        }
    }
}

static void add_item(proto_tree *tree, tvbuff_t *tvb, const efa_rdm_type_t *type,
                     const efa_rdm_item_t *item)
{
    int hf = hf_wire[item->field];
    if (item->field == EFA_F_FLAGS && type != NULL) {
        proto_tree_add_bitmask(tree, tvb, (unsigned)item->offset, hf, ett_flags, flags_of(type),
                               ENC_LITTLE_ENDIAN);
    } else if (item->field == EFA_F_RMA_IOV) {
        add_iovs(tree, tvb, item, hf_rma_iov);
    } else if (item->field == EFA_F_READ_IOV) {
        add_iovs(tree, tvb, item, hf_read_iov);
    } else if (item->field == EFA_F_RAW_ADDR) {
        add_raw_addr(tree, tvb, item);
    } else if (item->field == EFA_F_EXTRA_INFO) {
        add_extra_info(tree, tvb, item);
    } else {
        proto_tree_add_item(tree, hf, tvb, item->offset, item->size,
                            item->field == EFA_F_PADDING ? ENC_NA : ENC_LITTLE_ENDIAN);
    }
}

void efa_rdm_tree_add(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                      const efa_rdm_packet_t *packet)
{
    proto_item *top = proto_tree_add_item(root, proto_efa_rdm, tvb, 0, packet->header_size, ENC_NA);
    proto_tree *tree = proto_item_add_subtree(top, ett_efa_rdm);
    if (packet->type != NULL) {
        proto_item_append_text(top, ", %s", packet->type->name);
    }
    for (int i = 0; i < packet->item_count; i++) {
        add_item(tree, tvb, packet->type, &packet->items[i]);
    }
    if (packet->has_data) {
        proto_item_set_generated(
            proto_tree_add_uint(tree, hf_data_length, tvb, 0, 0, (uint32_t)packet->data_size));
    }
    for (int finding = 0; finding < EFA_RDM_FINDING_COUNT; finding++) {
        if (packet->found[finding]) {
            expert_add_info(pinfo, top, &ei_found[finding]);
        }
    }
}
