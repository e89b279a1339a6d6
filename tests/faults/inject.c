/* inject map|thread|write|descriptor COMMAND...
 *
 * Runs the command with one kind of system call failing as the plan says, and exits as a shell
 * would for it. The runtime makes its calls directly, so this works by seccomp and ptrace.
 * Spared are the loader's calls, gnuplot, advice other than a guard, and a write to standard error
 * or to a pipe. */
#include "tests/faults/plan.h"

#include <elf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { MAX_CALLS = 16, CANNOT_RUN = 125, GUARD_INSTALL = 102 };

static const struct kind {
    const char *name;
    int error;
    int calls[MAX_CALLS]; /* ends at 0 */
} kinds[] = {
    {"map", ENOMEM, {SYS_mmap, SYS_mremap, SYS_mprotect, SYS_madvise}},
    {"thread", EAGAIN, {SYS_clone, SYS_clone3, SYS_vfork, SYS_timer_create}},
    {"write",
     ENOSPC,
     {SYS_write, SYS_writev, SYS_pwrite64, SYS_fsync, SYS_fdatasync, SYS_fallocate, SYS_ftruncate,
      SYS_rename, SYS_renameat2, SYS_link, SYS_mkdir, SYS_sendto, SYS_sendmsg}},
    {"descriptor",
     EMFILE,
     {SYS_openat, SYS_pipe2, SYS_eventfd2, SYS_epoll_create1, SYS_socket, SYS_memfd_create,
      SYS_signalfd4, SYS_pidfd_open, SYS_accept4, SYS_socketpair}},
};

static bool stop_at(const struct kind *kind)
{
    struct sock_filter program[2 * MAX_CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (const int *call = kind->calls; *call; call++) {
        program[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *call, 0, 1);
        program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
    }
    program[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}) == 0;
}

/* Libraries are mapped below the loader, so its exact size does not matter. */
static bool is_in_loader(pid_t thread, uintptr_t pc)
{
    enum { LOADER_BYTES = 1 << 20 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/auxv", thread);
    FILE *vector = fopen(path, "r");
    Elf64_auxv_t entry = {0};
    while (vector && entry.a_type != AT_BASE && fread(&entry, sizeof entry, 1, vector)) {
    }
    if (vector)
        fclose(vector);
    return entry.a_type == AT_BASE && pc - entry.a_un.a_val < LOADER_BYTES;
}

static bool is_spared(pid_t thread, const struct user_regs_struct *registers)
{
    char path[64], program[4096] = "";
    snprintf(path, sizeof path, "/proc/%d/exe", thread);
    if (readlink(path, program, sizeof program - 1) < 0 || strstr(program, "/gnuplot"))
        return true;
    if (registers->orig_rax == SYS_madvise)
        return registers->rdx != GUARD_INSTALL;
    if (registers->orig_rax != SYS_write && registers->orig_rax != SYS_writev)
        return is_in_loader(thread, registers->rip);
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread, (int)registers->rdi);
    return registers->rdi == STDERR_FILENO || stat(path, &file) != 0 || !S_ISREG(file.st_mode);
}

static void judge_call(pid_t thread, const struct kind *kind, struct plan *plan)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) != 0 || is_spared(thread, &registers) ||
        !plan_fails(plan, registers.orig_rax))
        return;
    registers.orig_rax = -1;
    registers.rax = -kind->error;
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}

static int supervise(pid_t child, const struct kind *kind)
{
    struct plan *plan = plan_open();
    int status;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread == child)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            continue;
        }
        int event = status >> 16;
        if (event == PTRACE_EVENT_SECCOMP)
            judge_call(thread, kind, plan);
        ptrace(PTRACE_CONT, thread, NULL, (long)(event ? 0 : WSTOPSIG(status)));
    }
    return CANNOT_RUN;
}

static int run(const struct kind *kind, char **command)
{
    int gate[2];
    pid_t child = pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        if (read(gate[0], &(char){0}, 1) == 1 && stop_at(kind))
            execv(command[0], command);
        _exit(CANNOT_RUN);
    }
    long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                   PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL;
    if (child > 0 && ptrace(PTRACE_SEIZE, child, NULL, options) == 0 && write(gate[1], "", 1) == 1)
        return supervise(child, kind);
    perror("inject");
    if (child > 0)
        kill(child, SIGKILL);
    return CANNOT_RUN;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            return run(&kinds[i], argv + 2);
    fputs("usage: inject map|thread|write|descriptor COMMAND...\n", stderr);
    return CANNOT_RUN;
}
