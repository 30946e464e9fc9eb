/* Makes a thread that polls in vain yield its processor, which the cards or another rank may be
 * waiting for. A poll is no call that could be taken over, but libefa and libfabric take a lock in
 * most. So this counts their locks, while the cards do nothing for the process. */
#ifndef UVERBS_YIELD_H
#define UVERBS_YIELD_H

/* Looks for those libraries. Call it when a card is opened, by when they are loaded. */
void yield_find_libraries(void);

#endif
