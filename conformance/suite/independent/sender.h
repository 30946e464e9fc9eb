/* Decides what to send to a peer next. */
#ifndef SENDER_H
#define SENDER_H

/* Sends all that the limits allow. This is the alarm `pump` of a struct peer. */
void sender_pump(void *owner);

#endif
