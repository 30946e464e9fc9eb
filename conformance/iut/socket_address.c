#include "socket_address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    CONNECT_SECONDS = 10,
};

static const char unix_prefix[] = "unix:";
static const char tcp_prefix[] = "tcp:";

bool socket_address_is_valid(const char *text)
{
    return g_str_has_prefix(text, unix_prefix) || g_str_has_prefix(text, tcp_prefix);
}

static int open_at(const struct sockaddr *name, socklen_t length, bool listening)
{
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    int on = 1;

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (name->sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (listening ? bind(fd, name, length) == 0 && listen(fd, SOMAXCONN) == 0
                  : connect(fd, name, length) == 0)
        return fd;
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;

    close(fd);
    errno = cause;
    return -1;
}

/* A run that was killed leaves its socket's file behind. A datagram socket can tell that from one
 * in use without making a connection: it is refused by the former, and of the wrong type for the
 * latter. */
static void remove_if_stale(const struct sockaddr_un *name)
{
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct stat facts;

    if (probe < 0)
        return;
    if (lstat(name->sun_path, &facts) == 0 && S_ISSOCK(facts.st_mode) &&
        connect(probe, (const struct sockaddr *)name, sizeof *name) != 0 && errno == ECONNREFUSED)
        unlink(name->sun_path);
    close(probe);
}

/* This and the next give a socket, or -1 and the cause. */
static int open_unix(const char *path, bool listening, const char **cause)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};

    *cause = g_strerror(ENAMETOOLONG);
    if (g_strlcpy(name.sun_path, path, sizeof name.sun_path) >= sizeof name.sun_path)
        return -1;
    if (listening)
        remove_if_stale(&name);
    int fd = open_at((const struct sockaddr *)&name, sizeof name, listening);

    *cause = g_strerror(errno);
    return fd;
}

static int open_tcp(const char *name, bool listening, const char **cause)
{
    const char *colon = strrchr(name, ':');
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int fd = -1;

    if (!colon)
        return -1;
    g_autofree char *host = g_strndup(name, (size_t)(colon - name));
    int problem = getaddrinfo(g_strstrip(g_strdelimit(host, "[]", ' ')), colon + 1, &hints, &found);

    if (problem) {
        *cause = gai_strerror(problem);
        return -1;
    }
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = open_at(each->ai_addr, each->ai_addrlen, listening);
    *cause = g_strerror(errno);
    freeaddrinfo(found);
    return fd;
}

static int open_named(const char *name, bool listening, GError **error)
{
    const char *cause = "it is not of the form unix:PATH or tcp:HOST:PORT";
    int fd = -1;

    if (g_str_has_prefix(name, unix_prefix))
        fd = open_unix(name + strlen(unix_prefix), listening, &cause);
    else if (g_str_has_prefix(name, tcp_prefix))
        fd = open_tcp(name + strlen(tcp_prefix), listening, &cause);
    if (fd < 0)
        fail(error, "cannot %s %s: %s", listening ? "listen at" : "connect to", name, cause);
    return fd;
}

int socket_address_connect(const char *name, GError **error)
{
    return open_named(name, false, error);
}

int socket_address_listen(const char *name, GError **error)
{
    return open_named(name, true, error);
}

int socket_address_accept(int listener, uint64_t timeout, GError **error)
{
    struct pollfd watch = {.fd = listener, .events = POLLIN};
    int fd = poll(&watch, 1, (int)(timeout / MILLISECOND)) > 0
                 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC)
                 : -1;

    if (fd < 0)
        fail_as(error, ERROR_UNSUPPORTED, "no IUT connected within %s",
                units_show_time(timeout).text);
    return fd;
}

void socket_address_stop_listening(const char *name, int listener)
{
    close(listener);
    if (g_str_has_prefix(name, unix_prefix))
        unlink(name + strlen(unix_prefix));
}
