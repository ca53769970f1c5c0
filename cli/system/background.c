#include "system/background.h"

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* a signal came */
        continue;
}

static void *serve(void *context)
{
    background *worker = context;
    for (await(&worker->given); worker->task; await(&worker->given)) {
        worker->task(worker->context);
        sem_post(&worker->done);
    }
    return NULL;
}

void background_run(background *worker, void (*task)(void *context), void *context)
{
    background_wait(worker);
    if (!worker->started) {
        sem_init(&worker->given, 0, 0);
        sem_init(&worker->done, 0, 0);
        worker->started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    }
    if (!worker->started) {
        task(context);
        return;
    }
    worker->task = task;
    worker->context = context;
    worker->busy = true;
    sem_post(&worker->given);
}

void background_wait(background *worker)
{
    if (worker->busy)
        await(&worker->done);
    worker->busy = false;
}

void background_close(background *worker)
{
    if (!worker->started)
        return;
    background_wait(worker);
    worker->task = NULL;
    sem_post(&worker->given);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->given);
    sem_destroy(&worker->done);
    worker->started = false;
}
