// SPDX-License-Identifier: GPL-2.0
#include "execution.h"

#include <Zydis/Zydis.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define USER32_CS 0x23

/* By mnemonic and category, where the decoder under test goes by opcode. */
static enum insn_class classify(const ZydisDecodedInstruction *insn,
				const ZydisDecodedOperand *first)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return INSN_JMP;
	case ZYDIS_MNEMONIC_CALL:
		return INSN_CALL;
	case ZYDIS_MNEMONIC_RET:
		return INSN_RET;
	case ZYDIS_MNEMONIC_SYSCALL:
		return INSN_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
		return INSN_INT;
	case ZYDIS_MNEMONIC_SYSRET:
		return INSN_SYSRET;
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return INSN_IRET;
	case ZYDIS_MNEMONIC_VMRESUME:
		return INSN_VMENTRY;
	case ZYDIS_MNEMONIC_MOV:
		return first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				       first->reg.value == ZYDIS_REGISTER_CR3 ?
			       INSN_SET_CR3 :
			       INSN_PLAIN;
	default:
		return insn->meta.category == ZYDIS_CATEGORY_COND_BR ? INSN_JCC : INSN_PLAIN;
	}
}

struct insn insn_decode(uint64_t ip, const uint8_t *bytes, size_t len, int bits)
{
	ZydisDisassembledInstruction full;
	struct insn insn = { ip };

	if (ZYAN_FAILED(ZydisDisassembleIntel(bits == 64 ? ZYDIS_MACHINE_MODE_LONG_64 :
							   ZYDIS_MACHINE_MODE_LEGACY_32,
					      ip, bytes, len, &full)))
		errx(1, "no instruction at %#" PRIx64, ip);
	insn.len = full.info.length;
	insn.class = classify(&full.info, full.operands);
	if (insn.class >= INSN_JCC && insn.class <= INSN_CALL &&
	    full.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		ZydisCalcAbsoluteAddress(&full.info, full.operands, ip, &insn.target);
	return insn;
}

/* Each step goes from one process to the other and back, which is much faster on one CPU. */
static void stay_on_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static pid_t start(char **argv)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		personality(ADDR_NO_RANDOMIZE);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvpe(argv[0], argv, (char *[]){ NULL });
		_exit(127);
	}
	if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
		errx(1, "cannot trace %s", argv[0]);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL);
	return pid;
}

static GArray *read_mappings(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	FILE *file = fopen(path, "r");
	char line[1024], rights[5];

	while (file && fgets(line, sizeof(line), file)) {
		struct mapping m = {};

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %255s", &m.start,
			   &m.end, rights, &m.offset, m.path) == 5 &&
		    rights[2] == 'x' && (m.path[0] == '/' || !strcmp(m.path, "[vdso]")))
			g_array_append_val(mappings, m);
	}
	if (file)
		fclose(file);
	return mappings;
}

static struct insn *fetch(GHashTable *seen, pid_t pid, uint64_t ip, int bits)
{
	struct insn *known = g_hash_table_lookup(seen, &ip), insn;
	long words[2];

	if (known)
		return known;
	for (int i = 0; i < 2; i++)
		words[i] = ptrace(PTRACE_PEEKTEXT, pid, ip + i * sizeof(long), 0);
	insn = insn_decode(ip, (uint8_t *)words, sizeof(words), bits);
	g_hash_table_add(seen, known = g_memdup2(&insn, sizeof(insn)));
	return known;
}

struct execution *execution_record(const char *command, unsigned int steps_max)
{
	g_autoptr(GHashTable) seen =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct execution *run = g_new0(struct execution, 1);
	g_auto(GStrv) argv = NULL;
	struct insn *last = NULL;
	int status = 0;
	pid_t pid;

	if (!g_shell_parse_argv(command, NULL, &argv, NULL))
		errx(2, "bad command: %s", command);
	stay_on_cpu();
	pid = start(argv);
	g_strlcpy(run->comm, basename(argv[0]), sizeof(run->comm));
	run->steps = g_array_new(false, false, sizeof(struct insn));
	while (status >> 16 != PTRACE_EVENT_EXIT && run->steps->len < steps_max) {
		struct user_regs_struct regs;
		struct insn *insn;

		if (ptrace(PTRACE_GETREGS, pid, 0, &regs))
			err(1, "lost %s", argv[0]);
		run->bits = regs.cs == USER32_CS ? 32 : 64;
		insn = fetch(seen, pid, regs.rip, run->bits);
		if (insn != last || insn->class != INSN_PLAIN) /* a REP stops at each round */
			g_array_append_val(run->steps, *insn);
		last = insn;
		ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
		waitpid(pid, &status, 0);
	}
	run->mappings = read_mappings(pid);
	kill(pid, SIGKILL);
	ptrace(PTRACE_CONT, pid, 0, 0);
	waitpid(pid, &status, 0);
	return run;
}

static void save_array(const GArray *array, FILE *file)
{
	fwrite(&array->len, sizeof(array->len), 1, file);
	fwrite(array->data, g_array_get_element_size((GArray *)array), array->len, file);
}

static GArray *load_array(size_t size, FILE *file)
{
	GArray *array = g_array_new(false, false, size);
	unsigned int len;

	if (!fread(&len, sizeof(len), 1, file) ||
	    fread(g_array_set_size(array, len)->data, size, len, file) != len)
		errx(1, "a kept execution is cut");
	return array;
}

struct execution *execution_record_once(const char *command, unsigned int steps_max,
					const char *cache)
{
	g_autofree char *path = g_strdup_printf("%s/%x-%u", cache, g_str_hash(command), steps_max);
	FILE *file = fopen(path, "r");
	struct execution *run;

	if (file) {
		run = g_new(struct execution, 1);
		if (!fread(run, sizeof(*run), 1, file))
			errx(1, "%s is empty", path);
		run->steps = load_array(sizeof(struct insn), file);
		run->mappings = load_array(sizeof(struct mapping), file);
	} else {
		run = execution_record(command, steps_max);
		file = fopen(path, "w");
		if (!file)
			err(1, "%s", path);
		fwrite(run, sizeof(*run), 1, file);
		save_array(run->steps, file);
		save_array(run->mappings, file);
	}
	fclose(file);
	return run;
}
