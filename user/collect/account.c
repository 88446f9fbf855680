// SPDX-License-Identifier: GPL-2.0
#include "collect/account.h"

#include "collect/worker.h"

/* The scheduler's count for a running thread lags by up to one of its ticks. */
static uint64_t scheduler_tick_ns(void)
{
	struct timespec tick = {};

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return tick.tv_nsec;
}

/* perf throttles without a word, and a timer that is late skips ticks: only the time shows it. */
static uint64_t ticks_missed(const struct guestcc_vcpu *vcpu, uint64_t period_ns)
{
	uint64_t due =
		period_ns ? (vcpu->run_ns - MIN(vcpu->run_ns, scheduler_tick_ns())) / period_ns : 0;

	return due > vcpu->ticks ? due - vcpu->ticks : 0;
}

/* Adds to *@reported whatever @total has gained on it, and returns that. */
static uint64_t take_gain(uint64_t *reported, uint64_t total)
{
	uint64_t gain = total > *reported ? total - *reported : 0;

	*reported += gain;
	return gain;
}

static int report(struct worker *worker, struct account *account, struct error *err)
{
	const struct guestcc_vcpu *vcpu = &account->latest;
	struct sink *sink = worker->client->sink;
	struct vcpu_time time = {
		.time = account->listed_at,
		.wall_ns = take_gain(&account->time, account->listed_at),
		.run_ns = take_gain(&account->run_ns, vcpu->run_ns),
		.wait_ns = take_gain(&account->wait_ns, vcpu->wait_ns),
		.lost[LOSS_RING_FULL] = take_gain(&account->lost[LOSS_RING_FULL], vcpu->lost),
		.lost[LOSS_NO_TICK] = take_gain(&account->lost[LOSS_NO_TICK],
						ticks_missed(vcpu, worker->event.period_ns)),
		.vm = vm_in_profile(account->vm),
		.vcpu = vcpu->who.vcpu,
	};

	time.wall_ns = MAX(time.wall_ns, time.run_ns + time.wait_ns);
	worker->totals.lost += time.lost[LOSS_RING_FULL] + time.lost[LOSS_NO_TICK];
	worker->totals.run_ns += time.run_ns;
	return sink->vcpu_time ? sink->vcpu_time(sink, &time, err) : 0;
}

static struct account *find_account(struct worker *worker, struct session *session,
				    const struct guestcc_vcpu *vcpu)
{
	struct account *account =
		g_hash_table_lookup(session->accounts, GINT_TO_POINTER(vcpu->who.tid));
	struct collected_vm *vm = worker_find_vm(worker, session, &vcpu->who);

	if (!account) {
		account = g_new0(struct account, 1);
		account->time = session->listed_at;
		g_hash_table_insert(session->accounts, GINT_TO_POINTER(vcpu->who.tid), account);
		worker->totals.vcpus++;
	}
	account->vm = vm;
	account->latest = *vcpu;
	vm->listed_at = account->listed_at = worker->now;
	return account;
}

int accounts_update(struct worker *worker, struct session *session, bool report_all,
		    struct error *err)
{
	g_autoptr(GArray) vcpus = g_array_new(false, false, sizeof(struct guestcc_vcpu));
	int ret = 0;

	session_list_vcpus(session, vcpus);
	worker->now = worker_clock();
	for (guint i = 0; !ret && i < vcpus->len; i++) {
		const struct guestcc_vcpu *vcpu = &g_array_index(vcpus, struct guestcc_vcpu, i);
		struct account *account = find_account(worker, session, vcpu);
		bool exited = vcpu->flags & GUESTCC_VCPU_EXITED;

		if (vcpu->flags & GUESTCC_VCPU_ENCRYPTED)
			ret = worker_refuse_encrypted(worker, account->vm, err);
		else if (report_all || exited)
			ret = report(worker, account, err);
		if (exited)
			g_hash_table_remove(session->accounts, GINT_TO_POINTER(vcpu->who.tid));
	}
	session->listed_at = worker->now;
	return ret;
}
