// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinds a traced program with guestcc's rules, and compares the stacks with the truth.
 *
 *   compare step COMMAND...	after each instruction from its SIGSTOP on, with the calls seen made
 *   compare COUNT COMMAND...	at COUNT moments, in each of its threads, with libdwfl
 */
#include <elfutils/libdwfl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "files/host.h"
#include "symbols/binary.h"
#include "unwind/unwind.h"

#define FRAMES 256

struct mapping {
	uint64_t start, end, offset;
	struct binary *binary;
};

static struct binaries *set;
static GArray *mappings;
static Dwfl *dwfl;
static pid_t child;
static unsigned int stacks, whole, equal, different, signalled;

static bool read_child(uint64_t addr, void *bytes, size_t len)
{
	return process_vm_readv(child, &(struct iovec){ bytes, len }, 1,
				&(struct iovec){ (void *)addr, len }, 1, 0) == len;
}

static int move_window(struct unwind_memory *memory, uint64_t addr)
{
	static uint8_t page[FILE_PAGE];

	*memory = (struct unwind_memory){ addr & -FILE_PAGE, FILE_PAGE, page, move_window };
	if (read_child(memory->start, page, FILE_PAGE))
		return 0;
	memory->len = 0;
	return GUESTCC_END_UNMAPPED;
}

static bool read_header(void *path, uint64_t offset, void *page)
{
	FILE *file = offset ? NULL : fopen(path, "r");
	bool read = file && fread(page, FILE_PAGE, 1, file);

	if (file)
		fclose(file);
	return read;
}

/* As in a cold guest, only a file's first page is in RAM. The rest comes from --guestmount. */
static struct binary *load(const struct mapping *mapping, char *path)
{
	struct guest_file file = { .path = path, .read_page = read_header, .ctx = path };
	g_autofree void *image = g_malloc(mapping->end - mapping->start);
	struct binary *binary;

	file.build_id = guest_file_build_id(&file);
	binary = binaries_find(set, &file);
	if (*path == '/')
		binary_load(binary, &file);
	else if (read_child(mapping->start, image, mapping->end - mapping->start))
		binary_load_image(binary, image, mapping->end - mapping->start);
	return binary;
}

static void learn_child(void)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf,
						  dwfl_build_id_find_debuginfo };
	g_autofree char *name = g_strdup_printf("/proc/%d/maps", child);
	char line[1024], path[1024], mode[5];
	FILE *maps = fopen(name, "r");
	struct mapping m;

	mappings = g_array_new(FALSE, FALSE, sizeof(m));
	while (maps && fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %1023s", &m.start, &m.end, mode,
			   &m.offset, path) != 5 ||
		    mode[2] != 'x')
			continue;
		m.binary = load(&m, path);
		g_array_append_val(mappings, m);
	}
	dwfl = dwfl_begin(&callbacks);
	if (!maps || fclose(maps) || dwfl_linux_proc_report(dwfl, child) ||
	    dwfl_report_end(dwfl, NULL, NULL) || dwfl_linux_proc_attach(dwfl, child, true))
		exit(2);
}

static const struct guestcc_rule *find_rule(struct unwind *unwind, uint64_t pc)
{
	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct mapping *m = &g_array_index(mappings, struct mapping, i);

		if (pc >= m->start && pc < m->end)
			return binary_rule(m->binary,
					   binary_address(m->binary, pc - m->start + m->offset));
	}
	return NULL;
}

static struct guestcc_regs registers_of(pid_t tid)
{
	struct user_regs_struct u = {};

	ptrace(PTRACE_GETREGS, tid, 0, &u);
	if (u.cs == 0x23)
		return (struct guestcc_regs){
			.pc = u.rip,
			.known = 0xff,
			.isa = GUESTCC_ISA_I386,
			.flags = GUESTCC_REGS_USER,
			.r = { u.rax, u.rcx, u.rdx, u.rbx, u.rsp, u.rbp, u.rsi, u.rdi },
		};
	return (struct guestcc_regs){
		.pc = u.rip,
		.known = 0xffff,
		.isa = GUESTCC_ISA_X86_64,
		.flags = GUESTCC_REGS_USER,
		.r = { u.rax, u.rdx, u.rcx, u.rbx, u.rsi, u.rdi, u.rbp, u.rsp, u.r8, u.r9, u.r10,
		       u.r11, u.r12, u.r13, u.r14, u.r15 },
	};
}

static int add_true_frame(Dwfl_Frame *frame, void *truth)
{
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	g_string_append_printf(truth, " %lx", pc);
	return ((GString *)truth)->len > 20 * FRAMES ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* @truth may leave out outer frames. */
static void compare(pid_t tid, const GString *truth)
{
	g_autoptr(GString) ours = g_string_new("");
	struct unwind_memory memory = { .move = move_window };
	uint64_t chain[GUESTCC_CHAIN_WORDS(FRAMES)];
	struct unwind unwind = { registers_of(tid), &memory, find_rule, .chain = chain,
				 .max_frames = FRAMES };
	enum guestcc_end end;
	bool alike;

	guestcc_unwind_start(&unwind);
	end = guestcc_unwind(&unwind);
	for (uint32_t i = 0; i < unwind.len; i++) {
		if (chain[i] < GUESTCC_MARK_MIN)
			g_string_append_printf(ours, " %lx", chain[i]);
	}
	alike = g_str_has_prefix(ours->str, truth->str) ||
		(end != GUESTCC_END_ROOT && g_str_has_prefix(truth->str, ours->str));
	equal += g_string_equal(ours, truth);
	if (!alike || end != GUESTCC_END_ROOT)
		fprintf(stderr, "ours (end %d):%s\ntruth:       %s\n", end, ours->str, truth->str);
	stacks++;
	whole += end == GUESTCC_END_ROOT;
	different += !alike;
	signalled += unwind.len - unwind.frames > 1;
}

/* Where execution goes on, and with what stack pointer, when a call or a signal handler returns. */
struct place {
	uint64_t pc, sp;
};

static void follow_calls(GArray *calls, struct place *before, bool entered_handler)
{
	struct guestcc_regs regs = registers_of(child);
	unsigned int word = regs.isa == GUESTCC_ISA_I386 ? 4 : 8;
	struct place now = { regs.pc, regs.r[word == 4 ? 4 : 7] }, back = { 0, now.sp + word };

	read_child(now.sp, &back.pc, word);
	if (entered_handler)
		g_array_prepend_val(calls, *before);
	if (entered_handler ||
	    (back.sp == before->sp && back.pc - before->pc < 8 && back.pc != now.pc))
		g_array_prepend_val(calls, back);
	else if (calls->len && !memcmp(calls->data, &now, sizeof(now)))
		g_array_remove_index(calls, 0);
	*before = now;
}

static void step_through(void)
{
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct place));
	struct place place = {};
	int status, signal = 0;

	waitpid(child, &status, WUNTRACED);
	ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL);
	kill(child, SIGCONT);
	learn_child();
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		g_autoptr(GString) truth = g_string_new("");

		follow_calls(calls, &place, signal);
		g_string_printf(truth, " %lx", place.pc);
		for (unsigned int i = 0; i < calls->len; i++)
			g_string_append_printf(truth, " %lx",
					       g_array_index(calls, struct place, i).pc);
		compare(child, truth);
		signal = WSTOPSIG(status) == SIGUSR1 || WSTOPSIG(status) == SIGUSR2 ?
				 WSTOPSIG(status) :
				 0;
		ptrace(PTRACE_SINGLESTEP, child, 0, (long)signal);
	}
}

static void sample_threads(void)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", child);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
	const char *name;

	while (tasks && (name = g_dir_read_name(tasks))) {
		g_autoptr(GString) truth = g_string_new("");
		pid_t tid = atoi(name);

		if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
		    waitpid(tid, NULL, __WALL) != tid)
			exit(2);
		dwfl_getthread_frames(dwfl, tid, add_true_frame, truth);
		compare(tid, truth);
		ptrace(PTRACE_DETACH, tid, 0, 0);
	}
}

/* Once it has run for a while, it has loaded its libraries. */
static void sample(int count)
{
	struct timespec used = {};
	clockid_t clock;

	clock_getcpuclockid(child, &clock);
	while (!used.tv_sec && used.tv_nsec < 100000000 && !waitpid(child, NULL, WNOHANG)) {
		usleep(10000);
		clock_gettime(clock, &used);
	}
	learn_child();
	for (; count; count--) {
		usleep(1000);
		sample_threads();
	}
	kill(child, SIGKILL);
}

int main(int argc, char **argv)
{
	struct host_files host;

	g_unsetenv("DEBUGINFOD_URLS");
	host_files_init(&host, &(struct host_options){ .guestmount = "/" });
	set = binaries_new(&host.opener, NULL, false);
	if (argc < 3 || !g_spawn_async(NULL, argv + 2, NULL,
				       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
				       NULL, &child, NULL))
		return 2;
	if (atoi(argv[1]))
		sample(atoi(argv[1]));
	else
		step_through();
	printf("%u %u %u %u %u\n", stacks, whole, equal, different, signalled);
	return 0;
}
