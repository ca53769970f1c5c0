/* Gradients on the CPU. */
#ifndef BMX_CPU_GRADIENT_H
#define BMX_CPU_GRADIENT_H

#include "backend/gradient.h"

/* What a task needs to sum the terms of its rows' gradients. Arrays are in the results' type. */
typedef struct bmx_gradient_terms {
    const double *floors;
    const void *responsibilities; /* [n][k] */
    const void *mahalanobis;      /* [n][k] for Student's t, or else null */
    void *out;                    /* [n][d] */
} bmx_gradient_terms;

/* As in bmx_backend. */
bmx_status bmx_cpu_gradient(bmx_session *session, const bmx_mixture *mixture,
                            const bmx_gradient *gradient);

#endif
