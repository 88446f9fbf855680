# SPDX-License-Identifier: GPL-2.0
PT := $(O)/selftests/pt
PT_BARE := -nostdlib -static -fno-pie -no-pie -fno-stack-protector -Wl,--build-id,-z,noexecstack
PT_PROGRAMS := $(addprefix $(PT)/,ptgen host64 guest64 guest32 alpha beta narrow)

# The generator single-steps x86 programs, so it is built only where those run.
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
pt_NEEDS := $(PT_PROGRAMS)
fuzz_NEEDS += $(PT_PROGRAMS)
BENCH_NEEDS += $(PT_PROGRAMS) $(PT)/libipt_blocks
BENCHES += selftests/bench/pt.sh
endif

$(PT)/ptgen: $(patsubst %.c,$(O)/%.o,$(wildcard selftests/pt/gen/*.c)) $(LIB)
	$(call say,LD)
	$(Q)$(LINK)

$(PT)/host64: PT_FLAGS := -Wl,-Ttext=0xffffffff81000000
$(PT)/guest64: PT_FLAGS := -DGUEST -Wl,-Ttext=0xffffffff81000000,--section-start=.module=0xffffffffc0000000
$(PT)/guest32: PT_FLAGS := -DGUEST -m32 -Wl,-Ttext=0xc1000000,--section-start=.module=0xf8000000
$(PT)/host64 $(PT)/guest64 $(PT)/guest32: selftests/pt/gen/kernel.S
	$(call say,AS)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PT_BARE) -Wl,-e,_text $(PT_FLAGS) -o $@ $<

$(PT)/alpha: PT_FLAGS := -DSALT=1
$(PT)/beta: PT_FLAGS := -DSALT=2
$(PT)/narrow: PT_FLAGS := -DSALT=3 -m32
$(PT)/alpha $(PT)/beta $(PT)/narrow: selftests/pt/workload.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 -fno-inline $(WARNINGS) $(PT_BARE) $(PT_FLAGS) -o $@ $<
