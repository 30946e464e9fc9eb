#include "transport/inbound.h"

#include <srd/udp.h>

#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

Test(udp, reads_addresses)
{
    static const char *const bad[] = {
        "",     "host",   "1.2.3", "1.2.3.4:", "1.2.3.4:65536", "1.2.3.4:-1", "1.2.3.4:5x",
        "[::1", "[::1]5", "[]:5",  ":5"};
    struct srd_address address;

    cr_assert_eq(srd_address_parse("192.0.2.9", &address), 0);
    cr_expect(srd_address_is_ipv4(&address) && address.ip[15] == 9 &&
              address.port == SRD_DEFAULT_PORT);
    cr_assert_eq(srd_address_parse("[2001:db8::7]:65535", &address), 0);
    cr_expect(!srd_address_is_ipv4(&address) && address.ip[15] == 7 && address.port == 65535);
    cr_expect(srd_address_parse("::1", &address) == 0 && address.port == SRD_DEFAULT_PORT);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_expect_eq(srd_address_parse(bad[i], &address), EINVAL, "'%s'", bad[i]);
}

Test(udp, refuses_the_wildcard_and_a_port_in_use)
{
    struct srd_config config;
    struct srd_udp *first;
    struct srd_udp *second;

    srd_udp_config_init(&config);
    cr_assert_eq(srd_address_parse("0.0.0.0:0", &config.address), 0);
    cr_expect_eq(srd_udp_open(&config, &first), EINVAL);
    cr_assert_eq(srd_address_parse("127.0.0.1:0", &config.address), 0);
    cr_assert_eq(srd_udp_open(&config, &first), 0);
    config.address = *srd_udp_address(first);
    cr_expect_eq(srd_udp_open(&config, &second), EADDRINUSE);
    srd_udp_close(first);
}

static void post_datagrams(struct srd_udp *udp, const struct srd_address *to, int count)
{
    struct srd_qp_config config = {.send_depth = SRD_MAX_SEND_DEPTH, .unreliable = true};
    struct srd_send_wr wr = {.opcode = SRD_OP_SEND};
    struct srd_pd *pd;
    struct srd_qp *qp;

    cr_assert_eq(srd_pd_create(srd_udp_device(udp), NULL, &pd), 0);
    cr_assert_eq(srd_cq_create(srd_udp_device(udp), 1, &config.send_cq), 0);
    config.recv_cq = config.send_cq;
    cr_assert_eq(srd_qp_create(pd, &config, &qp), 0);
    cr_assert_eq(srd_qp_start(qp), 0);
    cr_assert_eq(srd_ah_create(pd, to, &wr.ah), 0);
    for (; count > 0; count--)
        cr_assert_eq(srd_post_send(qp, &wr), 0);
}

/* Returns a socket on loopback, and gives its port. */
static int listen_on_loopback(uint16_t *port)
{
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof name;
    int listener = socket(AF_INET, SOCK_DGRAM, 0);

    cr_assert_eq(bind(listener, (struct sockaddr *)&name, length), 0);
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&name, &length), 0);
    *port = ntohs(name.sin_port);
    return listener;
}

Test(udp, a_closed_port_costs_another_peer_no_datagram, .timeout = 60)
{
    struct srd_config config;
    struct srd_udp *udp;
    uint8_t bytes[64];

    srd_udp_config_init(&config);
    cr_assert_eq(srd_address_parse("127.0.0.1:0", &config.address), 0);
    cr_assert_eq(srd_udp_open(&config, &udp), 0);
    struct srd_address closed = config.address;
    int listener = listen_on_loopback(&config.address.port);

    close(listen_on_loopback(&closed.port));
    post_datagrams(udp, &closed, 200);
    post_datagrams(udp, &config.address, 100);
    cr_assert_eq(srd_udp_poll(udp, 0), 0);
    for (int i = 0; i < 100; i++)
        cr_assert_gt(recv(listener, bytes, sizeof bytes, 0), 0);
    close(listener);
    srd_udp_close(udp);
}

Test(udp, sends_from_many_real_ports, .timeout = 60)
{
    static bool seen[UINT16_MAX + 1];
    struct sockaddr_in name = {0};
    socklen_t length = sizeof name;
    struct srd_config config;
    struct srd_udp *udp;
    int ports = 0;

    srd_udp_config_init(&config);
    cr_assert_eq(srd_address_parse("127.0.0.1:0", &config.address), 0);
    cr_assert_eq(srd_udp_open(&config, &udp), 0);
    int listener = listen_on_loopback(&config.address.port);

    post_datagrams(udp, &config.address, 100);
    cr_assert_eq(srd_udp_poll(udp, 0), 0);
    for (int i = 0; i < 100; i++) {
        uint8_t bytes[64];

        cr_assert_gt(recvfrom(listener, bytes, sizeof bytes, 0, (struct sockaddr *)&name, &length),
                     0);
        cr_expect_eq(bytes[6] << 8 | bytes[7], srd_udp_address(udp)->port);
        ports += !seen[name.sin_port];
        seen[name.sin_port] = true;
    }
    cr_expect_geq(ports, 25, "100 draws from 64 ports gave only %d", ports);
    close(listener);
    srd_udp_close(udp);
}

enum {
    BURST = 128,
    SMALL = 8,
    LARGE = 1200,
};

/* Between the sender and the kernel. It can refuse what other kernels and routes do. */
static struct {
    bool is_senders_turn;
    bool takes_no_segments;
    size_t most_segments;    /* 0 for any */
    size_t largest_datagram; /* 0 for any */
    bool marks;    /* Whether it turns the sender's ECT(0) into CE, as a full switch would. */
    size_t marked; /* datagrams */
    uint64_t marked_token; /* of the latest */
    size_t segmented;      /* datagrams that went in runs */
    size_t refused;        /* runs */
} kernel;

static bool is_too_large(size_t size)
{
    return kernel.largest_datagram > 0 && size > kernel.largest_datagram;
}

static struct cmsghdr *find_control(struct msghdr message, int level, int type)
{
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    while (header && (header->cmsg_level != level || header->cmsg_type != type))
        header = CMSG_NXTHDR(&message, header);
    return header;
}

static void mark(const struct msghdr *message, size_t total)
{
    struct cmsghdr *header = find_control(*message, IPPROTO_IP, IP_TOS);
    const uint8_t *bytes = message->msg_iov[0].iov_base;
    size_t size = (size_t)bytes[2] << 8 | bytes[3];
    struct srd_packet first;

    header = header ? header : find_control(*message, IPPROTO_IPV6, IPV6_TCLASS);
    if (!header)
        return;
    cr_assert_arr_eq(CMSG_DATA(header), &(int){SRD_ECT_0}, sizeof(int));
    memcpy(CMSG_DATA(header), &(int){SRD_CE}, sizeof(int));
    cr_assert_eq(srd_packet_decode(bytes, size, &first), SRD_WELL_FORMED);
    kernel.marked += total / size;
    kernel.marked_token = first.token;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    const struct cmsghdr *header = find_control(*message, SOL_UDP, UDP_SEGMENT);
    uint16_t size;
    size_t total = 0;

    for (size_t i = 0; i < message->msg_iovlen; i++)
        total += message->msg_iov[i].iov_len;
    if (kernel.is_senders_turn && kernel.marks)
        mark(message, total);
    if (!kernel.is_senders_turn || !header)
        return syscall(SYS_sendmsg, fd, message, flags);
    memcpy(&size, CMSG_DATA(header), sizeof size);
    if (kernel.takes_no_segments || is_too_large(size) ||
        (kernel.most_segments > 0 && total > size * kernel.most_segments)) {
        kernel.refused++;
        errno = kernel.takes_no_segments ? EIO : EINVAL;
        return -1;
    }
    ssize_t sent = syscall(SYS_sendmsg, fd, message, flags);

    kernel.segmented += sent > 0 ? total / size : 0;
    return sent;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t length)
{
    if (!is_too_large(size))
        return syscall(SYS_sendto, fd, bytes, size, flags, to, length);
    errno = EMSGSIZE;
    return -1;
}

struct end {
    struct srd_udp *udp;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
    uint8_t messages[BURST][SRD_MAX_SEND];
};

static struct end sender;
static struct end receiver;

static void open_end(struct end *end, const char *address)
{
    struct srd_qp_config qp = {.send_depth = 2 * BURST, .recv_depth = BURST};
    struct srd_config config;

    srd_udp_config_init(&config);
    config.mtu = 9216;
    if (kernel.marks) { /* Any other controller would slow down too much to send runs. */
        config.extensions = SRD_EXTENSION_ECN;
        config.controller = SRD_CC_FIXED;
        config.fixed_window = BURST / 2;
    }
    config.queue_delay = config.rto_min = config.rto_max; /* A busy machine is no congestion. */
    cr_assert_eq(srd_address_parse(address, &config.address), 0);
    int error = srd_udp_open(&config, &end->udp);

    if (!srd_address_is_ipv4(&config.address) && (error == EAFNOSUPPORT || error == EADDRNOTAVAIL))
        cr_skip_test("loopback has no IPv6");
    cr_assert_eq(error, 0);
    cr_assert_eq(srd_pd_create(srd_udp_device(end->udp), NULL, &end->pd), 0);
    cr_assert_eq(srd_cq_create(srd_udp_device(end->udp), BURST, &end->cq), 0);
    qp.send_cq = qp.recv_cq = end->cq;
    cr_assert_eq(srd_qp_create(end->pd, &qp, &end->qp), 0);
    cr_assert_eq(srd_qp_start(end->qp), 0);
    cr_assert_eq(srd_region_register(end->pd, (uintptr_t)end->messages, sizeof end->messages,
                                     SRD_LOCAL_WRITE, &end->key),
                 0);
}

static void open_ends(const char *address)
{
    open_end(&sender, address);
    open_end(&receiver, address);
}

static void close_ends(void)
{
    srd_udp_close(sender.udp);
    srd_udp_close(receiver.udp);
}

/* A message's immediate data is its index. */
static void post_burst(uint32_t size)
{
    struct srd_send_wr wr = {.opcode = SRD_OP_SEND,
                             .sge_count = 1,
                             .dest_qp = srd_qp_number(receiver.qp),
                             .has_immediate = true};

    cr_assert_eq(srd_ah_create(sender.pd, srd_udp_address(receiver.udp), &wr.ah), 0);
    for (uint32_t i = 0; i < BURST; i++) {
        struct srd_sge from = {(uintptr_t)sender.messages[i], size, sender.key};
        struct srd_sge to = {(uintptr_t)receiver.messages[i], SRD_MAX_SEND, receiver.key};

        for (uint32_t at = 0; at < size; at++)
            sender.messages[i][at] = (uint8_t)((i + size + at) % 251);
        wr.sges = &from;
        wr.immediate = i;
        cr_assert_eq(srd_post_recv(receiver.qp, i, &to, 1), 0);
        cr_assert_eq(srd_post_send(sender.qp, &wr), 0);
    }
}

static void poll_ends(void)
{
    kernel.is_senders_turn = true;
    cr_assert_eq(srd_udp_poll(sender.udp, 0), 0);
    kernel.is_senders_turn = false;
    cr_assert_eq(srd_udp_poll(receiver.udp, 0), 0);
}

static void await_burst(uint32_t size)
{
    bool has_come[BURST] = {0};
    struct srd_completion done;

    for (int sent = 0, received = 0; sent < BURST || received < BURST;) {
        poll_ends();
        for (; srd_cq_poll(sender.cq, &done, 1) == 1; sent++)
            cr_assert_eq(done.status, SRD_SUCCESS);
        for (; srd_cq_poll(receiver.cq, &done, 1) == 1; received++) {
            cr_assert(done.status == SRD_SUCCESS && done.length == size);
            cr_assert(done.immediate < BURST && !has_come[done.immediate]);
            cr_assert_arr_eq(receiver.messages[done.id], sender.messages[done.immediate], size);
            has_come[done.immediate] = true;
        }
    }
    /* Retransmissions would make up for a run that was joined or split wrongly. */
    cr_expect_eq(srd_device_counters(srd_udp_device(receiver.udp))->rx_drops, 0);
}

static void cross(uint32_t size)
{
    post_burst(size);
    await_burst(size);
}

/* The sender's pacing may break up any one burst. */
static bool crosses_segmented(uint32_t size)
{
    kernel.segmented = 0;
    for (int i = 0; i < 50 && kernel.segmented < BURST; i++)
        cross(size);
    return kernel.segmented >= BURST;
}

static void cross_in_every_size(const char *address)
{
    static const uint32_t sizes[] = {0, SMALL, 100, LARGE, SRD_MAX_SEND};

    open_ends(address);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        cr_expect(crosses_segmented(sizes[i]), "%u bytes were hardly segmented", sizes[i]);
}

TestSuite(udp_burst, .fini = close_ends, .timeout = 60);

Test(udp_burst, crosses_whole_over_ipv4)
{
    cross_in_every_size("127.0.0.1:0");
}

Test(udp_burst, crosses_whole_over_ipv6)
{
    cross_in_every_size("[::1]:0");
}

static void cross_with_marks(const char *address)
{
    kernel.marks = true;
    open_ends(address);
    cr_expect(crosses_segmented(SMALL));
    poll_ends();
    const struct srd_inbound *context = srd_inbound_find(
        srd_udp_device(receiver.udp), srd_udp_address(sender.udp), kernel.marked_token);

    cr_assert_not_null(context);
    cr_expect_eq(kernel.marked, srd_device_counters(srd_udp_device(sender.udp))->send_wrs +
                                    srd_device_counters(srd_udp_device(sender.udp))->retrans_pkts);
    cr_expect_eq(context->ce_count, kernel.marked);
}

Test(udp_burst, keeps_its_ecn_marks_over_ipv4)
{
    cross_with_marks("127.0.0.1:0");
}

Test(udp_burst, keeps_its_ecn_marks_over_ipv6)
{
    cross_with_marks("[::1]:0");
}

Test(udp_burst, goes_singly_on_a_route_that_takes_no_segments)
{
    open_ends("127.0.0.1:0");
    kernel.takes_no_segments = true;
    for (int i = 0; i < 8; i++)
        cross(SMALL);
    cr_expect(kernel.refused > 0 && kernel.refused <= 6, "%zu refusals", kernel.refused);
}

Test(udp_burst, stays_segmented_where_the_kernels_limit_is_lower)
{
    open_ends("127.0.0.1:0");
    kernel.most_segments = 3;
    for (int i = 0; i < 50 && kernel.refused == 0; i++)
        cross(SMALL);
    cr_expect(crosses_segmented(SMALL));
    cr_expect(kernel.refused > 0 && kernel.refused <= 5, "%zu refusals", kernel.refused);
}

Test(udp_burst, stays_segmented_after_runs_above_the_routes_mtu)
{
    open_ends("127.0.0.1:0");
    cr_assert(crosses_segmented(LARGE)); /* A new context's window is too small for runs. */
    kernel.largest_datagram = LARGE;
    post_burst(LARGE);
    while (kernel.refused == 0)
        poll_ends();
    kernel.largest_datagram = 0;
    await_burst(LARGE);
    cr_expect(crosses_segmented(SMALL));
}
