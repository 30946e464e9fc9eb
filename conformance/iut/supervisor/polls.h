/* The calls that wait for descriptors: poll, select and epoll. */
#ifndef SUPERVISOR_POLLS_H
#define SUPERVISOR_POLLS_H

#include "state.h"

call_handler_fn on_poll, on_ppoll, on_select, on_pselect;
call_handler_fn on_epoll_wait, on_epoll_pwait, on_epoll_pwait2;

#endif
