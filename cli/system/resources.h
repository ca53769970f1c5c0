/* The memory that the system has for this process, in bytes. */
#ifndef CLI_RESOURCES_H
#define CLI_RESOURCES_H

/* What is free, or a container's limit if that is less. */
double memory_available(void);

/* What ulimit leaves beside so many threads; infinite without a limit. Under one, this also makes
 * later threads take less. */
double memory_left_by_ulimit(double n_threads);

#endif
