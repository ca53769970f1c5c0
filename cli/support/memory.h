/* Allocation. Without memory the command says so and exits, so none of these returns null. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include <stdlib.h>

/* Passes on what another library allocated. */
void *allocated(void *memory) __attribute__((returns_nonnull));

/* Zeroed memory for `count` items. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes an array of `*capacity` items, which may be null, hold at least `count`. */
void *grow(void *array, size_t *capacity, size_t count, size_t size)
    __attribute__((returns_nonnull));

char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

static inline void release(void *variable)
{
    free(*(void **)variable);
}

/* For a pointer whose memory is freed when its block is left. */
#define OWNED __attribute__((cleanup(release)))

/* Frees `count` strings and their array, which may be null. */
void free_texts(char **texts, size_t count);

#endif
