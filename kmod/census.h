/* SPDX-License-Identifier: GPL-2.0 */
/* Finds vCPUs among a VMM's open files, which shows also those that sleep and never tick. */
#ifndef GUESTCC_CENSUS_H
#define GUESTCC_CENSUS_H

#include "threads.h"

/* Context of all three: process, under the session's mutex. */

void guestcc_census_take(struct guestcc_threads *threads);
long guestcc_census_list(struct guestcc_threads *threads, const struct guestcc_list_vcpus *args);

/* A reference to the file of a vCPU of the VM @vm, if the session has one that is not encrypted. */
struct file *guestcc_census_open_vm(struct guestcc_threads *threads, u32 vm);

#endif
