/* C11 threads, by way of POSIX threads. librdkafka uses the former, which glibc implements out of
 * ThreadSanitizer's sight: it would crash on such a thread, and know nothing of such a lock. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

#define MUTEX(mutex) ((pthread_mutex_t *)(mutex))
#define CONDITION(condition) ((pthread_cond_t *)(condition))

struct start {
    thrd_start_t function;
    void *arg;
};

static int result_of(int error) {
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static void *run(void *arg) {
    struct start start = *(struct start *)arg;
    free(arg);
    return (void *)(intptr_t)start.function(start.arg); // NOLINT(performance-no-int-to-ptr)
}

int thrd_create(thrd_t *thread, thrd_start_t function, void *arg) {
    struct start *start = malloc(sizeof *start);
    *start = (struct start){function, arg};
    return result_of(pthread_create(thread, NULL, run, start));
}

int thrd_join(thrd_t thread, int *result) {
    void *returned = NULL;
    int error = pthread_join(thread, &returned);
    if (result != NULL) *result = (int)(intptr_t)returned;
    return result_of(error);
}

int mtx_init(mtx_t *mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (type & mtx_recursive) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return result_of(pthread_mutex_init(MUTEX(mutex), &attributes));
}

int mtx_lock(mtx_t *mutex) {
    return result_of(pthread_mutex_lock(MUTEX(mutex)));
}

int mtx_unlock(mtx_t *mutex) {
    return result_of(pthread_mutex_unlock(MUTEX(mutex)));
}

void mtx_destroy(mtx_t *mutex) {
    pthread_mutex_destroy(MUTEX(mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex) {
    return result_of(pthread_cond_wait(CONDITION(condition), MUTEX(mutex)));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until) {
    return result_of(pthread_cond_timedwait(CONDITION(condition), MUTEX(mutex), until));
}
