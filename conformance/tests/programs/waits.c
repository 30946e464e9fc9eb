/* waits NAME SECONDS: lets that long pass in one of the ways that Linux has, checks the results of
 * the calls, and prints the milliseconds that passed. Without arguments it lists the names. It runs
 * on the real kernel as it does under the supervisor. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition)
#define SECOND INT64_C(1000000000)

static time_t seconds;
static struct timespec span;
static char **arguments;
static int64_t start;
static int ends[2];
static atomic_int flag;

static void expect(int holds, const char *text)
{
    if (!holds) {
        printf("not so: %s (%s)\n", text, strerror(errno));
        exit(EXIT_FAILURE);
    }
}

static int64_t now(clockid_t clock)
{
    struct timespec time;

    (void)clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int is_over(void)
{
    return now(CLOCK_MONOTONIC) >= start + seconds * SECOND;
}

static struct timespec deadline(clockid_t clock)
{
    int64_t time = now(clock) + seconds * SECOND;

    return (struct timespec){time / SECOND, time % SECOND};
}

static void finish(void)
{
    printf("%ld\n", (long)((now(CLOCK_MONOTONIC) - start) / 1000000));
    exit(EXIT_SUCCESS);
}

static void on_signal(int signal)
{
    flag = signal;
}

static void catch_alarm(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
    alarm((unsigned)seconds);
}

static sigset_t block(int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static pthread_t spawn(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    EXPECT(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static void *tell_later(void *semaphore)
{
    nanosleep(&span, NULL);
    flag = 1;
    EXPECT(write(ends[1], "x", 1) == 1);
    if (semaphore)
        sem_post(semaphore);
    return NULL;
}

static int epoll_on(int descriptor)
{
    int set = epoll_create1(0);

    EXPECT(epoll_ctl(set, EPOLL_CTL_ADD, descriptor,
                     &(struct epoll_event){EPOLLIN | EPOLLET, {0}}) == 0);
    return set;
}

static int epoll_once(int set, int milliseconds)
{
    return epoll_wait(set, &(struct epoll_event){0}, 1, milliseconds);
}

static void by_nanosleep(void)
{
    EXPECT(nanosleep(&(struct timespec){0, SECOND}, NULL) == -1 && errno == EINVAL);
    EXPECT(syscall(SYS_nanosleep, &span, NULL) == 0);
}

static void by_absolute_sleep(void)
{
    struct timespec end = deadline(CLOCK_REALTIME);

    EXPECT(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &end, NULL) == 0);
}

static void by_interrupted_sleep(void)
{
    struct timespec rest;

    catch_alarm(SA_RESTART);
    EXPECT(nanosleep(&(struct timespec){seconds + 5, SECOND / 2}, &rest) == -1 && errno == EINTR);
    EXPECT(flag == SIGALRM && (rest.tv_sec == 5 || rest.tv_sec == 4));
}

static void by_poll(void)
{
    struct pollfd watch[] = {{ends[0], POLLIN, POLLIN}, {-1, POLLIN, POLLIN}, {999, POLLIN, 0}};

    EXPECT(poll(watch, 3, -1) == 1 && watch[2].revents == POLLNVAL);
    EXPECT(poll(watch, 2, (int)seconds * 1000) == 0 && !watch[0].revents && !watch[1].revents);
}

static void by_ppoll_with_a_mask(void)
{
    sigset_t none = block(SIGALRM);

    sigemptyset(&none);
    catch_alarm(SA_RESTART);
    EXPECT(ppoll(NULL, 0, NULL, &none) == -1 && errno == EINTR && flag == SIGALRM);
}

static void by_select(void)
{
    struct timeval timeout = {seconds + 5, 500000};
    fd_set reads;
    fd_set errors;

    FD_ZERO(&reads);
    FD_SET(ends[0], &reads);
    errors = reads;
    spawn(tell_later, NULL);
    EXPECT(select(ends[0] + 1, &reads, NULL, &errors, &timeout) == 1);
    EXPECT(FD_ISSET(ends[0], &reads) && !FD_ISSET(ends[0], &errors));
    EXPECT(timeout.tv_sec == 5 || timeout.tv_sec == 4);
}

static void by_epoll(void)
{
    int set = epoll_on(ends[0]);

    EXPECT(write(ends[1], "x", 1) == 1 && epoll_once(set, -1) == 1);
    EXPECT(epoll_once(set, (int)seconds * 1000) == 0);
}

static void by_timerfd(void)
{
    int timer = timerfd_create(CLOCK_REALTIME, 0);
    int copy = dup(timer);
    struct itimerspec setting = {.it_value = deadline(CLOCK_REALTIME)};
    uint64_t count = 0;

    EXPECT(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) == 0 && close(timer) == 0);
    EXPECT(timerfd_gettime(copy, &setting) == 0 && setting.it_value.tv_sec >= seconds - 1);
    EXPECT(read(copy, &count, sizeof count) == sizeof count && count == 1);
}

static void by_periodic_timerfd(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    struct itimerspec setting = {{0, SECOND / 10}, {0, SECOND / 10}};
    int set = epoll_on(timer);
    uint64_t count = 0;

    EXPECT(timerfd_settime(timer, 0, &setting, NULL) == 0 && epoll_once(set, -1) == 1);
    EXPECT(timerfd_settime(timer, 0, &setting, NULL) == 0 && read(timer, &count, 8) == -1);
    EXPECT(usleep(350000) == 0 && read(timer, &count, sizeof count) == sizeof count && count >= 3);
    EXPECT(close(timer) == 0 && epoll_once(set, (int)seconds * 1000 - 450) == 0);
}

static void by_interval_timer(void)
{
    struct itimerval setting = {{0, 500000}, {0, 500000}};
    struct itimerval old;

    catch_alarm(0);
    EXPECT(setitimer(ITIMER_REAL, &setting, &old) == 0 && old.it_value.tv_sec >= seconds - 1);
    for (time_t i = 0; i < 2 * seconds; i++)
        EXPECT(pause() == -1 && errno == EINTR);
}

static void post(union sigval semaphore)
{
    sem_post(semaphore.sival_ptr);
}

static void by_posix_timer(void)
{
    sem_t done;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &done};
    timer_t timer;

    event.sigev_notify_function = post;
    sem_init(&done, 0, 0);
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value = span}, NULL) == 0);
    EXPECT(sem_wait(&done) == 0 && timer_delete(timer) == 0);
}

static void by_sigtimedwait(void)
{
    sigset_t set = block(SIGUSR1);

    EXPECT(raise(SIGUSR1) == 0 && sigtimedwait(&set, NULL, &span) == SIGUSR1);
    EXPECT(sigtimedwait(&set, NULL, &span) == -1 && errno == EAGAIN);
}

static void by_signalfd(void)
{
    sigset_t set = block(SIGALRM);
    int signals = signalfd(-1, &set, 0);
    struct signalfd_siginfo info;

    catch_alarm(0);
    EXPECT(epoll_once(epoll_on(signals), -1) == 1);
    EXPECT(read(signals, &info, sizeof info) == sizeof info && info.ssi_signo == SIGALRM);
}

static void by_restarted_read(void)
{
    char byte;

    catch_alarm(SA_RESTART);
    ualarm(1000, 0);
    spawn(tell_later, NULL);
    EXPECT(read(ends[0], &byte, 1) == 1);
}

static void by_restarted_semaphore(void)
{
    sem_t done;

    sem_init(&done, 0, 0);
    catch_alarm(SA_RESTART);
    ualarm(1000, 0);
    spawn(tell_later, &done);
    EXPECT(sem_wait(&done) == 0);
}

static void by_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec end = deadline(CLOCK_REALTIME);

    pthread_mutex_lock(&mutex);
    // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con36-c,cert-con54-cpp)
    EXPECT(pthread_cond_timedwait(&condition, &mutex, &end) == ETIMEDOUT);
}

static long futex(void *word, int operation, long value, const void *fourth, void *other, int last)
{
    return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, fourth, other, last);
}

static void by_futex(void)
{
    EXPECT(futex(&flag, FUTEX_WAIT, 1, NULL, NULL, 0) == -1 && errno == EAGAIN);
    EXPECT(futex(&flag, FUTEX_WAIT, 0, &span, NULL, 0) == -1 && errno == ETIMEDOUT);
}

static void *requeue_and_wake(void *unused)
{
    static int other = 5;

    nanosleep(&span, NULL);
    EXPECT(syscall(SYS_futex, &flag, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, &other, 0) == 1);
    EXPECT(futex(&flag, FUTEX_WAKE, 1, NULL, NULL, 0) == 0);
    EXPECT(syscall(SYS_futex, &flag, FUTEX_WAKE_OP_PRIVATE, 1, 1, &other,
                   FUTEX_OP(FUTEX_OP_ADD, 2, FUTEX_OP_CMP_GT, 4)) == 1 &&
           other == 7);
    return unused;
}

static void by_requeued_futex(void)
{
    pthread_t waker = spawn(requeue_and_wake, NULL);

    EXPECT(futex(&flag, FUTEX_WAIT, 0, NULL, NULL, 0) == 0 && pthread_join(waker, NULL) == 0);
}

static void *lock(void *mutex)
{
    EXPECT(pthread_mutex_lock(mutex) == 0 && is_over());
    return NULL;
}

static void by_priority_inheritance(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mutex, &attributes);
    pthread_mutex_lock(&mutex);
    pthread_t locker = spawn(lock, &mutex);

    nanosleep(&span, NULL);
    EXPECT(pthread_mutex_unlock(&mutex) == 0 && pthread_join(locker, NULL) == 0);
}

static void by_receive_timeout(void)
{
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    struct timeval timeout = {seconds, 0};

    EXPECT(setsockopt(udp, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    EXPECT(recv(udp, &timeout, 1, 0) == -1 && errno == EAGAIN);
}

static void by_child(void)
{
    sem_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    sem_init(shared, 1, 0);
    if (fork() == 0)
        _exit(tell_later(shared) ? 0 : 7);
    EXPECT(sem_wait(shared) == 0 && wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

static void by_spawned_program(void)
{
    char *words[] = {arguments[0], "nanosleep", arguments[2], NULL};
    char text[32];

    EXPECT(dup3(STDOUT_FILENO, 99, O_CLOEXEC) == 99 && dup2(ends[1], STDOUT_FILENO) >= 0);
    EXPECT(posix_spawn(NULL, words[0], NULL, NULL, words, environ) == 0);
    EXPECT(dup2(99, STDOUT_FILENO) >= 0 && close(ends[1]) == 0);
    EXPECT(read(ends[0], text, sizeof text) > 0);
    EXPECT(read(ends[0], text, sizeof text) == 0);
    EXPECT(wait(NULL) > 0);
}

static void by_killed_child(void)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(pthread_join(spawn(tell_later, NULL), NULL) + pause());
    nanosleep(&span, NULL);
    EXPECT(kill(child, SIGKILL) == 0 && wait(&status) == child && WTERMSIG(status) == SIGKILL);
}

static void *outlive(void *first)
{
    EXPECT(pthread_join(*(pthread_t *)first, NULL) == 0);
    nanosleep(&span, NULL);
    finish();
    return NULL;
}

static void by_outliving_the_first_thread(void)
{
    static pthread_t first;

    first = pthread_self();
    spawn(outlive, &first);
    pthread_exit(NULL);
}

static void *execute(void *unused)
{
    execl(arguments[0], arguments[0], "nanosleep", arguments[2], (char *)NULL);
    return unused;
}

static void by_exec_in_a_thread(void)
{
    pthread_join(spawn(execute, NULL), NULL);
}

static void *drain_later(void *unused)
{
    static char bytes[1 << 16];

    nanosleep(&span, NULL);
    while (read(ends[0], bytes, sizeof bytes) > 0)
        continue;
    return unused;
}

static void by_full_pipe(void)
{
    static char bytes[1 << 20];

    spawn(drain_later, NULL);
    EXPECT(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
}

static void by_every_clock(void)
{
    struct timespec standard;
    struct timespec raw;
    struct timeval day;
    int64_t coarse = now(CLOCK_MONOTONIC_COARSE);
    int64_t calendar = now(CLOCK_REALTIME) / SECOND;
    clock_t ticks = times(&(struct tms){0});

    nanosleep(&span, NULL);
    EXPECT(timespec_get(&standard, TIME_UTC) && gettimeofday(&day, NULL) == 0);
    EXPECT(syscall(SYS_clock_gettime, CLOCK_REALTIME, &raw) == 0);
    const int64_t passed[] = {
        standard.tv_sec - calendar,
        raw.tv_sec - calendar,
        day.tv_sec - calendar,
        time(NULL) - calendar,
        (now(CLOCK_MONOTONIC_COARSE) - coarse) / SECOND,
        (times(&(struct tms){0}) - ticks) / sysconf(_SC_CLK_TCK),
    };

    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        EXPECT(labs(passed[i] - seconds) <= 2);
    EXPECT(clock_gettime(100, &raw) == -1 && errno == EINVAL);
}

static void by_spinning_on_the_clock(void)
{
    while (!is_over())
        continue;
}

static void by_spinning_on_a_socket(void)
{
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    char byte;

    catch_alarm(0);
    while (!flag)
        recv(udp, &byte, 1, MSG_DONTWAIT);
}

static void by_spinning_on_what_is_ready(void)
{
    catch_alarm(0);
    while (!flag)
        poll(&(struct pollfd){ends[1], POLLOUT, 0}, 1, -1);
}

static void by_spinning_with_yields(void)
{
    spawn(tell_later, NULL);
    while (!flag)
        sched_yield();
}

static void by_spinning_on_memory(void)
{
    spawn(tell_later, NULL);
    while (!flag)
        continue;
    EXPECT(read(ends[0], &(char){0}, 1) == 1);
}

#define WAY(name) {#name, by_##name}

static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {
    WAY(nanosleep),
    WAY(absolute_sleep),
    WAY(interrupted_sleep),
    WAY(poll),
    WAY(ppoll_with_a_mask),
    WAY(select),
    WAY(epoll),
    WAY(timerfd),
    WAY(periodic_timerfd),
    WAY(interval_timer),
    WAY(posix_timer),
    WAY(sigtimedwait),
    WAY(signalfd),
    WAY(restarted_read),
    WAY(restarted_semaphore),
    WAY(condition),
    WAY(futex),
    WAY(requeued_futex),
    WAY(priority_inheritance),
    WAY(receive_timeout),
    WAY(child),
    WAY(spawned_program),
    WAY(killed_child),
    WAY(outliving_the_first_thread),
    WAY(exec_in_a_thread),
    WAY(full_pipe),
    WAY(every_clock),
    WAY(spinning_on_the_clock),
    WAY(spinning_on_a_socket),
    WAY(spinning_on_what_is_ready),
    WAY(spinning_with_yields),
    WAY(spinning_on_memory),
};

int main(int argc, char **argv)
{
    arguments = argv;
    seconds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    span.tv_sec = seconds;
    start = now(CLOCK_MONOTONIC);
    EXPECT(pipe2(ends, O_CLOEXEC) == 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        if (argc != 3) {
            puts(ways[i].name);
        } else if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            finish();
        }
    }
    return argc == 3 ? EXIT_FAILURE : EXIT_SUCCESS;
}
