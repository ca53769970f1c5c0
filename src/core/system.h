/* Every call into the operating system that standard C lacks. */
#ifndef BMX_SYSTEM_H
#define BMX_SYSTEM_H

#include "bellmix/status.h"

/* A steady clock. */
double bmx_seconds(void);

/* Lets another thread have this core. */
void bmx_yield(void);

void bmx_before_fork(void (*handler)(void));

/* Makes the file at `path` hold these bytes, or leaves it as it was. A symbolic link is followed,
 * permissions are kept, and a device or pipe is simply written to. */
bmx_status bmx_replace_file(const char *path, const void *bytes, size_t size);

#endif
