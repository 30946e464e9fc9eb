/* A context spreads its packets over ports at any pace, and with any operation and burst. */
#include "pair.h"

#include "support/number.h"

#include <criterion/criterion.h>
#include <string.h>

enum {
    BLOCK = 1024,
};

static struct {
    unsigned packets;
    unsigned ports; /* in the first block */
    bool was_used[SRD_MAX_PATHS];
    uint32_t path;
    uint64_t run_packets;
    uint64_t run_bytes;
    bool has_long_run;
} seen;

static void count(const struct srd_datagram *datagram)
{
    if (seen.packets++ < BLOCK && !seen.was_used[datagram->path])
        seen.ports++;
    seen.was_used[datagram->path] = true;
    if (datagram->path != seen.path)
        seen.run_packets = seen.run_bytes = 0;
    seen.path = datagram->path;
    seen.run_bytes += datagram->size;
    seen.has_long_run |= ++seen.run_packets > 64 || seen.run_bytes > 65536; /* SRD-PATH-1 */
}

static struct pair *watched_pair(struct srd_config sender, struct srd_config receiver)
{
    struct pair *pair = pair_new(sender, receiver, 1);

    memset(&seen, 0, sizeof seen);
    pair->on_data = count;
    return pair;
}

/* The pauses are long enough for the context to become dormant. */
Test(spraying, goes_on_across_pauses)
{
    for (unsigned messages = 1; messages < BLOCK; messages = 2 * messages + 1) {
        struct pair *pair = watched_pair(fixture_config(1), fixture_config(2));

        while (seen.packets < BLOCK) {
            for (unsigned i = 0; i < messages; i++) {
                pair_post(pair, SRD_OP_SEND, messages % 3 ? 1 : 8000, false);
                pair_drain(pair, SRD_SECOND);
            }
            pair_run(pair, 1500 * SRD_MS);
        }
        cr_expect(!seen.has_long_run && seen.ports >= 16, "%u in a row", messages); /* SRD-PATH-3 */
        pair_free(pair);
    }
}

Test(spraying, counts_the_headers_of_either_kind_of_write)
{
    for (uint32_t mtu = 1280; mtu <= 9000; mtu += 220) {
        for (int is_stateless = 0; is_stateless < 2; is_stateless++) {
            struct srd_config sender = fixture_config(1);

            sender.mtu = mtu;
            sender.burst = 64;
            sender.controller = SRD_CC_FIXED;
            sender.fixed_window = 1024;
            struct pair *pair = watched_pair(sender, fixture_config(2));

            for (int i = 0; i < 3; i++)
                pair_post(pair, SRD_OP_WRITE, FIXTURE_MEMORY, is_stateless);
            pair_drain(pair, SRD_SECOND);
            cr_expect(!seen.has_long_run && pair->pending == 0, "MTU %u", mtu);
            pair_free(pair);
        }
    }
}
