#include <srd/udp.h>

#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>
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

Test(udp, sends_from_many_real_ports, .timeout = 60)
{
    static bool seen[UINT16_MAX + 1];
    struct sockaddr_in name = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof name;
    int listener = socket(AF_INET, SOCK_DGRAM, 0);
    struct srd_config config;
    struct srd_udp *udp;
    int ports = 0;

    cr_assert_eq(bind(listener, (struct sockaddr *)&name, length), 0);
    cr_assert_eq(getsockname(listener, (struct sockaddr *)&name, &length), 0);
    srd_udp_config_init(&config);
    cr_assert_eq(srd_address_parse("127.0.0.1:0", &config.address), 0);
    cr_assert_eq(srd_udp_open(&config, &udp), 0);
    config.address.port = ntohs(name.sin_port);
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
