/* The calls that read from a descriptor or write to one. The kernel carries them out, once they
 * cannot block. */
#ifndef SUPERVISOR_TRANSFERS_H
#define SUPERVISOR_TRANSFERS_H

#include "state.h"

call_handler_fn on_read, on_accept, on_recvfrom, on_recvmsg, on_recvmmsg;
call_handler_fn on_write, on_sendto, on_sendmsg;

#endif
