// All of the shim that has to be C++. A port of another size than model.h expects does not compile.
#include "model.h"

#include "Vtop.h"
#include "verilated_vcd_c.h"

#include <memory>

const char model_name[] = TOP_NAME;

struct model {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
    std::unique_ptr<VerilatedVcdC> waveform;
};

template <size_t BITS> static uint32_t *words(VlWide<BITS / 32> &port)
{
    return port.data();
}

#define PORT(name) ports->name = &top.name
#define WIDE(name, bits) ports->name = words<bits>(top.name)
#define STREAM(name)                                                                             \
    ports->name = {&top.name##_tvalid, &top.name##_tready, &top.name##_tdata, &top.name##_tkeep, \
                   &top.name##_tlast}

static void find_ports(Vtop &top, ports *ports)
{
    PORT(clk), PORT(rst), PORT(idle), PORT(now), PORT(next_deadline);
    PORT(service_port), PORT(mtu), PORT(qkey), PORT(seed), PORT(qp_number), PORT(max_ahs);
    WIDE(wanted_timers, 448), WIDE(timers, 448);
    PORT(ah_valid), PORT(ah_index), WIDE(ah_ip, 128), PORT(ah_port);
    PORT(wr_valid), PORT(wr_ready), PORT(wr_id), PORT(wr_ah), PORT(wr_dest_qp), PORT(wr_qkey);
    STREAM(payload);
    PORT(completion_valid), PORT(completion_ready), PORT(completion_id), PORT(completion_status);
    STREAM(message), WIDE(message_ip, 128), PORT(message_port), PORT(message_src_qp);
    STREAM(rx), WIDE(rx_ip, 128);
    STREAM(tx), WIDE(tx_ip, 128), PORT(tx_dest_port), PORT(tx_source_port);
}

model *model_new(ports *ports)
{
    model *self = new model;

    self->context.threads(1);
    self->context.traceEverOn(true);
    self->top = std::make_unique<Vtop>(&self->context);
    find_ports(*self->top, ports);
    return self;
}

void model_free(model *self)
{
    Verilated::threadContextp(&self->context);
    self->top->final();
    delete self;
}

void model_evaluate(model *self)
{
    self->top->eval();
    if (self->waveform) {
        self->waveform->dump(self->context.time());
        self->context.timeInc(1);
    }
}

int model_record(model *self, const char *path)
{
    Verilated::threadContextp(&self->context);
    self->waveform = std::make_unique<VerilatedVcdC>();
    self->top->trace(self->waveform.get(), 99);
    self->waveform->open(path);
    return self->waveform->isOpen();
}
