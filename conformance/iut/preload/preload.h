/* libsrdlab-preload: runs an adapter that was written for the wall clock in virtual time, by taking
 * over its UDP sockets, its waits, its clocks and its randomness. It needs only libc. */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include "messages.h"
#include "take_over.h"

#include <sys/types.h>

#define NANOSECONDS UINT64_C(1000000000)
#define FOREVER UINT64_MAX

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

/* random.c */

void chance_seed(uint64_t seed);
uint64_t chance_next(void);

/* sockets.c */

bool sockets_has(int descriptor);
void sockets_deliver(struct srdlab_address from, uint16_t port, const uint8_t *bytes, size_t size);

/* waits.c */

void waits_for_real_input(void);

/* Until standard input has a request; for any other descriptor, not at all. */
void waits_before_reading(int descriptor);

/* Notes whether what was read from standard input ends a request. */
void waits_after_reading(int descriptor, const void *bytes, ssize_t size);

/* False if the time ran out first. */
bool waits_until_readable(int descriptor, uint64_t timeout);

#endif
