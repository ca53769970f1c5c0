/* A second thread, which does one task at a time beside the main one. */
#ifndef CLI_BACKGROUND_H
#define CLI_BACKGROUND_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Starts as all zero, and must not move once it has been given a task. */
typedef struct {
    pthread_t thread;
    sem_t given, done;
    bool started, busy;
    void (*task)(void *context);
    void *context;
} background;

/* Waits for the task before, and starts this one. If there is no thread to be had, does it. */
void background_run(background *worker, void (*task)(void *context), void *context);

void background_wait(background *worker);

/* Waits, and ends the thread. */
void background_close(background *worker);

#endif
