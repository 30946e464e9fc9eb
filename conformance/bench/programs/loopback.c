/* Each transport in turn over loopback, with a polling process on each of two processors. */
#include "bench/pair/pair.h"
#include "bench/sample/sample.h"

#include <sched.h>
#include <unistd.h>

enum transport {
    SRD,
    ENET,
    USRSCTP,
    RXD,
    TCP,
    UDP,
    TRANSPORTS
};

static const char *const names[TRANSPORTS] = {"srd", "enet", "usrsctp", "rxd", "tcp", "udp"};

enum {
    SMALL = 64,
    LARGE = 8192,
    MTU = 9000,
    FIRST_PORT = 7400,
};

static cpu_set_t allowed;

/* Pins this process to that side's processor. The next child inherits the affinity. */
static void move_to(enum side side)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ == side)
            CPU_SET(cpu, &one);
    }
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        sample_fail("the loopback benchmark needs two processors");
}

/* Returns the message rate of a stream, or the median round trip of a ping. */
static double measure(enum transport transport, bool is_stream, unsigned size)
{
    static uint16_t port = FIRST_PORT;
    struct pair pair = {names[transport], SECOND, 0, size, MTU, .is_stream = is_stream};
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    /* An address of this run's own, in 127.0.0.0/8. */
    const uint8_t ip[4] = {127, 73, (uint8_t)(getpid() >> 8), (uint8_t)(getpid() | 1)};

    pair.addresses[CLIENT] = address_from(ip, sizeof ip, port++);
    pair.addresses[SERVER] = address_from(ip, sizeof ip, port++);
    for (int side = SERVER; side >= CLIENT; side--) {
        move_to((enum side)side);
        pair_start(&pair, (enum side)side);
    }
    if (!pair_finish(&pair, values) || values->len == 0)
        sample_fail("%s left a request unanswered", names[transport]);
    return units_quantile(values, 0.5);
}

static void measure_all(const char *name, bool is_stream, unsigned size, double scale,
                        const char *unit, double results[TRANSPORTS])
{
    for (enum transport i = 0; i < TRANSPORTS; i++) {
        results[i] = scale * measure(i, is_stream, size);
        sample_print(results[i], unit, NO_TARGET, "loopback/%s/%s", name, names[i]);
    }
}

static double against_the_best(const double results[TRANSPORTS])
{
    double best = MAX(results[ENET], results[USRSCTP]);

    return results[SRD] / MAX(best, results[RXD]);
}

int main(int argc, char **argv)
{
    double results[TRANSPORTS];

    sample_seed(argc, argv);
    sched_getaffinity(0, sizeof allowed, &allowed);
    measure_all("rate", true, SMALL, 1e-6, "million a second", results);
    sample_print(against_the_best(results), "times", AT_LEAST(3),
                 "loopback/rate-against-best-peer");
    measure_all("goodput", true, LARGE, (double)LARGE * 8e-9, "Gb/s", results);
    sample_print(against_the_best(results), "times", AT_LEAST(2),
                 "loopback/goodput-against-best-peer");
    sample_print(results[SRD] / results[UDP], "times", AT_LEAST(0.5),
                 "loopback/goodput-against-udp");
    measure_all("round-trip", false, SMALL, 1, "us", results);
    sample_print(results[SRD] / results[UDP], "times", AT_MOST(1.3),
                 "loopback/round-trip-against-udp");
    return 0;
}
