/* How much memory the command may use, and what a fit needs of that beside its rows. */
#ifndef CLI_BUDGET_H
#define CLI_BUDGET_H

#include "bellmix/fit.h"

/* --memory or, if that is 0, half of what is available; never more than ulimit leaves. */
size_t memory_allowed(size_t requested, const bmx_compute *compute);

/* The most bytes that one array may take if it must be held whole: more than any block needs. */
size_t memory_for_whole_array(size_t requested);

/* An estimate, from above: the program, bmx_fit_memory() and the threads' scratch. */
size_t memory_of_fit(const bmx_fit_options *fit, const bmx_rows *rows, const bmx_compute *compute);

#endif
