/* libsrdlab-preload: runs an adapter that was written for the wall clock in virtual time, by taking
 * over its UDP sockets, its waits, its clocks and its randomness. It needs only libc. */
#ifndef PRELOAD_H
#define PRELOAD_H

#include "messages.h"

#include <dlfcn.h>

#define NANOSECONDS UINT64_C(1000000000)
#define FOREVER UINT64_MAX

/* Defines the function that stands in for libc's. Inside it, REAL(name) is libc's. */
#define TAKE_OVER(type, name, ...)                                                      \
    __attribute__((visibility("default"))) type own_##name(__VA_ARGS__) __asm__(#name); \
    type own_##name(__VA_ARGS__)

#define REAL(name)                                     \
    __extension__({                                    \
        static __typeof__(own_##name) *real;           \
        if (!real)                                     \
            *(void **)&real = dlsym(RTLD_NEXT, #name); \
        real;                                          \
    })

/* link.c */

bool link_is_on(void);

/* Virtual nanoseconds, which never fall. */
uint64_t link_now(void);

/* Lets the runner go on, until it has something for this program or that time. Gives false if the
 * wait has to end for a request, which only one that watches standard input would see. */
bool link_wait(uint64_t until, bool watches_input);

/* The program has looked at its standard input, and found nothing. */
void link_note_no_request(void);

void link_send(struct srdlab_address to, uint16_t port, const uint8_t *bytes, size_t size);

/* Ends the program, and tells the runner why. */
_Noreturn void link_give_up(const char *why);

/* Only the main thread may use what is virtual. */
void link_check_thread(void);

/* chance.c */

void chance_seed(uint64_t seed);
uint64_t chance_next(void);

/* sockets.c */

bool sockets_has(int descriptor);
void sockets_deliver(struct srdlab_address from, uint16_t port, const uint8_t *bytes, size_t size);

/* waits.c */

void waits_for_real_input(void);

/* Until standard input has a request; for any other descriptor, not at all. */
void waits_before_reading(int descriptor);

/* False if the time ran out first. */
bool waits_until_readable(int descriptor, uint64_t timeout);

#endif
