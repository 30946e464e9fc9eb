/* The adapter's options. They come from the environment, since a plugin has no arguments. */
#include "adapter.h"

#include <string.h>

/* An absent variable gives 0. */
static bool read_number(const char *name, uint64_t most, uint64_t *number)
{
    const char *text = g_getenv(name);

    *number = 0;
    return !text || g_ascii_string_to_unsigned(text, 10, 0, most, number, NULL);
}

static bool read_controller(enum srd_controller *controller)
{
    static const char *const names[] = {
        [SRD_CC_DEFAULT] = "default", [SRD_CC_NSCC] = "nscc", [SRD_CC_FIXED] = "fixed"};
    const char *name = g_getenv("SRD_REF_CONTROLLER");

    for (unsigned i = 0; name && i < G_N_ELEMENTS(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *controller = i;
            return true;
        }
    }
    return !name;
}

const char *environment_choose_controller(struct srd_config *config)
{
    uint64_t fixed_window;

    if (!read_controller(&config->controller))
        return "SRD_REF_CONTROLLER is not default, nscc or fixed";
    if (!read_number("SRD_REF_LINK_RATE", UINT64_MAX, &config->link_rate))
        return "SRD_REF_LINK_RATE is not a whole number of bits a second";
    if (!read_number("SRD_REF_BASE_RTT", UINT64_MAX, &config->base_rtt))
        return "SRD_REF_BASE_RTT is not a whole number of nanoseconds";
    if (!read_number("SRD_REF_FIXED_WINDOW", UINT32_MAX, &fixed_window))
        return "SRD_REF_FIXED_WINDOW is not a whole number of packets";
    config->fixed_window = (uint32_t)fixed_window;
    if (config->controller == SRD_CC_NSCC && (!config->link_rate || !config->base_rtt))
        return "nscc needs SRD_REF_LINK_RATE and SRD_REF_BASE_RTT";
    if (config->controller == SRD_CC_FIXED && !config->fixed_window)
        return "fixed needs SRD_REF_FIXED_WINDOW";
    return NULL;
}
