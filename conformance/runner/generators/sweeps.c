#include "sweeps.h"

#include "runner/generators/roce/roce_sweeps.h"
#include "runner/generators/srd/fragments.h"

#include <inttypes.h>

enum {
    MOST_CASES_IN_A_SAMPLE = 40,
};

static const struct sweep *const kinds[] = {
    identifier_sweeps,  length_sweeps,       limit_sweeps,          extreme_sweeps,
    pair_sweeps,        succession_sweeps,   object_sweeps,         route_sweeps,
    random_sweeps,      clock_sweeps,        scale_sweeps,          churn_sweeps,
    long_run_sweeps,    stateless_sweeps,    roce_requester_sweeps, roce_responder_sweeps,
    roce_series_sweeps, roce_extreme_sweeps, roce_recovery_sweeps,
};

const struct sweep *sweep_at(unsigned index)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        for (const struct sweep *sweep = kinds[i]; sweep->name; sweep++) {
            if (index-- == 0)
                return sweep;
        }
    }
    return NULL;
}

struct draft *sweep_generate(const struct sweep *sweep, const struct generator_target *target,
                             uint64_t seed)
{
    struct generator generator = generator_new(target, seed);
    struct generator *g = &generator;
    /* RoCE leaves a device so few choices that its sweeps can say what they expect. */
    bool is_lenient = !sweep->has_network && sweep->profile == PROFILE_WIRE;

    if (!sweep->has_network)
        g->capabilities = target->iut->capabilities;
    if (sweep->profile == PROFILE_ROCE)
        emit(g, "profile roce");
    emit(g, "title %s\nseed %" PRIu64, sweep->title, prng_next(&g->prng) % SRDLAB_NEVER);
    if (sweep->settings)
        emit(g, "%s", sweep->settings);
    if (sweep->prefers_ecn)
        emit_if(g, SRDLAB_CAN_ECN, "extensions ecn");
    if (is_lenient)
        emit(g, "lenient on");
    sweep->write(g);
    if (is_lenient) {
        begin_ending(g);
        emit_drain(g);
        if (sweep->is_whole)
            emit_checkup(g);
        emit(g, "inspect counters");
    }
    return g->draft;
}

static const struct sweep *draw_sweep(struct generator *g, enum profile profile)
{
    g_autoptr(GPtrArray) suitable = g_ptr_array_new();
    const struct sweep *sweep;

    for (unsigned i = 0; (sweep = sweep_at(i)); i++) {
        if (sweep->profile == profile && !sweep->is_whole && can(g, sweep->needs))
            g_ptr_array_add(suitable, (void *)sweep);
    }
    return suitable->pdata[random_below(g, suitable->len)];
}

struct draft *sweep_sample(const struct generator_target *target, uint64_t seed)
{
    static const struct sweep network = {"", "Random workloads on a network with random faults",
                                         write_random_network, .has_network = true};
    static const struct sweep stateless = {
        "", "Random workloads with stateless RDMA on a network with random faults",
        write_random_stateless_network, .has_network = true};
    static const struct sweep roce = {"", "Random RoCE workloads on a network with random faults",
                                      write_random_roce_network, .profile = PROFILE_ROCE,
                                      .has_network = true};
    struct generator chooser = {.prng = {prng_mix(1, seed)}, .capabilities = target->capabilities};

    if (target->profile == PROFILE_WIRE && seed % 4 == 3 &&
        can(&chooser, SRDLAB_CAN_STATELESS | SRDLAB_CAN_READ | SRDLAB_CAN_WRITE))
        return sweep_generate(&stateless, target, seed);
    if (target->profile == PROFILE_ROCE && seed % 2 == 1)
        return sweep_generate(&roce, target, seed);
    if (target->profile == PROFILE_SERVICE ||
        (target->profile == PROFILE_WIRE && target->is_real_time) || seed % 2 == 1)
        return sweep_generate(&network, target, seed);
    struct draft *draft = sweep_generate(draw_sweep(&chooser, target->profile), target, seed);
    GPtrArray *cases = draft->cases;
    unsigned wanted = 1 + random_below(&chooser, MOST_CASES_IN_A_SAMPLE);

    for (unsigned i = 0; i < MIN(wanted, cases->len); i++) {
        unsigned drawn = i + random_below(&chooser, cases->len - i);
        void *displaced = cases->pdata[i];

        cases->pdata[i] = cases->pdata[drawn];
        cases->pdata[drawn] = displaced;
    }
    g_ptr_array_set_size(cases, (int)MIN(wanted, cases->len));
    return draft;
}
