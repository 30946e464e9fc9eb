#include "device/abi/abi.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

socklen_t abi_socket_name(const char *path, struct sockaddr_un *name)
{
    size_t length = strlen(path);

    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (length == 0 || length >= sizeof name->sun_path)
        return 0;
    memcpy(name->sun_path, path, length);
    if (*path == '@')
        name->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

int abi_send_message(int socket, const void *message, size_t size, int descriptor, int flags)
{
    union control control = {.bytes = {0}};
    struct iovec vector = {(void *)message, size};
    struct msghdr header = {.msg_iov = &vector, .msg_iovlen = 1};

    if (descriptor >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    while (sendmsg(socket, &header, flags | MSG_NOSIGNAL) < 0) {
        if (errno != EINTR)
            return errno;
    }
    return 0;
}

int abi_receive_message(int socket, void *message, size_t size, int *descriptor, int flags)
{
    union control control;
    struct iovec vector = {message, size};
    /* With room for exactly one descriptor, the kernel closes any others. */
    struct msghdr header = {.msg_iov = &vector,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got;

    *descriptor = -1;
    while ((got = recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC)) < 0) {
        if (errno != EINTR)
            return errno;
    }
    if (header.msg_controllen >= CMSG_LEN(sizeof(int)) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
    if ((size_t)got == size && !(header.msg_flags & MSG_TRUNC))
        return 0;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    return got == 0 ? EPIPE : EBADMSG;
}
