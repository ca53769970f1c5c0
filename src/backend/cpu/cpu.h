/* The CPU back end. */
#ifndef BMX_CPU_H
#define BMX_CPU_H

#include "backend/backend.h"

extern const bmx_backend bmx_cpu_backend;
extern const bmx_tensor_ops bmx_cpu_tensor_ops;

#endif
