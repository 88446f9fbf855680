#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
SAVE_IMAGES=$1 exec "$BUILD/selftests/learn/layouts_test"
