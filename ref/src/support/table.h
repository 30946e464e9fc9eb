/* Intrusive hash tables with separate chaining. A key is an address, a number, or both.
 *
 * A table doubles its buckets when it has as many entries as buckets, and never shrinks. The hash
 * is keyed with a secret, so that a peer cannot choose nonces that collide (hash flooding).
 *
 * An entry holds only the number. The table asks for the address, so that the structs of one peer
 * can share a single copy of it. */
#ifndef SRD_SUPPORT_TABLE_H
#define SRD_SUPPORT_TABLE_H

#include "support/pool.h"

enum {
    SRD_TABLE_FIRST_BUCKETS = 8,
};

/* A struct embeds one of these for each table that it is in. */
struct srd_entry {
    struct srd_entry *next; /* The next entry in the same bucket. */
    uint64_t number;        /* The key's number. */
};

/* Returns the address in an entry's key. It must not change while the entry is in the table. */
typedef const struct srd_address *srd_address_fn(struct srd_entry *entry);

struct srd_table {
    struct srd_pool *pool;      /* Supplies larger bucket arrays. */
    srd_address_fn *address_of; /* NULL if the keys are only numbers. */
    uint64_t factors[4];        /* The hash's secret: an odd multiplier for each word of a key. */
    size_t count;               /* The number of entries. */
    size_t bucket_count;        /* A power of two. */
    struct srd_entry **buckets; /* The first entry of each chain. */
    /* The buckets until the table first grows, so that making a table cannot fail. */
    struct srd_entry *first_buckets[SRD_TABLE_FIRST_BUCKETS];
};

/* The struct whose `member` is the entry with that key, or NULL. */
#define SRD_TABLE_FIND(table, address, number, type, member) \
    SRD_CONTAINER(srd_table_find(table, address, number), type, member)

void srd_table_init(struct srd_table *table, struct srd_pool *pool, uint64_t secret,
                    srd_address_fn *address_of);

/* `address` is NULL in a table whose keys are only numbers. */
struct srd_entry *srd_table_find(const struct srd_table *table, const struct srd_address *address,
                                 uint64_t number);

/* The key must be new. This cannot fail: without memory to grow, the chains get longer. */
void srd_table_add(struct srd_table *table, struct srd_entry *entry, uint64_t number);

/* The entry must be in the table. */
void srd_table_remove(struct srd_table *table, struct srd_entry *entry);

#ifdef SRD_ASSERTIONS
typedef void srd_entry_check_fn(const void *context, struct srd_entry *entry);

/* Asserts that the count is right and that each entry is in its key's bucket. Passes each entry to
 * `check`, unless that is NULL. */
void srd_table_check(const struct srd_table *table, srd_entry_check_fn *check, const void *context);
#endif

#endif
