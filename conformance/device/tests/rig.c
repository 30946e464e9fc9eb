#include "rig.h"

#include "abi.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
    FIRST_PORT = 17373,
    NOBODY = 65534,
    LONGEST_TEST_SECONDS = 60,
};

static int try_to_connect(const struct rig *rig)
{
    struct sockaddr_un name;
    socklen_t size = abi_socket_name(rig->socket, &name);
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    if (connect(connection, (const struct sockaddr *)&name, size) == 0)
        return connection;
    close(connection);
    return -1;
}

int rig_connect(const struct rig *rig)
{
    int connection;

    AWAIT((connection = try_to_connect(rig)) >= 0);
    return connection;
}

static void become_device(const struct rig *rig, char *address, void (*prepare)(void))
{
    /* No busy machine makes a peer give up, and no context expires during a test. */
    char *words[] = {"srd-device",        "--address",  address,          "--socket",
                     (char *)rig->socket, "--mtu=9000", "--deadline=60s", "--idle=300s",
                     "--paths=4",         NULL};
    /* Another user may not be let into the build folder. */
    int program = open(DEVICE_PROGRAM, O_RDONLY | O_CLOEXEC);

    if (prepare)
        prepare();
    OK(fexecve(program, words, environ));
}

struct rig rig_start(void (*prepare)(void))
{
    static int started;
    int test = getpid();
    struct rig rig;
    char address[32];
    char end;

    alarm(LONGEST_TEST_SECONDS);
    HOLDS(snprintf(address, sizeof address, "127.%d.%d.%d:%d", test >> 16, test >> 8 & UINT8_MAX,
                   test & UINT8_MAX, FIRST_PORT + started++) > 0);
    HOLDS(snprintf(rig.socket, sizeof rig.socket, "@srd-test-%s", address) > 0);
    rig.pid = process_fork();
    if (rig.pid == 0)
        become_device(&rig, address, prepare);
    int connection = rig_connect(&rig);

    /* It runs once it has seen this one off. */
    OK(shutdown(connection, SHUT_WR));
    AWAIT(recv(connection, &end, sizeof end, 0) == 0);
    close(connection);
    return rig;
}

void rig_stop(const struct rig *rig)
{
    OK(kill(rig->pid, SIGTERM));
    OK(process_wait(rig->pid));
}

struct holdings rig_holdings(const struct rig *rig)
{
    AWAIT(process_sleeps(rig->pid));
    return (struct holdings){process_descriptors(rig->pid), process_mappings(rig->pid, "memfd:")};
}

void rig_await_holdings(const struct rig *rig, struct holdings expected)
{
    AWAIT(process_descriptors(rig->pid) == expected.descriptors);
    AWAIT(process_mappings(rig->pid, "memfd:") == expected.mappings);
}

void rig_become_nobody(void)
{
    int on_parents_death = 0;

    OK(prctl(PR_GET_PDEATHSIG, &on_parents_death));
    OK(setgid(NOBODY));
    OK(setuid(NOBODY));
    OK(prctl(PR_SET_PDEATHSIG, on_parents_death));
    OK(prctl(PR_SET_DUMPABLE, 1));
}
