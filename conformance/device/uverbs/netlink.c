/* RDMA's netlink family, by which programs list cards and ports and ask whether fork is safe. A
 * program gets a socket of the family that is free for users, on which it is sent each answer. */
#include "cards.h"
#include "iut/preload/take_over.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define TYPE_OF(command) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##command)

enum {
    MAX_PAYLOAD = 128,
    MAX_NAME = 16,
};

/* As much of a request as is looked at. */
struct request {
    struct nlmsghdr header;
    struct nlattr attribute;
    uint32_t value;
};

struct answer {
    struct nlmsghdr header;
    char payload[MAX_PAYLOAD];
};

TAKE_OVER(int, socket, int domain, int type, int protocol)
{
    bool is_rdma = domain == AF_NETLINK && protocol == NETLINK_RDMA;

    return REAL(socket)(domain, type, is_rdma ? NETLINK_USERSOCK : protocol);
}

static struct answer begin(const struct nlmsghdr *request, uint16_t type, uint16_t flags)
{
    return (struct answer){{NLMSG_HDRLEN, type, flags, request->nlmsg_seq, request->nlmsg_pid}, ""};
}

static void add_bytes(struct answer *answer, const void *bytes, size_t size)
{
    memcpy(answer->payload + answer->header.nlmsg_len - NLMSG_HDRLEN, bytes, size);
    answer->header.nlmsg_len += (uint32_t)NLMSG_ALIGN(size);
}

static void add_attribute(struct answer *answer, uint16_t type, const void *value, size_t size)
{
    add_bytes(answer, &(struct nlattr){(uint16_t)(sizeof(struct nlattr) + size), type},
              sizeof(struct nlattr));
    add_bytes(answer, value, size);
}

static void send_to_itself(int descriptor, const struct answer *answer)
{
    struct sockaddr_nl own;
    socklen_t size = sizeof own;

    if (getsockname(descriptor, (struct sockaddr *)&own, &size) == 0)
        sendto(descriptor, answer, answer->header.nlmsg_len, MSG_DONTWAIT,
               (const struct sockaddr *)&own, size);
}

/* Reads a file of the port that begins with a number, as "4: ACTIVE" does. */
static void add_state(struct answer *answer, uint16_t type, const char *card, const char *name)
{
    char path[PATHS_ROOM];
    char room[PATHS_ROOM];
    char digit = '0';

    (void)snprintf(path, sizeof path, "/sys/class/infiniband/%s/ports/1/%s", card, name);
    int file = open(paths_redirect_to_open(path, room), O_RDONLY | O_CLOEXEC);

    if (file >= 0 && read(file, &digit, 1) == 1)
        add_attribute(answer, type, &(uint8_t){(uint8_t)(digit - '0')}, 1);
    if (file >= 0)
        close(file);
}

/* Describes the card or its port. The first gives the number of ports, and the second a port's
 * number, in the same attribute. */
static void send_description(int descriptor, const struct nlmsghdr *request, uint32_t card)
{
    struct answer answer =
        begin(request, request->nlmsg_type, request->nlmsg_flags & NLM_F_DUMP ? NLM_F_MULTI : 0);
    const uint64_t guid = UVERBS_FIRST_GUID + card;
    char name[MAX_NAME];

    (void)snprintf(name, sizeof name, UVERBS_CARD_NAME, card);
    add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_INDEX, &card, sizeof card);
    add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_NAME, name, strlen(name) + 1);
    add_attribute(&answer, RDMA_NLDEV_ATTR_PORT_INDEX, &(uint32_t){1}, sizeof(uint32_t));
    if (request->nlmsg_type == TYPE_OF(GET)) {
        add_attribute(&answer, RDMA_NLDEV_ATTR_NODE_GUID, &guid, sizeof guid);
        add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, &(uint8_t){UVERBS_NODE_TYPE}, 1);
    } else {
        add_state(&answer, RDMA_NLDEV_ATTR_PORT_STATE, name, "state");
        add_state(&answer, RDMA_NLDEV_ATTR_PORT_PHYS_STATE, name, "phys_state");
    }
    send_to_itself(descriptor, &answer);
}

/* Returns 0 or an errno value. */
static int send_answers(int descriptor, const struct request *request)
{
    const struct nlmsghdr *header = &request->header;
    bool names_a_card = request->attribute.nla_type == RDMA_NLDEV_ATTR_DEV_INDEX;
    int error = header->nlmsg_flags & NLM_F_DUMP ? 0 : EINVAL;

    if (header->nlmsg_type == TYPE_OF(SYS_GET)) {
        struct answer answer = begin(header, header->nlmsg_type, 0);

        add_attribute(&answer, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, &(uint8_t){true}, 1);
        send_to_itself(descriptor, &answer);
        return 0;
    }
    if (header->nlmsg_type != TYPE_OF(GET) && header->nlmsg_type != TYPE_OF(PORT_GET))
        return EOPNOTSUPP;
    for (uint32_t card = 0; card < UVERBS_MAX_CARDS; card++) {
        if (cards_is_chosen((int)card) && (names_a_card ? card == request->value : !error)) {
            send_description(descriptor, header, card);
            error = 0;
        }
    }
    return error;
}

static void answer_request(int descriptor, const struct request *request)
{
    const struct nlmsghdr *header = &request->header;
    int error = send_answers(descriptor, request);
    bool ends_a_list = !error && header->nlmsg_flags & NLM_F_DUMP;
    struct answer last =
        ends_a_list ? begin(header, NLMSG_DONE, NLM_F_MULTI) : begin(header, NLMSG_ERROR, 0);

    add_bytes(&last, &(struct nlmsgerr){-error, *header},
              ends_a_list ? sizeof error : sizeof(struct nlmsgerr));
    if (error || ends_a_list || header->nlmsg_flags & NLM_F_ACK)
        send_to_itself(descriptor, &last);
}

static bool is_for_the_kernel(int descriptor, const struct sockaddr_nl *to)
{
    int family = AF_UNSPEC;
    int protocol = -1;
    socklen_t size = sizeof protocol;

    return getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &family, &size) == 0 &&
           getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 &&
           family == AF_NETLINK && protocol == NETLINK_USERSOCK && (!to || to->nl_pid == 0);
}

/* Returns the size of the whole message. */
static size_t gather(const struct msghdr *message, struct request *request)
{
    size_t size = 0;

    for (size_t i = 0; i < message->msg_iovlen; size += message->msg_iov[i++].iov_len) {
        if (size < sizeof *request)
            memcpy((char *)request + size, message->msg_iov[i].iov_base,
                   MIN(message->msg_iov[i].iov_len, sizeof *request - size));
    }
    return size;
}

/* The kernel has no socket in that family, and so refuses what is meant for it. */
static ssize_t answer_if_refused(ssize_t result, int descriptor, const struct msghdr *message)
{
    struct request request = {0};

    if (result >= 0 || errno != ECONNREFUSED || !is_for_the_kernel(descriptor, message->msg_name))
        return result;
    size_t size = gather(message, &request);

    answer_request(descriptor, &request);
    return (ssize_t)size;
}

TAKE_OVER(ssize_t, sendmsg, int descriptor, const struct msghdr *message, int flags)
{
    return answer_if_refused(REAL(sendmsg)(descriptor, message, flags), descriptor, message);
}

TAKE_OVER(ssize_t, sendto, int descriptor, const void *bytes, size_t size, int flags,
          const struct sockaddr *to, socklen_t to_size)
{
    struct iovec part = {(void *)bytes, size};

    return answer_if_refused(REAL(sendto)(descriptor, bytes, size, flags, to, to_size), descriptor,
                             &(struct msghdr){(void *)to, to_size, &part, .msg_iovlen = 1});
}
