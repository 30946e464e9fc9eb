/* Intrusive hash tables. Everything in a device is found by an address, a number, or both. */
#ifndef SRD_TABLE_H
#define SRD_TABLE_H

#include "heap.h"

enum {
    SRD_TABLE_FIRST_BUCKETS = 8,
};

struct srd_entry {
    struct srd_entry *next;
    uint64_t number;
    struct srd_address address;
};

struct srd_table {
    struct srd_heap *heap;
    uint64_t factors[4]; /* secret, so that a peer cannot choose nonces that collide */
    size_t count;
    size_t bucket_count;
    struct srd_entry **buckets;
    struct srd_entry *first_buckets[SRD_TABLE_FIRST_BUCKETS];
};

/* The struct whose `member` is the entry with that key, or NULL. */
#define SRD_TABLE_FIND(table, address, number, type, member) \
    SRD_CONTAINER(srd_table_find(table, address, number), type, member)

void srd_table_init(struct srd_table *table, struct srd_heap *heap, uint64_t secret);

/* Here and below, `address` is NULL in a table whose keys are only numbers. */
struct srd_entry *srd_table_find(const struct srd_table *table, const struct srd_address *address,
                                 uint64_t number);

/* The key is not in the table. Cannot fail: without memory to grow, chains get longer. */
void srd_table_add(struct srd_table *table, struct srd_entry *entry,
                   const struct srd_address *address, uint64_t number);

void srd_table_remove(struct srd_table *table, struct srd_entry *entry);

#endif
