/* Every call into the operating system that standard C lacks. */
#ifndef BMX_SYSTEM_H
#define BMX_SYSTEM_H

#include "bellmix/status.h"

/* A steady clock. */
double bmx_seconds(void);

/* Lets another thread have this core. */
void bmx_yield(void);

void bmx_before_fork(void (*handler)(void));
void bmx_in_forked_child(void (*handler)(void));

typedef void (*bmx_any_fn)(void);

/* A function of a shared library, which stays loaded. If it is null, `why` says why, until this
 * thread's next call. */
bmx_any_fn bmx_load_function(const char *library, const char *name, const char **why);

/* What bmx_replace_file() promises. */
bmx_status bmx_write_whole_file(const char *path, const void *bytes, size_t size);

#endif
