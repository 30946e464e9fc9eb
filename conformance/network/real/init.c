/* The guest's first process. guest.c is the other end. */
#include "guest.h"

#include "common/process.h"
#include "common/text.h"

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    FAILED = 2,
    CHUNK = 1024,
    CHECK_EVERY_MS = 200,
};

bool guest_is_init(void)
{
    return getpid() == 1 && guest_is_inside();
}

static void send_line(int console, enum guest_line kind, const void *bytes, size_t size)
{
    g_autofree char *hex = text_hex(bytes, size);

    dprintf(console, GUEST_MARK "%c%s\n", kind, hex);
}

/* Failures are ignored: a module may be built in, and ip or tc will report one that is missing. */
static void load_modules(void)
{
    static const char *const modules[] = {"lib/crc-ccitt", "net/ipv6/ipv6", "drivers/net/veth",
                                          "drivers/net/tun", "net/sched/sch_netem"};
    struct utsname name;

    uname(&name);
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        g_autofree char *path =
            g_strdup_printf("/usr/lib/uml/modules/%s/kernel/%s.ko", name.release, modules[i]);
        int file = open(path, O_RDONLY | O_CLOEXEC);

        if (file >= 0) {
            syscall(SYS_finit_module, file, "", 0);
            close(file);
        }
    }
}

static void bring_loopback_up(void)
{
    int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    ioctl(any, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP});
    close(any);
}

/* Mounts what programs expect, and allows socket buffers as large as those of a tuned host. */
static void set_up(void)
{
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    mkdir("/dev/shm", 0);
    mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
    mkdir("/dev/pts", 0);
    mount("devpts", "/dev/pts", "devpts", 0, NULL);
    bring_loopback_up();
    if (sethostname("localhost", strlen("localhost")) != 0)
        perror("sethostname");
    load_modules();
    int file = open("/proc/sys/net/core/rmem_max", O_WRONLY | O_CLOEXEC);

    dprintf(file, "%d", 4 << 20);
    close(file);
}

static char **decode_words(const char *list)
{
    g_auto(GStrv) hexes = g_strsplit(list, ",", 0);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (char **hex = hexes; *hex && hex[1]; hex++) {
        g_autoptr(GBytes) bytes = text_unhex(*hex, strlen(*hex));
        g_autofree char *word =
            g_strndup(**hex ? g_bytes_get_data(bytes, NULL) : "", strlen(*hex) / 2);

        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

/* Relays output until the command has ended and its pipes are empty. It cannot wait for them to
 * close, because a process that the command left running may hold them open. */
static uint8_t relay(int console, GPid child, struct pollfd streams[2])
{
    char chunk[CHUNK];
    int status = 0;
    bool has_ended = false;

    while (poll(streams, 2, has_ended ? 0 : CHECK_EVERY_MS) > 0 || !has_ended) {
        int ended_with;

        for (size_t i = 0; i < 2; i++) {
            ssize_t size = streams[i].revents ? read(streams[i].fd, chunk, sizeof chunk) : -1;

            if (size > 0)
                send_line(console, i == 0 ? GUEST_OUTPUT : GUEST_ERRORS, chunk, (size_t)size);
            else if (size == 0)
                streams[i].fd = -1;
        }
        bool is_silent = streams[0].fd < 0 && streams[1].fd < 0;

        for (pid_t pid;
             !has_ended && (pid = waitpid(-1, &ended_with, is_silent ? 0 : WNOHANG)) > 0;) {
            has_ended = pid == child;
            status = ended_with;
        }
    }
    return (uint8_t)process_exit_code(status);
}

static uint8_t run_request(int console, const char *request)
{
    g_auto(GStrv) parts = g_strsplit(request, ";", 0);
    g_auto(GStrv) folder = decode_words(parts[0]);
    g_auto(GStrv) environment = g_environ_setenv(decode_words(parts[1]), GUEST_VARIABLE, "1", true);
    g_auto(GStrv) words = decode_words(parts[2]);
    g_autoptr(GError) error = NULL;
    struct pollfd streams[2] = {{.events = POLLIN}, {.events = POLLIN}};
    const struct process_command command = {words, environment, *folder,
                                            G_SPAWN_SEARCH_PATH_FROM_ENVP,
                                            .pipes = {&streams[0].fd, &streams[1].fd}};
    GPid child;

    if (process_start(&command, &child, &error))
        return relay(console, child, streams);
    g_autofree char *message = g_strdup_printf("srdlab: %s\n", error->message);

    send_line(console, GUEST_ERRORS, message, strlen(message));
    return FAILED;
}

void guest_init(void)
{
    int console = open("/dev/tty1", O_RDWR | O_NOCTTY | O_CLOEXEC);
    FILE *requests = fdopen(console, "r");
    struct termios mode;
    char *request = NULL;
    size_t room = 0;

    if (requests && tcgetattr(console, &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(console, TCSANOW, &mode);
        set_up();
        send_line(console, GUEST_READY, "", 0);
        uint8_t status =
            getline(&request, &room, requests) > 0 ? run_request(console, request) : FAILED;

        sync();
        send_line(console, GUEST_STATUS, &status, sizeof status);
        tcdrain(console);
    }
    reboot(RB_POWER_OFF);
    _exit(FAILED);
}
