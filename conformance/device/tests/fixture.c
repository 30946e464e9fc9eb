#include "fixture.h"

#include "device/abi/abi.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
    FIRST_PORT = 17373,
    NOBODY = 65534,
    LONGEST_TEST_SECONDS = 60,
};

static int try_to_connect(const struct fixture *fixture)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(fixture->socket, &name);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (connect(connection, (const struct sockaddr *)&name, size) == 0)
        return connection;
    close(connection);
    return -1;
}

int fixture_connect(const struct fixture *fixture)
{
    int connection;

    AWAIT((connection = try_to_connect(fixture)) >= 0);
    return connection;
}

static void become_device(const struct fixture *fixture, char *address, void (*prepare)(void))
{
    /* The timers are so long that no peer times out on a busy machine, and no context expires. */
    char *words[] = {
        "srd-device", "--address",      address,       "--socket",  (char *)fixture->socket,
        "--mtu=9000", "--deadline=60s", "--idle=300s", "--paths=4", NULL};
    /* Open the program first, since `prepare` may switch to a user who cannot enter its folder. */
    int program = open(DEVICE_PROGRAM, O_RDONLY | O_CLOEXEC);

    if (prepare)
        prepare();
    OK(fexecve(program, words, environ));
}

struct fixture fixture_start(void (*prepare)(void))
{
    static int started;
    int test = getpid();
    struct fixture fixture;
    char address[32];
    char end;

    alarm(LONGEST_TEST_SECONDS);
    HOLDS(snprintf(address, sizeof address, "127.%d.%d.%d:%d", test >> 16, test >> 8 & UINT8_MAX,
                   test & UINT8_MAX, FIRST_PORT + started++) > 0);
    HOLDS(snprintf(fixture.socket, sizeof fixture.socket, "@srd-test-%s", address) > 0);
    fixture.pid = process_fork();
    if (fixture.pid == 0)
        become_device(&fixture, address, prepare);
    int connection = fixture_connect(&fixture);

    /* The device is in its main loop once it has closed this connection. */
    OK(shutdown(connection, SHUT_WR));
    AWAIT(recv(connection, &end, sizeof end, 0) == 0);
    close(connection);
    return fixture;
}

void fixture_stop(const struct fixture *fixture)
{
    OK(kill(fixture->pid, SIGTERM));
    OK(process_wait(fixture->pid));
}

struct resources fixture_resources(const struct fixture *fixture)
{
    AWAIT(process_sleeps(fixture->pid));
    return (struct resources){process_descriptors(fixture->pid),
                              process_mappings(fixture->pid, "memfd:")};
}

void fixture_await_resources(const struct fixture *fixture, struct resources expected)
{
    AWAIT(process_descriptors(fixture->pid) == expected.descriptors);
    AWAIT(process_mappings(fixture->pid, "memfd:") == expected.mappings);
}

void fixture_become_nobody(void)
{
    int on_parents_death = 0;

    OK(prctl(PR_GET_PDEATHSIG, &on_parents_death));
    OK(setgid(NOBODY));
    OK(setuid(NOBODY));
    OK(prctl(PR_SET_PDEATHSIG, on_parents_death));
    OK(prctl(PR_SET_DUMPABLE, 1));
}
