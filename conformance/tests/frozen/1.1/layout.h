/* What release 1.1 added to the public headers, on 64 bits. It compiles only while they are
 * compatible. */
#include <srd/client.h>
#include <srd/srd.h>
#include <srd/trace.h>
#include <srd/trap.h>
#include <srd/udp.h>
#include <srdlab/iut.h>

#define MEMBER(type, name, offset, size)                                                \
    _Static_assert(sizeof(void *) != 8 || (offsetof(struct type, name) == (offset) &&   \
                                           sizeof(((struct type *)0)->name) == (size)), \
                   #type "." #name)
#define SIZE(type, size) _Static_assert(sizeof(void *) != 8 || sizeof(struct type) == (size), #type)
#define VALUE(name, value) _Static_assert((name) == (value), #name)

SIZE(srd_completion, 64);
SIZE(srd_datagram, 9024);
SIZE(srd_sge, 16);
MEMBER(srd_config, extensions, 112, 4);
MEMBER(srd_config, controller, 116, 4);
MEMBER(srd_config, fixed_window, 120, 4);
MEMBER(srd_config, link_rate, 128, 8);
MEMBER(srd_config, base_rtt, 136, 8);
MEMBER(srd_datagram, ecn, 9020, 4);
MEMBER(srd_region_config, address, 0, 8);
MEMBER(srd_region_config, iova, 8, 8);
MEMBER(srd_region_config, length, 16, 8);
MEMBER(srd_region_config, access, 24, 4);
MEMBER(srd_region_config, key, 28, 4);
MEMBER(srdlab_request, extensions, 288, 8);
MEMBER(srdlab_request, ecn, 296, 8);
MEMBER(srdlab_request, domain, 304, 8);
MEMBER(srdlab_request, state, 312, 8);
MEMBER(srdlab_request, buffer, 320, 8);
MEMBER(srdlab_request, cq_depth, 328, 8);
MEMBER(srdlab_request, pattern, 336, 8);
MEMBER(srdlab_request, digest, 344, 1);
MEMBER(srdlab_request, stateless, 345, 1);
MEMBER(srdlab_request, fence, 346, 1);
MEMBER(srdlab_request, send_psn, 352, 8);
MEMBER(srdlab_request, receive_psn, 360, 8);
MEMBER(srdlab_request, path_mtu, 368, 8);
MEMBER(srdlab_request, timeout, 376, 8);
MEMBER(srdlab_request, retry_cnt, 384, 8);
MEMBER(srdlab_request, min_rnr_timer, 392, 8);
MEMBER(srdlab_request, max_rd_atomic, 400, 8);
MEMBER(srdlab_event, ecn, 104, 8);
MEMBER(srdlab_event, crc, 112, 8);
MEMBER(srdlab_event, protocol, 120, 8);
MEMBER(srdlab_reply, extensions, 240, 8);
MEMBER(srd_trace_event, type, 0, 4);
MEMBER(srd_trace_event, time, 8, 8);
MEMBER(srd_trace_event, peer, 16, 18);
MEMBER(srd_trace_event, token, 40, 8);
MEMBER(srd_trace_event, cwnd, 48, 8);
MEMBER(srd_trace_event, bytes_in_flight, 56, 8);
MEMBER(srd_trace_event, pacing_rate, 64, 8);
MEMBER(srd_trace_event, smoothed_rtt, 72, 8);
MEMBER(srd_trace_event, latest_rtt, 80, 8);
MEMBER(srd_trace_event, psn, 88, 8);
MEMBER(srd_trace_event, attempt, 96, 4);
MEMBER(srd_trace_event, size, 100, 4);
MEMBER(srd_trace_event, path, 104, 4);
MEMBER(srd_trace_event, verdict, 108, 4);
MEMBER(srd_trace_event, timed_out, 112, 1);
MEMBER(srd_trace_event, marked, 113, 1);
MEMBER(srd_trace_event, failures, 116, 4);
VALUE(SRD_EXTENSION_ECN, 1);
VALUE(SRD_EXTENSION_STATELESS, 2);
VALUE(SRD_CC_DEFAULT, 0);
VALUE(SRD_CC_NSCC, 1);
VALUE(SRD_CC_FIXED, 2);
VALUE(SRD_NOT_ECT, 0);
VALUE(SRD_ECT_1, 1);
VALUE(SRD_ECT_0, 2);
VALUE(SRD_CE, 3);
VALUE(SRD_STATELESS, 8);
VALUE(SRDLAB_MODIFY_QP, 19);
VALUE(SRDLAB_PAUSE, 20);
VALUE(SRDLAB_RESUME, 21);
VALUE(SRDLAB_CONNECT_QP, 22);
VALUE(SRDLAB_ATOMIC, 23);
VALUE(SRDLAB_CAN_ECN, 1024);
VALUE(SRDLAB_CAN_DOMAINS, 2048);
VALUE(SRDLAB_CAN_LKEYS, 4096);
VALUE(SRDLAB_CAN_STATES, 8192);
VALUE(SRDLAB_CAN_CQ, 16384);
VALUE(SRDLAB_CAN_PATTERN, 32768);
VALUE(SRDLAB_CAN_STATELESS, 65536);
VALUE(SRDLAB_CAN_ATOMICS, 131072);
VALUE(SRDLAB_QP_RTS, 0);
VALUE(SRDLAB_QP_INIT, 1);
VALUE(SRDLAB_QP_RTR, 2);
VALUE(SRDLAB_QP_SQD, 3);
VALUE(SRDLAB_BUFFER_SOUND, 0);
VALUE(SRDLAB_BUFFER_DEREGISTERED, 1);
VALUE(SRDLAB_BUFFER_SHORT, 2);
VALUE(SRDLAB_BUFFER_LATE, 3);
VALUE(SRDLAB_BUFFER_FOREIGN, 4);
VALUE(SRDLAB_BUFFER_READ_ONLY, 5);
VALUE(SRDLAB_EXTENSION_ECN, 1);
VALUE(SRDLAB_EXTENSION_STATELESS, 2);
VALUE(SRD_TRACE_SENT, 0);
VALUE(SRD_TRACE_VERDICT, 1);
VALUE(SRD_TRACE_LOST, 2);
VALUE(SRD_TRACE_METRICS, 3);
VALUE(SRD_TRACE_PATH, 4);
VALUE(SRDLAB_PROTOCOL, 1);
VALUE(SRDLAB_NONE, 18446744073709551615ULL);
VALUE(SRDLAB_NEVER, 9007199254740991ULL);
VALUE(SRD_US, 1000);
VALUE(SRD_MS, 1000000);
VALUE(SRD_SECOND, 1000000000ULL);
VALUE(SRD_NEVER, 18446744073709551615ULL);
void srd_device_input_ecn(struct srd_device *device, srd_time now, const uint8_t from_ip[16],
                          const uint8_t *datagram, size_t size, enum srd_ecn ecn);
int srd_region_create(struct srd_pd *pd, const struct srd_region_config *config);
int srd_ah_create_stateless(struct srd_pd *pd, const struct srd_address *address, uint32_t *ah);
size_t srd_ah_backlog(const struct srd_pd *pd, uint32_t ah);
void srd_device_set_trace(struct srd_device *device, srd_trace_fn *callback, void *context);
