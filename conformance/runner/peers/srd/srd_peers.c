#include "srd_peers.h"

#include "answers.h"
#include "inject.h"
#include "peer.h"
#include "protocols/srd/codec/counter_names.h"

static void *create(const struct scenario *scenario)
{
    struct srd_peers *peers = g_new(struct srd_peers, 1);

    *peers = (struct srd_peers){scripted_peer_new(), SCRIPTED_CLOCK_START, answers_new(),
                                g_malloc0_n(scenario->hosts, sizeof *peers->tokens)};
    return peers;
}

static void free_peers(void *pointer)
{
    struct srd_peers *peers = pointer;

    scripted_peer_free(peers->state);
    answers_free(peers->answers);
    g_free(peers->tokens);
    g_free(peers);
}

static void observe(struct script *script, struct record *record)
{
    peer_observe(script, record);
    answers_observe(script, record);
}

static void address(struct script *script, struct host *host, struct host *to,
                    const struct record *qp, struct ah_choice choice,
                    struct srdlab_request *request)
{
    (void)qp;
    request->peer = testbed_connect(script->testbed, host, to, choice);
}

static uint64_t first_psn(const struct script *script, const struct record *packet)
{
    if (packet->about == WIRE_GRANT)
        return NEVER;
    return scripted_peer_first_psn(peers_of(script)->state, record_get(packet, F_TOKEN));
}

static void inspect_counters(struct script *script)
{
    struct testbed *testbed = script->testbed;
    struct host *host = script_acting_host(script);
    struct srdlab_request request = protocol_blank_request(SRDLAB_COUNTER);

    testbed_wait(testbed, host->timers.ack_delay + 2 * host->timers.latency + MICROSECOND);
    for (const char *const *name = counter_names; *name && host_can(host, SRDLAB_CAN_COUNTERS);
         name++) {
        request.name = *name;
        if (!testbed_call(testbed, host, &request, NULL) && testbed->status.error &&
            testbed->status.error->code == ERROR_AT_LIMIT)
            g_clear_error(&testbed->status.error);
    }
}

const struct peer_ops srd_peer_ops = {
    .create = create,
    .free = free_peers,
    .steps =
        {
            [DO_OPEN] = inject_open,
            [DO_GRANT] = inject_grant,
            [DO_INJECT] = inject_packet,
            [DO_INJECT_RAW] = inject_raw,
            [DO_ANSWER] = answers_add,
            [DO_ANSWER_OFF] = answers_off,
            [DO_SET_CLOCK] = peer_set_clock,
            [DO_INSPECT_COUNTERS] = inspect_counters,
        },
    .observe = observe,
    .address = address,
    .refine_match = peer_refine_match,
    .first_psn = first_psn,
    .has_moved_on = peer_sees_new_context,
};
