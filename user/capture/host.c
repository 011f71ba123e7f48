#include "capture/host.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/limits.h"
#include "capture/features.h"

/* Returns as much of a small file's first line as fits in a label. */
static struct label first_line(const char *path)
{
	CLEANUP(buffer_done) struct buffer contents = { 0 };
	struct label line = { "" };

	if (read_file(path, 4096, &contents) == 0) {
		const char *text = buffer_string(&contents);

		(void)snprintf(line.text, sizeof(line.text), "%.*s", (int)strcspn(text, "\n"),
			       text);
	}
	return line;
}

bool has_capture_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const uint64_t narrow = UINT64_C(1) << CAP_BPF | UINT64_C(1) << CAP_PERFMON;

	if (syscall(SYS_capget, &header, sets) < 0)
		return false;
	const uint64_t effective = (uint64_t)sets[1].effective << 32 | sets[0].effective;

	return (effective >> CAP_SYS_ADMIN & 1) || (effective & narrow) == narrow;
}

static bool is_in_user_namespace(void)
{
	const struct label map = first_line("/proc/self/uid_map");

	return map.text[0] && !strstr(map.text, "4294967295");
}

int describe_kernel(struct failure *finding)
{
	struct utsname system = { 0 };

	(void)uname(&system);
	return fail(finding, 0, "Linux %s on %s", system.release, system.machine);
}

int check_kernel_features(struct failure *finding)
{
	CLEANUP(buffer_done) struct buffer names = { 0 };
	struct kernel_features features;
	const int result = probe_kernel_features(&features, NULL);

	if (result < 0)
		return fail(finding, result, "cannot read " BTF_PATH ": %s", strerror(-result));
	if (missing_kernel_feature(&features))
		return fail(
			finding, -ENOSYS,
			"this kernel lacks %s; boot Linux 6.1 or later, or a kernel with its BPF features",
			missing_kernel_feature(&features));
	describe_kernel_features(&features, &names);
	return fail(finding, 0, "all that is needed%s%s", names.length ? ", and " : "",
		    buffer_string(&names));
}

int check_btf(struct failure *finding)
{
	struct stat status;

	if (stat(BTF_PATH, &status) == 0 && status.st_size > 0)
		return fail(finding, 0, BTF_PATH);
	return fail(finding, -ENOENT,
		    "the kernel has no BTF (" BTF_PATH " is missing); mount /sys, or boot a kernel "
		    "built with CONFIG_DEBUG_INFO_BTF=y");
}

/* Writes the path as one word of a shell command. */
static void add_shell_word(struct buffer *command, const char *path)
{
	for (const char *next = path; *next; next++) {
		if (ispunct((unsigned char)*next) ? !strchr("/._-+", *next) : *next == ' ')
			buffer_add_string(command, "\\");
		buffer_add_bytes(command, (struct bytes){ next, 1 });
	}
}

int explain_no_privileges(const char *about_sudo, struct failure *failure)
{
	CLEANUP(buffer_done) struct buffer remedy = { 0 };
	char executable[PATH_MAX] = { 0 };

	if (prctl(PR_CAPBSET_READ, CAP_BPF) == 0 || prctl(PR_CAPBSET_READ, CAP_PERFMON) == 0) {
		buffer_add_string(&remedy, "this container or service withholds them, so start it "
					   "with both (--cap-add BPF --cap-add PERFMON), as root");
	} else if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) {
		buffer_add_string(&remedy, "no_new_privs disables sudo and setcap here, so start "
					   "ptally as root, or with both as ambient capabilities");
	} else {
		const bool has_path =
			readlink("/proc/self/exe", executable, sizeof(executable) - 1) > 0;

		buffer_printf(&remedy,
			      "run ptally %s, or have an administrator grant them once: "
			      "sudo setcap cap_bpf,cap_perfmon=ep ",
			      about_sudo ? "as root" : "with sudo");
		add_shell_word(&remedy, has_path ? executable : "/path/to/ptally");
	}
	return fail(failure, -EPERM, "capturing needs root, or CAP_BPF and CAP_PERFMON%s%s; %s",
		    about_sudo ? ", and " : "", about_sudo ? about_sudo : "",
		    buffer_string(&remedy));
}

int check_privileges(struct failure *finding)
{
	if (is_in_user_namespace())
		return fail(
			finding, -EPERM,
			"BPF needs privileges that root in a user namespace lacks; run ptally on "
			"the host, with sudo");
	if (has_capture_privileges())
		return fail(finding, 0, "CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN");
	if (geteuid() == 0)
		return fail(finding, -EPERM,
			    "this root lacks CAP_BPF and CAP_PERFMON; grant them (for a container, "
			    "--cap-add BPF --cap-add PERFMON), or use sudo on the host");
	return explain_no_privileges(NULL, finding);
}

int check_lockdown(struct failure *finding)
{
	const struct label modes = first_line("/sys/kernel/security/lockdown");

	if (strstr(modes.text, "[confidentiality]"))
		return fail(
			finding, -EPERM,
			"kernel lockdown in confidentiality mode forbids reading kernel memory; "
			"boot with lockdown=integrity");
	return fail(finding, 0, "%s",
		    strstr(modes.text, "[integrity]") ? "integrity mode, which allows tracing" :
		    modes.text[0]		      ? "off" :
							"none reported");
}

int check_kernel(struct failure *failure)
{
	struct failure finding;
	int result = check_btf(&finding);

	if (result == 0)
		result = check_lockdown(&finding);
	if (result < 0)
		*failure = finding;
	return result;
}

int explain_load_error(int error, struct failure *failure)
{
	/* At a limit, libbpf can fail with an unrelated error, such as EINVAL or ESRCH. */
	const bool is_plain = error == -EMFILE || error == -ENOMEM || error == -EPERM;
	const int cause = is_plain ? error : (nearly_reached_limit() ?: error);
	struct failure finding;
	char remedy[96];

	if (check_kernel_features(&finding) == -ENOSYS)
		return fail(failure, -ENOSYS, "%s", finding.text);
	if (describe_limit(cause, remedy, sizeof(remedy)))
		return fail(failure, cause, "cannot load the BPF programs: %s", strerror(-cause));
	if (error == -ENOMEM || error == -E2BIG)
		return fail(
			failure, error,
			"no memory for the BPF maps; lower --max-tasks or --buffer-size, or raise "
			"the cgroup's memory limit");
	if (error == -EPERM)
		return fail(
			failure, error,
			"the kernel forbids loading BPF programs here; look for a seccomp filter, "
			"a security module or lockdown, or run ptally on the host");
	return fail(failure, error,
		    "the kernel refused the BPF programs (%s); it needs CONFIG_BPF_EVENTS and no "
		    "lockdown=confidentiality at boot, and PTALLY_DEBUG=1 shows its reasons",
		    strerror(-error));
}

int explain_fork_error(int error, const char *program, struct failure *failure)
{
	struct rlimit limit;

	if (error != -EAGAIN)
		return fail(failure, error, "cannot start %s: %s", program, strerror(-error));
	/* The kernel exempts root from RLIMIT_NPROC. */
	if (getuid() != 0 && getrlimit(RLIMIT_NPROC, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		return fail(failure, error,
			    "cannot start %s: too many processes; raise 'ulimit -u', which sets a "
			    "limit of %" PRIu64 ", or the cgroup's pids.max",
			    program, (uint64_t)limit.rlim_cur);
	return fail(failure, error,
		    "cannot start %s: too many processes; raise the limit in the cgroup's pids.max",
		    program);
}

uint32_t host_thread_count(void)
{
	const struct label load = first_line("/proc/loadavg");
	const char *slash = strchr(load.text, '/');

	return slash ? (uint32_t)strtoul(slash + 1, NULL, 10) : 0;
}

struct label host_boot_id(void)
{
	return first_line("/proc/sys/kernel/random/boot_id");
}
