#include "core/sized.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

static bmx_status size_of(const void *theirs, size_t limit, const char *name, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size <= sizeof *size || *size > limit)
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "%s.size is %zu, but the struct has %zu bytes in this version of bellmix",
                        name, *size, limit);
    return BMX_OK;
}

bmx_status bmx_import(void *ours, size_t size, const void *theirs, const char *name)
{
    size_t given = 0;
    const bmx_status status = theirs ? size_of(theirs, size, name, &given) : BMX_OK;
    if (status == BMX_OK && theirs)
        memcpy(ours, theirs, given);
    memcpy(ours, &size, sizeof size);
    return status;
}

bmx_status bmx_export(void *theirs, const void *ours, size_t size, const char *name)
{
    size_t given = 0;
    const bmx_status status = size_of(theirs, size, name, &given);
    if (status == BMX_OK)
        bmx_fill_defaults(theirs, given, ours, size);
    return status;
}

void bmx_fill_defaults(void *theirs, size_t their_size, const void *ours, size_t size)
{
    if (!theirs || their_size < sizeof their_size)
        return;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, bmx_min(their_size, size));
    memcpy(theirs, &their_size, sizeof their_size);
}
