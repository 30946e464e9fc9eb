/* The other ways to send and receive, in terms of sendmsg and recvmsg. */
#include "preload.h"

#include <sys/param.h>
#include <sys/socket.h>

TAKE_OVER(ssize_t, sendto, int descriptor, const void *bytes, size_t size, int flags,
          const struct sockaddr *to, socklen_t to_size)
{
    struct iovec part = {(void *)bytes, size};

    return sendmsg(descriptor, &(struct msghdr){(void *)to, to_size, &part, .msg_iovlen = 1},
                   flags);
}

TAKE_OVER(ssize_t, send, int descriptor, const void *bytes, size_t size, int flags)
{
    return own_sendto(descriptor, bytes, size, flags, NULL, 0);
}

TAKE_OVER(ssize_t, write, int descriptor, const void *bytes, size_t size)
{
    return sockets_has(descriptor) ? own_send(descriptor, bytes, size, 0)
                                   : REAL(write)(descriptor, bytes, size);
}

TAKE_OVER(int, sendmmsg, int descriptor, struct mmsghdr *messages, unsigned count, int flags)
{
    unsigned done = 0;
    ssize_t size;

    while (done < count && (size = sendmsg(descriptor, &messages[done].msg_hdr, flags)) >= 0)
        messages[done++].msg_len = (unsigned)size;
    return done > 0 || count == 0 ? (int)done : -1;
}

TAKE_OVER(ssize_t, recvfrom, int descriptor, void *bytes, size_t room, int flags,
          struct sockaddr *from, socklen_t *from_room)
{
    struct iovec part = {bytes, room};
    struct msghdr message = {from, from ? *from_room : 0, &part, .msg_iovlen = 1};
    ssize_t size = recvmsg(descriptor, &message, flags);

    if (size >= 0 && from)
        *from_room = message.msg_namelen;
    return size;
}

TAKE_OVER(ssize_t, recv, int descriptor, void *bytes, size_t room, int flags)
{
    return own_recvfrom(descriptor, bytes, room, flags, NULL, NULL);
}

TAKE_OVER(ssize_t, read, int descriptor, void *bytes, size_t room)
{
    if (sockets_has(descriptor))
        return own_recv(descriptor, bytes, room, 0);
    waits_before_reading(descriptor);
    ssize_t size = REAL(read)(descriptor, bytes, room);

    waits_after_reading(descriptor, bytes, size);
    return size;
}

TAKE_OVER(int, recvmmsg, int descriptor, struct mmsghdr *messages, unsigned count, int flags,
          struct timespec *timeout)
{
    unsigned done = 0;
    ssize_t size;

    if (!sockets_has(descriptor))
        return REAL(recvmmsg)(descriptor, messages, count, flags, timeout);
    while (done < count && (size = recvmsg(descriptor, &messages[done].msg_hdr, flags)) >= 0) {
        messages[done++].msg_len = (unsigned)size;
        flags |= flags & MSG_WAITFORONE ? MSG_DONTWAIT : 0;
    }
    return done > 0 || count == 0 ? (int)done : -1;
}

/* What _FORTIFY_SOURCE makes of three of these. */

TAKE_OVER(ssize_t, __recvfrom_chk, int descriptor, void *bytes, size_t room, size_t known,
          int flags, struct sockaddr *from, socklen_t *from_room)
{
    return own_recvfrom(descriptor, bytes, room < known ? room : known, flags, from, from_room);
}

TAKE_OVER(ssize_t, __recv_chk, int descriptor, void *bytes, size_t room, size_t known, int flags)
{
    return own_recv(descriptor, bytes, room < known ? room : known, flags);
}

TAKE_OVER(ssize_t, __read_chk, int descriptor, void *bytes, size_t room, size_t known)
{
    return own_read(descriptor, bytes, room < known ? room : known);
}

TAKE_OVER(ssize_t, writev, int descriptor, struct iovec *parts, int count)
{
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};

    return sockets_has(descriptor) ? sendmsg(descriptor, &message, 0)
                                   : REAL(writev)(descriptor, parts, count);
}

TAKE_OVER(ssize_t, readv, int descriptor, struct iovec *parts, int count)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = (size_t)count};

    if (sockets_has(descriptor))
        return recvmsg(descriptor, &message, 0);
    waits_before_reading(descriptor);
    ssize_t size = REAL(readv)(descriptor, parts, count);

    for (ssize_t left = size; left > 0; left -= (ssize_t)parts++->iov_len)
        waits_after_reading(descriptor, parts->iov_base, MIN(left, (ssize_t)parts->iov_len));
    return size;
}
