# Short forms of CMake's commands, and the contributors' tasks.

PREFIX ?= /usr/local

root := $(abspath ../..)
target := $(or $(CARGO_TARGET_DIR),$(root)/target)
out := $(target)/release
generate = cargo run --quiet --locked --manifest-path header/Cargo.toml --target-dir $(target)/header

.PHONY: library install bench header check-header

library:
	cmake -S . -B $(target)/cmake
	cmake --build $(target)/cmake

# It builds nothing, so that root needs no Rust.
install:
	cmake --install $(target)/cmake --prefix "$(PREFIX)"

bench:
	cd $(root) && cargo build --locked --release --package pgtp-capi --lib --example native
	ln -sf libpgtp.so $(out)/libpgtp.so.1
	$(CC) -O2 -Iinclude bench/*.c -L$(out) -L$(out)/examples -lpgtp -lnative -lm \
		-Wl,-rpath,$(out):$(out)/examples -o $(out)/overhead
	$(out)/overhead $(root)/corpus/tomenet-train.pcap.gz $(root)/corpus/tomenet.pcap.gz

header:
	$(generate) >$(target)/pgtp.h
	mv $(target)/pgtp.h include/pgtp.h

check-header:
	$(generate) | diff -u include/pgtp.h -
