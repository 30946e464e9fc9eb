#include "support/table.h"

#include "support/assert.h"
#include "support/number.h"

#include <string.h>

void srd_table_init(struct srd_table *table, struct srd_pool *pool, uint64_t secret,
                    srd_address_fn *address_of)
{
    *table = (struct srd_table){
        .pool = pool,
        .address_of = address_of,
        .bucket_count = SRD_TABLE_FIRST_BUCKETS,
        .buckets = table->first_buckets,
    };
    for (size_t i = 0; i < sizeof table->factors / sizeof *table->factors; i++)
        table->factors[i] = srd_mix(secret + i) | 1;
}

/* A multilinear hash: each word of the key is multiplied by a secret factor, which a processor does
 * in parallel, and the sum is mixed. */
static uint64_t hash_with_address(const struct srd_table *table, const struct srd_address *address,
                                  uint64_t number)
{
    uint64_t ip[2];

    memcpy(ip, address->ip, sizeof ip);
    return srd_mix(number * table->factors[0] + ip[0] * table->factors[1] +
                   ip[1] * table->factors[2] + address->port * table->factors[3]);
}

/* QPs and AHs are mostly numbered in sequence. Only the bits that do not fit the table are hashed,
 * so that such numbers get neighbouring buckets and do not collide. */
static uint64_t hash_of_number(const struct srd_table *table, uint64_t number)
{
    return number + ((number >> srd_lowest_bit(table->bucket_count)) * table->factors[0] >> 32);
}

static struct srd_entry **bucket(const struct srd_table *table, const struct srd_address *address,
                                 uint64_t number)
{
    SRD_ASSERT(!address == !table->address_of);
    uint64_t hash =
        address ? hash_with_address(table, address, number) : hash_of_number(table, number);

    return &table->buckets[hash & (table->bucket_count - 1)];
}

static const struct srd_address *address_in(const struct srd_table *table, struct srd_entry *entry)
{
    return table->address_of ? table->address_of(entry) : NULL;
}

static struct srd_entry **bucket_of(const struct srd_table *table, struct srd_entry *entry)
{
    return bucket(table, address_in(table, entry), entry->number);
}

static bool has_key(const struct srd_table *table, struct srd_entry *entry,
                    const struct srd_address *address, uint64_t number)
{
    return entry->number == number &&
           (!address || memcmp(table->address_of(entry), address, sizeof *address) == 0);
}

struct srd_entry *srd_table_find(const struct srd_table *table, const struct srd_address *address,
                                 uint64_t number)
{
    struct srd_entry *entry = *bucket(table, address, number);

    while (entry && !has_key(table, entry, address, number))
        entry = entry->next;
    return entry;
}

static void link_entry(struct srd_table *table, struct srd_entry *entry)
{
    struct srd_entry **head = bucket_of(table, entry);

    entry->next = *head;
    *head = entry;
}

static void grow(struct srd_table *table)
{
    struct srd_entry **old = table->buckets;
    size_t old_count = table->bucket_count;
    struct srd_entry **buckets = srd_pool_calloc(table->pool, 2 * old_count * sizeof(void *));

    if (!buckets)
        return;
    table->buckets = buckets;
    table->bucket_count = 2 * old_count;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i]) {
            struct srd_entry *entry = old[i];

            old[i] = entry->next;
            link_entry(table, entry);
        }
    }
    if (old != table->first_buckets)
        srd_pool_free(table->pool, old);
}

void srd_table_add(struct srd_table *table, struct srd_entry *entry, uint64_t number)
{
    SRD_ASSERT(!srd_table_find(table, address_in(table, entry), number));
    if (table->count >= table->bucket_count)
        grow(table);
    entry->number = number;
    link_entry(table, entry);
    table->count++;
}

void srd_table_remove(struct srd_table *table, struct srd_entry *entry)
{
    struct srd_entry **link = bucket_of(table, entry);

    SRD_ASSERT(srd_table_find(table, address_in(table, entry), entry->number) == entry);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

#ifdef SRD_ASSERTIONS
void srd_table_check(const struct srd_table *table, srd_entry_check_fn *check, const void *context)
{
    size_t count = 0;

    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct srd_entry *entry = table->buckets[i]; entry; entry = entry->next) {
            SRD_ASSERT(bucket_of(table, entry) == &table->buckets[i]);
            if (check)
                check(context, entry);
            count++;
        }
    }
    SRD_ASSERT(count == table->count);
}
#endif
