// What one WR needs now; or, if that is nothing, when it may need something. All of the sender's
// timers are here.
module srd_next_action
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  time_t          now,
    input  wr_state_t      wr_state,
    input  context_state_t ctx_state,
    input  psn_t           floor,
    // verilator lint_off UNUSEDSIGNAL
    // Only some members of these matter here.
    input  timers_t        timers,
    input  wr_t            wr,
    input  context_t       ctx,
    // verilator lint_on UNUSEDSIGNAL
    output action_t        action,
    output time_t          wake
);
    // A context that has fallen silent spaces its packets out (SRD-CC-2).
    function automatic time_t next_turn();
        logic is_silent = ctx.silent_since != NEVER && now - ctx.silent_since >= 2 * timers.rto_max;
        return is_silent ? ctx.last_sent + timers.rto_max / 8 : 0;
    endfunction

    typedef struct packed {
        action_t action;
        time_t   wake;
    } plan_t;

    // Of the actions that are due, the one that is named last is taken.
    function automatic plan_t at(plan_t so_far, time_t due, action_t what);
        return '{action: due <= now ? what : so_far.action, wake: earlier(so_far.wake, due)};
    endfunction

    plan_t plan;
    assign action = plan.action;
    assign wake = plan.wake;

    always_comb begin
        plan = '{action: DO_NOTHING, wake: NEVER};
        case (wr_state)
            WR_UNBOUND: plan = at(plan, wr.due, DO_BIND);
            WR_WAITING:
                if (ctx_state == CTX_OPENING) begin
                    if (ctx.opens == 0) plan.action = DO_OPEN;
                    else plan = at(plan, ctx.last_sent + open_interval(timers.rto_max), DO_OPEN);
                    plan = at(plan, ctx.opened + timers.deadline, DO_FAIL_OPENING);  // SRD-SEQ-8
                end else if (now - ctx.last_answered >= ctx.half_idle)
                    plan.action = DO_RETIRE;  // SRD-CTX-8
                else if (wr.length + 16'(hlen_of(SEND)) + CRC_BYTES > ctx.max_packet)
                    plan.action = DO_REFUSE;  // SRD-WR-9
                else if (ctx.next_psn - floor < 64'(ctx.window))
                    plan = at(plan, next_turn(), DO_SEND);  // SRD-SEQ-5
            WR_SENT: begin
                plan = at(plan, later(wr.due, next_turn()), DO_RESEND);
                plan = at(plan, wr.first_sent + timers.deadline, DO_GIVE_UP);  // SRD-SEQ-8
            end
            WR_DONE: plan.action = DO_COMPLETE;
            default: ;
        endcase
    end
endmodule
