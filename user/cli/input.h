/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that read have in common: -i, the name options and the filters. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/options.h"
#include "profile/filter.h"
#include "pt/session.h"
#include "symbols/names.h"

#define DEFAULT_RECORDING "guestcc.data"

/* Starts zeroed. */
struct input {
	const char *path;
	struct name_options name_options;
	struct filter filter;
	struct perf_session session; /* of a perf.data */
	/* If set, a perf.data goes here and not to the sink. */
	int (*read_session)(struct input *in, void *ctx, struct error *err);
	void *ctx;

	struct profile profile; /* what the samples refer to */
	struct names names;
};

int opt_set_time_range(const struct opt *opt, const char *arg, struct error *err);
int opt_set_itrace(const struct opt *opt, const char *arg, struct error *err);
int opt_add_guest_data(const struct opt *opt, const char *arg, struct error *err);
int opt_set_offsets(const struct opt *opt, const char *arg, struct error *err);

/* clang-format off */
#define OPTS_FILTERS(f) \
	OPT_HEADING("Filters"), \
	OPT_WORDS(0, "vm", &(f)->vms, "NAME|PID,...", "only these VMs"), \
	OPT_UINTS(0, "vcpu", &(f)->vcpus, 0, INT32_MAX, "N,...", "only these vCPUs"), \
	OPT_WORDS(0, "comm", &(f)->comms, "NAME,...", "only tasks of these names"), \
	OPT_WORDS(0, "event", &(f)->events, "NAME,...", "only these events"), \
	OPT_CALL(0, "time", opt_set_time_range, f, "START,END", \
		 "seconds as script shows them; +N counts from the start")

#define OPTS_GUEST_DATA(s) \
	OPT_CALL(0, "guest-data", opt_add_guest_data, &(s)->guests, "PATH,PID[,OFFSET[,SCALE]]", \
		 "a perf.data recorded in the VM with this pid"), \
	OPT_CALL_OPTIONAL(0, "vm-time-correlation", opt_set_offsets, &(s)->offsets, "OPTS", \
			  "TSC offsets, if the trace does not show them")

#define OPTS_PERF_DATA(s) \
	OPT_HEADING("perf.data and Intel PT"), \
	OPT_CALL_OPTIONAL(0, "itrace", opt_set_itrace, &(s)->itrace, "OPTS", \
			  "what to make of a trace, as in perf: i b c r x p e g q Z"), \
	OPT_FLAG(0, "no-itrace", &(s)->itrace.off, "leave the trace alone"), \
	OPTS_GUEST_DATA(s)

/* Ends with headings, so it goes last in a table. */
#define OPTS_INPUT(in) \
	OPT_STRING('i', "input", &(in)->path, "FILE", \
		   "a recording or a perf.data; default " DEFAULT_RECORDING), \
	OPTS_FILTERS(&(in)->filter), \
	OPTS_PERF_DATA(&(in)->session), \
	OPTS_NAMES(&(in)->name_options)
/* clang-format on */

/*
 * Loads the names, tells the format by its magic, and gives @sink what passes the filters. After
 * -EBADMSG the sink has had all that came before the damage: show that, then return the error.
 */
int input_read(struct input *in, struct sink *sink, struct error *err);

static inline bool input_failed(int ret)
{
	return ret && ret != -EBADMSG;
}

void input_release(struct input *in);

#endif
