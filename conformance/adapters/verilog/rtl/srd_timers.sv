// Takes the wanted timers at reset if they are within their bounds (SRD-TIME-1), or else the
// defaults. The device holds no reply back, so its ack_delay and latency are 0.
module srd_timers
    import srd_packet_pkg::*;
(
    input  logic    clk,
    input  logic    rst,
    input  timers_t wanted,
    output timers_t timers
);
    localparam timers_t DEFAULTS = '{
        deadline: 2000 * MS, idle: 10_000 * MS, rto_max: 100 * MS,
        rnr_min: 100 * US, rnr_max: 10 * MS, default: 0
    };

    always_ff @(posedge clk)
        if (rst) begin
            if (wanted.deadline >= 100 * MS && wanted.deadline <= 60_000 * MS
                    && wanted.idle >= 2 * wanted.deadline && wanted.idle <= 3_600_000 * MS
                    && wanted.rto_max >= MS && wanted.rto_max <= wanted.deadline / 16
                    && wanted.rnr_min >= 10 * US && wanted.rnr_min <= wanted.rnr_max
                    && wanted.rnr_max <= 1000 * MS)
                timers <= wanted;
            else timers <= DEFAULTS;
            timers.ack_delay <= 0;
            timers.latency <= 0;
        end
endmodule
