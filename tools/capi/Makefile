# The C library and the Java binding, on Linux. docs/c.md has the targets.

PREFIX ?= /usr/local
PROFILE ?= release
CARGO_FLAGS ?= --package pgtp-capi
# Not CFLAGS, which would reach the C code that cargo builds.
GLUE_FLAGS ?= -O2 -Wall -Wextra
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac)))

root := $(abspath ../..)
target := $(or $(CARGO_TARGET_DIR),$(root)/target)
out := $(target)/$(PROFILE:dev=debug)
version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
cargo_build = cd $(root) && cargo build --locked --profile $(PROFILE) $(CARGO_FLAGS)
generate = cargo run --quiet --locked --manifest-path header/Cargo.toml --target-dir $(target)/header

.PHONY: library install java bench header check-header

library:
	$(cargo_build) --lib

# It builds nothing, so that root needs no Rust.
install:
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" include/pgtp.h include/pgtp_enet.h
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib" $(out)/libpgtp.a $(out)/libpgtp.so
	install -d "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	printf 'prefix=%s\nversion=%s\n' "$(PREFIX)" $(version) \
		| cat - pgtp.pc.in >"$(DESTDIR)$(PREFIX)/lib/pkgconfig/pgtp.pc"

java: library
	$(CC) $(GLUE_FLAGS) -shared -fPIC -Iinclude -I$(JAVA_HOME)/include -I$(JAVA_HOME)/include/linux \
		java/pgtp_jni.c $(out)/libpgtp.a -lpthread -ldl -lm \
		-Wl,--gc-sections,--exclude-libs,ALL,--no-undefined -o $(out)/libpgtp_jni.so
	rm -rf $(out)/java
	javac --release 8 -Xlint:all,-options -Werror -d $(out)/java java/pgtp/*.java
	jar cf $(out)/pgtp.jar -C $(out)/java .

bench:
	$(cargo_build) --lib --example native
	$(CC) $(GLUE_FLAGS) -Iinclude bench/*.c -L$(out) -L$(out)/examples -lpgtp -lnative -lm \
		-Wl,-rpath,$(out):$(out)/examples -o $(out)/overhead
	$(out)/overhead $(root)/corpus/tomenet-train.pcap.gz $(root)/corpus/tomenet.pcap.gz

header:
	$(generate) >$(target)/pgtp.h
	mv $(target)/pgtp.h include/pgtp.h

check-header:
	$(generate) | diff -u include/pgtp.h -
