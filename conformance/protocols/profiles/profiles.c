#include "profiles.h"

#include "protocols/roce/protocol/roce_protocol.h"
#include "protocols/service/service_monitor.h"
#include "protocols/srd/protocol/srd_protocol.h"

/* Its scenarios are written in SRD's words, and use none that need a packet. */
static const struct protocol service_protocol = {PROFILE_SERVICE,
                                                 .new_monitor = service_monitor_new};

const struct protocol *protocol_of(enum profile profile)
{
    static const struct protocol *const protocols[] = {
        [PROFILE_WIRE] = &srd_protocol,
        [PROFILE_SERVICE] = &service_protocol,
        [PROFILE_ROCE] = &roce_protocol,
    };

    return protocols[profile];
}
