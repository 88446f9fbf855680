// SPDX-License-Identifier: GPL-2.0
#define NAME omega
#include "spinner.h"
