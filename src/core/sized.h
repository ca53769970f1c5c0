/* The public structs that start with their own size, so that they can grow. */
#ifndef BMX_SIZED_H
#define BMX_SIZED_H

#include "bellmix/status.h"

/* Copies the caller's struct, which starts with its size, over ours, which holds the defaults.
 * A null `theirs` leaves the defaults. `name` is the struct's type, for the message. */
bmx_status bmx_import(void *ours, size_t size, const void *theirs, const char *name);

/* Fills as much of the caller's struct as its size says from ours. */
bmx_status bmx_export(void *theirs, const void *ours, size_t size, const char *name);

/* Fills the caller's struct of `their_size` bytes with defaults, and with that size. */
void bmx_fill_defaults(void *theirs, size_t their_size, const void *ours, size_t size);

#endif
