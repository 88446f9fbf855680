// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "recording/reader.h"
#include "recording/writer.h"

/* A sink that writes down all that it hears, free of ids, so that two can be compared. */
struct transcript {
	struct sink sink;
	struct profile profile;
	GString *text;
};

static void transcript_release(struct transcript *t)
{
	profile_release(&t->profile);
	g_string_free(t->text, true);
}

static int hear_sample(struct sink *sink, const struct sample *s, struct error *err)
{
	struct transcript *t = (struct transcript *)sink;
	const struct profile *p = &t->profile;
	const struct task *task = profile_task(p, s->task);
	const struct event *event = profile_event(p, s->event);
	const struct vm *vm = profile_vm(p, task->vm);

	g_string_append_printf(t->text, "%" PRIu64 " %" PRIu64 " %d %d %d %d %d", s->time,
			       s->weight, s->vcpu, s->cpu, s->host_tid, s->activity, s->end);
	g_string_append_printf(t->text, " %d %d %s %s %u %" PRIu64 " %u %u %s %u", task->pid,
			       task->tid, profile_string(p, task->comm),
			       profile_string(p, event->name), event->unit, event->period_ns,
			       vm->pid, vm->serial, profile_string(p, vm->name), vm->machine);
	for (uint32_t id = s->stack; id; id = profile_stack(p, id)->callers) {
		const struct frame *f = profile_frame(p, profile_stack(p, id)->frame);
		const struct object *o = profile_object(p, f->object);

		g_string_append_printf(t->text, ";%" PRIx64 " %" PRIx64 " %s+%u %d %d %s %u %d",
				       f->addr, f->object_addr, profile_string(p, f->name),
				       f->name_off, f->space, f->flags, profile_string(p, o->path),
				       o->build_id.len, o->build_id.bytes[1]);
	}
	g_string_append_c(t->text, '\n');
	return 0;
}

static int hear_time(struct sink *sink, const struct vcpu_time *v, struct error *err)
{
	struct transcript *t = (struct transcript *)sink;
	const uint64_t values[] = { v->time,	v->wall_ns,
				    v->run_ns,	v->wait_ns,
				    v->lost[0], v->lost[1],
				    v->vcpu,	profile_vm(&t->profile, v->vm)->pid };

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		g_string_append_printf(t->text, "%" PRIu64 ",", values[i]);
	return 0;
}

#define TRANSCRIPT                                                     \
	{                                                              \
		{ hear_sample, hear_time }, .text = g_string_new(NULL) \
	}

/* Small and large values alike, so that fields both repeat and take every length. */
static uint64_t any(void)
{
	return (uint64_t)mrand48() * mrand48() >> (drand48() < 0.5 ? 63 : lrand48() % 64);
}

static uint32_t any_string(struct profile *p)
{
	char text[32];

	snprintf(text, sizeof(text), "\377s%ld", lrand48() % 50);
	return any() ? profile_add_string(p, text) : 0;
}

static struct sample any_sample(struct profile *p)
{
	struct vm vm = { any(), any(), any_string(p), any() % MACHINE_COUNT };
	struct sample s = {
		any(),
		any(),
		profile_add_event(p, &(struct event){ any_string(p), any() % UNIT_COUNT, any() }),
		profile_add_task(
			p, &(struct task){ profile_add_vm(p, &vm), any(), -any(), any_string(p) }),
		lrand48() % (p->stacks.last + 1),
		-any(),
		any(),
		any(),
		any() % ACTIVITY_COUNT,
		any() % GUESTCC_END_COUNT,
	};

	while (any() & 1) {
		struct object object = { any_string(p), 0,
					 build_id_make("0123456789abcdefghij", any() % 21) };
		struct frame frame = { any(),	      any(), profile_add_object(p, &object),
				       any_string(p), any(), any() % SPACE_COUNT,
				       any() };

		s.stack = profile_push(p, s.stack, profile_add_frame(p, &frame));
	}
	return s;
}

/* Records random samples on @fd and in @truth, with a chunk for each @per_chunk of them. */
static int record(int fd, struct transcript *truth, int count, int per_chunk, struct error *err)
{
	SCOPED(recording_writer) w = {};
	int ret = recording_writer_start(&w, &truth->profile, fd, "out", err);

	srand48(count);
	for (int i = 1; !ret && i <= count; i++) {
		struct sample s = any_sample(&truth->profile);
		struct vcpu_time time = {
			any(), any(), any(), any(), { any(), any() }, truth->profile.vms.last,
			-any()
		};

		hear_sample(&truth->sink, &s, err);
		hear_time(&truth->sink, &time, err);
		ret = w.sink.sample(&w.sink, &s, err) ?: w.sink.vcpu_time(&w.sink, &time, err);
		if (i % per_chunk == 0)
			w.flushed_at = -G_USEC_PER_SEC;
		ret = ret ?: w.sink.flush(&w.sink, err);
		if (!ret && lrand48() % 30 == 0) {
			ret = w.sink.forget(&w.sink, err);
			profile_release(&truth->profile);
		}
	}
	return ret ?: recording_writer_finish(&w, err);
}

static int replay(int fd, struct transcript *heard, struct error *err)
{
	lseek(fd, RECORDING_MAGIC_SIZE, SEEK_SET);
	return recording_read(fd, "in", &heard->profile, &(struct names){ 0 }, &heard->sink, err);
}

TEST(every_field_comes_back_across_chunks_and_emptied_profiles)
{
	SCOPED(transcript) truth = TRANSCRIPT, heard = TRANSCRIPT;
	int fd = memfd_create("recording", 0);
	struct error err;

	ASSERT_EQ(0, record(fd, &truth, 20000, 7000, &err));
	ASSERT_EQ(0, replay(fd, &heard, &err));
	EXPECT_GT(truth.text->len, 1000000);
	EXPECT_TRUE(g_string_equal(truth.text, heard.text));
}

TEST(a_file_cut_at_any_byte_opens_as_a_prefix)
{
	SCOPED(transcript) truth = TRANSCRIPT;
	int fd = memfd_create("recording", 0), lengths = 0;
	size_t before = SIZE_MAX;
	struct error err;

	ASSERT_EQ(0, record(fd, &truth, 40, 4, &err));
	for (off_t size = lseek(fd, 0, SEEK_END); size >= 0; size--) {
		SCOPED(transcript) heard = TRANSCRIPT;

		ASSERT_EQ(0, ftruncate(fd, size));
		ASSERT_EQ(0, replay(fd, &heard, &err));
		ASSERT_TRUE(g_str_has_prefix(truth.text->str, heard.text->str));
		ASSERT_LE(heard.text->len, before);
		lengths += heard.text->len < before;
		before = heard.text->len;
	}
	EXPECT_GT(lengths, 10); /* a cut loses one chunk, not all */
}

TEST(a_flipped_bit_never_changes_a_sample)
{
	SCOPED(transcript) truth = TRANSCRIPT;
	int fd = memfd_create("recording", 0), refused = 0;
	struct error err;
	uint8_t *bytes;
	off_t size;

	ASSERT_EQ(0, record(fd, &truth, 40, 4, &err));
	size = lseek(fd, 0, SEEK_END);
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	for (off_t at = RECORDING_MAGIC_SIZE; at < size; at++) {
		SCOPED(transcript) heard = TRANSCRIPT;

		bytes[at] ^= 1 << at % 8;
		refused += replay(fd, &heard, &err) != 0;
		ASSERT_TRUE(g_str_has_prefix(truth.text->str, heard.text->str));
		bytes[at] ^= 1 << at % 8;
	}
	EXPECT_GT(refused, size * 9 / 10);
}

TEST(a_full_disk_is_named_and_leaves_a_file_that_opens)
{
	SCOPED(transcript) truth = TRANSCRIPT, heard = TRANSCRIPT;
	int fd = memfd_create("recording", 0), ret;
	struct rlimit before;
	struct error err;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20000, before.rlim_max });
	ret = record(fd, &truth, 5000, 50, &err);
	setrlimit(RLIMIT_FSIZE, &before);
	ASSERT_EQ(-EFBIG, ret);
	EXPECT_STREQ("cannot write out: File too large; it holds what came before", err.text);
	ASSERT_EQ(0, replay(fd, &heard, &err));
	EXPECT_GT(heard.text->len, 10000);
	EXPECT_TRUE(g_str_has_prefix(truth.text->str, heard.text->str));
}

TEST(a_stack_past_the_limit_is_refused)
{
	SCOPED(transcript) truth = TRANSCRIPT, heard = TRANSCRIPT;
	SCOPED(recording_writer) w = {};
	int fd = memfd_create("recording", 0);
	struct sample sample = {};
	struct error err;

	for (int i = 0; i <= RECORDING_DEPTH_MAX; i++)
		sample.stack =
			profile_push(&truth.profile, sample.stack,
				     profile_add_frame(&truth.profile, &(struct frame){ 1 }));
	ASSERT_EQ(0, recording_writer_start(&w, &truth.profile, fd, "out", &err));
	ASSERT_EQ(0, w.sink.sample(&w.sink, &sample, &err) ?: recording_writer_finish(&w, &err));
	ASSERT_EQ(-EBADMSG, replay(fd, &heard, &err));
	EXPECT_NE(NULL, strstr(err.text, "deeper than the limit of 16384"));
}

TEST(reading_stops_when_the_tables_pass_their_limit)
{
	SCOPED(transcript) truth = TRANSCRIPT, heard = TRANSCRIPT;
	SCOPED(recording_writer) w = {};
	int fd = memfd_create("recording", 0);
	struct sample sample = {};
	struct error err;

	sample.task = profile_add_task(
		&truth.profile,
		&(struct task){ .comm = profile_add_string(&truth.profile, "straw") });
	ASSERT_EQ(0, recording_writer_start(&w, &truth.profile, fd, "out", &err));
	ASSERT_EQ(0, w.sink.sample(&w.sink, &sample, &err) ?: recording_writer_finish(&w, &err));
	heard.profile.text_bytes = RECORDING_MEMORY_MAX; /* as if earlier chunks had filled it */
	ASSERT_EQ(-EBADMSG, replay(fd, &heard, &err));
	EXPECT_NE(NULL, strstr(err.text, "more than 1 GiB"));
}

TEST(creating_keeps_the_earlier_file_and_follows_no_link)
{
	g_autofree char *dir = g_dir_make_tmp(NULL, NULL), *text = NULL;
	struct error err;
	struct stat st;

	ASSERT_EQ(0, chdir(dir));
	g_file_set_contents("out", "earlier", -1, NULL);
	ASSERT_EQ(0, fstat(recording_create("out", &err), &st));
	EXPECT_EQ(0600, st.st_mode & 0777);
	ASSERT_GE(recording_create("out", &err), 0); /* the empty one does not push out the .old */
	ASSERT_EQ(0, symlink("out.old", "link"));
	EXPECT_EQ(-EINVAL, recording_create("link", &err));
	g_file_get_contents("out.old", &text, NULL, NULL);
	EXPECT_STREQ("earlier", text);
	EXPECT_EQ(0, unlink("out") | unlink("out.old") | unlink("link") | rmdir(dir));
}

TEST_HARNESS_MAIN
