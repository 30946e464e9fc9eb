/* The event loop, on poll. The stack works while the adapter waits for a request. */
#include "adapter.h"
#include "stack.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    US_PER_MS = 1000,
};

int main(void)
{
    for (;;) {
        struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {adapter_descriptor(), POLLIN, 0}};
        long long timeout = adapter_timeout();
        int timeout_ms = timeout < 0 ? -1 : (int)((timeout + US_PER_MS - 1) / US_PER_MS);

        if (poll(watched, 2, timeout_ms) < 0 && errno != EINTR) {
            perror("poll");
            return EXIT_FAILURE;
        }
        if (watched[1].revents || adapter_timeout() == 0)
            stack_work();
        if (watched[0].revents && !adapter_serve())
            return EXIT_SUCCESS;
    }
}
