/* What the driver keeps for each process, across cards: the memory that it has registered.
 *
 * A real card pins registered pages, and goes on using them after the process has unmapped them.
 * That needs privilege. So the driver learns of each unmapping from a userfaultfd, and refuses
 * later access to that part of a region. */
#ifndef EFA_PROCESS_H
#define EFA_PROCESS_H

#include "objects.h"

/* Each call to the first needs one to the second. */
struct efa_process *efa_process_get(struct efa_driver *driver, pid_t pid);
void efa_process_put(struct efa_process *process);

/* Takes ownership of a new userfaultfd. With -1, it stops watching. */
void efa_process_watch(struct efa_process *process, int userfaultfd);

void efa_process_add_region(struct efa_process *process, struct efa_region *region);
void efa_process_remove_region(struct efa_process *process, struct efa_region *region);

/* The pages that a card would pin for a region. */
uint64_t efa_region_pages(const struct efa_region *region);

/* Notes that the process has unmapped those addresses. */
void efa_process_unmap(struct efa_process *process, uint64_t start, uint64_t end);

bool efa_region_was_unmapped(const struct efa_region *region, uint64_t start, uint64_t end);

#endif
