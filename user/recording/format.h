/* SPDX-License-Identifier: GPL-2.0 */
/* What the writer and the reader share. Documentation/recording-format.md describes it. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

#include <stdint.h>

#define RECORDING_MAGIC "GUESTCC\n"
#define RECORDING_MAGIC_SIZE 8
#define RECORDING_VERSION 1

#define CHUNK_MAX (128 << 10) /* bytes of records, before compression */
#define RECORDING_STRING_MAX 16384
#define RECORDING_DEPTH_MAX 16384
#define RECORDING_TABLE_MAX (1 << 26) /* entries of one kind, between two RECORD_FORGET */
#define RECORDING_MEMORY_MAX (1U << 30) /* bytes that the tables of a whole file may come to */

enum record {
	RECORD_END,
	RECORD_STRING,
	RECORD_OBJECT,
	RECORD_FRAME,
	RECORD_STACK,
	RECORD_VM,
	RECORD_TASK,
	RECORD_EVENT,
	RECORD_VCPU_TIME,
	RECORD_NOTE,
	RECORD_FORGET,
	RECORD_SAMPLE = 0x80, /* with the bits of the fields that differ from the last sample's */
};

#define RECORD_TABLES (RECORD_EVENT + 1) /* the records that add an entry come first */

#define SAMPLE_TASK 1
#define SAMPLE_STATE 2 /* activity and end */
#define SAMPLE_THREAD 4 /* vcpu and host_tid */
#define SAMPLE_CPU 8
#define SAMPLE_EVENT 16
#define SAMPLE_WEIGHT 32

/* Folds the sign into the lowest bit, so that small differences are short either way. */
static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

#endif
