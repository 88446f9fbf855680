// SPDX-License-Identifier: GPL-2.0
#include "kmod/recorded.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/scoped.h"
#include "recording/reader.h"

void recorder_start(struct recorder *recorder, const char *fmt, ...)
{
	g_autofree char *words = NULL, *line = NULL;
	g_auto(GStrv) argv = NULL;
	siginfo_t ended = {};
	va_list args;

	*recorder = (struct recorder){};
	snprintf(recorder->path, sizeof(recorder->path), "/dev/shm/%d-%x.data", getpid(),
		 g_random_int());
	snprintf(recorder->log_path, sizeof(recorder->log_path), "/dev/shm/%d-%x.log", getpid(),
		 g_random_int());
	va_start(args, fmt);
	words = g_strdup_vprintf(fmt, args);
	va_end(args);
	line = g_strdup_printf("guestcc record -o %s %s", recorder->path, words);
	argv = g_strsplit(line, " ", -1);
	recorder->pid = MUST(fork());
	if (!recorder->pid) {
		dup2(MUST(creat(recorder->log_path, 0600)), STDERR_FILENO);
		MUST(execvp(argv[0], argv));
	}
	/* The worker is started only after attaching. */
	while (!recorder_worker(recorder) &&
	       !waitid(P_PID, recorder->pid, &ended, WEXITED | WNOHANG | WNOWAIT) && !ended.si_pid)
		usleep(20000);
}

pid_t recorder_worker(const struct recorder *recorder)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%d/task/%d/children", recorder->pid, recorder->pid);
	g_autofree char *children = NULL;

	return g_file_get_contents(path, &children, NULL, NULL) ? strtol(children, NULL, 10) : 0;
}

int recorder_wait(struct recorder *recorder)
{
	SCOPED_FD log = -1;
	int status = 0;

	waitpid(recorder->pid, &status, 0);
	recorder->pid = 0;
	log = open(recorder->log_path, O_RDONLY);
	if (read_full(log, recorder->log, sizeof(recorder->log) - 1) > 0)
		printf("# %s", recorder->log);
	return recorder->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void recorder_release(struct recorder *recorder)
{
	if (recorder->pid) {
		kill(recorder->pid, SIGKILL);
		waitpid(recorder->pid, NULL, 0);
	}
	unlink(recorder->path);
	unlink(recorder->log_path);
}

struct comparison {
	struct sink sink;
	struct profile profile;
	const struct tinyvm *vms;
	unsigned int vm_count, max_frames;
	struct tally *tally;
};

static bool stack_is_right(struct comparison *c, const struct tinyvm *vm,
			   const struct sample *sample)
{
	enum space space = vm->config.user ? SPACE_GUEST_USER : SPACE_GUEST_KERNEL;
	struct tinyvm_chain chain;
	unsigned int seen = 0;

	tinyvm_expect(&vm->config, sample->vcpu, &chain);
	for (uint32_t id = sample->stack; id; id = profile_stack(&c->profile, id)->callers) {
		const struct frame *frame =
			profile_frame(&c->profile, profile_stack(&c->profile, id)->frame);

		if (frame->space >= SPACE_EXIT && !seen && sample->activity >= ACTIVITY_EXIT)
			continue;
		if (frame->space != space || seen > chain.count ||
		    (seen ? frame->addr != chain.returns[seen - 1] :
			    frame->addr < chain.leaf_start || frame->addr >= chain.leaf_end))
			return false;
		seen++;
	}
	return seen == MIN(chain.count + 1, c->max_frames) &&
	       (sample->activity >= ACTIVITY_EXIT ||
		(sample->activity == ACTIVITY_GUEST_USER) == vm->config.user);
}

static int compare_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct comparison *c = (struct comparison *)sink;
	pid_t pid = profile_vm(&c->profile, profile_task(&c->profile, sample->task)->vm)->pid;

	c->tally->samples++;
	c->tally->activities[sample->activity]++;
	c->tally->period_ns = profile_event(&c->profile, sample->event)->period_ns;
	for (unsigned int i = 0; i < c->vm_count; i++) {
		const struct tinyvm *vm = &c->vms[i];

		if (vm->pid != pid || (uint32_t)sample->vcpu >= vm->config.vcpus)
			continue;
		if (sample->time < vm->shared->arrived_at[sample->vcpu]) {
			c->tally->early++;
			continue;
		}
		if (sample->activity == ACTIVITY_EXIT && sample->end == GUESTCC_END_NO_STATE &&
		    !g_strcmp0(getenv("MACHINE"), "vmx")) {
			c->tally->unloaded++;
			continue;
		}
		if (sample->host_tid != vm->shared->tids[sample->vcpu] ||
		    !stack_is_right(c, vm, sample))
			continue;
		c->tally->right++;
		c->tally->right_by_vcpu[i][sample->vcpu]++;
		c->tally->ends[sample->end]++;
	}
	return 0;
}

static int add_losses(struct sink *sink, const struct vcpu_time *time, struct error *err)
{
	for (int i = 0; i < LOSS_COUNT; i++)
		((struct comparison *)sink)->tally->lost[i] += time->lost[i];
	return 0;
}

bool recorder_tally(const struct recorder *recorder, const struct tinyvm *vms,
		    unsigned int vm_count, unsigned int max_frames, struct tally *tally)
{
	struct comparison c = {
		{ compare_sample, add_losses }, {}, vms, vm_count, max_frames, tally
	};
	SCOPED_FD fd = open(recorder->path, O_RDONLY);
	char magic[sizeof(RECORDING_MAGIC) - 1];
	struct error err = { "no recording" };
	struct names names = {};
	bool opened;

	*tally = (struct tally){};
	opened = read_full(fd, magic, sizeof(magic)) == sizeof(magic) &&
		 recording_has_magic(magic, sizeof(magic)) &&
		 !recording_read(fd, recorder->path, &c.profile, &names, &c.sink, &err);
	profile_release(&c.profile);
	if (!opened)
		printf("# %s\n", err.text);
	printf("# %lu samples, %lu right, %lu lost to a full ring, %lu to missing ticks\n",
	       tally->samples, tally->right, tally->lost[LOSS_RING_FULL],
	       tally->lost[LOSS_NO_TICK]);
	return opened;
}
