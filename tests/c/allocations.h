/* Makes the library's allocations fail on demand. The program is linked with --wrap for each. */
#ifndef BMX_TEST_ALLOCATIONS_H
#define BMX_TEST_ALLOCATIONS_H

#include "support.h"

void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);

static _Atomic long countdown = -1; /* the allocation that finds it 0 fails */

void *__wrap_malloc(size_t size)
{
    return countdown-- == 0 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return countdown-- == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return countdown-- == 0 ? NULL : __real_realloc(old, size);
}

/* Evaluates `call` with its first allocation failing, then its second, and so on until it has no
 * more. It must make at least `least`. The sanitised build also sees any leak. */
#define assert_each_failure_reported(call, least)                                                  \
    for (long attempt = 0, reached = true; reached; attempt++) {                                   \
        countdown = attempt;                                                                       \
        const bmx_status result = (call);                                                          \
        reached = countdown < 0;                                                                   \
        countdown = -1;                                                                            \
        assert_refused(result, reached ? BMX_ERR_MEMORY : BMX_OK,                                  \
                       reached ? "out of memory" : NULL);                                          \
        assert_true(reached || attempt >= (least));                                                \
    }

#endif
