/* The Verilated top module, as C sees it. docs/hardware.md says what each port means. */
#ifndef VERILOG_MODEL_H
#define VERILOG_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An AXI-Stream of bytes. */
struct stream {
    uint8_t *tvalid, *tready, *tdata, *tkeep, *tlast;
};

/* A port of more than 64 bits is an array of 32-bit words, the least significant first. */
struct ports {
    uint8_t *clk, *rst, *idle;
    uint64_t *now, *next_deadline;

    uint16_t *service_port, *mtu, *qp_number, *max_ahs;
    uint32_t *qkey, *wanted_timers, *timers;
    uint64_t *seed;

    uint8_t *ah_valid;
    uint16_t *ah_index, *ah_port;
    uint32_t *ah_ip;

    uint8_t *wr_valid, *wr_ready;
    uint64_t *wr_id;
    uint16_t *wr_ah, *wr_dest_qp;
    uint32_t *wr_qkey;
    struct stream payload;

    uint8_t *completion_valid, *completion_ready, *completion_status;
    uint64_t *completion_id;

    struct stream message;
    uint32_t *message_ip;
    uint16_t *message_port, *message_src_qp;

    struct stream rx;
    uint32_t *rx_ip;

    struct stream tx;
    uint32_t *tx_ip;
    uint16_t *tx_dest_port, *tx_source_port;
};

struct model;

/* That of the top module. */
extern const char model_name[];

/* Points `ports` at those of a new instance. */
struct model *model_new(struct ports *ports);
void model_free(struct model *model);

/* Lets the outputs follow the inputs. That is one step of the waveform. */
void model_evaluate(struct model *model);

/* Writes every signal to a VCD file from now on. Gives 0 if the file cannot be made. */
int model_record(struct model *model, const char *path);

#ifdef __cplusplus
}
#endif

#endif
