/* Steps 7 to 14 of the receive checks, which give the verdict (reliability.md, SRD-RCV-5). */
#ifndef DELIVERY_H
#define DELIVERY_H

#include "inbound.h"

enum status deliver_send_or_write(struct device *device, const struct arrival *arrival);

/* Sets the body of the RESPONSE if the READ is accepted. */
enum status deliver_read(const struct inbound *inbound, const struct arrival *arrival,
                         struct packet *response);

/* False if the UD packet is dropped. */
bool deliver_datagram(struct device *device, const struct arrival *arrival);

#endif
