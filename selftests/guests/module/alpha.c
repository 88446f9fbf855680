// SPDX-License-Identifier: GPL-2.0
#define NAME alpha
#include "spinner.h"
