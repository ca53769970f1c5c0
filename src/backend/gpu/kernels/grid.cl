/* From a thread's number to its place in the operands. */

typedef struct {
    uint64_t innermost; /* the index in that loop */
    int64_t offsets[3];
} spot;

/* Divides by multiplying, as Granlund and Montgomery do; exact for an index under 2^63. */
FUNCTION spot locate(const bmx_grid *grid, uint64_t index)
{
    spot found = {0, {0, 0, 0}};
    UNROLL
    for (uint32_t a = 0; a < BMX_MOST_LOOPS; a++) {
        const bool is_last = a + 1 == grid->depth;
        uint64_t own = index;
        if (!is_last) {
            index = (mul_hi(index, grid->inverses[a]) + index) >> grid->shifts[a];
            own -= index * grid->lengths[a];
        }
        if (a == 0)
            found.innermost = own;
        UNROLL
        for (uint32_t operand = 0; operand < 3; operand++)
            found.offsets[operand] += (int64_t)own * grid->steps[operand][a];
        if (is_last)
            break;
    }
    return found;
}
