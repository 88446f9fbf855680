// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>

#include "collect/worker.h"
#include "guest/regions.h"

#define RETRY_NS (5 * NS_PER_SECOND)
#define RETIRED_NS (30 * NS_PER_SECOND) /* longer than any sample waits to be read */
#define RETIRED_MAX 1024

static size_t read_ram(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len)
{
	struct collected_vm *vm = (struct collected_vm *)ram;

	return session_read(vm->session, vm->id, gpa, buffer, len);
}

static void say(void *ctx, const char *line)
{
	struct collected_vm *vm = ctx;

	notice(&vm->worker->notices, "%s: %s", vm->vmm.name, line);
}

struct collected_vm *vm_new(struct worker *worker, struct session *session,
			    const struct guestcc_who *who)
{
	struct collected_vm *vm = g_new(struct collected_vm, 1);
	struct request request = { REQUEST_VMM, who->pid, .open.vm = ++worker->totals.vms };
	struct reply reply;

	*vm = (struct collected_vm){
		.worker = worker,
		.session = session,
		.id = who->vm,
		.serial = request.open.vm,
		.notices = { say, vm },
		.machine = worker->machine,
		.retired = g_ptr_array_new_with_free_func((GDestroyNotify)region_free),
		.roots = g_array_new(false, false, sizeof(struct task_root)),
		.learning.credit_us = ALLOWANCE_BURST_US,
		.refreshing.credit_us = ALLOWANCE_BURST_US,
	};
	guest_ram_init(&vm->ram, read_ram);
	channel_ask(worker->requests, &request, &reply);
	vm->vmm = reply.ret == -ENOENT && *reply.vmm.name ? reply.vmm : session->vmm;
	vm->vmm.pid = who->pid;
	vmm_code_init(&vm->vmm_code, &worker->host, who->pid, worker->names.options->guest_code);
	return vm;
}

static void drop_kernel(struct collected_vm *vm)
{
	if (!vm->kernel)
		return;
	plan_withdraw(vm);
	processes_release(&vm->processes);
	kernel_release(vm->kernel);
	g_clear_pointer(&vm->kernel, g_free);
	g_ptr_array_set_size(vm->retired, 0);
	vm->task_key = 0;
	vm->root_found_at = 0;
}

static bool has_given_names(const struct collected_vm *vm)
{
	const struct name_options *given = vm->worker->names.options;

	return given->elfs || given->kallsyms || given->guest_code;
}

void vm_free(struct collected_vm *vm)
{
	if (vm->worker->client->leaving)
		vm->worker->client->leaving(vm->worker->client, vm);
	if (!vm->boots && !has_given_names(vm) && *vm->failure.text)
		notice(&vm->notices, "no names, for %s; give its code with --elf or --guestvmlinux",
		       vm->failure.text);
	drop_kernel(vm);
	plan_withdraw(vm);
	binaries_forget_vm(vm->worker->binaries, vm->serial);
	vmm_code_release(&vm->vmm_code);
	guest_ram_release(&vm->ram);
	g_ptr_array_unref(vm->retired);
	g_array_unref(vm->roots);
	g_free(vm);
}

void vm_set_time(struct collected_vm *vm, uint64_t now)
{
	if (vm->now == now)
		return;
	vm->now = now;
	guest_ram_refresh(&vm->ram);
	if (vm->kernel)
		processes_set_time(&vm->processes, now);
	while (vm->retired->len > RETIRED_MAX ||
	       (vm->retired->len &&
		((struct region *)*vm->retired->pdata)->retired_at + RETIRED_NS < now))
		g_ptr_array_remove_index(vm->retired, 0);
	if (vm->retry_at && vm->retry_at < now && !vm->kernel) {
		vm->retry_at = 0;
		vm->failed_anchor = 0;
		plan_withdraw(vm);
	}
}

static bool read_regions(struct collected_vm *vm)
{
	guint had = vm->retired->len;
	bool broken, changed = regions_refresh(vm->kernel, vm->retired, &broken);

	for (guint i = had; i < vm->retired->len; i++)
		((struct region *)vm->retired->pdata[i])->retired_at = vm->now;
	/* A list that the guest is changing can look broken once. */
	if (broken && !vm->said_broken) {
		changed |= regions_refresh(vm->kernel, vm->retired, &vm->said_broken);
		if (vm->said_broken)
			notice(&vm->notices,
			       "its list of modules or BPF programs is damaged, so some have no names");
	}
	vm->regions_read_at = vm->now;
	return changed;
}

static void adopt_kernel(struct collected_vm *vm, struct kernel *kernel)
{
	struct collect_client *client = vm->worker->client;

	vm->kernel = kernel;
	vm->boots++;
	vm->kernel_checked_at = vm->now;
	vm->failed_anchor = 0;
	vm->retry_at = 0;
	processes_init(&vm->processes, kernel, vm->worker->binaries, vm->serial);
	processes_set_time(&vm->processes, vm->now);
	read_regions(vm);
	plan_upload(vm);
	vm->first_plan = vm->plan;
	if (client->learnt)
		client->learnt(client, vm);
}

/* Firmware is not Linux either, so that is said only in the end, and only if no kernel came. */
static void note_failure(struct collected_vm *vm, const struct guestcc_cpu *cpu, int ret,
			 const struct error *err)
{
	if (ret != -ENOENT && !has_given_names(vm) && strcmp(err->text, vm->failure.text) != 0)
		notice(&vm->notices, "no kernel names%s, for %s", ret == -EAGAIN ? " yet" : "",
		       err->text);
	vm->failure = *err;
	vm->retry_at = ret == -EAGAIN ? vm->now + RETRY_NS : 0;
	if (!vm->kernel)
		plan_upload_plain(vm, cpu);
}

static bool tables_are_current(struct collected_vm *vm, const struct guestcc_cpu *cpu)
{
	struct guest_space space;

	guest_space_init(&space, &vm->ram, &cpu->paging, 8);
	return guest_uint(&space, cpu->vectors, 8) == cpu->first_vector[0];
}

static void learn(struct collected_vm *vm, const struct guestcc_cpu *cpu, uint64_t anchor)
{
	struct worker *worker = vm->worker;
	struct kernel_options options = {
		.vmlinux = worker->names.vmlinux ? &worker->names.vmlinux->file : NULL,
		.observer = worker->client->symbols,
		.notices = &vm->notices,
	};
	struct kernel *kernel;
	struct error err;
	int ret;

	if (!tables_are_current(vm, cpu) || !allowance_begin(&vm->learning))
		return;
	kernel = g_new(struct kernel, 1);
	ret = kernel_learn(kernel, &vm->ram, cpu, &options, &err);
	if (ret) {
		kernel_release(kernel);
		g_free(kernel);
		vm->failed_anchor = anchor;
		note_failure(vm, cpu, ret, &err);
	} else {
		drop_kernel(vm);
		adopt_kernel(vm, kernel);
	}
	malloc_trim(0);
	allowance_end(&vm->learning);
}

/* Another build can have come up with its vectors at the same addresses. */
static void check_kernel(struct collected_vm *vm)
{
	if (vm->kernel && vm->kernel_checked_at != vm->now &&
	    !kernel_canaries_hold(vm->kernel, vm->kernel->canaries))
		drop_kernel(vm);
	vm->kernel_checked_at = vm->now;
}

struct kernel *vm_kernel_for(struct collected_vm *vm, const struct guestcc_cpu *cpu,
			     const struct guestcc_cpu *newest)
{
	const struct guest_arch *arch = guest_arch_for(&cpu->paging);
	uint64_t anchor = arch ? arch->anchor(cpu) : 0;

	if (!anchor) {
		if (!*vm->failure.text)
			error_set(&vm->failure, "it is not Linux");
		return NULL;
	}
	if (vm->kernel && kernel_ran_on(vm->kernel, cpu))
		check_kernel(vm);
	if (!vm->kernel || !kernel_ran_on(vm->kernel, cpu)) {
		arch = guest_arch_for(&newest->paging);
		anchor = arch ? arch->anchor(newest) : 0;
		if (anchor && anchor != vm->failed_anchor &&
		    !(vm->kernel && kernel_ran_on(vm->kernel, newest)))
			learn(vm, newest, anchor);
	}
	return vm->kernel && kernel_ran_on(vm->kernel, cpu) ? vm->kernel : NULL;
}

void vm_refresh_regions(struct collected_vm *vm)
{
	if (vm->regions_read_at == vm->now || !allowance_begin(&vm->refreshing))
		return;
	check_kernel(vm);
	if (vm->kernel && read_regions(vm))
		plan_upload(vm);
	allowance_end(&vm->refreshing);
}

const struct region *vm_find_region(const struct collected_vm *vm, uint64_t addr, uint32_t plan)
{
	const struct region *region = regions_find(vm->kernel, addr);

	if (region && (!region->owner || region->first_plan <= plan))
		return region;
	for (guint i = 0; i < vm->retired->len; i++) {
		region = vm->retired->pdata[i];
		if (addr - region->rows.start < region->rows.len && region->first_plan <= plan &&
		    plan <= region->last_plan)
			return region;
	}
	return NULL;
}

uint32_t vm_in_profile(struct collected_vm *vm)
{
	struct profile *profile = &vm->worker->profile;

	if (!vm->profile_vm)
		vm->profile_vm = profile_add_vm(
			profile,
			&(struct vm){ vm->vmm.pid, vm->serial,
				      profile_add_string(profile, vm->vmm.name), vm->machine });
	return vm->profile_vm;
}
