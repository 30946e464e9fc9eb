/* RDMA's netlink family, by which libibverbs lists devices and asks whether fork is safe. A program
 * gets a socket of the family that is free for users, on which it is sent each answer. */
#include "cards.h"
#include "iut/preload/take_over.h"

#include <errno.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define TYPE_OF(command) RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##command)

enum {
    MAX_PAYLOAD = 128,
    MAX_NAME = 16,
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

static void describe_card(int descriptor, const struct nlmsghdr *request, uint32_t card)
{
    struct answer answer = begin(request, request->nlmsg_type, NLM_F_MULTI);
    const uint64_t guid = UVERBS_FIRST_GUID + card;
    const uint32_t ports = 1;
    const uint8_t node_type = UVERBS_NODE_TYPE;
    char name[MAX_NAME];

    (void)snprintf(name, sizeof name, UVERBS_CARD_NAME, card);
    add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_INDEX, &card, sizeof card);
    add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_NAME, name, strlen(name) + 1);
    add_attribute(&answer, RDMA_NLDEV_ATTR_PORT_INDEX, &ports, sizeof ports);
    add_attribute(&answer, RDMA_NLDEV_ATTR_NODE_GUID, &guid, sizeof guid);
    add_attribute(&answer, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, &node_type, sizeof node_type);
    send_to_itself(descriptor, &answer);
}

/* Sends all but the last message of the answer, and returns that. */
static struct answer answer_request(int descriptor, const struct nlmsghdr *request)
{
    struct answer answer = begin(request, NLMSG_ERROR, 0);
    const uint8_t yes = 1;

    if (request->nlmsg_type == TYPE_OF(SYS_GET)) {
        answer = begin(request, request->nlmsg_type, 0);
        add_attribute(&answer, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, &yes, sizeof yes);
    } else if (request->nlmsg_type == TYPE_OF(GET) && request->nlmsg_flags & NLM_F_DUMP) {
        for (uint32_t card = 0; card < UVERBS_MAX_CARDS; card++) {
            if (cards_is_chosen((int)card))
                describe_card(descriptor, request, card);
        }
        answer = begin(request, NLMSG_DONE, NLM_F_MULTI);
        add_bytes(&answer, &(int){0}, sizeof(int));
    } else {
        add_bytes(&answer, &(struct nlmsgerr){-EOPNOTSUPP, *request}, sizeof(struct nlmsgerr));
    }
    return answer;
}

static bool is_for_the_kernel(int descriptor, const struct msghdr *message)
{
    const struct sockaddr_nl *to = message->msg_name;
    int protocol = -1;
    socklen_t size = sizeof protocol;

    return to && message->msg_namelen == sizeof *to && to->nl_family == AF_NETLINK &&
           to->nl_pid == 0 && to->nl_groups == 0 && message->msg_iovlen == 1 &&
           message->msg_iov->iov_len >= NLMSG_HDRLEN &&
           getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 &&
           protocol == NETLINK_USERSOCK;
}

TAKE_OVER(ssize_t, sendmsg, int descriptor, const struct msghdr *message, int flags)
{
    if (!message || !is_for_the_kernel(descriptor, message))
        return REAL(sendmsg)(descriptor, message, flags);
    const struct answer last = answer_request(descriptor, message->msg_iov->iov_base);

    send_to_itself(descriptor, &last);
    return (ssize_t)message->msg_iov->iov_len;
}
