/* Many sets of rows, each to be summed by itself under one mixture. */
#ifndef BMX_BACKEND_SETS_H
#define BMX_BACKEND_SETS_H

#include "backend/backend.h"

/* The mixture is diag or spherical, and the sums are diag, about its means. */
struct bmx_sets {
    const bmx_rows *rows; /* [n_sets] checked, of one type, without weights; some may be empty */
    size_t n_sets;
    const bmx_compute *compute;
    const bmx_mixture *mixture;
    const bmx_pass *pass;
    /* Gets the sums of each set that has rows, on any thread and in any order. */
    bool (*take)(size_t set, const bmx_sums *sums, void *context);
    void *context;
};

#endif
