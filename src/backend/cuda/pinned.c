#include <pthread.h>
#include <stdlib.h>

#include "backend/cuda/runtime.h"
#include "core/memory.h"

enum {
    SMALLEST = 1 << 16,
    LARGEST_KEPT = 16 << 20,
    MAX_IN_FLIGHT = 24 << 20, /* past this, wait for a copy rather than lock more memory */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bmx_pinned *areas; /* least recently returned first */

/* Takes an idle area off the list, or else the oldest if enough are being sent. */
static bmx_pinned *find_area(int device, size_t size)
{
    bmx_pinned **idle = NULL, **oldest = NULL;
    size_t in_flight = 0;
    pthread_mutex_lock(&lock);
    for (bmx_pinned **link = &areas; *link && !idle; link = &(*link)->next) {
        if ((*link)->device != device || (*link)->size < size)
            continue;
        idle = cudaEventQuery((*link)->sent) == cudaSuccess ? link : NULL;
        oldest = oldest ? oldest : link;
        in_flight += (*link)->size;
    }
    bmx_pinned **chosen = idle || in_flight < MAX_IN_FLIGHT ? idle : oldest;
    bmx_pinned *found = chosen ? *chosen : NULL;
    if (found)
        *chosen = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

static void destroy(bmx_pinned *area)
{
    if (area->sent) {
        cudaEventSynchronize(area->sent);
        cudaEventDestroy(area->sent);
    }
    cudaFreeHost(area->memory);
    free(area);
}

cudaError_t bmx_pinned_take(int device, size_t size, bmx_pinned **area)
{
    *area = find_area(device, size);
    if (*area)
        return cudaEventSynchronize((*area)->sent);
    bmx_pinned *made = bmx_alloc_zero(1, sizeof *made);
    if (!made)
        return cudaErrorMemoryAllocation;
    made->device = device;
    made->size = size > LARGEST_KEPT ? size : SMALLEST;
    while (made->size < size)
        made->size *= 2;
    cudaError_t code = cudaMallocHost(&made->memory, made->size);
    if (code == cudaSuccess)
        code = cudaEventCreateWithFlags(&made->sent, cudaEventDisableTiming);
    if (code == cudaSuccess)
        *area = made;
    else
        destroy(made);
    return code;
}

void bmx_pinned_return(bmx_pinned *area)
{
    pthread_mutex_lock(&lock);
    bmx_pinned **link = &areas;
    while (*link)
        link = &(*link)->next;
    area->next = NULL;
    *link = area;
    pthread_mutex_unlock(&lock);
}

void bmx_pinned_trim(void)
{
    pthread_mutex_lock(&lock);
    for (bmx_pinned **link = &areas; *link;) {
        bmx_pinned *area = *link;
        if (area->size > LARGEST_KEPT && cudaEventQuery(area->sent) == cudaSuccess) {
            *link = area->next;
            destroy(area);
        } else {
            link = &area->next;
        }
    }
    pthread_mutex_unlock(&lock);
}
