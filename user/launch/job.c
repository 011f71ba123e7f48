#include "launch/job.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"
#include "capture/host.h"

/* What the child sends to ptally if it cannot run the command. */
struct exec_failure {
	int32_t error;
	int32_t is_from_exec; /* If this is zero, changing the user failed. */
};

static int find_user(const char *name, struct job_user *user, struct failure *failure)
{
	const struct passwd *account = getpwnam(name);
	uint64_t uid = 0;
	const bool is_number = !account && parse_count(name, &uid) == 0 && uid < UINT32_MAX;

	account = is_number ? getpwuid((uid_t)uid) : account;
	if (!account && !is_number)
		return fail(failure, -ENOENT, "no user '%s'; give --user a name or a uid", name);
	user->uid = account ? account->pw_uid : (uid_t)uid;
	user->gid = account ? account->pw_gid : (gid_t)uid;
	if (geteuid() != 0)
		return user->uid == getuid() ?
			       0 :
			       fail(failure, -EPERM, "--user needs root; run ptally with sudo");
	user->name = strdup(account ? account->pw_name : name);
	user->home = strdup(account ? account->pw_dir : "/");
	return user->name && user->home ? 0 : -ENOMEM;
}

static void list_inherited_fds(struct job *job)
{
	DIR *directory = opendir("/proc/self/fd");
	uint64_t fd;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (parse_count(entry->d_name, &fd) == 0 && fd > STDERR_FILENO &&
		    (int)fd != dirfd(directory))
			(void)vector_push(&job->inherited_fds, (int)fd);
	closedir(directory);
}

int job_prepare(struct job *job, const char *user, struct failure *failure)
{
	sigset_t on_large_file;

	*job = (struct job){ .signal_fd = -1, .start_fd = -1 };
	list_inherited_fds(job);
	/* Restore the default, because no child can be waited for while SIGCHLD is ignored. */
	(void)sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
			&job->inherited_on_child);
	/* Block SIGXFSZ, so that a write past 'ulimit -f' fails and does not kill ptally. */
	sigemptyset(&on_large_file);
	sigaddset(&on_large_file, SIGXFSZ);
	(void)sigprocmask(SIG_BLOCK, &on_large_file, &job->inherited_mask);
	return user ? find_user(user, &job->user, failure) : 0;
}

static bool become_user(const struct job_user *user)
{
	return initgroups(user->name, user->gid) == 0 && setgid(user->gid) == 0 &&
	       setuid(user->uid) == 0 && setenv("HOME", user->home, 1) == 0 &&
	       setenv("USER", user->name, 1) == 0 && setenv("LOGNAME", user->name, 1) == 0;
}

/* Runs in the child. It waits for the start byte, and then executes the command. */
__attribute__((noreturn)) static void run_child(const struct job *job, int start_fd,
						char *const *argv)
{
	struct exec_failure report = { 0 };
	char start_byte;

	if (read_all(start_fd, &start_byte, sizeof(start_byte)) < 0)
		_exit(STATUS_OWN_FAILURE);
	if (job->sends_stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		_exit(STATUS_OWN_FAILURE);
	if (!job->user.name || become_user(&job->user)) {
		(void)sigaction(SIGCHLD, &job->inherited_on_child, NULL);
		(void)sigprocmask(SIG_SETMASK, &job->inherited_mask, NULL);
		execvp(argv[0], argv);
		report.is_from_exec = true;
	}
	report.error = errno;
	(void)write_all(start_fd, &report, sizeof(report));
	_exit(STATUS_OWN_FAILURE);
}

int job_fork(struct job *job, char *const *argv, struct failure *failure)
{
	static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL,
					     SIGTRAP, SIGSYS, SIGABRT };
	sigset_t signals;
	int start_sockets[2];

	/*
	 * Block every signal but those of a crash, and read them from a signalfd. With no handlers
	 * installed, the child has only its mask to restore.
	 */
	sigfillset(&signals);
	for (size_t at = 0; at < ARRAY_SIZE(crash_signals); at++)
		sigdelset(&signals, crash_signals[at]);
	(void)sigprocmask(SIG_BLOCK, &signals, NULL);
	job->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (job->signal_fd < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, start_sockets) < 0)
		return fail(failure, -errno, "cannot start the command: %s", strerror(errno));
	CLEANUP_CLOSE int child_end = start_sockets[1];

	job->start_fd = start_sockets[0];
	const pid_t pid = fork();

	if (pid < 0)
		return explain_fork_error(-errno, "the command", failure);
	if (pid == 0) {
		(void)close(job->start_fd);
		run_child(job, child_end, argv);
	}
	job->pid = pid;
	return 0;
}

/* Waits for a child that never ran the command, and gives the job this status. */
static void reap(struct job *job, int status)
{
	while (waitpid(job->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	job->has_ended = true;
	job->status = status;
}

int job_exec(struct job *job, const char *program, struct failure *failure)
{
	CLEANUP_CLOSE int start_fd = move_fd(&job->start_fd);
	struct exec_failure report;

	job->start_ns = clock_ns(CLOCK_BOOTTIME);
	/* A successful exec closes the other end of the socket, so no report arrives. */
	if (write_all(start_fd, "", 1) < 0 || read_all(start_fd, &report, sizeof(report)) < 0)
		return 0;
	if (!report.is_from_exec) {
		reap(job, STATUS_OWN_FAILURE);
		return fail(failure, -report.error, "cannot become user %s: %s", job->user.name,
			    strerror(report.error));
	}
	reap(job, report.error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE);
	if (report.error == ENOENT && !strchr(program, '/'))
		return fail(failure, -ENOENT, "cannot run '%s': not found on PATH", program);
	return fail(failure, -report.error, "cannot run '%s': %s", program, strerror(report.error));
}

void job_close_shared_fds(struct job *job, bool keeps_stdout)
{
	CLEANUP_CLOSE int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

	VECTOR_FOR_EACH(fd, &job->inherited_fds)
		closep(fd);
	(void)dup2(null_fd, STDIN_FILENO);
	if (!keeps_stdout)
		(void)dup2(null_fd, STDOUT_FILENO);
}

static bool is_job_control_stop(int signal_number)
{
	return signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU;
}

static int open_terminal(void)
{
	return open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

/* Returns the terminal's foreground process group, or -1 if there is no terminal. */
static pid_t foreground_group(void)
{
	CLEANUP_CLOSE int fd = open_terminal();

	return fd < 0 ? -1 : tcgetpgrp(fd);
}

/*
 * Delivers a blocked signal to ptally itself. The shell sees only ptally, so ptally has to stop or
 * die by the same signal as the command.
 */
static void raise_unblocked(int signal_number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal_number);
	(void)raise(signal_number);
	(void)sigprocmask(SIG_UNBLOCK, &only, NULL);
	(void)sigprocmask(SIG_BLOCK, &only, NULL);
}

/*
 * Stops ptally along with the command, so that the shell takes the terminal back. The exception is
 * a SIGSTOP to a command in the background: whoever sent it will continue the command alone.
 */
static void stop_with_command(struct job *job, int signal_number)
{
	const pid_t foreground = foreground_group();
	const bool has_terminal = foreground > 0 && foreground == getpgid(job->pid);

	if (!is_job_control_stop(signal_number) && !job->was_told_to_stop && !has_terminal &&
	    foreground != getpgrp())
		return;
	job->was_told_to_stop = false;
	job->took_terminal |= has_terminal && foreground != getpgrp();
	raise_unblocked(signal_number);
}

/*
 * Continues a command that has a process group of its own, and gives it the terminal if it had it.
 * The shell's `fg` does this only for ptally's group.
 */
static void continue_command_group(const struct job *job)
{
	CLEANUP_CLOSE int fd = job->took_terminal ? open_terminal() : -1;

	if (fd >= 0 && tcgetpgrp(fd) == getpgrp())
		(void)tcsetpgrp(fd, job->pid);
	(void)killpg(job->pid, SIGCONT);
}

/* Handles each stop of the command, and stores its status once it has ended. */
static void check_child(struct job *job)
{
	int status;

	while (!job->has_ended && wait4(job->pid, &status, WNOHANG | WUNTRACED, &job->usage) > 0) {
		if (WIFSTOPPED(status)) {
			stop_with_command(job, WSTOPSIG(status));
			continue;
		}
		job->has_ended = true;
		job->end_ns = clock_ns(CLOCK_BOOTTIME);
		job->wait_status = (uint32_t)status;
		job->died_of_sigint = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
		job->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		job->is_interrupted |= job->end_request && job->status == 128 + job->end_request;
	}
}

static bool asks_to_end(int signal_number)
{
	struct sigaction action;

	/* Under nohup SIGHUP is ignored, but a blocked signal still reaches the signalfd. */
	if (signal_number == SIGHUP)
		return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
	return signal_number == SIGINT || signal_number == SIGTERM || signal_number == SIGQUIT;
}

/* Notes what a signal asks for, and forwards it unless the command has received it too. */
static void handle_signal(struct job *job, const struct signalfd_siginfo *info)
{
	const int signal_number = (int)info->ssi_signo;
	/* A signal from ptally itself, such as SIGPIPE, results from a failed write. */
	const bool is_own = (pid_t)info->ssi_pid == getpid() && info->ssi_code == SI_USER;
	const bool is_hang_up_for_leader = signal_number == SIGHUP && getsid(0) == getpid();
	/*
	 * A signal from the terminal (a positive code) or from the command went to the whole
	 * process group. The exceptions are an alarm, and a hang-up that went to ptally as the
	 * session's leader.
	 */
	const bool reached_command = info->ssi_code > 0 ?
					     !is_hang_up_for_leader && signal_number != SIGALRM :
					     (pid_t)info->ssi_pid == job->pid;

	if (signal_number == SIGCHLD || is_own)
		return;
	job->saw_ctrl_c |= signal_number == SIGINT && info->ssi_code > 0;
	if (asks_to_end(signal_number)) {
		/*
		 * A running command may handle any of these and go on, so until it has ended only
		 * SIGTERM counts as a request for ptally to end.
		 */
		job->is_interrupted |= job->has_ended || signal_number == SIGTERM;
		job->end_request = signal_number;
	}
	if (job->has_ended) {
		if (is_job_control_stop(signal_number))
			raise_unblocked(signal_number);
		return;
	}
	job->was_told_to_stop |= is_job_control_stop(signal_number);
	if (signal_number == SIGCONT && getpgid(job->pid) == job->pid)
		continue_command_group(job);
	else if (!reached_command || getpgid(job->pid) != getpgrp())
		(void)kill(job->pid, signal_number);
}

void job_watch_signals(struct job *job)
{
	struct signalfd_siginfo info;

	while (read(job->signal_fd, &info, sizeof(info)) == sizeof(info))
		handle_signal(job, &info);
	check_child(job);
}

void job_done(struct job *job)
{
	sigset_t mask = job->inherited_mask;

	if (job->start_fd >= 0) {
		closep(&job->start_fd);
		if (job->pid)
			reap(job, STATUS_OWN_FAILURE);
	}
	if (job->signal_fd >= 0) {
		/*
		 * Discard pending signals. They were meant for the command, and must not kill
		 * ptally before it prints the report.
		 */
		for (struct signalfd_siginfo info; read(job->signal_fd, &info, sizeof(info)) > 0;)
			continue;
		closep(&job->signal_fd);
		sigaddset(&mask, SIGPIPE);
		sigaddset(&mask, SIGXFSZ);
		sigaddset(&mask, SIGTTOU);
		(void)sigprocmask(SIG_SETMASK, &mask, NULL);
	}
	vector_done(&job->inherited_fds);
	free(MOVE_POINTER(job->user.name));
	free(MOVE_POINTER(job->user.home));
}

int job_exit_status(const struct job *job, bool has_failed)
{
	/* A parent outside our session is not an interactive shell, and expects an exit status. */
	if (job->saw_ctrl_c && job->died_of_sigint && getppid() && getsid(getppid()) == getsid(0))
		raise_unblocked(SIGINT);
	return job->status == 0 && has_failed ? STATUS_OWN_FAILURE : job->status;
}
