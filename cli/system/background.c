#include "system/background.h"

#include "support/memory.h"

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* a signal came */
        continue;
}

static void *serve(void *context)
{
    background *helper = context;
    for (await(&helper->given); helper->task; await(&helper->given)) {
        helper->task(helper->context);
        sem_post(&helper->done);
    }
    return NULL;
}

void background_run(background *helper, void (*task)(void *context), void *context)
{
    background_wait(helper);
    if (!helper->started) {
        sem_init(&helper->given, 0, 0);
        sem_init(&helper->done, 0, 0);
        if (pthread_create(&helper->thread, NULL, serve, helper) != 0)
            allocated(NULL);
        helper->started = true;
    }
    helper->task = task;
    helper->context = context;
    helper->busy = task != NULL;
    sem_post(&helper->given);
}

void background_wait(background *helper)
{
    if (helper->busy)
        await(&helper->done);
    helper->busy = false;
}

void background_close(background *helper)
{
    if (!helper->started)
        return;
    background_run(helper, NULL, NULL);
    pthread_join(helper->thread, NULL);
    sem_destroy(&helper->given);
    sem_destroy(&helper->done);
    helper->started = false;
}
