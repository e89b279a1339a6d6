$(BUILD)/obj/tests/programs/plain_stacks.o: EXTRA_CFLAGS += -O2 -fomit-frame-pointer
