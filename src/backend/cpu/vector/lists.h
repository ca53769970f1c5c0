/* Each component's list of the chunk's rows that matter to it. */
#ifndef BMX_VECTOR_LISTS_H
#define BMX_VECTOR_LISTS_H

#include "backend/cpu/vector/plan.h"

INLINE uint16_t *list_rows(const plan *p, const worker *w, size_t j)
{
    return w->list_rows + j * p->list_capacity;
}

INLINE real *list_values(const plan *p, const worker *w, size_t j)
{
    return w->list_values + j * p->list_capacity;
}

INLINE void list_add(const plan *p, const worker *w, size_t j, size_t row, real value)
{
    const size_t at = w->list_sizes[j]++;
    list_rows(p, w, j)[at] = (uint16_t)row;
    list_values(p, w, j)[at] = value;
}

/* Writes `first` plus the place of each set bit, of `lanes`, without a branch; then some rubbish.
 * Returns how many bits were set. */
INLINE size_t write_places(uint16_t *to, size_t first, uint64_t bits, size_t lanes)
{
    typedef uint8_t bytes __attribute__((vector_size(8)));
    typedef uint16_t words __attribute__((vector_size(16)));
    size_t count = 0;
    UNROLL
    for (size_t lane = 0; lane < lanes; lane += 8) {
        const unsigned byte = bits >> lane & 0xff;
        bytes places;
        memcpy(&places, bmx_set_bits[byte], sizeof places);
        const words rows = __builtin_convertvector(places, words) + (uint16_t)(first + lane);
        memcpy(to + count, &rows, sizeof rows);
        count += (size_t)__builtin_popcount(byte);
    }
    return count;
}

#endif
