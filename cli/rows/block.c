#include "rows/block.h"

#include <string.h>

#include "support/memory.h"

static void *copy(void *array, size_t *capacity, const void *from, size_t size)
{
    array = grow(array, capacity, size, 1);
    return size > 0 ? memcpy(array, from, size) : array;
}

void input_copy_block(const input *in, input_block *block)
{
    const table *source = in->table;
    const size_t n_starts = source->n_kept_cells ? source->n_kept_cells + 1 : 0;
    block->n_rows = source->n_rows;
    block->n_kept = source->kept.count;
    block->complete = copy(block->complete, &block->complete_capacity, in->complete,
                           source->n_rows * sizeof(bool));
    block->kept_text =
        copy(block->kept_text, &block->text_capacity, source->kept_text, source->n_kept_bytes);
    block->kept_starts = copy(block->kept_starts, &block->starts_capacity, source->kept_starts,
                              n_starts * sizeof(size_t));
    block->values = copy(block->values, &block->values_capacity, in->rows.data,
                         in->rows.n_rows * in->rows.stride * dtype_size(in->rows.dtype));
    block->rows = in->rows;
    block->rows.data = block->values;
    point_at_errors(&block->rows);
    block->rows.weights = NULL;
}

void input_block_free(input_block *block)
{
    free(block->complete);
    free(block->kept_text);
    free(block->kept_starts);
    free(block->values);
}
