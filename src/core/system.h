/* Every call into the operating system that standard C lacks. */
#ifndef BMX_SYSTEM_H
#define BMX_SYSTEM_H

#include "bellmix/status.h"

/* A steady clock. */
double bmx_seconds(void);

/* Lets another thread have this core. */
void bmx_yield(void);

/* Sleeps for about a tenth of a millisecond. */
void bmx_nap(void);

/* Starts a thread that is never joined, and that leaves signals to the program's own threads. */
bool bmx_start_thread(void *(*run)(void *argument), void *argument);

typedef struct {
    double seconds;           /* of CPU time */
    long sleeps, preemptions; /* how often it left its core: by choice, and not */
} bmx_thread_usage;

/* The calling thread's, so far. */
bmx_thread_usage bmx_own_usage(void);

/* Asks for a large block to get large pages, whose first use is much cheaper. */
void bmx_prefer_large_pages(void *memory, size_t size);

void bmx_in_forked_child(void (*handler)(void));

typedef void (*bmx_any_fn)(void);

/* A function of a shared library, which stays loaded. If it is null, `why` says why, until this
 * thread's next call. */
bmx_any_fn bmx_load_function(const char *library, const char *name, const char **why);

/* What bmx_replace_file() promises. */
bmx_status bmx_write_whole_file(const char *path, const void *bytes, size_t size);

#endif
