#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

#include "core/system.h"

/* glibc keeps blocks of up to this many bytes for each thread, but its calloc() passes them by. */
enum { SMALL_BLOCK = 1024 };

enum { LARGE_BLOCK = 4 << 20 }; /* holds a whole large page */

void bmx_copy_rows(const bmx_rows *rows, const size_t *indices, size_t count, void *out)
{
    const size_t width = bmx_dtype_size(rows->dtype), size = rows->n_columns * width;
    for (size_t i = 0; i < count; i++)
        memcpy((char *)out + i * size, (const char *)rows->data + indices[i] * rows->stride * width,
               size);
}

void bmx_copy_errors(const bmx_rows *rows, const size_t *indices, size_t count, void *out)
{
    const bmx_rows errors = bmx_errors_of(rows);
    if (rows->error_kind && out)
        bmx_copy_rows(&errors, indices, count, out);
}

static void *paged(void *memory, size_t bytes)
{
    if (memory && bytes >= LARGE_BLOCK)
        bmx_prefer_large_pages(memory, bytes);
    return memory;
}

void *bmx_alloc(size_t count, size_t size)
{
    const size_t bytes = bmx_mul(count, size);
    return bytes > PTRDIFF_MAX ? NULL : paged(malloc(bytes ? bytes : 1), bytes);
}

void *bmx_alloc_zero(size_t count, size_t size)
{
    const size_t bytes = bmx_mul(count, size);
    if (bytes > SMALL_BLOCK)
        return bytes > PTRDIFF_MAX ? NULL : paged(calloc(bytes, 1), bytes);
    void *volatile memory = bmx_alloc(bytes, 1); /* or compilers would make calloc() of this */
    return memory ? memset(memory, 0, bytes) : NULL;
}

bool bmx_arena_reserve(bmx_arena *arena, bmx_block *block)
{
    const size_t size = bmx_add(arena->used, BMX_ARENA_ALIGNMENT);
    if (size > block->size) {
        free(block->memory);
        block->memory = bmx_alloc(size, 1);
        block->size = block->memory ? size : 0;
    }
    if (!block->memory)
        return false;
    arena->base = (char *)block->memory + -(uintptr_t)block->memory % BMX_ARENA_ALIGNMENT;
    arena->used = 0;
    return true;
}
