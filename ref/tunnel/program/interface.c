#include "interface.h"

#include "sockaddr.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MAPPED_PREFIX_BITS = 96,
};

static struct srd_address address_of(const struct sockaddr *name, sa_family_t family)
{
    union srd_sockaddr copy;

    memcpy(&copy, name, family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
    copy.any.sa_family = family;
    return srd_sockaddr_address(&copy);
}

static struct prefix prefix_of(const struct ifaddrs *entry)
{
    sa_family_t family = entry->ifa_addr->sa_family;
    struct prefix prefix = {address_of(entry->ifa_addr, family),
                            family == AF_INET ? MAPPED_PREFIX_BITS : 0};
    struct srd_address mask = address_of(entry->ifa_netmask, family);

    for (size_t i = prefix.length / 8; i < sizeof mask.ip; i++)
        prefix.length += (unsigned)__builtin_popcount(mask.ip[i]);
    return prefix;
}

/* An IPv4 address may have a label, such as "eth0:1". */
static bool is_of_interface(const struct ifaddrs *entry, const char *name)
{
    return strcspn(entry->ifa_name, ":") == strlen(name) &&
           strncmp(entry->ifa_name, name, strlen(name)) == 0 && entry->ifa_addr &&
           (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

static int ask(unsigned index, unsigned long question, struct ifreq *request)
{
    if (!if_indextoname(index, request->ifr_name))
        return errno;
    int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (any < 0)
        return errno;
    int error = ioctl(any, question, request) != 0 ? errno : 0;

    close(any);
    return error;
}

bool interface_is_up(unsigned index)
{
    struct ifreq request = {0};

    return ask(index, SIOCGIFFLAGS, &request) == 0 && request.ifr_flags & IFF_UP;
}

uint8_t interface_setting(const char *family, const char *name, const char *setting)
{
    char path[PATH_MAX];
    char digit;

    (void)snprintf(path, sizeof path, "/proc/sys/net/%s/conf/%s/%s", family, name, setting);
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;
    bool has_digit = read(file, &digit, 1) == 1;

    close(file);
    return has_digit ? (uint8_t)(digit - '0') : 0;
}

int interface_read(unsigned index, struct interface *interface)
{
    struct ifreq request = {0};
    struct ifaddrs *all;
    int error = ask(index, SIOCGIFMTU, &request);

    if (error || getifaddrs(&all) != 0)
        return error ? error : errno;
    *interface = (struct interface){.mtu = (uint32_t)request.ifr_mtu};
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
        if (!is_of_interface(entry, request.ifr_name) || interface->count == MAX_ADDRESSES)
            continue;
        interface->addresses[interface->count] = prefix_of(entry);
        if (address_is_global_unicast(&interface->addresses[interface->count].address))
            interface->count++;
    }
    freeifaddrs(all);
    return 0;
}
