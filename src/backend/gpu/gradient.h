/* Gradients on a GPU. */
#ifndef BMX_GPU_GRADIENT_H
#define BMX_GPU_GRADIENT_H

#include "backend/gradient.h"

/* As in bmx_backend. */
bmx_status bmx_session_gradient(bmx_session *session, const bmx_mixture *mixture,
                                const bmx_gradient *gradient);

#endif
