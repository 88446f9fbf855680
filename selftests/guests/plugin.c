// SPDX-License-Identifier: GPL-2.0
/* A library for loader.c. Builds with another NAME have the same size and layout. */
#define PASTE(a, b) a##_##b
#define JOIN(a, b) PASTE(a, b)
#define TEXT(name) #name
#define QUOTE(name) TEXT(name)

/* Symbols are no part of a build id, so the builds must differ in something that is. */
__attribute__((used)) static const char build[] = QUOTE(NAME);

void plugin_run(unsigned long rounds);

__attribute__((noipa)) static void JOIN(NAME, plugin)(unsigned long rounds)
{
	while (rounds--)
		__asm__ volatile("");
}

void plugin_run(unsigned long rounds)
{
	JOIN(NAME, plugin)(rounds);
	__asm__ volatile("");
}
