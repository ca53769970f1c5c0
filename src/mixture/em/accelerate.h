/* The accelerators, and what they remember. */
#ifndef BMX_MIXTURE_ACCELERATE_H
#define BMX_MIXTURE_ACCELERATE_H

#include "mixture/em/driver.h"

typedef struct {
    bmx_accelerator accelerator;
    double reach; /* grows while candidates are accepted, and lengthens the steps; 0 at first */
    double step;  /* of the latest candidate */
    bmx_model *earlier[2];
    size_t n_earlier;
    double *scratch;          /* [d] */
    const bmx_job *sample;    /* null, or the surrogate's, */
    bmx_accelerator ordinary; /* and what that falls back on */
} bmx_acceleration;

extern const bmx_accelerator bmx_squarem, bmx_momentum;

/* Picks the accelerator that suits models of this one's shape. Close it whatever this returns. */
bmx_status bmx_acceleration_open(bmx_acceleration *a, const bmx_model *model, double reach);
void bmx_acceleration_close(bmx_acceleration *a);

#endif
