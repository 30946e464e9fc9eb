/* netem's syntax and the model that it sets, and the other texts that options take. */
#include "capture/selection.h"
#include "common/address.h"
#include "common/timers.h"
#include "device/cluster/rule.h"
#include "network/model/link.h"
#include "support/fuzz.h"

enum {
    PACKETS = 32,
};

static void run(const struct netem *netem)
{
    struct link link = {0};

    link_configure(&link, netem, 1);
    for (uint64_t now = 0; now < PACKETS * MILLISECOND; now += MILLISECOND) {
        struct outcome outcome =
            link_enter(&link, now, UINT16_MAX, now / MILLISECOND % (ECN_CE + 1));

        for (unsigned i = 0; i < outcome.copies; i++)
            FUZZ_CHECK(outcome.copy[i].leaves_at >= now, "a-packet-left-early");
    }
}

static void read_address(const char *text)
{
    struct srdlab_address address;
    struct srdlab_address again;

    if (address_parse(text, &address))
        FUZZ_CHECK(address_parse(address_show(&address).text, &again) &&
                       address_equal(&address, &again),
                   "an-address-is-shown-as-another");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    struct srdlab_timers timers = {0};
    struct selection selection;
    struct netem netem;
    struct rule rule;
    GError *error = NULL;
    bool is_netem = netem_parse_text(text, &netem, &error);

    fuzz_check_outcome(is_netem, &error);
    if (is_netem)
        run(&netem);
    fuzz_check_outcome(timers_parse_text(text, &timers, &error), &error);
    fuzz_check_outcome(rule_parse(text, (struct rule_bounds){2, 8}, &rule, &error), &error);
    for (int i = 0; i < 2; i++) {
        struct selectors selectors = {i ? (char *[]){text, NULL} : NULL, i ? NULL : text, NULL};

        fuzz_check_outcome(selection_parse(&selection, &selectors, &error), &error);
        selection_clear(&selection);
    }
    read_address(text);
    return 0;
}
