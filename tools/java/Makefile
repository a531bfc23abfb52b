# The Java binding, on Linux: pgtp.jar and libpgtp_jni.so, in cargo's folder. See docs/c.md.

PROFILE ?= release
CARGO_FLAGS ?= --package pgtp-capi
# Not CFLAGS, which would reach the C code that cargo builds.
GLUE_FLAGS ?= -O2 -Wall -Wextra
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))

root := $(abspath ../..)
out := $(or $(CARGO_TARGET_DIR),$(root)/target)/$(PROFILE:dev=debug)

.PHONY: java

java:
	cd $(root) && cargo build --locked --profile $(PROFILE) $(CARGO_FLAGS) --lib
	$(CC) $(GLUE_FLAGS) -shared -fPIC -I../capi/include -I$(JAVA_HOME)/include -I$(JAVA_HOME)/include/linux \
		pgtp_jni.c $(out)/libpgtp.a -lpthread -ldl -lm \
		-Wl,--gc-sections,--exclude-libs,ALL,--no-undefined -o $(out)/libpgtp_jni.so
	rm -rf $(out)/java
	javac --release 8 -Xlint:all,-options -Werror -d $(out)/java pgtp/*.java
	jar cf $(out)/pgtp.jar -C $(out)/java . META-INF/proguard
