/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#define DEMANGLED_MAX 4096

/* Returns a C++ or Rust name in @buf, without parameters as in perf; any other as it is. */
const char *demangle(const char *name, char buf[DEMANGLED_MAX]);

#endif
