# The C# package's generated files, and its benchmark. docs/csharp.md is the manual.

root := $(abspath ../..)
target := $(or $(CARGO_TARGET_DIR),$(root)/target)
imports := package/Runtime/Native/Imports.g.cs
# The header's generator builds the same dependencies there.
print_imports = cargo run --quiet --locked --manifest-path generate/Cargo.toml --target-dir $(target)/header
bench := $(target)/csharp/Bench/Release/netstandard2.1
bench_arguments := $(bench)/Bench.dll $(root)/corpus/tomenet-train.pcap.gz $(root)/corpus/tomenet.pcap.gz

.PHONY: generate check-generated bench

generate:
	$(print_imports) >$(target)/Imports.g.cs
	mv $(target)/Imports.g.cs $(imports)
	generate/metas package

check-generated:
	$(print_imports) | diff -u $(imports) -
	rm -rf $(target)/package && cp -r package $(target)/package
	generate/metas $(target)/package && diff -r package $(target)/package

bench:
	cd $(root) && cargo build --locked --release --package pgtp-capi
	dotnet build --configuration Release --disable-build-servers bench
	$(CC) -O2 -shared -fPIC -I../capi/include ../capi/bench/loops.c bench/recorder.c \
		-L$(bench) -lpgtp -Wl,-rpath,$(bench) -o $(bench)/libloops.so
	dotnet $(bench_arguments)
	mono $(bench_arguments)
	MONO_THREADS_SUSPEND=preemptive mono $(bench_arguments)
